"""Whole Anthropic requests, messages and blocks, as typed ones.

Each function takes apart the private copy that it is given. What is left becomes `extra`.
"""

from __future__ import annotations

from typing import Any, Final

from eventcodec._apis.members import (
    as_blob,
    as_object,
    if_kind,
    leftovers,
    take,
    take_optional,
    take_role,
    without,
    without_nulls,
)
from eventcodec._apis.request_in import RequestParts, as_tool, contents_of, take_options, tool_named
from eventcodec._tools import Tool
from eventcodec.frozen import unshared
from eventcodec.message import (
    UNMAPPED,
    Block,
    Citation,
    Ending,
    Fields,
    Media,
    Message,
    Native,
    Origin,
    Reasoning,
    RedactedReasoning,
    ResultBlock,
    Text,
    ToolCall,
    ToolResult,
    format_arguments,
)

API: Final = "anthropic"

ENDINGS: dict[str, Ending] = {
    "end_turn": "finished",
    "stop_sequence": "finished",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "pause_turn": "paused",
    "compaction": "paused",
    "server_timeout": "cut",
    "refusal": "refused",
    "schema_enforcement_failed": "failed",
}
DISOWNED = frozenset({"refusal", "schema_enforcement_failed"})
CHOICES = {"auto": "auto", "required": "any", "none": "none"}
SAMPLING = ("temperature", "top_p", "top_k")
_OPTIONS = {
    "max_tokens": "max_tokens",
    "temperature": "temperature",
    "top_p": "top_p",
    "stop_sequences": "stop",
}
# For each kind of citation: its type, and the names of its index, start and end.
CITATIONS = {
    "char": ("char_location", "document_index", "start_char_index", "end_char_index"),
    "page": ("page_location", "document_index", "start_page_number", "end_page_number"),
    "chunk": ("content_block_location", "document_index", "start_block_index", "end_block_index"),
    "search_result": (
        "search_result_location",
        "search_result_index",
        "start_block_index",
        "end_block_index",
    ),
    "web": ("web_search_result_location", "", "", ""),
}
MEDIA_TYPES = {
    ("image", "png"): "image/png",
    ("image", "jpeg"): "image/jpeg",
    ("image", "gif"): "image/gif",
    ("image", "webp"): "image/webp",
    ("document", "pdf"): "application/pdf",
}


def is_request(body: dict[str, Any]) -> bool:
    """Whether a body has what only this API's have."""
    is_typed = (
        type(each) is str or "type" in (if_kind(each, dict) or ()) for each in contents_of(body)
    )
    return any(is_typed) or "model" in body or "max_tokens" in body


def read_request(body: dict[str, Any]) -> RequestParts:
    sampling = {name: body[name] for name in SAMPLING if name in body}
    options = take_options(body, _OPTIONS)
    body.update(sampling)  # Replay writes none for this API, so they must also stay here.
    tools = [_read_tool(tool) for tool in take_optional(body, "tools", list) or ()]
    if tools or not body.get("mcp_servers"):  # Those define tools that the body does not list.
        options["tools"] = tools
    choice = if_kind(body.get("tool_choice"), dict) or {}
    kinds = [kind for kind, spelling in CHOICES.items() if spelling == choice.get("type")]
    if tools and (common := kinds[0] if kinds else tool_named(choice.get("name"), tools)):
        options["tool_choice"] = common
        body["tool_choice"] = without(choice, ("type", "name"))
        if not body["tool_choice"]:
            del body["tool_choice"]
    messages, model = take(body, "messages", list), take_optional(body, "model", str)
    return RequestParts(messages, body.pop("system", None), model, options)


def _read_tool(value: object) -> Tool | Native:
    tool = as_object(value, "a tool")
    members = without_nulls(tool)
    is_custom = members.get("type", "custom") == "custom"
    typed = as_tool(API, without(members, ("input_schema",)), tool.get("input_schema"))
    return typed if is_custom and typed else Native(API, tool)


def read_ending(message: Message) -> Ending | None:
    ending = ENDINGS.get(message.stop_reason or "")
    return "paused" if ending == "cut" and has_resumption_token(message) else ending


def has_resumption_token(message: Message) -> bool:
    match message.extra.get(API):
        case {"stop_details": {"resumption": {"type": "available"}}}:
            return True
    return False


def read_message(message: dict[str, Any], origin: Origin) -> Message:
    role = take_role(message, None)
    content = tuple([read_block(block) for block in take_content(message, True)])
    return Message(role, content, origin if role == "assistant" else None, extra=_extra(message))


