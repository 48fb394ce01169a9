"""The reasoning that the fake service has issued, and whether a request returns it intact."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import groupby
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from eventcodec.errors import ToolInputError
from eventcodec.limits import DEPTH_CEILING
from eventcodec.message import (
    NO_EXTRA,
    Block,
    Json,
    Media,
    Message,
    Native,
    Reasoning,
    RedactedReasoning,
    Text,
    ToolCall,
    ToolResult,
    parse_arguments,
)
from eventcodec.testing.rules.conversation import Conversation
from eventcodec.testing.rules.models import Model

Seal = str | bytes
"""A signature, or redacted bytes."""

_MODIFIED = (
    "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified. "
    "These blocks must remain as they were in the original response."
)
_UNBOUND = (
    "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
)


@dataclass(frozen=True)
class _Issued:
    text: str
    model: Model
    layouts: list[Sequence[Block]]  # The messages in which the block may come back.
    prefix: bytes
    previous: Seal | None
    follows_directly: bool


class _Prefix:
    """All that precedes a block: a digest of the content, and the chain of reasoning."""

    def __init__(self, conversation: Conversation) -> None:
        system = [part.text for part in conversation.system if part.kind == "text"]
        self._start = sha256(_canonical([system, [_tool(tool) for tool in conversation.tools]]))
        self.digest = self._start.copy()
        self.previous: Seal | None = None
        self.after_seal = False

    def add(self, role: str, block: Block) -> None:
        seal = _seal(block)
        self.after_seal = seal is not None
        if seal is not None:
            self.previous = seal
        elif _is_native(block, "compaction"):
            self.digest, self.previous = self._start.copy(), None
        elif (meaning := _meaning(block)) is not None:
            self.digest.update(_canonical([role, meaning]))


class Ledger:
    def __init__(self) -> None:
        self._issued: dict[Seal, list[_Issued]] = {}

    def record(self, conversation: Conversation, history: list[Message], reply: Message) -> None:
        """Note the reasoning in `reply`, which answers `history`."""
        prefix = _Prefix(conversation)
        for message in history:
            for block in message.content:
                prefix.add(message.role, block)
        layouts: list[Sequence[Block]] = [reply.content]
        if history and history[-1].role == "assistant":  # The reply continues that message.
            layouts.append(history[-1].content + reply.content)
        for position, block in enumerate(reply.content):
            if _is_native(block, "fallback"):
                layouts.append(reply.content[position:])
            if (seal := _seal(block)) is not None:
                link = prefix.digest.digest(), prefix.previous, prefix.after_seal
                issued = _Issued(_text(block), conversation.model, layouts, *link)
                self._issued.setdefault(seal, []).append(issued)
            prefix.add("assistant", block)

    def verify(self, conversation: Conversation, history: list[Message], bound: bool) -> None:
        """Raise `Rejection` unless all reasoning is as issued. `bound` checks its prefix too."""
        prefix = _Prefix(conversation)
        latest = max((n for n, m in enumerate(history) if m.role == "assistant"), default=None)
        for number, message in enumerate(history):
            for position, block in enumerate(message.content):
                layout = message.content if number == latest else None
                fault = self._fault(block, conversation.model, layout, prefix if bound else None)
                if fault is not None:
                    place = f"messages.{number}.content.{position}"
                    raise conversation.model_rejection(f"{place}: {fault}")
                prefix.add(message.role, block)

    def _fault(
        self, block: Block, model: Model, layout: Sequence[Block] | None, prefix: _Prefix | None
    ) -> str | None:
        seal = _seal(block)
        if seal is None:
            return None
        invalid = (
            "Invalid `signature` in `thinking` block"
            if isinstance(seal, str)
            else "Invalid `data` in `redacted_thinking` block"
        )
        # A script may use one signature many times, so each test narrows the candidates.
        found = [issued for issued in self._issued.get(seal, ()) if model.reads(issued.model)]
        if not found:
            is_gpt = model.family == "gpt"
            foreign = "encrypted reasoning was created for a different account or model"
            return foreign if is_gpt else invalid
        found = [issued for issued in found if issued.text == _text(block)]
        if not found:
            return invalid if layout is None else _MODIFIED
        if layout is not None and not model.is_other_vendor:
            found = [one for one in found if any(_keeps(layout, sent) for sent in one.layouts)]
            if not found:
                return _MODIFIED
        if prefix is not None and not any(_is_bound(issued, prefix) for issued in found):
            return _UNBOUND
        return None


def _is_bound(issued: _Issued, prefix: _Prefix) -> bool:
    if not issued.model.binds_prefix:
        return True
    # The oldest reasoning may be removed, but not part of a run or of the middle.
    starts_chain = prefix.previous is None and not issued.follows_directly
    is_chained = starts_chain or prefix.previous == issued.previous
    return is_chained and prefix.digest.digest() == issued.prefix


def _keeps(returned: Sequence[Block], sent: Sequence[Block]) -> bool:
    """Whether a message has the reasoning that was sent, in the same runs and the same places."""
    answered = list(sent)
    while answered and (_seal(answered[-1]) is not None or _meaning(answered[-1]) is None):
        answered.pop()  # A request cannot end in reasoning, so that may be left out.
    if _runs(returned) not in (_runs(sent), _runs(answered)):
        return False
    places = _places(returned)
    return all(counts & places[mark] for mark, counts in _places(sent).items() if mark in places)


def _runs(blocks: Iterable[Block]) -> list[list[Seal | None]]:
    grouped = groupby(map(_seal, blocks), key=lambda seal: seal is not None)
    return [list(run) for is_sealed, run in grouped if is_sealed]


def _places(blocks: Iterable[Block]) -> dict[bytes, set[int]]:
    """For each other block, how many blocks of reasoning precede it."""
    places: dict[bytes, set[int]] = {}
    count = 0
    for block in blocks:
        if _seal(block) is not None:
            count += 1
        elif (meaning := _meaning(block)) is not None:
            places.setdefault(_canonical(meaning), set()).add(count)
    return places


def _seal(block: Block) -> Seal | None:
    if type(block) is Reasoning:
        return block.signature or None
    return block.data if type(block) is RedactedReasoning else None


def _text(block: Block) -> str:
    return block.text if type(block) is Reasoning else ""


def _is_native(block: Block, kind: str) -> bool:
    return type(block) is Native and block.data.get("type") == kind


def _meaning(block: Block) -> object:
    """What a block says, in whichever API; `None` for blanks and cache points."""
    match block:
        case Text(text):
            return text if text.strip() else None
        case ToolCall(id, name, arguments):
            try:
                return [id, name, parse_arguments(arguments, DEPTH_CEILING)]
            except ToolInputError:
                return [id, name, arguments]
        case ToolResult(call_id, content, is_error):
            return [call_id, is_error, [_meaning(item) for item in content]]
        case Json(value):
            return {"json": value}
        case Media():
            return replace(block, extra=NO_EXTRA)
        case Native(_, fields) if "cachePoint" not in fields:
            return _unmarked(fields)
    return None


def _tool(tool: dict[str, Any]) -> object:
    match tool:
        case {"toolSpec": {"name": name, "inputSchema": {"json": schema}} as spec}:
            return _unmarked(
                {"name": name, "description": spec.get("description"), "input_schema": schema}
            )
    return _unmarked(tool)


def _unmarked(fields: Any) -> dict[str, Any]:
    return {k: v for k, v in fields.items() if k != "cache_control" and v is not None}


def _canonical(value: object) -> bytes:
    return json.dumps(value, sort_keys=True, default=to_builtins).encode()
