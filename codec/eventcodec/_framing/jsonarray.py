"""One JSON array of objects that is sent gradually. Each object is an event.

Only braces and strings are followed here. Whether an object is sound is for its parser.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

from eventcodec._framing.decoder import Framing
from eventcodec.errors import FramingError, LimitError, StreamError, TruncatedStreamError, excerpt
from eventcodec.limits import ANY_SIZE, Limits

_REST_OF_STRING = rb'(?:[^"\\]++|\\.)*+'
_skip_in_string = re.compile(_REST_OF_STRING, re.DOTALL).match
_skip_to_brace = re.compile(rb'(?:[^"{}]++|"%b")*+' % _REST_OF_STRING, re.DOTALL).match
_skip_between = re.compile(rb"[\s,]*+").match
_OPENING = rb"(?:\xef\xbb\xbf)?\s*\[\s*(?:\{|\Z)"
_QUOTE, _OPEN, _CLOSE, _END = b'"{}]'


class JsonArrayReader:
    """It is given all that follows the array's opening bracket."""

    def __init__(self, limits: Limits) -> None:
        self.offset = 0  # Of the end of the object last given.
        self._max_event_size = limits.max_event_size
        self._buffer = bytearray()  # From the start of the object that is being read.
        self._position = 0
        self._depth = 0
        self._is_in_string = False
        self._has_ended = False

    def push(self, chunk: bytes) -> None:
        self._buffer += chunk

    def read(self) -> bytes | None:
        """The next object, or `None` until more input arrives."""
        if not self._depth and not self._find_object():
            return None
        is_whole = self._scan()
        if self._position > self._max_event_size:
            raise LimitError(
                f"an event is longer than {self._max_event_size} bytes (max_event_size)"
            )
        if not is_whole:
            return None
        data = bytes(self._buffer[: self._position])
        self._drop(self._position)
        return data

    def end(self) -> None:
        if self._depth or not self._has_ended:
            raise TruncatedStreamError("the input ended inside its JSON array")

    def _drop(self, length: int) -> None:
        del self._buffer[:length]
        self.offset += length
        self._position = 0

    def _find_object(self) -> bool:
        buffer = self._buffer
        while True:
            self._drop(_skip_between(buffer).end())  # type: ignore[union-attr]
            if not buffer or buffer[0] == _OPEN:  # An error may follow the array, as an object.
                return bool(buffer)
            if buffer[0] != _END or self._has_ended:
                found = excerpt(bytes(buffer[:1]))
                raise FramingError(
                    f"a JSON array has {found} where an object should be", self.offset
                )
            self._has_ended = True
            self._drop(1)

    def _scan(self) -> bool:
        """Read on, and say whether the object has ended."""
        buffer = self._buffer
        while True:
            skip = _skip_in_string if self._is_in_string else _skip_to_brace
            position = self._position = skip(buffer, self._position).end()  # type: ignore[union-attr]
            if position == len(buffer) or buffer[position] not in (_QUOTE, _OPEN, _CLOSE):
                return False  # It may have stopped at half an escape.
            self._position += 1
            if buffer[position] == _QUOTE:
                self._is_in_string = not self._is_in_string
                continue
            self._depth += 1 if buffer[position] == _OPEN else -1
            if not self._depth:
                return True


def _object_spans(body: bytes) -> Iterator[tuple[int, int]]:
    reader, opening = JsonArrayReader(Limits(max_event_size=ANY_SIZE - 1)), body.find(b"[") + 1
    reader.push(body[opening:])
    start = 0
    with suppress(StreamError):
        while reader.read() is not None:
            end = opening + reader.offset
            if body[end : end + 16].strip() == b"]" and len(body) <= end + 16:
                break  # The closing bracket belongs with the last object.
            yield start, end
            start = end
    if start < len(body):
        yield start, len(body)


JSON_ARRAY = Framing("application/json", lambda body: bool(re.match(_OPENING, body)), _object_spans)
