"""The APIs, by name."""

from __future__ import annotations

from eventcodec.apis.anthropic.api import ANTHROPIC
from eventcodec.apis.base import Api
from eventcodec.apis.converse.api import CONVERSE
from eventcodec.apis.invoke.api import INVOKE
from eventcodec.errors import ArgumentError, excerpt

APIS = {api.name: api for api in (CONVERSE, ANTHROPIC, INVOKE)}


def find_api(name: str) -> Api:
    api = APIS.get(name) if isinstance(name, str) else None
    if api is None:
        raise ArgumentError(f"unknown API {excerpt(name)}; use one of {', '.join(APIS)}")
    return api
