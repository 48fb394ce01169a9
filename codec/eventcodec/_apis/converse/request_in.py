"""Whole Converse requests, messages and blocks, as typed ones.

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
from eventcodec._mediatypes import MediaKind
from eventcodec._tools import Tool
from eventcodec.frozen import unshared
from eventcodec.message import (
    UNMAPPED,
    Block,
    Citation,
    Ending,
    Fields,
    Json,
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

API: Final = "converse"
SERVER_TOOL_USE = "server_tool_use"
MEDIA_KINDS: tuple[MediaKind, ...] = ("image", "document", "audio", "video")
ENDINGS: dict[str, Ending] = {
    "end_turn": "finished",
    "stop_sequence": "finished",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "guardrail_intervened": "refused",
    "content_filtered": "refused",
    "refusal": "refused",
    "malformed_model_output": "failed",
    "malformed_tool_use": "failed",
}
MODEL_FIELDS = "additionalModelRequestFields"
CHOICES = {"auto": "auto", "required": "any"}
_OPTIONS = {
    "max_new_tokens": "max_tokens",  # Nova's first spelling, through InvokeModel.
    "maxTokens": "max_tokens",
    "temperature": "temperature",
    "topP": "top_p",
    "stopSequences": "stop",
}
_GROUPS = ("inferenceConfig", "toolConfig", MODEL_FIELDS)
LOCATIONS = {
    "documentChar": "char",
    "documentPage": "page",
    "documentChunk": "chunk",
    "searchResultLocation": "search_result",
    "web": "web",
}


def is_request(body: dict[str, Any]) -> bool:
    """Whether a body has what only this API's have."""
    is_untyped = (type(each) is dict and "type" not in each for each in contents_of(body))
    return any(is_untyped) or not body.keys().isdisjoint(("modelId", *_GROUPS))


def read_request(body: dict[str, Any]) -> RequestParts:
    groups = {name: take_optional(body, name, dict) or {} for name in _GROUPS}
    inference, config, model_fields = groups.values()
    options = take_options(inference, _OPTIONS)
    tools = [_read_tool(tool) for tool in take_optional(config, "tools", list) or ()]
    options["tools"] = tools
    if tools and (choice := _read_choice(config.get("toolChoice"), tools)):
        options["tool_choice"] = choice
        del config["toolChoice"]
    elif tools and model_fields.get("tool_choice") == {"type": "none"}:
        options["tool_choice"] = model_fields.pop("tool_choice")["type"]
    body.update({name: rest for name, rest in groups.items() if rest})
    messages, model = take(body, "messages", list), take_optional(body, "modelId", str)
    return RequestParts(messages, body.pop("system", None), model, options)


def _read_tool(value: object) -> Tool | Native:
    match tool := as_object(value, "a tool"):
        case {"toolSpec": {"inputSchema": {"json": schema}} as spec} if len(tool) == 1:
            return as_tool(API, without(spec, ("inputSchema",)), schema) or Native(API, tool)
    return Native(API, tool)


def _read_choice(choice: object, tools: list[Tool | Native]) -> str | Tool | None:
    match choice:
        case {"tool": {"name": name}}:
            return tool_named(name, tools)
    return next((kind for kind, spelling in CHOICES.items() if choice == {spelling: {}}), None)


def read_ending(message: Message) -> Ending | None:
    return ENDINGS.get(message.stop_reason or "")


def read_message(message: dict[str, Any], origin: Origin) -> Message:
    role = take_role(message, None)
    content = tuple([read_block(block) for block in take(message, "content", list)])
    writer = origin if role == "assistant" else None
    return Message(role, content, writer, extra=leftovers(API, message))


def read_block(value: object) -> Block:
    block = _without_nulls(value)
    if "toolUse" in block:
        return _read_call(take(block, "toolUse", dict), block)
    if "toolResult" in block:
        return _read_result(take(block, "toolResult", dict), block)
    if "reasoningContent" in block:
        return _read_reasoning(take(block, "reasoningContent", dict), block)
    if "citationsContent" in block:
        return _read_cited_text(take(block, "citationsContent", dict), block)
    return read_result_block(block)


def read_result_block(value: object) -> ResultBlock:
    block = _without_nulls(value)
    if "text" in block:
        return Text(take(block, "text", str), (), _extra({}, block))
    if "json" in block:
        return Json(unshared(block.pop("json")), _extra({}, block))
    for kind in MEDIA_KINDS:
        if kind in block and _has_known_source(as_object(block[kind], kind)):
            return _read_media(kind, block.pop(kind), block)
    _decode_guarded_image(block)
    return Native(API, unshared(block))


