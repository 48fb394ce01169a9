"""What a result repeats from its call. That is only how an API spells it, so none is reported."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from eventcodec._repairs.rule import TurnRule
from eventcodec._repairs.target import Target
from eventcodec._repairs.turn import CALL, EXTRA, RESULT, Turn, members_of, with_members
from eventcodec.message import ToolCall, ToolResult

Echo = Callable[[ToolCall], dict[str, Any]]
Echoes = dict[str, dict[str, Any]]
"""For each call's id, the members that its results get."""


def echo_calls(blocks: list[Any], echoes: Echoes, api: str, echo: Echo) -> None:
    """Note the calls among `blocks`, and exchange the results that answer any call so far."""
    for position, block in enumerate(blocks):
        if type(block) is ToolCall:
            if members := echo(block):
                echoes[block.id] = members
        elif type(block) is ToolResult and block.call_id in echoes:
            members = {**members_of(block, api), **echoes[block.call_id]}
            blocks[position] = with_members(block, api, members)


class ResultEchoes(TurnRule):
    """For an API where only a call with untyped members has anything to repeat."""

    kinds = CALL | RESULT

    def __init__(self, target: Target, echo: Echo) -> None:
        super().__init__(target)
        self._echo = echo
        self._echoes: Echoes = {}

    def run(self, turns: list[Turn], final: bool) -> list[Turn]:
        is_needed = self._echoes or any(turn.kinds & EXTRA for turn in turns)
        return super().run(turns, final) if is_needed else turns

    def fit_turn(self, turn: Turn) -> None:
        echo_calls(turn.blocks, self._echoes, self.target.api, self._echo)
