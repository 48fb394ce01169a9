"""Whole InvokeModel requests and messages, which are spelled as their model's own are."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Final

from eventcodec._apis.anthropic import request_in as claude
from eventcodec._apis.chat import request_in as chat
from eventcodec._apis.chat.blocks import DETAILS
from eventcodec._apis.converse import request_in as nova
from eventcodec._apis.members import as_object, take_optional
from eventcodec._apis.request_in import RequestParts
from eventcodec._jsontext import parse_json
from eventcodec._models import vendor_of
from eventcodec.errors import ProtocolError
from eventcodec.limits import DEFAULT_LIMITS
from eventcodec.message import Ending, Message, Origin

API: Final = "invoke"
CHAT_VENDOR = "openai"  # Its models take and give what Chat Completions does.
CALL_ARGUMENTS = (
    "modelId",
    "contentType",
    "accept",
    "trace",
    "guardrailIdentifier",
    "guardrailVersion",
    "performanceConfigLatency",
    "serviceTier",
    "requestMetadata",
    "projectIdentifier",
)


def is_request(body: dict[str, Any]) -> bool:
    """Whether a body has what only this API's have."""
    is_claudes = "anthropic_version" in body and "vertex" not in str(body["anthropic_version"])
    return is_claudes or "schemaVersion" in body or "body" in body


def read_request(body: dict[str, Any]) -> RequestParts:
    model = take_optional(body, "modelId", str)
    if isinstance(body.get("body"), str | bytes):  # These are the SDK's arguments.
        body.update(as_object(parse_json(body.pop("body"), DEFAULT_LIMITS.max_depth), "body"))
    if "messages" not in body:
        raise ProtocolError(
            "only Claude's, Nova's and Chat's bodies can be read, and this has no messages"
        )
    if chat.is_request(body) or vendor_of(model) == CHAT_VENDOR:
        parts = chat.read_request(body)
    elif _is_novas(body):
        parts = nova.read_request(body)
    else:
        parts = claude.read_request(body)
        for name in parts.options.keys() & claude.SAMPLING:  # Replay does write them for this API.
            body.pop(name, None)
    return parts._replace(model=model or parts.model)


def read_messages(messages: Iterable[dict[str, Any]], origin: Origin) -> Iterable[Message]:
    if origin.vendor == CHAT_VENDOR:
        return chat.read_messages(messages, origin)
    return [_read_message(message, origin) for message in messages]


def _read_message(message: dict[str, Any], origin: Origin) -> Message:
    if chat.is_request({"messages": [message]}) or DETAILS in message:
        return chat.read_message(message, origin)
    is_novas = _is_novas({"messages": [message]})
    return (nova.read_message if is_novas else claude.read_message)(message, origin)


def _is_novas(body: dict[str, Any]) -> bool:
    return nova.is_request(body) and not claude.is_request(body)


def read_ending(message: Message) -> Ending | None:
    return claude.read_ending(message) or nova.read_ending(message) or chat.read_ending(message)
