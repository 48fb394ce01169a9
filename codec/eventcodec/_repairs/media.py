"""Media as the target takes it, by kind, source and place. We convert or move before we omit."""

from __future__ import annotations

import re
from binascii import a2b_base64
from collections.abc import Callable
from json import detect_encoding
from typing import Any
from urllib.parse import unquote_to_bytes

from msgspec.structs import replace

from eventcodec._mediatypes import (
    TEXT_FORMATS,
    MediaType,
    as_text,
    type_of_content,
    type_of_label,
    type_of_name,
)
from eventcodec._repairs import placeholders
from eventcodec._repairs.rule import BlockRule, Rule, RuleName, TurnRule
from eventcodec._repairs.target import Target
from eventcodec._repairs.turn import MEDIA, Place, Turn
from eventcodec.errors import excerpt
from eventcodec.message import Media, Text, ToolResult

_DATA_URL = re.compile(r"data:([^,]*?)(;base64)?,(.*)", re.IGNORECASE | re.DOTALL)
_GOOGLE_FILES = "https://generativelanguage.googleapis.com/"  # No other service may read them.
_FROM_URL_SAFE = bytes.maketrans(b"-_", b"+/")


class ReplyMedia(Rule):
    """Media that a model made follows its reply as the user's, where a reply cannot hold it."""

    def run(self, turns: list[Turn], final: bool) -> list[Turn]:
        ready: list[Turn] = []
        for turn in turns:
            ready.append(turn)
            if turn.kinds & MEDIA and turn.role == "assistant" and (moved := self._take(turn)):
                ready.append(turn.spawn("user", [placeholders.BESIDE_MADE_MEDIA, *moved]))
        return ready

    def _take(self, turn: Turn) -> list[Media]:
        moved: list[Media] = []
        for position, block in enumerate(turn.blocks):
            if type(block) is Media and self._must_move(block, turn):
                reason = f"this reply cannot hold its {block.kind}"
                self.report("moved-media", turn, reason, bool(block.signature))
                turn.blocks[position] = Text(placeholders.MADE_MEDIA.format(kind=block.kind))
                moved.append(replace(block, signature=None))
        turn.restart(turn.blocks)
        return moved

    def _must_move(self, media: Media, turn: Turn) -> bool:
        target, facts = self.target, self.target.facts
        if media.kind not in facts.media or target.outline.media_resets.covers(turn.position):
            return False
        if facts.reply_media == "none":
            writer = target.spelling_of(turn.origin.api, turn.origin.vendor)
            return writer is not None and writer.makes_media
        return facts.reply_media == "signed" and not (media.signature and target.takes_state(turn))


class MediaForms(BlockRule):
    """`carries` says whether the API has a form for a medium. What has none becomes a note."""

    kinds = MEDIA

    def __init__(self, target: Target, carries: Callable[[Media], bool]) -> None:
        super().__init__(target)
        self._carries = carries

    def fit(self, block: Any, place: Place, turn: Turn) -> Any:
        is_taken = turn.role == "user" or (
            turn.role == "assistant" and self.target.facts.reply_media != "none"
        )
        if not is_taken or turn.place != "message":
            return self.withhold("misplaced-block", turn, f"only a user can send {block.kind}s")
        if self.target.outline.media_resets.covers(turn.position):
            return self._note("reset-media", block, turn, "a later ResetMedia covers it")
        media = self._labelled(inlined(block), turn)
        facts = self.target.facts
        source = source_of(media)
        if media.kind not in facts.media:
            problem = f"the model takes no {media.kind}s"
        elif not self._carries(media):
            problem = f"the {self.target.api} API has no form for {described(media)}"
        elif source is not None and source not in facts.references:
            problem = f"the model cannot fetch {described(media)}"
        else:
            return media
        words = words_of(media)
        if words is None:
            return self._note("foreign-content", media, turn, problem)
        is_lossy = bool(media.context) or is_garbled(media)
        self.report("foreign-content", turn, f"{problem}, so its text is sent", is_lossy)
        name = media.name or placeholders.DOCUMENT_NAME
        return Text(placeholders.DOCUMENT_AS_TEXT.format(name=name, text=words))

    def _note(self, rule: RuleName, media: Media, turn: Turn, reason: str) -> Text:
        self.report(rule, turn, reason, True)
        return Text(placeholders.OMITTED_MEDIA.format(kind=media.kind))

    def _labelled(self, media: Media, turn: Turn) -> Media:
        """The medium under the name of its true format."""
        stated = type_of_label(media.format) if media.format else None
        found = type_of_content(media.data) if media.data else None
        if stated is not None and stated[0] != media.kind and "/" not in (media.format or ""):
            stated = None  # Such as mp4, which holds audio as well as video.
        # Services check only these, and other containers hold more than one kind.
        is_certain = found is not None and (found[0] == "image" or found[1] == "pdf")
        if stated is not None and stated[1] in TEXT_FORMATS and as_text(media.data or b""):
            is_certain = False  # A text may begin with anything.
        if is_certain and media.format and found != stated:
            reason = f"the bytes labelled {excerpt(media.format)} are {found and found[1]}"
            self.report("media-format", turn, reason)
            stated = found
        if stated is None and media.format:
            media = replace(media, format=media.format.lower())
        if stated is None and not self._carries(media):
            stated = found or _likely_type(media)
            if stated is not None and (media.kind, stated[0]) == ("audio", "video"):
                stated = ("audio", stated[1])  # The container does not show that it has no picture.
        if stated is None or stated == (media.kind, media.format):
            return media
        return replace(media, kind=stated[0], format=stated[1])


