"""Reading a source, synchronously or not. These loops only move bytes to the builder."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Generator, Iterable
from inspect import isawaitable
from typing import Any, Self

from eventcodec.builder.deltas import Delta
from eventcodec.errors import ArgumentError, StreamError, TruncatedStreamError, excerpt
from eventcodec.limits import DEFAULT_LIMITS, Limits
from eventcodec.message import Message
from eventcodec.streaming.builder import MessageBuilder
from eventcodec.streaming.origin import UNSTATED, Model
from eventcodec.streaming.sources import as_service_error, async_items_of, items_of


class _Reading:
    def __init__(self, source: Any, builder: MessageBuilder) -> None:
        self._source = source
        self._builder = builder

    def snapshot(self) -> Message:
        """The message so far. It works at any time, after an error or a cancellation too."""
        return self._builder.snapshot()

    @property
    def message(self) -> Message:
        """The whole message. Raises `TruncatedStreamError` until it is complete."""
        message = self._builder.snapshot()
        if message.complete:
            return message
        error = TruncatedStreamError("the message is not complete; snapshot() has it so far")
        error.partial = message
        raise error

    def _take(self, item: object) -> Iterable[Delta]:
        if isinstance(item, (bytes, bytearray, memoryview)):
            return self._builder.feed(item)
        if isinstance(item, str):
            raise ArgumentError(f"the source gave text, {excerpt(item)}; read it as bytes")
        return self._builder.add(item)

    def _note_failure(self, error: Exception) -> None:
        if isinstance(error, StreamError):
            self._builder.fail(error)
        elif (service_error := as_service_error(error)) is not None:
            self._builder.fail(service_error)
            raise service_error from error


class MessageStream(_Reading):
    """An iterable of deltas. As a context manager, it closes its source."""

    def __init__(self, source: Any, builder: MessageBuilder) -> None:
        super().__init__(source, builder)
        self._deltas = self._read(items_of(source))

    def __iter__(self) -> Generator[Delta]:
        return self._deltas

    def __next__(self) -> Delta:
        return next(self._deltas)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop reading, and close the source."""
        self._deltas.close()
        if hasattr(self._source, "close"):
            self._source.close()

    def _read(self, items: Iterable[Any]) -> Generator[Delta]:
        try:
            for item in items:
                yield from self._take(item)
        except Exception as error:
            self._note_failure(error)
            raise
        yield from self._builder.close()


class AsyncMessageStream(_Reading):
    """An async iterable of deltas. As an async context manager, it closes its source."""

    def __init__(self, source: Any, builder: MessageBuilder) -> None:
        super().__init__(source, builder)
        self._deltas = self._read(async_items_of(source))

    def __aiter__(self) -> AsyncGenerator[Delta]:
        return self._deltas

    async def __anext__(self) -> Delta:
        return await anext(self._deltas)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        """Stop reading, and close the source."""
        await self._deltas.aclose()
        close = getattr(self._source, "aclose", None) or getattr(self._source, "close", None)
        if close is not None and isawaitable(closing := close()):
            await closing

    async def _read(self, items: Any) -> AsyncGenerator[Delta]:
        try:
            async for item in items:
                for delta in self._take(item):
                    yield delta
        except Exception as error:
            self._note_failure(error)
            raise
        finally:
            if items is not self._source and hasattr(items, "aclose"):
                await items.aclose()
        for delta in self._builder.close():
            yield delta


def stream(
    source: object,
    api: str,
    model: Model = UNSTATED,
    *,
    vendor: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> MessageStream:
    """Iterate over a reply's deltas as they arrive; then take `.message`."""
    return MessageStream(source, MessageBuilder(api, model, vendor=vendor, limits=limits))


def astream(
    source: object,
    api: str,
    model: Model = UNSTATED,
    *,
    vendor: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> AsyncMessageStream:
    """`stream`, for an asynchronous source."""
    return AsyncMessageStream(source, MessageBuilder(api, model, vendor=vendor, limits=limits))


def read_message(
    source: object,
    api: str,
    model: Model = UNSTATED,
    *,
    vendor: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Message:
    """Read a whole reply from bytes, a binary file, or an iterable of chunks or SDK events.

    Raises a `StreamError`, with the message so far in `partial`, unless the reply is whole.
    """
    builder = MessageBuilder(api, model, vendor=vendor, limits=limits, deltas=False)
    for _ in MessageStream(source, builder):
        pass
    return builder.finish()


async def aread_message(
    source: object,
    api: str,
    model: Model = UNSTATED,
    *,
    vendor: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Message:
    """`read_message`, for an asynchronous source."""
    builder = MessageBuilder(api, model, vendor=vendor, limits=limits, deltas=False)
    async for _ in AsyncMessageStream(source, builder):
        pass
    return builder.finish()
