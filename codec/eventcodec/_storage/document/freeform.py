"""Free-form values as JSON text, with one escape for what JSON would lose.

The escape is an object whose only key is one of `_TAGS`; docs/storage-format.md lists them.
"""

from __future__ import annotations

import math
from binascii import a2b_base64, b2a_base64
from itertools import chain
from typing import Any

import msgspec

from eventcodec._jsonscan import check_cost
from eventcodec._jsontext import is_well_formed
from eventcodec.errors import LimitError, StorageError, excerpt
from eventcodec.limits import ANY_SIZE, STORED_DEPTH_CEILING

_TAGS = frozenset({"$bytes", "$str", "$int", "$float", "$tuple", "$map"})
_MAX_DEPTH = STORED_DEPTH_CEILING
_PLAIN_INT_BOUND = pow(2, 2000)  # Python may be set to read no more than 640 decimal digits.

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder().decode


def pack(value: object) -> str:
    """The JSON text that `unpack` turns back into an equal value."""
    try:
        text: bytes = _encode(_escape(value, 0, False))
    except UnicodeEncodeError:  # Looking for lone surrogates is slow, and they are rare.
        text = _encode(_escape(value, 0, True))
    return text.decode()


def unpack(text: str) -> Any:
    """The inverse of `pack`. Bad text raises whatever the parser raises."""
    try:
        check_cost(text, 2 * _MAX_DEPTH + 1, ANY_SIZE)  # An escape adds a level to each.
    except LimitError:
        raise _too_deep() from None
    value = _decode(text)
    if "$" in text or ("\\" in text and "\\u0024" in text) or len(text) > 2 * _MAX_DEPTH:
        return _unescape(value, 0)
    return value


def _base64(data: bytes) -> str:
    return b2a_base64(data, newline=False).decode()


def _check_depth(depth: int) -> None:
    if depth > _MAX_DEPTH:
        raise _too_deep()


def _too_deep() -> StorageError:
    return StorageError(f"a value is nested more than {_MAX_DEPTH} deep, or contains itself")


# Both walks take one stack frame per level, so that whatever can be written can be read.
def _escape(value: Any, depth: int, ill_formed: bool) -> Any:
    if isinstance(value, str):
        if not ill_formed or is_well_formed(value):
            return value if type(value) is str else str.__str__(value)
        return {"$str": _base64(value.encode("utf-8", "surrogatepass"))}
    if value is None or value is True or value is False:
        return value
    if isinstance(value, int):
        if type(value) is int and (0 <= value <= 0x3FFFFFFF or abs(value) < _PLAIN_INT_BOUND):
            return value
        return {"$int": hex(value)} if type(value) is int else _escape(int(value), depth, False)
    if isinstance(value, dict) and type(value) is not dict:
        value = dict(value)
    if type(value) is dict and _has_plain_keys(value, ill_formed):
        _check_depth(depth + 1)
        members = original = value
        for key, item in original.items():
            escaped = _escape(item, depth + 1, ill_formed)
            if escaped is not item:
                if members is original:  # Most values need no escape, and so no copy.
                    members = dict(original)
                members[key] = escaped
        return members
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else {"$float": repr(float(value))}
    if isinstance(value, (bytes, bytearray)):
        return {"$bytes": _base64(bytes(value))}
    if not isinstance(value, (list, tuple, dict)):
        raise StorageError(f"cannot store {excerpt(value)}; use JSON values or bytes")
    _check_depth(depth + 1)
    items = list(chain.from_iterable(value.items()) if isinstance(value, dict) else value)
    for position in range(len(items)):
        items[position] = _escape(items[position], depth + 1, ill_formed)
    if isinstance(value, list):
        return items
    return {"$tuple" if isinstance(value, tuple) else "$map": items}


def _has_plain_keys(members: dict[Any, Any], ill_formed: bool) -> bool:
    for key in members:
        if type(key) is not str or key in _TAGS or (ill_formed and not is_well_formed(key)):
            return False
    return True


def _unescape(value: Any, depth: int) -> Any:
    tag = None
    if type(value) is dict:
        if len(value) != 1 or _TAGS.isdisjoint(value):
            _check_depth(depth + 1)
            for key, item in value.items():
                value[key] = _unescape(item, depth + 1)
            return value
        tag, value = value.popitem()
        if type(value) is not (list if tag in ("$tuple", "$map") else str):
            raise ValueError(f"{tag} holds {excerpt(value)}")
    if type(value) is list:
        _check_depth(depth + 1)
        for position in range(len(value)):
            value[position] = _unescape(value[position], depth + 1)
    return value if tag is None else _restore(tag, value)


def _restore(tag: str, body: Any) -> Any:
    if tag == "$tuple":
        return tuple(body)
    if tag == "$map":
        return dict(zip(body[::2], body[1::2], strict=True))
    if tag == "$int":
        return int(body, 16)
    if tag == "$float":
        return float(body)
    data = a2b_base64(body, strict_mode=True)
    return data if tag == "$bytes" else data.decode("utf-8", "surrogatepass")
