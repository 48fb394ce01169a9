"""Reading Converse's replies, whether they come as frames, from boto3 or from Nova."""

from __future__ import annotations

from typing import Any

from msgspec import field
from msgspec.structs import replace

from eventcodec._apis.converse.request_in import (
    API,
    ENDINGS,
    read_block,
    read_citation,
    read_result_block,
)
from eventcodec._apis.members import (
    as_blob,
    as_object,
    if_kind,
    leftovers,
    take,
    take_optional,
    take_role,
    take_usage,
)
from eventcodec._apis.schemas import DeltaDecoder, DeltaSchema, Index, Schema
from eventcodec._apis.stream_in import Assembler, Event, EventReader, Identify, StreamFormat
from eventcodec._builder.message_draft import MessageDraft
from eventcodec._framing.aws_errors import frame_error, raise_if_exception
from eventcodec._framing.eventstream import EVENT_STREAM, FrameReader
from eventcodec._jsontext import parse_json, plain_text
from eventcodec.errors import ProtocolError, excerpt
from eventcodec.limits import Limits
from eventcodec.message import Media, Native, Reasoning, RedactedReasoning, Text, ToolCall

STOP_EVENT = "messageStop"
LAST_EVENT = "metadata"
_EVENTS = frozenset(
    {"messageStart", "contentBlockStart", "contentBlockDelta", "contentBlockStop"}
    | {STOP_EVENT, LAST_EVENT}
)
_STRUCTURES = frozenset(
    {"reasoningContent", "citation", "toolUse", "toolResult", "image"}
    | {"usage", "metrics", "trace", "performanceConfig", "serviceTier"}
)
_DOCUMENTS = ("json", "input")
_INDEX = "contentBlockIndex"
_TOKENS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
TOKEN_COUNTS = (  # Nova's spelling, and that of InvokeModel's metrics.
    "inputTokenCount",
    "outputTokenCount",
    "cacheReadInputTokenCount",
    "cacheWriteInputTokenCount",
)
_SPELLINGS = tuple(zip(TOKEN_COUNTS, _TOKENS, strict=True))
_REDACTED = "redactedContent"
_DROPPED = "SDK_UNKNOWN_MEMBER"


class ReasoningPart(Schema):
    text: str | None = None
    signature: str | None = None
    redacted: str | None = field(default=None, name="redactedContent")


class ToolUsePart(Schema):
    input: str | None = None


class Parts(Schema):
    text: str | None = None
    reasoning: ReasoningPart | None = field(default=None, name="reasoningContent")
    tool_use: ToolUsePart | None = field(default=None, name="toolUse")


class BlockDelta(DeltaSchema):
    index: Index = field(name="contentBlockIndex")
    delta: Parts
    padding: str | None = field(default=None, name="p")


class BlockStop(Schema):
    index: Index = field(name="contentBlockIndex")
    padding: str | None = field(default=None, name="p")


_DELTAS = DeltaDecoder(BlockDelta)
_STOPS = DeltaDecoder(BlockStop)


class BedrockEventReader(EventReader):
    """The framing that Bedrock's APIs share: a type in the headers, and a flat, padded payload."""

    def __init__(self, limits: Limits, delta_type: str) -> None:
        EventReader.__init__(self, limits)
        self._delta_type = delta_type  # That of the frames which hold the content.
        self._frames = FrameReader(limits)
        self._event_type = ""
        self._has_delta_type = False

    def push(self, chunk: bytes) -> None:
        self._frames.push(chunk)

    def end(self) -> Event | None:
        self._frames.end()
        return None

    def read(self) -> bytes | None:
        payload = self._frames.read()
        while payload is not None and self._frames.head.event_type is not self._event_type:
            head = self._frames.head
            if head.event_type is not None:
                self._event_type = head.event_type
                self.may_be_delta = self._has_delta_type = head.event_type == self._delta_type
                self.may_be_stop = head.event_type == "contentBlockStop"
            elif (error := frame_error(head.headers, payload)) is not None:
                raise error
            elif payload:
                raise ProtocolError(f"a frame has no :event-type; it holds {excerpt(payload)}")
            else:  # It only keeps the connection alive.
                payload = self._frames.read()
        return payload

    def parse(self, payload: bytes) -> Event:
        name = self._event_type
        body = as_object(parse_json(payload or b"{}", self.max_depth, self.max_size), "a payload")
        body.pop("p", None)
        # A flat event of a new kind may well have a member of its own name, beside others.
        if name in body and type(body[name]) is dict and (len(body) == 1 or name in _EVENTS):
            body[name].pop("p", None)
            return body
        return {name: body}


