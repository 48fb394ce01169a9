"""What `send` puts on the wire, beside what the SDK puts there for the same arguments."""

import json

import anthropic
import boto3
import pytest
from anthropic.types import TextBlock
from botocore.exceptions import ParamValidationError
from opentelemetry import trace

import eventcodec as ec
from eventcodec.integrations.boto import accelerate
from eventcodec.testing import FakeBedrock
from tests import wire
from tests.integrations.loopback import SSE, call

MODEL = "claude-opus-5"
TOOL = ec.Tool("ls", "Lists a folder", {"properties": {"path": {"type": "string"}}})
HISTORY = [ec.Message.user("Look", ec.Media("image", "png", b"\x89PNG\r\n\x1a\n..."))]
CONVERSE = ec.replay(HISTORY, "converse", wire.CLAUDE, system="Hm.", tools=[TOOL], max_tokens=99)
INVOKE = ec.replay(HISTORY, "invoke", wire.CLAUDE, max_tokens=99)
ANTHROPIC = ec.replay(HISTORY, "anthropic", MODEL, tools=[TOOL], max_tokens=99)
EVENTS = wire.claude_events(wire.claude_block(0, {"type": "text", "text": "Hi"}))
GUARDRAIL = {"guardrailIdentifier": "abc", "guardrailVersion": "1"}
AWS_KEYS = {"aws_access_key": "dummy", "aws_secret_key": "dummy", "aws_region": "us-east-1"}
VARYING = {"content-length", "authorization", "x-amz-date", "amz-sdk-invocation-id"}


def message_from(client, request, **fields):
    with ec.send(client, request, **fields) as reply:
        list(reply)
    return reply.message


def last_sent(server):
    path, headers = server.heads[-1]
    kept = {name.lower(): value for name, value in headers.items() if name.lower() not in VARYING}
    return path, kept, json.loads(server.requests[-1])


@pytest.fixture(params=["stock", "accelerated before", "accelerated after"])
def boto(request, server):
    server.play(wire.converse(wire.text(0, "Hi")))
    client = server.boto()
    if request.param == "accelerated after":
        message_from(client, CONVERSE)
    yield client if request.param == "stock" else accelerate(client)
    client.close()


@pytest.fixture
def claude(server):
    server.play(wire.sse(*EVENTS), content_type=SSE)
    with anthropic.Anthropic(base_url=server.url, max_retries=0) as client:
        yield client


@pytest.fixture
def only_bytes(monkeypatch):
    """Fails a test that asks a request for what costs as much as its history is long."""
    monkeypatch.setattr(ec.Request, "params", lambda *_, **__: pytest.fail("params() was called"))
    monkeypatch.setattr(ec.Request, "messages", property(lambda _: pytest.fail("it was read")))


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"inferenceConfig": {"topP": 0.5, "stopSequences": ("END",)}},
        {"toolConfig": {"toolChoice": {"any": {}}}},
        {"guardrailConfig": GUARDRAIL, "requestMetadata": {"team": "ünï"}},
        {"additionalModelRequestFields": {"thinking": {"type": "adaptive"}, "big": 2**70}},
    ],
    ids=str,
)
def test_converse_fields_go_out_as_botocore_sends_them(server, boto, fields):
    boto.converse_stream(**CONVERSE.params(**fields))["stream"].close()
    expected = last_sent(server)
    message_from(boto, CONVERSE, **fields)
    assert last_sent(server) == expected


def test_invoke_fields_go_to_headers_or_the_body(server, boto):
    server.play(wire.invoke(*EVENTS))
    message_from(boto, INVOKE, top_k=5, **GUARDRAIL)
    path, headers, body = last_sent(server)
    assert path.endswith("/invoke-with-response-stream")
    assert (headers["x-amzn-bedrock-guardrailidentifier"], body["top_k"]) == ("abc", 5)


def test_boto3_takes_the_encoded_body(server, boto, only_bytes):
    message_from(boto, CONVERSE)
    assert server.requests[-1] == CONVERSE.json()


@pytest.mark.parametrize(
    ("request_", "fields"),
    [
        (CONVERSE, {"nonsense": 1}),
        (CONVERSE, {"invoke": True}),
        (CONVERSE, {"inferenceConfig": {"topP": "high"}}),
        (CONVERSE, {"requestMetadata": object()}),
        (INVOKE, {"trace": 5}),
    ],
)
def test_a_bad_field_raises_botocores_error(boto, request_, fields):
    with pytest.raises(ParamValidationError):
        ec.send(boto, request_, **fields)


