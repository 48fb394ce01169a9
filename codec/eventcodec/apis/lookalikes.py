"""Telling which API an event or a response comes from, for a caller who named another."""

from __future__ import annotations

from typing import Any

from eventcodec.errors import ProtocolError

CLAUDE_EVENTS = (
    "message_start",
    "content_block_start",
    "content_block_delta",
    "content_block_stop",
    "message_delta",
    "message_stop",
)
CONVERSE_EVENTS = (
    "messageStart",
    "contentBlockStart",
    "contentBlockDelta",
    "contentBlockStop",
    "messageStop",
    "metadata",
)


def resemblance(event: dict[str, Any]) -> str | None:
    """The API that an event or a whole response looks like, as words for an error."""
    kind = event.get("type")
    if kind in CLAUDE_EVENTS or (kind == "message" and "content" in event):
        return "Anthropic's Messages; read it with the API 'anthropic'"
    if "stopReason" in event or not event.keys().isdisjoint(CONVERSE_EVENTS[:-1]):
        return "Converse; read it with the API 'converse'"
    if "chunk" in event:
        return "InvokeModel; read it with the API 'invoke'"
    if event.get("object") == "response" or (type(kind) is str and kind.startswith("response.")):
        return "OpenAI's Responses"
    if "choices" in event:
        return "OpenAI's Chat Completions"
    if not event.keys().isdisjoint(("candidates", "usageMetadata", "promptFeedback")):
        return "Gemini"
    return None


def other_api_error(resembles: str) -> ProtocolError:
    return ProtocolError(f"this is not the API that was named: it looks like {resembles}")
