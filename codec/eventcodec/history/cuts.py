"""Where a conversation can be cut in two."""

from __future__ import annotations

from eventcodec.history.repairs.server_tools import answered_calls
from eventcodec.message import Message, ToolCall, ToolResult


def safe_cuts(messages: list[Message]) -> list[int]:
    """Each count of leading messages that can go without parting a call from its result."""
    last_answer = {
        call_id: index
        for index, message in enumerate(messages)
        if message.role == "assistant"
        for call_id in answered_calls(message.content)
    }
    # A server call that has no result can still get one, until a prompt interrupts it.
    last_prompt = max([at for at, message in enumerate(messages) if is_prompt(message)], default=-1)
    cuts = []
    awaited: set[str] = set()  # The latest reply's calls that have no result yet.
    server_busy_until = -1
    for index, message in enumerate(messages):
        if index > max(0, server_busy_until):
            follows_reply = messages[index - 1].role == "assistant"
            if (message.role == "assistant") != follows_reply and not (follows_reply and awaited):
                cuts.append(index)
        if message.role == "assistant":
            awaited = {call.id for call in message.tool_calls}
        for block in message.content:
            if type(block) is ToolResult:
                awaited.discard(block.call_id)
            elif type(block) is ToolCall and block.server:
                answer = last_answer.get(block.id, len(messages) if index > last_prompt else -1)
                server_busy_until = max(server_busy_until, answer)
    if messages and not awaited and server_busy_until < len(messages):
        cuts.append(len(messages))
    return cuts


def is_prompt(message: Message) -> bool:
    """Whether a message opens an exchange, rather than carrying a tool loop on."""
    return message.role == "user" and not any(type(b) is ToolResult for b in message.content)
