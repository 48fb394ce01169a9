import json
import random
import re

import pytest

import eventcodec as ec
from eventcodec._framing.eventstream import find_changed_byte
from tests import wire

FRAMES = [
    wire.START,
    wire.delta(0, reasoningContent={"redactedContent": b"\xff\x00"}),
    wire.delta(1, text="Héllo"),
    wire.event("messageStop", {"stopReason": "end_turn"}),
]
CONVERSE = b"".join(FRAMES)
EVENTS = wire.claude_events(
    wire.claude_block(0, {"type": "text", "text": ""}, {"type": "text_delta", "text": "Héllo"})
)
SSE = wire.sse(*EVENTS)
CAPTURES = {"converse": CONVERSE, "anthropic": SSE, "invoke": wire.invoke(*EVENTS)}
HOSTILE = "\x1b[2J\r\x07\x7f\x9b\u202e\u2066\u2028\U000e0041"


def rows(result):
    return [line.split(None, 2) for line in result.text.splitlines()]


def test_inspect_lists_offsets_sizes_and_events(cli):
    result = cli("inspect", given=CONVERSE)
    starts = [CONVERSE.index(frame) for frame in FRAMES]
    assert [(int(start), int(size)) for start, size, _ in rows(result)] == list(
        zip(starts, map(len, FRAMES), strict=True)
    )
    assert json.loads(rows(result)[1][2])["contentBlockDelta"]["delta"] == {
        "reasoningContent": {"redactedContent": "/wA="}
    }
    assert result.status == 0 and "4 events, a whole message" in result.messages


@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
def test_inspect_finds_sse_events_with_any_line_ending(cli, newline):
    data = b"\xef\xbb\xbf" + SSE.replace(b"\n", newline)
    result = cli("inspect", given=data)
    starts = [match.start() for match in re.finditer(b"event:", data)]
    assert [int(row[0]) for row in rows(result)] == [0, *starts[1:]]
    assert [json.loads(row[2]) for row in rows(result)] == EVENTS


@pytest.mark.parametrize("api", CAPTURES)
def test_the_api_is_worked_out(cli, api):
    assert cli("inspect", "-q", given=CAPTURES[api])[:2] == (0, b"")
    built = cli("build", "--json", given=CAPTURES[api])
    assert ec.loads(built.data) == [ec.read_message(CAPTURES[api], api, None)]


def test_api_overrides_detection(cli):
    result = cli("build", "--api", "converse", given=SSE)
    assert result.status == 3 and "not an AWS event stream" in result.messages


def test_any_one_changed_byte_of_a_frame_is_found():
    noise = random.Random(1)
    for position in range(len(FRAMES[2])):
        damaged = bytearray(FRAMES[2])
        damaged[position] ^= noise.randrange(1, 256)
        assert find_changed_byte(bytes(damaged)) == position
    assert find_changed_byte(FRAMES[2]) is None


@pytest.mark.parametrize("position", [0, 3, 20, len(FRAMES[0]) + 2, len(CONVERSE) - 30])
def test_inspect_points_at_the_changed_byte(cli, position):
    damaged = bytearray(CONVERSE)
    damaged[position] ^= 0x41
    result = cli("inspect", given=bytes(damaged))
    *_, verdict, row, mark = result.messages.splitlines()
    assert result.status == 3 and f"byte {position}:" in verdict
    assert row[mark.index("^^") :].startswith(f"{damaged[position]:02x}")


def test_wider_damage_points_at_its_frame(cli):
    start = len(FRAMES[0])
    result = cli("inspect", given=CONVERSE[: start + 40] + CONVERSE[start + 43 :])
    assert len(rows(result)) == 1 and f"frame begins at byte {start}" in result.messages


def test_a_bad_sse_event_is_placed_by_byte_and_line(cli):
    result = cli("inspect", given=SSE.replace(b'"text_delta"', b"oops"))
    start = SSE.index(b"event: content_block_delta")
    assert result.status == 3 and f"byte {start}, line 7" in result.messages


@pytest.mark.parametrize("api", CAPTURES)
def test_no_cut_passes_for_success(cli, api):
    data = CAPTURES[api]
    for length in [*range(7, len(data) - 2, 61), *([len(FRAMES[0])] * (api == "converse"))]:
        inspected = cli("inspect", given=data[:length])
        assert inspected.status == 4 and f"missing byte is {length}" in inspected.messages
        assert cli("build", given=data[:length]).status == 4


