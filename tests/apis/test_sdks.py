"""Recordings, and streams of our own, against what the vendors' SDKs make of the same bytes."""

import io
import json

import anthropic
import botocore.session
import httpx2
import pytest
from botocore.eventstream import EventStream
from botocore.parsers import EventStreamJSONParser, RestJSONParser

import eventcodec as ec
from tests import wire
from tests.corpus import model_of, recordings
from tests.streaming import samples
from tests.streaming.samples import assert_survives_storage, chunked, events_of, read

SERVICE = botocore.session.get_session().get_service_model("bedrock-runtime")
REQUEST = {"model": "m", "max_tokens": 1, "messages": [{"role": "user", "content": "Hi"}]}
OWN_CLAUDE_EVENTS = {
    "reasoning": json.loads(json.dumps(samples.CLAUDE_EVENTS).replace("\\ud", "")),
    "fallback": wire.claude_events(
        wire.claude_block(0, samples.TEXT, samples.words("a")),
        wire.claude_block(1, samples.TOOL, samples.arguments('{"q'), incomplete=True),
        wire.claude_block(1, {"type": "fallback", "from": {"model": "a"}, "to": {"model": "b"}}),
        wire.claude_block(2, samples.TEXT, samples.words("b")),
    ),
    "compaction": wire.claude_events(
        wire.claude_block(
            0,
            {"type": "compaction", "content": None},
            {"type": "compaction_delta", "content": "Summary", "encrypted_content": "RXhh"},
        )
    ),
}


class RawBody:
    def __init__(self, body):
        self.stream = lambda: iter([body])


def boto_events(body, operation, member):
    shape = SERVICE.operation_model(operation).output_shape.members[member]
    return list(EventStream(RawBody(body), shape, EventStreamJSONParser(), operation))


def sdk(body, content_type="text/event-stream"):
    def respond(request):
        return httpx2.Response(200, content=body, headers={"content-type": content_type})

    transport = httpx2.Client(transport=httpx2.MockTransport(respond))
    return anthropic.Anthropic(api_key="dummy", base_url="http://127.0.0.1", http_client=transport)


def modelled(value, shape):
    """The value less the members that boto3 has no model for."""
    if shape.type_name == "list":
        return [modelled(item, shape.member) for item in value]
    if shape.type_name == "map":
        return {key: modelled(item, shape.value) for key, item in value.items()}
    if shape.type_name != "structure" or shape.is_document_type:
        return value
    return {name: modelled(value[name], s) for name, s in shape.members.items() if name in value}


def check_converse(body, model):
    theirs = boto_events(body, "ConverseStream", "stream")
    shape = SERVICE.shape_for("ConverseStreamOutput")
    assert [modelled(event, shape) for event in events_of(body, "converse")] == theirs
    message = ec.read_message(chunked(body, 100), "converse", model)
    from_boto = ec.read_message(theirs, "converse", model)
    assert (message.content, message.usage) == (from_boto.content, from_boto.usage)
    deltas = [
        event["contentBlockDelta"]["delta"] for event in theirs if "contentBlockDelta" in event
    ]

    def joined(kind, member, empty=""):
        return empty.join(delta.get(kind, {}).get(member, empty) for delta in deltas)

    def ours(field, empty=""):
        return empty.join(getattr(block, field, None) or empty for block in message.content)

    assert message.text.encode() == mended("".join(delta.get("text", "") for delta in deltas))
    assert message.reasoning == joined("reasoningContent", "text")
    assert ours("signature") == joined("reasoningContent", "signature")
    assert ours("data", b"") == joined("reasoningContent", "redactedContent", b"")
    assert ours("arguments") == joined("toolUse", "input")
    assert_survives_storage(message)


def mended(text):
    return text.encode("utf-16", "surrogatepass").decode("utf-16").encode()


def without_nulls(fields):
    return {name: value for name, value in fields.items() if value is not None}


def check_against_sdk_message(message, final):
    assert (message.stop_reason, message.origin.model) == (final["stop_reason"], final["model"])
    names = "input", "output", "cache_read_input", "cache_creation_input"
    counts = [final["usage"].get(f"{name}_tokens") or 0 for name in names]
    assert message.usage == ec.Usage(*counts, message.usage.last_pass_tokens)
    for ours, theirs in zip(message.content, final["content"], strict=True):
        match ours:
            case ec.Text(text, citations):
                assert text == theirs["text"]
                kept = [without_nulls(citation.extra["anthropic"]) for citation in citations]
                assert kept == [without_nulls(each) for each in theirs.get("citations") or ()]
            case ec.Reasoning(text, signature):
                assert (text, signature or "") == (theirs["thinking"], theirs.get("signature", ""))
            case ec.RedactedReasoning(data):
                assert data.decode() == theirs["data"]
            case ec.ToolCall(identifier, name, arguments):
                assert (identifier, name) == (theirs["id"], theirs["name"])
                assert ours.server == (theirs["type"] != "tool_use")
                if message.stop_reason not in ("max_tokens", "refusal"):
                    assert json.loads(arguments or "{}") == theirs["input"]
                    assert ours.runnable != ours.server
            case _:
                assert without_nulls(ours.data) == without_nulls(theirs)
    assert_survives_storage(message)


