"""Tools and settings in, and whole requests out, for every API in the registry."""

import json

import msgspec
import pytest

import eventcodec as ec
from eventcodec._apis.registry import APIS
from eventcodec.testing import check_request
from tests.corpus import model_of, recordings
from tests.history.support import BINDING, CLAUDE, LLAMA, NOVA, asst, call, result, rules, user

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
WEATHER = ec.Tool("weather", "The weather now.", SCHEMA)
SEARCH = ec.Native("anthropic", {"type": "web_search_20250305", "name": "web_search"})
GO = user("go")
LOOP = [
    user("see", ec.Media("image", "png", b"\x89PNG"), ec.Media("document", "pdf", b"%PDF", "a")),
    asst(ec.Reasoning("x", "s"), ec.RedactedReasoning(b"RXhh"), call("a", '{"n":1}', "weather")),
    user(result("a", "4 C", is_error=True)),
]
OPTIONS = {
    "system": [ec.Text("Be brief.")],
    "tools": [WEATHER],
    "tool_choice": WEATHER,
    "max_tokens": 99,
    "stop": ["END"],
}
CLAUDE_APIS = ["converse", "anthropic", "invoke"]
MODELS = dict.fromkeys(CLAUDE_APIS, CLAUDE) | {
    "responses": "gpt-4.1",
    "chat": "gpt-4.1",
    "gemini": "gemini-2.5-pro",
}
# What every API can say exactly.
PLAIN_LOOP = [user("see", LOOP[0].content[1]), asst(LOOP[1].content[2]), user(result("a", "4 C"))]
PLAIN_OPTIONS = {"tools": [WEATHER], "tool_choice": WEATHER, "max_tokens": 99}
each_api = pytest.mark.parametrize("api", APIS)
each_claude_api = pytest.mark.parametrize("api", CLAUDE_APIS)


def content(history):
    return [(message.role, message.content) for message in history]


def body_of(api, model=CLAUDE, history=(GO,), **options):
    return json.loads(ec.replay(history, api, model, **options).json())


@each_claude_api
def test_a_sound_request_needs_no_repair_and_parses_back(api):
    request = ec.replay(LOOP, api, CLAUDE, **OPTIONS)
    assert request.repairs == []
    assert check_request(json.loads(request.json()), api, CLAUDE) is None
    for form in (request.json(), request.json().decode(), request.params()):
        parsed = ec.parse_request(form, api, CLAUDE)
        assert (content(parsed.history), parsed.options) == (content(LOOP), OPTIONS)
    assert ec.parse_request(request.params(), api).model == CLAUDE


@each_api
@pytest.mark.parametrize("source", APIS)
def test_a_plain_request_crosses_to_any_api_with_no_repair(source, api):
    first = ec.replay(PLAIN_LOOP, source, MODELS[source], system="Be brief.", **PLAIN_OPTIONS)
    direct = ec.replay(PLAIN_LOOP, api, MODELS[api], system="Be brief.", **PLAIN_OPTIONS)
    assert check_request(json.loads(direct.json()), api, MODELS[api]) is None
    for form in (first.json(), first.params()):
        parsed = ec.parse_request(form, source, MODELS[source])
        crossed = ec.replay(parsed.history, api, MODELS[api], **parsed.options)
        assert crossed.repairs == []
        assert (
            ec.parse_request(crossed.json(), api, None).history[-3:]
            == (ec.parse_request(direct.json(), api, None).history[-3:])
        )
        assert crossed.settings == direct.settings and crossed.json().count(b"Be brief.") == 1


@each_claude_api
@pytest.mark.parametrize("source", CLAUDE_APIS)
def test_a_request_crosses_between_claudes_apis(source, api):
    parsed = ec.parse_request(ec.replay(LOOP, source, CLAUDE, **OPTIONS).json(), source, CLAUDE)
    crossed = ec.replay(parsed.history, api, CLAUDE, **parsed.options)
    assert crossed == ec.replay(LOOP, api, CLAUDE, **OPTIONS)


