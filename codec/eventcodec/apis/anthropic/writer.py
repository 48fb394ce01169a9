"""Typed blocks as an Anthropic request spells them."""

from __future__ import annotations

from binascii import b2a_base64
from typing import Any

from msgspec.structs import replace

from eventcodec.apis.anthropic.reader import API, CITATIONS, MEDIA_TYPES, is_url
from eventcodec.apis.dialect import Dialect, Place, copy
from eventcodec.apis.members import if_kind, without
from eventcodec.jsontext import write_json
from eventcodec.limits import DEPTH_CEILING
from eventcodec.mediatypes import TEXT_FORMATS
from eventcodec.message import (
    NO_EXTRA,
    Block,
    Citation,
    Json,
    Media,
    Message,
    Native,
    Reasoning,
    RedactedReasoning,
    Text,
    ToolCall,
    ToolResult,
    parse_arguments,
)

_RESPONSE_ONLY = ("parsed_output", "partial_json")
_INSTRUCTIONS = ("tool_addition", "tool_removal")
_BEDROCK_VERSION = "bedrock-2023-05-31"


class AnthropicDialect(Dialect):
    name = API
    implied_fields = frozenset({"type", "is_error", *_RESPONSE_ONLY})
    tool_id_punctuation = "_-"
    uniform = True

    def write_block(self, block: Any) -> dict[str, Any]:
        written = self._write_typed_fields(block)
        if block.extra is not NO_EXTRA:
            for name, value in self.own_fields(block.extra).items():
                if name not in _RESPONSE_ONLY:
                    written.setdefault(name, value)
        return written

    def _write_typed_fields(self, block: Any) -> dict[str, Any]:
        kind = type(block)
        written: dict[str, Any]
        if kind is Text:
            written = {"type": "text", "text": block.text}
            if block.citations:
                written["citations"] = [_write_citation(item) for item in block.citations]
            return written
        if kind is ToolCall:
            value = parse_arguments(block.arguments, DEPTH_CEILING)
            return {"type": _call_type(block), "id": block.id, "name": block.name, "input": value}
        if kind is ToolResult:
            written = {"type": "tool_result", "tool_use_id": block.call_id}
            if block.content:
                written["content"] = [self.write_block(item) for item in block.content]
            if block.is_error:
                written["is_error"] = True
            return written
        if kind is Reasoning:
            return {"type": "thinking", "thinking": block.text, "signature": block.signature or ""}
        if kind is RedactedReasoning:
            return {
                "type": "redacted_thinking",
                "data": block.data.decode("utf-8", "surrogatepass"),
            }
        if kind is Json:
            return {"type": "text", "text": write_json(block.value)}
        if kind is Media:
            return _write_media(block)
        return dict(copy(block.data))

    def write_body(self, fields: dict[str, Any], model: str | None, invoke: bool) -> dict[str, Any]:
        if invoke:  # The model is in the URL, and so is whether to stream.
            rest = without(fields, ("model", "modelId", "stream"))
            return {"anthropic_version": _BEDROCK_VERSION, **rest}
        return fields if model is None else {"model": model, **fields}

    def carries_media(self, media: Media, place: Place) -> bool:
        return _write_source(media) is not None

    def carries_redacted(self, data: bytes) -> bool:
        return _as_text(data) is not None

    def carries_native(self, native: Native, place: Place) -> bool:
        if native.data.get("type") in _INSTRUCTIONS:
            return place == "instruction"
        return place in ("message", "result") and type(native.data.get("type")) is str

    def plain_text(self, native: Native) -> str | None:
        if native.data.get("type") != "search_result":
            return None
        lines = [native.data.get("title"), native.data.get("source")]
        for item in if_kind(native.data.get("content"), list) or ():
            lines.append(item.get("text") if type(item) is dict else None)
        return "\n".join([line for line in lines if type(line) is str])

    def sources(self, native: Native) -> list[str]:
        items = if_kind(native.data.get("content"), list) or ()
        addresses = [item.get("url") for item in items if type(item) is dict]
        return [address for address in addresses if type(address) is str]

    def is_counted_source(self, native: Native) -> bool:
        return native.data.get("type") in ("search_result", "document", "web_fetch_tool_result")

    def supersedes_attempt(self, native: Native) -> bool:
        return native.data.get("type") == "fallback"

    def is_part_of_attempt(self, native: Native) -> bool:
        return native.data.get("type") == "connector_text"

    def opens_conversation(self, native: Native) -> bool:
        return native.data.get("type") == "compaction" and bool(native.data.get("signature"))

    def answered_call(self, native: Native) -> str | None:
        call_id: str | None = if_kind(native.data.get("tool_use_id"), str)
        return call_id

    def is_paused(self, message: Message) -> bool:
        return message.stop_reason in ("pause_turn", "compaction")

    def cache_ttl(self, block: Block) -> str | None:
        control = _members(block).get("cache_control")
        if control is None:
            return None
        return "1h" if isinstance(control, dict) and control.get("ttl") == "1h" else "5m"

    def with_cache_point(self, block: Block, ttl: str | None) -> list[Block]:
        control = {"type": "ephemeral", "ttl": ttl} if ttl else {"type": "ephemeral"}
        return [_with_members(block, {**_members(block), "cache_control": control})]

    def without_cache_point(self, block: Block) -> list[Block]:
        return [_with_members(block, without(_members(block), ("cache_control",)))]


