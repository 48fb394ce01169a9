"""The errors that AWS services send inside a stream."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from eventcodec._jsontext import parse_json
from eventcodec.errors import ProtocolError, ServiceError
from eventcodec.limits import DEFAULT_LIMITS

_TRANSIENT = frozenset(
    {
        "throttling",
        "internalserver",
        "internalerror",
        "internalfailure",
        "serviceunavailable",
        "modelstreamerror",
        "modeltimeout",
        "modelnotready",
        # The other names that AWS's SDKs retry, whatever the status.
        "throttled",
        "ec2throttled",
        "requestthrottled",
        "toomanyrequests",
        "slowdown",
        "limitexceeded",
        "requestlimitexceeded",
        "bandwidthlimitexceeded",
        "provisionedthroughputexceeded",
        "requesttimeout",
        "priorrequestnotcomplete",
        "transactioninprogress",
    }
)


def is_transient_status(status: object) -> bool:
    """Whether a request that got this HTTP status may succeed later."""
    return isinstance(status, int) and (status in (408, 429) or status >= 500)


def aws_error(code: str, fields: Mapping[str, Any], status: int | None = None) -> ServiceError:
    """The error for an AWS exception name, in either letter case, and its members."""
    message = fields.get("message") or fields.get("Message") or fields.get("originalMessage")
    name = code.lower().removesuffix("exception")
    retryable = (
        name in _TRANSIENT
        or is_transient_status(status)
        or (name == "modelerror" and is_transient_status(fields.get("originalStatusCode")))
    )
    text = message if isinstance(message, str) else ""
    return ServiceError(code, text, retryable=retryable, status=status, details=dict(fields))


def raise_if_exception(name: object, body: object) -> None:
    """Raise for an event such as `{"throttlingException": {...}}`, as some SDKs pass them on."""
    if isinstance(name, str) and name.endswith("Exception") and isinstance(body, dict):
        raise aws_error(name, body)


def error_fields(body: bytes) -> dict[str, Any]:
    """The members of an error's body. A body that is no JSON object is itself the message."""
    try:
        fields = parse_json(body, DEFAULT_LIMITS.max_depth, DEFAULT_LIMITS.max_message_size)
    except ProtocolError:
        fields = None
    if isinstance(fields, list) and len(fields) == 1:  # Where a stream would have been an array.
        fields = fields[0]
    return fields if isinstance(fields, dict) else {"message": body.decode(errors="replace")}


def frame_error(headers: Mapping[str, Any], payload: bytes) -> ServiceError | None:
    """The error that a frame carries, if it is an exception or error frame."""
    kind = headers.get(":message-type")
    if kind == "error":
        code = str(headers.get(":error-code", kind))
        return aws_error(code, {"message": headers.get(":error-message")})
    if kind == "exception" or ":exception-type" in headers:
        code = str(headers.get(":exception-type", kind))
        fields = error_fields(payload)
        nested = fields.get(code)
        return aws_error(code, nested if isinstance(nested, dict) else fields)
    return None
