"""Messages, their blocks, and the other entries of a history.

These classes are also the storage schema: renaming a field or a tag, or changing a default,
changes the format. Constructors check their types, so whatever can be made can be loaded again.
They copy the dicts and lists that they are given, so a history cannot change behind its owner.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from copy import copy
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct
from msgspec.structs import astuple, force_setattr

from eventcodec._jsontext import measure_object, parse_json, write_json
from eventcodec._mediatypes import MediaKind, as_text, type_of_content, type_of_name
from eventcodec.errors import ArgumentError, StreamError, ToolInputError, excerpt
from eventcodec.frozen import FrozenDict, private_copy
from eventcodec.limits import ANY_SIZE, DEFAULT_LIMITS, DEPTH_CEILING

# Storage keeps free-form values as JSON text, and msgspec hands `object` fields to its hook.
if TYPE_CHECKING:
    JsonValue = Any
    Fields = Mapping[str, Any]
else:
    JsonValue = Fields = object

Role = Literal["user", "assistant", "system"]
Ending = Literal["finished", "tool_calls", "length", "paused", "refused", "failed", "cut"]

NO_EXTRA: Fields = FrozenDict()

UNMAPPED = "$unmapped"
"""The key in `extra[api]` for events, or parts of events, that have no other place."""

_OPAQUE_FIELDS = ("data", "signature")
_MEDIA_FIELDS = (*_OPAQUE_FIELDS, "reference", "text")
_LONGEST_SHOWN = 200


class Portable:
    """Shows pydantic and FastAPI the form that `to_dict` writes. Nothing loads until they ask."""

    __slots__ = ()

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: object) -> Any:
        from eventcodec._storage.document.pydantic_schemas import core_schema_of

        return core_schema_of(cls)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: object, handler: Any) -> Any:
        from eventcodec._storage.document.pydantic_schemas import forms_of

        return handler(forms_of(cls))

    if not TYPE_CHECKING:

        @property
        def __dict__(self):
            """FastAPI calls `vars` on what a route with no annotation returns."""
            from eventcodec._storage.document.dicts import write_value

            return write_value(self)


class _Value(
    Struct,
    Portable,
    frozen=True,
    gc=False,
    omit_defaults=True,
    forbid_unknown_fields=True,
    repr_omit_defaults=True,
):
    def __repr__(self) -> str:
        shown = copy(self)
        for name in _MEDIA_FIELDS if type(self) is Media else _OPAQUE_FIELDS:
            value = getattr(self, name, None)
            whole = "".join(value) if type(value) is tuple else value
            if isinstance(whole, (str, bytes)) and len(whole) > _LONGEST_SHOWN:
                force_setattr(shown, name, _Abridged(whole))
        return Struct.__repr__(shown)


class _Abridged:
    """Stands in a `repr` for a long value that nobody reads there."""

    def __init__(self, value: str | bytes) -> None:
        self._value = value

    def __repr__(self) -> str:
        unit = "bytes" if isinstance(self._value, bytes) else "characters"
        return f"<{len(self._value):,} {unit}: {self._value[:16]!r}...>"


def _wrong(owner: object, expected: str) -> ArgumentError:
    return ArgumentError(f"{type(owner).__name__} needs {expected}")


def _is_optional_text(value: object) -> bool:
    return value is None or isinstance(value, str)


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value <= 0x7FFFFFFFFFFFFFFF


def settle_extra(owner: Any) -> None:
    _settle_extra(owner, owner.extra)


def _settle_extra(owner: Any, extra: Any) -> None:
    """For the commonest constructors, which have already read the field."""
    if extra is NO_EXTRA:
        return
    extra = private_copy(extra)
    if not isinstance(extra, dict):
        raise _wrong(owner, "extra as a dict")
    for fields in extra.values():
        if not isinstance(fields, dict):
            raise _wrong(owner, "extra with one dict per API, such as {'anthropic': {...}}")
    force_setattr(owner, "extra", extra or NO_EXTRA)


def _settle_content(owner: Any, content: Any, kinds: frozenset[type]) -> None:
    if type(content) is tuple:
        for block in content:
            if type(block) not in kinds:
                break
        else:
            return
    if isinstance(content, (str, _Value)):
        content = (content,)
    if not isinstance(content, Iterable) or isinstance(content, (dict, bytes)):
        raise _wrong(owner, f"content as a string or blocks, not {excerpt(content)}")
    blocks = tuple([Text(item) if isinstance(item, str) else item for item in content])
    for block in blocks:
        if type(block) not in kinds:
            raise ArgumentError(f"{type(owner).__name__} cannot hold {excerpt(block)}")
    force_setattr(owner, "content", blocks)


class Citation(_Value, frozen=True):
    """Where a text came from.

    `kind` says what `start` and `end` count within input number `index`: "char", "page", "chunk"
    or "search_result". For "web", `source` is the URL. `extra` has the citation as it arrived,
    and that is what goes back to the API that sent it.
    """

    kind: str | None = None
    quote: str | None = None
    title: str | None = None
    source: str | None = None
    index: int | None = None
    start: int | None = None
    end: int | None = None
    extra: Fields = NO_EXTRA

    def __post_init__(self) -> None:
        if not all(map(_is_optional_text, (self.kind, self.quote, self.title, self.source))):
            raise _wrong(self, "kind, quote, title and source as strings or None")
        for number in (self.index, self.start, self.end):
            if number is not None and not _is_count(number):
                raise _wrong(self, "index, start and end as non-negative integers or None")
        settle_extra(self)


class Text(_Value, frozen=True, tag="text"):
    """Visible text, which may be empty."""

    text: str
    citations: tuple[Citation, ...] = ()
    extra: Fields = NO_EXTRA
    signature: str | None = None

    def __post_init__(self) -> None:
        text, citations, extra, signature = astuple(self)
        if not isinstance(text, str) or not _is_optional_text(signature):
            raise _wrong(self, "text as a string, and signature as a string or None")
        if citations or type(citations) is not tuple:
            if not isinstance(citations, (tuple, list)) or set(map(type, citations)) - {Citation}:
                raise _wrong(self, "citations as a sequence of Citation")
            force_setattr(self, "citations", tuple(citations))
        _settle_extra(self, extra)


class Reasoning(_Value, frozen=True, tag="reasoning"):
    """A model's thinking. A signature with empty text is whole reasoning, not redacted."""

    text: str
    signature: str | None = None
    extra: Fields = NO_EXTRA

    def __post_init__(self) -> None:
        if not isinstance(self.text, str) or not _is_optional_text(self.signature):
            raise _wrong(self, "text as a string, and signature as a string or None")
        settle_extra(self)


