import json
import random
from pathlib import Path

import pytest

import eventcodec as ec
from eventcodec.testing import check_request
from tests import wire

CLAUDE, NOVA, DIRECT = wire.CLAUDE, "amazon.nova-pro-v1:0", "claude-sonnet-4-5"
SCHEMA = {"type": "object"}
THINKING = {"type": "enabled", "budget_tokens": 1024}
CALL = {"name": "f", "input": {"n": 2**64 + 1}}
ANTHROPIC = {
    "model": DIRECT,
    "max_tokens": 2000,
    "temperature": 0,
    "thinking": THINKING,
    "tools": [{"name": "f", "description": "F", "input_schema": SCHEMA}],
    "tool_choice": {"type": "tool", "name": "f"},
    "system": [{"type": "text", "text": "Be brief"}],
    "messages": [
        {"role": "user", "content": [{"type": "text", "text": "Café?"}]},
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Hm", "signature": "c2ln"},
                {"type": "tool_use", "id": "a", **CALL},
            ],
        },
        {
            "role": "user",
            "content": [
                {
                    "type": "tool_result",
                    "tool_use_id": "a",
                    "content": [{"type": "text", "text": "x"}],
                }
            ],
        },
    ],
}
CONVERSE = {
    "inferenceConfig": {"maxTokens": 2000, "temperature": 0},
    "additionalModelRequestFields": {"thinking": THINKING},
    "toolConfig": {
        "tools": [{"toolSpec": {"name": "f", "description": "F", "inputSchema": {"json": SCHEMA}}}],
        "toolChoice": {"tool": {"name": "f"}},
    },
    "system": [{"text": "Be brief"}],
    "messages": [
        {"role": "user", "content": [{"text": "Café?"}]},
        {
            "role": "assistant",
            "content": [
                {"reasoningContent": {"reasoningText": {"text": "Hm", "signature": "c2ln"}}},
                {"toolUse": {"toolUseId": "a", **CALL}},
            ],
        },
        {
            "role": "user",
            "content": [{"toolResult": {"toolUseId": "a", "content": [{"text": "x"}]}}],
        },
    ],
}
INVOKE = {"anthropic_version": "bedrock-2023-05-31", **ANTHROPIC}
del INVOKE["model"]
BODIES = {"anthropic": ANTHROPIC, "converse": CONVERSE, "invoke": INVOKE}
HISTORY = [
    ec.Message.user("Hi"),
    ec.read_message(
        wire.converse(wire.redacted(0, b"\xff"), wire.call(1, "a", "{}"), stop="tool_use"),
        "converse",
        CLAUDE,
    ),
    ec.Message.user(ec.ToolResult("a", "x")),
]
FORMATS = ["json", "msgpack", "cbor"]


@pytest.mark.parametrize("source", FORMATS)
@pytest.mark.parametrize("target", FORMATS)
def test_convert_works_out_the_format(cli, source, target):
    history = [*HISTORY, ec.Checkpoint("So far", 1), ec.Message.user("\ud83d")]
    assert cli("convert", "-o", f"out.{target}", given=ec.dumps(history, source)).status == 0
    assert ec.loads(Path(f"out.{target}").read_bytes(), target) == history
    assert ec.loads(cli("convert", "--to", source, f"out.{target}").data, source) == history


def test_convert_says_what_a_history_cannot_hold(cli):
    result = cli("convert", given=ANTHROPIC)
    assert len(ec.loads(result.data)) == 4 and "max_tokens" in result.messages


def test_build_feeds_replay(cli):
    data = wire.converse(wire.thinking(0, "Hm", "c2ln"), wire.text(1, "Hi"))
    assert cli("build", "-m", CLAUDE, "-o", "reply.json", given=data).status == 0
    reply = cli("replay", "reply.json").json["messages"][1]
    assert reply["content"][0] == CONVERSE["messages"][1]["content"][0]


@pytest.mark.parametrize("source", BODIES)
@pytest.mark.parametrize("target", BODIES)
def test_a_sound_body_crosses_whole(cli, source, target):
    options = "--api", target, "--model", DIRECT if target == "anthropic" else CLAUDE
    assert cli("replay", *options, given=BODIES[source]).json == BODIES[target]
    assert cli("check", *options, given=BODIES[source])[:2] == (0, b"")


