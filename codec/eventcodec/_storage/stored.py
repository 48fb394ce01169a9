"""A conversation that is kept in a store, and in memory as far as it has been read."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from eventcodec._history.conversation import BaseConversation, Conversation
from eventcodec._history.window import Log
from eventcodec._storage import operations
from eventcodec._storage.database import Operation
from eventcodec._storage.operations import Mark, News
from eventcodec.message import Entry


class _Stored(BaseConversation):
    def __init__(self, id: str) -> None:
        self.id = id
        self._log = Log([])
        self._generation: int | None = None

    def _writing(self, batch: list[Entry]) -> Operation[Mark]:
        return operations.append(self.id, batch, len(self), self._generation)

    def _reading(self) -> Operation[News]:
        return operations.load(self.id, len(self), self._generation)

    def _take(self, length: int, mark: Mark, entries: list[Entry]) -> list[Entry]:
        """Add what a call that began at `length` has read or written, and give it."""
        if length != len(self):
            return []  # Another task's call has overtaken it.
        if mark.length - len(entries) != length:
            self._log = Log([])  # It was deleted, or put back from a backup.
        self._generation = mark.generation
        self._log.entries += entries
        return entries


class StoredConversation(_Stored, Conversation):
    """What `Store.open` gives. One thread may use it at a time."""

    def __init__(self, id: str, run: Callable[[Operation[Any]], Any]) -> None:
        super().__init__(id)
        self._run = run

    def append(self, entries: Entry | Iterable[Entry]) -> None:
        """Write all of `entries` to the store, or none.

        Raises `ConflictError` if another writer has changed the conversation since it was read.
        """
        batch = self._checked(entries)
        self._take(len(self), self._run(self._writing(batch)), batch)

    def refresh(self) -> list[Entry]:
        """Read what other writers have added, and give it."""
        return self._take(len(self), *self._run(self._reading()))


class AsyncStoredConversation(_Stored):
    """What `AsyncStore.open` gives."""

    def __init__(
        self,
        id: str,
        read: Callable[[Operation[News]], Awaitable[News]],
        write: Callable[[Operation[Mark]], Awaitable[Mark]],
    ) -> None:
        super().__init__(id)
        self._read = read
        self._write = write

    async def append(self, entries: Entry | Iterable[Entry]) -> None:
        """See `StoredConversation.append`."""
        batch = self._checked(entries)
        self._take(len(self), await self._write(self._writing(batch)), batch)

    async def refresh(self) -> list[Entry]:
        """See `StoredConversation.refresh`."""
        return self._take(len(self), *await self._read(self._reading()))
