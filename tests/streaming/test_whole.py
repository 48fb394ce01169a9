import json

import pytest

import eventcodec as ec
from tests import wire
from tests.apis.samples import CONVERSE_CONTENT, SAMPLES
from tests.corpus import recordings
from tests.streaming.samples import STREAMS, assert_survives_storage


def test_a_call_that_the_service_closed_at_the_token_limit_cannot_run():
    response = SAMPLES["converse"].response | {"stopReason": "max_tokens"}
    assert not ec.parse_response(response, "converse", None).tool_calls[0].runnable


def test_an_error_body_names_its_cause():
    with pytest.raises(ec.ProtocolError, match="bad ARN"):
        ec.parse_response(b'{"message":"bad ARN"}', "converse", None)
    with pytest.raises(ec.ServiceError, match="api_error: oops"):
        ec.parse_response(
            {"type": "error", "error": {"type": "api_error", "message": "oops"}}, "anthropic"
        )


def test_a_converse_history():
    image = {"image": {"format": "png", "source": {"bytes": b"\x00\xff"}}}
    result = {"toolResult": {"toolUseId": "a", "content": [{"json": {"k": 1}}], "status": "error"}}
    messages = [
        {"role": "user", "content": [{"text": "Hi"}, image]},
        {"role": "assistant", "content": CONVERSE_CONTENT},
        {"role": "user", "content": [result]},
    ]
    streamed = ec.read_message(STREAMS["converse"], "converse", wire.CLAUDE)
    for form in (messages, json.loads(wire.to_json(messages))):
        assert ec.parse_messages(form, "converse", wire.CLAUDE, system=[{"text": "Be brief"}]) == [
            ec.Message.system("Be brief"),
            ec.Message.user("Hi", ec.Media("image", "png", b"\x00\xff")),
            ec.Message("assistant", streamed.content, streamed.origin),
            ec.Message.user(ec.ToolResult("a", ec.Json({"k": 1}), True)),
        ]


def test_an_anthropic_history():
    source = {"type": "base64", "media_type": "image/png", "data": "AP8="}
    result = {"type": "tool_result", "tool_use_id": "a", "content": "42", "cache_control": {}}
    messages = [
        {"role": "user", "content": "Hi"},
        {"role": "user", "content": [result, {"type": "image", "source": source}]},
    ]
    assert ec.parse_messages(messages, "anthropic", system="Be brief") == [
        ec.Message.system("Be brief"),
        ec.Message.user("Hi"),
        ec.Message.user(
            ec.ToolResult("a", "42", extra={"anthropic": {"cache_control": {}}}),
            ec.Media("image", "png", b"\x00\xff"),
        ),
    ]


@pytest.mark.parametrize(
    "message", [None, {"role": "tool", "content": "x"}, {"role": "user"}, ec.Message.user("x")]
)
def test_a_malformed_message_is_located(message):
    with pytest.raises(ec.ProtocolError, match=r"messages\[1\]"):
        ec.parse_messages([{"role": "user", "content": "Hi"}, message], "anthropic")


@pytest.mark.parametrize("path", recordings("*/*.next.json"))
def test_a_recorded_history_is_read_whole(path):
    api = path.name.partition("-")[0] if path.parent.name == "whole" else path.parent.name
    messages = json.loads(path.read_bytes())["messages"]
    for theirs, ours in zip(messages, ec.parse_messages(messages, api, None), strict=True):
        assert len(ours.content) == (
            1 if type(theirs["content"]) is str else len(theirs["content"])
        )
        assert_survives_storage(ours)
