"""Conversations that write through to a store."""

import asyncio
import copy
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import eventcodec as ec
from tests.storage.support import write_version_1

A, B, C = (ec.Message.user(text) for text in "abc")


def test_what_is_appended_is_stored(store):
    chat = store.open("chat")
    assert isinstance(chat, ec.Conversation) and chat == [] and store.conversations() == []
    chat.append(A)
    chat.append([])
    chat.append([B, ec.ResetMedia()])
    assert chat == store.load("chat") == store.open("chat") == [A, B, ec.ResetMedia()]
    assert chat.request("converse", None) == ec.replay(store.load("chat"), "converse", None)


@pytest.mark.parametrize("earlier", [[], [A]])
def test_the_second_writer_must_read_what_the_first_wrote(store, earlier):
    store.append("chat", earlier)
    first, second = store.open("chat"), store.open("chat")
    first.append(B)
    with pytest.raises(ec.ConflictError):
        second.append(C)
    assert second == earlier
    assert (second.refresh(), second.refresh()) == ([B], [])
    second.append(C)
    assert second == store.load("chat") == [*earlier, B, C]


@pytest.mark.parametrize("anew", [[], [B], [B, B], [B, B, B]])
def test_a_conversation_that_was_deleted_is_not_taken_for_the_old_one(store, anew):
    chat = store.open("chat")
    chat.append([A, A])
    chat.request("converse", None)
    store.delete("chat")
    store.append("chat", anew)
    with pytest.raises(ec.ConflictError, match="deleted"):
        chat.append(C)
    assert chat.refresh() == chat == anew
    chat.append(C)
    assert chat.request("converse", None) == ec.replay([*anew, C], "converse", None)


def test_a_store_that_was_put_back_is_read_from_its_start(tmp_path):
    with ec.Store(tmp_path / "chat.db") as store:
        chat = store.open("chat")
        chat.append(A)
        store.backup(tmp_path / "backup.db")
        chat.append([B, C])
        shutil.copyfile(tmp_path / "backup.db", tmp_path / "chat.db")
        assert chat.refresh() == chat == [A]


def test_a_refresh_reads_only_the_new_rows(store, sql):
    chat = store.open("chat")
    chat.append([A, B])
    sql("UPDATE eventcodec_rows SET checksum = 0 WHERE position = 0")
    store.append("chat", C)
    assert chat.refresh() == [C]
    with pytest.raises(ec.StorageError):
        store.open("chat")


def test_a_conversation_of_schema_version_1_opens_and_grows(location):
    write_version_1(location, {"chat": [A]})
    with ec.Store(location) as store:
        chat = store.open("chat")
        chat.append(B)
        assert chat == store.load("chat") == [A, B]


def test_workers_never_interleave_their_replies(store):
    def work(name):
        chat = store.open("chat")
        while len(chat) < 40:
            try:
                chat.append(ec.Message.assistant(f"{len(chat)} by {name}"))
            except ec.ConflictError:
                chat.refresh()

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, "wxyz"))
    assert [int(each.text.split()[0]) for each in store.load("chat")] == list(range(40))


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickle.dumps])
def test_no_copy_is_made_that_would_not_write_through(tmp_path, duplicate):
    async def opened():
        async with ec.AsyncStore(tmp_path / "chat.db") as store:
            return await store.open("chat")

    with ec.Store(tmp_path / "chat.db") as store:
        for chat in (store.open("chat"), asyncio.run(opened())):
            with pytest.raises(ec.ArgumentError, match="open its id again"):
                duplicate(chat)


def test_a_refresh_that_overlaps_an_earlier_one_misses_nothing(location):
    async def main():
        async with ec.AsyncStore(location) as store:
            chat = await store.open("chat")
            read, has_read, may_answer = chat._read, asyncio.Event(), asyncio.Event()

            async def slowly(operation):
                news = await read(operation)
                has_read.set()
                await may_answer.wait()
                return news

            chat._read = slowly
            await store.append("chat", A)
            earlier = asyncio.create_task(chat.refresh())
            await has_read.wait()
            await store.append("chat", B)
            later = asyncio.create_task(chat.refresh())
            blind = asyncio.create_task(chat.append(C))
            await asyncio.sleep(0)
            may_answer.set()
            assert (await earlier, await later) == ([A], [B])
            with pytest.raises(ec.ConflictError):
                await blind
            assert chat == await store.load("chat") == [A, B]

    asyncio.run(main())


def test_the_async_form_does_the_same(location):
    async def main():
        async with ec.AsyncStore(location) as store:
            chat, other = await store.open("chat"), await store.open("chat")
            await chat.append(A)
            with pytest.raises(ec.ConflictError):
                await other.append(B)
            await asyncio.gather(other.refresh(), other.refresh())
            await asyncio.gather(other.append(B), other.refresh())
            assert await chat.refresh() == [B]
            assert chat == other == await store.load("chat") == [A, B]
            assert chat.request("converse", None) == ec.replay([A, B], "converse", None)

    asyncio.run(main())
