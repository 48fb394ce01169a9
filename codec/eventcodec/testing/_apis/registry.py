"""The APIs that the fake service speaks."""

from __future__ import annotations

from eventcodec.errors import ArgumentError, excerpt
from eventcodec.testing._apis import anthropic, converse, invoke
from eventcodec.testing._apis.base import FakeApi
from eventcodec.testing._apis.converse.routes import boto3_client as boto3_client

APIS = (
    converse.API,
    anthropic.API,
    invoke.API,
)


def find_api(name: str) -> FakeApi:
    for api in APIS:
        if api.name == name:
            return api
    *others, last = [repr(api.name) for api in APIS]
    raise ArgumentError(f"api must be {', '.join(others)} or {last}, not {excerpt(name)}")


def nearest_api(path: str) -> FakeApi:
    return max([api for api in APIS if path.startswith(api.root)], key=lambda api: len(api.root))
