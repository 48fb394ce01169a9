"""LangChain's messages, in and out, by way of its standard content blocks."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    message_chunk_to_message,
)

from eventcodec._apis.members import as_blob, if_kind
from eventcodec._jsonscan import too_deep
from eventcodec._jsontext import copy_plain
from eventcodec._mediatypes import as_text
from eventcodec._repairs.turn import is_signed, members_of
from eventcodec._streaming.seals import without_local_ids
from eventcodec.errors import ProtocolError, excerpt
from eventcodec.frozen import private_copy
from eventcodec.integrations._frameworks import (
    BOOKKEEPING,
    RESPONSES,
    Framework,
    bytes_of,
    entries_of,
    media_of,
    numbered,
    reading,
    those_given,
    with_summaries_joined,
    with_summaries_split,
    writing,
)
from eventcodec.limits import DEFAULT_LIMITS
from eventcodec.message import (
    Block,
    Entry,
    Json,
    Media,
    Message,
    Native,
    Origin,
    Reasoning,
    RedactedReasoning,
    Text,
    ToolCall,
    ToolResult,
    format_arguments,
)

__all__ = ["from_langchain", "to_langchain"]

_LANGCHAIN = Framework(
    "langchain",
    {
        "bedrock_converse": Origin("converse"),
        "bedrock": Origin("invoke"),
        "anthropic": Origin("anthropic", vendor="anthropic"),
        "openai": Origin("chat", vendor="openai"),
        "google_genai": Origin("gemini", vendor="google"),
    },
)
_MAX_DEPTH = DEFAULT_LIMITS.max_depth
_CALL_SIGNATURES = "__gemini_function_call_thought_signatures__"
_ITEM_MEMBERS = ("id", "phase", "content")  # Of a Responses item, on each of its blocks.
_CALL_MEMBERS = ("type", "id", "name", "args", "error")  # LangChain refuses any other in a list.
_ONLY_IN_REPLIES = ("reasoning", "tool_call", "invalid_tool_call")
_RECORDS = {"id", "response_metadata", "usage_metadata", "artifact"}


def from_langchain(
    messages: Iterable[BaseMessage], model: str | None = None, *, provider: str | None = None
) -> list[Message]:
    """LangChain's messages as a history. Raises `ProtocolError` for a malformed one.

    `model` and `provider`, such as "bedrock_converse", wrote the replies that do not name theirs.
    """
    writer = those_given({"model_name": model, "model_provider": provider})
    history = []
    for position, message in numbered(messages):
        with reading(position):
            history.append(_read_message(message_chunk_to_message(message), writer))
    return history


def to_langchain(history: Iterable[Entry]) -> list[BaseMessage]:
    """A history for a chat model or an agent. What has no form raises `ReplayError`."""
    messages: list[BaseMessage] = []
    for position, message in entries_of(history):
        with writing(position):
            messages += _write_message(message)
    return messages


def _read_message(message: Any, writer: dict[str, Any]) -> Message:
    if not isinstance(message, HumanMessage | AIMessage | SystemMessage | ToolMessage):
        raise ProtocolError(f"expected a human, AI, system or tool message, not {excerpt(message)}")
    fields = message.model_dump(include={"name", "additional_kwargs"})
    fields["additional_kwargs"] = those_given(fields["additional_kwargs"])
    fields[BOOKKEEPING] = those_given(message.model_dump(include=_RECORDS))
    _check_depth(fields)
    if isinstance(message, AIMessage):
        return without_local_ids(_read_reply(message, writer, fields))
    parts: list[Any] = [_read_block(block, None) for block in _standard_blocks(message)]
    if isinstance(message, ToolMessage):
        parts = [ToolResult(message.tool_call_id, parts, message.status == "error")]
        fields[BOOKKEEPING] |= those_given({"name": fields.pop("name")})  # The call has it too.
    role: Any = "system" if isinstance(message, SystemMessage) else "user"
    return Message(role, parts, extra=_LANGCHAIN.extra(fields))


def _check_depth(value: object, depth: int = 0) -> None:
    """`copy_plain` would also refuse the objects that an artifact may hold."""
    if isinstance(value, dict | list | tuple):
        if depth >= _MAX_DEPTH:
            raise too_deep(_MAX_DEPTH)
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, depth + 1)


def _read_reply(reply: AIMessage, writer: dict[str, Any], fields: dict[str, Any]) -> Message:
    record = writer | reply.response_metadata
    blocks = _standard_blocks(reply.model_copy(update={"response_metadata": record}))
    ids = [record.get("id"), *[block.get("id") for block in blocks]]
    origin = _LANGCHAIN.origin(record.get("model_provider"), record.get("model_name"), ids)
    # The content may lack a call, or have it a second time in a provider's own spelling.
    calls = [*reply.tool_calls, *reply.invalid_tool_calls]
    twins = [("tool_use", call["id"]) for call in calls]
    blocks = [each for each in blocks if _wrapped_type_and_id(each) not in twins]
    blocks += [copy_plain(call, _MAX_DEPTH) for call in calls if call["id"] not in ids]
    others = fields["additional_kwargs"]
    if calls:
        others.pop("function_call", None)  # The last call once more.
    signatures = others.pop(_CALL_SIGNATURES, {})
    for block in blocks:
        if block.get("id") in signatures:
            block.setdefault("extras", {})["signature"] = signatures[block["id"]]
    content = with_summaries_joined([_read_block(block, origin.api) for block in blocks], origin)
    return Message("assistant", content, origin, extra=_LANGCHAIN.extra(fields))


def _wrapped_type_and_id(block: dict[str, Any]) -> tuple[object, object]:
    value = (if_kind(block["value"], dict) or {}) if block["type"] == "non_standard" else {}
    return value.get("type"), value.get("id")


def _standard_blocks(message: BaseMessage) -> list[dict[str, Any]]:
    """LangChain passes on whatever a reply holds, once that claims to be standard."""
    blocks = [copy_plain(block, _MAX_DEPTH) for block in message.content_blocks]
    return [each if "type" in each else {"type": "non_standard", "value": each} for each in blocks]


def _read_block(block: dict[str, Any], api: str | None) -> Block:
    block.pop("index", None)  # Its place in a stream.
    match block:
        case {"type": "non_standard", "value": {"type": "json", "json": value}}:
            return Json(value)
        case {"type": "non_standard", "value": {"type": "redacted_thinking", "data": data}}:
            return RedactedReasoning(data.encode())
        case {"type": "reasoning", "extras": {"redacted_content": data}}:
            return RedactedReasoning(data.encode() if isinstance(data, str) else data)
    make = _take_content(block)
    if make is None:
        return Native(_LANGCHAIN.name, block)
    extras = block.get("extras", {})

    def take(name: str) -> Any:
        """LangChain puts a provider's field in either place."""
        outer, inner = block.pop(name, None), extras.pop(name, None)
        return outer or inner or None

    item: dict[str, Any] = {}
    if api == RESPONSES:
        item = {name: take(name) for name in _ITEM_MEMBERS}
        item["id"] = take("item_id") or item["id"]
        take("status")  # It can be stale, and no request needs it.
    signature = take(_signature_key(api))
    del block["type"]
    return make(signature=signature, extra=_LANGCHAIN.extra(block, responses=item))


