"""The bodies that each target starts from. They are small, and between them have every member."""

import json
from uuid import UUID

from msgspec.structs import replace

import eventcodec as ec
from fuzz import samples
from fuzz.values import write
from tests import wire


def headers():
    every_type = {
        "yes": True,
        "no": False,
        **{kind.__name__: kind(-2) for kind in (ec.Int8, ec.Int16, ec.Int32, ec.Int64)},
        "time": ec.Timestamp(1),
        "bytes": b"\x00\xff",
        "é": "😀",
        "id": UUID(int=7),
    }
    error = {":message-type": "error", ":error-code": "InternalError", ":error-message": "Oops"}
    exception = {":message-type": "exception", ":exception-type": "modelErrorException"}
    blocks = (every_type, error, exception, {":event-type": "chunk", "long": "a" * 300}, {})
    return [ec.encode_frame(block)[12:-4] for block in blocks]


def frames():
    nested = {"messageStart": {"role": "assistant", "p": "ab"}}
    return [
        *(wire.raw_frame(block, b"{}") for block in headers()),
        wire.converse(wire.text(0, "Hi \ud83d", "\ude00"), wire.redacted(1, b"\xff")),
        wire.converse(wire.thinking(0, "Hm", "c2ln"), wire.call(1, "a", '{"q":', "1}")),
        wire.event("messageStart", nested) + wire.exception("throttlingException", "Slow down"),
        wire.invoke(*samples.CLAUDE_STREAMS[0]),
        wire.invoke(*samples.CONVERSE_STREAMS[0]),
    ]


def sse():
    plain = wire.sse(*samples.CLAUDE_STREAMS[0])
    return [
        plain,
        b"\xef\xbb\xbf: hello\r\n" + plain.replace(b"\n", b"\r\n") + b"data: [DONE]",
        plain.replace(b',"', b',\ndata:"').replace(b"\n", b"\r").rstrip(),
        b'id: 1\nretry: 5\nevent: error\ndata: {"error": {"type": "api_error"}}\n\n',
        b"<html>Bad gateway</html>",
    ]


def events(api):
    streams = {
        "converse": samples.CONVERSE_STREAMS,
        "anthropic": samples.CLAUDE_STREAMS,
        "invoke": samples.INVOKE_STREAMS,
    }
    return [write(stream) for stream in streams[api]]


def responses():
    bodies = []
    for block in samples.CONVERSE_BLOCKS:
        output = {"message": {"role": "assistant", "content": [block, {"text": "Hi"}]}}
        reply = {"output": output, "stopReason": "max_tokens", **samples.CONVERSE_METADATA}
        bodies.append(["converse", reply])
    for block in samples.CLAUDE_BLOCKS:
        message = wire.claude_events()[0]["message"]
        bodies.append(["anthropic", {**message, "content": [block], "stop_reason": "end_turn"}])
    bodies += [["invoke", body | samples.BEDROCK_ADDITIONS] for _, body in bodies[::5]]
    return [write(body) for body in bodies]


def tool_inputs():
    return [
        b'{"a": [1, -2.5e3, true, false, null, {"b": {}}, []], "a": 18446744073709551616}',
        b' {"\\u00e9\\n": "\\ud83d\\ude00 \\\\ \\" \\/ \\ud83d", "\xf0\x9f\x98\x80": ""}\r\n',
        b'{"open": ["text \\',
        b"[]",
    ]


def requests():
    return [write(request) for request in samples.REQUESTS]


def whole_requests():
    tool = ec.Tool("lookup", "Finds it", {"required": ["q"]}, {"anthropic": {"strict": True}})
    search = ec.Native("anthropic", {"type": "web_search_20250305", "name": "web_search"})
    options = {"tools": [tool, search], "max_tokens": 9, "temperature": 0.5, "stop": "END"}
    return [
        write([api, json.loads(made.json())])
        for api in ("converse", "anthropic", "invoke")
        for history, choice in zip(_histories(), ("auto", "none", tool), strict=False)
        for made in [
            ec.replay(history, api, wire.CLAUDE, tool_choice=choice, cache=True, **options)
        ]
    ]


def _histories():
    histories = [
        ec.parse_messages(messages, api, wire.CLAUDE, system=system)
        for api, system, *messages in samples.REQUESTS
    ]
    escapes = [b"\xff", "\ud83d", -(2**2000), float("inf"), (1,), {1: 2}, {"$bytes": "a"}]
    reply = ec.read_message(wire.sse(*samples.CLAUDE_STREAMS[1]), "anthropic")
    cut = ec.Message("assistant", ec.ToolCall("b", "lookup", '{"q', runnable=False), complete=False)
    answer = ec.Message.user(ec.ToolResult("a", ec.Json(escapes), True))
    fields = {"type": "x", "status": "success", "s3Location": {}, "cache_control": {}}
    extra = {api: fields | {"$unmapped": [{"delta": {}}]} for api in ("converse", "anthropic")}
    marked = [
        replace(each, content=[replace(block, extra=extra) for block in each.content], extra=extra)
        for history in histories[::4]
        for each in history[1:]
    ]
    histories += [marked[start : start + 4] for start in range(0, len(marked), 4)]
    question = ec.Message.user("Half \ud83d")
    return [
        *histories,
        [question, reply, answer, ec.Checkpoint("So far", 1), ec.ResetReasoning(1), cut],
        [question, reply, answer, ec.Checkpoint("So far", 1, 1), ec.ResetMedia()],
    ]


def stored(format):
    return [ec.dumps(history, format) for history in _histories()]


def flat_records():
    entries = [entry for history in _histories() for entry in history]
    records = [ec.to_flat(entry) for entry in entries if type(entry) is ec.Message]
    call = {"id": "a", "function": {"name": "lookup", "arguments": {"q": 1}}}
    records += [
        {"role": "developer", "content": [{"type": "text", "text": "Be brief"}, "!"]},
        {"role": "assistant", "content": None, "tool_calls": [call], "provider_state": {"x": 1}},
    ]
    return list(dict.fromkeys(map(write, records)))
