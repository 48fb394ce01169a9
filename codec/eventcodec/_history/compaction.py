"""Planning a summary that makes room in a long conversation. The application calls the model."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from itertools import accumulate, islice
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from eventcodec._apis.registry import ApiName, ending_of
from eventcodec._history.budget import Budget, checked_overhead, count_media, parts_of_size
from eventcodec._history.cuts import is_prompt, safe_cuts
from eventcodec._history.outgoing import Outgoing
from eventcodec._history.replay import Facts, replay, resolve_facts, target_of
from eventcodec._history.request import Request
from eventcodec._history.shortening import shorten
from eventcodec._history.window import Log, Placed, Window, log_of
from eventcodec._repairs.rule import Repair
from eventcodec._streaming.origin import UNSTATED, Model
from eventcodec.errors import ArgumentError, ReplayError
from eventcodec.message import Checkpoint, Entry, Media, Message, ResetReasoning

INSTRUCTION = (
    "Summarise the conversation so far, including any earlier summary. Your summary will replace "
    "it, so keep all that is needed to carry on: the user's goals and instructions, decisions, "
    "facts learned from tools, exact names and values, and what is still to do. "
    "Reply with the summary alone."
)

_KEPT_SHARE = 4  # Recent messages may fill a quarter of the budget,
_SUMMARY_SHARE = 8  # and an eighth is left for the summary.
_MOST_UNDERESTIMATE = 3.0
_SHORTEST_TEXT = 200
_WAY_OUT = "append ResetMedia to drop the turn's media, or a reply to let it be summarised"


class CompactionPlan(Struct, frozen=True):
    """A summary to ask for. It will stand for the first `covers` entries of the history."""

    covers: int
    entries: list[Entry]
    """What the summariser reads: those entries, under the checkpoint and resets now in force."""
    instruction: str
    shortened: list[int]
    """The positions of messages that were too long for the summariser to read whole."""
    messages: int | None = None
    """How many of the covered entries are user and assistant messages."""

    def request(
        self,
        api: ApiName,
        model: Model = UNSTATED,
        *,
        vendor: str | None = None,
        has_tools: bool = False,
        facts: Facts = None,
        **options: Any,
    ) -> Request:
        """The request that asks `model` for the summary. The options are those of `replay`.

        Pass `has_tools=True` only if the request will define the conversation's own tools.
        """
        entries = list(self.entries)
        target = target_of(Log(entries), api, model, vendor, options.get("server"))
        if options.get("tools") is not None:
            options["tools"] = list(options["tools"])
            has_tools = bool(options["tools"])
        if resolve_facts(target, api, facts).binds_prefix and (self.shortened or not has_tools):
            # Signatures cover the tools, used or not, and every word that came before.
            entries.append(ResetReasoning(self.shortened[0] if has_tools else 0))
        entries.append(Message.user(self.instruction))
        request = replay(
            entries, api, model, vendor=vendor, has_tools=has_tools, facts=facts, **options
        )
        reason = "the summariser cannot read it whole"
        request.repairs.extend([Repair("shortened", at, reason, True) for at in self.shortened])
        return request

    def checkpoint(self, summary: str | Message) -> Checkpoint:
        """The entry to append, given the summary or the summariser's reply."""
        if isinstance(summary, Message):
            if ending_of(summary) != "finished":
                cause = summary.stop_reason if summary.complete else "a cut stream"
                raise ArgumentError(f"the summary is unfinished: it ended with {cause!r}")
            summary = summary.text
        return Checkpoint(summary, self.covers, self.messages)


def plan_compaction(
    history: Iterable[Entry],
    budget: Budget,
    *,
    summariser: Budget | None = None,
    overhead: int = 0,
    instruction: str = INSTRUCTION,
) -> CompactionPlan:
    """Choose what to summarise, keeping the latest exchange whenever it fits.

    A turn that has no answer yet is always kept.

    `summariser` is the budget of the model that will write the summary, if it is another. Where
    that cannot read enough at once, the plan covers what it can, and `budget` may still be
    exceeded afterwards. Raises `ReplayError`, with the reason, where no progress is possible.
    """
    if type(budget) is not Budget or type(summariser or budget) is not Budget:
        raise ArgumentError("budget and summariser must be Budget objects")
    budget = _counting_once(budget)
    reader = _counting_once(summariser) if summariser else budget
    log = log_of(history)
    entries, window = log.entries, log.window()
    outgoing = Outgoing(window)
    unanswered = outgoing.unanswered()
    scale = _underestimate(outgoing, budget)
    room_to_keep = int(_room_to_keep(window, unanswered, budget, overhead) / scale)
    room = reader.usable - reader.estimate(Message.user(instruction))
    room = int((room - (0 if summariser else overhead)) / scale)
    room -= _estimate(window.system + window.carried, reader)

    kept, cuts = _within_reach(outgoing, reader, room, budget, room_to_keep)
    # System messages are always sent, so a summary of nothing else would be asked for again.
    first = next((at for at, (_, each) in enumerate(kept) if each.role != "system"), len(kept))
    cuts = [cut for cut in cuts if cut > first]
    if unanswered:
        cuts = [cut for cut in cuts if kept[cut - 1][0] < unanswered[0][0]]
    messages = [message for _, message in kept]
    wanted = _choose_cut(messages, cuts, budget, room_to_keep, scale)
    read = [0, *accumulate(map(reader.estimate, messages[:wanted]))]
    cut = _readable_cut([each for each in cuts if each <= wanted], read, room)

    covers = kept[cut][0] if cut < len(kept) else len(entries)
    to_read = entries[:covers]
    shortened = _shorten_to_fit(kept[:cut], room, reader) if read[cut] >= room else []
    for position, message in shortened:
        to_read[position] = message
    to_read += [
        marker
        for position, marker in window.markers
        if position >= covers
        and (type(marker) is not Checkpoint or position == window.checkpoint_position)
    ]
    others = sum([position < covers for position, _ in window.instructions + window.markers])
    positions = [position for position, _ in shortened]
    return CompactionPlan(covers, to_read, instruction, positions, covers - others)


