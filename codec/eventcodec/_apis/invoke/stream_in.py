"""Reading InvokeModel's replies: the model's own events, in chunks, with what Bedrock adds."""

from __future__ import annotations

from typing import Any, NamedTuple

import msgspec

from eventcodec._apis.anthropic import stream_in as claude
from eventcodec._apis.anthropic.request_in import API as CLAUDE_API
from eventcodec._apis.anthropic.stream_in import as_sent, holds_content, raise_if_error
from eventcodec._apis.chat import stream_in as chat
from eventcodec._apis.converse import stream_in as nova
from eventcodec._apis.converse.stream_in import BedrockEventReader
from eventcodec._apis.invoke.request_in import API
from eventcodec._apis.members import as_blob, as_object, take_usage, without
from eventcodec._apis.sse_events import is_error
from eventcodec._apis.stream_in import Assembler, Event, Identify, StreamFormat
from eventcodec._builder.message_draft import MessageDraft
from eventcodec._framing.aws_errors import raise_if_exception
from eventcodec._framing.eventstream import EVENT_STREAM
from eventcodec._jsontext import parse_json
from eventcodec._servers import GUARDRAIL
from eventcodec.errors import ProtocolError, ServiceError, excerpt
from eventcodec.limits import Limits

METRICS = "amazon-bedrock-invocationMetrics"  # Bedrock adds it to every model's last chunk.
_ADDITIONS = (METRICS, GUARDRAIL, "amazon-bedrock-trace")
_CLAUDE_TYPES = (*claude.EVENTS, "ping", "message")

# msgspec undoes base64 while it parses, at a fraction of binascii's cost.
_Chunk = msgspec.defstruct(
    "_Chunk", [("bytes", bytes), ("p", str, "")], gc=False, forbid_unknown_fields=True
)
_decode_chunk: Any = msgspec.json.Decoder(_Chunk).decode


class ModelFamily(NamedTuple):
    """Models whose events can become a message, and the events that end their streams."""

    stream: StreamFormat
    stop_event: str | None = None
    last_event: str | None = None


CLAUDE = ModelFamily(claude.STREAM, claude.STOP_EVENT, claude.STOP_EVENT)
NOVA = ModelFamily(nova.STREAM, nova.STOP_EVENT, nova.LAST_EVENT)
CHAT = ModelFamily(chat.STREAM)  # Its events have no names.


def family_of(first: Event) -> ModelFamily | None:
    """The family whose stream opens with this event, where we know it."""
    if first.get("type") in _CLAUDE_TYPES:
        return CLAUDE
    if nova.is_event(first):
        return NOVA
    return CHAT if chat.recognises(first) else None


def _raise_exceptions_in(event: Event) -> None:
    for name, body in event.items():
        raise_if_exception(name, body)


def has_meaning(event: Event) -> bool:
    """Whether a chunk that holds it reads as an error, a family's event or Bedrock's additions."""
    try:
        _raise_exceptions_in(event)
    except ServiceError:
        return True
    is_added = not event.keys().isdisjoint(_ADDITIONS)
    return is_added or is_error(event) or family_of(event) is not None


class InvokeEventReader(BedrockEventReader):
    def __init__(self, limits: Limits) -> None:
        BedrockEventReader.__init__(self, limits, "chunk")

    def read(self) -> bytes | None:
        """The model's own payload, where a chunk holds nothing else. Otherwise, the frame's."""
        payload = BedrockEventReader.read(self)
        self.may_be_delta = False
        if payload is not None and self._has_delta_type:
            try:
                payload = _decode_chunk(payload).bytes
            except (ValueError, msgspec.DecodeError):
                return payload
            self.may_be_delta = True
        return payload

    def parse(self, payload: bytes) -> Event:
        if self.may_be_delta:
            event = _model_event(payload, self.max_depth, self.max_size)
        else:
            event = BedrockEventReader.parse(self, payload)
            if not self._has_delta_type:
                return event
            event = _unwrap_chunk(event, self.max_depth, self.max_size)
        raise_if_error(event)
        return event


