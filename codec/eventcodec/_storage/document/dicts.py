"""`to_dict` and `from_dict`: one value as JSON-safe data, in the storage schema."""

from __future__ import annotations

from typing import Any, get_args

import msgspec
from msgspec.structs import replace

from eventcodec._builder.deltas import BlockEnd, BlockStart, Delta
from eventcodec._builder.preview import PartialInput, PreviewChange
from eventcodec._jsontext import encode_json, is_well_formed, mend_surrogates
from eventcodec._storage.document import schema
from eventcodec._storage.document.formats import UNREADABLE
from eventcodec.errors import StorageError, excerpt
from eventcodec.message import Block, Citation, Entry, Message

Tagged = Entry | Block | Delta
PREVIEWS = (PreviewChange, PartialInput)
SNAPSHOT_TAG = "partial_input"

_TAGGED = frozenset(get_args(Tagged))
_BY_TAG = {kind.__struct_config__.tag: kind for kind in _TAGGED}
_BLOCKS = frozenset(get_args(Block))
_DELTAS = frozenset(get_args(Delta))
_WITH_FREE_FORM = _BLOCKS | {Message, Citation}


def to_dict(value: Tagged | PreviewChange | PartialInput) -> dict[str, Any]:
    """An entry, block or delta as JSON-safe data, from which `from_dict` gives an equal one.

    It also takes the two parts of a preview, which are only for display. Raises `StorageError`.
    """
    if type(value) not in _TAGGED and type(value) not in PREVIEWS:
        raise StorageError(f"to_dict takes one entry, block or delta, not {excerpt(value)}")
    return write_value(value)


def from_dict(data: object) -> Tagged:
    """The entry, block or delta that `to_dict` wrote. Raises `StorageError` for anything else."""
    value: Tagged = read_value(data, Tagged, "an entry, block or delta")
    return value


def write_value(value: Any) -> dict[str, Any]:
    """`to_dict`, which also takes the parts of a message that have no `type`."""
    if type(value) is PartialInput:
        return {"type": SNAPSHOT_TAG, "value": _for_display(value)}
    if type(value) is PreviewChange:
        return dict(_for_display(msgspec.to_builtins(value)))
    packed = _packed(value)
    try:
        data: dict[str, Any] = msgspec.json.decode(_as_json(packed))
    except UNREADABLE as error:
        raise StorageError(f"cannot store {excerpt(value)}: {error}") from None
    if type(value) in _DELTAS:  # For speed, their constructors check nothing.
        from_dict(data)
    return data


def read_value(data: object, kind: Any, name: str) -> Any:
    """`from_dict` for one class or a union, which errors call `name`."""
    tag = data.get("type") if isinstance(data, dict) else None
    if kind is Tagged and isinstance(tag, str):
        kind = _BY_TAG.get(tag, kind)  # msgspec analyses a class once, but a union at every call.
    try:
        if tag == "escaped":
            value = schema.unescape(msgspec.convert(data, schema.Escaped), kind)
        else:
            value = msgspec.convert(data, kind, dec_hook=schema.unpack_field)
        _check_is_json(data)  # Last, when the schema has bounded the depth.
    except UNREADABLE as error:
        raise StorageError(f"not {name}: {excerpt(str(error))}") from None
    return value


def _packed(value: Any) -> Any:
    if type(value) in (BlockStart, BlockEnd) and type(value.block) in _BLOCKS:
        return replace(value, block=schema.pack_fields(value.block))
    return schema.pack_fields(value) if type(value) in _WITH_FREE_FORM else value


def _as_json(packed: object) -> bytes:
    try:
        return encode_json(packed)
    except UnicodeEncodeError:  # A lone surrogate.
        return encode_json(schema.escape(packed))


def _check_is_json(data: object) -> None:
    """`convert` also takes what no stored document can hold, such as a set or raw bytes."""
    if isinstance(data, (dict, list)):
        for item in data.values() if isinstance(data, dict) else data:
            _check_is_json(item)
    elif isinstance(data, str):
        if not is_well_formed(data):
            raise ValueError("a string has a lone surrogate that is not escaped")
    elif isinstance(data, int):
        str(data)  # Raises where it has more digits than Python writes or reads.
    elif data is not None:
        raise ValueError(f"expected JSON data, not {excerpt(data)}")


def _for_display(value: Any) -> Any:
    """Plain data that a browser can draw with no escape to undo."""
    if isinstance(value, str):
        return value if is_well_formed(value) else mend_surrogates(value, "replace")
    if isinstance(value, dict) or (type(value) is PartialInput and not value.is_array):
        return {_for_display(key): _for_display(item) for key, item in value.items()}
    if isinstance(value, list | tuple | PartialInput):
        return [_for_display(item) for item in value]
    return value