def _likely_type(media: Media) -> MediaType | None:
    """For a medium whose label and bytes show no type that we know."""
    if media.format in (None, "", "application/octet-stream") and (
        named := type_of_name(media.name or "") or type_of_name(media.reference or "")
    ):
        return named
    is_text = media.data and b"\0" not in media.data and as_text(media.data) is not None
    return ("document", "txt") if media.kind == "document" and is_text else None


def inlined(media: Media) -> Media:
    """The medium with the content of its `data:` address, if it has one."""
    url = _DATA_URL.fullmatch(media.reference or "")
    if url is None:
        return media
    try:
        data = unquote_to_bytes(url[3])
        data = a2b_base64(data.translate(_FROM_URL_SAFE) + b"==") if url[2] else data
    except ValueError:
        return media
    return replace(media, format=url[1] or media.format, data=data, reference=None)


def source_of(media: Media) -> str | None:
    """Where a medium that is not in the request comes from: "url", "file", "google", "s3"..."""
    if media.reference is None:
        return None
    scheme, colon, _ = media.reference.lower().partition(":")
    if not colon:
        return "file"
    if scheme not in ("http", "https"):
        return scheme
    return "google" if media.reference.startswith(_GOOGLE_FILES) else "url"


def is_file_id(media: Media, foreign: str) -> bool:
    """A local file's path or name is none, nor is an id with another service's prefix."""
    reference = media.reference or ""
    is_bare = re.fullmatch(r"[^/\\:]+", reference) is not None and type_of_name(reference) is None
    return is_bare and not reference.startswith(foreign)


def words_of(media: Media) -> str | None:
    """A plain document's text."""
    if media.text is not None:
        return media.text if isinstance(media.text, str) else "".join(media.text)
    _, format = type_of_label(media.format or "") or (None, None)
    if media.data is not None and format in TEXT_FORMATS:
        return media.data.decode(detect_encoding(media.data), errors="replace")
    return None


def is_garbled(document: Media) -> bool:
    """Whether `words_of` loses some of a plain document, because it is not Unicode."""
    data = document.data
    return data is not None and as_text(data) is None and "\ufffd" in (words_of(document) or "")


def described(media: Media) -> str:
    if media.reference is not None:
        return f"the {media.kind} at {excerpt(media.reference)}"
    if not media.data and not media.text:
        return f"an empty {media.kind}"
    return f"{media.kind}s in the format {excerpt(media.format)}"


class ResultMedia(TurnRule):
    """Media that may not stand inside a result follows the results.

    `may_stay` is the API's own condition, beside those of the model's facts.
    """

    kinds = MEDIA

    def __init__(self, target: Target, may_stay: Callable[[Media], bool] | None = None) -> None:
        super().__init__(target)
        self._api_allows = may_stay

    def fit_turn(self, turn: Turn) -> None:
        moved: list[Media] = []
        count = 0
        for result in turn.blocks:
            if type(result) is not ToolResult:
                break
            content = list(result.content)
            for position, item in enumerate(content):
                if type(item) is Media and not self._may_stay(item, result):
                    self.report("moved-media", turn, f"this result cannot hold {item.kind}s")
                    content[position] = Text(placeholders.MOVED_MEDIA.format(kind=item.kind))
                    moved.append(item)
            turn.blocks[count] = replace(result, content=tuple(content))
            count += 1
        turn.blocks[count:count] = moved

    def _may_stay(self, media: Media, result: ToolResult) -> bool:
        facts = self.target.facts
        if result.is_error and not facts.error_result_media:
            return False
        if self._api_allows is not None and not self._api_allows(media):
            return False
        if media.reference is not None and media.kind != "image" and not facts.result_references:
            return False
        is_plain = media.text is not None or media.format in TEXT_FORMATS
        return media.kind in facts.result_media or (is_plain and "text" in facts.result_media)
