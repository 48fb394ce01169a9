"""What the store needs from a database."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Literal, TypeVar

from eventcodec._storage.calls import Deadline
from eventcodec.errors import StorageError

T = TypeVar("T")

Query = tuple[str, Sequence[int | bytes]]
"""A statement and its parameters."""

_ROWS_PER_INSERT = 100  # SQLite before 3.32 takes 999 parameters.


class Connection(ABC):
    """One connection, used by one thread at a time. Statements mark parameters with `?`.

    Any method raises `Busy` where another connection's lock is in its way.
    """

    dialect: ClassVar[Literal["sqlite", "postgres"]]

    def __init__(self, database: Database, deadline: Deadline) -> None:
        self.database = database
        self.deadline = deadline
        """That of the call which has the connection now."""

    @abstractmethod
    def execute(self, statement: str, parameters: Sequence[object] = ()) -> Any:
        """Run a statement, and give its DB-API cursor."""

    def query(self, statement: str, *parameters: object) -> list[Any]:
        rows: list[Any] = self.execute(statement, parameters).fetchall()
        return rows

    def query_each(self, queries: Sequence[Query]) -> list[list[Any]]:
        """The rows of each `SELECT`. A server is sent them all at once."""
        return [self.execute(*query).fetchall() for query in queries]

    def read_at_once(self, version: int, queries: Sequence[Query]) -> list[list[Any]] | None:
        """`query_each` as a whole transaction, or `None` unless the schema has that version.

        Only the last query may give much data.
        """
        self.begin_read()
        results = self.query_each(queries) if self.versions() == [(version,)] else None
        self.commit()
        return results

    def insert(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        for first in range(0, len(rows), _ROWS_PER_INSERT):
            some = rows[first : first + _ROWS_PER_INSERT]
            marks = ", ".join([f"({', '.join('?' * len(some[0]))})"] * len(some))
            values = [value for row in some for value in row]
            self.execute(f"INSERT INTO {table} VALUES {marks}", values)

    @abstractmethod
    def begin_read(self) -> None:
        """Start a transaction that sees the store at one moment."""

    @abstractmethod
    def begin_write(self, keys: Sequence[bytes]) -> None:
        """Start a transaction that excludes every other writer of these conversations."""

    @abstractmethod
    def commit(self) -> None:
        """End the transaction, durably if it wrote."""

    @abstractmethod
    def reset(self) -> bool:
        """Roll back any transaction, and say whether to keep the connection for later calls."""

    @abstractmethod
    def is_lost(self) -> bool:
        """Whether the last error was the connection's own, so that a new one may succeed."""

    @abstractmethod
    def table_names(self, ours: Collection[str]) -> set[str]:
        """The tables that belong to the store, or would be in its way."""

    def versions(self) -> list[Any]:
        """The rows of `eventcodec_schema`. No migration starts until the transaction ends."""
        return self.query("SELECT version FROM eventcodec_schema")

    def back_up(self, path: str) -> None:
        """Copy what the transaction sees to a new file."""
        raise StorageError(f"backup is for SQLite; use pg_dump for {self.database.name}")

    @abstractmethod
    def close(self) -> None:
        """Close the connection, which rolls back any transaction."""


Operation = Callable[[Connection], T]
"""A call's work. It is repeated after `Busy` or a lost connection, so it keeps no state."""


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
    def connect(self, create: bool, deadline: Deadline) -> Connection:
        """A new connection, which has not yet looked at the tables."""


@contextmanager
def closed_on_error(connection: Connection) -> Iterator[None]:
    try:
        yield
    except BaseException:
        connection.close()
        raise


def one_line(error: Exception) -> str:
    return " ".join(str(error).split()) or type(error).__name__
