"""Stores of schema version 1: reading them as they are, and migrating them for a write.

Version 1 has no heads, and its rows do not say whose they are. In SQLite a table and its index are
separate copies of a row's key, though, and comparing them shows damage that version 1 overlooked.
"""

from __future__ import annotations

from typing import Any

from eventcodec.errors import StorageError
from eventcodec.storage import heads
from eventcodec.storage.database import Connection, one_line
from eventcodec.storage.heads import LOST_ID, Head, Listing, key_of
from eventcodec.storage.schema import SCHEMA_LOCK, TABLES, VERSION, create_tables, version_of

_NAMES = "SELECT conversation, id FROM eventcodec_conversations"
_EXTENTS = """
    SELECT conversation, min(position), max(position) FROM eventcodec_entries {hint}
    GROUP BY conversation
"""
_ROWS = {
    "postgres": """
        SELECT ?, checksum, data FROM eventcodec_entries
        WHERE conversation = ? AND position >= ? ORDER BY position
    """,
    "sqlite": """
        SELECT ? * (stored.conversation = listed.conversation), stored.checksum, stored.data
        FROM eventcodec_entries AS listed
        LEFT JOIN eventcodec_entries AS stored ON stored.rowid = listed.rowid
        WHERE listed.conversation = ? AND listed.position >= ? ORDER BY listed.position
    """,
}

# Checksums are copied and never computed, so a damaged row stays damaged. Of two rows that damage
# has given one position, either will do: the position that one of them left is now a gap.
_COPY = """
    INSERT {conflict} INTO eventcodec_rows
    SELECT conversation, position, coalesce(
        (SELECT generation FROM eventcodec_heads WHERE conversation = entries.conversation), 0
    ), checksum, data FROM eventcodec_entries AS entries
"""

# Whoever could use the old tables can use the new ones.
_PERMISSIONS = """
    SELECT format('ALTER TABLE %I OWNER TO %s', CAST(? AS text), relowner::regrole)
    FROM pg_class WHERE oid = 'eventcodec_entries'::regclass
    UNION ALL
    SELECT format(
        'GRANT %s ON %I TO %s',
        CASE privilege_type WHEN 'INSERT' THEN CAST(? AS text) ELSE privilege_type END,
        CAST(? AS text),
        CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
    ) FROM pg_class, aclexplode(relacl) WHERE oid = 'eventcodec_entries'::regclass
"""


def find_head(connection: Connection, id: bytes) -> Head | None:
    """The head that the migration would give a conversation."""
    key = key_of(id)
    last = connection.query(
        "SELECT position FROM eventcodec_entries WHERE conversation = ? "
        "ORDER BY position DESC LIMIT 1",
        key,
    )
    if last:
        return _head(key, id, last[0][0])
    return _head(key, id, 0) if connection.query(f"{_NAMES} WHERE conversation = ?", key) else None


def fetch_rows(connection: Connection, head: Head, start: int) -> list[Any]:
    return connection.query(_ROWS[connection.dialect], head.generation, head.key, start)


def list_ids(connection: Connection, listing: Listing) -> list[str]:
    names = connection.query(_NAMES)
    for key, id in names:
        if type(id) is not bytes or key_of(id) != key:
            raise heads.lost_id(connection, key)
    return listing.choose(_head(key, id, 0) for key, id in names)


def migrate(connection: Connection) -> None:
    """Move to version 2 in one transaction, unless another process has done so."""
    connection.begin_write([SCHEMA_LOCK])
    try:
        if version_of(connection) == 1:
            _replace_tables(connection)
        else:
            connection.commit()
    except connection.database.errors as error:
        cause = one_line(error)
    else:
        return
    raise StorageError(
        f"{connection.database.name} needs schema version {VERSION} for a write, and cannot be "
        f"migrated: {cause}. Nothing is lost, and it can still be read"
    )


def _replace_tables(connection: Connection) -> None:
    old_tables = TABLES[1]
    is_sqlite = connection.dialect == "sqlite"
    if not is_sqlite:
        # An older release's write either ends before this, or finds its tables gone.
        connection.execute(f"LOCK TABLE eventcodec_schema, {', '.join(old_tables)}")
        connection.execute("SET LOCAL statement_timeout = 0")
    with connection.deadline.paused():
        create_tables(connection)
        heads.insert(connection, _all_heads(connection))
        connection.execute(_COPY.format(conflict="OR IGNORE" if is_sqlite else ""))
        if not is_sqlite:
            _copy_permissions(connection)
        for table in old_tables:
            connection.execute(f"DROP TABLE {table}")
        connection.execute("UPDATE eventcodec_schema SET version = ?", (VERSION,))
        connection.commit()


def _all_heads(connection: Connection) -> list[Head]:
    """A head for each conversation that left a trace, as long as any trace says that it was."""
    listed = stored = connection.query(_EXTENTS.format(hint=""))
    if connection.dialect == "sqlite":
        stored = connection.query(_EXTENTS.format(hint="NOT INDEXED"))
    last: dict[bytes, int] = {}
    for key, _, position in listed + stored:
        last[key] = max(last.get(key, 0), position if type(position) is int else 0)

    # A key that only the table or only its index has is a damaged row's, and no conversation's.
    ids = {key: LOST_ID for key, first, _ in set(listed) & set(stored) if first == 0}
    for key, id in connection.query(_NAMES):
        if type(id) is bytes and (key_of(id) == key or key_of(id) in last):
            ids[key_of(id)] = id
        else:
            ids.setdefault(key, LOST_ID)
    return [_head(key, id, last.get(key, 0)) for key, id in ids.items() if type(key) is bytes]


def _head(key: bytes, id: bytes, last_position: object) -> Head:
    # Every conversation had an entry. The generation is the same before and after the migration.
    length = last_position + 1 if type(last_position) is int and 0 < last_position < 2**62 else 1
    return Head(key, id, int.from_bytes(key[:8]) >> 1, length, changed=0)


def _copy_permissions(connection: Connection) -> None:
    for table in TABLES[VERSION]:
        to_append = "INSERT" if table == "eventcodec_rows" else "INSERT, UPDATE"
        for (statement,) in connection.query(_PERMISSIONS, table, to_append, table):
            connection.execute(statement)
