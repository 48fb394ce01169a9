"""Reading a source, synchronously or not. The two loops only wait, and close.

Progress is held in their base and not in a generator, so a loop that is left can be resumed. Deltas
that precede a failure are delivered first. The failure is then raised as often as it is asked for.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NoReturn, Self

from eventcodec._apis.lookalikes import reframed_as
from eventcodec._apis.registry import ApiName, find_api
from eventcodec._apis.stream_in import Event
from eventcodec._builder.deltas import Delta
from eventcodec._framing.decoder import as_bytes
from eventcodec._servers import server_at
from eventcodec._streaming.decoders import BuilderCore, EventDecoder
from eventcodec._streaming.failures import ErrorResponse, as_service_error, attach_partial, is_bug
from eventcodec._streaming.origin import UNSTATED, Model, make_origin
from eventcodec._streaming.sources import (
    aclose,
    async_items_of,
    check_unread,
    closable,
    holds_connection,
    host_of,
    items_of,
    media_type_of,
    status_of,
    unwrap,
)
from eventcodec.errors import (
    ArgumentError,
    EventCodecError,
    ServiceError,
    StreamError,
    TruncatedStreamError,
    excerpt,
    refuse_copy,
)
from eventcodec.limits import DEFAULT_LIMITS, Limits
from eventcodec.message import Message

_END = object()


class BaseStream:
    """All that reading a source involves, apart from waiting for it."""

    def __init__(self, source: Any, builder: BuilderCore, api: ApiName, limits: Limits) -> None:
        self._source = source = unwrap(source)
        check_unread(source)
        self._builder = builder
        self._ready: list[Delta] = []
        self._position = 0  # Of the next delta in `_ready`.
        self._ended = False
        self._failure: Exception | None = None
        status = status_of(source)
        refused = status is not None and status >= 300
        self._error_response = ErrorResponse(status or 0, source.headers) if refused else None
        other = None if status is None else reframed_as(find_api(api), media_type_of(source))
        self._unframer = None if other is None else EventDecoder(other.name, limits=limits)

    def snapshot(self) -> Message:
        """The message so far. It works at any time, after an error or a cancellation too."""
        return self._builder.snapshot()

    @property
    def message(self) -> Message:
        """The whole message. Raises the stream's failure, or `TruncatedStreamError` until then."""
        self._raise_failure()
        message = self._builder.snapshot()
        if message.complete:
            return message
        error = TruncatedStreamError("the message is not complete; snapshot() has it so far")
        error.partial = message
        raise error

    def __reduce__(self) -> NoReturn:
        refuse_copy(self)

    def _next_ready(self) -> Delta | None:
        if self._position >= len(self._ready):
            return None
        self._position += 1
        return self._ready[self._position - 1]

    def _take(self, item: Any) -> None:
        """Take a chunk or an event, once all that was ready has been delivered."""
        if self._error_response is not None:
            self._error_response.take(item)
        elif self._unframer is not None:
            self._take_events(self._unframer.feed(item))
        elif type(item) is bytes or isinstance(item, (bytes, bytearray, memoryview)):
            self._make_ready(self._builder._feed(as_bytes(item)))
        elif isinstance(item, str):
            raise ArgumentError(f"the source gave text, {excerpt(item)}; read it as bytes")
        else:
            self._make_ready(self._builder._feed(item))

    def _take_events(self, events: Iterable[Event]) -> None:
        self._make_ready([])
        for event in events:
            self._ready.extend(self._builder.add(event))

    def _make_ready(self, deltas: Iterable[Delta]) -> None:
        self._position = 0
        if type(deltas) is list:
            self._ready = deltas
        else:  # It raises after its last delta.
            self._ready = []
            self._ready.extend(deltas)

    def _end(self) -> None:
        """The source has no more to give."""
        if self._ended:
            return
        if self._error_response is not None:
            raise self._error_response.error()
        if self._unframer is not None:
            self._take_events(self._unframer.close())
        try:
            self._builder._close()
        finally:  # A last delta is delivered before a fault.
            self._ready.extend(self._builder._take_decoded())
        self._ended = True

    def _abandon(self) -> None:
        """The caller wants no more."""
        self._ready.clear()
        self._ended = True

    def _fail(self, error: BaseException) -> None:
        """Reading or decoding raised `error`. The caller re-raises it if it is no `Exception`."""
        if self._ended:  # Closing the source has broken a read that was waiting.
            return
        if not isinstance(error, Exception):
            if not self._builder.snapshot().complete:
                self._failure = cut = TruncatedStreamError("reading was interrupted")
                self._builder.fail(cut)
            attach_partial(error, self._builder.snapshot())
        elif (failure := self._failure_behind(error)) is not None:
            self._failure = failure
            cut = TruncatedStreamError("the source failed")
            self._builder.fail(failure if isinstance(failure, StreamError) else cut)
            attach_partial(failure, self._builder.snapshot())
        self._ended = True

    def _failure_behind(self, error: Exception) -> Exception | None:
        """What to raise, or `None` if only the connection failed, after the API's last event."""
        if isinstance(error, EventCodecError) and not isinstance(error, TruncatedStreamError):
            return error
        found = None if isinstance(error, StreamError) else as_service_error(error)
        if found is None and self._builder._error is None and self._error_response is None:
            try:
                self._end()  # The last event may lack only its blank line.
            except StreamError as fault:
                found = fault if isinstance(fault, ServiceError) else None
        if found is not None:
            found.__cause__ = error
            return found
        return None if self._builder._is_over() and not is_bug(error) else error

    def _raise_failure(self) -> None:
        if self._failure is not None:
            raise self._failure