@each_claude_api
def test_writing_messages_is_the_inverse_of_parsing_them(api):
    history = [ec.Message.system(" "), GO, GO, *LOOP[1:], asst(ec.Reasoning("unsigned"), "")]
    assert content(ec.parse_messages(ec.write_messages(history, api), api, None)) == content(
        history
    )


@each_api
@pytest.mark.parametrize(
    ("entry", "named"),
    [
        (ec.ResetReasoning(), "ResetReasoning"),
        (user(ec.Native("other", {"type": "thing"})), "thing"),
        (user(ec.Text("x", extra={"other": {"note": 1}})), "note"),
        (user(ec.Media("video", data=b"x")), "video"),
        (asst(ec.Text("x", signature="s"), model=NOVA), "signature"),
    ],
)
def test_what_has_no_form_is_named(api, entry, named):
    with pytest.raises(ec.ReplayError, match=f"entry 1: .*{named}"):
        ec.write_messages([GO, entry], api)


@pytest.mark.parametrize("api", [*CLAUDE_APIS, "gemini"])
def test_cut_input_has_no_form_where_input_is_an_object(api):
    with pytest.raises(ec.ReplayError, match=r"entry 1: .*JSON"):
        ec.write_messages([GO, asst(call("a", '{"cut'))], api)


def test_each_apis_spelling():
    options = OPTIONS | {"tool_choice": "required", "temperature": 0, "stop": "END"}
    spec = {"name": "weather", "description": "The weather now."}
    assert body_of("converse", **options) == {
        "inferenceConfig": {"maxTokens": 99, "temperature": 0, "stopSequences": ["END"]},
        "toolConfig": {
            "tools": [{"toolSpec": {**spec, "inputSchema": {"json": SCHEMA}}}],
            "toolChoice": {"any": {}},
        },
        "system": [{"text": "Be brief."}],
        "messages": [{"role": "user", "content": [{"text": "go"}]}],
    }
    claude = {
        "max_tokens": 99,
        "stop_sequences": ["END"],
        "tools": [{**spec, "input_schema": SCHEMA}],
        "tool_choice": {"type": "any"},
        "system": [{"type": "text", "text": "Be brief."}],
        "messages": [{"role": "user", "content": [{"type": "text", "text": "go"}]}],
    }
    assert body_of("anthropic", **options) == {"model": CLAUDE, **claude}
    version = {"anthropic_version": "bedrock-2023-05-31"}
    assert body_of("invoke", **options) == {**version, "temperature": 0, **claude}
    nova = body_of("converse", NOVA, **options)
    assert body_of("invoke", NOVA, **options) == {"schemaVersion": "messages-v1", **nova}


def test_the_system_option_precedes_the_historys_own_and_moves_no_position():
    request = ec.replay([ec.Message.system("b"), GO, GO], "converse", CLAUDE, system="a")
    assert (request.system, rules(request)) == (
        [{"text": "a"}, {"text": "b"}],
        [("merged-turns", 2)],
    )


@each_claude_api
def test_giving_tools_settles_has_tools(api):
    assert rules(ec.replay(LOOP, api, CLAUDE, has_tools=False, tools=[WEATHER])) == []
    assert {rule for rule, _ in rules(ec.replay(LOOP, api, CLAUDE, tools=[]))} == {"no-tools"}


@pytest.mark.parametrize("api", ["responses", "chat", "gemini"])
def test_calls_that_need_no_tools_become_text_only_on_request(api):
    assert rules(ec.replay(PLAIN_LOOP, api, MODELS[api], tools=[])) == []
    request = ec.replay(PLAIN_LOOP, api, MODELS[api], has_tools=False)
    assert rules(request) == [("no-tools", 1), ("no-tools", 2)]


def test_a_servers_tool_goes_only_to_its_api_and_a_dict_as_it_is():
    own = {"name": "a.b", "input_schema": {}}
    assert body_of("anthropic", tools=[SEARCH, own])["tools"] == [SEARCH.data, own]
    request = ec.replay([GO], "converse", CLAUDE, tools=[SEARCH], tool_choice="auto")
    assert request.settings == {}
    assert [(each.rule, each.position, each.lossy) for each in request.repairs] == [
        ("tool-definition", -1, True)
    ]


