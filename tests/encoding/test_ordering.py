"""Deltas in any order come out as blocks that the target's SDK reads, as soon as they can."""

import random

import pytest

import eventcodec as ec
from tests import wire
from tests.encoding.judges import JUDGES, SDK_ERRORS
from tests.encoding.support import (
    APIS,
    CLAUDE,
    FOREIGN,
    KEY,
    each_api,
    each_of_claudes_apis,
    encoded,
    reply,
    reread,
    returned,
)

A, B = ec.ToolCall("a", "f", '{"x":1}'), ec.ToolCall("b", "g", '{"y":2}')

each_that_streams_calls = pytest.mark.parametrize("api", [api for api in APIS if api != "gemini"])


def started(index, call):
    return ec.BlockStart(index, ec.ToolCall(call.id, call.name, runnable=False))


def transcoded(body, api, source="converse"):
    out = ec.transcode(body, source, api, wire.CLAUDE, seal_key=KEY)
    return out, b"".join(out)


def check_ends_as_an_error(body, api):
    with pytest.raises(SDK_ERRORS):
        JUDGES[api].stream(body)
    with pytest.raises(ec.ServiceError) as caught:
        ec.read_message(body, api, None)
    assert caught.value.retryable
    assert not any(call.runnable for call in caught.value.partial.tool_calls)


@each_api
def test_each_delta_leaves_at_once_though_no_block_ends(api):
    encoder, reader = ec.StreamEncoder(api, "gemini-3-pro"), ec.MessageBuilder(api, None)
    for delta in (
        *(ec.ReasoningDelta(5, "hm"), ec.ReasoningDelta(5, "m"), ec.TextDelta(7, "Hi")),
        *(started(8, A), ec.ToolInputDelta(8, A.arguments)),
        *(started(9, B), ec.ToolInputDelta(9, "{")),
    ):
        if api == "gemini" and type(delta) is ec.BlockStart:
            return  # Its calls wait for the end.
        *_, last = reader.feed(encoder.encode(delta))
        assert type(last) is type(delta)
        assert getattr(last, "text", None) == getattr(delta, "text", None)


@each_api
@pytest.mark.parametrize("seed", range(12))
def test_interleaved_blocks_come_out_whole(api, seed):
    def pieces(index, text):
        return [wire.delta(index, toolUse={"input": each}) for each in text]

    def call(index, block):
        return [wire.block_start(index, toolUse={"toolUseId": block.id, "name": block.name})]

    lanes = [
        [wire.delta(1, reasoningContent={"text": "h"}), wire.thinking(1, "m", "c2ln")],
        [wire.delta(3, text="H"), wire.block_stop(3), wire.delta(3, text="i")],
        [*call(4, A), *pieces(4, A.arguments), wire.block_stop(4)],
        [*call(9, B), *pieces(9, '{"y"'), wire.block_stop(9), *pieces(9, ":2}")],
    ]
    turns = [lane for lane in lanes for _ in lane]
    random.Random(seed).shuffle(turns)
    out, body = transcoded(wire.converse(*(lane.pop(0) for lane in turns), stop="tool_use"), api)
    reading = JUDGES[api].stream(body)
    assert (reading.text, out.losses) == ("Hi", [])
    assert sorted(reading.calls) == [("a", "f", {"x": 1}), ("b", "g", {"y": 2})]
    assert returned(body, api).content == out.message.content


@each_api
def test_blocks_that_share_an_index_are_numbered_apart(api):
    thought = wire.delta(0, reasoningContent={"text": "hm", "signature": "c2ln"})
    out, body = transcoded(
        wire.converse(thought, wire.text(0, "Hi"), wire.call(0, "a", A.arguments)), api
    )
    assert returned(body, api).content[:2] == (ec.Reasoning("hm", "c2ln"), ec.Text("Hi"))
    assert reread(body, api).content == out.message.content


@each_api
def test_finish_writes_what_no_delta_showed(api):
    message = reply(ec.Reasoning("hm", "c2ln"), "Hello", A, stop="tool_use")
    for deltas in ([], [ec.ReasoningDelta(0, "h")], [ec.TextDelta(1, "Hel")]):
        assert returned(encoded(message, api, deltas)[1], api).content == message.content
    body = ec.StreamEncoder(api, wire.CLAUDE, seal_key=KEY).finish(message)
    assert reread(body, api).content == message.content


@each_api
@pytest.mark.parametrize("origin", [CLAUDE, FOREIGN], ids=["claude", "foreign"])
def test_a_signature_that_comes_after_its_block_has_closed_still_returns(api, origin):
    message = reply(ec.Reasoning("hm", "c2ln"), "Hi", origin=origin)
    deltas = [ec.ReasoningDelta(0, "hm"), ec.BlockEnd(0, ec.Reasoning("hm")), ec.TextDelta(1, "Hi")]
    assert returned(encoded(message, api, deltas)[1], api).content == message.content


