"""What `send` and `asend` do through every client, and what they refuse."""

import asyncio
import hashlib
import json
import subprocess
import sys
from contextlib import AsyncExitStack, asynccontextmanager
from functools import wraps
from urllib.parse import urljoin

import anthropic
import boto3
import botocore.exceptions
import pytest
from aiobotocore.config import AioConfig
from aiobotocore.httpxsession import HttpxSession
from aiobotocore.session import get_session
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials

import eventcodec as ec
from eventcodec.integrations.boto import accelerate
from tests import wire
from tests.integrations.loopback import DROP, FRAMES, SSE, Server

HISTORY = [ec.Message.user("Hello, wörld")]
PIECES = [{"type": "text_delta", "text": piece} for piece in ("Hi", " there")]
EVENTS = wire.claude_events(wire.claude_block(0, {"type": "text", "text": ""}, *PIECES))
OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}
THROTTLED = wire.exception("throttlingException", "Busy")
# For each API: the reply up to its first text, the rest of it, and an error event.
CONVERSE_START = wire.START + wire.delta(0, text="Hi")
CONVERSE_REST = wire.delta(0, text=" there") + wire.block_stop(0) + wire.ending()
REPLIES = {
    "converse": (CONVERSE_START, CONVERSE_REST, THROTTLED),
    "invoke": (wire.invoke(*EVENTS[:3]), wire.invoke(*EVENTS[3:]), THROTTLED),
    "anthropic": (wire.sse(*EVENTS[:3]), wire.sse(*EVENTS[3:]), wire.sse(OVERLOADED)),
}
AWS_KEYS = {"aws_access_key": "dummy", "aws_secret_key": "dummy", "aws_region": "us-east-1"}
SESSION, ASYNC_SESSION = boto3.Session(), get_session()


class Boto:
    credential = ("Authorization", "AWS4-HMAC-SHA256 Credential=dummy/")
    refusal = botocore.exceptions.ClientError
    timeout = botocore.exceptions.ReadTimeoutError

    def __init__(self, api, asynchronous, accelerated=False, **config):
        self.api = self.framing = api
        self.asynchronous, self.accelerated, self.config = asynchronous, accelerated, config

    async def open(self, stack, url, retries, timeout):
        attempts = {"total_max_attempts": retries + 1, "mode": "legacy"}
        settings = {"retries": attempts, "read_timeout": timeout, "proxies": {}, **self.config}
        if self.asynchronous:
            config = AioConfig(**settings)
            opening = ASYNC_SESSION.create_client(
                "bedrock-runtime", endpoint_url=url, config=config
            )
            client = await stack.enter_async_context(opening)
        else:
            client = SESSION.client("bedrock-runtime", endpoint_url=url, config=Config(**settings))
            stack.callback(client.close)
        return accelerate(client) if self.accelerated else client


class Claude:
    api = "anthropic"
    refusal = anthropic.BadRequestError
    timeout = anthropic.APITimeoutError

    def __init__(self, name, asynchronous, credential, framing="anthropic", **keys):
        self.kind = getattr(anthropic, "Async" * asynchronous + name)
        self.asynchronous, self.credential, self.framing = asynchronous, credential, framing
        self.keys = keys

    async def open(self, stack, url, retries, timeout):
        client = self.kind(base_url=url, timeout=timeout, **self.keys)
        (stack.push_async_callback if self.asynchronous else stack.callback)(client.close)
        return client.with_options(max_retries=retries)