def _counting_once(budget: Budget) -> Budget:
    """A plan weighs a message several times, and a real tokenizer or a long file is slow."""
    counted: dict[int, int] = {}  # By identity, which holds since the history outlives the plan.

    def count_once(media: Media) -> int:
        if id(media) not in counted:
            counted[id(media)] = count_media(budget, media)
        return counted[id(media)]

    return replace(budget, counter=cache(budget.counter), media_counter=count_once)


def _estimate(placed: list[Placed], budget: Budget) -> int:
    return sum([budget.estimate(message) for _, message in placed])


def _freed_by(message: Message, budget: Budget) -> int:
    """The tokens that summarising a message frees. System messages are always sent."""
    return 0 if message.role == "system" else budget.estimate(message)


def _underestimate(outgoing: Outgoing, budget: Budget) -> float:
    """By how much the service's count shows estimates to fall short.

    The count also holds tool definitions, so it is trusted only so far.
    """
    if outgoing.last_counted() is None:
        return 1.0
    counted = sum(parts_of_size(outgoing, budget))
    estimated = _estimate([*outgoing.newest_first()], budget)
    return min(max(counted / max(estimated, 1), 1.0), _MOST_UNDERESTIMATE)


def _room_to_keep(window: Window, unanswered: list[Placed], budget: Budget, overhead: int) -> int:
    """The tokens that may stay beside the system messages and the summary."""
    fixed = checked_overhead(overhead) + _estimate(window.instructions, budget)
    room = budget.usable - fixed - budget.usable // _SUMMARY_SHARE
    if room <= 0:
        raise ReplayError(
            f"compaction cannot help: system messages and overhead take {fixed} of "
            f"{budget.usable} usable tokens, which leaves no room for a summary"
        )
    if (waiting := _estimate(unanswered, budget)) >= budget.usable - fixed:
        raise ReplayError(
            f"compaction cannot help: the turn at entry {unanswered[0][0]} has no answer yet, and "
            f"takes about {waiting} of the {budget.usable - fixed} tokens that are free; {_WAY_OUT}"
        )
    return room


def _within_reach(
    span: Outgoing, reader: Budget, room_to_read: int, budget: Budget, room_to_keep: int
) -> tuple[list[Placed], list[int]]:
    """The leading messages that bear on one plan, and the cuts among them.

    Once they hold more than the summariser can read, and then more than could be kept, the plan
    covers what can be read, whatever follows.
    """
    upcoming = iter(span)
    reached: list[Placed] = []
    cuts = []
    for cut in safe_cuts(span):
        step = list(islice(upcoming, cut - len(reached)))
        reached += step
        cuts.append(cut)
        if room_to_read > 0:
            room_to_read -= _estimate(step, reader)
        else:
            room_to_keep -= sum([_freed_by(message, budget) for _, message in step])
            if room_to_keep <= 0:
                return reached, cuts
    return [*reached, *upcoming], cuts


def _readable_cut(cuts: list[int], read: list[int], room: int) -> int:
    """The furthest cut that the summariser can read up to, given the tokens before each."""
    count = sum(read[cut] < room for cut in cuts)
    if count == len(cuts) or count == 0:
        return cuts[max(count - 1, 0)]
    whole, further = cuts[count - 1], cuts[count]
    # What can never be read whole is better shortened now than after a summary that frees little.
    is_unreadable = read[further] - read[whole] >= room - room // _SUMMARY_SHARE
    return further if is_unreadable and read[whole] < room // 2 else whole


def _choose_cut(
    messages: list[Message], cuts: list[int], budget: Budget, room: int, scale: float
) -> int:
    """How many of the messages to summarise, if the summariser could read any amount."""
    sizes = [_freed_by(message, budget) for message in messages]
    tail = [*reversed([0, *accumulate(reversed(sizes))])]
    wanted = min(room, int(budget.usable / _KEPT_SHARE / scale), tail[0] // 2)

    fitting = [cut for cut in cuts if cut < len(messages) and tail[cut] < room]
    prompts = [cut for cut in fitting if is_prompt(messages[cut])]
    if candidates := prompts or fitting:
        return next((cut for cut in candidates if tail[cut] <= wanted), candidates[-1])
    if tail[0] < room:
        raise ReplayError("there is nothing to compact: only the latest message is left")
    if not cuts:
        raise ReplayError(
            "there is nothing to compact: what is left has open tool calls, or a turn that has no "
            f"answer yet; answer the calls, or {_WAY_OUT}"
        )
    return cuts[-1]


def _shorten_to_fit(placed: list[Placed], room: int, reader: Budget) -> list[Placed]:
    for keeps_reasoning in (True, False):
        length = max(room, 0) * 8
        while length >= _SHORTEST_TEXT:
            shorter = [(at, shorten(message, length, keeps_reasoning)) for at, message in placed]
            if _estimate(shorter, reader) < room:
                return [new for new, old in zip(shorter, placed, strict=True) if new != old]
            length = length * 3 // 4
    raise ReplayError(
        f"the summariser's {reader.usable} usable tokens cannot hold the system messages, the "
        "earlier summary and the first exchange, even shortened"
    )
