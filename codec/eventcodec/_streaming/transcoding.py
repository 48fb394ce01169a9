"""One API's reply as another's, while it arrives. The two loops only wait, and close."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn, Self

from eventcodec._apis.registry import ApiName
from eventcodec._builder.deltas import Delta
from eventcodec._streaming.carriage import Loss
from eventcodec._streaming.encoder import EncoderCore
from eventcodec._streaming.origin import UNSTATED, Model
from eventcodec._streaming.seals import SealKey
from eventcodec._streaming.stream import (
    AsyncMessageStream,
    BaseStream,
    MessageStream,
    astream,
    stream,
)
from eventcodec.errors import ArgumentError, refuse_copy
from eventcodec.limits import DEFAULT_LIMITS, Limits
from eventcodec.message import Message


class BaseTranscoding:
    """All that transcoding involves, apart from waiting for the source."""

    def __init__(self, reply: BaseStream, encoder: EncoderCore) -> None:
        self._reply = reply
        self._encoder = encoder
        self._has_begun = False
        self._has_ended = False

    @property
    def media_type(self) -> str:
        """The `Content-Type` of the bytes."""
        return self._encoder.media_type

    @property
    def losses(self) -> list[Loss]:
        """What had no form in the target, once the source has ended."""
        return self._encoder.losses

    @property
    def error(self) -> BaseException | None:
        """The cause, once the bytes have ended with an error event."""
        return self._encoder.error

    @property
    def message(self) -> Message:
        """The source's whole message. Raises `error`, or `TruncatedStreamError` until then."""
        if self._encoder.error is not None:
            raise self._encoder.error
        return self._reply.message

    def snapshot(self) -> Message:
        """The source's message so far. It works at any time."""
        return self._reply.snapshot()

    def __reduce__(self) -> NoReturn:
        refuse_copy(self)

    def _encode_from(self, first: Delta) -> bytes:
        """The bytes for a delta and for the others that came in its chunk."""
        reply, encoder = self._reply, self._encoder
        opening = b"" if self._has_begun else encoder.start(reply.snapshot())
        self._has_begun = True
        delta: Delta | None = first
        while delta is not None:
            encoder._take(delta)
            delta = reply._next_ready()
        return opening + encoder._drain() if opening else encoder._drain()

    def _last_bytes(self) -> bytes:
        """The source has ended, well or not."""
        if self._has_ended:  # It was closed during the wait.
            return b""
        self._has_ended = True
        try:
            message = self._reply.message
        except Exception as error:
            return self._encoder.fail(error)
        return self._encoder.finish(message)


class TranscodingCore(BaseTranscoding):
    def __iter__(self) -> Self:
        return self

    def __next__(self) -> bytes:
        reply: Any = self._reply
        while not self._has_ended:
            try:
                delta = next(reply)
            except Exception:  # Its end or its failure, which `message` tells apart.
                data = self._last_bytes()
            else:
                data = self._encode_from(delta)
            if data:
                return data
        raise StopIteration

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop, and close the source."""
        self._has_ended = True
        reply: Any = self._reply
        reply.close()


class AsyncTranscodingCore(BaseTranscoding):
    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        reply: Any = self._reply
        while not self._has_ended:
            try:
                delta = await reply.__anext__()
            except Exception:
                data = self._last_bytes()
            else:
                data = self._encode_from(delta)
            if data:
                return data
        raise StopAsyncIteration

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        """Stop, and close the source."""
        self._has_ended = True
        reply: Any = self._reply
        await reply.aclose()


class Transcoding(TranscodingCore):
    """An iterator of bytes, made by `transcode`. As a context manager, it closes its source."""

    def __init__(self, reply: MessageStream, encoder: EncoderCore) -> None:
        TranscodingCore.__init__(self, reply, encoder)


class AsyncTranscoding(AsyncTranscodingCore):
    """An async iterator of bytes, made by `atranscode`. `async with` closes its source."""

    def __init__(self, reply: AsyncMessageStream, encoder: EncoderCore) -> None:
        AsyncTranscodingCore.__init__(self, reply, encoder)


def _encoder_for(
    api: ApiName, model: Model, seal_key: SealKey | None, seal_all: bool
) -> EncoderCore:
    return EncoderCore(api, None if model is UNSTATED else model, seal_key, seal_all)


def _reply_in(source: Any, kind: type, api: ApiName, read: Callable[[], Any]) -> Any:
    """The source itself if it is one of our streams, and otherwise what `read` makes of it."""
    if not isinstance(source, BaseStream):
        return read()
    if not isinstance(source, kind):
        other = "atranscode" if kind is MessageStream else "transcode"
        raise ArgumentError(f"a {type(source).__name__} goes to {other}()")
    so_far = source.snapshot()
    if so_far.origin is not None and so_far.origin.api != api:
        raise ArgumentError(f"the stream is of the API {so_far.origin.api!r}, not {api!r}")
    if so_far.content:
        raise ArgumentError("deltas have already been taken from this stream")
    return source


def transcode(
    source: object,
    from_api: ApiName,
    to_api: ApiName,
    model: Model = UNSTATED,
    *,
    vendor: str | None = None,
    server: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
    seal_key: SealKey | None = None,
    seal_all: bool = False,
) -> Transcoding:
    """Iterate over a reply's bytes in `to_api`'s form, as the source's arrive.

    `source` is whatever `stream` takes, with the same options, or a `MessageStream`. A source that
    fails raises nothing here: the bytes end with an error event, and `.error` is the cause.
    `seal_key` and `seal_all` are as on `StreamEncoder`.
    """
    encoder = _encoder_for(to_api, model, seal_key, seal_all)
    reply = _reply_in(
        source,
        MessageStream,
        from_api,
        lambda: stream(source, from_api, model, vendor=vendor, server=server, limits=limits),
    )
    return Transcoding(reply, encoder)


def atranscode(
    source: object,
    from_api: ApiName,
    to_api: ApiName,
    model: Model = UNSTATED,
    *,
    vendor: str | None = None,
    server: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
    seal_key: SealKey | None = None,
    seal_all: bool = False,
) -> AsyncTranscoding:
    """`transcode`, for an asynchronous source or an `AsyncMessageStream`."""
    encoder = _encoder_for(to_api, model, seal_key, seal_all)
    reply = _reply_in(
        source,
        AsyncMessageStream,
        from_api,
        lambda: astream(source, from_api, model, vendor=vendor, server=server, limits=limits),
    )
    return AsyncTranscoding(reply, encoder)
