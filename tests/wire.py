"""Wire-true streams, written without the library: type in the header, flat payload, padding."""

import base64
import json
import string
import struct
import zlib

CLAUDE = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"


def raw_frame(header_block, payload):
    prelude = struct.pack(">II", 16 + len(header_block) + len(payload), len(header_block))
    body = prelude + struct.pack(">I", zlib.crc32(prelude)) + header_block + payload
    return body + struct.pack(">I", zlib.crc32(body))


def frame(headers, payload):
    block = b""
    for name, value in headers.items():
        block += bytes([len(name)]) + name.encode()
        block += struct.pack(">BH", 7, len(value.encode())) + value.encode()
    return raw_frame(block, payload)


def to_json(value):
    """Compact UTF-8, with blobs as base64 and lone surrogates as escapes."""
    text = json.dumps(
        value,
        ensure_ascii=False,
        separators=(",", ":"),
        default=lambda blob: base64.b64encode(blob).decode(),
    )
    return text.encode("utf-8", "backslashreplace")


def event(name, body):
    padding = (string.ascii_letters + string.digits)[: 1 + zlib.crc32(to_json(body)) % 62]
    headers = {":event-type": name, ":content-type": "application/json", ":message-type": "event"}
    return frame(headers, to_json({**body, "p": padding}))


def exception(name, message, **fields):
    headers = {
        ":exception-type": name,
        ":content-type": "application/json",
        ":message-type": "exception",
    }
    return frame(headers, to_json({"message": message, **fields}))


START = event("messageStart", {"role": "assistant"})


def delta(index, **members):
    return event("contentBlockDelta", {"contentBlockIndex": index, "delta": members})


def block_start(index, **members):
    return event("contentBlockStart", {"contentBlockIndex": index, "start": members})


def block_stop(index):
    return event("contentBlockStop", {"contentBlockIndex": index})


def ending(reason="end_turn"):
    usage = {"inputTokens": 12, "outputTokens": 34, "totalTokens": 46}
    metadata = event("metadata", {"metrics": {"latencyMs": 567}, "usage": usage})
    return event("messageStop", {"stopReason": reason}) + metadata


def text(index, *pieces):
    return b"".join(delta(index, text=piece) for piece in pieces) + block_stop(index)


def thinking(index, words, signature):
    frames = delta(index, reasoningContent={"text": words}) if words else b""
    if signature:
        frames += delta(index, reasoningContent={"signature": signature})
    return frames + block_stop(index)


def redacted(index, data):
    return delta(index, reasoningContent={"redactedContent": data}) + block_stop(index)


def call(index, call_id, *pieces, name="lookup"):
    frames = block_start(index, toolUse={"name": name, "toolUseId": call_id})
    frames += b"".join(delta(index, toolUse={"input": piece}) for piece in pieces)
    return frames + block_stop(index)


def converse(*blocks, stop="end_turn"):
    return START + b"".join(blocks) + ending(stop)


def sse(*events):
    return b"".join(b"event: %s\ndata: %s\n\n" % (e["type"].encode(), to_json(e)) for e in events)


def invoke(*events):
    return b"".join(event("chunk", {"bytes": to_json(inner)}) for inner in events)


def claude_block(index, start, *deltas, **stop):
    return [
        {"type": "content_block_start", "index": index, "content_block": start},
        *({"type": "content_block_delta", "index": index, "delta": each} for each in deltas),
        {"type": "content_block_stop", "index": index, **stop},
    ]


def claude_events(*blocks, stop="end_turn", model="claude-sonnet-4-5"):
    """The events of a whole Anthropic reply, for `sse` or `invoke`."""
    message = {
        "id": "msg_01",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": {"input_tokens": 12, "output_tokens": 1},
    }
    return [
        {"type": "message_start", "message": message},
        *(each for block in blocks for each in block),
        {
            "type": "message_delta",
            "delta": {"stop_reason": stop, "stop_sequence": None},
            "usage": {"output_tokens": 34},
        },
        {"type": "message_stop"},
    ]
