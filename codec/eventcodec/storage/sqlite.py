"""A store in a SQLite file."""

from __future__ import annotations

import os
import sqlite3
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from eventcodec.errors import ArgumentError, excerpt
from eventcodec.storage.database import Connection, Database, ensure_schema

# Closing any descriptor of a file drops every lock that the process has on it, SQLite's too. So
# no thread may open a new file until the thread that made it has closed it.
_creating = threading.Lock()


class SQLiteConnection(Connection):
    binary_type = "BLOB"

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def execute(self, statement: str, parameters: Sequence[object] = ()) -> sqlite3.Cursor:
        return self._connection.execute(statement, parameters)

    def execute_many(self, statement: str, rows: Sequence[Sequence[object]]) -> None:
        self._connection.executemany(statement, rows)

    def begin(self, keys: Sequence[bytes]) -> None:
        self._connection.execute("BEGIN IMMEDIATE")

    def commit(self) -> None:
        self._connection.execute("COMMIT")

    def reset(self) -> bool:
        try:
            self._connection.rollback()
        except sqlite3.Error:
            return False
        return True

    def table_names(self) -> set[str]:
        return {name for (name,) in self.execute("SELECT tbl_name FROM sqlite_master")}

    def close(self) -> None:
        self._connection.close()


class SQLite(Database):
    errors = (sqlite3.Error, OSError, OverflowError, UnicodeError)
    max_connections = 1  # There is one writer at a time, and threads queue better than they poll.

    def __init__(self, path: str, timeout: float) -> None:
        self.in_memory = path == ":memory:"
        try:
            # Resolved now, so that a later change of directory cannot move the store.
            self._path = path if self.in_memory else os.path.realpath(os.path.expanduser(path))
        except ValueError:
            raise ArgumentError(f"{excerpt(path)} cannot be the name of a file") from None
        self._timeout = timeout
        self.name = f"SQLite database {self._path!r}"

    def connect(self, create: bool) -> Connection:
        address = self._path if self.in_memory else self._file_uri(create)
        connection = SQLiteConnection(
            sqlite3.connect(
                address,
                timeout=self._timeout,
                isolation_level=None,
                check_same_thread=False,
                uri=True,
            )
        )
        try:
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute("PRAGMA fullfsync = ON")  # On macOS, fsync stops at a drive's cache.
            ensure_schema(connection, self.name, create)
            self._use_write_ahead_log(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _file_uri(self, create: bool) -> str:
        # SQLite would let everyone read it. Its journal and log take the mode of this file.
        with _creating, suppress(FileExistsError):
            if create:
                os.close(os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
        if os.path.getsize(self._path) == 1:  # SQLite takes this for empty, and overwrites it.
            raise sqlite3.DatabaseError("file is not a database")
        return Path(self._path).as_uri() + "?mode=rw"

    def _use_write_ahead_log(self, connection: Connection) -> None:
        # This statement fails at once when the file is busy, whatever the connection's timeout.
        deadline = time.monotonic() + self._timeout
        while True:
            try:
                connection.execute("PRAGMA journal_mode = WAL").fetchall()
                return
            except sqlite3.OperationalError as error:
                code = error.sqlite_errorcode & 0xFF
                if code == sqlite3.SQLITE_READONLY:  # Such as a backup, which can still be read.
                    return
                if code != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
            time.sleep(0.005)
