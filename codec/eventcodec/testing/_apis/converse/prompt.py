"""The shape of a Converse request, and the fields that some models lack."""

from __future__ import annotations

import re
from base64 import b64decode
from typing import AnyStr, Literal, TypeVar

from eventcodec import Message, parse_messages
from eventcodec._apis.converse.request_in import SERVER_TOOL_USE
from eventcodec.testing._apis.anthropic.prompt import read_model_fields
from eventcodec.testing._apis.anthropic.rules import MODEL_RULES, explain_flaw
from eventcodec.testing._apis.converse.rules import (
    FROM_MODEL,
    NO_REASONING,
    RULES,
    malformed,
    unsupported,
)
from eventcodec.testing._apis.converse.state import NAME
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
_TOOL_CHANGES = ("toolAddition", "toolRemoval")
_IN_MESSAGE = ("text", *_MEMBERS)
_IN_SYSTEM = ("text", "guardContent", "cachePoint")
_IN_RESULT = ("text", "json", "image", "document", "video", "searchResult")
_FORMATS = {
    "image": "png jpeg gif webp",
    "document": "pdf csv doc docx xls xlsx html txt md",
    "video": "mkv mov mp4 webm flv mpeg mpg wmv three_gp",
    "audio": "mp3 opus wav aac flac mp4 ogg mkv mka x-aac m4a mpeg mpga pcm webm",
}
_SOURCES: dict[str, Literal["bytes", "s3", "text"]] = {
    "bytes": "bytes",
    "s3Location": "s3",
    "text": "text",
    "content": "text",
}
_MOST_STOP_SEQUENCES = 2500

_TAKE_NO_REASONING = r"nova-(micro|lite|pro|premier)|deepseek[.-]r1|qwen3-(235b|coder)"
_TAKE_NO_REASONING_TEXT = r"gpt-\d|grok|llama|gemma|mistral-large|writer|palmyra"
_TAKE_NO_REDACTED_REASONING = r"nova|gpt-oss|kimi|minimax"
_TAKE_NO_STATUS = r"writer|palmyra"
_TAKE_CACHE_POINTS = r"nova|gpt-\d"

_Number = TypeVar("_Number", int, float)


