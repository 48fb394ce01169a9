"""A history whose every request costs only what is new in it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

from eventcodec._apis.registry import ending_of
from eventcodec._history.outgoing import is_withheld
from eventcodec._history.replay import replay
from eventcodec._history.window import Log, Logged, is_no_entry
from eventcodec._repairs.replies import is_piece_after
from eventcodec.errors import ArgumentError, ReplayError, excerpt
from eventcodec.message import Checkpoint, Entry, Message, ToolCall, ToolResult


class BaseConversation(Logged):
    """What can be read from a conversation, wherever it is kept."""

    request = replay

    @property
    def open_calls(self) -> list[ToolCall]:
        """The calls of the latest reply that have no result yet."""
        results: Counter[str] = Counter()
        reply: list[Message] = []
        for _, message in reversed(self._log.window().kept):
            if reply and not is_piece_after(message, reply[0]):
                break
            if message.role == "assistant":
                reply.insert(0, message)
            else:
                results.update(b.call_id for b in message.content if type(b) is ToolResult)
        calls = [call for piece in reply if not is_withheld(piece) for call in piece.tool_calls]
        unanswered = []
        for call in calls:  # Some models give several calls one id. Each needs its own result.
            results[call.id] -= 1
            if results[call.id] < 0:
                unanswered.append(call)
        return unanswered

    @property
    def awaits_reply(self) -> bool:
        """Whether it is the model's turn, once any open calls have their results."""
        for _, message in reversed(self._log.window().kept):
            if message.role == "user":
                return True
            if message.role == "assistant":  # One that was stopped must not go on by itself.
                return message.complete and bool(ending_of(message) == "paused" or self.open_calls)
        return False

    def _checked(self, entries: Entry | Iterable[Entry]) -> list[Entry]:
        """Nothing can be taken out again, so what would stop every request is refused."""
        batch = _as_entries(entries)
        if Checkpoint in map(type, batch):
            try:
                self._log.window_with(batch)
            except ReplayError as error:
                raise ArgumentError(str(error)) from None
        return batch

    def __eq__(self, other: object) -> bool:
        return self[:] == other[:] if isinstance(other, Logged | list) else NotImplemented

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self)} entries>"


class Conversation(BaseConversation):
    """A sequence of entries that keeps what it has repaired and encoded for each target.

    `request` is `replay` of its entries. One thread may use it at a time.
    """

    def __init__(self, entries: Entry | Iterable[Entry] = ()) -> None:
        self._log = Log(_as_entries(entries))

    def append(self, entries: Entry | Iterable[Entry]) -> None:
        """Add all of `entries`, or none."""
        self._log.entries += self._checked(entries)

    def __reduce__(self) -> tuple[Any, ...]:
        return Conversation, (self[:],)


def _as_entries(entries: Entry | Iterable[Entry]) -> list[Entry]:
    if isinstance(entries, Entry):
        return [entries]
    if not isinstance(entries, Iterable) or isinstance(entries, str | bytes | dict):
        raise ArgumentError(f"a conversation takes an entry or a list, not {excerpt(entries)}")
    batch = list(entries)
    for index, entry in enumerate(batch):
        if type(entry) not in Entry.__args__:
            raise ArgumentError(f"item {index} {is_no_entry(entry)}")
    return batch
