"""What the Gemini API and Vertex hold a request to."""

from __future__ import annotations

import re
import string
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from eventcodec._apis.gemini.parts import API, STAND_IN
from eventcodec._apis.request_in import MADE_UP
from eventcodec._mediatypes import TEXT_FORMATS, mime_type_of
from eventcodec._models import split_model_id
from eventcodec._repairs import (
    citations,
    media,
    selection,
    sequence,
    signatures,
    tool_blocks,
    untyped,
)
from eventcodec._repairs.echoes import Echoes, echo_calls
from eventcodec._repairs.facts import ModelFacts, Row, matching_rows
from eventcodec._repairs.pairing import Pairing
from eventcodec._repairs.rule import BlockRule, Rule, TurnRule
from eventcodec._repairs.surrogates import Surrogates
from eventcodec._repairs.target import NativeInfo, Target
from eventcodec._repairs.tool_blocks import json_text
from eventcodec._repairs.turn import CALL, RESULT, Place, Turn, members_of, with_members
from eventcodec.message import (
    Json,
    Media,
    Native,
    Origin,
    RedactedReasoning,
    Text,
    ToolCall,
    ToolResult,
)

_BASE64 = re.compile(r"[A-Za-z0-9+/_-]++=*")


def rules_for(target: Target) -> list[Rule]:
    return [
        # What goes back.
        *selection.which_replies(target),
        *selection.which_blocks(target, carries_media, _carries_state),
        signatures.Resets(target),
        # In what form.
        untyped.MessageFields(target, None),
        untyped.BlockFields(target),
        Surrogates(target),
        citations.BareDocuments(target),
        tool_blocks.Calls(target, blank_keys=True),
        tool_blocks.JsonValues(target, objects_only=False),
        References(target),
        tool_blocks.Results(target, need_content=False),
        sequence.Gaps(target),
        signatures.SignedCalls(target, STAND_IN),
        # In what order.
        Pairing(target, string.punctuation, longest=256, merges=False),
        Answers(target),
        media.ResultMedia(target, _may_stay_in_result),
        sequence.Sequence(target, user_leads=True),
        *([sequence.PromptMessages(target)] if target.facts.system_prompt == "none" else []),
    ]


# Servers and models

_COMMON: dict[str, Any] = {
    "own_reasoning": True,
    "signed_calls": True,
    "prefill": False,
    "tool_ids": "api",
    "strict_tools": False,
    "undeclared_calls": True,
    "reply_media": "any",
    "references": ("url", "google"),
    "result_media": ("image", "document"),
    "citations": False,
    "cache_points": False,
    "most_stop_sequences": 5,
    "highest_temperature": 2,
}
_ROWS: tuple[Row, ...] = (
    (".*", r"^(gemini-[12]|gemma)", {"signed_calls": False, "result_media": (), "prefill": True}),
    (".*", r"^gemma-?[1-3]", {"system_prompt": "none"}),
    (".*", r"^gemini-3(-|\.[0-4]-|\.5-(?!flash-lite))", {"prefill": True}),
    (".*", r"^gemini-(?![12]).*-image", {"reply_media": "signed"}),
    ("vertex", "", {"references": ("url", "gs")}),
)


@lru_cache(maxsize=256)
def facts_of(model: Origin) -> ModelFacts:
    return ModelFacts(
        **_COMMON | matching_rows(_ROWS, model.server, split_model_id(model.model)[1])
    )


# Blocks

_illegal_in_name = re.compile(r"[^A-Za-z0-9_.:-]")
_SERVER_WORK = ("toolCall", "toolResponse", "executableCode", "codeExecutionResult")


def tool_name(name: str) -> str:
    legal = _illegal_in_name.sub("_", name)
    return (f"_{legal}" if legal[:1] in tuple("0123456789.:-") else legal)[:128]


def _carries_state(block: Any, turn: Turn) -> bool:
    """A signature is bytes to the service, so one that is not base64 would fail every request."""
    if type(block) is RedactedReasoning:
        return False
    return bool(_BASE64.fullmatch(block.signature)) and len(block.signature.rstrip("=")) % 4 != 1


def carries_media(medium: Media) -> bool:
    if medium.reference is not None:
        # The service needs the type of any file but a video, which it may know by its address.
        return medium.format is not None or medium.kind == "video"
    if medium.kind == "document":
        return medium.text is not None or bool(
            medium.data and medium.format in ("pdf", *TEXT_FORMATS)
        )
    is_known = medium.kind != "image" or medium.format in ("png", "jpeg", "webp", "heic", "gif")
    return is_known and bool(medium.data and mime_type_of(medium.kind, medium.format))


def _may_stay_in_result(medium: Media) -> bool:
    return medium.format in ("png", "jpeg", "webp", "pdf", "txt")


def describe(native: Native) -> NativeInfo:
    data = native.data
    # Vertex reports its work on a video as a signature alone, and refuses that back.
    is_bare = data.keys() <= {"thoughtSignature", "thought"}
    return NativeInfo(
        role="fragment" if is_bare else "content",
        places=("message",),
        is_signed="thoughtSignature" in data or not data.keys().isdisjoint(_SERVER_WORK),
    )


def echo(call: ToolCall) -> dict[str, Any]:
    """A result has its call's name, and no id if that has none."""
    return {"name": call.name} | ({"id": None} if "id" in members_of(call, API) else {})


def is_made_up(id: str) -> bool:
    return id.startswith(MADE_UP)


class References(BlockRule):
    """The service takes a `$ref` anywhere in a result for the name of one of its media."""

    kinds = RESULT

    def fit(self, block: Any, place: Place, turn: Turn) -> Any:
        staying = block.content if self.target.facts.result_media else ()
        sources = [members_of(each, API) for each in staying if type(each) is Media]
        names = [
            own.get("displayName") for each in sources for own in each.values() if type(own) is dict
        ]
        if not any(type(each) is Json and _refers(each.value, names) for each in block.content):
            return block
        self.report("json-as-text", turn, "the service would take its $ref for a medium's name")
        content = [
            Text(json_text(each.value)) if type(each) is Json else each for each in block.content
        ]
        return replace(block, content=tuple(content))


def _refers(value: Any, names: list[Any]) -> bool:
    waiting = [value]  # Recursion would run out of stack on the deepest value that is allowed.
    while waiting:
        each = waiting.pop()
        if isinstance(each, dict):
            if "$ref" in each and (each["$ref"] is None or each["$ref"] not in names):
                return True
            waiting += each.values()
        elif isinstance(each, list | tuple):
            waiting += each
    return False


class Answers(TurnRule):
    """Results are matched to calls by name and position, so they go in the calls' order."""

    kinds = CALL | RESULT

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._echoes: Echoes = {}

    def fit_turn(self, turn: Turn) -> None:
        blocks = turn.blocks
        if turn.role == "assistant":
            self._echoes = {}
            is_own = turn.origin.api == API and not self.target.is_foreign(turn)
            if self.target.model.server == "vertex" and not is_own:
                blocks[:] = [
                    _without_id(each) if type(each) is ToolCall else each for each in blocks
                ]
        elif len(blocks) > 1 and all(type(each) is ToolResult for each in blocks):
            order = {id: position for position, id in enumerate(self._echoes)}
            blocks.sort(key=lambda result: order.get(result.call_id, -1))
        echo_calls(blocks, self._echoes, API, echo)


def _without_id(call: ToolCall) -> Any:
    """Vertex's stable version has refused an id that it did not issue."""
    return with_members(call, API, {**members_of(call, API), "id": None})
