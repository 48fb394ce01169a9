import copy
import pickle

import msgspec
import pytest

import eventcodec as ec

MESSAGE = ec.Message(
    "assistant",
    [
        ec.Reasoning("why", "s"),
        ec.RedactedReasoning(b"\x00"),
        ec.Text("a", [ec.Citation("web", source="u")]),
        "b",
        ec.ToolCall("1", "f", '{"q":1}'),
        ec.ToolCall("2", "search", runnable=False, server=True),
        ec.ToolResult("2", ["x", ec.Json([1])]),
        ec.Media("image", "png", b"\xff"),
        ec.Native("anthropic", {"type": "future"}),
    ],
    ec.Origin("converse", "m", "v"),
    "tool_use",
    ec.Usage(1, 2, 3, 4),
    extra={"converse": {"k": 1}},
)
VALUES = [MESSAGE, *MESSAGE.content, MESSAGE.origin, MESSAGE.usage, ec.Checkpoint("s", 1)]


@pytest.mark.parametrize("value", VALUES, ids=lambda value: type(value).__name__)
def test_frozen_comparable_and_picklable(value):
    with pytest.raises(AttributeError):
        setattr(value, value.__match_args__[0], None)
    assert pickle.loads(pickle.dumps(value)) == value == copy.deepcopy(value)
    assert VALUES.count(value) == 1


def test_the_shared_empty_extra_is_read_only():
    with pytest.raises(TypeError):
        ec.Text("a").extra["converse"] = {}


def test_match():
    match MESSAGE:
        case ec.Message("assistant", [ec.Reasoning(text, signature), *_, ec.Native(api=api)]):
            found = text, signature, api
    assert found == ("why", "s", "anthropic")


def test_views():
    assert (MESSAGE.text, MESSAGE.reasoning, MESSAGE.usage.context_tokens) == ("ab", "why", 10)
    assert [call.input for call in MESSAGE.tool_calls] == [{"q": 1}]
    with pytest.raises(ec.ToolInputError, match="the service runs it"):
        _ = MESSAGE.content[5].input


def test_each_input_is_a_copy():
    call = MESSAGE.tool_calls[0]
    call.input["q"] = 2
    assert call.input == {"q": 1}


def test_strings_and_iterables_become_tuples_of_blocks():
    for content in ("hi", ["hi"], ec.Text("hi"), iter(["hi"])):
        assert ec.Message("user", content) == ec.Message.user("hi")
    assert ec.Message.user("hi").content == ec.ToolResult("a", "hi").content == (ec.Text("hi"),)


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        (ec.Message, ("tool", "x")),
        (ec.Message, ("user", None)),
        (ec.Message, ("user", [{"text": "x"}])),
        (ec.Text, (b"x",)),
        (ec.Text, ("x", ["citation"])),
        (ec.Text, ("x", (), {"k": 1})),
        (ec.Reasoning, ("x", b"s")),
        (ec.RedactedReasoning, ("AP8=",)),
        (ec.ToolCall, ("a", "f", {"q": 1})),
        (ec.ToolResult, ("a", ec.Reasoning("x"))),
        (ec.Media, ("image", "png", "AP8=")),
        (ec.Media, ("image", "png", b"x", None, "s3://a")),
        (ec.Usage, (-1,)),
        (ec.Checkpoint, (" ", 1)),
    ],
)
def test_wrong_arguments_name_their_type(kind, arguments):
    with pytest.raises(ec.ArgumentError, match=kind.__name__):
        kind(*arguments)


@pytest.mark.parametrize(
    "make",
    [
        ec.Json,
        lambda data: ec.Native("converse", data),
        lambda data: ec.Text("x", extra={"converse": data}),
        lambda data: ec.Citation(extra={"converse": data}),
        lambda data: ec.Message("user", "x", extra={"converse": data}),
        lambda data: msgspec.structs.replace(ec.Json(None), value=data),
    ],
)
def test_changing_what_a_value_was_made_from_does_not_change_it(make):
    def data():
        return {"rows": [{"n": 1}], "pair": ([],), "raw": bytearray(b"a")}

    given = data()
    value = make(given)
    given["rows"][0]["n"] = 2
    given["pair"][0].append(1)
    given["raw"] += b"b"
    given["new"] = 1
    assert value == make(data())


MEGABYTE = 10**6


@pytest.mark.parametrize(
    "block",
    [
        ec.Media("image", "png", b"\xff" * MEGABYTE),
        ec.Media("image", reference="data:".ljust(MEGABYTE, "A")),
        ec.Media("document", "txt", text=("word " * 20,) * (MEGABYTE // 100)),
        ec.ToolResult("1", ec.Media("document", "txt", text="a" * MEGABYTE)),
        ec.RedactedReasoning(bytes(MEGABYTE)),
        ec.Reasoning("why", "s" * MEGABYTE),
        ec.Text("a", signature="s" * MEGABYTE),
        ec.ToolCall("1", "f", signature="s" * MEGABYTE),
    ],
    ids=lambda block: type(block).__name__,
)
def test_repr_gives_the_size_of_long_media_and_state_and_leaves_them_whole(block):
    before = ec.dumps(ec.Message.assistant(block))
    shown = repr(ec.Message.assistant(block))
    assert len(shown) < 300 and "<1,000,000 " in shown
    assert ec.dumps(ec.Message.assistant(block)) == before


def test_repr_shows_text_and_short_values_whole():
    message = ec.Message.assistant("a" * 999, ec.Reasoning("b" * 999, "s"), *MESSAGE.content)
    assert eval(repr(message), {name: getattr(ec, name) for name in ec.__all__}) == message