@pytest.mark.parametrize(
    "fields",
    [
        {"inferenceConfig": {"maxTokens": 99}},
        {"system": [{"text": "Other."}]},
        {"messages": [{"role": "user", "content": [{"text": "Other."}]}]},
    ],
)
def test_a_converse_field_cannot_replace_what_the_request_has(server, boto, fields):
    before = len(server.requests)
    with pytest.raises(ec.ArgumentError):
        ec.send(boto, CONVERSE, **fields)
    assert len(server.requests) == before


def test_a_hook_may_add_fields_but_sees_no_messages(server, boto):
    seen = []

    def guard(params, **_):
        seen.append(dict(params))
        return {**params, "guardrailConfig": GUARDRAIL}

    boto.meta.events.register("provide-client-params.bedrock-runtime.*", guard)
    message_from(boto, CONVERSE)
    assert seen == [{"modelId": wire.CLAUDE, "messages": []}]
    assert server.requests[-1] == CONVERSE.json(guardrailConfig=GUARDRAIL)


def test_other_calls_are_untouched_even_from_within_a_hook(server, boto):
    def call_once(**_):
        boto.meta.events.unregister("before-parameter-build", call_once)
        call(boto)["stream"].close()

    boto.meta.events.register("before-parameter-build", call_once)
    message_from(boto, CONVERSE)
    call(boto)["stream"].close()
    inner, ours, later = server.requests[-3:]
    assert ours == CONVERSE.json()
    hello = {"messages": [{"role": "user", "content": [{"text": "Hello"}]}]}
    assert json.loads(inner) == json.loads(later) == hello


def test_a_hook_that_wraps_the_stream_sees_its_events(boto):
    seen = []

    def watch(parsed, **_):
        parsed["stream"] = (seen.append(event) or event for event in parsed["stream"])

    boto.meta.events.register("after-call", watch)
    assert message_from(boto, CONVERSE).text == "Hi"
    assert "messageStart" in seen[0]


def test_a_client_for_another_service_is_refused(server):
    with pytest.raises(ec.ArgumentError, match="not for 'bedrock'"):
        ec.send(boto3.client("bedrock", endpoint_url=server.url), CONVERSE)


@pytest.mark.parametrize("api", ["converse", "invoke", "anthropic"])
def test_the_strict_service_accepts_a_tool_loop(api):
    calling = ec.Message.assistant(ec.Reasoning("Hmm"), ec.ToolCall("call_1", "ls", "{}"))
    history = [ec.Message.user("List the files.")]
    with FakeBedrock([calling, "Done."]) as fake:
        client = (
            anthropic.Anthropic(base_url=fake.url) if api == "anthropic" else fake.boto3_client()
        )
        for _ in range(2):
            request = ec.replay(history, api, wire.CLAUDE, tools=[TOOL], max_tokens=99)
            reply = message_from(client, request)
            history += [reply, ec.Message.user(ec.ToolResult("call_1", "a.txt"))]
        client.close()
    assert reply.text == "Done."


PLAIN_FIELDS = [
    {},
    {"thinking": {"type": "adaptive"}, "metadata": {"user_id": "ünï"}, "system": "Be brief."},
    {"extra_headers": {"X-Team": "a", "User-Agent": anthropic.omit}, "extra_query": {"q": "a b"}},
    {"extra_body": {"new": [1], "speed": "fast"}, "speed": "standard"},
    {"temperature": 0, "top_k": None, "extra_body": {"new": 1}},
    {"timeout": 3.5, "thinking": anthropic.omit, "extra_body": None, "container": None},
    {"user_profile_id": "user_1", "workspace_id": "space_1"},
    {"betas": ["one", "two"], "extra_query": {"q": "1"}},
    {"betas": ["one"], "extra_headers": {"anthropic-beta": "two"}},
    {"context_management": {"edits": []}},
]
SDK_FIELDS = [
    {"extra_body": {"max_tokens": 5, "tools": anthropic.omit}},
    {"extra_body": {"invoke": True}},
    {"system": [TextBlock(type="text", text="Be brief.")]},
    {"stop_sequences": {"END"}},
]


def check_against_sdk(server, client, fields):
    is_beta = "betas" in fields or "context_management" in fields
    messages = client.beta.messages if is_beta else client.messages
    message_from(client, ANTHROPIC, **fields)
    ours = last_sent(server)
    messages.create(**ANTHROPIC.params(**fields), stream=True).close()
    assert ours == last_sent(server)


@pytest.mark.parametrize("fields", PLAIN_FIELDS + SDK_FIELDS, ids=str)
def test_anthropic_fields_go_out_as_the_sdk_sends_them(server, claude, fields):
    check_against_sdk(server, claude, fields)


@pytest.mark.parametrize("fields", PLAIN_FIELDS, ids=str)
def test_bedrock_fields_go_out_as_the_sdk_sends_them(server, fields):
    server.play(wire.invoke(*EVENTS))
    with anthropic.AnthropicBedrock(base_url=server.url, **AWS_KEYS) as client:
        check_against_sdk(server, client, fields)


