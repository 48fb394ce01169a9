"""The store's tables: making them, and telling which version a database has."""

from __future__ import annotations

from eventcodec._storage.database import Connection
from eventcodec.errors import StorageError, excerpt

VERSION = 2

HEAD_TABLES = ("eventcodec_heads", "eventcodec_head_copies")
TABLES = {
    1: ("eventcodec_conversations", "eventcodec_entries"),
    2: (*HEAD_TABLES, "eventcodec_rows"),
}

SCHEMA_LOCK = b"eventcodec_schema"

INDEXED_BYTES = 256  # PostgreSQL cannot index a long value.
INDEXED_ID = f"substr(id, 1, {INDEXED_BYTES})"

_ALL_TABLES = ("eventcodec_schema", *TABLES[1], *TABLES[2])
_HEAD_COLUMNS = """
    conversation {binary} NOT NULL PRIMARY KEY, id {binary} NOT NULL, generation BIGINT NOT NULL,
    length BIGINT NOT NULL, changed BIGINT NOT NULL, checksum BIGINT NOT NULL
"""
_ROW_COLUMNS = """
    conversation {binary} NOT NULL, position BIGINT NOT NULL, generation BIGINT NOT NULL,
    checksum BIGINT NOT NULL, data {binary} NOT NULL, PRIMARY KEY (conversation, position)
"""


def ensure_schema(connection: Connection, create: bool) -> None:
    """Create the tables in an empty database. Refuse, untouched, one that we cannot read."""
    name = connection.database.name
    connection.begin_read()
    tables = connection.table_names(_ALL_TABLES)
    if not tables:
        if not create:
            raise StorageError(f"{name} has no eventcodec store in it")
        connection.commit()
        connection.begin_write([SCHEMA_LOCK])
        if not connection.table_names(_ALL_TABLES):  # Another process may have won the lock first.
            connection.execute("CREATE TABLE eventcodec_schema (version INTEGER NOT NULL)")
            connection.insert("eventcodec_schema", [(VERSION,)])
            create_tables(connection)
        connection.commit()
        ensure_schema(connection, create=False)
        return
    if "eventcodec_schema" not in tables:
        raise StorageError(
            f"{name} is not an eventcodec store: it has the table {excerpt(min(tables))}, "
            "and no eventcodec_schema"
        )
    if missing := set(TABLES[version_of(connection)]) - tables:
        raise StorageError(f"{name} is damaged: the table {min(missing)} is missing")
    connection.commit()


def create_tables(connection: Connection) -> None:
    binary = "BLOB" if connection.dialect == "sqlite" else "BYTEA"
    for table in HEAD_TABLES:
        connection.execute(f"CREATE TABLE {table} ({_HEAD_COLUMNS.format(binary=binary)})")
        connection.execute(f"CREATE INDEX {table}_by_id ON {table} ({INDEXED_ID})")
    connection.execute(f"CREATE TABLE eventcodec_rows ({_ROW_COLUMNS.format(binary=binary)})")


def version_of(connection: Connection) -> int:
    """Every transaction asks, as another process may have migrated the store since the last."""
    rows, name = connection.versions(), connection.database.name
    version = rows[0][0] if len(rows) == 1 else None
    if type(version) is not int or version < 1:
        raise StorageError(f"{name} is damaged: eventcodec_schema does not hold one version")
    if version > VERSION:
        raise StorageError(
            f"{name} has schema version {version}, "
            f"and this release reads up to version {VERSION}; upgrade eventcodec"
        )
    return version
