"""What the encoders of replies have in common."""

from __future__ import annotations

import re
from random import Random

from eventcodec import ArgumentError, Block, Message, Native, ToolCall, ToolInputError
from eventcodec._jsontext import write_json
from eventcodec.limits import DEPTH_CEILING
from eventcodec.message import UNMAPPED, parse_arguments
from eventcodec.testing._fields import JsonObject

_LONGEST_DELTA = 24
_UP_TO_HALF_PAIR = re.compile("[^\ud800-\udbff]*[\ud800-\udbff]|.+", re.DOTALL)
_BEYOND_16_BITS = re.compile("[\U00010000-\U0010ffff]")


class Splitter:
    """Cuts text into deltas, the same way for the same seed."""

    def __init__(self, random: Random, split_pairs: bool) -> None:
        self.random = random
        self._split_pairs = split_pairs

    def __call__(self, text: str) -> list[str]:
        pieces = [text[span] for span in spans(len(text), _LONGEST_DELTA, self.random)]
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


def extra_fields(owner: Block | Message, api: str) -> JsonObject:
    """A copy of the untyped fields that `api` sent."""
    return {name: value for name, value in owner.extra.get(api, {}).items() if name != UNMAPPED}


def unmapped(owner: Block | Message, api: str) -> list[JsonObject]:
    """The events, or parts of events, that `api` sent and that have no type."""
    return list(owner.extra.get(api, {}).get(UNMAPPED, ()))


def json_bytes(value: JsonObject) -> bytes:
    return write_json(value).encode()


def whole_input(call: ToolCall) -> JsonObject:
    try:
        return parse_arguments(call.arguments, DEPTH_CEILING)
    except ToolInputError as error:
        raise ArgumentError(f"only a stream can carry this tool call: {error}") from None


def no_form(block: Block, api: str, reason: str = "") -> ArgumentError:
    name = f"Native block from {block.api}" if type(block) is Native else type(block).__name__
    return ArgumentError(f"{api} replies have no form for this {name}{reason}")
