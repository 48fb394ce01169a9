"""A message's blocks, captured by index.

An index normally holds one block, which starts, grows and stops. Gateways repeat, drop and
misplace the events that carry no content, so those events decide as little as they can:

- Text and reasoning need no start. Where a provider changes kind without changing index, each
  kind gets a block of its own, in the order of arrival.
- A start that repeats the last one of its kind is passed over. If that block may be over, the
  start is remembered, and further content begins another block.
- A stop only shows the block's end. Content that comes later still joins the block, which is then
  *resumed*. It stays open until the message stops, so no text is joined more than twice.
- An empty delta begins a block only as a *placeholder*, which gives way to any real one.

Where two readings would give different content, the call raises `ProtocolError`.
"""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from eventcodec.builder.deltas import (
    BlockEnd,
    BlockStart,
    ReasoningDelta,
    TextDelta,
    ToolInputDelta,
)
from eventcodec.builder.draft import Draft
from eventcodec.errors import LimitError, ProtocolError
from eventcodec.jsontext import measure_object, text_size, weigh
from eventcodec.limits import Limits
from eventcodec.message import (
    Block,
    Media,
    Reasoning,
    RedactedReasoning,
    Text,
    ToolCall,
    ToolResult,
)

_TEXT_DELTAS: dict[type, Any] = {
    Text: TextDelta,
    Reasoning: ReasoningDelta,
    ToolCall: ToolInputDelta,
}
_IMPLIED_SEEDS: dict[type, Block] = {
    Text: Text(""),
    Reasoning: Reasoning(""),
    RedactedReasoning: RedactedReasoning(b""),
}
_PIECE_OVERHEAD = 64


