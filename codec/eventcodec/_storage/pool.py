"""Runs a store's calls in threads of its own, on connections that it keeps and replaces.

Signal handlers run only in the main thread, so none can stop a transaction halfway. A caller only
waits, and can give up at its deadline whatever the database does.

A thread needs one of a few seats, and leaves when there is nothing to do. A call that finds a lock
taken is set aside and tried again, so it keeps no seat or connection from the others.
"""

from __future__ import annotations

import os
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from random import SystemRandom
from typing import Any, TypeVar
from weakref import ref

from eventcodec._storage.calls import Call, Deadline, Notify
from eventcodec._storage.database import Connection, Operation, closed_on_error, one_line
from eventcodec._storage.location import Location, database_at
from eventcodec._storage.schema import ensure_schema
from eventcodec._storage.threads import end_spares, in_a_thread
from eventcodec.errors import ArgumentError, StorageError

T = TypeVar("T")

DEFAULT_TIMEOUT = 30.0
_MAX_TIMEOUT = 2_000_000  # Drivers count it as 32-bit milliseconds.
_CLOSED = "the store is closed"
_POLL = 0.001
_MAX_PAUSE = 0.05
_jitter = SystemRandom().uniform


class Pool:
    def __init__(self, location: Location, timeout: float, create: bool) -> None:
        if not isinstance(timeout, int | float) or not 0 < timeout <= _MAX_TIMEOUT:
            raise ArgumentError(f"timeout must be above 0 and at most {_MAX_TIMEOUT} seconds")
        self.database = database_at(location, timeout)
        self._timeout = timeout
        self._create = create
        self._idle: list[Connection] = []
        self._closed = False
        self._forget_calls()
        _forks.pools.add(ref(self, _forks.pools.discard))

    def _forget_calls(self) -> None:
        # Not a `SimpleQueue`, whose `get` can miss a short timeout and wait for ever.
        self._calls: deque[Call[Any]] = deque()
        self._bell = threading.Lock()  # Released to wake a thread that is between attempts.
        self._seats = [None] * self.database.max_connections

    def call(self, operation: Operation[T], notify: Notify | None = None) -> Call[T]:
        """A call for `start`. Its time runs from now."""
        if self._closed:
            raise StorageError(_CLOSED)
        return Call(partial(self._attempt, operation), self._timeout, self.database.name, notify)

    def start(self, call: Call[T]) -> None:
        self._calls.append(call)
        if self._bell.locked():
            with suppress(RuntimeError):
                self._bell.release()
        if self._seats:
            in_a_thread(self._work)
        if self._closed and call.deadline.abandon():  # `close` may not have seen it.
            raise StorageError(_CLOSED)

    def close(self, notify: Notify | None = None) -> Call[None]:
        """Refuse new calls, and start one that disconnects after those in progress."""
        self._closed = True
        call = Call(self._drain, self._timeout, self.database.name, notify)
        in_a_thread(call.attempt)
        return call

    def _drain(self, deadline: Deadline) -> None:
        self._work()
        while len(self._seats) < self.database.max_connections:
            deadline.check()  # A thread that outlasts this disconnects by itself.
            time.sleep(_POLL)
        self._disconnect()

    def _work(self) -> None:
        # Looking again after giving up the seat finds a call that came while none was free.
        while self._calls:
            try:
                seat = self._seats.pop()
            except IndexError:
                return
            try:
                self._serve()
                if self._closed:
                    self._disconnect()
            finally:
                self._seats.append(seat)

    def _serve(self) -> None:
        blocked: deque[Call[Any]] = deque()
        retry_at = 0.0
        while blocked or self._calls:
            pause = retry_at - time.monotonic()
            try:
                call = (blocked if blocked and pause <= 0 else self._calls).popleft()
            except IndexError:
                if blocked:
                    self._bell.acquire(timeout=pause)
                continue
            if not call.attempt():
                blocked.append(call)
                pause = min(_POLL + call.deadline.elapsed() / 20, _MAX_PAUSE)
                retry_at = time.monotonic() + pause * _jitter(0.5, 1.5)

    def _attempt(self, operation: Operation[T], deadline: Deadline) -> T:
        try:
            with _forks.held_off():
                return self._on_a_connection(operation, deadline)
        except self.database.errors as error:
            cause = one_line(error)
        # Raised here so that it has no context: a driver's error holds the password.
        raise StorageError(f"{self.database.name}: {cause}")

    def _on_a_connection(self, operation: Operation[T], deadline: Deadline) -> T:
        try:
            connection = self._idle.pop()
        except IndexError:
            pass
        else:
            connection.deadline = deadline
            try:
                return operation(connection)
            except self.database.errors:
                if not connection.is_lost():
                    raise
                self._close_idle()  # They lead to the same server.
            finally:
                self._take_back(connection)
        connection = self._connect(deadline)
        try:
            return operation(connection)
        finally:
            self._take_back(connection)

    def _connect(self, deadline: Deadline) -> Connection:
        connection = self.database.connect(self._create, deadline)
        with closed_on_error(connection):
            ensure_schema(connection, self._create)
        self._create = False  # A store that vanishes must not come back empty.
        return connection

    def _take_back(self, connection: Connection) -> None:
        if connection.reset():
            self._idle.append(connection)
        else:
            connection.close()

    def _disconnect(self) -> None:
        with _forks.held_off():
            self._close_idle()

    def _close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()


class _Forks:
    """Lets no connection cross `os.fork()`: it waits for transactions, and both sides reconnect.

    SQLite would believe that the child holds its parent's locks, and a socket would be shared.
    """

    def __init__(self) -> None:
        self.pools: set[ref[Pool]] = set()
        self._gate = threading.RLock()
        self._inside: list[None] = []
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(
                before=self._before,
                after_in_parent=self._gate.release,
                after_in_child=self._in_child,
            )

    @contextmanager
    def held_off(self) -> Iterator[None]:
        with self._gate:
            self._inside.append(None)
        try:
            yield
        finally:
            self._inside.pop()

    def _live_pools(self) -> list[Pool]:
        return [pool for reference in self.pools.copy() if (pool := reference())]

    def _before(self) -> None:
        self._gate.acquire()
        try:
            self._disconnect_all()
        except BaseException:  # A signal handler raised, and the fork will go ahead regardless.
            self._disconnect_all()
            raise

    def _disconnect_all(self) -> None:
        while self._inside:
            time.sleep(_POLL)
        for pool in self._live_pools():
            if not pool.database.in_memory:
                pool._close_idle()
        end_spares()

    def _in_child(self) -> None:
        for pool in self._live_pools():
            pool._forget_calls()  # They are the parent's to finish.
        end_spares()  # Any that began to wait at the last moment, and that the child does not have.
        self._inside.clear()
        self._gate.release()


_forks = _Forks()
