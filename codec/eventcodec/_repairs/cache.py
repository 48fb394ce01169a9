"""Prompt-cache points: keeping stored ones legal, or placing new ones."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Protocol

from msgspec.structs import replace

from eventcodec._repairs.rule import Rule, TurnRule
from eventcodec._repairs.target import Target
from eventcodec._repairs.turn import (
    EXTRA,
    LEADING,
    NATIVE,
    Turn,
    is_reasoning,
    members_of,
    with_members,
)
from eventcodec.message import Media, Native, Text, ToolResult

_MOST_POINTS = 4


class CacheStyle(Protocol):
    """How an API spells a point. Tools take one as blocks do."""

    @property
    def points_are_blocks(self) -> bool:
        """Whether a point is a block of its own, rather than a member of another."""

    def lifetime(self, block: Any) -> str | None:
        """The lifetime of the point that the block is or has, if any."""

    def with_point(self, block: Any, ttl: str | None) -> list[Any] | None:
        """What stands for the block and a point after it, or `None` if it cannot have one."""

    def without_point(self, block: Any) -> list[Any]: ...

    def without_ttl(self, block: Any) -> Any:
        """The block with a point of the default lifetime: itself if that is what it has."""


def lifetime_of(point: object) -> str:
    return "1h" if isinstance(point, dict) and point.get("ttl") == "1h" else "5m"


class CacheControl:
    """The style of a point that is its block's `cache_control` member."""

    points_are_blocks = False

    def __init__(self, api: str) -> None:
        self._api = api

    def lifetime(self, block: Any) -> str | None:
        control = members_of(block, self._api).get("cache_control")
        return None if control is None else lifetime_of(control)

    def with_point(self, block: Any, ttl: str | None) -> list[Any] | None:
        members = members_of(block, self._api)
        if members.get("defer_loading"):  # Such a tool is not part of the prompt.
            return None
        control = {"type": "ephemeral", "ttl": ttl} if ttl else {"type": "ephemeral"}
        return [with_members(block, self._api, {**members, "cache_control": control})]

    def without_point(self, block: Any) -> list[Any]:
        members = dict(members_of(block, self._api))
        members.pop("cache_control", None)
        return [with_members(block, self._api, members)]

    def without_ttl(self, block: Any) -> Any:
        marked = self.with_point(block, None) if self.lifetime(block) == "1h" else None
        return marked[0] if marked else block


def _problem_after(anchor: Any, style: CacheStyle, target: Target) -> str | None:
    facts = target.facts
    if not facts.cache_points:
        return "the model has no prompt cache"
    if anchor is None or (style.points_are_blocks and style.lifetime(anchor)):
        return "nothing comes before it"
    if is_reasoning(anchor):
        return "it cannot follow reasoning"
    if facts.caches_only_text and type(anchor) is not Text:
        return "it can follow only text"
    is_document = type(anchor) is Media and anchor.kind == "document"
    if is_document and not (facts.caches_any_document or anchor.format == "pdf" or anchor.citable):
        return "it cannot follow this kind of document"
    return None


class _StoredPoints(TurnRule):
    """Goes through the points that the history and the tools bring with them."""

    kinds = NATIVE | EXTRA | LEADING

    def __init__(self, target: Target, style: CacheStyle) -> None:
        super().__init__(target)
        self.style = style
        self._system_end: Any = None  # The system prompt's messages become one list.

    def fit_turn(self, turn: Turn) -> None:
        is_system = turn.place == "system"
        turn.blocks = self._sift(turn.blocks, self._system_end if is_system else None, turn)
        if is_system and turn.blocks:
            self._system_end = turn.blocks[-1]

    def _sift(self, blocks: Iterable[Any], before: Any, turn: Turn) -> list[Any]:
        style = self.style
        kept: list[Any] = []
        for block in blocks:
            if type(block) is ToolResult and any(map(style.lifetime, block.content)):
                block = replace(block, content=tuple(self._sift(block.content, None, turn)))
            if style.lifetime(block) is None:
                kept.append(block)
            else:
                previous = kept[-1] if kept else before
                self.add_point(block, previous if style.points_are_blocks else block, kept, turn)
        return kept

    def add_point(self, block: Any, anchor: Any, kept: list[Any], turn: Turn) -> None:
        """Add to `kept` what should stand for a block that is or has a point."""
        raise NotImplementedError


