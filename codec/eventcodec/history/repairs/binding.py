"""Reasoning that has gone stale: by a reset, or because its signature covers a changed prefix."""

from __future__ import annotations

from bisect import bisect_left
from typing import Any

from eventcodec.apis.registry import APIS
from eventcodec.apis.vendors import split_model_id
from eventcodec.history.facts import facts_for
from eventcodec.history.repairs.context import Context, Turn, dialect_of, is_blank
from eventcodec.history.window import Window
from eventcodec.message import Json, Media, Native, Text, ToolCall, ToolResult


def mark_stale_reasoning(turns: list[Turn], window: Window, context: Context) -> None:
    if context.facts.binds_prefix:
        _mark_changed_prefix(turns, window, context)
    ends = [end for _, end in window.resets]
    earliest = [start for start, _ in window.resets]
    for index in range(len(earliest) - 2, -1, -1):
        earliest[index] = min(earliest[index], earliest[index + 1])
    for turn in turns if ends else ():
        index = bisect_left(ends, turn.position)
        if index < len(ends) and earliest[index] <= turn.position:
            turn.stale_reasoning = ("reset-reasoning", "a later ResetReasoning covers it")


def _mark_changed_prefix(turns: list[Turn], window: Window, context: Context) -> None:
    # Calls show that there were tools. Only a later reset shows when they went.
    restart = max([end for start, end in window.resets if start == 0], default=-1)
    lost_tools = not context.has_tools and any(
        turn.message.tool_calls for turn in turns if turn.position > restart
    )
    for turn in turns:
        if turn.position < window.checkpoint_position:
            turn.stale_reasoning = ("stale-reasoning", "it is bound to a compacted prefix")
        elif lost_tools:
            turn.stale_reasoning = ("stale-reasoning", "it is bound to tools that are gone")


def mark_broken_chain(turn: Turn, context: Context) -> None:
    """Mark a reply whose writer was sent something other than what this request holds so far."""
    writer = turn.origin
    if turn.stale_reasoning is not None or writer.api not in APIS:
        return
    api = APIS[writer.api].replayed_as or writer.api
    binds = facts_for(writer.model, api, writer.vendor).binds_prefix
    if api == context.dialect.name:
        if binds or writer.model == context.target.model:
            return  # Its own request left out the same things.
    elif context.prefix_depends_on_api and (binds or split_model_id(writer.model)[1] is None):
        turn.stale_reasoning = (
            "stale-reasoning",
            "it is bound to another API's form of the prefix",
        )
        return
    vendors = context.withheld_vendors
    if vendors and (writer.vendor is None or None in vendors or writer.vendor in vendors):
        turn.stale_reasoning = ("stale-reasoning", "it is bound to reasoning that is withheld")


def depends_on_api(block: Any) -> bool:
    """Whether a model may be shown the block differently over another API."""
    if type(block) is ToolResult:
        content = block.content
        return not content or any(is_blank(item) or depends_on_api(item) for item in content)
    if type(block) is Native:
        dialect = dialect_of(block.api)
        return dialect is not None and dialect.cache_ttl(block) is None
    if type(block) is Media:
        return block.kind != "image" or block.data is None
    if type(block) is ToolCall:
        return block.server or '"":' in block.arguments
    return type(block) is Json or (type(block) is Text and bool(block.citations))
