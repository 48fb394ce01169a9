"""Why a source failed: an HTTP error, an SDK's exception for one, or an exception of its own."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from eventcodec.apis.anthropic.errors import anthropic_error, is_error
from eventcodec.errors import LimitError, ServiceError
from eventcodec.framing.aws_errors import aws_error, error_fields
from eventcodec.message import Message

_LONGEST_BODY = 1024 * 1024
_CONFLICT = 409


class Refusal:
    """Gathers the body of a response that has an error status."""

    def __init__(self, status: int, headers: Mapping[str, str]) -> None:
        self._status = status
        self._headers = headers
        self._body = bytearray()

    def take(self, chunk: bytes) -> None:
        """Add to the body. Raises the error once there is more than enough to explain it."""
        self._body += chunk
        if len(self._body) > _LONGEST_BODY:
            raise self.error()

    def error(self) -> ServiceError:
        body = bytes(self._body[:_LONGEST_BODY])
        try:
            fields = error_fields(body)
        except LimitError:  # The status still says more than this would.
            fields = {"message": body.decode(errors="replace")}
        return _from_fields(fields, self._status, self._headers)


def as_service_error(error: BaseException) -> ServiceError | None:
    """The service's own error, where an SDK has already raised it in its way."""
    response = getattr(error, "response", None)
    if isinstance(response, dict) and isinstance(fields := response.get("Error"), dict):
        exchange = response.get("ResponseMetadata", {})
        members = {name: response[name] for name in response if name[:1].islower()}
        code = str(fields.get("Code") or "error")
        found = aws_error(code, {**members, **fields}, exchange.get("HTTPStatusCode"))
        return _advised(found, exchange.get("HTTPHeaders", {}))
    body = getattr(error, "body", None)
    status = getattr(error, "status_code", None)
    if isinstance(status, int) and hasattr(error, "body"):
        fields = body if isinstance(body, dict) else {"message": body}
        if status >= 300:
            return _from_fields(fields, status, getattr(response, "headers", {}))
        if type(error).__name__ == "APIStatusError":  # An `error` event, in any form.
            return anthropic_error(fields)
    return anthropic_error(body) if isinstance(body, dict) and is_error(body) else None


def _from_fields(fields: dict[str, Any], status: int, headers: Mapping[str, str]) -> ServiceError:
    aws_name = headers.get("x-amzn-errortype") or fields.get("__type")
    if "error" in fields or is_error(fields):
        error = anthropic_error(fields, status)
    else:  # AWS puts a namespace before the name, or an address after it.
        name = str(aws_name or f"HTTP {status}").partition(":")[0].rpartition("#")[2]
        error = aws_error(name, fields, status)
    if status == _CONFLICT and not aws_name:  # Anthropic's is a lock that timed out.
        error.retryable = True
    return _advised(error, headers)


def _advised(error: ServiceError, headers: Mapping[str, str]) -> ServiceError:
    """The error, with what the response's headers say about trying again."""
    verdict = headers.get("x-should-retry")
    if verdict in ("true", "false"):
        error.retryable = verdict == "true"
    seconds = _seconds_to_wait(headers)
    if seconds is not None and math.isfinite(seconds):
        error.retry_after = max(seconds, 0.0)
    return error


def _seconds_to_wait(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError):
            return float(headers.get(name, "")) / per_second
    from email.utils import mktime_tz, parsedate_tz  # Slow to import.

    with suppress(ValueError, OverflowError):
        if (date := parsedate_tz(headers.get("retry-after", ""))) is not None:
            return mktime_tz(date) - time.time()
    return None


def is_bug(error: Exception) -> bool:
    """Whether it is one of Python's own exceptions that no connection raises."""
    return type(error).__module__ == "builtins" and not isinstance(error, OSError | EOFError)


def attach_partial(error: BaseException, message: Message) -> None:
    """Set `partial` on any exception, one that refuses new attributes included."""
    if not isinstance(vars(error).get("partial"), Message | None):
        _pin_description(error)
    vars(error)["partial"] = message


def _pin_description(error: BaseException) -> None:
    """`IncompleteRead` and its like print and pickle a `partial` of their own: bytes or a count."""
    kind, text, shown = type(error), str(error), repr(error)
    reduced = BaseException.__new__, (kind, *error.args), dict(vars(error))
    members = {
        "__module__": kind.__module__,
        "__str__": lambda self: text,
        "__repr__": lambda self: shown,
        "__reduce__": lambda self: reduced,
    }
    with suppress(TypeError):  # A class that is written in C cannot be exchanged.
        object.__setattr__(error, "__class__", type(kind.__name__, (kind,), members))