class Blocks:
    """The calls that an API's mapping makes for content. Deltas go to `deltas`, if it is set."""

    def __init__(self, limits: Limits) -> None:
        self.deltas: list[Any] | None = None
        self.muted = False  # Whether the text that now arrives has been shown before.
        self.implied_starts = False  # Whether the API sends no start for text and reasoning.
        self.sealed = False
        self._max_depth = limits.max_depth
        self._limits = limits
        self._room = limits.max_message_size
        self._blocks: list[Any] = []  # As last frozen, in the order of arrival. `None` is none.
        self._indexes: list[int] = []
        self._in_order = True
        self._at: dict[int, list[Draft]] = {}  # At each index, the latest draft of each kind.
        self._changed: list[Draft] = []
        self._current: Draft | None = None
        self._attempt = 0

    def admit(self, value: object) -> Any:
        """Count a value that will be kept against the limits, and give it back."""
        self._spend(weigh(value, self._max_depth))
        return value

    def admit_input(self, arguments: str) -> bool:
        """Whether a call's input is an object. Its values count, as its user will parse them."""
        size = measure_object(arguments, self._max_depth, self._room) if arguments else 0
        if size > 0:
            self._spend(size)
        return size >= 0

    def start(self, index: int, seed: Any) -> bool:
        """Begin an admitted block, unless this is a repeat. Its text becomes its first delta."""
        kind = type(seed)
        text = seed.text if kind is Text or kind is Reasoning else ""
        if text:
            seed = replace(seed, text="")
            self._room += text_size(text)  # It is counted again as a delta.
        elif kind is ToolCall:
            self._spend(text_size(seed.arguments))  # Escaped, it can be larger than its value.
        self._check_attempt(index, False)
        earlier = self._find(index, kind)
        if earlier is not None and not text and earlier.is_repeated_by(seed):
            if earlier.successor is not None or self._may_be_over(earlier):
                earlier.successor = seed
                self._current = None
            elif earlier.has_text():
                earlier.restarted = True
            return False
        if earlier is not None and earlier.is_open and self._may_go_on(earlier, seed, text):
            raise ProtocolError(f"block {index} started again before it stopped")
        draft = self._begin(index, seed)
        if text:
            self._append(draft, text)
        return True

    def text(self, index: int, text: str) -> None:
        if not text:
            self.mention(index, Text)
            return
        draft = self.draft(index, Text)
        if draft.displaces_input and not text.isspace():
            raise ProtocolError(f"text arrived at block {index} in place of a call's input")
        self._append(self._follow(draft) if draft.overtaken else draft, text)

    def reasoning(self, index: int, text: str) -> None:
        if not text:
            self.mention(index, Reasoning)
            return
        draft = self.draft(index, Reasoning)
        if draft.signature and self.implied_starts:
            draft = self._follow(draft)  # The signature covers only the text before it.
        elif not draft.is_open:
            if draft.signature or draft.seed.signature:
                raise ProtocolError(f"reasoning arrived after block {index} was signed and stopped")
            if draft.overtaken:
                draft = self._follow(draft)
        self._append(draft, text)

    def signature(self, index: int, signature: str, replaces: bool) -> None:
        if not signature:
            self.mention(index, Reasoning)
            return
        self._spend(text_size(signature) + _PIECE_OVERHEAD)
        earlier = self._find(index, Reasoning)
        if earlier is not None and not earlier.is_open and earlier.signature == [signature]:
            return
        if self._is_unclear_what_is_signed(index, earlier):
            raise ProtocolError(f"a signature at block {index} could belong to other reasoning")
        draft = self.draft(index, Reasoning)
        if replaces:
            draft.signature = [signature]
        else:
            draft.signature.append(signature)

    def tool_input(self, index: int, text: str) -> None:
        if text:
            self._append(self.draft(index, ToolCall), text)
        else:
            self.mention(index, ToolCall)

    def data(self, index: int, kind: type, data: bytes) -> None:
        """Add bytes to redacted reasoning or to media."""
        if not data:
            self.mention(index, kind)
            return
        self._spend(len(data))
        draft = self.draft(index, kind)
        if kind is RedactedReasoning:
            if draft.overtaken:
                draft = self._follow(draft)
            elif (
                draft.data is not None and not draft.is_open
            ):  # A second block, or the rest of the first?
                raise ProtocolError(f"redacted reasoning arrived after block {index} stopped")
        draft.write(data)

    def item(self, index: int, kind: type, item: object) -> None:
        """Add an admitted citation to a text, block to a result, or members to a `Native`."""
        self.draft(index, kind).items.append(item)

    def mention(self, index: int, kind: type) -> None:
        """Hear of a block with nothing in it, which is kept if nothing else takes its index."""
        if self.sealed and index in self._at:
            return
        if self.latest(index) is None and self._find(index, kind) is None:
            self.draft(index, kind)

    def keep(self, index: int, api: str, part: object) -> bool:
        """Keep an admitted value with the latest block at `index`, if that can still change."""
        drafts = self._at.get(index)
        if not drafts or self.sealed:
            return False
        draft = drafts[-1]
        if draft.abandoned:
            return False
        self._touch(draft).unmapped.setdefault(api, []).append(part)
        return True

    def latest(self, index: int) -> Draft | None:
        """The block that began last at `index`, unless it is a placeholder or was abandoned."""
        drafts = self._at.get(index)
        if not drafts:
            return None
        draft = drafts[-1]
        return None if draft.abandoned or draft.is_placeholder() else draft

    def has_seen(self, index: int) -> bool:
        return index in self._at

    def shares_indexes(self) -> bool:
        return len(self._at) < len(self._blocks)

    def sole_index(self) -> int:
        """The index for an event that has none, as where a server leaves zeros out."""
        if len(self._at) > (0 in self._at):
            raise ProtocolError("an event has no block index, and could belong to several blocks")
        return 0

    def stop(self, index: int) -> None:
        for draft in self._at.get(index, ()):
            if draft.is_open and not draft.resumed:
                self._end(draft)

    def abandon(self, index: int) -> list[Block]:
        """Give the unfinished blocks at `index`, or else the latest, instead of keeping them."""
        drafts: list[Draft] = []
        for draft in self._at[index]:
            if draft.is_open or (not drafts and draft is self.latest(index)):
                drafts.append(draft)
        if drafts and self.sealed:
            raise ProtocolError(f"block {index} was given up after the message stopped")
        return [self._drop(draft) for draft in drafts]

    def doubt(self) -> None:
        """The message's start came again, so what follows may be a second attempt at it."""
        self._attempt += 1
        self._current = None

    def seal(self) -> list[Block]:
        """Refuse any more content. Stop the blocks that are still open, and give them."""
        self.sealed = True
        self._current = None
        unfinished = []
        for index in self._at if self._in_order else sorted(self._at):
            for draft in self._at[index]:
                if draft.is_open:
                    unfinished.append(self._end(draft))
        return unfinished

    def content(self) -> tuple[Block, ...]:
        """All blocks so far, in index order. Only those that changed are joined again."""
        for draft in self._changed:
            if draft.changed:
                draft.changed = False
                self._blocks[draft.position] = draft.freeze()
        self._changed = []
        self._current = None
        blocks = self._blocks
        if self._in_order:
            return tuple(blocks)
        order = sorted(range(len(blocks)), key=self._indexes.__getitem__)
        return tuple([blocks[position] for position in order if blocks[position] is not None])

    def draft(self, index: int, kind: type) -> Draft:
        """The block of this kind that content at `index` joins, begun now if it needs no start."""
        draft = self._current
        if draft is not None and draft.kind is kind and draft.index == index:
            return draft
        self._check_unsealed(index)
        self._check_attempt(index, not self.implied_starts)
        draft = self._find(index, kind)
        if draft is None:
            if kind not in _IMPLIED_SEEDS:
                raise ProtocolError(
                    f"a delta for block {index} has no open {kind.__name__} to join"
                )
            return self._begin(index, _IMPLIED_SEEDS[kind])
        if draft.successor is not None:
            return self._begin(index, draft.successor)
        if draft.abandoned:
            raise ProtocolError(f"a delta arrived after block {index} was given up")
        self._current = draft
        return self._touch(draft)

    def _find(self, index: int, kind: type) -> Draft | None:
        for draft in self._at.get(index, ()):
            if draft.kind is kind:
                return draft
        return None

    def _is_unclear_what_is_signed(self, index: int, earlier: Draft | None) -> bool:
        if earlier is None:  # An API with starts gives each signature's block an index of its own.
            return not self.implied_starts and self.latest(index) is not None
        if earlier.successor is not None:
            return earlier.is_open  # A start came again, but no stop.
        if earlier.restarted or earlier.resumed:
            return True  # Its text may be that of two blocks.
        return not earlier.is_open and bool(earlier.signature or earlier.seed.signature)

    def _has_whole_input(self, draft: Draft) -> bool:
        call: Any = draft.freeze()
        return measure_object(call.arguments, self._max_depth, self._room) >= 0

    def _may_be_over(self, draft: Draft) -> bool:
        """Whether a repeat of its start could be the start of another block."""
        if draft.abandoned:
            return True
        if draft.kind is ToolCall:
            return not (draft.is_open or draft.restarted) and self._has_whole_input(draft)
        return not draft.is_open or draft.overtaken or len(draft.signature) > 0

    def _may_go_on(self, earlier: Draft, seed: Any, text: str) -> bool:
        """Whether what follows another start of its kind could still be meant for `earlier`."""
        if earlier.kind is ToolCall:
            return earlier.seed.id == seed.id or not self._has_whole_input(earlier)
        return earlier.kind in (Media, ToolResult) or (text != "" and not earlier.is_empty())

    def _check_unsealed(self, index: int) -> None:
        if self.sealed:
            raise ProtocolError(f"block {index} arrived after the message stopped")

    def _check_attempt(self, index: int, continues: bool) -> None:
        """Refuse what may be a second attempt at a block. One would not `continue` an open one."""
        if not self._attempt:
            return
        for draft in self._at.get(index, ()):
            if draft.is_empty() and draft.seed == _IMPLIED_SEEDS.get(draft.kind):
                draft.attempt = self._attempt
            elif draft.attempt < self._attempt and not (continues and draft.is_open):
                raise ProtocolError(
                    f"the message started again, and block {index} may be arriving twice",
                    retryable=True,
                )

    def _follow(self, draft: Draft) -> Draft:
        """Begin another block of this one's kind at its index."""
        return self._begin(draft.index, _IMPLIED_SEEDS[draft.kind])

    def _touch(self, draft: Draft) -> Draft:
        if not draft.changed:
            draft.changed = True
            self._changed.append(draft)
        return draft

    def _begin(self, index: int, seed: Any) -> Draft:
        self._check_unsealed(index)
        siblings = []
        for sibling in self._at.get(index, ()):
            if sibling.is_placeholder():
                self._drop(sibling)
            elif sibling.kind is not type(seed):
                sibling.overtaken = True
                siblings.append(sibling)
            elif sibling.is_open:
                self._end(sibling)
        if len(self._blocks) >= self._limits.max_blocks:
            raise LimitError(f"the message has more than {len(self._blocks)} blocks (max_blocks)")
        if self._indexes and index < self._indexes[-1]:
            self._in_order = False
        draft = Draft(index, len(self._blocks), seed)
        draft.implied = seed is _IMPLIED_SEEDS.get(draft.kind)
        draft.attempt = self._attempt
        self._blocks.append(None)
        self._indexes.append(index)
        if draft.implied and siblings:
            sibling = siblings[-1]
            if sibling.kind is ToolCall and sibling.is_open and not sibling.seed.arguments:
                draft.displaces_input = sibling.is_empty()
        siblings.append(draft)
        self._at[index] = siblings
        self._show_start(draft)
        self._current = draft
        return self._touch(draft)

    def _append(self, draft: Draft, text: str) -> None:
        self._spend(draft.growth(text))
        if not draft.is_open:
            self._resume(draft)
        shown = draft.append(text)
        if self.deltas is not None and shown and not self.muted:
            self.deltas.append(_TEXT_DELTAS[draft.kind](draft.index, shown))

    def _resume(self, draft: Draft) -> None:
        draft.is_open = draft.resumed = True
        self._show_start(draft)

    def _show_start(self, draft: Draft) -> None:
        if self.deltas is not None:
            seed = draft.seed
            if draft.kind is ToolCall:  # Its input is shown at its end, unless deltas replace it.
                seed = replace(seed, arguments="", runnable=False)
            self.deltas.append(BlockStart(draft.index, seed, draft.resumed))

    def _end(self, draft: Draft) -> Block:
        block = self._blocks[draft.position] = draft.freeze()
        draft.is_open = draft.changed = False
        if self._changed and self._changed[-1] is draft:
            self._changed.pop()
        self._current = None
        if self.deltas is not None:
            unshown = draft.half_pair
            if type(block) is ToolCall and not draft.has_text():
                unshown = block.arguments
            if unshown:
                self.deltas.append(_TEXT_DELTAS[draft.kind](draft.index, unshown))
            self.deltas.append(BlockEnd(draft.index, block, draft.abandoned))
        return block

    def _drop(self, draft: Draft) -> Block:
        if not draft.is_open:
            self._resume(draft)
        draft.abandoned = True
        block = self._end(draft)
        if draft.position == len(self._blocks) - 1:
            del self._blocks[-1], self._indexes[-1]
        else:
            self._blocks[draft.position] = None
            self._in_order = False
        return block

    def _spend(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            limit = self._limits.max_message_size
            raise LimitError(f"the message is larger than {limit} (max_message_size)")
