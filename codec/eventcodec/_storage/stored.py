"""A conversation that is kept in a store, and in memory as far as it has been read."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable
from typing import Any, NoReturn

from eventcodec._history.conversation import BaseConversation, Conversation
from eventcodec._history.window import Log
from eventcodec._storage import operations
from eventcodec._storage.database import Operation
from eventcodec._storage.operations import Mark, News
from eventcodec.errors import ArgumentError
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

    def _take(self, mark: Mark, entries: list[Entry]) -> list[Entry]:
        """Add what a call has read or written, and give it."""
        if mark.length - len(entries) != len(self):
            self._log = Log([])  # It was deleted, or put back from a backup.
        self._generation = mark.generation
        self._log.entries += entries
        return entries

    def __reduce__(self) -> NoReturn:
        """A copy would take appends that never reach the store."""
        raise ArgumentError(
            "a stored conversation cannot be copied or pickled; open its id again, "
            "or use Conversation(chat) for one that is not stored"
        )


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
        self._take(self._run(self._writing(batch)), batch)

    def refresh(self) -> list[Entry]:
        """Read what other writers have added, and give it."""
        return self._take(*self._run(self._reading()))


class AsyncStoredConversation(_Stored):
    """What `AsyncStore.open` gives."""

    def __init__(
        self,
        id: str,
        read: Callable[[Operation[News]], Awaitable[News]],
        write: Callable[[Operation[Mark]], Awaitable[Mark]],
    ) -> None:
        from asyncio import Lock  # Slow to import, and `Store` has no need of it.

        super().__init__(id)
        self._lock = Lock()  # So that no answer from the store is taken after a later one.
        self._read = read
        self._write = write

    async def append(self, entries: Entry | Iterable[Entry]) -> None:
        """See `StoredConversation.append`."""
        batch = self._checked(entries)
        writing = self._writing(batch)  # It follows what the caller has seen, whatever lands first.
        async with self._lock:
            self._take(await self._write(writing), batch)

    async def refresh(self) -> list[Entry]:
        """See `StoredConversation.refresh`."""
        async with self._lock:
            return self._take(*await self._read(self._reading()))
