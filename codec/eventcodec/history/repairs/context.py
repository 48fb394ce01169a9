"""What the rules know and remember while one request is made.

A rule looks only at what came before, or at the turns that answer the latest reply. That is what
keeps the request behind each reply a prefix of all later ones.
"""

from __future__ import annotations

from typing import Any

from eventcodec.apis.dialect import Dialect, Place
from eventcodec.history.facts import ModelFacts
from eventcodec.history.request import Repair
from eventcodec.message import Message, Origin, Reasoning, RedactedReasoning, Text

UNKNOWN_ORIGIN = Origin()

GAP = Text("")
"""Holds the place of a withheld block until blank content is dealt with."""


def is_reasoning(block: object) -> bool:
    return type(block) is Reasoning or type(block) is RedactedReasoning


def is_blank(block: object) -> bool:
    return type(block) is Text and (not block.text or block.text.isspace())


class Turn:
    """A message on its way into the request."""

    def __init__(self, position: int, message: Message) -> None:
        self.position = position
        self.message = message
        self.role: str = message.role
        self.blocks: list[Any] = list(message.content)
        self.origin = message.origin or UNKNOWN_ORIGIN
        self.place: Place = "message"
        self.stale_reasoning: tuple[str, str] | None = None  # A rule, and its reason.
        self.stale_citations = False


class Context:
    def __init__(
        self,
        dialect: Dialect,
        target: Origin,
        facts: ModelFacts,
        has_tools: bool,
        keep_unknown: bool,
        unsigned_reasoning: bool,
    ) -> None:
        self.dialect = dialect
        self.target = target
        self.facts = facts
        self.has_tools = has_tools
        self.keep_unknown = keep_unknown
        self.unsigned_reasoning = unsigned_reasoning
        self.repairs: list[Repair] = []

        self.sent_reasoning = False
        self.withheld_reasoning: set[tuple[Origin, bool]] = set()  # Each origin, and if redacted.
        self.withheld_foreign = False
        self.withheld_source = False  # A document or search result, which citations count.
        self.server_calls: set[str] = set()
        self.document_names: dict[str, int] = {}  # Each name, and the last suffix tried for it.
        self.has_cache_points = False

    def report(self, rule: str, turn: Turn, reason: str) -> None:
        self.repairs.append(Repair(rule, turn.position, reason))

    def withhold(self, rule: str, turn: Turn, reason: str) -> Text:
        self.report(rule, turn, reason)
        return GAP

    def is_other_vendor(self, turn: Turn) -> bool:
        return vendors_differ(turn.origin, self.target)


def vendors_differ(one: Origin, other: Origin) -> bool:
    return one.vendor is not None and other.vendor is not None and one.vendor != other.vendor
