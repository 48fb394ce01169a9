"""The shape of a Messages request. Types of block that are not listed here pass."""

from __future__ import annotations

import re
from base64 import b64decode
from contextlib import suppress
from typing import Literal, TypeVar

from eventcodec import Message, parse_messages
from eventcodec.testing._apis.anthropic.rules import MODEL_RULES, RULES, explain_flaw
from eventcodec.testing._apis.anthropic.state import NAME
from eventcodec.testing._fields import (
    JsonObject,
    Rejection,
    expect,
    member,
    objects,
    one_of,
    only_keys,
    optional,
    present,
)
from eventcodec.testing._models import Model
from eventcodec.testing._prompt import (
    ROLES,
    CallPart,
    Kind,
    MediaPart,
    Part,
    Prompt,
    ReasoningFlaw,
    ReasoningPart,
    ReferencePart,
    ResultPart,
    TextPart,
    ToolEntry,
    enforce,
)

_CALL = ("id", "name", "input", "caller", "toolset_name", "cache_control")
_MEMBERS = {
    "text": ("text", "citations", "cache_control"),
    "thinking": ("thinking", "signature"),
    "redacted_thinking": ("data",),
    "tool_use": _CALL,
    "server_tool_use": _CALL,
    "mcp_tool_use": (*_CALL, "server_name"),
    "tool_result": (
        "tool_use_id",
        "content",
        "is_error",
        "status",
        "toolset_name",
        "cache_control",
    ),
    "image": ("source", "transformations", "cache_control"),
    "document": ("source", "title", "context", "citations", "cache_control"),
}
_ONLY_IN = {
    "tool_result": "user",
    "image": "user",
    "thinking": "assistant",
    "redacted_thinking": "assistant",
}
_IN_RESULT = ("text", "image", "document", "tool_reference", "other")
_ONLY_IN_STREAMS = re.compile(r".*_delta|incomplete_.*|(message|content_block)_(start|stop)")
_MEDIA_TYPES = {
    "image": ("image/jpeg", "image/png", "image/gif", "image/webp"),
    "document": ("application/pdf",),
}
_SOURCES: dict[str, Literal["bytes", "url", "file"]] = {
    "base64": "bytes",
    "url": "url",
    "file": "file",
}
_TOOL_NAME = "^[a-zA-Z0-9_-]{1,128}$"
_STRICTER_VERSION = "2026-10-21"

_Number = TypeVar("_Number", int, float)


