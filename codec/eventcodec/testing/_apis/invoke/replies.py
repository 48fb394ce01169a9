"""A message as InvokeModel sends it: the model's own events, each as base64 in a frame."""

from __future__ import annotations

from base64 import b64encode

from eventcodec import Message, Usage
from eventcodec.testing._apis.anthropic import replies as claude
from eventcodec.testing._apis.converse import replies as converse
from eventcodec.testing._fields import JsonObject
from eventcodec.testing._models import Model
from eventcodec.testing._replies import Splitter, extra_fields, json_bytes, unmapped

NAME = "invoke"


def encode_events(message: Message, model: Model, split: Splitter) -> list[bytes]:
    if model.is_nova:
        events = list(converse.events(message, split, is_nova_body=True))
    else:
        events = list(claude.events(message, model, split, pings=False))
    events[-1:-1] = unmapped(message, NAME)
    if message.complete:
        events[-1] = {**events[-1], **_bedrock_additions(message)}
    chunks = [{"bytes": b64encode(json_bytes(event)).decode()} for event in events]
    return [converse.event_frame("chunk", chunk, split.random) for chunk in chunks]


def encode_response(message: Message, model: Model) -> JsonObject:
    if model.is_nova:
        return converse.encode_response(message, model, is_nova_body=True)
    return claude.encode_response(message, model)


def _bedrock_additions(message: Message) -> JsonObject:
    usage = message.usage or Usage()
    metrics = {
        "inputTokenCount": usage.input_tokens,
        "outputTokenCount": usage.output_tokens,
        "invocationLatency": 1,
        "firstByteLatency": 1,
        "cacheReadInputTokenCount": usage.cache_read_tokens,
        "cacheWriteInputTokenCount": usage.cache_write_tokens,
    }
    return {"amazon-bedrock-invocationMetrics": metrics, **extra_fields(message, NAME)}
