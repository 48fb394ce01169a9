"""Reading Chat's replies, whether they come as SSE, from the SDK or through InvokeModel.

Chat has no blocks. Each field that carries text becomes one, in the order in which they first do,
and a block is shown as ended when another begins. Usage, text or an error can follow the finish
reason, so the message stops only at `[DONE]` or at the end of input.
"""

from __future__ import annotations

from typing import Any

from msgspec.structs import astuple, replace

from eventcodec._apis.chat import schemas
from eventcodec._apis.chat.blocks import (
    API,
    DETAILS,
    USUAL_FIELD,
    read_citation,
    take_call,
    take_content,
    take_reasoning,
    take_signature,
)
from eventcodec._apis.chat.calls import Calls
from eventcodec._apis.chat.errors import openai_error
from eventcodec._apis.chat.request_in import ENDINGS, FAILURES, is_refusal
from eventcodec._apis.chat.usage import take_usage
from eventcodec._apis.members import (
    as_blob,
    as_object,
    if_kind,
    take_optional,
    without,
    without_blanks,
)
from eventcodec._apis.request_in import made_up_id
from eventcodec._apis.schemas import TRANSPORT, DeltaDecoder
from eventcodec._apis.sse_events import DONE, SseEventReader, is_error, is_filler
from eventcodec._apis.stream_in import Assembler, Event, Identify, StreamFormat
from eventcodec._builder.message_draft import MessageDraft
from eventcodec._framing.sse import SSE
from eventcodec.errors import ProtocolError, ServiceError
from eventcodec.message import (
    NO_EXTRA,
    Block,
    Citation,
    Media,
    Reasoning,
    RedactedReasoning,
    Text,
)

_CHUNKS = DeltaDecoder(schemas.Chunk)
_SETBACKS: dict[object, str] = {"length": "length", "refused": "content_filter"}
_DROPPED = (*TRANSPORT, "object", "p")
_DROPPED_FROM_CHOICE = ("index", "text", "content_filter_results")
_DROPPED_FROM_DELTA = ("role", "channel", "token_id", "parsed")
_LONGEST_NAME = 256  # Of an id or a model, as far as each chunk or call looks at it again.
# The names under which parts of a chunk are kept. An unknown event must not pass for one.
_KEPT_PARTS = frozenset({"choice", "delta", "logprobs"})
_MIRRORED = ("thinking_blocks", "reasoning_content")  # By LiteLLM, among its own fields.
_TEXT, _REFUSAL, _TRANSCRIPT, _SOUND = "text", "refusal", "transcript", "sound"


class ChatEventReader(SseEventReader):
    def error_in(self, body: Event) -> ServiceError:
        return openai_error(body)


