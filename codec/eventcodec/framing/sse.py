"""Server-sent events, as the HTML standard defines them.

There is one exception. The standard discards an event that lacks its blank line, but a saved
capture often loses just that, so `end` hands it over for the caller to judge.
"""

from __future__ import annotations

from codecs import BOM_UTF8

from eventcodec.errors import FramingError, LimitError, excerpt
from eventcodec.limits import Limits

_FIELDS = (b"data:", b"event:", b"id:", b"retry:", b":")
_OPENING_SIZE = 128
_LF = 10
_CR = 13
_SPACE = 32


class SseReader:
    """Gives each event's data one at a time. `name` describes the event last given.

    `id` and `retry` serve reconnection, which is the HTTP client's job, so they are passed over.
    """

    def __init__(self, limits: Limits) -> None:
        self._max_event_size = limits.max_event_size
        self._lines: list[bytes] = []
        self._next_line = 0
        self._open_line = bytearray()
        self._after_cr = False  # The last chunk ended in CR, so a leading LF ends no line.
        self._first_line = True
        self._opening = b""
        self._dispatched = False
        self._event_line = b""
        self._name_line = b""
        self._data: bytes | None = None
        self._more_data = bytearray()
        self._size = 0

    @property
    def name(self) -> str:
        """The event's type."""
        return _value(self._name_line, len(b"event:")).decode(errors="replace") or "message"

    def push(self, chunk: bytes) -> None:
        """Take more input. Call `read` until it gives `None` before pushing again."""
        if not chunk:
            return
        if len(self._opening) < _OPENING_SIZE:
            self._opening += chunk[: _OPENING_SIZE - len(self._opening)]
        last = chunk[len(chunk) - 1]
        lines = chunk.splitlines()  # For bytes, only CR, LF and CRLF end a line.
        if self._after_cr and chunk[0] == _LF:
            del lines[0]
        self._after_cr = last == _CR
        unended = b"" if last in (_LF, _CR) else lines.pop()
        if lines and self._open_line:
            lines[0] = b"".join((self._open_line, lines[0]))
            self._open_line = bytearray()
        if unended:
            self._open_line += unended
        self._lines = lines
        self._next_line = 0

    def read(self) -> bytes | None:
        """The next event's data, or `None` until more input arrives."""
        lines = self._lines
        for position in range(self._next_line, len(lines)):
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
        self._next_line = len(lines)
        if self._size + len(self._open_line) > self._max_event_size:
            raise self._too_large()
        return None

    def end(self) -> bytes | None:
        """The data of an event that the input stopped inside: empty if it had none yet."""
        unended = bytes(self._open_line)
        arrived = self._opening
        if unended:
            self.push(b"\n")
            self.read()
        opening = arrived.removeprefix(BOM_UTF8).lstrip()[: len(b"retry:")]
        is_stream = self._dispatched or self._data is not None or BOM_UTF8.startswith(opening)
        for field in _FIELDS:
            is_stream = is_stream or opening.startswith(field) or field.startswith(opening)
        if not is_stream:
            raise FramingError(
                f"not a stream of server-sent events; the body begins {excerpt(arrived)}"
            )
        begun = self._event_line or (unended.strip() and not unended.startswith(b":"))
        data = self._dispatch()
        return b"" if data is None and begun else data

    def _dispatch(self) -> bytes | None:
        data = self._data
        self._name_line = self._event_line
        self._event_line = b""
        if data is None:
            return None
        if self._more_data:
            data = b"".join((data, self._more_data))
            self._more_data = bytearray()
        self._data = None
        self._size = 0
        self._dispatched = True
        return data

    def _too_large(self) -> LimitError:
        return LimitError(
            f"a server-sent event is longer than {self._max_event_size} bytes (max_event_size)"
        )


def _value(line: bytes, start: int) -> bytes:
    if len(line) <= start:
        return b""
    view = line  # Compiled, this is a pointer, whose slices are much quicker to take.
    return view[start + (line[start] == _SPACE) : len(line)]
