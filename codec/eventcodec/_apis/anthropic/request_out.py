"""A request as Anthropic's API spells it."""

from __future__ import annotations

from binascii import b2a_base64
from typing import Any

from msgspec.structs import replace

from eventcodec._apis.anthropic import rules
from eventcodec._apis.anthropic.request_in import (
    API,
    CHOICES,
    CITATIONS,
    MEDIA_TYPES,
    SAMPLING,
    is_url,
)
from eventcodec._apis.members import without, without_nulls
from eventcodec._apis.request_format import (
    JsonObject,
    RequestFormat,
    Written,
    beside_messages,
    body_with_messages,
    copy,
    merged,
    those_set,
    with_messages,
    with_model,
)
from eventcodec._jsontext import write_json
from eventcodec._repairs.facts import ModelFacts
from eventcodec._repairs.media import described, words_of
from eventcodec._tools import Settings, Tool
from eventcodec.errors import ArgumentError, ReplayError
from eventcodec.limits import DEPTH_CEILING
from eventcodec.message import (
    NO_EXTRA,
    Block,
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

_MODEL_FIELDS = ("thinking", "top_k", "output_config", "context_management", "anthropic_beta")
_BEDROCK_VERSION = "bedrock-2023-05-31"


class AnthropicRequests(RequestFormat):
    name = API
    implied_fields = frozenset({"type", "is_error", *rules.RESPONSE_ONLY})
    cites_documents = True
    longest_tool_name = 128
    header_fields: tuple[str, ...] = ("anthropic_beta",)

    describe = staticmethod(rules.describe)
    retype = staticmethod(rules.retype)
    rules_for = staticmethod(rules.rules_for)

    def facts(self, model: Origin) -> ModelFacts:
        return rules.facts_of(model, False)

    def wrapped_body(self, request: Written, fields: JsonObject) -> bytes:
        if any(_has_reference(message["content"]) for message in request.messages()):
            raise ArgumentError(
                "InvokeModel takes no media by URL or file id; replay to 'invoke', which notes it"
            )
        return bedrock_body(request, fields)

    def params(self, request: Written, fields: JsonObject) -> JsonObject:
        members = beside_messages(request, without(fields, SAMPLING))
        params = with_model("model", request.model, members)
        if "max_tokens" not in params:
            raise ArgumentError("Anthropic's API needs max_tokens; give it to replay or to params")
        # The SDK has no arguments for these, but a compatible server may take them.
        sampling = sampling_in(fields)
        sampling |= {name: params.pop(name) for name in SAMPLING if name in params}
        return with_messages(request, merged(params, those_set(extra_body=sampling)))

    def take_model_fields(self, fields: JsonObject) -> JsonObject:
        return {name: fields.pop(name) for name in _MODEL_FIELDS if name in fields}

    def place_model_fields(self, model_fields: JsonObject) -> JsonObject:
        names = (model_fields.keys() & _MODEL_FIELDS) - {*self.header_fields}
        return {name: model_fields.pop(name) for name in sorted(names)}

    def write_settings(
        self, settings: Settings, tools: list[Tool | Native], model: Origin
    ) -> JsonObject:
        choice: Any = settings.tool_choice
        if type(choice) is Tool:
            choice = {"type": "tool", "name": choice.name}
        elif choice is not None:
            choice = {"type": CHOICES[choice]}
        return those_set(
            max_tokens=settings.max_tokens,
            temperature=settings.temperature,
            top_p=settings.top_p,
            stop_sequences=list(settings.stop),
            tools=self.write_tools(tools),
            tool_choice=choice,
        )

    def write_tool(self, tool: Tool) -> JsonObject:
        return self.fields_of(tool) | those_set(
            name=tool.name, description=tool.description, input_schema=copy(tool.schema)
        )

    def write_block(self, block: Any) -> JsonObject:
        written = self._write_typed_fields(block)
        if block.extra is not NO_EXTRA:
            for name, value in self.fields_of(block).items():
                written.setdefault(name, value)
            if written.get("status") == "failed" and type(block) is ToolResult:
                written.pop("is_error", None)  # It says the same, and both cannot be sent.
        return written

    def _write_typed_fields(self, block: Any) -> dict[str, Any]:
        kind = type(block)
        written: dict[str, Any]
        if kind is Text:
            written = {"type": "text", "text": block.text}
            if block.citations:
                written["citations"] = [_write_citation(item) for item in block.citations]
            return written
        if kind is ToolCall:
            value = parse_arguments(block.arguments, DEPTH_CEILING)
            return {"type": _call_type(block), "id": block.id, "name": block.name, "input": value}
        if kind is ToolResult:
            written = {"type": "tool_result", "tool_use_id": block.call_id}
            if block.content:
                written["content"] = [self.write_block(item) for item in block.content]
            if block.is_error:
                written["is_error"] = True
            return written
        if kind is Reasoning:
            return {"type": "thinking", "thinking": block.text, "signature": block.signature or ""}
        if kind is RedactedReasoning:
            try:
                return {
                    "type": "redacted_thinking",
                    "data": block.data.decode(errors="surrogatepass"),
                }
            except UnicodeDecodeError:
                raise ReplayError(f"the {API} API has no form for these redacted bytes") from None
        if kind is Json:
            return {"type": "text", "text": write_json(block.value)}
        if kind is Media:
            return _write_media(block)
        return dict(copy(block.data))


def bedrock_body(request: Written, fields: JsonObject) -> bytes:
    # The model is in the URL, and so is whether to stream.
    members = without(beside_messages(request, fields), ("model", "modelId", "stream"))
    return body_with_messages(request, {"anthropic_version": _BEDROCK_VERSION, **members})


def _call_type(call: ToolCall) -> Any:
    return call.extra.get(API, {}).get("type", "server_tool_use") if call.server else "tool_use"


def _has_reference(blocks: Any) -> bool:
    for block in blocks if type(blocks) is list else ():
        match block:
            case {"type": "image" | "document", "source": {"type": "url" | "file"}}:
                return True
            case {"type": "tool_result", "content": content} if _has_reference(content):
                return True
    return False


def _write_citation(citation: Citation) -> Any:
    if API in citation.extra:
        return copy(citation.extra[API])
    kind, index, start, end = CITATIONS[str(citation.kind)]
    return {
        "type": kind,
        "cited_text": citation.quote or "",
        index: citation.index,
        "document_title": citation.title,
        start: citation.start,
        end: citation.end,
    }


def _write_source(media: Media) -> JsonObject:
    if media.reference is not None:
        if is_url(media.reference):
            return {"type": "url", "url": media.reference}
        return {"type": "file", "file_id": media.reference}
    media_type = MEDIA_TYPES.get((media.kind, media.format or ""))
    if media.data and media_type:
        data = b2a_base64(media.data, newline=False).decode()
        return {"type": "base64", "media_type": media_type, "data": data}
    if isinstance(media.text, tuple):
        chunks = [{"type": "text", "text": chunk} for chunk in media.text]
        return {"type": "content", "content": chunks}
    return {"type": "text", "media_type": "text/plain", "data": words_of(media)}


def _write_media(media: Media) -> JsonObject:
    if not rules.carries_media(media):
        raise ReplayError(f"the {API} API has no form for {described(media)}")
    written: JsonObject = {"type": media.kind, "source": _write_source(media)}
    if media.kind == "document":
        citations = None if media.citable is None else {"enabled": media.citable}
        written.update(title=media.name, context=media.context, citations=citations)
    return without_nulls(written)


def write_abandoned(block: Block) -> JsonObject:
    """A block that the service gave up, as plain data. A call's input is left unparsed."""
    if type(block) is ToolCall:
        call = {"type": _call_type(block), "id": block.id, "name": block.name}
        return {**block.extra.get(API, {}), **call, "partial_json": block.arguments}
    if type(block) is Media and not rules.carries_media(block):
        return {"type": block.kind}
    if type(block) is ToolResult and block.content:
        content = [write_abandoned(item) for item in block.content]
        return write_abandoned(replace(block, content=())) | {"content": content}
    return {**block.extra.get(API, {}), **FORMAT.write_block(block)}


FORMAT = AnthropicRequests()


def sampling_in(fields: JsonObject) -> JsonObject:
    return {name: fields[name] for name in SAMPLING if fields.get(name) is not None}