def test_a_tool_and_its_calls_get_one_name():
    tool = ec.Tool("web.open")
    history = [GO, asst(call("a", name=tool.name)), user(result("a"))]
    request = ec.replay(history, "converse", CLAUDE, tools=[tool], tool_choice=tool)
    assert (request.json().count(b'"web_open"'), request.json().count(b"web.open")) == (3, 0)
    with pytest.raises(ec.ArgumentError, match="both be 'web_open'"):
        ec.replay([GO], "converse", CLAUDE, tools=[tool, ec.Tool("web_open")])


def test_strict_crosses_and_other_extras_stay_with_their_api():
    tool = ec.Tool("f", extra={"anthropic": {"strict": True, "defer_loading": True}})
    assert body_of("anthropic", tools=[tool])["tools"][0]["defer_loading"] is True
    request = ec.replay([GO], "converse", CLAUDE, tools=[tool])
    assert request.settings["toolConfig"]["tools"][0]["toolSpec"]["strict"] is True
    assert "defer_loading" in request.repairs[0].reason


def test_the_cache_option_covers_tools():
    options = {"system": "s", "tools": [WEATHER, ec.Tool("f")], "cache": "1h"}
    history = [GO, asst("a"), GO]
    converse = body_of("converse", history=history, **options)
    assert converse["toolConfig"]["tools"][2] == {"cachePoint": {"type": "default", "ttl": "1h"}}
    claude = body_of("anthropic", history=history, **options)
    assert ["cache_control" in tool for tool in claude["tools"]] == [False, True]
    assert str(claude).count("cache_control") == str(converse).count("cachePoint") == 4


def test_a_tools_cache_point_counts_towards_the_four():
    point = ec.Native("converse", {"cachePoint": {"type": "default"}})
    history = [user("a", point), asst("b")] * 4
    assert str(body_of("converse", history=history, tools=[WEATHER, point])).count("cacheP") == 4


@pytest.mark.parametrize(
    ("api", "model", "options", "written"),
    [
        ("anthropic", CLAUDE, {"temperature": 0.5}, {}),
        ("converse", BINDING, {"top_p": 0.5}, {}),
        ("converse", CLAUDE, {"temperature": 1, "top_p": 1}, {"temperature": 1}),
        ("converse", NOVA, {"temperature": 1.5}, {"temperature": 1}),
        ("converse", "qwen.qwen3-32b", {"stop": "END"}, {}),
    ],
)
def test_a_setting_that_the_target_lacks_is_reported(api, model, options, written):
    request = ec.replay([GO], api, model, **options)
    assert request.settings.get("inferenceConfig", request.settings) == written
    assert [(repair.rule, repair.lossy) for repair in request.repairs] == [("setting", False)]


@pytest.mark.parametrize(
    ("model", "choice", "written"),
    [
        (LLAMA, "required", None),
        (BINDING, WEATHER, None),
        (NOVA, "none", None),
        ("mistral.mistral-large-2407-v1:0", WEATHER, {"any": {}}),
    ],
)
def test_a_tool_choice_that_the_target_lacks_is_reported(model, choice, written):
    request = ec.replay([GO], "converse", model, tools=[WEATHER], tool_choice=choice)
    assert request.settings["toolConfig"].get("toolChoice") == written
    assert rules(request) == [("setting", -1)]


