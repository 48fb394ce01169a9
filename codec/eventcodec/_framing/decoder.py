"""What all incremental decoders share.

A chunk is taken at once. All that precedes a fault is delivered before the fault is raised, and
a decoder that has failed stays failed.

A compiled class cannot be patched and has no signature. So each public class is an ordinary
subclass of a compiled core, with the constructor that users call, and both builds behave alike.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, NoReturn

from eventcodec.errors import ArgumentError, StreamError, excerpt, refuse_copy

BytesLike = bytes | bytearray | memoryview


class Framing(NamedTuple):
    """A way to mark off events in a body."""

    media_type: str
    opens: Callable[[bytes], bool]
    """Whether a body begins as one in this framing does."""
    spans: Callable[[bytes], Iterator[tuple[int, int]]]
    """The start and end of each frame or event in a body. They cover it all, sound or not."""


def as_bytes(chunk: Any) -> bytes:
    """The chunk's bytes, safe from whatever the caller does with its buffer next."""
    if type(chunk) is bytes:
        return chunk
    try:
        return bytes(memoryview(chunk))
    except TypeError:
        raise ArgumentError(f"expected bytes, not {excerpt(chunk)}") from None


class Decoder:
    """Subclasses hold what they decode until it is taken, and raise `StreamError` at a fault."""

    def __init__(self) -> None:
        self._error: StreamError | None = None
        self._closed = False

    def __reduce__(self) -> NoReturn:
        refuse_copy(self)

    def _consume(self, item: Any) -> None:
        raise NotImplementedError

    def _conclude(self) -> None:
        raise NotImplementedError

    def _take_decoded(self) -> list[Any]:
        raise NotImplementedError

    def _fail(self, error: StreamError) -> None:
        self._error = error

    def _feed(self, item: Any) -> Iterable[Any]:
        if self._error is not None:
            raise self._error.with_traceback(None)
        if self._closed:
            raise ArgumentError("the input has already ended")
        try:
            self._consume(item)
        except StreamError as error:
            self._fail(error)
            decoded = self._take_decoded()
            if not decoded:
                raise
            return _deliver_then_raise(decoded, error)
        except BaseException as error:
            # The rest of the chunk is lost, so going on could end in a message with a gap.
            self._fail(StreamError(f"decoding was interrupted by {type(error).__name__}"))
            raise
        return self._take_decoded()

    def _close(self) -> None:
        if self._error is not None:
            raise self._error.with_traceback(None)
        if not self._closed:
            self._closed = True
            try:
                self._conclude()
            except StreamError as error:
                self._fail(error)
                raise


def _deliver_then_raise(items: list[Any], error: StreamError) -> Iterator[Any]:
    yield from items
    raise error
