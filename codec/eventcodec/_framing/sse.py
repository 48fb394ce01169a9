"""Server-sent events, as the HTML standard defines them.

What the standard discards is handed over for the caller to judge. That is an event that lacks its
blank line, as saved captures often do; a line that is no field; and a name that gets no data.
"""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from io import BytesIO

from eventcodec._framing.decoder import Framing
from eventcodec.errors import FramingError, LimitError, excerpt
from eventcodec.limits import Limits

_FIELDS = (b"data:", b"event:", b"id:", b"retry:", b":")
_OPENING_SIZE = 128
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
        self._lines: Iterable[bytes] = ()  # Those not yet read. Each ends in LF, but for the last.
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
        return (self._name_line or self._earlier_name_line).endswith(ending, 0, -1)

    def take_skipped(self) -> bytes:
        """The lines in `skipped`: those since the last call that were part of no event."""
        lines, self.skipped = bytes(self.skipped or b""), None
        return lines

    def push(self, chunk: bytes) -> None:
        """Take more input. Call `read` until it gives `None` before pushing again."""
        if not chunk:
            return
        if len(self._opening) < _OPENING_SIZE:
            self._opening += chunk[: _OPENING_SIZE - len(self._opening)]
        ends_crlf = self._after_cr and chunk[0] == _LF
        self._after_cr = chunk[len(chunk) - 1] == _CR
        if ends_crlf:
            chunk = chunk[1:]
        # It finds the ends of lines several times as fast as `split` does.
        self._lines = BytesIO(_with_lf_endings(chunk) if _CR in chunk else chunk)

    def read(self) -> bytes | None:
        """The next event's data, or `None` until more input arrives."""
        for line in self._lines:
            has_end = line[len(line) - 1] == _LF
            if self._size + len(self._open_line) + len(line) - has_end > self._max_event_size:
                raise self._too_large()
            if not has_end:
                self._open_line += line
                break
            if self._open_line:
                line = b"".join((self._open_line, line))
                self._open_line = bytearray()
            if self._first_line:
                self._first_line = False
                line = line.removeprefix(BOM_UTF8)
            if len(line) == 1:
                data = self._dispatch()
                if data is not None:
                    return data
            elif line.startswith(b"data:") or line == b"data\n":
                self._size += len(line) - 1
                if self._data is None:
                    self._data = _value(line, 5)
                else:
                    self._more_data += b"\n" + _value(line, 5)
            elif line.startswith(b"event:") or line == b"event\n":
                self._event_line = line
            elif not line.startswith(_FIELDS) or b"data:" in line:  # It may have lost its end.
                self._skip(line)
        return None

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
        if len(self.skipped) + len(line) - 1 > self._max_event_size:
            raise self._too_large()
        self.skipped += line

    def _too_large(self) -> LimitError:
        return LimitError(
            f"a server-sent event is longer than {self._max_event_size} bytes (max_event_size)"
        )


def _may_open_stream(arrived: bytes) -> bool:
    opening = arrived.removeprefix(BOM_UTF8).lstrip()[: len(b"retry:")]
    is_cut_short = any(whole.startswith(opening) for whole in (BOM_UTF8, *_FIELDS))
    return is_cut_short or opening.startswith(_FIELDS)


def _with_lf_endings(chunk: bytes) -> bytes:
    bare = chunk.replace(b"\r", b"")  # One byte is found far more quickly than two.
    is_all_crlf = bare.replace(b"\n", b"\r\n") == chunk
    return bare if is_all_crlf else chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _value(line: bytes, start: int) -> bytes:
    if len(line) <= start:
        return b""
    view = line  # Compiled, this is a pointer, whose slices are much quicker to take.
    return view[start + (line[start] == _SPACE) : len(line) - 1]


def _event_spans(body: bytes) -> Iterator[tuple[int, int]]:
    # The reader cannot say: it makes every line ending alike.
    start = 0
    for blank in re.finditer(_BLANK_LINES, body):
        yield start, blank.end()
        start = blank.end()
    if start < len(body):
        yield start, len(body)


SSE = Framing("text/event-stream", lambda body: bool(re.match(_OPENING, body)), _event_spans)
