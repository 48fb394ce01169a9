"""A message's blocks, captured by index.

An index normally holds one block. Where a provider changes kind without changing index, each
kind gets a block of its own, in the order of arrival, so nothing is dropped or merged.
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
from eventcodec.jsontext import weigh
from eventcodec.limits import Limits
from eventcodec.message import Block, Native, Reasoning, RedactedReasoning, Text, ToolCall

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
_PIECE_OVERHEAD = 8


class Blocks:
    """The calls that an API's mapping makes for content. Deltas go to `deltas`, if it is set."""

    def __init__(self, limits: Limits) -> None:
        self.deltas: list[Any] | None = None
        self.implied_starts = False  # Whether text and reasoning may begin with a delta.
        self.sealed = False
        self._max_depth = limits.max_depth
        self._limits = limits
        self._room = limits.max_message_size
        self._blocks: list[Any] = []  # In the order of arrival; `None` where one was abandoned.
        self._indexes: list[int] = []
        self._in_order = True
        self._seen: set[int] = set()
        self._open: dict[int, list[Draft]] = {}
        self._changed: list[Draft] = []
        self._current: Draft | None = None

    def admit(self, value: object) -> Any:
        """Count a value that will be kept against the limits, and give it back."""
        self._spend(weigh(value, self._max_depth))
        return value

    def start(self, index: int, seed: Block) -> None:
        """Begin a block. Any text that it starts with is delivered as its first delta."""
        for draft in self._open.get(index, ()):
            if not (
                self.implied_starts
                and draft.kind in _IMPLIED_SEEDS
                and type(seed) not in _IMPLIED_SEEDS
            ):
                raise ProtocolError(f"block {index} started again before it stopped")
        if (type(seed) is Text or type(seed) is Reasoning) and seed.text:
            self._append(self._begin(index, replace(seed, text="")), seed.text)
        else:
            self._begin(index, seed)

    def text(self, index: int, text: str) -> None:
        self._spend(len(text))
        draft = self.draft(index, Text)
        self._append(self._follow(draft) if draft.overtaken and text else draft, text)

    def reasoning(self, index: int, text: str) -> None:
        self._spend(len(text))
        draft = self.draft(index, Reasoning)
        if draft.signature and text and self.implied_starts:
            # The signature covers the text before it, so more text is another block.
            draft = self._follow(draft)
        self._append(draft, text)

    def signature(self, index: int, signature: str, replaces: bool) -> None:
        self._spend(len(signature) + _PIECE_OVERHEAD)
        if index in self._seen and index not in self._open:
            raise ProtocolError(f"a signature arrived after block {index} stopped")
        draft = self.draft(index, Reasoning)
        if signature and replaces:
            draft.signature = [signature]
        elif signature:
            draft.signature.append(signature)

    def tool_input(self, index: int, text: str) -> None:
        self._spend(len(text))
        self._append(self.draft(index, ToolCall), text)

    def data(self, index: int, kind: type, data: bytes) -> None:
        """Add bytes to redacted reasoning or to media."""
        self._spend(len(data))
        draft = self.draft(index, kind)
        if draft.overtaken and data and kind is RedactedReasoning:
            draft = self._follow(draft)
        draft.data.extend(data)

    def item(self, index: int, kind: type, item: object) -> None:
        """Add an admitted citation to a text, block to a result, or members to a `Native`."""
        self.draft(index, kind).items.append(item)

    def is_native(self, index: int) -> bool:
        """Whether the latest open block at `index` is of a kind that has no type here."""
        draft = self._current
        if draft is None or draft.index != index:
            return index in self._open and self._latest(index).kind is Native
        return draft.kind is Native

    def keep(self, index: int, api: str, part: object) -> bool:
        """Keep an admitted value with the latest open block at `index`, if there is one."""
        if index not in self._open:
            return False
        self._latest(index).unmapped.setdefault(api, []).append(part)
        return True

    def has_seen(self, index: int) -> bool:
        return index in self._seen

    def stop(self, index: int) -> None:
        for draft in self._open.pop(index, ()):
            self._end(draft, False)

    def abandon(self, index: int) -> list[Block]:
        """Stop the block at `index`, and give it instead of keeping it."""
        return [self._end(draft, True) for draft in self._open.pop(index, ())]

    def seal(self) -> list[Block]:
        """Refuse any more blocks. Stop those that are still open, and give them."""
        self.sealed = True
        return [
            self._end(draft, False) for at in sorted(self._open) for draft in self._open.pop(at)
        ]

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
        """The open block of this kind at `index`, begun now if the API implies its start."""
        draft = self._current
        if draft is not None and draft.kind is kind and draft.index == index:
            return draft
        for draft in self._open.get(index, ()):
            if draft.kind is kind:
                return self._touch(draft)
        if self.implied_starts and kind in _IMPLIED_SEEDS:
            return self._begin(index, _IMPLIED_SEEDS[kind])
        raise ProtocolError(f"a delta for block {index} has no open {kind.__name__} to join")

    def _follow(self, draft: Draft) -> Draft:
        """End a block, and begin another of its kind at its index."""
        self._open[draft.index].remove(draft)
        self._end(draft, False)
        return self._begin(draft.index, _IMPLIED_SEEDS[draft.kind])

    def _latest(self, index: int) -> Draft:
        return self._touch(self._open[index][-1])

    def _touch(self, draft: Draft) -> Draft:
        if not draft.changed:
            draft.changed = True
            self._changed.append(draft)
        self._current = draft
        return draft

    def _begin(self, index: int, seed: Any) -> Draft:
        if self.sealed:
            raise ProtocolError(f"block {index} arrived after the message stopped")
        if len(self._blocks) >= self._limits.max_blocks:
            raise LimitError(f"the message has more than {len(self._blocks)} blocks (max_blocks)")
        if self._indexes and index < self._indexes[-1]:
            self._in_order = False
        if type(seed) is ToolCall and seed.runnable:
            seed = replace(seed, runnable=False)
        draft = Draft(index, len(self._blocks), seed)
        self._blocks.append(seed)
        self._indexes.append(index)
        self._seen.add(index)
        siblings = self._open.setdefault(index, [])
        for sibling in siblings:
            sibling.overtaken = True
        siblings.append(draft)
        if self.deltas is not None:
            self.deltas.append(BlockStart(index, seed))
        return self._touch(draft)

    def _append(self, draft: Draft, text: str) -> None:
        shown = draft.append(text)
        if self.deltas is not None and shown:
            self.deltas.append(_TEXT_DELTAS[draft.kind](draft.index, shown))

    def _end(self, draft: Draft, abandoned: bool) -> Block:
        block = draft.freeze()
        if not abandoned:
            self._blocks[draft.position] = block
        elif draft.position == len(self._blocks) - 1:
            del self._blocks[-1], self._indexes[-1]
        else:
            self._blocks[draft.position] = None
            self._in_order = False
        draft.changed = False
        if self._changed and self._changed[-1] is draft:
            self._changed.pop()  # Its pieces can go now.
        self._current = None
        if self.deltas is not None:
            unshown = draft.half_pair
            if type(block) is ToolCall and not draft.has_text():
                unshown = block.arguments
            if unshown:
                self.deltas.append(_TEXT_DELTAS[draft.kind](draft.index, unshown))
            self.deltas.append(BlockEnd(draft.index, block, abandoned))
        return block

    def _spend(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            limit = self._limits.max_message_size
            raise LimitError(f"the message is larger than {limit} (max_message_size)")
