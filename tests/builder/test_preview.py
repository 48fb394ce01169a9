import json
import tracemalloc
from collections.abc import Mapping, Sequence

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

import eventcodec as ec
from eventcodec import PreviewChange as Change
from tests import wire

ESCAPES = ["\\ud83d", "\\uDE00", "\\u00e9", "\\n", "\\\\", '\\"', "\\/", "u", "a", "é", "😀", " "]
strings = st.lists(st.sampled_from(ESCAPES), max_size=6).map(lambda parts: f'"{"".join(parts)}"')
spaces = st.sampled_from(["", "", " ", "\r\n\t"])
scalars = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
).map(json.dumps) | st.sampled_from(["-0", "1E+2", "0.10", "9" * 400])


def objects(values):
    keys = strings | st.just('"repeated"')
    members = st.tuples(spaces, keys, spaces, st.just(":"), spaces, values, spaces).map("".join)
    return st.lists(members, max_size=4).map(lambda items: "{" + ",".join(items) + "}")


def arrays(values):
    return st.lists(values, max_size=4).map(lambda items: "[" + ", ".join(items) + "]")


documents = objects(st.recursive(strings | scalars, lambda v: objects(v) | arrays(v), max_leaves=8))


@st.composite
def damaged_documents(draw):
    text = draw(documents)
    at = draw(st.integers(0, len(text)))
    junk = draw(st.text('{}[]",:\\u01-e.tx \n\ud83d\ude00', max_size=2))
    return text[:at] + junk + text[at + draw(st.integers(0, 2)) :]


def plain(view):
    if not isinstance(view, ec.PartialInput):
        return view
    assert len(view) == len(view.items())
    if view.is_array:
        return [plain(value) for value in view]
    return {key: plain(view[key]) for key in view}


def draw_change(root, change):
    """What a user interface does with a change."""
    *parents, last = change.path
    for step in parents:
        root = root[step]
    value = {"object": {}, "array": []}.get(change.kind, change.value)
    if change.kind == "append":
        root[last] += value
    elif isinstance(root, list):
        assert last == len(root)
        root.append(value)
    else:
        root[last] = value


def outcome(pieces, **options):
    """Also checks that changes and snapshots agree throughout, and that snapshots never change."""
    preview, drawn, seen = ec.ToolInputPreview(**options), {}, []
    for piece in pieces:
        for change in preview.feed(piece):
            draw_change(drawn, change)
        assert repr(plain(preview.snapshot())) == repr(drawn)
        seen.append((preview.snapshot(), repr(drawn)))
    for snapshot, shown in seen:
        assert repr(plain(snapshot)) == shown
    return drawn, preview.finished, preview.error


def split(text, cuts):
    edges = [0, *sorted(cut % (len(text) + 1) for cut in cuts), len(text)]
    return [text[edges[n] : edges[n + 1]] for n in range(len(edges) - 1)]


@given(documents, st.lists(st.integers(0, 999)))
def test_any_splitting_ends_equal_to_json_loads(text, cuts):
    for pieces in ([text], text, split(text, cuts)):
        assert repr(outcome(pieces)) == repr((json.loads(text), True, None))


@given(damaged_documents(), st.lists(st.integers(0, 999)))
def test_damaged_text_stops_at_the_same_place_however_it_is_split(text, cuts):
    whole = outcome([text])
    assert outcome(text) == outcome(split(text, cuts)) == whole
    call = ec.ToolCall("a", "f", text)
    if whole[1]:
        assert isinstance(call.input, dict)
    elif text:
        with pytest.raises(ec.ToolInputError):
            _ = call.input


def test_changes_name_a_path_and_only_what_is_new():
    preview = ec.ToolInputPreview()
    assert preview.feed('{"fi') == []
    assert preview.feed('les": [{"body": "he') == [
        Change("array", ("files",)),
        Change("object", ("files", 0)),
        Change("string", ("files", 0, "body"), "he"),
    ]
    assert preview.feed("llo") == [Change("append", ("files", 0, "body"), "llo")]
    assert preview.feed('"}, null]') == [Change("scalar", ("files", 1), None)]
    assert not preview.finished


def test_a_number_is_not_shown_while_it_may_grow():
    preview = ec.ToolInputPreview()
    assert preview.feed('{"amount": 10') == preview.feed("00") == []
    assert "amount" not in preview.snapshot()
    assert preview.feed("}") == [Change("scalar", ("amount",), 1000)]


@pytest.mark.parametrize("pair", ["\\ud83d\\ude00", "\ud83d\ude00"], ids=["escaped", "raw"])
def test_half_a_pair_waits_for_the_other(pair):
    for cut in range(len(pair)):
        preview = ec.ToolInputPreview()
        assert preview.feed('{"a":"x' + pair[:cut]) == [Change("string", ("a",), "x")]
        assert preview.feed(pair[cut:]) == [Change("append", ("a",), "😀")]


def test_integers_are_exact_up_to_the_limit_of_python():
    for number in (9007199254740993, -(10**400)):
        assert outcome(f'{{"n":{number}}}') == ({"n": number}, True, None)
    shown, finished, error = outcome(['{"n":', "9" * 5000, "}"])
    assert (shown, finished) == ({}, False)
    assert "5000 digits" in error