def _unwrap_chunk(event: Event, max_depth: int, max_size: int) -> Event:
    """The model's event inside `{"chunk": {"bytes": ...}}`, with any members beside it."""
    chunk = dict(as_object(event["chunk"], "chunk"))
    inner = _model_event(as_blob(chunk.pop("bytes", None), "chunk.bytes"), max_depth, max_size)
    chunk.pop("p", None)
    return {**chunk, **inner} if chunk else inner


def _model_event(data: bytes, max_depth: int, max_size: int) -> Event:
    return as_object(parse_json(data, max_depth, max_size), "the event in a chunk")


class InvokeAssembler(Assembler):
    """Hands each event to the assembler of the model's family, less what Bedrock adds."""

    def __init__(self, draft: MessageDraft, identify: Identify) -> None:
        Assembler.__init__(self, draft, identify)
        self._model: Assembler | None = None
        self._is_claude = self._has_schema = False

    def add(self, event: object) -> None:
        sent = as_sent(event, self)
        if sent is not None and "chunk" in sent and "type" not in sent:
            self.take_event(_unwrap_chunk(sent, self.max_depth, self.max_size))
        elif sent is not None:
            self.take_event(sent)

    def add_response(self, response: object) -> None:
        if isinstance(response, dict) and hasattr(response.get("body"), "read"):
            response = response["body"].read()  # This is what boto3's `invoke_model` returns.
        Assembler.add_response(self, response)

    def take_delta(self, payload: bytes) -> bool:
        # Nova nests each delta under its name, which no schema has.
        return self._has_schema and self._model is not None and self._model.take_delta(payload)

    def take_event(self, event: Event) -> None:
        for name in _ADDITIONS:
            if name in event:
                event = self._take_additions(event)
                if not event:
                    return
        model = self._model
        if model is None or (self._is_claude and "type" not in event):
            _raise_exceptions_in(event)
            if model is not None and not (is_error(event) or holds_content(event)):
                self.draft.keep(API, event)
                return
        if model is None:
            model = self._choose(event, family_of(event))
        model.take_event(event)

    def take_response(self, response: Event) -> None:
        family = family_of(response) or (NOVA if type(response.get("output")) is dict else None)
        self._choose(response, family).take_response(self._take_additions(response))

    def take_end(self) -> None:
        if self._model is not None:
            self._model.close()

    def settle(self) -> None:
        if self._model is not None:
            self._model.settle()

    def _choose(self, first: Event, family: ModelFamily | None) -> Assembler:
        if is_error(first):  # Errors inside a chunk have Claude's form, whatever the model.
            family = CLAUDE
        if family is None:
            members = ", ".join([str(name) for name in first])
            like = f", like {resembles}" if (resembles := self.identify(first)) else ""
            raise ProtocolError(
                "only Claude's events, Nova's and Chat's chunks can become a message, and this "
                f"stream opens with the members {excerpt(members)}{like}; "
                "read another model family's events with EventDecoder('invoke')"
            )
        self._is_claude, self._has_schema = family is CLAUDE, family is not NOVA
        self._model = family.stream.assembler(self.draft, self.identify)
        return self._model

    def _take_additions(self, event: Event) -> Event:
        additions = {name: event[name] for name in _ADDITIONS if name in event}
        self.draft.annotate(API, additions)
        metrics = additions.get(METRICS)
        self.settle()
        usage = self.draft.usage
        if type(metrics) is dict and (usage is None or not usage.context_tokens):
            self.draft.usage = take_usage(dict(metrics), nova.TOKEN_COUNTS, None)
        return without(event, _ADDITIONS)


STREAM = StreamFormat(
    title="InvokeModel",
    path="/model/{model}/invoke-with-response-stream",
    framing=EVENT_STREAM,
    event_reader=InvokeEventReader,
    assembler=InvokeAssembler,
    recognises=lambda event: "chunk" in event,
    opens_message=lambda first: family_of(first) is not None,
    carries=(CLAUDE_API,),
)
