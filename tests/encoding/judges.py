"""What each vendor's SDK makes of a reply. An API joins the tests with one line in `JUDGES`."""

import json
from typing import NamedTuple

import anthropic
from botocore.exceptions import ClientError
from botocore.parsers import RestJSONParser

from tests import wire
from tests.apis.test_sdks import REQUEST, SERVICE, boto_events, sdk

SDK_ERRORS = (anthropic.APIStatusError, ClientError)


class Reading(NamedTuple):
    text: str
    calls: list
    """The id, name and input of each call that the client would run."""
    counts: tuple
    """The tokens of fresh input, and of output."""
    turn: list
    """The messages that the client sends back."""


class Judge(NamedTuple):
    stream: object
    response: object


def claude_reading(message):
    blocks = message["content"]
    calls = [(b["id"], b["name"], b["input"]) for b in blocks if b["type"] == "tool_use"]
    return Reading(
        "".join(block["text"] for block in blocks if block["type"] == "text"),
        calls if message["stop_reason"] == "tool_use" else [],
        (message["usage"]["input_tokens"], message["usage"]["output_tokens"]),
        [{"role": "assistant", "content": blocks}],
    )


def claude_stream(body):
    with sdk(body).beta.messages.stream(**REQUEST) as stream:
        return claude_reading(stream.get_final_message().to_dict(mode="json", warnings=False))


def claude_response(body):
    message = sdk(body, "application/json").beta.messages.create(**REQUEST)
    return claude_reading(message.to_dict(mode="json", warnings=False))


def converse_reading(blocks, stop_reason, usage):
    uses = [block["toolUse"] for block in blocks if "toolUse" in block]
    calls = [
        (u["toolUseId"], u["name"], u["input"]) for u in uses if "server" not in u.get("type", "")
    ]
    texts = [text for b in blocks for text in b.get("citationsContent", {}).get("content", [b])]
    return Reading(
        "".join(text.get("text", "") for text in texts),
        calls if stop_reason == "tool_use" else [],
        (usage["inputTokens"], usage["outputTokens"]),
        [{"role": "assistant", "content": blocks}],
    )


def converse_events(events):
    """botocore has no accumulator. Like the frameworks', this one holds one block at a time."""
    blocks, start, deltas = [], {}, []
    members = {name: body for event in events for name, body in event.items()}
    assert next(iter(members)) == "messageStart"
    for event in events:
        name, body = next(iter(event.items()))
        if name.startswith("contentBlock"):
            assert body["contentBlockIndex"] == len(blocks)
        if name == "contentBlockStart":
            start = body["start"]
        elif name == "contentBlockDelta":
            deltas.append(body["delta"])
        elif name == "contentBlockStop":
            blocks.append(converse_block(start, deltas))
            start, deltas = {}, []
    stop_reason = members["messageStop"]["stopReason"]
    return converse_reading(blocks, stop_reason, members["metadata"]["usage"])


def converse_block(start, deltas):
    def joined(kind, member):
        return "".join(delta.get(kind, {}).get(member, "") for delta in deltas)

    if "toolUse" in start:
        value = json.loads(joined("toolUse", "input") or "{}")
        return {"toolUse": {**start["toolUse"], "input": value}}
    if "toolResult" in start:
        return {"toolResult": {**start["toolResult"], "content": deltas[0]["toolResult"]}}
    if "image" in start:
        return {"image": start["image"] | deltas[0]["image"]}
    if "redactedContent" in deltas[0].get("reasoningContent", {}):
        return deltas[0]
    if "reasoningContent" in deltas[0]:
        readable = {name: joined("reasoningContent", name) for name in ("text", "signature")}
        return {"reasoningContent": {"reasoningText": readable}}
    text = {"text": "".join(delta.get("text", "") for delta in deltas)}
    citations = [delta["citation"] for delta in deltas if "citation" in delta]
    return {"citationsContent": {"content": [text], "citations": citations}} if citations else text


def converse_stream(body):
    return converse_events(boto_events(body, "ConverseStream", "stream"))


def converse_response(body):
    http = {"body": body, "headers": {}, "status_code": 200}
    reply = RestJSONParser().parse(http, SERVICE.operation_model("Converse").output_shape)
    blocks = reply["output"]["message"]["content"]
    return converse_reading(blocks, reply["stopReason"], reply["usage"])


def invoke_stream(body):
    chunks = boto_events(body, "InvokeModelWithResponseStream", "body")
    events = [json.loads(chunk["chunk"]["bytes"]) for chunk in chunks]
    assert "amazon-bedrock-invocationMetrics" in events[-1]
    return claude_stream(wire.sse(*events)) if "type" in events[0] else converse_events(events)


def invoke_response(body):
    return (converse_response if "output" in json.loads(body) else claude_response)(body)


JUDGES = {
    "anthropic": Judge(claude_stream, claude_response),
    "converse": Judge(converse_stream, converse_response),
    "invoke": Judge(invoke_stream, invoke_response),
}
