"""The errors that Anthropic's API sends."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from eventcodec.errors import ServiceError
from eventcodec.framing.aws_errors import aws_error

_TRANSIENT = ("overloaded_error", "api_error", "rate_limit_error", "timeout_error")


def anthropic_error(body: Mapping[str, Any], status: int | None = None) -> ServiceError:
    """The error for an `error` event or an HTTP error's body."""
    error = body.get("error")
    if not isinstance(error, dict):
        error = {"message": error or body.get("message") or body.get("data")}
    code, message = error.get("type"), error.get("message")
    if not isinstance(code, str):
        code = "error"
    # AnthropicBedrock passes AWS's own exceptions on in this form.
    is_transient = code in _TRANSIENT or aws_error(code, {}, status).retryable
    return ServiceError(
        code,
        message if isinstance(message, str) else "",
        retryable=is_transient,
        status=status,
        details=dict(body),
    )
