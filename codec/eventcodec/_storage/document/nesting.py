"""Refusing a document that nests too deep, where the interpreter would not do so in time.

msgspec recurses for each level, and relies on Python's recursion limit to stop it. A scan costs a
third of a load, so it runs only where a program has raised that limit past what a stack holds.
"""

from __future__ import annotations

import sys

from eventcodec._jsonscan import check_cost
from eventcodec.errors import LimitError
from eventcodec.limits import ANY_SIZE, DEPTH_CEILING

_SAFE_RECURSION_LIMIT = 5000
_TOO_DEEP = "it is nested too deep"

# By MessagePack's type byte: the bytes of its length, and those that follow besides that length.
_SCALARS = {
    **{0xC4 + power: (1 << power, 0) for power in range(3)},  # Binary.
    **{0xC7 + power: (1 << power, 1) for power in range(3)},  # Extensions.
    **{0xCA + power: (0, 4 << power) for power in range(2)},  # Floats.
    **{first + power: (0, 1 << power) for first in (0xCC, 0xD0) for power in range(4)},  # Integers.
    **{0xD4 + power: (0, 1 + (1 << power)) for power in range(5)},  # Extensions of a fixed size.
    **{0xD9 + power: (1 << power, 0) for power in range(3)},  # Strings.
    **{0xA0 + length: (0, length) for length in range(32)},
}
# The bytes of a container's count, and the values for each that it counts.
_CONTAINERS = {0xDC: (2, 1), 0xDD: (4, 1), 0xDE: (2, 2), 0xDF: (4, 2)}


def check_nesting(data: bytes, format: str) -> None:
    """Raise `ValueError` for JSON or MessagePack that could overflow the stack."""
    if sys.getrecursionlimit() <= _SAFE_RECURSION_LIMIT:
        return
    if format == "msgpack":
        _check_msgpack(data)
    elif format == "json":
        try:
            check_cost(data, DEPTH_CEILING, ANY_SIZE)
        except LimitError:
            raise ValueError(_TOO_DEEP) from None


def _check_msgpack(data: bytes) -> None:
    awaited = [1]  # For each open level, the values that have not begun.
    position = 0
    while awaited and position < len(data):
        if not awaited[-1]:
            awaited.pop()
            continue
        awaited[-1] -= 1
        kind = data[position]
        position += 1
        width, more = _CONTAINERS.get(kind) or _SCALARS.get(kind, (0, 0))
        length = int.from_bytes(data[position : position + width])
        position += width
        if kind in _CONTAINERS:
            awaited.append(length * more)
        elif 0x80 <= kind < 0xA0:  # A short map or array.
            awaited.append((kind & 0xF) * (2 if kind < 0x90 else 1))
        else:
            position += length + more
        if len(awaited) > DEPTH_CEILING:
            raise ValueError(_TOO_DEEP)
