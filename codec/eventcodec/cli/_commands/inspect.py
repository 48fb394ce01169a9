"""`eventcodec inspect`.

The library's decoders get one frame or event at a time, so a fault belongs to a known offset.
"""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable
from typing import Any

import msgspec

import eventcodec as ec
from eventcodec._apis.base import Api
from eventcodec._framing.decoder import Framing
from eventcodec._framing.eventstream import EVENT_STREAM, find_changed_byte
from eventcodec._framing.sse import SSE
from eventcodec._jsontext import write_json
from eventcodec.cli._captures import Capture, find_capture
from eventcodec.cli._files import read_input
from eventcodec.cli._recognition import apis_of_events, pieces
from eventcodec.cli._saved.unwrap import unwrap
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
    capture = find_capture(unwrap(read_input(options.file)), options.pick, options.api)
    api, body = capture.api, capture.body
    framing = EVENT_STREAM if api is None else api.stream.framing
    listing = _Listing(options.quiet)
    try:
        if api is not None and capture.events is not None:
            verdict = _list_values(capture, api, listing)
        elif api is not None and not options.frames:
            verdict = _list_events(capture, api, listing)
        else:
            verdict = _list_frames(body.data, framing, listing)
            if body.fault:
                raise body.fault
    except ec.StreamError as error:
        listing.flush()
        for note in _locate(error, capture, framing, listing):
            error.add_note(note)
        raise
    listing.flush()
    name = "event stream" if api is None else api.name
    tell(f"{name}: {count(len(body.data), 'byte')}, {one_line(verdict)}")
    return Status.OK


def _list_values(capture: Capture, api: Api, listing: _Listing) -> str:
    data, events = capture.body.data, capture.events or []
    builder = ec.MessageBuilder(api.name, None, deltas=False)
    is_checked = bool(apis_of_events(events))
    for (listing.offset, size, _), event in zip(capture.body.values or (), events, strict=True):
        listing.piece = data[listing.offset : listing.offset + size]
        listing.add(_describe_event, event)
        if is_checked and not capture.is_whole:
            builder.add(event)
    return _verdict(capture, listing, capture.message if is_checked else None)


def _list_events(capture: Capture, api: Api, listing: _Listing) -> str:
    data, stream = capture.body.data, api.stream
    decoder = ec.EventDecoder(api.name)
    builder: ec.MessageBuilder | None = ec.MessageBuilder(api.name, None, deltas=False)
    for listing.offset, listing.piece in pieces(data, stream.framing):
        for event in decoder.feed(listing.piece):
            listing.add(_describe_event, event)
            if listing.total == 1 and not stream.opens_message(event):
                builder = None
        if builder is not None:
            builder.feed(listing.piece)
    for event in decoder.close():
        listing.add(_describe_event, event)
    if builder is None:
        return _verdict(capture, listing, None)
    # Only a reader of the whole capture knows whether a cut in its wrapper has lost anything.
    return _verdict(capture, listing, capture.message if capture.body.fault else builder.finish)


def _verdict(capture: Capture, listing: _Listing, finish: Callable[[], ec.Message] | None) -> str:
    events = "not streamed" if capture.is_whole else count(listing.total, "event")
    if finish is not None:
        return f"{events}, a whole message with stop reason {finish().stop_reason}"
    if capture.body.fault:
        raise capture.body.fault
    return f"{events} in sound frames; only Claude's and Nova's are checked as a message"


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


def _locate(
    error: ec.StreamError, capture: Capture, framing: Framing, listing: _Listing
) -> list[str]:
    data = capture.body.data
    if isinstance(error, ec.TruncatedStreamError):
        return [f"The first missing byte is {len(data)}, after {count(listing.total, 'event')}."]
    if error is capture.body.fault:
        return []  # It names its own place.
    start = listing.offset
    if framing is SSE or capture.events is not None:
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
