"""What the URL of a recorded call says about its API, model and server."""

from __future__ import annotations

import re
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from eventcodec._apis.base import Api
from eventcodec._apis.registry import APIS
from eventcodec._servers import server_at

_LONGEST_PATH = 4096
# Servers differ in what precedes these.
_MODEL_AND_OPERATION = re.compile(r"/models?/(.+)[/:]([A-Za-z-]+)$")
_VERSION = re.compile(r"^/v\d\w*")


class Route(NamedTuple):
    api: Api | None = None
    model: str | None = None
    server: str | None = None
    address: str = ""
    """The host and path alone, since the rest of a URL may hold a key or a password."""


def route_of(url: str) -> Route:
    try:
        parts = urlsplit(url)
    except ValueError:
        return Route()
    path = unquote(parts.path[:_LONGEST_PATH]).rstrip("/")
    named = _MODEL_AND_OPERATION.search(path)
    api = next((api for api in APIS.values() if _serves(api, path, named)), None)
    host = parts.hostname
    return Route(api, named[1] if named else None, server_at(host), (host or "") + path)


def _serves(api: Api, path: str, named: re.Match[str] | None) -> bool:
    own = api.stream.path.partition("?")[0]
    _, has_model, operation = own.partition("{model}")
    if not has_model:
        return path.endswith(_VERSION.sub("", own))
    return named is not None and _words(operation) >= _words(named[2]) > set()


def _words(operation: str) -> set[str]:
    """Those that tell one API's operations from another's, in a path or in a log's name for it."""
    return {word.lower() for word in re.findall("[A-Za-z][a-z]*", operation)} - {"model", "stream"}


def likeliest(claims: list[Api], route: Route) -> list[Api]:
    """The APIs that a body's own spelling allows, narrowed by the address that it went to."""
    api = route.api
    return [api] if api and (api in claims or api.wraps_others or not claims) else claims
