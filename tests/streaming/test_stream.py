"""Delivery, resumption, failure and closing, in both forms."""

import asyncio
import dataclasses
import http.client
import pickle
import threading

import pytest
import urllib3

import eventcodec as ec
from tests import wire
from tests.streaming.samples import STREAMS, events_of, read
from tests.wire import CLAUDE, START, delta

HI = delta(0, text="Hi")
REST = wire.text(0, " there") + wire.ending()
STOP = wire.event("messageStop", {"stopReason": "end_turn"})
THROTTLED = wire.exception("throttlingException", "Slow down")


class Source:
    """Gives chunks, raises the exceptions among them, and notes what became of it."""

    def __init__(self, *steps):
        self.steps = steps
        self.given = 0
        self.closed = False
        self.iterator_closed = False

    def play(self):
        try:
            for step in self.steps:
                if isinstance(step, BaseException):
                    raise step
                self.given += 1
                yield step
        finally:
            self.iterator_closed = True


class Sync(Source):
    __iter__ = Source.play

    def close(self):
        self.closed = True


class Async(Source):
    async def __aiter__(self):
        steps = self.play()
        try:
            for step in steps:
                if isinstance(step, asyncio.Event):
                    await step.wait()
                else:
                    yield step
        finally:
            steps.close()

    async def aclose(self):
        self.closed = True


class Driven:
    """An async stream behind the sync interface, so that one test covers both."""

    def __init__(self, stream, run):
        self.stream = stream
        self.run = run

    def __getattr__(self, name):
        return getattr(self.stream, name)

    def __iter__(self):
        async def step():
            return await anext(aiter(self.stream), None)

        return iter(lambda: self.run(step()), None)

    def __enter__(self):
        assert self.run(self.stream.__aenter__()) is self.stream
        return self

    def __exit__(self, *exception):
        self.run(self.stream.__aexit__(*exception))


@pytest.fixture(params=["sync", "async"])
def start(request):
    """Gives a stream over the steps, and its source."""

    def start(*steps):
        if request.param == "sync":
            source = Sync(*steps)
            return ec.stream(source, "converse", CLAUDE), source
        source = Async(*steps)
        return Driven(ec.astream(source, "converse", CLAUDE), runner.run), source

    with asyncio.Runner() as runner:
        yield start


def first_text(stream):
    return next(each.text for each in stream if isinstance(each, ec.TextDelta))


def test_a_delta_is_given_before_more_is_read(start):
    stream, source = start(START, HI, REST)
    assert first_text(stream) == "Hi"
    assert source.given == 2
    assert (stream.snapshot().text, stream.snapshot().complete) == ("Hi", False)
    with pytest.raises(ec.TruncatedStreamError) as caught:
        _ = stream.message
    assert caught.value.partial.text == "Hi"


@pytest.mark.parametrize("chunks", [[START + HI + REST], [START, HI, REST]])
def test_a_loop_resumes_after_break(start, chunks):
    stream, _ = start(*chunks)
    expected = list(ec.MessageBuilder("converse", CLAUDE).feed(b"".join(chunks)))
    assert [next(iter(stream)) for _ in expected] == expected
    assert list(stream) == list(stream) == []
    assert stream.message == ec.read_message(chunks, "converse", CLAUDE)


FAILURES = {
    "e1": ([START + HI + THROTTLED + REST], ec.ServiceError),
    "c1": ([START, HI], ec.TruncatedStreamError),
    "checksum": ([START + HI + HI[:-1] + bytes([HI[-1] ^ 1])], ec.FramingError),
    "f2 after the stop event": ([START, HI, wire.ending()[:-1]], ec.TruncatedStreamError),
    "source": ([START, HI, TimeoutError()], TimeoutError),
    "source before the last event": ([START, HI, STOP, OSError()], OSError),
}


@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_follows_its_deltas_and_stays(start, name):
    steps, kind = FAILURES[name]
    stream, source = start(*steps)
    assert first_text(stream) == "Hi"
    raised = []
    for ask in (list, list, lambda stream: stream.message):
        with pytest.raises(kind) as caught:
            ask(stream)
        raised.append(caught.value)
    assert raised[0] is raised[1] is raised[2]
    assert (stream.snapshot().text, stream.snapshot().complete) == ("Hi", False)
    assert raised[0].partial == stream.snapshot()
    assert isinstance(raised[0], ec.StreamError) or raised[0] is steps[-1]
    assert (source.iterator_closed, source.closed) == (True, False)


@pytest.mark.parametrize("tail", [[OSError()], [HI[:-1], OSError()], [HI[:5]]])
def test_a_connection_may_fail_after_the_last_event(start, tail):
    stream, _ = start(START, HI, REST, *tail)
    list(stream)
    assert stream.message == ec.read_message(START + HI + REST, "converse", CLAUDE)


