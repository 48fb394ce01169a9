"""What the rules know and remember while one request is made.

A rule looks only at what came before, or at the turns that answer the latest reply. That is what
keeps the request behind each reply a prefix of all later ones.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from eventcodec.apis.dialect import Dialect, Place
from eventcodec.apis.registry import APIS
from eventcodec.apis.vendors import resolve_vendor
from eventcodec.history.facts import ModelFacts
from eventcodec.history.request import Repair
from eventcodec.message import Message, Origin, Reasoning, RedactedReasoning, Text

UNKNOWN_ORIGIN = Origin()

GAP = Text("")
"""Holds the place of a withheld block until blank content is dealt with."""


def dialect_of(api: str) -> Dialect | None:
    return APIS[api].dialect if api in APIS else None


@lru_cache(maxsize=256)
def _with_vendor(origin: Origin) -> Origin:
    """An origin that was made by hand may leave the vendor to its model's id."""
    return Origin(origin.api, origin.model, resolve_vendor(origin.model, origin.vendor))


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
        self.origin = UNKNOWN_ORIGIN if message.origin is None else _with_vendor(message.origin)
        self.place: Place = "message"
        self.stale_reasoning: tuple[str, str] | None = None  # A rule, and its reason.
        self.stale_citations = False
        self.members: Any = None  # An instruction's other members, such as when it expires.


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
        self.withheld_vendors: set[str | None] = set()  # Of reasoning missing from the chain.
        self.prefix_depends_on_api = False
        self.lost_sources: set[str] = set()  # Addresses that citations can no longer point to.
        self.renumbered_own = False  # Whether this API's citations now count documents wrongly,
        self.renumbered_foreign = False  # and whether another API's do.
        self.server_calls: set[str] = set()
        self.document_names: set[str] = set()
        self.name_counts: dict[str, int] = {}
        self.may_have_cache_points = False

    def report(self, rule: str, turn: Turn, reason: str) -> None:
        self.repairs.append(Repair(rule, turn.position, reason))

    def withhold(self, rule: str, turn: Turn, reason: str) -> Text:
        self.report(rule, turn, reason)
        return GAP

    def is_other_vendor(self, turn: Turn) -> bool:
        ours, theirs = self.target.vendor, turn.origin.vendor
        return ours is not None and theirs is not None and ours != theirs
