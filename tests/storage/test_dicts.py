import json
import math
import typing

import pytest
from hypothesis import given

import eventcodec as ec
from eventcodec.testing import encode_stream
from tests.storage import strategies, version_1, version_2

TEXT = {"type": "text", "text": "a"}


def sent(value):
    text = json.dumps(ec.to_dict(value), allow_nan=False, ensure_ascii=False)
    return json.loads(text.encode())


@given(strategies.entries | strategies.blocks | strategies.deltas)
def test_every_value_survives_strict_json(value):
    assert sent(value) == ec.to_dict(value)
    assert repr(ec.from_dict(sent(value))) == repr(value)


def test_an_entry_is_written_as_a_document_holds_it():
    history = version_1.HISTORY + version_2.HISTORY + version_2.REPLIES
    assert list(map(ec.to_dict, history)) == json.loads(ec.dumps(history))["entries"]


def test_nan_and_huge_integers_survive_inside_a_delta():
    delta = ec.BlockEnd(0, ec.Json([math.nan, 10**5000, b"\xff", "\ud83d"]))
    nan, *rest = ec.from_dict(sent(delta)).block.value
    assert math.isnan(nan)
    assert rest == delta.block.value[1:]


def test_each_kind_of_delta_in_a_stream_has_its_own_type():
    reply = ec.Message.assistant(ec.Reasoning("Hm", "c2ln"), "Hi", ec.ToolCall("a", "f", '{"a":1}'))
    deltas = list(ec.stream(encode_stream(reply, "anthropic"), "anthropic"))
    types = {type(delta): sent(delta)["type"] for delta in deltas}
    assert [types[kind] for kind in typing.get_args(ec.Delta)] == [
        *("block_start", "text_delta", "reasoning_delta", "tool_input_delta", "block_end")
    ]
    assert [ec.from_dict(sent(delta)) for delta in deltas] == deltas


def message(*content, **fields):
    return {"type": "message", "role": "user", "content": list(content), **fields}


@pytest.mark.parametrize(
    "data",
    [
        None,
        [message()],
        {"role": "user"},
        {"type": ["message"]},
        {"type": "future"},
        message(role="robot"),
        message(unknown=1),
        message({"text": "no type"}),
        message({"type": "text", "text": "half \ud83d"}),
        message({"type": "redacted_reasoning", "data": "not base64"}),
        message({"type": "json", "value": {"not": "text"}}),
        message({"type": "json", "value": "[" * 100_000}),
        message({"type": "json", "value": '{"$map":[[],1]}'}),
        message({"type": "escaped", "entry": json.dumps(TEXT)}),
        message(extra='{"converse":1}'),
        message(usage={"input_tokens": -1}),
        message(usage={"input_tokens": 1.0}),
        message(stop_reason=math.nan),
        {"type": "checkpoint", "summary": " ", "covers": 1},
        {"type": "escaped", "entry": "{"},
        {"type": "escaped", "entry": '{"type":"escaped","entry":"{}"}'},
        {"type": "escaped", "entry": json.dumps(message()), "more": 1},
    ],
)
def test_it_refuses_what_loads_refuses(data):
    with pytest.raises(ec.StorageError):
        ec.loads(json.dumps({"version": 2, "entries": [data]}))
    with pytest.raises(ec.StorageError):
        ec.from_dict(data)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"type": "text_delta", "index": 0, "text": "a", "more": 1}, "unknown field `more`"),
        ({"type": "text_delta", "index": True, "text": "a"}, r"\$.index"),
        ({"type": "block_end", "index": 0, "block": message()}, r"\$.block.type"),
        ({"type": "redacted_reasoning", "data": b"raw"}, "JSON data"),
        ({"type": "media", "kind": "document", "text": {"a", "b"}}, "JSON data"),
        (message(ec.Text("a")), "Text"),
        ({"type": "partial_input", "value": {}}, "partial_input"),
    ],
)
def test_a_refusal_names_its_cause(data, cause):
    with pytest.raises(ec.StorageError, match=cause):
        ec.from_dict(data)


def test_data_that_contains_itself_is_refused():
    result = {"type": "tool_result", "call_id": "a"}
    result["content"] = [result]
    with pytest.raises(ec.StorageError):
        ec.from_dict(result)


@pytest.mark.parametrize(
    "value",
    [
        [ec.Text("a")],
        TEXT,
        ec.Usage(),
        ec.Json({1, 2}),
        ec.TextDelta(0, None),
        ec.TextDelta(0, object()),
        ec.BlockEnd(0, "text"),
    ],
)
def test_what_could_not_be_read_back_is_not_written(value):
    with pytest.raises(ec.StorageError):
        ec.to_dict(value)


def test_a_preview_is_sent_as_plain_json():
    preview = ec.ToolInputPreview()
    changes = preview.feed('{"\\ud83d": [1.5, null, {"a": "x\\udc80y')
    snapshot = preview.snapshot()
    preview.feed('z"}]}')
    assert [(each["kind"], each["path"], each["value"]) for each in map(sent, changes)] == [
        ("array", ["\ufffd"], None),
        ("scalar", ["\ufffd", 0], 1.5),
        ("scalar", ["\ufffd", 1], None),
        ("object", ["\ufffd", 2], None),
        ("string", ["\ufffd", 2, "a"], "x\ufffdy"),
    ]
    shown = {"\ufffd": [1.5, None, {"a": "x\ufffdy"}]}
    assert sent(snapshot) == {"type": "partial_input", "value": shown}


def test_the_deepest_preview_can_be_sent():
    preview = ec.ToolInputPreview(limits=ec.Limits(max_depth=256))
    preview.feed('{"a":' + "[" * 255)
    assert json.dumps(sent(preview.snapshot())).count("[") == 255
