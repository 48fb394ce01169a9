"""Exact JSON: integers keep every digit, and lone surrogates survive."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any

import msgspec

from eventcodec._jsonscan import (
    CONTAINER_SIZE,
    VALUE_SIZE,
    WIDEST_CHARACTER,
    check_cost,
    skeleton_of,
    structure_size,
    too_deep,
)
from eventcodec.errors import LimitError, ProtocolError, StreamError, excerpt
from eventcodec.limits import ANY_SIZE

_decode = msgspec.json.Decoder().decode
encode_json = msgspec.json.Encoder(enc_hook=str.__str__).encode  # The hook takes kinds of str.
_PLAIN_FORMS: tuple[tuple[Any, Any], ...] = (
    (float, float),
    (int, int),
    (bytes, (bytes, bytearray, memoryview)),
    (list, (list, tuple)),
    (dict, Mapping),
)
_skip = msgspec.json.Decoder(msgspec.Raw).decode
# Only a number with an exponent or hundreds of digits can be past what Python reads.
_find_large_number: Any = re.compile(rb"\d(?<![\d.]\d)(?:[\d.]*+[eE][-+\d]+|[\d.]{299,})").search
# Named again here so that the compiled build has them as C numbers.
_VALUE_SIZE = VALUE_SIZE
_CONTAINER_SIZE = CONTAINER_SIZE
_ALWAYS_PRINTABLE = 256  # Bytes of an integer. Python may be set to write only 640 digits.


def parse_json(text: bytes | str, max_depth: int, max_size: int = ANY_SIZE) -> Any:
    """Parse one JSON value, or raise `ProtocolError` or `LimitError`."""
    check_cost(text, max_depth, max_size)
    try:
        try:
            return _decode(text)
        except (ValueError, msgspec.DecodeError):
            pass
        return _parse_with_surrogates(text)
    except RecursionError:  # The caller was already near Python's limit.
        raise too_deep(max_depth) from None


def measure_object(text: str, max_depth: int, max_size: int) -> int:
    """The memory for the values of a JSON object, or -1 if `parse_json` would give no object.

    Long text is not built. Text whose values pass `max_size` is not checked any further.
    """
    if len(text) <= 2 * max_depth:  # Too short to count, and quicker to parse than to scan.
        try:
            return 0 if type(parse_json(text, max_depth)) is dict else -1
        except StreamError:
            return -1
    # What a string holds makes no difference, and msgspec refuses half a surrogate pair.
    data = text.encode("ascii", "replace")
    skeleton = skeleton_of(data)
    try:
        size = structure_size(skeleton, max_depth, max_size)
        if size > max_size:
            return size
        try:
            _skip(data)
        except msgspec.DecodeError:
            _skip(data.replace(b"\\ud", b"\\u0").replace(b"\\uD", b"\\u0"))
        position = 0
        while (number := _find_large_number(skeleton, position)) is not None:
            parse_json(number[0], max_depth)
            position = number.end()
    except (msgspec.DecodeError, StreamError, RecursionError):
        return -1
    return size if skeleton.lstrip().startswith(b"{") else -1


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


def text_size(text: str) -> int:
    """The memory that a string's characters may take."""
    return len(text) if text.isascii() else len(text) * WIDEST_CHARACTER


def weigh(value: Any, max_depth: int, depth: int = 0) -> int:
    """The rough size of parsed or copied data. Raises where it is too deep, or has no JSON form."""
    if type(value) is str:
        return _VALUE_SIZE + text_size(value)
    if type(value) is bytes:
        return _VALUE_SIZE + len(value)
    if isinstance(value, int):
        if 0 <= value <= 0x3FFFFFFF:  # As most are.
            return _VALUE_SIZE
        size = value.bit_length() // 8
        if size > _ALWAYS_PRINTABLE:
            _check_printable(value)
        return _VALUE_SIZE + size
    if value is None or (isinstance(value, float) and math.isfinite(value)):
        return _VALUE_SIZE
    if depth >= max_depth:
        raise too_deep(max_depth)
    size = _CONTAINER_SIZE
    if type(value) is dict:
        for key, item in value.items():
            size += _VALUE_SIZE + text_size(key) + weigh(item, max_depth, depth + 1)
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
            raise too_deep(max_depth)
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


def copy_json(value: Any, max_depth: int) -> Any:
    """`copy_plain`, which also raises for what has no JSON form."""
    plain = copy_plain(value, max_depth)
    weigh(plain, max_depth)
    return plain


def plain_text(text: str) -> str:
    """The text as an exact `str`, where it is of a subclass."""
    return text if type(text) is str else str.__str__(text)


def _plain_key(key: object) -> str:
    if not isinstance(key, str):
        raise ProtocolError(f"a JSON key must be a string, not {excerpt(key)}")
    return plain_text(key)


def _plain_form(value: Any) -> Any:
    if isinstance(value, str):
        return plain_text(value)
    for kind, members in _PLAIN_FORMS:
        if isinstance(value, members):
            return kind(value)
    if hasattr(value, "to_dict"):
        return value.to_dict(mode="json", warnings=False)
    if hasattr(value, "to_json_dict") and hasattr(value, "model_dump"):  # Google's SDK.
        return value.model_dump(mode="json", by_alias=True, exclude_none=True, warnings=False)
    raise ProtocolError(f"expected JSON data, not {excerpt(value)}")


def write_json(value: Any) -> str:
    """Compact JSON text for plain data. Raises `ProtocolError` where there is none."""
    try:
        try:
            return encode_json(value).decode()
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
        text.encode("utf-16")  # It refuses the same, in half the time.
    except UnicodeEncodeError:
        return False
    return True


def mend_surrogates(text: str, errors: str) -> str:
    """Join surrogate pairs into characters; `errors` says what becomes of lone halves."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", errors)
