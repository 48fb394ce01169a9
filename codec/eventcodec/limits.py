"""How much a stream may make a decoder hold."""

from __future__ import annotations

from msgspec import Struct

from eventcodec.errors import ArgumentError, excerpt

_MIB = 1024 * 1024

ANY_SIZE = 2**62
"""For what has no size limit: a history, which must load whole however long it has grown."""

DEPTH_CEILING = 256
"""The deepest value that is ever kept. Python's own `==` and `pickle` recurse, as boto3 does."""

STORED_DEPTH_CEILING = DEPTH_CEILING + 16
"""With room for the levels that `extra` wraps around a kept value."""


class Limits(Struct, frozen=True, kw_only=True):
    """Input past one of these raises `LimitError`. Sizes are in bytes.

    `max_message_size` is roughly the memory that a message, or any one event, may take.
    """

    max_frame_size: int = 64 * _MIB
    max_headers_size: int = 1 * _MIB
    max_event_size: int = 64 * _MIB
    max_message_size: int = 128 * _MIB
    max_blocks: int = 100_000
    max_depth: int = 128

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            value = getattr(self, name)
            if type(value) is not int or not 0 < value < ANY_SIZE:
                raise ArgumentError(f"{name} must be a positive integer below 2**62")
        if self.max_depth > DEPTH_CEILING:
            raise ArgumentError(f"max_depth cannot be more than {DEPTH_CEILING}")


DEFAULT_LIMITS = Limits()


def check_limits(limits: object) -> None:
    if not isinstance(limits, Limits):
        raise ArgumentError(f"limits must be a Limits, not {excerpt(limits)}")
