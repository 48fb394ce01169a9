"""A store in a PostgreSQL database."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Collection, Generator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import psycopg
from psycopg.conninfo import conninfo_to_dict

from eventcodec._storage.calls import OUTCOME_UNKNOWN, Busy, Deadline, Expired
from eventcodec._storage.database import Connection, Database, Query, closed_on_error
from eventcodec.errors import ArgumentError, StorageError

T = TypeVar("T")

# Settings last for one transaction, so they hold behind a pooler such as PgBouncer. A machine that
# vanishes must not keep its locks.
_BEGIN = """
    BEGIN ISOLATION LEVEL {isolation};
    SET LOCAL search_path = {schema};
    SET LOCAL lock_timeout = {milliseconds};
    SET LOCAL idle_in_transaction_session_timeout = '60s';
"""
_PREPARE_WRITE = """
    SELECT set_config('synchronous_commit', 'on', true)
        WHERE current_setting('synchronous_commit') = 'off';
    SELECT current_setting('transaction_read_only') = 'on', {locks}
"""
# The lock comes first, as a query fixes what the transaction sees before it waits for a migration.
_VERSIONS = """
    LOCK TABLE eventcodec_schema IN ACCESS SHARE MODE; SELECT version FROM eventcodec_schema
"""
# Several statements in one message give text, which is slow for much data, unless from a cursor.
_READ_AT_ONCE = """
    {begin} {versions}; {small};
    DECLARE bulk BINARY NO SCROLL CURSOR FOR {large}; FETCH ALL FROM bulk; COMMIT
"""
_READING = "REPEATABLE READ, READ ONLY"
_SEARCH_PATH = """
    SELECT current_setting('search_path'), current_user, current_schemas(false)::text[]
"""
_TABLES = """
    SELECT nspname, relname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE nspname = ANY(?) AND relname = ANY(?)
