"""The shape of a Converse request, and the rules that only Converse has."""

from __future__ import annotations

import re
from base64 import b64decode
from typing import Any

from eventcodec.testing.rules.conversation import (
    REASONING,
    Conversation,
    Part,
    Rejection,
    Turn,
    expect,
    items,
    member,
    only_keys,
    read_role,
)
from eventcodec.testing.rules.models import Model

_MEMBERS = {
    "image": ("format", "source", "error"),
    "video": ("format", "source"),
    "audio": ("format", "source", "error"),
    "document": ("format", "source", "name", "context", "citations"),
    "toolUse": ("toolUseId", "name", "input", "type"),
    "toolResult": ("toolUseId", "content", "status", "type"),
    "reasoningContent": ("reasoningText", "redactedContent"),
    "citationsContent": ("content", "citations"),
    "searchResult": ("source", "title", "content", "citations"),
    "guardContent": ("text", "image"),
    "cachePoint": ("type", "ttl"),
    "toolAddition": ("tool",),
    "toolRemoval": ("tool",),
}
_IN_MESSAGE = ("text", *_MEMBERS)
_IN_SYSTEM = ("text", "guardContent", "cachePoint")
_IN_RESULT = ("text", "json", "image", "document", "video", "searchResult")
_FORMATS = {
    "image": "png jpeg gif webp",
    "document": "pdf csv doc docx xls xlsx html txt md",
    "video": "mkv mov mp4 webm flv mpeg mpg wmv three_gp",
    "audio": "mp3 opus wav aac flac mp4 ogg mkv mka x-aac m4a mpeg mpga pcm webm",
}
# The documentation rules out underscores, but recorded requests pass with them.
_DOCUMENT_NAME = re.compile(r"(?!.*  )[-\w()\[\] ]{1,200}")


def read_converse(body: dict[str, Any], model: Model) -> Conversation:
    return _Reader(model).read(body)


