"""For APIs whose turns must alternate: a user's first, none blank, and a sound ending."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from eventcodec._repairs import placeholders
from eventcodec._repairs.rule import Rule, TurnRule
from eventcodec._repairs.server_tools import is_server_call
from eventcodec._repairs.target import Target
from eventcodec._repairs.turn import GAP, Turn, is_blank, is_reasoning
from eventcodec.message import Media, Message, Native, Text, ToolResult


class Instructions(Rule):
    """A system message in mid-conversation is user text, unless the model takes it there."""

    def run(self, turns: list[Turn], final: bool) -> list[Turn]:
        for turn in turns:
            if turn.role != "system" or turn.is_leading():
                continue
            if self.target.facts.system_messages:
                turn.place = "instruction"
            else:
                self.report("system-message", turn, "the model takes it only as user text")
                turn.role = "user"
        return turns


class Blanks(TurnRule):
    """Blank text is rejected, so it goes, and so do the gaps that other rules have left."""

    def fit_turn(self, turn: Turn) -> None:
        for block in turn.blocks:
            if is_blank(block):
                turn.blocks = self._without_blanks(turn)
                return

    def _without_blanks(self, turn: Turn) -> list[Any]:
        kept: list[Any] = []
        blanks: list[str] = []
        for block in turn.blocks:
            if is_blank(block):
                blanks.append(block.text)
                if block is not GAP:
                    self.report("blank-text", turn, "blank text cannot be sent as a block")
                continue
            if blanks and kept:
                if is_reasoning(kept[-1]) and is_reasoning(block):
                    # Two runs of thinking that are joined count as modified.
                    self.report("reasoning-separator", turn, "it keeps two runs of reasoning apart")
                    kept.append(Text(placeholders.BETWEEN_REASONING))
                elif turn.role == "assistant" and _is_bare_text(kept[-1]) and _is_bare_text(block):
                    # Nova can give every token a block, and the spaces between words matter.
                    block = replace(block, text="".join(blanks) + block.text)
            blanks = []
            kept.append(block)
        return kept


def _is_bare_text(block: Any) -> bool:
    return type(block) is Text and not block.citations and not block.signature


class Alternation(Rule):
    """Only ever appends, to the list of turns or to the last one, which it therefore holds back.

    `resumes` says whether the service will go on with a reply, which must then stay as it is.
    """

    def __init__(
        self,
        target: Target,
        documents_need_text: bool,
        resumes: Callable[[Message], bool] | None = None,
    ) -> None:
        super().__init__(target)
        self._documents_need_text = documents_need_text
        self._resumes = resumes
        self._has_text = False  # Whether the last turn, if a user's, has text.

    def run(self, turns: list[Turn], final: bool) -> list[Turn]:
        ready = []
        for turn in turns:
            if turn.is_leading():
                ready.append(turn)
            elif not turn.blocks and not (turn.members and turn.role == "system"):
                self.report("empty-message", turn, "it has nothing that can be sent")
                if turn.role == "assistant":
                    self._end_request()  # As the request behind this reply was ended.
            elif turn.role == "user":
                self._add_user(turn)
            elif turn.role == "assistant":
                self._add_assistant(turn)
            else:
                self._add_system(turn)
        if final:
            self._end_request()
        count = len(self.held) if final else max(len(self.held) - 1, 0)
        ready += self.held[:count]
        del self.held[:count]
        return ready

    def _end_request(self) -> None:
        if self._last_role() == "assistant" and not self._can_continue(self.held[-1]):
            self._insert_user(self.held[-1], "the model cannot continue this reply")

    def _last_role(self) -> str | None:
        return self.held[-1].role if self.held else None

    def _insert_user(self, cause: Turn, reason: str) -> None:
        self.report("inserted-user-turn", cause, reason)
        self.held.append(cause.spawn("user", [placeholders.USER_TURN]))
        self._has_text = True

    def _insert_assistant(self, cause: Turn, reason: str) -> None:
        self.report("inserted-assistant-turn", cause, reason)
        self.held.append(cause.spawn("assistant", [placeholders.ASSISTANT_TURN]))

    def _add_user(self, turn: Turn) -> None:
        last_role = self._last_role()
        if last_role == "system":
            self._insert_assistant(turn, "a system message must precede a reply")
        blocks = turn.blocks
        if last_role == "user":
            self.report("merged-turns", turn, "it joins the user turn before it")
            current = self.held[-1]
            current.kinds |= turn.kinds
        else:
            current = self._begin_user(turn)
        has_document = False
        for block in blocks:
            kind = type(block)
            follows_result = current.blocks and type(current.blocks[0]) is ToolResult
            if follows_result and kind is not ToolResult and not self._may_follow_results(block):
                self._insert_assistant(turn, "the model wants tool results by themselves")
                current = self._begin_user(turn.copy())
            current.blocks.append(block)
            if kind is Text:
                self._has_text = True
            elif kind is Media and block.kind == "document":
                has_document = True
        if has_document and self._documents_need_text and not self._has_text:
            self.report("document-text", turn, "a document needs text beside it")
            current.blocks.append(Text(placeholders.BESIDE_DOCUMENT))
            self._has_text = True

    def _begin_user(self, turn: Turn) -> Turn:
        turn.blocks = []
        self.held.append(turn)
        self._has_text = False
        return turn

    def _may_follow_results(self, block: Any) -> bool:
        allowed = self.target.facts.beside_results
        if allowed == "nothing":
            return self.target.describe(block).role == "cache_point"
        return allowed == "anything" or type(block) is not Media or block.kind == "image"

    def _add_assistant(self, turn: Turn) -> None:
        last_role = self._last_role()
        if last_role is None and self.target.describe(turn.blocks[0]).role != "compaction":
            self._insert_user(turn, "a conversation must start with the user")
        elif last_role == "assistant" and not self._is_paused(last := self.held[-1]):
            # Merging would move reasoning from the start of its message, or join two runs.
            if self._can_continue(last) and not any(map(is_reasoning, turn.blocks)):
                self.report("merged-turns", turn, "it joins the reply before it")
                last.blocks += turn.blocks
                last.kinds |= turn.kinds
                last.message = turn.message
                return
            self._insert_user(turn, "it follows another reply")
        self.held.append(turn)

    def _add_system(self, turn: Turn) -> None:
        last_role = self._last_role()
        if last_role is None or (last_role == "assistant" and not self._ends_in_result()):
            self._insert_user(turn, "a system message must follow a user turn")
        self.held.append(turn)

    def _ends_in_result(self) -> bool:
        return self.target.describe(self.held[-1].blocks[-1]).answers is not None

    def _is_paused(self, turn: Turn) -> bool:
        if not turn.message.complete:
            return False
        last = turn.blocks[-1]
        if type(last) is ToolResult or is_server_call(last):
            return True
        if type(last) is Native and self.target.describe(last).answers is not None:
            return True
        is_own = not self.target.is_foreign(turn)
        return is_own and self._resumes is not None and self._resumes(turn.message)

    def _can_continue(self, turn: Turn) -> bool:
        if self._is_paused(turn):
            return True
        last = turn.blocks[-1]
        ends_in_words = type(last) is Text and not last.text[-1:].isspace()
        return ends_in_words and turn.message.complete and self.target.facts.prefill
