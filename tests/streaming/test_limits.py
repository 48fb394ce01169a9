import os
import subprocess
import sys

import pytest

import eventcodec as ec
from eventcodec.limits import DEPTH_CEILING
from tests import wire
from tests.streaming.samples import STREAMS, assert_survives_storage, read

MIB = 2**20
only_on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's memory cap")

PRELUDE = """
import gc, itertools, resource, struct, sys, threading, zlib
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
import eventcodec as ec
from tests import wire

MIB = 2**20
CLAUDE_START = wire.sse(wire.claude_events()[0])
DELTA = b'{"type":"content_block_delta","index":0,"delta":'

def read(api, *chunks):
    source = itertools.chain(*[[each] if type(each) is bytes else each for each in chunks])
    return ec.read_message(source, api, None)

def frame(name, payload):
    return wire.frame({":event-type": name}, payload)

def exception(payload):
    return wire.frame({":message-type": "exception"}, payload)

def filled(unit, size=63 * MIB):
    return b'{"a":[' + unit * (size // len(unit)) + b"0]}"

def half_pair(size):
    return wire.to_json({"a": chr(0xD83D) + chr(10) + "x" * size})

def escaped_input(index):
    call = {"type": "tool_use", "id": str(index), "name": "f", "input": {"😀": chr(0) * 4 * MIB}}
    return wire.sse(*wire.claude_block(index, call))

def tool_input(piece, count):
    yield wire.START + wire.block_start(0, toolUse={"toolUseId": "a", "name": "f"})
    yield wire.delta(0, toolUse={"input": '{"a":['})
    yield from itertools.repeat(wire.delta(0, toolUse={"input": piece}), count)
    yield wire.delta(0, toolUse={"input": "0]}"}) + wire.ending()

def previewed(*pieces):
    preview = ec.ToolInputPreview()
    for piece in pieces:
        preview.feed(piece)
    raise ec.LimitError(preview.error.partition(", at")[0])

def accelerated(body):
    from eventcodec.integrations.boto import accelerate
    from tests.integrations import loopback
    server = loopback.Server()
    threading.Thread(target=server.handle_request, daemon=True).start()
    server.play(body)
    return list(loopback.call(accelerate(server.boto()))["stream"])

def report(attempt):
    try:
        attempt()
        print("accepted")
    except (ec.LimitError, ec.StorageError) as error:
        print(error)
    gc.collect()
"""


def outcomes(attempts, then="for attempt in attempts: report(attempt)"):
    """What each attempt raises, in a process that cannot take 1 GiB."""
    lambdas = "".join(f"lambda: {attempt},\n" for attempt in attempts)
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "MALLOC_ARENA_MAX": "1"}
    command = [sys.executable, "-c", f"{PRELUDE}\nattempts = [{lambdas}]\n{then}"]
    run = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=240)
    assert run.returncode == 0, (run.stdout, run.stderr[-2000:])
    return dict(zip(attempts, run.stdout.splitlines(), strict=True))


LARGE = {
    "read('converse', wire.converse(wire.text(2**31, 'x')))": "accepted",
    "read('converse', b'\\xff' * 4 + bytes(4) + b'\\xff' * 4)": "max_frame_size",
    "read('anthropic', b'data: ', itertools.repeat(b'x' * MIB))": "max_event_size",
    "read('anthropic', itertools.repeat(b'data: ' + b'x' * MIB + b'\\n'))": "max_event_size",
    "read('anthropic', CLAUDE_START, itertools.repeat(b'x' * MIB + b'\\n'))": "max_event_size",
    "read('converse', itertools.repeat(wire.delta(0, text='x' * MIB)))": "max_message_size",
    "read('converse', frame('metadata', filled(b'{},')))": "max_message_size",
    "read('converse', frame('contentBlockDelta', filled(b'[[[[]]]],')))": "max_message_size",
    "read('converse', exception(filled(b'{},')))": "max_message_size",
    "read('anthropic', b'data: ' + filled(b'1.5,') + b'\\n\\n')": "max_message_size",
    "read('anthropic', CLAUDE_START, filled(b'{},'))": "max_message_size",
    "read('invoke', wire.event('chunk', {'bytes': filled(b'{},', 47 * MIB)}))": "max_message_size",
    "ec.EventDecoder('converse').feed(frame('x', filled(b'{},')))": "max_message_size",
    "ec.parse_response(filled(b'{},'), 'anthropic')": "max_message_size",
    "accelerated(frame('metadata', filled(b'{},')))": "max_message_size",
    "read('converse', tool_input('{},' * (MIB // 3), 127))": "max_message_size",
    "previewed('{\"a\":' + '[' * 120, *['{},' * 2**16] * 99)": "max_message_size",
    "read('anthropic', CLAUDE_START, map(escaped_input, range(25)))": "max_message_size",
    # One wide character makes Python keep four bytes for each.
    "read('converse', wire.START, [wire.delta(0, text='x' * MIB)] * 127, "
    "wire.delta(0, text='😀'), wire.ending())": "max_message_size",
    "read('converse', frame('x', half_pair(63 * MIB)))": "max_message_size",
    "read('converse', wire.START, [wire.delta(0, text='😀' + 'x' * MIB)] * 31, "
    "frame('x', half_pair(31 * MIB)))": "max_message_size",
    "read('converse', itertools.repeat(frame('x', filled(b'[[]],', MIB))))": "max_message_size",
    "read('converse', tool_input('\"' + 'x' * MIB + '\",', 120)).tool_calls[0].input": "accepted",
}


