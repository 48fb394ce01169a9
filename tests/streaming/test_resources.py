"""Work and memory, judged without a clock."""

import gc
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import eventcodec as ec
from tests import wire
from tests.streaming.samples import STREAMS, chunked, read

CHUNK = 16 * 1024
PIECE = "a few words, é "
CALL = wire.block_start(0, toolUse={"toolUseId": "a", "name": "f"})


@contextmanager
def tracing():
    tracemalloc.start()
    try:
        yield tracemalloc.get_traced_memory
    finally:
        tracemalloc.stop()


def live_blocks():
    gc.collect()
    return sys.getallocatedblocks()


def long_stream(kind, count):
    if kind == "text":
        return wire.converse(wire.delta(0, text=PIECE) * count)
    if kind == "redacted":
        return wire.converse(wire.delta(0, reasoningContent={"redactedContent": b"x" * 15}) * count)
    first, piece, last = (wire.delta(0, toolUse={"input": x}) for x in ('{"a":"', PIECE, '"}'))
    return wire.converse(CALL, first, piece * count, last)


@pytest.mark.parametrize("kind", ["text", "redacted"])
def test_peak_memory_is_under_three_times_the_message(kind):
    chunks = chunked(long_stream(kind, 5000), CHUNK)
    with tracing() as memory:
        message = read(chunks)
        _, peak = memory()
    assert message.complete
    assert peak < 3 * 5000 * len(PIECE) + CHUNK


def test_peak_memory_for_a_call_is_its_text_and_one_parse():
    chunks = chunked(long_stream("input", 5000), CHUNK)
    call = ec.ToolCall("a", "f", '{"a":"' + PIECE * 5000 + '"}')
    with tracing() as memory:
        assert call.input
        _, one_parse = memory()
    with tracing() as memory:
        message = read(chunks)
        _, peak = memory()
    assert message.content == (call,)
    assert peak < len(call.arguments) + one_parse + 2 * CHUNK


@pytest.mark.parametrize("kind", ["text", "input"])
def test_a_late_delta_copies_nothing_that_came_before(kind):
    body = long_stream(kind, 100_000)
    builder = ec.MessageBuilder("converse", None, deltas=False)
    builder.feed(body[: -3 * CHUNK])
    late = body[-3 * CHUNK : -2 * CHUNK]
    with tracing() as memory:
        builder.feed(late)
        _, peak = memory()
    assert peak < 100_000 * len(PIECE) / 10


@pytest.mark.parametrize("kind", ["usage", "compaction"])
def test_a_late_update_copies_nothing_that_came_before(kind):
    def update(members):
        if kind == "usage":
            return wire.sse({"type": "message_delta", "usage": members})
        delta = {"type": "compaction_delta", **members}
        return wire.sse({"type": "content_block_delta", "index": 0, "delta": delta})

    builder = ec.MessageBuilder("anthropic")
    builder.feed(wire.sse(*wire.claude_events(wire.claude_block(0, {"type": "compaction"}))[:2]))
    builder.feed(update({str(number): 1 for number in range(20_000)}))
    with tracing() as memory:
        builder.feed(update({"0": 2}))
        _, peak = memory()
    assert peak < 20_000


def test_snapshots_share_the_blocks_that_did_not_change():
    builder = ec.MessageBuilder("converse", None)
    builder.feed(wire.text(0, "a", "b") + wire.delta(1, text="c") + wire.delta(2, text="d"))
    before = builder.snapshot().content
    builder.feed(wire.delta(2, text="e"))
    after = builder.snapshot().content
    assert [a is b for a, b in zip(before, after, strict=True)] == [True, True, False]


def test_thousands_of_calls_with_one_id():
    message = read(wire.converse(*[wire.call(index, "a") for index in range(2000)]))
    assert message.tool_calls == (ec.ToolCall("a", "lookup"),) * 2000


def test_caches_stay_bounded_when_every_frame_has_different_headers():
    def decode(numbers):
        decoder = ec.FrameDecoder()
        for number in numbers:
            [frame] = decoder.feed(ec.encode_frame({"n": str(number)}, bytes(number % 2500)))
            assert frame.headers == {"n": str(number)}
            assert ec.vendor_of(f"vendor{number}.model") == f"vendor{number}"

    decode(range(3000))
    before = live_blocks()
    decode(range(3000, 9000))
    assert live_blocks() - before < 1000


def test_no_leak_over_a_million_events():
    chunk = wire.delta(0, text="Hi") * 1000
    builder = ec.MessageBuilder("converse", None)
    before = live_blocks()
    for _ in range(1000):
        builder.feed(chunk)
    assert len(builder.snapshot().text) == 2_000_000
    del builder
    assert live_blocks() - before < 1000


def test_no_leak_over_10_000_failed_streams():
    bodies = [(api, body[:700]) for api, body in STREAMS.items()]
    bodies += [("converse", wire.START + wire.exception("xException", "no")), ("invoke", bytes(12))]
    before, failures = live_blocks(), 0
    for api, body in bodies * 2000:
        try:
            read(body, api)
        except ec.StreamError:
            failures += 1
    assert failures == 10_000
    assert live_blocks() - before < 1000


def test_separate_builders_in_separate_threads():
    def work(number):
        # Frames of one length and different types compete for one slot of the shared cache.
        frames = wire.frame({":event-type": f"future{number}"}, b"{}") + wire.delta(
            0, text=str(number)
        )
        message = read(chunked(wire.converse(frames * 500), 97))
        return message.text, message.extra["converse"]["$unmapped"]

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            results = list(pool.map(work, range(8)))
    finally:
        sys.setswitchinterval(interval)
    assert results == [(str(n) * 500, [{f"future{n}": {}}] * 500) for n in range(8)]
