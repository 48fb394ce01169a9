"""Reading Responses' replies, whether they come as SSE, over a WebSocket or from the SDK.

Items are known by their `output_index`, as their ids can change. An item's `done` event overrules
its deltas, and the terminal event's copy of the output only fills gaps.
"""

from __future__ import annotations

from collections import deque
from typing import Any, Literal

from msgspec.structs import replace

from eventcodec._apis.chat.blocks import free_text_piece, read_citation
from eventcodec._apis.chat.errors import openai_error
from eventcodec._apis.chat.stream_in import ChatEventReader
from eventcodec._apis.chat.usage import take_usage
from eventcodec._apis.members import (
    as_count,
    as_object,
    if_kind,
    leftovers,
    take,
    take_optional,
    without,
    without_blanks,
    without_nulls,
)
from eventcodec._apis.request_in import made_up_id
from eventcodec._apis.responses.items import API, BETWEEN_PARTS, extra_of, kind_of, read_item
from eventcodec._apis.responses.request_in import ENDINGS, is_refusal
from eventcodec._apis.schemas import DeltaDecoder, Index, Schema
from eventcodec._apis.sse_events import is_error, is_filler
from eventcodec._apis.stream_in import Assembler, Event, Identify, StreamFormat
from eventcodec._builder.message_draft import MessageDraft
from eventcodec._framing.sse import SSE
from eventcodec.errors import ProtocolError, ServiceError, TruncatedStreamError, excerpt
from eventcodec.message import Native, Reasoning, Text, ToolCall

_TEXT = "response.output_text.delta"
_REFUSAL = "response.refusal.delta"
_SUMMARY = "response.reasoning_summary_text.delta"
_THOUGHT = "response.reasoning_text.delta"
_ARGUMENTS = "response.function_call_arguments.delta"
_FREE_TEXT = "response.custom_tool_call_input.delta"
# The kind of item that each kind of delta belongs to.
_OWNERS = {
    _TEXT: "message",
    _REFUSAL: "message",
    _SUMMARY: "reasoning",
    _THOUGHT: "reasoning",
    _ARGUMENTS: "function_call",
    _FREE_TEXT: "custom_tool_call",
}
_OPENINGS = ("response.created", "response.queued", "response.in_progress")
_TERMINALS = ("response.completed", "response.incomplete", "response.failed")
# A response repeats its request, which the history must not hold again with every reply.
_ECHOED = (
    *("object", "status", "instructions", "tools", "tool_choice", "parallel_tool_calls", "text"),
    *("reasoning", "temperature", "top_p", "top_logprobs", "truncation", "metadata", "prompt"),
    *("max_output_tokens", "max_tool_calls", "store", "background", "user", "safety_identifier"),
    *("prompt_cache_key", "prompt_cache_retention", "prompt_cache_options", "output_text"),
    *("frequency_penalty", "presence_penalty", "context_management"),
)


class Piece(Schema, kw_only=True):
    """The members are in the order in which OpenAI sends them, which is the quickest to decode."""

    type: Literal[
        "response.output_text.delta",
        "response.refusal.delta",
        "response.reasoning_summary_text.delta",
        "response.reasoning_text.delta",
        "response.function_call_arguments.delta",
        "response.custom_tool_call_input.delta",
    ]
    content_index: Index = 0
    delta: str
    item_id: str | None = None
    logprobs: tuple[()] | None = None
    obfuscation: str | None = None
    output_index: Index | None = None
    sequence_number: int | None = None
    summary_index: Index = 0
    stream_id: str | None = None


_PIECES = DeltaDecoder(Piece)


class ResponsesEventReader(ChatEventReader):
    def is_named_as_delta(self) -> bool:
        # A refusal is slow, so an event is tried only as what its name allows.
        return self.events.name_ends_with(b"delta") or not self.events.loose_name()


class Item:
    def __init__(self, kind: str, fields: dict[str, Any], index: int) -> None:
        self.kind = kind
        self.id: object = None
        self.fields = fields  # Of a message, as it was added.
        self.indexes = [index]  # Of its blocks. Only a message has several, one for each part.
        self.parts = 0  # How many have had a delta.
        self.last_kind: str | None = None  # Of the last delta, and its part's number.
        self.last_part = 0
        self.is_started = False  # Whether its first block has begun.
        self.is_done = False
        self.unconfirmed_call: str | None = None  # Its id, if no status says that it is whole.


