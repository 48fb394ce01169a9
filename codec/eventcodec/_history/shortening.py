"""The last resort for a summariser that cannot read even the first exchange whole."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from eventcodec._apis.registry import format_of
from eventcodec._jsontext import write_json
from eventcodec._repairs import placeholders
from eventcodec._repairs.media import words_of
from eventcodec._repairs.target import describe
from eventcodec._repairs.tool_blocks import json_text
from eventcodec._repairs.turn import is_reasoning
from eventcodec.message import Json, Media, Message, Native, Reasoning, Text, ToolCall, ToolResult

_NO_REASONING = Reasoning("")  # It shows the rules that what depends on the reasoning has lost it.


def shorten(message: Message, length: int, keeps_reasoning: bool) -> Message:
    """The message without binary media, and with no other block much over `length` characters."""
    if message.role == "system":
        return message
    blocks = [
        b if keeps_reasoning or not is_reasoning(b) else _NO_REASONING for b in message.content
    ]
    return replace(message, content=tuple([_shorten_block(block, length) for block in blocks]))


def _shorten_block(block: Any, length: int) -> Any:
    match block:
        case Text() if len(block.text) > length:
            return Text(_ends(block.text, length))
        case Json():
            return _shorten_block(Text(json_text(block.value)), length)
        case Native() if len(text := json_text(block.data)) > length:
            info = describe(block, format_of)
            if info.role == "compaction":  # As text, it would replace nothing.
                return block
            return Text(placeholders.OMITTED_BLOCK if info.is_signed else _ends(text, length))
        case Media() if (words := words_of(block)) is not None:
            return _shorten_block(Text(words), length)
        case Media():
            return Text(placeholders.OMITTED_MEDIA.format(kind=block.kind))
        case ToolCall() if len(block.arguments) > length:
            wrapped = {placeholders.RAW_INPUT_KEY: _ends(block.arguments, length)}
            return replace(block, arguments=write_json(wrapped))
        case ToolResult():
            content = tuple([_shorten_block(item, length) for item in block.content])
            return replace(block, content=content)
    return block


def _ends(text: str, length: int) -> str:
    half = length // 2
    return f"{text[:half]}\n({len(text) - 2 * half} characters omitted)\n{text[-half:]}"
