"""Anthropic's server-sent events, as dicts."""

from __future__ import annotations

from typing import Any

from eventcodec.apis.anthropic.deltas import BlockDelta
from eventcodec.apis.anthropic.errors import anthropic_error
from eventcodec.apis.base import Event, Wire
from eventcodec.apis.shapes import Fitter
from eventcodec.errors import ProtocolError, TruncatedStreamError, excerpt
from eventcodec.framing.sse import SseReader
from eventcodec.jsontext import parse_json
from eventcodec.limits import Limits

_CONTENT_EVENTS = ("message_", "content_block_")
_BLOCK_DELTA = Fitter(BlockDelta)


class AnthropicWire(Wire):
    def __init__(self, limits: Limits, shaped: bool) -> None:
        Wire.__init__(self, limits, shaped)
        self._events = SseReader(limits)

    def push(self, chunk: bytes) -> None:
        self._events.push(chunk)

    def read(self) -> Any:
        data = self._events.read()
        if data is None:
            return None
        if self._shaped and (shaped := decode_delta(data)) is not None:
            return shaped
        return self._event(data)

    def end(self) -> Any:
        data = self._events.end()
        if data is None:
            return None
        try:
            # An object that parses is whole, though its blank line is missing.
            if data.lstrip().startswith(b"{") or data == b"[DONE]":
                return self._event(data)
        except ProtocolError:
            pass
        raise TruncatedStreamError(f"the input ended inside an event, after {excerpt(data[-60:])}")

    def _event(self, data: bytes) -> Event:
        event: Event
        if data.startswith(b"{") or data.lstrip().startswith(b"{"):
            event = parse_json(data, self._max_depth)
        elif self._events.name.startswith(_CONTENT_EVENTS):
            raise ProtocolError(f"an event's data must be a JSON object, not {excerpt(data)}")
        else:  # Gateways add events of their own, such as "[DONE]".
            event = {"data": data.decode(errors="replace")}
        kind = event.get("type")
        if kind is None:
            kind = event["type"] = "error" if "error" in event else self._events.name
        if kind == "error":
            raise anthropic_error(event)
        return event


def decode_delta(data: bytes) -> Any:
    """The event in its shape, or `None`. Other events are not tried, as a refusal is slow."""
    return _BLOCK_DELTA.decode(data) if data.startswith(b'{"type":"content_block_delta"') else None
