"""Prompt-cache points: keeping stored ones legal, or placing new ones."""

from __future__ import annotations

from typing import Any

from eventcodec.history.repairs.context import Context, Turn, is_reasoning
from eventcodec.message import Media, Native

_MOST_POINTS = 4


def drop_misplaced_points(turns: list[Turn], context: Context) -> None:
    dialect = context.dialect
    for turn in turns:
        kept: list[Any] = []
        for block in turn.blocks:
            problem = None
            if dialect.cache_ttl(block) is not None:
                anchor = (kept[-1] if kept else None) if dialect.cache_points_are_blocks else block
                problem = _problem_after(anchor, context)
            if problem is None:
                kept.append(block)
            else:
                context.report("cache-point", turn, problem)
                kept += dialect.without_cache_point(block)
        turn.blocks = kept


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


def drop_excess_points(turns: list[Turn], context: Context) -> None:
    """Keep the first four, since those do not change as the history grows."""
    dialect = context.dialect
    lifetimes: list[str] = []
    for turn in turns:
        kept: list[Any] = []
        for block in turn.blocks:
            ttl = dialect.cache_ttl(block)
            if ttl is None:
                kept.append(block)
            elif len(lifetimes) < _MOST_POINTS and not (ttl == "1h" and "5m" in lifetimes):
                lifetimes.append(ttl)
                kept.append(block)
            else:
                context.report("cache-point", turn, "a request takes four, the longest-lived first")
                kept += dialect.without_cache_point(block)
        turn.blocks = kept


def remove_points(turns: list[Turn], context: Context) -> None:
    dialect = context.dialect
    for turn in turns:
        kept: list[Any] = []
        for block in turn.blocks:
            kept += dialect.without_cache_point(block) if dialect.cache_ttl(block) else [block]
        turn.blocks = kept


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
