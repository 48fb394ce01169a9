"""Where a conversation can be cut in two."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator

from eventcodec._apis.registry import format_of
from eventcodec._history.window import Placed
from eventcodec._repairs.server_tools import answered_calls
from eventcodec.message import Message, ToolCall, ToolResult

_STILL_OPEN = sys.maxsize


def safe_cuts(span: Iterable[Placed]) -> Iterator[int]:
    """Each count of leading messages that can go without parting a call from its result.

    `span` may be read twice.
    """
    awaited: set[str] = set()  # The latest reply's calls that have no result yet.
    follows_reply = False
    server_ends: dict[int, int] = {}
    server_busy_until = index = -1
    for index, (_, message) in enumerate(span):
        is_reply = message.role == "assistant"
        is_open = index <= server_busy_until or (follows_reply and awaited)
        if index > 0 and is_reply != follows_reply and not is_open:
            yield index
        follows_reply = is_reply
        if is_reply:
            awaited = {call.id for call in message.tool_calls}
        for block in message.content:
            if type(block) is ToolResult:
                awaited.discard(block.call_id)
            elif type(block) is ToolCall and block.server:
                server_ends = server_ends or _server_ends([each for _, each in span])
                server_busy_until = max(server_busy_until, server_ends[index])
    if index >= 0 and not awaited and server_busy_until != _STILL_OPEN:
        yield index + 1


def _server_ends(messages: list[Message]) -> dict[int, int]:
    """For each message with server calls, the last one that answers any of them."""
    last_answer = {
        call_id: index
        for index, message in enumerate(messages)
        if message.role == "assistant"
        for call_id in answered_calls(message.content, format_of)
    }
    # A server call that has no result can still get one, until a prompt interrupts it.
    last_prompt = max([at for at, message in enumerate(messages) if is_prompt(message)], default=-1)
    ends: dict[int, int] = {}
    for index, message in enumerate(messages):
        for block in message.content:
            if type(block) is ToolCall and block.server:
                answer = last_answer.get(block.id, _STILL_OPEN if index > last_prompt else -1)
                ends[index] = max(ends.get(index, -1), answer)
    return ends


def is_prompt(message: Message) -> bool:
    """Whether a message opens an exchange, rather than carrying a tool loop on."""
    return message.role == "user" and not any(type(b) is ToolResult for b in message.content)
