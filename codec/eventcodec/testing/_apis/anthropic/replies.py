"""A message as the Anthropic Messages API sends it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Final

from msgspec.structs import replace

from eventcodec import (
    Block,
    Citation,
    Message,
    Native,
    Reasoning,
    RedactedReasoning,
    Text,
    ToolCall,
    Usage,
)
from eventcodec.testing._fields import JsonObject, present
from eventcodec.testing._models import Model
from eventcodec.testing._replies import (
    Splitter,
    extra_fields,
    json_bytes,
    no_form,
    unmapped,
    whole_input,
)
from eventcodec.testing._script import MidStreamError

NAME: Final = "anthropic"

_UNNAMED_MODEL = "claude-fake"
_CITATIONS = {
    "char": ("char_location", "document_index", "start_char_index", "end_char_index"),
    "page": ("page_location", "document_index", "start_page_number", "end_page_number"),
    "chunk": ("content_block_location", "document_index", "start_block_index", "end_block_index"),
    "search_result": (
        "search_result_location",
        "search_result_index",
        "start_block_index",
        "end_block_index",
    ),
    "web": ("web_search_result_location",),
}
_IN_FINAL_DELTA = ("stop_reason", "stop_sequence", "stop_details", "container")
_BESIDE_FINAL_DELTA = ("usage", "context_management", "input_transformations")


def identify(message: Message, model: str, number: int) -> Message:
    fields = {"id": f"msg_fake_{number}", **message.extra.get(NAME, {}), "model": model}
    return replace(message, extra={**message.extra, NAME: fields})


def stop_reason(message: Message) -> str:
    if message.stop_reason is not None:
        return message.stop_reason
    return "tool_use" if message.tool_calls else "end_turn"


def encode_events(message: Message, model: Model, split: Splitter) -> list[bytes]:
    return [_server_sent(event) for event in events(message, model, split, pings=True)]


def encode_error(error: MidStreamError) -> bytes:
    detail = {"type": error.code or "overloaded_error", "message": error.message}
    return _server_sent({"type": "error", "error": detail})


def _server_sent(event: JsonObject) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (event["type"].encode(), json_bytes(event))


def events(message: Message, model: Model, split: Splitter, *, pings: bool) -> Iterator[JsonObject]:
    head = _head(message, model)
    ending = {name: head.pop(name) for name in _BESIDE_FINAL_DELTA if name in head}
    final = {name: head[name] for name in _IN_FINAL_DELTA if name in head}
    usage = {**ending["usage"], "output_tokens": min(1, ending["usage"]["output_tokens"])}
    usage.pop("iterations", None)
    opening = {**head, **dict.fromkeys(final), "content": [], "usage": usage}
    yield {"type": "message_start", "message": opening}
    for index, block in enumerate(message.content):
        start, deltas = _streamed(block, split)
        yield {"type": "content_block_start", "index": index, "content_block": start}
        if pings and index == 0:
            yield {"type": "ping"}
        for delta in deltas + [part["delta"] for part in unmapped(block, NAME) if "delta" in part]:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield from [event for event in unmapped(message, NAME) if "type" in event]
    if message.complete:
        yield {"type": "message_delta", "delta": final, **ending}
        yield {"type": "message_stop"}


def encode_response(message: Message, model: Model) -> JsonObject:
    return {**_head(message, model), "content": [_whole(block) for block in message.content]}


def _head(message: Message, model: Model) -> JsonObject:
    fields, usage = extra_fields(message, NAME), message.usage or Usage()
    return {
        "id": "msg_fake",
        "type": "message",
        "role": message.role,
        "model": model.id or _UNNAMED_MODEL,
        "stop_reason": stop_reason(message),
        "stop_sequence": None,
        **fields,
        "usage": {
            "input_tokens": usage.input_tokens,
            "cache_creation_input_tokens": usage.cache_write_tokens,
            "cache_read_input_tokens": usage.cache_read_tokens,
            "output_tokens": usage.output_tokens,
            **fields.get("usage", {}),
        },
    }


def _streamed(block: Block, split: Splitter) -> tuple[JsonObject, list[JsonObject]]:
    """A block as it starts, and its deltas."""
    match block:
        case Text(text):
            start = {**_whole(block), "text": ""}
            deltas = _deltas("citations", "citation", start.get("citations", []))
            start.update({"citations": []} if deltas else {})
            return start, deltas + _deltas("text", "text", split(text))
        case Reasoning(text, signature):
            deltas = _deltas("thinking", "thinking", split(text) or [""])
            deltas += _deltas("signature", "signature", [signature] if signature else [])
            return {**_whole(block), "thinking": "", "signature": ""}, deltas
        case ToolCall():
            pieces = ["", *split(block.arguments)]
            return _call(block, {}), _deltas("input_json", "partial_json", pieces)
        case Native(api, {"type": "compaction", "content": _} as fields) if api == NAME:
            late = {
                name: fields[name] for name in ("content", "encrypted_content") if name in fields
            }
            return {**fields, **dict.fromkeys(late)}, [{"type": "compaction_delta", **late}]
    return _whole(block), []


def _deltas(kind: str, member: str, values: Sequence[object]) -> list[JsonObject]:
    return [{"type": f"{kind}_delta", member: value} for value in values]


def _whole(block: Block) -> JsonObject:
    extra = extra_fields(block, NAME)
    match block:
        case Text(text, citations):
            cited = [_citation(citation) for citation in citations]
            return {**present(type="text", text=text, citations=cited or None), **extra}
        case Reasoning(text, signature):
            return {"type": "thinking", "thinking": text, "signature": signature or "", **extra}
        case RedactedReasoning(data):
            try:
                return {"type": "redacted_thinking", "data": data.decode(), **extra}
            except UnicodeDecodeError:
                raise no_form(block, NAME, ", whose data is not text") from None
        case ToolCall():
            return _call(block, whole_input(block))
        case Native(api, fields) if api == NAME:
            return dict(fields)
    raise no_form(block, NAME)


def _call(call: ToolCall, input: JsonObject) -> JsonObject:
    kind = "server_tool_use" if call.server else "tool_use"
    fields = extra_fields(call, NAME)
    return {"type": kind, "id": call.id, "name": call.name, "input": input, **fields}


def _citation(citation: Citation) -> JsonObject:
    if NAME in citation.extra:
        return dict(citation.extra[NAME])
    spelling, *names = _CITATIONS.get(citation.kind or "", (citation.kind,))
    numbers = zip(names, (citation.index, citation.start, citation.end), strict=False)
    title = "title" if citation.kind in ("web", "search_result") else "document_title"
    source = "url" if citation.kind == "web" else "source"
    return present(
        type=spelling,
        cited_text=citation.quote,
        **{title: citation.title, source: citation.source},
        **{name: number for name, number in numbers if name},
    )
