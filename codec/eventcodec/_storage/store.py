"""Append-only conversations, through the same calls in SQLite and PostgreSQL."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Self, TypeVar

from eventcodec._storage import operations
from eventcodec._storage.database import Operation
from eventcodec._storage.location import Location
from eventcodec._storage.pool import DEFAULT_TIMEOUT, Pool
from eventcodec._storage.stored import StoredConversation
from eventcodec.message import Entry

T = TypeVar("T")


class Store:
    """Conversations in a SQLite file (a path) or in PostgreSQL (a `postgresql://` URL).

    Every write is atomic and durable. Threads and processes may share a store, across a fork too.
    `timeout` is how many seconds a call may take in all. With `lazy`, the database is opened by
    the first call instead of now. With `create=False`, the store must exist already. Failures and
    damage raise `StorageError`.
    """

    def __init__(
        self,
        path_or_url: Location,
        *,
        timeout: float = DEFAULT_TIMEOUT,
        lazy: bool = False,
        create: bool = True,
    ) -> None:
        self._pool = Pool(path_or_url, timeout, create)
        if not lazy:
            self.connect()

    def connect(self) -> None:
        """Open the database now, creating it if need be. Any other call does so too."""
        self._run(operations.connect())

    def open(self, id: str) -> StoredConversation:
        """A conversation whose `append` writes through. One never written is empty."""
        conversation = StoredConversation(id, self._run)
        conversation.refresh()
        return conversation

    def append(
        self, id: str, entries: Entry | Iterable[Entry], expected_length: int | None = None
    ) -> int:
        """Add all of `entries` or none, and give the conversation's new length.

        Raises `ConflictError` if `expected_length` is given and is not the length before.
        """
        return self._run(operations.append(id, entries, expected_length)).length

    def load(self, id: str, start: int = 0) -> list[Entry]:
        """A conversation's entries from position `start` on. One never written is empty."""
        return self._run(operations.load(id, start)).entries

    def length(self, id: str) -> int:
        """How many entries a conversation has, without loading them."""
        return self._run(operations.length(id))

    def fork(self, id: str, new_id: str, length: int | None = None) -> int:
        """Start `new_id` with a copy of the first `length` entries (or all), and give its length.

        Raises `ConflictError` if `new_id` already has entries.
        """
        return self._run(operations.fork(id, new_id, length))

    def conversations(
        self, *, prefix: str = "", limit: int | None = None, newest_first: bool = False
    ) -> list[str]:
        """Up to `limit` ids that start with `prefix`: sorted, or else the latest changed first."""
        return self._run(operations.conversations(prefix, limit, newest_first))

    def delete(self, id: str) -> bool:
        """Remove a conversation, and say whether there was one. Its forks stay whole."""
        return self._run(operations.delete(id))

    def backup(self, path: Location) -> None:
        """Copy a SQLite store, as it is at one moment, to a file that does not exist yet."""
        self._run(operations.backup(path))

    def close(self) -> None:
        """Wait for calls in progress and disconnect. Later calls raise `StorageError`."""
        self._pool.close().wait()

    def _run(self, operation: Operation[T]) -> T:
        call = self._pool.call(operation)
        try:
            self._pool.start(call)
            call.wait()
        except BaseException as interrupt:
            call.give_up(interrupt)
            raise
        return call.outcome()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Store in {self._pool.database.name}>"
