"""A reply as Anthropic's API spells it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, Final

from eventcodec._apis.anthropic.request_in import API, ENDINGS
from eventcodec._apis.anthropic.request_out import FORMAT
from eventcodec._apis.anthropic.rules import carries_signature
from eventcodec._apis.envelopes import SLOT, Envelope, ServerSent, Template
from eventcodec._apis.members import without
from eventcodec._apis.request_format import JsonObject
from eventcodec._apis.stream_out import (
    Failure,
    FailureKind,
    ReplyWriter,
    own_object,
    reasons_by_ending,
)
from eventcodec._repairs.untyped import own_fields
from eventcodec.message import Block, Message, Native, Origin, Reasoning, Text, ToolCall, Usage

_ERROR_CODES: Final[Mapping[FailureKind, tuple[str, int]]] = {
    "overloaded": ("overloaded_error", 529),
    "rate_limit": ("rate_limit_error", 429),
    "timeout": ("timeout_error", 504),
    "cut": ("api_error", 502),
    "bad_reply": ("api_error", 502),
    "unavailable": ("api_error", 500),
    "overflow": ("invalid_request_error", 400),
    "too_large": ("request_too_large", 413),
    "denied": ("permission_error", 403),
    "not_found": ("not_found_error", 404),
    "invalid_request": ("invalid_request_error", 400),
    "failed": ("invalid_request_error", 424),  # Clients retry an `api_error`.
}
_PIECES: dict[type, JsonObject] = {
    Text: {"type": "text_delta", "text": SLOT},
    Reasoning: {"type": "thinking_delta", "thinking": SLOT},
    ToolCall: {"type": "input_json_delta", "partial_json": SLOT},
}
_CONTENT_DELTAS = ("signature_delta", "citations_delta", *(p["type"] for p in _PIECES.values()))
_CLAUDES_APIS = (API, "converse", "invoke", None)
_IN_LAST_DELTA = ("stop_sequence", "stop_details", "container")
_SAID_AT_THE_END = (*_IN_LAST_DELTA, "context_management")
_COMPACTED = ("content", "encrypted_content")


def is_claudes_state(origin: Origin) -> bool:
    """Claude's signatures are the same on each of the APIs that it is served over."""
    return origin.vendor == "anthropic" and origin.api in _CLAUDES_APIS


class AnthropicWriter(ReplyWriter):
    spelling = API
    stop_reasons = reasons_by_ending(ENDINGS)
    error_codes = _ERROR_CODES
    overflow_sentence = "prompt is too long"
    retracts = True

    def __init__(self, model: str | None) -> None:
        super().__init__(model)
        self._opening: JsonObject = {}

    def shares_state_with(self, origin: Origin) -> bool:
        return is_claudes_state(origin)

    def writes(self, block: Block) -> bool:
        return type(block) is Native or carries_signature(block)

    def passes_on_delta(self, delta: JsonObject, block: Block) -> bool:
        kind = delta.get("type")
        is_content = kind in _CONTENT_DELTAS or "partial_json" in delta
        return kind is not None and (type(block) is Native or not is_content)

    def needs_back(self, fields: Mapping[str, Any]) -> bool:
        needed = without(fields, tuple(FORMAT.implied_fields))
        return needed not in ({}, {"caller": {"type": "direct"}})

    def envelope(self, name: str) -> Envelope:
        return ServerSent(name)

    def emit(self, event: JsonObject) -> None:
        self.events.append(self.envelope(event["type"]).around(event))

    def begin(self, message: Message) -> None:
        self._opening = without(self._head(message), _SAID_AT_THE_END)
        usage = without(_usage(message), ("iterations",))
        usage["output_tokens"] = min(usage["output_tokens"], 1)
        so_far: JsonObject = {**self._opening, "content": [], "usage": usage}
        so_far |= {"stop_reason": None, "stop_sequence": None}
        self.emit({"type": "message_start", "message": so_far})

    def open(self, index: int, block: Block) -> Template | None:
        start = FORMAT.write_block(block)
        if _is_compaction(block):
            start |= dict.fromkeys(start.keys() & _COMPACTED)
        self.emit({"type": "content_block_start", "index": index, "content_block": start})
        if type(block) not in _PIECES:
            return None
        piece = Template(self.envelope("content_block_delta"), _delta(index, _PIECES[type(block)]))
        if type(block) is ToolCall:  # The service begins every input so, even an empty one.
            self.events.append(piece.fill(""))
        return piece

    def close(self, index: int, block: Block, is_cut: bool) -> None:
        for delta in _last_deltas(block) + self.untyped_deltas(block):
            self.emit(_delta(index, delta))
        if not is_cut:
            self.emit({"type": "content_block_stop", "index": index})

    def retract(self, index: int) -> None:
        self.emit({"type": "content_block_stop", "index": index, "incomplete": True})

    def pass_on(self, message: Message) -> None:
        for event in self.untyped_events(message):
            if "type" in event:
                self.emit(event)

    def end(self, message: Message, stop_reason: str) -> None:
        fields = without(own_fields(message.extra, API), ("id", "model"))
        late = {name: value for name, value in fields.items() if value != self._opening.get(name)}
        delta = {"stop_reason": stop_reason, "stop_sequence": None}
        delta |= {name: late.pop(name) for name in _IN_LAST_DELTA if name in late}
        self.emit({**late, "type": "message_delta", "delta": delta, "usage": _usage(message)})
        self.emit({"type": "message_stop", **self.additions(message)})

    def additions(self, message: Message) -> JsonObject:
        """What a host adds to the last event."""
        return {}

    def error(self, failure: Failure) -> None:
        self.emit(_error(failure))

    def response(self, message: Message, stop_reason: str) -> JsonObject:
        content = [FORMAT.write_block(block) for block in message.content]
        ending = {"content": content, "stop_reason": stop_reason, "usage": _usage(message)}
        return {"stop_sequence": None, **self._head(message), **ending}

    def error_response(self, failure: Failure) -> tuple[dict[str, str], JsonObject]:
        return {}, _error(failure)

    def _head(self, message: Message) -> JsonObject:
        fields = own_fields(message.extra, API)
        return {
            "id": f"msg_{os.urandom(12).hex()}",
            **fields,
            "role": message.role,
            "type": "message",
            "model": self.model or fields.get("model") or "unknown",
        }


def _delta(index: int, delta: JsonObject) -> JsonObject:
    return {"type": "content_block_delta", "index": index, "delta": delta}


def _is_compaction(block: Block) -> bool:
    return type(block) is Native and block.data.get("type") == "compaction"


def _last_deltas(block: Any) -> list[JsonObject]:
    if type(block) is Text and block.citations:
        citations = FORMAT.write_block(block)["citations"]
        return [{"type": "citations_delta", "citation": citation} for citation in citations]
    if type(block) is Reasoning and block.signature:
        return [{"type": "signature_delta", "signature": block.signature}]
    if _is_compaction(block):
        summary = {name: block.data[name] for name in _COMPACTED if name in block.data}
        return [{"type": "compaction_delta", **summary}]
    return []


def _usage(message: Message) -> JsonObject:
    usage = message.usage or Usage()
    return {
        **own_object(message, API, "usage"),
        "input_tokens": usage.input_tokens,
        "cache_creation_input_tokens": usage.cache_write_tokens,
        "cache_read_input_tokens": usage.cache_read_tokens,
        "output_tokens": usage.output_tokens,
    }


def _error(failure: Failure) -> JsonObject:
    return {"type": "error", "error": {"type": failure.code, "message": failure.sentence}}


writer_for = AnthropicWriter
