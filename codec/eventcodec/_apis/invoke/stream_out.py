"""A reply as InvokeModel spells it: the model's own events, in chunks, with what Bedrock adds."""

from __future__ import annotations

from msgspec.structs import astuple

from eventcodec._apis.anthropic.stream_out import AnthropicWriter
from eventcodec._apis.chat.stream_out import ChatWriter
from eventcodec._apis.converse.stream_in import TOKEN_COUNTS
from eventcodec._apis.converse.stream_out import BedrockWriter, ConverseWriter
from eventcodec._apis.envelopes import Envelope, FramedBlob
from eventcodec._apis.invoke.request_in import API, CHAT_VENDOR
from eventcodec._apis.invoke.stream_in import METRICS, has_meaning
from eventcodec._apis.members import without
from eventcodec._apis.request_format import JsonObject
from eventcodec._apis.stream_out import ReplyWriter, own_object, unmapped
from eventcodec._models import vendor_of
from eventcodec._repairs.untyped import own_fields
from eventcodec.message import Message, Usage

_CHUNK = FramedBlob("chunk")


class _Chunks(ReplyWriter):
    def passes_on(self, event: JsonObject) -> bool:
        return super().passes_on(event) and not has_meaning(event)

    def pass_on(self, message: Message) -> None:
        super().pass_on(message)
        self.events += map(_CHUNK.around, filter(self.passes_on, unmapped(message, API)))


class _Claude(_Chunks, BedrockWriter, AnthropicWriter):
    def envelope(self, name: str) -> Envelope:
        return _CHUNK

    def additions(self, message: Message) -> JsonObject:
        return _additions(message)

    def response(self, message: Message, stop_reason: str) -> JsonObject:
        return super().response(message, stop_reason) | _verdicts(message)


class _Nova(_Chunks, ConverseWriter):
    def addressed(self, name: str, body: JsonObject) -> tuple[Envelope, JsonObject]:
        return _CHUNK, {name: body}

    def emit_last(self, message: Message, metadata: JsonObject) -> None:
        self.events.append(_CHUNK.around({"metadata": metadata, **_additions(message)}))

    def response(self, message: Message, stop_reason: str) -> JsonObject:
        return super().response(message, stop_reason) | _verdicts(message)

    def metadata(self, message: Message) -> JsonObject:
        usage = message.usage or Usage()
        counts = {
            **own_object(message, self.spelling, "usage"),
            "inputTokens": usage.input_tokens,
            "outputTokens": usage.output_tokens,
            "cacheReadInputTokenCount": usage.cache_read_tokens,
            "cacheWriteInputTokenCount": usage.cache_write_tokens,
        }
        return {**own_fields(message.extra, self.spelling), "usage": counts}


class _Gpt(_Chunks, BedrockWriter, ChatWriter):
    envelope = _CHUNK
    shares_state_with = ChatWriter.shares_state_with

    def emit_last(self, message: Message, chunks: list[JsonObject]) -> None:
        chunks[-1] |= _additions(message)
        self.events += map(_CHUNK.around, chunks)

    def response(self, message: Message, stop_reason: str) -> JsonObject:
        return super().response(message, stop_reason) | _verdicts(message)


def _verdicts(message: Message) -> JsonObject:
    """What a guardrail added. A whole response has its metrics in headers."""
    return without(own_fields(message.extra, API), (METRICS,))


def _additions(message: Message) -> JsonObject:
    counts = dict(zip(TOKEN_COUNTS, astuple(message.usage or Usage()), strict=False))
    metrics = {**counts, "invocationLatency": 0, "firstByteLatency": 0}
    return {METRICS: metrics, **own_fields(message.extra, API)}


def writer_for(model: str | None) -> ReplyWriter:
    forms: dict[str | None, type[ReplyWriter]] = {"amazon": _Nova, CHAT_VENDOR: _Gpt}
    return forms.get(vendor_of(model), _Claude)(model)
