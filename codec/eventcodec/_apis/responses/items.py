"""The items of Responses as blocks. A reply's output and a request's input are spelled alike.

Each function takes apart the private copy that it is given. What is left becomes `extra`, which
always has the item's `id` if it had one.
"""

from __future__ import annotations

from typing import Any, Final

from eventcodec._apis.chat.blocks import FREE_TEXT_KEY, media_at, read_citation
from eventcodec._apis.members import (
    as_object,
    if_kind,
    leftovers,
    take,
    take_optional,
    without,
    without_blanks,
)
from eventcodec._jsontext import weigh, write_json
from eventcodec._mediatypes import MediaKind
from eventcodec.errors import LimitError, ProtocolError
from eventcodec.frozen import unshared
from eventcodec.limits import DEPTH_CEILING
from eventcodec.message import Block, Fields, Native, Reasoning, ResultBlock, Text, ToolCall

API: Final = "responses"

BETWEEN_PARTS = "\n\n"
"""What joins the parts of a reasoning item in its text. `extra` has their lengths."""
REASONING_PARTS = {"summary": "summary_text", "content": "reasoning_text"}

# The calls that the application runs, beside functions: the member that has each one's input.
CALL_INPUTS = {
    "custom_tool_call": "input",
    "shell_call": "action",
    "local_shell_call": "action",
    "apply_patch_call": "operation",
    "tool_search_call": "arguments",
    "computer_call": None,  # All of `ACTIONS`.
}
ACTIONS = ("action", "actions", "pending_safety_checks")
# A status can be stale, and the SDK's helpers add the other two.
_DROPPED = ("type", "role", "status", "parsed", "parsed_arguments")
_FEW_PARTS, _SMALL_MEMBERS = 16, 8192


def read_item(item: dict[str, Any]) -> list[Block]:
    kind = kind_of(item)
    if kind == "message":
        return _read_message(item)
    if kind == "reasoning":
        return [_read_reasoning(item)]
    if kind == "function_call" or (kind in CALL_INPUTS and not is_hosted(item)):
        return [_read_call(kind, item)]
    return [Native(API, unshared(item))]


def kind_of(item: dict[str, Any]) -> str:
    kind = item.get("type") or (
        "message" if "role" in item else "item_reference" if "id" in item else None
    )
    if type(kind) is not str:
        raise ProtocolError("an item has neither a type nor a role")
    return kind


def is_hosted(item: dict[str, Any]) -> bool:
    """Whether the service runs a call of a kind that the application could also run."""
    environment = if_kind(item.get("environment"), dict) or {}
    is_search = kind_of(item).startswith("tool_search")
    return (
        item.get("execution") != "client"
        if is_search
        else environment.get("type", "local") != "local"
    )


def extra_of(item: dict[str, Any]) -> Fields:
    return leftovers(API, without_blanks(without(item, _DROPPED)))


def _read_message(item: dict[str, Any]) -> list[Block]:
    is_reply = item.get("role", "assistant") == "assistant"
    parts = take_parts(item, "content")
    own = without_blanks(without(item, _DROPPED)) if is_reply else {}
    # Each part gets a copy of them, before anything has counted it.
    if len(parts) > _FEW_PARTS and weigh(own, DEPTH_CEILING) > _SMALL_MEMBERS:
        raise LimitError(f"an item's members are too large to keep with its {len(parts)} parts")
    return [read_part(part, own) for part in parts]


def take_parts(item: dict[str, Any], name: str) -> list[Any]:
    if type(item.get(name)) is str:
        return [{"type": "input_text", "text": item.pop(name)}]
    return take_optional(item, name, list) or []


def read_part(value: object, item_fields: dict[str, Any]) -> ResultBlock:
    part = as_object(value, "a content part")
    match part:
        case {"type": "input_text" | "output_text" | "text", **rest}:
            text = take_optional(rest, "text", str) or ""
            cited = [
                read_citation(each, API) for each in take_optional(rest, "annotations", list) or ()
            ]
            return Text(text, tuple(cited), extra_of(rest | item_fields))
        case {"type": "refusal", "refusal": str(text)}:
            return Text(text, (), extra_of({"refusal": True, **item_fields}))
        case {"type": "input_image" | "input_file" as name, **rest}:
            sources = [
                rest.pop(each, None) for each in ("image_url", "file_data", "file_url", "file_id")
            ]
            source = next(filter(None, sources), None)
            if type(source) is str:
                kind: MediaKind = "image" if name == "input_image" else "document"
                if rest.get("detail") == "auto":
                    del rest["detail"]
                return media_at(kind, source, take_optional(rest, "filename", str), API, rest)
    take(dict(part), "type", str)
    return Native(API, unshared({"part": part}))


def _read_reasoning(item: dict[str, Any]) -> Reasoning:
    texts: list[str] = []
    for name in REASONING_PARTS:
        parts = take_optional(item, name, list) or ()
        own = [
            take_optional(as_object(part, f"a {name} part"), "text", str) or "" for part in parts
        ]
        item[name] = [len(text) for text in own]
        texts += own
    if len(texts) == 1 and texts[0]:
        del item["summary"]  # One part of a summary is the usual form.
    signature = take_optional(item, "encrypted_content", str) or None
    return Reasoning(BETWEEN_PARTS.join(texts), signature, extra_of(item))


def _read_call(kind: str, item: dict[str, Any]) -> ToolCall:
    identifier = take_optional(item, "call_id", str) or if_kind(item.get("id"), str) or ""
    is_named = kind in ("function_call", "custom_tool_call")  # The others' type is their name.
    name = (is_named and take_optional(item, "name", str)) or kind.removesuffix("_call")
    member = CALL_INPUTS.get(kind, "arguments")
    if member is None:
        value: object = {each: item.pop(each) for each in ACTIONS if item.get(each) is not None}
    elif kind == "custom_tool_call":
        value = {FREE_TEXT_KEY: take_optional(item, member, str) or ""}
    else:
        value = item.pop(member, None)
    arguments = value if type(value) is str else write_json(value)
    members = without_blanks(without(item, _DROPPED)) | (
        {"type": kind} if kind in CALL_INPUTS else {}
    )
    return ToolCall(
        identifier,
        name,
        "" if arguments == "null" else arguments,
        False,
        False,
        leftovers(API, members),
    )
