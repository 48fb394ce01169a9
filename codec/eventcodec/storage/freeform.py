"""Free-form values as JSON text, with one escape for what JSON would lose.

The escape is an object whose only key is one of `_TAGS`; docs/storage-format.md lists them.
"""

from __future__ import annotations

import math
from binascii import a2b_base64, b2a_base64
from typing import Any

import msgspec

from eventcodec.errors import StorageError, excerpt
from eventcodec.jsontext import is_well_formed
from eventcodec.limits import DEPTH_CEILING

_TAGS = frozenset({"$bytes", "$str", "$int", "$float", "$tuple", "$map"})
_MAX_DEPTH = DEPTH_CEILING + 16  # Room for the levels that `extra` wraps around a kept value.
_LONGEST_PLAIN_INT = 2000  # Bits. Python may be set to read no more than 640 decimal digits.

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder().decode


def pack(value: object) -> str:
    """The JSON text that `unpack` turns back into an equal value."""
    return _encode(_escape(value, 0)).decode()


def unpack(text: str) -> Any:
    """The inverse of `pack`. Bad text raises whatever the parser raises."""
    value = _decode(text)
    if "$" in text or "\\u0024" in text or len(text) > 2 * _MAX_DEPTH:
        return _unescape(value, 0)
    return value


def _base64(data: bytes) -> str:
    return b2a_base64(data, newline=False).decode()


def _check_depth(depth: int) -> None:
    if depth > _MAX_DEPTH:
        raise StorageError(f"a value is nested more than {_MAX_DEPTH} deep, or contains itself")


def _escape(value: Any, depth: int) -> Any:
    if isinstance(value, str):
        if is_well_formed(value):
            return value if type(value) is str else str.__str__(value)
        return {"$str": _base64(value.encode("utf-8", "surrogatepass"))}
    if value is None or value is True or value is False:
        return value
    if isinstance(value, int):
        return int(value) if value.bit_length() <= _LONGEST_PLAIN_INT else {"$int": hex(value)}
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else {"$float": repr(float(value))}
    depth += 1
    _check_depth(depth)
    if isinstance(value, dict):
        escaped = {}
        for key in value:
            if type(key) is not str or key in _TAGS or not is_well_formed(key):
                return {"$map": [_escape(part, depth) for pair in value.items() for part in pair]}
        for key, item in value.items():
            escaped[key] = _escape(item, depth)
        return escaped
    if isinstance(value, list):
        return [_escape(item, depth) for item in value]
    if isinstance(value, tuple):
        return {"$tuple": [_escape(item, depth) for item in value]}
    if isinstance(value, (bytes, bytearray)):
        return {"$bytes": _base64(bytes(value))}
    raise StorageError(f"cannot store {excerpt(value)}; use JSON values or bytes")


def _unescape(value: Any, depth: int) -> Any:
    if type(value) is list:
        _check_depth(depth + 1)
        return [_unescape(item, depth + 1) for item in value]
    if type(value) is not dict:
        return value
    if len(value) == 1:
        for tag, body in value.items():
            if tag in _TAGS:
                return _restore(tag, body, depth)
    _check_depth(depth + 1)
    return {key: _unescape(item, depth + 1) for key, item in value.items()}


def _restore(tag: str, body: Any, depth: int) -> Any:
    if isinstance(body, list) != (tag in ("$tuple", "$map")) or not isinstance(body, list | str):
        raise ValueError(f"{tag} holds {excerpt(body)}")
    if isinstance(body, list):
        parts = _unescape(body, depth)
        return tuple(parts) if tag == "$tuple" else dict(zip(parts[::2], parts[1::2], strict=True))
    if tag == "$int":
        return int(body, 16)
    if tag == "$float":
        return float(body)
    data = a2b_base64(body, strict_mode=True)
    return data if tag == "$bytes" else data.decode("utf-8", "surrogatepass")
