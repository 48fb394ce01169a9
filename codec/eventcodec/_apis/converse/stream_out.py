"""A reply as Converse spells it, and the errors that all of Bedrock's APIs have."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Final

from eventcodec._apis.anthropic.stream_out import is_claudes_state
from eventcodec._apis.converse.request_in import API
from eventcodec._apis.converse.request_out import FORMAT
from eventcodec._apis.converse.rules import carries_media
from eventcodec._apis.envelopes import SLOT, Envelope, Framed, Template, is_plain_name
from eventcodec._apis.members import without
from eventcodec._apis.request_format import JsonObject, those_set
from eventcodec._apis.stream_out import (
    Failure,
    FailureKind,
    ReplyWriter,
    own_object,
)
from eventcodec._models import is_bedrock_id
from eventcodec._repairs.untyped import own_fields
from eventcodec.message import (
    Block,
    Ending,
    Json,
    Media,
    Message,
    Native,
    Origin,
    Reasoning,
    RedactedReasoning,
    Text,
    ToolCall,
    ToolResult,
    Usage,
)

_STOP_REASONS: Final[Mapping[Ending, tuple[str, ...]]] = {
    "finished": ("end_turn", "stop_sequence"),
    "tool_calls": ("tool_use",),
    "length": ("max_tokens", "model_context_window_exceeded"),
    "refused": ("content_filtered", "guardrail_intervened"),
    "failed": ("malformed_model_output", "malformed_tool_use"),
}
_ERROR_CODES: Final[Mapping[FailureKind, tuple[str, int]]] = {
    "overloaded": ("serviceUnavailableException", 503),
    "rate_limit": ("throttlingException", 429),
    "timeout": ("modelStreamErrorException", 408),
    "cut": ("internalServerException", 500),
    "bad_reply": ("internalServerException", 500),
    "unavailable": ("internalServerException", 500),
    "overflow": ("validationException", 400),
    "too_large": ("validationException", 400),
    "denied": ("validationException", 403),
    "not_found": ("validationException", 404),
    "invalid_request": ("validationException", 400),
    "failed": ("validationException", 424),
}
# HTTP has more kinds of exception than a stream has.
_OUTSIDE_A_STREAM = {
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    408: "ModelTimeoutException",
    424: "ModelErrorException",
}
_PIECES: dict[type, JsonObject] = {
    Text: {"text": SLOT},
    Reasoning: {"reasoningContent": {"text": SLOT}},
    ToolCall: {"toolUse": {"input": SLOT}},
}
_CONTENT_DELTAS = frozenset({"citation", "toolResult", "image"}).union(*_PIECES.values())
_INDEX = "contentBlockIndex"
_BESIDE_STOP_REASON = "additionalModelResponseFields"


class BedrockWriter(ReplyWriter):
    error_codes = _ERROR_CODES
    overflow_sentence = "Input is too long for requested model."

    def shares_state_with(self, origin: Origin) -> bool:
        return is_claudes_state(origin) or (origin.api is None and is_bedrock_id(origin.model))

    def error(self, failure: Failure) -> None:
        envelope = Framed(failure.code, "exception")
        self.events.append(envelope.around({"message": failure.sentence}))

    def error_response(self, failure: Failure) -> tuple[dict[str, str], JsonObject]:
        name = _OUTSIDE_A_STREAM.get(failure.status, failure.code[:1].upper() + failure.code[1:])
        return {"x-amzn-errortype": name}, {"message": failure.sentence}


class ConverseWriter(BedrockWriter):
    spelling = API
    stop_reasons = _STOP_REASONS

    def writes(self, block: Block) -> bool:
        if type(block) is ToolResult:
            return all(type(item) in (Text, Json) or self.writes(item) for item in block.content)
        if type(block) is Media:
            return block.kind == "image" and carries_media(block)
        return type(block) is RedactedReasoning or (type(block) is Native and block.api == API)

    def passes_on_delta(self, delta: JsonObject, block: Block) -> bool:
        match delta:
            case {"image": {"error": _} as image} if len(delta) == len(image) == 1:
                return type(block) is Media
        return _CONTENT_DELTAS.isdisjoint(delta)

    def needs_back(self, fields: Mapping[str, Any]) -> bool:
        return bool(fields.keys() - FORMAT.implied_fields)

    def addressed(self, name: str, body: JsonObject) -> tuple[Envelope, JsonObject]:
        """An event's envelope, and what goes in it."""
        return Framed(name), body

    def emit(self, name: str, body: JsonObject) -> None:
        envelope, event = self.addressed(name, body)
        self.events.append(envelope.around(event))

    def begin(self, message: Message) -> None:
        self.emit("messageStart", {"role": message.role})

    def open(self, index: int, block: Block) -> Template | None:
        if type(block) in (ToolCall, ToolResult, Media):
            ((kind, members),) = FORMAT.write_block(block).items()
            start = {kind: without(members, ("input", "content", "source"))}
            self.emit("contentBlockStart", {_INDEX: index, "start": start})
        if type(block) not in _PIECES:
            return None
        piece = {_INDEX: index, "delta": _PIECES[type(block)]}
        return Template(*self.addressed("contentBlockDelta", piece))

    def close(self, index: int, block: Block, is_cut: bool) -> None:
        for delta in _last_deltas(block) + self.untyped_deltas(block):
            self.emit("contentBlockDelta", {_INDEX: index, "delta": delta})
        if not is_cut:
            self.emit("contentBlockStop", {_INDEX: index})

    def pass_on(self, message: Message) -> None:
        for event in self.untyped_events(message):
            match list(event.items()):
                case [(name, dict() as body)] if is_plain_name(name):
                    self.emit(name, body)

    def end(self, message: Message, stop_reason: str) -> None:
        metadata = self.metadata(message)
        beside = those_set(additionalModelResponseFields=metadata.pop(_BESIDE_STOP_REASON, None))
        self.emit("messageStop", {"stopReason": stop_reason, **beside})
        self.emit_last(message, metadata)

    def emit_last(self, message: Message, metadata: JsonObject) -> None:
        self.emit("metadata", metadata)

    def response(self, message: Message, stop_reason: str) -> JsonObject:
        content = [FORMAT.write_block(block) for block in message.content]
        output = {"message": {"role": message.role, "content": content}}
        return {**self.metadata(message), "output": output, "stopReason": stop_reason}

    def metadata(self, message: Message) -> JsonObject:
        usage = message.usage or Usage()
        cached = usage.cache_read_tokens + usage.cache_write_tokens
        counts = {
            "totalTokens": usage.input_tokens + cached + usage.output_tokens,
            **own_object(message, API, "usage"),
            "inputTokens": usage.input_tokens,
            "outputTokens": usage.output_tokens,
        }
        if cached or "cacheReadInputTokenCount" in counts:  # The service sends both spellings.
            counts["cacheReadInputTokens"] = usage.cache_read_tokens
            counts["cacheWriteInputTokens"] = usage.cache_write_tokens
        # The API requires a latency, and clients read it unchecked.
        return {"metrics": {"latencyMs": 0}, **own_fields(message.extra, API), "usage": counts}


def _last_deltas(block: Block) -> list[JsonObject]:
    match block:
        case Text(text, citations):
            cited = FORMAT.write_block(block)["citationsContent"]["citations"] if citations else ()
            return [{"citation": each} for each in cited] + ([] if text else [{"text": ""}])
        case Reasoning(text, signature):
            empty = [] if text else [{"reasoningContent": {"text": ""}}]
            return empty + ([{"reasoningContent": {"signature": signature}}] if signature else [])
        case ToolCall():
            return [] if block.arguments else [{"toolUse": {"input": ""}}]
        case ToolResult():
            return [{"toolResult": FORMAT.write_block(block)["toolResult"]["content"]}]
        case Media():
            return [{"image": {"source": FORMAT.write_block(block)["image"]["source"]}}]
    return [FORMAT.write_block(block)]


writer_for = ConverseWriter
