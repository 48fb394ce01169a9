"""Data that is safe to share: a read-only dict, and copies that nobody else holds."""

from __future__ import annotations

from typing import Any, NoReturn

from eventcodec.limits import STORED_DEPTH_CEILING

_MAX_DEPTH = STORED_DEPTH_CEILING


class FrozenDict(dict[str, Any]):
    """A read-only dict that, unlike `MappingProxyType`, pickles and serialises."""

    __slots__ = ()

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("this dict is read-only; change a copy of it")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


class _Unshared:
    __slots__ = ("value",)

    value: Any


def unshared(value: object) -> Any:
    """Mark data that nothing else holds, such as a parser's, so that `private_copy` can take it."""
    marked = _Unshared()
    marked.value = value
    return marked


def private_copy(value: Any) -> Any:
    """An equal value that later changes to this one do not reach."""
    if type(value) is _Unshared:
        marked = value
        return marked.value
    try:
        return _copy(value, 0)
    except RecursionError:  # Storage and replay refuse such a value, and name the cause.
        return value


def _copy(value: Any, depth: int) -> Any:
    if not isinstance(value, (dict, list, tuple)):
        return bytes(value) if isinstance(value, bytearray) else value
    if depth >= _MAX_DEPTH:
        raise RecursionError
    if isinstance(value, dict):
        members = {}
        for key, item in value.items():
            members[key] = _copy(item, depth + 1)
        return members
    items = []
    for item in value:
        items.append(_copy(item, depth + 1))
    return items if isinstance(value, list) else tuple(items)