class RedactedReasoning(_Value, frozen=True, tag="redacted_reasoning"):
    """Encrypted thinking, which only its vendor can read."""

    data: bytes
    extra: Fields = NO_EXTRA

    def __post_init__(self) -> None:
        if type(self.data) is not bytes:
            raise _wrong(self, "data as bytes")
        settle_extra(self)


class ToolCall(_Value, frozen=True, tag="tool_call"):
    """A request to run a tool. The service itself runs a `server` call.

    `arguments` is the JSON text as it arrived; it is empty where the model sent none.
    """

    id: str
    name: str
    arguments: str = ""
    runnable: bool = True
    server: bool = False
    extra: Fields = NO_EXTRA
    signature: str | None = None

    def __post_init__(self) -> None:
        call_id, name, arguments, runnable, server, extra, signature = astuple(self)
        if not (isinstance(call_id, str) and isinstance(name, str) and isinstance(arguments, str)):
            raise _wrong(self, "id, name and arguments (JSON text) as strings")
        if type(runnable) is not bool or type(server) is not bool:
            raise _wrong(self, "runnable and server as booleans")
        if not _is_optional_text(signature):
            raise _wrong(self, "signature as a string or None")
        _settle_extra(self, extra)

    @property
    def input(self) -> dict[str, Any]:
        """The arguments, parsed exactly. Raises `ToolInputError` unless the call is runnable."""
        try:
            if self.runnable and not self.server:
                return parse_arguments(self.arguments, DEPTH_CEILING)
            # Only for a better reason. No limit has vouched for this text.
            parse_arguments(self.arguments, DEPTH_CEILING, DEFAULT_LIMITS.max_message_size)
            if self.server:
                raise ToolInputError("the service runs it")
            raise ToolInputError("its message was cut, refused or malformed, or is unfinished")
        except ToolInputError as error:
            raise ToolInputError(f"the call to {excerpt(self.name)} cannot run: {error}") from None


def parse_arguments(arguments: str, max_depth: int, max_size: int = ANY_SIZE) -> dict[str, Any]:
    """A call's arguments as an object, or `ToolInputError`. No text at all means `{}`."""
    if not arguments:
        return {}
    try:
        value = parse_json(str.__str__(arguments), max_depth, max_size)
    except StreamError as error:
        raise ToolInputError(str(error)) from None
    if type(value) is not dict:
        raise ToolInputError(f"its input is not a JSON object: {excerpt(arguments)}")
    return value


def is_json_object(arguments: str, max_depth: int) -> bool:
    """Whether `parse_arguments` takes a call's arguments."""
    return not arguments or measure_object(str.__str__(arguments), max_depth, ANY_SIZE) >= 0


def format_arguments(value: object) -> str:
    """The `arguments` for input that arrived already parsed."""
    return "" if value == {} else write_json(value)


