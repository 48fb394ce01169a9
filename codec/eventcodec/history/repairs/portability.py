"""Content that only one API or vendor understands. What the target cannot take stays in storage."""

from __future__ import annotations

import re
from typing import Any

from msgspec.structs import replace

from eventcodec.apis.dialect import Dialect, Place
from eventcodec.apis.members import without
from eventcodec.apis.registry import APIS
from eventcodec.errors import excerpt
from eventcodec.history import placeholders
from eventcodec.history.repairs.context import Context, Turn
from eventcodec.message import NO_EXTRA, UNMAPPED, Block, Citation, Media, Native, Text

_FORMAT_ALIASES = {"jpg": "jpeg", "3gp": "three_gp"}
_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9()\[\]_-]+")  # "_" is undocumented, but accepted.
_LONGEST_NAME = 200


def dialect_of(api: str) -> Dialect | None:
    return APIS[api].dialect if api in APIS else None


def fit_native(native: Native, place: Place, turn: Turn, context: Context) -> Block:
    """The block if it came from the target's API and may stand here, else its words, if any."""
    dialect = context.dialect
    kind = excerpt(native.data.get("type", next(iter(native.data), "")))
    answered = dialect.answered_call(native) if turn.role == "assistant" else None
    rule = "foreign-content"
    if native.api != dialect.name:
        problem = f"a {kind} block has no form in the {dialect.name} API"
        context.withheld_foreign = context.withheld_foreign or turn.role == "assistant"
    elif context.is_other_vendor(turn) and dialect.cache_ttl(native) is None:
        problem = f"a {kind} block comes from another vendor"
    elif not dialect.carries_native(native, place):
        rule, problem = "misplaced-block", f"a {kind} block cannot stand here"
    elif answered is not None and answered not in context.server_calls:
        rule, problem = "server-tool", f"a {kind} block answers a call that is not sent"
    elif _has_unapplied_deltas(native) or (
        not turn.message.complete and native is turn.message.content[-1] and answered is None
    ):
        rule, problem = "unknown-content", f"a {kind} block is unfinished, or has unknown deltas"
    elif not context.keep_unknown and dialect.known_part(native) is None:
        rule, problem = "unknown-content", f"the SDK would refuse a {kind} block"
    else:
        return native
    source = dialect_of(native.api)
    text = source.plain_text(native) if source else None
    if not text:
        return context.withhold(rule, turn, problem)
    context.withheld_source = True
    context.report(rule, turn, f"{problem}, so its text is sent")
    return Text(text)


def _has_unapplied_deltas(native: Native) -> bool:
    parts = native.extra.get(native.api, NO_EXTRA).get(UNMAPPED)
    return isinstance(parts, list) and any(isinstance(p, dict) and "delta" in p for p in parts)


def fit_media(media: Media, turn: Turn, context: Context) -> Block:
    """The media if the target takes it here. A user's is otherwise replaced by a note."""
    if media.format is not None:
        format = _FORMAT_ALIASES.get(media.format.lower(), media.format.lower())
        media = media if format == media.format else replace(media, format=format)
    if turn.role != "user" or turn.place != "message":
        return context.withhold("misplaced-block", turn, f"only a user can send {media.kind}s")
    if media.kind not in context.facts.media or not context.dialect.carries_media(media):
        context.withheld_source = context.withheld_source or media.kind == "document"
        context.report("foreign-content", turn, f"the target has no form for this {media.kind}")
        return Text(placeholders.OMITTED_MEDIA.format(kind=media.kind))
    if media.kind == "document" and context.dialect.strict_documents:
        return _name_document(media, turn, context)
    return media


def _name_document(document: Media, turn: Turn, context: Context) -> Media:
    stem = _NOT_IN_NAMES.sub(" ", document.name or "").strip()[:_LONGEST_NAME].strip()
    name = stem = stem or placeholders.DOCUMENT_NAME
    taken = context.document_names
    while name in taken:
        taken[stem] += 1
        suffix = f" ({taken[stem]})"
        name = stem[: _LONGEST_NAME - len(suffix)].strip() + suffix
    taken[name] = 1
    if name == document.name:
        return document
    context.report("document-name", turn, f"{excerpt(document.name)} is sent as {excerpt(name)}")
    return replace(document, name=name)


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
    is_foreign = context.dialect.name not in citation.extra
    renumbered = turn.stale_citations or (is_foreign and context.withheld_source)
    return (
        context.dialect.carries_citation(citation)
        and not context.is_other_vendor(turn)
        and not (renumbered and citation.index is not None)
    )


def fit_fields(block: Any, turn: Turn, context: Context) -> Any:
    """The block with only the untyped fields that the target's API sent, and its SDK accepts."""
    dialect = context.dialect
    own: dict[str, Any] = {}
    for api, fields in block.extra.items():
        if api == dialect.name and type(block) is not Native:
            own = without(fields, (UNMAPPED,))
            continue
        source = dialect_of(api)
        names = fields.keys() - {UNMAPPED, *(source.implied_fields if source else ())}
        if names:
            listed = excerpt(", ".join(sorted(map(str, names))))
            context.report("foreign-content", turn, f"the fields {listed} have no form here")
    block = replace(block, extra={dialect.name: own} if own else NO_EXTRA)
    known = block if context.keep_unknown else dialect.known_part(block) or block
    if known is not block:
        context.report("unknown-content", turn, "the SDK would refuse some of a block's fields")
    return known
