"""Hands each chunk's event to the mapping that its model speaks, less what Bedrock adds."""

from __future__ import annotations

from typing import Any

from msgspec import to_builtins

from eventcodec.apis.anthropic.errors import is_error
from eventcodec.apis.anthropic.mapping import AnthropicMapping, as_sent, holds_content
from eventcodec.apis.base import Event, Mapping
from eventcodec.apis.converse.mapping import TOKEN_COUNTS, ConverseMapping
from eventcodec.apis.invoke.reader import API, GUARDRAIL
from eventcodec.apis.invoke.wire import unwrap_chunk
from eventcodec.apis.lookalikes import CLAUDE_EVENTS, CONVERSE_EVENTS, resemblance
from eventcodec.apis.members import without
from eventcodec.apis.usage import take_usage
from eventcodec.builder.reply import Reply
from eventcodec.errors import ProtocolError, excerpt
from eventcodec.framing.aws_errors import raise_if_exception

_METRICS = "amazon-bedrock-invocationMetrics"
_ADDITIONS = (_METRICS, GUARDRAIL, "amazon-bedrock-trace")
_CLAUDE_TYPES = (*CLAUDE_EVENTS, "ping", "message")


class InvokeMapping(Mapping):
    def __init__(self, reply: Reply) -> None:
        Mapping.__init__(self, reply)
        self._model: Mapping | None = None
        self._is_claude = False

    def add(self, event: Any) -> None:
        sent = as_sent(event, self)
        if sent is not None and "chunk" in sent and "type" not in sent:
            limits = self.reply.limits
            self.apply(unwrap_chunk(sent, limits.max_depth, limits.max_message_size))
        elif sent is not None:
            self.apply(sent)

    def apply(self, event: Any) -> None:
        if type(event) is not dict:  # One of Claude's deltas, in its shape.
            if self._is_claude and self._model is not None:
                self._model.apply(event)
                return
            event = to_builtins(event)
        for name in _ADDITIONS:
            if name in event:
                event = self._take_additions(event)
                if not event:
                    return
        model = self._model
        if model is None or (self._is_claude and "type" not in event):
            for name, body in event.items():
                raise_if_exception(name, body)
            if model is not None and not (is_error(event) or holds_content(event)):
                self.reply.keep(API, self.blocks.admit(event))
                return
            model = self._choose(event)
        model.apply(event)

    def add_response(self, response: Any) -> None:
        if isinstance(response, dict) and hasattr(response.get("body"), "read"):
            response = response["body"].read()  # This is what boto3's `invoke_model` returns.
        Mapping.add_response(self, response)

    def apply_response(self, response: Event) -> None:
        self._choose(response).apply_response(self._take_additions(response))

    def _choose(self, first: Event) -> Mapping:
        if self._model is None:
            self._is_claude = first.get("type") in _CLAUDE_TYPES or is_error(first)
            if self._is_claude:
                self._model = AnthropicMapping(self.reply)
            elif not first.keys().isdisjoint(CONVERSE_EVENTS) or type(first.get("output")) is dict:
                self._model = ConverseMapping(self.reply)
            else:
                members = ", ".join([str(name) for name in first])
                like = f", like {resembles}" if (resembles := resemblance(first)) else ""
                raise ProtocolError(
                    "only Claude's Messages events and Nova's can become a message, and this "
                    f"stream opens with the members {excerpt(members)}{like}; "
                    "read another model family's events with EventDecoder('invoke')"
                )
        return self._model

    def _take_additions(self, event: Event) -> Event:
        additions = self.blocks.admit({name: event[name] for name in _ADDITIONS if name in event})
        self.reply.annotate(API, additions)
        if additions.get(GUARDRAIL) == "INTERVENED":
            self.reply.filtered = True
        metrics = additions.get(_METRICS)
        usage = self.reply.usage
        if type(metrics) is dict and (usage is None or not usage.context_tokens):
            self.reply.usage = take_usage(dict(metrics), TOKEN_COUNTS, None)
        return without(event, _ADDITIONS)
