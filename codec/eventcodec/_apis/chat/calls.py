"""Which call each piece in a Chat stream belongs to.

OpenAI gives a call's id and name once, and its index each time. Other servers repeat, blank or
change the id, and leave out the index or never advance it. Arguments are only ever concatenated.
"""

from __future__ import annotations

from msgspec.structs import replace

from eventcodec._apis.chat.blocks import API, free_text_piece, takes_free_text
from eventcodec._apis.request_in import MADE_UP
from eventcodec._builder.message_draft import MessageDraft
from eventcodec.message import ToolCall


class OpenCall:
    def __init__(self, position: int, call: ToolCall) -> None:
        self.position = position  # The index of its block.
        self.id = call.id
        self.name = call.name
        self.takes_free_text = takes_free_text(call)
        self.has_input = False


class Calls:
    def __init__(self, draft: MessageDraft) -> None:
        self._draft = draft
        self._blocks = draft.blocks
        self._all: list[OpenCall] = []
        self._by_index: dict[int | None, OpenCall] = {}  # `None` has the last to get a piece.
        self._by_id: dict[str, OpenCall] = {}

    def continued_by(self, index: int | None, id: str | None, name: str | None) -> OpenCall | None:
        """The call that a piece belongs to, or `None` if it begins one."""
        call = self._by_index.get(index)
        if id and (index is None or (call is not None and id != call.id)):
            call = self._by_id.get(id, None if name else call)
        if call is None or not name:
            return call
        is_unmarked = index is None and not id
        return None if is_unmarked or (call.has_input and call.name not in ("", name)) else call

    def begin(self, position: int, index: int | None, start: ToolCall) -> OpenCall:
        """Note a call whose block has begun."""
        call = self._by_index[index] = self._by_id[start.id] = OpenCall(position, start)
        self._all.append(call)
        return call

    def amend(self, call: OpenCall, piece: ToolCall) -> None:
        """Take what a later piece has beside its input. A name may come late, or in parts."""
        if piece.name and piece.name != call.name:
            if call.name and piece.arguments and call.id.startswith(MADE_UP):
                self._draft.forbid(call.id)  # With no ids, this may as well be a second call.
            call.name += piece.name
            start = self._blocks.start_of(call.position, ToolCall)
            self._blocks.amend_start(call.position, replace(start, name=call.name))
        if piece.signature:
            self._blocks.sign(call.position, ToolCall, piece.signature)
        if piece.extra and not takes_free_text(piece):
            self._draft.keep_at(call.position, API, piece.extra[API])

    def add_input(self, call: OpenCall, text: str | None) -> None:
        self._by_index[None] = call
        if call.takes_free_text:
            text = free_text_piece(text or "", not call.has_input)
        elif text == "null" and not call.has_input:  # As some servers spell no input.
            return
        if text:
            call.has_input = True
            self._blocks.tool_input(call.position, text)

    def finish(self, is_whole: bool) -> None:
        for call in self._all:
            if call.takes_free_text and is_whole:
                self._blocks.tool_input(call.position, '"}')
            if not call.name:
                self._draft.forbid(call.id)
