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


def test_an_endless_error_body_is_not_awaited(server, gate):
    server.play(b"x" * 2**21, gate, status=500)
    with pytest.raises(ec.ServiceError, match="HTTP 500"):
        with_httpx(server.url, "converse")


def test_a_dropped_connection_passes_through(server):
    server.play(START, HI, DROP)
    with pytest.raises(httpx.RemoteProtocolError):
        with_httpx(server.url, "converse")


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
