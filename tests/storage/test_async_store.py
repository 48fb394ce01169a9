import asyncio
import inspect
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import anyio
import pytest

import eventcodec as ec
from tests.storage.support import contents, writer_of

A, B = ec.Message.user("a"), ec.Message.user("b")


def test_it_has_the_methods_of_store():
    def methods(kind):
        public = [name for name in vars(kind) if not name.startswith("_")]
        return {name: inspect.signature(getattr(kind, name)).parameters for name in public}

    assert methods(ec.AsyncStore) == methods(ec.Store)


def test_every_call(location):
    async def main():
        async with ec.AsyncStore(location) as store:
            lengths = await asyncio.gather(*[store.append("chat", A) for _ in range(20)])
            assert sorted(lengths) == list(range(1, 21))
            with pytest.raises(ec.ConflictError):
                await store.append("chat", [B], expected_length=0)
            assert await store.fork("chat", "edit", 2) == await store.length("edit") == 2
            assert await store.delete("chat")
            assert await store.conversations() == ["edit"]
            assert await store.conversations(prefix="x", limit=1, newest_first=True) == []
            assert await store.load("edit") == [A, A]
            assert await store.load("edit", start=1) == [A]
        with pytest.raises(ec.StorageError, match="closed"):
            await store.load("edit")

    asyncio.run(main())


def test_the_constructor_does_no_io_and_entering_reports_faults(tmp_path):
    store = ec.AsyncStore(tmp_path / "absent" / "chat.db")
    with pytest.raises(ec.StorageError, match="No such file"):
        asyncio.run(store.__aenter__())


@pytest.mark.parametrize(("expected_length", "stored"), [(0, [A]), (1, [])])
def test_a_cancelled_write_is_over_when_the_cancellation_arrives(tmp_path, expected_length, stored):
    async def main():
        async with ec.AsyncStore(tmp_path / "chat.db") as store:
            with closing(sqlite3.connect(tmp_path / "chat.db")) as other:
                other.execute("BEGIN IMMEDIATE")
                entries = [A]
                write = asyncio.create_task(store.append("chat", entries, expected_length))
                for _ in range(3):  # The loop runs on while the write waits for the lock.
                    await asyncio.sleep(0.01)
                    assert write.cancel()
                    entries.append(B)
            with pytest.raises(asyncio.CancelledError) as caught:
                await write
            assert isinstance(caught.value.__cause__, ec.ConflictError) == (not stored)
            assert await store.load("chat") == stored

    asyncio.run(main())


def test_backup(tmp_path):
    async def main():
        async with ec.AsyncStore(":memory:") as store:
            await store.append("chat", A)
            await store.backup(tmp_path / "copy.db")

    asyncio.run(main())
    assert contents(tmp_path / "copy.db") == {"chat": [A]}


def test_blocked_writes_leave_the_loops_executor_and_readers_free(location):
    async def main():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        async with ec.AsyncStore(location) as store:
            with writer_of(location, "chat"):
                writes = [asyncio.create_task(store.append("chat", A)) for _ in range(40)]
                await asyncio.sleep(0.05)
                assert await asyncio.to_thread(abs, -1) == 1
                assert await store.load("chat") == []
                assert not any(write.done() for write in writes)
            assert sorted(await asyncio.gather(*writes)) == list(range(1, 41))

    asyncio.run(main())


def test_a_write_that_anyio_cancels_waits_without_spinning(tmp_path):
    turns = 0

    class CountingLoop(asyncio.SelectorEventLoop):
        def call_soon(self, *arguments, **options):
            nonlocal turns
            turns += 1
            return super().call_soon(*arguments, **options)

    async def main():
        async with ec.AsyncStore(tmp_path / "chat.db", timeout=0.4) as store:
            with writer_of(tmp_path / "chat.db", "chat"), anyio.move_on_after(0.01) as scope:
                await store.append("chat", A)
            assert scope.cancelled_caught
            assert await store.load("chat") == []

    with asyncio.Runner(loop_factory=CountingLoop) as runner:
        runner.run(main())
    assert turns < 100
