"""A reply as Chat Completions spells it, and the errors and counts that Responses shares.

Clients merge chunks by joining strings, and match the entries of a list by `index`. So each string
but a piece is sent once, and each list is numbered from 0.
"""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Final

from msgspec.structs import replace

from eventcodec._apis.chat.blocks import (
    API,
    DETAILS,
    PLAIN_FIELDS,
    THINKING_BLOCKS,
    THINKING_PARTS,
    USUAL_FIELD,
    takes_free_text,
)
from eventcodec._apis.chat.request_in import is_refusal
from eventcodec._apis.chat.request_out import FORMAT
from eventcodec._apis.chat.rules import carries_media
from eventcodec._apis.envelopes import SLOT, Doubled, Envelope, Introduced, ServerSent, Template
from eventcodec._apis.members import if_kind, without
from eventcodec._apis.request_format import JsonObject, those_set
from eventcodec._apis.sse_events import is_error, is_filler
from eventcodec._apis.stream_out import Failure, FailureKind, ReplyWriter, own_object
from eventcodec._mediatypes import as_text
from eventcodec._models import ROAMING_VENDOR
from eventcodec._repairs.turn import is_reasoning, is_signed, members_of, with_members
from eventcodec._repairs.untyped import own_fields
from eventcodec.message import (
    Block,
    Ending,
    Media,
    Message,
    Native,
    Origin,
    Reasoning,
    RedactedReasoning,
    Text,
    ToolCall,
    Usage,
)

_STOP_REASONS: Final[Mapping[Ending, tuple[str, ...]]] = {
    "finished": ("stop",),
    "tool_calls": ("tool_calls",),
    "length": ("length",),
    "refused": ("content_filter",),
}
_ERROR_CODES: Final[Mapping[FailureKind, tuple[str, int]]] = {
    "overloaded": ("server_is_overloaded", 503),
    "rate_limit": ("rate_limit_exceeded", 429),
    "timeout": ("timeout", 504),
    "cut": ("server_error", 502),
    "bad_reply": ("server_error", 502),
    "unavailable": ("server_error", 500),
    "overflow": ("context_length_exceeded", 400),
    "too_large": ("request_too_large", 413),
    "denied": ("permission_denied", 403),
    "not_found": ("model_not_found", 404),
    "invalid_request": ("invalid_request", 400),
    "failed": ("request_failed", 424),
}
_DATA = ServerSent(None)
_CALLS = "tool_calls"
_SIGNATURE = "extra_content"
_REASONING_LISTS = (DETAILS, THINKING_BLOCKS)
_PLACES_IN_A_MESSAGE = {Reasoning: 0, RedactedReasoning: 0, Text: 1, Media: 2, ToolCall: 3}


class OpenAiWriter(ReplyWriter):
    error_codes = _ERROR_CODES
    has_server_calls = False

    def __init__(self, model: str | None) -> None:
        super().__init__(model)
        self._is_relayed = False

    def begin(self, message: Message) -> None:
        self._is_relayed = self.spells_as(message.origin)

    def missing_input(self, call: ToolCall) -> str:
        """Clients parse a call's input, so none is `{}`, unless this API itself sent none."""
        return "" if call.arguments or self._is_relayed else "{}"

    def error_response(self, failure: Failure) -> tuple[dict[str, str], JsonObject]:
        return {}, {"error": error_of(failure)}

    def usage(self, message: Message, prompt_name: str, output_name: str) -> JsonObject:
        usage, own = message.usage or Usage(), own_object(message, self.spelling, "usage")
        prompt = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens
        cached = {
            "cached_tokens": usage.cache_read_tokens,
            "cache_write_tokens": usage.cache_write_tokens,
        }
        details = {
            f"{prompt_name}_details": cached,
            f"{output_name}_details": {"reasoning_tokens": usage.reasoning_tokens},
        }
        return {
            **own,
            prompt_name: prompt,
            output_name: usage.output_tokens,
            "total_tokens": prompt + usage.output_tokens,
            **{name: (if_kind(own.get(name), dict) or {}) | details[name] for name in details},
        }


def error_of(failure: Failure) -> JsonObject:
    kind = "server_error" if failure.retryable else "invalid_request_error"
    return {"message": failure.sentence, "type": kind, "param": None, "code": failure.code}


