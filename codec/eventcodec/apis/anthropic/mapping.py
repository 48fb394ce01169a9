"""Anthropic events to builder calls, whether they come from SSE, the SDK or InvokeModel."""

from __future__ import annotations

from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from eventcodec.apis.anthropic.deltas import (
    PIECES,
    BlockDelta,
    InputPiece,
    TextPiece,
    ThinkingPiece,
)
from eventcodec.apis.anthropic.errors import anthropic_error, is_error
from eventcodec.apis.anthropic.reader import API, read_block, read_citation, take_content
from eventcodec.apis.base import Event, Mapping
from eventcodec.apis.lookalikes import CLAUDE_EVENTS
from eventcodec.apis.members import as_object, if_kind, take, take_optional, take_role, without
from eventcodec.apis.shapes import Fitter
from eventcodec.apis.usage import take_usage
from eventcodec.builder.reply import Reply
from eventcodec.errors import ProtocolError, excerpt
from eventcodec.message import Block, Native, Text

_CUT_SHORT = ("max_tokens", "model_context_window_exceeded", "server_timeout")
_UNTRUSTED = ("refusal", "schema_enforcement_failed")
_TOKENS = (
    "input_tokens",
    "output_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
)
# `messages.stream()` repeats each delta as an event of its own, with a snapshot.
_SDK_ECHOES = ("text", "thinking", "input_json", "citation", "signature", "compaction")
_ECHO_KEYS = frozenset({"type", "signature", "content", "encrypted_content", "tool_changes"})
_FILLER = ("", "[DONE]")  # What gateways send as data that is no JSON.
_BLOCK_DELTA = Fitter(BlockDelta)


