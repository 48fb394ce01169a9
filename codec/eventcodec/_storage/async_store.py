"""`Store` for asyncio. Its calls run in the store's own threads, and never in the loop's."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Awaitable, Callable, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, Self, TypeVar

from eventcodec._storage import operations
from eventcodec._storage.calls import Call
from eventcodec._storage.database import Operation
from eventcodec._storage.location import Location
from eventcodec._storage.pool import DEFAULT_TIMEOUT, Pool
from eventcodec._storage.stored import AsyncStoredConversation
from eventcodec.message import Entry

T = TypeVar("T")


class AsyncStore:
    """`Store` with coroutines. `async with`, or else the first call, opens the database.

    A cancelled write runs to its end before `CancelledError` is raised, so it can never land
    after a later one.
    """

    def __init__(
        self, path_or_url: Location, *, timeout: float = DEFAULT_TIMEOUT, create: bool = True
    ) -> None:
        self._pool = Pool(path_or_url, timeout, create)

    async def connect(self) -> None:
        """See `Store.connect`."""
        await self._read(operations.connect())

    async def open(self, id: str) -> AsyncStoredConversation:
        """See `Store.open`."""
        conversation = AsyncStoredConversation(id, self._read, self._write)
        await conversation.refresh()
        return conversation

    async def append(
        self, id: str, entries: Entry | Iterable[Entry], expected_length: int | None = None
    ) -> int:
        """See `Store.append`."""
        return (await self._write(operations.append(id, entries, expected_length))).length

    async def load(self, id: str, start: int = 0) -> list[Entry]:
        """See `Store.load`."""
        return (await self._read(operations.load(id, start))).entries

    async def length(self, id: str) -> int:
        """See `Store.length`."""
        return await self._read(operations.length(id))

    async def fork(self, id: str, new_id: str, length: int | None = None) -> int:
        """See `Store.fork`."""
        return await self._write(operations.fork(id, new_id, length))

    async def conversations(
        self, *, prefix: str = "", limit: int | None = None, newest_first: bool = False
    ) -> list[str]:
        """See `Store.conversations`."""
        return await self._read(operations.conversations(prefix, limit, newest_first))

    async def delete(self, id: str) -> bool:
        """See `Store.delete`."""
        return await self._write(operations.delete(id))

    async def backup(self, path: Location) -> None:
        """See `Store.backup`."""
        await self._write(operations.backup(path))

    async def close(self) -> None:
        """See `Store.close`."""
        waiter = _Waiter()
        await waiter.wait_to_the_end(self._pool.close(waiter.notify))

    async def _read(self, operation: Operation[T]) -> T:
        return await self._run(operation, _Waiter.wait)

    async def _write(self, operation: Operation[T]) -> T:
        return await self._run(operation, _Waiter.wait_to_the_end)

    async def _run(
        self, operation: Operation[T], wait: Callable[[_Waiter, Call[T]], Awaitable[None]]
    ) -> T:
        waiter = _Waiter()
        call = self._pool.call(operation, waiter.notify)
        try:
            self._pool.start(call)
            await wait(waiter, call)
        except BaseException as interrupt:
            call.give_up(interrupt)
            raise
        return call.outcome()

    async def __aenter__(self) -> Self:
        try:
            await self.connect()
        except asyncio.CancelledError:
            await self.close()
            raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def __repr__(self) -> str:
        return f"<AsyncStore in {self._pool.database.name}>"


class _Waiter:
    """Lets a task wait for one call."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._over: asyncio.Future[None] = self._loop.create_future()

    def notify(self) -> None:
        with suppress(RuntimeError):  # The loop may have closed since the task gave up.
            self._loop.call_soon_threadsafe(self._over.set_result, None)

    async def wait(self, call: Call[Any]) -> None:
        while True:  # Even a call that is over lets other tasks run.
            await asyncio.wait([self._over], timeout=call.time_to_wait())
            if not call.time_to_wait():
                return

    async def wait_to_the_end(self, call: Call[Any]) -> None:
        try:
            await self.wait(call)
        except asyncio.CancelledError as cancelled:
            with _shielded_from_anyio():
                while call.time_to_wait():
                    with suppress(asyncio.CancelledError):
                        await self.wait(call)
            raise cancelled from call.failure()


def _shielded_from_anyio() -> AbstractContextManager[object]:
    # anyio cancels a task again on every turn of the loop, which would keep a core busy.
    anyio = sys.modules.get("anyio")
    return anyio.CancelScope(shield=True) if anyio else nullcontext()
