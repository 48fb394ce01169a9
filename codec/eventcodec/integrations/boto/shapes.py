"""A client's service model, boiled down to what decides which parts of an event it shows.

Only regular values are handled here. For any other, such as an unknown union member or a value of
the wrong type, `conform` raises `Irregular`, and the client's own parser has the last word.
"""

from __future__ import annotations

from typing import Any

_PLAIN = 0
_STRUCTURE = 1
_UNION = 2
_LIST = 3
_BLOB = 4
_OTHER = 5

_PLAIN_TYPES = ("string", "integer", "long", "float", "double", "boolean")
_RELOCATIONS = ("name", "eventheader", "eventpayload")


class Irregular(Exception):
    """The value needs botocore's parser."""


class Shape:
    """One botocore shape, under the name that it has in its parent."""

    def __init__(self, name: str, model: Any, ancestors: tuple[str, ...] = ()) -> None:
        self.name = name
        self.kind = _OTHER if model.name in ancestors else _kind_of(model)
        inner = {}
        if self.kind == _LIST:
            inner = {"": model.member}
        elif self.kind in (_STRUCTURE, _UNION):
            inner = model.members
        self.members = [Shape(key, inner[key], (*ancestors, model.name)) for key in inner]


def _kind_of(model: Any) -> int:
    if model.type_name != "structure":
        if model.type_name in _PLAIN_TYPES:
            return _PLAIN
        return {"list": _LIST, "blob": _BLOB}.get(model.type_name, _OTHER)
    if model.is_document_type:
        return _PLAIN
    for member in model.members.values():
        for key in _RELOCATIONS:
            if key in member.serialization:
                return _OTHER
    return _UNION if model.is_tagged_union else _STRUCTURE


def event_shapes(output: Any) -> dict[str, Shape]:
    """The shapes of an operation's events, by event type."""
    return {
        name: Shape(name, model)
        for name, model in output.members.items()
        if model.serialization.get("event")
    }


def conform(shape: Shape, value: Any, decode_blob: Any) -> Any:
    """Parsed JSON as botocore gives it: known members that are not null, in the model's order."""
    kind = shape.kind
    if kind == _STRUCTURE and type(value) is dict:
        fields = value
        known = {}
        for member in shape.members:
            item = fields.get(member.name)
            if item is not None:
                plain = member.kind == _PLAIN
                known[member.name] = item if plain else conform(member, item, decode_blob)
        return known
    if kind == _UNION and type(value) is dict and len(value) == 1:
        fields = value
        for member in shape.members:
            item = fields.get(member.name)
            if item is not None:
                if member.kind != _PLAIN:
                    fields[member.name] = conform(member, item, decode_blob)
                return fields
    elif kind == _BLOB and type(value) is str:
        return decode_blob(value)
    elif kind == _LIST and type(value) is list:
        return [conform(shape.members[0], item, decode_blob) for item in value]
    elif kind == _PLAIN:
        return value
    raise Irregular
