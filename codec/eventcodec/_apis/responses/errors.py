"""How Responses words its rejections. Its errors have the form that Chat's have."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from eventcodec._apis.rejections import Wordings

WORDINGS: Wordings = {
    "context_overflow": ("exceeds the context window",),
    "unsupported_media": (
        "unsupported_file",
        "unsupported MIME type",
        "file type you uploaded is not supported",
    ),
    "invalid_media": ("but got a value without the 'data:' prefix",),
    "trailing_reasoning": ("was provided without its required following item",),
    "foreign_reasoning": (
        "invalid_encrypted_content",
        "decrypt the provided encrypted_content",
        "could not be verified. Reason: Encrypted content",
        "The encrypted content for item",
        "The encrypted content could not be verified",
    ),
    "missing_tool_result": ("No tool output found for",),
    "orphan_tool_result": ("No tool call found for",),
    "invalid_tool_definition": (
        "Missing required parameter: 'tools[",
        "Invalid schema for function",
    ),
    "invalid_tool_name": (".name': string does not match pattern",),
    "invalid_tool_input": ("arguments': expected a string",),
    "invalid_tool_id": ("call_id': string too long",),
    "duplicate_tool_id": ("Duplicate function_call_output",),
    "invalid_item_id": (
        "Expected an ID that begins with",
        "Duplicate item found",
        "without its required 'reasoning' item",
        "Items are not persisted when",
    ),
    "misplaced_block": ("Invalid value: 'input_text'",),
    "missing_state": ("previous_response_not_found", "Previous response with id"),
    "missing_field": ("Missing required parameter: 'input[",),
    "unknown_field": ("Unknown parameter: 'input[", "Expected an array with maximum length 0"),
}
