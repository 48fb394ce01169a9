"""`eventcodec inspect`.

The library's decoders get one frame or event at a time, so a fault belongs to a known offset.
"""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable
from typing import Any

import msgspec

import eventcodec as ec
from eventcodec._apis.registry import APIS
from eventcodec._framing.decoder import Framing
from eventcodec._framing.eventstream import EVENT_STREAM, find_changed_byte
from eventcodec._framing.sse import SSE
from eventcodec._jsontext import write_json
from eventcodec.cli._captures import detect_api, pieces
from eventcodec.cli._files import read_input
from eventcodec.cli._status import Status
from eventcodec.cli._terminal import count, one_line, show, tell

_LINES_PER_WRITE = 2048
_SHOWN_BYTES = 16


class _Listing:
    """Lines of offset, size and content, for the piece that is being read."""

    def __init__(self, quiet: bool) -> None:
        self.offset = 0
        self.piece = b""
        self.total = 0
        self._lines: list[str] | None = None if quiet else []

    def add(self, describe: Callable[[Any], str], item: object) -> None:
        self.total += 1
        if self._lines is not None:
            self._lines.append(f"{self.offset:>9} {len(self.piece):>5}  {describe(item)}\n")
            if len(self._lines) >= _LINES_PER_WRITE:
                self.flush()

    def flush(self) -> None:
        if self._lines:
            show("".join(self._lines))
            self._lines.clear()


def run(options: Namespace) -> Status:
    data = read_input(options.file)
    api = options.api or detect_api(data)
    framing = EVENT_STREAM if api is None else APIS[api].stream.framing
    listing = _Listing(options.quiet)
    try:
        if api is None or options.frames:
            verdict = _list_frames(data, framing, listing)
        else:
            verdict = _list_events(data, api, listing)
    except ec.StreamError as error:
        listing.flush()
        for note in _locate(error, data, framing, listing):
            error.add_note(note)
        raise
    listing.flush()
    tell(f"{api or 'event stream'}: {count(len(data), 'byte')}, {one_line(verdict)}")
    return Status.OK


def _list_events(data: bytes, api: ec.ApiName, listing: _Listing) -> str:
    stream = APIS[api].stream
    decoder = ec.EventDecoder(api)
    builder: ec.MessageBuilder | None = ec.MessageBuilder(api, None, deltas=False)
    for listing.offset, listing.piece in pieces(data, stream.framing):
        for event in decoder.feed(listing.piece):
            listing.add(_describe_event, event)
            if listing.total == 1 and not stream.opens_message(event):
                builder = None
        if builder is not None:
            builder.feed(listing.piece)
    for event in decoder.close():
        listing.add(_describe_event, event)
    events = count(listing.total, "event")
    if builder is None:
        return f"{events} in sound frames; only Claude's and Nova's are checked as a message"
    return f"{events}, a whole message with stop reason {builder.finish().stop_reason}"


def _list_frames(data: bytes, framing: Framing, listing: _Listing) -> str:
    if framing is SSE:
        for listing.offset, listing.piece in pieces(data, framing):
            listing.add(repr, listing.piece)
        return f"{count(listing.total, 'raw event')}, not checked"
    decoder = ec.FrameDecoder()
    for listing.offset, listing.piece in pieces(data, framing):
        for frame in decoder.feed(listing.piece):
            listing.add(_describe_frame, frame)
            frame.raise_for_error()
    decoder.close()
    return f"{count(listing.total, 'sound frame')}, not checked as a message"


def _describe_event(event: dict[str, Any]) -> str:
    return write_json(msgspec.to_builtins(event))


def _describe_frame(frame: ec.Frame) -> str:
    headers = " ".join([f"{name}={value!s}" for name, value in frame.headers.items()])
    return one_line(f"{headers}  {frame.payload.decode(errors='backslashreplace')}")


def _locate(error: ec.StreamError, data: bytes, framing: Framing, listing: _Listing) -> list[str]:
    if isinstance(error, ec.TruncatedStreamError):
        return [f"The first missing byte is {len(data)}, after {count(listing.total, 'event')}."]
    start = listing.offset
    if framing is SSE:
        line = len(data[:start].splitlines()) + 1
        return [f"The fault is in the event at byte {start}, line {line}."]
    if not isinstance(error, ec.FramingError):
        return [f"The fault is in the frame at byte {start}."]
    changed = find_changed_byte(listing.piece)
    if changed is None:
        return [f"The damaged frame begins at byte {start}:", *_point_at(data, start)]
    position = start + changed
    return [f"The checksum points to byte {position}:", *_point_at(data, position)]


def _point_at(data: bytes, position: int) -> list[str]:
    """A row of a hex dump, with a mark under one byte."""
    first = max(position - _SHOWN_BYTES // 2, 0)
    row = data[first : first + _SHOWN_BYTES]
    text = "".join([chr(byte) if 32 <= byte < 127 else "." for byte in row])
    return [f"{first:>9}  {row.hex(' ')}  {text}", " " * (11 + 3 * (position - first)) + "^^"]
