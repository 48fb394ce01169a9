"""Streaming a request through the caller's own SDK client."""

from __future__ import annotations

import sys
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import cache
from importlib import import_module
from typing import Any

from eventcodec._apis.request_format import JsonObject
from eventcodec._history.request import Request
from eventcodec._streaming.stream import AsyncMessageStream, MessageStream, astream, stream
from eventcodec.errors import ArgumentError, excerpt
from eventcodec.integrations._call import Call

Adapter = Callable[[Any, Request, JsonObject], Call]

# For each SDK: the module and name of its clients' base class, and the module with its `prepare`.
_SDKS = (
    ("botocore.client", "BaseClient", "boto._send"),
    ("anthropic._base_client", "BaseClient", "_anthropic"),
    ("openai._base_client", "BaseClient", "_openai"),
    ("google.genai.client", "Client", "_genai"),
    ("google.genai.client", "AsyncClient", "_genai"),
)


def send(client: object, request: Request, /, **fields: Any) -> MessageStream:
    """Send a request through an SDK's client, and give what `stream` gives.

    `fields` are in the SDK's spelling, as for `Request.params`. Credentials, signing, retries,
    timeouts and HTTP errors are the client's own. Use the result in a `with` statement.
    """
    call = _prepare(client, request, fields, asynchronous=False)
    source = call.source_in(call.start())
    return stream(source, request.api, call.model, vendor=request.vendor, server=call.server)


def asend(
    client: object, request: Request, /, **fields: Any
) -> AbstractAsyncContextManager[AsyncMessageStream]:
    """`send`, for an asynchronous client. Entering it with `async with` sends the request."""
    return _reply_to(_prepare(client, request, fields, asynchronous=True), request)


@asynccontextmanager
async def _reply_to(call: Call, request: Request) -> AsyncIterator[AsyncMessageStream]:
    source = call.source_in(await call.start())
    reply = astream(source, request.api, call.model, vendor=request.vendor, server=call.server)
    async with reply:
        yield reply


def _prepare(client: object, request: Request, fields: JsonObject, asynchronous: bool) -> Call:
    adapter = _adapter_for(client)
    if hasattr(client, "__aenter__") != asynchronous:
        kind, other = ("synchronous", "send") if asynchronous else ("asynchronous", "asend")
        raise ArgumentError(
            f"the client is {kind}; use {other}()" + ", or pass client.aio" * hasattr(client, "aio")
        )
    if not isinstance(request, Request):
        raise ArgumentError(f"the request must be one that replay() gives, not {excerpt(request)}")
    return adapter(client, request, fields)


def _adapter_for(client: object) -> Adapter:
    for module, base, adapter in _SDKS:
        # An SDK that has not been imported has no clients.
        if isinstance(client, getattr(sys.modules.get(module), base, ())):
            return _load(adapter)
    raise ArgumentError(
        "a client is one of boto3's, Anthropic's, OpenAI's or google-genai's, or one of "
        f"aiobotocore's inside its `async with`, not {excerpt(client)}"
    )


@cache
def _load(module: str) -> Adapter:
    adapter: Adapter = import_module(f"eventcodec.integrations.{module}").prepare
    return adapter
