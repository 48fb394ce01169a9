"""A message's blocks in order, and the deltas that show each change to them.

    begin ──> open ── end ──> ended ── append ──> open again ("resumed")
                └─────────────┴─────── drop ────> abandoned, and out of the content

Every move between these states is made here. Which block a piece belongs to is for `blocks`.
"""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from eventcodec._builder.allowance import Allowance
from eventcodec._builder.block_draft import BlockDraft, text_of
from eventcodec._builder.deltas import (
    BlockEnd,
    BlockStart,
    Delta,
    ReasoningDelta,
    TextDelta,
    ToolInputDelta,
)
from eventcodec._jsontext import text_size
from eventcodec.errors import LimitError
from eventcodec.message import Block, Text, ToolCall


class BlockList:
    def __init__(self, allowance: Allowance, max_blocks: int, shows_deltas: bool) -> None:
        self.muted = False  # Whether the text that now arrives has been shown before.
        self._allowance = allowance
        self._max_blocks = max_blocks
        self._shows_deltas = shows_deltas
        self._deltas: list[Delta] = []
        self._blocks: list[Any] = []  # As last frozen, in the order of arrival. `None` is none.
        self._indexes: list[int] = []
        self._in_order = True
        self._changed: list[BlockDraft] = []

    def size(self) -> int:
        return len(self._blocks)

    def begin(self, index: int, seed: Block) -> BlockDraft:
        if len(self._blocks) >= self._max_blocks:
            raise LimitError(f"the message has more than {len(self._blocks)} blocks (max_blocks)")
        if self._indexes and index < self._indexes[-1]:
            self._in_order = False
        draft = BlockDraft(index, len(self._blocks), seed)
        self._blocks.append(None)
        self._indexes.append(index)
        self._show_start(draft)
        return self.touch(draft)

    def touch(self, draft: BlockDraft) -> BlockDraft:
        """Note that a draft is about to change, so that it is frozen again."""
        if not draft.changed:
            draft.changed = True
            self._changed.append(draft)
        return draft

    def append(self, draft: BlockDraft, text: str) -> None:
        self._allowance.spend(draft.growth(text))
        if not draft.is_open:
            self._resume(draft)
        shown = draft.append(text)
        if self._shows_deltas and shown and not self.muted:
            self._deltas.append(_text_delta(draft, shown))

    def end(self, draft: BlockDraft) -> Block:
        block = self._blocks[draft.position] = draft.freeze()
        draft.is_open = draft.changed = False
        if self._changed and self._changed[-1] is draft:
            self._changed.pop()
        if self._shows_deltas:
            is_all_in_start = draft.kind is ToolCall and not draft.has_text()
            self._show_text(draft, text_of(block) if is_all_in_start else draft.half_pair)
            self._deltas.append(BlockEnd(draft.index, block, draft.abandoned))
        return block

    def end_as(self, draft: BlockDraft, final: Block) -> None:
        """End a draft as `final`, whatever it held. Text that only adds to it is shown."""
        held = text_of(draft.freeze())
        shown = held.removesuffix(draft.half_pair) if draft.has_text() else ""
        self._allowance.spend(-text_size(held))
        self._allowance.spend_on_block(final)
        if not draft.is_open:
            shown = held
            self._resume(draft)
        draft.become(final)
        if self._shows_deltas and text_of(final).startswith(shown):
            self._show_text(draft, text_of(final)[len(shown) :])
        self.end(draft)

    def drop(self, draft: BlockDraft) -> Block:
        if not draft.is_open:
            self._resume(draft)
        draft.abandoned = True
        block = self.end(draft)
        if draft.position == len(self._blocks) - 1:
            del self._blocks[-1], self._indexes[-1]
        else:
            self._blocks[draft.position] = None
            self._in_order = False
        return block

    def freeze(self) -> tuple[Block, ...]:
        """All blocks so far, in index order. Only those that changed are joined again."""
        for draft in self._changed:
            if draft.changed:
                draft.changed = False
                self._blocks[draft.position] = draft.freeze()
        self._changed = []
        blocks = self._blocks
        if self._in_order:
            return tuple(blocks)
        order = sorted(range(len(blocks)), key=self._indexes.__getitem__)
        return tuple([blocks[position] for position in order if blocks[position] is not None])

    def take_deltas(self) -> list[Delta]:
        deltas, self._deltas = self._deltas, []
        return deltas

    def _resume(self, draft: BlockDraft) -> None:
        draft.is_open = draft.resumed = True
        self._show_start(draft)

    def _show_start(self, draft: BlockDraft) -> None:
        if self._shows_deltas:
            seed = draft.seed
            if draft.kind is ToolCall:  # Its input is shown at its end, unless deltas replace it.
                seed = replace(seed, arguments="", runnable=False)
            self._deltas.append(BlockStart(draft.index, seed, draft.resumed))

    def _show_text(self, draft: BlockDraft, text: str) -> None:
        if text:
            self._deltas.append(_text_delta(draft, text))


def _text_delta(draft: BlockDraft, text: str) -> Delta:
    if draft.kind is Text:
        return TextDelta(draft.index, text)
    return (ToolInputDelta if draft.kind is ToolCall else ReasoningDelta)(draft.index, text)
