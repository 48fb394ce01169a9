"""The ten header types of an AWS event-stream frame."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, ClassVar, Self
from uuid import UUID

from eventcodec.errors import ArgumentError, excerpt
from eventcodec.frozen import FrozenDict


class _SizedInt(int):
    """An integer that remembers its wire type, so that encoding inverts decoding."""

    __slots__ = ()
    code: ClassVar[int]
    width: ClassVar[int]

    def __new__(cls, value: int) -> Self:
        bound = 1 << (8 * cls.width - 1)
        if not -bound <= value < bound:
            raise ArgumentError(f"{excerpt(value)} does not fit in {cls.__name__}")
        return super().__new__(cls, value)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({int(self)})"

    def __str__(self) -> str:
        return str(int(self))


class Int8(_SizedInt):
    """A one-byte header value."""

    code, width = 2, 1


class Int16(_SizedInt):
    """A two-byte header value."""

    code, width = 3, 2


class Int32(_SizedInt):
    """A four-byte header value."""

    code, width = 4, 4


class Int64(_SizedInt):
    """An eight-byte header value."""

    code, width = 5, 8


class Timestamp(_SizedInt):
    """A header value in milliseconds since the epoch."""

    code, width = 8, 8


HeaderValue = bool | int | bytes | str | UUID

_TRUE, _FALSE, _BYTES, _STRING, _UUID = 0, 1, 6, 7, 9
_INTEGERS = {kind.code: kind for kind in (Int8, Int16, Int32, Int64, Timestamp)}


class DuplicateHeaderError(ValueError):
    pass


def decode_headers(block: bytes) -> FrozenDict:
    """Parse a frame's header block. Raises `ValueError` for a malformed one."""
    headers: dict[str, HeaderValue] = {}
    position = 0

    def take(count: int) -> bytes:
        nonlocal position
        position += count
        if position > len(block):
            raise ValueError("a header runs past the end of the headers")
        return block[position - count : position]

    while position < len(block):
        name = take(take(1)[0]).decode()
        if not name:
            raise ValueError("a header has no name")
        if name in headers:
            raise DuplicateHeaderError(f"header {excerpt(name)} appears twice")
        code = take(1)[0]
        if code in (_BYTES, _STRING):
            value = take(int.from_bytes(take(2)))
            headers[name] = value.decode() if code == _STRING else value
        elif code in (_TRUE, _FALSE):
            headers[name] = code == _TRUE
        elif code in _INTEGERS:
            kind = _INTEGERS[code]
            headers[name] = kind(int.from_bytes(take(kind.width), signed=True))
        elif code == _UUID:
            headers[name] = UUID(bytes=take(16))
        else:
            raise ValueError(f"header {excerpt(name)} has the unknown type {code}")
    return FrozenDict(headers)


def encode_headers(headers: Mapping[str, HeaderValue]) -> bytes:
    """Write a frame's header block. A plain `int` takes four bytes if it fits, else eight."""
    parts = []
    for name, value in headers.items():
        repeats = type(value) is str and len(value) <= 64
        parts.append((_encode_repeated if repeats else _encode_header)(name, value))
    return b"".join(parts)


def _encode_header(name: str, value: Any) -> bytes:
    if not isinstance(name, str) or not name:
        raise ArgumentError(f"a header name must be a non-empty string, not {excerpt(name)}")
    try:
        return _with_length(name.encode(), 1) + _encode_value(value)
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"cannot encode header {excerpt(name)}: {error}") from None


_encode_repeated = lru_cache(maxsize=256)(_encode_header)


def _encode_value(value: object) -> bytes:
    if isinstance(value, str):
        return bytes([_STRING]) + _with_length(value.encode(), 2)
    if isinstance(value, bool):
        return bytes([_TRUE if value else _FALSE])
    if isinstance(value, int):
        if not isinstance(value, _SizedInt):
            value = Int32(value) if -(2**31) <= value < 2**31 else Int64(value)
        return bytes([value.code]) + value.to_bytes(value.width, signed=True)
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes([_BYTES]) + _with_length(bytes(value), 2)
    if isinstance(value, UUID):
        return bytes([_UUID]) + value.bytes
    raise TypeError(f"no header type holds {excerpt(value)}")


def _with_length(data: bytes, width: int) -> bytes:
    if len(data) >> (8 * width):
        raise ValueError(f"{len(data)} bytes is more than the {256**width - 1} that fit")
    return len(data).to_bytes(width) + data