@pytest.mark.parametrize(
    ("text", "shown", "reason", "position"),
    [
        ("[1]", {}, "not a JSON object", 0),
        (' "x"', {}, "not a JSON object", 1),
        ('{"a" 1}', {}, "unexpected '1'", 5),
        ('{"a":[1,]}', {"a": [1]}, "unexpected ']'", 8),
        ('{"a":[1}', {"a": [1]}, "unexpected '}'", 7),
        ('{"a":1,}', {"a": 1}, "unexpected '}'", 7),
        ('{"a":1}{"b":2}', {"a": 1}, "unexpected '{'", 7),
        ("{}\\", {}, "unexpected", 2),
        ('{"a":1\\', {"a": 1}, "unexpected", 6),
        ('{"a":"x\\u1\\', {"a": "x"}, "bad escape", 7),
        ('{"a":NaN}', {}, "unexpected 'N'", 5),
        ('{"a":01}', {}, "invalid JSON", 5),
        ('{"a":1e999}', {}, "not finite", 5),
        ('{"a":"x\\qy"}', {"a": "x"}, "bad escape", 7),
        ('{"a":"x\\u12"}', {"a": "x"}, "bad escape", 7),
        ('{"a":"x\\u1_23"}', {"a": "x"}, "bad escape", 7),
        ('{"a":"x\ny"}', {"a": "x"}, "control character", 7),
    ],
)
def test_invalid_input_stops_the_preview_and_says_why(text, shown, reason, position):
    for pieces in ([text], text):
        drawn, finished, error = outcome(pieces)
        assert (drawn, finished) == (shown, False)
        assert reason in error
        assert error.endswith(f"at character {position}")


@pytest.mark.parametrize("depth", [3, 4, 5, 100_000])
def test_the_depth_limit_is_the_one_that_makes_a_call_unrunnable(depth):
    limits = ec.Limits(max_depth=4)
    text = '{"a":' + "[" * (depth - 1) + "]" * (depth - 1) + "}"
    body = wire.converse(wire.call(0, "a", text), stop="tool_use")
    call = ec.read_message(body, "converse", model=None, limits=limits).tool_calls[0]
    _, finished, error = outcome([text], limits=limits)
    assert finished == call.runnable == (depth <= 4)
    assert finished or "max_depth" in error


def test_interleaved_calls_from_the_wire_each_have_a_preview():
    body = wire.converse(
        wire.block_start(1, toolUse={"name": "f", "toolUseId": "a"}),
        wire.block_start(2, toolUse={"name": "f", "toolUseId": "b"}),
        wire.delta(1, toolUse={"input": '{"q":"\ud83d'}),
        wire.delta(2, toolUse={"input": '{"q":[1,'}),
        wire.delta(1, toolUse={"input": '\ude00"}'}),
        wire.delta(2, toolUse={"input": "2]}"}),
        stop="tool_use",
    )
    previews = {1: ec.ToolInputPreview(), 2: ec.ToolInputPreview()}
    for delta in ec.stream(body, "converse", model=None):
        if isinstance(delta, ec.ToolInputDelta):
            previews[delta.index].feed(delta.text)
    assert [plain(each.snapshot()) for each in previews.values()] == [{"q": "😀"}, {"q": [1, 2]}]


def test_a_snapshot_cannot_pass_for_input():
    preview = ec.ToolInputPreview()
    preview.feed('{"options":{"force":true},"paths":["/tmp"]}')
    snapshot = preview.snapshot()
    for view in (snapshot, snapshot["options"], snapshot["paths"]):
        assert not isinstance(view, Mapping | Sequence)
        for misuse in (lambda v: dict(**v), json.dumps, msgspec.json.encode):
            with pytest.raises(TypeError):
                misuse(view)
        with pytest.raises(TypeError):
            view[0] = 1


def test_a_snapshot_reads_like_its_value():
    preview = ec.ToolInputPreview()
    preview.feed('{"n":null,"list":[1,"tw')
    view = preview.snapshot()
    preview.feed('o",3],"later":1}')
    assert (view.get("n", 0), view.get("later", 0), "n" in view) == (None, 0, True)
    assert (view["list"][-1], "tw" in view["list"], 0 in view["list"]) == ("tw", True, False)
    assert repr(view) == "PartialInput({'n': None, 'list': PartialInput([1, 'tw'])})"
    with pytest.raises(KeyError):
        view["later"]
    with pytest.raises(IndexError):
        view["list"][2]


@pytest.mark.parametrize("piece", ['"text"', "abcdef"], ids=["array", "string"])
def test_a_snapshot_after_every_delta_copies_nothing(piece):
    def memory_held(count):
        preview = ec.ToolInputPreview()
        preview.feed('{"a":[' if '"' in piece else '{"a":"')
        tracemalloc.start()
        try:
            kept = [(preview.feed(piece + ","), preview.snapshot()) for _ in range(count)]
            return tracemalloc.get_traced_memory()[0] / len(kept)
        finally:
            tracemalloc.stop()

    assert memory_held(4000) < 2 * memory_held(500)


def test_a_wrong_argument_is_named():
    with pytest.raises(ec.ArgumentError, match="text of a ToolInputDelta"):
        ec.ToolInputPreview().feed(ec.ToolInputDelta(0, "{"))
    with pytest.raises(ec.ArgumentError, match="Limits"):
        ec.ToolInputPreview(limits=4)
