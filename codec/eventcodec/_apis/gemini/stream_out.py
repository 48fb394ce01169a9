"""A reply as Gemini spells it, in server-sent events.

The SDK's chats forget a reply if any of its chunks has no part. So there is no opening chunk, and
the last has an empty text if it has nothing else.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, Final

from msgspec.structs import replace

from eventcodec._apis.envelopes import SLOT, ServerSent, Template
from eventcodec._apis.gemini.parts import API
from eventcodec._apis.gemini.request_in import DISOWNED
from eventcodec._apis.gemini.request_out import FORMAT
from eventcodec._apis.members import without, without_blanks
from eventcodec._apis.request_format import JsonObject
from eventcodec._apis.stream_out import Failure, FailureKind, ReplyWriter, own_object
from eventcodec._mediatypes import mime_type_of
from eventcodec._repairs.untyped import own_fields
from eventcodec.message import (
    Block,
    Ending,
    Media,
    Message,
    Native,
    Origin,
    Reasoning,
    Text,
    ToolCall,
    Usage,
)

_STOP_REASONS: Final[Mapping[Ending, tuple[str, ...]]] = {
    "finished": ("STOP",),
    "tool_calls": ("STOP",),
    "length": ("MAX_TOKENS",),
    "refused": ("SAFETY", *DISOWNED),
}
_ERROR_CODES: Final[Mapping[FailureKind, tuple[str, int]]] = {
    "overloaded": ("UNAVAILABLE", 503),
    "rate_limit": ("RESOURCE_EXHAUSTED", 429),
    "timeout": ("DEADLINE_EXCEEDED", 504),
    "cut": ("INTERNAL", 500),
    "bad_reply": ("INTERNAL", 500),
    "unavailable": ("INTERNAL", 500),
    "overflow": ("INVALID_ARGUMENT", 400),
    "too_large": ("INVALID_ARGUMENT", 400),
    "denied": ("PERMISSION_DENIED", 403),
    "not_found": ("NOT_FOUND", 404),
    "invalid_request": ("INVALID_ARGUMENT", 400),
    "failed": ("FAILED_PRECONDITION", 400),
}
_DATA = ServerSent(None)
# A message's other fields are its candidate's.
_BESIDE_CANDIDATES = ("responseId", "promptFeedback", "modelStatus", "usageMetadata")


class GeminiWriter(ReplyWriter):
    spelling = API
    stop_reasons = _STOP_REASONS
    error_codes = _ERROR_CODES
    overflow_sentence = "The input token count exceeds the maximum number of tokens allowed."
    holds_calls = True
    has_server_calls = False
    signs_with_text = True
    cites_at_end = True

    def __init__(self, model: str | None) -> None:
        super().__init__(model)
        self._head: JsonObject = {}
        self._is_in_pieces = False  # Of the open block.
        self._waiting: list[JsonObject] = []  # Parts that go with the next chunk.
        self._has_call = False  # If so, that is the last chunk, which a failure never reaches.

    def shares_state_with(self, origin: Origin) -> bool:
        return origin.api is None and origin.vendor == "google"

    def writes(self, block: Block) -> bool:
        if type(block) is Media:
            return bool(block.reference or (block.data and mime_type_of(block.kind, block.format)))
        return type(block) is Native

    def signs(self, block: Block) -> bool:
        return True

    def passes_on(self, event: JsonObject) -> bool:
        return event.keys().isdisjoint(("candidate", "content"))

    def keeps_layout(self, blocks: Sequence[Block]) -> bool:
        """Each piece of a text comes back as a part, and so does the last chunk's empty one."""
        return any(type(block) is ToolCall for block in blocks) and Text not in map(type, blocks)

    def begin(self, message: Message) -> None:
        own = own_fields(message.extra, API).get("responseId")
        self._head = {
            "modelVersion": self.model or "unknown",
            "responseId": own or os.urandom(12).hex(),
        }

    def open(self, index: int, block: Any) -> Template | None:
        self._has_call |= type(block) is ToolCall
        is_plain = type(block) in (Text, Reasoning) and not block.signature
        self._is_in_pieces = is_plain and not (self._has_call or own_fields(block.extra, API))
        if not self._is_in_pieces:
            return None
        self._flush()
        return Template(_DATA, self._chunk([FORMAT.write_block(replace(block, text=SLOT))]))

    def close(self, index: int, block: Any, is_cut: bool) -> None:
        part = FORMAT.write_block(replace(block, text="") if self._is_in_pieces else block)
        if without_blanks(without(part, ("thought",))):
            self._waiting.append(part)
        if part.get("text") != "":
            self._flush()

    def pass_on(self, message: Message) -> None:
        self.events += map(_DATA.around, self.untyped_events(message))

    def end(self, message: Message, stop_reason: str) -> None:
        self.events.append(_DATA.around(self._last(message, self._waiting, stop_reason)))

    def error(self, failure: Failure) -> None:
        self.events.append(_DATA.around(_error(failure)))

    def response(self, message: Message, stop_reason: str) -> JsonObject:
        return self._last(message, list(map(FORMAT.write_block, message.content)), stop_reason)

    def error_response(self, failure: Failure) -> tuple[dict[str, str], JsonObject]:
        return {}, _error(failure)

    def _flush(self) -> None:
        if self._waiting and not self._has_call:
            self.events.append(_DATA.around(self._chunk(self._waiting)))
            self._waiting = []

    def _chunk(self, parts: list[JsonObject]) -> JsonObject:
        candidate = {"content": {"role": "model", "parts": parts}, "index": 0}
        return {**self._head, "candidates": [candidate]}

    def _last(self, message: Message, parts: list[JsonObject], stop_reason: str) -> JsonObject:
        own, chunk = own_fields(message.extra, API), self._chunk(parts or [{"text": ""}])
        (candidate,) = chunk["candidates"]
        candidate |= without(own, (*_BESIDE_CANDIDATES, *candidate)) | {"finishReason": stop_reason}
        beside = {name: own[name] for name in _BESIDE_CANDIDATES if name in own}
        return beside | chunk | {"usageMetadata": self._usage(message)}

    def _usage(self, message: Message) -> JsonObject:
        usage = message.usage or Usage()
        read = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens
        total = read + usage.output_tokens
        # What the service's own tools read is counted apart, and does not stay in the context.
        by_tools = max(total - usage.context_tokens, 0) if self.spells_as(message.origin) else 0
        optional = {
            "thoughtsTokenCount": usage.reasoning_tokens,
            "cachedContentTokenCount": usage.cache_read_tokens,
            "toolUsePromptTokenCount": by_tools,
        }
        return {
            **own_object(message, API, "usageMetadata"),
            "promptTokenCount": read - by_tools,
            "candidatesTokenCount": max(usage.output_tokens - usage.reasoning_tokens, 0),
            "totalTokenCount": total,
            **{name: number for name, number in optional.items() if number},
        }


def _error(failure: Failure) -> JsonObject:
    return {"error": {"code": failure.status, "message": failure.sentence, "status": failure.code}}


writer_for = GeminiWriter
