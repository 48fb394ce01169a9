"""Reading Gemini's replies, whether they come as SSE, as a JSON array or from the SDK.

Parts have no index, start or stop. Neighbouring unsigned texts of one kind are one block, and any
other part is a block by itself. A finish reason can be followed by more, so the message stops only
at the end of input, and only if a reason came after the last part.
"""

from __future__ import annotations

from codecs import BOM_UTF8
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from eventcodec._apis.gemini.arguments import PartialArguments
from eventcodec._apis.gemini.errors import blocked_error, gemini_error
from eventcodec._apis.gemini.grounding import METADATA, citations_in, merge_metadata
from eventcodec._apis.gemini.parts import API, in_wire_spelling, read_part, take_signature
from eventcodec._apis.gemini.request_in import ENDINGS
from eventcodec._apis.members import (
    as_object,
    if_kind,
    take_count,
    take_optional,
    without,
    without_blanks,
)
from eventcodec._apis.request_in import made_up_id
from eventcodec._apis.schemas import TRANSPORT, DeltaDecoder, DeltaSchema, Schema
from eventcodec._apis.sse_events import SseEventReader, is_error, is_filler
from eventcodec._apis.stream_in import Assembler, Event, Identify, StreamFormat
from eventcodec._builder.message_draft import MessageDraft
from eventcodec._framing.jsonarray import JSON_ARRAY, JsonArrayReader
from eventcodec._framing.sse import SSE
from eventcodec._jsontext import copy_plain
from eventcodec.errors import ProtocolError, ServiceError
from eventcodec.limits import Limits
from eventcodec.message import (
    Block,
    Native,
    Reasoning,
    Text,
    ToolCall,
    Usage,
    format_arguments,
)

_LONGEST_ID = 256
_MARKS = ("candidates", "usageMetadata", "promptFeedback")
_SDK_ADDITIONS = (
    "sdk_http_response",
    "automatic_function_calling_history",
    "parsed",
    "create_time",
)
_DROPPED = (
    *TRANSPORT,
    "createTime",
    "sdkHttpResponse",
    "automaticFunctionCallingHistory",
    "parsed",
)
# With `enum-encoding=int`. Past these, the two services number their reasons differently.
_NUMBERED_REASONS = {1: "STOP", 2: "MAX_TOKENS", 3: "SAFETY", 4: "RECITATION", 5: "OTHER"}
_COUNTS = tuple(
    [
        f"{name}TokenCount"
        for name in ("prompt", "candidates", "thoughts", "toolUsePrompt", "cachedContent", "total")
    ]
)


# The chunks that only add to the open text. They are nearly all of a stream.
class Piece(Schema):
    text: str
    thought: bool = False


class Content(Schema):
    parts: tuple[Piece]
    role: str | None = None


class Candidate(Schema):
    content: Content
    index: int = 0


class Share(Schema):
    modality: str | int | None = None
    tokenCount: int = 0


class Counts(Schema):
    promptTokenCount: int = 0
    candidatesTokenCount: int = 0
    totalTokenCount: int = 0
    promptTokensDetails: tuple[Share, ...] = ()
    thoughtsTokenCount: int = 0
    serviceTier: str | None = None
    trafficType: str | int | None = None
    cachedContentTokenCount: int = 0
    cacheTokensDetails: tuple[Share, ...] = ()
    candidatesTokensDetails: tuple[Share, ...] = ()
    toolUsePromptTokenCount: int = 0
    toolUsePromptTokensDetails: tuple[Share, ...] = ()


class Chunk(DeltaSchema, kw_only=True):
    candidates: tuple[Candidate]
    usageMetadata: Counts | None = None
    modelVersion: str | None = None
    createTime: str | None = None
    responseId: str | None = None


_CHUNKS = DeltaDecoder(Chunk)


class GeminiEventReader(SseEventReader):
    """The first byte that is not a space shows the framing."""

    def __init__(self, limits: Limits) -> None:
        SseEventReader.__init__(self, limits)
        self._limits = limits
        self._opening: bytes | None = b""  # Until the framing is known.
        self._array: JsonArrayReader | None = None

    def error_in(self, body: Event) -> ServiceError:
        return gemini_error(body)

    def push(self, chunk: bytes) -> None:
        if self._opening is not None:
            opening = (self._opening + chunk).removeprefix(BOM_UTF8).lstrip()
            self._opening = opening if BOM_UTF8.startswith(opening) else None
            if opening.startswith(b"["):
                self._array, chunk = JsonArrayReader(self._limits), opening[1:]
        if self._array is None:
            SseEventReader.push(self, chunk)
        else:
            self._array.push(chunk)

    def read(self) -> bytes | None:
        return SseEventReader.read(self) if self._array is None else self._array.read()

    def end(self) -> Event | None:
        if self._array is None:
            return SseEventReader.end(self)
        self._array.end()
        return None