def test_build_shows_what_arrived_of_a_cut_stream(cli):
    readable = cli("build", given=CONVERSE[:-9])
    assert readable.status == 4 and "INCOMPLETE" in readable.text and "Héllo" in readable.text
    [message] = ec.loads(cli("build", "--json", given=CONVERSE[:-9]).data)
    assert message.text == "Héllo" and not message.complete


@pytest.mark.parametrize("command", [["build"], ["inspect"], ["inspect", "--frames"]])
def test_a_service_error_has_its_own_status(cli, command):
    result = cli(*command, given=b"".join(FRAMES[:3]) + wire.exception("throttling", "Slow down"))
    assert result.status == 5 and "Slow down" in result.messages and "Héllo" in result.text


def test_other_event_streams_are_listed(cli):
    records = wire.frame({":event-type": "Records"}, b"a,\xff\n")
    result = cli("inspect", given=records)
    assert result.status == 0 and rows(result)[0][2] == r":event-type=Records  a,\xff\n"
    assert cli("build", given=records).status == 3
    titan = cli("inspect", given=wire.invoke({"outputText": "Hi"}))
    assert titan.status == 0 and "outputText" in titan.text
    typed = cli("inspect", given=wire.invoke({"type": "response.created"}, {"type": "other"}))
    assert typed.status == 0 and len(rows(typed)) == 2


def test_build_is_readable(cli):
    data = wire.converse(
        wire.thinking(0, "Hm", "c2ln"), wire.text(1, "a\n[9] text"), wire.call(2, "c1", '{"n":')
    )
    assert cli("build", "-m", "m1", given=data).text.splitlines()[:8] == [
        "assistant, converse, m1, stop reason end_turn",
        "[0] reasoning, signed c2ln",
        "    Hm",
        "[1] text",
        "    a",
        "    [9] text",
        "[2] tool call lookup, id c1, NOT RUNNABLE",
        '    {"n":',
    ]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (SSE.decode().encode("cp1252"), "not UTF-8"),
        (b'{"messages": []}', "eventcodec show"),
        (SSE.replace(b"\n\n", b"\n"), "empty line"),
        (SSE.replace(b"\n\n", b"\n \n"), "no spaces"),
        (b"  " + SSE.replace(b"\n", b"\n  "), "indented"),
        (b"<html>502", "neither"),
        (b"", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_badly_saved_capture_gets_its_cause(cli, data, cause):
    for command in ("inspect", "build"):
        result = cli(command, given=data)
        assert result.status == 3 and cause in result.messages


@pytest.mark.parametrize("command", ["inspect", "inspect --frames", "build", "build --json"])
def test_stream_text_cannot_command_a_terminal(cli, command):
    data = wire.START + wire.text(0, HOSTILE + "\ud83d") + wire.call(1, HOSTILE, name=HOSTILE)
    data += wire.event(HOSTILE, {HOSTILE: 1})
    for ending in (wire.exception(HOSTILE, HOSTILE), wire.ending(HOSTILE)):
        result = cli(*command.split(), given=data + ending)
        assert "[2J" in result.text
        assert (result.text + result.messages).replace("\n", "").isprintable()


def test_escaped_json_keeps_its_value(cli):
    data = wire.converse(wire.text(0, HOSTILE, "\\" + HOSTILE))
    [message] = ec.loads(cli("build", "--json", given=data).data)
    assert message.text == HOSTILE + "\\" + HOSTILE


@pytest.mark.parametrize("format", ["json", "msgpack", "cbor"])
def test_build_writes_the_format_that_the_name_gives(cli, tmp_path, format):
    body = wire.converse(wire.text(0, "Hi"))
    assert cli("build", "-o", f"reply.{format}", given=body).status == 0
    written = (tmp_path / f"reply.{format}").read_bytes()
    assert ec.loads(written, format) == [ec.read_message(body, "converse", None)]


@pytest.mark.parametrize("reason", ["", None])
def test_a_whole_reply_needs_no_finish_reason_but_a_chunk_does(cli, reason):
    said = {"role": "assistant", "content": "Hi"}
    whole = cli("build", given={"choices": [{"message": said, "finish_reason": reason}]})
    assert whole.status == 0 and "Hi" in whole.text
    assert cli("build", given={"choices": [{"delta": said, "finish_reason": reason}]}).status == 4


@pytest.mark.parametrize("command", ["build", "inspect", "diagnose"])
def test_a_store_is_pointed_to_show(cli, command):
    with ec.Store("chat.db") as store:
        store.append("one", [ec.Message.user("Hi")])
    result = cli(command, "chat.db")
    assert result.status == 3 and "'eventcodec show' reads a store" in result.messages
