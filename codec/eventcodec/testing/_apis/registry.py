"""The APIs that the fake service speaks."""

from __future__ import annotations

from eventcodec.errors import ArgumentError, excerpt
from eventcodec.testing._apis import anthropic, chat, converse, gemini, invoke, responses
from eventcodec.testing._apis.base import FakeApi
from eventcodec.testing._apis.converse.routes import boto3_client as boto3_client

APIS = (
    converse.API,
    anthropic.API,
    invoke.API,
    responses.API,
    chat.API,
    gemini.API,
)


def find_api(name: str) -> FakeApi:
    for api in APIS:
        if api.name == name:
            return api
    *others, last = [repr(api.name) for api in APIS]
    raise ArgumentError(f"api must be {', '.join(others)} or {last}, not {excerpt(name)}")


def nearest_api(path: str) -> FakeApi:
    """The API that serves a path, or else the one whose paths are most like it."""
    served = [api for api in APIS if api.route(path, {})]
    similar = [api for api in APIS if path.startswith(api.root)]
    return max(served or similar or APIS, key=lambda api: len(api.root))
