"""`send` for the clients of OpenAI's SDK, whichever server they are pointed at."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from httpx2 import AsyncByteStream, RequestError, Response, SyncByteStream, TimeoutException
from httpx2 import Request as HttpRequest
from openai import (
    APIConnectionError,
    APITimeoutError,
    AsyncAzureOpenAI,
    AsyncOpenAI,
    AsyncStream,
    AzureOpenAI,
    OpenAI,
    Stream,
    omit,
)
from openai.resources.chat.completions import Completions
from openai.resources.responses import Responses

from eventcodec._apis.request_format import JsonObject
from eventcodec._history.request import Request
from eventcodec._servers import server_at
from eventcodec.integrations._call import Call, check_api, model_for, server_for
from eventcodec.integrations._posting import is_given, passes_body_on, post_encoded, streaming

_COUNT_UNASKED = ("mistral", "databricks")  # They send usage anyway, and may refuse the option.


def prepare(client: Any, request: Request, fields: JsonObject) -> Call:
    check_api(request, "responses", "chat")
    model = model_for(request, fields, "model")
    is_azure = isinstance(client, AzureOpenAI | AsyncAzureOpenAI)
    server = server_for(request, "azure" if is_azure else server_at(client.base_url.host))
    fields, is_chat = streaming(fields), request.api == "chat"
    options = fields.get("stream_options", {})
    if options is None:  # The caller's way to have none, for a server that refuses the field.
        del fields["stream_options"]
    elif is_chat and server not in _COUNT_UNASKED and is_given(options):
        fields["stream_options"] = {"include_usage": True, **options}
    start = None
    if passes_body_on(client.__class__, OpenAI, AsyncOpenAI):
        resource, key = (Completions, "messages") if is_chat else (Responses, "input")
        stand_ins = {"model": omit, key: omit}  # The SDK would check any others against its types.
        start = post_encoded(client, resource, request, stand_ins, fields, {})
    if start is None:
        calls = client.chat.completions if is_chat else client.responses
        start = partial(calls.create, **request.params(**fields))
    return Call(model, start, _source_in, server)


def _source_in(result: Any) -> object:
    """We read the bytes, so the SDK has no chance to raise its own error for a lost connection."""
    response = result.response if type(result) in (Stream, AsyncStream) else result
    if type(response) is Response and not response.is_closed:
        response.stream = _Body(response.stream, response.request)
    return response


class _Body(SyncByteStream, AsyncByteStream):
    def __init__(self, stream: Any, request: HttpRequest) -> None:
        self._stream, self._request = stream, request

    def __iter__(self) -> Iterator[bytes]:
        with self._as_the_sdk_raises():
            yield from self._stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with self._as_the_sdk_raises():
            async for chunk in self._stream:
                yield chunk

    def close(self) -> None:
        self._stream.close()

    async def aclose(self) -> None:
        await self._stream.aclose()

    @contextmanager
    def _as_the_sdk_raises(self) -> Iterator[None]:
        try:
            yield
        except TimeoutException as error:
            raise APITimeoutError(self._request) from error
        except RequestError as error:
            raise APIConnectionError(request=self._request) from error
