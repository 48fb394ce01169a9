"""A history's entries, and the part of them that the next request covers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, overload

from eventcodec._repairs import placeholders
from eventcodec.errors import ReplayError, excerpt
from eventcodec.message import Checkpoint, Entry, Message, Origin, ResetMedia, ResetReasoning

if TYPE_CHECKING:
    from eventcodec._history.budget import KnownSize
    from eventcodec._history.transcript import Transcript

Placed = tuple[int, Message]
"""A message with its position in the history."""


class Span:
    """The messages at some positions of a history. Only those that are visited cost anything."""

    def __init__(self, entries: list[Entry], positions: range) -> None:
        self._entries = entries
        self.positions = positions

    def __iter__(self) -> Iterator[Placed]:
        return self._messages_at(self.positions)

    def __reversed__(self) -> Iterator[Placed]:
        return self._messages_at(self.positions[::-1])

    def starting_at(self, position: int) -> Span:
        return Span(self._entries, range(max(position, self.positions.start), self.positions.stop))

    def _messages_at(self, positions: range) -> Iterator[Placed]:
        entries = self._entries
        for position in positions:
            if type(entry := entries[position]) is Message:
                yield position, entry


class Window(NamedTuple):
    kept: Span
    covered: Span
    system: list[Placed]
    """The system messages that open the history."""
    carried: list[Placed]
    """What stands for the covered entries: the summary, then their system messages."""
    instructions: list[Placed]
    """Every system message, wherever it stands."""
    markers: list[tuple[int, Entry]]
    """Every checkpoint and reset, with its position."""
    checkpoint_position: int
    """Where the latest checkpoint stands, or -1."""
    resets: list[tuple[int, int]]
    """The start and end of each span whose reasoning is withheld."""
    media_resets: list[tuple[int, int]]


class Log:
    """Entries that only ever grow, and what has been worked out from them so far."""

    def __init__(self, history: Iterable[Entry]) -> None:
        if not isinstance(history, Iterable):
            raise ReplayError(f"a history is a list of entries, not {excerpt(history)}")
        self.entries: list[Entry] = list(history)
        self.transcripts: dict[object, Transcript] = {}
        self.known_size: KnownSize | None = None
        self._window: Window | None = None
        self._origins: dict[Origin, None] = {}  # In the order of their latest replies.
        self._origins_length = 0

    def origins(self) -> list[Origin]:
        """Who has replied, the latest first."""
        origins, last = self._origins, None
        for entry in self.entries[self._origins_length :]:
            if type(entry) is Message and entry.origin is not None and entry.origin is not last:
                last = entry.origin
                origins[last] = origins.pop(last, None)
        self._origins_length = len(self.entries)
        return list(reversed(origins))

    def window(self) -> Window:
        """Apply the latest checkpoint. Raises `ReplayError` for a bad or unsound entry."""
        entries, last = self.entries, self._window
        instructions: list[Placed] = []
        markers: list[tuple[int, Entry]] = []
        for position in range(last.kept.positions.stop if last else 0, len(entries)):
            entry = entries[position]
            if type(entry) is not Message:
                markers.append((position, entry))
            elif entry.role == "system":
                instructions.append((position, entry))
        if last is None:
            window = _window_of(entries, instructions, markers)
        elif instructions or markers:
            window = _window_of(entries, last.instructions + instructions, last.markers + markers)
        else:
            kept = Span(entries, range(last.kept.positions.start, len(entries)))
            window = Window(kept, *last[1:])
        self._window = window
        return window

    def window_with(self, entries: list[Entry]) -> Window:
        """What `window` would give if the entries were added."""
        trial = Log(self.entries + entries)
        trial._window = self._window
        return trial.window()


class Logged(Sequence[Entry]):
    """A history that keeps its log from one call to the next."""

    _log: Log

    def __len__(self) -> int:
        return len(self._log.entries)

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._log.entries)

    @overload
    def __getitem__(self, index: int) -> Entry: ...
    @overload
    def __getitem__(self, index: slice) -> list[Entry]: ...
    def __getitem__(self, index: Any) -> Any:
        return self._log.entries[index]


def log_of(history: Iterable[Entry]) -> Log:
    return history._log if isinstance(history, Logged) else Log(history)


def _window_of(
    entries: list[Entry], instructions: list[Placed], markers: list[tuple[int, Entry]]
) -> Window:
    resets: list[tuple[int, int]] = []
    media_resets: list[tuple[int, int]] = []
    checkpoint, checkpoint_position = None, -1
    for position, entry in markers:
        if type(entry) is ResetReasoning:
            resets.append((entry.since, position))
        elif type(entry) is ResetMedia:
            media_resets.append((entry.since, position))
        elif type(entry) is not Checkpoint:
            raise ReplayError(f"entry {position} {is_no_entry(entry)}")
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
    return Window(
        Span(entries, range(cut, len(entries))),
        Span(entries, range(start, cut)),
        system,
        carried,
        instructions,
        markers,
        checkpoint_position,
        resets,
        media_resets,
    )


def is_no_entry(value: object) -> str:
    return (
        f"is {excerpt(value)}, not a Message, Checkpoint, ResetReasoning or ResetMedia; "
        "parse_messages() reads an SDK's messages"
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
    for position, entry in enumerate(entries):
        if type(entry) is Message and entry.role != "system":
            return position
    return len(entries)
