"""Gemini's parts as blocks. A signature stays on the block that its part becomes.

Each function takes apart the private copy that it is given. What is left becomes `extra`.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, Final

from pybase64 import b64encode_as_string

from eventcodec._apis.members import (
    as_blob,
    as_object,
    leftovers,
    take,
    take_optional,
    without_blanks,
    wrong_member,
)
from eventcodec._mediatypes import MediaKind, type_of_mime, type_of_name
from eventcodec.frozen import unshared
from eventcodec.message import (
    Block,
    Json,
    Media,
    Native,
    Reasoning,
    ResultBlock,
    Text,
    ToolCall,
    ToolResult,
    format_arguments,
)

API: Final = "gemini"

_SKIP = "skip_thought_signature_validator"
STAND_IN = b64encode_as_string(_SKIP.encode())
"""Google's documented signature for a call that it did not make."""

# The members whose values are the application's own, so that no name in them may change.
_FREE_FORM = frozenset(
    {"args", "response", "partMetadata", "labels", "parameters", "parametersJsonSchema"}
    | {"responseSchema", "responseJsonSchema"}
)
_UNTYPED: tuple[MediaKind, None] = ("video", None)  # An address with no type is YouTube's.
_TO_STANDARD = str.maketrans("-_", "+/")


def in_wire_spelling(value: Any) -> Any:
    """The SDK names members in snake case, and fills in those that are absent."""
    if type(value) is list:
        return [in_wire_spelling(item) for item in value]
    if type(value) is not dict:
        return value
    members = {}
    for name, member in value.items():
        name = _camel_case(name) if "_" in name and len(name) < 64 else name
        if member is not None or name == "nullValue":
            members[name] = member if name in _FREE_FORM else in_wire_spelling(member)
    return members


@lru_cache(maxsize=256)
def _camel_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])_([a-z0-9])", lambda match: match[1].upper(), name)


def _standard_base64(value: object, name: str) -> str:
    """The SDK decodes what is base64 on the wire, and its dumps use the URL-safe alphabet."""
    if type(value) is bytes:
        return b64encode_as_string(value)
    if type(value) is not str:
        raise wrong_member(name, "base64", value)
    text = value.translate(_TO_STANDARD) if "-" in value or "_" in value else value
    return text + "=" * (-len(text) % 4)


def take_signature(part: dict[str, Any]) -> str | None:
    signature = part.pop("thoughtSignature", None)
    if not signature:
        return None
    return STAND_IN if signature == _SKIP else _standard_base64(signature, "thoughtSignature")


def read_part(value: object) -> Block:
    """A call or a result that has no id gets a blank one."""
    part = as_object(value, "a part")
    signature, is_thought = take_signature(part), part.pop("thought", None)
    if "text" in part:
        text, extra = take(part, "text", str), leftovers(API, part)
        return Reasoning(text, signature, extra) if is_thought else Text(text, (), extra, signature)
    if "functionCall" in part:
        call = take(part, "functionCall", dict)
        identifier, name = take_optional(call, "id", str), take_optional(call, "name", str)
        arguments = format_arguments(take_optional(call, "args", dict) or {})
        extra = leftovers(API, without_blanks({**part, "functionCall": call}))
        return ToolCall(identifier or "", name or "", arguments, True, False, extra, signature)
    if "functionResponse" in part and not signature:
        return _read_result(take(part, "functionResponse", dict), part)
    if not is_thought and ("inlineData" in part or "fileData" in part):
        return _read_media(part, signature)
    whole = _as_on_wire(part) | without_blanks(
        {"thought": is_thought or None, "thoughtSignature": signature}
    )
    return Native(API, unshared(whole))


def _as_on_wire(part: dict[str, Any]) -> dict[str, Any]:
    match part:
        case {"inlineData": {"data": data} as blob}:  # A draft of an image.
            return part | {"inlineData": {**blob, "data": _standard_base64(data, "data")}}
    return part


def _read_media(part: dict[str, Any], signature: str | None) -> Media:
    name = "inlineData" if "inlineData" in part else "fileData"
    source = take(part, name, dict)
    mime = take_optional(source, "mimeType", str)
    data = reference = None
    if name == "fileData":
        reference = take(source, "fileUri", str)
    elif type(encoded := source.pop("data", None)) is bytes:
        data = encoded
    else:
        data = as_blob(_standard_base64(encoded, "inlineData.data"), "inlineData.data")
    kind, format = type_of_mime(mime) if mime else type_of_name(reference or "") or _UNTYPED
    extra = leftovers(API, without_blanks({**part, name: source}))
    return Media(kind, format, data, reference=reference, extra=extra, signature=signature)


def _read_result(result: dict[str, Any], part: dict[str, Any]) -> ToolResult:
    response = take_optional(result, "response", dict) or {}
    is_error = response.keys() == {"error"}
    content: list[ResultBlock] = [Json(unshared(response))] if response else []
    if is_error or (response.keys() == {"output"} and type(response["output"]) is not dict):
        (value,) = response.values()
        content = [Text(value) if type(value) is str else Json(unshared(value))]
    for each in take_optional(result, "parts", list) or ():
        block = read_part(each)
        if not isinstance(block, ResultBlock):
            raise wrong_member("a function response's part", "media", type(block).__name__)
        content.append(block)
    identifier, name = take_optional(result, "id", str), take_optional(result, "name", str)
    members = without_blanks({**part, "name": name, "functionResponse": result})
    return ToolResult(identifier or "", tuple(content), is_error, leftovers(API, members))
