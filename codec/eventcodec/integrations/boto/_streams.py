"""The stream in an accelerated response. It only moves bytes to `StockEvents`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any

from botocore.eventstream import EventStream

from eventcodec._apis.stream_in import Event
from eventcodec._streaming.sources import READ_SIZE
from eventcodec.errors import ArgumentError, StreamError, TruncatedStreamError
from eventcodec.integrations.boto._errors import for_botocore
from eventcodec.integrations.boto._events import StockEvents

# mypy: allow-subclassing-any

KEPT_SIZE = 32 * 1024 * 1024
"""How much of a body is kept, so that a message can still be built after events were taken."""

# What urllib3, aiohttp and httpx raise for a body that ends short of its Content-Length.
_SHORT_BODY = ("IncompleteRead", "ContentLengthError", "RemoteProtocolError")


class Accelerated(EventStream):
    """All progress is held here and none in an iterator, so that a second loop resumes."""

    def __init__(self, stock: Any, events: StockEvents) -> None:
        # Frameworks reach for `_raw_stream` to interrupt a read.
        self.__dict__.update(vars(stock))
        self._events = events
        self._kept: list[bytes] = []
        self._size = 0
        self._closed = False
        self._handed_over = False

    def close(self) -> None:
        """Close the HTTP response. Iteration then ends without an error."""
        self._closed = True
        self._raw_stream.close()

    @contextmanager
    def _reading_body(self) -> Iterator[None]:
        """A connection that fails after the last event only ends the body."""
        try:
            yield
        except Exception as error:
            if self._events.watch.is_over:
                return
            is_short = any(type(each).__name__ in _SHORT_BODY for each in (error, error.__cause__))
            if not (is_short and "content-length" in self._raw_stream.headers):
                raise
            cut = TruncatedStreamError("the body ended short of its Content-Length")
            raise for_botocore(cut, self._operation_name) from error

    def _take(self, chunk: bytes | None) -> bool:
        """Pass on a chunk, or `None` for the end of the body. Says whether more may follow."""
        if chunk is None:
            if not self._closed:
                self._events.end()
            return False
        self._size += len(chunk)
        if self._size <= KEPT_SIZE:
            self._kept.append(chunk)
        else:
            self._kept.clear()
        self._events.push(chunk)
        return True

    def _hand_over(self) -> list[bytes]:
        """The chunks that have been read so far, for a reader that takes the rest itself."""
        if self._handed_over:
            raise already_read()
        if self._size > KEPT_SIZE:
            raise ArgumentError(
                f"more than {KEPT_SIZE} bytes of this stream have been read as events, so its "
                "start is gone; pass it to stream() or read_message() before iterating"
            )
        self._handed_over = True
        kept, self._kept = self._kept, []
        return kept


def already_read() -> ArgumentError:
    return ArgumentError("this stream has already been passed to stream() or read_message()")


class AcceleratedStream(Accelerated):
    """botocore's `EventStream`, decoded by this library."""

    def __init__(self, stock: Any, events: StockEvents) -> None:
        super().__init__(stock, events)
        self._chunks = self._read_body()

    def __iter__(self) -> Iterator[Event]:
        read = self._events.read
        try:
            while True:
                while (event := read()) is not None:
                    yield event
                if self._handed_over:
                    raise already_read()
                if self._closed or not self._take(next(self._chunks, None)):
                    return
        except StreamError:
            self.close()
            raise

    def wire_chunks(self) -> Iterator[bytes]:
        """The whole body from its first byte. `stream` and `read_message` look for this method."""
        return chain(self._hand_over(), () if self._closed else self._chunks)

    def _read_body(self) -> Iterator[bytes]:
        raw = self._raw_stream
        raw.enforce_content_length = True  # botocore turns it off, and then checks nothing itself.
        with self._reading_body():
            yield from chunks_of(raw)


def chunks_of(raw: Any) -> Iterator[bytes]:
    """urllib3's response, read in the quickest way that does not wait for more than has come."""
    # Without HTTP chunks, `stream` would wait for a full buffer. With them, it is quicker.
    if getattr(raw, "chunked", True) or not hasattr(raw, "read1"):
        chunks: Iterator[bytes] = iter(raw.stream())
        return chunks
    return iter(partial(raw.read1, READ_SIZE), b"")
