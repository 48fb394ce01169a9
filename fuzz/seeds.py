"""The bodies that each target starts from. They are small, and between them have every member."""

import json
import re
from base64 import b64decode, b64encode
from functools import cache
from itertools import cycle
from uuid import UUID

from msgspec.structs import replace

import eventcodec as ec
from fuzz import samples, spellings
from fuzz.oracles import APIS, destinations
from fuzz.streams import encode_events
from fuzz.values import MAC_SIZE, SEAL_KEY, SEAL_MARK, write
from tests import gemini_wire, wire
from tests.cli import saving

_STREAMS = {
    "converse": samples.CONVERSE_STREAMS,
    "anthropic": samples.CLAUDE_STREAMS,
    "invoke": [*samples.INVOKE_STREAMS, *(each[:-1] for each in spellings.CHAT_STREAMS[-3:-1])],
    "responses": spellings.RESPONSES_STREAMS,
    "chat": spellings.CHAT_STREAMS,
    "gemini": spellings.GEMINI_STREAMS,
}
_REPLIES = {
    "responses": spellings.RESPONSES_REPLIES,
    "chat": spellings.CHAT_REPLIES,
    "gemini": spellings.GEMINI_REPLIES,
}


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


def arrays():
    compact = [write(stream) for stream in spellings.GEMINI_STREAMS]
    return [*compact, gemini_wire.array(gemini_wire.chunk({"text": '}\\"{'}, finish="STOP"))]


def events(api):
    return [write(stream) for stream in _STREAMS[api]]


def sources():
    return [write([api, *stream]) for api in APIS for stream in _STREAMS[api]]


def seals():
    """What the seals hold that a client of another API is given."""
    written = b"".join(
        data
        for api in ("converse", *_REPLIES)
        for stream in _STREAMS[api]
        for data in ec.transcode(
            encode_events(api, stream), api, "anthropic", None, seal_key=SEAL_KEY
        )
    )
    found = re.findall(f'{SEAL_MARK}([^"]+){SEAL_MARK}', written.decode())
    return list(dict.fromkeys(b64decode(seal)[MAC_SIZE:] for seal in found))


def replies():
    bodies = []
    for block in samples.CONVERSE_BLOCKS:
        output = {"message": {"role": "assistant", "content": [block, {"text": "Hi"}]}}
        reply = {"output": output, "stopReason": "max_tokens", **samples.CONVERSE_METADATA}
        bodies.append(["converse", reply])
    for block in samples.CLAUDE_BLOCKS:
        message = wire.claude_events()[0]["message"]
        bodies.append(["anthropic", {**message, "content": [block], "stop_reason": "end_turn"}])
    bodies += [["invoke", body | samples.BEDROCK_ADDITIONS] for _, body in bodies[::5]]
    bodies += [[api, reply] for api in _REPLIES for reply in _REPLIES[api]]
    return [write(body) for body in bodies]


def tool_inputs():
    return [
        b'{"a": [1, -2.5e3, true, false, null, {"b": {}}, []], "a": 18446744073709551616}',
        b' {"\\u00e9\\n": "\\ud83d\\ude00 \\\\ \\" \\/ \\ud83d", "\xf0\x9f\x98\x80": ""}\r\n',
        b'{"open": ["text \\',
        b"[]",
    ]


def requests():
    strands = [["strands", *rest] for api, *rest in samples.REQUESTS[::2] if api == "converse"]
    others = [
        [api, None, *ec.replay(history, api, model, server=server).messages]
        for (api, model, server), history in _exchanges()
    ]
    return [write(request) for request in (*samples.REQUESTS, *strands, *others)]


@cache
def _exchanges():
    """Each reply on Responses, Chat and Gemini, answered, with one of that API's servers."""
    question = ec.Message.user("Hi", ec.Media("image", "png", b"\x00\xff"))
    exchanges = []
    for api, replies in _REPLIES.items():
        for destination, body in zip(cycle(destinations(api)), replies):
            reply = ec.parse_response(body, api, destination.model, server=destination.server)
            answers = [ec.ToolResult(call.id, "Done") for call in reply.tool_calls]
            exchanges.append((destination, [question, reply, ec.Message.user(*answers, "Go on")]))
    return exchanges


def whole_requests():
    tool = ec.Tool("lookup", "Finds it", {"required": ["q"]}, {"anthropic": {"strict": True}})
    search = ec.Native("anthropic", {"type": "web_search_20250305", "name": "web_search"})
    options = {"tools": [tool, search], "max_tokens": 9, "temperature": 0.5, "stop": "END"}
    return [
        write([api, json.loads(made.json())])
        for api in APIS
        for history, choice in zip(_histories(), ("auto", "none", tool), strict=False)
        for made in [
            ec.replay(
                history, api, destinations(api)[0].model, tool_choice=choice, cache=True, **options
            )
        ]
    ]


@cache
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
        *(history for _, history in _exchanges()[::3]),
        [question, reply, answer, ec.Checkpoint("So far", 1), ec.ResetReasoning(1), cut],
        [question, reply, answer, ec.Checkpoint("So far", 1, 1), ec.ResetMedia()],
    ]


def short_histories():
    """A framework refuses a history for any one block, so each block also has one of its own."""
    entries = [entry for history in _histories() for entry in history]
    messages = [entry for entry in entries if type(entry) is ec.Message]
    alone = [[replace(each, content=[block])] for each in messages for block in each.content]
    return [*(history for _, history in _exchanges()), *alone]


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


def dicts():
    entries = [entry for history in _histories()[::2] for entry in history]
    blocks = [block for entry in entries for block in getattr(entry, "content", ())]
    deltas = ec.stream(wire.sse(*samples.CLAUDE_STREAMS[1]), "anthropic")
    return list(dict.fromkeys(write(ec.to_dict(each)) for each in (*entries, *blocks, *deltas)))


def errors():
    said = (
        "prompt is too long: 300000 tokens > 200000 maximum",
        "messages.1.content.0: Invalid `signature` in `thinking` block",
        "Function call is missing a thought_signature in functionCall parts",
        "No tool output found for function call a.",
    )
    nested = [{"error": {"code": 400, "type": "invalid_request", "message": each}} for each in said]
    wrapped = [{"validationException": {"message": write(each).decode()}} for each in nested]
    return [*map(str.encode, said), *map(write, (*nested, *wrapped, nested))]


def saved_files():
    stream, request = wire.sse(*samples.CLAUDE_STREAMS[0][:2]), {"messages": []}
    record = saving.log_record("Converse", wire.CLAUDE, request, {"stopReason": "end_turn"})
    line = write(record).decode()
    archives = [
        saving.cassette(stream.decode(), request),
        record,
        {"logEvents": [{"message": line}]},
        {"results": [[{"field": "@message", "value": line}]]},
        {"awslogs": {"data": b64encode(saving.zipped(write(record))).decode()}},
        {"status": 400, "body": {"message": "No"}, "request": request},
    ]
    return [
        *map(write, archives),
        saving.har(saving.har_entry(stream, request)),
        saving.as_yaml(archives[0]),
        saving.as_yaml(saving.cassette(saving.zipped(stream), request)),
        saving.curl(saving.chunked(stream), "Transfer-Encoding: chunked"),
        saving.curl(b"", status="HTTP/1.1 100 Continue") + saving.curl(b"{}", "Content-Length: 2"),
        b"2026-01-02T03:04:05Z " + write(record),
        b"```json\n" + saving.lines([request, request]) + b"```",
        line.encode("utf-16"),
        saving.zipped(stream),
        b64encode(wire.START),
    ]
