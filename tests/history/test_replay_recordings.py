"""Replay beside requests that the services really accepted."""

import json
import re

import pytest

import eventcodec as ec
from tests.corpus import model_of, recordings
from tests.history.support import assert_valid, user
from tests.history.test_replay_from_wire import boto_body


def target_of(path):
    model = model_of(path)
    is_converse = "converse" in (path.parent.name, path.name.partition("-")[0]) or "nova" in model
    return ("converse" if is_converse else "anthropic"), model


def normal(value, key=None):
    """A request without what carries no meaning: nulls, and shorthand for one text block."""
    if isinstance(value, str) and key in ("content", "system"):
        return [{"type": "text", "text": value}]
    if isinstance(value, dict) and key != "input":
        return {name: normal(item, name) for name, item in value.items() if item is not None}
    return [normal(item) for item in value] if isinstance(value, list) else value


# The position of a block that the recording client dropped, and of one that it added.
CLIENT_EDITS = {
    "converse/claude-haiku-4-5-reasoning-2": (0, None),  # Signed reasoning.
    "converse/claude-haiku-4-5-reasoning-3": (0, None),
    "converse/claude-sonnet-5-citations-1": (None, 2),  # "." in place of a blank text.
    "converse/claude-sonnet-5-tool-1": (0, None),  # The text before a call.
    "whole/converse-kimi-k2-thinking-reasoning-unsigned-tool-1": (
        None,
        0,
    ),  # Reasoning as tagged text.
}


def read_reply(path):
    stem = path.name.partition(".")[0]
    api, model = target_of(path)
    if path.parent.name == "whole":
        return ec.parse_response(path.with_name(f"{stem}.json").read_bytes(), api, model)
    suffix = ".sse" if path.parent.name == "anthropic" else ".bin"
    return ec.read_message(path.with_name(stem + suffix).read_bytes(), path.parent.name, model)


def loosely(value):
    """Recorders rewrite punctuation, and clients add cache markers or drop optional members."""
    if isinstance(value, dict):
        optional = ("cache_control", "caller", "citations")
        return {k: loosely(v) for k, v in value.items() if k not in optional and v is not None}
    if isinstance(value, list):
        return [loosely(item) for item in value]
    return re.sub(r"[^A-Za-z0-9+/=]", "", value) if isinstance(value, str) else value


@pytest.mark.parametrize("path", recordings("*/*.next.json"))
def test_our_replay_of_a_reply_matches_the_one_that_was_accepted(path):
    api, model = target_of(path)
    history = ec.loads(ec.dumps([user("go"), read_reply(path)], "cbor"), "cbor")
    ours = json.loads(ec.replay(history, api, model).json())["messages"][1]["content"]
    accepted = normal(json.loads(path.read_bytes())["messages"])
    theirs = [turn for turn in accepted if turn["role"] == "assistant"][-1]["content"]
    dropped, added = CLIENT_EDITS.get(
        f"{path.parent.name}/{path.name}".removesuffix(".next.json"), (None, None)
    )
    if dropped is not None:
        del ours[dropped]
    if added is not None:
        del theirs[added]
    assert loosely(ours) == loosely(theirs)


STREAMS = [
    *recordings("converse/*.bin"),
    *recordings("anthropic/*.sse"),
    *recordings("whole/*[0-9].json"),
]


@pytest.mark.parametrize("path", STREAMS)
def test_every_reply_can_go_to_both_apis_and_to_another_vendor(path):
    history = [user("go"), read_reply(path), user("more")]
    for api, model in [
        target_of(path),
        ("converse", "anthropic.claude-opus-5"),
        ("anthropic", "claude-opus-5"),
        ("converse", "meta.llama3-3"),
    ]:
        request = ec.replay(history, api, model)
        assert_valid(request)
        if api == "converse":
            assert boto_body(request) == json.loads(request.json())


@pytest.mark.parametrize("path", STREAMS)
def test_a_reply_goes_back_to_its_own_model_whole(path):
    reply = read_reply(path)
    answers = [ec.ToolResult(call.id, "ok") for call in reply.tool_calls] or ["more"]
    made = ec.replay([user("go"), reply, user(*answers)], *target_of(path))
    expected = {"blank-text", "empty-message", "merged-turns", "unsigned-reasoning"}
    if reply.stop_reason == "max_tokens":
        expected.add("tool-input")
    if reply.stop_reason == "refusal":
        expected.add("failed-reply")
    # Here the first reply of a loop is missing, and with it the server call that made these.
    if reply.stop_reason == "pause_turn" or "container-prefilled" in path.name:
        expected.add("server-tool")
    assert {repair.rule for repair in made.repairs} <= expected
