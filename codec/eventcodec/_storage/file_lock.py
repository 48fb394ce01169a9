"""A second lock for a SQLite file, which copying the file cannot drop.

SQLite's locks are POSIX locks, and a process loses them all when any of its threads closes the
file, as `shutil.copy` does. Another process would then take a commit in progress for a crashed
one, and undo half of it. `flock` has no such flaw. It needs a file of its own, since on some
systems it conflicts with POSIX locks.

Where that file cannot be opened or locked, SQLite's locks stand alone. Windows needs no others.
"""

from __future__ import annotations

import os
import sys
from contextlib import suppress

from eventcodec._storage.calls import Busy

if sys.platform != "win32":
    import fcntl

LOCKED = "the database is locked"


class FileLock:
    """Held for one transaction. It never waits, and raises `Busy` instead."""

    def __init__(self, database: str | None) -> None:
        self._database = database
        self._path = f"{database}-lock"
        self._descriptor: int | None = None

    def share(self) -> None:
        if sys.platform != "win32" and self._database:
            with suppress(OSError):
                mode = os.stat(self._database).st_mode & 0o666
                flags = os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK
                self._descriptor = os.open(self._path, flags, mode)
            self._lock(exclusive=False)

    def own(self) -> None:
        """Go from sharing to owning, with no other owner in between."""
        self._lock(exclusive=True)

    def _lock(self, *, exclusive: bool) -> None:
        if sys.platform != "win32" and self._descriptor is not None:
            kind = fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH
            try:
                fcntl.flock(self._descriptor, kind | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Busy(LOCKED) from None
            except OSError:
                return
            if not os.fstat(self._descriptor).st_nlink:  # Another process has just removed it.
                raise Busy(LOCKED)

    def release(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)

    def remove(self) -> None:
        """Release the lock, and delete its file unless another connection is using it."""
        self.release()
        with suppress(Busy, OSError):
            self.share()
            self.own()
            if self._descriptor is not None:
                os.unlink(self._path)
        self.release()
