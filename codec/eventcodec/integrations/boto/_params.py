"""Whether parameters are regular: valid to botocore, and the same JSON to it as to msgspec.

A no is always safe, as botocore then does the work. So only exact built-in types get a yes, and
nothing here words an error.
"""

from __future__ import annotations

import sys
from typing import Any

CHECKED_TRAITS = frozenset({"required", "min", "document", "union"})
"""What botocore's validator enforces. It leaves maximums, patterns and enums to the service."""

_MAX_DEPTH = 100  # Ends a cycle, and leaves it to botocore to say what is too deep.
_LARGEST_FLOAT = sys.float_info.max

_STRING = 0
_STRUCTURE = 1
_UNION = 2
_LIST = 3
_MAP = 4
_DOCUMENT = 5
_BLOB = 6
_INTEGER = 7
_FLOAT = 8
_BOOLEAN = 9
_OTHER = 10

_KINDS = {
    "string": _STRING,
    "list": _LIST,
    "map": _MAP,
    "blob": _BLOB,
    "integer": _INTEGER,
    "long": _INTEGER,
    "float": _FLOAT,
    "double": _FLOAT,
    "boolean": _BOOLEAN,
}


class ParamShape:
    """Part of a client's service model, boiled down to what decides which values are regular."""

    def __init__(self, model: Any, is_required: bool = False, in_url: bool = False) -> None:
        self.model = model
        # A trait such as another name on the wire changes the JSON. The URL stays botocore's job.
        self.kind = _OTHER if model.serialization and not in_url else _kind_of(model)
        self.is_required = is_required
        self.required_count = len(model.required_members)
        self.minimum = model.metadata.get("min")
        self.min_length = self.minimum if self.minimum and self.kind in (_STRING, _LIST) else 0
        self.members: dict[str, ParamShape] = {}
        if self.kind == _LIST:
            self.item = ParamShape(model.member)
        elif self.kind == _MAP:
            self.key = ParamShape(model.key)
            self.item = ParamShape(model.value)

    def load_member(self, name: str, in_url: bool) -> ParamShape | None:
        """Members are read on first use, as the whole model costs more than a request does."""
        model = self.model.members.get(name)
        if model is None:
            return None
        member = self.members[name] = ParamShape(model, name in self.model.required_members, in_url)
        return member


class OperationInput:
    """The parameters of one operation."""

    def __init__(self, model: Any) -> None:
        self._shape = ParamShape(model)
        self.url_names = [
            name
            for name, member in model.members.items()
            if member.serialization == {"location": "uri", "name": name}
        ]
        for name in self.url_names:
            self._shape.load_member(name, True)

    def is_regular(self, parameters: Any) -> bool:
        return _is_regular(self._shape, parameters, 0)


def _kind_of(model: Any) -> int:
    if model.type_name != "structure":
        return _KINDS.get(model.type_name, _OTHER)
    if model.is_document_type:
        return _DOCUMENT
    return _UNION if model.is_tagged_union else _STRUCTURE


def _is_regular(shape: ParamShape, value: Any, depth: int) -> bool:
    kind = shape.kind
    if kind == _STRING:
        return type(value) is str and len(value) >= shape.min_length
    if depth > _MAX_DEPTH:
        return False
    if kind in (_STRUCTURE, _UNION):
        return type(value) is dict and _has_regular_members(shape, value, depth + 1)
    if kind == _LIST:
        is_list = type(value) is list or type(value) is tuple
        return is_list and _has_regular_items(shape, value, depth + 1)
    if kind == _DOCUMENT:
        return _is_regular_document(value, depth)
    # botocore checks the length of neither a map nor a blob.
    if kind == _MAP:
        return type(value) is dict and _has_regular_entries(shape, value, depth + 1)
    if kind == _BLOB:
        return type(value) is bytes or type(value) is bytearray
    if kind == _BOOLEAN:
        return type(value) is bool
    if kind == _INTEGER:
        is_number = type(value) is int
    else:
        is_number = kind == _FLOAT and type(value) in (int, float) and _is_finite(value)
    return is_number and (shape.minimum is None or value >= shape.minimum)


def _has_regular_members(shape: ParamShape, fields: dict[Any, Any], depth: int) -> bool:
    if shape.kind == _UNION and len(fields) != 1:
        return False
    missing = shape.required_count
    for name, value in fields.items():
        if type(name) is not str:
            return False
        member = shape.members.get(name)
        if member is None:
            member = shape.load_member(name, False)
        if member is None or not _is_regular(member, value, depth):
            return False
        missing -= member.is_required
    return missing == 0


def _has_regular_items(shape: ParamShape, items: Any, depth: int) -> bool:
    for item in items:
        if not _is_regular(shape.item, item, depth):
            return False
    return len(items) >= shape.min_length


def _has_regular_entries(shape: ParamShape, entries: dict[Any, Any], depth: int) -> bool:
    for key, value in entries.items():
        if not (_is_regular(shape.key, key, depth) and _is_regular(shape.item, value, depth)):
            return False
    return True


def _is_regular_document(value: Any, depth: int) -> bool:
    if type(value) is str or type(value) is int or type(value) is bool or value is None:
        return True
    if depth > _MAX_DEPTH:
        return False
    if type(value) is dict:
        fields = value
        for key, item in fields.items():
            if type(key) is not str or not _is_regular_document(item, depth + 1):
                return False
        return True
    if type(value) is list:  # Here botocore refuses a tuple.
        for item in value:  # noqa: SIM110 (a compiled function cannot hold a generator)
            if not _is_regular_document(item, depth + 1):
                return False
        return True
    return type(value) is float and _is_finite(value)


def _is_finite(number: float) -> bool:
    """msgspec writes NaN and infinity as null. botocore fails on an integer past any float."""
    return abs(number) <= _LARGEST_FLOAT
