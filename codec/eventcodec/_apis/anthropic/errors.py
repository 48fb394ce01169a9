"""The errors that Anthropic's API sends, and how it words its rejections."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from eventcodec._apis.sse_events import error_members, is_error
from eventcodec._framing.aws_errors import aws_error
from eventcodec.errors import ServiceError

if TYPE_CHECKING:
    from eventcodec._apis.rejections import Wordings

_TRANSIENT = ("overloaded_error", "api_error", "rate_limit_error", "timeout_error")


def read_error(body: dict[str, Any], status: int | None) -> ServiceError | None:
    """The error that a body holds, if it has this API's form."""
    return anthropic_error(body, status) if body.get("error") or is_error(body) else None


def anthropic_error(body: Mapping[str, Any], status: int | None = None) -> ServiceError:
    """The error for an `error` event or an HTTP error's body."""
    error = error_members(body)
    names = [error.get("type"), error.get("code")]
    code = next((name for name in names if isinstance(name, str) and name != "error"), "error")
    message = error.get("message") or error.get("data")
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


WORDINGS: Wordings = {
    "context_overflow": (
        "request_json_values_limit_exceeded",
        "prompt is too long",
        "input length and `max_tokens` exceed context limit",
        "input and output tokens exceed your context limit",
    ),
    "too_much_media": (
        "document_text_limit_exceeded",
        "Too much media",
        "A maximum of 100 PDF pages",
    ),
    "request_too_large": (
        "request_too_large",
        "request_body_too_large_after_decoding",
        "Request exceeds the maximum size",
    ),
    "invalid_media": (
        "media_processing_failed",
        "media_download_failed",
        "image_dimensions_too_large",
        "file_expired",
        "image dimensions exceed max allowed size",
        "image exceeds 5 MB maximum",
        "Could not process image",
        "Could not process PDF",
        "The PDF specified was not valid",
        "The PDF specified is password protected",
        "does not match the provided media type",
        "media type, but the image appears to be",
        "Unable to download the file",
        "image cannot be empty",
        "source.base64: invalid base64 data",
        "disallowed by the website's robots.txt",
    ),
    "unsupported_media": (
        "organization_media_urls_disabled",
        "URL sources are not supported",
        "Only HTTPS URLs are supported",
        "media_type: Input should be",
    ),
    "bound_signature": ("The block is bound to a different conversation",),
    "invalid_signature": (
        "Invalid `signature` in `thinking` block",
        "Invalid `data` in `redacted_thinking` block",
    ),
    "modified_reasoning": ("in the latest assistant message cannot be modified",),
    "unsigned_reasoning": ("thinking.signature: Field required",),
    "empty_reasoning": ("each thinking block must contain",),
    "trailing_reasoning": ("final block in an assistant message cannot be `thinking`",),
    "missing_reasoning": ("Expected `thinking` or `redacted_thinking`, but found",),
    "missing_tool_result": (
        "ids were found without `tool_result` blocks",
        "was found without a corresponding",
    ),
    "orphan_tool_result": ("unexpected `tool_use_id` found",),
    "invalid_tool_reference": (
        "tool_reference_unresolved",
        "tool_name_conflict",
        "available_tools_limit_exceeded",
        "not found in available tools",
    ),
    "invalid_tool_input": (
        "Input should be an object",
        "tool_use.input: Input should be a valid dictionary",
    ),
    "invalid_tool_id": ("tool_use.id: String should match pattern",),
    "invalid_tool_name": ("tool_use.name: String should",),
    "duplicate_tool_id": ("`tool_use` ids must be unique", "must have a single result"),
    "empty_error_result": ("content cannot be empty if `is_error` is true",),
    "unsupported_result_content": ("all content must be type `text` if `is_error` is true",),
    "stale_citation": ("could not find search result for citation", "invalid document index"),
    "mixed_citations": ("Citations must be either enabled or disabled on all",),
    "first_message_not_user": ("first message must use the 'user' role",),
    "roles_not_alternating": ("roles must alternate between",),
    "prefill_unsupported": (
        "does not support assistant message prefill",
        "content cannot end with trailing whitespace",
    ),
    "system_role_unsupported": ("role 'system' is not supported on this model",),
    "invalid_role": ("role: Input should be 'user'", "role 'system' must follow"),
    "misplaced_block": ("blocks can only be in",),
    "blank_text": ("text content blocks must be non-empty", "must contain non-whitespace text"),
    "empty_message": ("all messages must have non-empty content",),
    "misplaced_cache_point": (
        "blocks with cache_control may be provided",
        "cache_control cannot be set for",
        "cache_control block must not come after",
    ),
    "misplaced_compaction": ("compaction_block_misplaced", "compaction_block_ambiguous"),
    "modified_compaction": (
        "compaction_signature_invalid",
        "compaction_content_mismatch",
        "compaction_tool_changes_mismatch",
    ),
    "invalid_resumption": (
        "resumption_request_changed",
        "resumption_token_invalid",
        "resumption_token_required",
        "resumption_token_unusable",
    ),
    "missing_state": ("thread_not_found", "thread_already_continued"),
    "lone_surrogate": ("no low surrogate in string", "no high surrogate in string"),
    "unknown_field": ("Extra inputs are not permitted",),
}
