"""A message as people read it."""

from __future__ import annotations

import eventcodec as ec
from eventcodec.cli._terminal import count, one_line

_SHOWN_BYTES = 16
_SHOWN_SIGNATURE = 24


def render_entry(entry: ec.Entry) -> str:
    match entry:
        case ec.Message():
            return render_message(entry)
        case ec.Checkpoint(summary, covers):
            return (
                _titled(f"checkpoint, sent in place of the entries before {covers}", summary) + "\n"
            )
    subject = "reasoning" if isinstance(entry, ec.ResetReasoning) else "media"
    return f"reset of the {subject} from entry {entry.since} to here\n"


def render_message(message: ec.Message) -> str:
    origin = message.origin or ec.Origin()
    stop = message.stop_reason and f"stop reason {message.stop_reason}"
    ending = stop if message.complete else "INCOMPLETE"
    heading = [message.role, origin.api, origin.server, origin.model, ending]
    lines = [one_line(", ".join(filter(None, heading)))]
    for index, block in enumerate(message.content):
        lines.append(f"[{index}] {_titled(*describe(block))}")
    if usage := message.usage:
        lines.append(
            f"tokens: {usage.input_tokens} in, {usage.output_tokens} out, "
            f"{usage.cache_read_tokens} cache read, {usage.cache_write_tokens} cache write"
        )
    return "\n".join(lines) + "\n"


def _titled(title: str, body: str) -> str:
    """The body is indented, so that no text can pass for a block or a message of its own."""
    return one_line(title) + (f"\n{body}".replace("\n", "\n    ") if body else "")


def describe(block: ec.Block) -> tuple[str, str]:
    """A block's title and its body."""
    match block:
        case ec.Text(text, citations):
            return (f"text, {count(len(citations), 'citation')}" if citations else "text"), text
        case ec.Reasoning(text, signature):
            if not signature:
                return "reasoning, unsigned", text
            more = "..." * (len(signature) > _SHOWN_SIGNATURE)
            return f"reasoning, signed {signature[:_SHOWN_SIGNATURE]}{more}", text
        case ec.RedactedReasoning(data):
            opening = data[:_SHOWN_BYTES].hex(" ") + " ..." * (len(data) > _SHOWN_BYTES)
            return f"redacted reasoning, {count(len(data), 'byte')}", opening
        case ec.ToolCall():
            state = ", run by the service" if block.server else ", NOT RUNNABLE"
            title = f"tool call {block.name}, id {block.id}{'' if block.runnable else state}"
            return title, block.arguments
        case ec.ToolResult():
            title = f"tool {'error' if block.is_error else 'result'} for {block.call_id}"
            return title, "\n".join([_titled(*describe(part)) for part in block.content])
        case ec.Json(value):
            return "json", repr(value)
        case ec.Media():
            size = count(len(block.data), "byte") if block.data else None
            details = [block.kind, block.format, block.name, size]
            plain = "\n".join(block.text) if isinstance(block.text, tuple) else block.text
            return ", ".join(filter(None, details)), block.reference or plain or ""
        case ec.Native(api, data):
            return f"{api} block", repr(data)
