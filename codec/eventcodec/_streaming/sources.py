"""What `stream` and `read_message` read from. Sources are known by their methods, never imported.

An integration offers the direct path from bytes with a method on its stream's class:
`wire_chunks()` or `async_wire_chunks()`, which gives the whole body from its first byte.
"""

from __future__ import annotations

import os
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Iterable, Iterator
from io import BytesIO
from types import AsyncGeneratorType, GeneratorType
from typing import Any

from eventcodec._framing.decoder import as_bytes
from eventcodec.errors import ArgumentError, excerpt

READ_SIZE = 64 * 1024

# The files whose generators are an SDK's stream itself.
_SDK_GENERATORS = tuple(
    [
        f"{os.sep}{package}{os.sep}{file}"
        for package, file in (
            ("genai", "models.py"),
            ("genai", "chats.py"),
            ("openai", "_streaming.py"),
        )
    ]
)
_IN_MEMORY = (bytes, bytearray, memoryview, list, tuple, BytesIO)


def unwrap(source: Any) -> Any:
    """The stream in a boto3 response, or the HTTP response in another SDK's."""
    if isinstance(source, dict):
        return source.get("stream", source.get("body", source))
    events = getattr(source, "_raw_stream", source)  # OpenAI's helpers wrap its plain stream.
    if type(events).__module__ == "openai" and type(events).__name__ in ("Stream", "AsyncStream"):
        check_unread(source)
        check_unread(events)
        return events.response  # Its events hide the end of the stream, and are slow to make.
    return getattr(source, "http_response", source)


def check_unread(source: Any) -> None:
    """Refuse an SDK's stream that has lost its start, which would pass for the service's fault."""
    if (events := _sdk_events(source)) is None:
        return
    frame = events.gi_frame if type(events) is GeneratorType else events.ag_frame
    if frame is None or frame.f_lineno != frame.f_code.co_firstlineno:
        raise ArgumentError(
            "events have already been taken from this stream; pass it in before iterating, "
            "and take deltas from stream() or astream()"
        )


def _sdk_events(source: Any) -> Any:
    """The generator behind an SDK's stream, which may be made only on first use."""
    if _is_generator(source):
        code = source.gi_code if type(source) is GeneratorType else source.ag_code
        file = code.co_filename
        return source if file.endswith(_SDK_GENERATORS) else None
    events = getattr(source, "_event_generator", None)
    if events is None and (hasattr(source, "response") or hasattr(source, "_raw_stream")):
        events = getattr(source, "__dict__", {}).get("_iterator")
    return events if _is_generator(events) else None


def _is_generator(value: object) -> bool:
    return type(value) is GeneratorType or type(value) is AsyncGeneratorType


def status_of(source: Any) -> int | None:
    """The status, if the source is an HTTP response."""
    status = getattr(source, "status_code", None) or getattr(source, "status", None)
    return status if isinstance(status, int) and hasattr(source, "headers") else None


def host_of(source: Any) -> str | None:
    """The host that answered, if the source is an HTTP response or an SDK's stream of one."""
    response = unwrap(source)
    try:
        url = getattr(getattr(response, "_response", response), "url", None)
        if url is None:
            return None
        from urllib.parse import urlsplit  # Slow to import.

        return urlsplit(str(url)).hostname
    except (RuntimeError, ValueError):  # An httpx response that was made by hand has no request.
        return None


def holds_connection(source: Any) -> bool:
    """Whether the source is a response, which is of no more use once reading it has failed."""
    is_sdk_stream = hasattr(source, "_raw_stream") or hasattr(source, "response")
    return is_sdk_stream or status_of(source) is not None


def media_type_of(response: Any) -> str:
    content_type: str = response.headers.get("content-type", "")
    return content_type.partition(";")[0].strip().lower()


def items_of(source: Any) -> Iterator[Any]:
    """The chunks or events of a source, as they arrive."""
    items: Iterable[Any]
    if type(source) is list or type(source) is GeneratorType:
        items = source
    elif isinstance(source, (bytes, bytearray, memoryview)):
        items = _read_chunks(BytesIO(as_bytes(source)).read)
    elif hasattr(type(source), "wire_chunks"):  # A proxy that watches events is not bypassed.
        items = source.wire_chunks()
    elif hasattr(source, "iter_bytes") and _body_is(Iterable, source):
        items = source.iter_bytes()
    elif (
        hasattr(source, "aiter_bytes")
        or _reads_asynchronously(source)
        or (isinstance(source, AsyncIterable) and not isinstance(source, Iterator))
    ):
        raise ArgumentError("the source is asynchronous; use astream() or aread_message()")
    elif hasattr(source, "read"):
        items = _read_chunks(getattr(source, "read1", source.read))
    elif _is_iterable(source):
        items = source
    else:
        raise _unusable(source, "a binary file, or an iterable")
    return iter(items)


