"""Lends connections to threads, replaces lost ones, and lets none cross a fork.

A child cannot just open new connections beside inherited ones. SQLite would believe that the
child already holds its parent's file locks, and the parent could then delete the log under it.
So a fork waits for calls in progress, and both processes reconnect afterwards.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from contextlib import ExitStack
from queue import SimpleQueue
from typing import TypeVar
from weakref import WeakSet

from eventcodec.errors import StorageError
from eventcodec.storage.database import Connection, Database

T = TypeVar("T")

_pools: WeakSet[Pool] = WeakSet()
_pools_lock = threading.Lock()
_after_fork = ExitStack()


class Pool:
    def __init__(self, database: Database, create: bool) -> None:
        self.database = database
        self._create = create
        self._idle: list[Connection] = []
        self._closed = False
        self._renew_permits()
        with _pools_lock:
            _pools.add(self)

    def _renew_permits(self) -> None:
        self._turnstile = threading.Lock()
        self._permits: SimpleQueue[None] = SimpleQueue()
        for _ in range(self.database.max_connections):
            self._permits.put(None)

    def run(self, operation: Callable[[Connection], T]) -> T:
        """Call `operation`, again if an old connection proves dead. Raises `StorageError`."""
        with self._turnstile:  # Or a busy thread could retake its permit before any that waits.
            self._permits.get()
        try:
            if self._closed:
                raise StorageError("the store is closed")
            return self._run(operation)
        except self.database.errors as error:
            cause = " ".join(str(error).split())
        finally:
            self._permits.put(None)
        # Raised here so that it has no context: a driver's error holds the password.
        raise StorageError(f"{self.database.name}: {cause}")

    def _run(self, operation: Callable[[Connection], T]) -> T:
        while True:
            try:
                connection, is_new = self._idle.pop(), False
            except IndexError:
                connection, is_new = self.database.connect(self._create), True
            try:
                result = operation(connection)
            except BaseException as error:
                if connection.reset():
                    self._idle.append(connection)
                    raise
                connection.close()
                if is_new or not isinstance(error, self.database.errors):
                    raise
            else:
                self._idle.append(connection)
                return result

    def close(self) -> None:
        """Wait for calls in progress, and refuse later ones."""
        self._closed = True
        with ExitStack() as resume:
            self._pause(resume)

    def _pause(self, resume: ExitStack) -> None:
        resume.enter_context(self._turnstile)
        for _ in range(self.database.max_connections):
            self._permits.get()
            resume.callback(self._permits.put, None)
        if self._closed or not self.database.in_memory:
            while self._idle:
                self._idle.pop().close()


def _before_fork() -> None:
    _pools_lock.acquire()
    for pool in list(_pools):
        pool._pause(_after_fork)


def _in_parent() -> None:
    _after_fork.close()
    _pools_lock.release()


def _in_child() -> None:
    _after_fork.pop_all()
    for pool in _pools:  # The old ones may be promised to threads that the child does not have.
        pool._renew_permits()
    _pools_lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_in_parent, after_in_child=_in_child)
