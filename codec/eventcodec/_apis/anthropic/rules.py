"""What Anthropic's API and the servers that imitate it hold a request to."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from eventcodec._apis.anthropic.request_in import (
    API,
    MEDIA_TYPES,
    has_resumption_token,
    read_block,
    read_ending,
)
from eventcodec._apis.members import if_kind, without
from eventcodec._apis.request_format import copy
from eventcodec._mediatypes import TEXT_FORMATS, as_text
from eventcodec._models import is_bedrock_id, split_model_id
from eventcodec._repairs import (
    alternation,
    cache,
    citations,
    media,
    replies,
    selection,
    server_tools,
    signatures,
    tool_blocks,
    untyped,
)
from eventcodec._repairs.echoes import ResultEchoes
from eventcodec._repairs.facts import ModelFacts, Row, matching_rows
from eventcodec._repairs.pairing import Pairing
from eventcodec._repairs.rule import BlockRule, Rule
from eventcodec._repairs.surrogates import Surrogates
from eventcodec._repairs.target import NativeInfo, NativeRole, Target
from eventcodec._repairs.turn import EXTRA, NATIVE, SERVER, Place, Turn, members_of, with_members
from eventcodec.errors import StreamError
from eventcodec.message import (
    NO_EXTRA,
    Block,
    Media,
    Message,
    Native,
    Origin,
    Reasoning,
    RedactedReasoning,
    Text,
    ToolCall,
    ToolResult,
)

RESPONSE_ONLY = ("parsed_output", "partial_json")


def rules_for(target: Target) -> list[Rule]:
    points = cache.CacheControl(API)
    return [
        # What goes back.
        *selection.which_replies(target, has_server_calls=True),
        *selection.which_blocks(target, carries_media, lambda block, _: carries_signature(block)),
        signatures.BoundPrefix(target),
        signatures.Resets(target),
        # In what form.
        untyped.MessageFields(target, untyped.on_instructions),
        untyped.BlockFields(target, _for_request),
        Callers(target),
        Surrogates(target),
        citations.CitableDocuments(target),
        tool_blocks.Calls(target, blank_keys=True),
        tool_blocks.JsonValues(target, objects_only=False),
        tool_blocks.Results(target, need_content=False),
        alternation.Blanks(target),
        replies.CallsLast(target),
        signatures.RequiredReasoning(target),
        cache.LegalPoints(target, points),
        # In what order.
        Pairing(target, "_-", _is_running),
        ResultEchoes(target, _toolset),
        media.ResultMedia(target),
        alternation.Alternation(target, documents_need_text=False, resumes=_resumes),
        cache.FourPoints(target, points),
        cache.NewPoints(target, points),
    ]


# Models

_NEVER = (99, 0)
_CLAUDE_VERSION = re.compile(r"claude-([a-z]+)-(\d\d?)(?:[-.](\d\d?)(?!\d))?")
_VERSION_FIRST = re.compile(r"(?<=claude-)(\d(?:[-.]\d)?)-([a-z]+)")  # As some routers have it.
# The first version of each family to have some facts. "" stands for any other family.
_CLAUDE_SINCE: tuple[tuple[dict[str, Any], dict[str, tuple[int, int]]], ...] = (
    ({"sampling": "either"}, {"opus": (4, 1), "": (4, 5)}),
    ({"prefill": False}, {"": (4, 6)}),
    ({"sampling": "none"}, {"opus": (4, 7), "": (5, 0)}),
    ({"text_after_calls": False}, {"opus": (4, 8), "": (5, 0)}),
    ({"system_messages": True}, {"opus": (4, 8), "fable": (0, 0), "mythos": (5, 0), "": (5, 5)}),
    ({"binds_prefix": True}, {"fable": (5, 1), "mythos": (5, 1), "": (5, 5)}),
    (
        {"tool_choices": ("auto", "none")},
        {"fable": (5, 1), "mythos": (5, 1), "haiku": _NEVER, "": (5, 5)},
    ),
)
_ROWS: tuple[Row, ...] = (
    (".*", "", {"beside_results": "anything", "caches_any_document": True}),
    ("(?!anthropic$).+", "", {"tool_ids": "api"}),
    ("openai", "^(?!gpt-oss)", {"redacted_reasoning": "model"}),
    ("openai", "gpt-oss", {"unsigned_reasoning": True}),
    ("moonshot|minimax", "", {"unsigned_reasoning": True}),
    ("moonshot|deepseek", "", {"reasoning_beside_calls": True}),
    ("qwen", "^(?!.*(235b|coder))", {"unsigned_reasoning": True}),
    ("mistral", "", {"tool_ids": "nine"}),
)


def claude_facts(vendor: str | None, name: str | None) -> dict[str, Any]:
    """What Claude takes over any API, and nothing for another vendor's model."""
    if vendor != "anthropic":
        return {}
    facts: dict[str, Any] = {
        "media": ("image", "document"),
        "error_result_media": False,
        "blank_stop_sequences": False,
    }
    name = _VERSION_FIRST.sub(r"\2-\1", name or "").replace("mythos-preview", "mythos-4-6")
    if claude := _CLAUDE_VERSION.match(name):
        version = (int(claude[2]), int(claude[3] or 0))
        for row, since in _CLAUDE_SINCE:
            if version >= since.get(claude[1], since[""]):
                facts |= row
    return facts