def check_anthropic(body):
    message = ec.read_message(chunked(body, 1000), "anthropic")
    messages = sdk(body.rstrip() + b"\n\n").beta.messages
    with messages.stream(**REQUEST) as stream:
        events = list(stream)
        final = stream.get_final_message().to_dict(mode="json", warnings=False)
    check_against_sdk_message(message, final)
    dicts = [event.to_dict(mode="json", warnings=False) for event in events]
    for source in (events, dicts, messages.create(**REQUEST, stream=True)):
        from_sdk = ec.read_message(source, "anthropic")
        assert from_sdk.content == message.content
        assert (from_sdk.usage, from_sdk.origin) == (message.usage, message.origin)
        assert from_sdk.extra["anthropic"].keys() == message.extra["anthropic"].keys()
    return message


def check_invoke(body):
    theirs = boto_events(body, "InvokeModelWithResponseStream", "body")
    events = events_of(body, "invoke")
    assert events == [json.loads(event["chunk"]["bytes"]) for event in theirs]
    if events[0].get("type") != "message_start" and "messageStart" not in events[0]:
        with pytest.raises(ec.ProtocolError, match="EventDecoder"):
            read(body, "invoke")
        return
    message = read(body, "invoke")
    assert read(theirs, "invoke") == message
    assert_survives_storage(message)
    if "type" in events[0]:
        direct = [{k: v for k, v in e.items() if not k.startswith("amazon-")} for e in events]
        assert message.content == check_anthropic(wire.sse(*direct)).content
        objects = sdk(wire.sse(*events)).messages.create(**REQUEST, stream=True)
        assert read(objects, "invoke") == message
    else:
        deltas = [event["contentBlockDelta"] for event in events if "contentBlockDelta" in event]
        assert message.text == "".join(delta["delta"]["text"] for delta in deltas)


@pytest.mark.parametrize("path", recordings("converse/*.bin"))
def test_converse_recording(path):
    check_converse(path.read_bytes(), model_of(path))


@pytest.mark.parametrize("path", recordings("anthropic/*.sse"))
def test_anthropic_recording(path):
    check_anthropic(path.read_bytes())


@pytest.mark.parametrize("path", recordings("invoke/*.bin"))
def test_invoke_recording(path):
    check_invoke(path.read_bytes())


def test_our_converse_stream():
    nulls = wire.event("metadata", {"metrics": {"latencyMs": None}, "trace": None})
    check_converse(samples.CONVERSE + nulls, wire.CLAUDE)


@pytest.mark.parametrize("name", OWN_CLAUDE_EVENTS)
def test_our_claude_streams(name):
    if name == "fallback":
        pytest.importorskip("anthropic", minversion="2.25")  # Before, it kept the abandoned call.
    *events, stop = OWN_CLAUDE_EVENTS[name]
    check_invoke(wire.invoke(*events, stop | {"amazon-bedrock-invocationMetrics": {"k": 1}}))


def test_a_split_pair_in_the_sdks_objects():
    events = sdk(samples.STREAMS["anthropic"]).messages.create(**REQUEST, stream=True)
    assert ec.read_message(events, "anthropic").text == "Hi 😀"


@pytest.mark.parametrize("path", recordings("whole/anthropic-*[0-9].json"))
def test_whole_anthropic_response(path):
    body = path.read_bytes()
    message = ec.parse_response(body, "anthropic")
    check_against_sdk_message(message, json.loads(body))
    response = sdk(body, "application/json").beta.messages.create(**REQUEST)
    assert ec.parse_response(response, "anthropic").content == message.content
    assert ec.parse_response({"body": io.BytesIO(body)}, "invoke").content == message.content
    [turn] = ec.parse_messages([{"role": "assistant", "content": response.content}], "anthropic")
    assert turn.content == message.content


@pytest.mark.parametrize("path", recordings("whole/converse-*[0-9].json"))
def test_whole_converse_response(path):
    body = path.read_bytes()
    http = {"body": body, "headers": {}, "status_code": 200}
    theirs = RestJSONParser().parse(http, SERVICE.operation_model("Converse").output_shape)
    message = ec.parse_response(body, "converse", model_of(path))
    assert ec.parse_response(theirs, "converse", None).content == message.content
    blocks = theirs["output"]["message"]["content"]
    assert len(message.content) == len(blocks)
    assert message.stop_reason == theirs["stopReason"]
    assert message.usage.context_tokens == theirs["usage"]["totalTokens"]
    uses = [block["toolUse"] for block in blocks if "toolUse" in block]
    inputs = [use["input"] for use in uses if use.get("type") != "server_tool_use"]
    assert [call.input for call in message.tool_calls] == inputs
    assert_survives_storage(message)
