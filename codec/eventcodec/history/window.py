"""The part of a history that the next request covers."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from eventcodec.errors import ReplayError, excerpt
from eventcodec.history import placeholders
from eventcodec.message import Checkpoint, Entry, Message, ResetReasoning

Placed = tuple[int, Message]
"""A message with its position in the history."""


class Window(NamedTuple):
    system: list[Placed]
    """The system messages that open the history."""
    carried: list[Placed]
    """What stands for the covered entries: the summary, then their system messages."""
    kept: list[Placed]
    covered: list[Placed]
    checkpoint_position: int
    """Where the latest checkpoint stands, or -1."""
    resets: list[tuple[int, int]]
    """The start and end of each span whose reasoning is withheld."""


def entries_of(history: Iterable[Entry]) -> list[Entry]:
    if not isinstance(history, Iterable):
        raise ReplayError(f"a history is a list of entries, not {excerpt(history)}")
    return list(history)


def window_of(entries: list[Entry]) -> Window:
    """Apply the latest checkpoint. Raises `ReplayError` for an entry that is none, or unsound."""
    system: list[Placed] = []
    messages: list[Placed] = []
    resets = []
    checkpoint, checkpoint_position = None, -1
    for position, entry in enumerate(entries):
        if type(entry) is Message:
            if messages or entry.role != "system":
                messages.append((position, entry))
            else:
                system.append((position, entry))
        elif type(entry) is ResetReasoning:
            resets.append((entry.since, position))
        elif type(entry) is not Checkpoint:
            raise ReplayError(
                f"entry {position} is {excerpt(entry)}, not a Message, Checkpoint or "
                "ResetReasoning; parse_messages() reads an SDK's messages"
            )
        elif entry.covers > position:
            raise ReplayError(
                f"the checkpoint at position {position} covers {entry.covers} entries, "
                "which is past its own position"
            )
        else:
            checkpoint, checkpoint_position = entry, position
    if checkpoint is None:
        return Window(system, [], messages, [], -1, resets)
    covered = [placed for placed in messages if placed[0] < checkpoint.covers]
    carried = [(checkpoint_position, Message.user(placeholders.SUMMARY + checkpoint.summary))]
    carried += [placed for placed in covered if placed[1].role == "system"]
    return Window(system, carried, messages[len(covered) :], covered, checkpoint_position, resets)
