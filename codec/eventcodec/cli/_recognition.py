"""Telling from a reply itself which API sent it, and whether it is a stream or an error."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import eventcodec as ec
from eventcodec._apis.base import Api
from eventcodec._apis.lookalikes import identify
from eventcodec._apis.registry import APIS
from eventcodec._apis.stream_in import Event
from eventcodec._builder.message_draft import MessageDraft
from eventcodec._framing.aws_errors import aws_error
from eventcodec._framing.decoder import Framing
from eventcodec._framing.eventstream import EVENT_STREAM
from eventcodec._framing.sse import SSE
from eventcodec.cli._saved.routes import Route
from eventcodec.cli._status import InputError
from eventcodec.limits import DEFAULT_LIMITS

_OPENING_SIZE = 64 * 1024
_OPENING_EVENTS = 1000
_AWS_ERROR_MEMBERS = {"message", "Message", "__type", "Code"}


def apis_of_events(events: list[Any]) -> list[Api]:
    """The APIs that recognise the first event that any does."""
    for event in events:
        if type(event) is dict and (
            claims := [api for api in APIS.values() if api.stream.recognises(event)]
        ):
            return claims
    return []


def begins_stream(event: Any, api: Api) -> bool:
    """Whether a lone value is the start of a stream that was cut, and so no whole reply."""
    match event:
        # A stream's reader takes this too, and would wait for a finish reason that is blank.
        case {"choices": [{"message": dict(), **choice}, *_]} if not choice.get("delta"):
            return False
    draft = MessageDraft(ec.Origin(api.name), DEFAULT_LIMITS, shows_deltas=False)
    assembler = api.stream.assembler(draft, identify)
    try:
        assembler.add(event)
        assembler.close()
    except ec.StreamError as error:
        return draft.started and isinstance(error, ec.TruncatedStreamError)
    return False


def _apis_in(framing: Framing) -> list[Api]:
    return [api for api in APIS.values() if api.stream.framing is framing]


def api_of_sse(data: bytes, route: Route) -> Api:
    _check_layout(data[:_OPENING_SIZE])
    candidates = _apis_in(SSE)
    for api in sorted(candidates, key=lambda each: each is not route.api):
        with suppress(ec.StreamError):
            if any(map(api.stream.recognises, _first_events(data, api))):
                return api
    # Reading it says what it looks like instead.
    return route.api if route.api and route.api in candidates else candidates[0]


def _first_events(data: bytes, api: Api) -> Iterator[Event]:
    """They are counted, and not their bytes, since the first alone may hold an image."""
    decoder = ec.EventDecoder(api.name)
    for _, piece in islice(pieces(data, SSE), _OPENING_EVENTS):
        yield from decoder.feed(piece)
    yield from decoder.close()


def _check_layout(opening: bytes) -> None:
    """By the standard, such text is one unfinished event, and so would pass for a cut stream."""
    fields = [line.partition(b":")[0] for line in next(pieces(opening, SSE))[1].splitlines()]
    if any(field != b"data" and field.lstrip() == b"data" for field in fields):
        raise InputError("the events are indented; 'event:' and 'data:' must begin their lines")
    if fields.count(b"event") > 1:
        raise InputError(
            "the events run together; each must end with an empty line, with no spaces"
        )


def api_of_frames(data: bytes) -> Api | None:
    candidates = _apis_in(EVENT_STREAM)
    decoder = ec.FrameDecoder()
    # With no whole event, each reports the same fault.
    fallback: Api | None = candidates[0]
    with suppress(ec.StreamError):
        for _, piece in pieces(data, EVENT_STREAM):
            for frame in decoder.feed(piece):
                name = str(frame.headers.get(":event-type", ""))
                for api in candidates:
                    if api.stream.recognises({name: {}}):
                        return api
                frame.raise_for_error()
                fallback = None
    return fallback


def pieces(data: bytes, framing: Framing) -> Iterator[tuple[int, bytes]]:
    """The offset and bytes of each frame or event. Whether they are sound is for a decoder."""
    return ((start, data[start:end]) for start, end in framing.spans(data))


def error_in(value: Any) -> ec.ServiceError | None:
    """The service's error, if that is what a body with no HTTP status is."""
    if type(value) is not dict:
        return None
    for api in APIS.values():
        if api.read_error and (error := api.read_error(value, None)):
            return error
    fields = value["Error"] if type(value.get("Error")) is dict else value  # As botocore has it.
    if fields.keys() <= _AWS_ERROR_MEMBERS and not fields.keys().isdisjoint(("message", "Message")):
        return aws_error(str(fields.get("__type") or fields.get("Code") or "error"), fields)
    return None
