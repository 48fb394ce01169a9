"""How Bedrock words its rejections. Its errors have AWS's form, which `framing` reads."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from eventcodec._apis.rejections import Wordings

_MEDIA = ("image", "document", "video", "audio")

WORDINGS: Wordings = {
    # botocore's own ParamValidationError, raised before anything is sent
    "outdated_botocore": (
        "Unknown parameter in messages[",
        "Unknown parameter in system[",
        "Missing required parameter in messages[",
        "Missing required parameter in system[",
    ),
    "context_overflow": (
        "Input is too long",
        "Input Tokens Exceeded",
        "too many input tokens",
        "too many total text bytes",
        "exceed model maximum",
    ),
    "too_much_media": (
        "too many images and documents",
        "more than 5 documents",
        "image inputs but this model supports at most",
    ),
    "invalid_media": ("The maximum document size is", "The detected file MIME type"),
    "unsupported_media": (
        "doesn't support the s3Uri field",
        "doesn't support documents",
        "doesn't support citations",
        "Citations are not supported in tool result",
        "DocumentSource object at",
        *(f"doesn't support the {kind} content block" for kind in _MEDIA),
        *(f"doesn't support the {kind} field" for kind in _MEDIA),
        *(f"{kind}.format' failed to satisfy constraint" for kind in _MEDIA),
    ),
    "foreign_reasoning": ("encrypted reasoning was created for a different account or model",),
    "unsupported_reasoning": (
        "doesn't support the reasoningContent",
        "User messages cannot contain reasoning content",
    ),
    "missing_tool_result": ("Expected toolResult blocks at",),
    "orphan_tool_result": ("exceeds the number of toolUse blocks of previous turn",),
    "mixed_tool_results": (
        "Conversation blocks and tool result blocks cannot be provided in the same turn",
    ),
    "tools_not_defined": ("The toolConfig field must be defined",),
    "invalid_tool_input": ("toolUse.input is invalid",),
    "invalid_tool_id": ("toolUseId' failed to satisfy constraint",),
    "invalid_tool_name": ("toolUse.name' failed to satisfy constraint",),
    "invalid_json_result": ("Provide a json object for the field",),
    "unsupported_result_status": ("doesn't support the status field",),
    "unsupported_result_content": ("extraneous key [toolResult] is not permitted",),
    "first_message_not_user": ("A conversation must start with a user message",),
    "roles_not_alternating": ("must alternate between user and assistant roles",),
    "system_role_unsupported": ("doesn't support system messages",),
    "misplaced_block": (
        "User messages cannot contain tool uses",
        "is only allowed in a user message",
        "is only allowed in a system message",
    ),
    "blank_text": ("is blank. Add text to the text field",),
    "empty_message": ("is empty. Add a ContentBlock",),
    "unsupported_caching": (
        "did not allow prompt caching",
        "extraneous key [cachePoint]",
        "Extended TTL prompt caching",
    ),
    "misplaced_cache_point": (
        "There is nothing available to cache",
        "Cache point cannot be inserted after",
    ),
    "duplicate_document_name": ("duplicate document names",),
    "invalid_document_name": ("The document file name can only contain",),
    "document_without_text": ("A text block must be included when using documents",),
    "missing_field": ("Member must not be null",),
    "unknown_field": ("extraneous key [",),
}
