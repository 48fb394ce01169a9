"""For APIs whose turns need not alternate: nothing empty, and an opening and ending that hold."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from eventcodec._repairs import placeholders
from eventcodec._repairs.rule import Rule, TurnRule
from eventcodec._repairs.target import Target
from eventcodec._repairs.turn import CALL, OUTSIDE_HISTORY, Turn, is_empty
from eventcodec.message import NO_EXTRA, Text


class Gaps(TurnRule):
    """Text that is empty goes, with the gaps that other rules have left. Whitespace stays.

    `is_needed` says whether other blocks depend on an empty text.
    """

    def __init__(self, target: Target, is_needed: Callable[[Any], bool] = lambda _: False) -> None:
        super().__init__(target)
        self._is_needed = is_needed

    def fit_turn(self, turn: Turn) -> None:
        if any(map(is_empty, turn.blocks)):
            turn.blocks = [b for b in turn.blocks if not is_empty(b) or self._is_needed(b)]


class Sequence(Rule):
    """With `user_leads`, a user's turn must open the request, and precede a reply with calls.

    `is_prefill` says whether a reply is marked to be continued, which any model can then do.
    """

    def __init__(
        self,
        target: Target,
        user_leads: bool = False,
        is_prefill: Callable[[Turn], bool] = lambda _: False,
    ) -> None:
        super().__init__(target)
        self._is_prefill = is_prefill
        self._user_leads = user_leads
        self._last: Turn | None = None

    def run(self, turns: list[Turn], final: bool) -> list[Turn]:
        ready: list[Turn] = []
        for turn in turns:
            if turn.is_leading():
                ready.append(turn)
                continue
            if turn.role == "assistant":
                self._end_request(ready)  # As the request behind this reply was ended.
            if not turn.blocks:
                self.report("empty-message", turn, "it has nothing that can be sent")
                continue
            if turn.role == "assistant" and self._user_leads:
                if self._last is None:
                    self._insert_user(turn, "a conversation must start with the user", ready)
                elif self._last.role == "assistant" and turn.kinds & CALL:
                    self._insert_user(turn, "it follows another reply", ready)
            ready.append(turn)
            self._last = turn
        if final:
            self._end_request(ready)
        return ready

    def _end_request(self, ready: list[Turn]) -> None:
        last = self._last
        if last is None or last.role != "assistant":
            return
        if not (self.target.facts.prefill or self._is_prefill(last)):
            self._insert_user(last, "the model cannot continue this reply", ready)

    def _insert_user(self, cause: Turn, reason: str, ready: list[Turn]) -> None:
        self.report("inserted-user-turn", cause, reason)
        self._last = cause.spawn("user", [placeholders.USER_TURN])
        ready.append(self._last)


class PromptMessages(Rule):
    """Sends the system prompt as the first messages, in as many as the model takes.

    With `keeps_option`, plain text that `replay` took as `system` stays outside the messages.
    """

    def __init__(self, target: Target, keeps_option: bool = False) -> None:
        super().__init__(target)
        self._keeps_option = keeps_option

    def run(self, turns: list[Turn], final: bool) -> list[Turn]:
        ready: list[Turn] = []
        for turn in turns:
            if turn.place == "system" and not self._stays_outside(turn):
                self.held += [turn] if turn.blocks else []
                continue
            if self.held and not turn.is_leading():
                ready += self._release()
            ready.append(turn)
        return ready + self._release() if final and self.held else ready

    def _stays_outside(self, turn: Turn) -> bool:
        is_plain = all(type(block) is Text and block.extra is NO_EXTRA for block in turn.blocks)
        return self._keeps_option and turn.position == OUTSIDE_HISTORY and is_plain

    def _release(self) -> list[Turn]:
        turns, self.held = self.held, []
        allowed = self.target.facts.system_prompt
        if allowed == "one":
            for turn in turns[1:]:
                self.report("merged-turns", turn, "the model takes one system message")
                turns[0].blocks += turn.blocks
                turns[0].kinds |= turn.kinds
            del turns[1:]
        for turn in turns:
            turn.place = "instruction"
            if allowed == "none":
                self.report("system-message", turn, "the model takes it only as user text")
                turn.role, turn.members = "user", None
        return turns