def _take_content(block: dict[str, Any]) -> Callable[..., Block] | None:
    """Remove the fields that have a place in one of our blocks, and give what makes that block."""
    match block:
        case {"type": "text"}:
            return partial(Text, block.pop("text"))
        case {"type": "reasoning"}:
            return partial(Reasoning, block.pop("reasoning", ""))
        case {"type": "tool_call"}:
            arguments = format_arguments(block.pop("args"))
            return partial(ToolCall, block.pop("id") or "", block.pop("name"), arguments)
        case {"type": "invalid_tool_call"}:
            call_id, name, text = (block.pop(key, None) or "" for key in ("id", "name", "args"))
            return partial(ToolCall, call_id, name, text, runnable=False)
        case {"type": "image" | "audio" | "video" | "file" | "text-plain" as kind}:
            extras = block.get("extras", {})
            names = [
                each.pop(key, None) for each in (block, extras) for key in ("name", "filename")
            ]
            return partial(
                media_of,
                block.pop("mime_type", None),
                "document" if kind in ("file", "text-plain") else kind,
                data=as_blob(block.pop("base64"), "base64") if "base64" in block else None,
                name=next(filter(None, names), None),
                reference=block.pop("url", None) or block.pop("file_id", None),
                text=block.pop("text", None),
            )
    return None


def _signature_key(api: str | None) -> str:
    return "encrypted_content" if api == RESPONSES else "signature"


def _write_message(message: Message) -> Iterator[BaseMessage]:
    _LANGCHAIN.check_message(message)
    for block in message.content:
        _LANGCHAIN.check_block(block)
    fields = _LANGCHAIN.fields(message)
    fields |= fields.pop(BOOKKEEPING, {})
    if message.role == "assistant":
        yield _write_reply(message, fields)
        return
    kind = SystemMessage if message.role == "system" else HumanMessage
    if not message.content:
        yield kind("", **fields)
    for is_result, run in groupby(message.content, lambda block: type(block) is ToolResult):
        if is_result:
            yield from (_write_result(result, fields) for result in run)
        else:
            yield kind(_write_input(run), **fields)


