"""OpenAI's and Google's SDKs: their streams as sources, their errors, and `send` through them."""

import asyncio
import json

import httpx
import httpx2
import openai
import pytest
from google import genai
from google.oauth2.credentials import Credentials

import eventcodec as ec
from eventcodec.testing import Drop, Reply
from tests import gemini_wire, openai_wire
from tests.gemini_wire import GEMINI
from tests.openai_wire import GPT

HISTORY = [ec.Message.user("Hello, wörld")]
LOOPBACK = "http://127.0.0.1:1"  # The mock transports answer first, whatever the address.
BODIES = {
    "responses": openai_wire.responses(
        openai_wire.reasoning_item("e", "Plan"),
        openai_wire.message_item("Hi"),
        openai_wire.call_item("a", '{"q":1}'),
    ),
    "chat": openai_wire.chat(
        {"content": "Hi"}, openai_wire.call_piece(0, "a", "lookup", '{"q":1}'), finish="tool_calls"
    ),
    "gemini": gemini_wire.gemini({"text": "Hi"}, gemini_wire.call("lookup", {"q": 1}, "+/8=")),
}
MODELS = {"responses": GPT, "chat": GPT, "gemini": GEMINI}
each_api = pytest.mark.parametrize("api", BODIES)


class Mock:
    """Makes clients whose every request gets one answer."""

    def __init__(self, api, body=None, status=200):
        self.api, self.requests = api, []
        self._body, self._status = BODIES[api] if body is None else body, status

    def _http(self, library, asynchronous):
        def answer(request):
            self.requests.append(request)
            kind = "text/event-stream" if self._status == 200 else "application/json"
            return library.Response(
                self._status, headers={"content-type": kind}, content=self._body
            )

        kind = library.AsyncClient if asynchronous else library.Client
        return kind(transport=library.MockTransport(answer), trust_env=False)

    def client(self, asynchronous=False, url=LOOPBACK, **options):
        if self.api == "gemini":
            name = "httpx_async_client" if asynchronous else "httpx_client"
            http = {"base_url": url, name: self._http(httpx, asynchronous)}
            client = genai.Client(http_options=http, **{"api_key": "dummy"} | options)
            self._owner = client  # It closes its transports when it is collected.
            return client.aio if asynchronous else client
        kind = openai.AsyncOpenAI if asynchronous else openai.OpenAI
        http = self._http(httpx2, asynchronous)
        return kind(base_url=url, api_key="dummy", http_client=http, max_retries=0)

    def azure(self):
        return openai.AzureOpenAI(
            azure_endpoint=LOOPBACK,
            api_key="dummy",
            api_version="2025-04-01",
            http_client=self._http(httpx2, False),
        )

    def sent(self):
        return json.loads(self.requests[-1].content)

    def sdk_stream(self):
        client = self.client()
        if self.api == "gemini":
            return client.models.generate_content_stream(model=GEMINI, contents="Hi")
        if self.api == "chat":
            return client.chat.completions.create(model=GPT, messages=[], stream=True)
        return client.responses.create(model=GPT, input="Hi", stream=True)


def expected(api, **options):
    return ec.read_message(BODIES[api], api, MODELS[api], **options)


def send(client, request, **fields):
    with ec.send(client, request, **fields) as reply:
        list(reply)
    return reply.message


async def asend(client, request):
    async with ec.asend(client, request) as reply:
        return await reply.finish()


# Sources


@each_api
def test_the_sdks_stream_and_its_events_are_sources(api):
    mock = Mock(api)
    assert ec.read_message(mock.sdk_stream(), api, MODELS[api]) == expected(api)
    assert ec.read_message(list(mock.sdk_stream()), api, MODELS[api]) == expected(api)


@pytest.mark.parametrize("api", ["responses", "chat"])
def test_the_sdks_helpers_and_raw_responses_are_sources(api):
    client = Mock(api).client()
    calls, given = (
        (client.responses, "input") if api == "responses" else (client.chat.completions, "messages")
    )
    with calls.stream(model=GPT, **{given: []}) as helper:
        assert ec.read_message(helper, api, GPT) == expected(api)
    with calls.with_streaming_response.create(model=GPT, stream=True, **{given: []}) as raw:
        assert ec.read_message(raw, api, GPT) == expected(api)


