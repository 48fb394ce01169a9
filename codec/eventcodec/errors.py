"""Every error that this library raises."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NoReturn

if TYPE_CHECKING:
    from eventcodec.message import Message

_EXCERPT_LENGTH = 120


def excerpt(value: object) -> str:
    """Quote input for an error message: short, with control characters escaped."""
    if isinstance(value, str | bytes):
        return repr(value[:_EXCERPT_LENGTH]) + ("..." if len(value) > _EXCERPT_LENGTH else "")
    if value is None or isinstance(value, float):
        return repr(value)
    if isinstance(value, int) and value.bit_length() <= 128:
        return repr(value)
    return f"a value of type {type(value).__name__}"


class EventCodecError(Exception):
    """The base of every error that this library raises."""

    def __reduce__(self) -> tuple[Any, ...]:
        # Subclasses have constructors of their own, which the default would call wrongly.
        return BaseException.__new__, (type(self), *self.args), self.__dict__


class ArgumentError(EventCodecError, TypeError, ValueError):
    """The caller passed something unusable, such as an unknown API name."""


def refuse_copy(reader: object) -> NoReturn:
    """For the `__reduce__` of whatever is part of the way through its input."""
    raise ArgumentError(
        f"a {type(reader).__name__} cannot be copied or pickled; keep what it gives instead"
    )


class StreamError(EventCodecError):
    """A stream did not give a whole message."""

    partial: Message | None = None
    """The message so far, with `complete=False`, where a builder was involved."""

    retryable: bool = False
    """Whether the same request may succeed if it is sent again."""


FramingFault = Literal["checksum", "duplicate_header", "malformed"]


class FramingError(StreamError):
    """A checksum or length is wrong, or the bytes are not a stream at all."""

    def __init__(
        self,
        description: str,
        offset: int = 0,
        *,
        retryable: bool = False,
        kind: FramingFault = "malformed",
    ) -> None:
        super().__init__(description)
        self.offset = offset
        self.kind = kind
        self.retryable = retryable


class TruncatedStreamError(StreamError):
    """The input ended inside a frame, or before the stop event."""

    retryable = True


class ProtocolError(StreamError):
    """The framing is sound, but content would be lost or is ambiguous."""

    def __init__(self, description: str, *, retryable: bool = False) -> None:
        super().__init__(description)
        self.retryable = retryable


class LimitError(StreamError):
    """The stream is past one of the stated `Limits`."""


class ServiceError(StreamError):
    """The service reported an error. `code` and `message` are its own, uncut."""

    retry_after: float | None = None
    """The seconds that the service asked to wait before another attempt."""

    def __init__(
        self,
        code: str,
        message: str,
        *,
        retryable: bool = False,
        status: int | None = None,
        details: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(f"{_printable(code, 80)}: {_printable(message, 500)}")
        self.code = code
        self.message = message
        self.retryable = retryable
        self.status = status
        self.details = details or {}


def _printable(text: str, length: int) -> str:
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text[:length])
    return shown + "..." if len(text) > length else shown


class ToolInputError(EventCodecError):
    """A tool call that must not run was asked for its input."""


class StorageError(EventCodecError):
    """A history could not be stored or loaded."""


class ConflictError(StorageError):
    """Another writer changed the conversation first."""


class ReplayError(EventCodecError):
    """A history cannot become a request."""


def blaming_request(error: Exception) -> Exception:
    """Mark a refusal that quotes only the request, so that a gateway's client may read it."""
    vars(error)["_blames_request"] = True
    return error


def blames_request(error: BaseException) -> bool:
    return "_blames_request" in vars(error)