def all_kinds():
    signed, bearer = Boto.credential, ("Authorization", "Bearer dummy")
    google = {"access_token": "dummy", "region": "us-east5", "project_id": "dummy"}
    cloud = {"token_provider": lambda: "dummy", "workspace_id": "dummy"}
    claudes = {
        "Anthropic": {"credential": bearer, "api_key": "dummy"},
        "AnthropicBedrock": {"credential": signed, "framing": "invoke", **AWS_KEYS},
        "AnthropicBedrockMantle": {"credential": signed, **AWS_KEYS},
        "AnthropicAWS": {"credential": signed, "workspace_id": "dummy", **AWS_KEYS},
        "AnthropicVertex": {"credential": bearer, **google},
        "AnthropicGoogleCloud": {"credential": bearer, **cloud},
        "AnthropicFoundry": {"credential": ("X-Api-Key", "dummy"), "api_key": "dummy"},
    }
    for asynchronous in (False, True):
        for name, keys in claudes.items():
            yield "Async" * asynchronous + name, Claude(name, asynchronous, **keys)
        for api in ("converse", "invoke"):
            name = f"{'aiobotocore' if asynchronous else 'boto3'}-{api}"
            yield name, Boto(api, asynchronous)
            yield f"{name}-accelerated", Boto(api, asynchronous, accelerated=True)
    yield "aiobotocore-httpx", Boto("converse", True, http_session_cls=HttpxSession)


KINDS = dict(all_kinds())


class Line:
    """One client and its server, with the same asynchronous face for both kinds of client."""

    def __init__(self, kind, server, stack):
        self.kind, self.server, self.stack = kind, server, stack
        self.start, self.rest, self.error = REPLIES[kind.framing]
        self.request = ec.replay(HISTORY, kind.api, wire.CLAUDE, max_tokens=99)

    async def connect(self, retries=0, timeout=5):
        self.client = await self.kind.open(self.stack, self.server.url, retries, timeout)

    def play(self, *steps, **options):
        media_type = SSE if self.kind.framing == "anthropic" else FRAMES
        self.server.play(*steps or (self.start, self.rest), content_type=media_type, **options)

    @asynccontextmanager
    async def send(self, **fields):
        if self.kind.asynchronous:
            async with ec.asend(self.client, self.request, **fields) as self.reply:
                yield self.reply
        else:
            with ec.send(self.client, self.request, **fields) as self.reply:
                yield asynchronously(self.reply)

    async def message(self, **fields):
        async with self.send(**fields) as deltas:
            self.deltas = [delta async for delta in deltas]
        return self.reply.message


async def asynchronously(reply):
    for delta in reply:
        yield delta


async def first_text(deltas):
    async for delta in deltas:
        if type(delta) is ec.TextDelta:
            return delta.text
    return None


def through(names):
    def decorate(test):
        @pytest.mark.parametrize("line", names)
        @wraps(test)
        def run(line, server, **fixtures):
            async def main():
                async with AsyncExitStack() as stack:
                    opened = Line(KINDS[line], server, stack)
                    await opened.connect()
                    opened.play()
                    await test(opened, server, **fixtures)

            asyncio.run(main())

        return run

    return decorate


every_client = through(KINDS)
every_async_client = through([name for name, kind in KINDS.items() if kind.asynchronous])


def check_credential(kind, server, position):
    (path, headers), body = server.heads[position], server.requests[position]
    name, start = kind.credential
    assert headers[name].startswith(start)
    if start.startswith("AWS4"):
        scope, names, signature = (part.split("=")[1] for part in headers[name].split(", "))
        signed = {name: headers[name] for name in names.split(";")}
        request = AWSRequest("POST", urljoin(server.url, path), signed, body)
        request.context["timestamp"] = headers["X-Amz-Date"]
        signer = SigV4Auth(Credentials("dummy", "dummy"), scope.split("/")[3], "us-east-1")
        canonical = signer.canonical_request(request)
        assert canonical.endswith(hashlib.sha256(body).hexdigest())
        assert signer.signature(signer.string_to_sign(request, canonical), request) == signature


@every_client
async def test_the_reply_is_what_stream_gives(line, server):
    start, rest, _ = REPLIES[line.kind.api]
    expected = ec.stream([start, rest], line.kind.api, wire.CLAUDE)
    deltas = list(expected)
    assert await line.message() == expected.message
    assert line.deltas == deltas
    assert json.loads(server.requests[-1])["messages"] == line.request.messages


