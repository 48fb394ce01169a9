"""`send` for the clients of google-genai, which has no way to post or read raw bytes."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Generator
from functools import partial
from typing import Any, Self

from eventcodec._apis.request_format import JsonObject
from eventcodec._history.request import Request
from eventcodec.integrations._call import Call, check_api, model_for, server_for


def prepare(client: Any, request: Request, fields: JsonObject) -> Call:
    check_api(request, "gemini")
    model = model_for(request, fields, "model")
    own = "vertex" if client.models.vertexai else "google"
    # Any other name is a gateway's, which a client of either kind may be pointed at.
    server = server_for(request, own if request.server in (None, "google", "vertex") else None)
    params = request.params(**fields)
    # The agent's loop is the caller's.
    params.setdefault("config", {}).setdefault("automatic_function_calling", {"disable": True})
    start = _start_async if hasattr(client, "__aenter__") else _start
    return Call(model, partial(start, client.models, params), server=server)


# The SDK sends nothing until its first chunk is asked for. We ask at once, so that an HTTP error is
# raised by `send`, as it is for any other client.


def _start(models: Any, params: JsonObject) -> _Chunks:
    chunks = models.generate_content_stream(**params)
    return _Chunks(chunks, next(chunks, None))


async def _start_async(models: Any, params: JsonObject) -> _AsyncChunks:
    chunks = await models.generate_content_stream(**params)
    return _AsyncChunks(chunks, await anext(chunks, None))


class _Chunks:
    def __init__(self, rest: Generator[object], first: object) -> None:
        self._rest, self._first = rest, first

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> object:
        first, self._first = self._first, None
        return next(self._rest) if first is None else first

    def close(self) -> None:
        if not self._rest.gi_running:  # type: ignore[attr-defined]
            self._rest.close()


class _AsyncChunks:
    def __init__(self, rest: AsyncGenerator[object], first: object) -> None:
        self._rest, self._first = rest, first

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> object:
        first, self._first = self._first, None
        return await anext(self._rest) if first is None else first

    async def aclose(self) -> None:
        if not self._rest.ag_running:  # type: ignore[attr-defined]
            await self._rest.aclose()
