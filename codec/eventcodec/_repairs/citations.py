"""Which documents can be cited, and which citations still point to what they meant."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from eventcodec._repairs.media import source_of
from eventcodec._repairs.rule import BlockRule, TurnRule
from eventcodec._repairs.target import Spelling, Target
from eventcodec._repairs.turn import CITED, MEDIA, NATIVE, Place, Turn
from eventcodec.message import Citation, Media, Native, Text, ToolResult

# These point into the request's own documents, and so mean the same to every API.
_PORTABLE_KINDS = ("char", "page", "chunk")


def has_form(citation: Citation, spelling: Spelling) -> bool:
    located = None not in (citation.index, citation.start, citation.end)
    is_portable = citation.kind in _PORTABLE_KINDS and located and spelling.cites_documents
    return is_portable or spelling.name in citation.extra


class CitableDocuments(BlockRule):
    """Citations are on for all documents or for none. The first decides, as it was sent first."""

    kinds = MEDIA

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._are_on: bool | None = None

    def fit(self, block: Any, place: Place, turn: Turn) -> Any:
        if block.kind != "document":
            return block
        can_cite = self.target.facts.citations and source_of(block) != "s3"
        if self._are_on is None:
            self._are_on = can_cite and bool(block.citable)
        wanted = can_cite and self._are_on
        if wanted == bool(block.citable):
            return block
        reason = "the first document decides for all" if can_cite else "the model cannot cite it"
        self.report("document-citations", turn, reason)
        return replace(block, citable=wanted or None)


class BareDocuments(BlockRule):
    """For an API whose documents have no context, and cannot be cited."""

    kinds = MEDIA

    def fit(self, block: Any, place: Place, turn: Turn) -> Any:
        if block.citable:
            self.report("document-citations", turn, "the model cannot cite it")
        if block.context:
            self.report("foreign-content", turn, "a document's context has no form here", True)
        return (
            replace(block, citable=None, context=None) if block.citable or block.context else block
        )


class Citations(TurnRule):
    """A citation goes back only while what it points to is in the request, in the same place."""

    kinds = CITED | MEDIA | NATIVE

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._is_sent: dict[str | None, bool] = {}  # For each address that a citation may have.
        # Whether citations now count documents wrongly: this API's, another's, and all old ones.
        self._own_are_off = self._foreign_are_off = False
        self._off_before = -1
        self._has_read_covered = False

    def _read_covered(self) -> None:
        """What a summary stands for is lost. It may be long, so it waits for a citation."""
        self._has_read_covered = True
        outline = self.target.outline
        for _, message in outline.covered:
            for block in _with_nested(message.content):
                for source in self.target.describe(block).sources:
                    self._is_sent.setdefault(source, False)
                if self._is_counted(block):
                    self._off_before = max(self._off_before, outline.checkpoint_position)

    def fit_turn(self, turn: Turn) -> None:
        turn.blocks = self._fitted(turn.message.content, turn.blocks, turn.place, turn)

    def _fitted(self, stored: Any, blocks: Any, place: Place, turn: Turn) -> list[Any]:
        fitted = []
        for original, block in zip(stored, blocks, strict=True):
            if type(block) is ToolResult:
                content = self._fitted(original.content, block.content, "result", turn)
                block = replace(block, content=tuple(content))
            elif type(original) is Native or (type(original) is Media and turn.role == "user"):
                becomes_text = place == "result" and not self.target.has_tools
                is_sent = type(block) is Media or (block is original and not becomes_text)
                self._note_source(original, is_sent, turn)
            elif type(block) is Text and block.citations:
                block = self._fit_text(block, place, turn)
            fitted.append(block)
        return fitted

    def _note_source(self, block: Any, is_sent: bool, turn: Turn) -> None:
        self._is_sent.update(dict.fromkeys(self.target.describe(block).sources, is_sent))
        if not is_sent and self._is_counted(block):
            self._foreign_are_off = True
            resets = self.target.outline.media_resets
            if resets.covers(turn.position):
                self._off_before = max(self._off_before, resets.first_to_cover(turn.position))
            # If the API has no form for it, that API's own citations never counted it.
            if type(block) is Native and block.api == self.target.api:
                self._own_are_off = True

    def _is_counted(self, block: Any) -> bool:
        if type(block) is Media:
            return block.kind == "document"
        return self.target.describe(block).is_counted

    def _fit_text(self, text: Text, place: Place, turn: Turn) -> Text:
        if not self._has_read_covered:
            self._read_covered()
        may_cite = turn.role == "assistant" and place == "message"
        kept = tuple([each for each in text.citations if may_cite and self._holds(each, turn)])
        if len(kept) == len(text.citations):
            return text
        count = len(text.citations) - len(kept)
        self.report(
            "citation", turn, f"{count} of a text's citations cannot go to the target", True
        )
        return replace(text, citations=kept)

    def _holds(self, citation: Citation, turn: Turn) -> bool:
        target = self.target
        is_off = self._own_are_off if target.api in citation.extra else self._foreign_are_off
        return (
            has_form(citation, target.spelling)
            and not target.is_foreign(turn)
            and self._is_sent.get(citation.source, True)
            and (citation.index is None or not (is_off or turn.position < self._off_before))
        )


def _with_nested(blocks: Iterable[Any]) -> Iterable[Any]:
    for block in blocks:
        yield from block.content if type(block) is ToolResult else (block,)
