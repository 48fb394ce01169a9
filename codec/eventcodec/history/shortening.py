"""The last resort for a summariser that cannot read even the first exchange whole."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from eventcodec.history import placeholders
from eventcodec.history.repairs.tools import json_text
from eventcodec.jsontext import write_json
from eventcodec.message import Json, Media, Message, Text, ToolCall, ToolResult


def shorten(message: Message, length: int) -> Message:
    """The message without media, and with no text or input much over `length` characters."""
    if message.role == "system":
        return message
    return replace(message, content=tuple([_shorten_block(b, length) for b in message.content]))


def _shorten_block(block: Any, length: int) -> Any:
    match block:
        case Text() if len(block.text) > length:
            return Text(_ends(block.text, length))
        case Json():
            return _shorten_block(Text(json_text(block.value)), length)
        case Media(text=str(text)):
            return _shorten_block(Text(text), length)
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
