"""What can be read, and what is said about the rest."""

import asyncio
import io

import pytest

import eventcodec as ec
from tests import wire
from tests.wire import CLAUDE

BODY = wire.converse(wire.text(0, "Hi", "x" * 70_000), wire.redacted(1, b"\x00\xff"))
EVENTS = list(ec.EventDecoder("converse").feed(BODY))


def read(source):
    return ec.read_message(source, "converse", CLAUDE)


def aread(source):
    return asyncio.run(ec.aread_message(source, "converse", CLAUDE))


def reused_buffer():
    buffer = bytearray()
    for start in range(0, len(BODY), 100):
        buffer[:] = BODY[start : start + 100]
        yield buffer


class AsyncFile:
    def __init__(self):
        self.file = io.BytesIO(BODY)

    async def read(self, size):
        return self.file.read(size)


class AsyncChunks:
    async def __aiter__(self):
        for chunk in reused_buffer():
            yield chunk


IN_MEMORY = {
    "bytearray": lambda: bytearray(BODY),
    "memoryview": lambda: memoryview(BODY),
    "BytesIO": lambda: io.BytesIO(BODY),
    "chunks": lambda: [BODY[:5], b"", BODY[5:]],
    "events": lambda: EVENTS,
    "response": lambda: {"ResponseMetadata": {}, "stream": EVENTS},
}


@pytest.mark.parametrize("make", [*IN_MEMORY.values(), reused_buffer], ids=[*IN_MEMORY, "buffer"])
def test_sources_agree(make):
    message = read(make())
    assert message == read(BODY)
    assert message.content == (ec.Text("Hi" + "x" * 70_000), ec.RedactedReasoning(b"\x00\xff"))


@pytest.mark.parametrize(
    "make", [*IN_MEMORY.values(), AsyncFile, AsyncChunks], ids=[*IN_MEMORY, "file", "iterable"]
)
def test_async_sources_agree(make):
    assert aread(make()) == read(BODY)


def test_a_stream_reader_is_not_read_by_lines():
    async def main():
        reader = asyncio.StreamReader()  # Its iterator refuses a line as long as the one in BODY.
        reader.feed_data(BODY)
        reader.feed_eof()
        return await ec.aread_message(reader, "converse", CLAUDE)

    assert asyncio.run(main()) == read(BODY)


@pytest.mark.parametrize("buffering", [0, -1])
def test_a_file_stays_open_whatever_happens(tmp_path, buffering):
    path = tmp_path / "reply.bin"
    path.write_bytes(BODY)
    with open(path, "rb", buffering=buffering) as file:
        assert read(file) == read(BODY)
        with pytest.raises(ec.TruncatedStreamError):
            read(file)
        assert not file.closed


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("reply.bin", "not 'reply.bin'"),
        (None, "not None"),
        ({"output": {}}, "parse_response"),
        (io.StringIO("event: ping"), "read it as bytes"),
        (AsyncFile(), "astream"),
        (AsyncChunks(), "astream"),
    ],
)
def test_an_unusable_source_is_named(source, advice):
    with pytest.raises(ec.ArgumentError, match=advice):
        read(source)


def test_a_source_that_would_block_the_loop_is_refused(tmp_path):
    with open(tmp_path / "reply.bin", "w+b") as file:
        for source in (file, reused_buffer()):
            with pytest.raises(ec.ArgumentError, match="block the event loop"):
                aread(source)


def test_a_call_that_was_not_awaited_is_named():
    pending = AsyncFile().read(1)
    with pytest.raises(ec.ArgumentError, match="await it first"):
        aread(pending)
    pending.close()


def test_the_direct_path_is_taken_unless_a_proxy_watches_the_events():
    class Direct:
        def wire_chunks(self):
            return [BODY]

    class Proxy:
        def __getattr__(self, name):
            return getattr(Direct(), name)

        def __iter__(self):
            yield from EVENTS
            seen.append("all")

    seen = []
    assert read(Direct()) == read(Proxy()) == read(BODY)
    assert seen == ["all"]
