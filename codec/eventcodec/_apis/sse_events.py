"""Server-sent events whose data is a JSON object, as several APIs have them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from eventcodec._apis.stream_in import Event, EventReader
from eventcodec._framing.sse import SseReader
from eventcodec._jsontext import parse_json
from eventcodec.errors import (
    FramingError,
    ProtocolError,
    ServiceError,
    TruncatedStreamError,
    excerpt,
)
from eventcodec.limits import Limits

DONE = "[DONE]"
FILLER = ("", DONE)  # What gateways send as data that is no JSON.

_NAME_OF_LOST_EVENT = rb"(?m)^event: ?(\S+)"


def is_error(event: Event) -> bool:
    """Whether an event or a response is an error: nested, or flat as gateways have."""
    kind = event.get("type")
    if event.get("object") == "error":  # As vLLM sends it.
        return True
    if kind is None:
        return bool(event.get("error"))
    return kind == "error" or ("message" in event and type(kind) is str and kind.endswith("_error"))


def error_members(body: Mapping[str, Any]) -> dict[str, Any]:
    """An error's members, which a body may nest or hold itself."""
    error = body.get("error")
    return error if isinstance(error, dict) else {**body, "message": error or body.get("message")}


def is_filler(event: Event) -> bool:
    return event.get("data") in FILLER and len(event) == 1 + ("type" in event)


class SseEventReader(EventReader):
    """Data that is no JSON becomes the event `{"data": text}`."""

    def __init__(self, limits: Limits) -> None:
        EventReader.__init__(self, limits)
        self.events = SseReader(limits)
        self.has_stopped = False  # Whether the reply is over, so that stray JSON is no content.

    def error_in(self, body: Event) -> ServiceError:
        raise NotImplementedError

    def needs_data(self, name: bytes) -> bool:
        """Whether an event of this name is always a JSON object."""
        return False

    def would_be_missed(self, name: bytes) -> bool:
        """Whether nothing later would show that an event of this name was lost."""
        return False

    def is_named_as_delta(self) -> bool:
        """Whether the name of the event last read, if it has one, could be a delta's."""
        return not self.events.name_ends_with(b"error")

    def push(self, chunk: bytes) -> None:
        self.events.push(chunk)

    def read(self) -> bytes | None:
        data = self.events.read()
        if data is not None:
            if self.events.skipped is not None:
                self._check_skipped()
            self.may_be_delta = self.is_named_as_delta()
        return data

    def end(self) -> Event | None:
        try:
            data = self.events.end()
        except FramingError:
            self._raise_if_error(self.events.take_skipped())  # The whole body may be one.
            raise
        if self.events.skipped is not None:
            self._check_skipped()
        if data is None:
            return None
        # An object that parses is whole, though its blank line is missing.
        if data.lstrip().startswith(b"{") or data == b"[DONE]":
            with suppress(ProtocolError):
                return self.parse(data)
        raise TruncatedStreamError(f"the input ended inside an event, after {excerpt(data[-60:])}")

    def parse(self, payload: bytes) -> Event:
        event: Event
        name = self.events.loose_name()
        if payload.startswith(b"{") or payload.lstrip().startswith(b"{"):
            event = parse_json(payload, self.max_depth, self.max_size)
        elif self.needs_data(name) or (_holds_json(payload) and name not in (b"error", b"ping")):
            raise ProtocolError(f"an event's data must be a JSON object, not {excerpt(payload)}")
        else:  # Gateways add events of their own.
            event = {"data": payload.decode(errors="replace")}
        if name == b"error" or is_error(event):
            raise self.error_in(event)
        return event

    def _check_skipped(self) -> None:
        """The standard passes over these lines, but they may be an error or a damaged event."""
        lines = self.events.take_skipped()
        if _holds_json(lines):
            self._raise_if_error(lines, or_message=True)
            if not self.has_stopped or b"delta" in lines:
                raise ProtocolError(f"JSON stands outside any event's data: {excerpt(lines)}")
        for name in re.findall(_NAME_OF_LOST_EVENT, lines):
            if name.startswith(b"error"):
                raise self.error_in({})
            if self.would_be_missed(name):
                raise ProtocolError(f"a {name.decode()} event has lost its data")

    def _raise_if_error(self, lines: bytes, or_message: bool = False) -> None:
        with suppress(ProtocolError):
            body = parse_json(lines[lines.find(b"{") :], self.max_depth, self.max_size)
            has_message = or_message and type(body) is dict and type(body.get("message")) is str
            if has_message or (type(body) is dict and is_error(body)):
                raise self.error_in(body) from None


def _holds_json(text: bytes) -> bool:
    return b'"' in text and (b"{" in text or b"}" in text)
