"""Each call gets a legal id of its own, and its result at the start of the next user turn."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from typing import Any

from msgspec.structs import replace

from eventcodec._repairs import placeholders
from eventcodec._repairs.rule import Rule, Seen
from eventcodec._repairs.target import Target
from eventcodec._repairs.tool_blocks import SIGNED_ID, bare_id, legal_name, result_as_blocks
from eventcodec._repairs.turn import CALL, RESULT, Turn
from eventcodec.errors import excerpt
from eventcodec.message import ToolCall, ToolResult

# For each id of a reply's calls as stored, the ids that are sent and unanswered, last first.
Awaited = dict[str, list[str]]


@cache
def _id_pattern(form: str, punctuation: str, longest: int) -> re.Pattern[str]:
    patterns = {
        "api": f"[A-Za-z0-9{re.escape(punctuation)}]{{1,{longest}}}",
        "plain": f"[A-Za-z0-9_-]{{1,{longest}}}",
        "nine": "[A-Za-z0-9]{9}",
        "numbered": "functions[.][A-Za-z0-9_-]+:[0-9]+",
    }
    return re.compile(patterns[form])


class Pairing(Rule):
    """Turns what lies between two replies into one user turn, then any system turns.

    Without `merges`, it makes one turn of the results, and the other turns follow as they are.
    `punctuation` and `longest` are what the API allows in an id; with `trusts_issuer`, it allows
    any that it issued. `keeps_open` says whether a call, or a call with this result, may wait.
    `has_call_elsewhere` says whether the server holds the call of a result that has none here.
    """

    def __init__(
        self,
        target: Target,
        punctuation: str,
        keeps_open: Callable[[ToolCall | ToolResult], bool] | None = None,
        longest: int = 64,
        merges: bool = True,
        trusts_issuer: bool = False,
        has_call_elsewhere: Callable[[ToolResult], bool] | None = None,
    ) -> None:
        super().__init__(target)
        self._is_legal_id = _id_pattern(target.facts.tool_ids, punctuation, longest).fullmatch
        self._has_call_elsewhere = has_call_elsewhere
        self._keeps_open = keeps_open
        self._longest = longest
        self._merges = merges
        self._trusts_issuer = trusts_issuer
        self._used_ids = Seen()
        self._attempts: dict[str, int] = {}  # For each stored id, how many others it has had.
        self._numbered = 0
        self._running: dict[str, str] = {}  # From stored ids to sent ones.

    def run(self, turns: list[Turn], final: bool) -> list[Turn]:
        paired: list[Turn] = []
        held = self.held  # A reply, and the turns that answer it.
        for turn in turns:
            if turn.is_leading():
                paired.append(turn)
                continue
            # Even an empty reply closes the turns before it, as they were sent that way.
            if turn.role == "assistant" and held:
                self._pair(paired)
            held.append(turn)
        if final and held:
            self._pair(paired)
        return paired

    def _pair(self, paired: list[Turn]) -> None:
        answers = self.held[:]
        self.held.clear()
        reply = None
        awaited: Awaited = {}
        if answers[0].role == "assistant":
            reply = answers.pop(0)
            paired.append(reply)
            if reply.kinds & CALL:
                self._await_calls(reply, awaited)
        if self._merges:
            self._merge(reply, answers, awaited, paired)
        else:
            self._gather(reply, answers, awaited, paired)

    def _gather(
        self, reply: Turn | None, answers: list[Turn], awaited: Awaited, paired: list[Turn]
    ) -> None:
        results: list[Any] = []
        rest: list[Turn] = []
        gathered = None
        for turn in answers:
            if turn.role != "user" or not turn.kinds & RESULT:
                rest.append(turn)
                continue
            others: list[Any] = []
            count = len(results)
            self._place_blocks(turn, awaited, results, others)
            if len(results) > count:
                if rest:
                    self.report("results-first", turn, "a result is moved before other content")
                if gathered is None:
                    gathered = turn.copy() if others else turn
                gathered.kinds |= turn.kinds
            if others:
                turn.blocks = others
                rest.append(turn)
        if reply is not None and awaited:
            self._invent_results(reply, awaited, results)
            if gathered is None and results:
                gathered = reply.spawn("user", results)
        if gathered is not None:
            gathered.blocks, gathered.members = results, None
            paired.append(gathered)
        paired += rest

    def _merge(
        self, reply: Turn | None, answers: list[Turn], awaited: Awaited, paired: list[Turn]
    ) -> None:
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
                self.report("merged-turns", turn, "it joins the user turn before it")
                user.kinds |= turn.kinds
            self._place_blocks(turn, awaited, results, others)
        if reply is not None and awaited:
            self._invent_results(reply, awaited, results)
            user = user or reply.spawn("user", results)
        if user is not None:
            user.blocks = results + others
            paired.append(user)
        for turn in answers:
            if turn is not user and (turn.role == "system" or not turn.blocks):
                if turn.blocks and last_user is not None and turn.position < last_user.position:
                    self.report("system-message", turn, "it must directly precede a reply")
                paired.append(turn)

    def _await_calls(self, reply: Turn, awaited: Awaited) -> None:
        blocks = reply.blocks
        used_ids = self._used_ids
        for position in range(len(blocks)):
            call = blocks[position]
            if type(call) is not ToolCall:
                continue
            sent_id = stored_id = call.id
            if not call.server:
                is_legal = self._is_legal_id(sent_id) and SIGNED_ID not in sent_id
                if used_ids.has(sent_id) or not (is_legal or self._is_own(call, reply)):
                    sent_id = self._new_id(call)
                    blocks[position] = replace(call, id=sent_id)
                    reason = f"{excerpt(stored_id)} is sent as {excerpt(sent_id)}"
                    self.report("tool-id", reply, reason)
                if call.extra and self._keeps_open is not None and self._keeps_open(call):
                    self._running[stored_id] = sent_id
                else:
                    awaited.setdefault(stored_id, []).append(sent_id)
            used_ids.add(sent_id)
        for sent_ids in awaited.values():
            sent_ids.reverse()

    def _is_own(self, call: ToolCall, reply: Turn) -> bool:
        target, origin = self.target, reply.origin
        if not (self._trusts_issuer and call.id and origin.api == target.model.api):
            return False
        if origin.server not in (None, target.model.server):
            return False
        return target.takes_state(reply) if SIGNED_ID in call.id else not target.is_foreign(reply)

    def _new_id(self, call: ToolCall) -> str:
        while self._used_ids.has(id := self._next_id(call)):
            pass
        return id

    def _next_id(self, call: ToolCall) -> str:
        form = self.target.facts.tool_ids
        if form == "numbered":
            self._numbered += 1
            return f"functions.{call.name}:{self._numbered - 1}"
        attempt = self._attempts[call.id] = self._attempts.get(call.id, 0) + 1
        digest = sha256(f"{attempt}:{call.id}".encode()).hexdigest()[:9]
        if form == "nine":
            return digest
        return f"{legal_name(bare_id(call.id), self._longest - 10)}_{digest}"

    def _place_blocks(
        self, turn: Turn, awaited: Awaited, results: list[Any], others: list[Any]
    ) -> None:
        for block in turn.blocks:
            if type(block) is ToolResult:
                self._place_result(block, turn, awaited, results, others)
            else:
                others.append(block)

    def _place_result(
        self, result: Any, turn: Turn, awaited: Awaited, results: list[Any], others: list[Any]
    ) -> None:
        stored_id = result.call_id
        sent_ids = awaited.get(stored_id)
        sent_id = sent_ids.pop() if sent_ids else self._running.pop(stored_id, None)
        keeps_calls, is_elsewhere = self.target.keeps_calls, self._has_call_elsewhere
        if sent_id is None and keeps_calls and is_elsewhere is not None and is_elsewhere(result):
            sent_id = stored_id
        if sent_id is None:
            reason = f"the result for {excerpt(stored_id)} is sent as text"
            self.report("orphan-result" if keeps_calls else "no-tools", turn, reason)
            others += result_as_blocks(result, self.target)
            return
        if result.extra and self._keeps_open is not None and self._keeps_open(result):
            self._running[stored_id] = sent_id
        results.append(result if sent_id == stored_id else replace(result, call_id=sent_id))
        if others:
            self.report("results-first", turn, "a result is moved before other content")

    def _invent_results(self, reply: Turn, awaited: Awaited, results: list[Any]) -> None:
        for stored_id, sent_ids in awaited.items():
            while sent_ids:
                self.report("missing-result", reply, f"{excerpt(stored_id)} has none")
                status = self.target.facts.result_status
                results.append(ToolResult(sent_ids.pop(), placeholders.UNKNOWN_OUTCOME, status))
