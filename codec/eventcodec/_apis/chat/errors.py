"""Errors in OpenAI's form, which Responses shares, and how Chat's servers word rejections."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from eventcodec._apis.sse_events import error_members
from eventcodec._framing.aws_errors import is_transient_status
from eventcodec.errors import ServiceError

if TYPE_CHECKING:
    from eventcodec._apis.rejections import Wordings

_TRANSIENT = frozenset(
    {
        *("server_error", "internal_error", "internal_server_error", "api_error", "timeout"),
        *("rate_limit_exceeded", "rate_limit_error", "too_many_requests", "slow_down"),
        *("server_is_overloaded", "overloaded_error", "service_unavailable", "no_capacity"),
        *("network_error", "insufficient_system_resource"),
    }
)
# These have a rate limit's status, but last until someone pays.
_LASTING = frozenset({"insufficient_quota", "billing_hard_limit_reached", "usage_limit_reached"})


def read_error(body: dict[str, Any], status: int | None) -> ServiceError | None:
    """The error that a body holds, if it has this form. The SDK keeps only the inner object."""
    error = inner if isinstance(inner := body.get("error"), dict) else body
    is_own = "message" in error and ("param" in error or error.get("code") is not None)
    return openai_error(body, status) if is_own and body.get("type") != "error" else None


def openai_error(body: dict[str, Any], status: int | None = None) -> ServiceError:
    """The error for an event or an HTTP error's body. Routers give a status as the code."""
    error = error_members(body)
    labels = [error.get("code"), error.get("type")]
    names = [str(each) for each in labels if type(each) in (str, int) and each not in ("", "error")]
    stated = [error.get("status_code"), *[int(name) for name in names if _is_status(name)]]
    is_transient = not _TRANSIENT.isdisjoint(names) or any(
        map(is_transient_status, [status, *stated])
    )
    message = error.get("message") or error.get("data")
    return ServiceError(
        next((name for name in names if not name.isdigit()), names[0] if names else "error"),
        message if isinstance(message, str) else "",
        retryable=is_transient and _LASTING.isdisjoint(names),
        status=status,
        details=dict(body),
    )


def _is_status(name: str) -> bool:
    return len(name) == 3 and name.isdecimal()


WORDINGS: Wordings = {
    "failed_tool_call": (
        "tool_use_failed",
        "Failed to call a function",
        "Tool call validation failed",
        "Tool choice is required, but model did not call a tool",
    ),
    "context_overflow": (
        "context_length_exceeded",
        "too_many_prompt_tokens",
        "context length exceeded",
        "maximum context length",
        "maximum context limit",
        "maximum prompt length",
        "prompt too long",
        "exceeds context window",
        "context window exceeds limit",
        "exceeds the context length",
        "than the context length",
        "than the model's context length",
        "exceeded max context length",
        "exceeds the available context",
        "exceeds the max_model_len",
        "exceeded model token limit",
        "Input tokens exceed the configured limit",
        "reduce the length of the messages",
        "total length of all messages is too long",
    ),
    "request_too_large": ("Request Entity Too Large", "Payload Too Large", "Content Too Large"),
    "invalid_media": (
        "invalid_image",
        "invalid_image_url",
        "invalid_image_format",
        "image_parse_error",
        "Download multimodal file timed out",
    ),
    "unsupported_media": (
        "unsupported content[].type",
        "with an application/pdf MIME type",
        "Image input is not enabled",
        "does not support multimodal",
        "expected to be either text or image_url",
        "].content must be a string",
        *(
            f"unknown variant `{part}`"
            for part in ("image_url", "video_url", "input_audio", "file")
        ),
    ),
    "unsupported_reasoning": (
        "'reasoning_content' is unsupported",
        "'reasoning_details' is unsupported",
        "'thinking_blocks' is unsupported",
        "'extra_content' is unsupported",
        "reasoning is not supported with this model",
    ),
    "missing_reasoning": ("reasoning_content is missing", "must be passed back to the API"),
    "missing_tool_result": (
        "must be followed by tool messages",
        "Not the same number of function calls",
    ),
    "orphan_tool_result": ("must be a response to a preceding message",),
    "mixed_tool_results": ("Unexpected role 'user' after role 'tool'",),
    "invalid_tool_input": (
        "invalid tool call arguments",
        "Failed to parse tool call arguments",
        "Unterminated string starting at",
    ),
    "invalid_tool_id": ("must be a-z, A-Z, 0-9, with a length of 9", "].id': string too long"),
    "unsupported_result_content": ("Image URLs are only allowed for messages with role 'user'",),
    "system_role_unsupported": (
        "does not support 'system' with this model",
        "does not support 'developer'",
        "System message must be at the beginning",
    ),
    "empty_message": (
        "tool_calls': empty array",
        "content': empty array",
        "'messages': empty array",
        "expected a string, got null",
    ),
}
