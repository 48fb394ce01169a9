"""Why a source failed: an HTTP error, an SDK's exception for one, or an exception of its own."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from eventcodec._apis.registry import APIS
from eventcodec._framing.aws_errors import aws_error, error_fields
from eventcodec._streaming.sources import status_of
from eventcodec.errors import LimitError, ServiceError
from eventcodec.message import Message

_LONGEST_BODY = 1024 * 1024
_REDIRECT = 300
_CONFLICT = 409


class ErrorResponse:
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
        return _from_body(self._body, self._status, self._headers)


def service_error_in(error: BaseException) -> ServiceError | None:
    """The service's own error, whether this library, an SDK or an HTTP library has raised it."""
    if isinstance(error, ServiceError):
        return error
    if (found := as_service_error(error)) is not None:
        return found
    response = getattr(error, "response", error)  # aiohttp's and urllib's errors stand for it.
    if (status := status_of(response)) is None or status < _REDIRECT:
        return None
    body = None
    with suppress(RuntimeError, OSError):  # A streamed response may not have been read.
        body = getattr(response, "content", None)
    headers = getattr(response, "headers", None) or {}
    return _from_body(body if isinstance(body, bytes) else b"", status, headers)


def as_service_error(error: BaseException) -> ServiceError | None:
    """The service's own error, where an SDK has already raised it in its way."""
    response = getattr(error, "response", None)
    if isinstance(response, dict) and isinstance(fields := response.get("Error"), dict):
        exchange = response.get("ResponseMetadata", {})
        members = {name: response[name] for name in response if name[:1].islower()}
        code = str(fields.get("Code") or "error")
        found = aws_error(code, {**members, **fields}, exchange.get("HTTPStatusCode"))
        return _advised(found, exchange.get("HTTPHeaders", {}))
    number, details = getattr(error, "code", None), getattr(error, "details", None)
    if isinstance(number, int) and isinstance(details, dict):  # Google's SDK.
        return _from_fields(details, number, getattr(response, "headers", None) or {})
    body = getattr(error, "body", None)
    status = getattr(error, "status_code", None)
    if isinstance(status, int) and hasattr(error, "body"):
        fields = body if isinstance(body, dict) else {"message": body}
        if status >= _REDIRECT:
            return _from_fields(fields, status, getattr(response, "headers", {}))
        if type(error).__name__ == "APIStatusError":  # An `error` event, in any form.
            return _in_api_form(fields) or _in_api_form({"error": fields or "error"})
    return _in_api_form(body) if isinstance(body, dict) else None


def _from_body(body: bytes | bytearray, status: int, headers: Mapping[str, str]) -> ServiceError:
    start = bytes(body[:_LONGEST_BODY])
    try:
        fields = error_fields(start)
    except LimitError:  # The status still says more than this would.
        fields = {"message": start.decode(errors="replace")}
    return _from_fields(fields, status, headers)


def _from_fields(fields: dict[str, Any], status: int, headers: Mapping[str, str]) -> ServiceError:
    aws_name = headers.get("x-amzn-errortype") or fields.get("__type")
    # AWS puts a namespace before the name, or an address after it.
    name = str(aws_name or f"HTTP {status}").partition(":")[0].rpartition("#")[2]
    error = _in_api_form(fields, status) or aws_error(name, fields, status)
    if status == _CONFLICT and not aws_name:  # Elsewhere it is a lock that timed out.
        error.retryable = True
    return _advised(error, headers)


def _in_api_form(fields: dict[str, Any], status: int | None = None) -> ServiceError | None:
    """Every API is asked, since a gateway passes on the errors of the one behind it.

    The later ones have the surer signs, and the first takes any form.
    """
    fields = dict(fields)  # An exception may hold a subclass, which the compiled build refuses.
    apis = reversed(list(APIS.values()))
    errors = (api.read_error(fields, status) for api in apis if api.read_error)
    return next(filter(None, errors), None)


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
