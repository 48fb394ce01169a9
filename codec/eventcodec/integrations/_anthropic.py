"""`send` for the clients of Anthropic's SDK."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, lru_cache, partial
from inspect import signature, unwrap
from typing import Any

from anthropic import Anthropic, AsyncAnthropic, AsyncStream, NotGiven, Omit, Stream
from anthropic.resources.messages import Messages
from httpx2 import Response

from eventcodec._apis.anthropic.request_in import SAMPLING
from eventcodec._apis.members import without
from eventcodec._apis.request_format import JsonObject, merged
from eventcodec._history.request import Request
from eventcodec.errors import ArgumentError
from eventcodec.integrations._call import Call, check_api, model_for
from eventcodec.limits import DEPTH_CEILING

_STABLE_FIELDS = frozenset({*signature(Messages.create).parameters, *SAMPLING})
_METHODS_THAT_SEE_THE_BODY = ("post", "request", "_prepare_options", "_build_request")
# The last is a keyword of `Request.json`, and so cannot be one of its fields.
_OWN_MEMBERS = frozenset({"model", "messages", "system", "invoke"})
_SCALARS = frozenset({str, int, float, bool, type(None)})


def prepare(client: Any, request: Request, fields: JsonObject) -> Call:
    check_api(request, "anthropic")
    model = model_for(request, fields, "model")
    max_tokens = request.settings.get("max_tokens", fields.get("max_tokens"))
    if max_tokens is None or not _is_given(max_tokens):
        raise ArgumentError("Anthropic's API needs max_tokens; give it to replay or to send")
    if fields.get("stream", True) is not True:
        raise ArgumentError("send always streams, so stream cannot be turned off")
    fields = {**fields, "stream": True}
    is_beta = not fields.keys() <= _STABLE_FIELDS
    is_traced = _is_traced(client)
    takes_bytes = _passes_body_on(client.__class__) and not client.middleware and not is_traced
    start = _post_encoded(client, request, model, fields, is_beta) if takes_bytes else None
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


@lru_cache(maxsize=32)
def _passes_body_on(kind: type) -> bool:
    """The cloud clients rewrite the body as a dict, and so may any subclass with these methods."""
    return any(
        issubclass(kind, plain)
        and all(getattr(kind, name) is getattr(plain, name) for name in _METHODS_THAT_SEE_THE_BODY)
        for plain in (Anthropic, AsyncAnthropic)
    )


def _post_encoded(
    client: Any, request: Request, model: str, fields: JsonObject, is_beta: bool
) -> Callable[[], Any] | None:
    """The call with our own bytes, or `None` if only the SDK can write these fields."""
    stand_ins = {"model": model, "messages": (), "max_tokens": 1}
    path, body, options = _rehearsal(is_beta)(**stand_ins | without(fields, SAMPLING))
    members = {name: body[name] for name in fields if name in body and _is_given(body[name])}
    sampling = {name: fields[name] for name in SAMPLING if fields.get(name) is not None}
    extra = merged(options.pop("extra_json", {}), sampling)
    # The SDK lets `extra_body` replace a member, which `Request.json` refuses to do.
    if any(name in _OWN_MEMBERS or name in request.settings for name in extra):
        return None
    members |= extra
    if not _is_plain(members, DEPTH_CEILING):
        return None
    content = request.json(**members)
    return partial(
        client.post, path, content=content, options=options, cast_to=Response, stream=True
    )


@cache
def _rehearsal(is_beta: bool) -> Callable[..., tuple[str, JsonObject, JsonObject]]:
    """The SDK's `create`, made to give back what it would post.

    So the SDK itself says which arguments exist, and which become headers or parts of the URL.
    """
    resource: Any = Messages
    if is_beta:
        from anthropic.resources.beta.messages import Messages as BetaMessages  # Slow to import.

        resource = BetaMessages
    # Unwrapped, so that instrumentation does not report a call that was never made.
    return partial(unwrap(resource.create), resource(_Recorder()))


class _Recorder:
    """Stands in for a client."""

    get = patch = put = delete = get_api_list = None

    def post(
        self, path: str, *, body: JsonObject, options: JsonObject, **_: object
    ) -> tuple[str, JsonObject, JsonObject]:
        return path, body, options


def _is_given(value: object) -> bool:
    return not isinstance(value, Omit | NotGiven)


def _is_plain(value: Any, depth: int) -> bool:
    """Whether it is JSON as it stands. The SDK also takes models, iterators, dates and files."""
    if type(value) is dict and all(type(key) is str for key in value):
        value = value.values()
    elif type(value) not in (list, tuple):
        return type(value) in _SCALARS
    return depth > 0 and all(_is_plain(item, depth - 1) for item in value)
