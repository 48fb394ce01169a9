"""Real clients at the fake service, and replies that are paced, dropped or computed."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import IncompleteRead

import anthropic
import openai
import pytest
from botocore.exceptions import HTTPClientError
from google import genai
from google.oauth2.credentials import Credentials
from urllib3.exceptions import ProtocolError

import eventcodec as ec
from eventcodec.testing import (
    Cut,
    Drop,
    FakeBedrock,
    FakeService,
    HttpError,
    Reply,
    encode_events,
)
from eventcodec.testing.pytest_plugin import fake_bedrock, fake_service  # noqa: F401
from tests.testing.bodies import CLAUDE, connect, post

# ruff: noqa: F811

KEY = "dummy-secret"
ASKED = [{"role": "user", "content": "q"}]
ORPHAN = [{"role": "tool", "tool_call_id": "a", "content": "42"}]
ASK = {"model": "claude-opus-5", "max_tokens": 9, "messages": ASKED}
LONG = "word " * 100
TEXT = {"role": "user", "content": [{"text": "q"}]}
AN_HOUR = 3600


def openai_client(url):
    return openai.OpenAI(base_url=url, api_key=KEY, max_retries=0)


def anthropic_client(fake, retries=0):
    return anthropic.Anthropic(base_url=fake.url, api_key=KEY, max_retries=retries)


def seen(fake):
    assert KEY not in repr(fake.requests)
    return [(r.api, r.model, r.server, r.streaming) for r in fake.requests]


@pytest.mark.parametrize("suffix", ["", "/v1", "/openai/v1"])
def test_openai_reaches_both_of_its_apis(fake_service, suffix):
    fake_service.queue(HttpError(429, "Slow down"), HttpError(400, code="context_length_exceeded"))
    with openai_client(fake_service.url + suffix) as client:
        with pytest.raises(openai.NotFoundError, match="Items are not persisted"):
            client.responses.create(model="gpt-5", input=[{"id": "rs_1"}], store=False)
        with pytest.raises(openai.RateLimitError, match="Slow down") as limited:
            client.responses.create(model="gpt-5", input="q", stream=True)
        with pytest.raises(openai.BadRequestError) as overflowed:
            client.chat.completions.create(model="deepseek/r1", messages=ASKED)
    assert limited.value.code == "rate_limit_exceeded"
    assert overflowed.value.code == "context_length_exceeded"
    assert seen(fake_service) == [
        ("responses", "gpt-5", "openai", False),
        ("responses", "gpt-5", "openai", True),
        ("chat", "deepseek/r1", None, False),
    ]


@pytest.mark.parametrize("deployment", [None, "mine"])
def test_azure_is_known_by_its_paths(fake_service, deployment):
    fake_service.answer_with(lambda request: HttpError(500))
    where = {"azure_endpoint": fake_service.url, "azure_deployment": deployment}
    with openai.AzureOpenAI(api_key=KEY, api_version="v", max_retries=0, **where) as client:
        with pytest.raises(openai.BadRequestError) as rejected:
            client.chat.completions.create(model="mine", messages=ORPHAN)
        with pytest.raises(openai.InternalServerError):
            client.responses.create(model="mine", input="q")
    assert rejected.value.param == "messages[0].role"
    assert seen(fake_service) == [(api, "mine", "azure", False) for api in ("chat", "responses")]


@pytest.mark.parametrize(
    ("server", "message_in"),
    [
        ("mistral", lambda body: body["message"]),
        ("cerebras", lambda body: body["message"]),
        ("groq", lambda body: body["error"]["message"]),
        ("google", lambda body: body[0]["error"]["message"]),
        ("openrouter", lambda b: json.loads(b["error"]["metadata"]["raw"])["error"]["message"]),
    ],
)
def test_a_base_url_chooses_the_server_and_its_error_body(fake_service, server, message_in):
    client = openai_client(fake_service.url_for(server))
    with client, pytest.raises(openai.BadRequestError) as rejected:
        client.chat.completions.create(model="gpt-5", messages=ORPHAN)
    assert seen(fake_service) == [("chat", "gpt-5", server, False)]
    assert message_in(rejected.value.response.json()) == fake_service.requests[0].rejection


def test_a_servers_name_cannot_change_the_address(fake_service):
    with pytest.raises(ec.ArgumentError, match="server must be a name"):
        fake_service.url_for("a/../b?")


def genai_client(fake, server, **options):
    options["base_url"] = fake.url
    if server == "google":
        return genai.Client(vertexai=False, api_key=KEY, http_options=options)
    where = {"project": "p", "location": "global", "credentials": Credentials(KEY)}
    return genai.Client(vertexai=True, http_options=options, **where)


@pytest.mark.parametrize("server", ["google", "vertex"])
def test_google_genai_reaches_both_of_its_servers(fake_service, server):
    fake_service.queue(HttpError(429))
    forged = {"role": "model", "parts": [{"text": "x", "thought_signature": b"forged"}]}
    with genai_client(fake_service, server) as client:
        with pytest.raises(genai.errors.ClientError, match=r"INVALID_ARGUMENT.*hought signature"):
            client.models.generate_content(model="gemini-3-pro", contents=["q", forged, "q"])
        with pytest.raises(genai.errors.ClientError, match="RESOURCE_EXHAUSTED"):
            list(client.models.generate_content_stream(model="gemini-3-pro", contents="q"))
    assert seen(fake_service) == [("gemini", "gemini-3-pro", server, s) for s in (False, True)]


@pytest.mark.parametrize(("version", "fragment"), [("v1", 'name "id"'), ("v1beta1", "Accepted")])
def test_only_vertex_v1_refuses_call_ids(fake_service, version, fragment):
    fake_service.queue(HttpError(429, "Accepted"))
    function = {"name": "f", "id": "a"}
    contents = [
        "q",
        {"role": "model", "parts": [{"function_call": function}]},
        {"role": "user", "parts": [{"function_response": {**function, "response": {}}}]},
    ]
    client = genai_client(fake_service, "vertex", api_version=version)
    with client, pytest.raises(genai.errors.ClientError, match=fragment):
        client.models.generate_content(model="gemini-2.5-pro", contents=contents)


def test_a_key_in_the_query_is_neither_recorded_nor_echoed(fake_service):
    path = "/v1beta/models/gemini-3-pro:streamGenerateContent"
    post(fake_service, f"{path}?key={KEY}&alt=sse", {})
    assert fake_service.requests[0].path == f"{path}?alt=sse"
    status, body = post(fake_service, f"/v1beta/files?key={KEY}", {})
    assert (status, body["error"]["message"]) == (404, "FakeService does not serve /v1beta/files")


@pytest.mark.parametrize("fault", [None, Cut()])
def test_gemini_streams_an_array_unless_asked_for_events(fault):
    def fetch(query):
        with FakeService(Reply(LONG, fault), strict=False) as fake, closing(connect(fake)) as http:
            http.request("POST", f"/v1beta/models/m:streamGenerateContent{query}", "{}")
            return http.getresponse().read()

    events = [json.loads(event) for event in fetch("?alt=sse").split(b"data:")[1:]]
    assert len(events) > 9
    assert json.loads(fetch("") + (b"]" if fault else b"")) == events


def test_a_paced_reply_waits_between_its_events(fake_bedrock, monkeypatch):
    waits = []
    monkeypatch.setattr(fake_bedrock._server.stopping, "wait", waits.append)
    fake_bedrock.queue(Reply(LONG, delay=7), Reply(LONG, delay=8))
    client = fake_bedrock.boto3_client()
    events = list(client.converse_stream(modelId=CLAUDE, messages=[TEXT])["stream"])
    client.converse(modelId=CLAUDE, messages=[TEXT])
    assert waits == [0, *[7] * (len(events) - 1), 8]


@pytest.mark.parametrize("delay", [-1, "1", float("nan"), float("inf")])
def test_a_delay_is_a_number_of_seconds(delay):
    with pytest.raises(ec.ArgumentError, match="delay must be"):
        Reply("x", delay=delay)


def join_threads_since(earlier):
    for thread in set(threading.enumerate()) - earlier:
        thread.join(10)
        assert not thread.is_alive()


def test_a_client_may_hang_up_on_a_paced_reply(fake_service, capfd):
    fake_service.queue(Reply(LONG * 100, delay=0.01), "next")
    earlier = set(threading.enumerate())
    with anthropic_client(fake_service) as client:
        with client.messages.stream(**ASK) as stream:
            assert next(iter(stream.text_stream))
        assert client.messages.create(**ASK).content[0].text == "next"
    join_threads_since(earlier)
    assert capfd.readouterr().err == ""


def test_closing_the_fake_ends_a_paced_reply(capfd):
    earlier = set(threading.enumerate())
    with FakeService(Reply(LONG, delay=AN_HOUR)) as fake:
        connection = connect(fake)
        connection.request("POST", "/v1/messages", json.dumps({**ASK, "stream": True}))
        response = connection.getresponse()
        assert response.readline() == b"event: message_start\n"
    with pytest.raises(IncompleteRead):
        response.read()
    connection.close()
    join_threads_since(earlier)
    assert capfd.readouterr().err == ""


def test_boto3_gets_the_events_before_a_drop_and_then_fails(fake_bedrock):
    fake_bedrock.queue(Reply(LONG, Drop(3)), Reply(LONG, Drop()), "again")
    client, ask, events = fake_bedrock.boto3_client(), {"modelId": CLAUDE, "messages": [TEXT]}, []
    with pytest.raises(ProtocolError):
        events.extend(client.converse_stream(**ask)["stream"])
    assert len(events) == 3
    with pytest.raises(HTTPClientError):
        client.converse(**ask)
    assert ec.parse_response(client.converse(**ask), "converse", CLAUDE).text == "again"


@pytest.mark.parametrize("mid_event", [False, True])
def test_a_drop_is_a_retryable_failure_that_keeps_the_partial_reply(fake_service, mid_event):
    fake_service.queue(Reply(LONG, Drop(mid_event=mid_event)))
    with anthropic_client(fake_service) as client:
        reply = ec.stream(client.messages.create(stream=True, **ASK), "anthropic")
        with pytest.raises(anthropic.APIConnectionError) as dropped:
            list(reply)
    assert ec.is_retryable(dropped.value)
    assert 0 < len(reply.snapshot().text) < len(LONG)


def test_the_anthropic_sdk_retries_a_dropped_whole_reply(fake_service):
    fake_service.queue(Reply(LONG, Drop()), "again")
    with anthropic_client(fake_service, retries=1) as client:
        assert client.messages.create(**ASK).content[0].text == "again"


def test_bytes_alone_have_no_socket_to_drop():
    with pytest.raises(ec.ArgumentError, match="fault must be"):
        encode_events("x", "anthropic", fault=Drop())


def echo(request):
    return request.body["messages"][-1]["content"].upper()


def say(fake, text):
    body = post(fake, "/v1/messages", {**ASK, "messages": [{"role": "user", "content": text}]})[1]
    return body["content"][0]["text"] if "content" in body else body["error"]["message"]


def test_a_function_in_the_script_answers_once():
    with FakeService([echo, lambda request: HttpError(429, request.model)]) as fake:
        assert [say(fake, "a"), say(fake, "b")] == ["A", "claude-opus-5"]
        assert say(fake, "c").startswith("FakeService cannot play its script: no reply is left")


def test_a_function_as_the_script_answers_all_that_is_not_queued():
    with FakeBedrock(echo) as fake:
        fake.queue("queued")
        assert [say(fake, text) for text in "abc"] == ["queued", "B", "C"]


@pytest.mark.parametrize(
    ("function", "fragment"),
    [(lambda request: request.body["absent"], "KeyError('absent')"), (lambda _: None, "not None")],
)
def test_a_faulty_function_is_reported_to_the_client(function, fragment, capfd):
    with FakeBedrock(function) as fake:
        message = say(fake, "a")
    assert message.startswith("FakeBedrock cannot play its script") and fragment in message
    assert capfd.readouterr().err == ""


def test_a_function_that_waits_does_not_hold_up_other_requests():
    both = threading.Barrier(2, timeout=10)
    with FakeService(lambda _: str(both.wait())) as fake, ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(lambda text: say(fake, text), "ab")) == ["0", "1"]
