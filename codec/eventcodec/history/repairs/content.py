"""Runs the rules for single blocks over a turn, then deals with what is blank."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from eventcodec.apis.dialect import Place
from eventcodec.errors import excerpt
from eventcodec.history import placeholders
from eventcodec.history.repairs.binding import depends_on_api, mark_broken_chain
from eventcodec.history.repairs.citations import fit_citations
from eventcodec.history.repairs.context import GAP, Context, Turn, is_blank, is_reasoning
from eventcodec.history.repairs.portability import fit_fields, fit_media, fit_native
from eventcodec.history.repairs.reasoning import filter_reasoning
from eventcodec.history.repairs.server_tools import fit_server_call
from eventcodec.history.repairs.tools import (
    call_as_text,
    fit_input,
    fit_json,
    fit_name,
    fit_result,
    fit_surrogates,
    result_as_blocks,
)
from eventcodec.message import NO_EXTRA, Json, Media, Native, Text, ToolCall, ToolResult


def repair_content(turn: Turn, context: Context) -> None:
    """Leave the turn with only blocks that the target takes."""
    binds_prefix = context.facts.binds_prefix
    blocks = []
    has_blank = False
    for block in turn.blocks:
        if is_reasoning(block):
            if binds_prefix:
                mark_broken_chain(turn, context)
            block = filter_reasoning(block, turn, context)
            if block is None:
                continue
        elif binds_prefix and depends_on_api(block):
            context.prefix_depends_on_api = True
        block = _fit_block(block, turn.place, turn, context)
        has_blank = has_blank or is_blank(block)
        blocks.append(block)
    turn.blocks = _without_blanks(blocks, turn, context) if has_blank else blocks


def _fit_block(block: Any, place: Place, turn: Turn, context: Context) -> Any:
    if type(block) is Native:
        block = fit_native(block, place, turn, context)
    elif type(block) is ToolCall and block.server and turn.role == "assistant":
        block = fit_server_call(block, turn, context)
    elif type(block) is Media:
        block = fit_media(block, place, turn, context)
    elif type(block) is Text and block.citations:
        block = fit_citations(block, place, turn, context)
    if block.extra is not NO_EXTRA or (type(block) is Text and block.citations):
        block = fit_fields(block, turn, context)
    if type(block) is ToolResult:
        return _fit_tool_result(block, turn, context)
    if block.extra is not NO_EXTRA or type(block) is Native:
        context.may_have_cache_points = True
    block = fit_surrogates(block, turn, context)
    if type(block) is ToolCall:
        return _fit_tool_call(block, turn, context)
    if type(block) is Json:
        return fit_json(block, place == "result", turn, context)
    return block


def _fit_tool_call(call: Any, turn: Turn, context: Context) -> Any:
    if turn.role != "assistant":
        context.report("misplaced-block", turn, f"a {turn.role} message cannot make a tool call")
    elif not context.has_tools:
        context.report("no-tools", turn, f"the call {excerpt(call.id)} is sent as text")
    else:
        call = fit_input(call, turn, context)
        return call if call.server else fit_name(call, turn, context)
    return call_as_text(call)


def _fit_tool_result(result: Any, turn: Turn, context: Context) -> Any:
    is_servers = turn.role == "assistant" and turn.message.origin is not None
    if is_servers and result.call_id not in context.server_calls:
        return context.withhold("server-tool", turn, "a result answers a call that is not sent")
    fitted = []
    for block in result.content:
        fitted.append(_fit_block(block, "result", turn, context))
    result = fit_result(result, fitted, turn, context)
    if result.extra is not NO_EXTRA or not result.call_id.isascii():
        context.may_have_cache_points = True
        result = fit_surrogates(result, turn, context)
    if turn.role == "user" or (turn.role == "assistant" and result.call_id in context.server_calls):
        return result
    context.report("misplaced-block", turn, f"a {turn.role} message cannot hold a tool result")
    return result_as_blocks(result, context)[0]


def _without_blanks(blocks: list[Any], turn: Turn, context: Context) -> list[Any]:
    kept: list[Any] = []
    blanks: list[str] = []
    for block in blocks:
        if is_blank(block):
            blanks.append(block.text)
            if block is not GAP:
                context.report("blank-text", turn, "blank text cannot be sent as a block")
            continue
        if blanks and kept:
            if is_reasoning(kept[-1]) and is_reasoning(block):
                # Two runs of thinking that are joined count as modified.
                context.report("reasoning-separator", turn, "it keeps two runs of reasoning apart")
                kept.append(Text(placeholders.BETWEEN_REASONING))
            elif turn.role == "assistant" and _is_bare_text(kept[-1]) and _is_bare_text(block):
                # Nova can give every token a block, and the spaces between words matter.
                block = replace(block, text="".join(blanks) + block.text)
        blanks = []
        kept.append(block)
    return kept


def _is_bare_text(block: Any) -> bool:
    return type(block) is Text and not block.citations
