import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import eventcodec as ec
from eventcodec._jsontext import parse_json
from tests import wire
from tests.streaming.samples import assert_survives_storage, read


def call(*pieces, stop="tool_use"):
    message = read(wire.converse(wire.call(0, "a", *pieces), stop=stop))
    assert message.complete
    assert_survives_storage(message)
    assert message.tool_calls[0].arguments == "".join(pieces)
    return message.tool_calls[0]


def assert_cannot_run(call, cause):
    assert not call.runnable
    with pytest.raises(ec.ToolInputError, match=cause):
        _ = call.input


@pytest.mark.parametrize("pieces", [(), ("",)])
def test_no_input(pieces):
    assert call(*pieces).input == {}


def test_cut_by_the_token_limit():
    assert_cannot_run(call('{"cmds":["a","b"', stop="max_tokens"), "invalid JSON")


def test_a_token_limit_before_the_first_byte():
    assert_cannot_run(call(stop="max_tokens"), "cut")
    assert call('{"q":1}', stop="max_tokens").runnable


@pytest.mark.parametrize("number", [9007199254740993, 2**64, -(2**63) - 1, 10**399 + 1], ids=type)
def test_integers_are_exact(number):
    value = call('{"n":', str(number), "}").input["n"]
    assert (type(value), value) == (int, number)


def test_past_pythons_digit_limit():
    assert_cannot_run(call('{"n":' + "1" * 5000 + "}"), "5000 digits")


@pytest.mark.parametrize("text", ["[1]", '"x"', '{"a" 1}', " ", "{}{}", '{"a":NaN}', '{"a":1e999}'])
def test_not_an_object(text):
    assert_cannot_run(call(text), "JSON")


def test_input_nested_too_deep():
    assert_cannot_run(call('{"a":' + "[" * 100_000), "max_depth")


def test_a_lone_surrogate_in_input():
    assert call('{"a":"\\ud83d"}').input == {"a": "\ud83d"}


@pytest.mark.parametrize("stop", ["guardrail_intervened", "content_filtered", "malformed_tool_use"])
def test_a_filtered_or_malformed_message(stop):
    assert_cannot_run(call("{}", stop=stop), "refused or malformed")


def test_input_is_checked_once(monkeypatch):
    from eventcodec import _jsontext as jsontext

    if ec.COMPILED:
        pytest.skip("compiled code cannot be watched")
    checked = []
    monkeypatch.setattr(jsontext, "parse_json", lambda text, _: checked.append(text) or {})
    builder = ec.MessageBuilder("converse", None)
    for byte in wire.converse(wire.call(0, "a", '{"q', '":', "1}")):
        builder.feed(bytes([byte]))
        builder.snapshot()
    assert builder.finish().tool_calls[0].runnable
    assert checked == ['{"q":1}']


def test_deciding_runnable_does_not_build_the_input():
    text = '{"rows":[' + "{}," * 100_000 + "{}]}"
    builder = ec.MessageBuilder("converse", None)
    builder.feed(wire.START + wire.call(0, "a", text))
    ending = wire.ending()
    tracemalloc.start()
    builder.feed(ending)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert builder.finish().tool_calls[0].runnable
    assert peak < 5 * len(text)  # Its values take over twenty times its length.


TOKENS = [*'{}[],:" \\\n', '"a"', '"a":', "1", "-", ".5", "e99", "9", "1" * 2200, "null", "é"]
TOKENS += ["\ud83d", "\\ud83d", "\\uDE00", "\\ud8", '\\"', "E+308", "[" * 70, "]" * 70]


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(TOKENS), max_size=5), st.sampled_from(["%s", '"%s"', "[1%s]"]))
def test_a_call_is_runnable_exactly_if_its_input_can_be_read(tokens, place):
    text = '{"k":%s}' % (place % "".join(tokens))
    try:
        readable = type(parse_json(text, 128)) is dict
    except ec.StreamError:
        readable = False
    assert read(wire.converse(wire.call(0, "a", text))).tool_calls[0].runnable is readable


@pytest.mark.parametrize(
    ("frames", "runnable"),
    [
        (wire.call(0, "a") + wire.block_stop(1), [False]),
        (wire.call(0, "a") + wire.call(1, "b"), [True, False]),
        (
            wire.block_start(0, toolUse={"name": "f", "toolUseId": "a"}) + wire.call(1, "b"),
            [False, False],
        ),
    ],
    ids=["blank text follows", "the first one stopped", "the first one never stopped"],
)
def test_which_calls_without_input_a_token_limit_cut(frames, runnable):
    message = ec.read_message(wire.converse(frames, stop="max_tokens"), "converse", None)
    assert [call.runnable for call in message.tool_calls] == runnable
