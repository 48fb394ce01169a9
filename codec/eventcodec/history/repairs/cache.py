"""Prompt-cache points: keeping stored ones legal, or placing new ones."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from msgspec.structs import replace

from eventcodec.history.repairs.context import Context, Turn, is_reasoning
from eventcodec.message import Media, Native, ToolResult

_MOST_POINTS = 4

# Given a point's lifetime and the block that it follows or marks: why it cannot stay, if so.
_Judge = Callable[[str, Any], str | None]


def drop_misplaced_points(turns: list[Turn], context: Context) -> None:
    _sift(turns, lambda _, anchor: _problem_after(anchor, context), context)


def drop_excess_points(turns: list[Turn], context: Context) -> None:
    """Keep the first four, since those do not change as the history grows."""
    lifetimes: list[str] = []

    def judge(ttl: str, anchor: Any) -> str | None:
        if len(lifetimes) == _MOST_POINTS or (ttl == "1h" and "5m" in lifetimes):
            return "a request takes four, the longest-lived first"
        lifetimes.append(ttl)
        return None

    _sift(turns, judge, context)


def remove_points(turns: list[Turn], context: Context) -> None:
    """Make way for `place_points`. The caller asked for this, so it is no repair."""
    _sift(turns, lambda ttl, anchor: "", context)


def place_points(system: list[Turn], turns: list[Turn], ttl: str | None, context: Context) -> None:
    """Mark the system prompt and the last two user turns, which leaves one point for tools.

    The earlier turn is where the last request ended, so its entry is found however much follows.
    """
    users = [turn for turn in turns if turn.role == "user"]
    for turn in [turn for turn in system if turn.blocks][-1:] + users[-2:]:
        for position in range(len(turn.blocks) - 1, -1, -1):
            anchor = turn.blocks[position]
            if type(anchor) is not Native and _problem_after(anchor, context) is None:
                turn.blocks[position : position + 1] = context.dialect.with_cache_point(anchor, ttl)
                break


def _sift(turns: list[Turn], judge: _Judge, context: Context) -> None:
    dialect = context.dialect

    def sift(blocks: Iterable[Any], previous: Any, turn: Turn) -> list[Any]:
        kept: list[Any] = []
        for block in blocks:
            if type(block) is ToolResult and any(map(dialect.cache_ttl, block.content)):
                block = replace(block, content=tuple(sift(block.content, None, turn)))
            ttl = dialect.cache_ttl(block)
            anchor = previous if dialect.cache_points_are_blocks else block
            problem = None if ttl is None else judge(ttl, anchor)
            if problem:
                context.report("cache-point", turn, problem)
            kept += [block] if problem is None else dialect.without_cache_point(block)
            previous = kept[-1] if kept else previous
        return kept

    system_end = None  # The leading system messages become one list.
    for turn in turns:
        turn.blocks = sift(turn.blocks, system_end if turn.place == "system" else None, turn)
        system_end = turn.blocks[-1] if turn.blocks else system_end


def _problem_after(anchor: Any, context: Context) -> str | None:
    dialect, facts = context.dialect, context.facts
    if not facts.cache_points:
        return "the model has no prompt cache"
    if anchor is None or (dialect.cache_points_are_blocks and dialect.cache_ttl(anchor)):
        return "nothing comes before it"
    if is_reasoning(anchor):
        return "it cannot follow reasoning"
    is_document = type(anchor) is Media and anchor.kind == "document"
    if is_document and not (facts.caches_any_document or anchor.format == "pdf" or anchor.citable):
        return "it cannot follow this kind of document"
    return None