@only_on_linux
def test_no_input_takes_1_gib():
    for attempt, outcome in outcomes(LARGE).items():
        assert LARGE[attempt] in outcome, attempt


DEEP = [
    "read('converse', frame('metadata', deep))",
    "read('converse', frame('metadata', b'[\"\\\\ud83d\",' + deep))",
    "read('converse', frame('metadata', b'[\"]\\\\\"]\",' * 200_000))",
    "read('converse', exception(deep))",
    "read('anthropic', b'data: ' + deep + b'\\n\\n')",
    "read('anthropic', b'data: ' + DELTA + deep + b'\\n\\n')",
    "read('anthropic', CLAUDE_START, deep)",
    "read('invoke', wire.event('chunk', {'bytes': DELTA + deep}))",
    "read('invoke', frame('chunk', deep))",
    "ec.parse_response(deep.decode(), 'converse', None)",
    "accelerated(frame('metadata', deep))",
    "previewed(deep.decode())",
]
IN_A_SMALL_THREAD = """
deep = b'{"a":' + b"[" * 200_000
sys.setrecursionlimit(10**7)
accelerated(wire.converse())  # Importing botocore takes more stack than our reading does.
threading.stack_size(128 * 1024)
for attempt in attempts:
    thread = threading.Thread(target=report, args=[attempt])
    thread.start()
    thread.join()
"""


@only_on_linux
def test_no_depth_overflows_a_small_stack():
    call = "print(read('converse', tool_input('[' * 200_000, 1)).tool_calls[0].runnable) or exit()"
    *refused, runnable = outcomes([*DEEP, call], IN_A_SMALL_THREAD).values()
    assert all("max_depth" in outcome for outcome in refused), refused
    assert runnable == "False"


@only_on_linux
def test_no_stored_document_overflows_the_stack():
    attempts = [
        """ec.loads(b'{"version":1,"entries":[{"a":' + b'[' * MIB)""",
        """ec.loads(b'{"a":' + b'[' * MIB)""",
        "ec.loads(bytes.fromhex('81a161') + bytes.fromhex('92a15d') * MIB, 'msgpack')",
        "ec.loads(bytes.fromhex('81a161') + bytes.fromhex('de0001c0') * MIB, 'msgpack')",
        "ec.loads(bytes.fromhex('a16161') + bytes.fromhex('81') * MIB, 'cbor')",
        "ec.loads(ec.dumps([ec.Message.user(ec.Json('@'))]).replace(b'@', b'[' * MIB)"
        ".replace(bytes([92, 34]), b''))",
    ]
    sound = "ec.loads(ec.dumps([ec.Message.user(chr(0x2451) * 999)] * 999, 'msgpack'), 'msgpack')"
    *refused, loaded = outcomes([*attempts, sound], IN_A_SMALL_THREAD).values()
    assert all("deep" in outcome for outcome in refused), refused
    assert loaded == "accepted"


def test_a_refusal_before_the_parse_has_the_reply_so_far():
    body = wire.START + wire.delta(0, text="Hi") + wire.event("future", {"k": [{}] * MIB})
    with pytest.raises(ec.LimitError, match="once parsed") as caught:
        read(body)
    assert caught.value.partial.text == "Hi"


def test_several_large_images_are_far_inside_the_limits():
    image = bytes(8 * MIB)
    source = {"type": "base64", "media_type": "image/png", "data": image}
    start = {"type": "image", "source": source, "title": "😀"}
    body = wire.sse(*wire.claude_events(*[wire.claude_block(n, start) for n in range(4)]))
    tighter = ec.Limits(max_frame_size=16 * MIB, max_event_size=16 * MIB, max_message_size=44 * MIB)
    assert [block.data for block in read([body], "anthropic", limits=tighter).content] == [
        image
    ] * 4


def test_brackets_and_escapes_in_long_strings_are_only_text():
    # The scan takes a MiB at a time, so each of these falls on its edge once.
    for shift in range(6):
        text = "x" * shift + '\\"[' * (MIB // 4)
        assert read(wire.converse(wire.text(0, text))).text == text


def nested(depth):
    value = []
    for _ in range(depth - 1):
        value = [value]
    return value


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
