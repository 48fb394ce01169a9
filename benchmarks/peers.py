"""What a user would otherwise run. Each peer is used through its quickest ordinary route."""

import asyncio
import base64
import io
import json
import os
import sqlite3
from functools import cache

import anthropic
import botocore.session
import httpx2
import jiter
from anthropic.lib.streaming import MessageStream
from botocore.eventstream import EventStream, EventStreamBuffer
from botocore.parsers import EventStreamJSONParser
from botocore.serialize import create_serializer

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
_UNUSED_ENDPOINT = "http://127.0.0.1:1"  # The clients only lend their decoders.


@cache
def operation(name):
    return botocore.session.get_session().get_service_model("bedrock-runtime").operation_model(name)


def botocore_frames(chunks):
    buffer = EventStreamBuffer()
    count = 0
    for chunk in chunks:
        buffer.add_data(chunk)
        for _ in buffer:
            count += 1
    return count


def smithy_frames(chunks):
    from smithy_aws_event_stream.events import Event

    source = io.BytesIO(b"".join(chunks))
    count = 0
    while Event.decode(source) is not None:
        count += 1
    return count


def smithy_encode(frames):
    from smithy_aws_event_stream.events import EventMessage

    return [EventMessage(headers=headers, payload=payload).encode() for headers, payload in frames]


class _Body:
    def __init__(self, chunks):
        self.stream = chunks.__iter__


def botocore_events(chunks):
    shape = operation("ConverseStream").get_event_stream_output()
    return EventStream(_Body(chunks), shape, EventStreamJSONParser(), "ConverseStream")


def _flat_events(chunks):
    buffer = EventStreamBuffer()
    for chunk in chunks:
        buffer.add_data(chunk)
        for frame in buffer:
            yield frame.headers[":event-type"], json.loads(frame.payload)


def _join(events):
    """The least that builds a message: a list of pieces for each block, joined at the end."""
    blocks = {}
    for name, body in events:
        if name == "contentBlockDelta":
            delta = body["delta"]
            if "text" in delta:
                kind, piece = "text", delta["text"]
            elif "toolUse" in delta:
                kind, piece = "input", delta["toolUse"]["input"]
            elif "reasoningContent" in delta:
                ((member, piece),) = delta["reasoningContent"].items()
                kind = "reasoning." + member
                if member == "redactedContent" and isinstance(piece, str):
                    piece = base64.b64decode(piece)
            else:
                continue
            blocks.setdefault((body["contentBlockIndex"], kind), []).append(piece)
    joined = {key: pieces[0][:0].join(pieces) for key, pieces in blocks.items()}
    for (_, kind), text in joined.items():
        if kind == "input" and text:
            json.loads(text)
    return "".join(text for (_, kind), text in joined.items() if kind == "text")


def hand_written_message(chunks):
    return _join(_flat_events(chunks))


def hand_written_from_events(events):
    return _join(item for event in events for item in event.items())


async def from_memory(items):
    for item in items:
        yield item


@cache
def event_loop():
    return asyncio.new_event_loop()


async def strands_message(events):
    from strands.event_loop.streaming import process_stream

    async for event in process_stream(from_memory(events)):
        last = event
    return "".join(block.get("text", "") for block in last["stop"][1]["content"])


@cache
def _anthropic_client(bedrock):
    if bedrock:
        keys = {"aws_access_key": "dummy", "aws_secret_key": "dummy", "aws_region": "us-east-1"}
        return anthropic.AnthropicBedrock(base_url=_UNUSED_ENDPOINT, **keys)
    return anthropic.Anthropic(base_url=_UNUSED_ENDPOINT, api_key="dummy")


def anthropic_message(chunks, bedrock=False):
    """`get_final_message` on a response that has arrived, so that no request is counted."""
    kind = "application/vnd.amazon.eventstream" if bedrock else "text/event-stream"
    response = httpx2.Response(
        200, headers={"content-type": kind}, content=iter(chunks), request=_REQUEST
    )
    events = anthropic.Stream(
        cast_to=anthropic.types.RawMessageStreamEvent,
        response=response,
        client=_anthropic_client(bedrock),
    )
    message = MessageStream(events, output_format=anthropic.not_given).get_final_message()
    return "".join(block.text for block in message.content if block.type == "text")


_REQUEST = httpx2.Request("POST", _UNUSED_ENDPOINT)


def jiter_preview(pieces):
    text = b""
    for piece in pieces:
        text += piece.encode()
        value = jiter.from_json(text, partial_mode="trailing-strings")
    return value["content"]


def botocore_body(messages, model, validate):
    serializer = create_serializer("rest-json", include_validation=validate)
    arguments = {"modelId": model, "messages": messages}
    return serializer.serialize_to_request(arguments, operation("ConverseStream"))["body"]


def _to_base64(blob):
    return {"__bytes__": base64.b64encode(blob).decode()}


def _from_base64(value):
    return base64.b64decode(value["__bytes__"]) if "__bytes__" in value else value


json_dumps = json.JSONEncoder(default=_to_base64).encode
json_loads = json.JSONDecoder(object_hook=_from_base64).decode


def pydantic_ai_history(messages):
    from pydantic_ai import messages as typed

    def part(block):
        match block:
            case {"reasoningContent": {"reasoningText": readable}}:
                return typed.ThinkingPart(readable["text"], signature=readable["signature"])
            case {"reasoningContent": {"redactedContent": data}}:
                return typed.ThinkingPart("", id="redacted_content", signature=data.decode())
            case {"toolUse": call}:
                return typed.ToolCallPart(call["name"], call["input"], call["toolUseId"])
            case {"toolResult": {"toolUseId": call_id, "content": [content]}}:
                return typed.ToolReturnPart("search", next(iter(content.values())), call_id)
        return typed.TextPart(block["text"])

    def request_part(block):
        return typed.UserPromptPart(block["text"]) if "text" in block else part(block)

    return [
        typed.ModelResponse([part(block) for block in message["content"]])
        if message["role"] == "assistant"
        else typed.ModelRequest([request_part(block) for block in message["content"]])
        for message in messages
    ]


def pydantic_ai_round_trip(history):
    from pydantic_ai.messages import ModelMessagesTypeAdapter

    return ModelMessagesTypeAdapter.validate_json(ModelMessagesTypeAdapter.dump_json(history))


class JsonRows:
    """One JSON row for each message, as durable as `Store`."""

    def __init__(self, path):
        self._database = sqlite3.connect(path)
        self._database.executescript(
            """PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
            CREATE TABLE messages (id INTEGER PRIMARY KEY, conversation TEXT, body TEXT);
            CREATE INDEX by_conversation ON messages (conversation);"""
        )

    def append(self, conversation, messages):
        rows = [(conversation, json_dumps(message)) for message in messages]
        with self._database:
            self._database.executemany("INSERT INTO messages VALUES (NULL, ?, ?)", rows)

    def load(self, conversation):
        query = "SELECT body FROM messages WHERE conversation = ? ORDER BY id"
        return [json_loads(body) for (body,) in self._database.execute(query, (conversation,))]
