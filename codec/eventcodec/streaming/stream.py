"""Reading a source, synchronously or not. These loops only wait, and close."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, Self

from eventcodec.builder.deltas import Delta
from eventcodec.limits import DEFAULT_LIMITS, Limits
from eventcodec.message import Message
from eventcodec.streaming.builder import BuilderCore
from eventcodec.streaming.origin import UNSTATED, Model
from eventcodec.streaming.reading import Reading
from eventcodec.streaming.sources import (
    aclose,
    async_items_of,
    closable,
    holds_connection,
    items_of,
)

_END = object()


class StreamCore(Reading):
    def __init__(self, source: Any, builder: BuilderCore, api: str, limits: Limits) -> None:
        Reading.__init__(self, source, builder, api, limits)
        self._items: Any = items_of(self._source)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Delta:
        while (delta := self._next_ready()) is None:
            if self._ended:
                self._raise_failure()
                raise StopIteration
            try:
                item = next(self._items, _END)
                if item is _END:
                    self._end()
                elif not self._ended:
                    self._take(item)
            except BaseException as error:
                self._fail(error)
                with suppress(Exception):  # It would hide the failure, or the whole reply.
                    self._release(holds_connection(self._source))
                if not isinstance(error, Exception):
                    raise
        return delta

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop reading, and close the source."""
        self._abandon()
        self._release(True)

    def _release(self, with_source: bool) -> None:
        for resource in closable(self._items, self._source, with_source):
            if hasattr(resource, "close"):
                resource.close()


class AsyncStreamCore(Reading):
    def __init__(self, source: Any, builder: BuilderCore, api: str, limits: Limits) -> None:
        Reading.__init__(self, source, builder, api, limits)
        self._items: Any = async_items_of(self._source)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Delta:
        while (delta := self._next_ready()) is None:
            if self._ended:
                self._raise_failure()
                raise StopAsyncIteration
            try:
                try:
                    item = await self._items.__anext__()
                except StopAsyncIteration:
                    self._end()
                else:
                    if not self._ended:
                        self._take(item)
            except GeneratorExit:  # The coroutine is being dropped, and may await nothing.
                raise
            except BaseException as error:
                self._fail(error)
                with suppress(Exception):
                    await self._release(holds_connection(self._source))
                if not isinstance(error, Exception):
                    raise
        return delta

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        """Stop reading, and close the source."""
        self._abandon()
        await self._release(True)

    async def _release(self, with_source: bool) -> None:
        for resource in closable(self._items, self._source, with_source):
            await aclose(resource)


class MessageStream(StreamCore):
    """An iterator of deltas, made by `stream`. As a context manager, it closes its source."""

    def __init__(self, source: Any, builder: BuilderCore, api: str, limits: Limits) -> None:
        StreamCore.__init__(self, source, builder, api, limits)


class AsyncMessageStream(AsyncStreamCore):
    """An async iterator of deltas, made by `astream`. `async with` closes its source."""

    def __init__(self, source: Any, builder: BuilderCore, api: str, limits: Limits) -> None:
        AsyncStreamCore.__init__(self, source, builder, api, limits)


def stream(
    source: object,
    api: str,
    model: Model = UNSTATED,
    *,
    vendor: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> MessageStream:
    """Iterate over a reply's deltas as they arrive; then take `.message`."""
    builder = BuilderCore(api, model, vendor, limits, True)
    return MessageStream(source, builder, api, limits)


def astream(
    source: object,
    api: str,
    model: Model = UNSTATED,
    *,
    vendor: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> AsyncMessageStream:
    """`stream`, for an asynchronous source."""
    builder = BuilderCore(api, model, vendor, limits, True)
    return AsyncMessageStream(source, builder, api, limits)


def read_message(
    source: object,
    api: str,
    model: Model = UNSTATED,
    *,
    vendor: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Message:
    """Read a whole reply from bytes, a response, a binary file, or chunks or SDK events.

    Raises a `StreamError`, with the message so far in `partial`, unless the reply is whole. An
    exception of the source's own passes through, and has `partial` too.
    """
    builder = BuilderCore(api, model, vendor, limits, False)
    for _ in StreamCore(source, builder, api, limits):
        pass
    return builder.snapshot()


async def aread_message(
    source: object,
    api: str,
    model: Model = UNSTATED,
    *,
    vendor: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Message:
    """`read_message`, for an asynchronous source."""
    builder = BuilderCore(api, model, vendor, limits, False)
    async for _ in AsyncStreamCore(source, builder, api, limits):
        pass
    return builder.snapshot()
