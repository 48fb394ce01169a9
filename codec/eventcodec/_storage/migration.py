"""From schema version 1 to 2, in one transaction, with whatever is damaged left damaged.

A row of version 1 does not say whose it is, nor a conversation how long. But in SQLite a table and
its index are separate copies of each row's key, and comparing them shows what one has lost.
"""

from __future__ import annotations

from eventcodec._storage import heads
from eventcodec._storage.database import Connection, one_line
from eventcodec._storage.heads import LOST_ID, Head, key_of
from eventcodec._storage.salvage import Salvage, is_broken_file
from eventcodec._storage.schema import SCHEMA_LOCK, TABLES, VERSION, create_tables, version_of
from eventcodec._storage.version_1 import NAMES, head_for
from eventcodec.errors import StorageError

_EXTENTS = """
    SELECT conversation, min(position), max(position) FROM eventcodec_entries {hint}
    GROUP BY conversation
"""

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


def migrate(connection: Connection) -> None:
    """Move to version 2, unless another process has done so."""
    try:
        try:
            _migrate(connection, None)
        except connection.database.errors as error:
            if not is_broken_file(error):
                raise
            connection.reset()
            _migrate(connection, Salvage(connection))
    except connection.database.errors as error:
        cause = one_line(error)
    else:
        return
    raise StorageError(
        f"{connection.database.name} needs schema version {VERSION} for a write, and cannot be "
        f"migrated: {cause}. Nothing is lost, and it can still be read"
    )


def _migrate(connection: Connection, salvage: Salvage | None) -> None:
    connection.begin_write([SCHEMA_LOCK])
    if version_of(connection) != 1:
        connection.commit()
        return
    if connection.dialect == "postgres":
        # An older release's write either ends before this, or finds its tables gone.
        connection.execute(f"LOCK TABLE eventcodec_schema, {', '.join(TABLES[1])}")
        connection.execute("SET LOCAL statement_timeout = 0")
        # Rows that a policy hid would be left out of the copy, and dropped. This makes it an error.
        connection.execute("SET LOCAL row_security = off")
    with connection.deadline.paused():
        if salvage:
            salvage.stand_in()
        _replace_tables(connection)
        connection.commit()


def _replace_tables(connection: Connection) -> None:
    is_sqlite = connection.dialect == "sqlite"
    create_tables(connection)
    heads.insert(connection, _all_heads(connection))
    connection.execute(_COPY.format(conflict="OR IGNORE" if is_sqlite else ""))
    if not is_sqlite:
        _copy_permissions(connection)
    for table in TABLES[1]:
        connection.execute(f"DROP TABLE {table}")
    connection.execute("UPDATE eventcodec_schema SET version = ?", (VERSION,))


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
    for key, id in connection.query(NAMES):
        if type(id) is bytes and (key_of(id) == key or key_of(id) in last):
            ids[key_of(id)] = id
        else:
            ids.setdefault(key, LOST_ID)
    return [head_for(key, id, last.get(key, 0)) for key, id in ids.items() if type(key) is bytes]


def _copy_permissions(connection: Connection) -> None:
    for table in TABLES[VERSION]:
        to_append = "INSERT" if table == "eventcodec_rows" else "INSERT, UPDATE"
        for (statement,) in connection.query(_PERMISSIONS, table, to_append, table):
            connection.execute(statement)
