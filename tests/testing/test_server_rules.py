"""The rules of Responses, Chat Completions and Gemini, which depend on the server."""

import copy
import json

import pytest

from eventcodec.testing import FakeService, check_request
from tests.corpus import model_of, recordings, server_of
from tests.testing.bodies import assert_verdict, places, post

Q = {"role": "user", "content": "q"}
SAID = {"role": "assistant", "content": "x"}
SYSTEM = {"role": "system", "content": "s"}
THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "e"}
CALL = {"type": "function_call", "call_id": "a", "name": "f", "arguments": "{}"}
OWN_CALL = {**CALL, "id": "fc_1"}
OUTPUT = {"type": "function_call_output", "call_id": "a", "output": "42"}
ID_ONLY = {**THOUGHT, "encrypted_content": None}
OPEN = {"type": "object", "properties": {"a": {"type": "string"}}}
CLOSED = {**OPEN, "additionalProperties": False}


def having(message, **part):
    return {**message, "content": [part]}


def strict(schema):
    return {"tools": [{"type": "function", "name": "f", "strict": True, "parameters": schema}]}


RESPONSES = [
    ("openai", [Q, THOUGHT, OWN_CALL, OUTPUT], {}, None),
    ("openai", [Q, {**THOUGHT, "id": None}, CALL, OUTPUT], {}, None),
    ("openai", [Q, THOUGHT, Q], {}, "without its required following item"),
    ("azure", [Q, THOUGHT, CALL, OUTPUT], {}, "without its required following item"),
    ("openai", [Q, {**THOUGHT, "status": "completed"}], {}, "Unknown parameter: 'input[1].status'"),
    ("xai", [Q, {**THOUGHT, "status": "completed"}, SAID, Q], {}, None),
    ("openai", [having(THOUGHT, type="reasoning_text", text="x")], {}, "maximum length 0"),
    ("openai", [{"type": "reasoning"}], {}, "Missing required parameter: 'input[0].summary'"),
    ("openai", [Q, ID_ONLY, OWN_CALL, OUTPUT], {"store": False}, "Items are not persisted when"),
    ("openai", [{**CALL, "id": "toolu_1"}, OUTPUT], {}, "Expected an ID that begins with 'fc'"),
    ("openai", [{**SAID, "id": "msg_1"}] * 2, {}, "Duplicate item found"),
    ("openai", [{**CALL, "call_id": "a" * 65}], {}, "string too long"),
    ("openai", [{**CALL, "name": "web.open"}], {}, "does not match pattern"),
    ("openai", [{**CALL, "arguments": {}}], {}, "expected a string, but got an object"),
    ("openai", [CALL, OUTPUT] * 2, {}, "Duplicate function_call_output"),
    ("bedrock", [CALL, OUTPUT] * 2, {}, None),
    ("openai", [having(SAID, type="input_text", text="x")], {}, "Invalid value: 'input_text'"),
    ("mine", [having(SAID, type="input_text", text="x")], {}, None),
    ("mine", [CALL, Q], {}, "No tool output found for function call a."),
    ("openai", [{**CALL, "async": True}, Q], {}, None),
    ("openai", [CALL, SAID, OUTPUT], {}, None),
    ("deepseek", [CALL, SAID, OUTPUT], {}, "No tool output found for tool call a."),
    ("openai", [OUTPUT], {}, "No tool call found for function call output"),
    ("openai", [OUTPUT], {"previous_response_id": "resp_1"}, None),
    ("openai", [having(Q, type="input_file", file_data="data:audio/mpeg;base64,")], {}, "MIME"),
    ("openai", [having(Q, type="input_file", file_data="AAAA")], {}, "'data:' prefix"),
    ("openai", [having(Q, type="input_file", file_url="a.mp3")], {}, "is not supported"),
    ("openai", [Q], {"tools": [{"type": "function", "function": {}}]}, "'tools[0].name'"),
    ("openai", [Q], strict(OPEN), "'additionalProperties' is required"),
    ("openai", [Q], strict(CLOSED), "Missing 'a'"),
    ("openai", [Q], strict({**CLOSED, "required": ["a"]}), None),
]


@pytest.mark.parametrize(("server", "items", "fields", "fragment"), RESPONSES)
def test_responses_rules(server, items, fields, fragment):
    body = {"input": items, **fields}
    assert_verdict(check_request(body, "responses", "gpt-5", server=server), fragment)


