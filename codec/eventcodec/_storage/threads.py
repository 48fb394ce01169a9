"""The threads that stores run in. One that is done waits a moment for more, to save starting one.

Unlike `Thread.start` or an executor, handing over a job holds no lock that a signal could strand.
"""

from __future__ import annotations

import _thread
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

Job = Callable[[], object]

_LINGER = 1.0
_TIME_TO_END = 0.002

_spares: list[_Spare] = []


class _Spare:
    """A thread between jobs."""

    def __init__(self) -> None:
        self._race: dict[str, Job | None] = {}  # `setdefault` settles it in one step.
        self._bell = threading.Lock()
        self._bell.acquire()

    def offer(self, job: Job | None) -> bool:
        """Give it a job, or `None` to end it, and say whether it was still waiting."""
        is_taken = self._race.setdefault("job", job) is job
        self._bell.release()
        return is_taken

    def next_job(self) -> Job | None:
        _spares.append(self)
        self._bell.acquire(timeout=_LINGER)
        return self._race.setdefault("job", None)


def in_a_thread(job: Job) -> None:
    """Start a job, or do it now if no thread can start, as at exit."""
    if not sys.is_finalizing():
        while spare := _take_spare():
            if spare.offer(job):
                return
        with suppress(RuntimeError):
            _thread.start_new_thread(_do_jobs, ([job], threading.get_native_id()))
            return
    job()


def end_spares() -> None:
    """For a fork, at which Python warns of every other thread."""
    if _spares:
        while spare := _take_spare():
            spare.offer(None)
        time.sleep(_TIME_TO_END)


def _take_spare() -> _Spare | None:
    try:
        return _spares.pop()
    except IndexError:
        return None


def _do_jobs(jobs: list[Job], starter: int) -> None:
    jobs.pop()()  # Keeping a job would keep its store open.
    # A greenlet runs only while its starter's thread lets it, so no other may count on it.
    if threading.get_native_id() != starter:
        while job := _Spare().next_job():
            job()
            del job
