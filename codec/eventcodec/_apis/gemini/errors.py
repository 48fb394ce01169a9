"""The errors that Google's APIs send, and how Gemini words its rejections."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from eventcodec._apis.members import if_kind
from eventcodec._apis.sse_events import error_members
from eventcodec._framing.aws_errors import is_transient_status
from eventcodec.errors import ServiceError

if TYPE_CHECKING:
    from eventcodec._apis.rejections import Wordings

_TRANSIENT = ("RESOURCE_EXHAUSTED", "INTERNAL", "UNAVAILABLE", "DEADLINE_EXCEEDED")
_NOT_IMPLEMENTED = 501
_A_DAY = 86_400


def read_error(body: dict[str, Any], status: int | None) -> ServiceError | None:
    """The error that a body holds, if it has this form."""
    match body:
        case {"error": {"code": int(), "status": str()}}:
            return gemini_error(body, status)
    return None


def gemini_error(body: dict[str, Any], status: int | None = None) -> ServiceError:
    error = error_members(body)
    number = if_kind(error.get("code"), int) or status
    name = if_kind(error.get("status"), str) or str(number or "error")
    found = ServiceError(
        name,
        if_kind(error.get("message"), str) or "",
        retryable=name in _TRANSIENT
        or (is_transient_status(number) and number != _NOT_IMPLEMENTED),
        status=status,
        details=dict(body),
    )
    for detail in if_kind(error.get("details"), list) or ():
        with suppress(TypeError, KeyError, AttributeError, ValueError):
            seconds = float(detail["retryDelay"].removesuffix("s"))
            found.retry_after = seconds if 0 <= seconds <= _A_DAY else None
    return found


def blocked_error(feedback: dict[str, Any]) -> ServiceError:
    """A prompt that a filter has blocked gets a 200, and no candidate."""
    message = if_kind(feedback.get("blockReasonMessage"), str) or "the prompt was blocked"
    return ServiceError(str(feedback["blockReason"]), message, details={"promptFeedback": feedback})


WORDINGS: Wordings = {
    "context_overflow": ("exceeds the maximum number of tokens",),
    "invalid_media": ("Unable to process input image", "Provided image is not valid"),
    "invalid_signature": (
        "Corrupted thought signature",
        "Invalid thought signature",
        "Thought signature is not valid",
        "thought_signature' (TYPE_BYTES), Base64 decoding failed",
    ),
    "unsigned_reasoning": (
        "part is missing a thought_signature",
        "part is missing thought_signature",
    ),
    "missing_reasoning": ("missing a thought_signature",),
    "missing_tool_result": ("number of function response parts is equal to",),
    "orphan_tool_result": ("function response turn comes immediately after",),
    "invalid_tool_definition": (
        "Invalid function name",
        "function declarations can be specified",
        "].function_declarations[",
    ),
    "invalid_tool_name": ("Name cannot be empty",),
    "invalid_json_result": ("Proto field is not repeating", "does not match to a display_name"),
    "unsupported_result_content": (
        "Multimodal function responses are not supported",
        "`function_response.parts` is not supported",
    ),
    "first_message_not_user": ("function call turn comes immediately after",),
    "prefill_unsupported": ("Requests ending with a model turn",),
    "system_role_unsupported": ("Developer instruction is not enabled",),
    "invalid_role": ("Please use a valid role",),
    "misplaced_block": ("system instruction can only contain text",),
    "blank_text": ("empty text parameter",),
    "empty_message": (
        "contents is not specified",
        "parts must not be empty",
        "at least one parts field",
        "must have one initialized field",
    ),
    "unknown_field": (
        "Invalid JSON payload received. Unknown name",
        'Unknown name "id"',
        "oneof field 'data' is already set",
    ),
}
