import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import eventcodec as ec
from eventcodec.testing import check_request
from tests.corpus import model_of, recordings, server_of
from tests.testing.bodies import (
    ANSWER,
    CACHE,
    CLAUDE,
    HOUR_CACHE,
    IMAGE,
    LLAMA,
    MISTRAL,
    NEW_CLAUDE,
    NOVA,
    OPAQUE,
    REDACTED,
    SIGNED,
    THINKING,
    USE,
    Q,
    assert_verdict,
    asst,
    call,
    document,
    places,
    result,
    system,
    think,
    user,
    verdict,
)

CONVERSE = [
    (NOVA, [asst("a"), Q], "must start with a user message"),
    (CLAUDE, [asst("a"), Q], None),
    (NOVA, [], "must start with a user message"),
    (CLAUDE, [Q, asst("a")], None),
    (NEW_CLAUDE, [Q, asst("a")], "does not support assistant message prefill"),
    (NEW_CLAUDE, [Q, asst(call(type="server_tool_use"))], None),
    (NEW_CLAUDE, [Q, asst(call(type="server_tool_use"), result())], None),
    (NOVA, [user("")], "is blank. Add text to the text field"),
    (NOVA, [user(" ")], None),
    (CLAUDE, [user(" ")], "must contain non-whitespace text"),
    (CLAUDE, [Q, asst(SIGNED, " ", SIGNED, "a"), Q], None),
    (CLAUDE, [user()], "is empty. Add a ContentBlock"),
    (CLAUDE, [Q, asst(call()), Q], "Expected toolResult blocks at messages.2.content"),
    (CLAUDE, [Q, asst(call())], "Expected toolResult blocks at"),
    (CLAUDE, [Q, asst(call()), user("go", result())], "Expected toolResult blocks at"),
    (CLAUDE, [Q, asst(call(), call("b")), user(result("b")), user(result(), "go")], None),
    (CLAUDE, [Q, asst("ok"), user(result())], "exceeds the number of toolUse blocks"),
    (CLAUDE, [Q, asst(call()), user(result(), result())], "exceeds the number of toolUse blocks"),
    (CLAUDE, [Q, asst(result()), Q], "exceeds the number of toolUse blocks"),
    (CLAUDE, [user(call())], "cannot contain tool uses"),
    (LLAMA, [Q, asst(call()), user(result()), Q], "cannot be provided in the same turn"),
    (OPAQUE, [Q, asst(call()), user(result()), Q], None),
    (CLAUDE, [Q, asst(call()), user(result(), IMAGE)], None),
    (CLAUDE, [Q, asst(call("f.a:0")), user(result("f.a:0"))], "tool_use.id: String should match"),
    (NOVA, [Q, asst(call("f.a:0")), user(result("f.a:0"))], None),
    (NOVA, [Q, asst(call("a" * 65))], "less than or equal to 64"),
    (NOVA, [Q, asst(call("a\n"))], "regular expression pattern"),
    (NOVA, [Q, asst(call(name="web.open"))], "regular expression pattern"),
    (MISTRAL, [Q, asst(call()), user(result())], "with a length of 9"),
    (MISTRAL, [Q, asst(call("abcDEF123")), user(result("abcDEF123"))], None),
    (CLAUDE, [Q, *[asst(call()), user(result())] * 2], "tool_use ids must be unique"),
    (NOVA, [Q, asst(call(input=[1]))], "toolUse.input is invalid"),
    (NOVA, [Q, asst(call(input={"": 1}))], "toolUse.input is invalid"),
    (NOVA, [Q, asst(call()), user(result(content=[{"json": [1]}]))], "Provide a json object"),
    (CLAUDE, [Q, asst(call()), user(result(content=[{"text": ""}]))], None),
    (CLAUDE, [Q, asst(call()), user(result(content=[], status="error"))], "cannot be empty"),
    ("writer.palmyra-x5-v1:0", [Q, asst(call()), user(result(status="error"))], "status field"),
    (CLAUDE, [user(CACHE, "q")], "nothing available to cache"),
    (CLAUDE, [user("q", document(format="txt"), CACHE)], "nothing available to cache"),
    (CLAUDE, [user("q", document(), CACHE)], None),
    (CLAUDE, [Q, asst(SIGNED, CACHE, "a"), Q], "cannot be inserted after reasoning block"),
    (CLAUDE, [user("q", CACHE)] * 5, "A maximum of 4"),
    (CLAUDE, [user("q", CACHE, "q", HOUR_CACHE)], "must not come after"),
    (CLAUDE, [user("q", HOUR_CACHE, "q", CACHE)], None),
    (LLAMA, [user("q", CACHE)], "prompt caching"),
    (CLAUDE, [user(document())], "A text block must be included"),
    (CLAUDE, [user("q", document("a.pdf"))], "document file name"),
    (CLAUDE, [user("q", document("a  b"))], "document file name"),
    (CLAUDE, [user("q", document()), asst("a"), user("q", document())], "duplicate document"),
    (CLAUDE, [Q, asst(IMAGE), Q], "only allowed in a user message"),
    (CLAUDE, [Q, asst(think(), "a"), Q], "thinking.signature: Field required"),
    (CLAUDE, [Q, asst(SIGNED)], "final block in an assistant message cannot be `thinking`"),
    (CLAUDE, [Q, asst(SIGNED), Q], None),
    (CLAUDE, [user(SIGNED)], "cannot contain reasoning content"),
    ("us.deepseek.r1-v1:0", [Q, asst(think(), "a"), Q], "cannot contain reasoning content"),
    ("openai.gpt-oss-120b-1:0", [Q, asst(think(), "a"), Q], None),
    ("openai.gpt-oss-120b-1:0", [Q, asst(SIGNED, "a"), Q], "reasoningText.signature field"),
    ("openai.gpt-oss-120b-1:0", [Q, asst(REDACTED, "a"), Q], "redactedContent field"),
    ("openai.gpt-5.6", [Q, asst(think(), "a"), Q], "reasoningText.text field"),
    ("openai.gpt-5.6", [Q, asst(REDACTED, "a"), Q], None),
    (OPAQUE, [Q, asst(SIGNED, "a"), Q], None),
    (CLAUDE, [Q, system("s")], "role 'system' is not supported on this model"),
    (NEW_CLAUDE, [Q, system("s"), asst("a"), Q, system("s")], None),
    (NEW_CLAUDE, [Q, system("s"), Q], "role 'system' must follow"),
    (NEW_CLAUDE, [system("s"), asst("a"), Q], "role 'system' must follow"),
    (CLAUDE, [user({"future": {}})], "must set one of the following keys"),
    (CLAUDE, [Q, asst(call(caller="x"))], "Extra inputs are not permitted"),
    (CLAUDE, [user("\ud83d")], "no low surrogate in string"),
]