class _Reader:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.conversation = Conversation(model, is_converse=True)
        self.document_names: set[str] = set()

    def read(self, body: dict[str, Any]) -> Conversation:
        conversation = self.conversation
        if body.get("toolConfig") is not None:
            self._tools(expect(body["toolConfig"], dict, "toolConfig"))
        conversation.system = self._blocks(body.get("system", []), "system", _IN_SYSTEM)
        for path, message in items(body.get("messages", []), "messages"):
            only_keys(message, ("role", "content"), path)
            role = read_role(message, path)
            parts = self._blocks(message.get("content"), f"{path}.content", _IN_MESSAGE)
            if not parts:
                raise Rejection(
                    f"The content field in the Message object at {path} is empty. "
                    "Add a ContentBlock object to the content field and try again."
                )
            for part in parts:
                _settle_place(part, role)
            conversation.add_message(role, path, parts)
        for turn in conversation.turns:
            self._check_turn(turn)
        return conversation

    def _tools(self, config: dict[str, Any]) -> None:
        for path, tool in items(config.get("tools"), "toolConfig.tools"):
            if "cachePoint" in tool:
                self._cache_point(member(tool, "cachePoint", dict, path), path)
                continue
            if "toolSpec" in tool:
                _identifier(member(tool, "toolSpec", dict, path), "name", f"{path}.toolSpec")
            self.conversation.tools.append(tool)
        if not self.conversation.tools:
            raise _constraint("toolConfig.tools", "have length greater than or equal to 1")

    def _blocks(self, value: object, path: str, allowed: tuple[str, ...]) -> list[Part]:
        parts: list[Part] = []
        for block_path, block in items(value, path):
            if len(block) != 1 or next(iter(block)) not in allowed:
                raise Rejection(
                    f"ContentBlock object at {block_path} must set one of the following keys: "
                    f"{', '.join(allowed)}."
                )
            part = self._block(block, block_path)
            if part.kind == "cache":
                self._check_cacheable(parts[-1] if parts else None)
            parts.append(part)
        return parts

    def _block(self, block: dict[str, Any], path: str) -> Part:
        [(key, value)] = block.items()
        inner = f"{path}.{key}"
        if key == "text":
            return Part("text", path, block, expect(value, str, inner))
        if key == "json":
            _check_object(value, inner)
            return Part("other", path, block)
        only_keys(expect(value, dict, inner), _MEMBERS[key], inner)
        match key:
            case "toolUse":
                _identifier(value, "name", inner)
                _check_object(value.get("input"), f"{inner}.input")
                token = _identifier(value, "toolUseId", inner)
                is_server = value.get("type") == "server_tool_use"
                return Part("server_call" if is_server else "call", path, block, token=token)
            case "toolResult":
                self._result(value, path)
                return Part("result", path, block, token=_identifier(value, "toolUseId", inner))
            case "reasoningContent":
                return self._reasoning(block, path)
            case "citationsContent":
                return Part("text", path, block, _cited_text(value, inner))
            case "cachePoint":
                self._cache_point(value, inner)
                return Part("cache", path, block)
            case "image" | "document" | "video" | "audio":
                self._media(key, value, inner)
                return Part(key, path, block)
        return Part("other", path, block)

    def _result(self, result: dict[str, Any], path: str) -> None:
        inner = f"{path}.toolResult"
        parts = self._blocks(result.get("content"), f"{inner}.content", _IN_RESULT)
        if "status" in result:
            if result["status"] not in ("success", "error"):
                raise _constraint(f"{inner}.status", "satisfy enum value set: [success, error]")
            if self.model.rejects_status:
                raise _unsupported("status")
        is_empty = all(part.kind == "text" and not part.text for part in parts)
        if self.model.is_claude and result.get("status") == "error" and is_empty:
            raise self.conversation.model_rejection(
                f"{path}.tool_result: content cannot be empty if `is_error` is true"
            )
        files = [part.block[part.kind] for part in parts if part.kind in ("document", "video")]
        is_stored = any("s3Location" in file["source"] for file in files)
        if is_stored and self.model.rejects_stored_files_in_results:
            raise self.conversation.model_rejection(
                f"Malformed input request: #/{path.replace('.', '/')}: extraneous key "
                "[toolResult] is not permitted, please reformat your input and try again."
            )

    def _reasoning(self, block: dict[str, Any], path: str) -> Part:
        content, inner = block["reasoningContent"], f"{path}.reasoningContent"
        if len(content) != 1:
            raise _constraint(inner, "set one of reasoningText and redactedContent")
        if self.model.rejects_reasoning:
            raise _no_reasoning()
        if "redactedContent" in content:
            if self.model.rejects_redacted:
                raise _unsupported("reasoningContent.redactedContent")
            _blob(content, "redactedContent", inner)
            return Part("redacted", path, block)
        readable = member(content, "reasoningText", dict, inner)
        inner += ".reasoningText"
        only_keys(readable, ("text", "signature"), inner)
        if readable.get("text") is None:
            raise _constraint(f"{inner}.text", "not be null")
        if self.model.is_other_vendor and "signature" in readable:
            raise _unsupported("reasoningContent.reasoningText.signature")
        if self.model.rejects_reasoning_text:
            raise _unsupported("reasoningContent.reasoningText.text")
        signature = expect(readable.get("signature", ""), str, f"{inner}.signature")
        return Part("thinking", path, block, member(readable, "text", str, inner), signature)

    def _media(self, kind: str, media: dict[str, Any], path: str) -> None:
        formats = _FORMATS[kind].split()
        if media.get("format", "txt" if kind == "document" else None) not in formats:
            raise _constraint(f"{path}.format", f"satisfy enum value set: [{', '.join(formats)}]")
        source = member(media, "source", dict, path)
        sources = ["bytes", "s3Location", *(["text", "content"] if kind == "document" else [])]
        if len(source) != 1 or next(iter(source)) not in sources:
            raise _constraint(f"{path}.source", f"set one of {', '.join(sources)}")
        if "bytes" in source and not _blob(source, "bytes", f"{path}.source"):
            raise _constraint(f"{path}.source.bytes", "have length greater than or equal to 1")
        if kind != "document":
            return
        name = member(media, "name", str, path)
        if not _DOCUMENT_NAME.fullmatch(name):
            raise Rejection(
                "The document file name can only contain alphanumeric characters, whitespace "
                "characters, hyphens, parentheses, and square brackets. The name can't contain "
                "more than one consecutive whitespace character."
            )
        if name in self.document_names:
            raise Rejection(
                "Messages can't contain duplicate document names. "
                "Rename the document and retry your request."
            )
        self.document_names.add(name)

    def _cache_point(self, point: dict[str, Any], path: str) -> None:
        if point.get("type") != "default":
            raise _constraint(f"{path}.type", "satisfy enum value set: [default]")
        if self.model.rejects_cache_points:
            raise Rejection(
                "You invoked an unsupported model or your request did not allow prompt caching."
            )
        self.conversation.cache_lifetimes.append(point.get("ttl", "5m"))

    def _check_cacheable(self, previous: Part | None) -> None:
        if previous is not None and previous.kind in REASONING:
            raise Rejection(
                "Cache point cannot be inserted after reasoning block. "
                "Please remove the invalid cache point and try again."
            )
        document = previous.block.get("document") if previous and self.model.is_claude else None
        is_inlined = (
            document is not None
            and document.get("format") != "pdf"
            and document.get("citations") != {"enabled": True}
        )
        if previous is None or previous.kind == "cache" or is_inlined:
            raise Rejection(
                "There is nothing available to cache. "
                "Please remove the invalid cache point and try again."
            )

    def _check_turn(self, turn: Turn) -> None:
        if not self.conversation.tools and turn.of_kind("call", "server_call", "result"):
            raise Rejection(
                "The toolConfig field must be defined when using toolUse and toolResult "
                "content blocks."
            )
        if turn.of_kind("result") and (
            (self.model.needs_results_alone and turn.of_kind("result", "cache") != turn.parts)
            or (self.model.is_claude and turn.of_kind("document", "video"))
        ):
            raise Rejection(
                f"{turn.path}.content: Conversation blocks and tool result blocks cannot be "
                "provided in the same turn."
            )
        if turn.of_kind("document") and not turn.of_kind("text"):
            raise Rejection(
                "A text block must be included when using documents. "
                "Add a text block and retry your request."
            )


