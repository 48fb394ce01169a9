"""Posting our own bytes through Anthropic's or OpenAI's SDK, which are built alike."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, lru_cache, partial
from inspect import unwrap
from typing import Any

from httpx2 import Response

from eventcodec._apis.registry import find_api
from eventcodec._apis.request_format import JsonObject, merged
from eventcodec._history.request import Request
from eventcodec.errors import ArgumentError
from eventcodec.limits import DEPTH_CEILING

_METHODS_THAT_SEE_THE_BODY = ("post", "request", "_prepare_options", "_build_request")
# The last is a keyword of `Request.json`, and so cannot be one of its fields.
_OWN_MEMBERS = frozenset({"model", "system", "instructions", "invoke"})
_SCALARS = frozenset({str, int, float, bool, type(None)})


def streaming(fields: JsonObject) -> JsonObject:
    if fields.get("stream", True) is not True:
        raise ArgumentError("send always streams, so stream cannot be turned off")
    return {**fields, "stream": True}


def is_given(value: object) -> bool:
    return type(value).__name__ not in ("Omit", "NotGiven")


@lru_cache(maxsize=32)
def passes_body_on(kind: type, *plain_kinds: type) -> bool:
    """The cloud clients rewrite the body as a dict, and so may any subclass with these methods."""
    return any(
        issubclass(kind, plain)
        and all(getattr(kind, name) is getattr(plain, name) for name in _METHODS_THAT_SEE_THE_BODY)
        for plain in plain_kinds
    )


def post_encoded(
    client: Any,
    resource: type,
    request: Request,
    stand_ins: JsonObject,
    fields: JsonObject,
    further: JsonObject,
) -> Callable[[], Any] | None:
    """The call with our own bytes, or `None` if only the SDK can write these fields.

    `stand_ins` are for the arguments that the SDK insists on. `further` has the members that it
    has no argument for.
    """
    key = find_api(request.api).messages_key
    path, body, options = _rehearsal(resource)(**stand_ins | fields)
    members = {name: body[name] for name in fields if name in body and is_given(body[name])}
    extra = merged(options.pop("extra_json", {}), further)
    # The SDK lets `extra_body` replace a member, which `Request.json` refuses to do.
    if any(name in _OWN_MEMBERS or name == key or name in request.settings for name in extra):
        return None
    members |= extra
    if not _is_plain(members, DEPTH_CEILING):
        return None
    content = request.json(**members)
    return partial(
        client.post, path, content=content, options=options, cast_to=Response, stream=True
    )


@cache
def _rehearsal(resource: Any) -> Callable[..., tuple[str, JsonObject, JsonObject]]:
    """The SDK's `create`, made to give back what it would post.

    So the SDK itself says which arguments exist, and which become headers or parts of the URL.
    """
    # Unwrapped, so that instrumentation does not report a call that was never made.
    return partial(unwrap(resource.create), resource(_Recorder()))


class _Recorder:
    """Stands in for a client."""

    get = patch = put = delete = get_api_list = None

    def post(
        self, path: str, *, body: JsonObject, options: JsonObject, **_: object
    ) -> tuple[str, JsonObject, JsonObject]:
        return path, body, options


def _is_plain(value: Any, depth: int) -> bool:
    """Whether it is JSON as it stands. The SDK also takes models, iterators, dates and files."""
    if type(value) is dict and all(type(key) is str for key in value):
        value = value.values()
    elif type(value) not in (list, tuple):
        return type(value) in _SCALARS
    return depth > 0 and all(_is_plain(item, depth - 1) for item in value)
