"""How much a stream may make a decoder hold."""

from __future__ import annotations

from msgspec import Struct

from eventcodec.errors import ArgumentError, excerpt

_MIB = 1024 * 1024

DEPTH_CEILING = 256
"""The deepest value that is ever kept. Python's own `==` and `pickle` recurse, as boto3 does."""


class Limits(Struct, frozen=True, kw_only=True):
    """Input past one of these raises `LimitError`. Sizes are in bytes or characters."""

    max_frame_size: int = 64 * _MIB
    max_headers_size: int = 1 * _MIB
    max_event_size: int = 64 * _MIB
    max_message_size: int = 128 * _MIB
    max_blocks: int = 100_000
    max_depth: int = 128

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            value = getattr(self, name)
            if type(value) is not int or not 0 < value < 2**62:
                raise ArgumentError(f"{name} must be a positive integer below 2**62")
        if self.max_depth > DEPTH_CEILING:
            raise ArgumentError(f"max_depth cannot be more than {DEPTH_CEILING}")


DEFAULT_LIMITS = Limits()


def check_limits(limits: object) -> None:
    if not isinstance(limits, Limits):
        raise ArgumentError(f"limits must be a Limits, not {excerpt(limits)}")
