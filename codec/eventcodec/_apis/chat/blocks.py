"""The parts of a Chat message or delta as blocks, in each server's spelling.

Reasoning notes in `extra` the `field` that it came in, so that it can go back there.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Final

from msgspec.structs import replace

from eventcodec._apis.members import (
    as_blob,
    as_object,
    if_kind,
    leftovers,
    take,
    take_optional,
    without,
    without_blanks,
    without_nulls,
)
from eventcodec._jsontext import write_json
from eventcodec._mediatypes import MediaKind, type_of_mime
from eventcodec.errors import ProtocolError
from eventcodec.frozen import unshared
from eventcodec.limits import DEFAULT_LIMITS
from eventcodec.message import (
    NO_EXTRA,
    Block,
    Citation,
    Fields,
    Media,
    Native,
    Reasoning,
    RedactedReasoning,
    Text,
    ToolCall,
    is_json_object,
)

API: Final = "chat"

USUAL_FIELD = "reasoning_content"
PLAIN_FIELDS = (USUAL_FIELD, "reasoning")
DETAILS = "reasoning_details"  # OpenRouter's, and that of the gateways which follow it.
THINKING_BLOCKS = "thinking_blocks"  # LiteLLM's.
THINKING_PARTS = "content"  # Mistral's.
FREE_TEXT_KEY = "input"
"""The input of a call that takes free text is an object with this one member."""


def take_reasoning(message: dict[str, Any]) -> list[Block]:
    """Gateways mirror one text in several fields, and it is read once."""
    plain = [(name, message.pop(name, None)) for name in PLAIN_FIELDS]
    field, text = next(((name, text) for name, text in plain if text), (USUAL_FIELD, ""))
    if type(text) is not str:
        message[field], text = text, ""
    details = take_optional(message, DETAILS, list) or ()
    thinking = take_optional(message, THINKING_BLOCKS, list) or ()
    blocks = [_read_detail(each, field if text else None) for each in details]
    blocks = blocks or [_read_thinking(each) for each in thinking]
    if text and not any(type(block) is Reasoning and block.text for block in blocks):
        blocks.insert(0, Reasoning(text, None, NO_EXTRA if field == USUAL_FIELD else _in(field)))
    return blocks


def _in(field: str, members: dict[str, Any] | None = None) -> Fields:
    return leftovers(API, {**without_nulls(members or {}), "field": field})


def _read_detail(value: object, mirror: str | None) -> Block:
    detail = as_object(value, "a reasoning detail")
    kind = detail.get("type")
    if kind == "reasoning.encrypted":
        del detail["type"]
        return _redacted(take_optional(detail, "data", str), DETAILS, detail)
    if kind == "reasoning.summary":
        return Reasoning(take_optional(detail, "summary", str) or "", None, _in(DETAILS, detail))
    if kind != "reasoning.text":
        return Native(API, unshared({DETAILS: detail}))
    del detail["type"]
    if detail.get("format") in (None, "unknown"):  # Such a server may read only the plain field.
        detail["mirror"] = mirror
    return _signed(take_optional(detail, "text", str), DETAILS, detail)


def _read_thinking(value: object) -> Block:
    block = as_object(value, "a thinking block")
    if block.pop("type", None) == "redacted_thinking":
        return _redacted(take(block, "data", str), THINKING_BLOCKS, block)
    return _signed(take_optional(block, "thinking", str), THINKING_BLOCKS, block)


def _signed(text: str | None, field: str, members: dict[str, Any]) -> Reasoning:
    signature = take_optional(members, "signature", str) or None
    return Reasoning(text or "", signature, _in(field, members))


def _redacted(data: str | None, field: str, members: dict[str, Any]) -> RedactedReasoning:
    return RedactedReasoning((data or "").encode("utf-8", "surrogatepass"), _in(field, members))


def take_content(message: dict[str, Any]) -> list[Block]:
    if type(message.get("content")) is str:
        blocks: list[Block] = [Text(message.pop("content"))]
    else:
        parts = take_optional(message, "content", list) or ()
        blocks = [Text(part) if type(part) is str else _read_part(part) for part in parts]
    if refusal := take_optional(message, "refusal", str):
        blocks.append(Text(refusal, (), leftovers(API, {"refusal": True})))
    if type(message.get("images")) is list:  # OpenRouter's, for a model that draws.
        blocks += [
            _read_part(without(as_object(each, "an image"), ("index",)))
            for each in message.pop("images")
        ]
    return blocks


def _read_part(value: object) -> Block:
    part = as_object(value, "a content part")
    match part:
        case {"type": "text", **rest}:
            return Text(take(rest, "text", str), (), leftovers(API, without_nulls(rest)))
        case {"type": "refusal", "refusal": str(text)}:
            return Text(text, (), leftovers(API, {"refusal": True}))
        case {"type": "thinking", "thinking": list(pieces), **rest}:
            texts = [if_kind((if_kind(each, dict) or {}).get("text"), str) for each in pieces]
            if None not in texts:
                return _signed("".join(texts), THINKING_PARTS, without(rest, ("closed",)))
        case {"type": "image_url" | "video_url" as name, **rest}:
            source = rest.pop(name, None)
            source = {"url": source} if type(source) is str else dict(as_object(source, name))
            kind: MediaKind = "image" if name == "image_url" else "video"
            return media_at(kind, take(source, "url", str), None, API, source | rest)
        case {"type": "input_audio", "input_audio": {"data": data, "format": str(format)}, **rest}:
            return Media("audio", format, as_blob(data, "data"), extra=leftovers(API, rest))
        case {"type": "file", "file": dict(file), **rest}:
            source = file.get("file_data") or file.get("file_id")
            if type(source) is str:
                return media_at("document", source, if_kind(file.get("filename"), str), API, rest)
    if "type" not in part:
        raise ProtocolError("a content part has no type")
    return Native(API, unshared(part))


def media_at(
    kind: MediaKind, address: str, name: str | None, api: str, rest: dict[str, Any]
) -> Media:
    """The medium at a URL or a file id, with its bytes if the URL holds them."""
    extra = leftovers(api, without_nulls(rest))
    head, comma, encoded = address.partition(",")
    if comma and head.startswith("data:") and head.endswith(";base64"):
        try:
            data = as_blob(encoded, "data")
        except ProtocolError:  # Replay reads looser base64.
            return Media(kind, name=name, reference=address, extra=extra)
        stated, format = type_of_mime(head.removeprefix("data:").removesuffix(";base64"))
        return Media(
            stated if kind == "document" else kind, format or None, data, name, extra=extra
        )
    return Media(kind, name=name, reference=address, extra=extra)


def names_media(fields: Iterable[str]) -> bool:
    """Whether a part's other members give a file or an address. A server may not go by its type."""
    return any(name in ("file", "file_id", "url") or name.endswith("_url") for name in fields)