class Json(_Value, frozen=True, tag="json"):
    """A structured value in a tool result."""

    value: JsonValue
    extra: Fields = NO_EXTRA

    def __post_init__(self) -> None:
        force_setattr(self, "value", private_copy(self.value))
        settle_extra(self)


class Media(_Value, frozen=True, tag="media"):
    """An image, document, audio or video, given by one of `data`, `reference` and `text`.

    `format` is a name such as "png", or a MIME type. `reference` is an `s3://`, `https://` or
    `data:` address, or a provider's file id. `text` is a plain document, whole or in citable
    chunks. `citable` turns citations of a document on or off.
    """

    kind: MediaKind
    format: str | None = None
    data: bytes | None = None
    name: str | None = None
    reference: str | None = None
    text: str | tuple[str, ...] | None = None
    context: str | None = None
    citable: bool | None = None
    extra: Fields = NO_EXTRA
    signature: str | None = None

    def __post_init__(self) -> None:
        if self.kind not in ("image", "document", "audio", "video"):
            raise _wrong(self, "kind as 'image', 'document', 'audio' or 'video'")
        labels = (self.format, self.name, self.reference, self.context, self.signature)
        if not all(map(_is_optional_text, labels)):
            raise _wrong(self, "format, name, reference, context and signature as strings or None")
        if self.data is not None and type(self.data) is not bytes:
            raise _wrong(self, "data as raw bytes, not base64 text")
        text = self.text
        chunked = type(text) is tuple and all(isinstance(chunk, str) for chunk in text)
        if not (chunked or _is_optional_text(text)):
            raise _wrong(self, "text as a string or a tuple of strings")
        if (self.data, self.reference, text).count(None) < 2:
            raise _wrong(self, "only one of data, reference and text")
        if self.citable is not None and type(self.citable) is not bool:
            raise _wrong(self, "citable as a boolean or None")
        settle_extra(self)

    @classmethod
    def from_bytes(cls, data: bytes, name: str | os.PathLike[str] | None = None) -> Media:
        """A file's content. Its kind and format come from the bytes, or else from the name."""
        if not isinstance(data, bytes | bytearray | memoryview) or not data:
            raise ArgumentError(f"from_bytes takes a file's bytes, not {excerpt(data)}")
        if not isinstance(name, str | os.PathLike | None):
            raise ArgumentError(f"name must be a file's name, not {excerpt(name)}")
        data = bytes(data)
        name = os.path.basename(name) if isinstance(name, os.PathLike) else name
        found = type_of_content(data) or type_of_name(name or "")
        if found is None and (b"\0" in data or as_text(data) is None):
            raise ArgumentError(
                f"neither the name {excerpt(name)} nor the bytes, which begin "
                f"{excerpt(data[:12])}, show what media this is; use Media(kind, format, data)"
            )
        kind, format = found or ("document", "txt")
        return cls(kind, format, data, name)


class Native(_Value, frozen=True, tag="native"):
    """Any other block, whole, as `api` spells it."""

    api: str
    data: Fields
    extra: Fields = NO_EXTRA

    def __post_init__(self) -> None:
        force_setattr(self, "data", private_copy(self.data))
        if not isinstance(self.api, str) or not isinstance(self.data, dict):
            raise _wrong(self, "api as a string and data as a dict")
        settle_extra(self)


ResultBlock = Text | Json | Media | Native
_RESULT_KINDS = frozenset[type]({Text, Json, Media, Native})


class ToolResult(_Value, frozen=True, tag="tool_result"):
    """The answer to the call whose id is `call_id`. `content` may be given as a string."""

    call_id: str
    content: tuple[ResultBlock, ...] = ()
    is_error: bool = False
    extra: Fields = NO_EXTRA

    if TYPE_CHECKING:

        def __init__(
            self,
            call_id: str,
            content: str | ResultBlock | Iterable[str | ResultBlock] = (),
            is_error: bool = False,
            extra: Fields = NO_EXTRA,
        ) -> None: ...

    def __post_init__(self) -> None:
        if not isinstance(self.call_id, str) or type(self.is_error) is not bool:
            raise _wrong(self, "call_id as a string and is_error as a boolean")
        _settle_content(self, self.content, _RESULT_KINDS)
        settle_extra(self)


Block = Text | Reasoning | RedactedReasoning | ToolCall | ToolResult | Json | Media | Native
_BLOCK_KINDS = _RESULT_KINDS | {Reasoning, RedactedReasoning, ToolCall, ToolResult}


