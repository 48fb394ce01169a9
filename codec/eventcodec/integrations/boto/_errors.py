"""Errors that are both botocore's and ours, so that either kind of `except` clause catches them."""

from __future__ import annotations

from typing import Any

from botocore import eventstream, exceptions, parsers

from eventcodec.errors import (
    EventCodecError,
    FramingError,
    FramingFault,
    LimitError,
    ProtocolError,
    ServiceError,
    StreamError,
    TruncatedStreamError,
)

# mypy sees botocore's classes as `Any`.
# mypy: allow-subclassing-any


class EventStreamError(ServiceError, exceptions.EventStreamError):
    """An exception or error frame. Its text and `response` are botocore's."""


class TruncatedEventStreamError(TruncatedStreamError, exceptions.EventStreamError):
    """The stream was cut off, which botocore would not have noticed."""


class ChecksumMismatch(FramingError, eventstream.ChecksumMismatch):
    """A checksum is wrong."""


class DuplicateHeader(FramingError, eventstream.DuplicateHeader):
    """A frame has the same header twice."""


class ParserError(FramingError, eventstream.ParserError):
    """A frame is malformed in some other way."""


class InvalidLength(LimitError, eventstream.InvalidPayloadLength, eventstream.InvalidHeadersLength):
    """A frame or its headers are too long."""


class ResponseParserError(ProtocolError, parsers.ResponseParserError):
    """A payload does not fit the service model."""


_FRAMING_ERRORS: dict[FramingFault, type[FramingError]] = {
    "checksum": ChecksumMismatch,
    "duplicate_header": DuplicateHeader,
    "malformed": ParserError,
}


def _blend(kind: type[StreamError], *errors: Exception) -> StreamError:
    """An error with the attributes of all `errors`, and the text of the last."""
    # The two families' constructors take different arguments, so neither can run.
    blended: StreamError = EventCodecError.__new__(kind, *errors[-1].args)
    for error in errors:
        vars(blended).update(vars(error))
    return blended


def service_error(ours: ServiceError, response: dict[str, Any], operation: str) -> StreamError:
    """The error for an exception or error frame, which botocore has parsed as `response`."""
    return _blend(EventStreamError, ours, exceptions.EventStreamError(response, operation))


def for_botocore(error: StreamError, operation: str) -> StreamError:
    """`error`, as a class that botocore's users catch too."""
    if isinstance(error, EventStreamError):
        return error
    if isinstance(error, TruncatedStreamError):
        response = {"Error": {"Code": "TruncatedStreamError", "Message": str(error)}}
        return _blend(TruncatedEventStreamError, exceptions.EventStreamError(response, operation))
    if isinstance(error, LimitError):
        return _blend(InvalidLength, error)
    if not isinstance(error, FramingError):
        return _blend(ResponseParserError, error)
    return _blend(_FRAMING_ERRORS[error.kind], error)
