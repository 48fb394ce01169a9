"""A request as Converse spells it."""

from __future__ import annotations

from typing import Any

from eventcodec._apis.converse import rules
from eventcodec._apis.converse.request_in import (
    API,
    CHOICES,
    LOCATIONS,
    MODEL_FIELDS,
    SERVER_TOOL_USE,
)
from eventcodec._apis.members import without, without_nulls
from eventcodec._apis.request_format import (
    JsonObject,
    RequestFormat,
    Written,
    beside_messages,
    body_with_messages,
    copy,
    those_set,
    with_messages,
    with_model,
)
from eventcodec._jsontext import parse_json, write_json
from eventcodec._repairs.media import described
from eventcodec._tools import Settings, Tool
from eventcodec.errors import ArgumentError, ReplayError
from eventcodec.limits import DEPTH_CEILING
from eventcodec.message import (
    NO_EXTRA,
    Citation,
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

_MODEL_ALIASES = {"reasoning_config": "thinking"}
_LOCATION_NAMES = {kind: name for name, kind in LOCATIONS.items()}


class ConverseRequests(RequestFormat):
    name = API
    implied_fields = frozenset({"type", "status"})
    cites_documents = True

    facts = staticmethod(rules.facts_of)
    describe = staticmethod(rules.describe)
    retype = staticmethod(rules.retype)
    rules_for = staticmethod(rules.rules_for)

    def body(self, request: Written, fields: JsonObject) -> bytes:
        members = without(beside_messages(request, fields), ("modelId",))  # That is in the URL.
        return body_with_messages(request, members)

    def wrapped_body(self, request: Written, fields: JsonObject) -> bytes:
        raise ArgumentError("InvokeModel takes a model's own format: replay to 'invoke'")

    def params(self, request: Written, fields: JsonObject) -> JsonObject:
        members = with_model("modelId", request.model, beside_messages(request, fields))
        return with_messages(request, members)

    def take_model_fields(self, fields: JsonObject) -> JsonObject:
        own: JsonObject = fields.pop(MODEL_FIELDS, {})
        return {_MODEL_ALIASES.get(name, name): value for name, value in own.items()}

    def place_model_fields(self, model_fields: JsonObject) -> JsonObject:
        placed = those_set(additionalModelRequestFields=dict(model_fields))
        model_fields.clear()
        return placed

    def write_settings(
        self, settings: Settings, tools: list[Tool | Native], model: Origin
    ) -> JsonObject:
        choice: Any = settings.tool_choice
        model_fields = None
        if type(choice) is Tool:
            choice = {"tool": {"name": choice.name}}
        elif choice == "none":  # Converse has no such choice, but passes Claude's own on.
            choice, model_fields = None, {"tool_choice": {"type": "none"}}
        elif choice is not None:
            choice = {CHOICES[choice]: {}}
        inference = those_set(
            maxTokens=settings.max_tokens,
            temperature=settings.temperature,
            topP=settings.top_p,
            stopSequences=list(settings.stop),
        )
        config = those_set(tools=self.write_tools(tools), toolChoice=choice)
        return those_set(
            inferenceConfig=inference, toolConfig=config, additionalModelRequestFields=model_fields
        )

    def write_tool(self, tool: Tool) -> JsonObject:
        schema = {"json": copy(tool.schema)}
        typed = those_set(name=tool.name, description=tool.description, inputSchema=schema)
        return {"toolSpec": self.fields_of(tool) | typed}

    def write_block(self, block: Any) -> JsonObject:
        kind = type(block)
        if kind is Text and not block.citations:
            return {"text": block.text}
        members = {} if block.extra is NO_EXTRA else self.fields_of(block)
        if kind is ToolCall:
            if block.server:
                members["type"] = SERVER_TOOL_USE
            value = parse_arguments(block.arguments, DEPTH_CEILING)
            return {
                "toolUse": {"toolUseId": block.id, "name": block.name, "input": value, **members}
            }
        if kind is ToolResult:
            if block.is_error:
                members["status"] = "error"
            content = [self.write_block(item) for item in block.content]
            return {"toolResult": {"toolUseId": block.call_id, "content": content, **members}}
        if kind is Reasoning:
            readable = {"text": block.text, **members}
            if block.signature:
                readable["signature"] = block.signature
            return {"reasoningContent": {"reasoningText": readable}}
        if kind is RedactedReasoning:
            return {"reasoningContent": {"redactedContent": block.data, **members}}
        if kind is Json:
            return {"json": parse_json(write_json(block.value), DEPTH_CEILING)}
        if kind is Text:
            citations = [_write_citation(citation) for citation in block.citations]
            cited = {"content": [{"text": block.text}], "citations": citations, **members}
            return {"citationsContent": cited}
        if kind is Media:
            return {block.kind: _write_media(block, members)}
        native: dict[str, Any] = copy(block.data)
        return native


def _write_citation(citation: Citation) -> Any:
    if API in citation.extra:
        return copy(citation.extra[API])
    written: dict[str, Any] = {}
    if citation.title:
        written["title"] = citation.title
    if citation.quote is not None:
        written["sourceContent"] = [{"text": citation.quote}]
    span = {"documentIndex": citation.index, "start": citation.start, "end": citation.end}
    return {**written, "location": {_LOCATION_NAMES[str(citation.kind)]: span}}


def _write_media(media: Media, members: dict[str, Any]) -> dict[str, Any]:
    if not rules.carries_media(media):
        raise ReplayError(f"the {API} API has no form for {described(media)}")
    location = members.pop("s3Location", None)
    source: dict[str, Any]
    if media.data is not None:
        source = {"bytes": media.data}
    elif media.reference is not None:
        owner = location if isinstance(location, dict) else {}
        source = {"s3Location": {"uri": media.reference, **owner}}
    elif isinstance(media.text, tuple):
        source = {"content": [{"text": chunk} for chunk in media.text]}
    else:
        source = {"text": media.text}
    written = {"format": media.format, "source": source}
    if media.kind == "document":
        citations = None if media.citable is None else {"enabled": media.citable}
        written.update(name=media.name, context=media.context, citations=citations)
    return without_nulls(written) | members


FORMAT = ConverseRequests()
