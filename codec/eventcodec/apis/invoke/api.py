"""The registry entry for InvokeModel."""

from __future__ import annotations

from eventcodec.apis.anthropic import reader as claude
from eventcodec.apis.base import Api
from eventcodec.apis.converse import reader as nova
from eventcodec.apis.invoke.stream_in import API, GUARDRAIL, STREAM
from eventcodec.apis.stream_in import Event
from eventcodec.message import Ending, Message, Origin


def _read_message(message: Event, origin: Origin) -> Message:
    content = message.get("content")
    first = content[0] if type(content) is list and content else None
    is_nova = type(first) is dict and "type" not in first
    return (nova.read_message if is_nova else claude.read_message)(message, origin)


def _read_ending(message: Message) -> Ending | None:
    if message.extra.get(API, {}).get(GUARDRAIL) == "INTERVENED":
        return "refused"
    return claude.read_ending(message) or nova.read_ending(message)


INVOKE = Api(API, STREAM, _read_message, _read_ending, None, replayed_as=claude.API)
