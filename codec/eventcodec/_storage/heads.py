"""A conversation's head: the record of what its rows must be.

A checksum shows that a head was changed, but not that it is gone. So each is kept in two tables,
and what damage hides in one is still found in the other.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

from zlib_ng.zlib_ng import crc32

from eventcodec._storage.database import Connection, Query
from eventcodec._storage.schema import HEAD_TABLES, INDEXED_BYTES, INDEXED_ID
from eventcodec.errors import StorageError

LOST_ID = b"\xff"
"""Stands for an id that a version 1 store had lost. No UTF-8 has this byte."""

_COLUMNS = "conversation, id, generation, length, changed, checksum"
_FIND = " UNION ALL ".join(
    f"SELECT {_COLUMNS} FROM {table} WHERE conversation = ?" for table in HEAD_TABLES
)
_pack_numbers = struct.Struct(">qqq").pack


class Head(NamedTuple):
    key: bytes
    id: bytes
    generation: int
    """Marks its rows, and differs if the conversation is deleted and begun again."""
    length: int
    changed: int
    """Microseconds since 1970."""

    def checksum(self) -> int:
        numbers = _pack_numbers(self.generation, self.length, self.changed)
        return crc32(self.key + self.id + numbers)


class Listing(NamedTuple):
    """Which conversations to list."""

    prefix: bytes
    limit: int | None
    newest_first: bool

    def choose(self, heads: Iterable[Head]) -> list[str]:
        chosen = [head for head in heads if head.id.startswith(self.prefix)]
        chosen.sort(key=lambda head: (-head.changed if self.newest_first else 0, head.id))
        ids = list(dict.fromkeys(head.id for head in chosen))
        return [str(id, "utf-8", "surrogatepass") for id in ids[: self.limit]]


def key_of(id: bytes) -> bytes:
    # A digest, as PostgreSQL cannot index a long value.
    return sha256(id).digest()[:16]


def find(connection: Connection, key: bytes) -> list[Head | None]:
    return copies_in(connection.execute(*query_for(key)).fetchall(), key)


def query_for(key: bytes) -> Query:
    return _FIND, (key, key)


def copies_in(rows: list[Any], key: bytes) -> list[Head | None]:
    """Each copy of a head that `query_for` found, with `None` for one that is damaged."""
    # Checked under the key that was asked for, as a damaged index can lead to another's head.
    return [_verified((key, *row[1:])) for row in rows]


def insert(connection: Connection, heads: Sequence[Head]) -> None:
    rows = [(*head, head.checksum()) for head in heads]
    for table in HEAD_TABLES:
        connection.insert(table, rows)


def update(connection: Connection, head: Head) -> None:
    for table in HEAD_TABLES:
        connection.execute(
            f"UPDATE {table} SET length = ?, changed = ?, checksum = ? WHERE conversation = ?",
            (head.length, head.changed, head.checksum(), head.key),
        )


def delete(connection: Connection, key: bytes) -> None:
    for table in HEAD_TABLES:
        connection.execute(f"DELETE FROM {table} WHERE conversation = ?", (key,))


def list_ids(connection: Connection, listing: Listing) -> list[str]:
    """The ids, which are right as long as either table is."""
    found = [_select(connection, table, listing) for table in HEAD_TABLES]
    if all(None in heads for heads in found):
        raise StorageError(f"{connection.database.name}: the list of conversations is damaged")
    nameless = f"SELECT conversation FROM eventcodec_heads WHERE {INDEXED_ID} = ? LIMIT 1"
    for (key,) in connection.query(nameless, LOST_ID):
        raise lost_id(connection, key)
    return listing.choose(head for heads in found for head in heads if head)


def lost_id(connection: Connection, key: object) -> StorageError:
    shown = key.hex() if isinstance(key, bytes) else "unknown"
    return StorageError(
        f"{connection.database.name}: the id of a conversation is lost (its key is {shown}); "
        "append to that conversation or delete it"
    )


def _select(connection: Connection, table: str, listing: Listing) -> list[Head | None]:
    clauses = "ORDER BY changed DESC, id" if listing.newest_first else "ORDER BY id"
    parameters: list[object] = []
    if prefix := listing.prefix:
        # Ranges of bytes, as LIKE would give meaning to some characters. The first uses the index.
        clauses = f"WHERE {INDEXED_ID} BETWEEN ? AND ? AND id BETWEEN ? AND ? {clauses}"
        for start in (prefix[:INDEXED_BYTES], prefix):
            parameters += [start, start + b"\xff"]
    if listing.limit is not None:
        clauses += " LIMIT ?"
        parameters.append(listing.limit)
    rows = connection.query(f"SELECT {_COLUMNS} FROM {table} {clauses}", *parameters)
    return [_verified(row) for row in rows]


def _verified(row: Sequence[Any]) -> Head | None:
    head = Head(*row[:-1])
    try:
        return head if head.checksum() == row[-1] else None
    except (TypeError, struct.error):  # SQLite lets any column hold any type.
        return None