@each_api
def test_a_stream_that_was_partly_read_is_refused(api):
    mock = Mock(api)
    stream = mock.sdk_stream()
    next(stream)
    with pytest.raises(ec.ArgumentError, match="already been taken"):
        ec.read_message(stream, api)


@each_api
def test_a_cut_stream_raises_though_the_sdk_takes_it(api):
    ending = b"\r\n\r\n" if api == "gemini" else b"\n\n"
    mock = Mock(api, ending.join(BODIES[api].split(ending)[: 1 if api == "gemini" else 3]) + ending)
    assert list(mock.sdk_stream())
    with pytest.raises(ec.TruncatedStreamError):
        ec.read_message(mock.sdk_stream(), api)


def test_the_host_that_answered_names_the_server():
    def read(url, **options):
        response = httpx.Response(200, content=BODIES["chat"], request=httpx.Request("POST", url))
        return ec.read_message(response, "chat", **options).origin.server

    assert read("https://api.groq.com/openai/v1/chat/completions") == "groq"
    assert read("https://api.groq.com.example.com/v1") is None
    assert read("https://api.groq.com/v1", server="Proxy") == "proxy"


# Errors

QUOTA = {
    "error": {
        "message": "m",
        "type": "insufficient_quota",
        "param": None,
        "code": "insufficient_quota",
    }
}
EXHAUSTED = {
    "code": 429,
    "message": "m",
    "status": "RESOURCE_EXHAUSTED",
    "details": [{"retryDelay": "7s"}],
}
OVERFLOW = {
    "code": 400,
    "message": "The input exceeds the maximum number of tokens",
    "status": "INVALID_ARGUMENT",
}


@pytest.mark.parametrize(
    ("api", "status", "body", "retryable", "kind"),
    [
        ("chat", 429, QUOTA, False, None),
        ("chat", 429, {"error": {"message": "m", "code": "rate_limit_exceeded"}}, True, None),
        (
            "responses",
            400,
            {"error": {"message": "m", "code": "context_length_exceeded"}},
            False,
            "context_overflow",
        ),
        ("gemini", 429, {"error": EXHAUSTED}, True, None),
        ("gemini", 400, [{"error": OVERFLOW}], False, "context_overflow"),
    ],
)
def test_an_http_error_is_the_clients_own_and_is_understood(api, status, body, retryable, kind):
    mock = Mock(api, json.dumps(body).encode(), status)
    with pytest.raises((openai.APIStatusError, genai.errors.APIError)) as theirs:
        ec.send(mock.client(), ec.replay(HISTORY, api, MODELS[api]))
    with pytest.raises(ec.ServiceError) as ours:
        ec.read_message(httpx.Response(status, json=body), api)
    for error in (theirs.value, ours.value):
        assert ec.is_retryable(error) is retryable
        assert getattr(ec.diagnose(error), "kind", None) == kind
        assert ec.retry_after(error) == (7 if body == {"error": EXHAUSTED} else None)


@each_api
def test_an_error_that_the_sdk_raises_in_mid_stream_is_a_service_error(api):
    error = {"code": 503, "status": "UNAVAILABLE"} if api == "gemini" else {"code": "server_error"}
    mock = Mock(api, openai_wire.data({"error": {**error, "message": "Busy"}}))
    with pytest.raises(ec.ServiceError, match="Busy") as caught:
        ec.read_message((event for event in mock.sdk_stream()), api)
    assert caught.value.retryable


# send


