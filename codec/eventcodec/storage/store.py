"""Append-only conversations, through the same statements in SQLite and PostgreSQL."""

from __future__ import annotations

from collections.abc import Iterable
from hashlib import sha256
from typing import Self

from eventcodec.errors import ArgumentError, ConflictError, StorageError, excerpt
from eventcodec.message import Entry
from eventcodec.storage.database import Connection
from eventcodec.storage.location import Location, database_at
from eventcodec.storage.pool import Pool
from eventcodec.storage.rows import encode_entries, from_rows, to_rows

DEFAULT_TIMEOUT = 30.0
_MAX_TIMEOUT = 2_000_000  # Both databases count it as 32-bit milliseconds.

_LAST = (
    "SELECT position FROM eventcodec_entries WHERE conversation = ? ORDER BY position DESC LIMIT 1"
)
_LOAD = "SELECT checksum, data FROM eventcodec_entries WHERE conversation = ? ORDER BY position"
_INSERT = "INSERT INTO eventcodec_entries VALUES (?, ?, ?, ?)"
_COPY = (
    "INSERT INTO eventcodec_entries SELECT ?, position, checksum, data FROM eventcodec_entries "
    "WHERE conversation = ? AND position < ?"
)
_REGISTER = "INSERT INTO eventcodec_conversations VALUES (?, ?) ON CONFLICT DO NOTHING"
_LIST = "SELECT id FROM eventcodec_conversations ORDER BY id"


class Store:
    """Conversations in a SQLite file (a path) or in PostgreSQL (a `postgresql://` URL).

    Every write is atomic and durable. Threads and processes may share a store, across a fork too.
    `timeout` is how many seconds to wait for another writer or for the server. With `lazy`, the
    database is opened by the first call instead of now. With `create=False`, the store must exist
    already. Failures raise `StorageError`.
    """

    def __init__(
        self,
        path_or_url: Location,
        *,
        timeout: float = DEFAULT_TIMEOUT,
        lazy: bool = False,
        create: bool = True,
    ) -> None:
        if not isinstance(timeout, int | float) or not 0 < timeout <= _MAX_TIMEOUT:
            raise ArgumentError(f"timeout must be above 0 and at most {_MAX_TIMEOUT} seconds")
        self._pool = Pool(database_at(path_or_url, timeout), create)
        if not lazy:
            self.connect()

    def connect(self) -> None:
        """Open the database now, creating it if need be. Any other call does so too."""
        self._pool.run(lambda connection: None)

    def append(
        self, id: str, entries: Entry | Iterable[Entry], expected_length: int | None = None
    ) -> int:
        """Add all of `entries` or none, and give the conversation's new length.

        Raises `ConflictError` if `expected_length` is given and is not the length before.
        """
        key = _key(id)
        _check_length("expected_length", expected_length)
        batch = as_batch(entries)
        encoded = encode_entries(batch)

        def write(connection: Connection) -> int:
            connection.begin([key])
            length = _length(connection, key)
            if expected_length is not None and length != expected_length:
                raise ConflictError(
                    f"conversation {excerpt(id)} has {length} entries, "
                    f"not the expected {expected_length}; load it again"
                )
            if batch and not length:
                connection.execute(_REGISTER, (key, _id_bytes(id)))
            connection.execute_many(_INSERT, to_rows(key, length, batch, encoded))
            connection.commit()
            return length + len(batch)

        return self._pool.run(write)

    def load(self, id: str) -> list[Entry]:
        """A conversation's entries in order. One that was never written is empty."""
        key = _key(id)
        rows = self._pool.run(lambda connection: connection.execute(_LOAD, (key,)).fetchall())
        try:
            return from_rows(rows)
        except StorageError as error:
            where = f"{self._pool.database.name}, conversation {excerpt(id)}"
            raise StorageError(f"{where}: {error}") from None

    def length(self, id: str) -> int:
        """How many entries a conversation has, without loading them."""
        key = _key(id)
        return self._pool.run(lambda connection: _length(connection, key))

    def fork(self, id: str, new_id: str, length: int | None = None) -> int:
        """Start `new_id` with a copy of the first `length` entries (or all), and give its length.

        Raises `ConflictError` if `new_id` already has entries.
        """
        key, new_key = _key(id), _key(new_id)
        _check_length("length", length)

        def copy(connection: Connection) -> int:
            connection.begin([key, new_key])
            if _length(connection, new_key):
                raise ConflictError(f"conversation {excerpt(new_id)} already exists")
            available = _length(connection, key)
            wanted = available if length is None else length
            if length is None and not available:
                raise StorageError(f"there is no conversation {excerpt(id)}")
            if wanted > available:
                raise StorageError(
                    f"conversation {excerpt(id)} has {available} entries, fewer than {wanted}"
                )
            if connection.execute(_COPY, (new_key, key, wanted)).rowcount != wanted:
                raise StorageError(f"conversation {excerpt(id)} is damaged: entries are missing")
            if wanted:
                connection.execute(_REGISTER, (new_key, _id_bytes(new_id)))
            connection.commit()
            return wanted

        return self._pool.run(copy)

    def conversations(self) -> list[str]:
        """The ids of all conversations that have entries, sorted."""
        rows = self._pool.run(lambda connection: connection.execute(_LIST).fetchall())
        try:
            return [str(id, "utf-8", "surrogatepass") for (id,) in rows]
        except (TypeError, UnicodeDecodeError):
            raise StorageError(f"{self._pool.database.name} has a damaged id") from None

    def delete(self, id: str) -> bool:
        """Remove a conversation, and say whether there was one. Its forks stay whole."""
        key = _key(id)

        def remove(connection: Connection) -> bool:
            connection.begin([key])
            existed = _length(connection, key) > 0
            for table in ("eventcodec_entries", "eventcodec_conversations"):
                connection.execute(f"DELETE FROM {table} WHERE conversation = ?", (key,))
            connection.commit()
            return existed

        return self._pool.run(remove)

    def close(self) -> None:
        """Wait for calls in progress and disconnect. Later calls raise `StorageError`."""
        self._pool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Store in {self._pool.database.name}>"


def as_batch(entries: Entry | Iterable[Entry]) -> list[Entry]:
    """One entry or many, as a list of our own."""
    return list(entries) if isinstance(entries, (list, Iterable)) else [entries]


def _id_bytes(id: str) -> bytes:
    # Bytes, as neither database takes every string as text.
    if not isinstance(id, str):
        raise ArgumentError(f"a conversation id must be a string, not {excerpt(id)}")
    return id.encode("utf-8", "surrogatepass")


def _key(id: str) -> bytes:
    # A digest, as PostgreSQL cannot index a long value.
    return sha256(_id_bytes(id)).digest()[:16]


def _check_length(name: str, length: int | None) -> None:
    if length is not None and (type(length) is not int or not 0 <= length < 2**63):
        raise ArgumentError(f"{name} must be a non-negative integer, not {excerpt(length)}")


def _length(connection: Connection, key: bytes) -> int:
    rows = connection.execute(_LAST, (key,)).fetchall()
    last = rows[0][0] if rows else -1
    if type(last) is not int:
        raise StorageError(f"a row is damaged: its position is {excerpt(last)}")
    return last + 1
