"""A history as one target is sent it. A request is a prefix of the next, so the work is kept."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from msgspec import msgpack

from eventcodec._apis.issuers import is_other_issuer
from eventcodec._apis.registry import APIS, disowned_reasons, format_of
from eventcodec._apis.request_format import RequestFormat
from eventcodec._history.sent import Sent, SentMessages
from eventcodec._history.window import Placed, Window
from eventcodec._models import resolve_vendor
from eventcodec._repairs.facts import ModelFacts
from eventcodec._repairs.rule import Pass, Repair
from eventcodec._repairs.target import CacheOption, Outline, Spans, Target
from eventcodec._repairs.turn import NATIVE, OUTSIDE_HISTORY, Turn
from eventcodec.message import Message, Origin

_UNKNOWN_ORIGIN = Origin()
_BATCH = 256  # Turns that go through the rules together. They stay in the processor's cache.


class Terms(NamedTuple):
    """All but the history that decides how a message is sent."""

    format: RequestFormat
    model: Origin
    facts: ModelFacts
    has_tools: bool
    keeps_calls: bool
    cache: CacheOption
    keep_unknown: bool
    unsigned_reasoning: bool
    tools: tuple[Any, ...]
    system: tuple[Any, ...]


class Outcome(NamedTuple):
    leading: list[Turn]
    """The tools and the system prompt."""
    messages: SentMessages
    repairs: list[Repair]


class Transcript:
    def __init__(self, terms: Terms, window: Window) -> None:
        self._terms = terms
        self._fingerprint = _fingerprint(terms)
        self._window = window
        self._length = 0  # Of the history, as far as it has been taken.
        outline = Outline(
            checkpoint_position=window.checkpoint_position,
            covered=window.covered,
            reasoning_resets=Spans(window.resets),
            media_resets=Spans(window.media_resets),
            lost_tools=self._loses_tools(window),
        )
        self._target = Target(
            api=terms.format.name,
            spelling=terms.format,
            model=terms.model,
            facts=terms.facts,
            outline=outline,
            spelling_of=format_of,
            disowned_reasons=disowned_reasons(),
            is_other_issuer=is_other_issuer,
            has_servers=APIS[str(terms.model.api)].has_servers,
            has_tools=terms.has_tools,
            keeps_calls=terms.keeps_calls,
            cache=terms.cache,
            keep_unknown=terms.keep_unknown,
            unsigned_reasoning=terms.unsigned_reasoning,
        )

    def can_resume(self, terms: Terms, window: Window) -> bool:
        """Whether all that it has settled still holds."""
        own = self._terms
        return (
            terms == own
            # The caller holds the objects in both, and may have edited either.
            and _fingerprint(terms) == self._fingerprint == _fingerprint(own)
            and len(window.markers) == len(self._window.markers)
            and len(window.system) == len(self._window.system)
            and (self._target.outline.lost_tools or not self._loses_tools(window))
        )

    def _loses_tools(self, window: Window) -> bool:
        if self._terms.has_tools or not self._terms.facts.binds_prefix:
            return False
        # Calls show that there were tools. Only a later reset shows when they went.
        restart = max([end for start, end in window.resets if start == 0], default=0)
        unseen = window.kept.starting_at(max(restart, self._length))
        return any(message.tool_calls for _, message in unseen)

    def take(self, window: Window) -> None:
        """Repair what the history has gained."""
        is_new = self._length == 0
        turns = _turns(window.carried) if is_new else []
        turns += _turns(window.kept.starting_at(self._length))
        self._length = window.kept.positions.stop
        opening = _opening(turns, self._target)
        if is_new or opening is not None:
            self._start()
        if opening is not None:
            index, position = opening
            del turns[:index]
            turns[0].restart(turns[0].blocks[position:])
            if index or position or not is_new:
                reason = "it replaces all that precedes it"
                self._repairs.append(Repair("server-compaction", turns[0].position, reason))
        if is_new or opening is not None:
            turns[:0] = self._leading_turns()
        while turns:
            batch = turns[:_BATCH]
            del turns[:_BATCH]
            self._sort(self._pass.run(batch), self._leading, self._sent.turns)

    def _start(self) -> None:
        self._pass = Pass(self._terms.format.rules_for(self._target))
        self._sent = Sent(self._terms.format)
        self._leading: list[Turn] = []
        self._repairs: list[Repair] = []

    def _leading_turns(self) -> list[Turn]:
        tools, system = self._terms.tools, self._terms.system
        prompts = [(OUTSIDE_HISTORY, Message("system", system))] if system else []
        prompts += self._window.system
        turns = [Turn(position, each, _UNKNOWN_ORIGIN, "system") for position, each in prompts]
        if tools:
            # They pass the rules as a turn, since they share the request's cache points.
            turns.insert(0, Turn(OUTSIDE_HISTORY, Message("system"), _UNKNOWN_ORIGIN, "tools"))
            turns[0].blocks = list(tools)
        return turns

    def end(self, may_resume: bool) -> Outcome:
        """End a request after all that has been taken."""
        held, repairs = self._pass.end(may_resume)
        leading = self._leading.copy()
        ending: list[Message | Turn] = []
        self._sort(held, leading, ending)
        return Outcome(leading, SentMessages(self._sent, ending), self._repairs + repairs)

    def _sort(self, turns: list[Turn], leading: list[Turn], others: list[Message | Turn]) -> None:
        sent = self._sent
        for turn in turns:
            if turn.is_leading():
                leading.append(turn)
            else:
                others.append(sent.compact(turn))


def _fingerprint(terms: Terms) -> object:
    """The tools and system prompt as they are now. It tells key orders apart, and 1 from 1.0."""
    for write in (msgpack.encode, repr):  # The quicker refuses surrogates and large integers.
        with suppress(TypeError, ValueError, OverflowError, RecursionError):
            return write((terms.tools, terms.system))
    return object()  # It equals no other, and the rules say what is wrong.


def _turns(placed: Iterable[Placed]) -> list[Turn]:
    return [
        Turn(position, message, writer_of(message.origin), "message")
        for position, message in placed
    ]


@lru_cache(maxsize=256)
def writer_of(origin: Origin | None) -> Origin:
    """An origin that was made by hand may leave the vendor to its model's id."""
    if origin is None:
        return _UNKNOWN_ORIGIN
    vendor = resolve_vendor(origin.model, origin.vendor)
    return Origin(origin.api, origin.model, vendor, origin.server)


def _opening(turns: list[Turn], target: Target) -> tuple[int, int] | None:
    """The last turn that has a block which must open the conversation, and that block's place."""
    for index in range(len(turns) - 1, -1, -1):
        turn = turns[index]
        if not turn.kinds & NATIVE or not turn.message.complete or target.is_foreign(turn):
            continue
        for position, block in enumerate(turn.blocks):
            info = target.describe(block)
            is_reset = info.is_signed and target.outline.reasoning_resets.covers(turn.position)
            if info.role == "compaction" and block.api == target.api and not is_reset:
                return index, 0 if info.spares_its_reply else position
    return None
