"""Text and bytes in pieces of random sizes."""

from __future__ import annotations

import re
from random import Random

_LONGEST_DELTA = 24
_UP_TO_HALF_PAIR = re.compile("[^\ud800-\udbff]*[\ud800-\udbff]|.+", re.DOTALL)
_BEYOND_16_BITS = re.compile("[\U00010000-\U0010ffff]")


class Splitter:
    """Cuts text into deltas, the same way for the same seed."""

    def __init__(self, random: Random, split_pairs: bool) -> None:
        self._random = random
        self._split_pairs = split_pairs

    def __call__(self, text: str) -> list[str]:
        pieces = [text[span] for span in spans(len(text), _LONGEST_DELTA, self._random)]
        if not self._split_pairs:
            return pieces
        paired = [_BEYOND_16_BITS.sub(_as_pair, piece) for piece in pieces]
        return [part for piece in paired for part in _UP_TO_HALF_PAIR.findall(piece)]


def _as_pair(character: re.Match[str]) -> str:
    high, low = divmod(ord(character[0]) - 0x10000, 0x400)
    return chr(0xD800 + high) + chr(0xDC00 + low)


def spans(length: int, longest: int, random: Random) -> list[slice]:
    """Slices of random sizes that cover `length` items."""
    found, start = [], 0
    while start < length:
        found.append(slice(start, start := start + random.randint(1, longest)))
    return found
