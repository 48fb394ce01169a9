"""The errors that Anthropic's API sends."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from eventcodec.errors import ServiceError
from eventcodec.framing.aws_errors import aws_error

_TRANSIENT = ("overloaded_error", "api_error", "rate_limit_error", "timeout_error")


def is_error(event: Mapping[str, Any]) -> bool:
    """Whether an event or a response is an error: in Anthropic's form, or flat as gateways have."""
    kind = event.get("type")
    if kind is None:
        return bool(event.get("error"))
    return kind == "error" or (type(kind) is str and kind.endswith("_error") and "message" in event)


def anthropic_error(body: Mapping[str, Any], status: int | None = None) -> ServiceError:
    """The error for an `error` event or an HTTP error's body."""
    error = body.get("error")
    if not isinstance(error, dict):
        error = {**body, "message": error or body.get("message") or body.get("data")}
    names = [error.get("type"), error.get("code")]
    code = next((name for name in names if isinstance(name, str) and name != "error"), "error")
    message = error.get("message")
    # AnthropicBedrock passes AWS's own exceptions on in this form.
    is_transient = code in _TRANSIENT or aws_error(code, {}, status).retryable
    return ServiceError(
        code,
        message if isinstance(message, str) else "",
        retryable=is_transient and not _is_spend_cap(error.get("details")),
        status=status,
        details=dict(body),
    )


def _is_spend_cap(details: object) -> bool:
    """Such an error has a rate limit's type and status, but lasts until the cap is raised."""
    code = details.get("error_code") if isinstance(details, dict) else None
    return isinstance(code, str) and code.endswith("spend_limit_reached")
