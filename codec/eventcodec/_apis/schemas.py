"""Schemas for the deltas that make up nearly all of a stream.

A schema is declared once. msgspec fills it straight from a payload, with no dict in between, or
from an event that is already a dict. An assembler sees only the schema and whatever did not fit.
"""

from __future__ import annotations

from functools import cache
from typing import Annotated, Any, get_args

import msgspec

from eventcodec._apis.members import without
from eventcodec._jsonscan import check_cost
from eventcodec.errors import LimitError, ProtocolError, excerpt

Index = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]

_SMALL_PAYLOAD = 1024 * 1024
_SHALLOW_PAYLOAD = 1024  # Too short to nest deeper than any stack allows.


class Schema(msgspec.Struct, gc=False, forbid_unknown_fields=True, omit_defaults=True):
    """The base of schemas. It refuses unknown members, so that none is dropped unseen.

    No field may be free-form, as nothing would then bound its depth.
    """


class DeltaSchema(Schema, kw_only=True):
    """The base for a whole delta. It names the members that are only transport, to drop them."""

    obfuscation: str | None = None
    sequence_number: int | None = None


TRANSPORT = DeltaSchema.__struct_fields__


class DeltaDecoder:
    """Fills one schema from payloads and from dicts."""

    def __init__(self, schema: type[Schema]) -> None:
        self._schema = schema
        self._decode = msgspec.json.Decoder(schema).decode
        self._may_recurse = _has_tag(schema)  # Looking for a tag, msgspec skips by recursion.

    def decode(self, payload: bytes, max_depth: int, max_size: int) -> Any:
        """The payload in this schema, or `None` if it holds anything else."""
        try:
            if len(payload) > (_SHALLOW_PAYLOAD if self._may_recurse else _SMALL_PAYLOAD):
                check_cost(payload, max_depth, max_size)
            return self._decode(payload)
        except (msgspec.DecodeError, ValueError, RecursionError, LimitError):
            return None  # Parsing it as an event names the fault, if there is one.

    def fit(self, value: object) -> Any:
        """The value in this schema, or `None` if it holds anything else. It is left as it is."""
        try:
            return _convert(value, self._schema)
        except (msgspec.ValidationError, ValueError):
            return None

    def convert(self, value: dict[str, Any], rest: dict[str, Any]) -> Any:
        """The value in this schema. Unknown members go to `rest`, nested as they were."""
        if (whole := self.fit(value)) is not None:
            return whole
        known = _known_part(without(value, TRANSPORT), [self._schema], rest)
        try:
            return _convert(known, self._schema)
        except (msgspec.ValidationError, ValueError) as error:
            raise ProtocolError(f"a delta is malformed: {excerpt(str(error))}") from None


_convert = msgspec.convert


def _known_part(value: Any, schemas: list[Any], rest: dict[str, Any]) -> Any:
    if not isinstance(value, dict):
        return value
    for schema in schemas:
        config = schema.__struct_config__
        if config.tag is None or config.tag == value.get(config.tag_field):
            break
    else:
        return value
    members = _members(schema)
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


def _has_tag(schema: Any) -> bool:
    inner = [each for schemas in _members(schema).values() for each in schemas]
    return schema.__struct_config__.tag is not None or any(map(_has_tag, inner))


@cache
def _members(schema: Any) -> dict[str, list[Any]]:
    """Each member's name on the wire, and the schemas that it may have."""
    members: dict[str, list[Any]] = {}
    for field in msgspec.structs.fields(schema):
        kinds = get_args(field.type) or (field.type,)
        members[field.encode_name] = [kind for kind in kinds if isinstance(kind, type(Schema))]
    if schema.__struct_config__.tag is not None:
        members[schema.__struct_config__.tag_field] = []
    return members