def read_citation(value: object, api: str) -> Citation:
    """An annotation, which Chat nests and Responses does not. Its offsets count the reply."""
    annotation = as_object(value, "an annotation")
    members = if_kind(annotation.get("url_citation"), dict) or annotation
    url = if_kind(members.get("url"), str)
    return Citation(
        "web" if url else None,
        if_kind(members.get("content"), str),
        if_kind(members.get("title", members.get("filename")), str),
        url or if_kind(members.get("file_id"), str),
        extra=unshared({api: annotation}),
    )


def with_citations(blocks: list[Block], annotations: list[Any]) -> list[Block]:
    if annotations:
        text = blocks.pop() if blocks and type(blocks[-1]) is Text else Text("")
        blocks.append(replace(text, citations=[read_citation(each, API) for each in annotations]))
    return blocks


def take_signature(owner: dict[str, Any]) -> str | None:
    """Gemini's, which it puts on a call or on the message."""
    mirror = owner.pop("thought_signature", None)
    match owner.get("extra_content"):
        case {"google": dict(google), **others}:
            signature = take_optional(google, "thought_signature", str)
            if not others and google.keys() <= {"thought"}:
                del owner["extra_content"]
            return signature or None
    return if_kind(mirror, str) or None


def take_call(call: dict[str, Any]) -> ToolCall:
    """A call or a piece of one, with free text as it came. Any member may be blank."""
    call.pop("index", None)
    custom = if_kind(call.pop("custom", None), dict) or {}
    function = take_optional(call, "function", dict) or {}
    if call.pop("type", None) == "custom" or any(custom.values()):
        name, arguments = take_optional(custom, "name", str), take_optional(custom, "input", str)
        call["type"] = "custom"
    else:
        name, arguments = take_optional(function, "name", str), function.pop("arguments", None)
        function.pop("parsed_arguments", None)  # The SDK's helpers add it.
        call["function"] = without_blanks(function)
    if not isinstance(arguments, str | None):
        arguments = write_json(arguments)
    identifier, signature = take_optional(call, "id", str), take_signature(call)
    extra = leftovers(API, without_blanks(call))
    return ToolCall(identifier or "", name or "", arguments or "", False, False, extra, signature)


def read_call(value: object) -> ToolCall:
    """A whole call."""
    call = take_call(as_object(value, "a tool call"))
    if takes_free_text(call):
        return replace(call, arguments=write_json({FREE_TEXT_KEY: call.arguments}), runnable=True)
    arguments = "" if call.arguments == "null" else call.arguments
    return replace(
        call, arguments=arguments, runnable=is_json_object(arguments, DEFAULT_LIMITS.max_depth)
    )


def takes_free_text(call: ToolCall) -> bool:
    return bool(call.extra.get(API, NO_EXTRA).get("type") == "custom")


def free_text_piece(text: str, is_first: bool) -> str:
    """Free text as part of a call's JSON input, which lacks its closing `"}`."""
    return (f'{{"{FREE_TEXT_KEY}":"' if is_first else "") + write_json(text)[1:-1]
