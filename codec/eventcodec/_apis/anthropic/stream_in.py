"""Reading Anthropic's replies, whether they come as SSE, from the SDK or through InvokeModel."""

from __future__ import annotations

from typing import Any, Literal

from msgspec import field, to_builtins
from msgspec.json import encode
from msgspec.structs import replace

from eventcodec._apis.anthropic.errors import anthropic_error
from eventcodec._apis.anthropic.request_in import (
    API,
    ENDINGS,
    read_block,
    read_citation,
    take_content,
)
from eventcodec._apis.members import (
    as_object,
    if_kind,
    take,
    take_optional,
    take_role,
    take_usage,
    without,
    without_nulls,
)
from eventcodec._apis.schemas import TRANSPORT, DeltaDecoder, DeltaSchema, Index, Schema
from eventcodec._apis.sse_events import FILLER, SseEventReader, is_error, is_filler
from eventcodec._apis.stream_in import Assembler, Event, Identify, StreamFormat
from eventcodec._builder.message_draft import MessageDraft
from eventcodec._framing.sse import SSE
from eventcodec._servers import GUARDRAIL
from eventcodec.errors import ProtocolError, ServiceError, excerpt
from eventcodec.message import Block, Native, Reasoning

STOP_EVENT = "message_stop"
EVENTS = (
    "message_start",
    "content_block_start",
    "content_block_delta",
    "content_block_stop",
    "message_delta",
    STOP_EVENT,
)
_NAMES = {name.encode(): name for name in EVENTS}
_NEEDS_DATA = (b"message_start", b"content_block_start", b"content_block_delta", b"message_delta")
_TOKENS = (
    "input_tokens",
    "output_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
)
# `messages.stream()` repeats each delta as an event of its own, with a snapshot.
_SDK_ECHOES = ("text", "thinking", "input_json", "citation", "signature", "compaction")
_ECHO_KEYS = frozenset({"type", "signature", "content", "encrypted_content", "tool_changes"})
_PIECES = ("text_delta", "thinking_delta", "input_json_delta", "signature_delta")
_DELTA_MEMBERS = ("type", "index", "delta", "replayed", *TRANSPORT)


class TextPiece(Schema, tag="text_delta"):
    text: str


class ThinkingPiece(Schema, tag="thinking_delta"):
    text: str = field(name="thinking")
    estimated_tokens: float | None = None  # For a progress display only; usage has the count.


class InputPiece(Schema, tag="input_json_delta"):
    text: str = field(name="partial_json")


class SignaturePiece(Schema, tag="signature_delta"):
    text: str = field(name="signature")


# These have a `type` and no tag, since msgspec lets a lone schema's tag be missing.
class BlockDelta(DeltaSchema):
    type: Literal["content_block_delta"]
    index: Index
    delta: TextPiece | ThinkingPiece | InputPiece | SignaturePiece
    replayed: bool | None = None  # It was shown before the reply was resumed.


class BlockStop(DeltaSchema):
    type: Literal["content_block_stop"]
    index: Index


_DELTAS = DeltaDecoder(BlockDelta)
_STOPS = DeltaDecoder(BlockStop)
_SHORTEST_STOP = len(encode(BlockStop("content_block_stop", 0)))
_SHORTEST_DELTA = len(encode(BlockDelta("content_block_delta", 0, TextPiece(""))))


class AnthropicEventReader(SseEventReader):
    def error_in(self, body: Event) -> ServiceError:
        return anthropic_error(body)

    def needs_data(self, name: bytes) -> bool:
        return name in _NEEDS_DATA

    def would_be_missed(self, name: bytes) -> bool:
        return name in (b"content_block_delta", b"message_delta")

    def parse(self, payload: bytes) -> Event:
        event = SseEventReader.parse(self, payload)
        kind = event.get("type")
        if kind is None:
            kind = event["type"] = _NAMES.get(self.events.loose_name()) or self.events.name()
        self.has_stopped = self.has_stopped or kind == STOP_EVENT
        return event


