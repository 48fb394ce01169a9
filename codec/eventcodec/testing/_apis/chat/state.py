"""Reasoning and signatures: how each server issues them, and whether they come back as issued."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from eventcodec import Block, Message, Reasoning, RedactedReasoning, ToolCall
from eventcodec.testing._apis.gemini import state as gemini
from eventcodec.testing._fields import Rejection
from eventcodec.testing._models import Model
from eventcodec.testing._prompt import Exchange
from eventcodec.testing._signing import CREATED, Signer, map_blocks, sign_reasoning, with_defaults

if TYPE_CHECKING:
    from eventcodec.testing._apis.chat.prompt import ChatPrompt

NAME = "chat"
GOOGLE = ("google", "vertex")
CLAUDE_FORMAT = "anthropic-claude-v1"

_GATEWAYS = ("openrouter", "vercel-gateway", "snowflake")
_IN_REASONING_FIELD = ("groq", "cerebras", "ollama", "vllm", "bedrock")
_SIGNED_FORMATS = {
    "claude": CLAUDE_FORMAT,
    r"gpt-(?!oss)|^o\d": "openai-responses-v1",
    "gemini": "google-gemini-v1",
    "grok": "xai-responses-v1",
}
_THOUGHTS = (Reasoning, RedactedReasoning)


def sign(message: Message, signer: Signer) -> Message:
    model = signer.model
    if model.server in GOOGLE:
        return gemini.sign_first(message, signer, ToolCall) if message.complete else message
    if model.server in _GATEWAYS:
        format = _signed_format(model)
        message = sign_reasoning(message, signer) if format else message
        return _labelled(message, field="reasoning_details", format=format or "unknown")
    if model.server in _IN_REASONING_FIELD:
        return _labelled(message, field="reasoning")
    if model.server in ("openai", "azure"):
        return replace(
            message, content=tuple(b for b in message.content if type(b) not in _THOUGHTS)
        )
    return _labelled(message, field="reasoning_content")


def identify(message: Message, model: str, number: int) -> Message:
    def placed(block: Block, position: int) -> Block:
        has_state = type(block) in _THOUGHTS and _seal(block)
        return with_defaults(block, NAME, field="reasoning_details") if has_state else block

    message = map_blocks(message, placed)  # No plain field can hold a signature.
    return with_defaults(message, NAME, id=f"chatcmpl-fake-{number}", created=CREATED)


def _signed_format(model: Model) -> str | None:
    """`None` for an open model, whose reasoning is plain text."""
    return next((format for ids, format in _SIGNED_FORMATS.items() if model.matches(ids)), None)


def _labelled(message: Message, **fields: str) -> Message:
    return map_blocks(
        message, lambda b, _: with_defaults(b, NAME, **fields) if type(b) in _THOUGHTS else b
    )


def faults(prompt: ChatPrompt, earlier: Sequence[Exchange]) -> Iterator[Rejection]:
    model = prompt.model
    if model.server in GOOGLE:
        yield from gemini.faults(_thought_signatures(prompt), model, earlier)
    elif model.server in _GATEWAYS and (format := _signed_format(model)) and not model.is_claude:
        replies = [reply for asked, reply in earlier if _signed_format(asked.model) == format]
        issued = {_seal(block) for reply in replies for block in reply.content}
        returned = {_seal(block) for entry in prompt.entries for block in entry.reasoning}
        if returned - issued - {b""}:
            is_gemini = model.family == "gemini"
            yield Rejection(
                gemini.CORRUPTED if is_gemini else "The encrypted content could not be verified."
            )


def _thought_signatures(prompt: ChatPrompt) -> Iterator[gemini.Signed]:
    for entry in prompt.entries:
        if entry.signature:
            yield gemini.Signed(entry.signature, "text")
        for call in entry.calls:
            if call.signature:
                yield gemini.Signed(call.signature, "functionCall", call.name)


def _seal(block: Block) -> bytes:
    """A gateway carries the same state as a signature or as an encrypted entry."""
    match block:
        case RedactedReasoning(data):
            return data
        case Reasoning(signature=str(signature)) | ToolCall(signature=str(signature)):
            return signature.encode()
    return b""
