"""httpx and aiohttp responses as sources."""

import asyncio

import aiohttp
import httpx
import pytest

import eventcodec as ec
from tests import wire
from tests.integrations.loopback import DROP, FRAMES, SSE
from tests.wire import CLAUDE, START, delta

HI = delta(0, text="Hi")
EVENTS = wire.claude_events(
    wire.claude_block(0, {"type": "text", "text": ""}, {"type": "text_delta", "text": "Hi"})
)


def with_httpx(url, api):
    with httpx.stream("POST", url, content=b"{}", trust_env=False) as response:
        return ec.read_message(response, api, CLAUDE)


def with_buffered_httpx(url, api):
    return ec.read_message(httpx.post(url, content=b"{}", trust_env=False), api, CLAUDE)


def with_async_httpx(url, api):
    async def main():
        async with (
            httpx.AsyncClient(trust_env=False) as client,
            client.stream("POST", url, content=b"{}") as response,
        ):
            return await ec.aread_message(response, api, CLAUDE)

    return asyncio.run(main())


def with_aiohttp(url, api):
    async def main():
        async with aiohttp.ClientSession() as client, client.post(url, data=b"{}") as response:
            return await ec.aread_message(response, api, CLAUDE)

    return asyncio.run(main())


def with_buffered_async_httpx(url, api):
    async def main():
        async with httpx.AsyncClient(trust_env=False) as client:
            return await client.post(url, content=b"{}")

    with ec.stream(asyncio.run(main()), api, CLAUDE) as reply:
        list(reply)
    return reply.message


def with_buffered_aiohttp(url, api):
    async def main():
        async with aiohttp.ClientSession() as client, client.post(url, data=b"{}") as response:
            await response.read()
            return await ec.aread_message(response, api, CLAUDE)

    return asyncio.run(main())


each_client = pytest.mark.parametrize(
    "read",
    [
        with_httpx,
        with_buffered_httpx,
        with_async_httpx,
        with_buffered_async_httpx,
        with_aiohttp,
        with_buffered_aiohttp,
    ],
)


@each_client
def test_a_response_gives_the_message_in_its_bytes(server, read):
    for api, body, content_type in [
        ("converse", START + HI + wire.ending(), FRAMES),
        ("anthropic", wire.sse(*EVENTS), SSE),
    ]:
        server.play(body[:50], body[50:], content_type=content_type)
        assert read(server.url, api) == ec.read_message(body, api, CLAUDE)


REFUSALS = {
    "aws": (
        429,
        {"x-amzn-ErrorType": "ThrottlingException:http://example.com/coral/"},
        b'{"message":"Too many tokens"}',
        ("ThrottlingException", "Too many tokens", True),
    ),
    "aws type in the body": (
        403,
        {},
        b'{"__type":"com.amazon#AccessDeniedException","Message":"No"}',
        ("AccessDeniedException", "No", False),
    ),
    "anthropic": (
        400,
        {},
        b'{"type":"error","error":{"type":"invalid_request_error","message":"Bad"}}',
        ("invalid_request_error", "Bad", False),
    ),
    "proxy": (502, {}, b"<html>Bad gateway</html>", ("HTTP 502", "<html>Bad gateway</html>", True)),
    "redirect": (307, {}, b"", ("HTTP 307", "", False)),
}


@pytest.mark.parametrize("read", [with_httpx, with_async_httpx])
@pytest.mark.parametrize("name", REFUSALS)
def test_an_error_status_gives_the_services_error(server, read, name):
    status, headers, body, expected = REFUSALS[name]
    server.play(body[:9], body[9:], status=status, headers=headers, content_type="text/plain")
    with pytest.raises(ec.ServiceError) as caught:
        read(server.url, "converse")
    error = caught.value
    assert (error.code, error.message, error.retryable) == expected
    assert error.status == status
    assert (error.partial.content, error.partial.complete) == ((), False)


