"""How the command ends."""

from __future__ import annotations

from enum import IntEnum

from eventcodec.errors import ArgumentError, EventCodecError, ServiceError, TruncatedStreamError


class Status(IntEnum):
    OK = 0
    NEEDS_REPAIRS = 1
    UNEXPLAINED = 1
    USAGE = 2
    BAD_INPUT = 3
    CUT = 4
    SERVICE_ERROR = 5
    SYSTEM = 6
    BUG = 70
    INTERRUPTED = 130
    CLOSED_PIPE = 141


class InputError(EventCodecError):
    """The input is not what the command reads."""


class FileError(EventCodecError):
    """A file could not be read or written."""


_STATUSES = {
    ArgumentError: Status.USAGE,
    TruncatedStreamError: Status.CUT,
    ServiceError: Status.SERVICE_ERROR,
    FileError: Status.SYSTEM,
}


def status_of(error: EventCodecError) -> Status:
    return _STATUSES.get(type(error), Status.BAD_INPUT)
