"""Bytes or events to deltas and a message."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from eventcodec.apis.lookalikes import other_api_error
from eventcodec.apis.registry import find_api
from eventcodec.builder.deltas import Delta
from eventcodec.builder.reply import Reply
from eventcodec.errors import StreamError, TruncatedStreamError
from eventcodec.framing.decoder import BytesLike, Decoder, as_bytes
from eventcodec.limits import DEFAULT_LIMITS, Limits
from eventcodec.message import Message
from eventcodec.streaming.origin import UNSTATED, Model, make_origin


class BuilderCore(Decoder):
    def __init__(
        self, api: str, model: Model, vendor: str | None, limits: Limits, deltas: bool
    ) -> None:
        Decoder.__init__(self)
        found = find_api(api)
        self._reply = Reply(make_origin(found, model, vendor), limits)
        self._wire = found.wire(limits, True)
        self._mapping = found.mapping(self._reply)
        self._wants_deltas = deltas

    def feed(self, chunk: BytesLike) -> Iterable[Delta]:
        """Take bytes, and give the deltas in them. A fault is raised after those before it."""
        return self._feed(as_bytes(chunk))

    def add(self, event: object) -> Iterable[Delta]:
        """Take one event as boto3 or the Anthropic SDK gives it, and give its deltas."""
        return self._feed(event)

    def close(self) -> list[Delta]:
        """Mark the end of input, and give any last deltas. Raises as `finish` does."""
        return self._close([])

    def finish(self) -> Message:
        """The whole message. Raises `TruncatedStreamError` if its stop event never came."""
        self._close([])
        return self._reply.message(False)

    def snapshot(self) -> Message:
        """The message so far. It is `complete` once its stop event has come and nothing failed."""
        return self._reply.message(self._error is not None)

    def fail(self, error: StreamError) -> None:
        """Record a fault that the source found, and set its `partial`."""
        self._fail(error)

    def _consume(self, item: Any, out: list[Any]) -> None:
        if self._wants_deltas:
            self._reply.blocks.deltas = out
        mapping = self._mapping
        if type(item) is bytes:
            wire = self._wire
            wire.push(item)
            while (event := wire.read()) is not None:
                mapping.apply(event)
        else:
            mapping.add(item)

    def _conclude(self, out: list[Any]) -> None:
        if self._wants_deltas:
            self._reply.blocks.deltas = out
        try:
            event = self._wire.end()
        except TruncatedStreamError:
            if self._is_over():
                return
            raise
        if event is not None:
            self._mapping.apply(event)
        if not self._reply.started and self._reply.resembles is not None:
            raise other_api_error(self._reply.resembles)
        if not self._reply.stopped:
            raise TruncatedStreamError("the stream ended before its stop event")

    def _is_over(self) -> bool:
        """Whether the API's last event has come, so that the rest of the input may be missing."""
        return self._error is None and self._reply.stopped and self._reply.has_last_event

    def _fail(self, error: StreamError) -> None:
        self._error = error
        error.partial = self._reply.message(True)


class MessageBuilder(BuilderCore):
    """Builds one reply from bytes or from an SDK's events, and does no I/O.

    Every `StreamError` that it raises has the message so far in `partial`. With `deltas=False`
    it makes no deltas, which is quicker where only the message is wanted.
    """

    def __init__(
        self,
        api: str,
        model: Model = UNSTATED,
        *,
        vendor: str | None = None,
        limits: Limits = DEFAULT_LIMITS,
        deltas: bool = True,
    ) -> None:
        BuilderCore.__init__(self, api, model, vendor, limits, deltas)