class ChatWriter(OpenAiWriter):
    spelling = API
    stop_reasons = _STOP_REASONS
    overflow_sentence = "The request exceeds this model's maximum context length."
    envelope: Envelope = _DATA

    def __init__(self, model: str | None) -> None:
        super().__init__(model)
        self._head: JsonObject = {}
        self._lengths: Counter[str] = Counter()  # Of the message's lists.
        self._entry: JsonObject = {}  # What the open block has sent of its entry in one of them.

    def shares_state_with(self, origin: Origin) -> bool:
        return origin.api is None and origin.vendor != ROAMING_VENDOR

    def writes(self, block: Block) -> bool:
        if type(block) is Media:
            is_speech = block.kind == "audio" and block.format is None and bool(block.data)
            return is_speech or (block.kind == "image" and carries_media(block))
        if type(block) is RedactedReasoning:
            return self.signs(block) and as_text(block.data) is not None
        return type(block) is Native and type(block.data.get(DETAILS)) is dict

    def signs(self, block: Block) -> bool:
        return _list_of(block) is not None if is_reasoning(block) else FORMAT.signs(block)

    def passes_on(self, event: JsonObject) -> bool:
        is_chunk = "choices" in event or "usage" in event
        return not (is_chunk or is_error(event) or is_filler(event))

    def keeps_layout(self, blocks: Sequence[Block]) -> bool:
        places = [_PLACES_IN_A_MESSAGE.get(type(block), 0) for block in blocks]
        is_kept = places == sorted(places) and places.count(_PLACES_IN_A_MESSAGE[Text]) < 2
        return is_kept or not any(map(is_signed, blocks))  # Only a signature depends on it.

    def begin(self, message: Message) -> None:
        super().begin(message)
        own = own_fields(message.extra, API)
        self._head = {
            "id": own.get("id") or f"chatcmpl-{os.urandom(12).hex()}",
            "object": "chat.completion.chunk",
            "created": own.get("created", int(time.time())),
            "model": self.model or "unknown",
        }
        self._emit(self._fields(message) | self._chunk({"role": "assistant"}))

    def open(self, index: int, block: Block) -> Template | None:
        self._entry = {}
        if type(block) is Text:
            return self._template({"refusal" if is_refusal(block) else "content": SLOT})
        if type(block) is Reasoning:
            return self._open_reasoning(block)
        if type(block) is not ToolCall or takes_free_text(block):
            return None
        (call,) = _members([block])[_CALLS]
        call["function"]["arguments"] = ""
        self._emit_delta(self._numbered({_CALLS: [call]}))
        return self._template(self._input(SLOT))

    def _open_reasoning(self, block: Reasoning) -> Template:
        name, marks = _list_of(block), members_of(block, API)
        if name is None:
            return self._template(_members([replace(block, text=SLOT)]))
        mirror = marks.get("mirror")  # Most clients show only a plain field.
        shown = {**marks, "mirror": mirror if mirror in PLAIN_FIELDS else USUAL_FIELD}
        bare = {key: shown[key] for key in ("field", "type", "mirror") if key in shown}
        piece = _members([Reasoning(SLOT, None, {API: bare})])
        piece[name][0]["index"] = self._lengths[name]

        def first(text: str) -> bytes:
            delta = self._numbered(_members([Reasoning(text, None, {API: shown})]))
            return self.envelope.around(self._chunk(delta))

        return Introduced(first, Doubled(self.envelope, self._chunk(piece)))

    def close(self, index: int, block: Block, is_cut: bool) -> None:
        if type(block) is Text:
            self._emit_delta(_members([Text("", signature=block.signature)]))
        elif type(block) is ToolCall and self._entry:
            if not is_cut and (text := self.missing_input(block)):
                self._emit_delta(self._input(text))
            self._emit_rest(_CALLS, _members([block])[_CALLS][0], _SIGNATURE)
        elif type(block) is not Reasoning:
            self._emit_delta(self._numbered(_members([block])))
        elif self._entry and (name := _list_of(block)):
            self._emit_rest(name, _members([block])[name][0], "signature")
        else:
            self._emit_delta(self._numbered(_members([replace(block, text="")])))

    def pass_on(self, message: Message) -> None:
        for part in self.untyped_events(message):
            match part:
                case {"choice": choice}:
                    self._emit({**self._head, "choices": [choice]})
                case {"delta": _} | {"logprobs": _}:
                    self._emit(self._chunk({}, part))
                case _:
                    self._emit(part)

    def end(self, message: Message, stop_reason: str) -> None:
        fields = self._fields(message)
        chunks = [fields | self._chunk(_said_last(message), {"finish_reason": stop_reason})]
        if message.usage is not None:
            chunks.append({**fields, **self._head, "choices": [], "usage": self._usage(message)})
        self.emit_last(message, chunks)

    def emit_last(self, message: Message, chunks: list[JsonObject]) -> None:
        self.events += [*map(self.envelope.around, chunks), _DATA.wrap(b"", b"[DONE]", b"")]

    def error(self, failure: Failure) -> None:
        self._emit({"error": error_of(failure)})

    def response(self, message: Message, stop_reason: str) -> JsonObject:
        reply = {"role": "assistant", "content": None, "refusal": None} | _members(message.content)
        for name, value in _said_last(message).items():
            reply[name] = value | reply.get(name, {}) if name == "audio" else value
        choice = {"index": 0, "message": reply, "logprobs": None, "finish_reason": stop_reason}
        whole = {"object": "chat.completion", "choices": [choice], "usage": self._usage(message)}
        return self._fields(message) | self._head | whole

    def _fields(self, message: Message) -> JsonObject:
        """They include a choice's members, which could make a chunk read as another event."""
        fields = without(own_fields(message.extra, API), ("usage", "audio"))
        fields = {name: value for name, value in fields.items() if self.passes_on({name: value})}
        return fields if self.passes_on(fields) else {}

    def _usage(self, message: Message) -> JsonObject:
        return self.usage(message, "prompt_tokens", "completion_tokens")

    def _chunk(self, delta: JsonObject, members: JsonObject | None = None) -> JsonObject:
        choice = {"index": 0, "delta": delta, "finish_reason": None, **(members or {})}
        return {**self._head, "choices": [choice]}

    def _template(self, delta: JsonObject) -> Template:
        return Template(self.envelope, self._chunk(delta))

    def _input(self, text: str) -> JsonObject:
        return {_CALLS: [{"index": self._entry["index"], "function": {"arguments": text}}]}

    def _numbered(self, delta: JsonObject) -> JsonObject:
        """A delta that begins an entry of a list, if any, with that entry's index."""
        for name, value in delta.items():
            if type(value) is list:
                self._entry = value[0]
                self._entry["index"] = self._lengths[name]
                self._lengths[name] += 1
        return delta

    def _emit(self, event: JsonObject) -> None:
        self.events.append(self.envelope.around(event))

    def _emit_delta(self, delta: JsonObject) -> None:
        if delta:
            self._emit(self._chunk(delta))

    def _emit_rest(self, name: str, entry: JsonObject, signature: str) -> None:
        """Send what the open entry lacks, if it has been signed since it began."""
        rest = without(entry, tuple(self._entry))
        if signature in rest:
            self._emit_delta(
                {name: [{"index": self._entry["index"], "type": entry["type"], **rest}]}
            )


