"""Deltas in any order, as blocks that open, grow and close in an order that the target allows.

Each of the source's blocks has a *lane*. Lanes queue for the output, and only the first writes; the
text of the others waits. A lane gives way as soon as that is safe:

- Text gives way to any other kind of block. If it then goes on, that is a new block.
- A call does once its input is whole, as its input cannot be split.
- Reasoning does at once, unless its signature has yet to come and must be sent on it.

A block that has ended stays open until another needs the output, since it may be resumed, or the
final message may know more of it.
"""

from __future__ import annotations

from collections import deque
from typing import Any

from msgspec.structs import replace

from eventcodec._apis.envelopes import Template
from eventcodec._apis.stream_out import ReplyWriter
from eventcodec._builder.block_draft import text_of
from eventcodec._builder.deltas import (
    BlockEnd,
    BlockStart,
    ReasoningDelta,
    TextDelta,
    ToolInputDelta,
)
from eventcodec._jsontext import is_well_formed, mend_surrogates
from eventcodec._streaming.carriage import Carriage
from eventcodec.errors import ArgumentError, excerpt
from eventcodec.limits import DEPTH_CEILING
from eventcodec.message import Block, Reasoning, Text, ToolCall, is_json_object

_KINDS: dict[type, type] = {TextDelta: Text, ReasoningDelta: Reasoning, ToolInputDelta: ToolCall}
_DELTAS = {kind: delta for delta, kind in _KINDS.items()}
_UNSTARTED: dict[type, Block] = {Text: Text(""), Reasoning: Reasoning("")}
_CLOSED = -1


class Lane:
    """One block of the source, on its way out."""

    def __init__(self, index: int, kind: type, block: Block | None) -> None:
        self.index = index
        self.kind = kind
        self.delta_kind: Any = _DELTAS.get(kind)
        self.block: Any = block  # As it was last known.
        self.has_ended = False
        self.is_abandoned = False
        self.is_cut = False  # Whether it closed as a call that the client must not take for whole.
        self.is_queued = False
        self.has_whole_input: bool | None = None  # Looked at once, when another lane first waits.
        self.waiting: list[str] = []
        self.place = _CLOSED  # Its index in the output, while it is open.
        self.opened: Any = None  # The block that the client saw begin.
        self.template: Template | None = None
        self.pieces: list[str] = []  # Sent since it opened.
        self.earlier: list[str] = []  # The text of each time that it has closed.
        self.returned: Any = None  # What the client will send back for it.

    def sent(self) -> str:
        return _joined(self.earlier + self.pieces)

    def has_sent_citations(self) -> bool:
        return type(self.returned) is Text and bool(self.returned.citations)

    def is_client_call(self) -> bool:
        return self.kind is ToolCall and not (self.block is not None and self.block.server)


def _joined(pieces: list[str]) -> str:
    text = "".join(pieces)
    return text if is_well_formed(text) else mend_surrogates(text, "surrogatepass")


