"""A request as Chat Completions spells it."""

from __future__ import annotations

from binascii import b2a_base64
from collections.abc import Iterable
from typing import Any

from eventcodec._apis.chat import rules
from eventcodec._apis.chat.blocks import (
    API,
    DETAILS,
    FREE_TEXT_KEY,
    THINKING_BLOCKS,
    THINKING_PARTS,
    USUAL_FIELD,
    takes_free_text,
)
from eventcodec._apis.request_format import (
    JsonObject,
    RequestFormat,
    Written,
    beside_messages,
    copy,
    those_set,
    with_messages,
    with_model,
)
from eventcodec._jsontext import write_json
from eventcodec._mediatypes import as_text, mime_type_of
from eventcodec._repairs.facts import ModelFacts
from eventcodec._repairs.media import described
from eventcodec._tools import Settings, Tool
from eventcodec.errors import ReplayError, ToolInputError
from eventcodec.limits import DEPTH_CEILING
from eventcodec.message import (
    NO_EXTRA,
    Block,
    Fields,
    Json,
    Media,
    Native,
    Origin,
    Reasoning,
    RedactedReasoning,
    Text,
    ToolCall,
    ToolResult,
    parse_arguments,
)

_BETWEEN_TEXTS = {"assistant": "", "system": "\n\n", "tool": "\n"}


class ChatRequests(RequestFormat):
    name = API
    implied_fields = frozenset(
        {"field", "mirror", "type", "format", "index", "id", "refusal", "name"}
    )
    implied_message_fields = frozenset({"role", "created", "service_tier", "system_fingerprint"})
    makes_media = True

    describe = staticmethod(rules.describe)
    rules_for = staticmethod(rules.rules_for)

    def facts(self, model: Origin) -> ModelFacts:
        return rules.facts_of(model)

    def relays_state(self, model: Origin) -> bool:
        return model.vendor in ("anthropic", "google")

    def signs(self, block: Block) -> bool:
        return type(block) is not Media

    def params(self, request: Written, fields: JsonObject) -> JsonObject:
        return with_messages(
            request, with_model("model", request.model, beside_messages(request, fields))
        )

    def write_settings(
        self, settings: Settings, tools: list[Tool | Native], model: Origin
    ) -> JsonObject:
        choice: Any = settings.tool_choice
        if type(choice) is Tool:
            choice = {"type": "function", "function": {"name": choice.name}}
        # OpenAI's reasoning models refuse the older name, and other servers may know no newer.
        limit = "max_completion_tokens" if model.server in rules.OPENAIS else "max_tokens"
        return those_set(
            **{limit: settings.max_tokens},
            temperature=settings.temperature,
            top_p=settings.top_p,
            stop=list(settings.stop),
            tools=self.write_tools(tools),
            tool_choice=choice,
        )

    def write_tool(self, tool: Tool) -> JsonObject:
        return {"type": "function", "function": self.fields_of(tool) | write_function(tool)}

    def write_turn(self, role: str, blocks: Iterable[Any], members: Fields | None) -> list[Any]:
        """Each result is a message of its own, and precedes the rest."""
        messages: list[JsonObject] = []
        parts: list[JsonObject] = []
        message: JsonObject = {"role": role, "content": None}
        for block in blocks:
            kind = type(block)
            if kind is ToolResult:
                content = _content([self.write_block(item) for item in block.content], "tool")
                result = {"role": "tool", "tool_call_id": block.call_id, "content": content}
                messages.append(self._with_fields(result, block))
            elif kind is ToolCall:
                message.setdefault("tool_calls", []).append(
                    self._with_fields(write_call(block), block)
                )
            elif kind is Reasoning or kind is RedactedReasoning:
                self._add_reasoning(block, message, parts)
            elif kind is Native and DETAILS in block.data:
                message.setdefault(DETAILS, []).append(copy(block.data[DETAILS]))
            else:
                parts.append(self.write_block(block))
                if kind is Text and block.signature:
                    message.update(_signed(block.signature))
                for citation in block.citations if kind is Text else ():
                    message.setdefault("annotations", []).append(copy(citation.extra[API]))
        if messages and not parts and len(message) == 2:
            return messages
        content = _content(parts, role)
        if content or "tool_calls" not in message:
            message["content"] = content
        else:
            del message["content"]
        return [*messages, message | copy(members) if members else message]

    def _add_reasoning(self, block: Any, message: JsonObject, parts: list[Any]) -> None:
        members = self.fields_of(block)
        is_redacted = type(block) is RedactedReasoning
        text = as_text(block.data) if is_redacted else block.text
        if text is None:
            raise ReplayError(f"the {API} API has no form for these redacted bytes")
        signature = {} if is_redacted else those_set(signature=block.signature)
        field = members.pop("field", DETAILS if is_redacted or signature else USUAL_FIELD)
        mirror = members.pop("mirror", None)
        if field == DETAILS:
            kind = "reasoning.encrypted" if is_redacted else members.get("type", "reasoning.text")
            name = "data" if is_redacted else "summary" if kind == "reasoning.summary" else "text"
            message.setdefault(field, []).append({"type": kind, name: text, **signature, **members})
        elif field == THINKING_BLOCKS:
            kind, name = ("redacted_thinking", "data") if is_redacted else ("thinking", "thinking")
            members.pop("index", None)
            message.setdefault(field, []).append({"type": kind, name: text, **signature, **members})
        elif field == THINKING_PARTS:
            pieces = [{"type": "text", "text": text}]
            parts.append({"type": "thinking", "thinking": pieces, **signature, **members})
        else:
            mirror = "reasoning" if field == "reasoning" else USUAL_FIELD
        if mirror in (USUAL_FIELD, "reasoning"):
            message[mirror] = message.get(mirror, "") + text

    def write_block(self, block: Any) -> JsonObject:
        """A part of a message's content."""
        kind = type(block)
        if kind is Text:
            if block.extra is not NO_EXTRA and self.fields_of(block).get("refusal"):
                return {"type": "refusal", "refusal": block.text}
            return self._with_fields({"type": "text", "text": block.text}, block)
        if kind is Json:
            return {"type": "text", "text": write_json(block.value)}
        if kind is Media:
            return self._write_media(block)
        return dict(copy(block.data))

    def _write_media(self, media: Media) -> JsonObject:
        if not rules.carries_media(media):
            raise ReplayError(f"the {API} API has no form for {described(media)}")
        members = self.fields_of(media)
        source: JsonObject
        if media.kind == "audio":
            kind, source = "input_audio", {"data": _base64(media), "format": media.format}
        elif media.kind == "document":
            kind, source = "file", write_file(media)
        else:
            kind, source = f"{media.kind}_url", {"url": address_of(media)}
            source |= those_set(detail=members.pop("detail", None))
        return {"type": kind, kind: source, **members}

    def _with_fields(self, written: JsonObject, block: Block) -> JsonObject:
        if block.extra is NO_EXTRA:
            return written
        members = self.fields_of(block)
        if type(members.get("function")) is dict and "function" in written:
            written["function"] = members["function"] | written["function"]
        return members | written


