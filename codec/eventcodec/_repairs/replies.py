"""Rules for a reply as a whole: whether it goes back, in one piece, and in what order."""

from __future__ import annotations

from typing import Any

from eventcodec._repairs.rule import Rule, TurnRule
from eventcodec._repairs.server_tools import answered_calls
from eventcodec._repairs.turn import CALL, NATIVE, Turn, is_reasoning, is_signed
from eventcodec.message import Message, Text, ToolCall, ToolResult


class FailedReplies(Rule):
    """A reply that the service disowned would make the model refuse again."""

    def run(self, turns: list[Turn], final: bool) -> list[Turn]:
        for turn in turns:
            reason = turn.message.stop_reason
            if reason in self.target.disowned_reasons and turn.blocks:
                self.report("failed-reply", turn, f"it ended with {reason!r}", True)
                turn.restart([])
        return turns


class ReplyPieces(Rule):
    """Some frameworks store a message for each call. Their results answer them all together."""

    def run(self, turns: list[Turn], final: bool) -> list[Turn]:
        ready: list[Turn] = []
        held = self.held  # The pieces of one reply, then the turns that answer it.
        for turn in turns:
            if turn.role == "assistant":
                if held and not is_piece_after(held[-1].message, turn.message):
                    self._release(ready)
            elif len(held) < 2:
                ready += held
                held.clear()
                ready.append(turn)
                continue
            held.append(turn)
        if final:
            self._release(ready)
        return ready

    def _release(self, ready: list[Turn]) -> None:
        pieces = [turn for turn in self.held if turn.role == "assistant"]
        answers = self.held[len(pieces) :]
        self.held.clear()
        early = {call.id for piece in pieces[:-1] for call in piece.message.tool_calls}
        results = (b for turn in answers for b in turn.blocks if type(b) is ToolResult)
        if any(result.call_id in early for result in results):
            for piece in pieces[1:]:
                self.report("merged-turns", piece, "it is part of the reply before it")
            pieces[0].restart([block for piece in pieces for block in piece.blocks])
            del pieces[1:]
        ready += pieces + answers


def is_piece_after(earlier: Message, later: Message) -> bool:
    """A message with its own usage or stop reason answered a request, which stays its prefix."""
    return (
        earlier.role == "assistant"
        and later.usage is None
        and later.stop_reason is None
        and later.complete
        and earlier.complete
        and (later.origin is None or later.origin == earlier.origin)
    )


class Takeovers(TurnRule):
    """Before another model took over, only text and finished server work may go back."""

    kinds = NATIVE

    def fit_turn(self, turn: Turn) -> None:
        if turn.is_leading():
            return
        blocks = turn.blocks
        answered = answered_calls(blocks, self.target.spelling_of)
        superseded = False
        for position in range(len(blocks) - 1, -1, -1):
            block = blocks[position]
            role = self.target.describe(block).role
            if role == "takeover":
                superseded = True
            elif superseded and (
                is_reasoning(block)
                or role == "attempt"
                or (type(block) is ToolCall and not (block.server and block.id in answered))
            ):
                reason = "another model took over after this block"
                blocks[position] = self.withhold("superseded-attempt", turn, reason)
        if superseded:
            turn.restart(blocks)


class CallsLast(TurnRule):
    """Some models refuse a reply in which text follows a call."""

    kinds = CALL

    def run(self, turns: list[Turn], final: bool) -> list[Turn]:
        return turns if self.target.facts.text_after_calls else super().run(turns, final)

    def fit_turn(self, turn: Turn) -> None:
        blocks = turn.blocks
        first = next((at for at, block in enumerate(blocks) if _is_client_call(block)), len(blocks))
        rest = blocks[first:]
        texts = [block for block in rest if type(block) is Text]
        # What is signed stays in place. It also shows that the order is the model's own.
        if texts and not any(map(is_signed, rest)):
            self.report("calls-last", turn, "its text is moved before its calls")
            blocks[first:] = texts + [block for block in rest if type(block) is not Text]


def _is_client_call(block: Any) -> bool:
    return type(block) is ToolCall and not block.server
