"""An edit of a flat record, applied to the message in its state.

An edit replaces the blocks that the edited field shows. All others stay as they were, in place.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from enum import IntEnum

from msgspec.structs import replace

from eventcodec._jsontext import write_json
from eventcodec.errors import ToolInputError
from eventcodec.limits import DEPTH_CEILING
from eventcodec.message import (
    Block,
    Json,
    Message,
    Reasoning,
    RedactedReasoning,
    Text,
    ToolCall,
    ToolResult,
    parse_arguments,
)


class Field(IntEnum):
    """The flat field that shows a block. What an edit adds is placed in this order."""

    REASONING = 0
    NONE = 1
    TEXT = 2
    CALLS = 3


def field_of(block: Block) -> Field:
    match block:
        case Reasoning() | RedactedReasoning():
            return Field.REASONING
        case Text():
            return Field.TEXT
        case ToolCall(server=False):
            return Field.CALLS
    return Field.NONE


def apply_edits(exact: Message, unedited: Message, edited: Message) -> Message:
    """`exact`, changed as its flat fields were. They read as `unedited`, and now as `edited`."""
    content = _edit_content(exact, unedited.content, edited.content)
    if edited.role != exact.role:
        return Message(edited.role, content)
    return exact if content == exact.content else replace(exact, content=content, usage=None)


def _edit_content(
    exact: Message, unedited: Sequence[Block], edited: Sequence[Block]
) -> tuple[Block, ...]:
    match exact.content, unedited, edited:
        case [ToolResult() as result], [ToolResult() as before], [ToolResult() as after]:
            return (_edit_result(result, before, after),)
        case (_, [ToolResult()], _) | (_, _, [ToolResult()]):
            return tuple(edited)  # The record has become a `tool` record, or has stopped being one.
    # A call that was left alone keeps what its flat form lacks, such as that it must not run.
    pairs = zip(_shown_in(Field.CALLS, unedited), exact.tool_calls, strict=True)
    calls = {_meaning(as_read): call for as_read, call in pairs}
    blocks = list(exact.content)
    for field in (Field.REASONING, Field.TEXT, Field.CALLS):
        old, new = _shown_in(field, unedited), _shown_in(field, edited)
        if _meaning(*old) != _meaning(*new):
            _substitute(blocks, field, [calls.get(_meaning(block), block) for block in new])
    return tuple(blocks)


def _edit_result(result: ToolResult, unedited: ToolResult, edited: ToolResult) -> ToolResult:
    content = result.content
    if _meaning(*unedited.content) != _meaning(*edited.content):
        content = (*edited.content, *[each for each in content if type(each) not in (Text, Json)])
    call_id = result.call_id if edited.call_id == unedited.call_id else edited.call_id
    return replace(result, call_id=call_id, content=content)


def _shown_in(field: Field, blocks: Sequence[Block]) -> list[Block]:
    return [block for block in blocks if field_of(block) is field]


def _substitute(blocks: list[Block], field: Field, new: list[Block]) -> None:
    """Put `new` in the places of a field's blocks, one to each, with any more in the last."""
    places = [at for at, block in enumerate(blocks) if field_of(block) is field]
    if not places:
        at = next((at for at, block in enumerate(blocks) if field_of(block) > field), len(blocks))
        blocks[at:at] = new
    for count, at in reversed(list(enumerate(places))):
        blocks[at : at + 1] = new[count:] if at == places[-1] else new[count : count + 1]


def _meaning(*blocks: Block) -> tuple[object, ...]:
    """One field's blocks, spelled one way: text may come in parts, and JSON may be re-spaced."""
    if all(type(block) is Text for block in blocks):
        return ("".join(block.text for block in blocks if type(block) is Text),)
    return tuple([_respaced(block) if type(block) is ToolCall else block for block in blocks])


def _respaced(call: ToolCall) -> tuple[str, str, str]:
    with suppress(ToolInputError):
        return call.id, call.name, write_json(parse_arguments(call.arguments, DEPTH_CEILING))
    return call.id, call.name, call.arguments
