"""A message as Converse sends it, and as Nova sends it through InvokeModel."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterator
from random import Random
from string import ascii_letters, digits
from typing import Final

from eventcodec import (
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
    encode_frame,
)
from eventcodec.testing._apis.anthropic.replies import stop_reason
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

NAME: Final = "converse"
SERVER_CALL = "server_tool_use"

_LOCATION_NAMES = {
    "char": "documentChar",
    "page": "documentPage",
    "chunk": "documentChunk",
    "search_result": "searchResultLocation",
    "web": "web",
}
_STOP_FIELD = "additionalModelResponseFields"
_PADDING = ascii_letters + digits


def encode_events(message: Message, model: Model, split: Splitter) -> list[bytes]:
    named = [item for event in events(message, split, is_nova_body=False) for item in event.items()]
    return [event_frame(name, payload, split.random) for name, payload in named]


def encode_error(error: MidStreamError) -> bytes:
    return _frame("exception", error.code or "throttlingException", {"message": error.message})


def event_frame(name: str, payload: JsonObject, random: Random) -> bytes:
    return _frame("event", name, {**payload, "p": _PADDING[: random.randint(1, len(_PADDING))]})


def _frame(kind: str, name: str, payload: JsonObject) -> bytes:
    headers = {f":{kind}-type": name, ":content-type": "application/json", ":message-type": kind}
    return encode_frame(headers, json_bytes(payload))


def events(message: Message, split: Splitter, *, is_nova_body: bool) -> Iterator[JsonObject]:
    yield {"messageStart": {"role": message.role}}
    for index, block in enumerate(message.content):
        place = {"contentBlockIndex": index}
        start, deltas = _streamed(block, split)
        if start:
            yield {"contentBlockStart": {**place, "start": start}}
        for delta in deltas + [part["delta"] for part in unmapped(block, NAME) if "delta" in part]:
            yield {"contentBlockDelta": {**place, "delta": delta}}
        yield {"contentBlockStop": place}
    yield from [event for event in unmapped(message, NAME) if "index" not in event]
    if message.complete:
        metadata = _metadata(message, is_nova_body)
        stop = {"stopReason": stop_reason(message), _STOP_FIELD: metadata.pop(_STOP_FIELD, None)}
        yield {"messageStop": present(**stop)}
        yield {"metadata": metadata}


def encode_response(message: Message, model: Model, *, is_nova_body: bool = False) -> JsonObject:
    content = [_whole(block) for block in message.content]
    return {
        **_metadata(message, is_nova_body),
        "output": {"message": {"role": message.role, "content": content}},
        "stopReason": stop_reason(message),
    }


def _metadata(message: Message, is_nova_body: bool) -> JsonObject:
    fields = extra_fields(message, NAME)
    usage, others = message.usage or Usage(), fields.pop("usage", {})
    counts = {"inputTokens": usage.input_tokens, "outputTokens": usage.output_tokens}
    cached = usage.cache_read_tokens + usage.cache_write_tokens
    if not is_nova_body:
        counts["totalTokens"] = usage.input_tokens + usage.output_tokens + cached
        fields.setdefault("metrics", {"latencyMs": 1})
    if is_nova_body or cached or "cacheReadInputTokenCount" in others:
        unit = "TokenCount" if is_nova_body else "Tokens"
        counts[f"cacheReadInput{unit}"] = usage.cache_read_tokens
        counts[f"cacheWriteInput{unit}"] = usage.cache_write_tokens
    return {"usage": {**counts, **others}, **fields}


def _streamed(block: Block, split: Splitter) -> tuple[JsonObject | None, list[JsonObject]]:
    """A block's start, which text and reasoning lack, and its deltas."""
    match block:
        case Text(text, citations):
            cited: list[JsonObject] = [{"citation": _citation(citation)} for citation in citations]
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


def _whole(block: Block) -> JsonObject:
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
            return {"toolResult": {**extra_fields(block, NAME), **result}}
        case Media(kind="image", format=str(format), data=bytes(data)) if data:
            return {"image": {"format": format, "source": {"bytes": b64encode(data).decode()}}}
        case Media(kind="image", format=str(format), reference=str(uri)):
            location = {"uri": uri, **extra_fields(block, NAME).get("s3Location", {})}
            return {"image": {"format": format, "source": {"s3Location": location}}}
        case Native(api, fields) if api == NAME:
            return dict(fields)
    raise no_form(block, NAME)


def _call(call: ToolCall) -> JsonObject:
    label = {"type": SERVER_CALL} if call.server else {}
    return {"toolUseId": call.id, "name": call.name, **extra_fields(call, NAME), **label}


def _citation(citation: Citation) -> JsonObject:
    if NAME in citation.extra:
        return dict(citation.extra[NAME])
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
