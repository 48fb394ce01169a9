"""What `stream` and `read_message` read from. Sources are known by their methods, never imported.

An integration offers the direct path from bytes with a method on its stream's class:
`wire_chunks()` or `async_wire_chunks()`, which gives the whole body from its first byte.
"""

from __future__ import annotations

from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Iterable, Iterator
from io import BytesIO
from types import GeneratorType
from typing import Any

from eventcodec.errors import ArgumentError, excerpt
from eventcodec.framing.decoder import as_bytes

READ_SIZE = 64 * 1024

_IN_MEMORY = (bytes, bytearray, memoryview, list, tuple, BytesIO)
# Claude's events come in either framing. AnthropicBedrock turns frames into SSE for middleware.
_OTHER_FRAMINGS = {
    ("invoke", "text/event-stream"): "anthropic",
    ("anthropic", "application/vnd.amazon.eventstream"): "invoke",
}


def unwrap(source: Any) -> Any:
    """The stream in a boto3 response, or the HTTP response in one of the Anthropic SDK's."""
    if isinstance(source, dict):
        return source.get("stream", source.get("body", source))
    return getattr(source, "http_response", source)


def check_unread(source: Any) -> None:
    """Refuse a botocore stream that has lost its start: the rest could pass for a whole reply."""
    events = getattr(source, "_event_generator", None)
    frame = getattr(events, "gi_frame", None) or getattr(events, "ag_frame", None)
    if frame is not None and frame.f_lineno != frame.f_code.co_firstlineno:
        raise ArgumentError(
            "events have already been taken from this stream; pass it in before iterating, "
            "or accelerate() the client, whose streams keep their start"
        )


def status_of(source: Any) -> int | None:
    """The status, if the source is an HTTP response."""
    status = getattr(source, "status_code", None) or getattr(source, "status", None)
    return status if isinstance(status, int) and hasattr(source, "headers") else None


def holds_connection(source: Any) -> bool:
    """Whether the source is a response, which is of no more use once reading it has failed."""
    is_sdk_stream = hasattr(source, "_raw_stream") or hasattr(source, "response")
    return is_sdk_stream or status_of(source) is not None


def other_framing(source: Any, api: str) -> str | None:
    """The API whose framing a response declares, where it carries the events of `api`."""
    if status_of(source) is None:
        return None
    media_type = source.headers.get("content-type", "").partition(";")[0].strip().lower()
    return _OTHER_FRAMINGS.get((api, media_type))


def items_of(source: Any) -> Iterator[Any]:
    """The chunks or events of a source, as they arrive."""
    items: Iterable[Any]
    if type(source) is list or type(source) is GeneratorType:
        items = source
    elif isinstance(source, (bytes, bytearray, memoryview)):
        body = as_bytes(source)
        items = (body[start : start + READ_SIZE] for start in range(0, len(body), READ_SIZE))
    elif hasattr(type(source), "wire_chunks"):  # A proxy that watches events is not bypassed.
        items = source.wire_chunks()
    elif hasattr(source, "iter_bytes"):
        items = source.iter_bytes()
    elif _reads_asynchronously(source) or (
        isinstance(source, AsyncIterable) and not isinstance(source, Iterator)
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
    if isinstance(source, _IN_MEMORY):
        items = _from_memory(items_of(source))
    elif hasattr(type(source), "async_wire_chunks"):
        items = source.async_wire_chunks()
    elif hasattr(source, "aiter_bytes"):
        items = source.aiter_bytes()
    elif hasattr(source, "release") and hasattr(getattr(source, "content", None), "iter_any"):
        items = source.content.iter_any()  # aiohttp
    elif _reads_asynchronously(source):  # Before iteration, by which such readers give lines.
        items = _read_chunks_asynchronously(getattr(source, "read1", source.read))
    elif isinstance(source, AsyncIterable):
        items = source
    elif hasattr(source, "read") or _is_iterable(source):
        raise ArgumentError("the source would block the event loop; use stream() or read_message()")
    else:
        raise _unusable(source, "an async reader, or an async iterable")
    return aiter(items)


async def aclose(resource: Any) -> None:
    """Close something in whichever way it offers, if any."""
    close = getattr(resource, "aclose", None) or getattr(resource, "close", None)
    if close is not None and isinstance(closing := close(), Awaitable):
        await closing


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
