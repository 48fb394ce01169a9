"""Reads a store of schema version 1 as it is. It has no heads, so they are worked out."""

from __future__ import annotations

from typing import Any

from eventcodec._storage import heads
from eventcodec._storage.database import Connection
from eventcodec._storage.heads import Head, Listing, key_of

NAMES = "SELECT conversation, id FROM eventcodec_conversations"
_ROWS = {
    "postgres": """
        SELECT ?, checksum, data FROM eventcodec_entries
        WHERE conversation = ? AND position >= ? ORDER BY position
    """,
    # The index and the table each have a row's key, and damage shows as a difference.
    "sqlite": """
        SELECT ? * (stored.conversation = listed.conversation), stored.checksum, stored.data
        FROM eventcodec_entries AS listed
        LEFT JOIN eventcodec_entries AS stored ON stored.rowid = listed.rowid
        WHERE listed.conversation = ? AND listed.position >= ? ORDER BY listed.position
    """,
}


def find_head(connection: Connection, id: bytes) -> Head | None:
    """The head that the migration would give a conversation."""
    key = key_of(id)
    last = connection.query(
        "SELECT position FROM eventcodec_entries WHERE conversation = ? "
        "ORDER BY position DESC LIMIT 1",
        key,
    )
    if last:
        return head_for(key, id, last[0][0])
    is_named = connection.query(f"{NAMES} WHERE conversation = ?", key)
    return head_for(key, id, 0) if is_named else None


def fetch_rows(connection: Connection, head: Head, start: int) -> list[Any]:
    return connection.query(_ROWS[connection.dialect], head.generation, head.key, start)


def list_ids(connection: Connection, listing: Listing) -> list[str]:
    names = connection.query(NAMES)
    for key, id in names:
        if type(id) is not bytes or key_of(id) != key:
            raise heads.lost_id(connection, key)
    return listing.choose(head_for(key, id, 0) for key, id in names)


def head_for(key: bytes, id: bytes, last_position: object) -> Head:
    # Every conversation had an entry. The generation is the same before and after the migration.
    length = last_position + 1 if type(last_position) is int and 0 < last_position < 2**62 else 1
    return Head(key, id, int.from_bytes(key[:8]) >> 1, length, changed=0)
