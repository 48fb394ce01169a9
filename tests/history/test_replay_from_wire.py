"""The main job: wire bytes, through storage, to the next request."""

import base64
import json

import botocore.session
import pytest
from botocore.serialize import create_serializer
from botocore.validate import ParamValidator

import eventcodec as ec
from eventcodec._apis.converse import schema
from tests import wire
from tests.history.support import BINDING, CLAUDE, assert_valid, rules, sketch, user

CONVERSE = botocore.session.get_session().get_service_model("bedrock-runtime")


@pytest.fixture(params=["json", "msgpack", "cbor"])
def next_request(request):
    def run(reply, api="converse", model=CLAUDE, **options):
        if isinstance(reply, bytes):
            reply = ec.read_message(reply, "converse", model=CLAUDE)
        answer = [ec.ToolResult(call.id, "ok") for call in reply.tool_calls] or ["more"]
        stored = ec.dumps([user("go"), reply, user(*answer)], request.param)
        made = ec.replay(ec.loads(stored, request.param), api, model=model, **options)
        assert_valid(made)
        if api == "converse":
            assert json.loads(made.json()) == boto_body(made)
        return made

    return run


def boto_body(request):
    """What boto3 would send, after its own validation."""
    arguments = {"modelId": request.model, "messages": request.messages}
    if request.system:
        arguments["system"] = request.system
    operation = CONVERSE.operation_model("ConverseStream")
    return json.loads(
        create_serializer("rest-json").serialize_to_request(arguments, operation)["body"]
    )


def example_of(shape):
    """A value with every member that replay lets through to boto3."""
    if isinstance(shape, dict):
        return {name: example_of(member) for name, member in shape.items()}
    return [example_of(shape[0])] if isinstance(shape, list) else shape(1)


@pytest.mark.parametrize(
    ("name", "shape"), [("ContentBlock", schema.NATIVE_BLOCK), ("Citation", schema.CITATION)]
)
def test_botocore_knows_every_member_that_replay_sends_it(name, shape):
    report = ParamValidator().validate(example_of(shape), CONVERSE.shape_for(name))
    assert "Unknown parameter" not in report.generate_report()


def signed(text, signature):
    return {"reasoningContent": {"reasoningText": {"text": text, "signature": signature}}}


def tool_use(call_id, value):
    return {"toolUse": {"toolUseId": call_id, "name": "lookup", "input": value}}


def test_redacted_bytes_return_byte_for_byte(next_request):
    data = bytes(range(256))
    made = next_request(wire.converse(wire.redacted(0, data), wire.call(1, "a"), stop="tool_use"))
    assert made.messages[1]["content"] == [
        {"reasoningContent": {"redactedContent": data}},
        tool_use("a", {}),
    ]
    assert base64.b64encode(data) in made.json()
    assert made.repairs == []


def test_each_thinking_block_returns_in_place_with_its_own_signature(next_request):
    stream = wire.converse(
        wire.thinking(0, "a", "s1"),
        wire.call(1, "a", '{"q":1}'),
        wire.thinking(2, "b", "s2"),
        wire.call(3, "b", '{"q":2}'),
        stop="tool_use",
    )
    made = next_request(stream)
    assert made.messages[1]["content"] == [
        signed("a", "s1"),
        tool_use("a", {"q": 1}),
        signed("b", "s2"),
        tool_use("b", {"q": 2}),
    ]
    assert made.repairs == []


def test_a_signature_alone_returns_as_empty_reasoning_text(next_request):
    made = next_request(wire.converse(wire.thinking(0, "", "s"), wire.text(1, "y")))
    assert made.messages[1]["content"] == [signed("", "s"), {"text": "y"}]


def test_trailing_whitespace_in_reasoning_returns(next_request):
    made = next_request(wire.converse(wire.thinking(0, "x \n", "s"), wire.text(1, "y")))
    assert made.messages[1]["content"][0] == signed("x \n", "s")


def test_unsigned_reasoning_is_never_sent(next_request):
    made = next_request(wire.converse(wire.thinking(0, "x", None), wire.text(1, "y")))
    assert made.messages[1]["content"] == [{"text": "y"}]
    assert rules(made) == [("unsigned-reasoning", 1)]


def test_reasoning_from_a_cut_stream_is_never_sent(next_request):
    cut = wire.START + wire.thinking(0, "x", "s") + wire.redacted(1, b"r") + wire.text(2, "y")
    with pytest.raises(ec.TruncatedStreamError) as caught:
        ec.read_message(cut, "converse", model=CLAUDE)
    made = next_request(caught.value.partial)
    assert made.messages[1]["content"] == [{"text": "y"}]
    assert rules(made) == [("incomplete-reasoning", 1)] * 2


@pytest.mark.parametrize("blank", ["", "\n"])
def test_blank_text_is_stored_and_not_sent(next_request, blank):
    stream = wire.converse(wire.text(0, blank), wire.call(1, "a"), stop="tool_use")
    assert ec.read_message(stream, "converse", model=CLAUDE).content[0] == ec.Text(blank)
    made = next_request(stream)
    assert made.messages[1]["content"] == [tool_use("a", {})]
    assert rules(made) == [("blank-text", 1)]


@pytest.mark.parametrize("api", ["converse", "anthropic"])
def test_a_placeholder_keeps_two_signed_blocks_apart(next_request, api):
    blocks = wire.thinking(0, "a", "s1"), wire.block_stop(1), wire.thinking(2, "b", "s2")
    made = next_request(wire.converse(*blocks, wire.call(3, "a"), stop="tool_use"), api)
    assert sketch(made)[1] == ("assistant", "think(a,s1)", "...", "think(b,s2)", "call(a)")