def calling(id="a", arguments="{}", **fields):
    call = {"id": id, "type": "function", "function": {"name": "f", "arguments": arguments}}
    return {"role": "assistant", "tool_calls": [call], **fields}


TOOL = {"role": "tool", "tool_call_id": "a", "content": "42"}
PICTURE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,"}}
UNSIGNED = {"type": "reasoning.text", "text": "x", "format": "anthropic-claude-v1"}
CUT = [Q, calling(arguments='{"p":"a'), TOOL]
CHAT = [
    ("gpt-5", None, [SYSTEM, Q, calling(), TOOL, Q], None),
    ("gpt-5", None, [], "empty array"),
    ("mine", None, [Q, calling(), Q, TOOL], "must be followed by tool messages"),
    ("mine", None, [Q, calling()], "did not have response messages: a"),
    ("gpt-5", None, [Q, calling(), TOOL, TOOL], "must be a response to a preceding message"),
    ("gpt-5", None, [Q, {**SAID, "tool_calls": []}], "'messages[1].tool_calls': empty array"),
    ("gpt-5", None, [Q, {**SAID, "content": None}, Q], "expected a string, got null"),
    ("mine", None, [Q, {**SAID, "content": None}, Q], None),
    ("mine", "azure", [Q, calling("a" * 65)], "string too long"),
    ("gpt-4o", None, [Q, calling(), having(TOOL, **PICTURE)], "Image URLs are only allowed"),
    ("gpt-5", None, [Q, calling(), having(TOOL, **PICTURE)], None),
    ("gpt-5", None, [having(Q, type="input_audio")], "either text or image_url"),
    ("gpt-audio", None, [having(Q, type="input_audio")], None),
    ("gpt-5", None, [having(Q, type="file", file={"file_data": "data:text/csv;"})], "pdf"),
    ("o1-mini", None, [{**SYSTEM, "role": "developer"}], "does not support 'developer'"),
    ("deepseek-v4-flash", None, [Q, SAID, Q], "must be passed back to the API"),
    ("deepseek-v4-flash", None, [Q, {**SAID, "reasoning_content": ""}, Q], None),
    ("deepseek-v4-flash", "together", [Q, SAID, Q], None),
    ("deepseek-chat", None, [Q, SAID, Q], None),
    ("deepseek-chat", None, [having(Q, **PICTURE)], "unknown variant `image_url`"),
    ("deepseek-v4", "baseten", [having(Q, **PICTURE)], "does not support multimodal"),
    ("kimi-k2.5", None, [Q, calling(), TOOL], "reasoning_content is missing"),
    ("kimi-k2.5", None, [Q, SAID, Q, calling(reasoning_content=" "), TOOL], None),
    ("qwen3", "groq", [{**SAID, "reasoning_content": "x"}], "'reasoning_content' is unsupported"),
    ("qwen3", "cerebras", [{**SAID, "reasoning_content": "x"}], "content' is unsupported"),
    ("qwen3", "groq", [{**SAID, "reasoning": "x"}], None),
    ("llama-3.3", "groq", [{**SAID, "reasoning": "x"}], "reasoning is not supported"),
    ("groq/compound", "groq", [having(Q, **PICTURE)], "content must be a string"),
    ("mistral-large", None, [Q, calling(), TOOL], "with a length of 9"),
    ("mistral-large", None, [Q, calling("abcDEF123"), Q], "Not the same number of function calls"),
    ("voxtral-small", None, [having(Q, **PICTURE)], "Image input is not enabled"),
    ("mistral-small", "vllm", [Q, calling(), TOOL, Q], "Unexpected role 'user' after role 'tool'"),
    ("qwen3", "vllm", [SYSTEM, SYSTEM, Q], "System message must be at the beginning"),
    ("mine", "llamacpp", [having(Q, type="video_url")], "unsupported content[].type"),
    ("mine", "ollama", CUT, "invalid tool call arguments"),
    ("mine", "vllm", CUT, "Unterminated string"),
    ("mine", "llamacpp", CUT, "Failed to parse tool call arguments"),
    ("gpt-5", None, CUT, None),
    ("gemini-3-pro", None, [Q, calling(), TOOL], "missing a thought_signature"),
    ("gemini-3-pro", None, [Q, calling(), TOOL, Q], None),
    ("gemini-2.5-pro", None, [Q, calling(), TOOL], None),
    (
        "anthropic/claude-opus-5",
        "openrouter",
        [calling(reasoning_details=[UNSIGNED]), TOOL],
        "`sig",
    ),
]
FUNCTION = {"type": "function", "function": {"name": "f", "strict": True, "parameters": {}}}


