"""A saved response body: its framing and its API."""

from __future__ import annotations

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import suppress

import eventcodec as ec
from eventcodec._apis.base import Api
from eventcodec._apis.registry import APIS
from eventcodec._framing.decoder import Framing
from eventcodec._framing.eventstream import EVENT_STREAM
from eventcodec._framing.sse import SSE
from eventcodec.cli._status import InputError
from eventcodec.errors import excerpt

_OPENING_SIZE = 64 * 1024

_MISTAKES = (
    (rb"\x1f\x8b", "is compressed; pass it through gunzip"),
    (BOM_UTF16_LE + b"|" + BOM_UTF16_BE, "was saved as UTF-16; save it as raw bytes, or as UTF-8"),
    (rb"HTTP/\d", "begins with HTTP headers; save the body alone (curl without -i)"),
    (rb"[0-9a-fA-F]{1,8}\r\n", "has HTTP chunk sizes in it; save the body (curl without --raw)"),
    (rb"AAA[A-Za-z0-9+/]{13}", "is base64; pass it through base64 -d"),
    (rb"(?:\xef\xbb\xbf)?\s*[\[{]", "is JSON, such as an error, a request or a history"),
)


def is_capture(data: bytes) -> bool:
    return any(api.stream.framing.opens(data) for api in APIS.values())


def detect_api(data: bytes) -> ec.ApiName | None:
    """The API that sent a capture, or `None` for an event stream of some other AWS service."""
    if SSE.opens(data):
        _check_layout(data[:_OPENING_SIZE])
        return _api_of_events(data[:_OPENING_SIZE])
    if data[0] < ord("\t") or EVENT_STREAM.opens(data):
        return _api_of_frames(data)
    cause = next((cause for pattern, cause in _MISTAKES if re.match(pattern, data)), None)
    problem = f"not a stream: it {cause}" if cause else "neither an AWS event stream nor SSE"
    raise InputError(f"the input is {problem}. It begins {excerpt(data)}")


def _check_layout(opening: bytes) -> None:
    """By the standard, such text is one unfinished event, and so would pass for a cut stream."""
    fields = [line.partition(b":")[0] for line in next(pieces(opening, SSE))[1].splitlines()]
    if any(field != b"data" and field.lstrip() == b"data" for field in fields):
        raise InputError("the events are indented; 'event:' and 'data:' must begin their lines")
    if fields.count(b"event") > 1:
        raise InputError(
            "the events run together; each must end with an empty line, with no spaces"
        )


def _apis_in(framing: Framing) -> list[Api]:
    return [api for api in APIS.values() if api.stream.framing is framing]


def _api_of_events(opening: bytes) -> ec.ApiName:
    candidates = _apis_in(SSE)
    for api in candidates:
        with suppress(ec.StreamError):
            if any(map(api.stream.recognises, ec.EventDecoder(api.name).feed(opening))):
                return api.name
    return candidates[0].name  # Reading it says what it looks like instead.


def _api_of_frames(data: bytes) -> ec.ApiName | None:
    candidates = _apis_in(EVENT_STREAM)
    decoder = ec.FrameDecoder()
    # With no whole event, each reports the same fault.
    fallback: ec.ApiName | None = candidates[0].name
    with suppress(ec.StreamError):
        for _, piece in pieces(data, EVENT_STREAM):
            for frame in decoder.feed(piece):
                name = str(frame.headers.get(":event-type", ""))
                for api in candidates:
                    if api.stream.recognises({name: {}}):
                        return api.name
                frame.raise_for_error()
                fallback = None
    return fallback


def pieces(data: bytes, framing: Framing) -> Iterator[tuple[int, bytes]]:
    """The offset and bytes of each frame or event. Whether they are sound is for a decoder."""
    return ((start, data[start:end]) for start, end in framing.spans(data))