@pytest.mark.parametrize(("model", "messages", "fragment"), CONVERSE)
def test_converse_rules(model, messages, fragment):
    tools = {"tools": [{"toolSpec": {"name": "f", "inputSchema": {"json": {}}}}]}
    assert_verdict(verdict("converse", model, messages, toolConfig=tools), fragment)


def test_tool_blocks_need_a_tool_config():
    messages = [Q, asst(call()), user(result())]
    assert "toolConfig field must be defined" in verdict("converse", CLAUDE, messages)


MARKER = {"cache_control": {"type": "ephemeral"}}
ANTHROPIC = [
    ([Q, asst(THINKING, USE), user(ANSWER, "go")], None),
    ([user({"type": "future", "k": 1})], None),
    ([Q, asst({**USE, "type": "server_tool_use"})], None),
    ([Q, asst("a")], "prefill"),
    ([user("")], "text content blocks must be non-empty"),
    ([Q, asst(), Q], "must have non-empty content"),
    ([Q, asst(USE), user("go", ANSWER)], "ids were found without `tool_result` blocks"),
    ([Q, asst({**USE, "input": "x"})], "tool_use.input: Input should be a valid dictionary"),
    ([Q, asst({**USE, "name": "web.open"})], "tool_use.name: String should match"),
    ([Q, asst(USE), user({**ANSWER, "is_error": True})], "cannot be empty if `is_error`"),
    ([Q, asst({**THINKING, **MARKER}, "a"), Q], "cache_control: Extra inputs"),
    ([user({"type": "text", "text": "q", **MARKER})] * 5, "A maximum of 4"),
    ([user({"type": "text", "text": "q", "parsed_output": 1})], "Extra inputs"),
    ([{**Q, "id": "msg_1"}], "messages.0.id: Extra inputs"),
    ([Q, asst({"type": "image", "source": {}}), Q], "only be in `user` messages"),
    ([user(THINKING, "q")], "only be in `assistant` messages"),
]


@pytest.mark.parametrize(("messages", "fragment"), ANTHROPIC)
def test_anthropic_rules(messages, fragment):
    assert_verdict(verdict("anthropic", "claude-opus-4-6", messages), fragment)


def test_the_newer_anthropic_version_is_stricter():
    messages = [Q, asst({"type": "document", "source": {}}), Q]
    assert verdict("anthropic", CLAUDE, messages) is None
    assert "`document`" in verdict("anthropic", CLAUDE, messages, anthropic_version="2026-10-21")


