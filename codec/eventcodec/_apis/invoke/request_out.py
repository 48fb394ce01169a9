"""A request for InvokeModel: the model's own body, inside the SDK's call."""

from __future__ import annotations

from msgspec.structs import replace

from eventcodec._apis.anthropic import rules as claude_rules
from eventcodec._apis.anthropic.request_out import AnthropicRequests, bedrock_body
from eventcodec._apis.chat.request_out import ChatRequests
from eventcodec._apis.converse.request_out import ConverseRequests
from eventcodec._apis.invoke.request_in import CALL_ARGUMENTS, CHAT_VENDOR
from eventcodec._apis.members import without
from eventcodec._apis.request_format import (
    JsonObject,
    RequestFormat,
    Written,
    beside_messages,
    body_with_messages,
    merged,
    with_model,
)
from eventcodec._repairs.facts import ModelFacts
from eventcodec.errors import ArgumentError
from eventcodec.message import Origin


class _Invoked(RequestFormat):
    def params(self, request: Written, fields: JsonObject) -> JsonObject:
        """Fields are the SDK's own arguments, or else members of the body."""
        arguments = {name: fields[name] for name in CALL_ARGUMENTS if name in fields}
        members = without(fields, CALL_ARGUMENTS)
        inner = members.pop("body", {})
        if not isinstance(inner, dict):
            raise ArgumentError("body must be a dict of further members, as replay writes the rest")
        members = merged(members, inner)
        if isinstance(self, _Claude) and "max_tokens" not in request.settings | members:
            raise ArgumentError("Claude needs max_tokens; give it to replay or to params")
        call = with_model("modelId", request.model, arguments)
        return call | {"body": self.body(request, members)}


class _Claude(_Invoked, AnthropicRequests):
    header_fields = ()

    def facts(self, model: Origin) -> ModelFacts:
        return claude_rules.facts_of(replace(model, vendor="anthropic"), True)

    def body(self, request: Written, fields: JsonObject) -> bytes:
        return bedrock_body(request, fields)


class _Nova(_Invoked, ConverseRequests):
    def body(self, request: Written, fields: JsonObject) -> bytes:
        return super().body(request, {"schemaVersion": "messages-v1"} | fields)

    def wrapped_body(self, request: Written, fields: JsonObject) -> bytes:
        return self.body(request, fields)


class _Gpt(_Invoked, ChatRequests):
    def facts(self, model: Origin) -> ModelFacts:
        return super().facts(replace(model, server="bedrock"))

    def body(self, request: Written, fields: JsonObject) -> bytes:
        # The URL has the model.
        return body_with_messages(request, beside_messages(request, fields))

    def wrapped_body(self, request: Written, fields: JsonObject) -> bytes:
        return self.body(request, fields)


FORMATS: dict[str | None, RequestFormat] = {
    "anthropic": _Claude(),
    "amazon": _Nova(),
    CHAT_VENDOR: _Gpt(),
}
FORMATS[None] = FORMATS["anthropic"]
