"""Server-sent events, as the HTML standard defines them.

What the standard discards is handed over for the caller to judge. That is an event that lacks its
blank line, as saved captures often do; a line that is no field; and a name that gets no data.
"""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections.abc import Iterator

from eventcodec._framing.decoder import Framing
from eventcodec.errors import FramingError, LimitError, excerpt
from eventcodec.limits import Limits

_FIELDS = (b"data:", b"event:", b"id:", b"retry:", b":")
_OPENING_SIZE = 128
_SPLIT_SIZE = 256 * 1024  # A list of short lines takes many times their size.
_LF = 10
_CR = 13
_SPACE = 32
_OPENING = rb"(?:\xef\xbb\xbf)?\s*(?:event|data|id|retry|):"
_BLANK_LINES = rb"[\r\n](?:(?<=\r)\n?+)?+[\r\n]+"


class SseReader:
    """Gives each event's data one at a time. `name` describes the event last given.

    `id` and `retry` serve reconnection, which is the HTTP client's job, so they are passed over.
    """

    def __init__(self, limits: Limits) -> None:
        self._max_event_size = limits.max_event_size
        self.skipped: bytearray | None = None
        self._unsplit: bytes | None = None
        self._split_position = 0
        self._lines = [b""]  # The last has not ended, and is read from `_open_line` once it has.
        self._next_line = 0
        self._open_line = bytearray()
        self._after_cr = False  # The last chunk ended in CR, so a leading LF ends no line.
        self._first_line = True
        self._opening = b""
        self._dispatched = False
        self._event_line = b""
        self._name_line = b""
        self._dataless_line = b""
        self._earlier_name_line = b""
        self._data: bytes | None = None
        self._more_data = bytearray()
        self._size = 0

    def name(self) -> str:
        """The event's type."""
        return _value(self._name_line, len(b"event:")).decode(errors="replace") or "message"

    def loose_name(self) -> bytes:
        """Its type as written, or else a name that came just before it with no data."""
        return _value(self._name_line or self._earlier_name_line, len(b"event:"))

    def name_ends_with(self, ending: bytes) -> bool:
        """The same of `loose_name`, without making it."""
        return (self._name_line or self._earlier_name_line).endswith(ending)

    def take_skipped(self) -> bytes:
        """The lines in `skipped`: those since the last call that were part of no event."""
        lines, self.skipped = bytes(self.skipped or b""), None
        return lines

    def push(self, chunk: bytes) -> None:
        """Take more input. Call `read` until it gives `None` before pushing again."""
        if len(self._opening) < _OPENING_SIZE:
            self._opening += chunk[: _OPENING_SIZE - len(self._opening)]
        if len(chunk) > _SPLIT_SIZE:
            self._unsplit = chunk
            self._split_position = 0
        elif chunk:
            self._split(chunk)

    def _split(self, chunk: bytes) -> None:
        ends_crlf = self._after_cr and chunk[0] == _LF
        self._after_cr = chunk[len(chunk) - 1] == _CR
        if ends_crlf:
            chunk = chunk[1:]
        if _CR in chunk:  # Otherwise `split` is the quicker.
            lines = chunk.splitlines()
            if self._after_cr or chunk[len(chunk) - 1] == _LF:
                lines.append(b"")
        else:
            lines = chunk.split(b"\n")
        if self._open_line and len(lines) > 1:
            lines[0] = b"".join((self._open_line, lines[0]))
            self._open_line = bytearray()
        if unended := lines[-1]:
            self._open_line += unended
        self._lines = lines
        self._next_line = 0

    def read(self) -> bytes | None:
        """The next event's data, or `None` until more input arrives."""
        lines = self._lines
        for position in range(self._next_line, len(lines) - 1):
            line = lines[position]
            if self._size + len(line) > self._max_event_size:
                raise self._too_large()
            if self._first_line:
                self._first_line = False
                line = line.removeprefix(BOM_UTF8)
            if not line:
                data = self._dispatch()
                if data is not None:
                    self._next_line = position + 1
                    return data
            elif line.startswith(b"data:") or line == b"data":
                self._size += len(line)
                if self._data is None:
                    self._data = _value(line, 5)
                else:
                    self._more_data += b"\n" + _value(line, 5)
            elif line.startswith(b"event:") or line == b"event":
                self._event_line = line
            elif not line.startswith(_FIELDS) or b"data:" in line:  # It may have lost its end.
                self._skip(line)
        self._next_line = len(lines)
        if self._size + len(self._open_line) > self._max_event_size:
            raise self._too_large()
        return None if self._unsplit is None else self._read_large_chunk()

    def _read_large_chunk(self) -> bytes | None:
        """Split more of it, a part at a time, until an event is whole."""
        chunk, self._unsplit = self._unsplit or b"", None
        data = None
        while data is None and self._split_position < len(chunk):
            start = self._split_position
            self._split_position += _SPLIT_SIZE
            self._split(chunk[start : self._split_position])
            data = self.read()
        if self._split_position < len(chunk):
            self._unsplit = chunk
        return data

    def end(self) -> bytes | None:
        """The data of an event that the input stopped inside: empty if it had none yet."""
        unended = bytes(self._open_line)
        arrived = self._opening
        if unended:
            self.push(b"\n")
            self.read()
        if not (self._dispatched or self._data is not None or _may_open_stream(arrived)):
            raise FramingError(
                f"not a stream of server-sent events; the body begins {excerpt(arrived)}"
            )
        begun = self._event_line or (unended.strip() and not unended.startswith(b":"))
        if self._data is None:
            self._event_line = b""  # It was cut off, not lost.
        data = self._dispatch()
        return b"" if data is None and begun else data

    def _dispatch(self) -> bytes | None:
        data = self._data
        self._name_line = self._event_line
        self._event_line = b""
        # Some gateways put a blank line after every line, so a name's data may be the next event.
        if self._dataless_line and self._name_line:
            self._skip(self._dataless_line)
        if data is None:
            self._dataless_line = self._name_line or self._dataless_line
            return None
        self._earlier_name_line = self._dataless_line
        self._dataless_line = b""
        if self._more_data:
            data = b"".join((data, self._more_data))
            self._more_data = bytearray()
        self._data = None
        self._size = 0
        self._dispatched = True
        return data

    def _skip(self, line: bytes) -> None:
        if self.skipped is None:
            self.skipped = bytearray()
        if len(self.skipped) + len(line) > self._max_event_size:
            raise self._too_large()
        self.skipped += line + b"\n"

    def _too_large(self) -> LimitError:
        return LimitError(
            f"a server-sent event is longer than {self._max_event_size} bytes (max_event_size)"
        )


def _may_open_stream(arrived: bytes) -> bool:
    opening = arrived.removeprefix(BOM_UTF8).lstrip()[: len(b"retry:")]
    is_cut_short = any(whole.startswith(opening) for whole in (BOM_UTF8, *_FIELDS))
    return is_cut_short or opening.startswith(_FIELDS)


def _value(line: bytes, start: int) -> bytes:
    if len(line) <= start:
        return b""
    view = line  # Compiled, this is a pointer, whose slices are much quicker to take.
    return view[start + (line[start] == _SPACE) : len(line)]


def _event_spans(body: bytes) -> Iterator[tuple[int, int]]:
    # The reader cannot say: it splits a chunk in one call, with every line ending made alike.
    start = 0
    for blank in re.finditer(_BLANK_LINES, body):
        yield start, blank.end()
        start = blank.end()
    if start < len(body):
        yield start, len(body)


SSE = Framing("text/event-stream", lambda body: bool(re.match(_OPENING, body)), _event_spans)
