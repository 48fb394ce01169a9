"""`Store` for asyncio: each call runs in the loop's default executor."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Self, TypeVar

from eventcodec.message import Entry
from eventcodec.storage.location import Location
from eventcodec.storage.store import DEFAULT_TIMEOUT, Store, as_batch

T = TypeVar("T")


class AsyncStore:
    """`Store` with coroutines. `async with`, or else the first call, opens the database.

    A cancelled write runs to its end before `CancelledError` is raised, so it can never land
    after a later one.
    """

    def __init__(
        self, path_or_url: Location, *, timeout: float = DEFAULT_TIMEOUT, create: bool = True
    ) -> None:
        self._store = Store(path_or_url, timeout=timeout, lazy=True, create=create)

    async def connect(self) -> None:
        """See `Store.connect`."""
        await _to_the_end(self._store.connect)

    async def append(
        self, id: str, entries: Entry | Iterable[Entry], expected_length: int | None = None
    ) -> int:
        """See `Store.append`."""
        batch = as_batch(entries)  # Other tasks may change the caller's list meanwhile.
        return await _to_the_end(lambda: self._store.append(id, batch, expected_length))

    async def load(self, id: str) -> list[Entry]:
        """See `Store.load`."""
        return await asyncio.to_thread(self._store.load, id)

    async def length(self, id: str) -> int:
        """See `Store.length`."""
        return await asyncio.to_thread(self._store.length, id)

    async def fork(self, id: str, new_id: str, length: int | None = None) -> int:
        """See `Store.fork`."""
        return await _to_the_end(lambda: self._store.fork(id, new_id, length))

    async def conversations(self) -> list[str]:
        """See `Store.conversations`."""
        return await asyncio.to_thread(self._store.conversations)

    async def delete(self, id: str) -> bool:
        """See `Store.delete`."""
        return await _to_the_end(lambda: self._store.delete(id))

    async def close(self) -> None:
        """See `Store.close`."""
        await _to_the_end(self._store.close)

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
        return repr(self._store).replace("Store", "AsyncStore", 1)


async def _to_the_end(call: Callable[[], T]) -> T:
    # A thread cannot be stopped, so the only way to know that it is over is to wait for it.
    outcome = asyncio.get_running_loop().run_in_executor(None, call)
    try:
        await asyncio.wait([outcome])
    except asyncio.CancelledError as cancelled:
        while not outcome.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([outcome])
        raise cancelled from outcome.exception()
    return outcome.result()
