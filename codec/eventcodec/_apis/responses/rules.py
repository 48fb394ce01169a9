"""What OpenAI's Responses and the servers that imitate it hold a request to."""

from __future__ import annotations

import string
from collections.abc import Iterable
from functools import lru_cache, partial
from typing import Any

from eventcodec._apis.chat.rules import IMAGE_FORMATS, REASONERS
from eventcodec._apis.members import if_kind, without
from eventcodec._apis.responses.items import API
from eventcodec._apis.responses.request_in import IMPORTED, OUTPUTS
from eventcodec._mediatypes import mime_type_of
from eventcodec._models import split_model_id
from eventcodec._repairs import (
    alternation,
    citations,
    media,
    replies,
    sequence,
    server_tools,
    signatures,
    tool_blocks,
    untyped,
)
from eventcodec._repairs.echoes import ResultEchoes
from eventcodec._repairs.facts import ModelFacts, Row, matching_rows
from eventcodec._repairs.pairing import Pairing
from eventcodec._repairs.rule import Rule, Seen, TurnRule
from eventcodec._repairs.surrogates import Surrogates
from eventcodec._repairs.target import NativeInfo, Target
from eventcodec._repairs.turn import (
    EXTRA,
    NATIVE,
    REASONING,
    Turn,
    is_reasoning,
    members_of,
    with_members,
)
from eventcodec.message import Block, Media, Native, Origin, Reasoning, ToolCall, ToolResult

_OPENAIS = ("openai", "azure", "chatgpt", "copilot")


def rules_for(target: Target) -> list[Rule]:
    server = target.model.server
    return [
        # Which replies go back.
        replies.FailedReplies(target),
        replies.ReplyPieces(target),
        untyped.Retyping(target),
        replies.Takeovers(target),
        alternation.Instructions(target),
        # Which blocks go.
        untyped.Natives(target),
        server_tools.ServerWork(target),
        media.MediaForms(target, partial(carries_media, any_document=server in _OPENAIS)),
        citations.Citations(target),
        signatures.Issuers(target, lambda block: type(block) is Reasoning),
        signatures.Resets(target),
        # In what form.
        untyped.MessageFields(target, lambda turn, name: name == "role" and server != "deepseek"),
        untyped.BlockFields(target, _for_request),
        Surrogates(target),
        citations.BareDocuments(target),
        tool_blocks.Calls(target, blank_keys=True),
        tool_blocks.JsonValues(target, objects_only=False),
        tool_blocks.Results(target, need_content=True),
        sequence.Gaps(target),
        WholeReplies(target),
        replies.CallsLast(target),
        # In what order.
        Pairing(target, string.punctuation, _may_wait, merges=False),
        ResultEchoes(target, echo),
        media.ResultMedia(target),
        sequence.Sequence(target),
        # ChatGPT's endpoint takes a system prompt only as instructions.
        *([] if server == "chatgpt" else [sequence.PromptMessages(target, keeps_option=True)]),
    ]


# Servers and models

_COMMON: dict[str, Any] = {
    "own_reasoning": True,
    "system_messages": True,
    "result_status": False,
    "beside_results": "anything",
    "tool_ids": "api",
    "media": ("image", "document"),
    "references": ("url", "file"),
    "result_media": ("image", "document"),
    "citations": False,
    "cache_points": False,
    "highest_temperature": 2,
    "lowest_max_tokens": 16,
    "stop_sequences": False,
}
_BY_VENDOR: tuple[Row, ...] = (
    *REASONERS,
    # Without its encrypted content, reasoning is looked up by its id, and may not have been stored.
    ("openai", "^(?!gpt-oss)", {"own_reasoning": False}),
    ("openai", "^gpt-oss", {"media": ()}),
    ("anthropic", "", {"tool_ids": "plain", "highest_temperature": 1}),
)
_BY_SERVER: tuple[Row, ...] = (
    ("openai|azure|chatgpt|copilot", "^(?!gpt-oss)", {"own_reasoning": False}),
    ("(?!(openai|azure|chatgpt|copilot)$).*", "", {"result_media": ()}),
    ("deepseek", "", {"media": (), "text_after_calls": False}),
)


@lru_cache(maxsize=256)
def facts_of(model: Origin) -> ModelFacts:
    name = split_model_id(model.model)[1]
    facts = _COMMON | matching_rows(_BY_VENDOR, model.vendor, name)
    return ModelFacts(**facts | matching_rows(_BY_SERVER, model.server, name))


# Blocks

_KEPT_WITHOUT_ID = ("phase", "refusal", "namespace", "async")
_CALLS_WITHOUT_ID = ("custom_tool_call", "shell_call", "apply_patch_call", "tool_search_call")


def carries_media(medium: Media, any_document: bool = True) -> bool:
    if medium.kind not in ("image", "document"):
        return False
    if medium.reference is not None:
        return media.source_of(medium) == "url" or media.is_file_id(medium, foreign="file_01")
    if medium.kind == "image":
        return bool(medium.data) and medium.format in IMAGE_FORMATS
    is_known = "/" not in (medium.format or "") and mime_type_of(medium.kind, medium.format)
    return bool(medium.data and (medium.format == "pdf" or (any_document and is_known)))


