"""Anthropic's server-sent events, as dicts."""

from __future__ import annotations

from eventcodec.apis.anthropic.errors import anthropic_error
from eventcodec.apis.base import Event, Wire
from eventcodec.errors import ProtocolError, TruncatedStreamError, excerpt
from eventcodec.framing.sse import SseReader
from eventcodec.jsontext import parse_json
from eventcodec.limits import Limits

_CONTENT_EVENTS = ("message_", "content_block_")


class AnthropicWire(Wire):
    def __init__(self, limits: Limits) -> None:
        self._events = SseReader(limits)
        self._max_depth = limits.max_depth

    def push(self, chunk: bytes) -> None:
        self._events.push(chunk)

    def read(self) -> Event | None:
        data = self._events.read()
        return None if data is None else self._event(data)

    def end(self) -> Event | None:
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
