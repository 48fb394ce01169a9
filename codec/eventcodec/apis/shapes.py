"""Typed shapes for the deltas that make up nearly all of a stream.

A shape is declared once. msgspec fills it straight from a payload, with no dict in between, or
from an event that is already a dict. A mapping sees only the shape and whatever did not fit it.
"""

from __future__ import annotations

from functools import cache
from typing import Annotated, Any, get_args

import msgspec

from eventcodec.errors import ProtocolError, excerpt
from eventcodec.jsonscan import check_cost

Index = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]


class Shape(msgspec.Struct, gc=False, forbid_unknown_fields=True, omit_defaults=True):
    """The base of shapes. It refuses unknown members, so that none is dropped unseen."""


class Fitter:
    """Fits payloads and dicts to one shape."""

    def __init__(self, shape: type[Shape]) -> None:
        self._shape = shape
        self._decode = msgspec.json.Decoder(shape).decode

    def decode(self, payload: bytes, max_depth: int, max_size: int) -> Any:
        """The payload in this shape, or `None` if it holds anything else."""
        check_cost(payload, max_depth, max_size)  # Looking for a tag, msgspec skips by recursion.
        try:
            return self._decode(payload)
        except (msgspec.DecodeError, ValueError, RecursionError):
            return None

    def fit(self, value: Any, rest: dict[str, Any]) -> Any:
        """The value in this shape. Unknown members go to `rest`, nested as they were."""
        try:
            return _convert(value, self._shape)
        except (msgspec.ValidationError, ValueError):
            pass
        try:
            return _convert(_known_part(value, [self._shape], rest), self._shape)
        except (msgspec.ValidationError, ValueError) as error:
            raise ProtocolError(f"a delta is malformed: {excerpt(str(error))}") from None


_convert = msgspec.convert


def _known_part(value: Any, shapes: list[Any], rest: dict[str, Any]) -> Any:
    if not isinstance(value, dict):
        return value
    for shape in shapes:
        config = shape.__struct_config__
        if config.tag is None or config.tag == value.get(config.tag_field):
            break
    else:
        return value
    members = _members(shape)
    known = {}
    for name, member in value.items():
        if name in members:
            inner: dict[str, Any] = {}
            known[name] = _known_part(member, members[name], inner)
            if inner:
                rest[name] = inner
        elif member is not None:
            rest[name] = member
    return known


@cache
def _members(shape: Any) -> dict[str, list[Any]]:
    """Each member's name on the wire, and the shapes that it may have."""
    members: dict[str, list[Any]] = {}
    for field in msgspec.structs.fields(shape):
        kinds = get_args(field.type) or (field.type,)
        members[field.encode_name] = [kind for kind in kinds if isinstance(kind, type(Shape))]
    if shape.__struct_config__.tag is not None:
        members[shape.__struct_config__.tag_field] = []
    return members
