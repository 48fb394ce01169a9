"""The part of CBOR that a stored history may use, checked before cbor2 sees the data.

cbor2 runs a decoder of its own for many tags, and hashes keys whose collisions can be chosen.
Its releases before 6, the last with wheels for some platforms, cannot be told not to.
"""

from __future__ import annotations

_BYTES, _TEXT, _MAP, _TAG = 2, 3, 5, 6
_ONE_BYTE, _EIGHT_BYTES = 24, 27  # A size from 24 to 27 says how many bytes hold the real one.
_INDEFINITE = 31
_BREAK = 0xFF
_MAX_DEPTH = 32  # The schema is shallow, as free-form values are text.


def check_subset(data: bytes) -> None:
    """Raise `ValueError` unless the data is one whole, shallow item with string keys and no tag."""
    try:
        end = _end_of_item(data, 0, 0)
    except IndexError:
        end = len(data) + 1
    if end > len(data):
        raise ValueError("the data is cut short")
    if end < len(data):
        raise ValueError(f"more data follows the document at byte {end}")


def _end_of_item(data: bytes, start: int, depth: int) -> int:
    if depth > _MAX_DEPTH:
        raise ValueError(f"the data is nested more than {_MAX_DEPTH} deep")
    head = data[start]
    kind, size, position = head >> 5, head & 31, start + 1
    if size >= _ONE_BYTE:
        if size == _INDEFINITE and _BYTES <= kind <= _MAP:
            while data[position] != _BREAK:
                position = _end_of_member(data, position, depth + 1, kind)
            return position + 1
        if size > _EIGHT_BYTES:
            raise ValueError(f"byte {start} begins no CBOR item")
        position += 1 << (size - _ONE_BYTE)
        size = 0
        for offset in range(start + 1, position):
            size = size << 8 | data[offset]
    if kind == _TAG:
        raise ValueError(f"CBOR tag {size} is not part of the format")
    if kind < _BYTES or kind > _MAP:
        return position
    if size > len(data):
        size = len(data)  # Still too much, but the sum below cannot overflow.
    if kind in (_BYTES, _TEXT):
        return position + size
    for _ in range(size):
        position = _end_of_member(data, position, depth + 1, kind)
    return position


def _end_of_member(data: bytes, start: int, depth: int, container: int) -> int:
    end = _end_of_item(data, start, depth)
    if container != _MAP:
        return end
    if data[start] >> 5 not in (_BYTES, _TEXT):
        raise ValueError(f"the key at byte {start} is not a string")
    return _end_of_item(data, end, depth)
