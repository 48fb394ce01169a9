"""How rules run: in one pass over the turns, first to last, that can stop and resume.

A rule takes turns and gives turns. It keeps what it must remember in its own attributes, and
shares nothing with other rules. Where a turn's fate depends on what follows, the rule holds it back
until that has come, or until the request ends. So a turn that has left the last rule is settled,
however the history grows, and the request behind each reply stays a prefix of all later ones.
"""

from __future__ import annotations

from typing import Any, Literal, Self

from msgspec import Struct

from eventcodec._repairs.target import Target
from eventcodec._repairs.turn import ANY, GAP, Place, Turn, kinds_of
from eventcodec.errors import ReplayError, StreamError
from eventcodec.message import Text, ToolResult

RuleName = Literal[
    "blank-text",
    "cache-point",
    "calls-last",
    "citation",
    "document-citations",
    "document-name",
    "document-text",
    "empty-message",
    "empty-result",
    "failed-reply",
    "foreign-content",
    "foreign-reasoning",
    "incomplete-reasoning",
    "inserted-assistant-turn",
    "inserted-user-turn",
    "item-id",
    "json-as-text",
    "lone-surrogate",
    "media-format",
    "merged-turns",
    "message-fields",
    "misplaced-block",
    "missing-reasoning",
    "missing-result",
    "moved-media",
    "no-tools",
    "orphan-result",
    "reasoning-separator",
    "reset-media",
    "reset-reasoning",
    "result-status",
    "results-first",
    "server-compaction",
    "server-tool",
    "setting",
    "shortened",
    "stale-reasoning",
    "superseded-attempt",
    "system-message",
    "tool-definition",
    "tool-id",
    "tool-input",
    "tool-name",
    "trailing-reasoning",
    "unknown-content",
    "unsigned-reasoning",
]


class Repair(Struct, frozen=True, gc=False):
    """One way in which a request differs from the history entry at `position`.

    The position is -1 for the system prompt, tools and settings that `replay` took as options.
    """

    rule: RuleName
    position: int
    reason: str
    lossy: bool = False
    """Whether the model misses content by it."""


class Seen:
    """A set that only grows. A copy reads it in place, so it costs the same at any size."""

    def __init__(self, earlier: Seen | None = None) -> None:
        self._own: set[str] = set()
        self._earlier = earlier

    def add(self, item: str) -> None:
        self._own.add(item)

    def has(self, item: str) -> bool:
        return item in self._own or (self._earlier is not None and self._earlier.has(item))

    def copy(self) -> Seen:
        return Seen(self)


class Rule:
    """State must be flat, for `fork`: sets, dicts and lists of values that never change."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.repairs: list[Repair] = []
        self.held: list[Turn] = []

    def run(self, turns: list[Turn], final: bool) -> list[Turn]:
        """Take the next turns, and give those that are ready. With `final`, hold none back."""
        raise NotImplementedError

    def fork(self) -> Self:
        twin = self.__new__(type(self))
        for name, value in vars(self).items():
            setattr(twin, name, value.copy() if type(value) in (set, dict, list, Seen) else value)
        twin.target, twin.repairs = self.target, self.repairs.copy()
        twin.held = [turn.copy() for turn in self.held]
        return twin

    def report(self, rule: RuleName, turn: Turn, reason: str, lossy: bool = False) -> None:
        self.repairs.append(Repair(rule, turn.position, reason, lossy))

    def withhold(self, rule: RuleName, turn: Turn, reason: str) -> Text:
        self.report(rule, turn, reason, True)
        return GAP


class TurnRule(Rule):
    """A rule that changes each turn by itself, if it holds one of `kinds`."""

    kinds = ANY

    def run(self, turns: list[Turn], final: bool) -> list[Turn]:
        kinds = self.kinds
        for turn in turns:
            if kinds < 0 or turn.kinds & kinds:
                try:
                    self.fit_turn(turn)
                except (ReplayError, StreamError) as error:
                    raise ReplayError(f"entry {turn.position}: {error}") from None
        return turns

    def fit_turn(self, turn: Turn) -> None:
        raise NotImplementedError


class BlockRule(TurnRule):
    """A rule that exchanges single blocks of its `kinds`, those inside results too."""

    def fit_turn(self, turn: Turn) -> None:
        self._fit_blocks(turn.blocks, self.kinds, turn.place, turn)

    def _fit_blocks(self, blocks: list[Any], kinds: int, place: Place, turn: Turn) -> bool:
        changed = False
        for position in range(len(blocks)):
            block = original = blocks[position]
            if type(block) is ToolResult:
                content = list(block.content)
                if self._fit_blocks(content, kinds, "result", turn):
                    block = ToolResult(block.call_id, tuple(content), block.is_error, block.extra)
            if kinds < 0 or kinds_of(block) & kinds:
                block = self.fit(block, place, turn)
            if block is not original:
                blocks[position] = block
                changed = True
        return changed

    def fit(self, block: Any, place: Place, turn: Turn) -> Any:
        raise NotImplementedError


class Pass:
    """An API's rules, in order, part of the way through a history."""

    def __init__(self, rules: list[Rule]) -> None:
        self._rules = rules

    def run(self, turns: list[Turn]) -> list[Turn]:
        """Take the next turns, and give those that are now settled."""
        for rule in self._rules:
            turns = rule.run(turns, False)
        return turns

    def end(self, may_resume: bool) -> tuple[list[Turn], list[Repair]]:
        """The turns that were held back, and all the repairs.

        With `may_resume`, copies of the rules do the work, and the pass can take more turns.
        """
        turns: list[Turn] = []
        repairs: list[Repair] = []
        has_work = False  # There is none before the first rule that holds a turn.
        for rule in self._rules:
            if has_work or rule.held:
                has_work = True
                if may_resume:
                    rule = rule.fork()
                turns = rule.run(turns, True)
            repairs += rule.repairs
        return turns, repairs
