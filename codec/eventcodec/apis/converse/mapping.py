"""Converse events to builder calls, whether they come from bytes, from boto3 or from Nova."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from eventcodec.apis.base import Event, Mapping
from eventcodec.apis.converse.deltas import BlockDelta
from eventcodec.apis.converse.reader import API, read_block, read_citation, read_result_block
from eventcodec.apis.members import (
    as_blob,
    as_object,
    if_kind,
    leftovers,
    take,
    take_optional,
    take_role,
    without,
)
from eventcodec.apis.shapes import Fitter
from eventcodec.apis.usage import take_usage
from eventcodec.builder.reply import Reply
from eventcodec.errors import ProtocolError, excerpt
from eventcodec.framing.aws_errors import raise_if_exception
from eventcodec.message import Media, Native, RedactedReasoning, Text, ToolCall, ToolResult

_INDEX = "contentBlockIndex"
_OUT_OF_TOKENS = ("max_tokens", "model_context_window_exceeded")
_UNTRUSTED = (
    "guardrail_intervened",
    "content_filtered",
    "malformed_model_output",
    "malformed_tool_use",
    "refusal",
)
_TOKENS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
TOKEN_COUNTS = (  # Nova's spelling, and that of InvokeModel's metrics.
    "inputTokenCount",
    "outputTokenCount",
    "cacheReadInputTokenCount",
    "cacheWriteInputTokenCount",
)
_SPELLINGS = tuple(zip(TOKEN_COUNTS, _TOKENS, strict=True))
_DROPPED = "SDK_UNKNOWN_MEMBER"
_BLOCK_DELTA = Fitter(BlockDelta)


class ConverseMapping(Mapping):
    def __init__(self, reply: Reply) -> None:
        Mapping.__init__(self, reply)
        self.blocks.implied_starts = True

    def apply(self, event: Any) -> None:
        if type(event) is not dict:
            self._block_delta(event)
            return
        for name, body in event.items():
            if name == "contentBlockDelta":
                self._loose_delta(as_object(body, name))
            elif name == "contentBlockStop":
                self._block_stop(as_object(body, name))
            elif name == "contentBlockStart":
                self._block_start(self._admit_body(body, name))
            elif name == "messageStart":
                self._message_start(self._admit_body(body, name))
            elif name == "messageStop":
                self._message_stop(self._admit_body(body, name), False)
            elif name == "metadata":
                self._metadata(self._admit_body(body, name))
                self.reply.has_last_event = True
            elif name == "chunk" and not self.reply.started:
                self.check_own(event)
            elif name != "p":
                raise_if_exception(name, body)
                self.note_unknown(event)
                self.reply.keep(API, self.blocks.admit({name: body}))

    def apply_response(self, response: Event) -> None:
        response.pop("ResponseMetadata", None)  # boto3's notes on the HTTP exchange.
        self.blocks.admit(response)
        if type(response.get("output")) is not dict and "stopReason" not in response:
            self.check_own(response)
            if "message" in response:
                said = excerpt(response["message"])
                raise ProtocolError(f"the response has no output; it says {said}")
        output = take(response, "output", dict)
        message = take(output, "message", dict)
        content = take_optional(message, "content", list) or ()
        self._message_start(message)
        for index, block in enumerate(content):
            self.blocks.start(index, read_block(_whole(block)))
        self._message_stop({"stopReason": response.pop("stopReason", None)}, True)
        self._metadata({**response, "output": output or None})

    def _admit_body(self, body: object, name: str) -> dict[str, Any]:
        fields = as_object(self.blocks.admit(body), name)
        fields.pop("p", None)
        return fields

    def _message_start(self, body: dict[str, Any]) -> None:
        self.reply.start(None)
        self.reply.role = take_role(body, "assistant")
        self.reply.annotate(API, body)

    def _block_start(self, body: dict[str, Any]) -> None:
        index = self.index_in(body, _INDEX)
        start = take_optional(body, "start", dict)
        if start:
            self.blocks.start(index, read_block(_whole(start)))
        if body:
            self.reply.keep_at(index, API, body)

    def _loose_delta(self, body: dict[str, Any]) -> None:
        """Take a delta that is still a dict."""
        if body.get(_INDEX) is None:
            body[_INDEX] = self.blocks.sole_index()
        rest: dict[str, Any] = {}
        shaped = _BLOCK_DELTA.fit(body, rest)
        if rest:
            self._start_named_call(shaped.index, self.blocks.admit(rest).get("delta", {}))
        self._block_delta(shaped)
        if rest:
            self._rest_of_delta(shaped.index, rest)

    def _start_named_call(self, index: int, delta: dict[str, Any]) -> None:
        """Some models name a call in its deltas, with or without a start."""
        call = delta.get("toolUse", {})
        if if_kind(call.get("toolUseId"), str) and if_kind(call.get("name"), str):
            self.blocks.start(index, ToolCall(call.pop("toolUseId"), call.pop("name")))
            if not call:
                del delta["toolUse"]

    def _block_delta(self, event: Any) -> None:
        index = event.index
        delta = event.delta
        reasoning = delta.reasoning
        if reasoning is not None:
            if (text := reasoning.text) is not None:
                self.blocks.reasoning(index, text)
            if (signature := reasoning.signature) is not None:
                self.blocks.signature(index, signature, False)
            if (redacted := reasoning.redacted) is not None:
                self.blocks.data(index, RedactedReasoning, redacted)
        if (text := delta.text) is not None:
            self.blocks.text(index, text)
        tool_use = delta.tool_use
        if tool_use is not None and (text := tool_use.input) is not None:
            self.blocks.tool_input(index, text)

    def _rest_of_delta(self, index: int, rest: dict[str, Any]) -> None:
        for kind, value in _whole(rest.pop("delta", {})).items():
            if kind == "citation":
                self.blocks.item(index, Text, read_citation(value))
            elif kind == "toolResult":
                for item in take({kind: value}, kind, list):
                    self.blocks.item(index, ToolResult, read_result_block(_whole(item)))
            elif kind == "image":
                self._image(index, as_object(value, kind))
            else:
                self._unknown_delta(index, {kind: value})
        if rest:
            self.reply.keep_at(index, API, rest)

    def _image(self, index: int, delta: dict[str, Any]) -> None:
        image = self.blocks.draft(index, Media)
        source = take_optional(delta, "source", dict) or {}
        seed = image.seed
        is_inline = seed.reference is None and seed.text is None
        is_empty = is_inline and seed.data is None and not image.data
        if is_inline and source.get("bytes") is not None:
            self.blocks.data(index, Media, as_blob(source.pop("bytes"), "source.bytes"))
        elif is_empty and source.keys() == {"s3Location"}:
            located: Any = read_result_block({"image": {"source": source}})
            members = {**seed.extra.get(API, {}), **located.extra.get(API, {})}
            image.seed = replace(seed, reference=located.reference, extra=leftovers(API, members))
            source = {}
        if source:
            delta["source"] = source
        if delta:
            self._unknown_delta(index, {"image": delta})

    def _unknown_delta(self, index: int, delta: dict[str, Any]) -> None:
        if self.blocks.latest(index) is None or not self.blocks.keep(index, API, {"delta": delta}):
            self.blocks.start(index, Native(API, delta))

    def _block_stop(self, body: dict[str, Any]) -> None:
        index = self.index_in(body, _INDEX)
        if not self.blocks.has_seen(index):
            # Text has no start event, so an empty text block is a stop and nothing else.
            self.blocks.mention(index, Text)
        if body and (rest := without(body, ("p",))):
            self.reply.keep_at(index, API, self.blocks.admit(rest))
        self.blocks.stop(index)

    def _message_stop(self, body: dict[str, Any], whole: bool) -> None:
        if not self.reply.started:
            raise ProtocolError("the stream has no messageStart, so its beginning is missing")
        reason = take_optional(body, "stopReason", str)
        self.reply.stop(reason, reason not in _UNTRUSTED, reason in _OUT_OF_TOKENS, whole)
        self.reply.annotate(API, body)

    def _metadata(self, body: dict[str, Any]) -> None:
        usage = body.get("usage")
        if type(usage) is dict:
            for other, name in _SPELLINGS:
                if other in usage and usage.get(name) is None:
                    usage[name] = usage.pop(other)
            self.reply.usage = take_usage(usage, _TOKENS, self.reply.usage)
            body["usage"] = usage or None
        if "trace" in body:
            router = if_kind((if_kind(body["trace"], dict) or {}).get("promptRouter"), dict) or {}
            if type(router.get("invokedModelId")) is str:
                self.name_model(router["invokedModelId"], True)
        self.reply.annotate(API, body)


def _whole(content: Any) -> Any:
    """The content, unless botocore has left only the name of what it did not know."""
    if type(content) is not dict:
        return content
    reasoning = content.get("reasoningContent")
    dropped = (reasoning if type(reasoning) is dict else content).get(_DROPPED)
    if type(dropped) is dict:
        raise ProtocolError(
            f"botocore dropped the reply's {excerpt(dropped.get('name'))}, which it does not know; "
            "upgrade botocore, or read a stream through accelerate(), which keeps everything"
        )
    return content