class AnthropicPrompt(Prompt):
    def __init__(self, body: JsonObject, model: Model) -> None:
        super().__init__(body, model)
        self._is_stricter = body.get("anthropic_version") == _STRICTER_VERSION
        self._read_settings(body)
        read_model_fields(self, body)
        for path, tool in objects(body.get("tools") or [], "tools"):
            self._note_cache(tool, path)
            self.tools.append(_tool(tool, path))
        self.system = self._content(body.get("system") or [], "system", role=None)
        for part in self.system:
            if part.kind != "text":
                raise Rejection(f"{part.path}.type: Input should be 'text'")
        messages = objects(body.get("messages"), "messages")
        for path, message in messages:
            role = one_of(message, "role", ROLES, path)
            betas = ("clear_at", "output_config") if role == "system" else ()
            only_keys(message, ("role", "content", *betas), path)
            content = message.get("content")
            parts = self._content([] if content == "" else content, f"{path}.content", role)
            may_be_empty = role == "assistant" and path == messages[-1][0]
            if not parts and not may_be_empty and "output_config" not in message:
                raise Rejection(
                    f"{path}: all messages must have non-empty content except for the optional "
                    "final assistant message"
                )
            self.add_message(role, path, parts)

    def check(self) -> None:
        enforce(RULES + MODEL_RULES, self)

    def history(self) -> list[Message]:
        return parse_messages(self.body["messages"], NAME, None)

    def read_native(self, fields: JsonObject) -> tuple[Kind, JsonObject]:
        kind = fields.get("type")
        return kind if kind in ("compaction", "fallback") else "other", _unmarked(fields)

    def explain(self, flaw: ReasoningFlaw, message: int, block: int) -> str:
        return explain_flaw(flaw, message, block)

    def _read_settings(self, body: JsonObject) -> None:
        for name in ("temperature", "top_p", "top_k"):
            if self._is_stricter and name in body:
                raise Rejection(f"{name}: Extra inputs are not permitted")
        settings = self.settings
        _number(body, "max_tokens", int)  # Zero only fills the cache.
        hottest = 2 if self.model.is_other_vendor else 1
        settings.temperature = _number(body, "temperature", float, hottest)
        settings.top_p = _number(body, "top_p", float, 1)
        settings.top_k = _number(body, "top_k", int)
        stop = optional(body, "stop_sequences", list) or []
        settings.stop = [expect(text, str, f"stop_sequences.{n}") for n, text in enumerate(stop)]
        if (choice := optional(body, "tool_choice", dict)) is not None:
            mode = one_of(choice, "type", ("auto", "any", "tool", "none"), "tool_choice")
            settings.forces_call = mode in ("any", "tool")
            if mode == "tool":
                settings.forced_tool = member(choice, "name", str, "tool_choice.tool")

    def _content(self, content: object, path: str, role: str | None) -> list[Part]:
        """`role` is `None` for content that is not directly in a message."""
        if isinstance(content, str):
            content = [{"type": "text", "text": content}]
        parts = []
        for place, block in objects(content, path):
            tag = member(block, "type", str, place)
            if _ONLY_IN_STREAMS.fullmatch(tag):
                raise unexpected_tag(tag, place)
            if tag in _MEMBERS:
                only_keys(block, ("type", *_MEMBERS[tag]), f"{place}.{tag}")
            if role is not None:
                self._check_place(tag, block, place, role)
            parts.append(self._block(tag, block, place))
            self._note_cache(block, f"{place}.{tag}")
        return parts

    def _block(self, tag: str, block: JsonObject, path: str) -> Part:
        inner = f"{path}.{tag}"
        match tag:
            case "text":
                text = member(block, "text", str, inner)
                if not text and block.get("cache_control"):
                    raise Rejection(f"{inner}: cache_control cannot be set for empty text blocks")
                return TextPart("text", path, text)
            case "thinking":
                signature = expect(block.get("signature", ""), str, f"{inner}.signature")
                member(block, "thinking", str, inner)
                return ReasoningPart("reasoning", path, signature)
            case "redacted_thinking":
                member(block, "data", str, inner)
                return Part("redacted", path)
            case "tool_use" | "server_tool_use" | "mcp_tool_use":
                return _call(tag, block, path)
            case "tool_result":
                return self._result(block, path)
            case "image" | "document":
                return _media(tag, block, path)
            case "compaction":
                if block.get("content") == "":
                    raise Rejection(f"{inner}.content: content cannot be empty")
                changes = objects(block.get("tool_changes") or [], f"{inner}.tool_changes")
                for place, change in changes:
                    self._tool_change(change, place)
                return Part("compaction", path)
            case "tool_addition" | "tool_removal":
                return self._tool_change(block, path)
            case "tool_reference":
                return ReferencePart(tag, path, member(block, "tool_name", str, inner))
        if tag.endswith("_tool_result"):
            return ResultPart("server_result", path, member(block, "tool_use_id", str, inner))
        return Part("other", path)

    def _result(self, result: JsonObject, path: str) -> ResultPart:
        inner = f"{path}.tool_result"
        content = self._content(result.get("content") or [], f"{inner}.content", role=None)
        for position, part in enumerate(content):
            if part.kind not in _IN_RESULT:
                raise unexpected_tag(result["content"][position]["type"], part.path)
        is_error, status = optional(result, "is_error", bool, inner), None
        if "status" in result:
            status = one_of(result, "status", ("running", "completed", "failed"), inner)
            if is_error is not None:
                raise Rejection(f"{inner}: `status` and `is_error` cannot be sent together")
        return ResultPart(
            "result",
            path,
            member(result, "tool_use_id", str, inner),
            content,
            is_error=is_error or status == "failed",
            is_running=status == "running",
            toolset=optional(result, "toolset_name", str, inner),
        )

    def _tool_change(self, change: JsonObject, path: str) -> Part:
        match member(change, "tool", dict, path):
            case {"type": "tool_reference", "name": str(name)}:
                return ReferencePart("tool_reference", path, name)
            case {"type": "tool_definition", "definition": dict(definition)}:
                self.added_tools.append(_tool(definition, f"{path}.tool.definition"))
        return Part("other", path)

    def _check_place(self, tag: str, block: JsonObject, path: str, role: str) -> None:
        owner = "user" if tag == "document" and self._is_stricter else _ONLY_IN.get(tag, role)
        if role != owner:
            raise Rejection(f"{path}: `{tag}` blocks can only be in `{owner}` messages")
        if tag == "text" and block.get("citations") and role == "user" and self._is_stricter:
            raise Rejection(f"{path}.text.citations: Extra inputs are not permitted")

    def _note_cache(self, owner: JsonObject, path: str) -> None:
        if (marker := optional(owner, "cache_control", dict, path)) is not None:
            self.cache_lifetimes.append(marker.get("ttl", "5m"))


