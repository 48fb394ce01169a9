"""Exact JSON: integers keep every digit, and lone surrogates survive."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import msgspec

from eventcodec.errors import LimitError, ProtocolError, excerpt

_decode = msgspec.json.Decoder().decode
_encode = msgspec.json.Encoder(enc_hook=str.__str__).encode  # The hook takes subclasses of str.
_PLAIN_FORMS: tuple[tuple[Any, Any], ...] = (
    (float, float),
    (int, int),
    (bytes, (bytes, bytearray, memoryview)),
    (list, (list, tuple)),
    (dict, Mapping),
)
_VALUE_OVERHEAD = 32
_ALWAYS_PRINTABLE = 256  # Bytes of an integer. Python may be set to write only 640 digits.


def parse_json(text: bytes | str, max_depth: int) -> Any:
    """Parse one JSON value, or raise `ProtocolError` or `LimitError`."""
    try:
        try:
            value = _decode(text)
        except (ValueError, msgspec.DecodeError):
            value = _parse_with_surrogates(text)
    except RecursionError:
        raise _too_deep(max_depth) from None
    if len(text) > 2 * max_depth:  # Each level takes two brackets.
        weigh(value, max_depth)
    return value


def _parse_with_surrogates(text: bytes | str) -> Any:
    # msgspec refuses half a surrogate pair, and services do split pairs over two deltas.
    import json

    try:
        return json.loads(
            text if isinstance(text, str) else text.decode(),
            parse_int=_integer,
            parse_float=_finite_float,
            parse_constant=_finite_float,
        )
    except UnicodeDecodeError as error:
        raise ProtocolError(f"JSON is not UTF-8 at byte {error.start}: {excerpt(text)}") from None
    except ValueError as error:
        raise ProtocolError(f"invalid JSON ({error}): {excerpt(text)}") from None


def _integer(digits: str) -> int:
    try:
        return int(digits)
    except ValueError:
        raise LimitError(
            f"a number of {len(digits)} digits is past sys.get_int_max_str_digits()"
        ) from None


def _check_printable(number: int) -> None:
    try:
        str(number)
    except ValueError:
        raise LimitError("a number's digits are past sys.get_int_max_str_digits()") from None


def _finite_float(digits: str) -> float:
    number = float(digits)
    if not math.isfinite(number):
        raise ValueError("a number is not finite")
    return number


def _too_deep(max_depth: int) -> LimitError:
    return LimitError(f"a value is nested more than {max_depth} deep (max_depth)")


def weigh(value: Any, max_depth: int, depth: int = 0) -> int:
    """The rough size of parsed or copied data. Raises where it is too deep, or has no JSON form."""
    if isinstance(value, (str, bytes)):
        return _VALUE_OVERHEAD + len(value)
    if isinstance(value, int):
        size = value.bit_length() // 8
        if size > _ALWAYS_PRINTABLE:
            _check_printable(value)
        return _VALUE_OVERHEAD + size
    if value is None or (isinstance(value, float) and math.isfinite(value)):
        return _VALUE_OVERHEAD
    if depth >= max_depth:
        raise _too_deep(max_depth)
    size = _VALUE_OVERHEAD
    if type(value) is dict:
        for key, item in value.items():
            size += len(key) + weigh(item, max_depth, depth + 1)
    elif type(value) is list:
        for item in value:
            size += weigh(item, max_depth, depth + 1)
    else:
        raise ProtocolError(f"expected JSON data, not {excerpt(value)}")
    return size


def copy_plain(value: Any, max_depth: int, depth: int = 0) -> Any:
    """A deep copy in exact built-in types, with tuples as lists and an SDK's objects as dicts."""
    kind = type(value)
    if kind is str or kind is int or kind is bool or kind is bytes or value is None:
        return value
    if kind is dict or kind is list:
        if depth >= max_depth:
            raise _too_deep(max_depth)
        if kind is list:
            return [copy_plain(item, max_depth, depth + 1) for item in value]
        copy = {}
        for key, item in value.items():
            copy[key if type(key) is str else _plain_key(key)] = copy_plain(
                item, max_depth, depth + 1
            )
        return copy
    plain = _plain_form(value)
    return copy_plain(plain, max_depth, depth) if type(plain) in (dict, list) else plain


def _plain_key(key: object) -> str:
    if not isinstance(key, str):
        raise ProtocolError(f"a JSON key must be a string, not {excerpt(key)}")
    return str.__str__(key)


def _plain_form(value: Any) -> Any:
    if isinstance(value, str):
        return str.__str__(value)
    for kind, members in _PLAIN_FORMS:
        if isinstance(value, members):
            return kind(value)
    if hasattr(value, "to_dict"):
        return value.to_dict(mode="json", warnings=False)
    raise ProtocolError(f"expected JSON data, not {excerpt(value)}")


def write_json(value: Any) -> str:
    """Compact JSON text for plain data. Raises `ProtocolError` where there is none."""
    try:
        try:
            return _encode(value).decode()
        except UnicodeEncodeError:
            import json

            return json.dumps(value, separators=(",", ":"), allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise ProtocolError(f"a value has no JSON form: {error}") from None


def is_well_formed(text: str) -> bool:
    """Whether `text` is free of surrogates, and so can be written as UTF-8."""
    if text.isascii():
        return True
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def mend_surrogates(text: str, errors: str) -> str:
    """Join surrogate pairs into characters; `errors` says what becomes of lone halves."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", errors)
