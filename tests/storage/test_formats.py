import collections
import contextlib
import enum
import json
import math
import subprocess
import sys
import textwrap

import cbor2
import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

import eventcodec as ec
from tests import wire
from tests.storage import strategies
from tests.storage.version_1 import HISTORY

FORMATS = ["json", "msgpack", "cbor"]
PEERS = {
    "json": (json.loads, lambda value: json.dumps(value, indent=1).encode()),
    "msgpack": (msgpack.unpackb, msgpack.packb),
    "cbor": (cbor2.loads, cbor2.dumps),
}
each_format = pytest.mark.parametrize("format", FORMATS)


def round_trip(history, format):
    return ec.loads(ec.dumps(history, format), format)


def holding(value):
    return [ec.Message.user(ec.Json(value))]


def document(format, *entries, version=1):
    return PEERS[format][1]({"version": version, "entries": list(entries)})


def user(*blocks, **fields):
    return {"type": "message", "role": "user", "content": list(blocks), **fields}


@given(strategies.histories)
def test_any_history_comes_back_identical_also_through_other_libraries(history):
    for format, (decode, encode) in PEERS.items():
        data = ec.dumps(history, format)
        for loaded in (ec.loads(data, format), ec.loads(encode(decode(data)), format)):
            assert loaded == history
            assert repr(loaded) == repr(history)  # Key order, and 1 against 1.0 against True.


@given(strategies.values)
def test_any_free_form_value_comes_back_identical_and_is_left_unchanged(value):
    before = repr(value)
    assert repr(round_trip(holding(value), "msgpack")[0].content[0].value) == before
    assert repr(value) == before


def test_the_three_formats_share_one_schema():
    plain = msgpack.unpackb(ec.dumps(HISTORY, "msgpack"))
    assert cbor2.loads(ec.dumps(HISTORY, "cbor")) == plain
    assert json.loads(ec.dumps(HISTORY)) == json.loads(wire.to_json(plain))


def test_other_encodings_of_the_same_data_are_read():
    plain = cbor2.loads(ec.dumps(HISTORY, "cbor"))
    assert ec.loads(cbor2.dumps(plain, canonical=True), "cbor") == HISTORY
    assert ec.loads(cbor2.dumps(plain, indefinite_containers=True), "cbor") == HISTORY
    text = json.dumps(json.loads(ec.dumps(HISTORY)), sort_keys=True, indent=2)
    assert ec.loads(text) == HISTORY
    assert ec.loads(bytearray(text.replace("\n", "\r\n").encode("utf-8-sig"))) == HISTORY


@each_format
def test_integers_of_any_size(format):
    numbers = [2**64, 2 * 10**19 - 1, -(2**63) - 1, 10**5000, -(10**5000)]
    assert round_trip(holding(numbers), format) == holding(numbers)


@each_format
def test_binary_is_encoded_once(format):
    history = [ec.Message.user(ec.Media("image", "png", b"\x00\xff"))]
    stored = PEERS[format][0](ec.dumps(history, format))["entries"][0]["content"][0]["data"]
    assert stored == ("AP8=" if format == "json" else b"\x00\xff")


@each_format
def test_nan_survives(format):
    assert math.isnan(round_trip(holding(math.nan), format)[0].content[0].value)


@each_format
@pytest.mark.parametrize("text", ["plain", "half \ud83d"])
def test_subclasses_are_stored_as_their_plain_values(format, text):
    class Markup(str):
        pass

    role = enum.StrEnum("Role", ["user"]).user
    value = collections.OrderedDict(a=Markup(text), b=enum.IntEnum("Level", ["low"]).low)
    value.move_to_end("a")
    history = [ec.Message(role, [Markup(text), ec.Json(value)])]
    expected = [ec.Message.user(text, ec.Json({"b": 1, "a": text}))]
    assert repr(round_trip(history, format)) == repr(expected)


@pytest.mark.parametrize(
    "wrap", [lambda v: [v], lambda v: (v,), lambda v: {"k": v}, lambda v: {1: v}]
)
def test_whatever_depth_is_written_can_be_read(wrap):
    value = b"leaf"
    for _ in range(272):
        value = wrap(value)
    assert round_trip(holding(value), "msgpack") == holding(value)
    with pytest.raises(ec.StorageError, match="nested more than 272"):
        ec.dumps(holding(wrap(value)))


