"""AWS event-stream frames, in and out.

    total length (4) | headers length (4) | prelude CRC (4) | headers | payload | message CRC (4)

A stream repeats a few header blocks at a few hundred lengths. So each distinct head (prelude and
headers) is checked and parsed once. A later frame that starts with the same bytes needs only its
payload added to the head's running checksum.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from msgspec import Struct
from zlib_ng.zlib_ng import crc32

from eventcodec._framing.aws_errors import frame_error
from eventcodec._framing.decoder import BytesLike, Decoder, Framing, as_bytes
from eventcodec._framing.headers import (
    DuplicateHeaderError,
    HeaderValue,
    decode_headers,
    encode_headers,
)
from eventcodec.errors import (
    ArgumentError,
    FramingError,
    FramingFault,
    LimitError,
    StreamError,
    TruncatedStreamError,
    excerpt,
)
from eventcodec.limits import DEFAULT_LIMITS, Limits

_PRELUDE_SIZE = 12
_CRC_SIZE = 4
_LARGEST_CACHED_HEAD = 256
_HEAD_SLOTS = 4096
_POLYNOMIAL = 0xEDB88320
_LONGEST_SEARCHED = 16 * 1024  # Here, other damage passes for one byte's once in a thousand times.

_unpack_prelude = struct.Struct(">III").unpack_from
_pack_lengths = struct.Struct(">II").pack
_pack_crc = struct.Struct(">I").pack


class Frame(Struct, frozen=True, gc=False):
    """One message of an event stream, with both checksums verified."""

    headers: Mapping[str, HeaderValue]
    payload: bytes

    def raise_for_error(self) -> None:
        """Raise `ServiceError` if this is an exception or error frame."""
        error = frame_error(self.headers, self.payload)
        if error is not None:
            raise error


def _read_headers(block: bytes) -> tuple[Mapping[str, HeaderValue], str | None]:
    headers = decode_headers(block)
    event_type = headers.get(":event-type")
    is_event = type(event_type) is str and frame_error(headers, b"{}") is None
    return headers, event_type if is_event else None


_read_repeated = lru_cache(maxsize=256)(_read_headers)


class Head:
    """A frame's prelude and headers. They are parsed once the whole frame has been verified."""

    def __init__(self, encoded: bytes, frame_size: int) -> None:
        self.encoded = encoded
        self.size = len(encoded)
        self.frame_size = frame_size
        self.checksum = crc32(encoded)
        self.headers: Any = None
        self.event_type: str | None = None  # Unless the frame has none, or is an error.


_NO_HEAD = Head(b"", 0)
# Indexed by both lengths. All decoders share it, which is safe as a cached head never changes.
_heads: list[Head | None] = [None] * _HEAD_SLOTS