@lru_cache(maxsize=256)
def facts_of(model: Origin, through_invoke: bool) -> ModelFacts:
    name = split_model_id(model.model)[1]
    facts = matching_rows(_ROWS, model.vendor, name) | claude_facts(model.vendor, name)
    if through_invoke or is_bedrock_id(model.model):
        facts["references"] = ()
    if not through_invoke:  # The API's current version, which its SDK asks for, has none.
        facts["sampling"] = "none"
        facts["lowest_max_tokens"] = 0 if model.vendor in ("anthropic", None) else 1
    return ModelFacts(**facts)


# Blocks

_ROLES: dict[str, NativeRole] = {
    "tool_addition": "tool_change",
    "tool_removal": "tool_change",
    "fallback": "takeover",
    "connector_text": "attempt",
}
_FRAGMENT = re.compile(r".*_delta|incomplete_.*|content_block_.*|message_(start|stop)|ping")
_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use")
_TYPED = ("text", "thinking", "redacted_thinking", *_CALLS, "tool_result", "image", "document")


def carries_media(medium: Media) -> bool:
    if medium.kind not in ("image", "document"):
        return False
    if medium.reference is not None:
        source = media.source_of(medium)
        return source == "url" or media.is_file_id(medium, foreign="file-")
    if medium.data and (medium.kind, medium.format) in MEDIA_TYPES:
        return True
    is_text = medium.data and medium.format in TEXT_FORMATS and as_text(medium.data) is not None
    return medium.kind == "document" and (medium.text is not None or bool(is_text))


def carries_signature(block: Any) -> bool:
    if type(block) is RedactedReasoning:
        return as_text(block.data) is not None  # Claude's always is text.
    return type(block) is Reasoning


def describe(native: Native) -> NativeInfo:
    data = native.data
    kind = if_kind(data.get("type"), str)
    if kind is None:
        return NativeInfo()
    role = _ROLES.get(kind, "content")
    if kind == "compaction" and data.get("signature") and data.get("content") != "":
        role = "compaction"
    elif (
        _FRAGMENT.fullmatch(kind)
        or (kind == "compaction" and data.get("content") == "")
        or (kind in _TYPED and kind not in ("image", "document"))
    ):
        role = "fragment"
    items = [item for item in if_kind(data.get("content"), list) or () if type(item) is dict]
    lines = [data.get("title"), data.get("source"), *[item.get("text") for item in items]]
    return NativeInfo(
        role=role,
        places=("instruction",) if role == "tool_change" else ("message", "result"),
        text="\n".join(_strings(lines)) if kind == "search_result" else None,
        answers=if_kind(data.get("tool_use_id"), str),
        sources=_strings([item.get("url") for item in items]),
        is_counted=kind in ("search_result", "document", "web_fetch_tool_result"),
    )


def _strings(values: list[Any]) -> tuple[str, ...]:
    return tuple([value for value in values if type(value) is str])


def retype(native: Native) -> Block:
    if native.data.get("type") not in _TYPED:
        return native
    try:
        data = copy(native.data)
        address = ""
        match data.get("source"):
            # The reader types only what it can write back exactly, and this is to be corrected.
            case {"type": "base64", "media_type": str(label), "data": str(encoded)}:
                data["source"] = {"type": "url", "url": "https://"}
                address = f"data:{label};base64,{encoded}"
            case {"type": "url", "url": str(address)}:
                data["source"] = {"type": "url", "url": "https://"}
        block = read_block(data)
    except StreamError:
        return native
    if type(block) is Media and address:
        return replace(block, reference=address)
    return native if type(block) is Native else block


def _for_request(block: Any) -> Block:
    fields = block.extra.get(API, NO_EXTRA)
    dropped: tuple[str, ...] = RESPONSE_ONLY
    if type(block) is ToolResult and block.is_error and fields.get("status") != "failed":
        dropped += ("status",)  # The two cannot be sent together.
    if not fields.keys().isdisjoint(dropped):
        block = replace(block, extra={API: without(fields, dropped)})
    if type(block) is Text and block.citations:
        own = [each.extra.get(API) for each in block.citations]
        cited = [
            each if arrived is None else replace(each, extra={API: without(arrived, ("file_id",))})
            for each, arrived in zip(block.citations, own, strict=True)
        ]
        block = replace(block, citations=tuple(cited))
    fitted: Block = block
    return fitted


def _is_running(block: ToolCall | ToolResult) -> bool:
    return type(block) is ToolResult and members_of(block, API).get("status") == "running"


def _toolset(call: ToolCall) -> dict[str, Any]:
    name = members_of(call, API).get("toolset_name")
    return {"toolset_name": name} if name else {}


def _resumes(message: Message) -> bool:
    return read_ending(message) == "paused" or has_resumption_token(message)


class Callers(BlockRule):
    """A call made by the service's own code names the server call that ran it."""

    kinds = EXTRA | SERVER | NATIVE

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._server_calls: set[str] = set()

    def fit(self, block: Any, place: Place, turn: Turn) -> Any:
        if server_tools.is_server_call(block):
            self._server_calls.add(block.id)
        members = members_of(block, API) if type(block) in (ToolCall, Native) else {}
        match members.get("caller"):
            case {"tool_id": str(caller)} if caller not in self._server_calls:
                self.report("server-tool", turn, "a block's caller is not sent, so it is not named")
                return with_members(block, API, without(members, ("caller",)))
        return block