@every_client
async def test_the_origin_has_the_vendor_that_an_arn_hides(line, server):
    arn = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc"
    line.request = ec.replay(HISTORY, line.kind.api, arn, vendor="anthropic", max_tokens=99)
    origin = (await line.message()).origin
    assert (origin.api, origin.model, origin.vendor) == (line.kind.api, arn, "anthropic")


@every_client
async def test_a_retry_sends_the_same_body_with_good_credentials(line, server):
    await line.connect(retries=1)
    server.fail_first(503, {"retry-after-ms": "1"})
    before = len(server.requests)
    assert (await line.message()).text == "Hi there"
    first, second = server.requests[before:]
    assert first == second
    assert json.loads(second)["messages"] == line.request.messages
    check_credential(line.kind, server, -2)
    check_credential(line.kind, server, -1)


@every_client
async def test_an_http_error_is_the_clients_own(line, server):
    server.fail_first(400, {"x-amzn-errortype": "ValidationException"})
    with pytest.raises(line.kind.refusal, match="No"):
        await line.message()


@every_client
async def test_the_clients_timeout_ends_a_wait_for_the_response(line, server):
    # The kernel accepts the connection, and nothing answers.
    with Server() as line.server:
        await line.connect(timeout=0.05)
        with pytest.raises(line.kind.timeout):
            await line.message()


@every_client
async def test_the_clients_timeout_ends_a_stalled_stream(line, server, gate):
    await line.connect(timeout=0.3)
    line.play(line.start, gate, line.rest)
    with pytest.raises(Exception) as caught:
        await line.message()
    assert "Timeout" in type(caught.value).__name__
    assert caught.value.partial.text == "Hi"


@every_client
async def test_an_error_event_has_the_message_so_far(line, server):
    line.play(line.start, line.error)
    with pytest.raises(ec.ServiceError, match="Busy") as caught:
        await line.message()
    assert (caught.value.partial.text, caught.value.retryable) == ("Hi", True)


@every_client
async def test_a_stream_that_ends_early_is_no_success(line, server):
    line.play(line.start)
    with pytest.raises(ec.TruncatedStreamError) as caught:
        await line.message()
    assert caught.value.partial.text == "Hi"


@every_client
async def test_a_dropped_connection_has_the_message_so_far(line, server):
    line.play(line.start, DROP)
    with pytest.raises(Exception) as caught:  # Each HTTP library has its own.
        await line.message()
    assert caught.value.partial.text == "Hi"


@pytest.mark.parametrize("chunked", [True, False])
@every_client
async def test_leaving_the_block_early_releases_the_connection(line, server, gate, chunked):
    line.play(line.start, gate, line.rest, chunked=chunked)
    async with line.send() as deltas:
        assert await first_text(deltas) == "Hi"
    assert await asyncio.to_thread(server.sees_hang_up)
    assert line.reply.snapshot().text == "Hi"


@every_client
async def test_a_reply_that_is_never_read_is_released_and_has_no_message(line, server, gate):
    line.play(line.start, gate, line.rest)
    async with line.send():
        with pytest.raises(ec.TruncatedStreamError):
            line.reply.message  # noqa: B018
    assert await asyncio.to_thread(server.sees_hang_up)


@every_async_client
async def test_cancellation_releases_the_connection(line, server, gate):
    line.play(line.start, gate, line.rest)
    started = asyncio.Event()

    async def read():
        async with line.send() as deltas:
            async for _ in deltas:
                started.set()

    task = asyncio.create_task(read())
    await started.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert await asyncio.to_thread(server.sees_hang_up)


@every_async_client
async def test_cancellation_before_the_response_releases_the_connection(line, server):
    with Server() as line.server:
        await line.connect()
        task = asyncio.create_task(line.message())
        connection, _ = await asyncio.to_thread(line.server.get_request)
        with connection:
            connection.settimeout(5)
            assert await asyncio.to_thread(connection.recv, 4) == b"POST"
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            while await asyncio.to_thread(connection.recv, 65536):
                pass


