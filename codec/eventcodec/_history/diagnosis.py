"""`diagnose`: what a service's rejection means, and what to do about it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from eventcodec._apis.rejections import RejectionKind, kind_worded
from eventcodec._jsontext import parse_json
from eventcodec._streaming.failures import service_error_in
from eventcodec.errors import ArgumentError, StreamError, excerpt
from eventcodec.limits import DEFAULT_LIMITS

# Only these members are read, as others may quote the conversation itself.
_CODE_KEYS = ("error_code", "code", "type")
_MESSAGE_KEYS = ("message", "Message", "originalMessage", "raw")
_WRAPPER_KEYS = ("error", "Error", "details", "metadata")
_MAX_NESTING = 12


class Diagnosis(Struct, frozen=True):
    """`kind` is a stable name to branch on. `advice` is for people, and its wording may change."""

    kind: RejectionKind
    advice: str
    action: Literal["compact", "reset_reasoning", "reset_media"] | None = None
    """The step that appends an entry and so mends the history, where one does."""


def diagnose(error: object) -> Diagnosis | None:
    """Explain why a service or botocore rejected a request. Any other error gives `None`.

    `error` is an exception (a `ServiceError`, an SDK's, or one raised from either), or an error's
    body as text, bytes or parsed JSON.
    """
    if not isinstance(error, BaseException | str | bytes | bytearray | memoryview | Mapping | list):
        raise ArgumentError(f"diagnose takes an exception or an error's body, not {excerpt(error)}")
    kind = kind_worded(_clues(error, 0))
    return None if kind is None else _BY_KIND[kind]


def _clues(value: object, depth: int) -> Iterator[str]:
    """The codes and messages in an error."""
    if isinstance(value, bytes | bytearray | memoryview):
        value = bytes(value).decode(errors="replace")
    if isinstance(value, str):
        with suppress(StreamError):
            value = parse_json(value.removeprefix("\ufeff"), DEFAULT_LIMITS.max_depth)
    if isinstance(value, str):
        yield value
    elif depth < _MAX_NESTING:
        for part in _parts(value):
            yield from _clues(part, depth + 1)


def _parts(value: object) -> list[object]:
    if isinstance(value, Mapping):
        events = [key for key in value if isinstance(key, str) and key.endswith("Exception")]
        return [value.get(key) for key in (*_CODE_KEYS, *_MESSAGE_KEYS, *_WRAPPER_KEYS, *events)]
    if isinstance(value, BaseException):
        found = service_error_in(value)
        said = [found.code, found.message, found.details] if found else []
        return [*said, str(value), value.__cause__]
    return value if isinstance(value, list) else []


_REPLAY = "Build the request with replay(), which"
_STATE_THE_MODEL = (
    "If replay() built this request, pass vendor= or server= where the model's id hides them, "
    "or facts= to override what it knows of the model."
)
_RESET = "Append ResetReasoning() to the history and replay again"
_RESET_MEDIA = "Append ResetMedia() to send notes in place of the media so far"
_COMPACT = "summarise with plan_compaction(history, budget) and append the plan's checkpoint"

_DIAGNOSES = (
    Diagnosis(
        "outdated_botocore",
        "botocore does not know this form of a block. If replay() built the request, upgrade "
        "botocore, with boto3 or aiobotocore. With keep_unknown=True, which lets through what no "
        "botocore knows, send Request.json() instead.",
    ),
    # Size and media
    Diagnosis(
        "context_overflow",
        f"The request does not fit the model's context. To shorten it, {_COMPACT}. "
        "Budget.exceeded() tells you before the service does.",
        "compact",
    ),
    Diagnosis(
        "too_much_media",
        f"The request has too many images, documents or pages. {_RESET_MEDIA}, or {_COMPACT}.",
        "reset_media",
    ),
    Diagnosis(
        "request_too_large",
        f"The request's body is past the service's limit. {_RESET_MEDIA}, or {_COMPACT}.",
        "reset_media",
    ),
    Diagnosis(
        "invalid_media",
        "An image or document is damaged, too large, mislabelled or no longer available. "
        f"{_RESET_MEDIA}. Its since= spares the media before that position.",
        "reset_media",
    ),
    Diagnosis(
        "unsupported_media",
        "This model does not take such media, or not from such a source. "
        f"{_RESET_MEDIA}. {_STATE_THE_MODEL}",
        "reset_media",
    ),
    # Reasoning
    Diagnosis(
        "bound_signature",
        "The system prompt, the tools or an earlier message changed after this reasoning was "
        f"signed. {_RESET}; reasoning made after that is sent as usual.",
        "reset_reasoning",
    ),
    Diagnosis(
        "invalid_signature",
        f"A signature or redacted block is corrupt, or another vendor's. {_RESET}. Where an ARN "
        "hides the vendor, pass vendor= both when you read a reply and to replay().",
        "reset_reasoning",
    ),
    Diagnosis(
        "modified_reasoning",
        "The latest reply's reasoning was filtered, merged or edited. Give replay() that message "
        "as it arrived. If that is gone, append ResetReasoning() and replay again.",
        "reset_reasoning",
    ),
    Diagnosis(
        "unsigned_reasoning",
        f"Reasoning, an image or a server tool's part has lost its signature. {_RESET}. Unsigned "
        f"reasoning is withheld unless unsigned_reasoning=True. {_STATE_THE_MODEL}",
        "reset_reasoning",
    ),
    Diagnosis(
        "empty_reasoning", f"A reasoning block has lost its text. {_RESET}.", "reset_reasoning"
    ),
    Diagnosis(
        "trailing_reasoning",
        f"A reply was interrupted after its reasoning. {_REPLAY} never ends on reasoning.",
        "reset_reasoning",
    ),
    Diagnosis(
        "foreign_reasoning",
        f"Only the account and model that made this reasoning can read it. {_RESET}. "
        "replay() withholds it from other models if model= was given when the reply was read.",
        "reset_reasoning",
    ),
    Diagnosis(
        "unsupported_reasoning",
        f"This model does not take such reasoning, even in assistant turns. {_REPLAY} "
        f"withholds it. {_STATE_THE_MODEL}",
        "reset_reasoning",
    ),
    Diagnosis(
        "missing_reasoning",
        "This model needs the reasoning that came with its tool calls. Give replay() the reply as "
        "it arrived. If that is gone, turn thinking off until the tool loop ends. "
        f"{_STATE_THE_MODEL}",
    ),
    # Tools
    Diagnosis(
        "failed_tool_call",
        "The history is sound, but the server refused the model's reply: it has a malformed call, "
        "or lacks a required one. The error's failed_generation has what the model wrote. Send "
        "the request again, or append a user message that says what was wrong.",
    ),
    Diagnosis(
        "missing_tool_result",
        f"A call has no result where one must be. {_REPLAY} puts results first, answers an open "
        "call with an error that says its outcome is unknown, and withholds an open server call.",
    ),
    Diagnosis(
        "orphan_tool_result",
        f"A result has no call in the message before it. {_REPLAY} sends such a result as text. "
        "To shorten a history, use plan_compaction(), which never parts a call from its result.",
    ),
    Diagnosis(
        "mixed_tool_results",
        f"This model takes nothing beside tool results. {_REPLAY} gives them a turn of their "
        f"own. {_STATE_THE_MODEL}",
    ),
    Diagnosis(
        "tools_not_defined",
        "The history has tool blocks, but the request defines no tools. Send toolConfig again, "
        "or pass has_tools=False to replay(), which then sends calls and results as text.",
    ),
    Diagnosis(
        "invalid_tool_definition",
        "A tool has another API's shape, or a name or schema that this one refuses. Give replay() "
        "the tools as Tool objects, and leave strict off unless the schema is written for it.",
    ),
    Diagnosis(
        "invalid_tool_reference",
        "The history names a tool that the request lacks, or adds one that cannot be added. Send "
        "the tools that it was made with, or append a Checkpoint that covers that message.",
    ),
    Diagnosis(
        "invalid_tool_input",
        f"A call's input is cut short or is no object. {_REPLAY} wraps the raw text in one.",
    ),
    Diagnosis(
        "invalid_tool_id",
        f"A call has an id in another provider's form. {_REPLAY} maps it in both the call and "
        f"its result. {_STATE_THE_MODEL}",
    ),
    Diagnosis(
        "invalid_tool_name",
        f"A call has a name that this API does not allow. {_REPLAY} maps it to one that it does.",
    ),
    Diagnosis(
        "duplicate_tool_id",
        f"Two calls share an id. {_REPLAY} gives each its own, and pairs results in order.",
    ),
    Diagnosis(
        "invalid_json_result",
        f"A JSON tool result is not an object. {_REPLAY} sends such a value as text.",
    ),
    Diagnosis("empty_error_result", f"A failed tool's result is empty. {_REPLAY} adds text to it."),
    Diagnosis(
        "unsupported_result_status",
        f"This model takes no status on a tool result. {_REPLAY} omits it. {_STATE_THE_MODEL}",
    ),
    Diagnosis(
        "unsupported_result_content",
        "This model cannot take some media inside a tool result. Return text from the tool, and "
        f"put the Media after the ToolResult. For a result that is stored: {_RESET_MEDIA}.",
        "reset_media",
    ),
    Diagnosis(
        "invalid_item_id",
        "An item's id is another server's, comes twice, lacks its reasoning, or names nothing that "
        f"is stored. {_RESET}, which sends no earlier ids.",
        "reset_reasoning",
    ),
    # Citations
    Diagnosis(
        "stale_citation",
        "A citation points to a search result or document that is not in the request. Build the "
        "request with replay(), and remove messages with a Checkpoint instead of deleting them.",
    ),
    Diagnosis(
        "mixed_citations",
        "Citations are on for some documents and off for others. Give every Media the same "
        f"citable. For documents that are stored: {_RESET_MEDIA}.",
        "reset_media",
    ),
    # Shape
    Diagnosis(
        "first_message_not_user",
        f"The history was cut at a reply. {_REPLAY} starts with a user turn. To shorten a "
        "history, use plan_compaction().",
    ),
    Diagnosis(
        "roles_not_alternating",
        f"Two neighbouring messages have the same role. {_REPLAY} makes the turns alternate.",
    ),
    Diagnosis(
        "prefill_unsupported",
        "This model cannot continue an assistant message. Append a user message to the history. "
        f"{_STATE_THE_MODEL}",
    ),
    Diagnosis(
        "system_role_unsupported",
        f"This model takes no system message in mid-conversation. {_REPLAY} sends one as user "
        f"text. {_STATE_THE_MODEL}",
    ),
    Diagnosis(
        "invalid_role",
        f"A message has a role that is unknown, or not allowed in its place. {_REPLAY} uses the "
        "API's own roles, in an order that it takes.",
    ),
    Diagnosis(
        "misplaced_block",
        f"A block is in a message whose role cannot hold it. {_REPLAY} moves it, sends it as text "
        "or withholds it.",
    ),
    Diagnosis("blank_text", f"A text block is blank. {_REPLAY} never sends one."),
    Diagnosis("empty_message", f"A message has no content. {_REPLAY} leaves it out."),
    Diagnosis(
        "unsupported_caching",
        "This model takes no cache point there, or none with that lifetime. Pass cache=True to "
        f"replay(), which then places only those that the model takes. {_STATE_THE_MODEL}",
    ),
    Diagnosis(
        "misplaced_cache_point",
        f"A cache point stands where none is allowed. {_REPLAY} moves or omits it, and places "
        "cache points itself with cache=True.",
    ),
    Diagnosis(
        "misplaced_compaction",
        "The service's own compaction block must open the conversation, and only the latest may "
        f"be sent. {_REPLAY} starts from the latest signed one.",
    ),
    Diagnosis(
        "modified_compaction",
        "The service's own compaction block was changed. Give replay() its message as it arrived, "
        "or append a Checkpoint that covers it.",
    ),
    Diagnosis(
        "invalid_resumption",
        "The paused reply cannot be resumed by this request. Send its token with the request's "
        "fields unchanged, or leave the token out and append a user message.",
    ),
    Diagnosis(
        "missing_state",
        "The request continues from something that the service no longer holds. Leave out its id, "
        "and send the whole history with replay().",
    ),
    Diagnosis(
        "duplicate_document_name", f"Two documents share a name. {_REPLAY} renames the later one."
    ),
    Diagnosis(
        "invalid_document_name",
        f"A document's name has characters that are not allowed. {_REPLAY} replaces them.",
    ),
    Diagnosis("document_without_text", f"A document needs text beside it. {_REPLAY} adds some."),
    Diagnosis(
        "lone_surrogate",
        f"A string holds half a surrogate pair. {_REPLAY} sends U+FFFD in its place.",
    ),
    Diagnosis(
        "missing_field",
        "The field that the error names is null or absent. In a history, that is usually the text "
        f"of reasoning that has only a signature. {_REPLAY} sends it as an empty string.",
    ),
    Diagnosis(
        "unknown_field",
        "The request has a field that only replies carry, that needs a beta, or that this model "
        "lacks. Add the beta, or remove the field that the error names. replay() leaves out "
        "reply-only fields; on Converse it also withholds unknown ones unless keep_unknown=True.",
    ),
)

_BY_KIND = {diagnosis.kind: diagnosis for diagnosis in _DIAGNOSES}
