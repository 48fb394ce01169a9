"""What the store needs from a database, and the tables that it keeps in each."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from eventcodec.errors import StorageError, excerpt

SCHEMA_VERSION = 1

TABLES = {
    "eventcodec_schema": "version INTEGER NOT NULL",
    "eventcodec_conversations": "conversation {binary} NOT NULL PRIMARY KEY, id {binary} NOT NULL",
    "eventcodec_entries": (
        "conversation {binary} NOT NULL, position BIGINT NOT NULL, checksum BIGINT NOT NULL, "
        "data {binary} NOT NULL, PRIMARY KEY (conversation, position)"
    ),
}

_SCHEMA_LOCK = b"eventcodec_schema"


class Connection(ABC):
    """One connection, used by one thread at a time. Statements mark parameters with `?`."""

    binary_type: ClassVar[str]

    @abstractmethod
    def execute(self, statement: str, parameters: Sequence[object] = ()) -> Any:
        """Run a statement, and give its DB-API cursor. Outside `begin` it commits by itself."""

    @abstractmethod
    def execute_many(self, statement: str, rows: Sequence[Sequence[object]]) -> None:
        """Run a statement once for each row."""

    @abstractmethod
    def begin(self, keys: Sequence[bytes]) -> None:
        """Start a transaction that excludes every other writer of these conversations."""

    @abstractmethod
    def commit(self) -> None:
        """End the transaction durably."""

    @abstractmethod
    def reset(self) -> bool:
        """Roll back any transaction, and say whether the connection still works."""

    @abstractmethod
    def table_names(self) -> set[str]:
        """The tables that belong to the store, or would be in its way."""

    @abstractmethod
    def close(self) -> None:
        """Close the connection, which rolls back any transaction."""


class Database(ABC):
    """Where a store lives. Making one does no I/O."""

    name: str
    """For messages, so never with a password."""

    errors: tuple[type[Exception], ...]
    """What the driver raises."""

    max_connections: int

    in_memory = False
    """Whether the data goes when its connection closes."""

    @abstractmethod
    def connect(self, create: bool) -> Connection:
        """A new connection, on which `ensure_schema` has passed."""


def ensure_schema(connection: Connection, name: str, create: bool) -> None:
    """Create the tables in an empty database. Refuse, untouched, one that we cannot read."""
    tables = connection.table_names()
    if not tables:
        if not create:
            raise StorageError(f"{name} has no eventcodec store in it")
        connection.begin([_SCHEMA_LOCK])
        if not connection.table_names():  # Another process may have won the lock first.
            for table, columns in TABLES.items():
                typed = columns.format(binary=connection.binary_type)
                connection.execute(f"CREATE TABLE {table} ({typed})")
            connection.execute("INSERT INTO eventcodec_schema VALUES (?)", (SCHEMA_VERSION,))
        connection.commit()
        tables = connection.table_names()
    if "eventcodec_schema" not in tables:
        raise StorageError(
            f"{name} is not an eventcodec store: it has the table {excerpt(min(tables))}, "
            "and no eventcodec_schema"
        )
    _check_version(connection.execute("SELECT version FROM eventcodec_schema").fetchall(), name)
    if missing := TABLES.keys() - tables:
        raise StorageError(f"{name} is damaged: the table {min(missing)} is missing")


def _check_version(rows: list[tuple[object]], name: str) -> None:
    version = rows[0][0] if len(rows) == 1 else None
    if type(version) is not int:
        raise StorageError(f"{name} is damaged: eventcodec_schema does not hold one version")
    if version != SCHEMA_VERSION:
        advice = "; upgrade eventcodec" if version > SCHEMA_VERSION else ""
        raise StorageError(
            f"{name} has schema version {version}, "
            f"and this release reads version {SCHEMA_VERSION}{advice}"
        )
