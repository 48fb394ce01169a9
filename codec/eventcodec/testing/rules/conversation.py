"""A request as the rules see it, whichever API spelled it."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Literal

from eventcodec.testing.rules.models import Model

Kind = Literal[
    "text", "thinking", "redacted", "call", "result", "server_call", "server_result", "cache",
    "image", "document", "video", "audio", "other",
]  # fmt: skip
REASONING = ("thinking", "redacted")
_TYPE_NAMES = {str: "string", list: "list", dict: "dictionary", bool: "boolean"}


class Rejection(Exception):
    """A 400, with the service's message."""


@dataclass
class Part:
    """One content block. `token` is a tool id or a signature."""

    kind: Kind
    path: str
    block: dict[str, Any]
    text: str = ""
    token: str = ""


@dataclass
class Turn:
    """A run of messages with one role, which the services merge."""

    role: str
    path: str
    parts: list[Part]

    def of_kind(self, *kinds: str) -> list[Part]:
        return [part for part in self.parts if part.kind in kinds]


@dataclass
class Conversation:
    model: Model
    is_converse: bool
    system: list[Part] = field(default_factory=list)
    tools: list[Any] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    cache_lifetimes: list[object] = field(default_factory=list)

    def add_message(self, role: str, path: str, parts: list[Part]) -> None:
        if self.turns and self.turns[-1].role == role:
            self.turns[-1].parts += parts
        else:
            self.turns.append(Turn(role, path, parts))

    def model_rejection(self, message: str) -> Rejection:
        """A rejection by the model, which Converse passes on under a heading."""
        heading = "The model returned the following errors: " if self.is_converse else ""
        return Rejection(heading + message)

    def rejection(self, *, converse: str, anthropic: str) -> Rejection:
        """A rejection that each API words in its own way."""
        return Rejection(converse if self.is_converse else anthropic)


def expect(value: Any, kind: type, path: str) -> Any:
    if value is None:
        raise Rejection(f"{path}: Field required")
    if not isinstance(value, kind):
        raise Rejection(f"{path}: Input should be a valid {_TYPE_NAMES[kind]}")
    return value


def member(owner: dict[str, Any], name: str, kind: type, path: str) -> Any:
    return expect(owner.get(name), kind, f"{path}.{name}")


def items(value: Any, path: str) -> list[tuple[str, dict[str, Any]]]:
    """The objects in a list, each after its path."""
    listed = enumerate(expect(value, list, path))
    return [(f"{path}.{n}", expect(item, dict, f"{path}.{n}")) for n, item in listed]


def only_keys(owner: dict[str, Any], allowed: Collection[str], path: str) -> None:
    for key in owner:
        if key not in allowed:
            raise Rejection(f"{path}.{key}: Extra inputs are not permitted")


def read_role(message: dict[str, Any], path: str) -> str:
    role: str = member(message, "role", str, path)
    if role not in ("user", "assistant", "system"):
        raise Rejection(f"{path}.role: Input should be 'user', 'assistant' or 'system'")
    return role