class AnthropicAssembler(Assembler):
    def __init__(self, draft: MessageDraft, identify: Identify) -> None:
        Assembler.__init__(self, draft, identify)
        self._in_block = False
        self._has_native = False
        self._has_message_delta = False
        self._opening_blocks: list[Block] = []
        self._fallback_indexes: set[int] = set()

    def add(self, event: object) -> None:
        sent = as_sent(event, self)
        if sent is not None:
            self.take_event(sent)

    def take_delta(self, payload: bytes) -> bool:
        # A refusal is slow, so a payload is tried only inside a block, and as what it could hold.
        if not self._in_block or len(payload) < _SHORTEST_STOP:
            return False
        if len(payload) < _SHORTEST_DELTA:
            stop: BlockStop | None = _STOPS.decode(payload, self.max_depth, self.max_size)
            if stop is not None:
                self._block_stop(stop.index, {})
            return stop is not None
        event: BlockDelta | None = _DELTAS.decode(payload, self.max_depth, self.max_size)
        if event is None:
            return False
        self._piece(event)
        return True

    def take_event(self, event: Event) -> None:
        kind = event.get("type")
        if GUARDRAIL in event:  # It is about the message, whichever event has it.
            self.draft.annotate(API, {GUARDRAIL: event.pop(GUARDRAIL)})
        if kind == "content_block_delta":
            self._in_block = True  # Its start may have been lost.
            self._block_delta(event)
        elif kind == "content_block_stop":
            del event["type"]
            self._block_stop(self.index_in(event, "index"), event)
        elif kind in EVENTS:
            del event["type"]
            self._known_event(kind, event)
        elif is_error(event):
            raise anthropic_error(event)
        elif kind != "ping" and not is_filler(event):
            self._unknown_event(kind, event)

    def take_response(self, response: Event) -> None:
        raise_if_error(response)
        if response.get("content") is None and response.get("type") != "message":
            self.check_own(response)
            take(response, "content", list)
        self._message_start(response)
        self._stop(self.draft.stop_reason)

    def _unknown_event(self, kind: object, event: Event) -> None:
        is_unnamed = kind is None or kind == "message"  # The standard's name for such an event.
        if is_unnamed and holds_content(event):
            raise ProtocolError("an event has content, but no type that says what to do with it")
        self.note_unknown(event)
        self.draft.keep(API, event)

    def _known_event(self, kind: str, event: Event) -> None:
        if kind == "content_block_start":
            self._in_block = True
            index = self.index_in(event, "index")
            self._block_start(index, read_block(self.as_json(event.pop("content_block", None))))
            if event:
                self.draft.keep_at(index, API, event)
            return
        if kind == "message_start":
            self._message_start(take(event, "message", dict))
        elif not self.draft.started:
            raise ProtocolError(f"{excerpt(kind)} arrived before message_start")
        elif kind == "message_delta":
            self._has_message_delta = True
            self._update(take_optional(event, "delta", dict) or {})
        elif event and event.get("data") in FILLER:
            del event["data"]
        if event:
            self._update(event)
        if kind == STOP_EVENT:
            self._stop(self.draft.stop_reason)
        # A reason that has not come yet may still follow the stop, and forbid the calls.
        self.draft.has_last_event = self.draft.stopped and self.draft.stop_reason is not None

    def _message_start(self, message: dict[str, Any]) -> None:
        is_first = self.draft.start(message.get("id"))
        self.draft.role = take_role(message, "assistant")
        message.pop("type", None)
        if type(message.get("model")) is str:
            self.name_model(message["model"])
        blocks = [read_block(self.as_json(each)) for each in take_content(message, required=False)]
        if blocks != self._opening_blocks:
            for index, block in enumerate(blocks):
                self._block_start(index, block)
                self.blocks.stop(index)
            self._opening_blocks = blocks
        if is_first or not self._has_message_delta:  # Otherwise its counts are out of date.
            self._update(message)

    def _update(self, fields: dict[str, Any]) -> None:
        reason = take_optional(fields, "stop_reason", str)
        if reason and self.draft.stopped:
            self._stop(reason)
        elif reason:
            self.draft.stop_reason = reason
        if type(fields.get("usage")) is dict:
            self._count(fields.pop("usage"))
        self.draft.annotate(API, fields)

    def _count(self, fields: dict[str, Any]) -> None:
        usage = take_usage(fields, _TOKENS, self.draft.usage)
        passes = fields.get("iterations")
        for each in reversed(passes) if type(passes) is list else ():
            if type(each) is dict and each.get("type") in ("message", "fallback_message"):
                last_pass = take_usage(dict(each), _TOKENS, None).context_tokens
                usage = replace(usage, last_pass_tokens=last_pass or usage.last_pass_tokens)
                break
        self.draft.usage = usage
        if fields:
            self.draft.merge(API, "usage", without_nulls(fields))

    def _stop(self, reason: str | None) -> None:
        self.draft.stop(reason, ENDINGS.get(reason or ""))

    def _block_start(self, index: int, block: Block) -> None:
        if type(block) is Native:
            self._has_native = True
            if block.data["type"] == "fallback":
                self._fall_back(index, block)
                return
        self.blocks.start(index, block)

    def _fall_back(self, index: int, block: Native) -> None:
        if self.blocks.is_open(index) and index not in self._fallback_indexes:
            raise ProtocolError(f"another model took over at block {index} before it stopped")
        if self.blocks.start(index, block):
            self._fallback_indexes.add(index)
            self.draft.note_takeover(block)
            model = (if_kind(block.data.get("to"), dict) or {}).get("model")
            if type(model) is str:
                self.switch_model(model)

    def _piece(self, event: BlockDelta) -> None:
        index = event.index
        piece = event.delta
        replayed = self.draft.shows_deltas and event.replayed
        if replayed:
            self.blocks.mute()
        if self._has_native and self._is_native(index):
            self._native_delta(index, to_builtins(piece))
        elif type(piece) is TextPiece:
            self.blocks.text(index, piece.text)
        elif type(piece) is ThinkingPiece:
            self.blocks.reasoning(index, piece.text)
        elif type(piece) is InputPiece:
            self.blocks.tool_input(index, piece.text)
        else:
            self.blocks.sign(index, Reasoning, piece.text)
        if replayed:
            self.blocks.unmute()

    def _block_delta(self, event: Event) -> None:
        index = event["index"] = self.index_in(event, "index")
        delta = as_object(event.get("delta"), "delta")
        kind = delta.get("type")
        rest: dict[str, Any] = {}
        if self._has_native and self._is_native(index):
            self._native_delta(index, delta)
        elif (kind is None or kind in _PIECES or kind == "citations_delta") and _is_void(delta):
            pass
        elif kind in _PIECES:
            self._piece(_DELTAS.convert(event, rest))
        elif kind == "citations_delta":
            self.blocks.cite(index, read_citation(delta.get("citation")))
            rest["delta"] = without(delta, ("type", "citation")) or None
        elif kind is None or "partial_json" in delta:
            raise ProtocolError(f"a delta for block {index} has content, but no type for it")
        else:
            self._keep_delta(index, delta)
        if rest or len(event) > 3:
            rest.update(without(event, _DELTA_MEMBERS))
            rest = without_nulls(rest)
            if rest:
                self.draft.keep_at(index, API, rest)

    def _is_native(self, index: int) -> bool:
        return self.blocks.kind_at(index) is Native

    def _native_delta(self, index: int, delta: dict[str, Any]) -> None:
        block = self.blocks.start_of(index, Native)
        kind = delta.get("type")
        if kind == "compaction_delta" and block.data["type"] == "compaction":
            self.blocks.update_native(index, without(delta, ("type",)))
        elif kind in _PIECES and not self.blocks.is_open(index):
            # It may be a text block that lost its start.
            raise ProtocolError(f"a delta arrived for block {index}, which is not open")
        else:
            self._keep_delta(index, delta)

    def _keep_delta(self, index: int, delta: dict[str, Any]) -> None:
        if not self.blocks.keep(index, API, {"delta": delta}):
            raise ProtocolError(f"a delta arrived for block {index}, which is not open")

    def _block_stop(self, index: int, rest: dict[str, Any]) -> None:
        self._in_block = False
        if not self.blocks.has_seen(index):  # Some blocks are all in their start.
            raise ProtocolError(f"block {index} stopped before it started, so it may be lost")
        incomplete = take_optional(rest, "incomplete", bool)
        if rest and rest.get("data") not in FILLER:
            self.draft.keep_at(index, API, rest)
        # A fallback block takes the index of the one that was given up.
        if incomplete and not (index in self._fallback_indexes and self._is_native(index)):
            # Rare, and it would make every program that decodes load the rules for requests.
            from eventcodec._apis.anthropic.request_out import write_abandoned

            for block in self.blocks.abandon(index):
                self.draft.keep(API, {"index": index, "incomplete": write_abandoned(block)})
        else:
            self.blocks.stop(index)


