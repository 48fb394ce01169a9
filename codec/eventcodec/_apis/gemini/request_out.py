"""A request as Gemini spells it. Its SDK takes contents in the wire's spelling too."""

from __future__ import annotations

import re
from binascii import b2a_base64
from collections.abc import Iterable, Mapping
from typing import Any

from eventcodec._apis.gemini import rules
from eventcodec._apis.gemini.parts import API
from eventcodec._apis.gemini.request_in import MODES
from eventcodec._apis.members import without, without_nulls
from eventcodec._apis.request_format import (
    JsonObject,
    RequestFormat,
    Written,
    beside_messages,
    body_with_messages,
    check_finite,
    copy,
    merged,
    those_set,
    with_messages,
    with_model,
)
from eventcodec._jsontext import write_json
from eventcodec._mediatypes import mime_type_of
from eventcodec._repairs.media import described, words_of
from eventcodec._tools import Settings, Tool
from eventcodec.errors import ArgumentError, ReplayError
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
    Text,
    ToolCall,
    ToolResult,
    parse_arguments,
)


class GeminiRequests(RequestFormat):
    name = API
    implied_fields = frozenset({"name"})
    makes_media = True
    chooses_server_tools = False

    facts = staticmethod(rules.facts_of)
    describe = staticmethod(rules.describe)
    rules_for = staticmethod(rules.rules_for)
    tool_name = staticmethod(rules.tool_name)
    echo = staticmethod(rules.echo)

    def relays_state(self, model: Origin) -> bool:
        return model.vendor == "google" and model.server in (None, "google", "vertex")

    def signs(self, block: Block) -> bool:
        return True

    def body(self, request: Written, fields: JsonObject) -> bytes:
        members = beside_messages(request, fields, _prompt(request))
        return body_with_messages(request, without(members, ("model",)))  # That is in the URL.

    def params(self, request: Written, fields: JsonObject) -> JsonObject:
        """The SDK takes all but the model and the contents in one `config`."""
        if unknown := sorted(fields.keys() - {"model", "config"}):
            raise ArgumentError(f"Gemini's SDK takes {unknown[0]!r} only inside config={{...}}")
        check_finite(fields)
        members = beside_messages(request, {}, _prompt(request))
        generation = members.pop("generationConfig", {})
        config = merged(
            _in_snake_case(members | generation),
            _in_snake_case(_as_dict(fields.get("config"))),
            "config.",
        )
        call = without(fields, ("config",)) | those_set(config=config)
        return with_messages(request, with_model("model", request.model, call))

    def write_settings(
        self, settings: Settings, tools: list[Tool | Native], model: Origin
    ) -> JsonObject:
        functions = [self.write_tool(tool) for tool in tools if isinstance(tool, Tool)]
        groups = [{"functionDeclarations": functions}] if functions else []
        groups += [copy(tool.data) for tool in tools if isinstance(tool, Native)]
        choice: Any = settings.tool_choice
        if type(choice) is Tool:
            choice = {"mode": "ANY", "allowedFunctionNames": [choice.name]}
        elif choice is not None:
            choice = {"mode": MODES[choice]}
        generation = those_set(
            maxOutputTokens=settings.max_tokens,
            temperature=settings.temperature,
            topP=settings.top_p,
            stopSequences=list(settings.stop),
        )
        return those_set(
            tools=groups,
            toolConfig=those_set(functionCallingConfig=choice),
            generationConfig=generation,
        )

    def write_tool(self, tool: Tool) -> JsonObject:
        return self.fields_of(tool) | those_set(
            name=tool.name, description=tool.description, parametersJsonSchema=copy(tool.schema)
        )

    def write_turn(self, role: str, blocks: Iterable[Any], members: Fields | None) -> list[Any]:
        """Nothing may follow results in their content."""
        results: list[JsonObject] = []
        parts: list[JsonObject] = []
        for block in blocks:
            (results if type(block) is ToolResult else parts).append(self.write_block(block))
        speaker = "model" if role == "assistant" else role
        contents = [
            {"role": speaker, "parts": each, **copy(members or {})}
            for each in (results, parts)
            if each
        ]
        return contents or [{"role": speaker, "parts": []}]

    def write_block(self, block: Any) -> JsonObject:
        kind = type(block)
        if kind is Native:
            return dict(copy(block.data))
        members = {} if block.extra is NO_EXTRA else self.fields_of(block)
        part: JsonObject
        if kind is Text:
            part = {"text": block.text}
        elif kind is Reasoning:
            part = {"text": block.text, "thought": True}
        elif kind is ToolCall:
            value = parse_arguments(block.arguments, DEPTH_CEILING)
            part = {"functionCall": {"name": block.name, "args": value} | _id(block.id, members)}
        elif kind is ToolResult:
            part = {"functionResponse": self._write_result(block, members)}
        elif kind is Json:
            part = {"text": write_json(block.value)}
        elif kind is Media:
            part = _write_media(block)
        else:
            raise ReplayError(f"the {API} API has no form for redacted reasoning")
        if getattr(block, "signature", None):
            part["thoughtSignature"] = block.signature
        for name, value in members.items():
            is_inner = type(value) is dict and type(part.get(name)) is dict
            part[name] = value | part[name] if is_inner else part.get(name, value)
        return part

    def _write_result(self, result: ToolResult, members: JsonObject) -> JsonObject:
        name = members.pop("name", None)
        if not name:
            raise ReplayError(f"the {API} API has no form for a result whose call is unknown")
        said = [block for block in result.content if type(block) is Text or type(block) is Json]
        value: Any = "\n".join([self.write_block(block)["text"] for block in said])
        if len(said) == 1 and type(said[0]) is Json:
            value = copy(said[0].value)
        if result.is_error or type(value) is not dict:
            value = {"error" if result.is_error else "output": value} if said else {}
        media = [
            self.write_block(block) for block in result.content if type(block) not in (Text, Json)
        ]
        return (
            {"name": name, "response": value}
            | those_set(parts=media)
            | _id(result.call_id, members)
        )


def _prompt(request: Written) -> JsonObject:
    return {"systemInstruction": {"parts": request.system}}


def _id(id: str, members: JsonObject) -> JsonObject:
    is_withheld = members.pop("id", id) is None
    return {} if is_withheld or rules.is_made_up(id) else {"id": id}


def _write_media(media: Media) -> JsonObject:
    mime = mime_type_of(media.kind, media.format)
    if media.reference is not None:
        return {"fileData": without_nulls({"mimeType": mime, "fileUri": media.reference})}
    if media.text is not None:
        data, mime = (words_of(media) or "").encode(), "text/plain"
    elif media.data and mime:
        data = media.data
    else:
        raise ReplayError(f"the {API} API has no form for {described(media)}")
    return {"inlineData": {"mimeType": mime, "data": b2a_base64(data, newline=False).decode()}}


def _as_dict(config: Any) -> Mapping[str, Any]:
    if hasattr(config, "model_fields_set"):  # The SDK's own class.
        return {name: getattr(config, name) for name in sorted(config.model_fields_set)}
    if not isinstance(config, Mapping | None):
        raise ArgumentError("config must be a dict, or the SDK's GenerateContentConfig")
    return config or {}


def _in_snake_case(members: Mapping[str, Any]) -> JsonObject:
    """One spelling, so that the caller's members meet ours. Only `tool_config` has both nested."""
    named = {
        re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", k): v for k, v in members.items()
    }
    for name in named.keys() & {"tool_config", "function_calling_config"}:
        named[name] = _in_snake_case(_as_dict(named[name]))
    return named


FORMAT = GeminiRequests()