def _write_result(result: Any, fields: dict[str, Any]) -> ToolMessage:
    status = "error" if result.is_error else "success"
    content = _write_input(result.content)
    return ToolMessage(content, tool_call_id=result.call_id, status=status, **fields)


def _write_input(blocks: Iterable[Block]) -> Any:
    written = [_write_block(block, None) for block in blocks]
    if any(each["type"] in _ONLY_IN_REPLIES for each in written):
        raise _LANGCHAIN.no_form("reasoning or a call outside a reply")
    match written:
        case [{"type": "text", "text": text, **rest}] if not rest:
            return text
    return _unwrapped(written)


def _unwrapped(blocks: list[dict[str, Any]]) -> list[Any]:
    """For where no provider would unwrap them: in a request, or a reply that names none."""
    return [each["value"] if _is_providers_own(each) else each for each in blocks]


def _is_providers_own(block: dict[str, Any]) -> bool:
    """Whether it wraps a provider's block. Bare, one with a standard type would be content."""
    kind, _ = _wrapped_type_and_id(block)
    return block["type"] == "non_standard" and kind not in ("text", *_ONLY_IN_REPLIES)


def _write_reply(message: Message, fields: dict[str, Any]) -> AIMessage:
    if not message.complete:
        raise _LANGCHAIN.no_form("a reply that was cut")
    origin = message.origin or Origin()
    record = fields.pop("response_metadata", {})
    provider = record.get("model_provider") or _LANGCHAIN.provider(message)
    record |= those_given({"model_provider": provider, "model_name": origin.model})
    content: list[Any] = [
        _write_block(block, origin.api) for block in with_summaries_split(message)
    ]
    signatures = {call.id: call.signature for call in message.tool_calls if call.signature}
    if signatures:  # Gemini's model looks for them only here.
        fields.setdefault("additional_kwargs", {})[_CALL_SIGNATURES] = signatures
    return AIMessage(
        content if provider else _unwrapped(content),
        tool_calls=_calls(content, "tool_call"),
        invalid_tool_calls=_calls(content, "invalid_tool_call"),
        response_metadata=record | {"output_version": "v1"},
        **fields,
    )


def _calls(blocks: list[dict[str, Any]], kind: str) -> list[Any]:
    calls = [block for block in blocks if block["type"] == kind]
    return [{name: call[name] for name in _CALL_MEMBERS if name in call} for call in calls]


def _write_block(block: Any, api: str | None) -> dict[str, Any]:
    if type(block) is Native:
        return dict(private_copy(block.data))
    if type(block) is Json:
        return {
            "type": "non_standard",
            "value": {"type": "json", "json": private_copy(block.value)},
        }
    if type(block) is RedactedReasoning:
        data = as_text(block.data) or block.data  # LangChain cannot save bytes as JSON.
        if api == "converse":
            return {"type": "reasoning", "extras": {"redacted_content": data}}
        return {"type": "non_standard", "value": {"type": "redacted_thinking", "data": data}}
    item = private_copy(dict(members_of(block, RESPONSES)))
    fields = _LANGCHAIN.fields(block) | those_given(
        {name: item.get(name) for name in _ITEM_MEMBERS}
    )
    if is_signed(block):
        fields.setdefault("extras", {})[_signature_key(api)] = block.signature
    if type(block) is Text:
        return {"type": "text", "text": block.text, **fields}
    if type(block) is Reasoning:
        is_said = block.text or api != RESPONSES  # Or it would become a blank summary.
        return {"type": "reasoning", **({"reasoning": block.text} if is_said else {}), **fields}
    if type(block) is ToolCall:
        if "id" in fields:
            fields.setdefault("extras", {})["item_id"] = fields.pop("id")
        call = {"id": block.id, "name": block.name, **fields}
        if block.runnable:
            return {"type": "tool_call", "args": block.input, **call}
        return {"type": "invalid_tool_call", "args": block.arguments, "error": None, **call}
    if type(block) is Media:
        return _write_media(block, fields)
    raise _LANGCHAIN.no_form("a tool result inside a reply")


def _write_media(media: Media, fields: dict[str, Any]) -> dict[str, Any]:
    data = bytes_of(media)
    if data is not None:
        fields["base64"] = b64encode(data).decode()
    elif media.reference is not None:
        fields["url" if ":" in media.reference else "file_id"] = media.reference
    if media.name is not None:
        fields.setdefault("extras", {})["filename"] = media.name
    kind = "file" if media.kind == "document" else media.kind
    return those_given({"type": kind, "mime_type": _LANGCHAIN.mime_type(media), **fields})