class ConversePrompt(Prompt):
    def __init__(self, body: JsonObject, model: Model) -> None:
        super().__init__(body, model)
        self._read_settings(optional(body, "inferenceConfig", dict) or {})
        if isinstance(fields := body.get("additionalModelRequestFields"), dict):
            read_model_fields(self, fields)
        if (config := optional(body, "toolConfig", dict)) is not None:
            self._read_tools(config)
        self.system = self._blocks(body.get("system", []), "system", _IN_SYSTEM, "system")
        for path, message in objects(body.get("messages", []), "messages"):
            only_keys(message, ("role", "content"), path)
            role = one_of(message, "role", ROLES, path)
            parts = self._blocks(message.get("content"), f"{path}.content", _IN_MESSAGE, role)
            if not parts:
                raise Rejection(
                    f"The content field in the Message object at {path} is empty. "
                    "Add a ContentBlock object to the content field and try again."
                )
            self.add_message(role, path, parts)

    def check(self) -> None:
        enforce(RULES, self)
        enforce(MODEL_RULES, self, FROM_MODEL)

    def history(self) -> list[Message]:
        return parse_messages(self.body.get("messages", []), NAME, None)

    def read_native(self, fields: JsonObject) -> tuple[Kind, JsonObject]:
        return "cache" if "cachePoint" in fields else "other", present(**fields)

    def explain(self, flaw: ReasoningFlaw, message: int, block: int) -> str:
        return FROM_MODEL + explain_flaw(flaw, message, block)

    def _read_settings(self, config: JsonObject) -> None:
        _number(config, "maxTokens", int, least=1)
        self.settings.temperature = _number(config, "temperature", float, least=0, most=1)
        self.settings.top_p = _number(config, "topP", float, least=0, most=1)
        path = "inferenceConfig.stopSequences"
        stop = optional(config, "stopSequences", list, "inferenceConfig") or []
        if len(stop) > _MOST_STOP_SEQUENCES:
            raise _constraint(path, f"have length less than or equal to {_MOST_STOP_SEQUENCES}")
        self.settings.stop = [_filled(expect(text, str, path), path) for text in stop]

    def _read_tools(self, config: JsonObject) -> None:
        for path, tool in objects(config.get("tools"), "toolConfig.tools"):
            key = _only_key(
                tool, ("toolSpec", "systemTool", "cachePoint"), f"Tool object at {path}"
            )
            inner, fields = f"{path}.{key}", member(tool, key, dict, path)
            if key == "toolSpec":
                self.tools.append(_tool_spec(fields, path))
            elif key == "systemTool":
                self.tools.append(ToolEntry(path, _identifier(fields, "name", inner), tool))
            elif self.model.is_nova:
                raise Rejection(malformed(path, key))
            else:
                self._cache_point(fields, inner)
        if not self.tools:
            raise _constraint("toolConfig.tools", "have length greater than or equal to 1")
        if (choice := optional(config, "toolChoice", dict, "toolConfig")) is not None:
            path = "toolConfig.toolChoice"
            key = _only_key(choice, ("auto", "any", "tool"), f"ToolChoice object at {path}")
            fields = member(choice, key, dict, path)
            self.settings.forces_call = key != "auto"
            if key == "tool":
                self.settings.forced_tool = _identifier(fields, "name", f"{path}.tool")

    def _blocks(self, value: object, path: str, allowed: tuple[str, ...], role: str) -> list[Part]:
        parts: list[Part] = []
        for place, block in objects(value, path):
            key = _only_key(block, allowed, f"ContentBlock object at {place}")
            if key == "cachePoint":
                self._check_cacheable(parts[-1] if parts else None)
            parts.append(self._block(key, block[key], place, role))
        return parts

    def _block(self, key: str, value: object, path: str, role: str) -> Part:
        inner = f"{path}.{key}"
        if key == "text":
            return TextPart("text", path, expect(value, str, inner))
        if key == "json":
            _check_object(value, inner)
            return Part("other", path)
        fields = expect(value, dict, inner)
        only_keys(fields, _MEMBERS[key], inner)
        _check_place(key, path, role)
        match key:
            case "toolUse":
                name = _identifier(fields, "name", inner)
                _check_object(fields.get("input"), f"{inner}.input")
                kind: Kind = "server_call" if fields.get("type") == SERVER_TOOL_USE else "call"
                return CallPart(kind, path, _identifier(fields, "toolUseId", inner), name)
            case "toolResult":
                return self._result(fields, path, role)
            case "reasoningContent":
                return self._reasoning(fields, path)
            case "citationsContent":
                return TextPart("text", path, _cited_text(fields, inner))
            case "cachePoint":
                self._cache_point(fields, inner)
                return Part("cache", path)
            case "image" | "document" | "video" | "audio":
                return self._media(key, fields, path)
            case "toolAddition" | "toolRemoval":
                tool = member(fields, "tool", dict, inner)
                if "name" in tool and "serverName" not in tool:
                    return ReferencePart("tool_reference", path, member(tool, "name", str, inner))
        return Part("other", path)

    def _result(self, result: JsonObject, path: str, role: str) -> ResultPart:
        inner = f"{path}.toolResult"
        content = self._blocks(result.get("content"), f"{inner}.content", _IN_RESULT, "user")
        for part in content:
            if isinstance(part, MediaPart):
                if part.is_cited:
                    raise Rejection("Citations are not supported in tool result documents.")
                part.is_cited = None
        if "status" in result:
            if result["status"] not in ("success", "error"):
                raise _constraint(f"{inner}.status", "satisfy enum value set: [success, error]")
            if self.model.matches(_TAKE_NO_STATUS):
                raise Rejection(unsupported("status"))
        kind: Kind = "server_result" if role == "assistant" else "result"
        call_id = _identifier(result, "toolUseId", inner)
        return ResultPart(kind, path, call_id, content, is_error=result.get("status") == "error")

    def _reasoning(self, content: JsonObject, path: str) -> Part:
        inner = f"{path}.reasoningContent"
        if len(content) != 1:
            raise _constraint(inner, "set one of reasoningText and redactedContent")
        if self.model.matches(_TAKE_NO_REASONING):
            raise Rejection(NO_REASONING)
        if "redactedContent" in content:
            if self.model.matches(_TAKE_NO_REDACTED_REASONING):
                raise Rejection(unsupported("reasoningContent.redactedContent"))
            _blob(content, "redactedContent", inner)
            return Part("redacted", path)
        readable = member(content, "reasoningText", dict, inner)
        inner += ".reasoningText"
        only_keys(readable, ("text", "signature"), inner)
        if optional(readable, "text", str, inner) is None:
            raise _constraint(f"{inner}.text", "not be null")
        if self.model.is_other_vendor and "signature" in readable:
            raise Rejection(unsupported("reasoningContent.reasoningText.signature"))
        if self.model.matches(_TAKE_NO_REASONING_TEXT):
            raise Rejection(unsupported("reasoningContent.reasoningText.text"))
        signature = expect(readable.get("signature", ""), str, f"{inner}.signature")
        return ReasoningPart("reasoning", path, signature)

    def _media(self, kind: Kind, media: JsonObject, path: str) -> MediaPart:
        inner, is_document = f"{path}.{kind}", kind == "document"
        formats, format = _FORMATS[kind].split(), media.get("format", is_document and "txt")
        if format not in formats:
            raise _constraint(f"{inner}.format", f"satisfy enum value set: [{', '.join(formats)}]")
        citations = optional(media, "citations", dict, inner)
        is_cited = citations is not None and member(
            citations, "enabled", bool, f"{inner}.citations"
        )
        source, place = member(media, "source", dict, inner), f"{inner}.source"
        keys = tuple(_SOURCES) if is_cited else ("bytes", "s3Location")
        key = _only_key(source, keys, f"{kind.title()}Source object at {place}")
        part = MediaPart(kind, path, format, _SOURCES[key])
        if key == "bytes":
            part.data = _filled(_blob(source, key, place), f"{place}.bytes")
        if is_document:
            part.name, part.is_cited = member(media, "name", str, inner), is_cited
            part.is_inlined = format != "pdf" and not is_cited
        return part

    def _cache_point(self, point: JsonObject, path: str) -> None:
        if point.get("type") != "default":
            raise _constraint(f"{path}.type", "satisfy enum value set: [default]")
        if self.model.is_other_vendor and not self.model.matches(_TAKE_CACHE_POINTS):
            raise Rejection(
                "You invoked an unsupported model or your request did not allow prompt caching."
            )
        if self.model.is_nova and "ttl" in point:
            raise Rejection("Extended TTL prompt caching is only supported for Anthropic models")
        self.cache_lifetimes.append(point.get("ttl", "5m"))

    def _check_cacheable(self, previous: Part | None) -> None:
        match previous:
            case Part(kind="reasoning" | "redacted"):
                raise Rejection(
                    "Cache point cannot be inserted after reasoning block. "
                    "Please remove the invalid cache point and try again."
                )
            case None | Part(kind="cache"):
                raise _nothing_to_cache()
            case MediaPart(is_inlined=True) if self.model.is_claude:
                raise _nothing_to_cache()
            case MediaPart(format="txt" | "csv" | "xlsx"):
                pass  # Nova is reported to take these as it takes text.
            case MediaPart() | CallPart() | ResultPart() if self.model.is_nova:
                raise Rejection(malformed(previous.path, "cachePoint"))


