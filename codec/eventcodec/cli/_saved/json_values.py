"""JSON as one value, an array or JSON Lines, read as far as it is sound."""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any, NoReturn

import msgspec

from eventcodec._jsonscan import check_cost
from eventcodec.cli._files import MAX_INPUT_SIZE
from eventcodec.cli._saved.body import Body, Value
from eventcodec.cli._status import InputError
from eventcodec.errors import ProtocolError, TruncatedStreamError
from eventcodec.limits import DEPTH_CEILING

_MAX_PARSED_SIZE = 2 * MAX_INPUT_SIZE
_SPACE = re.compile(r"[ \t\r\n\ufeff]*")  # Files that are joined keep their byte-order marks.


def is_json(data: bytes) -> bool:
    return bool(re.match(rb"\s*[\[{]", data))


def with_values(body: Body) -> Body:
    """The body with the JSON values in it, and with the fault that ends them early, if any."""
    check_cost(body.data, DEPTH_CEILING, _MAX_PARSED_SIZE)
    text = _decode(body.data).rstrip()
    values = []
    fault = body.fault
    offset = reached = 0
    try:
        for start, end, parsed in _scan(text):
            offset += len(text[reached:start].encode())
            values.append(Value(offset, len(text[start:end].encode()), parsed))
            reached = start
    except EOFError:
        fault = TruncatedStreamError("the input ends in the middle of its JSON")
    except ValueError as error:  # Its text is not quoted, since that may be a header.
        fault = ProtocolError(f"invalid JSON ({error})")
    return Body(body.data, fault, values, text.lstrip().startswith("["))


def _decode(data: bytes) -> str:
    try:
        return codecs.getincrementaldecoder("utf-8")().decode(data)  # A cut may split a character.
    except UnicodeDecodeError as error:
        raise InputError(f"byte {error.start} is not UTF-8; save the JSON as UTF-8") from None


def _scan(text: str) -> Iterator[tuple[int, int, Any]]:
    """The start, end and value of each item. Raises `EOFError` at a cut."""
    position = _skip_space(text, 0)
    while position < len(text):
        if text[position] == "[":
            position = _skip_space(text, position + 1)
            while not text.startswith("]", position):
                parsed, end = _value_at(text, position)
                yield position, end, parsed
                position = _next_item(text, end)
            end = position + 1
        else:
            parsed, end = _value_at(text, position)
            yield position, end, parsed
        position = _skip_space(text, end)


def _next_item(text: str, end: int) -> int:
    position = _skip_space(text, end)
    if text.startswith(",", position):
        return _skip_space(text, position + 1)
    if position < len(text) and text[position] != "]":
        raise json.JSONDecodeError("Expecting ',' delimiter", text, position)
    return position


def _skip_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _value_at(text: str, position: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, position)
    except json.JSONDecodeError:
        if _is_cut(text[position:]):
            raise EOFError from None
        raise


def _is_cut(text: str) -> bool:
    """The standard library's errors do not tell a cut from damage, and msgspec's do."""
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except msgspec.DecodeError as error:
        return "truncated" in str(error)
    return False


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number")


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant)
