"""What a stream yields as it arrives. `index` is the provider's index of the block."""

from __future__ import annotations

from msgspec import Struct

from eventcodec.message import Block, Portable


class _Delta(
    Struct, Portable, frozen=True, gc=False, omit_defaults=True, forbid_unknown_fields=True
):
    pass


class BlockStart(_Delta, frozen=True, tag="block_start"):
    """A block began. It has what is known so far, such as a call's id and name.

    `resumed` means that the block had ended and now goes on. Its next `BlockEnd` has all of it.
    """

    index: int
    block: Block
    resumed: bool = False


class TextDelta(_Delta, frozen=True, tag="text_delta"):
    """More visible text."""

    index: int
    text: str


class ReasoningDelta(_Delta, frozen=True, tag="reasoning_delta"):
    """More readable reasoning."""

    index: int
    text: str


class ToolInputDelta(_Delta, frozen=True, tag="tool_input_delta"):
    """More of a call's JSON text. Feed it to a `ToolInputPreview` to show it."""

    index: int
    text: str


class BlockEnd(_Delta, frozen=True, tag="block_end"):
    """A block ended. A call is never runnable here, as its message may yet be cut or refused.

    `abandoned` means that the service gave the block up, and it is not part of the content.
    """

    index: int
    block: Block
    abandoned: bool = False


Delta = BlockStart | TextDelta | ReasoningDelta | ToolInputDelta | BlockEnd
