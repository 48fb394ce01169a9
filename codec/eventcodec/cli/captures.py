"""A saved response body: its API, and where each of its events lies."""

from __future__ import annotations

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import suppress

import eventcodec as ec
from eventcodec.cli.status import InputError
from eventcodec.errors import excerpt

SSE_API = "anthropic"

_SSE_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:event|data|id|retry|):")
_BLANK_LINES = re.compile(rb"[\r\n](?:(?<=\r)\n?+)?+[\r\n]+")
_CONVERSE_EVENTS = ("message", "contentBlock", "metadata")
_SMALLEST_FRAME = 16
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
    return _has_first_header(data) or bool(_SSE_OPENING.match(data))


def detect_api(data: bytes) -> str | None:
    """The API that sent a capture, or `None` for an event stream of some other AWS service."""
    if _SSE_OPENING.match(data):
        _check_layout(data[:_OPENING_SIZE])
        return SSE_API
    if data[0] < ord("\t") or _has_first_header(data):
        return _api_of_frames(data)
    cause = next((cause for pattern, cause in _MISTAKES if re.match(pattern, data)), None)
    problem = f"not a stream: it {cause}" if cause else "neither an AWS event stream nor SSE"
    raise InputError(f"the input is {problem}. It begins {excerpt(data)}")


def _check_layout(opening: bytes) -> None:
    """By the standard, such text is one unfinished event, and so would pass for a cut stream."""
    fields = [line.partition(b":")[0] for line in next(pieces(opening, SSE_API))[1].splitlines()]
    if any(field != b"data" and field.lstrip() == b"data" for field in fields):
        raise InputError("the events are indented; 'event:' and 'data:' must begin their lines")
    if fields.count(b"event") > 1:
        raise InputError(
            "the events run together; each must end with an empty line, with no spaces"
        )


def _has_first_header(data: bytes) -> bool:
    return data.startswith((b":event-type", b":message-type", b":content-type"), 13)


def _api_of_frames(data: bytes) -> str | None:
    decoder = ec.FrameDecoder()
    api: str | None = "converse"  # With no whole event to go by, either reports the same fault.
    with suppress(ec.StreamError):
        for _, piece in pieces(data, api):
            for frame in decoder.feed(piece):
                name = str(frame.headers.get(":event-type", ""))
                if name == "chunk":
                    return "invoke"
                if name.startswith(_CONVERSE_EVENTS):
                    return "converse"
                frame.raise_for_error()
                api = None
    return api


def pieces(data: bytes, api: str | None) -> Iterator[tuple[int, bytes]]:
    """The offset and bytes of each frame or event. Whether they are sound is for a decoder."""
    start = 0
    while start < len(data):
        if api == SSE_API:
            blank = _BLANK_LINES.search(data, start)
            end = blank.end() if blank else len(data)
        else:
            end = start + max(int.from_bytes(data[start : start + 4]), _SMALLEST_FRAME)
        yield start, data[start:end]
        start = end
