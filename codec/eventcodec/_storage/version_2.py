"""Stores of schema version 2: a conversation's head and rows, checked against each other."""

from __future__ import annotations

import os
import time
from typing import Any

from eventcodec._storage import heads
from eventcodec._storage.database import Connection, Query
from eventcodec._storage.heads import Head, key_of
from eventcodec._storage.heads import list_ids as list_ids
from eventcodec._storage.rows import Damage, from_rows, to_rows
from eventcodec._storage.schema import VERSION
from eventcodec.message import Entry

Found = tuple[Head | None, list[Any]]
"""A conversation's head, and the rows that were asked for."""

_NO_END = 2**63 - 1
_LAST = """
    SELECT position, generation FROM eventcodec_rows WHERE conversation = ?
    ORDER BY position DESC LIMIT 1
"""
_FETCH = """
    SELECT generation, checksum, data FROM eventcodec_rows
    WHERE conversation = ? AND position BETWEEN ? AND ? ORDER BY position
"""
_COPY = """
    INSERT INTO eventcodec_rows SELECT ?, position, ?, checksum, data FROM eventcodec_rows
    WHERE conversation = ? AND position BETWEEN 0 AND ?
"""


def find_head(connection: Connection, id: bytes) -> Head | None:
    """A conversation's head, or `None` if it left no trace. It costs the same at any length."""
    key = key_of(id)
    copies, last = connection.query_each(_head_queries(key))
    head = _agreed_head(key, copies, last)
    if head and not _ends_at(head, last):
        # Reading it all names the first entry that is wrong.
        from_rows(fetch_rows(connection, head, 0), head.generation, 0, head.length)
        raise Damage(f"entry {head.length - 1} is out of place")
    return head


def read_at_once(connection: Connection, id: bytes, start: int | None) -> Found | None:
    """`find_head`, and `fetch_rows` if there is a `start`, in one exchange with the database.

    Gives `None` where that takes more: for another version of the schema, or to name damage.
    """
    key = key_of(id)
    queries = _head_queries(key)
    if start is not None:
        queries.append((_FETCH, (key, start, _NO_END)))
    if (results := connection.read_at_once(VERSION, queries)) is None:
        return None
    copies, last, *rows = results
    head = _agreed_head(key, copies, last)
    if head and not _ends_at(head, last):
        return None
    return head, rows[0] if rows else []


def _head_queries(key: bytes) -> list[Query]:
    return [heads.query_for(key), (_LAST, (key,))]


def _agreed_head(key: bytes, copies: list[Any], last: list[Any]) -> Head | None:
    match heads.copies_in(copies, key):
        case [] if not last:
            return None
        case [Head() as head, copy] if head == copy:
            return head
    raise Damage("the record of its length is missing or was changed")


def _ends_at(head: Head, last: list[Any]) -> bool:
    return last == [(head.length - 1, head.generation)]


def salvage_head(connection: Connection, id: bytes) -> Head | None:
    """As much of a head as damage has left, for reading the entries that precede the damage."""
    key = key_of(id)
    for head in filter(None, heads.find(connection, key)):
        return head
    for position, generation in connection.query(_LAST, key):
        if type(position) is int:
            return Head(key, id, generation, position + 1, changed=0)
    return find_head(connection, id)


def fetch_rows(connection: Connection, head: Head, start: int) -> list[Any]:
    return connection.query(_FETCH, head.key, start, head.length - 1)


def append(
    connection: Connection, id: bytes, old: Head | None, entries: list[Entry], encoded: list[bytes]
) -> None:
    start = old.length if old else 0
    head = _changed(id, old, start + len(entries))
    if old and old.id != id:  # Its id was lost, and here it is.
        heads.delete(connection, head.key)
        heads.insert(connection, [head])
    elif entries and old:
        heads.update(connection, head)
    elif entries:
        heads.insert(connection, [head])
    rows = to_rows(head.key, head.generation, start, entries, encoded)
    connection.insert("eventcodec_rows", rows)


def copy(connection: Connection, source: Head, new_id: bytes) -> None:
    """Begin a conversation with the entries that `source` counts, if every one can be read."""
    from_rows(fetch_rows(connection, source, 0), source.generation, 0, source.length)
    head = _changed(new_id, None, source.length)
    heads.insert(connection, [head])
    connection.execute(_COPY, (head.key, head.generation, source.key, source.length - 1))


def delete(connection: Connection, id: bytes) -> bool:
    """Remove every trace of a conversation, damaged or not, and say whether there was any."""
    key = key_of(id)
    had_head = bool(heads.find(connection, key))
    heads.delete(connection, key)
    rows = connection.execute("DELETE FROM eventcodec_rows WHERE conversation = ?", (key,))
    return had_head or rows.rowcount > 0


def _changed(id: bytes, old: Head | None, length: int) -> Head:
    now = time.time_ns() // 1000
    if old:
        return Head(old.key, id, old.generation, length, max(now, old.changed + 1))
    return Head(key_of(id), id, int.from_bytes(os.urandom(8)) >> 1, length, now)
