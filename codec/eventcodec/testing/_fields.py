"""Typed reads of a request body, each of which may end in a rejection."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, TypeVar

JsonObject = dict[str, Any]

_T = TypeVar("_T")
_TYPE_NAMES: dict[type, str] = {
    str: "string",
    list: "list",
    dict: "dictionary",
    bool: "boolean",
    int: "integer",
    float: "number",
}


class Rejection(Exception):
    """A 400, with the service's message."""


def expect(value: Any, kind: type[_T], path: str) -> _T:
    if value is None:
        raise Rejection(f"{path}: Field required")
    is_whole_number = kind is float and type(value) is int
    is_false_number = kind is int and isinstance(value, bool)
    if is_false_number or not (is_whole_number or isinstance(value, kind)):
        raise Rejection(f"{path}: Input should be a valid {_TYPE_NAMES[kind]}")
    checked: _T = value
    return checked


def member(owner: JsonObject, name: str, kind: type[_T], path: str = "") -> _T:
    return expect(owner.get(name), kind, f"{path}.{name}" if path else name)


def optional(owner: JsonObject, name: str, kind: type[_T], path: str = "") -> _T | None:
    return None if owner.get(name) is None else member(owner, name, kind, path)


def objects(value: object, path: str) -> list[tuple[str, JsonObject]]:
    """The objects in a list, each after its path."""
    listed = enumerate(expect(value, list, path))
    return [(f"{path}.{n}", expect(item, dict, f"{path}.{n}")) for n, item in listed]


def only_keys(owner: JsonObject, allowed: Collection[str], path: str) -> None:
    for key in owner:
        if key not in allowed:
            raise Rejection(f"{path}.{key}: Extra inputs are not permitted")


def one_of(owner: JsonObject, name: str, allowed: Collection[str], path: str) -> str:
    value = member(owner, name, str, path)
    if value not in allowed:
        *others, last = map(repr, allowed)
        choices = f"{', '.join(others)} or {last}" if others else last
        raise Rejection(f"{path}.{name}: Input should be {choices}")
    return value


def present(**fields: object) -> JsonObject:
    return {name: value for name, value in fields.items() if value is not None}
