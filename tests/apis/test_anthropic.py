import pytest

import eventcodec as ec
from tests import wire
from tests.streaming.samples import (
    CLAUDE_EVENTS,
    STREAMS,
    TEXT,
    THINKING,
    TOOL,
    arguments,
    assert_survives_storage,
    read,
    read_claude,
    words,
)
from tests.wire import claude_block as block

HI = wire.claude_events(block(0, TEXT, words("Hi")))
FALLBACK = {"type": "fallback", "from": {"model": "claude-a"}, "to": {"model": "claude-b"}}


def test_reasoning_with_a_tool_call():
    message = read(STREAMS["anthropic"], "anthropic")
    assert message.content == (
        ec.Reasoning("Plan é \n", "c2ln"),
        ec.RedactedReasoning(b"RXhh"),
        ec.Text("Hi 😀"),
        ec.ToolCall("a", "lookup", '{"q":1}'),
    )
    assert message.origin == ec.Origin("anthropic", "claude-sonnet-4-5", "anthropic")
    assert (message.stop_reason, message.usage) == ("tool_use", ec.Usage(12, 34))
    assert read(CLAUDE_EVENTS, "anthropic") == message


@pytest.mark.parametrize(("api", "encode"), [("anthropic", wire.sse), ("invoke", wire.invoke)])
@pytest.mark.parametrize(
    ("code", "retryable"), [("overloaded_error", True), ("billing_error", False)]
)
def test_an_error_event(api, encode, code, retryable):
    with pytest.raises(ec.ServiceError) as caught:
        read(encode(*HI[:3], {"type": "error", "error": {"type": code, "message": "No"}}), api)
    error = caught.value
    assert (error.code, error.message, error.retryable) == (code, "No", retryable)
    assert error.partial.text == "Hi"


def test_cut_inside_the_stop_event():
    with pytest.raises(ec.TruncatedStreamError) as caught:
        read(wire.sse(*HI)[:-5], "anthropic")
    assert (caught.value.partial.stop_reason, caught.value.partial.complete) == ("end_turn", False)


def test_usage_is_cumulative_and_snapshots_keep_theirs():
    start, delta, stop = wire.claude_events()
    start["message"]["usage"] |= {"cache_read_input_tokens": 100, "tier": "a", "geo": "x"}
    delta["usage"] = {"cache_read_input_tokens": 100, "output_tokens": 9, "input_tokens": None}
    delta["usage"] |= {"tier": "b", "geo": None}
    builder = ec.MessageBuilder("anthropic")
    builder.feed(wire.sse(start))
    early = builder.snapshot()
    builder.feed(wire.sse(delta, stop))
    assert builder.finish().usage == ec.Usage(12, 9, 100)
    assert builder.finish().extra["anthropic"]["usage"] == {"tier": "b", "geo": "x"}
    assert early.extra["anthropic"]["usage"] == {"tier": "a", "geo": "x"}


def test_the_context_is_the_last_pass_that_was_not_a_compaction():
    start, delta, stop = wire.claude_events()
    passes = [("message", 50), ("message", 70), ("compaction", 900)]
    delta["usage"]["iterations"] = [
        {"type": kind, "input_tokens": count, "output_tokens": 1} for kind, count in passes
    ]
    assert read(wire.sse(start, delta, HI[-2], stop), "anthropic").usage.context_tokens == 71


def test_unknown_blocks_and_events():
    future = {"type": "future", "k": 1}
    message = read_claude(
        block(0, TEXT, words("a")),
        block(1, future),
        [{"type": "future_event", "k": None}, {"type": "ping"}],
        block(2, TEXT, words("b")),
    )
    assert message.content == (ec.Text("a"), ec.Native("anthropic", future), ec.Text("b"))
    assert message.extra["anthropic"]["$unmapped"] == [{"type": "future_event", "k": None}]
    assert_survives_storage(message)


@pytest.mark.parametrize(
    "delta",
    [
        words("x"),
        arguments("{}"),
        {"type": "thinking_delta", "thinking": "x"},
        {"type": "signature_delta", "signature": "s"},
        {"type": "citations_delta", "citation": {}},
        {"type": "compaction_delta", "content": "x"},
        {"type": "future_delta", "k": 1},
    ],
    ids=lambda delta: delta["type"],
)
def test_an_unknown_block_keeps_every_kind_of_delta(delta):
    extra = {"anthropic": {"$unmapped": [{"delta": delta}]}}
    message = read_claude(block(0, {"type": "future"}, delta))
    assert message.content == (ec.Native("anthropic", {"type": "future"}, extra),)


def test_a_signature_replaces_the_one_before():
    deltas = [{"type": "signature_delta", "signature": signature} for signature in ("a", "b")]
    assert read_claude(block(0, THINKING, *deltas)).content == (ec.Reasoning("", "b"),)


def test_compaction_deltas_replace():
    start = {"type": "compaction", "content": None, "signature": "s"}
    deltas = [{"type": "compaction_delta", "content": x, "encrypted_content": x} for x in "ab"]
    [native] = read_claude(block(0, start, *deltas), stop="compaction").content
    assert native == ec.Native("anthropic", {**start, "content": "b", "encrypted_content": "b"})


def test_fallback_takes_the_index_of_an_abandoned_block():
    message = read_claude(
        block(0, TOOL),
        block(1, {**TOOL, "id": "cut"}, arguments('{"q'), incomplete=True),
        block(1, FALLBACK),
        block(2, {**TOOL, "id": "b"}),
        stop="tool_use",
    )
    assert message.content == (
        ec.ToolCall("a", "lookup", runnable=False),
        ec.Native("anthropic", FALLBACK),
        ec.ToolCall("b", "lookup"),
    )
    assert message.origin.model == "claude-b"
    [kept] = message.extra["anthropic"]["$unmapped"]
    assert kept["incomplete"]["partial_json"] == '{"q'
    assert_survives_storage(message)


def test_a_block_may_be_abandoned_while_a_later_one_is_open():
    first, second = block(0, TEXT, words("a"), incomplete=True), block(1, TEXT, words("b"))
    assert read_claude(first[:2], second[:2], first[2:], second[2:]).content == (ec.Text("b"),)


def test_content_in_start_events():
    message = read_claude(
        block(0, {"type": "text", "text": "a"}, words("b")),
        block(1, {**TOOL, "input": {"n": 2**64}}, arguments("")),
    )
    assert (message.text, message.tool_calls[0].input) == ("ab", {"n": 2**64})


@pytest.mark.parametrize("kind", ["server_tool_use", "mcp_tool_use"])
def test_server_calls_are_never_for_the_application(kind):
    message = read_claude(block(0, {**TOOL, "type": kind}, arguments("{}")), stop="pause_turn")
    assert (message.tool_calls, message.content[0].runnable) == ((), False)


@pytest.mark.parametrize("stop", ["refusal", "schema_enforcement_failed", "server_timeout"])
def test_stops_that_leave_a_call_without_input_unrunnable(stop):
    assert not read_claude(block(0, TOOL), stop=stop).tool_calls[0].runnable