def write_abandoned(block: Block) -> dict[str, Any]:
    """A block that the service gave up, as plain data. A call's input is left unparsed."""
    if type(block) is ToolCall:
        call = {"type": _call_type(block), "id": block.id, "name": block.name}
        return {**block.extra.get(API, {}), **call, "partial_json": block.arguments}
    if type(block) is Media and _write_source(block) is None:
        return {"type": block.kind}
    return {**block.extra.get(API, {}), **AnthropicDialect().write_block(block)}


def _members(block: Block) -> Any:
    return block.data if type(block) is Native else block.extra.get(API, NO_EXTRA)


def _with_members(block: Block, members: dict[str, Any]) -> Block:
    if type(block) is Native:
        return replace(block, data=members)
    return replace(block, extra={**block.extra, API: members})


def _call_type(call: ToolCall) -> Any:
    return _members(call).get("type", "server_tool_use") if call.server else "tool_use"


def _as_text(data: bytes) -> str | None:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return None


def _write_citation(citation: Citation) -> Any:
    if API in citation.extra:
        return without(copy(citation.extra[API]), ("file_id",))  # Only responses have that.
    kind, index, start, end = CITATIONS[str(citation.kind)]
    return {
        "type": kind,
        "cited_text": citation.quote or "",
        index: citation.index,
        "document_title": citation.title,
        start: citation.start,
        end: citation.end,
    }


def _write_source(media: Media) -> dict[str, Any] | None:
    if media.kind not in ("image", "document"):
        return None
    if media.reference is not None:
        if is_url(media.reference):
            return {"type": "url", "url": media.reference}
        return None if "://" in media.reference else {"type": "file", "file_id": media.reference}
    media_type = MEDIA_TYPES.get((media.kind, media.format or ""))
    if media.data and media_type:
        data = b2a_base64(media.data, newline=False).decode()
        return {"type": "base64", "media_type": media_type, "data": data}
    text = _as_text(media.data) if media.data and media.format in TEXT_FORMATS else media.text
    if text is None or media.kind != "document":
        return None
    if isinstance(text, tuple):
        return {"type": "content", "content": [{"type": "text", "text": chunk} for chunk in text]}
    return {"type": "text", "media_type": "text/plain", "data": text}


def _write_media(media: Media) -> dict[str, Any]:
    written: dict[str, Any] = {"type": media.kind, "source": _write_source(media)}
    if media.kind == "document":
        citations = None if media.citable is None else {"enabled": media.citable}
        written.update(title=media.name, context=media.context, citations=citations)
    return {name: value for name, value in written.items() if value is not None}