class FrameReader:
    """Gives payloads one at a time, leaving each frame's head in `head`."""

    def __init__(self, limits: Limits) -> None:
        self.head = _NO_HEAD
        self._max_frame_size = limits.max_frame_size
        self._max_head_size = limits.max_headers_size + _PRELUDE_SIZE
        self._data = b""
        self._position = 0
        self._base = 0  # The offset of `_data` in the stream.
        self._needed = _PRELUDE_SIZE  # How much of the next frame allows another step.
        self._held = bytearray()  # The start of the next frame, while it is less than that.

    def push(self, chunk: bytes) -> None:
        """Take more input. Call `read` until it gives `None` before pushing again."""
        data = self._data
        if self._position < len(data):
            self._held += data[self._position :]
        self._base += self._position
        self._position = 0
        if not self._held:
            self._data = chunk
        elif len(self._held) + len(chunk) < self._needed:
            self._held += chunk
            self._data = b""
        else:
            self._data = b"".join((self._held, chunk))
            self._held = bytearray()

    def read(self) -> bytes | None:
        """The next frame's payload, or `None` until more input arrives."""
        data = self._data
        start = self._position
        if len(data) - start < _PRELUDE_SIZE:
            if data:
                self._needed = _PRELUDE_SIZE
            return None
        slot = (data[start + 7] << 9 ^ data[start + 2] << 8 ^ data[start + 3]) & (_HEAD_SLOTS - 1)
        head = _heads[slot]
        if (
            head is None
            or not data.startswith(head.encoded, start)
            or head.frame_size > self._max_frame_size
            or head.size > self._max_head_size
        ):
            head = self._read_head()
            if head is None:
                return None
        if head.frame_size > len(data) - start:
            self._needed = head.frame_size
            return None
        end = start + head.frame_size
        view = data  # Compiled, this is a pointer, whose slices are much quicker to take.
        payload = view[start + head.size : end - _CRC_SIZE]
        stated = data[end - 4]
        stated = stated << 24 | data[end - 3] << 16 | data[end - 2] << 8 | data[end - 1]
        computed = crc32(payload, head.checksum)
        if computed != stated:
            raise self._corrupt("message checksum mismatch", "checksum")
        if head.headers is None:
            self._parse_headers(head, slot)
        self.head = head
        self._position = end
        return payload

    def offset(self) -> int:
        """Where in the stream the next frame begins."""
        return self._base + self._position

    def end(self) -> None:
        """Raise if the input stopped inside a frame."""
        if not self._held and self._position == len(self._data):
            return
        rest = bytes(self._held) + self._data[self._position :]
        offset = self.offset()
        if len(rest) >= _PRELUDE_SIZE:
            expected = str(self._needed)
        elif offset == 0 and _looks_foreign(rest):
            raise _not_a_stream(rest)
        else:
            expected = f"at least {_PRELUDE_SIZE + _CRC_SIZE}"
        raise TruncatedStreamError(
            f"the input ended inside the frame at byte {offset}: "
            f"{len(rest)} of {expected} bytes arrived"
        )

    def _read_head(self) -> Head | None:
        data = self._data
        start = self._position
        frame_size, headers_size, stated = _unpack_prelude(data, start)
        if crc32(data[start : start + 8]) != stated:
            if self._base + start == 0 and _looks_foreign(data):
                raise _not_a_stream(data)
            raise self._corrupt("prelude checksum mismatch", "checksum")
        head_size = _PRELUDE_SIZE + headers_size
        if frame_size > self._max_frame_size:
            raise self._too_large("a length", frame_size, "max_frame_size", self._max_frame_size)
        if head_size + _CRC_SIZE > frame_size:
            problem = f"a length of {frame_size} cannot hold {headers_size} bytes of headers"
            raise self._corrupt(problem, "malformed")
        if head_size > self._max_head_size:
            limit = self._max_head_size - _PRELUDE_SIZE
            raise self._too_large("headers", headers_size, "max_headers_size", limit)
        if len(data) - start < frame_size:
            self._needed = frame_size
            return None
        return Head(data[start : start + head_size], frame_size)

    def _parse_headers(self, head: Head, slot: int) -> None:
        block = head.encoded[_PRELUDE_SIZE:]
        is_small = head.size <= _LARGEST_CACHED_HEAD
        try:
            head.headers, head.event_type = (_read_repeated if is_small else _read_headers)(block)
        except ValueError as error:
            is_duplicate = isinstance(error, DuplicateHeaderError)
            kind: FramingFault = "duplicate_header" if is_duplicate else "malformed"
            raise self._corrupt(f"malformed headers ({error})", kind) from None
        if is_small:
            _heads[slot] = head

    def _corrupt(self, problem: str, kind: FramingFault) -> FramingError:
        description = f"{problem} in the frame at byte {self.offset()}"
        return FramingError(description, self.offset(), retryable=kind == "checksum", kind=kind)

    def _too_large(self, what: str, size: int, setting: str, limit: int) -> LimitError:
        return LimitError(
            f"the frame at byte {self.offset()} declares {what} of {size} bytes; "
            f"the limit is {limit} ({setting})"
        )


def _looks_foreign(body: bytes) -> bool:
    # Text starts at tab or above. A frame that did so would be 144 MiB long.
    return body[0] >= ord("\t")


def _not_a_stream(body: bytes) -> FramingError:
    return FramingError(
        "not an AWS event stream (prelude checksum mismatch at byte 0); "
        f"the body begins {excerpt(body)}",
        kind="checksum",
    )


def _has_first_header(body: bytes) -> bool:
    return body.startswith((b":event-type", b":message-type", b":content-type"), _PRELUDE_SIZE + 1)