def _list_of(reasoning: Block) -> str | None:
    """The list that it came in. Reasoning in a plain field has no place for a signature."""
    field: str | None = members_of(reasoning, API).get("field")
    return field if field in _REASONING_LISTS else None


def _members(blocks: Sequence[Any]) -> JsonObject:
    """Blocks as the members of a message or a delta, whose content is always a string."""
    media = [block for block in blocks if type(block) is Media]
    texts = [block for block in blocks if type(block) is Text]
    others = [part for block in blocks if type(block) is not Media for part in _respelled(block)]
    (written,) = FORMAT.write_turn("assistant", others, None)
    sound = b"".join([each.data or b"" for each in media if each.kind == "audio"])
    return those_set(
        **without(written, ("role", "content")),
        content="".join([text.text for text in texts if not is_refusal(text)]),
        refusal="".join([text.text for text in texts if is_refusal(text)]),
        images=[FORMAT.write_block(each) for each in media if each.kind == "image"],
        audio={"data": sound} if sound else None,
    )


def _respelled(block: Any) -> list[Block]:
    """Plain reasoning is signed only by a seal, which is an entry of its own."""
    if type(block) is not Reasoning or _list_of(block):
        return [block]
    if members_of(block, API).get("field") == THINKING_PARTS:
        block = with_members(block, API, {})
    seal = [RedactedReasoning(block.signature.encode())] if block.signature else []
    return [replace(block, signature=None), *seal]


def _said_last(message: Message) -> JsonObject:
    """Annotations have no index, so clients can take only one list of them."""
    texts = [block for block in message.content if type(block) is Text]
    annotations = [each.extra[API] for text in texts for each in text.citations]
    return those_set(annotations=annotations, audio=own_object(message, API, "audio"))


writer_for = ChatWriter
