"""Checked access to the members of an event. A wrong type is a `ProtocolError` that names it."""

from __future__ import annotations

from typing import Any

from pybase64 import b64decode

from eventcodec.errors import ProtocolError, excerpt
from eventcodec.frozen import unshared
from eventcodec.message import NO_EXTRA, Fields, Role, Usage

_NAMES = {str: "a string", dict: "an object", list: "a list", bool: "a boolean", int: "an integer"}
_NUMBERS = (int, float, bool)
_LARGEST_COUNT = 2**53
_NO_USAGE = Usage()


def wrong_member(name: str, expected: str, value: object) -> ProtocolError:
    return ProtocolError(f"{name} must be {expected}, not {excerpt(value)}")


def as_object(value: Any, name: str) -> dict[str, Any]:
    if type(value) is not dict:
        raise wrong_member(name, "an object", value)
    return value


def as_count(value: Any, name: str) -> int:
    """A block index."""
    if type(value) is not int or value < 0 or value > 0x1FFFFFFFFFFFFF:
        raise wrong_member(name, "an integer from 0 to 2**53", value)
    return value


def as_blob(value: Any, name: str) -> bytes:
    """Bytes, which are base64 on the wire and already decoded by an SDK."""
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value)
    try:
        return b64decode(value, validate=True)  # Many times as quick as msgspec or binascii.
    except (TypeError, ValueError):
        raise wrong_member(name, "base64", value) from None


def take(fields: dict[str, Any], name: str, kind: type) -> Any:
    """Remove and give a required member."""
    value = fields.pop(name, None)
    if type(value) is not kind:
        raise wrong_member(name, _NAMES[kind], value)
    return value


def take_optional(fields: dict[str, Any], name: str, kind: type) -> Any:
    """Remove and give a member, or `None` where it is absent or null."""
    if fields.get(name) is None:
        return fields.pop(name, None)
    return take(fields, name, kind)


def take_role(fields: dict[str, Any], default: Role | None) -> Role:
    """Remove and give the role. Where there is a default, one that is unknown stays a member."""
    role: Role = fields.get("role")  # type: ignore[assignment]
    if role in ("user", "assistant", "system"):
        del fields["role"]
        return role
    if default is None:
        raise wrong_member("role", "user, assistant or system", role)
    return default


def if_kind(value: Any, kind: type) -> Any:
    """The value if it suits a typed field, for members that are also kept as they came."""
    if type(value) is not kind or (type(value) is int and not 0 <= value < 2**63):
        return None
    return value


def without(fields: Fields, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in names}


def without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def without_blanks(fields: dict[str, Any]) -> dict[str, Any]:
    """Servers and SDKs fill in the members that they have no use for."""
    return {name: value for name, value in fields.items() if value or type(value) in _NUMBERS}


def leftovers(api: str, fields: dict[str, Any]) -> Fields:
    """The `extra` for members that nothing has taken."""
    return unshared({api: fields}) if fields else NO_EXTRA


def take_usage(fields: dict[str, Any], names: tuple[str, ...], earlier: Usage | None) -> Usage:
    """Remove the counts of input, output, cache reads and cache writes that `names` spells.

    Counts are cumulative, so each one that is given replaces the earlier one. Gateways also fill
    in zeros for what they do not know, so a zero counts only where tokens have moved between the
    prompt's three counts. No count ever fails a reply.
    """
    if earlier is None:
        earlier = _NO_USAGE
    fresh = take_count(fields, names[0])
    output = take_count(fields, names[1])
    read = take_count(fields, names[2])
    written = take_count(fields, names[3])
    if not (
        (fresh and fresh != earlier.input_tokens)
        or (read and read != earlier.cache_read_tokens)
        or (written and written != earlier.cache_write_tokens)
    ):
        fresh = read = written = None
    return Usage(
        earlier.input_tokens if fresh is None else fresh,
        output or earlier.output_tokens,
        earlier.cache_read_tokens if read is None else read,
        earlier.cache_write_tokens if written is None else written,
        earlier.last_pass_tokens,
    )


def take_count(fields: dict[str, Any], name: str) -> int | None:
    """A count, or `None`. Whatever is not plainly a count also stays among the fields."""
    value = fields.get(name)
    if value is None or (type(value) is int and 0 <= value < _LARGEST_COUNT):
        fields.pop(name, None)
        return value
    try:
        number = float(value)
        # Kimi subtracts the cached tokens from a total that can be lower.
        return max(round(number), 0) if number < _LARGEST_COUNT else None
    except (TypeError, ValueError, OverflowError):
        return None