def _settle_place(part: Part, role: str) -> None:
    if part.kind == "result" and role == "assistant":
        part.kind = "server_result"
    if part.kind in REASONING and role != "assistant":
        raise _no_reasoning()
    if part.kind in _FORMATS and role != "user":
        raise Rejection(
            f"The {part.kind} at {part.path} is only allowed in a user message. "
            f"Remove the {part.kind} and try again."
        )
    if role != "system" and part.block.keys() & {"toolAddition", "toolRemoval"}:
        raise Rejection(f"The tool change at {part.path} is only allowed in a system message.")


def _cited_text(cited: dict[str, Any], path: str) -> str:
    for inner, citation in items(cited.get("citations", []), f"{path}.citations"):
        only_keys(citation, ("title", "source", "sourceContent", "location"), inner)
    content = items(cited.get("content", []), f"{path}.content")
    return "".join([member(item, "text", str, inner) for inner, item in content])


def _identifier(owner: dict[str, Any], name: str, path: str) -> str:
    value: str = member(owner, name, str, path)
    pattern = "[a-zA-Z0-9_.:-]+" if name == "toolUseId" else "[a-zA-Z0-9_-]+"
    if len(value) > 64:
        raise _constraint(f"{path}.{name}", "have length less than or equal to 64")
    if not re.fullmatch(pattern, value):
        raise _constraint(f"{path}.{name}", f"satisfy regular expression pattern: {pattern}")
    return value


def _check_object(value: object, path: str) -> None:
    if not isinstance(value, dict) or not all(key.strip() for key in value):
        raise Rejection(
            f"The format of the value at {path} is invalid. "
            "Provide a json object for the field and try again."
        )


def _blob(owner: dict[str, Any], name: str, path: str) -> bytes:
    try:
        return b64decode(member(owner, name, str, path), validate=True)
    except ValueError:
        raise _constraint(f"{path}.{name}", "be base64") from None


def _constraint(path: str, must: str) -> Rejection:
    return Rejection(
        f"1 validation error detected: Value at '{path}' failed to satisfy constraint: "
        f"Member must {must}"
    )


def _unsupported(name: str) -> Rejection:
    return Rejection(f"This model doesn't support the {name} field. Remove {name} and try again.")


def _no_reasoning() -> Rejection:
    return Rejection(
        "User messages cannot contain reasoning content. "
        "Please remove the reasoning content and try again."
    )
