import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import anthropic
import pytest
from botocore.eventstream import ChecksumMismatch
from botocore.exceptions import ClientError, EventStreamError

import eventcodec as ec
from eventcodec import Message, Reasoning, RedactedReasoning, ToolCall, ToolResult
from eventcodec.testing import BadChecksum, Cut, FakeBedrock, HttpError, MidStreamError, Reply
from eventcodec.testing.pytest_plugin import fake_bedrock  # noqa: F401
from tests.testing.bodies import assert_verdict, connect, post

# ruff: noqa: F811

CLAUDE = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
BINDING = "us.anthropic.claude-opus-5-5"
TOOLS = {"tools": [{"toolSpec": {"name": "f", "inputSchema": {"json": {"type": "object"}}}}]}
QUESTION = {"role": "user", "content": [{"text": "q"}]}
ASK = {"max_tokens": 9, "messages": [{"role": "user", "content": "q"}]}
MODIFIED = "in the latest assistant message cannot be modified"
UNBOUND = "bound to a different conversation"
RICH = Message.assistant(
    Reasoning("First, é 😀. ", "s1"),
    RedactedReasoning(b"RXhh"),
    "Looking it up.",
    Reasoning("", "s2"),
    ToolCall("a", "f", '{"n":9007199254740993}'),
)


def converse(fake, messages, model=CLAUDE, **fields):
    """The reply as it goes back in a request, or the rejection."""
    body = {"messages": messages, "toolConfig": TOOLS, **fields}
    status, content = post(fake, f"/model/{model}/converse", body)
    return content["output"]["message"] if status == 200 else content["message"]


def test_boto3_reads_all_four_operations(fake_bedrock):
    fake_bedrock.queue(*[RICH] * 4, "Nova")
    client = fake_bedrock.boto3_client()
    arn = f"arn:aws:bedrock:us-east-1:123456789012:inference-profile/{CLAUDE}"
    ask = {"modelId": arn, "messages": [QUESTION]}
    invoke = {"modelId": arn, "body": json.dumps({**ASK, "anthropic_version": "x"})}
    streaming = client.invoke_model_with_response_stream
    replies = [
        ec.parse_response(client.converse(**ask), "converse", arn),
        ec.read_message(list(client.converse_stream(**ask)["stream"]), "converse", arn),
        ec.parse_response(client.invoke_model(**invoke), "invoke"),
        ec.read_message(list(streaming(**invoke)["body"]), "invoke"),
    ]
    assert [reply.content for reply in replies] == [RICH.content] * 4
    assert [(r.api, r.model, r.streaming) for r in fake_bedrock.requests] == [
        (api, arn, streams) for api in ("converse", "invoke") for streams in (False, True)
    ]
    assert fake_bedrock.requests[0].body == {"messages": [QUESTION]}
    assert "authorization" not in fake_bedrock.requests[0].headers

    nova = streaming(modelId="amazon.nova-lite-v1:0", body=json.dumps({"messages": [QUESTION]}))
    assert "messageStart" in json.loads(next(iter(nova["body"]))["chunk"]["bytes"])


def anthropic_client(fake, kind):
    if kind == "bedrock":
        keys = {"aws_access_key": "dummy", "aws_secret_key": "dummy", "aws_region": "us-east-1"}
        return anthropic.AnthropicBedrock(base_url=fake.url, max_retries=0, **keys)
    return anthropic.Anthropic(base_url=fake.url + kind, api_key="dummy", max_retries=0)