def async_items_of(source: Any) -> AsyncIterator[Any]:
    """The chunks or events of an asynchronous source, as they arrive."""
    items: AsyncIterable[Any]
    if type(source) is AsyncGeneratorType:
        items = source
    elif isinstance(source, _IN_MEMORY):
        items = _from_memory(items_of(source))
    elif hasattr(type(source), "async_wire_chunks"):
        items = source.async_wire_chunks()
    elif hasattr(source, "aiter_bytes") and _body_is(AsyncIterable, source):
        items = source.aiter_bytes()
    elif hasattr(source, "release") and hasattr(getattr(source, "content", None), "iter_any"):
        items = _aiohttp_chunks(source)
    elif _reads_asynchronously(source):  # Before iteration, by which such readers give lines.
        items = _read_chunks_asynchronously(getattr(source, "read1", source.read))
    elif isinstance(source, AsyncIterable):
        items = source
    elif hasattr(source, "read") or _is_iterable(source):
        raise ArgumentError("the source would block the event loop; use stream() or read_message()")
    else:
        raise _unusable(source, "an async reader, or an async iterable")
    return aiter(items)


def closable(items: Any, source: Any, with_source: bool) -> Iterator[Any]:
    """The iterator that we opened, then the source, less any that would raise if closed now."""
    if items is not source and _may_close(items):
        yield items
    if with_source and _may_close(source):
        yield source


def _may_close(resource: Any) -> bool:
    # Another thread or task may be waiting in a generator. An httpx response that has been read
    # suits either kind of reader, but only its own kind may close it.
    return not (
        getattr(resource, "gi_running", None) is True
        or getattr(resource, "ag_running", None) is True
        or getattr(resource, "is_closed", None) is True
    )


async def aclose(resource: Any) -> None:
    """Close something in whichever way it offers, if any."""
    close = getattr(resource, "aclose", None) or getattr(resource, "close", None)
    if close is not None and hasattr(closing := close(), "__await__"):
        await closing


def _body_is(kind: type, response: Any) -> bool:
    """An httpx response has the methods of both kinds, but only one works until it is read."""
    body = getattr(response, "stream", None)
    return body is None or getattr(response, "is_closed", True) or isinstance(body, kind)


def _is_iterable(source: object) -> bool:
    return isinstance(source, Iterable) and not isinstance(source, str | dict)


def _reads_asynchronously(source: Any) -> bool:
    if not hasattr(source, "read"):
        return False
    from inspect import iscoroutinefunction  # Slow to import.

    return iscoroutinefunction(source.read)


def _read_chunks(read: Any) -> Iterator[Any]:
    while chunk := read(READ_SIZE):
        yield chunk


async def _read_chunks_asynchronously(read: Any) -> AsyncIterator[Any]:
    while chunk := await read(READ_SIZE):
        yield chunk


async def _aiohttp_chunks(response: Any) -> AsyncIterator[bytes]:
    content = response.content
    if content.at_eof():
        yield await response.read()  # It keeps a body that has been read.
        return
    try:
        while chunk := await content.readany():
            yield chunk
    except Exception:
        # aiohttp raises a failure ahead of the bytes that came before it, and hides those.
        yield b"".join(getattr(content, "_buffer", ()))
        raise


async def _from_memory(items: Iterator[Any]) -> AsyncIterator[Any]:
    for item in items:
        yield item


def _unusable(source: object, kinds: str) -> ArgumentError:
    advice = ""
    if isinstance(source, dict):
        advice = "; a whole reply goes to parse_response()"
    elif isinstance(source, Awaitable):
        advice = "; await it first"
    elif hasattr(source, "__enter__") or hasattr(source, "__aenter__"):
        advice = "; enter it first, in a `with` statement"
    return ArgumentError(
        f"a source is bytes, a streaming response, {kinds} of chunks or events, "
        f"not {excerpt(source)}{advice}"
    )
