"""The part of CBOR that a stored history may use, checked before cbor2 sees the data.

cbor2 runs a decoder of its own for many tags, and hashes keys whose collisions can be chosen.
Its releases before 6, the last with wheels for some platforms, cannot be told not to.
"""

from __future__ import annotations

_BYTES, _TEXT, _ARRAY, _MAP, _TAG = 2, 3, 4, 5, 6
_WIDTHS = {24: 1, 25: 2, 26: 4, 27: 8}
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
    kind, size, position = data[start] >> 5, data[start] & 31, start + 1
    if size == _INDEFINITE and _BYTES <= kind <= _MAP:
        while data[position] != _BREAK:
            position = _end_of_member(data, position, depth + 1, kind)
        return position + 1
    if size in _WIDTHS:
        position += _WIDTHS[size]
        size = int.from_bytes(data[start + 1 : position])
    elif size >= 24:
        raise ValueError(f"byte {start} begins no CBOR item")
    if kind == _TAG:
        raise ValueError(f"CBOR tag {size} is not part of the format")
    if kind in (_BYTES, _TEXT):
        return position + min(size, len(data))
    if kind in (_ARRAY, _MAP):
        for _ in range(min(size, len(data))):
            position = _end_of_member(data, position, depth + 1, kind)
    return position


def _end_of_member(data: bytes, start: int, depth: int, container: int) -> int:
    end = _end_of_item(data, start, depth)
    if container != _MAP:
        return end
    if data[start] >> 5 not in (_BYTES, _TEXT):
        raise ValueError(f"the key at byte {start} is not a string")
    return _end_of_item(data, end, depth)