class ResponsesAssembler(Assembler):
    def __init__(self, draft: MessageDraft, identify: Identify) -> None:
        Assembler.__init__(self, draft, identify)
        self._items: list[Item] = []
        self._at: dict[int, Item] = {}
        self._last_position = 0
        self._taken: set[int] = set()  # The indexes of blocks.
        self._next_index = 0
        self._further_parts = 0
        self._is_refusal = False

    def take_delta(self, payload: bytes) -> bool:
        piece: Piece | None = _PIECES.decode(payload, self.max_depth, self.max_size)
        if piece is None:
            return False
        self._piece(piece)
        return True

    def take_event(self, event: Event) -> None:
        kind = event.get("type")
        if is_error(event):
            raise openai_error(event)
        if type(kind) is not str or not kind.startswith("response."):
            if kind != "keepalive" and not is_filler(event):
                self.note_unknown(event)
                self.draft.keep(API, event)
        elif kind in _OWNERS:
            rest: dict[str, Any] = {}
            members = without(without_nulls(event), ("logprobs", "snapshot"))  # They come again.
            self._piece(_PIECES.convert(members, rest))
            if rest:
                self.draft.keep(API, {"output_index": event.get("output_index"), **rest})
        elif kind == "response.output_item.added":
            self._added(
                self._position_in(event, self._last_position + bool(self._items)),
                self._item_in(event),
            )
        elif kind == "response.output_item.done":
            self._done(self._position_in(event, self._last_position), self._item_in(event))
        elif kind == "response.output_text.annotation.added":
            self._annotate(self._position_in(event, self._last_position), event.get("annotation"))
        elif kind in _OPENINGS:
            self._open(take_optional(event, "response", dict) or {}, kind == _OPENINGS[0])
        elif kind in _TERMINALS:
            self._close(take(event, "response", dict), kind.removeprefix("response."))
        elif (
            "output_index" not in event and "item_id" not in event
        ):  # Those are an item's progress.
            self.draft.keep(API, event)

    def take_response(self, response: Event) -> None:
        if response.get("object") == "response.compaction":
            raise ProtocolError(
                "a compacted input is a history; give its output to parse_messages()"
            )
        if "output" not in response or type(response["output"]) is dict:
            if is_error(response):
                raise openai_error(response)
            self.check_own(without(response, ("object",)))
            take(response, "output", list)
        self._close(response, take_optional(response, "status", str) or "completed")

    def _position_in(self, event: Event, default: int) -> int:
        position = event.get("output_index")
        return default if position is None else as_count(position, "output_index")

    def _item_in(self, event: Event) -> dict[str, Any]:
        return as_object(self.as_json(event.get("item")), "item")

    def _open(self, response: dict[str, Any], is_first: bool) -> None:
        if not self.draft.started or (is_first and self._items):
            self.draft.start(response.get("id"))
        if model := if_kind(response.get("model"), str):
            self.name_model(model)
        self.draft.annotate(API, {"id": response.get("id")})  # It is what a caller resumes by.

    def _new_item(self, position: int, kind: str, fields: dict[str, Any]) -> Item:
        if self.draft.stopped:
            raise ProtocolError(f"item {position} arrived after the response ended")
        self.draft.pay_for(fields)
        self.draft.pay_for([position, kind, []])  # For its record, as it may never have a block.
        item = self._at[position] = Item(
            kind, fields, self._free_index(position + self._further_parts)
        )
        self._items.append(item)
        self._last_position = position
        return item

    def _free_index(self, wanted: int) -> int:
        index = self._next_index if wanted in self._taken else wanted
        self._taken.add(index)
        self._next_index = max(self._next_index, index + 1)
        return index

    def _index_of_part(self, item: Item, number: int) -> int:
        if number == len(item.indexes):
            self._further_parts += 1
            item.indexes.append(self._free_index(item.indexes[-1] + 1))
        return item.indexes[number]

    def _added(self, position: int, fields: dict[str, Any]) -> None:
        kind, earlier = kind_of(fields), self._at.get(position)
        if earlier is not None and earlier.kind == kind and earlier.id in (None, fields.get("id")):
            return  # A resumed stream may repeat it.
        item = self._new_item(
            position, kind, without(fields, ("content",)) if kind == "message" else {}
        )
        self._name(item, fields)
        if kind != "message":  # Only its first part shows whether it is a refusal.
            (block,) = read_item(fields)
            if type(block) is Reasoning:  # Its encrypted content is not yet whole.
                block = Reasoning("", None, leftovers(API, without_blanks({"id": item.id})))
            elif type(block) is ToolCall:
                block = self._identified(replace(block, arguments=""), item)
            item.is_started = self.blocks.start(item.indexes[0], block)

    def _name(self, item: Item, fields: dict[str, Any]) -> None:
        item.id = fields.get("id")
        self.draft.pay_for(item.id)  # An item with no content has no block to pay for it.

    def _identified(self, call: ToolCall, item: Item) -> ToolCall:
        return call if call.id else replace(call, id=made_up_id(item.indexes[0], call.name))

    def _piece(self, piece: Piece) -> None:
        kind, position = piece.type, piece.output_index
        item = self._at.get(self._last_position if position is None else position)
        part = piece.summary_index if kind == _SUMMARY else piece.content_index
        if item is None or item.last_kind != kind or item.last_part != part:
            item = self._begin_part(
                self._last_position if position is None else position, kind, part
            )
            if item is None:
                return
        owner = item.kind
        if owner == "message":
            self.blocks.text(item.indexes[-1], piece.delta)
        elif owner == "reasoning":
            self.blocks.reasoning(item.indexes[0], piece.delta)
        elif owner == "function_call":
            self.blocks.tool_input(item.indexes[0], piece.delta)
        else:
            self.blocks.tool_input(item.indexes[0], free_text_piece(piece.delta, False))

    def _begin_part(self, position: int, kind: str, part: int) -> Item | None:
        """The item that a delta adds to, or `None` if only its `done` event can place it."""
        owner = _OWNERS[kind]
        item = self._at.get(position) or self._new_item(position, owner, {})
        if item.is_done or item.kind != owner:
            return None
        if owner == "message":
            if item.parts:
                self.blocks.stop(item.indexes[-1])
            marks = {"refusal": True} if kind == _REFUSAL else {}
            self._is_refusal = self._is_refusal or kind == _REFUSAL  # It may never be done.
            start = Text("", (), extra_of(item.fields | marks))
            item.is_started = self.blocks.start(self._index_of_part(item, item.parts), start)
        elif owner == "reasoning":
            item.is_started = True
            self.blocks.reasoning(item.indexes[0], BETWEEN_PARTS if item.parts else "")
        elif not item.is_started:
            return None
        elif kind == _FREE_TEXT and not item.parts:
            self.blocks.tool_input(item.indexes[0], free_text_piece("", True))
        item.parts += 1
        item.last_kind, item.last_part = kind, part
        return item

    def _annotate(self, position: int, annotation: object) -> None:
        item = self._at.get(position)
        if item is not None and item.kind == "message" and item.parts and not item.is_done:
            self.blocks.cite(item.indexes[-1], read_citation(self.as_json(annotation), API))

    def _done(self, position: int, fields: dict[str, Any]) -> None:
        kind, item = kind_of(fields), self._at.get(position)
        if item is not None and item.is_done and item.id == fields.get("id") and item.kind == kind:
            return
        if item is None or item.is_done or item.kind != kind:
            item = self._new_item(position, kind, {})
        self._complete(item, fields)

    def _complete(self, item: Item, fields: dict[str, Any]) -> None:
        self._name(item, fields)
        item.is_done, item.last_kind = True, None
        is_cut = fields.get("status") == "incomplete"
        blocks = read_item(fields)
        for number, block in enumerate(blocks):
            if type(block) is ToolCall:
                block = self._identified(block, item)
                if is_cut:
                    self.draft.forbid(block.id)
                elif fields.get("status") != "completed":
                    item.unconfirmed_call = block.id
            self._is_refusal = self._is_refusal or is_refusal(block)
            index = self._index_of_part(item, number)
            if self.blocks.kind_at(index) not in (None, type(block)):
                self.blocks.abandon(index)
            self.blocks.replace(index, block)
        # An item with no content at all does not overrule its deltas.
        for index in item.indexes[len(blocks) :]:
            if blocks:
                self.blocks.abandon(index)

    def _close(self, response: dict[str, Any], status: str) -> None:
        if self.draft.stopped:
            if status == "failed":
                raise openai_error(response)
            return
        self._open(response, is_first=False)
        usage = if_kind(response.pop("usage", None), dict)
        if usage:
            self.draft.usage = take_usage(usage, "input_tokens", "output_tokens")
            self.draft.merge(API, "usage", without_blanks(usage))
        output = take_optional(response, "output", list) or ()
        self._fill_gaps([as_object(self.as_json(each), "an item") for each in output])
        if response.get("status") in ("failed", "cancelled", "incomplete") and status != "failed":
            status = response["status"]  # Some servers send these in `completed`.
        if status == "failed" or response.get("error"):
            raise openai_error({"error": response.get("error") or "the response failed"})
        if status == "cancelled":
            raise ServiceError(status, "the response was cancelled")
        if status not in ("completed", "incomplete"):
            raise TruncatedStreamError(f"the response is not finished: it is {excerpt(status)}")
        details = take_optional(response, "incomplete_details", dict) or {}
        reason = (status == "incomplete" and if_kind(details.get("reason"), str)) or status
        self._check_items(is_whole=status == "completed")
        self.draft.annotate(API, without_blanks(without(response, (*_ECHOED, "model"))))
        self.draft.is_streamed = True  # Each call says itself whether it is whole.
        self.draft.stop(reason, "refused" if self._is_refusal else ENDINGS.get(reason, "failed"))
        self.draft.has_last_event = True

    def _fill_gaps(self, output: list[dict[str, Any]]) -> None:
        """Match by position, or by kind and order where the copy has its items elsewhere."""
        is_aligned = len(self._at) == len(self._items) and all(
            position < len(output) and kind_of(output[position]) == item.kind
            for position, item in self._at.items()
        )
        queues: dict[str, deque[Item]] = {}
        for each in () if is_aligned else self._items:
            queues.setdefault(each.kind, deque()).append(each)
        spare = max(self._at, default=-1) + 1
        for position, fields in enumerate(output):
            kind = kind_of(fields)
            if is_aligned:
                item = self._at.get(position) or self._new_item(position, kind, {})
            elif queues.get(kind):
                item = queues[kind].popleft()
            else:
                item = self._new_item(spare, kind, {})
                spare += 1
            if not item.is_done:
                self._complete(item, fields)

    def _check_items(self, is_whole: bool) -> None:
        """An item that was never done has only what its deltas gave."""
        if self._at and len(self._at) <= max(self._at):
            raise ProtocolError("an item is missing from the stream, and from its last event")
        if not is_whole and self._items and (last := self._items[-1].unconfirmed_call):
            self.draft.forbid(last)  # Free text looks whole wherever it is cut.
        for item in self._items:
            if item.is_done or item.kind in ("message", "reasoning"):
                continue
            index = item.indexes[0]
            if not item.is_started:
                raise ProtocolError(f"the call at index {index} has neither a start nor an end")
            if self.blocks.kind_at(index) is Native:
                self.draft.keep_at(index, API, {"delta": "unfinished"})
            elif not (is_whole and item.parts):
                self.draft.forbid(self.blocks.start_of(index, ToolCall).id)


def _recognises(event: Event) -> bool:
    kind = event.get("type")
    return event.get("object") == "response" or (type(kind) is str and kind.startswith("response."))


STREAM = StreamFormat(
    title="OpenAI's Responses",
    path="/v1/responses",
    framing=SSE,
    event_reader=ResponsesEventReader,
    assembler=ResponsesAssembler,
    recognises=_recognises,
)
