"""A store in a SQLite file.

It uses a rollback journal, so that between writes the one file is the whole store. Version 1 used
a write-ahead log, which is left as it is until the first write.
"""

from __future__ import annotations

import math
import os
import sqlite3
import tempfile
import threading
from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from eventcodec._storage.calls import Busy, Deadline
from eventcodec._storage.database import Connection, Database, closed_on_error, one_line
from eventcodec._storage.file_lock import LOCKED, FileLock
from eventcodec.errors import StorageError

_OLDEST_SQLITE = (3, 12)  # For `synchronous = EXTRA`.
_SETTINGS = (
    "synchronous = EXTRA",  # Deleting the journal is the commit, and FULL does not sync that.
    "fullfsync = ON",  # On macOS, fsync stops at a drive's cache.
    "secure_delete = ON",
    "cell_size_check = ON",
)
_LOG_IN_USE = (
    "the database is locked in write-ahead mode by another connection, such as an older "
    "eventcodec's; close that one, so that the store can be migrated"
)
_PAGES_PER_STEP = 4096

# Closing any descriptor of a file drops every lock that the process has on it, SQLite's too. So
# no thread may open a new file until the thread that made it has closed it.
_creating = threading.Lock()


class SQLiteConnection(Connection):
    dialect = "sqlite"

    def __init__(self, database: SQLite, deadline: Deadline) -> None:
        super().__init__(database, deadline)
        self._path = database.path
        self._lock = FileLock(self._path)
        self._opened = self._file_state()
        self._connection = sqlite3.connect(
            f"{Path(self._path).as_uri()}?{self._options()}" if self._path else ":memory:",
            timeout=0,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        # Damage can turn any value into text, and one such must not fail a whole query.
        self._connection.text_factory = lambda text: text.decode(errors="replace")
        self._has_log = False

    def _options(self) -> str:
        return "mode=rw"

    def configure(self) -> None:
        self._lock.share()
        for setting in _SETTINGS:
            self.execute(f"PRAGMA {setting}")
        self._lock.release()

    def execute(self, statement: str, parameters: Sequence[object] = ()) -> sqlite3.Cursor:
        try:
            return self._connection.execute(statement, parameters)
        except sqlite3.OperationalError as error:
            if _code(error) == sqlite3.SQLITE_BUSY:
                raise Busy(LOCKED) from None
            raise

    def begin_read(self) -> None:
        self._enter()
        self.execute("BEGIN")

    def begin_write(self, keys: Sequence[bytes]) -> None:
        self._enter()
        # Behind another writer, give way at once. Behind readers, keep new ones out for a moment.
        self.execute("BEGIN IMMEDIATE")
        self._look_for_log()
        self.execute("ROLLBACK")
        if self._has_log:
            self._end_log()
        self.execute(f"PRAGMA busy_timeout = {math.ceil(self.deadline.patience() * 1000)}")
        try:
            self.execute("BEGIN EXCLUSIVE")
        finally:
            self.execute("PRAGMA busy_timeout = 0")
        if self._look_for_log():  # An older release has just opened the file.
            raise Busy(_LOG_IN_USE)
        self._lock.own()

    def _enter(self) -> None:
        if self.is_lost():
            raise sqlite3.OperationalError("the file was moved or replaced")
        self._lock.share()

    def _look_for_log(self) -> bool:
        self._has_log = self.query("PRAGMA journal_mode") == [("wal",)]
        return self._has_log

    def _end_log(self) -> None:
        if not os.access(self._path or "", os.W_OK):  # SQLite would report an I/O error.
            raise sqlite3.OperationalError("the file is read-only")
        try:
            self.query("PRAGMA journal_mode = DELETE")
        except Busy:
            raise Busy(_LOG_IN_USE) from None
        self._has_log = False

    def commit(self) -> None:
        self.execute("COMMIT")
        self._lock.release()

    def reset(self) -> bool:
        try:
            self._connection.rollback()
        except sqlite3.Error:
            return False
        self._lock.release()
        # Even an idle connection to a write-ahead log would keep others from migrating.
        return not self._has_log and not self.is_lost()

    def is_lost(self) -> bool:
        return self._file_state() != self._opened

    def _file_state(self) -> object:
        with suppress(OSError):
            return self._path and os.stat(self._path).st_ino
        return None

    def table_names(self, ours: Collection[str]) -> set[str]:
        names = {name for (name,) in self.query("SELECT tbl_name FROM sqlite_master")}
        if not names and self.query("PRAGMA quick_check") != [("ok",)]:
            raise sqlite3.DatabaseError("the file is damaged: it has data, and no tables")
        return names

    def versions(self) -> list[Any]:
        rows = super().versions()
        self._look_for_log()  # Any transaction's first read may find that the mode has changed.
        return rows

    def back_up(self, path: str) -> None:
        try:
            with self.deadline.paused():
                self._copy_to(path)
        except (OSError, sqlite3.Error) as error:
            raise StorageError(
                f"{self.database.name} cannot be backed up to {path!r}: {one_line(error)}"
            ) from None

    def _copy_to(self, path: str) -> None:
        # SQLite would apply a journal or a log that another database left under this name.
        for taken in filter(os.path.lexists, (path, f"{path}-journal", f"{path}-wal")):
            raise FileExistsError(f"{taken!r} exists")
        folder = os.path.dirname(path)
        descriptor, draft = tempfile.mkstemp(prefix=".eventcodec-", dir=folder)
        os.close(descriptor)
        try:
            with closing(sqlite3.connect(draft, isolation_level=None)) as copy:
                for setting in _SETTINGS:
                    copy.execute(f"PRAGMA {setting}")
                self._connection.backup(
                    copy, pages=_PAGES_PER_STEP, progress=lambda *_: self.deadline.check()
                )
                copy.execute("PRAGMA journal_mode = DELETE").fetchall()
            self.commit()
            self.deadline.claim_commit()
            with _creating:
                _create_private(path)  # Claims the name, which `replace` would take from anyone.
                os.replace(draft, path)
            _sync_folder(folder)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft)

    def close(self) -> None:
        self._connection.close()
        self._lock.remove()