def test_the_body_names_the_model_and_keeps_unknown_fields(cli):
    result = cli("replay", given={"modelId": CLAUDE, **CONVERSE, "novel": [1]})
    assert result.json == {**CONVERSE, "novel": [1]} and CLAUDE in result.messages


def test_what_cannot_cross_is_named(cli):
    tools = [*ANTHROPIC["tools"], {"type": "web_search_20250305", "name": "web_search"}]
    body = {**ANTHROPIC, "tools": tools, "metadata": {"user_id": "u"}, "stream": True}
    result = cli("check", "--api", "converse", "-m", NOVA, given=body)
    places = [line.partition(":")[0] for line in result.text.splitlines()]
    assert result.status == 1 and places == ["request", "messages[1]", "thinking", "metadata"]

    body = {"modelId": CLAUDE, **CONVERSE, "guardrailConfig": {"guardrailVersion": "1"}}
    result = cli("replay", "--api", "anthropic", "-m", DIRECT, given=body)
    assert result.json == ANTHROPIC and "guardrailConfig: left out" in result.messages
    assert "additionalModelRequestFields" not in cli("replay", "-m", NOVA, given=body).json


def test_a_stuck_conversation_is_found_and_fixed(cli):
    stuck = {**CONVERSE, "messages": [*CONVERSE["messages"][:2], CONVERSE["messages"][0]]}
    del stuck["additionalModelRequestFields"]  # Thinking rules out a forced tool.
    assert check_request(stuck, "converse", CLAUDE)
    found = cli("check", "-m", CLAUDE, given=stuck)
    assert found.status == 1 and found.text.startswith("messages[1]: ")
    fixed = cli("replay", "-m", CLAUDE, given=stuck)
    assert fixed.status == 0 and found.text in fixed.messages
    assert check_request(fixed.json, "converse", CLAUDE) is None
    assert cli("check", "-m", CLAUDE, given=fixed.data).status == 0


def test_has_tools_follows_from_the_body(cli):
    bare = {"modelId": CLAUDE, "messages": CONVERSE["messages"]}
    assert '"toolUse"' not in cli("replay", given=bare).text
    assert '"toolUse"' in cli("replay", "--tools", given=bare).text
    assert '"toolUse"' in cli("replay", "-m", CLAUDE, given=bare["messages"]).text
    without = cli("replay", "--no-tools", given={**bare, **CONVERSE})
    assert "toolConfig" not in without.json and '"toolUse"' not in without.text


def test_a_history_says_what_its_request_lacks(cli):
    options = "replay", "--api", "anthropic", "-m", DIRECT
    messages = cli(*options, given=ec.dumps(HISTORY)).messages
    assert "add max_tokens" in messages and "add the tool definitions" in messages
    assert cli(*options, "--max-tokens", "9", given=ec.dumps(HISTORY)).json["max_tokens"] == 9


def test_options_reach_replay(cli):
    assert "c2ln" not in cli("replay", "--reset-reasoning", given=ANTHROPIC).text
    assert '"ttl":"1h"' in cli("replay", "--cache", "1h", given=ANTHROPIC).text
    arn = "arn:aws:bedrock:us-east-1:1:application-inference-profile/x"
    assert "c2ln" in cli("replay", "-m", arn, given=CONVERSE).text
    assert "c2ln" not in cli("replay", "-m", arn, "--vendor", "amazon", given=CONVERSE).text


def test_a_store_is_read(cli):
    with ec.Store("chat.db") as store:
        store.append("one", HISTORY)
        assert ec.loads(cli("convert", "chat.db").data) == HISTORY
        store.append("two", HISTORY[0])
    assert ec.loads(cli("convert", "chat.db", "-c", "two").data) == HISTORY[:1]
    for choice in ([], ["-c", "three"]):
        result = cli("check", "chat.db", *choice)
        assert result.status == 2 and "'one', 'two'" in result.messages
    assert cli("check", "absent.db", "-c", "one").status == 6 and not Path("absent.db").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_json_as_windows_saves_it(cli, encoding):
    def saved(value):
        text = json.dumps(value, indent=2, ensure_ascii=False)
        return text.replace("\n", "\r\n").encode(encoding)

    assert cli("replay", given=saved(ANTHROPIC)).json == ANTHROPIC
    assert ec.loads(cli("convert", given=saved(json.loads(ec.dumps(HISTORY)))).data) == HISTORY


