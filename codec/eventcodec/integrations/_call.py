"""What an SDK's adapter gives to `send`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from eventcodec._apis.request_format import JsonObject, with_model
from eventcodec._history.request import Request
from eventcodec._repairs.surrogates import well_formed
from eventcodec.errors import ArgumentError, excerpt


class Call(NamedTuple):
    """A streaming call that is ready to start. Preparing one does no I/O."""

    model: str
    start: Callable[[], Any]
    """Sends the request. For an asynchronous client, its result is awaited."""
    source_in: Callable[[Any], object] = lambda result: result
    """Finds what `stream` should read, in that result."""
    server: str | None = None


def check_api(request: Request, *apis: str) -> None:
    if request.api not in apis:
        taken = " or ".join(map(repr, apis))
        raise ArgumentError(f"this client takes a request for {taken}, not for {request.api!r}")


def server_for(request: Request, known: str | None) -> str | None:
    """Who will answer. A request holds opaque state that only its own server may see."""
    if known is not None and request.server not in (None, known):
        raise ArgumentError(
            f"the request is written for the server {excerpt(request.server)}, but this client "
            f"talks to {known!r}; ask for the request with server={known!r}"
        )
    return known or request.server


def model_for(request: Request, fields: JsonObject, name: str) -> str:
    """The model, which is either the request's or the field of that name."""
    model = with_model(name, request.model, {name: fields[name]} if name in fields else {})[name]
    if not isinstance(model, str):
        raise ArgumentError(f"{name} must be a string, not {excerpt(model)}")
    mended: str = well_formed(model)
    return mended