class ChatAssembler(Assembler):
    def __init__(self, draft: MessageDraft, identify: Identify) -> None:
        Assembler.__init__(self, draft, identify)
        self._calls = Calls(draft)
        self._positions: dict[object, int] = {}  # The block that each field adds to.
        self._count = 0
        self._field: object = None  # The field that came last, and its block.
        self._position = 0
        self._detail: tuple[object, ...] = ()  # What marks a piece of that block, if a detail.
        self._opaque: set[object] = set()  # Gateways repeat these.
        self._citations: list[Citation] = []
        self._sources: list[Any] = []
        self._tag: str | None = None  # Around reasoning that stands in the text.
        self._is_in_tag = False
        self._is_refusal = False
        self._id: object = None
        self._usage: dict[str, Any] = {}

    def add(self, event: object) -> None:
        # `completions.stream()` wraps each chunk, and repeats it as events of its own.
        kind = event.get("type") if isinstance(event, dict) else getattr(event, "type", None)
        if kind == "chunk":
            event = event.get("chunk") if isinstance(event, dict) else getattr(event, "chunk", None)
        elif type(kind) is str and kind.endswith((".delta", ".done")) and "response." not in kind:
            return
        self.take_event(self.copy_of(event))

    def take_delta(self, payload: bytes) -> bool:
        if not self._count or self.draft.stopped:
            return False
        chunk: schemas.Chunk | None = _CHUNKS.decode(payload, self.max_depth, self.max_size)
        if chunk is None:
            return False
        choice = chunk.choices[0]
        if choice.index or choice.finish_reason or not self._continues(choice.delta):
            return False
        if chunk.usage is not None:
            self._note_usage(chunk.usage)
        return True

    def _continues(self, delta: schemas.Delta) -> bool:
        """Take a delta if all that it does is add to one block."""
        text, _, usual, other, calls, details, refusal, _, _ = astuple(delta)
        thought = usual or other
        if refusal:
            return False
        if calls:
            return not (text or thought or details) and self._continues_call(calls)
        if details:
            return not text and self._continues_detail(details)
        if text and not thought and self._field is _TEXT and not self._may_be_tagged(text):
            self.blocks.text(self._position, text)
        elif thought and not text and self._field is Reasoning:
            self.blocks.reasoning(self._position, thought)
        else:
            return not (text or thought)
        return True

    def _continues_call(self, pieces: tuple[schemas.CallPiece, ...]) -> bool:
        piece = pieces[0]
        function = piece.function
        if function is None or len(pieces) > 1:
            return False
        call = self._calls.continued_by(piece.index, piece.id, function.name)
        if call is None or (function.name and function.name != call.name):
            return False
        self._calls.add_input(call, function.arguments)
        return True

    def _continues_detail(self, pieces: tuple[schemas.DetailPiece, ...]) -> bool:
        piece = pieces[0]
        text = piece.summary if piece.type == "reasoning.summary" else piece.text
        if not text or piece.signature or len(pieces) > 1:
            return False
        if (piece.type, piece.index, piece.format, piece.id) != self._detail:
            return False
        self.blocks.reasoning(self._position, text)
        return True

    def take_event(self, event: Event) -> None:
        if is_filler(event):
            if event["data"] == DONE and self.draft.started:
                self._stop()
                self.draft.has_last_event = True
        elif is_error(event):
            raise openai_error(event)
        elif "choices" in event or (self.draft.started and "usage" in event):
            self._take_chunk(event, "delta")
        else:
            self.note_unknown(event)
            self.draft.keep(API, event if _KEPT_PARTS.isdisjoint(event) else {"event": event})

    def take_response(self, response: Event) -> None:
        if is_error(response):
            raise openai_error(response)
        if not response.get("choices"):
            self.check_own(without(response, ("choices", "object")))
            raise ProtocolError("the response has no choices")
        self._take_chunk(response, "message")
        self._stop()

    def take_end(self) -> None:
        if self.draft.stop_reason is not None:
            self._stop()

    def settle(self) -> None:
        if self._usage:
            self._count_tokens()

    def _take_chunk(self, chunk: Event, member: str) -> None:
        if not self.draft.started:
            self.draft.start(None)  # Ids vary within a stream, so they show nothing.
        self._id = self._id or chunk.get("id")
        self._name_model(if_kind(chunk.pop("model", None), str) or "")
        choices = take_optional(chunk, "choices", list) or ()
        for owner in (chunk.get("x_groq"), *choices, chunk):
            if type(owner) is dict and type(owner.get("usage")) is dict:
                self._note_usage(owner.pop("usage"))
        self._sources = if_kind(chunk.get("citations"), list) or self._sources
        self.draft.annotate(
            API, without_blanks(without(chunk, _DROPPED)) | without_blanks({"id": self._id})
        )
        for choice in choices:
            if as_object(choice, "a choice").get("index"):
                self.draft.keep(API, {"choice": choice})
            else:
                self._take_choice(choice, member)
        if self.draft.stopped:
            self._keep_usage()

    def _name_model(self, model: str) -> None:
        if model:
            self.name_model(model)
        origin = self.draft.origin
        # Bedrock's runtime gives gpt-oss's reasoning inside the text.
        known = (origin.model or "")[:_LONGEST_NAME]
        if origin.server == "bedrock" or "openai.gpt-oss" in f"{known} {model}":
            self._tag = "reasoning"

    def _take_choice(self, choice: dict[str, Any], member: str) -> None:
        # Perplexity sends the whole message so far beside each delta.
        message = take_optional(choice, "message", dict)
        delta = take_optional(choice, "delta", dict)
        if member == "message" or (delta is None and not self._count):
            delta = message or delta
        if delta:
            self._take_pieces(delta, is_whole=delta is message)
        reason = take_optional(choice, "finish_reason", str)
        native = choice.get("native_finish_reason")
        if choice.get("error") or reason in FAILURES or native in FAILURES:
            code = native if native in FAILURES else reason
            stated = {"code": code, "message": "the reply failed", "status_code": 500}
            raise openai_error({"error": choice.get("error") or stated})
        if reason:
            # A gateway may call any reply with a call a success. The reason behind it is right.
            behind = ENDINGS.get(native) if type(native) is str else None
            self._finish(_SETBACKS.get(behind, reason))
        logprobs = without_blanks(if_kind(choice.pop("logprobs", None), dict) or {})
        if logprobs:
            self.draft.keep(API, {"logprobs": logprobs})
        self.draft.annotate(API, without_blanks(without(choice, _DROPPED_FROM_CHOICE)))

    def _finish(self, reason: str) -> None:
        """Of several reasons, the first that is not a success stands."""
        earlier = self.draft.stop_reason
        if earlier is None or ENDINGS.get(earlier) in ("finished", "tool_calls"):
            if not self.draft.stopped:
                self.draft.pay_for(reason)
                self.draft.stop_reason = reason
            elif ENDINGS.get(reason) not in ("finished", "tool_calls"):
                self.draft.stop(reason, ENDINGS.get(reason, "failed"))

    def _take_pieces(self, delta: dict[str, Any], is_whole: bool) -> None:
        match delta.get("extra_content"):
            case {"google": {"thought": True}}:
                self._tag = "thought"
        signature = take_signature(delta)
        for block in (*take_reasoning(delta), *take_content(delta)):
            self._take_block(block)
        self._take_audio(take_optional(delta, "audio", dict) or {})
        for annotation in take_optional(delta, "annotations", list) or ():
            self.draft.pay_for(annotation)
            self._citations.append(read_citation(annotation, API))
        if signature and signature not in self._opaque:
            self._opaque.add(signature)
            self.blocks.sign(self._enter(_TEXT, Text("")), Text, signature)
            self._leave()
        pieces = take_optional(delta, "tool_calls", list) or []
        if any((legacy := take_optional(delta, "function_call", dict) or {}).values()):
            pieces.append({"index": 0, "function": legacy})
        for piece in pieces:
            self._take_call(as_object(piece, "a tool call"), is_whole)
        if own := if_kind(delta.get("provider_specific_fields"), dict):
            delta["provider_specific_fields"] = without_blanks(without(own, _MIRRORED))
        if rest := without_blanks(without(delta, _DROPPED_FROM_DELTA)):
            self.draft.keep(API, {"delta": rest})

    def _take_block(self, block: Block) -> None:
        if type(block) is Text and is_refusal(block):
            self._is_refusal = True
            self._add_text(_REFUSAL, block)
        elif type(block) is Text:
            self._add_text(
                _TEXT, self._without_tags(block) if self._may_be_tagged(block.text) else block
            )
        elif type(block) is Reasoning:
            self._take_thought(block)
        elif type(block) is not RedactedReasoning:
            self.blocks.stop(self._begin(block))
        elif block.data and block.data not in self._opaque:
            self._opaque.add(block.data)
            if type(self._field) is tuple:  # It closes the summary of the same reasoning.
                self._leave()
            self.blocks.stop(self._begin(block))

    def _add_text(self, field: str, block: Text) -> None:
        if block.text:
            self.blocks.text(self._enter(field, replace(block, text="")), block.text)

    def _may_be_tagged(self, text: str) -> bool:
        if self._tag is None:
            return False
        return self._is_in_tag or (text.startswith("<") and _TEXT not in self._positions)

    def _without_tags(self, block: Text) -> Text:
        """Take the reasoning out of a text that opens with it."""
        text, opening = block.text, f"<{self._tag}>"
        if text.startswith(opening):
            text, self._is_in_tag = text.removeprefix(opening), True
        if self._is_in_tag:
            thought, closing, text = text.partition(f"</{self._tag}>")
            self._take_thought(Reasoning(thought))
            self._is_in_tag = not closing
        return replace(block, text=text)

    def _take_thought(self, piece: Reasoning) -> None:
        marks = piece.extra.get(API, NO_EXTRA)
        name, index = marks.get("field", USUAL_FIELD), if_kind(marks.get("index"), int)
        kind = marks.get("type", "reasoning.text")
        field = (name, kind, index) if name in (DETAILS, "thinking_blocks") else Reasoning
        signature = piece.signature
        if not piece.text and (not signature or signature in self._opaque):
            return
        position = self._positions.get(field)
        if piece.text or position is None:
            position = self._enter(field, Reasoning("", None, piece.extra))
            self.blocks.reasoning(position, piece.text)
        start = self.blocks.start_of(position, Reasoning)
        known = start.extra.get(API, NO_EXTRA)
        if field is not Reasoning and not marks.keys() - {"mirror"} <= known.keys():
            # Its format may come late.
            self.blocks.amend_start(position, replace(start, extra={API: {**marks, **known}}))
        if signature:  # It covers only the text before it.
            self._opaque.add(signature)
            self.blocks.sign(position, Reasoning, signature)
            del self._positions[field]
            if self._field == field:
                self._leave()
        elif name == DETAILS:
            self._detail = (kind, index, marks.get("format"), marks.get("id"))

    def _take_audio(self, audio: dict[str, Any]) -> None:
        self._add_text(_TRANSCRIPT, Text(take_optional(audio, "transcript", str) or ""))
        if data := audio.pop("data", None):
            if _SOUND not in self._positions:  # It alternates with its transcript.
                self._positions[_SOUND] = self._count
                self.blocks.start(self._count, Media("audio", data=b""))
                self._count += 1
            self.blocks.data(self._positions[_SOUND], Media, as_blob(data, "audio.data"))
        self.draft.merge(API, "audio", {name: value for name, value in audio.items() if value})

    def _take_call(self, fields: dict[str, Any], is_whole: bool) -> None:
        index = if_kind(fields.get("index"), int) if fields.get("index") != -1 else None
        piece = take_call(fields)
        call = None if is_whole else self._calls.continued_by(index, piece.id, piece.name)
        if call is not None:
            self._calls.amend(call, piece)
        elif piece.id or piece.name or piece.arguments:
            reply = (if_kind(self._id, str) or "")[:_LONGEST_NAME]
            identifier = piece.id or made_up_id(reply, self._count, piece.name, piece.arguments)
            start = replace(piece, id=identifier, arguments="")
            call = self._calls.begin(self._begin(start), index, start)
        if call is not None:
            self._calls.add_input(call, piece.arguments)

    def _begin(self, block: Block) -> int:
        """Give the next index to a block, and show that the one before it has ended."""
        if self._count:
            self._cite()
            self.blocks.stop_if_whole(self._position)
        self._field, self._detail = None, ()
        self._position = self._count
        self._count += 1
        self.blocks.start(self._position, block)
        return self._position

    def _enter(self, field: object, start: Block) -> int:
        """The block that a field adds to, begun now if it has none."""
        if field not in self._positions:
            self._positions[field] = self._begin(start)
        self._field, self._detail = field, ()
        self._position = self._positions[field]
        return self._position

    def _leave(self) -> None:
        """What the last field carries next will be another block."""
        self._cite()
        self._positions.pop(self._field, None)
        self._field, self._detail = None, ()

    def _cite(self) -> None:
        """Citations may come before their text."""
        if _TEXT in self._positions:
            for citation in self._citations:
                self.blocks.cite(self._positions[_TEXT], citation)
            self._citations = []

    def _note_usage(self, usage: dict[str, Any]) -> None:
        if usage.get("prompt_tokens") or not self._usage:
            self._usage = usage

    def _count_tokens(self) -> dict[str, Any]:
        """Give the members that are no counts."""
        fields = dict(self._usage)
        usage = take_usage(fields, "prompt_tokens", "completion_tokens")
        if self.draft.origin.api != API and usage.reasoning_tokens:
            # Older releases can read a reply over InvokeModel, and they lack this count.
            fields["reasoning_tokens"] = usage.reasoning_tokens
            usage = replace(usage, reasoning_tokens=0)
        self.draft.usage = usage
        return fields

    def _keep_usage(self) -> None:
        if self._usage:
            self.draft.merge(API, "usage", without_blanks(self._count_tokens()))
            self._usage = {}

    def _stop(self) -> None:
        if self.draft.stopped:
            return
        reason = self.draft.stop_reason
        ending = "refused" if self._is_refusal else ENDINGS.get(reason or "stop", "failed")
        if not self._citations:  # Perplexity lists its sources beside the choices.
            urls = [{"url": url} for url in self._sources if type(url) is str]
            self._citations = [read_citation(url, API) for url in urls]
        if self._citations:
            self._enter(_TEXT, Text(""))
            self._cite()
        self._keep_usage()
        self._calls.finish(is_whole=ending in ("finished", "tool_calls"))
        self.draft.stop(reason, ending)


def recognises(event: Event) -> bool:
    """Older completion APIs have choices too, with text and no message."""
    match event:
        case {"choices": [{"delta": _} | {"message": _}, *_] | []}:
            return True
    return (if_kind(event.get("object"), str) or "").startswith("chat.completion")


STREAM = StreamFormat(
    title="OpenAI's Chat Completions",
    path="/v1/chat/completions",
    framing=SSE,
    event_reader=ChatEventReader,
    assembler=ChatAssembler,
    recognises=recognises,
)
