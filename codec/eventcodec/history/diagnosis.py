"""`diagnose`: what a service's rejection means, and what to do about it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from msgspec import Struct

from eventcodec.errors import ArgumentError, ServiceError, StreamError, excerpt
from eventcodec.jsontext import parse_json
from eventcodec.limits import DEFAULT_LIMITS

# Only these members are read, as others may quote the conversation itself.
_CODE_KEYS = ("error_code", "code")
_MESSAGE_KEYS = ("error", "Error", "details", "message", "Message", "originalMessage")
_MAX_NESTING = 12

# Services differ in how they quote a name, and a logged error has its quotes escaped.
_NO_QUOTES = str.maketrans("", "", "`'\"‘’“”\\")


class Diagnosis(Struct, frozen=True):
    """`kind` is a stable name to branch on. `advice` is for people, and its wording may change."""

    kind: str
    advice: str


def diagnose(error: object) -> Diagnosis | None:
    """Explain why a service or botocore rejected a request. Any other error gives `None`.

    `error` is an exception (a `ServiceError`, an SDK's, or one raised from either), or an error's
    body as text, bytes or parsed JSON.
    """
    if not isinstance(error, BaseException | str | bytes | bytearray | memoryview | Mapping | list):
        raise ArgumentError(f"diagnose takes an exception or an error's body, not {excerpt(error)}")
    clues = list(_clues(error, 0))
    for clue in clues:
        if clue in _BY_CODE:
            return Diagnosis(_BY_CODE[clue].kind, _BY_CODE[clue].advice)
    text = "\n".join(map(_plain, clues))
    for fragment, rejection in _BY_FRAGMENT:
        if fragment in text:
            return Diagnosis(rejection.kind, rejection.advice)
    return None


def _plain(text: str) -> str:
    return " ".join(text.lower().translate(_NO_QUOTES).split())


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
        return [value.get(key) for key in (*_CODE_KEYS, *_MESSAGE_KEYS, *events)]
    if isinstance(value, ServiceError):
        return [value.code, value.message, value.details]
    if isinstance(value, BaseException):
        return [_body_of(value), str(value), value.__cause__]
    return value if isinstance(value, list) else []


def _body_of(error: BaseException) -> object:
    response = getattr(error, "response", None)
    if isinstance(response, Mapping):  # botocore
        return response
    body = getattr(error, "body", None)  # The Anthropic and OpenAI SDKs
    if body is None:
        with suppress(RuntimeError):  # httpx, whose streamed response may not have been read
            return getattr(response, "content", None)
    return body


class _Rejection(NamedTuple):
    kind: str
    fragments: tuple[str, ...]
    advice: str
    codes: tuple[str, ...] = ()


_REPLAY = "Build the request with replay(), which"
_STATE_THE_MODEL = (
    "If replay() built this request, pass vendor= where an ARN hides the vendor, "
    "or facts= to override what it knows of the model."
)
_RESET = "Append ResetReasoning() to the history and replay again"
_COMPACT = "summarise with plan_compaction(history, budget) and append the plan's checkpoint"

# Where a message fits two of these, the earlier one wins.
_REJECTIONS = (
    # botocore's own ParamValidationError, raised before anything is sent
    _Rejection(
        "outdated_botocore",
        tuple(
            f"{fault} parameter in {field}["
            for fault in ("Unknown", "Missing required")
            for field in ("messages", "system")
        ),
        "botocore does not know this form of a block. If replay() built the request, upgrade "
        "botocore, with boto3 or aiobotocore. With keep_unknown=True, which lets through what no "
        "botocore knows, send Request.json() instead.",
    ),
    # Size
    _Rejection(
        "context_overflow",
        (
            "prompt is too long",
            "input length and `max_tokens` exceed context limit",
            "Input is too long for requested model",
            "too many total text bytes",
            "Input Tokens Exceeded",
            "maximum context length",
            "exceed model maximum",
            "exceeds the maximum number of tokens",
        ),
        f"The request does not fit the model's context. To shorten it, {_COMPACT}. "
        "Budget.exceeded() tells you before the service does.",
        ("context_length_exceeded",),
    ),
    _Rejection(
        "too_much_media",
        ("Too much media", "too many images and documents"),
        f"The request has too many images or documents. Send fewer, or {_COMPACT}.",
        ("document_text_limit_exceeded",),
    ),
    _Rejection(
        "request_too_large",
        (),
        f"The request's body is past the service's limit. Send less media, or {_COMPACT}.",
        (
            "request_too_large",
            "request_body_too_large_after_decoding",
            "request_json_values_limit_exceeded",
        ),
    ),
    # Reasoning
    _Rejection(
        "bound_signature",
        ("The block is bound to a different conversation",),
        "The system prompt, the tools or an earlier message changed after this reasoning was "
        f"signed. {_RESET}; reasoning made after that is sent as usual.",
    ),
    _Rejection(
        "invalid_signature",
        ("Invalid `signature` in `thinking` block", "Invalid `data` in `redacted_thinking` block"),
        f"A signature or redacted block is corrupt, or another vendor's. {_RESET}. Where an ARN "
        "hides the vendor, pass vendor= both when you read a reply and to replay().",
    ),
    _Rejection(
        "modified_reasoning",
        ("in the latest assistant message cannot be modified",),
        "The latest reply's reasoning was filtered, merged or edited. Give replay() that message "
        "as it arrived. If that is gone, append ResetReasoning() and replay again.",
    ),
    _Rejection(
        "unsigned_reasoning",
        ("thinking.signature: Field required",),
        f"Claude takes no reasoning without its signature. {_REPLAY} withholds it unless "
        f"unsigned_reasoning=True. {_STATE_THE_MODEL}",
    ),
    _Rejection(
        "trailing_reasoning",
        ("final block in an assistant message cannot be `thinking`",),
        f"A reply was interrupted after its reasoning. {_REPLAY} never ends on reasoning.",
    ),
    _Rejection(
        "foreign_reasoning",
        ("encrypted reasoning was created for a different account or model",),
        f"Only the account and model that made this reasoning can read it. {_RESET}. "
        "replay() withholds it from other models if model= was given when the reply was read.",
    ),
    _Rejection(
        "unsupported_reasoning",
        ("doesn't support the reasoningContent", "User messages cannot contain reasoning content"),
        f"This model does not take such reasoning, even in assistant turns. {_REPLAY} "
        f"withholds it. {_STATE_THE_MODEL}",
    ),
    # Tools
    _Rejection(
        "missing_tool_result",
        ("Expected toolResult blocks at", "ids were found without `tool_result` blocks"),
        f"A call has no result at the start of the next message. {_REPLAY} puts results first, "
        "and answers an open call with an error that says its outcome is unknown.",
    ),
    _Rejection(
        "orphan_tool_result",
        ("exceeds the number of toolUse blocks of previous turn", "unexpected `tool_use_id` found"),
        f"A result has no call in the message before it. {_REPLAY} sends such a result as text. "
        "To shorten a history, use plan_compaction(), which never parts a call from its result.",
    ),
    _Rejection(
        "mixed_tool_results",
        ("Conversation blocks and tool result blocks cannot be provided in the same turn",),
        f"This model takes nothing beside tool results. {_REPLAY} gives them a turn of their "
        f"own. {_STATE_THE_MODEL}",
    ),
    _Rejection(
        "tools_not_defined",
        ("The toolConfig field must be defined",),
        "The history has tool blocks, but the request defines no tools. Send toolConfig again, "
        "or pass has_tools=False to replay(), which then sends calls and results as text.",
    ),
    _Rejection(
        "invalid_tool_input",
        (
            "toolUse.input is invalid",
            "Input should be an object",
            "tool_use.input: Input should be a valid dictionary",
        ),
        f"A call's input is cut short or is no object. {_REPLAY} wraps the raw text in one.",
    ),
    _Rejection(
        "invalid_tool_id",
        ("tool_use.id: String should match pattern",),
        f"A call has an id in another provider's form. {_REPLAY} maps it in both the call and "
        f"its result. {_STATE_THE_MODEL}",
    ),
    _Rejection(
        "duplicate_tool_id",
        ("`tool_use` ids must be unique",),
        f"Two calls share an id. {_REPLAY} gives each its own, and pairs results in order.",
    ),
    _Rejection(
        "invalid_json_result",
        ("Provide a json object for the field",),
        f"A JSON tool result is not an object. {_REPLAY} sends such a value as text.",
    ),
    _Rejection(
        "empty_error_result",
        ("content cannot be empty if `is_error` is true",),
        f"A failed tool's result is empty. {_REPLAY} adds text to it.",
    ),
    _Rejection(
        "unsupported_result_status",
        ("doesn't support the status field",),
        f"This model takes no status on a tool result. {_REPLAY} omits it. {_STATE_THE_MODEL}",
    ),
    _Rejection(
        "unsupported_result_content",
        ("extraneous key [toolResult] is not permitted",),
        "This model cannot take something inside a tool result, such as a video or document given "
        "by an S3 reference. Return text from the tool, and put the Media after the ToolResult "
        "in the user message.",
    ),
    _Rejection(
        "stale_citation",
        ("could not find search result for citation", "invalid document index"),
        "A citation points to a search result or document that is not in the request. Build the "
        "request with replay(), and remove messages with a Checkpoint instead of deleting them.",
    ),
    # Shape
    _Rejection(
        "first_message_not_user",
        ("A conversation must start with a user message",),
        f"The history was cut at a reply. {_REPLAY} starts with a user turn. To shorten a "
        "history, use plan_compaction().",
    ),
    _Rejection(
        "roles_not_alternating",
        ("must alternate between user and assistant roles",),
        f"Two neighbouring messages have the same role. {_REPLAY} makes the turns alternate.",
    ),
    _Rejection(
        "prefill_unsupported",
        ("does not support assistant message prefill",),
        "This model cannot continue an assistant message. Append a user message to the history. "
        f"{_STATE_THE_MODEL}",
    ),
    _Rejection(
        "system_role_unsupported",
        ("role 'system' is not supported on this model",),
        f"This model takes no system message in mid-conversation. {_REPLAY} sends one as user "
        f"text. {_STATE_THE_MODEL}",
    ),
    _Rejection(
        "blank_text",
        (
            "is blank. Add text to the text field",
            "text content blocks must be non-empty",
            "must contain non-whitespace text",
        ),
        f"A text block is blank. {_REPLAY} never sends one.",
    ),
    _Rejection(
        "empty_message",
        ("is empty. Add a ContentBlock",),
        f"A message has no content. {_REPLAY} leaves it out.",
    ),
    _Rejection(
        "misplaced_cache_point",
        (
            "There is nothing available to cache",
            "Cache point cannot be inserted after reasoning block",
        ),
        f"A cache point stands where none is allowed. {_REPLAY} moves or omits it, and places "
        "cache points itself with cache=True.",
    ),
    _Rejection(
        "misplaced_compaction",
        (),
        "The service's own compaction block must open the conversation, and only the latest may "
        f"be sent. {_REPLAY} starts from the latest signed one.",
        ("compaction_block_misplaced", "compaction_block_ambiguous"),
    ),
    _Rejection(
        "modified_compaction",
        (),
        "The service's own compaction block was changed. Give replay() its message as it arrived, "
        "or append a Checkpoint that covers it.",
        ("compaction_signature_invalid", "compaction_content_mismatch"),
    ),
    _Rejection(
        "duplicate_document_name",
        ("duplicate document names",),
        f"Two documents share a name. {_REPLAY} renames the later one.",
    ),
    _Rejection(
        "lone_surrogate",
        ("no low surrogate in string", "no high surrogate in string"),
        f"A string holds half a surrogate pair. {_REPLAY} sends U+FFFD in its place.",
    ),
    _Rejection(
        "missing_field",
        ("Member must not be null",),
        "The field that the error names is null or absent. In a history, that is usually the text "
        f"of reasoning that has only a signature. {_REPLAY} sends it as an empty string.",
    ),
    _Rejection(
        "unknown_field",
        ("Extra inputs are not permitted", "extraneous key ["),
        "The request has a field that only replies carry, that needs a beta, or that this model "
        "lacks. Add the beta, or remove the field that the error names. replay() leaves out "
        "reply-only fields; on Converse it also withholds unknown ones unless keep_unknown=True.",
    ),
)

_BY_CODE = {code: rejection for rejection in _REJECTIONS for code in rejection.codes}
_BY_FRAGMENT = [
    (_plain(fragment), rejection)
    for rejection in _REJECTIONS
    for fragment in (*rejection.fragments, *rejection.codes)
]
