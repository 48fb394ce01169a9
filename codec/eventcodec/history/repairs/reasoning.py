"""Which reasoning goes back. What does is never changed or moved."""

from __future__ import annotations

from bisect import bisect_left
from typing import Any

from eventcodec.apis.registry import APIS
from eventcodec.apis.vendors import split_model_id
from eventcodec.history.facts import ModelFacts, facts_for
from eventcodec.history.repairs.context import Context, Turn, vendors_differ
from eventcodec.history.window import Window
from eventcodec.jsontext import is_well_formed
from eventcodec.message import Origin, RedactedReasoning


def mark_stale_reasoning(turns: list[Turn], window: Window, context: Context) -> None:
    """Mark what a reset names, and what is bound to a prefix that is no longer sent."""
    if context.facts.binds_prefix:
        lost_tools = not context.has_tools and any(turn.message.tool_calls for turn in turns)
        for turn in turns:
            if turn.position < window.checkpoint_position:
                turn.stale_reasoning = ("stale-reasoning", "it is bound to a compacted prefix")
            elif lost_tools:
                turn.stale_reasoning = ("stale-reasoning", "it is bound to tools that are gone")
    if not window.resets:
        return
    ends = [end for _, end in window.resets]
    earliest = [start for start, _ in window.resets]
    for index in range(len(earliest) - 2, -1, -1):
        earliest[index] = min(earliest[index], earliest[index + 1])
    for turn in turns:
        index = bisect_left(ends, turn.position)
        if index < len(ends) and earliest[index] <= turn.position:
            turn.stale_reasoning = ("reset-reasoning", "a later ResetReasoning covers it")


def mark_broken_chain(turn: Turn, context: Context) -> None:
    """Mark a reply whose writer was sent something that this request leaves out."""
    if turn.stale_reasoning is not None or turn.origin.api not in APIS:
        return
    api = APIS[turn.origin.api].replayed_as or turn.origin.api
    facts = facts_for(turn.origin.model, api, turn.origin.vendor)
    same_api = api == context.dialect.name
    if same_api and (facts.binds_prefix or turn.origin.model == context.target.model):
        return  # Its own request left out the same things.
    if (context.withheld_foreign and not same_api) or any(
        _refusal(origin, redacted, turn.origin, facts) is None
        for origin, redacted in context.withheld_reasoning
    ):
        turn.stale_reasoning = ("stale-reasoning", "it is bound to content that is withheld")


def filter_reasoning(block: Any, turn: Turn, context: Context) -> Any:
    """The block if the target can use it, else `None`."""
    redacted = type(block) is RedactedReasoning
    if turn.role != "assistant":
        context.report("misplaced-block", turn, f"a {turn.role} message cannot hold reasoning")
    elif not turn.message.complete:
        context.report("incomplete-reasoning", turn, "its stream did not finish")
    elif not (block.data if redacted else block.signature):
        if not redacted and _takes_unsigned(block.text, turn, context):
            return block
        context.report("unsigned-reasoning", turn, "it has no signature")
    elif not redacted and not (is_well_formed(block.text) and is_well_formed(block.signature)):
        context.report("lone-surrogate", turn, "signed reasoning that holds one cannot be mended")
    else:
        problem = turn.stale_reasoning
        refusal = _refusal(turn.origin, redacted, context.target, context.facts)
        if refusal is None and redacted and not context.dialect.carries_redacted(block.data):
            refusal = f"the {context.dialect.name} API has no form for these bytes"
        if refusal is not None:
            problem = ("foreign-reasoning", refusal)
        if problem is None:
            context.sent_reasoning = True
            return block
        context.report(problem[0], turn, problem[1])
        # A chain may lose its oldest blocks, and a reset applies to every target alike.
        if context.sent_reasoning and problem[0] != "reset-reasoning":
            context.withheld_reasoning.add((turn.origin, redacted))
    return None


def _takes_unsigned(text: str, turn: Turn, context: Context) -> bool:
    return (
        context.unsigned_reasoning
        and context.facts.unsigned_reasoning
        and turn.origin.vendor == context.target.vendor
        and turn.stale_reasoning is None
        and bool(text)
    )


def _refusal(origin: Origin, redacted: bool, target: Origin, facts: ModelFacts) -> str | None:
    if vendors_differ(origin, target):
        return "it comes from another vendor"
    if not redacted:
        return None if facts.signed_reasoning else "the model rejects signatures"
    if facts.redacted_reasoning == "none":
        return "the model rejects redacted reasoning"
    if facts.redacted_reasoning == "model" and _model_name(origin) != _model_name(target):
        return "the model takes only its own redacted reasoning"
    return None


def _model_name(origin: Origin) -> str | None:
    return split_model_id(origin.model)[1] or origin.model
