"""One block while it is still arriving."""

from __future__ import annotations

from io import BytesIO
from typing import Any

from msgspec.structs import replace

from eventcodec._jsonscan import WIDEST_CHARACTER
from eventcodec._jsontext import mend_surrogates
from eventcodec.frozen import unshared
from eventcodec.message import (
    NO_EXTRA,
    UNMAPPED,
    Block,
    Media,
    Native,
    Reasoning,
    RedactedReasoning,
    Text,
    ToolCall,
    ToolResult,
)

# A short string costs several times its text, so pieces are folded into runs as they come.
_PIECES_PER_RUN = 32
_WIDEST_CHARACTER = WIDEST_CHARACTER


class BlockDraft:
    """Collects the deltas that follow `seed`, the block as it started."""

    def __init__(self, index: int, position: int, seed: Block) -> None:
        self.index = index
        self.position = position
        self.kind: type = type(seed)
        self.changed = False  # Since it was last frozen.
        self.is_open = True
        self.resumed = False
        self.restarted = False  # Whether its start came again in the midst of its text.
        self.abandoned = False
        self.implied = False  # Whether it began with no start event.
        self.overtaken = False  # Whether a block of another kind has since begun at its index.
        self.displaces_input = False  # Whether it began where a call was waiting for input.
        self.successor: Block | None = None  # The start of the next block, should content come.
        self.attempt = 0
        self._reset(seed)

    def _reset(self, seed: Block) -> None:
        self.seed: Any = seed
        self.signature: list[str] = []
        self.data: BytesIO | None = None  # Its value is shared with the block, not copied.
        self.items: list[Any] = []  # Citations, a result's content, or changes to a Native.
        self.unmapped: dict[str, list[Any]] = {}
        self.half_pair = ""
        self._pieces: list[str] = []
        self._runs: list[str] = []
        self._length = 0
        self._is_ascii = True

    def become(self, final: Block) -> None:
        """Forget all that has arrived, and hold `final` instead."""
        self._reset(without_text(final))
        if text := text_of(final):
            self.growth(text)
            self._runs = [text]

    def growth(self, text: str) -> int:
        """Note that text is coming, and give the memory that it adds to the joined whole."""
        added = len(text)
        self._length += added
        if not self._is_ascii:
            return added * _WIDEST_CHARACTER
        if text.isascii():
            return added
        self._is_ascii = False  # One wide character widens all the others.
        return self._length * (_WIDEST_CHARACTER - 1) + added

    def append(self, text: str) -> str:
        """Add text, and give the part that can be shown: half a surrogate pair waits."""
        if self.half_pair:
            text = mend_surrogates(self.half_pair + text, "surrogatepass")
            self.half_pair = ""
        if not self._is_ascii and 0xD800 <= ord(text[-1]) <= 0xDBFF:
            self.half_pair = text[-1:]
            text = text[:-1]
        if text:
            self._pieces.append(text)
            if len(self._pieces) == _PIECES_PER_RUN:
                self._fold()
        return text

    def write(self, data: bytes) -> None:
        if self.data is None:
            self.data = BytesIO(data)
            self.data.seek(len(data))
        else:
            self.data.write(data)

    def has_text(self) -> bool:
        return bool(self._pieces or self._runs or self.half_pair)

    def holds(self, block: Block) -> bool:
        """Whether it is this block already. Only the message's stop makes a call runnable."""
        return self.freeze() == (
            replace(block, runnable=False) if type(block) is ToolCall else block
        )

    def is_signed(self) -> bool:
        return bool(self._signature())

    def is_empty(self) -> bool:
        """Whether nothing has followed its start."""
        return not (self.has_text() or self.signature or self.data or self.items or self.unmapped)

    def is_placeholder(self) -> bool:
        return self.implied and not self.abandoned and self.is_empty()

    def is_repeated_by(self, seed: Any) -> bool:
        """Whether a start of its kind says nothing new."""
        own = self.seed
        if self.kind is ToolCall:
            is_same = (seed.id, seed.name) == (own.id, own.name)
            return (
                is_same
                and seed.arguments in ("", own.arguments)
                and seed.extra in ({}, own.extra)
                and seed.signature in (None, own.signature)
            )
        return not self.is_placeholder() and seed == own

    def freeze(self) -> Block:
        """The block so far."""
        seed = self.seed
        kind = self.kind
        extra = seed.extra
        for api, parts in self.unmapped.items():
            fields = extra.get(api, {})
            earlier = fields.get(UNMAPPED, [])
            if type(earlier) is not list:  # The block itself had a member of that name.
                earlier = [{UNMAPPED: earlier}]
            extra = {**extra, api: {**fields, UNMAPPED: [*earlier, *parts]}}
        if extra is not NO_EXTRA:
            extra = unshared(extra)
        if kind is Text:
            return Text(self._text(), seed.citations + tuple(self.items), extra, self._signature())
        if kind is Reasoning:
            return Reasoning(self._text(), self._signature(), extra)
        if kind is ToolCall:
            arguments = self._text() or seed.arguments
            return ToolCall(
                seed.id, seed.name, arguments, False, seed.server, extra, self._signature()
            )
        if kind is RedactedReasoning:
            return RedactedReasoning(seed.data + self._data(), extra)
        if kind is ToolResult:
            return ToolResult(seed.call_id, seed.content + tuple(self.items), seed.is_error, extra)
        if kind is Native:
            data = dict(seed.data)
            for members in self.items:
                data.update(members)
            return Native(seed.api, unshared(data), extra)
        if kind is Media and self.data:
            seed = replace(seed, data=(seed.data or b"") + self._data())
        if self.signature:
            seed = replace(seed, signature=self._signature())
        block: Block = replace(seed, extra=extra)
        return block

    def _signature(self) -> str | None:
        return "".join(self.signature) if self.signature else self.seed.signature

    def _data(self) -> bytes:
        return b"" if self.data is None else self.data.getvalue()

    def _fold(self) -> None:
        self._runs.append("".join(self._pieces))
        self._pieces = []

    def _text(self) -> str:
        if self._pieces:
            self._fold()
        if len(self._runs) > 1:  # The block and the draft share one copy.
            self._runs = ["".join(self._runs)]
        text = self._runs[0] if self._runs else ""
        return text + self.half_pair if self.half_pair else text


def text_of(block: Block) -> str:
    """The part of a block that deltas show."""
    if type(block) is Text or type(block) is Reasoning:
        return block.text
    return block.arguments if type(block) is ToolCall else ""


def without_text(block: Block) -> Block:
    """A block as it starts. A call keeps its input, which stands unless deltas replace it."""
    if (type(block) is Text or type(block) is Reasoning) and block.text:
        return replace(block, text="")
    return block
