"""Token counts as servers really send them. They never fail a reply."""

from __future__ import annotations

from typing import Any

from eventcodec.message import Usage

_LARGEST_COUNT = 2**53
_NO_USAGE = Usage()


def take_usage(fields: dict[str, Any], names: tuple[str, ...], earlier: Usage | None) -> Usage:
    """Remove the counts of input, output, cache reads and cache writes that `names` spells.

    Counts are cumulative, so each one that is given replaces the earlier one. Gateways also fill
    in zeros for what they do not know, so a zero counts only where tokens have moved between the
    prompt's three counts.
    """
    if earlier is None:
        earlier = _NO_USAGE
    fresh = _take_count(fields, names[0])
    output = _take_count(fields, names[1])
    read = _take_count(fields, names[2])
    written = _take_count(fields, names[3])
    if not (
        (fresh and fresh != earlier.input_tokens)
        or (read and read != earlier.cache_read_tokens)
        or (written and written != earlier.cache_write_tokens)
    ):
        fresh = read = written = None
    return Usage(
        earlier.input_tokens if fresh is None else fresh,
        output or earlier.output_tokens,
        earlier.cache_read_tokens if read is None else read,
        earlier.cache_write_tokens if written is None else written,
        earlier.last_pass_tokens,
    )


def _take_count(fields: dict[str, Any], name: str) -> int | None:
    """A count, or `None`. Whatever is not plainly a count also stays among the fields."""
    value = fields.get(name)
    if value is None or (type(value) is int and 0 <= value < _LARGEST_COUNT):
        fields.pop(name, None)
        return value
    try:
        number = float(value)
        # Kimi subtracts the cached tokens from a total that can be lower.
        return max(round(number), 0) if number < _LARGEST_COUNT else None
    except (TypeError, ValueError, OverflowError):
        return None
