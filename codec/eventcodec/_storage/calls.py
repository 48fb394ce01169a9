"""One call to a store, as its caller and the thread that runs it share it.

The caller's side may be cut short between any two instructions, by a signal handler that raises or
that calls the store again. So it holds no lock, and each change that it makes is one step.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from time import monotonic
from typing import Generic, TypeVar

from eventcodec.errors import StorageError

T = TypeVar("T")

Notify = Callable[[], object]
"""Tells a caller that cannot block in `Call.wait`, from any thread, that its call is over."""

OUTCOME_UNKNOWN = (
    "so the write may or may not be stored; check the conversation's length before trying again"
)

_QUEUED = "other calls were using every connection"
_COMMIT_GRACE = 0.5
_MAX_PATIENCE = 0.5
_SIGNAL_INTERVAL = 0.1  # On Windows, a wait for a lock holds Ctrl-C back.


class Busy(Exception):
    """Something is in the way for now. Nothing was changed, and the call will be tried again."""


class Expired(Exception):
    """Nobody waits for this call any longer."""


class Deadline:
    """A call's time, and the race between its commit and its caller's giving up."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._start = monotonic()
        self._end = self._start + seconds
        self._race: dict[str, str] = {}  # `setdefault` settles it in one step.

    def elapsed(self) -> float:
        return monotonic() - self._start

    def remaining(self) -> float:
        return 0 if self._race.get("winner") == "caller" else max(0, self._end - monotonic())

    def check(self) -> None:
        if not self.remaining():
            raise Expired

    def patience(self) -> float:
        """How long one attempt may queue for a lock, which holds up the calls behind it."""
        return min(0.02 + self.elapsed() / 4, _MAX_PATIENCE, self.remaining())

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For copying a whole store, which could otherwise be too large ever to finish."""
        self.check()
        left, self._end = self.remaining(), math.inf
        try:
            yield
        finally:
            self._end = monotonic() + left

    def claim_commit(self) -> None:
        """Raises `Expired` if the caller may have been told that nothing was changed."""
        self.check()
        self._end = max(self._end, monotonic() + _COMMIT_GRACE)
        if self._race.setdefault("winner", "commit") != "commit":
            raise Expired

    def is_committing(self) -> bool:
        return self._race.get("winner") == "commit"

    def abandon(self) -> bool:
        """Keep the call from committing, and say whether that was in time."""
        return self._race.setdefault("winner", "caller") == "caller"


class Call(Generic[T]):
    _result: T

    def __init__(
        self, work: Callable[[Deadline], T], timeout: float, database: str, notify: Notify | None
    ) -> None:
        self.deadline = Deadline(timeout)
        self._error: BaseException | None = None
        self._work = work
        self._database = database
        self._context = copy_context()  # So that tracing sees whose statements these are.
        self._obstacle = _QUEUED
        self._over = False
        self._running = threading.Lock()
        self._running.acquire()
        self._notify = notify or self._running.release

    def attempt(self) -> bool:
        """Do the work, and say whether the call is over."""
        try:
            self.deadline.check()
            if self._obstacle == _QUEUED:
                self._obstacle = "the database did not answer"
            self._result = self._context.run(self._work, self.deadline)
        except Busy as busy:
            self._obstacle = str(busy)
            return False
        except Expired:
            self._error = self._timed_out()
        except BaseException as error:
            self._error = error
        self._over = True
        self._notify()
        return True

    def time_to_wait(self) -> float:
        """For how long to wait before asking again, or 0 once `outcome` is due."""
        return 0 if self._over else min(self.deadline.remaining(), self.deadline.seconds)

    def wait(self) -> None:
        while seconds := self.time_to_wait():
            self._running.acquire(timeout=min(seconds, _SIGNAL_INTERVAL))

    def give_up(self, interrupt: BaseException) -> None:
        """The caller is leaving. Its write must not land afterwards, or it must be told."""
        if not self.deadline.abandon() and self.failure():
            interrupt.add_note(f"{self._database}: interrupted during a commit, {OUTCOME_UNKNOWN}")
            self.wait()

    def failure(self) -> BaseException | None:
        return self._error if self._over else self._timed_out()

    def outcome(self) -> T:
        if (error := self.failure()) is not None:
            raise error
        return self._result

    def _timed_out(self) -> StorageError:
        timeout = f"{self._database}: timed out after {self.deadline.seconds:g} s"
        if self.deadline.abandon():
            return StorageError(f"{timeout}, and nothing was written: {self._obstacle}")
        return StorageError(f"{timeout} during a commit, {OUTCOME_UNKNOWN}")
