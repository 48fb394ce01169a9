"""Anthropic's server-sent events, as dicts."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

from eventcodec.apis.anthropic.deltas import BlockDelta
from eventcodec.apis.anthropic.errors import anthropic_error, is_error
from eventcodec.apis.base import Event, Wire
from eventcodec.apis.lookalikes import CLAUDE_EVENTS
from eventcodec.apis.shapes import Fitter
from eventcodec.errors import ProtocolError, TruncatedStreamError, excerpt
from eventcodec.framing.sse import SseReader
from eventcodec.jsontext import parse_json
from eventcodec.limits import Limits

_NAMES = {name.encode(): name for name in CLAUDE_EVENTS}
_NEEDS_DATA = (b"message_start", b"content_block_start", b"content_block_delta", b"message_delta")
# The events that nothing later would show to be missing.
_NAME_OF_LOST_EVENT = rb"(?m)^event: ?(content_block_delta|message_delta|error)"
_BLOCK_DELTA = Fitter(BlockDelta)


class AnthropicWire(Wire):
    def __init__(self, limits: Limits, shaped: bool) -> None:
        Wire.__init__(self, limits, shaped)
        self._events = SseReader(limits)
        self._has_stopped = False

    def push(self, chunk: bytes) -> None:
        self._events.push(chunk)

    def read(self) -> Any:
        data = self._events.read()
        if data is None:
            return None
        if self._events.skipped is not None:
            self._check_skipped()
        if self._shaped:
            shaped = decode_delta(data, self._max_depth, self._max_size)
            if shaped is not None:
                return shaped
        return self._event(data)

    def end(self) -> Any:
        data = self._events.end()
        if self._events.skipped is not None:
            self._check_skipped()
        if data is None:
            return None
        # An object that parses is whole, though its blank line is missing.
        if data.lstrip().startswith(b"{") or data == b"[DONE]":
            with suppress(ProtocolError):
                return self._event(data)
        raise TruncatedStreamError(f"the input ended inside an event, after {excerpt(data[-60:])}")

    def _event(self, data: bytes) -> Event:
        event: Event
        name = self._events.loose_name()
        if data.startswith(b"{") or data.lstrip().startswith(b"{"):
            event = parse_json(data, self._max_depth, self._max_size)
        elif name in _NEEDS_DATA or (_holds_json(data) and name not in (b"error", b"ping")):
            raise ProtocolError(f"an event's data must be a JSON object, not {excerpt(data)}")
        else:  # Gateways add events of their own, such as "[DONE]".
            event = {"data": data.decode(errors="replace")}
        if name == b"error" or is_error(event):
            raise anthropic_error(event)
        kind = event.get("type")
        if kind is None:
            kind = event["type"] = _NAMES.get(name) or self._events.name()
        self._has_stopped = self._has_stopped or kind == "message_stop"
        return event

    def _check_skipped(self) -> None:
        """The standard passes over these lines, but they may be an error or a damaged event."""
        lines = self._events.take_skipped()
        if _holds_json(lines):
            with suppress(ProtocolError):
                body = parse_json(lines[lines.find(b"{") :], self._max_depth, self._max_size)
                if type(body) is dict and (is_error(body) or type(body.get("message")) is str):
                    raise anthropic_error(body)
            if not self._has_stopped or b"_delta" in lines:
                raise ProtocolError(f"JSON stands outside any event's data: {excerpt(lines)}")
        if lost := re.search(_NAME_OF_LOST_EVENT, lines):
            if lost[1] == b"error":
                raise anthropic_error({})
            raise ProtocolError(f"a {lost[1].decode()} event has lost its data")


def _holds_json(text: bytes) -> bool:
    return b'"' in text and (b"{" in text or b"}" in text)


def decode_delta(data: bytes, max_depth: int, max_size: int) -> Any:
    """The event in its shape, or `None`. Other events are not tried, as a refusal is slow."""
    if not data.startswith(b'{"type":"content_block_delta"'):
        return None
    return _BLOCK_DELTA.decode(data, max_depth, max_size)