class _UnlockedConnection(SQLiteConnection):
    """Reads a write-ahead database in a read-only folder, where SQLite cannot share its locks.

    It serves one call, and what it read counts only if the files stayed the same meanwhile.
    """

    def _options(self) -> str:
        # `immutable` ignores a log, and without it SQLite needs to find one.
        if not _size_and_time(f"{self._path}-wal")[0]:
            return "immutable=1"
        return f"mode=ro&vfs={'win32' if os.name == 'nt' else 'unix'}-none"

    def configure(self) -> None:
        self.execute("PRAGMA locking_mode = EXCLUSIVE")  # Keeps the log's index in memory.

    def begin_write(self, keys: Sequence[bytes]) -> None:
        raise sqlite3.OperationalError("its folder is read-only")

    def commit(self) -> None:
        super().commit()
        if self.is_lost():
            raise Busy("the database keeps changing")

    def reset(self) -> bool:
        return False

    def _enter(self) -> None:
        pass

    def _file_state(self) -> object:
        return [_size_and_time(f"{self._path}{suffix}") for suffix in ("", "-wal")]


class SQLite(Database):
    # A damaged length makes SQLite ask for more memory than there is.
    errors = (sqlite3.Error, OSError, OverflowError, UnicodeError, MemoryError)
    max_connections = 1  # There is one writer at a time, and calls queue better than they poll.

    def __init__(self, path: str | None) -> None:
        self.path = path
        self.in_memory = path is None
        self.name = f"SQLite database {path or ':memory:'!r}"

    def connect(self, create: bool, deadline: Deadline) -> Connection:
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise StorageError(
                f"a store needs SQLite {'.'.join(map(str, _OLDEST_SQLITE))} or later, "
                f"and this Python has {sqlite3.sqlite_version}"
            )
        if self.path:
            with _creating, suppress(FileExistsError):
                if create:
                    _create_private(self.path)
            if os.path.getsize(self.path) == 1:  # SQLite takes this for empty, and overwrites it.
                raise sqlite3.DatabaseError("file is not a database")
        try:
            return _configured(SQLiteConnection(self, deadline))
        except sqlite3.OperationalError as error:
            if not self._cannot_share_log(error):
                raise
        return _configured(_UnlockedConnection(self, deadline))

    def _cannot_share_log(self, error: sqlite3.Error) -> bool:
        return (
            _code(error) in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)
            and not os.access(os.path.dirname(self.path or ""), os.W_OK)
            # A journal is a crashed write, which only a writer can undo.
            and not _size_and_time(f"{self.path}-journal")[0]
        )


def _configured(connection: SQLiteConnection) -> Connection:
    with closed_on_error(connection):
        connection.configure()
    return connection


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _size_and_time(path: str) -> tuple[int, int]:
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return 0, 0
    return status.st_size, status.st_mtime_ns


def _create_private(path: str) -> None:
    # SQLite would let everyone read it. Its journal takes the mode of this file.
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))


def _sync_folder(folder: str) -> None:
    with suppress(OSError):  # Windows and some file systems cannot.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