def test_unusable_arguments_are_typed_errors():
    with pytest.raises(ec.ArgumentError, match="api must be"):
        check_request({}, "telegraph", None)
    with pytest.raises(ec.ArgumentError, match="server must be"):
        check_request({}, "chat", None, server="a/b")
    with pytest.raises(ec.ArgumentError, match="base64"):
        check_request({"messages": b""}, "converse", None)


@given(st.data())
def test_a_body_of_any_shape_gets_a_verdict(data):
    api, table = data.draw(st.sampled_from([("converse", CONVERSE), ("anthropic", ANTHROPIC)]))
    messages = json.loads(json.dumps(data.draw(st.sampled_from(table))[-2] or [Q]))
    spelled = {"type": "text", "text": "q"} if api == "anthropic" else {"text": "q"}
    for message in messages:
        message["content"] = [spelled if type(b) is str else b for b in message["content"]]
    owner, key = data.draw(st.sampled_from(list(places(messages))))
    owner[key] = data.draw(st.sampled_from([None, 1, "x", [], [1], {}, {"x": []}]))
    assert isinstance(check_request({"messages": messages}, api, CLAUDE), str | None)


WHOLE_BODIES = {
    "converse": {
        "messages": [
            user({"text": "q"}, document(cited=True)),
            system({"toolAddition": {"tool": {"name": "f"}}}),
        ],
        "inferenceConfig": {"maxTokens": 1, "topP": 0.5, "stopSequences": ["x"]},
        "toolConfig": {
            "tools": [{"toolSpec": {"name": "f", "inputSchema": {"json": {}}}}, CACHE],
            "toolChoice": {"tool": {"name": "f"}},
        },
    },
    "anthropic": {
        "messages": [
            user(
                {
                    "type": "image",
                    "source": {"type": "base64", "media_type": "image/png", "data": ""},
                }
            ),
            asst({"type": "compaction", "tool_changes": [{"tool": {}}]}, {**USE, "caller": {}}),
            user({**ANSWER, "status": "running", "content": [{"type": "document", "source": {}}]}),
        ],
        "temperature": 1,
        "thinking": {"type": "adaptive"},
        "tools": [{"name": "f", "input_schema": {}}, {"type": "wait_20261101", "name": "wait"}],
        "tool_choice": {"type": "tool", "name": "f"},
    },
}


@pytest.mark.parametrize("api", WHOLE_BODIES)
def test_tools_settings_and_media_of_any_shape_get_a_verdict(api):
    body = json.loads(json.dumps(WHOLE_BODIES[api]))
    verdicts = set()
    for owner, key in list(places(body)):
        original = owner[key]
        for owner[key] in (None, 1, "x", [], [1], {}, {"x": []}, original):
            verdicts.add(
                type(check_request(body, api, "claude-fake" if api == "anthropic" else None))
            )
    assert verdicts == {str, type(None)}


@pytest.mark.parametrize("path", recordings("*/*.request.json") + recordings("*/*.next.json"))
def test_recorded_requests_are_accepted(path):
    body = json.loads(path.read_bytes())
    api = path.name.partition("-")[0] if path.parent.name == "whole" else path.parent.name
    rejection = check_request(body, api, body.get("model") or model_of(path))
    # The older families on InvokeModel take a prompt instead of messages.
    assert rejection == (None if "messages" in body else "messages: Field required")


@pytest.mark.parametrize("path", recordings("*/*/*.request.json") + recordings("*/*/*.next.json"))
def test_recorded_requests_are_accepted_by_their_server(path):
    api = path.parent.name if path.parents[1].name == "whole" else path.parents[1].name
    body = json.loads(path.read_bytes())
    assert (
        check_request(body, api, body.get("model") or model_of(path), server=server_of(path))
        is None
    )


@pytest.mark.parametrize("path", recordings("crossed/*"))
def test_recorded_requests_with_another_providers_history_are_accepted(path):
    recorded = json.loads(path.read_bytes())
    body, api, model, server = map(recorded.get, ("request", "api", "model", "server"))
    assert check_request(body, api, model, server=server) is None


@pytest.mark.parametrize("path", recordings("rejections/*-tool-pairing-*.json"))
def test_recorded_rejections_are_given_word_for_word(path):
    recorded = json.loads(path.read_bytes())
    error = recorded["body"].get("error", recorded["body"])
    api = "anthropic" if "error" in recorded["body"] else "converse"
    assert check_request(recorded["request"], api, model_of(path)) == error["message"]
