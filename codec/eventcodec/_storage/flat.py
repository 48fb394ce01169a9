"""Chat-style records, for applications that keep one text, reasoning and signature per message.

One test decides when a record needs state: its flat fields, read back, give other blocks.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal, TypeGuard

from msgspec import Struct, convert
from msgspec.structs import asdict, replace

from eventcodec._apis.chat.request_in import ROLES, read_message
from eventcodec._apis.chat.request_out import write_call
from eventcodec._apis.issuers import has_servers
from eventcodec._jsontext import copy_plain, is_well_formed, mend_surrogates, parse_json, write_json
from eventcodec._models import ROAMING_VENDOR, resolve_vendor
from eventcodec._storage.document.formats import UNREADABLE, dumps, loads
from eventcodec._storage.flat_edits import Field, apply_edits, field_of
from eventcodec.errors import ArgumentError, StorageError, StreamError, excerpt
from eventcodec.limits import DEPTH_CEILING
from eventcodec.message import (
    Block,
    Json,
    Message,
    Origin,
    Reasoning,
    RedactedReasoning,
    Text,
    ToolCall,
    ToolResult,
)

_STATE_KEY = "eventcodec"


# What a record must be. It is stricter than Chat's reader, which takes what servers really send.
class _Function(Struct):
    name: str
    arguments: str | dict[str, Any] | None = None


class _Call(Struct):
    id: str
    function: _Function


class _TextPart(Struct):
    type: Literal["text"]
    text: str


class _Record(Struct):
    role: Literal["user", "assistant", "system", "developer", "tool"]
    content: str | list[str | _TextPart] | None = None
    reasoning_content: str | None = None
    thinking_signature: str | None = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None
    incomplete: bool | Literal[0, 1] | None = None  # SQL databases give numbers.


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
        vendor = resolve_vendor(origin.model, origin.vendor)
        if vendor != ROAMING_VENDOR and (vendor or has_servers(origin)):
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
    arguments = _storable(call.arguments)
    written = write_call(ToolCall(_storable(call.id), _storable(call.name), arguments))
    if not call.runnable:  # Only a call that may run has its lack of input spelled as `{}`.
        written["function"]["arguments"] = arguments
    return written


def _result_text(block: Block) -> str:
    if type(block) is Json:
        with suppress(StreamError):  # A value with no JSON form is in the state alone.
            return write_json(block.value)
    return block.text if type(block) is Text else ""


def _storable(text: str) -> str:
    """Text that any JSON library or database takes. The state keeps lone surrogates."""
    return str.__str__(text) if is_well_formed(text) else mend_surrogates(text, "replace")


def _read(fields: object) -> Message:
    try:
        record = convert(fields, _Record)
        role, complete = ROLES[record.role], not record.incomplete
        parts = [record.content] if isinstance(record.content, str) else record.content or []
        texts = [part if isinstance(part, str) else part.text for part in parts]
        if record.role == "tool":
            answer = {"role": "tool", "tool_call_id": record.tool_call_id, "content": texts}
            return replace(read_message(copy_plain(answer, 2), None), complete=complete)
        calls = [
            {"id": each.id, "function": asdict(each.function)} for each in record.tool_calls or ()
        ]
        reply = {"role": "assistant", "content": texts, "tool_calls": calls}
        blocks = list(read_message(copy_plain(reply, DEPTH_CEILING), None).content)
    except (*UNREADABLE, StreamError) as error:
        raise StorageError(f"a flat record is malformed: {str(error)[:300]}") from None
    signature = (complete and record.thinking_signature) or None
    if record.reasoning_content or signature:
        blocks.insert(0, Reasoning(record.reasoning_content or "", signature))
    if complete:
        return Message(role, [replace(b, arguments="") if _has_no_input(b) else b for b in blocks])
    return _as_cut(Message(role, blocks))


def _has_no_input(block: Block) -> TypeGuard[ToolCall]:
    return type(block) is ToolCall and block.arguments == "{}"