@pytest.mark.parametrize("fields", PLAIN_FIELDS, ids=str)
def test_plain_fields_leave_the_body_encoded(claude, only_bytes, fields):
    assert message_from(claude, ANTHROPIC, **fields).text == "Hi"


def test_a_subclass_takes_the_encoded_body(server, claude, only_bytes):
    class Ours(anthropic.Anthropic):
        pass

    with Ours(base_url=server.url) as client:
        message_from(client.with_options(timeout=5), ANTHROPIC)
    assert server.requests[-1] == ANTHROPIC.json(stream=True)


def test_a_subclass_that_rewrites_the_body_still_does(server, claude):
    class Tagging(anthropic.Anthropic):
        def _prepare_options(self, options):
            options.json_data["metadata"] = {"user_id": "me"}
            return options

    with Tagging(base_url=server.url) as client:
        message_from(client, ANTHROPIC)
    assert last_sent(server)[2]["metadata"] == {"user_id": "me"}


@pytest.mark.parametrize("on_bedrock", [False, True])
def test_middleware_sees_the_messages(server, claude, on_bedrock):
    seen = []

    def watch(request, call_next):
        seen.append(request.json["messages"])
        return call_next(request)

    if on_bedrock:
        server.play(wire.invoke(*EVENTS))
        claude = anthropic.AnthropicBedrock(base_url=server.url, **AWS_KEYS)
    with claude.with_options(middleware=[watch]) as client:
        assert message_from(client, ANTHROPIC).text == "Hi"
    assert seen == [ANTHROPIC.messages]


def test_a_recorded_span_has_the_model_and_the_usage(server, claude):
    attributes = {}

    class Span(trace.NonRecordingSpan):
        set_attribute, set_attributes = attributes.__setitem__, attributes.update

        def is_recording(self):
            return True

    class Tracer(trace.NoOpTracer):
        def start_span(self, name, **options):
            attributes.update(options["attributes"])
            return Span(trace.INVALID_SPAN_CONTEXT)

    class Provider(trace.TracerProvider):
        def get_tracer(self, *_, **__):
            return Tracer()

    tracing = {"tracer_provider": Provider()}
    with anthropic.Anthropic(base_url=server.url, open_telemetry=tracing) as client:
        usage = message_from(client, ANTHROPIC).usage
    assert attributes["gen_ai.request.model"] == MODEL
    assert attributes["gen_ai.usage.output_tokens"] == usage.output_tokens


def test_a_trace_that_is_only_passed_on_keeps_its_header(server, claude):
    parent = trace.NonRecordingSpan(trace.SpanContext(1, 2, is_remote=True))
    with trace.use_span(parent):
        check_against_sdk(server, claude, {})


def test_a_timeout_field_ends_a_stalled_stream(server, claude, gate):
    server.play(gate, content_type=SSE)
    with pytest.raises(anthropic.APITimeoutError):
        message_from(claude, ANTHROPIC, timeout=0.05)


@pytest.mark.parametrize(
    ("fields", "error", "words"),
    [
        ({"nonsense": 1}, TypeError, "unexpected keyword argument 'nonsense'"),
        ({"max_tokens": 5}, ec.ArgumentError, "set twice"),
        ({"messages": []}, ec.ArgumentError, "comes from the history"),
        ({"stream": False}, ec.ArgumentError, "always streams"),
    ],
)
def test_a_bad_anthropic_field_is_refused(server, claude, fields, error, words):
    before = len(server.requests)
    with pytest.raises(error, match=words):
        ec.send(claude, ANTHROPIC, **fields)
    assert len(server.requests) == before


@pytest.mark.parametrize("number", [float("nan"), float("inf")])
def test_a_converse_field_that_is_no_json_number_is_not_sent_as_null(boto, number):
    with pytest.raises(ec.ArgumentError, match="no JSON form"):
        ec.send(boto, CONVERSE, additionalModelRequestFields={"top_k": number})


@pytest.mark.parametrize("number", [float("nan"), float("inf")])
def test_an_anthropic_field_that_is_no_json_number_is_not_sent_as_null(claude, number):
    with pytest.raises(ec.ArgumentError, match="no JSON form"):
        ec.send(claude, ANTHROPIC, extra_body={"weight": number})


def test_keys_that_are_no_strings_go_out_as_the_sdk_sends_them(server, claude):
    message_from(claude, ANTHROPIC, extra_body={"bias": {True: 1, None: 2, 7: 3}})
    assert last_sent(server)[2]["bias"] == {"true": 1, "null": 2, "7": 3}