def _content(parts: list[Any], role: str) -> Any:
    """Plain text is a string, which is all that some servers take. A user's texts stay apart."""
    if len(parts) > 1 and role not in _BETWEEN_TEXTS:
        return parts
    for part in parts:
        if len(part) != 2 or part.get("type") != "text" or type(part.get("text")) is not str:
            return parts
    return _BETWEEN_TEXTS.get(role, "").join([part["text"] for part in parts])


def _signed(signature: str) -> JsonObject:
    return {"extra_content": {"google": {"thought_signature": signature}}}


def write_call(call: ToolCall) -> JsonObject:
    text = free_text_of(call) if takes_free_text(call) else None
    if text is None:
        kind, members = "function", {"name": call.name, "arguments": call.arguments or "{}"}
    else:
        kind, members = "custom", {"name": call.name, "input": text}
    written = {"id": call.id, "type": kind, kind: members}
    return written | _signed(call.signature) if call.signature else written


def free_text_of(call: ToolCall) -> str | None:
    """The text that a call's input wraps, unless it was cut."""
    try:
        text = parse_arguments(call.arguments, DEPTH_CEILING).get(FREE_TEXT_KEY)
    except ToolInputError:
        return None
    return text if type(text) is str else None


def write_function(tool: Tool) -> JsonObject:
    """OpenAI refuses an object's schema that has no `properties`."""
    schema = copy(tool.schema)
    schema.setdefault("properties", {})
    return those_set(name=tool.name, description=tool.description, parameters=schema)


def write_file(media: Media) -> JsonObject:
    if media.reference is not None:
        return {"file_id": media.reference}
    return {"filename": media.name or f"document.{media.format}", "file_data": address_of(media)}


def address_of(media: Media) -> str:
    return (
        media.reference or f"data:{mime_type_of(media.kind, media.format)};base64,{_base64(media)}"
    )


def _base64(media: Media) -> str:
    return b2a_base64(media.data or b"", newline=False).decode()


FORMAT = ChatRequests()
