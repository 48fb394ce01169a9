"""Content that only one API or vendor understands. What the target cannot take stays in storage."""

from __future__ import annotations

import re
from typing import Any

from msgspec.structs import replace

from eventcodec.apis.dialect import Place
from eventcodec.apis.members import without
from eventcodec.errors import excerpt
from eventcodec.history import placeholders
from eventcodec.history.repairs.citations import note_source
from eventcodec.history.repairs.context import Context, Turn, dialect_of
from eventcodec.message import NO_EXTRA, UNMAPPED, Block, Media, Native, Text

_FORMAT_ALIASES = {"jpg": "jpeg", "3gp": "three_gp"}
_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9()\[\]_-]+")  # "_" is undocumented, but accepted.
_LONGEST_NAME = 200
_LONGEST_SUFFIX = 12


def fit_native(native: Native, place: Place, turn: Turn, context: Context) -> Block:
    """The block if it came from the target's API and may stand here, else its words, if any."""
    dialect = context.dialect
    kind = excerpt(native.data.get("type", next(iter(native.data), "")))
    answered = dialect.answered_call(native) if turn.role == "assistant" else None
    rule = "foreign-content"
    if native.api != dialect.name:
        problem = f"a {kind} block has no form in the {dialect.name} API"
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
        becomes_text = place == "result" and not context.has_tools
        note_source(native, not becomes_text, True, context)
        return native
    note_source(native, False, native.api == dialect.name, context)
    source = dialect_of(native.api)
    text = source.plain_text(native) if source else None
    if not text:
        return context.withhold(rule, turn, problem)
    context.report(rule, turn, f"{problem}, so its text is sent")
    return Text(text)


def _has_unapplied_deltas(block: Block) -> bool:
    kept = [fields.get(UNMAPPED) for fields in block.extra.values()]
    parts = [part for each in kept if isinstance(each, list) for part in each]
    return any(isinstance(part, dict) and "delta" in part for part in parts)


def fit_media(media: Media, place: Place, turn: Turn, context: Context) -> Block:
    """The media if the target takes it here. A user's is otherwise replaced by a note."""
    if media.format is not None:
        format = _FORMAT_ALIASES.get(media.format.lower(), media.format.lower())
        media = media if format == media.format else replace(media, format=format)
    if turn.role != "user" or turn.place != "message":
        return context.withhold("misplaced-block", turn, f"only a user can send {media.kind}s")
    facts = context.facts
    is_refused = place == "result" and media.reference is not None and not facts.result_references
    if (
        is_refused
        or media.kind not in facts.media
        or not context.dialect.carries_media(media, place)
    ):
        note_source(media, False, False, context)
        context.report("foreign-content", turn, f"the target has no form for this {media.kind}")
        return Text(placeholders.OMITTED_MEDIA.format(kind=media.kind))
    if media.kind == "document" and context.dialect.strict_documents:
        return _name_document(media, turn, context)
    return media


def _name_document(document: Media, turn: Turn, context: Context) -> Media:
    stem = _NOT_IN_NAMES.sub(" ", document.name or "").strip()[:_LONGEST_NAME].strip()
    name = stem or placeholders.DOCUMENT_NAME
    stem = name[: _LONGEST_NAME - _LONGEST_SUFFIX].strip()
    while name in context.document_names:
        count = context.name_counts[stem] = context.name_counts.get(stem, 1) + 1
        name = f"{stem} ({count})"
    context.document_names.add(name)
    if name == document.name:
        return document
    context.report("document-name", turn, f"{excerpt(document.name)} is sent as {excerpt(name)}")
    return replace(document, name=name)


def fit_fields(block: Any, turn: Turn, context: Context) -> Any:
    """The block with only the untyped fields that the target's API sent, and its SDK accepts."""
    dialect = context.dialect
    own: dict[str, Any] = {}
    if type(block) is not Native and _has_unapplied_deltas(block):
        context.report("unknown-content", turn, "a block is sent without its unknown deltas")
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
