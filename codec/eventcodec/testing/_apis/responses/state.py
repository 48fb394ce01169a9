"""Encrypted content and ids: how Responses issues them, and whether they come back as issued."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from eventcodec import Block, Message, Native, Reasoning, RedactedReasoning, Text, ToolCall
from eventcodec.testing._apis.responses import rules
from eventcodec.testing._fields import Rejection
from eventcodec.testing._prompt import Exchange
from eventcodec.testing._signing import CREATED, map_blocks, with_defaults

if TYPE_CHECKING:
    from eventcodec.testing._apis.responses.prompt import Item, ResponsesPrompt

NAME = "responses"

_ITEM_TYPES: dict[type, str] = {
    Text: "message",
    Reasoning: "reasoning",
    RedactedReasoning: "reasoning",
    ToolCall: "function_call",
}


def identify(message: Message, model: str, number: int) -> Message:
    def with_id(block: Block, position: int) -> Block:
        if type(block) not in _ITEM_TYPES:
            return block
        prefix = rules.ID_PREFIXES[_ITEM_TYPES[type(block)]]
        return with_defaults(block, NAME, id=f"{prefix}_fake_{number}_{position}")

    identified = map_blocks(message, with_id)
    return with_defaults(identified, NAME, id=f"resp_fake_{number}", created_at=CREATED)


class _Issued(NamedTuple):
    """One item of a reply."""

    id: str | None
    encrypted: str | None = None
    is_reasoning: bool = False


def _issued(block: Block) -> _Issued:
    item_id = block.extra.get(NAME, {}).get("id")
    match block:
        case Reasoning(signature=signature):
            return _Issued(item_id, signature, is_reasoning=True)
        case RedactedReasoning(data):
            return _Issued(item_id, data.decode(errors="replace"), is_reasoning=True)
        case Native(data=fields):
            return _Issued(fields.get("id"), fields.get("encrypted_content"))
    return _Issued(item_id)


def faults(prompt: ResponsesPrompt, earlier: Sequence[Exchange]) -> Iterator[Rejection]:
    replies = [[_issued(block) for block in exchange.reply.content] for exchange in earlier]
    stored = [reply for asked, reply in earlier if asked.body.get("store") is not False]
    if prompt.previous_id is not None:
        yield from _continuation_faults(prompt, stored)
    if prompt.is_for_openai or prompt.model.server in ("bedrock", "copilot", "xai"):
        yield from _encryption_faults(prompt, replies)
    if prompt.is_for_openai:
        known = {_issued(block).id for reply in stored for block in reply.content}
        for item in filter(rules.is_lookup, prompt.items):
            if item.id not in known:
                yield rules.not_found(item.id, prompt.is_stored)
        yield from _pairing_faults(prompt.items, replies)


def _continuation_faults(prompt: ResponsesPrompt, stored: list[Message]) -> Iterator[Rejection]:
    by_id = {reply.extra.get(NAME, {}).get("id"): reply for reply in stored}
    if (previous := by_id.get(prompt.previous_id)) is None:
        message = f"Previous response with id '{prompt.previous_id}' not found."
        yield Rejection(message, "previous_response_not_found", "previous_response_id")
        return
    called = {call.id for reply in stored for call in reply.tool_calls}
    yield from [rules.no_call(o) for o in rules.stray_outputs(prompt) if o.call_id not in called]
    answered = {item.call_id for item in prompt.items if item.is_output}
    for call in previous.tool_calls:
        if call.id not in answered and not call.extra.get(NAME, {}).get("async"):
            yield rules.no_output(call.id)


def _encryption_faults(
    prompt: ResponsesPrompt, replies: list[list[_Issued]]
) -> Iterator[Rejection]:
    ids: dict[str | None, set[str | None]] = {}  # A script may use one signature many times.
    for issued in [issued for reply in replies for issued in reply]:
        ids.setdefault(issued.encrypted, {None}).add(issued.id)
    for item in prompt.items:
        if not item.encrypted or item.id in ids.get(item.encrypted, ()):
            continue
        if prompt.model.server == "xai":
            yield Rejection(
                "Could not decrypt the provided encrypted_content. Ensure the value is the "
                "unmodified encrypted_content from a previous response."
            )
            continue
        subject = (
            f"for item {item.id}" if item.id else f"{item.encrypted[:4]}...{item.encrypted[-4:]}"
        )
        is_known = item.encrypted in ids
        reason = (
            "item_id did not match the target item id"
            if is_known
            else "could not be decrypted or parsed"
        )
        yield Rejection(
            f"The encrypted content {subject} could not be verified. Reason: Encrypted content "
            f"{reason}.",
            "invalid_encrypted_content",
        )


def _pairing_faults(items: list[Item], replies: list[list[_Issued]]) -> Iterator[Rejection]:
    """Reasoning and the item that followed it come back together, if either has its id."""
    pairs = [pair for reply in replies for pair in pairwise(reply) if pair[0].is_reasoning]
    follower_of = {reasoning.id: item.id for reasoning, item in pairs if item.id}
    reasoning_of = {item.id: reasoning for reasoning, item in pairs if not item.is_reasoning}
    sent = {label for item in items for label in (item.id, item.encrypted) if label}
    for item in items:
        if item.id is None:
            continue
        if item.id in follower_of and follower_of[item.id] not in sent:
            yield rules.without_following_item(item)
        reasoning = reasoning_of.get(item.id)
        if reasoning is not None and not {reasoning.id, reasoning.encrypted} & sent:
            yield rules.input_fault(
                f"Item '{item.id}' of type '{item.type}' was provided without its required "
                f"'reasoning' item: '{reasoning.id}'."
            )
