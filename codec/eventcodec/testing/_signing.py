"""The signatures and ids that a service adds to a reply. Those that a script gives are kept."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha384
from typing import TypeVar

from msgspec.structs import replace

from eventcodec import Block, Media, Message, Reasoning, Text, ToolCall
from eventcodec.testing._fields import JsonObject
from eventcodec.testing._models import Model

CREATED = 1_700_000_000
"""The Unix time of every reply."""

_Signable = TypeVar("_Signable", bound=Text | Reasoning | ToolCall | Media)
_Owner = TypeVar("_Owner", bound=Block | Message)


@dataclass(frozen=True)
class Signer:
    """Signs the reply to request `number`, the same way in every run."""

    model: Model
    body: JsonObject
    number: int

    def signature(self, position: int) -> str:
        place = f"{self.model.server or ''}{self.number}.{position}"
        return b64encode(sha384(place.encode()).digest()).decode()

    def signed(self, block: _Signable, position: int) -> _Signable:
        return replace(block, signature=block.signature or self.signature(position))


def map_blocks(message: Message, change: Callable[[Block, int], Block]) -> Message:
    """A message with each block changed, given that block and its position."""
    return replace(message, content=tuple([change(b, n) for n, b in enumerate(message.content)]))


def with_defaults(owner: _Owner, api: str, **fields: object) -> _Owner:
    return replace(owner, extra={**owner.extra, api: {**fields, **owner.extra.get(api, {})}})


def sign_reasoning(message: Message, signer: Signer) -> Message:
    """A reply that never stopped stays unsigned, since a signature comes last."""
    if not message.complete:
        return message
    return map_blocks(message, lambda b, n: signer.signed(b, n) if type(b) is Reasoning else b)


def sign_for_claude(message: Message, signer: Signer) -> Message:
    return sign_reasoning(message, signer) if signer.model.is_claude else message
