"""A store in a PostgreSQL database."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from eventcodec.errors import ArgumentError, StorageError
from eventcodec.storage.database import TABLES, Connection, Database, ensure_schema

# Settings last for one transaction, so they hold behind a pooler such as PgBouncer. Each statement
# must see what the lock's last holder wrote, and a machine that vanishes must not keep its locks.
_BEGIN = """
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL lock_timeout = {milliseconds};
    SET LOCAL idle_in_transaction_session_timeout = '60s';
    SELECT set_config('synchronous_commit', 'on', true)
        WHERE current_setting('synchronous_commit') = 'off';
"""

# Without these, a call to a server that has vanished waits for many minutes.
_NETWORK_DEFAULTS = {"keepalives_idle": 30, "keepalives_interval": 10, "tcp_user_timeout": 60_000}


class PostgresConnection(Connection):
    binary_type = "BYTEA"

    def __init__(self, connection: psycopg.Connection[Any], timeout: float) -> None:
        self._connection = connection
        self._begin = _BEGIN.format(milliseconds=math.ceil(timeout * 1000))

    def execute(self, statement: str, parameters: Sequence[object] = ()) -> psycopg.Cursor[Any]:
        return self._connection.execute(statement.replace("?", "%s"), parameters, binary=True)

    def execute_many(self, statement: str, rows: Sequence[Sequence[object]]) -> None:
        self._connection.cursor().executemany(statement.replace("?", "%s"), rows)

    def begin(self, keys: Sequence[bytes]) -> None:
        # Locks are taken in one order, so that two forks cannot deadlock.
        numbers = sorted(int.from_bytes(key[:8], signed=True) for key in keys)
        locks = "".join(f"SELECT pg_advisory_xact_lock({number});" for number in numbers)
        self._connection.execute(self._begin + locks)

    def commit(self) -> None:
        try:
            self._connection.commit()
        except psycopg.Error:
            if not self._connection.closed:
                raise
        else:
            return
        # Not the driver's error, after which the write would be tried again.
        raise StorageError(
            "the connection to PostgreSQL was lost during a commit, so the write may or may not "
            "be stored; check the conversation's length before trying again"
        )

    def reset(self) -> bool:
        try:
            self._connection.rollback()
        except psycopg.Error:
            return False
        return True

    def table_names(self) -> set[str]:
        # The application's own tables may share the database.
        query = "SELECT relname FROM pg_class WHERE relname = ANY(?) AND pg_table_is_visible(oid)"
        return {name for (name,) in self.execute(query, (list(TABLES),))}

    def close(self) -> None:
        self._connection.close()


class Postgres(Database):
    errors = (psycopg.Error, OSError, UnicodeError)
    max_connections = 8

    def __init__(self, url: str, timeout: float) -> None:
        given = _parse_url(url)
        self._timeout = timeout
        self._options: dict[str, Any] = {
            "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", math.ceil(timeout)),
            **_NETWORK_DEFAULTS,
            **given,
            "client_encoding": "UTF8",
        }
        host = ":".join(given[part] for part in ("host", "port") if part in given)
        address = f"{host}/{given.get('dbname', '')}"
        self.name = f"PostgreSQL database {address!r}"

    def connect(self, create: bool) -> Connection:
        connection = PostgresConnection(
            psycopg.connect(autocommit=True, prepare_threshold=None, **self._options), self._timeout
        )
        try:
            ensure_schema(connection, self.name, create)
        except BaseException:
            connection.close()
            raise
        return connection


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
