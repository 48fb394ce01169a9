"""Anthropic events to builder calls, whether they come from SSE, the SDK or InvokeModel."""

from __future__ import annotations

from typing import Any

from msgspec import to_builtins
from msgspec.structs import astuple

from eventcodec.apis.anthropic.deltas import (
    PIECES,
    BlockDelta,
    InputPiece,
    TextPiece,
    ThinkingPiece,
)
from eventcodec.apis.anthropic.errors import anthropic_error
from eventcodec.apis.anthropic.reader import API, read_block, read_citation
from eventcodec.apis.anthropic.writer import write_abandoned
from eventcodec.apis.base import Event, Mapping
from eventcodec.apis.members import (
    as_count,
    as_object,
    as_text,
    if_kind,
    take,
    take_optional,
    take_role,
    without,
)
from eventcodec.apis.shapes import Fitter
from eventcodec.builder.reply import Reply
from eventcodec.errors import ProtocolError, excerpt
from eventcodec.message import Native, Text, Usage

_EVENTS = (
    "message_start",
    "content_block_start",
    "content_block_stop",
    "message_delta",
    "message_stop",
)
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
_BLOCK_DELTA = Fitter(BlockDelta)


class AnthropicMapping(Mapping):
    def __init__(self, reply: Reply) -> None:
        Mapping.__init__(self, reply)
        self._has_native = False

    def add(self, event: Any) -> None:
        sent = as_sent(event, self)
        if sent is not None:
            self.apply(sent)

    def apply(self, event: Any) -> None:
        if type(event) is not dict:
            self._piece(event.index, event.delta)
            return
        kind = event.get("type")
        if kind == "content_block_delta":
            self._block_delta(event)
        elif kind == "error":
            raise anthropic_error(event)
        elif kind != "ping":
            self._apply_other(as_text(kind, "an event's type"), self.blocks.admit(event))

    def add_response(self, response: Any) -> None:
        message = self.blocks.admit(self.plain_event(response))
        if message.get("type") == "error":
            raise anthropic_error(message)
        message["content"] = take(message, "content", list)
        self._message_start(message)
        self._message_stop(True)

    def _apply_other(self, kind: str, event: Event) -> None:
        if kind not in _EVENTS:
            self.reply.keep(API, event)
            return
        if not self.reply.started and kind != "message_start":
            raise ProtocolError(f"{excerpt(kind)} arrived before message_start")
        del event["type"]
        if kind == "content_block_start":
            index = as_count(event.pop("index", None), "index")
            self._block_start(index, event.pop("content_block", None))
            if event:
                self.reply.keep_at(index, API, event)
            return
        if kind == "content_block_stop":
            self._block_stop(as_count(event.pop("index", None), "index"), event)
            return
        if kind == "message_start":
            self._message_start(take(event, "message", dict))
        elif kind == "message_stop":
            self._message_stop(False)
        elif self.reply.stopped:
            raise ProtocolError("message_delta arrived after the message stopped")
        else:
            self._update(take_optional(event, "delta", dict) or {})
        self._update(event)

    def _message_start(self, message: dict[str, Any]) -> None:
        self.reply.start()
        self.reply.role = take_role(message, "assistant")
        message.pop("type", None)
        if type(message.get("model")) is str:
            self.name_model(message["model"], False)
        for index, block in enumerate(take_optional(message, "content", list) or ()):
            self._block_start(index, block)
            self.blocks.stop(index)
        self._update(message)

    def _update(self, fields: dict[str, Any]) -> None:
        if not self.reply.stopped:
            reason = take_optional(fields, "stop_reason", str)
            self.reply.stop_reason = reason or self.reply.stop_reason
        usage = take_optional(fields, "usage", dict)
        if usage is not None:
            usage = {name: value for name, value in usage.items() if value is not None}
            self.reply.usage = _read_usage(usage, self.reply.usage or Usage())
            self.reply.merge(API, "usage", without(usage, _TOKENS))
        self.reply.annotate(API, fields)

    def _message_stop(self, whole: bool) -> None:
        reason = self.reply.stop_reason
        self.reply.stop(reason, reason not in _UNTRUSTED, reason in _CUT_SHORT, whole)

    def _block_start(self, index: int, value: object) -> None:
        block = read_block(value)
        self.blocks.start(index, block)
        if type(block) is not Native:
            return
        self._has_native = True
        if block.data["type"] == "fallback":
            self.reply.takeover = block.data
            model = (if_kind(block.data.get("to"), dict) or {}).get("model")
            if type(model) is str:
                self.name_model(model, True)

    def _piece(self, index: int, piece: Any) -> None:
        if self._has_native and self.blocks.is_native(index):
            self._keep_delta(index, self.blocks.admit(to_builtins(piece)))
        elif type(piece) is TextPiece:
            self.blocks.text(index, piece.text)
        elif type(piece) is ThinkingPiece:
            self.blocks.reasoning(index, piece.text)
        elif type(piece) is InputPiece:
            self.blocks.tool_input(index, piece.text)
        else:
            self.blocks.signature(index, piece.text, True)

    def _block_delta(self, event: Event) -> None:
        index = as_count(event.get("index"), "index")
        delta = as_object(event.get("delta"), "delta")
        rest: dict[str, Any] = {}
        if self._has_native and self.blocks.is_native(index):
            self._native_delta(index, self.blocks.admit(delta))
        elif delta.get("type") in PIECES:
            self._piece(index, _BLOCK_DELTA.fit(event, rest).delta)
        elif delta.get("type") == "citations_delta":
            self.blocks.item(index, Text, read_citation(self.blocks.admit(delta.get("citation"))))
            rest["delta"] = without(delta, ("type", "citation")) or None
        else:
            self._keep_delta(index, self.blocks.admit(delta))
        if rest or len(event) > 3:
            rest.update(without(event, ("type", "index", "delta")))
            rest = {name: value for name, value in rest.items() if value is not None}
            if rest:
                self.reply.keep_at(index, API, self.blocks.admit(rest))

    def _native_delta(self, index: int, delta: dict[str, Any]) -> None:
        draft = self.blocks.draft(index, Native)
        if delta.get("type") == "compaction_delta" and draft.seed.data["type"] == "compaction":
            self.blocks.item(index, Native, without(delta, ("type",)))
        else:
            self._keep_delta(index, delta)

    def _keep_delta(self, index: int, delta: dict[str, Any]) -> None:
        if not self.blocks.keep(index, API, {"delta": delta}):
            raise ProtocolError(f"a delta arrived for block {index}, which is not open")

    def _block_stop(self, index: int, rest: dict[str, Any]) -> None:
        if not self.blocks.has_seen(index):
            raise ProtocolError(f"block {index} stopped before it started")
        incomplete = take_optional(rest, "incomplete", bool)
        if rest:
            self.reply.keep_at(index, API, rest)
        if incomplete:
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


def _read_usage(usage: dict[str, Any], earlier: Usage) -> Usage:
    """Counts are cumulative, so each one that is given replaces the earlier one."""
    *counts, last_pass = astuple(earlier)
    for position, name in enumerate(_TOKENS):
        counts[position] = as_count(usage.get(name, counts[position]), name)
    for iteration in reversed(if_kind(usage.get("iterations"), list) or ()):
        if type(iteration) is dict and iteration.get("type") in ("message", "fallback_message"):
            last_pass = sum([as_count(iteration.get(name) or 0, name) for name in _TOKENS])
            break
    return Usage(counts[0], counts[1], counts[2], counts[3], last_pass)