@pytest.mark.parametrize(
    ("api", "body"),
    [
        *STREAMS.items(),
        ("anthropic", STREAMS["anthropic"].rstrip()),
        ("anthropic", STREAMS["anthropic"] + b"data: [DO"),
        ("invoke", wire.invoke(*events_of(STREAMS["converse"], "converse"))),
    ],
    ids=lambda value: value if type(value) is str else "",
)
def test_each_api_has_its_last_event(api, body):
    assert read(Sync(body, ConnectionResetError()), api).tool_calls[0].runnable
    with pytest.raises(ConnectionResetError) as caught:
        read(Sync(body[:-20], ConnectionResetError()), api)
    assert (caught.value.partial.text, caught.value.partial.complete) == ("Hi 😀", False)


def test_a_bug_in_the_source_is_raised_even_after_the_last_event():
    with pytest.raises(KeyError) as caught:
        read(Sync(START, HI, REST, KeyError("mine")))
    assert caught.value.partial.text == "Hi there"


def test_the_services_error_is_not_hidden_by_the_reset_that_follows_it():
    body = wire.sse({"type": "error", "error": {"type": "api_error"}}).rstrip()
    with pytest.raises(ec.ServiceError, match="api_error") as caught:
        read(Sync(body, ConnectionResetError()), "anthropic")
    assert type(caught.value.__cause__) is ConnectionResetError


@dataclasses.dataclass(frozen=True)
class FrozenError(Exception):
    code: int = 1


@pytest.mark.parametrize(
    "make",
    [
        FrozenError,
        KeyboardInterrupt,
        asyncio.CancelledError,
        lambda: http.client.IncompleteRead(b"abc", 5),
        lambda: asyncio.IncompleteReadError(b"abc", 5),
        lambda: urllib3.exceptions.IncompleteRead(3, 5),
    ],
)
def test_any_exception_passes_through_with_the_reply_so_far(make):
    error = make()
    with pytest.raises(type(error)) as caught:
        read(Sync(START, HI, error))
    assert caught.value is error
    assert (error.partial.text, error.partial.complete) == ("Hi", False)
    assert (str(error), repr(error)) == (str(make()), repr(make()))


def test_an_exception_that_had_a_partial_of_its_own_still_pickles():
    with pytest.raises(asyncio.IncompleteReadError) as caught:
        read(Sync(START, HI, asyncio.IncompleteReadError(b"abc", 5)))
    assert pickle.loads(pickle.dumps(caught.value)).partial == b"abc"


def test_leaving_the_block_closes_the_source(start):
    stream, source = start(START + HI + HI, REST)
    with stream:
        first_text(stream)
    assert (source.iterator_closed, source.closed, source.given) == (True, True, 1)
    assert list(stream) == []
    with pytest.raises(ec.TruncatedStreamError):
        _ = stream.message


def test_the_message_outlives_the_block(start):
    stream, _ = start(START, HI, REST)
    with stream:
        list(stream)
    assert stream.message.text == "Hi there"


def test_an_interrupt_passes_through_and_never_looks_like_the_end():
    stream = ec.stream(Sync(START, HI, KeyboardInterrupt(), REST), "converse", CLAUDE)
    with pytest.raises(KeyboardInterrupt):
        list(stream)
    with pytest.raises(ec.TruncatedStreamError) as caught:
        list(stream)
    assert caught.value.partial.text == "Hi"


@pytest.mark.parametrize("stopped", [False, True])
def test_cancellation_leaves_a_snapshot_and_closes_our_iterator(stopped):
    async def main():
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.01):
                async for _ in stream:
                    pass
        assert (source.iterator_closed, source.closed) == (True, False)
        if not stopped:
            with pytest.raises(ec.TruncatedStreamError, match="interrupted"):
                await anext(stream)

    source = Async(START, HI, wire.ending() if stopped else b"", asyncio.Event())
    stream = ec.astream(source, "converse", CLAUDE)
    asyncio.run(main())
    assert (stream.snapshot().text, stream.snapshot().complete) == ("Hi", stopped)


def test_another_task_may_close_a_waiting_stream():
    async def main():
        gate = asyncio.Event()
        source = Async(START, gate, HI)
        stream = ec.astream(source, "converse", CLAUDE)
        waiting = asyncio.ensure_future(anext(stream, None))
        await asyncio.sleep(0)
        await stream.aclose()
        gate.set()
        assert (await waiting, source.closed) == (None, True)

    asyncio.run(main())


def test_another_thread_may_close_a_waiting_stream():
    def chunks():
        closer = threading.Thread(target=lambda: outcomes.append(stream.close()))
        closer.start()
        closer.join()
        raise OSError("closed")
        yield

    outcomes = []
    stream = ec.stream(chunks(), "converse", CLAUDE)
    assert (list(stream), outcomes) == ([], [None])


def test_the_loop_runs_while_the_source_stalls():
    async def main():
        gates = [asyncio.Event(), asyncio.Event()]
        loop = asyncio.get_running_loop()
        for number, gate in enumerate(gates, 1):  # Only a timer lets each chunk through.
            loop.call_later(0.01 * number, gate.set)
        source = Async(START, gates[0], HI, gates[1], REST)
        return await ec.aread_message(source, "converse", CLAUDE), threading.active_count()

    threads = threading.active_count()
    message, threads_while_reading = asyncio.run(main())
    assert message.text == "Hi there"
    assert threads_while_reading <= threads