class AnthropicMapping(Mapping):
    def __init__(self, reply: Reply) -> None:
        Mapping.__init__(self, reply)
        self._has_native = False
        self._has_message_delta = False
        self._opening_blocks: list[Block] = []
        self._fallback_indexes: set[int] = set()

    def add(self, event: Any) -> None:
        sent = as_sent(event, self)
        if sent is not None:
            self.apply(sent)

    def apply(self, event: Any) -> None:
        if type(event) is not dict:
            self._piece(event)
            return
        kind = event.get("type")
        if kind == "content_block_delta":
            self._block_delta(event)
        elif kind == "content_block_stop":
            del event["type"]
            self._block_stop(self.index_in(event, "index"), event)
        elif kind in CLAUDE_EVENTS:
            del event["type"]
            self._apply_known(kind, self.blocks.admit(event))
        elif is_error(event):
            raise anthropic_error(event)
        elif kind != "ping" and not (len(event) == 2 and event.get("data") in _FILLER):
            self._apply_unknown(kind, self.blocks.admit(event))

    def apply_response(self, response: Event) -> None:
        self.blocks.admit(response)
        if is_error(response):
            raise anthropic_error(response)
        if response.get("content") is None and response.get("type") != "message":
            self.check_own(response)
            take(response, "content", list)
        self._message_start(response)
        self._stop(self.reply.stop_reason, True)

    def _apply_unknown(self, kind: object, event: Event) -> None:
        is_unnamed = kind is None or kind == "message"  # The standard's name for such an event.
        if is_unnamed and holds_content(event):
            raise ProtocolError("an event has content, but no type that says what to do with it")
        self.note_unknown(event)
        self.reply.keep(API, event)

    def _apply_known(self, kind: str, event: Event) -> None:
        if kind == "content_block_start":
            index = self.index_in(event, "index")
            self._block_start(index, read_block(event.pop("content_block", None)))
            if event:
                self.reply.keep_at(index, API, event)
            return
        if kind == "message_start":
            self._message_start(take(event, "message", dict))
        elif not self.reply.started:
            raise ProtocolError(f"{excerpt(kind)} arrived before message_start")
        elif kind == "message_delta":
            self._has_message_delta = True
            self._update(take_optional(event, "delta", dict) or {})
        elif event and event.get("data") in _FILLER:
            del event["data"]
        if event:
            self._update(event)
        if kind == "message_stop":
            self._stop(self.reply.stop_reason, False)
        # A reason that has not come yet may still follow the stop, and forbid the calls.
        self.reply.has_last_event = self.reply.stopped and self.reply.stop_reason is not None

    def _message_start(self, message: dict[str, Any]) -> None:
        is_first = self.reply.start(message.get("id"))
        self.reply.role = take_role(message, "assistant")
        message.pop("type", None)
        if type(message.get("model")) is str:
            self.name_model(message["model"], False)
        blocks = [read_block(block) for block in take_content(message, False)]
        if blocks != self._opening_blocks:
            for index, block in enumerate(blocks):
                self._block_start(index, block)
                self.blocks.stop(index)
            self._opening_blocks = blocks
        if is_first or not self._has_message_delta:  # Otherwise its counts are out of date.
            self._update(message)

    def _update(self, fields: dict[str, Any]) -> None:
        reason = take_optional(fields, "stop_reason", str)
        if reason and self.reply.stopped:
            self._stop(reason, False)
        elif reason:
            self.reply.stop_reason = reason
        if type(fields.get("usage")) is dict:
            self._count(fields.pop("usage"))
        self.reply.annotate(API, fields)

    def _count(self, fields: dict[str, Any]) -> None:
        usage = take_usage(fields, _TOKENS, self.reply.usage)
        passes = fields.get("iterations")
        for each in reversed(passes) if type(passes) is list else ():
            if type(each) is dict and each.get("type") in ("message", "fallback_message"):
                last_pass = take_usage(dict(each), _TOKENS, None).context_tokens
                usage = replace(usage, last_pass_tokens=last_pass or usage.last_pass_tokens)
                break
        self.reply.usage = usage
        if fields:
            self.reply.merge(API, "usage", _without_nulls(fields))

    def _stop(self, reason: str | None, whole: bool) -> None:
        self.reply.stop(reason, reason not in _UNTRUSTED, reason in _CUT_SHORT, whole)

    def _block_start(self, index: int, block: Any) -> None:
        if type(block) is Native:
            self._has_native = True
            if block.data["type"] == "fallback":
                self._fall_back(index, block)
                return
        self.blocks.start(index, block)

    def _fall_back(self, index: int, block: Any) -> None:
        earlier = self.blocks.latest(index)
        if earlier is not None and earlier.is_open and index not in self._fallback_indexes:
            raise ProtocolError(f"another model took over at block {index} before it stopped")
        if self.blocks.start(index, block):
            self._fallback_indexes.add(index)
            self.reply.takeover = block.data
            model = (if_kind(block.data.get("to"), dict) or {}).get("model")
            if type(model) is str:
                self.name_model(model, True)

    def _piece(self, event: Any) -> None:
        index = event.index
        piece = event.delta
        self.blocks.muted = self.blocks.deltas is not None and event.replayed is True
        if self._has_native and self._is_native(index):
            self._native_delta(index, self.blocks.admit(to_builtins(piece)))
        elif type(piece) is TextPiece:
            self.blocks.text(index, piece.text)
        elif type(piece) is ThinkingPiece:
            self.blocks.reasoning(index, piece.text)
        elif type(piece) is InputPiece:
            self.blocks.tool_input(index, piece.text)
        else:
            self.blocks.signature(index, piece.text, True)
        self.blocks.muted = False

    def _block_delta(self, event: Event) -> None:
        index = event["index"] = self.index_in(event, "index")
        delta = as_object(event.get("delta"), "delta")
        kind = delta.get("type")
        rest: dict[str, Any] = {}
        if self._has_native and self._is_native(index):
            self._native_delta(index, self.blocks.admit(delta))
        elif (kind is None or kind in PIECES or kind == "citations_delta") and _is_void(delta):
            pass
        elif kind in PIECES:
            self._piece(_BLOCK_DELTA.fit(event, rest))
        elif kind == "citations_delta":
            self.blocks.item(index, Text, read_citation(self.blocks.admit(delta.get("citation"))))
            rest["delta"] = without(delta, ("type", "citation")) or None
        elif kind is None or "partial_json" in delta:
            raise ProtocolError(f"a delta for block {index} has content, but no type for it")
        else:
            self._keep_delta(index, self.blocks.admit(delta))
        if rest or len(event) > 3:
            rest.update(without(event, ("type", "index", "delta", "replayed")))
            rest = _without_nulls(rest)
            if rest:
                self.reply.keep_at(index, API, self.blocks.admit(rest))

    def _is_native(self, index: int) -> bool:
        draft = self.blocks.latest(index)
        return draft is not None and draft.kind is Native

    def _native_delta(self, index: int, delta: dict[str, Any]) -> None:
        draft = self.blocks.draft(index, Native)
        kind = delta.get("type")
        if kind == "compaction_delta" and draft.seed.data["type"] == "compaction":
            self.blocks.item(index, Native, without(delta, ("type",)))
        elif kind in PIECES and not draft.is_open:  # It may be a text block that lost its start.
            raise ProtocolError(f"a delta arrived for block {index}, which is not open")
        else:
            self._keep_delta(index, delta)

    def _keep_delta(self, index: int, delta: dict[str, Any]) -> None:
        if not self.blocks.keep(index, API, {"delta": delta}):
            raise ProtocolError(f"a delta arrived for block {index}, which is not open")

    def _block_stop(self, index: int, rest: dict[str, Any]) -> None:
        if not self.blocks.has_seen(index):  # Some blocks are all in their start.
            raise ProtocolError(f"block {index} stopped before it started, so it may be lost")
        incomplete = take_optional(rest, "incomplete", bool)
        if rest and rest.get("data") not in _FILLER:
            self.reply.keep_at(index, API, self.blocks.admit(rest))
        # A fallback block takes the index of the one that was given up.
        if incomplete and not (index in self._fallback_indexes and self._is_native(index)):
            # Rare, and it would make every program that decodes load the rules for requests.
            from eventcodec.apis.anthropic.request_out import write_abandoned

            for block in self.blocks.abandon(index):
                self.reply.keep(API, {"index": index, "incomplete": write_abandoned(block)})
        else:
            self.blocks.stop(index)


def as_sent(event: Any, mapping: Mapping) -> Event | None:
    """An SDK's event, or a dict made of it, less what the SDK added: `None` if it added it all."""
    if isinstance(event, dict):
        if event.get("type") in _SDK_ECHOES and ("snapshot" in event or event.keys() <= _ECHO_KEYS):
            return None
    elif getattr(event, "type", None) in _SDK_ECHOES:
        return None
    fields = mapping.plain_event(event)
    if fields.get("type") in ("content_block_stop", "message_stop"):
        return without(fields, ("content_block", "message"))  # More snapshots.
    return fields


def holds_content(event: Event) -> bool:
    """Whether an event with no type has a block or a delta, or wraps an event that has."""
    wrapped = event.get("data")
    if type(wrapped) is dict and wrapped.get("type") in CLAUDE_EVENTS:
        return True
    return "delta" in event or "content_block" in event


def _without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _is_void(delta: dict[str, Any]) -> bool:
    for name, value in delta.items():  # noqa: SIM110 (a generator is slow when compiled)
        if value is not None and name != "type":
            return False
    return True
