"""A signal handler may raise, or use the store, at any instant of a call."""

import asyncio
import random
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from itertools import count

import pytest

import eventcodec as ec
from eventcodec._storage.calls import Call
from tests.storage.support import contents, writer_of

A, B = ec.Message.user("a"), ec.Message.user("b")


def with_a_handler_at(step, handler, call):
    """Runs `handler` before one instruction of a call, and says whether the call got that far."""
    steps = count()

    def trace(frame, event, argument):
        if "_storage" not in frame.f_globals.get("__name__", "").split(".")[1:2]:
            return None
        frame.f_trace_opcodes = True
        if event in ("opcode", "line") and next(steps) == step:
            handler()
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        call()
    finally:
        sys.settrace(previous)
    return next(steps) > step


def interrupt(*_):
    raise KeyboardInterrupt


def test_an_interrupt_at_any_instruction_leaves_the_store_usable(store):
    for step in count():
        with suppress(KeyboardInterrupt):
            if not with_a_handler_at(step, interrupt, lambda: store.append("chat", [A, B])):
                break
        length = store.length("chat")
        assert store.append("chat", [], expected_length=length) % 2 == 0
    assert step > 50
    assert store.load("chat") == [A, B] * (store.length("chat") // 2)


def test_a_handler_may_save_and_close_at_any_instruction():
    def attempt(step):
        store, seen = ec.Store(":memory:", timeout=5), []

        def handler():
            store.append("saved", B)
            seen.extend(store.load("saved"))
            store.close()

        try:
            if not with_a_handler_at(step, handler, lambda: store.append("chat", A)):
                store.close()
                return False
        except ec.StorageError as error:
            assert "closed" in str(error)
        assert seen == [B]
        return True

    assert next(step for step in count() if not attempt(step)) > 50


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs timers")
@pytest.mark.parametrize("kind", [KeyboardInterrupt, TimeoutError, ValueError])
def test_what_a_timer_raises_comes_through_as_itself(location, store, kind):
    def handler(*_):
        raise kind

    moments, acknowledged = random.Random(2), 0
    previous = signal.signal(signal.SIGALRM, handler)
    try:
        for _ in range(25):
            with pytest.raises(kind):
                signal.setitimer(signal.ITIMER_REAL, moments.uniform(0.0001, 0.006))
                for _ in range(10_000):
                    acknowledged = store.append("chat", [A, B])
                    store.load("chat")
            length = store.length("chat")
            assert length in (acknowledged, acknowledged + 2)
            acknowledged = store.append("chat", [A, B], expected_length=length)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert contents(location) == {"chat": [A, B] * (acknowledged // 2)}


def test_a_store_works_while_the_interpreter_exits(location):
    program = """if True:
        import atexit, sys, eventcodec as ec
        store = ec.Store(sys.argv[1])
        atexit.register(store.close)
        atexit.register(store.append, "chat", ec.Message.user("a"))
    """
    subprocess.run([sys.executable, "-c", program, location], check=True)
    assert contents(location) == {"chat": [A]}


def test_an_interrupt_says_so_if_its_commit_may_yet_land(monkeypatch):
    committing, answer = threading.Event(), threading.Event()

    def wait_then_interrupt(_):
        monkeypatch.undo()
        assert committing.wait(5)
        interrupt()

    def commit_slowly(connection):
        connection.deadline.claim_commit()
        committing.set()
        answer.wait(5)

    with ec.Store(":memory:", timeout=0.5) as store:
        monkeypatch.setattr(Call, "wait", wait_then_interrupt)
        with pytest.raises(KeyboardInterrupt) as caught:
            store._run(commit_slowly)
        answer.set()
    assert "may or may not be stored" in caught.value.__notes__[0]


def test_an_interrupted_async_write_does_not_land_later(location, monkeypatch):
    async def main():
        async with ec.AsyncStore(location) as store:
            with writer_of(location, "chat"), monkeypatch.context() as patch:
                patch.setattr(asyncio, "wait", lambda *_, **__: interrupt())
                with pytest.raises(KeyboardInterrupt):
                    await store.append("chat", A)

    asyncio.run(main())
    assert contents(location) == {}