def anthropic_body(kind, **members):
    return wire.to_json({"type": "error", "error": {"type": kind, "message": "No", **members}})


SPEND_CAP = {"details": {"error_code": "enforced_spend_limit_reached"}}


@pytest.mark.parametrize(
    ("status", "headers", "body", "retryable", "retry_after"),
    [
        (429, {"Retry-After": "7"}, anthropic_body("rate_limit_error"), True, 7),
        (429, {"retry-after-ms": "250", "retry-after": "1"}, b"", True, 0.25),
        (503, {"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}, b"", True, 0),
        (503, {"Retry-After": "nan"}, b"", True, None),
        (503, {"Retry-After": "soon"}, b"[" * 9999, True, None),
        (429, {}, anthropic_body("rate_limit_error", **SPEND_CAP), False, None),
        (500, {"x-should-retry": "false"}, anthropic_body("api_error"), False, None),
        (400, {"x-should-retry": "true"}, anthropic_body("invalid_request_error"), True, None),
        (409, {}, anthropic_body("conflict_error"), True, None),
        (409, {"x-amzn-ErrorType": "ConflictException"}, b"{}", False, None),
    ],
    ids=lambda value: str(value) if type(value) is int else "",
)
def test_whether_and_when_to_retry(server, status, headers, body, retryable, retry_after):
    server.play(body, status=status, headers=headers)
    with pytest.raises(ec.ServiceError) as caught:
        with_httpx(server.url, "anthropic")
    assert (caught.value.retryable, caught.value.retry_after) == (retryable, retry_after)


def test_an_endless_error_body_is_not_awaited(server, gate):
    server.play(b"x" * 2**21, gate, status=500)
    with pytest.raises(ec.ServiceError, match="HTTP 500"):
        with_httpx(server.url, "converse")


def with_aiohttp_after_the_drop(url, api):
    async def main():
        async with aiohttp.ClientSession() as client, client.post(url, data=b"{}") as response:
            while response.content.exception() is None:
                await asyncio.sleep(0.001)
            return await ec.aread_message(response, api, CLAUDE)

    return asyncio.run(main())


@pytest.mark.parametrize(
    "read", [with_httpx, with_async_httpx, with_aiohttp, with_aiohttp_after_the_drop]
)
def test_a_dropped_connection_loses_nothing_that_arrived(server, read):
    server.play(START, HI, DROP)
    with pytest.raises((httpx.RemoteProtocolError, aiohttp.ClientPayloadError)) as caught:
        read(server.url, "converse")
    assert (caught.value.partial.text, caught.value.partial.complete) == ("Hi", False)
    server.play(START, HI, wire.ending(), DROP)
    assert read(server.url, "converse").complete


def test_deltas_come_as_they_arrive_and_leaving_closes_the_response(server, gate):
    server.play(START, HI, gate)
    with httpx.stream("POST", server.url, content=b"{}", trust_env=False) as response:
        with ec.stream(response, "converse", CLAUDE) as reply:
            assert next(d for d in reply if isinstance(d, ec.TextDelta)).text == "Hi"
        assert response.is_closed


def test_the_wrong_kind_of_reader_is_named_and_takes_nothing(server):
    async def main():
        with httpx.stream("POST", server.url, content=b"{}", trust_env=False) as response:
            with pytest.raises(ec.ArgumentError, match="would block"):
                await ec.aread_message(response, "converse", CLAUDE)
            assert ec.read_message(response, "converse", CLAUDE).text == "Hi"
        async with (
            httpx.AsyncClient(trust_env=False) as client,
            client.stream("POST", server.url, content=b"{}") as response,
        ):
            with pytest.raises(ec.ArgumentError, match="is asynchronous"):
                ec.read_message(response, "converse", CLAUDE)
            assert (await ec.aread_message(response, "converse", CLAUDE)).text == "Hi"

    server.play(START + HI + wire.ending())
    asyncio.run(main())
