"""What each call of a store does. Its arguments are checked at once, and its work is returned."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, Protocol

from eventcodec._storage import version_1, version_2
from eventcodec._storage.database import Connection, Operation
from eventcodec._storage.heads import Head, Listing, key_of
from eventcodec._storage.location import Location, backup_file_at
from eventcodec._storage.migration import migrate
from eventcodec._storage.rows import Damage, encode_entries, from_rows
from eventcodec._storage.schema import version_of
from eventcodec.errors import ArgumentError, ConflictError, StorageError, excerpt
from eventcodec.message import Entry


class _Reader(Protocol):
    """The module for one version of the schema."""

    def find_head(self, connection: Connection, id: bytes) -> Head | None: ...
    def fetch_rows(self, connection: Connection, head: Head, start: int) -> list[Any]: ...
    def list_ids(self, connection: Connection, listing: Listing) -> list[str]: ...


def connect() -> Operation[None]:
    return lambda connection: None


def append(
    id: str, entries: Entry | Iterable[Entry], expected_length: int | None
) -> Operation[int]:
    name = _id_bytes(id)
    if expected_length is not None:
        _check_count("expected_length", expected_length)
    # A list of our own, as the caller's may change before the work is done.
    batch = list(entries) if isinstance(entries, (list, Iterable)) else [entries]
    encode_once = cache(lambda: encode_entries(batch))

    def write(connection: Connection) -> int:
        encoded = encode_once()
        with _naming_damage(connection, id), _writing(connection, name):
            head = version_2.find_head(connection, name)
            length = head.length if head else 0
            if expected_length is not None and length != expected_length:
                raise ConflictError(
                    f"conversation {excerpt(id)} has {length} entries, "
                    f"not the expected {expected_length}; load it again"
                )
            version_2.append(connection, name, head, batch, encoded)
        return length + len(batch)

    return write


def load(id: str, start: int) -> Operation[list[Entry]]:
    name = _id_bytes(id)
    _check_count("start", start)

    def read(connection: Connection) -> list[Entry]:
        with _naming_damage(connection, id):
            head, rows = _look_up(connection, name, start)
            # Decoded after the transaction, which SQLite's writers wait for.
            return from_rows(rows, head.generation, start, head.length) if head else []

    return read


def length(id: str) -> Operation[int]:
    name = _id_bytes(id)

    def read(connection: Connection) -> int:
        with _naming_damage(connection, id):
            head, _ = _look_up(connection, name, None)
        return head.length if head else 0

    return read


def fork(id: str, new_id: str, length: int | None) -> Operation[int]:
    name, new_name = _id_bytes(id), _id_bytes(new_id)
    if length is not None:
        _check_count("length", length)

    def write(connection: Connection) -> int:
        with _naming_damage(connection, id), _writing(connection, name, new_name):
            with _naming_damage(connection, new_id):
                if version_2.find_head(connection, new_name):
                    raise ConflictError(f"conversation {excerpt(new_id)} already exists")
            find = version_2.find_head if length is None else version_2.salvage_head
            source = find(connection, name)
            available = source.length if source else 0
            wanted = available if length is None else length
            if length is None and not source:
                raise StorageError(f"there is no conversation {excerpt(id)}")
            if wanted > available:
                raise StorageError(
                    f"conversation {excerpt(id)} has {available} entries, fewer than {wanted}"
                )
            if source and wanted:
                version_2.copy(connection, source._replace(length=wanted), new_name)
        return wanted

    return write


def conversations(prefix: str, limit: int | None, newest_first: bool) -> Operation[list[str]]:
    if limit is not None:
        _check_count("limit", limit)
    if type(newest_first) is not bool:
        raise ArgumentError(f"newest_first must be True or False, not {excerpt(newest_first)}")
    listing = Listing(_id_bytes(prefix, "prefix"), limit, newest_first)

    def read(connection: Connection) -> list[str]:
        with _reading(connection) as reader:
            return reader.list_ids(connection, listing)

    return read


def delete(id: str) -> Operation[bool]:
    name = _id_bytes(id)

    def write(connection: Connection) -> bool:
        with _writing(connection, name):
            return version_2.delete(connection, name)

    return write


def backup(path: Location) -> Operation[None]:
    target = backup_file_at(path)

    def read(connection: Connection) -> None:
        connection.begin_read()
        version_of(connection)  # The first read is what takes the lock.
        connection.back_up(target)

    return read


def _look_up(connection: Connection, id: bytes, start: int | None) -> version_2.Found:
    if found := version_2.read_at_once(connection, id, start):
        return found
    with _reading(connection) as reader:
        head = reader.find_head(connection, id)
        rows = reader.fetch_rows(connection, head, start) if head and start is not None else []
    return head, rows


@contextmanager
def _reading(connection: Connection) -> Iterator[_Reader]:
    connection.begin_read()
    yield version_1 if version_of(connection) == 1 else version_2
    connection.commit()


@contextmanager
def _writing(connection: Connection, *ids: bytes) -> Iterator[None]:
    keys = [key_of(id) for id in ids]
    connection.begin_write(keys)
    while version_of(connection) == 1:
        connection.commit()
        migrate(connection)
        connection.begin_write(keys)
    yield
    connection.deadline.claim_commit()
    connection.commit()


@contextmanager
def _naming_damage(connection: Connection, id: str) -> Iterator[None]:
    try:
        yield
    except Damage as damage:
        where = f"{connection.database.name}, conversation {excerpt(id)}"
        raise StorageError(f"{where}: {damage}") from None


def _id_bytes(id: str, what: str = "a conversation id") -> bytes:
    # Bytes, as neither database takes every string as text.
    if not isinstance(id, str):
        raise ArgumentError(f"{what} must be a string, not {excerpt(id)}")
    return id.encode("utf-8", "surrogatepass")


def _check_count(name: str, count: int) -> None:
    if type(count) is not int or not 0 <= count < 2**63:
        raise ArgumentError(f"{name} must be a non-negative integer, not {excerpt(count)}")