class GeminiAssembler(Assembler):
    def __init__(self, draft: MessageDraft, identify: Identify) -> None:
        Assembler.__init__(self, draft, identify)
        self._index = -1  # Of the last block.
        self._open_kind: type | None = None  # Of that block, if more text may join it.
        self._call: ToolCall | None = None  # That block, if its arguments are still arriving.
        self._arguments: PartialArguments | None = None
        self._reason: str | None = None  # Unless a part has come since.
        self._id = ""  # It only sets apart the ids that are made up for calls.
        self._usage: Counts | dict[str, Any] | None = None
        self._metadata: dict[str, dict[str, Any]] = {}

    def copy_of(self, event: object) -> Event:
        if isinstance(event, dict):  # These need not be JSON.
            event = without(event, (*_SDK_ADDITIONS, *TRANSPORT))
        fields = Assembler.copy_of(self, event)
        return (
            in_wire_spelling(fields) if _recognises(fields) or "model_version" in fields else fields
        )

    def take_delta(self, payload: bytes) -> bool:
        if self._open_kind is None:
            return False
        chunk: Chunk | None = _CHUNKS.decode(payload, self.max_depth, self.max_size)
        if chunk is None:
            return False
        candidate = chunk.candidates[0]
        if candidate.index:
            return False
        piece = candidate.content.parts[0]
        self._add_text(Reasoning if piece.thought else Text, piece.text)
        usage = chunk.usageMetadata
        if usage is not None and (usage.totalTokenCount or usage.promptTokenCount):
            self._usage = usage
        return True

    def take_event(self, event: Event) -> None:
        if is_error(event):
            raise gemini_error(event)
        if _recognises(event) or "modelVersion" in event:
            self._take_chunk(event)
        elif event and not is_filler(event):
            self.note_unknown(event)
            self.draft.keep(API, event)

    def take_response(self, response: Event) -> None:
        if not (is_error(response) or _recognises(response)):
            self.check_own(response)
            raise ProtocolError("the response has no candidates")
        self.take_event(response)
        self.draft.is_streamed = True  # Each call says itself whether it is whole.
        self._stop(self._reason)

    def take_end(self) -> None:
        if self._reason is not None:
            self._stop(self._reason)

    def settle(self) -> None:
        if self._usage is not None:
            self._count_tokens()

    def _take_chunk(self, chunk: Event) -> None:
        if not self.draft.started:
            self.draft.start(None)  # The SDK joins a reply to its continuations, whose ids differ.
        self._id = self._id or (if_kind(chunk.get("responseId"), str) or "")[:_LONGEST_ID]
        if model := if_kind(chunk.pop("modelVersion", None), str):
            self.name_model(model)
        usage = if_kind(chunk.pop("usageMetadata", None), dict)
        if usage and (
            usage.get("totalTokenCount")
            or usage.get("promptTokenCount")
            or usage.get("candidatesTokenCount")
        ):
            self._usage = usage
        candidates = take_optional(chunk, "candidates", list) or ()
        self.draft.annotate(API, without_blanks(without(chunk, _DROPPED)))
        match chunk.get("promptFeedback"):
            case {"blockReason": reason} as feedback if reason and not candidates:
                raise blocked_error(feedback)  # type: ignore[arg-type]
        for candidate in candidates:
            if as_object(candidate, "a candidate").pop("index", None):
                self.draft.keep(API, {"candidate": candidate})
            else:
                self._take_candidate(candidate)

    def _take_candidate(self, candidate: dict[str, Any]) -> None:
        content = take_optional(candidate, "content", dict) or {}
        for part in take_optional(content, "parts", list) or ():
            self._take_part(as_object(self.as_json(part), "a part"))
        if content := without_blanks(without(content, ("role",))):
            self.draft.keep(API, {"content": content})
        reason = candidate.pop("finishReason", None)
        has_failed = ENDINGS.get(self._reason or "STOP") not in ("finished", "paused")
        if reason and reason != "FINISH_REASON_UNSPECIFIED" and not has_failed:
            self.as_json(reason)
            self._reason = (
                _NUMBERED_REASONS.get(reason, str(reason)) if type(reason) is int else str(reason)
            )
        for name in METADATA:
            if metadata := take_optional(candidate, name, dict):
                self.draft.pay_for(metadata)
                merge_metadata(self._metadata.setdefault(name, {}), metadata)
        self.draft.annotate(API, without_blanks(candidate))

    def _take_part(self, part: dict[str, Any]) -> None:
        call = None if "text" in part else if_kind(part.get("functionCall"), dict)
        if call is not None and (
            not call.get("name") or call.get("willContinue") or "partialArgs" in call
        ):
            self._take_partial_call(part, call)
            return
        block = read_part(part)
        if (
            (type(block) is Text or type(block) is Reasoning)
            and not block.signature
            and not block.extra
        ):
            self._add_text(type(block), block.text)
        elif (
            type(block) is not Native or block.data
        ):  # The SDK empties a part that it does not know.
            reason = self._reason if type(block) is Text and not block.text else None
            self._begin(block)
            self.blocks.stop(self._index)
            self._reason = reason

    def _add_text(self, kind: type, text: str) -> None:
        if not text:
            return
        if kind is not self._open_kind:
            self._begin(kind(""))
            self._open_kind = kind
        self._reason = None
        if kind is Text:
            self.blocks.text(self._index, text)
        else:
            self.blocks.reasoning(self._index, text)

    def _begin(self, block: Block) -> Block:
        self._end_call(is_whole=False)
        if self._open_kind is not None:
            self.blocks.stop(self._index)
        self._index += 1
        self._open_kind = self._reason = None
        if type(block) is ToolCall and not block.id:
            block = replace(
                block, id=made_up_id(self._id, self._index, block.name, block.arguments)
            )
        self.blocks.start(self._index, block)
        return block

    def _take_partial_call(self, part: dict[str, Any], call: dict[str, Any]) -> None:
        """A part with a name opens the call, and the first that will not continue closes it."""
        entries = take_optional(call, "partialArgs", list) or []
        will_continue = call.pop("willContinue", None)
        if call.get("name"):
            known = take_optional(call, "args", dict) or {}
            self.draft.pay_for(known)
            self._call = self._begin(read_part(part))  # type: ignore[assignment]
            self._arguments = PartialArguments(known, self.draft)
        elif self._arguments is None:
            if entries or call:
                raise ProtocolError("a piece of a function call has no open call to join")
            return
        elif signature := take_signature(part):
            self.blocks.sign(self._index, ToolCall, signature)
        self._reason = None
        self.draft.pay_for(entries)
        for entry in entries:
            self._arguments.add(entry)
        if not will_continue:
            self._end_call(is_whole=True)

    def _end_call(self, is_whole: bool) -> None:
        call, arguments = self._call, self._arguments
        if call is None or arguments is None:
            return
        self._call = self._arguments = None
        self.blocks.tool_input(self._index, format_arguments(arguments.value()))
        if arguments.misplaced:
            self.draft.keep_at(self._index, API, {"partialArgs": arguments.misplaced})
        if arguments.misplaced or not is_whole:
            self.draft.forbid(call.id)
        self.blocks.stop(self._index)

    def _count_tokens(self) -> dict[str, Any]:
        """Give the members that are no counts."""
        usage = self._usage or {}
        fields: dict[str, Any] = dict(usage) if isinstance(usage, dict) else to_builtins(usage)
        prompt, visible, thoughts, tools, cached, total = (
            take_count(fields, name) or 0 for name in _COUNTS
        )
        output = visible + thoughts
        prompt = prompt or max(total - output - tools, 0)
        # What the service's own tools read is billed as input, but does not stay in the context.
        context = max(prompt, cached) + output if tools else None
        self.draft.usage = Usage(
            max(prompt - cached, 0) + tools, output, cached, 0, context, thoughts
        )
        return fields

    def _stop(self, reason: str | None) -> None:
        if self.draft.stopped:
            return
        self._end_call(is_whole=False)
        if self._usage is not None:
            self.draft.merge(API, "usageMetadata", copy_plain(self._count_tokens(), self.max_depth))
            self._usage = None
        if self._metadata:
            for index, citation in citations_in(self._metadata, self.draft.partial().content):
                self.draft.pay_for([citation.quote, citation.title, citation.source])
                self.blocks.cite(index, citation)
            self.draft.annotate(API, dict(self._metadata))
        self.draft.stop(reason, ENDINGS.get(reason or "STOP", "failed"))


def _recognises(event: Event) -> bool:
    return not event.keys().isdisjoint((*_MARKS, "usage_metadata", "prompt_feedback"))


STREAM = StreamFormat(
    title="Gemini",
    path="/v1beta/models/{model}:streamGenerateContent",
    framing=SSE,
    other_framings=(JSON_ARRAY,),
    event_reader=GeminiEventReader,
    assembler=GeminiAssembler,
    recognises=_recognises,
)
