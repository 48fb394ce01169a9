"""Streams with a little of everything, and ways to read them that several tests share."""

import eventcodec as ec
from tests import wire

CONVERSE = wire.converse(
    wire.thinking(0, "Plan é \n", "c2ln"),
    wire.redacted(1, b"\x00\xff"),
    wire.text(2, "Hi \ud83d", "\ude00"),
    wire.call(3, "a", '{"q":', "1}"),
    stop="tool_use",
)
TEXT = {"type": "text", "text": ""}
THINKING = {"type": "thinking", "thinking": "", "signature": ""}
TOOL = {"type": "tool_use", "id": "a", "name": "lookup", "input": {}}


def words(text):
    return {"type": "text_delta", "text": text}


def arguments(text):
    return {"type": "input_json_delta", "partial_json": text}


CLAUDE_EVENTS = wire.claude_events(
    wire.claude_block(
        0,
        THINKING,
        {"type": "thinking_delta", "thinking": "Plan é \n"},
        {"type": "signature_delta", "signature": "c2ln"},
    ),
    wire.claude_block(1, {"type": "redacted_thinking", "data": "RXhh"}),
    wire.claude_block(2, TEXT, words("Hi \ud83d"), words("\ude00")),
    wire.claude_block(3, TOOL, arguments('{"q":'), arguments("1}")),
    stop="tool_use",
)
STREAMS = {
    "converse": CONVERSE,
    "anthropic": wire.sse(*CLAUDE_EVENTS),
    "invoke": wire.invoke(*CLAUDE_EVENTS),
}


def chunked(body, size):
    return [body[start : start + size] for start in range(0, len(body), size)]


def read(source, api="converse", **options):
    return ec.read_message(source, api, None, **options)


def read_claude(*blocks, **options):
    return read(wire.sse(*wire.claude_events(*blocks, **options)), "anthropic")


def events_of(body, api):
    decoder = ec.EventDecoder(api)
    return [*decoder.feed(body), *decoder.close()]


def assert_survives_storage(message):
    for format in ("json", "msgpack", "cbor"):
        assert ec.loads(ec.dumps([message], format), format) == [message]