class ConverseEventReader(BedrockEventReader):
    def __init__(self, limits: Limits) -> None:
        BedrockEventReader.__init__(self, limits, "contentBlockDelta")

    def parse(self, payload: bytes) -> Event:
        event = BedrockEventReader.parse(self, payload)
        body = event[self._event_type]
        if self.may_be_delta:
            delta = body.get("delta")
            if type(delta) is dict and not _is_one_string(delta):
                _settle_delta(delta)
        elif self._event_type in _EVENTS:
            _settle_members(body)
        return event


def _is_one_string(delta: dict[str, Any]) -> bool:
    """Whether a delta is just a piece of text, as most are, and so has nothing to settle."""
    if len(delta) == 1:
        for member in delta.values():
            if type(member) is not dict:
                return type(member) is str
            if len(member) == 1:
                for name, value in member.items():
                    return type(value) is str and name != _REDACTED
    return False


def _settle_delta(delta: dict[str, Any]) -> None:
    _settle_members(delta)
    _decode_blob(delta.get("reasoningContent"), _REDACTED)
    if type(delta.get("image")) is dict:
        _decode_blob(delta["image"].get("source"), "bytes")


def _decode_blob(owner: Any, name: str) -> None:
    if type(owner) is dict and name in owner:
        owner[name] = as_blob(owner[name], name)


def _settle_members(members: dict[str, Any]) -> None:
    """To boto3, a null member is an absent one. Inside an unknown member, it may be data."""
    has_null = False
    for name, value in members.items():
        if value is None:
            has_null = True
        elif name in _STRUCTURES:
            _drop_nulls(value)
        elif type(value) is dict and name == "start":
            _settle_members(value)
    if has_null:
        _remove_null_members(members)


def _remove_null_members(members: dict[str, Any]) -> None:
    for name in [name for name, value in members.items() if value is None]:
        del members[name]


def _drop_nulls(value: Any) -> None:
    if type(value) is list:
        for item in value:
            _drop_nulls(item)
    elif type(value) is dict:
        has_null = False
        for name, member in value.items():
            if member is None:
                has_null = True
            elif (type(member) is dict or type(member) is list) and name not in _DOCUMENTS:
                _drop_nulls(member)
        if has_null:
            _remove_null_members(value)


