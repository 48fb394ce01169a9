"""What JSON text would cost to parse, found without parsing it.

A parser recurses for each level, and builds up to fifty bytes for each one that it reads. So the
limits are checked first, on the text's skeleton: all that stands outside its strings.
"""

from __future__ import annotations

import re
from itertools import accumulate
from typing import Any

from eventcodec.errors import LimitError

# Roughly the bytes that Python needs, besides those of any text.
VALUE_SIZE = 32
CONTAINER_SIZE = 128
WIDEST_CHARACTER = 4

_WINDOW = 1024 * 1024  # Text up to this long is cheap, whatever it holds.
_BACKSLASH = ord("\\")
_ESCAPED_QUOTES = re.compile(rb'\\[\\"]')  # And escaped backslashes, which escape nothing.
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_BRACKETS = bytes([byte for byte in range(256) if byte not in b"[{]}"])
# How a character of four bytes begins, raw or escaped.
_WIDE_BYTES = range(0xF0, 0xF5)
_WIDE_ESCAPES = (b"\\ud", b"\\uD")


def check_cost(text: Any, max_depth: int, max_size: int) -> None:
    """Raise `LimitError` for bytes or a string that nests too deep, or would parse too large."""
    length = len(text)
    if length <= 2 * max_depth:  # Each level takes two brackets.
        return
    if length <= _WINDOW and _count_openings(text) <= max_depth:
        return
    if length > _WINDOW:
        max_size -= length * WIDEST_CHARACTER if _is_wide(text) else length
    if max_size < 0 or structure_size(skeleton_of(text), max_depth, max_size) > max_size:
        raise LimitError(f"JSON of {length} bytes is too large once parsed (max_message_size)")


def skeleton_of(text: Any) -> bytes:
    """The text without its strings. It is exact as far as a parser would get."""
    parts = []
    start = 0
    in_string = 0
    while start < len(text):
        window = text[start : start + _WINDOW]
        start += _WINDOW
        if isinstance(window, str):
            window = window.encode("ascii", "replace")
        if _BACKSLASH in window:
            window = _ESCAPED_QUOTES.sub(b"", window)
            start += window.endswith(b"\\")  # It escapes what comes next.
        pieces = window.split(b'"')
        parts.append(b"".join(pieces[in_string::2]))
        in_string = (in_string + len(pieces) - 1) % 2
    return b"".join(parts)


def structure_size(skeleton: bytes, max_depth: int, max_size: int) -> int:
    """The memory for a skeleton's values. Within `max_size`, too much depth raises `LimitError`."""
    if len(skeleton) <= 2 * max_depth:
        return 0
    steps = skeleton.translate(_STEPS, _NOT_BRACKETS)
    values = skeleton.count(b",") + skeleton.count(b":")
    size: int = len(steps) // 2 * CONTAINER_SIZE + values * VALUE_SIZE
    if size <= max_size and max(accumulate(memoryview(steps).cast("b")), default=0) > max_depth:
        raise too_deep(max_depth)
    return size


def too_deep(max_depth: int) -> LimitError:
    return LimitError(f"a value is nested more than {max_depth} deep (max_depth)")


def _count_openings(text: Any) -> int:
    # `replace` skips many times as fast as `count`.
    if isinstance(text, str):
        return len(text) - len(text.replace("{", "").replace("[", ""))
    return len(text) - len(text.replace(b"{", b"").replace(b"[", b""))


def _is_wide(text: Any) -> bool:
    if isinstance(text, str):
        return not text.isascii() or "\\ud" in text or "\\uD" in text
    marks = (*_WIDE_BYTES, *_WIDE_ESCAPES) if _BACKSLASH in text else _WIDE_BYTES
    return any(mark in text for mark in marks)
