"""The Anthropic SDK's responses and streams as sources."""

import asyncio

import anthropic
import pytest

import eventcodec as ec
from tests import wire
from tests.integrations.loopback import DROP, FRAMES, SSE

MODEL = "claude-opus-4-6"
REQUEST = {"model": MODEL, "max_tokens": 99, "messages": [{"role": "user", "content": "Hello"}]}
EVENTS = wire.claude_events(
    wire.claude_block(0, {"type": "text", "text": ""}, {"type": "text_delta", "text": "Hi"}),
    wire.claude_block(
        1,
        {"type": "thinking", "thinking": "", "signature": ""},
        {"type": "thinking_delta", "thinking": "Hmm"},
        {"type": "signature_delta", "signature": "c2ln"},
    ),
    wire.claude_block(
        2,
        {"type": "tool_use", "id": "toolu_1", "name": "lookup", "input": {}},
        {"type": "input_json_delta", "partial_json": '{"q": 1}'},
    ),
    stop="tool_use",
)
OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}


def direct(server, kind=anthropic.Anthropic):
    return kind(base_url=server.url, max_retries=0)


def bedrock(server, **options):
    keys = {"aws_access_key": "dummy", "aws_secret_key": "dummy", "aws_region": "us-east-1"}
    return anthropic.AnthropicBedrock(base_url=server.url, max_retries=0, **keys, **options)


def pass_on(request, call_next):
    return call_next(request)


def raw(client, api):
    with client.messages.with_streaming_response.create(**REQUEST, stream=True) as response:
        return ec.read_message(response, api)


def events(client, api):
    return ec.read_message(client.messages.create(**REQUEST, stream=True), api)


def helper(client, api):
    with client.messages.stream(**REQUEST) as stream:
        return ec.read_message(stream, api)


@pytest.mark.parametrize("read", [raw, events, helper])
def test_each_source_gives_the_message_in_the_bytes(server, read):
    server.play(wire.sse(*EVENTS), content_type=SSE)
    assert read(direct(server), "anthropic") == ec.read_message(wire.sse(*EVENTS), "anthropic")


def test_each_async_source_gives_the_message_in_the_bytes(server):
    async def main():
        async with direct(server, anthropic.AsyncAnthropic) as client:
            messages = client.messages
            async with messages.with_streaming_response.create(**REQUEST, stream=True) as response:
                first = await ec.aread_message(response, "anthropic")
            async with messages.stream(**REQUEST) as stream:
                second = await ec.aread_message(stream, "anthropic")
            stream = await messages.create(**REQUEST, stream=True)
            return [first, second, await ec.aread_message(stream, "anthropic")]

    server.play(wire.sse(*EVENTS), content_type=SSE)
    assert asyncio.run(main()) == [ec.read_message(wire.sse(*EVENTS), "anthropic")] * 3


@pytest.mark.parametrize("api", ["invoke", "anthropic"])
def test_bedrock_gives_one_message_in_either_framing(server, api):
    server.play(wire.invoke(*EVENTS))
    expected = ec.read_message(EVENTS, api)
    framings = []
    for middleware in ([], [pass_on]):
        client = bedrock(server, middleware=middleware)
        with client.messages.with_streaming_response.create(**REQUEST, stream=True) as response:
            framings.append(response.headers["content-type"])
            reply = ec.stream(response, api)
            assert list(reply) == list(ec.stream(EVENTS, api))
            assert reply.message == expected
        assert events(client, api) == expected
    assert framings == [FRAMES, "text/event-stream"]


@pytest.mark.parametrize("read", [raw, events, helper])
def test_an_error_event_has_the_partial_message(server, read):
    server.play(wire.sse(*EVENTS[:3], OVERLOADED), content_type=SSE)
    with pytest.raises(ec.ServiceError, match="overloaded_error: Overloaded") as caught:
        read(direct(server), "anthropic")
    error = caught.value
    assert (error.partial.text, error.retryable, error.status) == ("Hi", True, None)
    assert isinstance(error.__cause__, anthropic.APIStatusError) == (read is not raw)


@pytest.mark.parametrize("api", ["invoke", "anthropic"])
@pytest.mark.parametrize("middleware", [[], [pass_on]])
@pytest.mark.parametrize("read", [raw, events])
def test_bedrocks_throttling_is_retryable(server, read, api, middleware):
    server.play(wire.invoke(*EVENTS[:3]) + wire.exception("throttlingException", "Slow down"))
    with pytest.raises(ec.ServiceError, match="throttlingException: Slow down") as caught:
        read(bedrock(server, middleware=middleware), api)
    assert (caught.value.partial.text, caught.value.retryable) == ("Hi", True)


@pytest.mark.parametrize("read", [raw, events, helper])
def test_a_cut_stream_raises(server, read):
    server.play(wire.sse(*EVENTS[:-1]), content_type=SSE)
    with pytest.raises(ec.TruncatedStreamError):
        read(direct(server), "anthropic")


def test_an_http_error_raised_inside_a_source_keeps_its_status(server):
    def source():
        yield from direct(server).messages.create(**REQUEST, stream=True)

    server.play(wire.to_json(OVERLOADED), status=529, content_type="application/json")
    with pytest.raises(ec.ServiceError, match="overloaded_error") as caught:
        ec.read_message(source(), "anthropic")
    assert caught.value.status == 529


def test_a_manager_that_was_not_entered_is_named(server):
    with pytest.raises(ec.ArgumentError, match="enter it first"):
        ec.read_message(direct(server).messages.stream(**REQUEST), "anthropic")


@pytest.mark.parametrize("taken", [1, 3, 99])
def test_a_stream_whose_start_is_gone_is_refused(server, taken):
    server.play(wire.sse(*EVENTS), content_type=SSE)
    messages = direct(server).messages
    for opening in (messages.create(**REQUEST, stream=True), messages.stream(**REQUEST)):
        with opening as stream:
            list(zip(range(taken), stream, strict=False))
            with pytest.raises(ec.ArgumentError, match="already been taken"):
                ec.read_message(stream, "anthropic")


def test_an_async_stream_whose_start_is_gone_is_refused(server):
    async def main():
        async with direct(server, anthropic.AsyncAnthropic) as client:
            created = await client.messages.create(**REQUEST, stream=True)
            for opening in (created, client.messages.stream(**REQUEST)):
                async with opening as stream:
                    await anext(stream)
                    with pytest.raises(ec.ArgumentError, match="already been taken"):
                        await ec.aread_message(stream, "anthropic")

    server.play(wire.sse(*EVENTS), content_type=SSE)
    asyncio.run(main())


@pytest.mark.parametrize("read", [raw, events, helper])
def test_a_flat_error_event_is_the_services_error(server, read):
    flat = b"event: error\ndata: %s\n\n" % wire.to_json(OVERLOADED["error"])
    server.play(wire.sse(*EVENTS[:3]), flat, content_type=SSE)
    with pytest.raises(ec.ServiceError, match="overloaded_error: Overloaded") as caught:
        read(direct(server), "anthropic")
    assert (caught.value.retryable, caught.value.partial.text) == (True, "Hi")


@pytest.mark.parametrize("read", [raw, events, helper])
def test_a_dropped_connection_loses_nothing_that_arrived(server, read):
    server.play(wire.sse(*EVENTS[:3]), DROP, content_type=SSE)
    with pytest.raises(anthropic.APIConnectionError) as caught:
        read(direct(server), "anthropic")
    assert caught.value.partial.text == "Hi"
    server.play(wire.sse(*EVENTS), DROP, content_type=SSE)
    assert read(direct(server), "anthropic").tool_calls[0].runnable
