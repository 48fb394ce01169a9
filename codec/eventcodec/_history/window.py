"""The part of a history that the next request covers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from eventcodec._repairs import placeholders
from eventcodec.errors import ReplayError, excerpt
from eventcodec.message import Checkpoint, Entry, Message, ResetMedia, ResetReasoning

Placed = tuple[int, Message]
"""A message with its position in the history."""


class Span:
    """The messages at some positions of a history. Only those that are visited cost anything."""

    def __init__(self, entries: list[Entry], positions: range) -> None:
        self._entries = entries
        self._positions = positions

    def __iter__(self) -> Iterator[Placed]:
        return self._messages_at(self._positions)

    def __reversed__(self) -> Iterator[Placed]:
        return self._messages_at(self._positions[::-1])

    def starting_at(self, position: int) -> Span:
        return Span(
            self._entries, range(max(position, self._positions.start), self._positions.stop)
        )

    def _messages_at(self, positions: range) -> Iterator[Placed]:
        for position in positions:
            if type(entry := self._entries[position]) is Message:
                yield position, entry


class Window(NamedTuple):
    system: list[Placed]
    """The system messages that open the history."""
    carried: list[Placed]
    """What stands for the covered entries: the summary, then their system messages."""
    kept: Span
    covered: Span
    instructions: list[Placed]
    """Every system message, wherever it stands."""
    markers: list[tuple[int, Entry]]
    """Every checkpoint and reset, with its position."""
    checkpoint_position: int
    """Where the latest checkpoint stands, or -1."""
    resets: list[tuple[int, int]]
    """The start and end of each span whose reasoning is withheld."""
    media_resets: list[tuple[int, int]]


def entries_of(history: Iterable[Entry]) -> list[Entry]:
    if not isinstance(history, Iterable):
        raise ReplayError(f"a history is a list of entries, not {excerpt(history)}")
    return list(history)


def window_of(entries: list[Entry]) -> Window:
    """Apply the latest checkpoint. Raises `ReplayError` for an entry that is none, or unsound."""
    instructions: list[Placed] = []
    markers: list[tuple[int, Entry]] = []
    resets: list[tuple[int, int]] = []
    media_resets: list[tuple[int, int]] = []
    checkpoint, checkpoint_position = None, -1
    for position, entry in enumerate(entries):
        if type(entry) is Message:
            if entry.role == "system":
                instructions.append((position, entry))
            continue
        markers.append((position, entry))
        if type(entry) is ResetReasoning:
            resets.append((entry.since, position))
        elif type(entry) is ResetMedia:
            media_resets.append((entry.since, position))
        elif type(entry) is not Checkpoint:
            raise ReplayError(
                f"entry {position} is {excerpt(entry)}, not a Message, Checkpoint, ResetReasoning "
                "or ResetMedia; parse_messages() reads an SDK's messages"
            )
        elif entry.messages is None and entry.covers > position:
            raise ReplayError(
                f"the checkpoint at position {position} covers {entry.covers} entries, "
                "which is past its own position"
            )
        else:
            checkpoint, checkpoint_position = entry, position
    start = _end_of_system_prompt(entries)
    cut = start
    if checkpoint is not None:
        others = sorted([at for at, _ in instructions] + [at for at, _ in markers])
        cut = max(start, _end_of_covered(checkpoint, checkpoint_position, others))
    system = [placed for placed in instructions if placed[0] < start]
    carried = [placed for placed in instructions if start <= placed[0] < cut]
    if checkpoint is not None:
        summary = Message.user(placeholders.SUMMARY + checkpoint.summary)
        carried.insert(0, (checkpoint_position, summary))
    kept, covered = Span(entries, range(cut, len(entries))), Span(entries, range(start, cut))
    return Window(
        system,
        carried,
        kept,
        covered,
        instructions,
        markers,
        checkpoint_position,
        resets,
        media_resets,
    )


def _end_of_covered(checkpoint: Checkpoint, position: int, others: list[int]) -> int:
    """`others` has the positions of all entries but user and assistant messages."""
    if checkpoint.messages is None:
        return checkpoint.covers
    end = checkpoint.messages
    for other in others:
        if other >= end:
            break
        end += 1
    if end > position:
        raise ReplayError(
            f"the checkpoint at position {position} covers {checkpoint.messages} messages, "
            "which is past its own position"
        )
    return end


def _end_of_system_prompt(entries: list[Entry]) -> int:
    everything = Span(entries, range(len(entries)))
    return next((at for at, message in everything if message.role != "system"), len(entries))