@every_client
async def test_whole_replies_share_a_connection(line, server):
    await line.message()
    await line.message()
    assert server.sockets[-1] is server.sockets[-2]


@every_client
async def test_concurrent_calls_each_send_their_own_request(line, server):
    texts = [f"Call {number}" for number in range(8)]
    requests = [
        ec.replay([ec.Message.user(text)], line.kind.api, wire.CLAUDE, max_tokens=9)
        for text in texts
    ]

    def in_thread(request):
        with ec.send(line.client, request) as reply:
            list(reply)

    async def call(request):
        if not line.kind.asynchronous:
            return await asyncio.to_thread(in_thread, request)
        async with ec.asend(line.client, request) as reply:
            return [delta async for delta in reply]

    await asyncio.gather(*map(call, requests))
    sent = [json.loads(body)["messages"][0]["content"][0]["text"] for body in server.requests[-8:]]
    assert sorted(sent) == texts


@every_client
async def test_the_model_may_be_a_field_but_must_be_given_once(line, server):
    model = {"model" if line.kind.api == "anthropic" else "modelId": wire.CLAUDE}
    with pytest.raises(ec.ArgumentError, match="set twice"):
        await line.message(**model)
    line.request = ec.replay(HISTORY, line.kind.api, None, max_tokens=99)
    with pytest.raises(ec.ArgumentError, match="no model"):
        await line.message()
    assert (await line.message(**model)).origin.model == wire.CLAUDE


@through([name for name, kind in KINDS.items() if kind.api != "converse"])
async def test_max_tokens_may_be_a_field_but_must_be_given(line, server):
    line.request = ec.replay(HISTORY, line.kind.api, wire.CLAUDE)
    before = len(server.requests)
    with pytest.raises(ec.ArgumentError, match="needs max_tokens"):
        await line.message()
    await line.message(max_tokens=7)
    assert [json.loads(body)["max_tokens"] for body in server.requests[before:]] == [7]


@every_client
async def test_mistaken_arguments_are_refused_before_anything_is_sent(line, server):
    right, wrong = (ec.asend, ec.send) if line.kind.asynchronous else (ec.send, ec.asend)
    other = "converse" if line.kind.api == "anthropic" else "anthropic"
    before = len(server.requests)
    with pytest.raises(ec.ArgumentError, match=rf"use {right.__name__}\(\)"):
        wrong(line.client, line.request)
    with pytest.raises(ec.ArgumentError, match=f"not for '{other}'"):
        right(line.client, ec.replay(HISTORY, other, wire.CLAUDE, max_tokens=9))
    with pytest.raises(ec.ArgumentError, match="one that replay"):
        right(line.client, line.request.params())
    assert len(server.requests) == before


@pytest.mark.parametrize("send", [ec.send, ec.asend])
def test_what_is_no_client_is_refused(send, server):
    request = ec.replay(HISTORY, "converse", wire.CLAUDE)
    with anthropic.Anthropic(base_url=server.url) as client:
        for thing in (None, "client", SESSION, client.messages, anthropic.Anthropic):
            with pytest.raises(ec.ArgumentError, match="a client is one of"):
                send(thing, request)


@pytest.mark.parametrize(
    ("api", "make", "absent"),
    [
        ("converse", "boto3.client('bedrock-runtime', endpoint_url=url)", "anthropic"),
        ("anthropic", "anthropic.Anthropic(base_url=url)", "botocore"),
    ],
)
def test_sending_imports_no_other_sdk(server, api, make, absent):
    server.play(*REPLIES[api][:2], content_type=SSE if api == "anthropic" else FRAMES)
    program = f"""
import sys, eventcodec as ec
url, send = {server.url!r}, ec.send
assert not {{"botocore", "anthropic"}} & sys.modules.keys()
import {make.partition(".")[0]}
with send({make}, ec.replay([ec.Message.user("Hi")], {api!r}, "m", max_tokens=9)) as reply:
    list(reply)
assert not {{{absent!r}, "aiobotocore"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
