"""The shape of a Responses request. Types of item that are not listed here pass."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from eventcodec.testing._apis.openai_style import choice, own_words
from eventcodec.testing._apis.responses import rules, state
from eventcodec.testing._fields import JsonObject, Rejection, member, objects, optional
from eventcodec.testing._models import Model
from eventcodec.testing._prompt import BasePrompt, Exchange, enforce

_ROLES = ("assistant", "system", "developer", "user")
_REQUIRED: dict[str, dict[str, type]] = {
    "function_call": {"call_id": str, "name": str, "arguments": str},
    "custom_tool_call": {"call_id": str, "name": str, "input": str},
    "function_call_output": {"call_id": str},
    "custom_tool_call_output": {"call_id": str},
    "reasoning": {"summary": list},
    "compaction": {"encrypted_content": str},
    "item_reference": {"id": str},
}


@dataclass
class Item:
    type: str
    path: str
    fields: JsonObject
    id: str | None
    call_id: str | None
    encrypted: str | None
    role: str | None = None
    parts: list[tuple[str, JsonObject]] = field(default_factory=list)

    @property
    def is_output(self) -> bool:
        """Whether this answers a call."""
        return self.type.endswith("_call_output")

    @property
    def is_from_model(self) -> bool:
        return self.role in (None, "assistant") and not self.is_output


class ResponsesPrompt(BasePrompt):
    def __init__(self, body: JsonObject, model: Model) -> None:
        super().__init__(body, model)
        self.is_for_openai = model.server in ("openai", "azure", "chatgpt")
        self.is_stored = body.get("store") is not False
        with own_words():
            self.previous_id = optional(body, "previous_response_id", str)
            self.continues = bool(self.previous_id or body.get("conversation"))
            given = body.get("input")
            if isinstance(given, str):
                given = [{"role": "user", "content": given}]
            elif given is None and (self.continues or "prompt" in body):
                given = []
            self.items = [_item(fields, path) for path, fields in objects(given, "input")]
            tools = objects(body.get("tools") or [], "tools")
            self.functions = [(p, t) for p, t in tools if member(t, "type", str, p) == "function"]
            for path, function in self.functions:
                member(function, "name", str, path)

    def check(self) -> None:
        enforce(rules.OPENAI_RULES if self.is_for_openai else rules.RULES, self)

    def state_faults(self, earlier: Sequence[Exchange]) -> Iterable[Rejection]:
        return state.faults(self, earlier)


def _item(fields: JsonObject, path: str) -> Item:
    is_reference = fields.keys() == {"id"}
    tag = optional(fields, "type", str, path) or ("item_reference" if is_reference else "message")
    for name, kind in _REQUIRED.get(tag, {}).items():
        member(fields, name, kind, path)
    labels = [optional(fields, name, str, path) for name in ("id", "call_id", "encrypted_content")]
    item = Item(tag, path, fields, labels[0], labels[1], labels[2])
    if tag == "message":
        item.role = choice(fields, "role", _ROLES, path)
        item.parts = _parts(fields.get("content"), f"{path}.content")
    elif tag in ("function_call_output", "custom_tool_call_output"):
        item.parts = _parts(fields.get("output"), f"{path}.output")
    elif tag == "reasoning":
        item.parts = _parts(fields.get("content") or [], f"{path}.content")
    return item


def _parts(content: object, path: str) -> list[tuple[str, JsonObject]]:
    parts = [] if isinstance(content, str) else objects(content, path)
    for place, part in parts:
        if member(part, "type", str, place).endswith("_text"):
            member(part, "text", str, place)
    return parts
