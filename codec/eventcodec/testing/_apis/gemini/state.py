"""Thought signatures: where Gemini puts them, and whether they come back as issued."""

from __future__ import annotations

import re
from base64 import b64decode
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from eventcodec import Block, Media, Message, Native, Reasoning, Text, ToolCall
from eventcodec.testing._fields import Rejection
from eventcodec.testing._models import Model, Version
from eventcodec.testing._prompt import Exchange
from eventcodec.testing._signing import Signer, map_blocks, with_defaults

NAME = "gemini"
CORRUPTED = "Corrupted thought signature."

_VERSION = re.compile(r"gemini-(\d{1,2})(?:\.(\d{1,2}))?(?!\d)")
_SIGNED_NATIVE = {"executableCode", "toolCall", "toolResponse"}
_STAND_IN = "skip_thought_signature_validator"
_STAND_IN_OFF_VERTEX = "context_engineering_is_the_way_to_go"


class Signed(NamedTuple):
    """A signature with the kind of part that bears it, and the function that this part calls."""

    signature: str
    kind: str
    name: str = ""


def generation(model: Model) -> Version:
    """`(0, 0)` for an id that hides it, such as `gemini-flash-latest`."""
    found = _VERSION.search((model.id or "").lower())
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)


def decoded(signature: str) -> bytes | None:
    """The service takes either alphabet of base64, with or without padding."""
    text = signature.rstrip("=")
    try:
        return b64decode(text + "=" * (-len(text) % 4), altchars=b"-_", validate=True)
    except ValueError:
        return None


def sign(message: Message, signer: Signer) -> Message:
    version = generation(signer.model)
    if not message.complete or signer.model.family != NAME or (0, 0) < version < (2, 5):
        return message
    if version == (2, 5):
        return sign_first(message, signer, Text, ToolCall) if signer.body.get("tools") else message

    def sign_artifact(block: Block, position: int) -> Block:
        if type(block) is Native and _SIGNED_NATIVE & block.data.keys():
            return replace(
                block, data={"thoughtSignature": signer.signature(position), **block.data}
            )
        return signer.signed(block, position) if type(block) is Media else block

    message = map_blocks(message, sign_artifact)
    if message.tool_calls:
        return sign_first(message, signer, ToolCall)
    if any(type(block) in (Text, Media) and any(_signed(block)) for block in message.content):
        return message
    closing = signer.signed(Text(""), len(message.content))
    return replace(message, content=(*message.content, closing))


def sign_first(message: Message, signer: Signer, *kinds: type[Text | ToolCall]) -> Message:
    content = list(message.content)
    for position, block in enumerate(content):
        if isinstance(block, kinds):
            content[position] = signer.signed(block, position)
            break
    return replace(message, content=tuple(content))


def identify(message: Message, model: str, number: int) -> Message:
    return with_defaults(message, NAME, responseId=f"fake_{number}")


def missing_signature(name: str, position: int) -> Rejection:
    return Rejection(
        "Function call is missing a thought_signature in functionCall parts. This is required for "
        "tools to work correctly, and missing thought_signature may lead to degraded model "
        f"performance. Additional data, function call `default_api:{name}` , position {position}. "
        "Please refer to https://ai.google.dev/gemini-api/docs/thought-signatures for more details."
    )


def faults(
    returned: Iterable[Signed], model: Model, earlier: Sequence[Exchange]
) -> Iterator[Rejection]:
    is_vertex = model.server == "vertex"
    words = [_STAND_IN] if is_vertex else [_STAND_IN, _STAND_IN_OFF_VERTEX]
    # The words themselves happen to be valid base64, and clients send them both ways.
    stand_ins = {spelling for word in words for spelling in (word.encode(), decoded(word))}
    issued = {
        (decoded(signature), kind, name)
        for exchange in earlier
        for block in exchange.reply.content
        for signature, kind, name in _signed(block)
    }
    for signature, kind, name in returned:
        data = decoded(signature)
        if data not in stand_ins and (data is None or (data, kind, name) not in issued):
            yield Rejection("Thought signature is not valid." if is_vertex else CORRUPTED)


def _signed(block: Block) -> Iterator[Signed]:
    match block:
        case Text(signature=str(signature)) | Reasoning(signature=str(signature)):
            yield Signed(signature, "text")
        case ToolCall(signature=str(signature), name=name):
            yield Signed(signature, "functionCall", name)
        case Media(signature=str(signature), reference=reference):
            yield Signed(signature, "fileData" if reference else "inlineData")
        case Native(data={"thoughtSignature": str(signature), **others}):
            yield from [Signed(signature, kind) for kind in others]
