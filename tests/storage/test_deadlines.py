"""`timeout` bounds a whole call, and a call that waits holds up no other."""

import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import eventcodec as ec
from tests.storage.support import is_postgres, outsider, relay, writer_of

A, B = ec.Message.user("a"), ec.Message.user("b")
TIMEOUT = 0.4
SLACK = 1  # For a busy machine. Calls that waited in turn would take many times `TIMEOUT`.


def times_out(call, *arguments, match="nothing was written"):
    started = time.monotonic()
    with pytest.raises(ec.StorageError, match=f"timed out after {TIMEOUT} s.*{match}"):
        call(*arguments)
    assert TIMEOUT <= time.monotonic() - started < TIMEOUT + SLACK


@contextmanager
def no_writing(location, id):
    """What a long export holds."""
    with outsider(location) as execute:
        execute("BEGIN")
        if is_postgres(location):
            execute("LOCK TABLE eventcodec_rows IN SHARE MODE")
        execute("SELECT * FROM eventcodec_rows")
        yield


def test_calls_to_a_locked_store_all_end_at_their_own_deadline(location, store):
    store.append("chat", A)
    with ec.Store(location, timeout=TIMEOUT) as hasty:
        with outsider(location) as execute, ThreadPoolExecutor(24) as threads:
            execute("BEGIN" if is_postgres(location) else "BEGIN EXCLUSIVE")
            if is_postgres(location):
                execute("LOCK TABLE eventcodec_rows")
            calls = [(hasty.append, "chat", B), (hasty.load, "chat"), (hasty.delete, "chat")] * 8
            list(threads.map(lambda call: times_out(*call), calls))
        assert hasty.append("chat", A) == 2
    assert store.load("chat") == [A, A]


def test_a_timeout_names_the_lock(location, store):
    with ec.Store(location, timeout=TIMEOUT) as hasty, writer_of(location, "chat"):
        times_out(hasty.append, "chat", A, match="is locked")


@pytest.mark.parametrize("obstacle", [writer_of, no_writing])
def test_blocked_writers_hold_up_no_reader(location, store, obstacle):
    store.append("chat", A)
    with ThreadPoolExecutor(12) as threads:
        with obstacle(location, "chat"):
            writes = [threads.submit(store.append, "chat", B) for _ in range(12)]
            time.sleep(0.1)
            with ec.Store(location, timeout=5) as other:
                assert store.load("chat") == other.load("chat") == [A]
            if is_postgres(location) and obstacle is writer_of:
                assert store.append("another", A) == 1
            assert not any(write.done() for write in writes)
        assert sorted(write.result() for write in writes) == list(range(2, 14))


@pytest.mark.parametrize(
    ("statement", "outcome"),
    [
        (b"BEGIN", "nothing was written"),
        (b"INSERT INTO eventcodec_rows", "nothing was written"),
        (b"COMMIT\0", "may or may not be stored"),
    ],
)
def test_a_server_that_goes_silent_is_left_at_the_deadline(postgres_url, statement, outcome):
    ec.Store(postgres_url).close()
    with relay(postgres_url) as server, ec.Store(server.url, timeout=TIMEOUT) as store:
        server.freeze_at = statement
        times_out(store.append, "chat", A, match=outcome)
        assert server.hang_ups.acquire(timeout=5)
        assert store.append("chat", B, expected_length=0) == 1


def test_a_server_that_never_answers_is_left_at_the_deadline(postgres_url):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = re.sub(r"(?<=@)[^/]*", f"127.0.0.1:{silent.getsockname()[1]}", postgres_url, count=1)
        times_out(ec.Store(url, timeout=TIMEOUT, lazy=True).connect, match="did not answer")