"""
_SCHEMA_NAME = re.compile(r'"((?:[^"]|"")*)"|([^\s,]+)')

# Without these, an idle connection to a server that has vanished looks sound for hours.
_NETWORK_DEFAULTS = {"keepalives_idle": 30, "keepalives_interval": 10, "tcp_user_timeout": 60_000}


class _Driver(psycopg.Connection[Any]):
    """psycopg's connection, which stops waiting for the server when its call is given up."""

    deadline: Deadline

    def wait(self, gen: Generator[Any, Any, T], *arguments: Any, **options: Any) -> T:
        try:
            return super().wait(self._until_deadline(gen), *arguments, **options)
        except Expired:
            self.close()
            raise

    def _until_deadline(self, steps: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
        # psycopg resumes this when the socket is ready, and ten times a second while it is not.
        ready = None
        try:
            while True:
                ready = yield steps.send(ready)
                self.deadline.check()
        except StopIteration as stop:
            result: T = stop.value
            return result


class PostgresConnection(Connection):
    dialect = "postgres"

    def __init__(self, database: Database, deadline: Deadline, driver: _Driver) -> None:
        super().__init__(database, deadline)
        self._driver = driver
        self._schemas: list[str] = []
        self._last_versions: list[Any] = []

    def choose_schema(self) -> None:
        ((setting, user, self._schemas),) = self.query(_SEARCH_PATH)
        # PostgreSQL skips a schema that is not there, and would put two stores in the next one.
        for quoted, plain in _SCHEMA_NAME.findall(setting):
            name = quoted.replace('""', '"') or _folded(plain)
            if self._schemas[:1] == [user if name == "$user" else name]:
                return
            if name != "$user":
                raise StorageError(
                    f"{self.database.name}: the schema {name!r} is first in the search path, and "
                    "does not exist or may not be used; create it, or take it out of the path"
                )
        raise StorageError(f"{self.database.name}: the search path has no schema that exists")

    def execute(self, statement: str, parameters: Sequence[object] = ()) -> psycopg.Cursor[Any]:
        self._driver.deadline = self.deadline
        try:
            if not parameters:  # Only then may there be several statements.
                return self._driver.execute(statement)
            marked = statement.replace("%", "%%").replace("?", "%s")
            return self._driver.execute(marked, parameters, binary=True)
        except (psycopg.errors.LockNotAvailable, psycopg.errors.DeadlockDetected):
            raise Busy("a table or a row is locked") from None

    def _results(self, statements: str) -> list[list[Any]]:
        """The rows of each statement that is a query."""
        cursor, results = self.execute(statements), []
        while True:
            if cursor.pgresult and cursor.pgresult.nfields:
                results.append(cursor.fetchall())
            if not cursor.nextset():
                return results

    def query_each(self, queries: Sequence[Query]) -> list[list[Any]]:
        return self._results(";".join(map(_with_literals, queries)))

    def read_at_once(self, version: int, queries: Sequence[Query]) -> list[list[Any]] | None:
        if self._last_versions != [(version,)]:  # Trying would put an error in the server's log.
            return None
        *small, large = map(_with_literals, queries)
        statements = _READ_AT_ONCE.format(
            begin=self._begin(_READING), versions=_VERSIONS, small=";".join(small), large=large
        )
        try:
            versions, *results = self._results(statements)
        except psycopg.ProgrammingError:  # The tables may now be another version's.
            self._driver.rollback()
            return None
        return results if versions == [(version,)] else None

    def _begin(self, isolation: str) -> str:
        return _BEGIN.format(
            isolation=isolation,
            schema='"{}"'.format(self._schemas[0].replace('"', '""')),
            milliseconds=max(1, math.ceil(self.deadline.patience() * 1000)),
        )

    def begin_read(self) -> None:
        self.execute(self._begin(_READING))

    def begin_write(self, keys: Sequence[bytes]) -> None:
        numbers = sorted(int.from_bytes(key[:8], signed=True) for key in keys)
        locks = " AND ".join(f"pg_try_advisory_xact_lock({number})" for number in numbers)
        # Each statement must see what the lock's last holder wrote.
        statements = self._begin("READ COMMITTED") + _PREPARE_WRITE.format(locks=locks)
        ((is_read_only, has_locks),) = self._results(statements)[-1]
        if is_read_only:
            self.close()  # After a failover, a new connection finds the new primary.
            raise psycopg.OperationalError("the server is read-only")
        if not has_locks:
            raise Busy("the conversation is locked by another writer")

    def commit(self) -> None:
        try:
            self.execute("COMMIT")
        except psycopg.Error:
            if not self.is_lost() or not self.deadline.is_committing():
                raise
        else:
            return
        # Not the driver's error, after which the write would be tried again.
        raise StorageError(
            f"the connection to PostgreSQL was lost during a commit, {OUTCOME_UNKNOWN}"
        )

    def reset(self) -> bool:
        try:
            self._driver.rollback()
        except (psycopg.Error, Expired):
            return False
        return True

    def is_lost(self) -> bool:
        return self._driver.closed

    def table_names(self, ours: Collection[str]) -> set[str]:
        # The application's own tables may share the schema.
        found, first = self.query(_TABLES, self._schemas, list(ours)), self._schemas[0]
        names = {table for schema, table in found if schema == first}
        if found and not names:
            later = min((schema for schema, _ in found), key=self._schemas.index)
            raise StorageError(
                f"{self.database.name} has no store in {first!r}, the first schema of the search "
                f"path, but has one in {later!r}; set the search path to {later!r} to use that "
                f"store, or to {first!r} alone to begin a new one"
            )
        return names

    def versions(self) -> list[Any]:
        (self._last_versions,) = self._results(_VERSIONS)
        return self._last_versions

    def close(self) -> None:
        self._driver.close()


class Postgres(Database):
    errors = (psycopg.Error, OSError, UnicodeError)
    max_connections = 8

    def __init__(self, url: str, timeout: float) -> None:
        given = _parse_url(url)
        hosts = given.get("host", os.environ.get("PGHOST", "")).count(",") + 1
        self._options: dict[str, Any] = {
            # Each host gets its share of the time, or a silent one would hide the next.
            "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", math.ceil(timeout / hosts)),
            **_NETWORK_DEFAULTS,
            **given,
            "client_encoding": "UTF8",
        }
        chosen = "target_session_attrs" in given or "PGTARGETSESSIONATTRS" in os.environ
        self._seeks_primary = hosts > 1 and not chosen
        host = ":".join(given[part] for part in ("host", "port") if part in given)
        address = f"{host}/{given.get('dbname', '')}"
        self.name = f"PostgreSQL database {address!r}"

    def connect(self, create: bool, deadline: Deadline) -> Connection:
        connection = PostgresConnection(self, deadline, self._reach_server())
        with closed_on_error(connection):
            connection.choose_schema()
        return connection

    def _reach_server(self) -> _Driver:
        options = {"autocommit": True, "prepare_threshold": None, **self._options}
        if self._seeks_primary:  # libpq takes the first host that answers, even a demoted one.
            with suppress(psycopg.OperationalError):
                return _Driver.connect(**options, target_session_attrs="read-write")
        return _Driver.connect(**options)


def _with_literals(query: Query) -> str:
    statement, parameters = query
    literals = (
        f"decode('{value.hex()}', 'hex')" if isinstance(value, bytes) else f"{value:d}"
        for value in parameters
    )
    return statement.replace("?", "{}").format(*literals)


def _folded(name: str) -> str:
    """An unquoted name as PostgreSQL reads it, with only ASCII letters in lower case."""
    return name.encode().lower().decode()


def _parse_url(url: str) -> dict[str, Any]:
    """The URL's options. Refuses one where part of a password could be taken for something else."""
    # libpq ends the user and password at the first "@", and sees neither if a "/" comes first.
    rest = url.partition("://")[2]
    address = re.sub(r"^[^@/]*@", "", rest)
    user = rest.removesuffix(address)
    misplaced = "@" in address.partition("?")[0] or re.search(r"\?.*password=", user)
    if not misplaced and "\0" not in url:
        with suppress(psycopg.Error, UnicodeError):  # Their messages quote the URL.
            options = conninfo_to_dict(url)
            if re.fullmatch(r"[0-9,]*", str(options.get("port", ""))):
                return options
    raise ArgumentError(
        "the PostgreSQL URL is malformed (it is not shown, as it may hold a password); write "
        "postgresql://user:password@host:port/database?option=value, with libpq's option names, "
        "and percent-encode any @ / ? & = % or space within a part"
    )