def read_citation(value: object) -> Citation:
    citation = as_object(value, "a citation")
    kind = None
    place: dict[str, Any] = {}
    for name, members in (if_kind(citation.get("location"), dict) or {}).items():
        if name in LOCATIONS and type(members) is dict:
            kind, place = LOCATIONS[name], members
    quotes = _texts(citation.get("sourceContent"))
    return Citation(
        kind,
        "".join(quotes) if quotes else None,
        if_kind(citation.get("title"), str),
        if_kind(place.get("url", citation.get("source")), str),
        if_kind(place.get("documentIndex", place.get("searchResultIndex")), int),
        if_kind(place.get("start"), int),
        if_kind(place.get("end"), int),
        unshared({API: citation}),
    )


def _without_nulls(value: object) -> dict[str, Any]:
    block = as_object(value, "a content block")
    return block if len(block) == 1 else without_nulls(block)


def _extra(members: dict[str, Any], siblings: dict[str, Any]) -> Fields:
    members.pop(UNMAPPED, None)
    if siblings:
        members[UNMAPPED] = [siblings]
    return leftovers(API, members)


def _texts(items: object) -> tuple[str, ...] | None:
    """The strings of a list like [{"text": ...}], or `None` for anything else."""
    if type(items) is not list:
        return None
    for item in items:
        if type(item) is not dict or len(item) != 1 or type(item.get("text")) is not str:
            return None
    return tuple([item["text"] for item in items])


def _read_call(call: dict[str, Any], siblings: dict[str, Any]) -> ToolCall:
    identifier, name = take(call, "toolUseId", str), take(call, "name", str)
    value = call.pop("input", {})
    server = call.get("type") == SERVER_TOOL_USE
    runnable = type(value) is dict and not server
    extra = _extra(call, siblings)
    return ToolCall(identifier, name, format_arguments(value), runnable, server, extra)


def _read_result(result: dict[str, Any], siblings: dict[str, Any]) -> ToolResult:
    call_id = take(result, "toolUseId", str)
    content = [read_result_block(item) for item in take_optional(result, "content", list) or ()]
    is_error = result.get("status") == "error"
    if is_error:
        del result["status"]
    return ToolResult(call_id, tuple(content), is_error, _extra(result, siblings))


def _read_reasoning(content: dict[str, Any], siblings: dict[str, Any]) -> Block:
    readable = take_optional(content, "reasoningText", dict)
    if readable is not None:
        text = take_optional(readable, "text", str) or ""
        signature = take_optional(readable, "signature", str) or None
        if any(value is not None for value in content.values()):
            siblings["reasoningContent"] = content
        return Reasoning(text, signature, _extra(readable, siblings))
    if content.get("redactedContent") is not None:
        data = as_blob(content.pop("redactedContent"), "redactedContent")
        return RedactedReasoning(data, _extra(content, siblings))
    return Native(API, {"reasoningContent": content, **siblings})


def _read_cited_text(cited: dict[str, Any], siblings: dict[str, Any]) -> Block:
    texts = _texts(cited.get("content") or [])
    if texts is None:
        return Native(API, {"citationsContent": cited, **siblings})
    cited.pop("content", None)
    citations = [read_citation(item) for item in take_optional(cited, "citations", list) or ()]
    return Text("".join(texts), tuple(citations), _extra(cited, siblings))


def _has_known_source(media: dict[str, Any]) -> bool:
    source = as_object(media.get("source", {}), "source")
    if "content" in source:
        return len(source) == 1 and _texts(source["content"]) is not None
    return len(source) <= 1 and source.keys() <= {"bytes", "s3Location", "text"}


def _read_media(kind: MediaKind, media: dict[str, Any], siblings: dict[str, Any]) -> Media:
    source = media.pop("source", {})
    location = take_optional(source, "s3Location", dict)
    reference = None if location is None else take(location, "uri", str)
    if location:
        media["s3Location"] = location
    citable = None
    if media.get("citations") in ({"enabled": True}, {"enabled": False}):
        citable = bool(media.pop("citations")["enabled"])
    return Media(
        kind,
        take_optional(media, "format", str),
        as_blob(source["bytes"], "source.bytes") if "bytes" in source else None,
        take_optional(media, "name", str),
        reference,
        _texts(source["content"]) if "content" in source else take_optional(source, "text", str),
        take_optional(media, "context", str),
        citable,
        _extra(media, siblings),
    )


def _decode_guarded_image(block: dict[str, Any]) -> None:
    # Left as base64 text, boto3 would encode it a second time.
    source: Any = block
    for name in ("guardContent", "image", "source"):
        source = if_kind(source.get(name), dict) or {}
    if "bytes" in source:
        source["bytes"] = as_blob(source["bytes"], "source.bytes")
