"""The shape of an Anthropic Messages request. Types of block that are not listed here pass."""

from __future__ import annotations

import re
from typing import Any

from eventcodec.testing.rules.conversation import (
    REASONING,
    Conversation,
    Part,
    Rejection,
    expect,
    items,
    member,
    only_keys,
    read_role,
)
from eventcodec.testing.rules.models import Model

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
_MEDIA_TYPES = {
    "image": ("image/jpeg", "image/png", "image/gif", "image/webp"),
    "document": ("application/pdf",),
}
_TOOL_NAME = "^[a-zA-Z0-9_-]{1,128}$"
_STRICTER_VERSION = "2026-10-21"


def read_anthropic(body: dict[str, Any], model: Model) -> Conversation:
    return _Reader(model, body.get("anthropic_version") == _STRICTER_VERSION).read(body)


class _Reader:
    def __init__(self, model: Model, is_stricter: bool) -> None:
        self.conversation = Conversation(model, is_converse=False)
        self.is_stricter = is_stricter

    def read(self, body: dict[str, Any]) -> Conversation:
        conversation = self.conversation
        for name in ("temperature", "top_p", "top_k"):
            if self.is_stricter and name in body:
                raise Rejection(f"{name}: Extra inputs are not permitted")
        for path, tool in items(body.get("tools") or [], "tools"):
            self._note_cache(tool, path)
            conversation.tools.append(tool)
        conversation.system = self._content(body.get("system") or [], "system")
        for part in conversation.system:
            if part.kind != "text":
                raise Rejection(f"{part.path}.type: Input should be 'text'")
        messages = items(body.get("messages"), "messages")
        for path, message in messages:
            role = read_role(message, path)
            betas = ("clear_at", "output_config") if role == "system" else ()
            only_keys(message, ("role", "content", *betas), path)
            content = message.get("content")
            parts = self._content([] if content == "" else content, f"{path}.content")
            may_be_empty = role == "assistant" and path == messages[-1][0]
            if not parts and not may_be_empty and "output_config" not in message:
                raise Rejection(
                    f"{path}: all messages must have non-empty content except for the optional "
                    "final assistant message"
                )
            for part in parts:
                self._check_place(part, role)
            conversation.add_message(role, path, parts)
        return conversation

    def _content(self, content: object, path: str) -> list[Part]:
        if isinstance(content, str):
            content = [{"type": "text", "text": content}]
        return [self._block(block, block_path) for block_path, block in items(content, path)]

    def _block(self, block: dict[str, Any], path: str) -> Part:
        kind = member(block, "type", str, path)
        inner = f"{path}.{kind}"
        if kind in _MEMBERS:
            only_keys(block, ("type", *_MEMBERS[kind]), inner)
        part = self._classify(kind, block, path, inner)
        self._note_cache(block, inner)
        return part

    def _classify(self, kind: str, block: dict[str, Any], path: str, inner: str) -> Part:
        match kind:
            case "text":
                text = member(block, "text", str, inner)
                if not text and block.get("cache_control"):
                    raise Rejection(f"{inner}: cache_control cannot be set for empty text blocks")
                return Part("text", path, block, text)
            case "thinking":
                signature = expect(block.get("signature", ""), str, f"{inner}.signature")
                text = member(block, "thinking", str, inner)
                return Part("thinking", path, block, text, signature)
            case "redacted_thinking":
                member(block, "data", str, inner)
                return Part("redacted", path, block)
            case "tool_use" | "server_tool_use" | "mcp_tool_use":
                member(block, "input", dict, inner)
                name, token = member(block, "name", str, inner), member(block, "id", str, inner)
                if kind != "tool_use":
                    return Part("server_call", path, block, token=token)
                if not re.fullmatch(_TOOL_NAME, name):
                    raise Rejection(f"{inner}.name: String should match pattern '{_TOOL_NAME}'")
                return Part("call", path, block, token=token)
            case "tool_result":
                self._result(block, inner)
                return Part("result", path, block, token=member(block, "tool_use_id", str, inner))
            case "image" | "document":
                source = member(block, "source", dict, inner)
                known = _MEDIA_TYPES[kind]
                if source.get("type") == "base64" and source.get("media_type") not in known:
                    raise Rejection(
                        f"{inner}.source.base64.media_type: Input should be "
                        + " or ".join(map(repr, known))
                    )
                return Part(kind, path, block)
        if kind.endswith("_tool_result"):
            token = member(block, "tool_use_id", str, inner)
            return Part("server_result", path, block, token=token)
        return Part("other", path, block)

    def _result(self, result: dict[str, Any], path: str) -> None:
        parts = self._content(result.get("content") or [], f"{path}.content")
        for part in parts:
            if part.kind not in ("text", "image", "document", "other"):
                raise Rejection(f"{part.path}: Input tag '{part.block['type']}' is not expected")
        is_error = expect(result.get("is_error") or False, bool, f"{path}.is_error")
        if is_error and all(part.kind == "text" and not part.text for part in parts):
            raise Rejection(f"{path}: content cannot be empty if `is_error` is true")

    def _check_place(self, part: Part, role: str) -> None:
        user_only = ("result", "image", "document") if self.is_stricter else ("result", "image")
        for owner, kinds in (("user", user_only), ("assistant", REASONING)):
            if part.kind in kinds and role != owner:
                raise Rejection(
                    f"{part.path}: `{part.block['type']}` blocks can only be in `{owner}` messages"
                )
        is_cited = part.kind == "text" and part.block.get("citations")
        if is_cited and role == "user" and self.is_stricter:
            raise Rejection(f"{part.path}.text.citations: Extra inputs are not permitted")

    def _note_cache(self, owner: dict[str, Any], path: str) -> None:
        if owner.get("cache_control") is not None:
            marker = member(owner, "cache_control", dict, path)
            self.conversation.cache_lifetimes.append(marker.get("ttl", "5m"))
