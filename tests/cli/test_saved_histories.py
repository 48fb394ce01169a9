"""Histories and requests as people save them, and `show`."""

import base64
import json

import pytest

import eventcodec as ec
from tests import wire
from tests.cli.saving import KEY, as_yaml, cassette, har, har_entry, lines, log_record, zipped
from tests.cli.test_captures import HOSTILE
from tests.cli.test_conversations import ANTHROPIC, BODIES, CLAUDE, CONVERSE, HISTORY, INVOKE

RECORD = log_record("Converse", CLAUDE, CONVERSE, {})
EVENT = {"timestamp": 1, "message": json.dumps(RECORD)}
PROBE = {"timestamp": 0, "message": "Permissions are correctly set for Amazon Bedrock logs."}
URL = f"https://bedrock-runtime.us-east-1.amazonaws.com/model/{CLAUDE}/converse"


def converted(cli, data, *options):
    result = cli("convert", *options, given=data)
    assert result.status == 0, result.messages
    return ec.loads(result.data)


def test_entries_are_read_as_lines_an_array_or_appended_documents(cli):
    history = [*HISTORY, ec.Checkpoint("So far", 1), ec.ResetMedia(), ec.Message.user("\ud83d")]
    entries = json.loads(ec.dumps(history))["entries"]
    documents = b"\n".join(ec.dumps([entry]) for entry in history)
    packed = base64.b64encode(ec.dumps(history, "msgpack"))
    for data in (lines(entries), entries, documents, packed, zipped(ec.dumps(history, "cbor"))):
        assert converted(cli, data) == history
    assert converted(cli, lines(entries[:1])) == history[:1]
    assert cli("convert", given=lines([*entries, {"type": "message", "role": 7}])).status == 3


@pytest.mark.parametrize("api", ["anthropic", "converse"])
def test_an_apis_messages_are_read_as_lines(cli, api):
    messages = BODIES[api]["messages"]
    assert converted(cli, lines(messages)) == ec.parse_messages(messages, api, None)
    assert converted(cli, lines(messages[:1])) == ec.parse_messages(messages[:1], api, None)
    cut = cli("convert", given=lines(messages)[:-9])
    assert cut[:2] == (3, b"") and "middle of its JSON" in cut.messages


def test_saved_bytes_are_restored_and_a_tools_data_is_not(cli):
    call = {"toolUseId": "a", "name": "f", "input": {"bytes": [1, 2]}}
    content = [{"reasoningContent": {"redactedContent": b"\xff"}}, {"toolUse": call}]
    messages = [{"role": "assistant", "content": [*content, {"text": "b'x'"}]}]
    assert converted(cli, lines(messages, default=str)) == ec.parse_messages(
        messages, "converse", None
    )


@pytest.mark.parametrize(
    "data",
    [
        RECORD,
        zipped(lines([RECORD])),
        {"events": [PROBE, EVENT], "nextForwardToken": "f/1"},
        [PROBE, EVENT],
        {"awslogs": {"data": base64.b64encode(zipped(lines([{"logEvents": [EVENT]}]))).decode()}},
        [{"@timestamp": "2026-01-02", "@message": RECORD}],
        {"results": [[{"field": "@message", "value": EVENT["message"]}]]},
        f"2026-01-02T03:04:05.000Z {PROBE['message']}\n2026-01-02T03:04:06.000Z ".encode()
        + lines([RECORD]),
        har(har_entry(b"{}", CONVERSE, URL, status=400)),
        cassette("{}", CONVERSE, URL),
        as_yaml(cassette(b"\xff", CONVERSE, URL)),
    ],
    ids=range(11),
)
def test_a_recorded_request_is_read_with_its_model(cli, data):
    result = cli("replay", given=data)
    assert result.json == CONVERSE and f"{CLAUDE} over converse" in result.messages


def test_a_logs_operation_names_the_api(cli):
    data = lines([RECORD, log_record("InvokeModel", CLAUDE, INVOKE, {})])
    listed = cli("replay", given=data)
    assert listed.status == 2 and "2026-01-02T03:04:05Z" in listed.messages
    assert cli("replay", "--pick", "2", given=data).json == INVOKE


def test_a_body_that_a_log_keeps_apart_is_named(cli):
    result = cli("show", given=RECORD | {"input": {"inputBodyS3Path": "s3://logs/1.json.gz"}})
    assert result.status == 3 and "s3://logs/1.json.gz" in result.messages


def test_one_of_several_requests_is_chosen(cli):
    data = lines([CONVERSE, ANTHROPIC])
    assert cli("replay", given=data).status == 2
    assert cli("replay", "--pick", "2", given=data).json == ANTHROPIC


def test_an_sdks_arguments_lose_their_headers(cli):
    saved = ANTHROPIC | {"extra_headers": {"x-api-key": KEY}}
    assert cli("replay", given=saved).json == ANTHROPIC


def test_a_server_changes_nothing_where_an_api_has_one(cli):
    assert cli("replay", "--server", "groq", given=ANTHROPIC).json == ANTHROPIC
    stream = wire.converse(wire.text(0, "Hi"))
    assert cli("build", "--server", "groq", given=stream) == cli("build", given=stream)


def test_reset_media_sends_notes(cli):
    picture = ec.Media("image", "png", b"\x89PNG\r\n\x1a\n")
    data = ec.dumps([ec.Message.user("See", picture), ec.Message.assistant("Hm"), HISTORY[0]])
    options = "replay", "--api", "converse", "-m", CLAUDE
    assert '"bytes"' in cli(*options, given=data).text
    assert '"bytes"' not in cli(*options, "--reset-media", given=data).text


def test_show_prints_each_entry_of_a_store(cli):
    with ec.Store("chat.db") as store:
        store.append("one", [HISTORY[0], HISTORY[2], ec.Checkpoint("So far", 1), ec.ResetMedia()])
    assert cli("show", "chat.db").text.splitlines() == [
        "entry 0: user",
        "[0] text",
        "    Hi",
        "",
        "entry 1: user",
        "[0] tool result for a",
        "    text",
        "        x",
        "",
        "entry 2: checkpoint, sent in place of the entries before 1",
        "    So far",
        "",
        "entry 3: reset of the media from entry 0 to here",
    ]


def test_show_numbers_a_request_as_check_does(cli):
    headings = [part.partition("\n")[0] for part in cli("show", given=ANTHROPIC).text.split("\n\n")]
    assert headings == [
        "request: system",
        "messages[0]: user",
        "messages[1]: assistant, anthropic, claude-sonnet-4-5",
        "messages[2]: user",
    ]


def test_no_text_forges_a_line_or_commands_the_terminal(cli):
    text = f"{HOSTILE}\nentry 9: forged\x85entry 9: forged\rentry 9: forged"
    result = ec.ToolResult(text, [ec.Text(text), ec.Json(text)])
    blocks = [ec.Text(text), ec.Reasoning(text, text), ec.ToolCall(text, text, text), result]
    blocks += [ec.Media("document", name=text, text=text), ec.Native(text, {text: text})]
    message = ec.Message("assistant", blocks, ec.Origin(text, text, text, text), text)
    shown = cli("show", given=ec.dumps([message, ec.Checkpoint(text, 1)])).text
    assert shown.replace("\n", "").isprintable()
    starts = [line[:3] for line in shown.splitlines() if line and not line.startswith("    ")]
    assert starts == ["ent", "[0]", "[1]", "[2]", "[3]", "[4]", "[5]", "ent"]
