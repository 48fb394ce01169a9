"""Tools that the service itself runs, within a reply."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from eventcodec._repairs.rule import BlockRule, Rule
from eventcodec._repairs.target import SpellingOf, Target, describe
from eventcodec._repairs.turn import NATIVE, RESULT, SERVER, Place, Turn
from eventcodec.errors import excerpt
from eventcodec.limits import DEPTH_CEILING
from eventcodec.message import Block, Native, ToolCall, ToolResult, is_json_object


def answered_calls(blocks: Iterable[Block], spelling_of: SpellingOf) -> set[str]:
    """The ids of the server calls that a reply's blocks answer."""
    answered = set()
    for block in blocks:
        if type(block) is ToolResult:
            answered.add(block.call_id)
        elif (
            type(block) is Native and (call_id := describe(block, spelling_of).answers) is not None
        ):
            answered.add(call_id)
    return answered


def is_server_call(block: Any) -> bool:
    return type(block) is ToolCall and block.server


class OpenServerCalls(Rule):
    """A server call may lack its result only until something other than tool results follows."""

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._open: set[str] = set()

    def run(self, turns: list[Turn], final: bool) -> list[Turn]:
        ready: list[Turn] = []
        for turn in turns:
            if not self.held and not turn.kinds & SERVER:
                ready.append(turn)
                continue
            self.held.append(turn)
            if turn.role == "assistant":
                self._open.update([block.id for block in turn.blocks if is_server_call(block)])
                self._open -= answered_calls(turn.blocks, self.target.spelling_of)
            if not self._open or _interrupts(turn):
                ready += self._release(may_resume=False)
        return ready + self._release(may_resume=True) if final else ready

    def _release(self, may_resume: bool) -> list[Turn]:
        turns, self.held = self.held, []
        results_follow = False
        for turn in reversed(turns) if self._open else ():
            if turn.role != "assistant":
                results_follow = True
                continue
            awaits_results = bool(turn.message.tool_calls) or not results_follow
            if may_resume and awaits_results and turn.message.complete:
                continue
            for position, block in enumerate(turn.blocks):
                if is_server_call(block) and block.id in self._open:
                    reason = f"the server call {excerpt(block.id)} never got its result"
                    turn.blocks[position] = self.withhold("server-tool", turn, reason)
            turn.restart(turn.blocks)
        self._open.clear()
        return turns


def _interrupts(turn: Turn) -> bool:
    if turn.role == "user":
        return not all(type(block) is ToolResult for block in turn.blocks)
    return turn.role == "system"


class ServerWork(BlockRule):
    """A server call goes only to the service that ran it, and its result goes only with it."""

    kinds = SERVER | RESULT | NATIVE

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._sent: set[str] = set()

    def fit_turn(self, turn: Turn) -> None:
        if turn.role == "assistant":
            super().fit_turn(turn)

    def fit(self, block: Any, place: Place, turn: Turn) -> Any:
        if type(block) is ToolCall:
            return self._fit_call(block, turn)
        if type(block) is Native:
            call_id = self.target.describe(block).answers
        else:  # One that was made by hand is merely misplaced.
            call_id = None if turn.message.origin is None else block.call_id
        if call_id is None or call_id in self._sent:
            return block
        return self.withhold("server-tool", turn, "a result answers a call that is not sent")

    def _fit_call(self, call: ToolCall, turn: Turn) -> Block:
        if self.target.api not in call.extra or self.target.is_foreign(turn):
            problem = "belongs to another service"
        elif not self.target.has_tools:
            problem = "cannot go in a request that defines no tools"
        elif not is_json_object(call.arguments, DEPTH_CEILING):
            problem = "was cut short"
        else:
            self._sent.add(call.id)
            return call
        return self.withhold("server-tool", turn, f"the server call {excerpt(call.id)} {problem}")