class LegalPoints(_StoredPoints):
    """A point that cannot stand where it is moves back to the text before it, or else goes."""

    def __init__(self, target: Target, style: CacheStyle) -> None:
        super().__init__(target, style)
        self._searched = 0  # How many of the turn's kept blocks can take no further point.

    def fit_turn(self, turn: Turn) -> None:
        self._searched = 0
        super().fit_turn(turn)

    def add_point(self, block: Any, anchor: Any, kept: list[Any], turn: Turn) -> None:
        style = self.style
        if self.target.cache:  # The caller asked for new points, so this is no repair.
            kept += style.without_point(block)
            return
        problem = _problem_after(anchor, style, self.target)
        position = len(kept)
        while (
            problem
            and style.points_are_blocks
            and position > self._searched
            and type(kept[position - 1]) is Media
        ):
            position -= 1
            anchor = kept[position - 1] if position else None
            if _problem_after(anchor, style, self.target) is None:
                self.report("cache-point", turn, f"{problem}, so it is moved")
                problem = None
        self._searched = len(kept)
        if problem:
            self.report("cache-point", turn, problem)
            kept += style.without_point(block)
            return
        fitted = block if self.target.facts.cache_ttl else style.without_ttl(block)
        if fitted is not block:
            self.report("cache-point", turn, "the model takes no lifetime")
        kept.insert(position, fitted)


class FourPoints(_StoredPoints):
    """Keeps the first four, since those do not change as the history grows."""

    def __init__(self, target: Target, style: CacheStyle) -> None:
        super().__init__(target, style)
        self._lifetimes: list[str | None] = []

    def add_point(self, block: Any, anchor: Any, kept: list[Any], turn: Turn) -> None:
        lifetimes, lifetime = self._lifetimes, self.style.lifetime(block)
        if len(lifetimes) == _MOST_POINTS or (lifetime == "1h" and "5m" in lifetimes):
            self.report("cache-point", turn, "a request takes four, the longest-lived first")
            kept += self.style.without_point(block)
        else:
            lifetimes.append(lifetime)
            kept.append(block)


class NewPoints(Rule):
    """For `cache=`: marks the tools, the system prompt and the last two user turns.

    The earlier turn is where the last request ended, so its entry is found however much follows.
    """

    def __init__(self, target: Target, style: CacheStyle) -> None:
        super().__init__(target)
        self._style = style

    def run(self, turns: list[Turn], final: bool) -> list[Turn]:
        if not self.target.cache:
            return turns
        turns = self.held + turns
        users = [at for at, turn in enumerate(turns) if turn.role == "user"][-2:]
        count = len(turns) if final else users[0] if len(users) == 2 else 0
        ready, self.held = turns[:count], turns[count:]
        last_of_each = {turn.place: turn for turn in ready if turn.is_leading() and turn.blocks}
        for turn in [*last_of_each.values(), *[turns[at] for at in users if final]]:
            self._mark(turn)
        return ready

    def _mark(self, turn: Turn) -> None:
        cache = self.target.cache
        ttl = cache if isinstance(cache, str) and self.target.facts.cache_ttl else None
        for position in range(len(turn.blocks) - 1, -1, -1):
            anchor = turn.blocks[position]
            if type(anchor) is Native and turn.place != "tools":
                continue
            if _problem_after(anchor, self._style, self.target) is None and (
                marked := self._style.with_point(anchor, ttl)
            ):
                turn.blocks[position : position + 1] = marked
                return
