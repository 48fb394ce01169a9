"""Converse events to builder calls, whether they come from bytes, from boto3 or from Nova."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from eventcodec.apis.base import Mapping
from eventcodec.apis.converse.deltas import BlockDelta
from eventcodec.apis.converse.reader import API, read_block, read_citation, read_result_block
from eventcodec.apis.members import (
    as_blob,
    as_count,
    as_object,
    if_kind,
    leftovers,
    take,
    take_optional,
    take_role,
    without,
)
from eventcodec.apis.shapes import Fitter
from eventcodec.builder.reply import Reply
from eventcodec.errors import ProtocolError, excerpt
from eventcodec.framing.aws_errors import raise_if_exception
from eventcodec.message import Media, Native, RedactedReasoning, Text, ToolResult, Usage

_INDEX = "contentBlockIndex"
_OUT_OF_TOKENS = ("max_tokens", "model_context_window_exceeded")
_UNTRUSTED = (
    "guardrail_intervened",
    "content_filtered",
    "malformed_model_output",
    "malformed_tool_use",
    "refusal",
)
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
                rest: dict[str, Any] = {}
                shaped = _BLOCK_DELTA.fit(body, rest)
                self._block_delta(shaped)
                if rest:
                    self._rest_of_delta(shaped.index, self.blocks.admit(rest))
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
            elif name == "chunk" and not self.reply.started:
                raise ProtocolError("this is an InvokeModel stream; read it with the API 'invoke'")
            elif name != "p":
                raise_if_exception(name, body)
                self.reply.keep(API, self.blocks.admit({name: body}))

    def add_response(self, response: Any) -> None:
        rest = self.plain_event(response)
        rest.pop("ResponseMetadata", None)  # boto3's notes on the HTTP exchange.
        self.blocks.admit(rest)
        if "output" not in rest and "message" in rest:
            raise ProtocolError(f"the response has no output; it says {excerpt(rest['message'])}")
        output = take(rest, "output", dict)
        message = take(output, "message", dict)
        content = take(message, "content", list)
        self._message_start(message)
        for index, block in enumerate(content):
            self.blocks.start(index, read_block(block))
        self._message_stop({"stopReason": rest.pop("stopReason", None)}, True)
        self._metadata({**rest, "output": output or None})

    def _admit_body(self, body: object, name: str) -> dict[str, Any]:
        fields = as_object(self.blocks.admit(body), name)
        fields.pop("p", None)
        return fields

    def _message_start(self, body: dict[str, Any]) -> None:
        self.reply.start()
        self.reply.role = take_role(body, "assistant")
        self.reply.annotate(API, body)

    def _block_start(self, body: dict[str, Any]) -> None:
        index = as_count(body.pop(_INDEX, None), _INDEX)
        start = take_optional(body, "start", dict)
        if start:
            self.blocks.start(index, read_block(start))
        if body:
            self.reply.keep_at(index, API, body)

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
        for kind, value in rest.pop("delta", {}).items():
            if kind == "citation":
                self.blocks.item(index, Text, read_citation(value))
            elif kind == "toolResult":
                for item in take({kind: value}, kind, list):
                    self.blocks.item(index, ToolResult, read_result_block(item))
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
        if not self.blocks.keep(index, API, {"delta": delta}):
            self.blocks.start(index, Native(API, delta))

    def _block_stop(self, body: dict[str, Any]) -> None:
        index = as_count(body.get(_INDEX), _INDEX)
        if not self.blocks.has_seen(index) and not self.reply.stopped:
            # Text has no start event, so an empty text block is a stop and nothing else.
            self.blocks.start(index, Text(""))
        if len(body) > 1 and (rest := without(body, (_INDEX, "p"))):
            self.reply.keep_at(index, API, self.blocks.admit(rest))
        self.blocks.stop(index)

    def _message_stop(self, body: dict[str, Any], whole: bool) -> None:
        if not self.reply.started:
            raise ProtocolError("the stream has no messageStart, so its beginning is missing")
        reason = take_optional(body, "stopReason", str)
        self.reply.stop(reason, reason not in _UNTRUSTED, reason in _OUT_OF_TOKENS, whole)
        self.reply.annotate(API, body)

    def _metadata(self, body: dict[str, Any]) -> None:
        usage = take_optional(body, "usage", dict)
        if usage is not None:
            self.reply.usage = Usage(
                _take_tokens(usage, "inputTokens", "inputTokenCount"),
                _take_tokens(usage, "outputTokens", "outputTokenCount"),
                _take_tokens(usage, "cacheReadInputTokens", "cacheReadInputTokenCount"),
                _take_tokens(usage, "cacheWriteInputTokens", "cacheWriteInputTokenCount"),
            )
            body["usage"] = usage or None
        if "trace" in body:
            router = if_kind((if_kind(body["trace"], dict) or {}).get("promptRouter"), dict) or {}
            if type(router.get("invokedModelId")) is str:
                self.name_model(router["invokedModelId"], True)
        self.reply.annotate(API, body)


def _take_tokens(usage: dict[str, Any], name: str, nova_name: str) -> int:
    count = usage.pop(name, None)
    if count is None:
        count = usage.pop(nova_name, None)
    return 0 if count is None else as_count(count, name)
