"""A citation may go back only while what it points to is in the request, in the same place."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from eventcodec.apis.dialect import Place
from eventcodec.history.repairs.context import Context, Turn, dialect_of
from eventcodec.history.window import Window
from eventcodec.message import Citation, Media, Native, Text, ToolResult


def note_covered_sources(turns: list[Turn], window: Window, context: Context) -> None:
    """Citations count a request's documents, so compacting one away renumbers the rest."""
    if window.checkpoint_position < 0 or not any(map(_has_citations, turns)):
        return
    renumbered = False
    for _, message in window.covered:
        for block in message.content:
            for item in block.content if type(block) is ToolResult else (block,):
                context.lost_sources.update(sources_in(item))
                renumbered = renumbered or is_counted_source(item)
    if renumbered:
        for turn in turns:
            turn.stale_citations = turn.position < window.checkpoint_position


def _has_citations(turn: Turn) -> bool:
    return any(type(block) is Text and block.citations for block in turn.blocks)


def sources_in(block: Any) -> list[str]:
    """The addresses by which citations can point into a block."""
    dialect = dialect_of(block.api) if type(block) is Native else None
    return dialect.sources(block) if dialect else []


def is_counted_source(block: Any) -> bool:
    """Whether citations point to the block, or into it, by a number."""
    if type(block) is Native and (dialect := dialect_of(block.api)):
        return dialect.is_counted_source(block)
    return type(block) is Media and block.kind == "document"


def note_source(block: Any, is_sent: bool, is_own: bool, context: Context) -> None:
    """`is_own` says that the target's API has a form for the block, and so once had it."""
    if is_sent:
        context.lost_sources.difference_update(sources_in(block))
        return
    context.lost_sources.update(sources_in(block))
    if is_counted_source(block):
        context.renumbered_foreign = True
        context.renumbered_own = context.renumbered_own or is_own


def fit_citations(text: Text, place: Place, turn: Turn, context: Context) -> Text:
    """The text with the citations that mean the same to the target."""
    kept = tuple([each for each in text.citations if _still_holds(each, turn, context)])
    if turn.role != "assistant" or place != "message":
        kept = ()
    if len(kept) < len(text.citations):
        count = len(text.citations) - len(kept)
        context.report("citation", turn, f"{count} of a text's citations cannot go to the target")
        text = replace(text, citations=kept)
    return text


def _still_holds(citation: Citation, turn: Turn, context: Context) -> bool:
    is_own = context.dialect.name in citation.extra
    renumbered = context.renumbered_own if is_own else context.renumbered_foreign
    return (
        context.dialect.carries_citation(citation)
        and not context.is_other_vendor(turn)
        and citation.source not in context.lost_sources
        and not (citation.index is not None and (renumbered or turn.stale_citations))
    )
