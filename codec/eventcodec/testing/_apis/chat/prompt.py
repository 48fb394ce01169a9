"""The shape of a Chat Completions request. Members that are not listed here pass."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from eventcodec import (
    Block,
    Message,
    Native,
    Reasoning,
    RedactedReasoning,
    Text,
    ToolCall,
    ToolResult,
)
from eventcodec.testing._apis.anthropic.rules import explain_flaw
from eventcodec.testing._apis.chat import rules, state
from eventcodec.testing._apis.openai_style import choice, empty_array, own_words
from eventcodec.testing._fields import JsonObject, Rejection, member, objects, optional, present
from eventcodec.testing._models import Model
from eventcodec.testing._prompt import (
    Exchange,
    Kind,
    Prompt,
    ReasoningFlaw,
    TextPart,
    ToolEntry,
    enforce,
)

_ROLES = ("system", "assistant", "user", "function", "tool", "developer")


class Call(NamedTuple):
    path: str
    id: str
    name: str
    arguments: str | None
    """`None` for a custom call, whose input is free text."""
    signature: str | None


@dataclass
class Entry:
    """One of `messages`. Content that is a string counts as one text part."""

    path: str
    role: str
    fields: JsonObject
    parts: list[tuple[str, JsonObject]]
    calls: list[Call]
    reasoning: list[Reasoning | RedactedReasoning]
    """What `reasoning_details` holds, or else `thinking_blocks`."""
    signature: str | None

    @property
    def is_system(self) -> bool:
        return self.role in ("system", "developer")


class ChatPrompt(Prompt):
    keeps_order = False

    def __init__(self, body: JsonObject, model: Model) -> None:
        super().__init__(body, model)
        with own_words():
            self.entries = [_entry(*each) for each in objects(body.get("messages"), "messages")]
            self.functions = [
                (f"{path}.function", member(tool, "function", dict, path))
                for path, tool in objects(body.get("tools") or [], "tools")
                if member(tool, "type", str, path) == "function"
            ]
            self.tools = [_tool(*each) for each in self.functions]
        if not self.entries:
            raise empty_array("messages")
        self._opening = list(takewhile(lambda entry: entry.is_system, self.entries))
        self.system = [
            TextPart("text", path, part["text"])
            for entry in self._opening
            for path, part in entry.parts
            if part["type"] == "text"
        ]

    def check(self) -> None:
        enforce(rules.rules_of(self.model), self)

    def state_faults(self, earlier: Sequence[Exchange]) -> Iterable[Rejection]:
        return state.faults(self, earlier)

    def history(self) -> list[Message]:
        """What a gateway passes on to Claude. Other models' state is bound to its server."""
        if not self.model.is_claude:
            return []
        return [_for_claude(entry) for entry in self.entries[len(self._opening) :]]

    def read_native(self, fields: JsonObject) -> tuple[Kind, JsonObject]:
        return "other", present(**{**fields, "cache_control": None})

    def explain(self, flaw: ReasoningFlaw, message: int, block: int) -> str:
        return explain_flaw(flaw, message, block)


def _entry(path: str, fields: JsonObject) -> Entry:
    role = choice(fields, "role", _ROLES, path)
    if role == "tool":
        member(fields, "tool_call_id", str, path)
    content = fields.get("content")
    if isinstance(content, str):
        content = [{"type": "text", "text": content}]
    elif content is None and role in ("assistant", "function"):
        content = []
    parts = objects(content, f"{path}.content")
    for place, part in parts:
        if member(part, "type", str, place) == "text":
            member(part, "text", str, place)
    calls = [_call(*each) for each in objects(fields.get("tool_calls") or [], f"{path}.tool_calls")]
    carrier = "reasoning_details" if fields.get("reasoning_details") else "thinking_blocks"
    details = objects(fields.get(carrier) or [], f"{path}.{carrier}")
    reasoning = [_reasoning(*each) for each in details]
    return Entry(path, role, fields, parts, calls, reasoning, _thought_signature(fields))


def _call(path: str, call: JsonObject) -> Call:
    kind = "custom" if call.get("type") == "custom" else "function"
    inner, place = member(call, kind, dict, path), f"{path}.{kind}"
    arguments = member(inner, "arguments", str, place) if kind == "function" else None
    name = member(inner, "name", str, place)
    return Call(path, member(call, "id", str, path), name, arguments, _thought_signature(call))


def _thought_signature(owner: JsonObject) -> str | None:
    match owner:
        case {"extra_content": {"google": {"thought_signature": str(signature)}}}:
            return signature
    return None


def _reasoning(path: str, detail: JsonObject) -> Reasoning | RedactedReasoning:
    if data := optional(detail, "data", str, path):
        return RedactedReasoning(data.encode())
    text = optional(detail, "text", str, path) or optional(detail, "thinking", str, path) or ""
    is_claudes = detail.get("type") == "thinking" or detail.get("format") == state.CLAUDE_FORMAT
    # Claude's own reasoning needs a signature, so its lack shows as an empty one.
    return Reasoning(text, optional(detail, "signature", str, path) or ("" if is_claudes else None))


def _tool(path: str, function: JsonObject) -> ToolEntry:
    name = member(function, "name", str, path)
    description, schema = function.get("description"), function.get("parameters")
    return ToolEntry(path, name, present(name=name, description=description, input_schema=schema))


def _for_claude(entry: Entry) -> Message:
    content = [
        Text(part["text"]) if part["type"] == "text" else Native(state.NAME, part)
        for _, part in entry.parts
        if part.get("text") != ""
    ]
    if entry.role == "tool":
        return Message.user(ToolResult(entry.fields["tool_call_id"], content))
    if entry.role != "assistant":
        return Message("system" if entry.is_system else "user", content)
    calls: list[Block] = [ToolCall(c.id, c.name, c.arguments or "") for c in entry.calls]
    return Message.assistant(*entry.reasoning, *content, *calls)
