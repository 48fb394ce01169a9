"""The order in which the rules run."""

from __future__ import annotations

from typing import Any

from eventcodec.errors import ReplayError, StreamError
from eventcodec.history.repairs import cache, server_tools
from eventcodec.history.repairs.binding import mark_stale_reasoning
from eventcodec.history.repairs.citations import note_covered_sources
from eventcodec.history.repairs.content import repair_content
from eventcodec.history.repairs.context import Context, Turn
from eventcodec.history.repairs.pairing import Pairing
from eventcodec.history.repairs.shape import Shape
from eventcodec.history.surrogates import well_formed
from eventcodec.history.window import Window
from eventcodec.message import Native, ToolCall


def repair(window: Window, context: Context, cache_ttl: Any) -> tuple[list[Turn], list[Turn]]:
    """The system prompt and the turns of a valid request. `cache_ttl` is `replay`'s `cache`."""
    system = [Turn(position, message) for position, message in window.system]
    for turn in system:
        turn.place = "system"
    turns = [Turn(position, message) for position, message in [*window.carried, *window.kept]]
    if _has_server_work(turns):
        turns = server_tools.start_at_compaction(turns, context)
        for turn in turns:
            server_tools.withhold_superseded_attempt(turn, context)
        server_tools.withhold_unanswered_server_calls(turns, context)
    mark_stale_reasoning(turns, window, context)
    note_covered_sources(turns, window, context)

    for turn in system + turns:
        try:
            if turn.role == "system" and turn.place != "system":
                _place_instruction(turn, context)
            repair_content(turn, context)
        except (ReplayError, StreamError) as error:
            raise ReplayError(f"entry {turn.position}: {error}") from None
    if context.may_have_cache_points:
        (cache.remove_points if cache_ttl else cache.drop_misplaced_points)(system + turns, context)

    turns = Shape(context).arrange(Pairing(context).pair(turns))
    if not turns:
        raise ReplayError("the history has no user or assistant content that can be sent")

    if cache_ttl:
        cache.place_points(system, turns, None if cache_ttl is True else cache_ttl, context)
    elif context.may_have_cache_points:
        cache.drop_misplaced_points(turns, context)  # Results may have moved past some.
        cache.drop_excess_points(system + turns, context)
    return system, turns


def write_blocks(turn: Turn, context: Context) -> list[dict[str, Any]]:
    write_block = context.dialect.write_block
    try:
        return [write_block(block) for block in turn.blocks]
    except StreamError as error:
        raise ReplayError(f"entry {turn.position}: {error}") from None


def write_messages(turns: list[Turn], context: Context) -> list[dict[str, Any]]:
    messages = []
    for turn in turns:
        message = {"role": turn.role, "content": write_blocks(turn, context)}
        messages.append(turn.members | message if turn.members else message)
    return messages


def _has_server_work(turns: list[Turn]) -> bool:
    for turn in turns:
        for block in turn.blocks:
            if type(block) is Native or (type(block) is ToolCall and block.server):
                return True
    return False


def _place_instruction(turn: Turn, context: Context) -> None:
    if context.facts.system_messages:
        turn.place = "instruction"
        if context.keep_unknown or context.dialect.uniform:
            turn.members = well_formed(context.dialect.own_fields(turn.message.extra))
    else:
        context.report("system-message", turn, "the model takes it only as user text")
        turn.role = "user"
