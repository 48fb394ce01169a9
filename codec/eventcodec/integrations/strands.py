"""The messages of a strands agent, in and out. They are Converse's, with a few fields more."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from eventcodec._apis.converse.request_in import read_message
from eventcodec._apis.members import without
from eventcodec._apis.registry import find_api
from eventcodec._history.exchange import write_messages
from eventcodec._jsontext import copy_plain
from eventcodec._models import vendor_of
from eventcodec._repairs.turn import is_reasoning, is_signed
from eventcodec._streaming.origin import make_origin
from eventcodec._streaming.seals import without_local_ids
from eventcodec.errors import ProtocolError
from eventcodec.integrations._frameworks import (
    BOOKKEEPING,
    RESPONSES,
    Framework,
    entries_of,
    numbered,
    read_reasoning_item,
    reading,
    write_reasoning_item,
    writing,
)
from eventcodec.limits import DEFAULT_LIMITS
from eventcodec.message import Entry, Message, Origin, Reasoning, ToolCall

__all__ = ["from_strands", "to_strands"]

_STRANDS = Framework(
    "strands",
    {
        "anthropic": Origin("converse", vendor="anthropic"),
        "google": Origin("gemini", vendor="google"),
        "openai_responses": Origin(RESPONSES, vendor="openai"),
    },
)


def from_strands(messages: Iterable[Mapping[str, Any]], model: str | None = None) -> list[Message]:
    """`agent.messages`, or a session's, as a history. Raises `ProtocolError` for a malformed one.

    `model` wrote the replies whose reasoning does not name a model.
    """
    history = []
    for position, message in numbered(messages):
        with reading(position):
            fields = copy_plain(message, DEFAULT_LIMITS.max_depth)
            history.append(without_local_ids(_read_message(fields, model)))
    return history


def to_strands(history: Iterable[Entry]) -> list[Any]:
    """A history for `Agent(messages=...)`. What has no form raises `ReplayError`."""
    messages = []
    for position, message in entries_of(history):
        with writing(position):
            messages.append(_write_message(message))
    return messages


def _read_message(fields: dict[str, Any], model: str | None) -> Message:
    content = fields["content"]
    tags = [block.get("reasoningContent", {}).pop("providerData", None) for block in content]
    signatures = [block.get("toolUse", {}).pop("reasoningSignature", None) for block in content]
    origin = make_origin(find_api("converse"), model, None, None)
    message = read_message({"role": fields["role"], "content": content}, origin)

    issuers = {(tag["provider"], tag["modelId"] or model) for tag in tags if tag}
    if len(issuers) > 1:
        raise ProtocolError("its reasoning comes from more than one model")
    if not issuers and any(signatures):  # Only Gemini signs a call.
        issuers = {("google", model if vendor_of(model) == "google" else None)}
    return replace(
        message,
        content=tuple(map(_with_state, message.content, tags, signatures)),
        origin=_STRANDS.origin(*issuers.pop()) if issuers else message.origin,
        extra=_STRANDS.extra({BOOKKEEPING: without(fields, ("role", "content"))}),
    )


def _with_state(block: Any, tag: dict[str, Any] | None, signature: str | None) -> Any:
    if signature:
        return replace(block, signature=signature)
    if not (tag and tag["data"]):
        return block
    if tag["provider"] == "openai_responses":
        return read_reasoning_item(tag["data"])
    return replace(block, extra={**block.extra, **_STRANDS.extra(tag["data"])})


def _write_message(message: Message) -> dict[str, Any]:
    _STRANDS.check_message(message)
    if message.role == "system":
        raise _STRANDS.no_form("a system message; give its text as system_prompt")
    if not message.complete:
        raise _STRANDS.no_form("a reply that was cut")
    bare = Message(message.role, [_without_state(block) for block in message.content])
    [written] = write_messages([bare], "converse")
    for block, fields in zip(message.content, written["content"], strict=True):
        if "toolResult" in fields:
            fields["toolResult"].setdefault("status", "success")
        elif type(block) is ToolCall and block.signature:
            fields["toolUse"]["reasoningSignature"] = block.signature
        elif is_reasoning(block):
            _tag(fields["reasoningContent"], block, message.origin or Origin())
    return {**written, **_STRANDS.fields(message).get(BOOKKEEPING, {})}


def _without_state(block: Any) -> Any:
    if is_reasoning(block):
        return replace(block, extra=without(block.extra, (_STRANDS.name,)))
    return replace(block, signature=None) if type(block) is ToolCall else block


def _tag(reasoning: dict[str, Any], block: Any, origin: Origin) -> None:
    """Name the issuer, where strands itself would."""
    data = _STRANDS.fields(block)
    provider = origin.vendor
    if origin.api == RESPONSES and type(block) is Reasoning:
        provider = "openai_responses"
        reasoning["reasoningText"].pop("signature", None)
        data = write_reasoning_item(block)
    if data or (is_signed(block) and provider in _STRANDS.providers):
        reasoning["providerData"] = {
            "provider": provider,
            "modelId": origin.model or "",
            "data": data,
        }