@pytest.mark.parametrize(
    ("given", "options", "status", "cause"),
    [
        (CONVERSE, [], 2, "pass --model"),
        (ANTHROPIC, ["--api", "converse"], 2, "pass --model"),
        (CONVERSE, ["--api", "invoke", "-m", "meta.llama3-3"], 2, "cannot be written"),
        (ec.dumps(HISTORY[:1]), [], 2, "pass --api"),
        (ec.dumps(HISTORY), ["--from", "cbor"], 3, "not a history in cbor"),
        (wire.converse(), [], 3, "eventcodec build"),
        (b'{"messages": [\n1,]}', [], 3, "line 2"),
        ('["é"]'.encode("cp1252"), [], 3, "byte 2 is not UTF-8"),
        (b"[" * 5000 + b"]" * 5000, [], 3, "nested"),
        (b"[" * 100_000, [], 3, "nested"),
        ({"version": 3, "entries": []}, [], 3, "upgrade"),
        ({"prompt": "Hi"}, [], 3, "neither"),
        ({**ANTHROPIC, "invoke": True}, [], 3, "'invoke'"),
        ([ANTHROPIC["messages"][0], CONVERSE["messages"][1]], [], 3, "mix"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_input_gets_its_cause(cli, given, options, status, cause):
    result = cli("replay", *options, given=given)
    assert result[:2] == (status, b"") and cause in result.messages


@pytest.mark.parametrize("source", BODIES)
def test_a_wrong_value_anywhere_never_crashes(cli, source):
    def spoiled(value):
        if isinstance(value, dict | list):
            for key in value if isinstance(value, dict) else range(len(value)):
                for part in spoiled(value[key]):
                    copy = value.copy()
                    copy[key] = part
                    yield copy
        yield noise.choice([None, 7, "x", [], {}, [[]], {"x": {}}])

    noise = random.Random(source)
    statuses = set()
    for body in spoiled(BODIES[source]):
        for target in ("converse", "anthropic"):
            statuses.add(cli("replay", "--api", target, "-m", CLAUDE, given=body).status)
    assert statuses == {0, 3}


def replayed(cli, body, *options):
    return cli("replay", *options, given=json.dumps(body).encode())


def test_the_members_of_a_tool_choice_go_with_it_or_are_reported(cli):
    choice = {"type": "auto", "disable_parallel_tool_use": True}
    body = ANTHROPIC | {"tool_choice": choice}
    assert replayed(cli, body, "--api", "invoke", "--model", CLAUDE).json["tool_choice"] == choice
    crossed = replayed(cli, body, "--api", "converse", "--model", CLAUDE)
    assert "tool_choice: left out" in crossed.messages
    forced = ANTHROPIC | {"tool_choice": choice | {"type": "any"}}
    assert "tool_choice" not in replayed(cli, forced, "--model", "claude-opus-5-6").json


def test_the_choice_of_a_server_tool_goes_when_the_tools_do(cli):
    config = {"tools": [{"systemTool": {"name": "g"}}], "toolChoice": {"tool": {"name": "g"}}}
    body = CONVERSE | {"toolConfig": config, "modelId": CLAUDE}
    assert replayed(cli, body).json["toolConfig"] == config
    assert "toolConfig" not in replayed(cli, body, "--no-tools").json


def test_the_version_of_one_vendors_invoke_body_is_no_loss_to_another(cli):
    body = {"anthropic_version": "bedrock-2023-05-31", "messages": ANTHROPIC["messages"][:1]}
    assert "0 repairs" in replayed(cli, body, "--from-model", CLAUDE, "--model", NOVA).messages
