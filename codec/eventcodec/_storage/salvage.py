"""Lets a SQLite file of version 1 migrate though some of its pages are broken.

SQLite refuses to write in a transaction that has met a broken page. So an earlier transaction finds
the rows that can be read, and the migration is given temporary tables of those. They hide the real
tables by having their names, and the real ones stay in the file.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from eventcodec._storage.calls import Busy
from eventcodec._storage.database import Connection

# Each table's key, and its other columns.
_COLUMNS = {
    "eventcodec_conversations": (["conversation"], ["id"]),
    "eventcodec_entries": (["conversation", "position"], ["checksum", "data"]),
}


class _Survey(NamedTuple):
    readable_rowids: set[int]
    unreadable_keys: list[list[Any]]


class Salvage:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        with connection.deadline.paused():
            connection.begin_read()
            self._state = connection.query("PRAGMA data_version")
            self._surveys = {table: self._survey(table) for table in _COLUMNS}
            connection.reset()

    def stand_in(self) -> None:
        """Make the temporary tables, within the migration's transaction."""
        connection = self._connection
        if connection.query("PRAGMA data_version") != self._state:
            raise Busy("the database keeps changing")
        for table, (key, rest) in _COLUMNS.items():
            readable, unreadable = self._surveys[table]
            connection.execute(f"CREATE TEMP TABLE {table} ({', '.join(key + rest)})")
            copy = f"INSERT INTO temp.{table} SELECT * FROM main.{table} WHERE rowid = ?"
            for rowid in readable:
                connection.execute(copy, (rowid,))
            # An empty row fails every check, where no row could pass for a shorter history.
            connection.insert(f"temp.{table}", [key + [b""] * len(rest) for key in unreadable])

    def _survey(self, table: str) -> _Survey:
        key = ", ".join(_COLUMNS[table][0])
        scan = f"SELECT rowid FROM {table} NOT INDEXED"
        listed = self._if_readable(f"SELECT rowid, {key} FROM {table} ORDER BY {key}")
        # With the index broken too, nothing would say what is missing, so that error stands.
        stored = self._if_readable(scan) if listed else self._connection.query(scan)
        readable = {
            rowid
            for rowid in {row[0] for row in listed + stored}
            if self._if_readable(f"SELECT * FROM {table} WHERE rowid = ?", rowid)
        }
        return _Survey(readable, [key for rowid, *key in listed if rowid not in readable])

    def _if_readable(self, statement: str, *parameters: object) -> list[Any]:
        try:
            return self._connection.query(statement, *parameters)
        except self._connection.database.errors as error:
            if not is_broken_file(error):
                raise
        return []


def is_broken_file(error: Exception) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_CORRUPT")