class ConverseAssembler(Assembler):
    def __init__(self, draft: MessageDraft, identify: Identify) -> None:
        Assembler.__init__(self, draft, identify)
        self.blocks.implied_starts = True

    def add(self, event: object) -> None:
        body = _delta_in(event) if type(event) is dict else None
        if body is not None and (delta := _DELTAS.fit(body)) is not None:
            self._block_delta(delta)  # Only its strings are kept, so it needs no copy.
        else:
            Assembler.add(self, event)

    def take_delta(self, payload: bytes) -> bool:
        event: BlockDelta | None = _DELTAS.decode(payload, self.max_depth, self.max_size)
        if event is None:
            return False
        self._block_delta(event)
        return True

    def take_stop(self, payload: bytes) -> bool:
        stop: BlockStop | None = _STOPS.decode(payload, self.max_depth, self.max_size)
        if stop is not None:
            self._block_stop(stop.index, {})
        return stop is not None

    def take_event(self, event: Event) -> None:
        for name, body in event.items():
            if name == "contentBlockDelta":
                self._loose_delta(as_object(body, name))
            elif name == "contentBlockStop":
                self._block_stop(self.index_in(_unpadded(body, name), _INDEX), body)
            elif name == "contentBlockStart":
                self._block_start(_unpadded(body, name))
            elif name == "messageStart":
                self._message_start(_unpadded(body, name))
            elif name == STOP_EVENT:
                self._message_stop(_unpadded(body, name))
            elif name == LAST_EVENT:
                self._metadata(_unpadded(body, name))
                self.draft.has_last_event = True
            elif name == "chunk" and not self.draft.started:
                self.check_own(event)
            elif name != "p":
                raise_if_exception(name, body)
                self.note_unknown(event)
                self.draft.keep(API, {name: body})

    def take_response(self, response: Event) -> None:
        response.pop("ResponseMetadata", None)  # boto3's notes on the HTTP exchange.
        if type(response.get("output")) is not dict and "stopReason" not in response:
            self.check_own(response)
            if "message" in response:
                said = excerpt(response["message"])
                raise ProtocolError(f"the response has no output; it says {said}")
        output = take(response, "output", dict)
        message = take(output, "message", dict)
        content = take_optional(message, "content", list) or ()
        self._message_start(message)
        for index, block in enumerate(content):
            self.blocks.start(index, read_block(_whole(self.as_json(block))))
        self._message_stop({"stopReason": response.pop("stopReason", None)})
        self._metadata({**response, "output": output or None})

    def _message_start(self, body: dict[str, Any]) -> None:
        self.draft.start(None)
        self.draft.role = take_role(body, "assistant")
        self.draft.annotate(API, body)

    def _block_start(self, body: dict[str, Any]) -> None:
        index = self.index_in(body, _INDEX)
        start = take_optional(body, "start", dict)
        if start:
            self.blocks.start(index, read_block(_whole(self.as_json(start))))
        if body:
            self.draft.keep_at(index, API, body)

    def _loose_delta(self, body: dict[str, Any]) -> None:
        """Take a delta that is still a dict."""
        if body.get(_INDEX) is None:
            body[_INDEX] = self.blocks.sole_index()
        rest: dict[str, Any] = {}
        redacted = _set_blob_aside(body.get("delta"))
        event: Any = _DELTAS.convert(body, rest)
        if redacted is not None:
            event.delta.reasoning.redacted = redacted
        if rest:
            self._start_named_call(event.index, rest.get("delta", {}))
        self._block_delta(event)
        if rest:
            self._rest_of_delta(event.index, rest)

    def _start_named_call(self, index: int, delta: dict[str, Any]) -> None:
        """Some models name a call in its deltas, with or without a start."""
        call = delta.get("toolUse", {})
        if if_kind(call.get("toolUseId"), str) and if_kind(call.get("name"), str):
            self.blocks.start(index, ToolCall(call.pop("toolUseId"), call.pop("name")))
            if not call:
                del delta["toolUse"]

    def _block_delta(self, event: BlockDelta) -> None:
        index = event.index
        delta = event.delta
        reasoning = delta.reasoning
        if reasoning is not None:
            if (text := reasoning.text) is not None:
                self.blocks.reasoning(index, plain_text(text))
            if (signature := reasoning.signature) is not None:
                self.blocks.extend_signature(index, Reasoning, plain_text(signature))
            if (redacted := reasoning.redacted) is not None:
                self.blocks.data(index, RedactedReasoning, as_blob(redacted, _REDACTED))
        if (text := delta.text) is not None:
            self.blocks.text(index, plain_text(text))
        tool_use = delta.tool_use
        if tool_use is not None and (text := tool_use.input) is not None:
            self.blocks.tool_input(index, plain_text(text))

    def _rest_of_delta(self, index: int, rest: dict[str, Any]) -> None:
        for kind, value in _whole(rest.pop("delta", {})).items():
            if kind == "citation":
                self.blocks.cite(index, read_citation(value))
            elif kind == "toolResult":
                for item in take({kind: value}, kind, list):
                    self.blocks.extend_result(index, read_result_block(_whole(item)))
            elif kind == "image":
                self._image(index, as_object(value, kind))
            else:
                self._unknown_delta(index, {kind: value})
        if rest:
            self.draft.keep_at(index, API, rest)

    def _image(self, index: int, delta: dict[str, Any]) -> None:
        image = self.blocks.start_of(index, Media)
        source = take_optional(delta, "source", dict) or {}
        is_inline = image.reference is None and image.text is None
        is_empty = is_inline and image.data is None and not self.blocks.has_data(index, Media)
        if is_inline and source.get("bytes") is not None:
            self.blocks.data(index, Media, as_blob(source.pop("bytes"), "source.bytes"))
        elif is_empty and source.keys() == {"s3Location"}:
            located: Any = read_result_block({"image": {"source": source}})
            members = {**image.extra.get(API, {}), **located.extra.get(API, {})}
            image = replace(image, reference=located.reference, extra=leftovers(API, members))
            self.blocks.amend_start(index, image)
            source = {}
        if source:
            delta["source"] = source
        if delta:
            self._unknown_delta(index, {"image": delta})

    def _unknown_delta(self, index: int, delta: dict[str, Any]) -> None:
        has_block = self.blocks.kind_at(index) is not None
        if not (has_block and self.blocks.keep(index, API, {"delta": delta})):
            self.blocks.start(index, Native(API, delta))

    def _block_stop(self, index: int, rest: dict[str, Any]) -> None:
        if not self.blocks.has_seen(index):
            # Text has no start event, so an empty text block is a stop and nothing else.
            self.blocks.mention(index, Text)
        if rest:
            self.draft.keep_at(index, API, rest)
        self.blocks.stop(index)

    def _message_stop(self, body: dict[str, Any]) -> None:
        if not self.draft.started:
            raise ProtocolError("the stream has no messageStart, so its beginning is missing")
        reason = take_optional(body, "stopReason", str)
        self.draft.stop(reason, ENDINGS.get(reason or ""))
        self.draft.annotate(API, body)

    def _metadata(self, body: dict[str, Any]) -> None:
        usage = body.get("usage")
        if type(usage) is dict:
            for other, name in _SPELLINGS:
                if other in usage and usage.get(name) is None:
                    usage[name] = usage.pop(other)
            self.draft.usage = take_usage(usage, _TOKENS, self.draft.usage)
            body["usage"] = usage or None
        if "trace" in body:
            router = if_kind((if_kind(body["trace"], dict) or {}).get("promptRouter"), dict) or {}
            if type(router.get("invokedModelId")) is str:
                self.switch_model(router["invokedModelId"])
        self.draft.annotate(API, body)