@each_api
@pytest.mark.parametrize("asynchronous", [False, True])
def test_send_posts_the_request_and_fills_in_the_origin(api, asynchronous):
    mock = Mock(api)
    tool = ec.Tool("lookup", "Looks up", {"properties": {"snake_case": {"type": "string"}}})
    request = ec.replay(HISTORY, api, MODELS[api], system="Be brief.", tools=[tool], max_tokens=99)
    client = mock.client(asynchronous)
    message = asyncio.run(asend(client, request)) if asynchronous else send(client, request)
    assert message == expected(api, server="google" if api == "gemini" else "openai")
    ours, sent = (ec.parse_request(body, api, None) for body in (request.json(), mock.sent()))
    assert (sent.history, sent.options) == (ours.history, ours.options)
    assert mock.requests[0].headers.get("authorization", "Bearer dummy") == "Bearer dummy"


@each_api
def test_params_are_what_the_sdk_takes(api):
    mock = Mock(api)
    history = [*HISTORY, expected(api)]
    history.append(ec.Message.user(ec.ToolResult(history[1].tool_calls[0].id, "ok")))
    request = ec.replay(
        history, api, MODELS[api], system="Be brief.", tools=[ec.Tool("lookup")], tool_choice="auto"
    )
    client = mock.client()
    if api == "gemini":
        list(client.models.generate_content_stream(**request.params()))
    else:
        calls = client.responses if api == "responses" else client.chat.completions
        calls.create(**request.params(stream=True)).close()
    ours, sent = (ec.parse_request(body, api, None) for body in (request.json(), mock.sent()))
    assert (sent.history, sent.options) == (ours.history, ours.options)


def test_chat_is_asked_for_usage_unless_the_server_refuses_that():
    mock = Mock("chat")
    send(
        mock.client(),
        ec.replay(HISTORY, "chat", GPT),
        stream_options={"include_obfuscation": False},
    )
    assert mock.sent()["stream_options"] == {"include_usage": True, "include_obfuscation": False}
    send(mock.client(), ec.replay(HISTORY, "chat", "mistral-small-latest"))
    assert "stream_options" not in mock.sent()


def test_further_fields_are_in_the_sdks_spelling():
    mock = Mock("responses")
    fields = {"reasoning": {"effort": "low"}, "extra_body": {"k": 1}, "extra_headers": {"X-K": "v"}}
    send(mock.client(), ec.replay(HISTORY, "responses", GPT), **fields)
    assert (mock.sent()["reasoning"], mock.sent()["k"]) == ({"effort": "low"}, 1)
    assert mock.requests[0].headers["x-k"] == "v"
    mock = Mock("gemini")
    config = genai.types.GenerateContentConfig(seed=4, http_options={"headers": {"X-K": "v"}})
    send(mock.client(), ec.replay(HISTORY, "gemini", GEMINI, max_tokens=9), config=config)
    assert mock.sent()["generationConfig"] == {"maxOutputTokens": 9, "seed": 4}
    assert mock.requests[0].headers["x-k"] == "v"


def test_azure_gets_its_deployment_in_the_path():
    mock = Mock("chat")
    message = send(mock.azure(), ec.replay(HISTORY, "chat", "my-deployment", server="azure"))
    assert mock.requests[0].url.path == "/openai/deployments/my-deployment/chat/completions"
    assert message.origin == ec.Origin("chat", "my-deployment", "openai", "azure")


def test_googles_client_gets_the_contents_as_they_are_already_encoded():
    mock, request = Mock("gemini"), ec.replay(HISTORY, "gemini", GEMINI)
    send(mock.client(), request)
    assert mock.requests[0].content.endswith(request.json().removeprefix(b"{"))


def test_googles_extra_body_may_add_a_member_or_replace_the_contents():
    mock, request = Mock("gemini"), ec.replay(HISTORY, "gemini", GEMINI)
    for extra in ({"k": 1}, {"contents": [{"parts": [{"text": "Other"}]}]}):
        send(mock.client(), request, config={"http_options": {"extra_body": extra}})
        assert mock.sent().items() >= ({"contents": request.messages} | extra).items()


@pytest.mark.parametrize("asynchronous", [False, True])
def test_vertex_gets_the_contents_from_a_client_with_credentials(asynchronous):
    mock, request = Mock("gemini"), ec.replay(HISTORY, "gemini", GEMINI, server="vertex")
    account = {"project": "p", "location": "global", "credentials": Credentials("dummy")}
    client = mock.client(asynchronous, vertexai=True, api_key=None, **account)
    message = asyncio.run(asend(client, request)) if asynchronous else send(client, request)
    assert message == expected("gemini", server="vertex")
    assert mock.sent()["contents"] == request.messages