@pytest.mark.parametrize("format", ["json", "msgpack", "cbor"])
@pytest.mark.parametrize("entry", [ec.Message.user("hi"), ec.Checkpoint("s", 0), ec.ResetMedia()])
def test_one_entry_is_a_history_of_one(entry, format):
    assert ec.loads(ec.dumps(entry, format), format) == [entry]


def test_what_cannot_be_stored_is_refused():
    cycle = []
    cycle.append(cycle)
    for history, cause in [
        (holding(cycle), "contains itself"),
        (holding({1, 2}), "type set"),
        ([{"role": "user"}], "type dict"),
        (ec.Text("hi"), "type Text"),
        (None, "not None"),
    ]:
        with pytest.raises(ec.StorageError, match=cause):
            ec.dumps(history)


def test_an_extra_that_was_spoiled_after_construction_is_not_written():
    message = ec.Message("user", extra={"converse": {}})
    message.extra["note"] = "not a dict"
    with pytest.raises(ec.StorageError, match="one dict per API"):
        ec.dumps([message])


@pytest.mark.parametrize("format", ["yaml", None, []])
def test_an_unknown_format_is_named(format):
    with pytest.raises(ec.ArgumentError, match="unknown format"):
        ec.dumps([], format)


@each_format
@pytest.mark.parametrize("entry", [user(), {"type": "hologram"}])
def test_a_newer_version_is_refused_by_name(format, entry):
    with pytest.raises(ec.StorageError, match=r"version 3.*upgrade"):
        ec.loads(document(format, entry, version=3), format)


@each_format
@pytest.mark.parametrize(
    "entry",
    [
        user(role="robot"),
        user(surprise=1),
        user(extra={"converse": {}}),
        user(extra="[]"),
        user(usage={"input_tokens": -1}),
        user({"type": "json", "value": "{"}),
        user({"type": "json", "value": '{"$bytes":"!"}'}),
        user({"type": "json", "value": '{"$str":"/w=="}'}),
        user({"type": "json", "value": '{"$int":1}'}),
        user({"type": "json", "value": '{"$map":[1]}'}),
        user({"type": "json", "value": '{"$map":[[],1]}'}),
        user({"type": "json", "value": '{"$tuple":"ab"}'}),
        user({"type": "json", "value": "[" * 300 + "]" * 300}),
        user({"type": "native", "api": "converse", "data": "1"}),
        {"type": "checkpoint", "summary": " ", "covers": 0},
        {"type": "escaped", "entry": "7"},
        {"type": "escaped", "entry": '{"type":"escaped","entry":"7"}'},
    ],
)
def test_a_damaged_entry_is_refused(format, entry):
    with pytest.raises(ec.StorageError):
        ec.loads(document(format, entry), format)


@each_format
def test_cut_or_extended_data_is_refused(format):
    data = ec.dumps(HISTORY[:2], format)
    for bad in [data + b"\0", data * 2, *(data[:end] for end in range(len(data)))]:
        with pytest.raises(ec.StorageError):
            ec.loads(bad, format)


@pytest.mark.parametrize("tag", [0, 1, 2, 3, 4, 24, 25, 28, 29, 35, 36, 256, 258, 55799, 2**40])
def test_cbor_tags_are_refused(tag):
    with pytest.raises(ec.StorageError, match=f"tag {tag} "):
        ec.loads(document("cbor", version=cbor2.CBORTag(tag, b"\x01")), "cbor")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (cbor2.dumps({1: 1}), "key at byte 1 is not a string"),
        (cbor2.dumps([{"a": 1, (1, 2): 1}]), "key at byte 5 is not a string"),
        (b"\xbf\xa0\x01\xff", "key at byte 1 is not a string"),
        (b"\xbf\x61a\xff\x01\x01\xff", "byte 3 begins no CBOR item"),
        (b"\x81\xff", "byte 1 begins no CBOR item"),
        (b"\x1c", "byte 0 begins no CBOR item"),
        (b"\x7f\xc1\x01\xff", "tag 1 "),
        (b"\x9f\x01", "cut short"),
        (b"\x79\x01", "cut short"),
        (b"\x7b" + b"\xff" * 8, "cut short"),
        (b"\x9b\x80" + b"\x00" * 7, "cut short"),
        (b"\x82\x5b\x7f" + b"\xff" * 7 + b"\x01", "cut short"),
        (b"\xdb" + b"\xff" * 8 + b"\x01", f"tag {2**64 - 1} "),
        (b"\x81" * 33 + b"\x01", "nested more than 32"),
        (b"\x01\x01", "follows the document at byte 1"),
    ],
)
def test_cbor_outside_the_format_is_refused_with_its_cause(data, cause):
    with pytest.raises(ec.StorageError, match=cause):
        ec.loads(data, "cbor")


