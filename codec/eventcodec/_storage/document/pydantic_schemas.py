"""What pydantic needs in order to check, write and describe our values. Only it loads this."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec import inspect
from pydantic_core import (
    CoreSchema,
    PydanticCustomError,
    PydanticSerializationUnexpectedValue,
    ValidationError,
)
from pydantic_core import core_schema as core

from eventcodec._builder.preview import PartialInput
from eventcodec._storage.document.dicts import (
    PREVIEWS,
    SNAPSHOT_TAG,
    Tagged,
    read_value,
    write_value,
)
from eventcodec._storage.document.schema import Escaped
from eventcodec.errors import StorageError, excerpt

_SCALARS: dict[type, Callable[[], CoreSchema]] = {
    inspect.StrType: core.str_schema,
    inspect.IntType: core.int_schema,
    inspect.FloatType: core.float_schema,
    inspect.BoolType: core.bool_schema,
    inspect.NoneType: core.none_schema,
}


def core_schema_of(kind: type) -> CoreSchema:
    """Takes an instance or its `to_dict` form, and writes that form."""
    writer = core.plain_serializer_function_ser_schema(partial(_serialize, kind))
    return core.no_info_plain_validator_function(partial(_validate, kind), serialization=writer)


def _serialize(kind: type, value: object) -> dict[str, Any]:
    if type(value) is not kind:  # A union then tries its next member.
        raise PydanticSerializationUnexpectedValue(f"expected {kind.__name__}")
    return write_value(value)


def _validate(kind: type, data: object) -> object:
    try:
        return data if type(data) is kind else _read(kind, data)
    except StorageError as error:
        reason = PydanticCustomError("eventcodec", "{reason}", {"reason": str(error)})
    # FastAPI echoes an error's input, and fails with a 500 if that holds NaN or a lone surrogate.
    raise ValidationError.from_exception_data(
        kind.__name__, [{"type": reason, "input": excerpt(data)}]
    )


def _read(kind: Any, data: object) -> object:
    name = f"a valid {kind.__name__}"
    if kind in PREVIEWS:
        raise StorageError(f"not {name}: a preview is only for display, and is never read back")
    tag = kind.__struct_config__.tag
    if tag is None:
        return read_value(data, kind, name)
    # As one of the union, since msgspec lets a single class go without its tag.
    if isinstance(data, dict) and data.get("type") in (tag, "escaped"):
        value = read_value(data, Tagged, name)
        if type(value) is kind:
            return value
    raise StorageError(f"not {name}: expected an object whose type is {tag!r}")


def forms_of(kind: type) -> CoreSchema:
    """All that `to_dict` may write for a class. It is used only to make JSON Schema."""
    if kind is PartialInput:
        value = core.union_schema([core.dict_schema(), core.list_schema()])
        return core.union_schema([_object(kind, SNAPSHOT_TAG, value=core.typed_dict_field(value))])
    kinds = [kind] if kind in PREVIEWS else [kind, Escaped]
    return core.union_schema([_form(inspect.type_info(each)) for each in kinds])


def _form(info: inspect.Type) -> CoreSchema:
    match info:
        case inspect.StructType():
            fields = {
                field.name: core.typed_dict_field(_form(field.type), required=field.required)
                for field in info.fields
            }
            return _object(info.cls, info.tag, **fields)
        case inspect.UnionType():
            return core.union_schema([_form(each) for each in info.types])
        case inspect.VarTupleType():
            return core.list_schema(_form(info.item_type))
        case inspect.LiteralType():
            return core.literal_schema(list(info.values))
        case inspect.BytesType():
            return _string(contentEncoding="base64")
        case inspect.CustomType():  # A free-form value.
            return _string(contentMediaType="application/json")
    return _SCALARS[type(info)]()


def _string(**keywords: str) -> CoreSchema:
    return core.str_schema(metadata={"pydantic_js_updates": keywords})


def _object(kind: type, tag: object, /, **fields: core.TypedDictField) -> CoreSchema:
    tagged = {"type": core.typed_dict_field(core.literal_schema([tag]))} if tag else {}
    return core.typed_dict_schema(
        tagged | fields, cls=kind, ref=f"eventcodec.{kind.__name__}", extra_behavior="forbid"
    )
