import gc
import os
import threading
import time
import weakref

import pytest

import eventcodec as ec
from eventcodec._storage import threads

A = ec.Message.user("a")


def thread_of_a_call(store):
    return store._run(lambda _: threading.get_native_id())


def test_calls_in_a_row_share_threads():
    with ec.Store(":memory:") as store:
        used = {thread_of_a_call(store) for _ in range(200)}
    assert len(used) < 20
    assert threading.get_native_id() not in used


def test_a_call_that_comes_as_a_thread_ends_is_run(monkeypatch):
    monkeypatch.setattr(threads, "_LINGER", 0.0002)
    with ec.Store(":memory:", timeout=5) as store:
        for turn in range(400):
            time.sleep(turn / 10**6)
            assert store.append("chat", A) == turn + 1


def test_a_waiting_thread_keeps_no_store_open():
    store = ec.Store(":memory:")
    store.append("chat", A)
    pool = weakref.ref(store._pool)
    del store
    time.sleep(0.2)
    gc.collect()
    assert pool() is None


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="needs a list of threads")
def test_a_fork_ends_waiting_threads(start):
    with ec.Store(":memory:") as store:
        thread = thread_of_a_call(store)
        time.sleep(0.1)
        start(int).join()
        time.sleep(0.1)
        assert not os.path.exists(f"/proc/self/task/{thread}")
