"""Chat-style records, for applications that keep one text, reasoning and signature per message.

One test decides when a record needs state: its flat fields, read back, give other blocks.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from eventcodec._jsontext import is_well_formed, mend_surrogates, parse_json, write_json
from eventcodec._models import ROAMING_VENDOR, resolve_vendor
from eventcodec._storage.document.formats import dumps, loads
from eventcodec._storage.flat_edits import Field, apply_edits, field_of
from eventcodec.errors import ArgumentError, StorageError, StreamError, excerpt
from eventcodec.limits import DEFAULT_LIMITS, DEPTH_CEILING
from eventcodec.message import (
    Block,
    Json,
    Message,
    Origin,
    Reasoning,
    RedactedReasoning,
    Role,
    Text,
    ToolCall,
    ToolResult,
    format_arguments,
    is_json_object,
)

_STATE_KEY = "eventcodec"
_ROLES: dict[str, Role] = {
    "user": "user",
    "assistant": "assistant",
    "system": "system",
    "developer": "system",
    "tool": "user",
}


def to_flat(message: Message) -> dict[str, Any]:
    """A message as a record of plain JSON data, with `provider_state` if that is not enough.

    A cut message gives a record with `"incomplete": True` and no signature.
    """
    if type(message) is not Message:
        raise ArgumentError(f"to_flat takes a Message, not {excerpt(message)}")
    record = _write(message)
    if _needs_state(message, record):
        record["provider_state"] = {_STATE_KEY: parse_json(dumps([message]), DEPTH_CEILING)}
    return record


def from_flat(
    record: Mapping[str, Any], *, model: str | None = None, vendor: str | None = None
) -> Message:
    """The message in a record: its state, with any edits of its flat fields, or else those alone.

    `model` and `vendor` say who wrote a reply, where the record does not. A malformed record
    raises `StorageError`, and so does state that cannot be read. Another program's is ignored.
    """
    if not isinstance(model, str | None) or not isinstance(vendor, str | None):
        raise ArgumentError("model and vendor must be strings or None")
    message = _read(record)
    exact = _read_state(record.get("provider_state"))
    if exact is not None:
        edited = apply_edits(exact, _read(_write(exact)), message)
        message = edited if message.complete and exact.complete else _as_cut(edited)
    if message.role != "assistant" or not (model or vendor):
        return message
    origin = message.origin or Origin()
    if origin.vendor is None:
        model = origin.model or model
        origin = Origin(origin.api, model, resolve_vendor(model, vendor), origin.server)
    return replace(message, origin=origin)


def _needs_state(message: Message, record: dict[str, Any]) -> bool:
    if not message.complete:  # Its reasoning and calls are of no use, however they came.
        return Field.NONE in map(field_of, message.content)
    if message.role != "assistant" and message.extra:  # On a reply, that is only bookkeeping.
        return True
    if "thinking_signature" in record and message.origin is not None:
        # A signature of unknown origin is sent to Claude, which rejects any but its own.
        origin = message.origin
        if resolve_vendor(origin.model, origin.vendor) not in (None, ROAMING_VENDOR):
            return True
    return _read(record).content != message.content


def _read_state(state: object) -> Message | None:
    """The message in our state. That is written only where it is needed, so it is never skipped."""
    try:
        if isinstance(state, str) and f'"{_STATE_KEY}"' in state:  # From a text column.
            state = parse_json(state, DEPTH_CEILING)
        document = state.get(_STATE_KEY) if isinstance(state, Mapping) else None
        if _has_no_blocks(document):
            return None
        match loads(write_json(document)):
            case [Message() as message]:
                return message
        cause = "it is not one message"
    except (StorageError, StreamError) as error:
        cause = str(error)
    raise StorageError(f"a flat record needs its provider_state, which cannot be read: {cause}")


def _has_no_blocks(document: object) -> bool:
    match document:
        case {"entries": [*entries]}:
            return all(isinstance(e, Mapping) and e.keys() <= {"type", "role"} for e in entries)
    return document is None


def _as_cut(message: Message) -> Message:
    """The message with nothing in it that could pass for finished."""
    blocks: list[Block] = []
    for block in message.content:
        match block:
            case Reasoning():
                blocks.append(replace(block, signature=None))
            case ToolCall():
                blocks.append(replace(block, runnable=False))
            case _ if type(block) is not RedactedReasoning:
                blocks.append(block)
    return replace(message, content=tuple(blocks), complete=False)


def _write(message: Message) -> dict[str, Any]:
    record: dict[str, Any]
    match message.role, message.content:
        case "user", (ToolResult() as result,):
            record = {
                "role": "tool",
                "tool_call_id": _storable(result.call_id),
                "content": _storable("".join(map(_result_text, result.content))),
            }
        case _:
            record = {"role": message.role, "content": _storable(message.text)}
    if reasoning := message.reasoning:
        record["reasoning_content"] = _storable(reasoning)
    match [block for block in message.content if isinstance(block, Reasoning | RedactedReasoning)]:
        # A signature covers one block, and would be rejected beside the joined text of several.
        case [Reasoning(text, str(signature))] if signature and message.complete:
            record["reasoning_content"] = _storable(text)
            record["thinking_signature"] = _storable(signature)
    if calls := message.tool_calls:
        record["tool_calls"] = [_write_call(call) for call in calls]
    if not message.complete:
        record["incomplete"] = True
    return record


def _write_call(call: ToolCall) -> dict[str, Any]:
    # Other readers parse the arguments, so a call that has none is spelled as an empty object.
    arguments = call.arguments or ("{}" if call.runnable else "")
    function = {"name": _storable(call.name), "arguments": _storable(arguments)}
    return {"id": _storable(call.id), "type": "function", "function": function}


def _result_text(block: Block) -> str:
    if type(block) is Json:
        with suppress(StreamError):  # A value with no JSON form is in the state alone.
            return write_json(block.value)
    return block.text if type(block) is Text else ""


def _storable(text: str) -> str:
    """Text that any JSON library or database takes. The state keeps lone surrogates."""
    return str.__str__(text) if is_well_formed(text) else mend_surrogates(text, "replace")


def _read(record: object) -> Message:
    if not isinstance(record, Mapping):
        raise _malformed("top level", "a dict", record)
    role = record.get("role")
    if not isinstance(role, str) or role not in _ROLES:
        raise _malformed("role", f"one of {', '.join(_ROLES)}", role)
    incomplete = record.get("incomplete")
    if incomplete not in (None, False, True):  # SQL databases give 0 and 1, which are equal.
        raise _malformed("incomplete", "true or false", incomplete)
    texts = _read_texts(record.get("content"))
    blocks: list[Block] = []
    if role == "tool":
        blocks.append(ToolResult(_string(record, "tool_call_id"), texts))
        return Message("user", blocks, complete=not incomplete)
    reasoning = _string(record, "reasoning_content", "")
    signature = _string(record, "thinking_signature", "")
    if incomplete:
        signature = ""
    if reasoning or signature:
        blocks.append(Reasoning(reasoning, signature or None))
    blocks += [Text(text) for text in texts if text]
    calls = record.get("tool_calls")
    if not isinstance(calls, list | tuple | None):
        raise _malformed("tool_calls", "a list", calls)
    for position, call in enumerate(calls or ()):
        blocks.append(_read_call(call, f"tool_calls[{position}]", not incomplete))
    return Message(_ROLES[role], blocks, complete=not incomplete)


def _read_texts(content: object) -> list[str]:
    if content is None:
        return []
    if isinstance(content, str):
        return [content]
    if not isinstance(content, list | tuple):
        raise _malformed("content", "a string, a list of text parts or null", content)
    texts = []
    for position, part in enumerate(content):
        match part:
            case str(text) | {"type": "text", "text": str(text)}:
                texts.append(text)
            case {"type": kind} if kind != "text":
                raise _malformed(f"content[{position}].type", "'text'", kind)
            case _:
                raise _malformed(f"content[{position}]", "a part with a type and text", part)
    return texts


def _read_call(call: object, place: str, complete: bool) -> ToolCall:
    if not isinstance(call, Mapping):
        raise _malformed(place, "a dict", call)
    function = call.get("function")
    if not isinstance(function, Mapping):
        raise _malformed(f"{place}.function", "a dict", function)
    identifier = _string(call, "id", within=f"{place}.")
    within = f"{place}.function."
    name = _string(function, "name", within=within)
    if isinstance(function.get("arguments"), dict):
        try:
            arguments = format_arguments(function["arguments"])
        except StreamError as error:
            raise StorageError(f"a flat record's {within}arguments is not JSON: {error}") from None
    else:
        arguments = _string(function, "arguments", "", within)
    if complete and arguments == "{}":
        arguments = ""
    runnable = complete and is_json_object(arguments, DEFAULT_LIMITS.max_depth)
    return ToolCall(identifier, name, arguments, runnable)


def _string(
    fields: Mapping[str, Any], name: str, default: str | None = None, within: str = ""
) -> str:
    value = default if fields.get(name) is None else fields[name]
    if not isinstance(value, str):
        raise _malformed(within + name, "a string", value)
    return value


def _malformed(place: str, expected: str, value: object) -> StorageError:
    return StorageError(f"a flat record's {place} must be {expected}, not {excerpt(value)}")
