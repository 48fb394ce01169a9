"""Each call gets a legal id of its own, and one result at the start of the next user turn."""

from __future__ import annotations

import re
from hashlib import sha256
from typing import Any

from msgspec.structs import replace

from eventcodec.errors import excerpt
from eventcodec.history import placeholders
from eventcodec.history.repairs.context import Context, Turn
from eventcodec.history.repairs.tools import legal_name, result_as_blocks
from eventcodec.message import Message, ToolCall, ToolResult


class Pairing:
    """Turns what lies between two replies into one user turn, then any system turns."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._is_legal_id = re.compile(_id_pattern(context)).fullmatch
        self._used_ids: set[str] = set(context.server_calls)
        self._remapped: dict[str, int] = {}
        self._awaited: dict[str, list[str]] = {}  # For each stored id, the ids sent, last first.
        self._caller: Turn | None = None

    def pair(self, turns: list[Turn]) -> list[Turn]:
        paired: list[Turn] = []
        answers: list[Turn] = []
        for turn in turns:
            if turn.role == "assistant":
                # Even an empty reply closes the turns before it, as they were sent that way.
                self._answer(answers, paired)
                answers = []
                self._await_calls(turn)
                paired.append(turn)
            else:
                answers.append(turn)
        self._answer(answers, paired)
        return paired

    def _await_calls(self, turn: Turn) -> None:
        self._caller = turn
        blocks = turn.blocks
        for position in range(len(blocks)):
            call = blocks[position]
            if type(call) is ToolCall and not call.server:
                sent_id = call.id
                if sent_id in self._used_ids or not self._is_legal_id(sent_id):
                    sent_id = self._new_id(call.id)
                    blocks[position] = replace(call, id=sent_id)
                    reason = f"{excerpt(call.id)} is sent as {excerpt(sent_id)}"
                    self._context.report("tool-id", turn, reason)
                self._used_ids.add(sent_id)
                self._awaited.setdefault(call.id, []).append(sent_id)
        for sent_ids in self._awaited.values():
            sent_ids.reverse()

    def _new_id(self, stored_id: str) -> str:
        while True:
            attempt = self._remapped[stored_id] = self._remapped.get(stored_id, 0) + 1
            digest = sha256(f"{attempt}:{stored_id}".encode()).hexdigest()[:9]
            if self._context.facts.tool_ids != "nine":
                digest = f"{legal_name(stored_id[:54])}_{digest}"
            if digest not in self._used_ids:
                return digest

    def _answer(self, answers: list[Turn], paired: list[Turn]) -> None:
        context = self._context
        results: list[Any] = []
        others: list[Any] = []
        user = last_user = None
        for turn in answers:
            if turn.role != "user" or not turn.blocks:
                continue
            last_user = turn
            if user is None:
                user = turn
            else:
                context.report("merged-turns", turn, "it joins the user turn before it")
            for block in turn.blocks:
                if type(block) is ToolResult:
                    self._place_result(block, turn, results, others)
                else:
                    others.append(block)
        self._invent_results(results)
        if user is None and results and self._caller is not None:
            user = Turn(self._caller.position, Message("user"))
        if user is not None:
            user.blocks = results + others
            paired.append(user)
        for turn in answers:
            if turn is not user and (turn.role == "system" or not turn.blocks):
                if turn.blocks and last_user is not None and turn.position < last_user.position:
                    context.report("system-message", turn, "it must directly precede a reply")
                paired.append(turn)

    def _place_result(self, result: Any, turn: Turn, results: list[Any], others: list[Any]) -> None:
        context = self._context
        sent_ids = self._awaited.get(result.call_id)
        if sent_ids:
            sent_id = sent_ids.pop()
            results.append(
                result if sent_id == result.call_id else replace(result, call_id=sent_id)
            )
            if others:
                context.report("results-first", turn, "a result is moved before other content")
        else:
            rule = "orphan-result" if context.has_tools else "no-tools"
            context.report(rule, turn, f"the result for {excerpt(result.call_id)} is sent as text")
            others += result_as_blocks(result, context)

    def _invent_results(self, results: list[Any]) -> None:
        context = self._context
        for stored_id, sent_ids in self._awaited.items():
            while sent_ids and self._caller is not None:
                context.report("missing-result", self._caller, f"{excerpt(stored_id)} has none")
                status = context.facts.result_status
                results.append(ToolResult(sent_ids.pop(), placeholders.UNKNOWN_OUTCOME, status))
        self._awaited.clear()


def _id_pattern(context: Context) -> str:
    if context.facts.tool_ids == "nine":
        return "[A-Za-z0-9]{9}"
    punctuation = context.dialect.tool_id_punctuation if context.facts.tool_ids == "api" else "_-"
    return f"[A-Za-z0-9{re.escape(punctuation)}]{{1,64}}"
