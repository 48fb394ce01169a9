import asyncio

import aiohttp
import pytest
from aiobotocore.eventstream import AioEventStream
from aiobotocore.httpxsession import HttpxSession
from botocore.exceptions import EventStreamError

import eventcodec as ec
from eventcodec.integrations.boto import accelerate
from tests import wire
from tests.corpus import recordings
from tests.integrations.loopback import DROP, call, stream_in
from tests.wire import CLAUDE, START, delta

HI = delta(0, text="Hi")
REST = wire.event("futureEvent", {}) + wire.redacted(1, b"\x00\xff") + wire.ending()
THROTTLED = wire.exception("throttlingException", "Slow down")


@pytest.fixture(params=[{}, {"http_session_cls": HttpxSession}], ids=["aiohttp", "httpx"])
def run(server, request):
    """Runs a coroutine function on an accelerated client."""

    async def main(program):
        async with server.aioboto(**request.param) as client:
            return await program(accelerate(client))

    return lambda program: asyncio.run(main(program))


async def events_of(client, api="converse"):
    return [event async for event in stream_in(await call(client, api))]


@pytest.mark.parametrize("folder", [*recordings("converse"), *recordings("invoke")])
def test_recordings_give_stock_events(server, folder):
    async def main():
        async with server.aioboto() as stock, server.aioboto() as fast:
            accelerate(fast)
            for path in sorted(folder.glob("*.bin")):
                server.play(path.read_bytes())
                expected = await events_of(stock, folder.name)
                assert repr(await events_of(fast, folder.name)) == repr(expected), path.name

    asyncio.run(main())


def test_events_come_as_they_arrive_and_a_second_loop_resumes(server, stock, run, gate):
    async def program(client):
        stream = (await call(client))["stream"]
        assert isinstance(stream, AioEventStream)
        events = [await anext(aiter(stream)), await anext(aiter(stream))]
        gate.set()
        return events + [event async for event in stream]

    server.play(START + HI, gate, delta(0, future=1), REST)
    assert run(program) == list(call(stock)["stream"])


@pytest.mark.parametrize(
    ("last", "ours"),
    [(THROTTLED, ec.ServiceError), (b"", ec.TruncatedStreamError)],
    ids=["e1", "c1"],
)
def test_errors_are_botocores_and_ours(server, run, last, ours):
    server.play(START, HI, last)
    with pytest.raises(EventStreamError) as caught:
        run(events_of)
    assert isinstance(caught.value, ours)


def test_connections_return_to_the_pool(server, run):
    async def program(client):
        for _ in range(2):
            await events_of(client)
            async with ec.astream(await call(client), "converse", CLAUDE) as reply:
                assert [each async for each in reply]

    server.play(START, HI, REST)
    before = server.connections
    run(program)
    assert server.connections == before + 1


def test_the_direct_path_keeps_everything_even_after_events_were_taken(server, run):
    async def program(client):
        response = await call(client)
        await anext(aiter(response["stream"]))
        return await ec.aread_message(response, "converse", CLAUDE)

    server.play(START + HI[:20], HI[20:], REST)
    assert run(program) == ec.read_message(START + HI + REST, "converse", CLAUDE)


def test_cancellation_leaves_a_snapshot_and_closes_the_response(server, run, gate):
    async def program(client):
        response = await call(client)
        reply = ec.astream(response, "converse", CLAUDE)
        while not isinstance(await anext(reply), ec.TextDelta):
            pass
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(anext(reply), 0.01)
        raw = response["stream"]._raw_stream
        assert raw.closed if isinstance(raw, aiohttp.ClientResponse) else raw.is_closed
        return reply.snapshot()

    server.play(START + HI, gate, REST)
    snapshot = run(program)
    assert (snapshot.text, snapshot.complete) == ("Hi", False)


def test_close_and_a_dropped_connection_behave_as_stock(server, gate):
    async def main():
        async with server.aioboto() as client:
            server.play(START, gate, REST)
            stream = (await call(accelerate(client)))["stream"]
            await anext(aiter(stream))
            stream.close()
            assert stream._raw_stream.closed
            assert [event async for event in stream] == []
            server.play(START, DROP)
            with pytest.raises(aiohttp.ClientPayloadError):
                await events_of(client)

    asyncio.run(main())


def test_a_stock_response_is_a_source(server):
    async def main():
        async with server.aioboto() as client:
            response = await call(client)
            with pytest.raises(ec.ArgumentError, match="astream"):
                ec.stream(response, "converse", CLAUDE)
            await anext(aiter(response["stream"]))
            with pytest.raises(ec.ArgumentError, match="already been taken"):
                ec.astream(response, "converse", CLAUDE)
            return await ec.aread_message(await call(client), "converse", CLAUDE)

    server.play(START, HI, wire.ending())
    assert asyncio.run(main()).text == "Hi"
    server.play(START, HI, THROTTLED)
    with pytest.raises(ec.ServiceError, match="Slow down") as caught:
        asyncio.run(main())
    assert caught.value.partial.text == "Hi"
    assert type(caught.value.__cause__) is EventStreamError