class Origin(_Value, frozen=True):
    """Who wrote a message, and over which API. `None` means unknown.

    `server` is who answered, on the APIs where that changes the spelling or the issuer.
    """

    api: str | None = None
    model: str | None = None
    vendor: str | None = None
    server: str | None = None

    def __post_init__(self) -> None:
        for name in astuple(self):
            if not _is_optional_text(name):
                raise _wrong(self, "api, model, vendor and server as strings or None")


class Usage(_Value, frozen=True):
    """Token counts. The four never overlap, so `input_tokens` leaves cached tokens out.

    `last_pass_tokens` is set where the service ran the model several times for one reply, so that
    the counts overstate the context. It is the size of the last pass.
    `reasoning_tokens` is the part of `output_tokens` that was reasoning, where the API says.
    """

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    last_pass_tokens: int | None = None
    reasoning_tokens: int = 0

    def __post_init__(self) -> None:
        fresh, output, read, written, last_pass, reasoning = astuple(self)
        counted = _is_count(fresh) and _is_count(output) and _is_count(read) and _is_count(written)
        if not (counted and _is_count(reasoning) and (last_pass is None or _is_count(last_pass))):
            raise _wrong(self, "token counts as non-negative integers")

    @property
    def context_tokens(self) -> int:
        """The size of the conversation just after this reply."""
        if self.last_pass_tokens is not None:
            return self.last_pass_tokens
        cached = self.cache_read_tokens + self.cache_write_tokens
        return self.input_tokens + cached + self.output_tokens


class Message(_Value, frozen=True, tag="message"):
    """One turn. `complete` is false for a reply whose stream failed or has not yet stopped."""

    role: Role
    content: tuple[Block, ...] = ()
    origin: Origin | None = None
    stop_reason: str | None = None
    usage: Usage | None = None
    complete: bool = True
    extra: Fields = NO_EXTRA

    if TYPE_CHECKING:

        def __init__(
            self,
            role: Role,
            content: str | Block | Iterable[str | Block] = (),
            origin: Origin | None = None,
            stop_reason: str | None = None,
            usage: Usage | None = None,
            complete: bool = True,
            extra: Fields = NO_EXTRA,
        ) -> None: ...

    def __post_init__(self) -> None:
        role, content, origin, stop_reason, usage, complete, extra = astuple(self)
        if role not in ("user", "assistant", "system"):
            raise _wrong(self, f"role as 'user', 'assistant' or 'system', not {excerpt(role)}")
        if origin is not None and type(origin) is not Origin:
            raise _wrong(self, "origin as an Origin or None")
        if usage is not None and type(usage) is not Usage:
            raise _wrong(self, "usage as a Usage or None")
        if not _is_optional_text(stop_reason) or type(complete) is not bool:
            raise _wrong(self, "stop_reason as a string or None, and complete as a boolean")
        _settle_content(self, content, _BLOCK_KINDS)
        _settle_extra(self, extra)

    @classmethod
    def user(cls, *content: str | Block) -> Message:
        """A user message. Strings become `Text`."""
        return cls("user", content)

    @classmethod
    def assistant(cls, *content: str | Block) -> Message:
        """An assistant message of unknown origin. Strings become `Text`."""
        return cls("assistant", content)

    @classmethod
    def system(cls, *content: str | Block) -> Message:
        """A system message. Strings become `Text`."""
        return cls("system", content)

    @property
    def text(self) -> str:
        """All visible text, joined."""
        return "".join([block.text for block in self.content if type(block) is Text])

    @property
    def reasoning(self) -> str:
        """All readable reasoning, joined."""
        return "".join([block.text for block in self.content if type(block) is Reasoning])

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        """The calls that the application must answer, runnable or not."""
        return tuple([b for b in self.content if type(b) is ToolCall and not b.server])


class Checkpoint(_Value, frozen=True, tag="checkpoint"):
    """Replay sends `summary` in place of the first `covers` entries, system messages apart.

    `messages` is how many of those are user or assistant messages. Where it is set it decides, so
    that adding or removing system messages changes nothing that is covered.
    """

    summary: str
    covers: int
    messages: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.summary, str) or not self.summary.strip():
            raise _wrong(self, "a summary that is not blank")
        if not _is_count(self.covers) or not (self.messages is None or _is_count(self.messages)):
            raise _wrong(self, "covers and messages as non-negative integers")


class _Reset(_Value, frozen=True):
    since: int = 0

    def __post_init__(self) -> None:
        if not _is_count(self.since):
            raise _wrong(self, "since as a non-negative integer")


class ResetReasoning(_Reset, frozen=True, tag="reset_reasoning"):
    """Replay withholds the reasoning before this entry, from position `since` onward."""


class ResetMedia(_Reset, frozen=True, tag="reset_media"):
    """Replay sends a note in place of the media before this entry, from position `since` onward."""


Entry = Message | Checkpoint | ResetReasoning | ResetMedia
