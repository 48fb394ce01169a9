"""The stored document: the message classes themselves, with free-form values as JSON text."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec.structs import force_setattr

from eventcodec._storage.document.freeform import pack, unpack
from eventcodec.errors import StorageError, excerpt
from eventcodec.frozen import unshared
from eventcodec.message import (
    NO_EXTRA,
    Checkpoint,
    Entry,
    Json,
    Media,
    Message,
    Native,
    ResetMedia,
    ResetReasoning,
    Text,
    ToolCall,
    ToolResult,
)

FORMAT_VERSION = 2
"""The newest. A document that needs nothing new says 1, so that older releases can read it."""


class Escaped(msgspec.Struct, tag="escaped", forbid_unknown_fields=True):
    """A value with a lone surrogate, which no format takes as text, as a free-form value."""

    entry: str


class Document(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    version: int
    entries: list[Message | Checkpoint | ResetReasoning | ResetMedia | Escaped]


def to_document(history: Iterable[Entry]) -> Document:
    """The document for a history. Entries with no free-form value are used as they are."""
    entries: list[Any] = []
    document = Document(1, entries)
    for entry in history:
        if type(entry) is Message:
            origin, usage = entry.origin, entry.usage
            if (origin is not None and origin.server is not None) or (
                usage is not None and usage.reasoning_tokens
            ):
                document.version = 2
            entries.append(_packed(entry, document))
            continue
        if type(entry) not in (Checkpoint, ResetReasoning, ResetMedia):
            raise StorageError(
                "a history holds Message, Checkpoint, ResetReasoning and ResetMedia entries, "
                f"not {excerpt(entry)}"
            )
        if type(entry) is ResetMedia or (type(entry) is Checkpoint and entry.messages is not None):
            document.version = 2
        entries.append(entry)
    return document


def pack_fields(value: object) -> Any:
    """A message or a part of one, with its free-form values as JSON text."""
    return _packed(value, Document(1, []))


def _packed(value: Any, document: Document) -> Any:
    packed = value
    kind = type(value)
    if (kind is Text or kind is ToolCall or kind is Media) and value.signature is not None:
        document.version = 2
    if kind is Text:
        if value.citations:
            packed = _with_packed_items(value, "citations", value.citations, document)
    elif kind is Message or kind is ToolResult:
        packed = _with_packed_items(value, "content", value.content, document)
    elif kind is Json:
        packed = _with_field(value, "value", pack(value.value))
    elif kind is Native:
        packed = _with_field(value, "data", pack(value.data))
    extra = value.extra
    if extra is not NO_EXTRA:
        for fields in extra.values():  # A dict can change after the constructor has checked it.
            if not isinstance(fields, dict):
                raise StorageError(f"extra must hold one dict per API, not {excerpt(fields)}")
        packed = _with_field(packed, "extra", pack(extra))
    return packed


def _with_packed_items(owner: Any, field: str, items: tuple[Any, ...], document: Document) -> Any:
    changed = None
    for position in range(len(items)):
        packed = _packed(items[position], document)
        if packed is not items[position]:
            if changed is None:
                changed = list(items)
            changed[position] = packed
    return owner if changed is None else _with_field(owner, field, tuple(changed))


def _with_field(owner: Any, field: str, value: object) -> Any:
    # The copy only goes to an encoder, so it may hold text where its class has a value.
    copy = owner.__copy__()
    force_setattr(copy, field, value)
    return copy


def escape(entry: object) -> Escaped:
    """The escaped form of one of a document's entries."""
    return Escaped(pack(_as_lists(to_plain(entry))))


def to_plain(value: object) -> Any:
    """A document, or a part of one, as plain data with binary as bytes."""
    # Constructors check their types, so all that msgspec can fail to know is a subclass of str.
    return msgspec.to_builtins(value, builtin_types=(bytes,), enc_hook=str.__str__)


def _as_lists(value: object) -> object:
    if isinstance(value, dict):
        return {key: _as_lists(item) for key, item in value.items()}
    return [_as_lists(item) for item in value] if isinstance(value, tuple) else value


def unpack_field(kind: type, text: object) -> Any:
    """The decoders' hook for free-form fields."""
    if type(text) is not str:
        raise ValueError(f"expected JSON text, not {excerpt(text)}")
    return unshared(unpack(text))


def convert(plain: object, kind: Any) -> Any:
    """Check plain data, with binary as bytes, against a part of the schema."""
    return msgspec.convert(plain, kind, builtin_types=(bytes,), dec_hook=unpack_field)


def unescape(escaped: Escaped, kind: Any) -> Any:
    """The inverse of `escape`, for a value of this kind."""
    return convert(unpack(escaped.entry), kind)


def from_document(document: Document) -> list[Entry]:
    """The history in a decoded document."""
    check_version(document.version)
    entries: list[Any] = document.entries
    for position in range(len(entries)):
        if type(entries[position]) is Escaped:
            entries[position] = unescape(entries[position], Entry)
    return entries


def check_version(version: int) -> None:
    """Refuse a format version that this release does not know."""
    if not 1 <= version <= FORMAT_VERSION:
        advice = "; upgrade eventcodec" if version > FORMAT_VERSION else ""
        raise StorageError(
            f"the history has format version {excerpt(version)}, "
            f"and this release reads versions 1 to {FORMAT_VERSION}{advice}"
        )
