"""A message on its way into a request."""

from __future__ import annotations

from typing import Any, Literal

from msgspec.structs import replace

from eventcodec.message import (
    NO_EXTRA,
    Json,
    Media,
    Message,
    Native,
    Origin,
    Reasoning,
    RedactedReasoning,
    Text,
    ToolCall,
    ToolResult,
)

Place = Literal["tools", "system", "instruction", "message", "result"]
"""Where a block stands. An instruction is a system message in mid-conversation."""

OUTSIDE_HISTORY = -1
"""The position of what `replay` takes as an option: a system prompt, tools and settings."""

GAP = Text("")
"""Holds the place of a withheld block, so that the reasoning on either side stays apart."""

OMITTED = Text("")
"""Holds the place of withheld reasoning, until all the rules for signatures have run."""

# Kinds of block, as bits: first by type, then by what else a block has.
TEXT, REASONING, CALL, RESULT, JSON, MEDIA, NATIVE = 1, 2, 4, 8, 16, 32, 64
CITED, EXTRA, SERVER, SIGNED = 128, 256, 512, 1024
LEADING = 2048  # Of a turn that precedes the conversation.
ANY = -1


class Turn:
    """`blocks` is what will be sent. `message` is what was stored.

    Up to `Resets`, rules only exchange blocks, so each still stands where its original does.
    """

    def __init__(self, position: int, message: Message, origin: Origin, place: Place) -> None:
        self.position = position
        self.message = message
        self.origin = origin  # The message's, with its vendor worked out.
        self.place = place
        self.role: str = message.role
        self.blocks: list[Any] = list(message.content)
        self.members: dict[str, Any] | None = None  # What it sends beside its role and content.
        self.kinds = kinds_in(self.blocks)  # All that it has held, so that a rule can pass it by.
        if self.is_leading():
            self.kinds |= LEADING

    def is_leading(self) -> bool:
        """Whether it precedes the conversation: the tools, or part of the system prompt."""
        return self.place == "system" or self.place == "tools"

    def is_unchanged(self) -> bool:
        """Whether its message says all that is sent."""
        stored, blocks = self.message.content, self.blocks
        if self.members or self.role != self.message.role or len(blocks) != len(stored):
            return False
        for position in range(len(blocks)):  # noqa: SIM110 - Cython cannot compile a closure here.
            if blocks[position] is not stored[position]:
                return False
        return True

    def restart(self, blocks: list[Any]) -> None:
        """Go on as if the message had been stored with these blocks."""
        self.message = replace(self.message, content=tuple(blocks))
        self.blocks = blocks
        self.kinds |= kinds_in(blocks)

    def copy(self) -> Turn:
        twin = Turn(self.position, self.message, self.origin, self.place)
        twin.role = self.role
        twin.blocks = list(self.blocks)
        twin.members = self.members
        twin.kinds = self.kinds
        return twin

    def spawn(self, role: Any, blocks: list[Any]) -> Turn:
        """A turn that the history lacks, made on this one's account."""
        return Turn(self.position, Message(role, blocks), Origin(), "message")


def kinds_in(blocks: Any) -> int:
    kinds = 0
    for block in blocks:
        kinds |= kinds_of(block)
        if type(block) is ToolResult:
            kinds |= kinds_in(block.content)
    return kinds


def kinds_of(block: Any) -> int:
    kind = type(block)
    kinds = 0 if block.extra is NO_EXTRA else EXTRA
    if kind is Text:
        kinds |= TEXT | CITED if block.citations else TEXT
    elif kind is ToolCall:
        kinds |= CALL | SERVER if block.server else CALL
    elif kind is Media:
        kinds |= MEDIA
    elif kind is ToolResult:
        return kinds | RESULT
    elif kind is Reasoning or kind is RedactedReasoning:
        return kinds | REASONING
    else:
        return kinds | (JSON if kind is Json else NATIVE)
    return kinds if block.signature is None else kinds | SIGNED


def members_of(block: Any, api: str) -> Any:
    """The untyped members of a block or a tool, as `api` spells them."""
    return block.data if type(block) is Native else block.extra.get(api, NO_EXTRA)


def with_members(block: Any, api: str, members: dict[str, Any]) -> Any:
    if type(block) is Native:
        return replace(block, data=members)
    return replace(block, extra={**block.extra, api: members})


def is_reasoning(block: object) -> bool:
    return type(block) is Reasoning or type(block) is RedactedReasoning


def is_signed(block: Any) -> bool:
    """Whether a block holds state that only its issuer can read."""
    kind = type(block)
    if kind is RedactedReasoning:
        return len(block.data) > 0
    if kind is Reasoning or kind is Text or kind is ToolCall or kind is Media:
        return bool(block.signature)
    return False


def is_blank(block: Any) -> bool:
    if type(block) is not Text:
        return False
    text = block.text
    return (not text or text.isspace()) and not block.signature


def is_empty(block: Any) -> bool:
    return is_blank(block) and not block.text
