import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import eventcodec as ec
from tests.storage.support import finish


def texts(store, id="chat"):
    return [message.text for message in store.load(id)]


def test_two_writers_lose_nothing(location):
    def write(name):
        with ec.Store(location) as store:
            for turn in range(50):
                store.append("chat", ec.Message.user(f"{name} {turn}"))

    with ThreadPoolExecutor() as threads:
        list(threads.map(write, "ab"))
    with ec.Store(location) as store:
        stored = texts(store)
    assert sorted(stored, key=lambda text: text[0]) == [f"{n} {t}" for n in "ab" for t in range(50)]


def test_threads_sharing_a_store_win_each_length_once(store):
    def count_up(_):
        for _ in range(10):
            while True:
                length = len(store.load("chat"))
                try:
                    store.append("chat", ec.Message.user(str(length)), expected_length=length)
                    break
                except ec.ConflictError:
                    continue

    with ThreadPoolExecutor(10) as threads:
        list(threads.map(count_up, range(10)))
    assert texts(store) == [str(number) for number in range(100)]


def test_eight_processes_create_a_store_and_append_at_once(location, context, start):
    together = context.Barrier(8)

    def write(name):
        together.wait()
        with ec.Store(location) as store:
            for turn in range(25):
                store.append("chat", [ec.Message.user(f"{name} {turn} {half}") for half in "<>"])

    finish(*[start(write, name) for name in range(8)])
    with ec.Store(location) as store:
        stored = texts(store)
    assert [text.replace("<", ">") for text in stored[::2]] == stored[1::2]
    assert sorted(stored[::2], key=lambda text: text[0]) == [
        f"{name} {turn} <" for name in range(8) for turn in range(25)
    ]


def test_sigkill_leaves_acknowledged_appends_whole_and_no_half_one(location, context, start):
    def batch(number):
        return [ec.Message.user(f"{number} {part} " + "x" * 3000) for part in range(5)]

    def write(id, acknowledge):
        store = ec.Store(location)
        for number in range(10**6):
            store.append(id, batch(number))
            os.write(acknowledge, b".")

    moments = random.Random(4)
    for id in map(str, range(15)):
        acknowledged, acknowledge = os.pipe()
        writer = start(write, id, acknowledge)
        os.close(acknowledge)
        with open(acknowledged, "rb") as pipe:
            assert pipe.read(1)
            time.sleep(moments.uniform(0, 0.02))
            writer.kill()
            count = 1 + len(pipe.read())
        writer.join()
        assert writer.exitcode == -signal.SIGKILL
        with ec.Store(location) as store:
            stored = store.load(id)
        expected = [message for number in range(count) for message in batch(number)]
        assert stored in (expected, expected + batch(count))


def test_a_child_keeps_writing_after_its_parent_closes(location, store, context, start):
    step = context.Barrier(2, timeout=30)

    def child():
        store.append("chat", ec.Message.user("early"))
        step.wait()
        step.wait()
        store.append("chat", ec.Message.user("late"))

    store.append("chat", ec.Message.user("before"))
    process = start(child)
    step.wait()
    store.append("chat", ec.Message.user("parent"))
    store.close()
    step.wait()
    finish(process)
    with ec.Store(location) as reopened:
        assert texts(reopened) == ["before", "early", "parent", "late"]


def test_forking_while_threads_write(store, start):
    stop = threading.Event()

    def write():
        count = 0
        while not stop.is_set():
            store.append("chat", ec.Message.user("thread"))
            count += 1
        return count

    with ThreadPoolExecutor() as threads:
        writers = [threads.submit(write) for _ in range(3)]
        try:
            finish(*[start(store.append, "chat", ec.Message.user("child")) for _ in range(6)])
        finally:
            stop.set()
    written = sum(writer.result() for writer in writers)
    assert sorted(texts(store)) == ["child"] * 6 + ["thread"] * written