def read_model_fields(prompt: Prompt, fields: JsonObject) -> None:
    """Note the fields of a Messages body that Converse also passes on to the model."""
    match fields:
        case {"thinking": {"type": "enabled"}}:
            prompt.settings.reasoning = "budgeted"
        case {"thinking": {"type": "adaptive"}}:
            prompt.settings.reasoning = "adaptive"
        case {"thinking": {"type": "disabled"}}:
            prompt.settings.reasoning = "off"
    match fields:
        case {"thinking": {"block_binding": {"prefix_mismatch_behavior": "drop_block"}}}:
            prompt.settings.drops_unbound_reasoning = True
    match fields:
        case {"resumption": {"type": "enabled", "token": str(token)}}:
            prompt.resumes = bool(token)


def unexpected_tag(tag: str, path: str) -> Rejection:
    return Rejection(
        f"{path}: Input tag '{tag}' found using 'type' does not match any of the expected tags"
    )


def _tool(tool: JsonObject, path: str) -> ToolEntry:
    if tool.get("type") not in (None, "custom"):
        return ToolEntry(path, optional(tool, "name", str, path), _unmarked(tool))
    inner = f"{path}.custom"
    name = _tool_name(tool, inner)
    if member(tool, "input_schema", dict, inner).get("type", "object") != "object":
        raise Rejection(f"{inner}.input_schema.type: Input should be 'object'")
    return ToolEntry(path, name, _unmarked(tool))


def _tool_name(owner: JsonObject, path: str) -> str:
    name = member(owner, "name", str, path)
    if not re.fullmatch(_TOOL_NAME, name):
        raise Rejection(f"{path}.name: String should match pattern '{_TOOL_NAME}'")
    return name


def _call(tag: str, call: JsonObject, path: str) -> CallPart:
    inner, is_client = f"{path}.{tag}", tag == "tool_use"
    member(call, "input", dict, inner)
    caller = optional(call, "caller", dict, inner) or {}
    return CallPart(
        "call" if is_client else "server_call",
        path,
        member(call, "id", str, inner),
        _tool_name(call, inner) if is_client else member(call, "name", str, inner),
        toolset=optional(call, "toolset_name", str, inner),
        caller=optional(caller, "tool_id", str, f"{inner}.caller"),
    )


def _media(kind: Kind, media: JsonObject, path: str) -> MediaPart:
    inner = f"{path}.{kind}"
    source = member(media, "source", dict, inner)
    part = MediaPart(kind, path, "", _SOURCES.get(str(source.get("type")), "text"))
    if part.source == "bytes":
        place = f"{inner}.source.base64"
        part.format = one_of(source, "media_type", _MEDIA_TYPES[kind], place).partition("/")[2]
        with suppress(ValueError):  # A stand-in for real data passes.
            part.data = b64decode(member(source, "data", str, place))
    if kind == "document":
        part.is_cited = bool((optional(media, "citations", dict, inner) or {}).get("enabled"))
    return part


def _number(
    body: JsonObject, name: str, kind: type[_Number], most: int | None = None
) -> _Number | None:
    value = optional(body, name, kind)
    if value is not None and value < 0:
        raise Rejection(f"{name}: Input should be greater than or equal to 0")
    if value is not None and most is not None and value > most:
        raise Rejection(f"{name}: range: 0..{most}")
    return value


def _unmarked(fields: JsonObject) -> JsonObject:
    return present(**{**fields, "cache_control": None})