class Ordering:
    def __init__(self, writer: ReplyWriter, carriage: Carriage) -> None:
        self.lanes: list[Lane] = []
        self.shown: list[Any] = []  # The output's blocks, as each was opened and then closed.
        self.shown_lanes: list[Lane] = []
        self._writer = writer
        self._carriage = carriage
        self._events = writer.events
        self._latest: dict[tuple[int, type], Lane] = {}
        self._queue: deque[Lane] = deque()
        self._live: Lane | None = None  # The last to write text, while it is open.
        self._is_final = False

    def take(self, delta: Any) -> None:
        lane, kind = self._live, type(delta)
        if lane is not None and kind is lane.delta_kind and delta.index == lane.index:
            self._send(lane, delta.text)
            return
        if kind in _KINDS:
            lane = self._lane_at(delta.index, _KINDS[kind])
            lane.waiting.append(delta.text)
        elif kind is BlockStart:
            lane = self._start(delta)
            if lane.kind is Text:  # It may stay empty, and must keep no other waiting.
                return
        elif kind is BlockEnd:
            lane = self._lane_at(delta.index, type(delta.block))
            lane.is_abandoned = delta.abandoned
            self._end(lane, delta.block)
        else:
            raise ArgumentError(f"encode takes a delta, not {excerpt(delta)}")
        self._enqueue(lane)
        self._advance()

    def finish(self, content: tuple[Block, ...]) -> list[Lane]:
        """Write all that is left of the final content, and give the lane of each block."""
        unmatched: dict[type, deque[Lane]] = {}
        for lane in sorted(self.lanes, key=_index_of):
            if not lane.is_abandoned:
                unmatched.setdefault(lane.kind, deque()).append(lane)
        matched = []
        for block in content:
            candidates = unmatched.get(type(block))
            lane = candidates.popleft() if candidates else self._add_lane(-1, type(block), block)
            self._end(lane, block)
            self._enqueue(lane)
            matched.append(lane)
        for candidates in unmatched.values():
            for lane in candidates:
                lane.is_abandoned = True
                self._enqueue(lane)
        self._is_final = True
        self._advance()
        return matched

    def append(self, block: Reasoning) -> None:
        """Write a block of our own, after all the others."""
        self._writer.open(len(self.shown), Reasoning(""))
        self._writer.close(len(self.shown), block, False)
        self.shown.append(block)

    # What the deltas say.

    def _add_lane(self, index: int, kind: type, block: Block | None) -> Lane:
        lane = self._latest[index, kind] = Lane(index, kind, block)
        self.lanes.append(lane)
        self._live = None
        return lane

    def _lane_at(self, index: int, kind: type) -> Lane:
        return self._latest.get((index, kind)) or self._add_lane(index, kind, _UNSTARTED.get(kind))

    def _start(self, start: BlockStart) -> Lane:
        if not start.resumed:
            return self._add_lane(start.index, type(start.block), start.block)
        lane = self._lane_at(start.index, type(start.block))
        lane.has_ended = False
        return lane

    def _end(self, lane: Lane, block: Block) -> None:
        """Take a block's whole form, which overrules its deltas as far as they are unsent."""
        lane.block = block
        lane.has_ended = True
        lane.has_whole_input = None
        text, sent = text_of(block), lane.sent()
        lane.waiting = [text[len(sent) :]] if text != sent and text.startswith(sent) else []

    # Whose turn it is.

    def _enqueue(self, lane: Lane) -> None:
        if lane.place != _CLOSED:
            self._flush(lane)
        elif lane.opened is not None and (lane.kind is ToolCall or not lane.waiting):
            return
        if not lane.is_queued:
            lane.is_queued = True
            self._queue.append(lane)

    def _advance(self) -> None:
        queue = self._queue
        while queue:
            lane = queue[0]
            if lane.place == _CLOSED and self._may_open(lane):
                self._open(lane)
            if self._is_final or self._is_settled(lane):
                self._close(lane)
            elif len(queue) == 1:
                return
            elif self._gives_way(lane, queue[1]):
                self._close(lane)
            else:
                return
            queue.popleft()
            lane.is_queued = False

    def _may_open(self, lane: Lane) -> bool:
        if lane.is_abandoned or lane.block is None:
            return False
        if lane.kind is Text or lane.kind is Reasoning:
            return bool(lane.waiting) or (lane.has_ended and self._carriage.shows(lane.block))
        if lane.is_client_call() and self._writer.holds_calls:
            return self._is_final and self._writer.can_run(lane.block)
        is_known = lane.has_ended or (lane.kind is ToolCall and bool(lane.block.name))
        return is_known and self._carriage.shows(lane.block)

    def _is_settled(self, lane: Lane) -> bool:
        """Whether there is nothing more to learn of it."""
        if lane.is_abandoned:
            return True
        if not lane.has_ended or lane.kind is Text or lane.is_client_call():
            return False
        return lane.kind is not Reasoning or bool(lane.block.signature)

    def _gives_way(self, lane: Lane, follower: Lane) -> bool:
        if lane.is_client_call():
            if lane.place != _CLOSED and lane.has_whole_input is None:
                text = lane.sent()
                is_over = lane.has_ended or bool(text)
                lane.has_whole_input = is_over and is_json_object(text, DEPTH_CEILING)
            return bool(lane.has_whole_input)
        if lane.has_ended:
            return True
        if lane.kind is Text:
            return follower.kind is not Text
        return lane.kind is Reasoning and not self._carriage.awaits_signature(lane.block)

    # What the writer is told.

    def _open(self, lane: Lane) -> None:
        lane.place = len(self.shown)
        lane.opened = self._carriage.opening(lane.block)
        self.shown.append(lane.opened)
        self.shown_lanes.append(lane)
        lane.template = self._writer.open(lane.place, lane.opened)
        self._flush(lane)

    def _flush(self, lane: Lane) -> None:
        if lane.waiting:
            text = "".join(lane.waiting)
            lane.waiting = []
            self._live = lane
            self._send(lane, text)

    def _send(self, lane: Lane, text: str) -> None:
        lane.pieces.append(text)
        if lane.template is not None:
            self._events.append(lane.template.fill(text))

    def _close(self, lane: Lane) -> None:
        if lane.place == _CLOSED:
            return
        writer = self._writer
        may_retract = writer.retracts and self._carriage.is_own_spelling
        if lane.is_abandoned and may_retract and lane.place == len(self.shown) - 1:
            writer.retract(lane.place)
            del self.shown[-1], self.shown_lanes[-1]
        else:
            text = _joined(lane.pieces)
            shown, returned = self._carriage.closing(_as_sent(lane, text), lane.opened, text)
            lane.is_cut = lane.is_client_call() and (
                lane.is_abandoned or (self._is_final and not writer.can_run(lane.block))
            )
            writer.close(lane.place, shown, lane.is_cut)
            self.shown[lane.place] = shown
            if not lane.has_sent_citations():
                lane.returned = returned
            lane.earlier.append(text)
        lane.pieces = []
        lane.place = _CLOSED
        self._live = None


def _index_of(lane: Lane) -> int:
    return lane.index


def _as_sent(lane: Lane, text: str) -> Any:
    """The block that a lane closes as. A part of a block has none of the whole's state."""
    block = lane.block
    if lane.kind is ToolCall:
        return replace(block, id=lane.opened.id, name=lane.opened.name)
    if lane.delta_kind is None or (lane.has_ended and not (lane.earlier or lane.is_abandoned)):
        return block
    part = replace(block, text=text, signature=None)
    return replace(part, citations=()) if lane.has_sent_citations() else part