def describe(native: Native) -> NativeInfo:
    data = native.data
    if "part" in data:
        return NativeInfo(places=("system", "instruction", "message", "result"))
    is_compaction = data.get("type") == "compaction"
    return NativeInfo(
        role="compaction"
        if is_compaction and IMPORTED not in native.extra.get(API, ())
        else "content",
        places=("message",),
        is_signed=is_compaction or "encrypted_content" in data,
        spares_its_reply=True,
    )


def echo(call: ToolCall) -> dict[str, Any]:
    members = members_of(call, API)
    kind = OUTPUTS.get(if_kind(members.get("type"), str))
    return {
        name: value for name, value in (("type", kind), ("caller", members.get("caller"))) if value
    }


def _may_wait(block: ToolCall | ToolResult) -> bool:
    return type(block) is ToolCall and members_of(block, API).get("async") is True


def _for_request(block: Any) -> Block:
    """A result's kind and caller follow from its call as that is sent."""
    members = members_of(block, API)
    unwanted = ("type", "caller", "id") if type(block) is ToolResult else ("logprobs", "created_by")
    if type(block) is Native or members.keys().isdisjoint(unwanted):
        return block  # type: ignore[no-any-return]
    return with_members(block, API, without(members, unwanted))  # type: ignore[no-any-return]


class WholeReplies(TurnRule):
    """A reasoning item and the ids after it need each other. So both go back, or neither does."""

    kinds = REASONING | EXTRA | NATIVE

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._sent_ids = Seen()
        self._withheld_ids = Seen()

    def fit_turn(self, turn: Turn) -> None:
        if turn.role != "assistant":
            turn.blocks = [block for block in turn.blocks if not self._is_orphan(block, turn)]
            return
        self._fit_reply(turn)
        for id in _ids_in(turn.message.content) - _ids_in(turn.blocks):
            self._withheld_ids.add(id)

    def _is_orphan(self, block: Any, turn: Turn) -> bool:
        request = if_kind(members_of(block, API).get("approval_request_id"), str)
        if request is None or self._sent_ids.has(request) or not self._withheld_ids.has(request):
            return False
        self.report("item-id", turn, "it answers an approval request that is withheld", True)
        return True

    def _fit_reply(self, turn: Turn) -> None:
        problem = self._problem(turn)
        if problem is None:
            self._drop_trailing_reasoning(turn)
            for id in _ids_in(turn.blocks):
                self._sent_ids.add(id)
            return
        if _ids_in(turn.blocks):
            self.report("item-id", turn, f"{problem}, so its items go without their ids")
        is_foreign = self.target.is_foreign(turn)
        blocks = [self._without_id(block, is_foreign, turn) for block in turn.blocks]
        turn.blocks = [block for block in blocks if block is not None]

    def _problem(self, turn: Turn) -> str | None:
        stored, sent = turn.message.content, turn.blocks
        if self.target.is_foreign(turn):
            return "it comes from another vendor or server"
        if not turn.message.complete:
            return "its stream did not finish"
        if self.target.outline.reasoning_resets.covers(turn.position):
            return "a later ResetReasoning covers it"
        if sum(map(is_reasoning, stored)) != sum(map(is_reasoning, sent)):
            return "some of its reasoning is withheld"
        if any(map(self._sent_ids.has, _ids_in(sent))):
            return "an earlier reply has the same ids"
        if self._needs_pairs() and not all(map(_keeps_id_after, sent, sent[1:])):
            return "what followed its reasoning has lost its id"
        return None

    def _needs_pairs(self) -> bool:
        return not self.target.facts.own_reasoning

    def _drop_trailing_reasoning(self, turn: Turn) -> None:
        blocks = turn.blocks
        if self._needs_pairs() or all(map(is_reasoning, blocks)):
            while blocks and is_reasoning(blocks[-1]):
                self.report("trailing-reasoning", turn, "nothing that can be sent follows it", True)
                blocks.pop()

    def _without_id(self, block: Any, is_foreign: bool, turn: Turn) -> Any:
        members = members_of(block, API)
        if is_reasoning(block) or (type(block) is Native and "id" in members):
            if members.get("type") == "compaction":
                return block  # It stands alone.
            self.report("item-id", turn, "an item that needs its id is withheld", True)
            return None
        if type(block) is Native or not members:
            return block
        kept = {name: members[name] for name in _KEPT_WITHOUT_ID if name in members}
        if members.get("type") in _CALLS_WITHOUT_ID:
            kept |= without(members, ("id", "caller"))
        return with_members(block, API, {} if is_foreign else kept)


def _ids_in(blocks: Iterable[Any]) -> set[str]:
    return {id for block in blocks if type(id := members_of(block, API).get("id")) is str}


def _keeps_id_after(block: Any, following: Any) -> bool:
    return not (is_reasoning(block) and _ids_in([block])) or bool(_ids_in([following]))
