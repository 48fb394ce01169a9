"""The order of turns: a user's first, none empty, roles alternating, and a sound ending."""

from __future__ import annotations

from typing import Any

from eventcodec.history import placeholders
from eventcodec.history.repairs.context import Context, Turn, is_reasoning
from eventcodec.history.repairs.server_tools import is_paused, opens_conversation
from eventcodec.message import Media, Message, Native, Text, ToolResult


class Shape:
    """Only ever appends, to the list of turns or to the last one."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._turns: list[Turn] = []
        self._has_text = False  # Whether the last turn, if a user's, has text.

    def arrange(self, turns: list[Turn]) -> list[Turn]:
        for turn in turns:
            if not turn.blocks and not turn.members:
                self._context.report("empty-message", turn, "it has nothing that can be sent")
                if turn.role == "assistant":
                    self._end_request()  # As the request behind this reply was ended.
            elif turn.role == "user":
                self._add_user(turn)
            elif turn.role == "assistant":
                self._add_assistant(turn)
            else:
                self._add_system(turn)
        self._end_request()
        return self._turns

    def _end_request(self) -> None:
        if self._last_role() == "assistant" and not self._can_continue(self._turns[-1]):
            self._insert("user", self._turns[-1], "the model cannot continue this reply")

    def _last_role(self) -> str | None:
        if not self._turns:
            return None
        last = self._turns[-1]
        return last.role

    def _insert(self, role: Any, cause: Turn, reason: str) -> None:
        text = placeholders.USER_TURN if role == "user" else placeholders.ASSISTANT_TURN
        self._turns.append(Turn(cause.position, Message(role, text)))
        self._has_text = True
        self._context.report(f"inserted-{role}-turn", cause, reason)

    def _add_user(self, turn: Turn) -> None:
        context = self._context
        if self._last_role() == "system":
            self._insert("assistant", turn, "a system message must precede a reply")
        blocks = turn.blocks
        if self._last_role() == "user":
            context.report("merged-turns", turn, "it joins the user turn before it")
            current = self._turns[-1]
        else:
            current = self._begin_user(turn)
        has_document = False
        for block in blocks:
            if current.blocks and type(current.blocks[0]) is ToolResult:  # noqa: SIM102
                if not _may_follow_results(block, context):
                    self._insert("assistant", turn, "the model wants tool results by themselves")
                    current = self._begin_user(Turn(turn.position, turn.message))
            current.blocks.append(block)
            if type(block) is Text:
                self._has_text = True
            elif type(block) is Media and block.kind == "document":
                has_document = True
        if has_document and not self._has_text and context.dialect.strict_documents:
            context.report("document-text", turn, "a document needs text beside it")
            current.blocks.append(Text(placeholders.BESIDE_DOCUMENT))
            self._has_text = True

    def _begin_user(self, turn: Turn) -> Turn:
        turn.role, turn.blocks = "user", []
        self._turns.append(turn)
        self._has_text = False
        return turn

    def _add_assistant(self, turn: Turn) -> None:
        last_role = self._last_role()
        if last_role is None and not opens_conversation(turn.blocks[0], self._context):
            self._insert("user", turn, "a conversation must start with the user")
        elif last_role == "assistant" and not is_paused(self._turns[-1], self._context):
            # Merging would move reasoning from the start of its message, or join two runs.
            if self._can_continue(self._turns[-1]) and not any(map(is_reasoning, turn.blocks)):
                self._context.report("merged-turns", turn, "it joins the reply before it")
                self._turns[-1].blocks.extend(turn.blocks)
                self._turns[-1].message = turn.message
                return
            self._insert("user", turn, "it follows another reply")
        self._turns.append(turn)

    def _add_system(self, turn: Turn) -> None:
        last_role = self._last_role()
        if last_role is None or (last_role == "assistant" and not self._ends_in_result()):
            self._insert("user", turn, "a system message must follow a user turn")
        self._turns.append(turn)

    def _ends_in_result(self) -> bool:
        last = self._turns[-1].blocks[-1]
        return type(last) is Native and self._context.dialect.answered_call(last) is not None

    def _can_continue(self, turn: Turn) -> bool:
        if is_paused(turn, self._context):
            return True
        last = turn.blocks[-1]
        ends_in_words = type(last) is Text and not last.text[-1].isspace()
        return ends_in_words and turn.message.complete and self._context.facts.prefill


def _may_follow_results(block: Any, context: Context) -> bool:
    allowed = context.facts.beside_results
    if type(block) is ToolResult or allowed == "anything":
        return True
    if allowed == "nothing":
        return context.dialect.cache_points_are_blocks and bool(context.dialect.cache_ttl(block))
    return type(block) is not Media or block.kind == "image"