def test_cbor_is_written_in_its_shortest_form():
    reply = ec.Message("assistant", ec.RedactedReasoning(b"\xc1"), usage=ec.Usage(500))
    assert ec.dumps([reply], "cbor") == (
        b"\xa2gversion\x01gentries\x81\xa4dtypegmessagedroleiassistant"
        b"gcontent\x81\xa2dtyperredacted_reasoningddataA\xc1eusage\xa1linput_tokens\x19\x01\xf4"
    )


@each_format
@pytest.mark.parametrize("shift", range(4))
def test_long_text_keeps_characters_that_straddle_a_readers_buffer(format, shift):
    history = [ec.Message.user("a" * shift + "😀" * 50_000), ec.Message.assistant("after")]
    assert round_trip(history, format) == history


@pytest.mark.parametrize("extension", [msgpack.ExtType(1, b"{}"), msgpack.Timestamp(1)])
def test_messagepack_extensions_are_refused(extension):
    redacted = {"type": "redacted_reasoning", "data": extension}
    for entry in (extension, user(extra=extension), user(redacted)):
        with pytest.raises(ec.StorageError):
            ec.loads(document("msgpack", entry), "msgpack")


@each_format
@given(st.lists(st.tuples(st.integers(0, 5000), st.integers(0, 3), st.binary(max_size=3))))
def test_mutated_data_raises_only_storage_error(format, edits):
    data = bytearray(ec.dumps(HISTORY, format))
    for start, length, replacement in edits:
        data[start % len(data) : start % len(data) + length] = replacement
        with contextlib.suppress(ec.StorageError):
            history = ec.loads(data, format)
            assert round_trip(history, format) == history


@pytest.mark.skipif(sys.platform != "linux", reason="needs an address-space limit")
def test_huge_claims_and_deep_nesting_are_refused_within_1_gib():
    program = r"""
        import resource, eventcodec as ec
        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
        top = b"\x82\xa7version\x01\xa7entries"
        entry = top + b"\x91\x83\xa4type\xa7message\xa4role\xa4user"
        most, padding = b"\xff" * 4, bytes(2**20)
        cases = [("json", b'{"version":1,"x":' + b"[" * 100_000), ("json", b"[" * 100_000)]
        cases += [("json", b'{"version":1,"entries":[{"type":"escaped","entry":"%s"}]}'
                   % (b"[" * 100_000))]
        for start in (b"", top, entry + b"\xa7content", entry + b"\xa5extra"):
            for claim in (b"\xdd", b"\xdf", b"\xdb", b"\xc6", b"\xc9"):
                cases.append(("msgpack", start + claim + most))
            cases.append(("msgpack", start + b"\x91" * 100_000))
            cases.append(("msgpack", start + b"\xdd\x00\x0f\x00\x00" * 900 + padding))
        for claim in (0x5A, 0x7A, 0x9A, 0xBA):
            cases += [("cbor", bytes([claim]) + most), ("cbor", bytes([claim + 1]) + most * 2)]
        cases += [("cbor", b"\x81" * 100_000), ("cbor", b"\x9f" * 100_000)]
        cases += [("cbor", b"\x9a\x00\x0f\x00\x00" * 390 + padding)]
        for format, data in cases:
            try:
                ec.loads(data, format)
            except ec.StorageError as error:
                assert len(str(error)) < 500
            else:
                raise SystemExit(f"accepted {data[:60]}")
    """
    subprocess.run([sys.executable, "-c", textwrap.dedent(program)], check=True, timeout=60)
