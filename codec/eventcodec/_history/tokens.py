"""Estimates of size, for what no service has counted yet."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from eventcodec._history.pdf import count_pages
from eventcodec._repairs.media import inlined, words_of
from eventcodec.message import (
    Json,
    Media,
    Message,
    Reasoning,
    RedactedReasoning,
    Text,
    ToolCall,
    ToolResult,
)

Counter = Callable[[str], int]
MediaCounter = Callable[[Media], int | None]

_PER_MESSAGE = 4
_PER_TOOL_BLOCK = 12
_PER_PICTURE = 1600  # Services scale larger ones down to about this.
_PER_PAGE = 2300  # A model is given both a picture of the page and its text.
_BYTES_PER_TOKEN = 4
_BINARY_BYTES_PER_TOKEN = 100
_MOST_PER_FILE = 32_000  # A file's size says too little for it alone to exceed a usual budget.


def estimate_text(text: str) -> int:
    """A token for every four ASCII characters, and about one for each CJK character."""
    beyond_ascii = 0 if text.isascii() else len(text.encode("utf-8", "replace")) - len(text)
    return -(-(2 * len(text) + 3 * beyond_ascii) // 8)


def estimate_message(message: Message, count: Counter, count_media: Callable[[Media], int]) -> int:
    return _PER_MESSAGE + sum([_estimate_block(b, count, count_media) for b in message.content])


def _estimate_block(block: Any, count: Counter, count_media: Callable[[Media], int]) -> int:
    if type(block) is Text:
        return count(block.text)
    if type(block) is Reasoning:  # A signature holds all the thinking that its text may omit.
        return max(count(block.text), _encrypted(len(block.signature or "")))
    if type(block) is RedactedReasoning:
        return _encrypted(len(block.data))
    if type(block) is ToolCall:
        return _PER_TOOL_BLOCK + count(f"{block.id} {block.name} {block.arguments}")
    if type(block) is ToolResult:
        content = sum([_estimate_block(item, count, count_media) for item in block.content])
        return _PER_TOOL_BLOCK + count(block.call_id) + content
    if type(block) is Media:
        return count_media(block)
    return count(_spelled_out(block.value if isinstance(block, Json) else block.data))


def _encrypted(base64_length: int) -> int:
    return base64_length * 3 // 4 // _BYTES_PER_TOKEN


def estimate_media(media: Media, count: Counter) -> int:
    media = inlined(media)
    if (words := words_of(media)) is not None:
        return count(words)
    if media.kind == "image" or (data := media.data) is None:
        return _PER_PICTURE
    if (pages := count_pages(data)) is not None:
        return pages * _PER_PAGE
    return min(max(len(data) // _BINARY_BYTES_PER_TOKEN, _PER_PICTURE), _MOST_PER_FILE)


def _spelled_out(value: object) -> str:
    try:
        return repr(value)
    except (ValueError, RecursionError):  # Replay says what is wrong with such a value.
        return ""
