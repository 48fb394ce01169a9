"""What Converse and the models behind it hold a request to."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from eventcodec._apis.anthropic.rules import claude_facts
from eventcodec._apis.converse import schema
from eventcodec._apis.converse.request_in import API, read_block
from eventcodec._apis.members import without
from eventcodec._apis.request_format import copy
from eventcodec._mediatypes import TEXT_FORMATS, as_text
from eventcodec._models import split_model_id
from eventcodec._repairs import (
    alternation,
    cache,
    citations,
    media,
    placeholders,
    replies,
    selection,
    signatures,
    tool_blocks,
    untyped,
)
from eventcodec._repairs.facts import ModelFacts, Row, matching_rows
from eventcodec._repairs.pairing import Pairing
from eventcodec._repairs.rule import BlockRule, Rule
from eventcodec._repairs.surrogates import Surrogates
from eventcodec._repairs.target import NativeInfo, NativeRole, Target
from eventcodec._repairs.turn import MEDIA, Place, Turn, is_reasoning
from eventcodec.errors import StreamError, excerpt
from eventcodec.message import (
    Block,
    Citation,
    Media,
    Native,
    Origin,
    Text,
    ToolCall,
)


def rules_for(target: Target) -> list[Rule]:
    points = CachePoints()
    return [
        # What goes back.
        *selection.which_replies(target, has_server_calls=True),
        *selection.which_blocks(target, carries_media, lambda block, _: is_reasoning(block)),
        signatures.BoundPrefix(target),
        signatures.Resets(target),
        # In what form.
        untyped.MessageFields(target, untyped.on_instructions if target.keep_unknown else None),
        untyped.BlockFields(target, _for_request, _for_boto3),
        Surrogates(target),
        citations.CitableDocuments(target),
        Documents(target),
        tool_blocks.Calls(target, blank_keys=False),
        tool_blocks.JsonValues(target, objects_only=True),
        tool_blocks.Results(target, need_content=True),
        alternation.Blanks(target),
        replies.CallsLast(target),
        cache.LegalPoints(target, points),
        # In what order.
        Pairing(target, "_-.:"),
        media.ResultMedia(target, lambda each: each.kind != "document" or not each.citable),
        alternation.Alternation(target, documents_need_text=True),
        cache.LegalPoints(target, points),  # Results may have moved past some.
        cache.FourPoints(target, points),
        cache.NewPoints(target, points),
    ]


# Models

_NO_REDACTED = {"redacted_reasoning": "none"}
_UNSIGNED = {"unsigned_reasoning": True}
_ALONE = {"beside_results": "nothing"}
_NO_STOP = {"stop_sequences": False}
_ANY_CHOICE = {"tool_choices": ("auto", "required", "tool")}
_NOT_CLAUDE = {
    "signed_reasoning": False,
    "result_status": False,
    "beside_results": "anything",
    "tool_ids": "api",
    "tool_choices": ("auto",),
    "result_media": ("document", "video"),
    "citations": False,
    "cache_points": False,
    "caches_any_document": True,
    "cache_ttl": False,
}
_NOVA = {
    "result_status": True,
    "result_media": ("image", "text", "video"),
    "cache_points": True,
    "caches_only_text": True,
}
_GPT = {"media": ("image", "audio", "video"), "result_media": (), "sampling": "none"}
_ROWS: tuple[Row, ...] = (
    ("", "", _ANY_CHOICE),
    ("(?!anthropic$).+", "", _NOT_CLAUDE),
    ("anthropic", "", {"references": ()}),
    ("anthropic", r"claude-(v\d|instant|3-[a-z]|3-5-sonnet-202406)", {"cache_points": False}),
    ("anthropic", r"claude-(3-|(opus|sonnet)-4-(1-|20))", {"cache_ttl": False}),
    ("amazon|deepseek|meta|mistral|writer|google|qwen|cohere|ai21", "", _NO_REDACTED),
    ("amazon|deepseek|moonshot|xai|zai", "", _ANY_CHOICE),
    ("google|minimax|moonshot|nvidia|openai|qwen|xai|zai", "", _NO_STOP),
    ("amazon", "nova", _NOVA),
    ("amazon", "nova-2", _UNSIGNED | {"result_references": False}),
    ("deepseek", r"v3\.2", _NO_STOP),
    ("meta", "", _ALONE),
    ("meta", "llama4", {"result_media": ("image", "document")}),
    ("minimax", "", _UNSIGNED),
    ("mistral", "", {"tool_ids": "nine", "tool_choices": ("auto", "required")}),
    ("mistral", "pixtral", _ALONE),
    ("mistral", "devstral|magistral|ministral-3|mistral-large-3|voxtral", _NO_STOP),
    ("moonshot", "", _UNSIGNED | {"result_status": True, "result_media": ()}),
    ("openai", "gpt-oss", _UNSIGNED | _NO_REDACTED),
    ("openai", "^(?!gpt-oss)", _GPT | _ANY_CHOICE | {"redacted_reasoning": "model"}),
    ("qwen", "", {"result_media": ()}),
    ("qwen", "^(?!.*(235b|coder))", _UNSIGNED),
    ("writer", "", _ALONE),
    ("xai", "", {"sampling": "none"}),
)


@lru_cache(maxsize=256)
def facts_of(model: Origin) -> ModelFacts:
    name = split_model_id(model.model)[1]
    return ModelFacts(**matching_rows(_ROWS, model.vendor, name) | claude_facts(model.vendor, name))


# Blocks

_KINDS: dict[str, tuple[NativeRole, tuple[Place, ...]]] = {
    "cachePoint": ("cache_point", ("system", "message")),
    "guardContent": ("content", ("system", "message")),
    "toolAddition": ("tool_change", ("instruction",)),
    "toolRemoval": ("tool_change", ("instruction",)),
    "SDK_UNKNOWN_MEMBER": ("content", ()),
}


def carries_media(medium: Media) -> bool:
    if medium.text is not None:
        is_document = medium.kind == "document" and medium.format in schema.FORMATS["document"]
        return is_document and bool(media.words_of(medium))
    has_source = bool(medium.data) or media.source_of(medium) == "s3"
    return has_source and medium.format in schema.FORMATS[medium.kind]


def describe(native: Native) -> NativeInfo:
    data = native.data
    role, places = _KINDS.get(next(iter(data), ""), ("content", ("message", "result")))
    known = schema.prune(data, schema.NATIVE_BLOCK) or {}
    text = known.get("guardContent", {}).get("text", {}).get("text")
    if result := known.get("searchResult"):
        lines = [result.get("title"), result.get("source")]
        text = "\n".join(filter(None, lines + [item["text"] for item in result.get("content", ())]))
    return NativeInfo(
        role=role,
        places=places if len(data) == 1 else (),
        text=text,
        is_counted="searchResult" in data or "document" in data,
        sdk_takes_it=known == data,
    )


def retype(native: Native) -> Block:
    if native.data.keys() <= schema.NATIVE_BLOCK.keys():
        return native
    try:
        block = read_block(copy(native.data))
    except StreamError:
        return native
    return native if type(block) is Native else block


def _for_request(block: Any) -> Block:
    fields = block.extra.get(API, {})
    # Nova 2 sends this label, but it is outside the request's enum.
    if type(block) is ToolCall and not block.server and fields.get("type") == "tool_use":
        return replace(block, extra={API: without(fields, ("type",))})
    same: Block = block
    return same


def _for_boto3(block: Any) -> Block:
    if type(block) is Text and block.citations:
        known_citations = tuple(filter(None, map(_known_citation, block.citations)))
        if known_citations != block.citations:
            block = replace(block, citations=known_citations)
    fields = block.extra.get(API, {})
    known = schema.prune(fields, schema.EXTRA_FIELDS.get(type(block), {})) or {}
    fitted: Block = block if known == fields else replace(block, extra={API: known})
    return fitted


def _known_citation(citation: Citation) -> Citation | None:
    arrived = citation.extra.get(API)
    if arrived is None:
        return citation
    known = schema.prune(arrived, schema.CITATION)
    if known is None or ("location" in arrived and "location" not in known):
        return None
    return citation if known == arrived else replace(citation, extra={API: known})


_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9()\[\]_-]+")  # "_" is undocumented, but accepted.
_LONGEST_NAME = 200
_LONGEST_SUFFIX = 12


class Documents(BlockRule):
    """A document has a plain name of its own. Its source is text only if it can be cited."""

    kinds = MEDIA

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._names: set[str] = set()
        self._counts: dict[str, int] = {}

    def fit(self, block: Any, place: Place, turn: Turn) -> Any:
        if block.kind != "document":
            return block
        document = _with_source(block)
        if document.text is not None and media.is_garbled(block):
            reason = "a document is cited as text, and some of its bytes are not UTF-8"
            self.report("foreign-content", turn, reason, True)
        return self._named(document, turn)

    def _named(self, document: Media, turn: Turn) -> Media:
        stem = _NOT_IN_NAMES.sub(" ", document.name or "").strip()[:_LONGEST_NAME].strip()
        name = stem or placeholders.DOCUMENT_NAME
        stem = name[: _LONGEST_NAME - _LONGEST_SUFFIX].strip()
        while name in self._names:
            count = self._counts[stem] = self._counts.get(stem, 1) + 1
            name = f"{stem} ({count})"
        self._names.add(name)
        if name == document.name:
            return document
        self.report("document-name", turn, f"{excerpt(document.name)} is sent as {excerpt(name)}")
        return replace(document, name=name)


def _with_source(document: Media) -> Media:
    if document.text is not None and not document.citable:
        format = document.format if document.format in TEXT_FORMATS else "txt"
        data = (media.words_of(document) or "").encode()
        return replace(document, format=format, data=data, text=None)
    if document.citable and document.data and document.format in TEXT_FORMATS:
        text = media.words_of(document)
        return replace(document, format="txt", data=None, text=text)
    is_unlabelled = document.citable and document.format is None
    if is_unlabelled and (text := as_text(document.data or b"")):
        return replace(document, format="txt", data=None, text=text)
    return document


class CachePoints:
    points_are_blocks = True

    def lifetime(self, block: Any) -> str | None:
        if type(block) is not Native or "cachePoint" not in block.data:
            return None
        return cache.lifetime_of(block.data["cachePoint"])

    def with_point(self, block: Any, ttl: str | None) -> list[Any] | None:
        point = {"type": "default", "ttl": ttl} if ttl else {"type": "default"}
        return [block, Native(API, {"cachePoint": point})]

    def without_point(self, block: Any) -> list[Any]:
        return []

    def without_ttl(self, block: Any) -> Any:
        point = block.data["cachePoint"]
        if not isinstance(point, dict) or "ttl" not in point:
            return block
        return Native(API, {"cachePoint": without(point, ("ttl",))})
