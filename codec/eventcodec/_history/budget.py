"""How much of a model's context the next request may fill."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import accumulate, chain
from typing import NamedTuple

from msgspec import Struct

from eventcodec._history.outgoing import Outgoing
from eventcodec._history.tokens import (
    Counter,
    MediaCounter,
    estimate_media,
    estimate_message,
    estimate_text,
)
from eventcodec._history.window import Log, log_of
from eventcodec.errors import ArgumentError, excerpt
from eventcodec.message import Entry, Media, Message

_USUAL_MAX_OUTPUT = 32_000


class Budget(Struct, frozen=True):
    """A model's limits, in tokens. `max_output` is the `max_tokens` that requests carry.

    `counter` gives the tokens in a text, for content that no service has counted yet.
    `media_counter` gives those in a `Media`, or `None` to leave that one to the estimate.
    """

    context: int
    max_output: int
    input_limit: int | None = None
    reserved: int | None = None
    counter: Counter = estimate_text
    media_counter: MediaCounter | None = None

    def __post_init__(self) -> None:
        for name in ("context", "max_output", "input_limit", "reserved"):
            value = getattr(self, name)
            is_optional = name in ("input_limit", "reserved")
            if not (type(value) is int and value >= 0) and not (value is None and is_optional):
                raise ArgumentError(f"{name} must be a number of tokens, not {excerpt(value)}")
        if not callable(self.counter):
            raise ArgumentError("counter must be a function from text to a number of tokens")
        if not (self.media_counter is None or callable(self.media_counter)):
            raise ArgumentError("media_counter must be a function from Media to a number of tokens")
        if self.usable <= 0:
            limit = self.input_limit or self.context
            raise ArgumentError(
                f"the limits leave no room for a request: {limit - self.usable} tokens of "
                f"{limit} are held back for the reply"
            )

    @classmethod
    def from_limits(
        cls,
        context: int,
        max_output: int,
        input_limit: int | None = None,
        reserved: int | None = None,
        counter: Counter = estimate_text,
        media_counter: MediaCounter | None = None,
    ) -> Budget:
        """From a model's published limits, with the output capped at what requests ask for."""
        capped = min(max_output, _USUAL_MAX_OUTPUT) if type(max_output) is int else max_output
        return cls(context, capped, input_limit, reserved, counter, media_counter)

    @property
    def usable(self) -> int:
        """The tokens that a request may hold."""
        held_back = self.max_output if self.reserved is None else self.reserved
        return (self.input_limit or self.context) - held_back

    def size(self, history: Iterable[Entry], overhead: int = 0) -> int:
        """The tokens in the next request: the latest usage, and an estimate for what came after.

        Usage is ignored once a compaction or a `ResetMedia` has removed some of what it counted.
        `overhead` is added for whatever else the request will carry.
        """
        return sum(_parts_of_log(log_of(history), self), checked_overhead(overhead))

    def exceeded(self, history: Iterable[Entry], overhead: int = 0) -> bool:
        """Whether the next request would reach `usable`."""
        parts = _parts_of_log(log_of(history), self)
        room = self.usable - checked_overhead(overhead)
        return any(total >= room for total in accumulate(parts))

    def estimate(self, message: Message) -> int:
        """The tokens in one message, judged by its content alone."""
        return estimate_message(message, self.counter, partial(count_media, self))


def count_media(budget: Budget, media: Media) -> int:
    tokens = budget.media_counter(media) if budget.media_counter else None
    if tokens is None:
        return estimate_media(media, budget.counter)
    if type(tokens) is not int or tokens < 0:
        raise ArgumentError(f"media_counter must give a number of tokens, not {excerpt(tokens)}")
    return tokens


def checked_overhead(overhead: int) -> int:
    if type(overhead) is not int:
        raise ArgumentError(f"overhead must be a number of tokens, not {excerpt(overhead)}")
    return overhead


class KnownSize(NamedTuple):
    """The size of a history's first `length` entries."""

    counters: object
    length: int
    tokens: int


def _parts_of_log(log: Log, budget: Budget) -> Iterator[int]:
    """`parts_of_size`, going on from the last size where that holds."""
    window, known = log.window(), log.known_size
    counters = (budget.counter, budget.media_counter)
    outgoing = Outgoing(window)
    if known and known.counters == counters and outgoing.only_grew_since(known.length):
        added = window.kept.starting_at(known.length)
        parts: Iterable[int] = chain(
            [known.tokens], (budget.estimate(message) for _, message in added)
        )
    else:
        parts = parts_of_size(outgoing, budget)
    tokens = 0
    for part in parts:
        tokens += part
        yield part
    log.known_size = KnownSize(counters, window.kept.positions.stop, tokens)


def parts_of_size(outgoing: Outgoing, budget: Budget) -> Iterator[int]:
    """The terms of `Budget.size`, one at a time, so that a caller can stop once it knows enough."""
    counted_at, counted = outgoing.last_counted() or (-1, 0)
    yield counted
    for position, message in outgoing.newest_first():
        if position <= counted_at:
            return
        yield budget.estimate(message)