def as_sent(event: Any, assembler: Assembler) -> Event | None:
    """An SDK's event, or a dict made of it, less what the SDK added: `None` if it added it all."""
    if isinstance(event, dict):
        if event.get("type") in _SDK_ECHOES and ("snapshot" in event or event.keys() <= _ECHO_KEYS):
            return None
    elif getattr(event, "type", None) in _SDK_ECHOES:
        return None
    fields = assembler.copy_of(event)
    if fields.get("type") in ("content_block_stop", "message_stop"):
        return without(fields, ("content_block", "message"))  # More snapshots.
    return fields


def holds_content(event: Event) -> bool:
    """Whether an event with no type has a block or a delta, or wraps an event that has."""
    wrapped = event.get("data")
    if type(wrapped) is dict and wrapped.get("type") in EVENTS:
        return True
    return "delta" in event or "content_block" in event


def _is_void(delta: dict[str, Any]) -> bool:
    for name, value in delta.items():  # noqa: SIM110 (a generator is slow when compiled)
        if value is not None and name != "type":
            return False
    return True


def raise_if_error(event: Event) -> None:
    if is_error(event):
        raise anthropic_error(event)


def _recognises(event: Event) -> bool:
    kind = event.get("type")
    return kind in EVENTS or (kind == "message" and "content" in event)


STREAM = StreamFormat(
    title="Anthropic's Messages",
    path="/v1/messages",
    framing=SSE,
    event_reader=AnthropicEventReader,
    assembler=AnthropicAssembler,
    recognises=_recognises,
)
