"""Estimates of size, for what no service has counted yet."""

from __future__ import annotations

from collections.abc import Callable

from eventcodec.message import (
    Block,
    Json,
    Media,
    Message,
    Reasoning,
    RedactedReasoning,
    Text,
    ToolCall,
    ToolResult,
)
from eventcodec.repairs.media import words_of

Counter = Callable[[str], int]

_PER_MESSAGE = 4
_PER_TOOL_BLOCK = 12
_PER_PICTURE = 1600  # Services scale larger ones down to about this.
_BYTES_PER_TOKEN = 4
_BINARY_BYTES_PER_TOKEN = 100


def estimate_text(text: str) -> int:
    """A token for every four ASCII characters, and about one for each CJK character."""
    beyond_ascii = 0 if text.isascii() else len(text.encode("utf-8", "replace")) - len(text)
    return -(-(2 * len(text) + 3 * beyond_ascii) // 8)


def estimate_message(message: Message, count: Counter) -> int:
    return _PER_MESSAGE + sum([_estimate_block(block, count) for block in message.content])


def _estimate_block(block: Block, count: Counter) -> int:
    match block:
        case Text():
            return count(block.text)
        case Reasoning():  # A signature holds the whole of the thinking that its text may omit.
            return max(count(block.text), _encrypted(len(block.signature or "")))
        case RedactedReasoning():
            return _encrypted(len(block.data))
        case ToolCall():
            return _PER_TOOL_BLOCK + count(f"{block.id} {block.name} {block.arguments}")
        case ToolResult():
            content = sum([_estimate_block(item, count) for item in block.content])
            return _PER_TOOL_BLOCK + count(block.call_id) + content
        case Media():
            return _estimate_media(block, count)
    return count(_spelled_out(block.value if isinstance(block, Json) else block.data))


def _encrypted(base64_length: int) -> int:
    return base64_length * 3 // 4 // _BYTES_PER_TOKEN


def _estimate_media(media: Media, count: Counter) -> int:
    if (words := words_of(media)) is not None:
        return count(words)
    if media.data is None or media.kind == "image":
        return _PER_PICTURE
    return max(_PER_PICTURE, len(media.data) // _BINARY_BYTES_PER_TOKEN)


def _spelled_out(value: object) -> str:
    try:
        return repr(value)
    except (ValueError, RecursionError):  # Replay says what is wrong with such a value.
        return ""
