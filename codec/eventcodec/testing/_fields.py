"""Typed reads of a request body, each of which may end in a rejection."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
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
    """The service's refusal of a request. `param` is the field at fault, where it names one."""

    def __init__(
        self, message: str, code: str | None = None, param: str | None = None, status: int = 400
    ) -> None:
        super().__init__(message)
        self.code, self.param, self.status = code, param, status


class WrongType(Rejection):
    """A value that is absent or of another type. An API may put this in words of its own."""

    def __init__(self, value: object, kind: type, path: str) -> None:
        fault = f"Input should be a valid {_TYPE_NAMES[kind]}"
        super().__init__(f"{path}: {'Field required' if value is None else fault}")
        self.value, self.kind, self.path = value, kind, path


def expect(value: Any, kind: type[_T], path: str) -> _T:
    is_whole_number = kind is float and type(value) is int
    is_false_number = kind is int and isinstance(value, bool)
    if is_false_number or not (is_whole_number or isinstance(value, kind)):
        raise WrongType(value, kind, path)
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


def bracketed(path: str) -> str:
    """`a.0.b` as `a[0].b`."""
    return re.sub(r"\.(\d+)", r"[\1]", path)


def subschemas(schema: object) -> Iterator[tuple[tuple[str, ...], JsonObject]]:
    """A JSON Schema and those inside it, each after the keys that lead to it."""
    pending: list[tuple[tuple[str, ...], object]] = [((), schema)]
    while pending:
        keys, found = pending.pop()
        if not isinstance(found, dict):
            continue
        yield keys, found
        pending.append(((*keys, "items"), found.get("items")))
        for name in ("properties", "$defs", "anyOf"):
            group = found.get(name)
            named = dict(enumerate(group)) if isinstance(group, list) else group
            if isinstance(named, dict):
                pending += [((*keys, name, str(key)), inner) for key, inner in named.items()]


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