def read_block(value: object) -> Block:
    block = as_object(value, "a content block")
    kind = take(block, "type", str)
    if kind == "thinking":
        text = take_optional(block, "thinking", str) or ""
        return Reasoning(text, take_optional(block, "signature", str) or None, _extra(block))
    if kind == "redacted_thinking":
        # Converse carries this same text as bytes. It is never base64-decoded.
        data = take(block, "data", str).encode("utf-8", "surrogatepass")
        return RedactedReasoning(data, _extra(block))
    if kind in ("tool_use", "server_tool_use", "mcp_tool_use"):
        return _read_call(kind, block)
    if kind == "tool_result":
        call_id = take(block, "tool_use_id", str)
        content = tuple([_read_result_block(item) for item in take_content(block, False)])
        is_error = bool(block.get("is_error")) and take(block, "is_error", bool)
        is_error = is_error or block.get("status") == "failed"
        return ToolResult(call_id, content, is_error, _extra(block))
    return _read_plain_block(kind, block)


def read_citation(value: object) -> Citation:
    citation = as_object(value, "a citation")
    kind = None
    numbers = [None, None, None]
    for name, (spelling, *members) in CITATIONS.items():
        if citation.get("type") == spelling:
            kind, numbers = name, [if_kind(citation.get(member), int) for member in members]
    return Citation(
        kind,
        if_kind(citation.get("cited_text"), str),
        if_kind(citation.get("document_title", citation.get("title")), str),
        if_kind(citation.get("url", citation.get("source")), str),
        numbers[0],
        numbers[1],
        numbers[2],
        unshared({API: citation}),
    )


def _extra(members: dict[str, Any]) -> Fields:
    # The SDK's objects list every member that a block lacks as null.
    kept = without_nulls(members)
    kept.pop(UNMAPPED, None)
    return leftovers(API, kept)


def take_content(owner: dict[str, Any], required: bool) -> Any:
    if type(owner.get("content")) is str:
        text = owner.pop("content")
        return [{"type": "text", "text": text}] if text or required else []
    return take(owner, "content", list) if required else take_optional(owner, "content", list) or ()


def _read_call(kind: str, block: dict[str, Any]) -> ToolCall:
    identifier, name = take(block, "id", str), take(block, "name", str)
    value = block.pop("input", None)
    if value is None or value == "":  # Compatible servers spell no input in these ways too.
        value = {}
    server = kind != "tool_use"
    if server:
        block["type"] = kind
    runnable = type(value) is dict and not server
    return ToolCall(identifier, name, format_arguments(value), runnable, server, _extra(block))


def _read_result_block(value: object) -> ResultBlock:
    block = as_object(value, "a content block")
    return _read_plain_block(take(block, "type", str), block)


def _read_plain_block(kind: str, block: dict[str, Any]) -> ResultBlock:
    if kind == "text":
        text = take(block, "text", str) if any(block.values()) else block.pop("text", "") or ""
        citations = [read_citation(item) for item in take_optional(block, "citations", list) or ()]
        return Text(text, tuple(citations), _extra(block))
    source = _read_source(kind, block.get("source")) if kind in ("image", "document") else None
    if source is None:
        return Native(API, unshared({"type": kind, **block}))
    del block["source"]
    if block.get("citations") in ({"enabled": True}, {"enabled": False}):
        source["citable"] = bool(block.pop("citations")["enabled"])
    name, context = take_optional(block, "title", str), take_optional(block, "context", str)
    return Media(name=name, context=context, extra=_extra(block), **source)


def _read_source(kind: str, source: object) -> dict[str, Any] | None:
    """The `Media` fields for a source, or `None` unless they would hold all of it."""
    match source:
        case {"type": "base64", "media_type": media_type, "data": data, **rest} if not rest:
            for (known_kind, format), known_type in MEDIA_TYPES.items():
                if (known_kind, known_type) == (kind, media_type):
                    return {"kind": kind, "format": format, "data": as_blob(data, "source.data")}
        case {"type": "url", "url": str(url), **rest} if not rest and is_url(url):
            return {"kind": kind, "reference": url}
        case {"type": "file", "file_id": str(file), **rest} if not rest and "://" not in file:
            return {"kind": kind, "reference": file}
        case {"type": "text", "media_type": "text/plain", "data": str(text), **rest} if not rest:
            return {"kind": kind, "format": "txt", "text": text}
        case {"type": "content", "content": list(chunks), **rest} if not rest:
            texts = [chunk.get("text") if type(chunk) is dict else None for chunk in chunks]
            if chunks == [{"type": "text", "text": if_kind(text, str) or ""} for text in texts]:
                return {"kind": kind, "format": "txt", "text": tuple(texts)}
    return None


def is_url(reference: str) -> bool:
    return reference[:8].lower().startswith(("https://", "http://"))
