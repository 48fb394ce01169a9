"""Races from bytes or events to frames, events, deltas and messages."""

import json
import re
import sys
from functools import partial
from inspect import iscoroutinefunction

import msgspec
from zlib_ng.zlib_ng import crc32

import eventcodec as ec
from benchmarks import peers, workloads
from benchmarks.race import OURS, Heat, Race
from tests import corpus, wire

HAS_SMITHY = sys.version_info >= (3, 12)
FLOOR = "floor"


def split_frames(body):
    frames, start = [], 0
    while start < len(body):
        frames.append(body[start : start + int.from_bytes(body[start : start + 4])])
        start += len(frames[-1])
    return frames


def split_events(body):
    return [event for event in re.findall(rb"(?s).*?(?:\r?\n\r?\n|\Z)", body) if event.strip()]


def shapes(make, folder, split):
    """Workloads by name. Each gives its streams as lists of frames, and how to chunk one."""

    def recorded():
        paths = sorted(corpus.ROOT.glob(folder))
        # The SDK's stable accumulator cannot take the beta blocks that the other recordings hold.
        bodies = [path.read_bytes() for path in paths]
        return [
            split(body) for body in bodies if not any(each in body for each in BETA_BLOCKS)
        ], list

    chunked = workloads.chunked
    return {
        "50 events": lambda: ([make(50)], chunked),
        "5,000 events": lambda: ([make(5_000)], chunked),
        "50,000 events": lambda: ([make(50_000)], chunked),
        "500,000 events": lambda: ([make(500_000)], chunked),
        "50 events, a frame per chunk": lambda: ([make(50)], list),
        "5,000 events, a frame per chunk": lambda: ([make(5_000)], list),
        "50,000 events, a frame per chunk": lambda: ([make(50_000)], list),
        "5,000 events, one chunk": lambda: (
            [make(5_000, seed=5)],
            lambda frames: [b"".join(frames)],
        ),
        "5,000 events, CJK": lambda: ([make(5_000, "cjk")], chunked),
        "5,000 events, all one tool call": lambda: ([make(5_000, shape="tool")], chunked),
        "50,000 events, all one tool call": lambda: ([make(50_000, shape="tool")], chunked),
        "1,000 replies of 20 events": lambda: ([make(20, seed=n) for n in range(1_000)], chunked),
        "recordings, a frame per chunk": recorded,
    }


BETA_BLOCKS = (b'"compaction"', b'"fallback"', b'"mcp_tool_use"')
CONVERSE = shapes(workloads.converse_frames, "converse/*.bin", split_frames)
CONVERSE["20 redacted blocks of 100 KB"] = lambda: (
    [split_frames(workloads.redacted_body(20, 75_000))],
    workloads.chunked,
)
SSE = shapes(workloads.sse_frames, "anthropic/*.sse", split_events)
INVOKE = shapes(workloads.invoke_frames, "invoke/claude-[3hos]*.bin", split_frames)


def frames(chunks):
    decoder = ec.FrameDecoder()
    count = 0
    for chunk in chunks:
        for _ in decoder.feed(chunk):
            count += 1
    decoder.close()
    return count


def events(chunks):
    decoder = ec.EventDecoder("converse")
    count = 0
    for chunk in chunks:
        for _ in decoder.feed(chunk):
            count += 1
    decoder.close()
    return count


def botocore_events(chunks):
    count = 0
    for _ in peers.botocore_events(chunks):
        count += 1
    return count


def message(api, chunks):
    return ec.read_message(chunks, api, model=wire.CLAUDE).text


def deltas(chunks):
    with ec.stream(chunks, "converse", model=wire.CLAUDE) as stream:
        for _ in stream:
            pass
    return stream.message.text


async def async_message(chunks):
    reply = await ec.aread_message(peers.from_memory(chunks), "converse", model=wire.CLAUDE)
    return reply.text


async def async_deltas(chunks):
    async with ec.astream(peers.from_memory(chunks), "converse", model=wire.CLAUDE) as stream:
        async for _ in stream:
            pass
    return stream.message.text


def added(sdk_events):
    builder = ec.MessageBuilder("converse", model=wire.CLAUDE)
    for event in sdk_events:
        builder.add(event)
    return builder.finish().text


def heat(workload, runners, convert=None):
    streams, chunk = workload()
    if not streams:
        return None
    inputs = [(convert or chunk)(stream) for stream in streams]
    each = {name: partial(_on_each, run, inputs) for name, run in runners.items()}
    return Heat(sum(map(len, streams)), each)