def _frame_spans(body: bytes) -> Iterator[tuple[int, int]]:
    """Nothing shows where the frames after a fault begin, so all the rest is one span."""
    reader = FrameReader(DEFAULT_LIMITS)
    reader.push(body)
    start = 0
    with suppress(StreamError):
        while reader.read() is not None:
            yield start, reader.offset()
            start = reader.offset()
    if start < len(body):
        yield start, len(body)


EVENT_STREAM = Framing("application/vnd.amazon.eventstream", _has_first_header, _frame_spans)


class FrameDecoderCore(Decoder):
    def __init__(self, limits: Limits) -> None:
        Decoder.__init__(self)
        self._reader = FrameReader(limits)
        self._frames: list[Frame] = []

    def feed(self, chunk: BytesLike) -> Iterable[Frame]:
        """Give the frames that `chunk` completes. A fault is raised after those before it."""
        return self._feed(as_bytes(chunk))

    def close(self) -> None:
        """Mark the end of input. Raises `TruncatedStreamError` inside a frame."""
        self._close()

    def _consume(self, item: bytes) -> None:
        reader = self._reader
        reader.push(item)
        while (payload := reader.read()) is not None:
            self._frames.append(Frame(reader.head.headers, payload))

    def _conclude(self) -> None:
        self._reader.end()

    def _take_decoded(self) -> list[Frame]:
        frames, self._frames = self._frames, []
        return frames


class FrameDecoder(FrameDecoderCore):
    """Turns the bytes of any AWS event stream, however they are chunked, into frames."""

    def __init__(
        self,
        max_frame_size: int = DEFAULT_LIMITS.max_frame_size,
        max_headers_size: int = DEFAULT_LIMITS.max_headers_size,
    ) -> None:
        limits = DEFAULT_LIMITS
        if max_frame_size != limits.max_frame_size or max_headers_size != limits.max_headers_size:
            limits = Limits(max_frame_size=max_frame_size, max_headers_size=max_headers_size)
        FrameDecoderCore.__init__(self, limits)


class FrameWriter:
    """Writes frames that have the same headers. Frames of one length share their head."""

    def __init__(self, headers: Mapping[str, HeaderValue]) -> None:
        self._block = encode_headers(headers)
        self._heads: dict[int, Head] = {}

    def write(self, payload: bytes) -> bytes:
        head = self._heads.get(len(payload))
        if head is None:
            head = self._head_for(len(payload))
        return b"".join((head.encoded, payload, _pack_crc(crc32(payload, head.checksum))))

    def _head_for(self, payload_size: int) -> Head:
        size = _PRELUDE_SIZE + len(self._block) + payload_size + _CRC_SIZE
        if size >= 2**32:
            raise ArgumentError(f"a frame of {size} bytes does not fit its 32-bit length")
        lengths = _pack_lengths(size, len(self._block))
        head = Head(lengths + _pack_crc(crc32(lengths)) + self._block, size)
        if payload_size < _HEAD_SLOTS:
            self._heads[payload_size] = head
        return head


def encode_frame(headers: Mapping[str, HeaderValue], payload: BytesLike = b"") -> bytes:
    """The bytes of one frame: the exact inverse of `FrameDecoder`."""
    return FrameWriter(headers).write(as_bytes(payload))


def find_changed_byte(body: bytes) -> int | None:
    """The position of the one byte whose change would explain the first frame's checksum."""
    frame = body[: max(int.from_bytes(body[:4]), _PRELUDE_SIZE + _CRC_SIZE)]
    for checked in (frame[:_PRELUDE_SIZE], frame):
        covered, stated = checked[:-_CRC_SIZE], checked[-_CRC_SIZE:]
        if difference := crc32(covered) ^ int.from_bytes(stated):
            return (
                _locate_change(difference, len(covered))
                if len(covered) <= _LONGEST_SEARCHED
                else None
            )
    return None


def _locate_change(difference: int, length: int) -> int | None:
    in_checksum = [place for place, byte in enumerate(difference.to_bytes(_CRC_SIZE)) if byte]
    if len(in_checksum) == 1:
        return length + in_checksum[0]
    # A CRC is linear, so running the difference backwards leads to the bits that were flipped.
    for position in reversed(range(length)):
        for _ in range(8):
            difference = (
                (difference ^ _POLYNOMIAL) << 1 | 1 if difference >> 31 else difference << 1
            )
        if difference < 256:
            return position
    return None
