"""`send` for the clients of Anthropic's SDK."""

from __future__ import annotations

from functools import partial
from inspect import signature
from typing import Any

from anthropic import Anthropic, AsyncAnthropic, AsyncStream, Stream
from anthropic.resources.messages import Messages

from eventcodec._apis.anthropic.request_in import SAMPLING
from eventcodec._apis.anthropic.request_out import sampling_in
from eventcodec._apis.members import without
from eventcodec._apis.request_format import JsonObject
from eventcodec._history.request import Request
from eventcodec.errors import ArgumentError
from eventcodec.integrations._call import Call, check_api, model_for
from eventcodec.integrations._posting import is_given, passes_body_on, post_encoded, streaming

_STABLE_FIELDS = frozenset({*signature(Messages.create).parameters, *SAMPLING})


def prepare(client: Any, request: Request, fields: JsonObject) -> Call:
    check_api(request, "anthropic")
    model = model_for(request, fields, "model")
    max_tokens = request.settings.get("max_tokens", fields.get("max_tokens"))
    if max_tokens is None or not is_given(max_tokens):
        raise ArgumentError("Anthropic's API needs max_tokens; give it to replay or to send")
    fields = streaming(fields)
    is_beta = not fields.keys() <= _STABLE_FIELDS
    is_traced = _is_traced(client)
    start = None
    if passes_body_on(client.__class__, Anthropic, AsyncAnthropic) and not (
        client.middleware or is_traced
    ):
        sampling = sampling_in(fields)
        stand_ins = {"model": model, "messages": (), "max_tokens": 1}
        others = without(fields, SAMPLING)
        start = post_encoded(client, _resource(is_beta), request, stand_ins, others, sampling)
    if start is None:
        messages = client.beta.messages if is_beta else client.messages
        start = partial(messages.create, **request.params(**fields))
    return Call(model, start, partial(_source_in, is_traced))


def _source_in(is_traced: bool, result: Any) -> object:
    """The HTTP response, unless a span or a wrapper of the caller's is watching the events."""
    return result.response if type(result) in (Stream, AsyncStream) and not is_traced else result


def _is_traced(client: Any) -> bool:
    """Whether the client records spans, which it fills from the body and from the events."""
    tracer = getattr(client, "_tracer", None)
    behind_proxy = getattr(tracer, "_tracer", tracer)
    return tracer is not None and type(behind_proxy).__name__ != "NoOpTracer"


def _resource(is_beta: bool) -> type:
    if not is_beta:
        return Messages
    from anthropic.resources.beta.messages import Messages as BetaMessages  # Slow to import.

    return BetaMessages