def _on_each(run, inputs):
    if not iscoroutinefunction(run):
        return [run(each) for each in inputs]

    async def in_turn():  # A program enters its event loop once, and not for each reply.
        return [await run(each) for each in inputs]

    return peers.event_loop().run_until_complete(in_turn())


def floor():
    """The cost of the bytes themselves: one checksum and one parse for each frame."""
    stream = workloads.converse_frames(5_000)
    pairs = [(each[:-4], each[12 + int.from_bytes(each[4:8]) : -4]) for each in stream]
    decode = msgspec.json.Decoder().decode

    def run():
        for checked, payload in pairs:
            crc32(checked)
            decode(payload)

    ours = partial(message, "converse", workloads.chunked(stream))
    return Heat(len(stream), {OURS: ours, FLOOR: run}, lambda _: None)


def encoding(count):
    decoded = list(ec.FrameDecoder().feed(b"".join(workloads.converse_frames(count))))
    pairs = [(dict(frame.headers), frame.payload) for frame in decoded]
    runners = {
        OURS: lambda: [ec.encode_frame(headers, payload) for headers, payload in pairs],
        "struct and zlib": lambda: [wire.frame(headers, payload) for headers, payload in pairs],
    }
    if HAS_SMITHY:
        runners["smithy"] = partial(peers.smithy_encode, pairs)
    return Heat(len(pairs), runners)


def preview(count):
    payloads = (
        json.loads(each[12 + int.from_bytes(each[4:8]) : -4])
        for each in workloads.converse_frames(count, shape="tool")
    )
    pieces = [payload["delta"]["toolUse"]["input"] for payload in payloads if "delta" in payload]

    def ours():
        view = ec.ToolInputPreview()
        for piece in pieces:
            view.feed(piece)
        return view.snapshot().get("content")

    return Heat(len(pieces), {OURS: ours, "jiter": partial(peers.jiter_preview, pieces)})


def races():
    framers = {OURS: frames, "botocore": peers.botocore_frames}
    if HAS_SMITHY:
        framers["smithy"] = peers.smithy_frames
    by_hand = {"botocore + json": peers.hand_written_message}
    usual = ("5,000 events", "5,000 events, a frame per chunk", "1,000 replies of 20 events")
    general = [name for name in CONVERSE if "tool call" not in name]
    strands = {
        "botocore + strands": lambda chunks: peers.strands_message(peers.botocore_events(chunks))
    }
    bedrock = partial(peers.anthropic_message, bedrock=True)
    jobs = [
        ("Bytes to frames", CONVERSE, general, framers),
        ("Bytes to events", CONVERSE, general, {OURS: events, "botocore": botocore_events}),
        (
            "Converse bytes to message",
            CONVERSE,
            CONVERSE,
            {OURS: partial(message, "converse"), **by_hand},
        ),
        (
            "SSE bytes to message",
            SSE,
            [name for name in SSE if "500,000" not in name],
            {OURS: partial(message, "anthropic"), "Anthropic SDK": peers.anthropic_message},
        ),
        (
            "Invoke bytes to message",
            INVOKE,
            (*usual, "50,000 events", "recordings, a frame per chunk"),
            {OURS: partial(message, "invoke"), "AnthropicBedrock": bedrock},
        ),
        ("`stream`", CONVERSE, usual, {OURS: deltas, **by_hand}),
        ("`aread_message`", CONVERSE, usual, {OURS: async_message, **by_hand}),
        ("`astream`", CONVERSE, usual, {OURS: async_deltas, **by_hand, **strands}),
    ]
    for job, table, names, runners in jobs:
        for name in names:
            yield Race(job, name, "event", partial(heat, table[name], runners))
    from_events = {
        OURS: added,
        "strands": peers.strands_message,
        "list and join": peers.hand_written_from_events,
    }
    for name in (usual[0], usual[2]):
        prepare = partial(
            heat, CONVERSE[name], from_events, lambda each: list(peers.botocore_events(each))
        )
        yield Race("`MessageBuilder.add`", name, "event", prepare)
    yield Race("Bytes to message, beside the floor", "5,000 events", "event", floor)
    for count in (20, 5_000):
        yield Race("`encode_frame`", f"{count:,} frames", "frame", partial(encoding, count))
    for count in (20, 200, 5_000):
        yield Race(
            "Tool-input preview", f"a call of {count:,} events", "delta", partial(preview, count)
        )