@each_claude_api
def test_claude_can_be_told_to_call_no_tool(api):
    request = ec.replay([GO], api, CLAUDE, tools=[WEATHER], tool_choice="none")
    assert b'"tool_choice":{"type":"none"}' in request.json()
    assert ec.parse_request(request.json(), api).options["tool_choice"] == "none"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_tokens": -1}, "max_tokens"),
        ({"max_tokens": True}, "max_tokens"),
        ({"temperature": float("nan")}, "temperature"),
        ({"top_p": "0.5"}, "top_p"),
        ({"stop": [""]}, "stop"),
        ({"stop": 1}, "stop"),
        ({"system": {"text": "x"}}, "system must be"),
        ({"tools": WEATHER}, "must be a list"),
        ({"tools": [print]}, r"tools\[0\]"),
        ({"tools": [{"k": object()}]}, "not JSON"),
        ({"tools": [WEATHER, WEATHER]}, "two tools"),
        ({"tool_choice": "any"}, "tool_choice"),
        ({"tools": [], "tool_choice": "required"}, "no tools"),
        ({"tools": [WEATHER], "tool_choice": ec.Tool("f")}, "not in tools"),
    ],
)
def test_an_option_that_no_api_takes_is_refused(options, cause):
    with pytest.raises(ec.ArgumentError, match=cause):
        ec.replay([GO], "converse", CLAUDE, **options)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([""], "name"),
        (["f", SCHEMA], "description"),
        (["f", "", {"type": "string"}], "'object'"),
        (["f", "", {"default": {1}}], "not JSON"),
        (["f", "", {}, {"strict": True}], "one dict per API"),
    ],
)
def test_a_tool_that_no_api_takes_is_refused(arguments, cause):
    with pytest.raises(ec.ArgumentError, match=cause):
        ec.Tool(*arguments)


def test_fields_merge_deeply_and_nothing_is_set_twice():
    request = ec.replay([GO], "converse", CLAUDE, max_tokens=9)
    params = request.params(inferenceConfig={"topP": 1})
    assert (params["modelId"], params["inferenceConfig"]) == (CLAUDE, {"maxTokens": 9, "topP": 1})
    assert request.params()["inferenceConfig"] == {"maxTokens": 9}
    for write in (request.params, request.json):
        with pytest.raises(ec.ArgumentError, match=r"inferenceConfig\.maxTokens"):
            write(inferenceConfig={"maxTokens": 9})
    with pytest.raises(ec.ArgumentError, match="modelId"):
        request.params(modelId="other")


def test_params_hold_nothing_that_the_sdk_refuses():
    request = ec.replay([GO], "anthropic", "kimi-k2")
    with pytest.raises(ec.ArgumentError, match="max_tokens"):
        request.params()
    assert request.params(max_tokens=9, top_k=5)["extra_body"] == {"top_k": 5}
    with pytest.raises(ec.ArgumentError, match="no model"):
        ec.replay([GO], "converse", None).params()
    params = ec.replay([GO], "invoke", CLAUDE, max_tokens=9).params(trace="ENABLED", top_k=5)
    assert (params.keys(), json.loads(params["body"])["top_k"]) == ({"modelId", "trace", "body"}, 5)


def test_what_has_no_common_form_is_the_rest():
    body = body_of("anthropic", **OPTIONS)
    body["tool_choice"]["disable_parallel_tool_use"] = True
    body["thinking"] = {"type": "adaptive"}
    parsed = ec.parse_request(body, "anthropic")
    assert parsed.rest.keys() == {"tool_choice", "thinking"}
    again = ec.replay(parsed.history, "anthropic", parsed.model, **parsed.options)
    assert json.loads(again.json(**parsed.rest)) == body


@pytest.mark.parametrize(
    ("api", "body", "cause"),
    [
        ("converse", lambda: body_of("anthropic"), "looks like one for the API 'anthropic'"),
        ("converse", lambda: body_of("invoke"), "looks like one for the API 'invoke'"),
        ("anthropic", lambda: body_of("converse"), "looks like one for the API 'converse'"),
        ("anthropic", lambda: {"model": "m", "messages": [{"role": "developer"}]}, "'chat'"),
        ("converse", lambda: {"model": "m", "input": "Hi"}, "'responses'"),
        ("invoke", lambda: {"contents": []}, "'gemini'"),
        ("invoke", lambda: {"prompt": "Hi"}, "no messages"),
        ("anthropic", lambda: body_of("anthropic") | {"max_tokens": "9"}, "max_tokens"),
        ("anthropic", lambda: b"[]", "an object"),
    ],
)
def test_a_body_of_another_api_or_none_says_so(api, body, cause):
    with pytest.raises(ec.ProtocolError, match=cause):
        ec.parse_request(body(), api)