def test_parts_that_googles_sdk_does_not_know_come_and_go():
    part = {"futurePart": {"k": 1}, "thoughtSignature": "c2ln"}
    mock = Mock("gemini", gemini_wire.gemini(part, {"text": "Hi"}))
    reply = send(mock.client(), ec.replay(HISTORY, "gemini", GEMINI))
    send(mock.client(), ec.replay([*HISTORY, reply, *HISTORY], "gemini", GEMINI))
    assert mock.sent()["contents"][1]["parts"] == [part, {"text": "Hi"}]


@pytest.mark.parametrize(
    ("api", "make", "server"),
    [
        ("chat", Mock.azure, "azure"),
        ("responses", lambda mock: mock.client(url="https://openrouter.ai/api/v1"), "openrouter"),
        ("gemini", lambda mock: mock.client(vertexai=True), "vertex"),
    ],
)
def test_a_request_for_another_server_is_not_sent(api, make, server):
    mock = Mock(api)
    with pytest.raises(ec.ArgumentError, match=f"server='{server}'"):
        ec.send(make(mock), ec.replay(HISTORY, api, MODELS[api]))
    assert not mock.requests


@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize("azure", [False, True])
def test_a_lost_connection_is_the_sdks_own_error(fake_service, asynchronous, azure):
    fake_service.queue(Reply("Once upon a time. " * 9, Drop()))
    request = ec.replay(HISTORY, "chat", GPT, server="azure" if azure else None)
    kind = getattr(openai, "Async" * asynchronous + "Azure" * azure + "OpenAI")
    place = (
        {"azure_endpoint": fake_service.url, "api_version": "1"}
        if azure
        else {"base_url": fake_service.url}
    )

    async def asend():
        async with kind(api_key="dummy", **place) as client, ec.asend(client, request) as reply:
            await reply.finish()

    with pytest.raises(openai.APIConnectionError) as caught:
        asyncio.run(asend()) if asynchronous else send(kind(api_key="dummy", **place), request)
    assert caught.value.partial.text.startswith("Once") and ec.is_retryable(caught.value)


def test_a_client_of_the_wrong_kind_is_refused():
    with pytest.raises(ec.ArgumentError, match="'responses' or 'chat'"):
        ec.send(Mock("chat").client(), ec.replay(HISTORY, "gemini", GEMINI))
    with pytest.raises(ec.ArgumentError, match=r"client\.aio"):
        ec.asend(Mock("gemini").client(), ec.replay(HISTORY, "gemini", GEMINI))


def test_the_chat_helper_shows_the_end_of_a_reply_that_has_no_finish_reason():
    body = openai_wire.chat({"content": "Hi"}, finish=None)
    with Mock("chat", body).client().chat.completions.stream(model=GPT, messages=[]) as helper:
        assert ec.read_message(helper, "chat", GPT) == ec.read_message(body, "chat", GPT)


def test_stream_options_of_none_are_not_sent():
    mock = Mock("chat")
    ec.send(mock.client(), ec.replay(HISTORY, "chat", GPT), stream_options=None).finish()
    assert "stream_options" not in mock.sent()


def test_finish_reads_what_is_left_of_a_reply():
    with ec.stream(BODIES["chat"], "chat", GPT) as reply:
        next(reply)
        assert reply.finish() == expected("chat")
    assert asyncio.run(ec.astream(BODIES["chat"], "chat", GPT).finish()) == expected("chat")


def test_a_flat_error_before_the_end_of_a_chat_stream_is_raised():
    error = b'data: {"object":"error","message":"boom","type":"InternalServerError","code":500}\n\n'
    body = openai_wire.chat({"content": "Hi"}, finish=None)
    with pytest.raises(ec.ServiceError, match="boom"):
        ec.read_message(body.replace(b"data: [DONE]", error + b"data: [DONE]"), "chat", GPT)