@pytest.mark.parametrize("kind", ["", "/anthropic", "bedrock"])
def test_the_anthropic_sdk_reads_replies_and_returns_them(fake_bedrock, kind):
    cited = ec.Text("Cited.", [ec.Citation("char", "quote", "title", None, 0, 1, 6)])
    fake_bedrock.queue(RICH, RICH, Message.assistant(cited))
    with anthropic_client(fake_bedrock, kind) as client:
        whole = client.messages.create(model=CLAUDE, **ASK)
        with client.messages.stream(model=CLAUDE, **ASK) as stream:
            streamed = stream.get_final_message()
        assert whole.stop_reason == streamed.stop_reason == "tool_use"
        for reply in (whole, streamed):
            assert ec.parse_response(reply, "anthropic").content == RICH.content

        messages = [*ASK["messages"], {"role": "assistant", "content": streamed.content}]
        with pytest.raises(anthropic.BadRequestError, match="without `tool_result` blocks"):
            client.messages.create(model=CLAUDE, max_tokens=9, messages=messages)
        messages.append({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a"}]})
        with client.messages.stream(model=CLAUDE, max_tokens=9, messages=messages) as stream:
            assert stream.get_final_message().content[0].citations[0].end_char_index == 6


def test_boto3_meets_faults_and_errors(fake_bedrock):
    client = fake_bedrock.boto3_client()

    def events(reply, messages=(QUESTION,)):
        fake_bedrock.queue(reply)
        return list(client.converse_stream(modelId=CLAUDE, messages=messages)["stream"])

    assert len(events(Reply(RICH, Cut(2)))) == 2
    with pytest.raises(ChecksumMismatch):
        events(Reply(RICH, BadChecksum()))
    with pytest.raises(EventStreamError, match="throttlingException"):
        events(Reply(RICH, MidStreamError()))
    with pytest.raises(client.exceptions.ThrottlingException, match="Slow down"):
        events(HttpError(429, "Slow down"))
    with pytest.raises(client.exceptions.ValidationException, match="is blank"):
        events("kept", [{"role": "user", "content": [{"text": ""}]}])
    assert "is blank" in fake_bedrock.requests[-1].rejection
    assert converse(fake_bedrock, [QUESTION])["content"] == [{"text": "kept"}]
    with pytest.raises(ClientError, match="no reply is left for request 7"):
        client.converse(modelId=CLAUDE, messages=[QUESTION])


def test_the_anthropic_sdk_meets_faults_and_errors(fake_bedrock):
    fake_bedrock.queue(Reply(RICH, MidStreamError()), HttpError(429), Reply("x", Cut()))
    with anthropic_client(fake_bedrock, "") as client:
        with pytest.raises(anthropic.APIStatusError, match="overloaded_error"):
            list(client.messages.create(model=CLAUDE, stream=True, **ASK))
        with pytest.raises(anthropic.RateLimitError, match="rate_limit_error"):
            client.messages.create(model=CLAUDE, **ASK)
        with pytest.raises(anthropic.BadRequestError, match="a fault needs a streaming request"):
            client.messages.create(model=CLAUDE, **ASK)


@pytest.mark.parametrize(
    ("path", "body", "status", "fragment"),
    [
        ("/v1/models", {}, 404, "does not serve"),
        ("/v1/messages", b"{", 400, "not valid JSON"),
        ("/v1/messages", [], 400, "valid dictionary"),
        ("/v1/messages", ASK, 400, "model: Field required"),
        (f"/model/{CLAUDE}/invoke", ASK, 400, "anthropic_version: Field required"),
        (f"/model/{CLAUDE}/invoke", {**ASK, "anthropic_version": "x", "stream": 1}, 400, "Extra"),
    ],
)
def test_a_malformed_request_is_told_why(fake_bedrock, path, body, status, fragment):
    answer = post(fake_bedrock, path, body)
    assert answer[0] == status and fragment in str(answer[1])


def test_a_connection_is_kept_alive_until_the_server_closes():
    with FakeBedrock(["a", "b", "c"], strict=False) as fake:
        connection = connect(fake)
        sockets = set()
        for text in "ab":
            connection.request("POST", "/model/m/converse-stream", "{}")
            response = connection.getresponse()
            assert response.chunked
            assert ec.read_message(response.read(), "converse", None).text == text
            sockets.add(connection.sock)
        assert sockets == {connection.sock} != {None}
    assert connection.sock.recv(1) == b""
    connection.close()
    with pytest.raises(ec.ArgumentError, match="inside its `with` block"):
        connect(fake)


def test_concurrent_clients_each_get_one_reply():
    script = [str(number) for number in range(20)]
    with FakeBedrock(script) as fake, ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda _: converse(fake, [QUESTION])["content"][0]["text"], script)
        assert sorted(replies, key=int) == script


def test_a_script_is_checked_when_it_is_given():
    with pytest.raises(ec.ArgumentError, match="a Message or a string"):
        FakeBedrock([{"text": "hi"}])


def thought(text, signature):
    return {"reasoningContent": {"reasoningText": {"text": text, "signature": signature}}}


@pytest.mark.parametrize(
    ("layout", "fragment"),
    [
        ([0, 1, 2, 3, 4], None),
        ([2, 4], None),
        ([0, 2, 3, 4], MODIFIED),
        ([1, 0, 2, 3, 4], MODIFIED),
        ([0, 1, 3, 2, 4], MODIFIED),
        ([0, 1, 2, 4, 3], MODIFIED),
        ([0, 1, 3, 4], MODIFIED),
        ([thought("First, é 😀.", "s1"), 1, 2, 3, 4], MODIFIED),
        ([thought("First, é 😀. ", "s2"), 2, 4], MODIFIED),
        ([thought("First, é 😀. ", "s1s2"), 2, 4], "Invalid `signature` in `thinking` block"),
        ([{"reasoningContent": {"redactedContent": "RXhh"}}, 4], "Invalid `data`"),
    ],
)
def test_reasoning_must_come_back_as_it_was_issued(fake_bedrock, layout, fragment):
    fake_bedrock.queue(RICH, "done")
    blocks = converse(fake_bedrock, [QUESTION])["content"]
    returned = [blocks[item] if type(item) is int else item for item in layout]
    answer = {"role": "user", "content": [{"toolResult": {"toolUseId": "a", "content": []}}]}
    converse(fake_bedrock, [QUESTION, {"role": "assistant", "content": returned}, answer])
    assert_last_verdict(fake_bedrock, fragment)


def assert_last_verdict(fake, fragment):
    assert_verdict(fake.requests[-1].rejection, fragment)


@pytest.mark.parametrize(("between", "fragment"), [([], MODIFIED), ([{"text": "."}], None)])
def test_empty_text_keeps_two_runs_apart(fake_bedrock, between, fragment):
    fake_bedrock.queue(Message.assistant(Reasoning("a"), "", Reasoning("b"), "x"), "done")
    first, _, *rest = converse(fake_bedrock, [QUESTION])["content"]
    returned = {"role": "assistant", "content": [first, *between, *rest]}
    converse(fake_bedrock, [QUESTION, returned, QUESTION])
    assert_last_verdict(fake_bedrock, fragment)


@pytest.mark.parametrize(
    ("author", "reader", "fragment"),
    [
        (CLAUDE, BINDING, None),
        ("xai.grok-4", "xai.grok-5", None),
        ("xai.grok-4", CLAUDE, "Invalid `data`"),
        ("openai.gpt-6", "us.openai.gpt-6", None),
        ("openai.gpt-5.6", "openai.gpt-6", "different account or model"),
    ],
)
def test_redacted_bytes_go_only_to_their_vendor(fake_bedrock, author, reader, fragment):
    fake_bedrock.queue(Message.assistant(RedactedReasoning(b"\x00\xff"), "x"), "done")
    reply = converse(fake_bedrock, [QUESTION], author)
    converse(fake_bedrock, [QUESTION, reply, QUESTION], reader)
    assert_last_verdict(fake_bedrock, fragment)


DROP_BLOCK = {"thinking": {"block_binding": {"prefix_mismatch_behavior": "drop_block"}}}
CACHE = {"cachePoint": {"type": "default"}}


@pytest.mark.parametrize(
    ("model", "stripped", "opening", "fields", "fragment"),
    [
        (BINDING, [], None, {}, None),
        (BINDING, [], [{"text": "q"}, CACHE], {}, None),
        (BINDING, [], [{"text": "edited"}], {}, UNBOUND),
        (BINDING, [], None, {"system": [{"text": "new"}]}, UNBOUND),
        (BINDING, [], None, {"toolConfig": None}, UNBOUND),
        (BINDING, [], [{"text": "edited"}], {"additionalModelRequestFields": DROP_BLOCK}, None),
        (CLAUDE, [], [{"text": "edited"}], {}, None),
        (BINDING, [1], None, {}, None),
        (BINDING, [5], None, {}, None),
        (BINDING, [3], None, {}, UNBOUND),
        (BINDING, [1, 3, 5], [{"text": "edited"}], {}, None),
    ],
)
def test_signatures_bind_the_prefix(fake_bedrock, model, stripped, opening, fields, fragment):
    fake_bedrock.queue(*[Message.assistant(Reasoning("x"), "y")] * 4)
    messages = [QUESTION]
    for _ in range(3):
        messages += [converse(fake_bedrock, messages, model), QUESTION]
    for position in stripped:
        del messages[position]["content"][0]
    messages[0] = {"role": "user", "content": opening or QUESTION["content"]}
    converse(fake_bedrock, messages, model, **fields)
    assert_last_verdict(fake_bedrock, fragment)


@pytest.mark.parametrize("replacement", [[], [{"text": "..."}]])
@pytest.mark.parametrize(("model", "fragment"), [(BINDING, UNBOUND), (CLAUDE, None)])
def test_a_signature_binds_blank_text_in_its_own_reply(fake_bedrock, replacement, model, fragment):
    fake_bedrock.queue(Message.assistant("\n", Reasoning("x"), "y"), "done")
    _, *rest = converse(fake_bedrock, [QUESTION], model)["content"]
    returned = {"role": "assistant", "content": [*replacement, *rest]}
    converse(fake_bedrock, [QUESTION, returned, QUESTION], model)
    assert_last_verdict(fake_bedrock, fragment)


def test_blank_text_after_the_last_signature_is_not_bound(fake_bedrock):
    fake_bedrock.queue(Message.assistant(Reasoning("x"), "\n", "y"), "done")
    reply = converse(fake_bedrock, [QUESTION], BINDING)
    del reply["content"][1]
    converse(fake_bedrock, [QUESTION, reply, QUESTION], BINDING)
    assert_last_verdict(fake_bedrock, None)


def test_a_reply_may_come_back_as_neighbouring_messages(fake_bedrock):
    fake_bedrock.queue(Message.assistant(Reasoning("a"), "x", Reasoning("b"), "y"), "done")
    blocks = converse(fake_bedrock, [QUESTION], BINDING)["content"]
    pieces = [{"role": "assistant", "content": piece} for piece in (blocks[:2], blocks[2:])]
    converse(fake_bedrock, [QUESTION, *pieces, QUESTION], BINDING)
    assert_last_verdict(fake_bedrock, None)


@pytest.mark.parametrize(
    ("content", "stop_reason", "fragment"),
    [
        (["x"], "pause_turn", None),
        (["x"], "end_turn", "prefill"),
        (["x", Reasoning("y")], "pause_turn", None),
        (["x", Reasoning("y")], "end_turn", "final block"),
    ],
)
def test_only_a_paused_reply_may_be_the_last_message(fake_bedrock, content, stop_reason, fragment):
    fake_bedrock.queue(Message("assistant", content, stop_reason=stop_reason), "done")
    body = {**ASK, "model": "claude-opus-5-5"}
    reply = {"role": "assistant", "content": post(fake_bedrock, "/v1/messages", body)[1]["content"]}
    post(fake_bedrock, "/v1/messages", {**body, "messages": [*ASK["messages"], reply]})
    assert_last_verdict(fake_bedrock, fragment)


def test_a_reset_is_the_way_past_a_changed_system_prompt(fake_bedrock):
    fake_bedrock.queue(Message.assistant(Reasoning("x"), "y"), "done")
    client = fake_bedrock.boto3_client()

    def send(history, prompt):
        messages = ec.replay(history, "converse", model=BINDING).messages
        response = client.converse(modelId=BINDING, messages=messages, system=[{"text": prompt}])
        return ec.parse_response(response, "converse", BINDING)

    history = [Message.user("q")]
    history += [send(history, "old"), Message.user("more")]
    with pytest.raises(ClientError, match=UNBOUND):
        send(history, "new")
    assert send([*history, ec.ResetReasoning()], "new").text == "done"


def test_a_bound_signature_holds_over_the_other_api(fake_bedrock):
    fake_bedrock.queue(RICH, "done")
    reply = ec.parse_messages([converse(fake_bedrock, [QUESTION], BINDING)], "converse", BINDING)
    history = [Message.user("q"), *reply, Message.user(ToolResult("a", "42"))]
    tools = [{"name": "f", "input_schema": {"type": "object"}}]
    request = ec.replay(history, "anthropic", model="claude-opus-5-5")
    assert len(request.messages[1]["content"]) == len(RICH.content)
    body = {"model": "claude-opus-5-5", "max_tokens": 9, "messages": request.messages}
    assert post(fake_bedrock, "/v1/messages", {**body, "tools": tools})[0] == 200


ONE_TURN = """
import json, pathlib, sys, boto3, eventcodec as ec

url, model, tools, file = *sys.argv[1:4], pathlib.Path(sys.argv[4])
client = boto3.client("bedrock-runtime", endpoint_url=url)
history = ec.loads(file.read_bytes())
messages = ec.replay(history, "converse", model=model).messages
response = client.converse_stream(modelId=model, messages=messages, toolConfig=json.loads(tools))
reply = ec.read_message(response["stream"], "converse", model=model)
history.append(reply)
if reply.tool_calls:
    history.append(ec.Message.user(*[ec.ToolResult(call.id, "42") for call in reply.tool_calls]))
file.write_bytes(ec.dumps(history))
"""


def test_a_tool_loop_survives_restarts_but_not_flattening(tmp_path):
    def turn(number):
        calls = [ToolCall(f"{name}{number}", "f", '{"q":1}') for name in "ab"]
        secret = RedactedReasoning(bytes([0, 255, number]))
        return Message.assistant(Reasoning("Plan. "), calls[0], secret, Reasoning("Go."), calls[1])

    file = tmp_path / "history.json"
    file.write_bytes(ec.dumps([Message.user("q")]))
    with FakeBedrock([turn(1), turn(2), "done", "unused"]) as fake:
        for _ in range(3):
            arguments = [fake.url, BINDING, json.dumps(TOOLS), file]
            subprocess.run([sys.executable, "-c", ONE_TURN, *arguments], check=True, timeout=60)
        question, first, answers, *_, last = ec.loads(file.read_bytes())
        assert last.text == "done"
        assert [request.rejection for request in fake.requests] == [None] * 3
        assert [len(m["content"]) for m in fake.requests[2].body["messages"]] == [1, 5, 2, 5, 2]

        flat = Reasoning(first.reasoning, first.content[3].signature)
        history = [question, Message.assistant(flat, *first.tool_calls), answers]
        messages = ec.replay(history, "converse", model=BINDING).messages
        assert MODIFIED in converse(fake, messages, BINDING)


def test_the_plugin_loads_neither_the_server_nor_an_sdk():
    code = "import sys, eventcodec.testing.pytest_plugin; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"boto3", "botocore", "anthropic", "httpx", "http.server"}
    assert {name for name in loaded if name.startswith("eventcodec.testing.")} == {
        "eventcodec.testing.pytest_plugin"
    }
