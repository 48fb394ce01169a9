"""Typed blocks as a Converse request spells them."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from eventcodec.apis.converse import schema
from eventcodec.apis.converse.reader import API, LOCATIONS, SERVER_TOOL_USE
from eventcodec.apis.dialect import Dialect, Place, copy
from eventcodec.apis.members import without
from eventcodec.errors import ArgumentError
from eventcodec.jsontext import parse_json, write_json
from eventcodec.limits import DEPTH_CEILING
from eventcodec.message import (
    NO_EXTRA,
    UNMAPPED,
    Block,
    Citation,
    Json,
    Media,
    Native,
    Reasoning,
    RedactedReasoning,
    Text,
    ToolCall,
    ToolResult,
    parse_arguments,
)

_LOCATION_NAMES = {kind: name for name, kind in LOCATIONS.items()}
_NATIVE_PLACES = {
    "cachePoint": ("system", "message"),
    "guardContent": ("system", "message"),
    "searchResult": ("message", "result"),
    "toolAddition": ("instruction",),
    "toolRemoval": ("instruction",),
}


class ConverseDialect(Dialect):
    name = API
    implied_fields = frozenset({"type", "status"})
    tool_id_punctuation = "_-.:"
    needs_plain_objects = True
    needs_result_content = True
    strict_documents = True
    cache_points_are_blocks = True

    def write_block(self, block: Any) -> dict[str, Any]:
        kind = type(block)
        if kind is Text and not block.citations:
            return {"text": block.text}
        members = {} if block.extra is NO_EXTRA else self.own_fields(block.extra)
        if kind is ToolCall:
            if members and not block.server and members.get("type") == "tool_use":
                del members[
                    "type"
                ]  # Nova 2 sends this label, but it is outside the request's enum.
            elif block.server:
                members["type"] = SERVER_TOOL_USE
            value = parse_arguments(block.arguments, DEPTH_CEILING)
            return {
                "toolUse": {"toolUseId": block.id, "name": block.name, "input": value, **members}
            }
        if kind is ToolResult:
            if block.is_error:
                members["status"] = "error"
            content = [self.write_block(item) for item in block.content]
            return {"toolResult": {"toolUseId": block.call_id, "content": content, **members}}
        if kind is Reasoning:
            readable = {"text": block.text, **members}
            if block.signature:
                readable["signature"] = block.signature
            return {"reasoningContent": {"reasoningText": readable}}
        if kind is RedactedReasoning:
            return {"reasoningContent": {"redactedContent": block.data, **members}}
        if kind is Json:
            return {"json": parse_json(write_json(block.value), DEPTH_CEILING)}
        if kind is Text:
            citations = [_write_citation(citation) for citation in block.citations]
            cited = {"content": [{"text": block.text}], "citations": citations, **members}
            return {"citationsContent": cited}
        if kind is Media:
            return {block.kind: _write_media(block, members)}
        native: dict[str, Any] = copy(block.data)
        return native

    def write_body(self, fields: dict[str, Any], model: str | None, invoke: bool) -> dict[str, Any]:
        if invoke:
            raise ArgumentError("InvokeModel takes Claude's own format: replay to 'anthropic'")
        return without(fields, ("modelId",))  # That belongs in the URL.

    def carries_media(self, media: Media, place: Place) -> bool:
        if media.kind == "audio" and place == "result":
            return False
        if media.text is not None:
            return media.kind == "document" and media.format in schema.FORMATS["document"]
        has_source = bool(media.data) or (media.reference or "").startswith("s3://")
        return has_source and media.format in schema.FORMATS[media.kind]

    def carries_native(self, native: Native, place: Place) -> bool:
        if len(native.data) != 1 or "SDK_UNKNOWN_MEMBER" in native.data:
            return False
        return place in _NATIVE_PLACES.get(next(iter(native.data)), ("message", "result"))

    def plain_text(self, native: Native) -> str | None:
        known = schema.prune(native.data, schema.NATIVE_BLOCK) or {}
        if result := known.get("searchResult"):
            lines = [result.get("title"), result.get("source")]
            lines += [item["text"] for item in result.get("content", ())]
            return "\n".join(filter(None, lines))
        guarded: str | None = known.get("guardContent", {}).get("text", {}).get("text")
        return guarded

    def is_counted_source(self, native: Native) -> bool:
        return "searchResult" in native.data or "document" in native.data

    def known_part(self, block: Block) -> Block | None:
        if type(block) is Native:
            is_known = schema.prune(block.data, schema.NATIVE_BLOCK) == block.data
            return block if is_known else None
        if type(block) is Text and block.citations:
            citations = tuple(filter(None, map(_known_citation, block.citations)))
            if citations != block.citations:
                block = replace(block, citations=citations)
        fields = without(block.extra.get(API, {}), (UNMAPPED,))
        known = schema.prune(fields, schema.EXTRA_FIELDS.get(type(block), {})) or {}
        return block if known == fields else replace(block, extra={**block.extra, API: known})

    def cache_ttl(self, block: Block) -> str | None:
        if type(block) is not Native or block.api != API or "cachePoint" not in block.data:
            return None
        point = block.data["cachePoint"]
        return "1h" if isinstance(point, dict) and point.get("ttl") == "1h" else "5m"

    def with_cache_point(self, block: Block, ttl: str | None) -> list[Block]:
        point = {"type": "default", "ttl": ttl} if ttl else {"type": "default"}
        return [block, Native(API, {"cachePoint": point})]

    def without_cache_point(self, block: Block) -> list[Block]:
        return []


def _known_citation(citation: Citation) -> Citation | None:
    arrived = citation.extra.get(API)
    if arrived is None:
        return citation
    known = schema.prune(arrived, schema.CITATION)
    if known is None or ("location" in arrived and "location" not in known):
        return None
    return citation if known == arrived else replace(citation, extra={API: known})


def _write_citation(citation: Citation) -> Any:
    if API in citation.extra:
        return copy(citation.extra[API])
    written: dict[str, Any] = {}
    if citation.title:
        written["title"] = citation.title
    if citation.quote is not None:
        written["sourceContent"] = [{"text": citation.quote}]
    span = {"documentIndex": citation.index, "start": citation.start, "end": citation.end}
    return {**written, "location": {_LOCATION_NAMES[str(citation.kind)]: span}}


def _write_media(media: Media, members: dict[str, Any]) -> dict[str, Any]:
    location = members.pop("s3Location", None)
    source: dict[str, Any]
    if media.data is not None:
        source = {"bytes": media.data}
    elif media.reference is not None:
        owner = location if isinstance(location, dict) else {}
        source = {"s3Location": {"uri": media.reference, **owner}}
    elif isinstance(media.text, tuple):
        source = {"content": [{"text": chunk} for chunk in media.text]}
    else:
        source = {"text": media.text}
    written = {"format": media.format, "source": source}
    if media.kind == "document":
        citations = None if media.citable is None else {"enabled": media.citable}
        written.update(name=media.name, context=media.context, citations=citations)
    return {name: value for name, value in written.items() if value is not None} | members