@pytest.mark.parametrize(
    ("fields", "ending"),
    [
        ({"stop_reason": "end_turn"}, "finished"),
        ({}, "finished"),
        ({"stop_reason": "end_turn", "content": call("a")}, "tool_calls"),
        ({"stop_reason": "max_tokens", "content": call("a")}, "length"),
        ({"stop_reason": "pause_turn"}, "paused"),
        ({"stop_reason": "refusal"}, "refused"),
        ({"stop_reason": "guardrail_intervened"}, "refused"),
        ({"stop_reason": "malformed_tool_use"}, "failed"),
        ({"stop_reason": "never heard of"}, "failed"),
        ({"stop_reason": "end_turn", "complete": False}, "cut"),
    ],
)
@each_api
def test_endings_have_one_name_for_every_api(api, fields, ending):
    assert ec.ending_of(ec.Message("assistant", origin=ec.Origin(api), **fields)) == ending


# Requests that the services accepted


def spelled_out(value, key=None):
    """Without the shorthand of a string for one text, or the nulls of an SDK's unset members."""
    if isinstance(value, str) and key in ("content", "system"):
        return [{"type": "text", "text": value}]
    if (
        isinstance(value, dict)
        and key not in ("input", "json")
        and value.get("type") != "compaction"
    ):
        return {name: spelled_out(item, name) for name, item in value.items() if item is not None}
    return [spelled_out(item) for item in value] if isinstance(value, list) else value


def meaning(value, key=None):
    """Also without nulls and empty members, and with neighbouring turns of one role joined."""
    if key == "messages":
        return [(turn["role"], meaning(block)) for turn in value for block in turn["content"]]
    if isinstance(value, dict) and key not in ("input", "json"):
        members = {ALIASES.get(name, name): meaning(item, name) for name, item in value.items()}
        return {name: item for name, item in members.items() if item not in (None, "", [], {})}
    return [meaning(item) for item in value] if isinstance(value, list) else value


ALIASES = {"max_new_tokens": "maxTokens"}
ACCEPTED = [
    *recordings("*/*.request.json"),
    *recordings("*/*.next.json"),
    *recordings("crossed/anthropic-*"),
    *recordings("crossed/bedrock-*"),
]


@pytest.mark.parametrize("path", ACCEPTED)
def test_an_accepted_request_survives(path):
    body = json.loads(path.read_bytes())
    if path.parent.name == "crossed":
        api, model, body = body["api"], body["model"], body["request"]
    else:
        api = path.name.partition("-")[0] if path.parent.name == "whole" else path.parent.name
        model = body.get("model") or model_of(path)
    if "messages" not in body:  # A completion model's prompt.
        with pytest.raises(ec.ProtocolError, match=r"looks like|no messages"):
            ec.parse_request(body, "invoke")
        return
    parsed = ec.parse_request(json.dumps(body), api, model, trust=True)
    request = ec.replay(parsed.history, api, model, **parsed.options)
    written = json.loads(request.json(**parsed.rest))
    if "media-format" in {repair.rule for repair in request.repairs}:
        # An old model took this JPEG under the wrong label. Later ones do not.
        assert json.dumps(written).count("image/jpeg") == 1
        written = json.loads(json.dumps(written).replace("image/jpeg", "image/png"))
    assert meaning(written) == meaning(
        spelled_out(body) | ({"model": model} if "model" in written else {})
    )
    assert not any(repair.lossy for repair in request.repairs)
    exact = ec.write_messages(parsed.history, api, vendor=request.vendor)
    assert spelled_out(json.loads(msgspec.json.encode(exact))) == spelled_out(body["messages"])