@each_of_claudes_apis
def test_late_citations_are_sent_while_their_text_is_open_and_are_otherwise_a_loss(api):
    cited = ec.Text("Hi", (ec.Citation("char", "q", "t", None, 0, 1, 2),))
    deltas = [ec.TextDelta(0, "Hi"), ec.BlockEnd(0, ec.Text("Hi"))]
    encoder, body = encoded(reply(cited), api, deltas)
    assert [each.quote for each in returned(body, api).content[0].citations] == ["q"]
    assert encoder.losses == []
    encoder, _ = encoded(reply(cited, "!"), api, [*deltas, ec.TextDelta(1, "!")])
    assert [(loss.kind, loss.position) for loss in encoder.losses] == [("citation", 0)]


@each_api
def test_text_that_is_overruled_after_it_was_sent_is_a_loss(api):
    message = reply(ec.Reasoning("true", "c2ln"), "Bye")
    deltas = [ec.ReasoningDelta(0, "false"), ec.BlockEnd(0, message.content[0])]
    encoder, body = encoded(message, api, [*deltas, ec.TextDelta(1, "Hi")])
    kinds, text = ([], "Bye") if api == "responses" else (["text"], "Hi")  # It repeats its text.
    assert [loss.kind for loss in encoder.losses] == kinds
    again = returned(body, api)
    assert (again.content[0], again.text) == (message.content[0], text)


@each_that_streams_calls
def test_a_call_may_be_overruled_only_in_its_spacing(api):
    message = reply(A, stop="tool_use")
    _, body = encoded(message, api, [started(0, A), ec.ToolInputDelta(0, '{"x": 1}')])
    assert JUDGES[api].stream(body).calls == [("a", "f", {"x": 1})]
    _, body = encoded(message, api, [started(0, A), ec.ToolInputDelta(0, '{"x":true}')])
    check_ends_as_an_error(body, api)


@each_that_streams_calls
def test_an_abandoned_call_never_runs(api):
    gone = ec.BlockEnd(1, B, abandoned=True)
    waiting = [started(0, A), started(1, B), ec.ToolInputDelta(1, B.arguments), gone]
    message = reply(A, origin=FOREIGN, stop="tool_use")
    assert JUDGES[api].stream(encoded(message, api, waiting)[1]).calls == [("a", "f", {"x": 1})]
    check_ends_as_an_error(encoded(message, api, waiting[1:])[1], api)


def test_an_abandoned_block_is_taken_back_on_its_own_api():
    call = {"type": "tool_use", "id": "a", "name": "f", "input": {}}
    events = wire.claude_events(
        wire.claude_block(0, call, incomplete=True),
        wire.claude_block(0, {"type": "fallback", "from": {"model": "a"}, "to": {"model": "b"}}),
        wire.claude_block(1, {"type": "text", "text": "Hi"}),
    )
    out, body = transcoded(wire.sse(*events), "anthropic", "anthropic")
    assert ec.read_message(body, "anthropic").content == out.message.content


@each_api
def test_a_malformed_call_ends_as_an_error(api):
    out, body = transcoded(wire.converse(wire.call(0, "a", '{"x": 1'), stop="tool_use"), api)
    check_ends_as_an_error(body, api)
    with pytest.raises(ec.ProtocolError, match="must not run"):
        ec.write_response(out.snapshot(), api)


@each_api
@pytest.mark.parametrize(
    ("arguments", "stop", "ending"),
    [
        ('{"x": 1', "max_tokens", "length"),
        ("", "max_tokens", "length"),
        ("{}", "refusal", "refused"),
    ],
)
def test_a_cut_or_refused_call_does_not_look_runnable(api, arguments, stop, ending):
    message = reply(
        ec.ToolCall("a", "f", arguments, False, signature="c2ln"), origin=FOREIGN, stop=stop
    )
    body, whole = encoded(message, api)[1], ec.write_response(message, api)
    for seen in (ec.read_message(body, api, None), ec.parse_response(whole, api, None)):
        assert ec.ending_of(seen) == ending
        assert not any(call.runnable for call in seen.tool_calls)


def test_gemini_is_sent_only_the_calls_that_may_run_and_only_at_the_end():
    cut = ec.ToolCall("b", "g", "{", False)
    deltas = [started(0, A), ec.ToolInputDelta(0, A.arguments), started(1, cut)]
    encoder, body = encoded(reply(A, cut, stop="max_tokens"), "gemini", deltas)
    assert reread(body, "gemini").content == (A,) and body.count(b"data: ") == 1
    assert [(loss.kind, loss.position) for loss in encoder.losses] == [("block", 1)]
    assert b"functionCall" not in encoded(reply(A, cut, stop="tool_use"), "gemini", deltas)[1]
