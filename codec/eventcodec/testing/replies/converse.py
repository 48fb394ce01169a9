"""A message as Converse sends it, and as Nova sends it through InvokeModel."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterator
from typing import Any

from eventcodec.apis.converse.reader import API, LOCATIONS, SERVER_TOOL_USE
from eventcodec.message import (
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

_LOCATION_NAMES = {kind: name for name, kind in LOCATIONS.items()}
_STOP_FIELD = "additionalModelResponseFields"


def events(message: Message, split: Splitter, is_nova: bool) -> Iterator[Event]:
    yield {"messageStart": {"role": message.role}}
    for index, block in enumerate(message.content):
        place = {"contentBlockIndex": index}
        start, deltas = _streamed(block, split)
        if start:
            yield {"contentBlockStart": {**place, "start": start}}
        for delta in deltas + [part["delta"] for part in unmapped(block, API) if "delta" in part]:
            yield {"contentBlockDelta": {**place, "delta": delta}}
        yield {"contentBlockStop": place}
    yield from [event for event in unmapped(message, API) if "index" not in event]
    if message.complete:
        metadata = _metadata(message, is_nova)
        stop = {"stopReason": message.stop_reason, _STOP_FIELD: metadata.pop(_STOP_FIELD, None)}
        yield {"messageStop": present(**stop)}
        yield {"metadata": metadata}


def response(message: Message, is_nova: bool) -> Event:
    content = [_whole(block) for block in message.content]
    return {
        **_metadata(message, is_nova),
        "output": {"message": {"role": message.role, "content": content}},
        "stopReason": message.stop_reason,
    }


def _metadata(message: Message, is_nova: bool) -> Event:
    fields = extra_fields(message, API)
    usage, others = message.usage or Usage(), fields.pop("usage", {})
    counts = {"inputTokens": usage.input_tokens, "outputTokens": usage.output_tokens}
    cached = usage.cache_read_tokens + usage.cache_write_tokens
    if not is_nova:
        counts["totalTokens"] = usage.input_tokens + usage.output_tokens + cached
        fields.setdefault("metrics", {"latencyMs": 1})
    if is_nova or cached or "cacheReadInputTokenCount" in others:
        unit = "TokenCount" if is_nova else "Tokens"
        counts[f"cacheReadInput{unit}"] = usage.cache_read_tokens
        counts[f"cacheWriteInput{unit}"] = usage.cache_write_tokens
    return {"usage": {**counts, **others}, **fields}


def _streamed(block: Block, split: Splitter) -> tuple[Event | None, list[Event]]:
    """A block's start, which text and reasoning lack, and its deltas."""
    match block:
        case Text(text, citations):
            cited: list[Event] = [{"citation": _citation(citation)} for citation in citations]
            return None, cited + [{"text": piece} for piece in split(text) or [""]]
        case Reasoning(text, signature):
            deltas = [{"text": piece} for piece in split(text)]
            deltas += [{"signature": signature}] if signature else []
            return None, [{"reasoningContent": delta} for delta in deltas or [{"text": ""}]]
        case ToolCall():
            pieces = split(block.arguments) or [""]
            return {"toolUse": _call(block)}, [{"toolUse": {"input": piece}} for piece in pieces]
        case ToolResult():
            start = _whole(block)
            return start, [{"toolResult": start["toolResult"].pop("content")}]
        case Media():
            start = _whole(block)
            return start, [{"image": {"source": start["image"].pop("source")}}]
    return None, [_whole(block)]


def _whole(block: Block) -> Event:
    match block:
        case Text(text, ()):
            return {"text": text}
        case Text(text, citations):
            cited = [_citation(citation) for citation in citations]
            return {"citationsContent": {"content": [{"text": text}], "citations": cited}}
        case Reasoning(text, signature):
            return {"reasoningContent": {"reasoningText": present(text=text, signature=signature)}}
        case RedactedReasoning(data):
            return {"reasoningContent": {"redactedContent": b64encode(data).decode()}}
        case ToolCall():
            return {"toolUse": {**_call(block), "input": whole_input(block)}}
        case ToolResult(call_id, content, is_error):
            items = [{"json": i.value} if type(i) is Json else _whole(i) for i in content]
            result = present(toolUseId=call_id, content=items, status="error" if is_error else None)
            return {"toolResult": {**extra_fields(block, API), **result}}
        case Media(kind="image", format=str(format), data=bytes(data)) if data:
            return {"image": {"format": format, "source": {"bytes": b64encode(data).decode()}}}
        case Media(kind="image", format=str(format), reference=str(uri)):
            location = {"uri": uri, **extra_fields(block, API).get("s3Location", {})}
            return {"image": {"format": format, "source": {"s3Location": location}}}
        case Native(api, fields) if api == API:
            return dict(fields)
    raise no_form(block, API)


def _call(call: ToolCall) -> Event:
    label = {"type": SERVER_TOOL_USE} if call.server else {}
    return {"toolUseId": call.id, "name": call.name, **extra_fields(call, API), **label}


def _citation(citation: Citation) -> Any:
    if API in citation.extra:
        return citation.extra[API]
    is_web = citation.kind == "web"
    index = "searchResultIndex" if citation.kind == "search_result" else "documentIndex"
    span = {index: citation.index, "start": citation.start, "end": citation.end}
    place = present(url=citation.source) if is_web else present(**span)
    location = _LOCATION_NAMES.get(citation.kind or "")
    return present(
        title=citation.title,
        source=None if is_web else citation.source,
        sourceContent=None if citation.quote is None else [{"text": citation.quote}],
        location=location and {location: place},
    )
