"""All that reading a source involves, apart from waiting for it.

Progress is held here and not in a generator, so a loop that is left can be resumed. Deltas that
precede a failure are delivered first, and the failure is then raised as often as it is asked for.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NoReturn

from eventcodec.builder.deltas import Delta
from eventcodec.errors import (
    ArgumentError,
    EventCodecError,
    ServiceError,
    StreamError,
    TruncatedStreamError,
    excerpt,
    refuse_copy,
)
from eventcodec.limits import Limits
from eventcodec.message import Message
from eventcodec.streaming.builder import BuilderCore
from eventcodec.streaming.events import EventDecoder
from eventcodec.streaming.failures import Refusal, as_service_error, attach_partial, is_bug
from eventcodec.streaming.sources import check_unread, other_framing, status_of, unwrap


class Reading:
    """The base of `MessageStream` and `AsyncMessageStream`."""

    def __init__(self, source: Any, builder: BuilderCore, api: str, limits: Limits) -> None:
        self._source = source = unwrap(source)
        check_unread(source)
        self._builder = builder
        self._ready: list[Delta] = []
        self._position = 0  # Of the next delta in `_ready`.
        self._ended = False
        self._failure: Exception | None = None
        status = status_of(source)
        refused = status is not None and status >= 300
        self._refusal = Refusal(status or 0, source.headers) if refused else None
        framing = None if status is None else other_framing(source, api)
        self._unframer = None if framing is None else EventDecoder(framing, limits=limits)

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
        if self._refusal is not None:
            self._refusal.take(item)
        elif self._unframer is not None:
            self._take_events(self._unframer.feed(item))
        elif type(item) is bytes or isinstance(item, (bytes, bytearray, memoryview)):
            self._make_ready(self._builder.feed(item))
        elif isinstance(item, str):
            raise ArgumentError(f"the source gave text, {excerpt(item)}; read it as bytes")
        else:
            self._make_ready(self._builder.add(item))

    def _take_events(self, events: Iterable[Any]) -> None:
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
        if self._refusal is not None:
            raise self._refusal.error()
        if self._unframer is not None:
            self._take_events(self._unframer.close())
        self._builder._close(self._ready)  # So that a last delta is delivered before a fault.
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
        if found is None and self._builder._error is None and self._refusal is None:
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