def _delta_in(event: Event) -> Any:
    return event.get("contentBlockDelta") if len(event) == 1 else None


def _unpadded(body: object, name: str) -> dict[str, Any]:
    fields = as_object(body, name)
    fields.pop("p", None)
    return fields


def _set_blob_aside(delta: Any) -> Any:
    """Remove and give redacted reasoning, which is bytes in an event and text in the schema."""
    reasoning = delta.get("reasoningContent") if type(delta) is dict else None
    return reasoning.pop(_REDACTED, None) if type(reasoning) is dict else None


def _whole(content: Any) -> Any:
    """The content, unless botocore has left only the name of what it did not know."""
    if type(content) is not dict:
        return content
    reasoning = content.get("reasoningContent")
    dropped = (reasoning if type(reasoning) is dict else content).get(_DROPPED)
    if type(dropped) is dict:
        raise ProtocolError(
            f"botocore dropped the reply's {excerpt(dropped.get('name'))}, which it does not know; "
            "upgrade botocore, or read a stream through accelerate(), which keeps everything"
        )
    return content


def is_event(event: Event) -> bool:
    """Whether it is one of this API's. Others' events have `metadata` too, beside their content."""
    names = _EVENTS.intersection(event)
    return bool(names) and (names != {LAST_EVENT} or len(event) == 1)


STREAM = StreamFormat(
    title="Converse",
    path="/model/{model}/converse-stream",
    framing=EVENT_STREAM,
    event_reader=ConverseEventReader,
    assembler=ConverseAssembler,
    recognises=lambda event: is_event(event) or "stopReason" in event,
)