class StreamCore(BaseStream):
    def __init__(self, source: Any, builder: BuilderCore, api: ApiName, limits: Limits) -> None:
        BaseStream.__init__(self, source, builder, api, limits)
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
        self._release(with_source=True)

    def _release(self, with_source: bool) -> None:
        for resource in closable(self._items, self._source, with_source):
            if hasattr(resource, "close"):
                resource.close()


class AsyncStreamCore(BaseStream):
    def __init__(self, source: Any, builder: BuilderCore, api: ApiName, limits: Limits) -> None:
        BaseStream.__init__(self, source, builder, api, limits)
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
        await self._release(with_source=True)

    async def _release(self, with_source: bool) -> None:
        for resource in closable(self._items, self._source, with_source):
            await aclose(resource)


class MessageStream(StreamCore):
    """An iterator of deltas, made by `stream`. As a context manager, it closes its source."""

    def __init__(self, source: Any, builder: BuilderCore, api: ApiName, limits: Limits) -> None:
        StreamCore.__init__(self, source, builder, api, limits)

    def finish(self) -> Message:
        """Read the rest of the reply, close the source, and give the whole message."""
        with self:
            for _ in self:
                pass
        return self.message


class AsyncMessageStream(AsyncStreamCore):
    """An async iterator of deltas, made by `astream`. `async with` closes its source."""

    def __init__(self, source: Any, builder: BuilderCore, api: ApiName, limits: Limits) -> None:
        AsyncStreamCore.__init__(self, source, builder, api, limits)

    async def finish(self) -> Message:
        """Read the rest of the reply, close the source, and give the whole message."""
        async with self:
            async for _ in self:
                pass
        return self.message


def _builder_for(
    source: object,
    api: ApiName,
    model: Model,
    vendor: str | None,
    server: str | None,
    limits: Limits,
    deltas: bool,
) -> BuilderCore:
    found = find_api(api)
    if found.has_servers and server is None:
        server = server_at(host_of(source))
    return BuilderCore(found, make_origin(found, model, vendor, server), limits, deltas)


def stream(
    source: object,
    api: ApiName,
    model: Model = UNSTATED,
    *,
    vendor: str | None = None,
    server: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> MessageStream:
    """Iterate over a reply's deltas as they arrive; then take `.message`."""
    builder = _builder_for(source, api, model, vendor, server, limits, deltas=True)
    return MessageStream(source, builder, api, limits)


def astream(
    source: object,
    api: ApiName,
    model: Model = UNSTATED,
    *,
    vendor: str | None = None,
    server: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> AsyncMessageStream:
    """`stream`, for an asynchronous source."""
    builder = _builder_for(source, api, model, vendor, server, limits, deltas=True)
    return AsyncMessageStream(source, builder, api, limits)


def read_message(
    source: object,
    api: ApiName,
    model: Model = UNSTATED,
    *,
    vendor: str | None = None,
    server: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Message:
    """Read a whole reply from bytes, a response, a binary file, or chunks or SDK events.

    Raises a `StreamError`, with the message so far in `partial`, unless the reply is whole. An
    exception of the source's own passes through, and has `partial` too.
    """
    builder = _builder_for(source, api, model, vendor, server, limits, deltas=False)
    for _ in StreamCore(source, builder, api, limits):
        pass
    return builder.snapshot()


async def aread_message(
    source: object,
    api: ApiName,
    model: Model = UNSTATED,
    *,
    vendor: str | None = None,
    server: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Message:
    """`read_message`, for an asynchronous source."""
    builder = _builder_for(source, api, model, vendor, server, limits, deltas=False)
    async for _ in AsyncStreamCore(source, builder, api, limits):
        pass
    return builder.snapshot()
