"""A message as the Anthropic Messages API sends it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from eventcodec.apis.anthropic.reader import API, CITATIONS
from eventcodec.message import (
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
from eventcodec.testing.replies.common import (
    Event,
    Splitter,
    extra_fields,
    no_form,
    present,
    unmapped,
    whole_input,
)

_IN_FINAL_DELTA = ("stop_reason", "stop_sequence", "stop_details", "container")
_BESIDE_FINAL_DELTA = ("usage", "context_management", "input_transformations")


def events(message: Message, split: Splitter, model: str, pings: bool) -> Iterator[Event]:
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
        for delta in deltas + [part["delta"] for part in unmapped(block, API) if "delta" in part]:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield from [event for event in unmapped(message, API) if "type" in event]
    if message.complete:
        yield {"type": "message_delta", "delta": final, **ending}
        yield {"type": "message_stop"}


def response(message: Message, model: str) -> Event:
    return {**_head(message, model), "content": [_whole(block) for block in message.content]}


def _head(message: Message, model: str) -> Event:
    fields, usage = extra_fields(message, API), message.usage or Usage()
    return {
        "id": "msg_fake",
        "type": "message",
        "role": message.role,
        "model": model,
        "stop_reason": message.stop_reason,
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


def _streamed(block: Block, split: Splitter) -> tuple[Event, list[Event]]:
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
        case Native(api, {"type": "compaction", "content": _} as fields) if api == API:
            late = {
                name: fields[name] for name in ("content", "encrypted_content") if name in fields
            }
            return {**fields, **dict.fromkeys(late)}, [{"type": "compaction_delta", **late}]
    return _whole(block), []


def _deltas(kind: str, member: str, values: list[Any]) -> list[Event]:
    return [{"type": f"{kind}_delta", member: value} for value in values]


def _whole(block: Block) -> Event:
    extra = extra_fields(block, API)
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
                raise no_form(block, API, ", whose data is not text") from None
        case ToolCall():
            return _call(block, whole_input(block))
        case Native(api, fields) if api == API:
            return dict(fields)
    raise no_form(block, API)


def _call(call: ToolCall, input: Event) -> Event:
    kind = "server_tool_use" if call.server else "tool_use"
    fields = extra_fields(call, API)
    return {"type": kind, "id": call.id, "name": call.name, "input": input, **fields}


def _citation(citation: Citation) -> Any:
    if API in citation.extra:
        return citation.extra[API]
    spelling, *names = CITATIONS.get(citation.kind or "", (citation.kind,))
    numbers = zip(names, (citation.index, citation.start, citation.end), strict=False)
    title = "title" if citation.kind in ("web", "search_result") else "document_title"
    source = "url" if citation.kind == "web" else "source"
    return present(
        type=spelling,
        cited_text=citation.quote,
        **{title: citation.title, source: citation.source},
        **{name: number for name, number in numbers if name},
    )
