"""Which block each piece of content belongs to.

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

from typing import Any, TypeVar

from eventcodec._builder.allowance import Allowance
from eventcodec._builder.block_draft import BlockDraft, text_of, without_text
from eventcodec._builder.block_list import BlockList
from eventcodec._jsontext import text_size
from eventcodec.errors import ProtocolError
from eventcodec.message import (
    Block,
    Citation,
    Media,
    Native,
    Reasoning,
    RedactedReasoning,
    ResultBlock,
    Text,
    ToolCall,
    ToolResult,
)

Signable = Text | Reasoning | ToolCall | Media
_Kind = TypeVar("_Kind", bound=Block)

_IMPLIED_SEEDS: dict[type, Block] = {
    Text: Text(""),
    Reasoning: Reasoning(""),
    RedactedReasoning: RedactedReasoning(b""),
}
_PIECE_OVERHEAD = 64


class IndexedBlocks:
    """All that an API may do to a message's content. Whatever is kept counts against the limits."""

    def __init__(self, blocks: BlockList, allowance: Allowance) -> None:
        self.implied_starts = False  # Whether the API sends no start for text and reasoning.
        self._list = blocks
        self._allowance = allowance
        self._at: dict[int, list[BlockDraft]] = {}  # At each index, the latest of each kind.
        self._current: BlockDraft | None = None  # The last that content joined.
        self._attempt = 0
        self._sealed = False

    # A block's start and end.

    def start(self, index: int, block: Block) -> bool:
        """Begin a block, unless this is a repeat. Its text becomes its first delta."""
        seed = without_text(block)
        text = "" if seed is block else text_of(block)
        self._allowance.spend_on_block(seed)
        self._check_attempt(index, continues=False)
        earlier = self._find(index, type(seed))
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
            self._list.append(draft, text)
        return True

    def mention(self, index: int, kind: type[Block]) -> None:
        """Hear of a block with nothing in it, which is kept if nothing else takes its index."""
        if self._sealed and index in self._at:
            return
        if self._latest(index) is None and self._find(index, kind) is None:
            self._join(index, kind)

    def stop(self, index: int) -> None:
        if drafts := self._at.get(index):
            draft = drafts[-1]
            if draft.abandoned and draft.successor is not None:
                self._begin(index, draft.successor)  # It was given up, and has now come whole.
        self._current = None
        for draft in self._at.get(index, ()):
            if draft.is_open and not draft.resumed:
                self._list.end(draft)

    def stop_if_whole(self, index: int) -> None:
        """For an API that sends no stops: a call stays open until its input is a whole object."""
        draft = self._find(index, ToolCall)
        if draft is None or (draft.has_text() and self._has_whole_input(draft)):
            self.stop(index)

    def replace(self, index: int, final: Block) -> None:
        """End the block of this kind with its final form, which overrules all its pieces."""
        if self._find(index, type(final)) is None:
            self.start(index, final)
        draft = self._join(index, type(final))
        if draft.is_open or not draft.holds(final):
            self._list.end_as(draft, final)
        self._current = None

    def abandon(self, index: int) -> list[Block]:
        """Give the unfinished blocks at `index`, or else the latest, instead of keeping them."""
        drafts: list[BlockDraft] = []
        for draft in self._at.get(index, ()):
            if draft.is_open or (not drafts and draft is self._latest(index)):
                drafts.append(draft)
        if drafts and self._sealed:
            raise ProtocolError(f"block {index} was given up after the message stopped")
        self._current = None
        return [self._list.drop(draft) for draft in drafts]

    # Its pieces.

    def text(self, index: int, text: str) -> None:
        if not text:
            self.mention(index, Text)
            return
        draft = self._join(index, Text)
        if draft.displaces_input and not text.isspace():
            raise ProtocolError(f"text arrived at block {index} in place of a call's input")
        if draft.overtaken or draft.signature:
            draft = self._follow(draft)
        self._list.append(draft, text)

    def reasoning(self, index: int, text: str) -> None:
        if not text:
            self.mention(index, Reasoning)
            return
        draft = self._join(index, Reasoning)
        if draft.signature and self.implied_starts:
            draft = self._follow(draft)  # The signature covers only the text before it.
        elif not draft.is_open:
            if draft.is_signed():
                raise ProtocolError(f"reasoning arrived after block {index} was signed and stopped")
            if draft.overtaken:
                draft = self._follow(draft)
        self._list.append(draft, text)

    def tool_input(self, index: int, text: str) -> None:
        if text:
            self._list.append(self._join(index, ToolCall), text)
        else:
            self.mention(index, ToolCall)

    def data(self, index: int, kind: type[RedactedReasoning | Media], data: bytes) -> None:
        if not data:
            self.mention(index, kind)
            return
        self._allowance.spend(len(data))
        draft = self._join(index, kind)
        if kind is RedactedReasoning:
            if draft.overtaken:
                draft = self._follow(draft)
            elif draft.data is not None and not draft.is_open:  # Another block, or more of this?
                raise ProtocolError(f"redacted reasoning arrived after block {index} stopped")
        draft.write(data)

    def sign(self, index: int, kind: type[Signable], signature: str) -> None:
        """Give a block its signature, in place of any earlier one."""
        draft = self._to_sign(index, kind, signature)
        if draft is not None:
            draft.signature = [signature]

    def extend_signature(self, index: int, kind: type[Signable], piece: str) -> None:
        draft = self._to_sign(index, kind, piece)
        if draft is not None:
            draft.signature.append(piece)

    def cite(self, index: int, citation: Citation) -> None:
        self._allowance.spend_on_citation(citation)
        self._join(index, Text).items.append(citation)

    def extend_result(self, index: int, block: ResultBlock) -> None:
        self._allowance.spend_on_block(block)
        self._join(index, ToolResult).items.append(block)

    def update_native(self, index: int, members: dict[str, Any]) -> None:
        self._allowance.spend_on_data(members)
        self._join(index, Native).items.append(members)

    def amend_start(self, index: int, block: Block) -> None:
        """Put `block` in place of the `start_of` its kind. What followed that start stays."""
        self._allowance.spend_on_block(block)
        self._join(index, type(block)).seed = block

    def keep(self, index: int, api: str, part: object) -> bool:
        """Keep a value with the latest block at `index`, if that can still change."""
        drafts = self._at.get(index)
        if not drafts or self._sealed:
            return False
        draft = drafts[-1]
        if draft.abandoned:
            return False
        self._allowance.spend_on_data(part)
        self._list.touch(draft).unmapped.setdefault(api, []).append(part)
        return True

    def mute(self) -> None:
        """Give no deltas for the text that comes until `unmute`, as it has been shown before."""
        self._list.muted = True

    def unmute(self) -> None:
        self._list.muted = False

    # What an API may ask.

    def has_seen(self, index: int) -> bool:
        return index in self._at

    def kind_at(self, index: int) -> type | None:
        draft = self._latest(index)
        return None if draft is None else draft.kind

    def is_open(self, index: int) -> bool:
        draft = self._latest(index)
        return draft is not None and draft.is_open

    def has_data(self, index: int, kind: type[RedactedReasoning | Media]) -> bool:
        return self._join(index, kind).data is not None

    def start_of(self, index: int, kind: type[_Kind]) -> _Kind:
        """The start of the block that a piece of this kind would join."""
        seed: _Kind = self._join(index, kind).seed
        return seed

    def sole_index(self) -> int:
        """The index for an event that has none, as where a server leaves zeros out."""
        if len(self._at) > (0 in self._at):
            raise ProtocolError("an event has no block index, and could belong to several blocks")
        return 0

    # For the message's draft.

    def shares_indexes(self) -> bool:
        return len(self._at) < self._list.size()

    def doubt(self) -> None:
        """The message's start came again, so what follows may be a second attempt at it."""
        self._attempt += 1
        self._current = None

    def seal(self) -> list[Block]:
        """Refuse any more content. Stop the blocks that are still open, and give them."""
        self._sealed = True
        self._current = None
        unfinished = []
        for index in sorted(self._at):
            for draft in self._at[index]:
                if draft.is_open:
                    unfinished.append(self._list.end(draft))
        return unfinished

    def _join(self, index: int, kind: type) -> BlockDraft:
        """The block of this kind that content at `index` joins, begun now if it needs no start."""
        draft = self._current
        if draft is not None and draft.kind is kind and draft.index == index and draft.changed:
            return draft
        self._check_unsealed(index)
        self._check_attempt(index, continues=not self.implied_starts)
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
        return self._list.touch(draft)

    def _latest(self, index: int) -> BlockDraft | None:
        """The block that began last at `index`, unless it is a placeholder or was abandoned."""
        drafts = self._at.get(index)
        if not drafts:
            return None
        draft = drafts[-1]
        return None if draft.abandoned or draft.is_placeholder() else draft

    def _to_sign(self, index: int, kind: type[Signable], signature: str) -> BlockDraft | None:
        """The block that a signature is for, or `None` if it says nothing new."""
        if not signature:
            self.mention(index, kind)
            return None
        self._allowance.spend(text_size(signature) + _PIECE_OVERHEAD)
        earlier = self._find(index, kind)
        if earlier is not None and not earlier.is_open and earlier.signature == [signature]:
            return None
        if self._is_unclear_what_is_signed(index, earlier):
            other = "other reasoning" if kind is Reasoning else "another block"
            raise ProtocolError(f"a signature at block {index} could belong to {other}")
        return self._join(index, kind)

    def _find(self, index: int, kind: type) -> BlockDraft | None:
        for draft in self._at.get(index, ()):
            if draft.kind is kind:
                return draft
        return None

    def _is_unclear_what_is_signed(self, index: int, earlier: BlockDraft | None) -> bool:
        if earlier is None:  # An API with starts gives each signature's block an index of its own.
            return not self.implied_starts and self._latest(index) is not None
        if earlier.successor is not None:
            return earlier.is_open  # A start came again, but no stop.
        if earlier.restarted or earlier.resumed:
            return True  # Its text may be that of two blocks.
        return not earlier.is_open and earlier.is_signed()

    def _has_whole_input(self, draft: BlockDraft) -> bool:
        return self._allowance.size_of_input(text_of(draft.freeze())) >= 0

    def _may_be_over(self, draft: BlockDraft) -> bool:
        """Whether a repeat of its start could be the start of another block."""
        if draft.abandoned:
            return True
        if draft.kind is ToolCall:
            return not (draft.is_open or draft.restarted) and self._has_whole_input(draft)
        return not draft.is_open or draft.overtaken or len(draft.signature) > 0

    def _may_go_on(self, earlier: BlockDraft, seed: Block, text: str) -> bool:
        """Whether what follows another start of its kind could still be meant for `earlier`."""
        if type(seed) is ToolCall:
            return earlier.seed.id == seed.id or not self._has_whole_input(earlier)
        return earlier.kind in (Media, ToolResult) or (text != "" and not earlier.is_empty())

    def _check_unsealed(self, index: int) -> None:
        if self._sealed:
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

    def _follow(self, draft: BlockDraft) -> BlockDraft:
        """Begin another block of this one's kind at its index."""
        return self._begin(draft.index, _IMPLIED_SEEDS[draft.kind])

    def _begin(self, index: int, seed: Block) -> BlockDraft:
        self._check_unsealed(index)
        siblings = []
        for sibling in self._at.get(index, ()):
            if sibling.is_placeholder():
                self._list.drop(sibling)
            elif sibling.kind is not type(seed):
                sibling.overtaken = True
                siblings.append(sibling)
            elif sibling.is_open:
                self._list.end(sibling)
        draft = self._current = self._list.begin(index, seed)
        draft.implied = seed is _IMPLIED_SEEDS.get(draft.kind)
        draft.attempt = self._attempt
        if draft.implied and siblings:
            sibling = siblings[-1]
            if sibling.kind is ToolCall and sibling.is_open and not sibling.seed.arguments:
                draft.displaces_input = sibling.is_empty()
        siblings.append(draft)
        self._at[index] = siblings
        return draft