@pytest.mark.parametrize(("model", "server", "messages", "fragment"), CHAT)
def test_chat_rules(model, server, messages, fragment):
    body = {"messages": messages, "tools": [FUNCTION]}
    assert_verdict(check_request(body, "chat", model, server=server), fragment)


@pytest.mark.parametrize("fields", [{}, {"tools": [FUNCTION], "thinking": {"type": "disabled"}}])
def test_deepseek_needs_its_reasoning_only_while_it_thinks_with_tools(fields):
    assert check_request({"messages": [Q, SAID, Q], **fields}, "chat", "deepseek-v4-pro") is None


def user(*parts):
    return {"role": "user", "parts": [{"text": p} if type(p) is str else p for p in parts]}


def model(*parts):
    return {**user(*parts), "role": "model"}


def call(name="f", signature="c2ln", **fields):
    return {"functionCall": {"name": name, **fields}, "thoughtSignature": signature}


def answer(name="f", **fields):
    return {"function_response": {"name": name, "response": {"output": 1}, **fields}}


ASK, BOTH = user("q"), model(call(), call("g", None))
STEP = [ASK, model(call())]
INLINE = {"inlineData": {"mimeType": "image/png", "data": ""}}
GEMINI = [
    ("3-pro", "google", [ASK, BOTH, user(answer(), answer("g")), ASK], None),
    ("3-pro", "google", [*STEP, model(""), user(answer())], None),
    (
        "3-pro",
        "google",
        [ASK, model(call("f", None)), user(answer())],
        "`default_api:f` , position 2",
    ),
    ("3-pro", "google", [ASK, model(call("f", None)), user(answer()), model("x"), ASK], None),
    ("2.5-pro", "google", [ASK, model(call("f", None)), user(answer())], None),
    ("3-pro", "mine", [ASK, model(call("f", None)), user(answer())], None),
    ("3-pro", "google", [*STEP, model(call("g", None)), user(answer(), answer("g"))], "is missing"),
    ("3-pro", "google", [ASK, model(call("f", "not base64")), user(answer())], "Base64 decoding"),
    ("3-pro", "google", [ASK, model({"toolCall": {}}), ASK], "part is missing thought_signature"),
    ("3-pro-image", "google", [ASK, model(INLINE), ASK], "Image part is missing"),
    ("3-pro", "google", [ASK, BOTH, user(answer()), user(answer("g"))], "is equal to"),
    ("3-pro", "google", [ASK, BOTH, user(answer("g"), answer())], "is equal to"),
    ("3-pro", "google", [ASK, model(call(id="a")), user(answer(id="b"))], "is equal to"),
    ("3-pro", "google", [ASK, user(answer())], "function response turn comes immediately after"),
    ("3-pro", "google", [model(call()), user(answer())], "function call turn comes immediately"),
    ("3-pro", "google", [*STEP, user(answer(), "go")], "ending with a model turn"),
    ("3-pro", "google", [ASK, model("x")], None),
    ("3.6-flash", "google", [ASK, model("x")], "ending with a model turn"),
    ("3.5-flash-lite", "google", [ASK, model("x")], "ending with a model turn"),
    ("3-pro", "google", [*STEP, user(answer(""))], "Name cannot be empty"),
    ("3-pro", "google", [*STEP, user(answer(response=[1]))], "Proto field is not repeating"),
    ("3-pro", "google", [*STEP, user(answer(response={"x": [{"$ref": "y"}]}))], "display_name"),
    ("3-pro", "google", [*STEP, user(answer(parts=[INLINE]))], None),
    ("2.5-pro", "google", [*STEP, user(answer(parts=[INLINE]))], "Multimodal function responses"),
    ("3-pro", "google", [user({"thoughtSignature": "c2ln"})], "must have one initialized field"),
    ("3-pro", "google", [user({"text": "q", **INLINE})], "already set"),
    ("3-pro", "google", [user({"future": {}})], None),
    ("3-pro", "google", [user("")], None),
    ("3-pro", "vertex", [user("")], "empty text parameter"),
    ("3-pro", "vertex", [ASK, model({"text": "", "thought_signature": "c2ln"}), ASK], None),
    ("3-pro", "google", [user()], "parts must not be empty"),
    ("3-pro", "vertex", [user()], "at least one parts field"),
    ("3-pro", "google", [{**ASK, "role": "function"}], "Please use a valid role"),
    ("3-pro", "google", [Q], 'Unknown name "content"'),
    ("3-pro", "google", [], "contents is not specified"),
]