@pytest.mark.parametrize("number", [2**53 + 1, 2**64, -(2**63) - 1, 10**399])
def test_large_integers_stay_exact(next_request, number):
    made = next_request(wire.converse(wire.call(0, "a", f'{{"n":{number}}}'), stop="tool_use"))
    assert made.messages[1]["content"] == [tool_use("a", {"n": number})]
    assert str(number).encode() in made.json()


def test_key_order_is_kept(next_request):
    made = next_request(wire.converse(wire.call(0, "a", '{"zz":1,"a":2}'), stop="tool_use"))
    assert b'"input":{"zz":1,"a":2}' in made.json()


@pytest.mark.parametrize("raw", ['{"cmds":["a","b"', "[1]", '"x"', '{"a" 1}', "1" * 5000])
def test_raw_input_is_wrapped_and_answered(raw):
    stream = wire.converse(wire.call(0, "a", raw), stop="max_tokens")
    reply = ec.read_message(stream, "converse", model=CLAUDE)
    made = ec.replay([user("go"), reply], "converse", model=CLAUDE)
    assert_valid(made)
    assert made.messages[1]["content"] == [tool_use("a", {"raw_input": raw})]
    assert sketch(made)[2] == ("user", "error(a)")


def test_claude_state_crosses_from_sse_to_converse_and_back(next_request):
    thinking = {"type": "thinking", "thinking": "", "signature": ""}
    events = wire.claude_events(
        wire.claude_block(0, thinking, {"type": "signature_delta", "signature": "s"}),
        wire.claude_block(1, {"type": "redacted_thinking", "data": "RXhh"}),
        wire.claude_block(2, {"type": "text", "text": "y"}),
    )
    made = next_request(ec.read_message(wire.sse(*events), "anthropic"), model=BINDING)
    assert made.messages[1]["content"][:2] == [
        signed("", "s"),
        {"reasoningContent": {"redactedContent": b"RXhh"}},
    ]
    assert b'"UlhoaA=="' in made.json()

    stream = wire.converse(wire.thinking(0, "", "s"), wire.redacted(1, b"RXhh"), wire.text(2, "y"))
    back = next_request(stream, "anthropic", "claude-opus-4-8")
    assert back.messages[1]["content"][:2] == [
        {"type": "thinking", "thinking": "", "signature": "s"},
        {"type": "redacted_thinking", "data": "RXhh"},
    ]
    assert made.repairs == back.repairs == []


def test_unknown_converse_content_is_withheld_from_boto3_and_kept_for_http(next_request):
    start = wire.block_start(1, toolUse={"name": "lookup", "toolUseId": "a", "novel": 1})
    future = wire.block_start(0, future={"k": 1}) + wire.block_stop(0)
    reply = ec.read_message(wire.converse(future, start, stop="tool_use"), "converse", CLAUDE)
    made = next_request(reply)
    assert made.messages[1]["content"] == [tool_use("a", {})]
    assert rules(made) == [("unknown-content", 1)] * 2
    kept = ec.replay([user("go"), reply], "converse", CLAUDE, keep_unknown=True)
    assert kept.messages[1]["content"][0] == {"future": {"k": 1}}
    assert kept.messages[1]["content"][1]["toolUse"]["novel"] == 1


def test_an_unknown_anthropic_block_goes_back_whole_unless_its_deltas_are_unknown():
    events = wire.claude_events(
        wire.claude_block(0, {"type": "future", "k": 1}),
        wire.claude_block(1, {"type": "future", "k": ""}, {"type": "future_delta", "k": "x"}),
        wire.claude_block(2, {"type": "text", "text": "y"}),
    )
    made = ec.replay([user("go"), ec.read_message(wire.sse(*events), "anthropic")], "anthropic")
    assert made.model == "claude-sonnet-4-5"
    assert made.messages[1]["content"] == [
        {"type": "future", "k": 1},
        {"type": "text", "text": "y"},
    ]
    assert rules(made) == [("unknown-content", 1)]


def test_only_text_and_finished_server_work_go_back_from_before_a_fallback(next_request):
    search = {"type": "server_tool_use", "name": "web_search", "input": {"query": "x"}}
    events = wire.claude_events(
        wire.claude_block(0, {"type": "thinking", "thinking": "a", "signature": "s1"}),
        wire.claude_block(1, {"type": "text", "text": "before"}),
        wire.claude_block(2, {**search, "id": "srvtoolu_1"}),
        wire.claude_block(3, {"type": "fallback", "from": {"model": "a"}, "to": {"model": CLAUDE}}),
        wire.claude_block(4, {"type": "thinking", "thinking": "b", "signature": "s2"}),
        wire.claude_block(5, {"type": "text", "text": "after"}),
    )
    reply = ec.read_message(wire.sse(*events), "anthropic")
    expected = ("assistant", "before", "fallback", "think(b,s2)", "after")
    assert sketch(next_request(reply, "anthropic"))[1] == expected
    assert sketch(next_request(reply))[1] == ("assistant", "before", "think(b,s2)", "after")


def test_a_space_in_a_block_of_its_own_still_parts_two_words(next_request):
    made = next_request(wire.converse(wire.text(0, "in"), wire.text(1, " "), wire.text(2, "1440")))
    assert sketch(made)[1] == ("assistant", "in", " 1440")


def test_an_unknown_delta_of_a_known_block_is_reported(next_request):
    made = next_request(wire.converse(wire.delta(0, text="x"), wire.delta(0, future={"a": 1})))
    assert (sketch(made)[1], rules(made)) == (("assistant", "x"), [("unknown-content", 1)])