@pytest.mark.parametrize("api", APIS)
def test_half_a_surrogate_pair_in_a_tool_is_mended_and_reported(api):
    tool = ec.Tool("f", "half \ud83d", {"properties": {"\ud83d": {}}})
    request = ec.replay([user("Hi")], api, None, tools=[tool])
    assert request.json().decode().count("\ufffd") == 2
    assert [(each.rule, each.position) for each in request.repairs] == [("lone-surrogate", -1)]


def test_a_request_for_no_tokens_goes_only_where_it_fills_the_cache():
    body = body_of("anthropic", "claude-opus-5", max_tokens=0)
    parsed = ec.parse_request(body, "anthropic")
    assert body["max_tokens"] == parsed.options["max_tokens"] == 0
    request = ec.replay(parsed.history, "converse", CLAUDE, **parsed.options)
    assert request.settings == {"inferenceConfig": {"maxTokens": 1}}
    assert rules(request) == [("setting", -1)]


@each_claude_api
def test_claude_gets_no_stop_sequence_that_is_only_whitespace(api):
    options = {"stop": ["\n", "\nEND"], "max_tokens": 9}
    request = ec.replay([GO], api, CLAUDE, **options)
    assert ec.parse_request(request.json(), api, CLAUDE).options["stop"] == ["\nEND"]
    assert rules(request) == [("setting", -1)]
    unmended = body_of(api, facts={"blank_stop_sequences": True}, **options)
    assert "non-whitespace" in check_request(unmended, api, CLAUDE)


def test_opus_4_1_takes_only_one_sampling_setting():
    model, options = "us.anthropic.claude-opus-4-1-20250805-v1:0", {"temperature": 0, "top_p": 0.5}
    assert body_of("converse", model, **options)["inferenceConfig"] == {"temperature": 0}
    unmended = body_of("converse", model, facts={"sampling": "both"}, **options)
    assert "cannot both" in check_request(unmended, "converse", model)


def test_a_setting_may_be_a_subclass_of_float():
    class Scalar(float):
        pass

    assert body_of("converse", temperature=Scalar(0.5))["inferenceConfig"] == {"temperature": 0.5}


@each_api
def test_a_tool_in_the_targets_spelling_has_a_name_like_any_other(api):
    expected = body_of(api, tools=[WEATHER], tool_choice=WEATHER)
    spelled = expected.get("tools") or expected["toolConfig"]["tools"]
    assert body_of(api, tools=spelled, tool_choice=WEATHER) == expected
    with pytest.raises(ec.ArgumentError, match="two tools"):
        body_of(api, tools=[WEATHER, *spelled])


def test_the_choice_of_a_server_tool_goes_only_with_that_tool():
    body = body_of("anthropic", tools=[WEATHER, SEARCH], tool_choice=ec.Tool("web_search"))
    parsed = ec.parse_request(body, "anthropic", trust=True)
    assert (body_of("anthropic", **parsed.options), parsed.rest) == (body, {})
    request = ec.replay([GO], "converse", CLAUDE, **parsed.options)
    assert "toolChoice" not in request.settings["toolConfig"]
    assert rules(request) == [("tool-definition", -1), ("setting", -1)]


@pytest.mark.parametrize("stop", [5, 1.5, True, {"a": 1}])
def test_stop_sequences_that_are_no_list_are_malformed(stop):
    with pytest.raises(ec.ProtocolError, match="stop"):
        ec.parse_request(body_of("anthropic") | {"stop_sequences": stop}, "anthropic")


def test_a_body_that_mixes_two_spellings_names_the_other():
    with pytest.raises(ec.ProtocolError, match="spelled as for 'converse'"):
        ec.parse_request(body_of("converse") | {"max_tokens": 9}, "anthropic")


@each_api
def test_a_field_that_is_not_finite_is_refused(api):
    request = ec.replay([GO], api, MODELS[api], max_tokens=9)
    for write in (request.json, request.params):
        with pytest.raises(ec.ArgumentError, match="no JSON form"):
            write(config={"score": [float("nan")]})
