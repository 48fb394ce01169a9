"""Work that the service did within a reply: its own tools, fallbacks and compaction."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from eventcodec.errors import excerpt
from eventcodec.history.repairs.context import GAP, Context, Turn, dialect_of, is_reasoning
from eventcodec.limits import DEPTH_CEILING
from eventcodec.message import Block, Native, ToolCall, ToolResult, is_json_object


def start_at_compaction(turns: list[Turn], context: Context) -> list[Turn]:
    """The turns from the last block that must open the conversation."""
    for index in range(len(turns) - 1, -1, -1):
        turn = turns[index]
        for position, block in enumerate(turn.blocks):
            if opens_conversation(block, context) and turn.message.complete:
                if context.is_other_vendor(turn):
                    break
                if index or position:
                    context.report("server-compaction", turn, "it replaces all that precedes it")
                del turn.blocks[:position]
                return turns[index:]
    return turns


def opens_conversation(block: object, context: Context) -> bool:
    dialect = context.dialect
    return type(block) is Native and block.api == dialect.name and dialect.opens_conversation(block)


def withhold_superseded_attempt(turn: Turn, context: Context) -> None:
    """Before a fallback, only text and finished server work may go back."""
    blocks = turn.blocks
    answered = answered_calls(turn.blocks)
    superseded = False
    for position in range(len(blocks) - 1, -1, -1):
        block = blocks[position]
        source = dialect_of(block.api) if type(block) is Native else None
        if source is not None and source.supersedes_attempt(block):
            superseded = True
        elif superseded and (
            is_reasoning(block)
            or (type(block) is ToolCall and not (block.server and block.id in answered))
            or (source is not None and source.is_part_of_attempt(block))
        ):
            context.report("superseded-attempt", turn, "another model took over after this block")
            blocks[position] = GAP


def withhold_unanswered_server_calls(turns: list[Turn], context: Context) -> None:
    """A server call may lack its result only until something other than tool results follows it."""
    answered: set[str] = set()
    results_follow = interrupted = False
    for turn in reversed(turns):
        if turn.role != "assistant":
            results_follow = True
            is_answer = turn.role == "user" and all(type(b) is ToolResult for b in turn.blocks)
            interrupted = interrupted or not is_answer
            continue
        answered |= answered_calls(turn.blocks)
        awaits_results = bool(turn.message.tool_calls) or not results_follow
        can_resume = turn.message.complete and awaits_results and not interrupted
        for position, block in enumerate(turn.blocks):
            is_open = type(block) is ToolCall and block.server and block.id not in answered
            if is_open and not can_resume:
                reason = f"the server call {excerpt(block.id)} never got its result"
                turn.blocks[position] = context.withhold("server-tool", turn, reason)


def answered_calls(blocks: Iterable[Block]) -> set[str]:
    """The ids of the server calls that a reply's blocks answer."""
    answered = set()
    for block in blocks:
        if type(block) is ToolResult:
            answered.add(block.call_id)
        elif type(block) is Native and (source := dialect_of(block.api)):
            answered.add(source.answered_call(block) or "")
    return answered


def fit_server_call(call: ToolCall, turn: Turn, context: Context) -> Any:
    """The call, if the target is the service that ran it."""
    if context.dialect.name not in call.extra or context.is_other_vendor(turn):
        problem = "belongs to another service"
    elif not context.has_tools:
        problem = "cannot go in a request that defines no tools"
    elif not is_json_object(call.arguments, DEPTH_CEILING):
        problem = "was cut short"
    else:
        context.server_calls.add(call.id)
        return call
    return context.withhold("server-tool", turn, f"the server call {excerpt(call.id)} {problem}")


def is_paused(turn: Turn, context: Context) -> bool:
    """Whether the service will go on with this reply, which must then come last as it is."""
    last = turn.blocks[-1]
    if not turn.message.complete or is_reasoning(last):
        return False
    if type(last) is Native:
        dialect = context.dialect
        return dialect.answered_call(last) is not None or dialect.is_paused(turn.message)
    if type(last) is ToolResult or (type(last) is ToolCall and last.server):
        return True
    return bool(context.server_calls) and context.dialect.is_paused(turn.message)
