"""What `stream` and `read_message` read from."""

from __future__ import annotations

from collections.abc import AsyncIterable, AsyncIterator, Iterator
from typing import Any

from eventcodec.apis.anthropic.errors import anthropic_error
from eventcodec.errors import ArgumentError, ServiceError, excerpt
from eventcodec.framing.aws_errors import aws_error
from eventcodec.framing.decoder import as_bytes

_READ_SIZE = 64 * 1024


def items_of(source: Any) -> Iterator[Any]:
    """The chunks or events of a source, as they arrive."""
    if isinstance(source, bytes | bytearray | memoryview):
        body = as_bytes(source)
        return (body[start : start + _READ_SIZE] for start in range(0, len(body), _READ_SIZE))
    if hasattr(source, "read"):
        return _read_chunks(getattr(source, "read1", source.read))
    if isinstance(source, str | dict) or not hasattr(source, "__iter__"):
        raise ArgumentError(
            "a source is bytes, a binary file, or an iterable of chunks or events, "
            f"not {excerpt(source)}"
        )
    items: Iterator[Any] = iter(source)
    return items


def _read_chunks(read: Any) -> Iterator[Any]:
    while chunk := read(_READ_SIZE):
        yield chunk


def async_items_of(source: Any) -> AsyncIterator[Any]:
    """The chunks or events of an asynchronous source, as they arrive."""
    if isinstance(source, AsyncIterable):
        return aiter(source)
    if isinstance(source, bytes | bytearray | memoryview | list | tuple):
        return _from_memory(items_of(source))
    raise ArgumentError(
        f"an async source is bytes or an async iterable of chunks or events, not {excerpt(source)}"
    )


async def _from_memory(items: Iterator[Any]) -> AsyncIterator[Any]:
    for item in items:
        yield item


def as_service_error(error: Exception) -> ServiceError | None:
    """The service's own error, where an SDK has already raised it in its way."""
    response = getattr(error, "response", None)
    if isinstance(response, dict) and isinstance(fields := response.get("Error"), dict):
        return aws_error(str(fields.get("Code") or "error"), fields)
    body = getattr(error, "body", None)
    if isinstance(body, dict) and "error" in body:
        return anthropic_error(body)
    return None