@pytest.mark.parametrize(("version", "server", "contents", "fragment"), GEMINI)
def test_gemini_rules(version, server, contents, fragment):
    body = {"contents": contents}
    assert_verdict(check_request(body, "gemini", f"gemini-{version}", server=server), fragment)


@pytest.mark.parametrize(
    ("functions", "fragment"),
    [
        ([{"name": "a.b:c", "parametersJsonSchema": CLOSED}], None),
        ([{"name": "1st"}], "Invalid function name"),
        ([{"name": "f", "parameters": CLOSED}], 'Unknown name "additionalProperties"'),
        ([{"name": "f", "parameters": {"properties": {"const": {"type": "STRING"}}}}], None),
        ([{"name": "f", "parameters": {"properties": {"a": {"type": "array"}}}}], "missing field"),
        ([{"name": "f", "parameters": {"enum": [1]}}], "TYPE_STRING"),
        ([{"name": "f"}] * 513, "At most 512"),
    ],
)
def test_gemini_declarations(functions, fragment):
    body = {"contents": ASK, "tools": [{"function_declarations": functions}]}
    assert_verdict(check_request(body, "gemini", "gemini-3-pro"), fragment)


@pytest.mark.parametrize(
    ("api", "cases"),
    [
        ("responses", [("gpt-5", s, {"input": items, **more}) for s, items, more, _ in RESPONSES]),
        ("chat", [(m, s, {"messages": each, "tools": [FUNCTION]}) for m, s, each, _ in CHAT]),
        ("gemini", [(f"gemini-{v}", s, {"contents": each}) for v, s, each, _ in GEMINI]),
    ],
)
def test_a_body_of_any_shape_gets_a_verdict(api, cases):
    verdicts = set()
    for model_id, server, body in copy.deepcopy(cases):
        for owner, key in list(places(body)):
            original = owner[key]
            for owner[key] in (None, 1, "x", [], [1], {}, {"x": []}, original):
                verdicts.add(type(check_request(body, api, model_id, server=server)))
    assert verdicts == {str, type(None)}


ABOUT_SHAPE = ("content-kind", "role", "tool-pairing", "missing-state", "reasoning-item")


@pytest.mark.parametrize(
    "path", [path for kind in ABOUT_SHAPE for path in recordings(f"rejections/*/*-{kind}-*")]
)
def test_recorded_rejections_are_given_with_their_status_and_body(path):
    recorded, api = json.loads(path.read_bytes()), path.parent.name
    endpoint = {
        "responses": "responses",
        "chat": "chat/completions",
        "gemini": f"models/{model_of(path)}:generateContent",
    }[api]
    expected = recorded["body"]
    error = expected.get("error", expected)
    error.pop("details", None)
    # The position in DeepSeek's message depends on how the client spaced its JSON.
    error["message"] = error["message"].partition(" at line ")[0]
    request = recorded["request"] or {"model": model_of(path), **like_the_lost_request(error)}
    with FakeService() as fake:
        answered = post(fake, f"/@{server_of(path)}/v1/{endpoint}", request)
    assert answered == (recorded["status"], expected)


def like_the_lost_request(error):
    """Some recordings left out a request that was large, as it held a sound file."""
    sound = {"type": "input_file", "file_data": "data:audio/mpeg;base64,AAAA"}
    return {
        "messages[3]": {"messages": [Q, calling(), TOOL, having(Q, type="input_audio")]},
        "input[3].output[0].file_data": {"input": [Q, Q, CALL, {**OUTPUT, "output": [sound]}]},
        "input[4].content[0].file_data": {"input": [Q, Q, CALL, OUTPUT, having(Q, **sound)]},
    }[error["param"]]
