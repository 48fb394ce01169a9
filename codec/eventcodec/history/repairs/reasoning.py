"""Which reasoning goes back. What does is never changed or moved."""

from __future__ import annotations

from typing import Any

from eventcodec.apis.vendors import split_model_id
from eventcodec.history.repairs.context import Context, Turn
from eventcodec.jsontext import is_well_formed
from eventcodec.message import Origin, RedactedReasoning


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
        refusal = _refusal(block, turn, context)
        if refusal is not None:
            problem = ("foreign-reasoning", refusal)
        if problem is None:
            context.sent_reasoning = True
            return block
        context.report(problem[0], turn, problem[1])
        # A chain may lose its oldest blocks, and a reset applies to every target alike.
        if context.sent_reasoning and problem[0] != "reset-reasoning":
            context.withheld_vendors.add(turn.origin.vendor)
    return None


def _takes_unsigned(text: str, turn: Turn, context: Context) -> bool:
    return (
        context.unsigned_reasoning
        and context.facts.unsigned_reasoning
        and turn.origin.vendor == context.target.vendor
        and turn.stale_reasoning is None
        and bool(text)
    )


def _refusal(block: Any, turn: Turn, context: Context) -> str | None:
    facts = context.facts
    if context.is_other_vendor(turn):
        return "it comes from another vendor"
    if type(block) is not RedactedReasoning:
        return None if facts.signed_reasoning else "the model rejects signatures"
    if facts.redacted_reasoning == "none":
        return "the model rejects redacted reasoning"
    if facts.redacted_reasoning == "model" and _model_name(turn.origin) != _model_name(
        context.target
    ):
        return "the model takes only its own redacted reasoning"
    if not context.dialect.carries_redacted(block.data):
        return f"the {context.dialect.name} API has no form for these bytes"
    return None


def _model_name(origin: Origin) -> str | None:
    return split_model_id(origin.model)[1] or origin.model
