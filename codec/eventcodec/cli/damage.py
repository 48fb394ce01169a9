"""Finding the byte that broke a frame's checksum."""

from __future__ import annotations

from zlib import crc32

_POLYNOMIAL = 0xEDB88320
_PRELUDE_SIZE = 12
_CRC_SIZE = 4
_LONGEST_SEARCHED = 16 * 1024  # Here, other damage passes for one byte's once in a thousand times.


def find_changed_byte(frame: bytes) -> int | None:
    """The position of the one byte whose change would explain a failed checksum, if any."""
    for checked in (frame[:_PRELUDE_SIZE], frame):
        body, stated = checked[:-_CRC_SIZE], checked[-_CRC_SIZE:]
        if difference := crc32(body) ^ int.from_bytes(stated):
            return _locate(difference, len(body)) if len(body) <= _LONGEST_SEARCHED else None
    return None


def _locate(difference: int, length: int) -> int | None:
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
