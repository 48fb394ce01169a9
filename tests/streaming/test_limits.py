import os
import subprocess
import sys

import pytest

import eventcodec as ec
from eventcodec.limits import DEPTH_CEILING
from tests import wire
from tests.streaming.samples import STREAMS, assert_survives_storage, read

HOSTILE = """
import itertools, resource, struct, zlib
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
import eventcodec as ec
from tests import wire

lengths = struct.pack(">II", 0xFFFFFFFF, 0)
deep = b'{"a":' + b"[" * 100_000
for api, source in [
    ("converse", wire.converse(wire.text(2**31, "x"))),
    ("converse", lengths + struct.pack(">I", zlib.crc32(lengths))),
    ("anthropic", itertools.chain([b"data: "], itertools.repeat(b"x" * 2**16))),
    ("anthropic", itertools.repeat(b"data: " + b"x" * 2**16 + b"\\n")),
    ("converse", itertools.repeat(wire.delta(0, text="x" * 2**20))),
    ("converse", wire.frame({":event-type": "metadata"}, deep)),
    ("converse", wire.frame({":event-type": "metadata"}, b'["\\\\ud83d",' + deep)),
    ("anthropic", b"data: " + deep + b"\\n\\n"),
    ("invoke", wire.event("chunk", {"bytes": deep})),
    ("invoke", wire.frame({":event-type": "chunk"}, deep)),
]:
    try:
        print(ec.read_message(source, api, None).text)
    except ec.LimitError as error:
        print(str(error).rpartition("(")[2].rstrip(")"))
"""


def nested(depth):
    value = []
    for _ in range(depth - 1):
        value = [value]
    return value


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory cap")
def test_hostile_sizes_under_a_1_gib_cap():
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", HOSTILE]
    run = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=120)
    assert run.stdout.split() == [
        *("x", "max_frame_size", "max_event_size", "max_event_size", "max_message_size"),
        *["max_depth"] * 5,
    ], run.stderr


@pytest.mark.parametrize("api", STREAMS)
def test_max_blocks(api):
    assert read(STREAMS[api], api, limits=ec.Limits(max_blocks=4)).complete
    with pytest.raises(ec.LimitError, match="max_blocks") as caught:
        read(STREAMS[api], api, limits=ec.Limits(max_blocks=3))
    assert len(caught.value.partial.content) == 3


@pytest.mark.parametrize("api", ["converse", "invoke"])
@pytest.mark.parametrize("name", ["max_frame_size", "max_headers_size"])
def test_frame_limits_reach_the_framing(api, name):
    with pytest.raises(ec.LimitError, match=name):
        ec.EventDecoder(api, limits=ec.Limits(**{name: 20})).feed(STREAMS[api])


@pytest.mark.parametrize(
    "frame",
    [
        wire.delta(0, text="x" * 1000),
        wire.delta(0, reasoningContent={"text": "x" * 1000}),
        wire.delta(0, reasoningContent={"signature": "x" * 1000}),
        wire.delta(0, reasoningContent={"redactedContent": b"x" * 1000}),
        wire.delta(0, citation={"title": "x" * 1000}),
        wire.delta(0, future="x" * 1000),
        wire.call(0, "a", "x" * 1000),
        wire.event("future", {"k": "x" * 1000}),
        wire.event("future", {"k": 256**1000}),
    ],
    ids=lambda frame: "",
)
def test_all_that_is_kept_counts_towards_max_message_size(frame):
    limits = ec.Limits(max_message_size=10_000)
    assert read(wire.converse(frame * 5), limits=limits).complete
    with pytest.raises(ec.LimitError, match="max_message_size"):
        read(wire.converse(frame * 11), limits=limits)


@pytest.mark.parametrize("depth", [5, 128, DEPTH_CEILING])
def test_the_deepest_value_that_is_accepted_can_be_stored(depth):
    def stream(levels):
        start, *rest = wire.claude_events()
        return wire.sse(start, {"type": "future", "k": nested(levels - 1)}, *rest)

    limits = ec.Limits(max_depth=depth)
    assert_survives_storage(read(stream(depth), "anthropic", limits=limits))
    with pytest.raises(ec.LimitError, match="max_depth"):
        read(stream(depth + 1), "anthropic", limits=limits)


def test_deep_and_circular_objects_from_an_sdk():
    circular = []
    circular.append(circular)
    for value in (nested(200), nested(20_000), circular):
        with pytest.raises(ec.LimitError, match="max_depth"):
            read([{"future": value}])
        with pytest.raises(ec.LimitError, match="max_depth"):
            ec.parse_messages([{"role": "user", "content": value}], "anthropic")


def test_digits():
    with pytest.raises(ec.LimitError, match="5000 digits"):
        read(wire.frame({":event-type": "future"}, b'{"n":%s}' % (b"1" * 5000)))


@pytest.mark.parametrize("limit", [{"max_blocks": 0}, {"max_blocks": 1.5}, {"max_depth": 10**4}])
def test_unusable_limits(limit):
    with pytest.raises(ec.ArgumentError, match=next(iter(limit))):
        ec.Limits(**limit)