def _tool_spec(spec: JsonObject, path: str) -> ToolEntry:
    inner = f"{path}.toolSpec"
    name = _identifier(spec, "name", inner)
    if (description := optional(spec, "description", str, inner)) is not None:
        _filled(description, f"{inner}.description")
    schema = member(member(spec, "inputSchema", dict, inner), "json", dict, f"{inner}.inputSchema")
    if schema.get("type", "object") != "object":
        raise Rejection(
            f"The value at {inner}.inputSchema.json.type must be one of the following: object."
        )
    strict = spec.get("strict")
    meaning = present(name=name, description=description, input_schema=schema, strict=strict)
    return ToolEntry(path, name, meaning)


def _check_place(key: str, path: str, role: str) -> None:
    if key == "reasoningContent" and role != "assistant":
        raise Rejection(NO_REASONING)
    if key in _FORMATS and role != "user":
        raise Rejection(
            f"The {key} at {path} is only allowed in a user message. "
            f"Remove the {key} and try again."
        )
    if key in _TOOL_CHANGES and role != "system":
        raise Rejection(f"The tool change at {path} is only allowed in a system message.")


def _cited_text(cited: JsonObject, path: str) -> str:
    for inner, citation in objects(cited.get("citations", []), f"{path}.citations"):
        only_keys(citation, ("title", "source", "sourceContent", "location"), inner)
    content = objects(cited.get("content", []), f"{path}.content")
    return "".join([member(item, "text", str, inner) for inner, item in content])


def _only_key(union: JsonObject, allowed: tuple[str, ...], subject: str) -> str:
    if len(union) != 1 or (key := next(iter(union))) not in allowed:
        raise Rejection(f"{subject} must set one of the following keys: {', '.join(allowed)}.")
    return key


def _identifier(owner: JsonObject, name: str, path: str) -> str:
    value = member(owner, name, str, path)
    pattern = "[a-zA-Z0-9_.:-]+" if name == "toolUseId" else "[a-zA-Z0-9_-]+"
    if len(value) > 64:
        raise _constraint(f"{path}.{name}", "have length less than or equal to 64")
    if not re.fullmatch(pattern, value):
        raise _constraint(f"{path}.{name}", f"satisfy regular expression pattern: {pattern}")
    return value


def _number(
    config: JsonObject, name: str, kind: type[_Number], least: int, most: int | None = None
) -> _Number | None:
    value = optional(config, name, kind, "inferenceConfig")
    if value is not None and value < least:
        raise _constraint(f"inferenceConfig.{name}", f"have value greater than or equal to {least}")
    if value is not None and most is not None and value > most:
        raise _constraint(f"inferenceConfig.{name}", f"have value less than or equal to {most}")
    return value


def _filled(value: AnyStr, path: str) -> AnyStr:
    if not value:
        raise _constraint(path, "have length greater than or equal to 1")
    return value


def _check_object(value: object, path: str) -> None:
    if not isinstance(value, dict) or not all(key.strip() for key in value):
        raise Rejection(
            f"The format of the value at {path} is invalid. "
            "Provide a json object for the field and try again."
        )


def _blob(owner: JsonObject, name: str, path: str) -> bytes:
    try:
        return b64decode(member(owner, name, str, path), validate=True)
    except ValueError:
        raise _constraint(f"{path}.{name}", "be base64") from None


def _constraint(path: str, must: str) -> Rejection:
    return Rejection(
        f"1 validation error detected: Value at '{path}' failed to satisfy constraint: "
        f"Member must {must}"
    )


def _nothing_to_cache() -> Rejection:
    return Rejection(
        "There is nothing available to cache. Please remove the invalid cache point and try again."
    )
