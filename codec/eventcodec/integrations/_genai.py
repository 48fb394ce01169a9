"""`send` for the clients of google-genai.

Its public methods rebuild every part as a model, both ways, and drop the parts that they do not
know. So the SDK writes the request around a stand-in, and its HTTP layer sends the real contents.
"""

from __future__ import annotations

from functools import partial
from operator import attrgetter
from typing import Any, NoReturn

from google.genai.models import Models

from eventcodec._apis.gemini.request_out import FORMAT
from eventcodec._apis.members import without
from eventcodec._apis.request_format import JsonObject, body_with_messages
from eventcodec._history.request import Request
from eventcodec._repairs.surrogates import well_formed
from eventcodec.integrations._call import Call, check_api, model_for, server_for


def prepare(client: Any, request: Request, fields: JsonObject) -> Call:
    check_api(request, "gemini")
    model, http = model_for(request, fields, "model"), client._api_client
    own = "vertex" if http.vertexai else "google"
    # Any other name is a gateway's, which a client of either kind may be pointed at.
    server = server_for(request, own if request.server in (None, "google", "vertex") else None)
    is_async, written = hasattr(client, "__aenter__"), request._written()
    params = FORMAT.params(written._replace(messages=lambda: ["."]), well_formed(fields))
    method, path, body, options = _rehearse(http, params)
    built = http._build_request(method, path, without(body, ("contents",)), options)
    # On Vertex the synchronous client takes no bytes. Anywhere, `extra_body` may replace a member.
    if (http.vertexai and not is_async) or "contents" in built.data:
        built.data = {"contents": request.messages} | built.data
    else:
        built.data = body_with_messages(written, built.data)
    post = http._async_request if is_async else http._request
    return Call(model, partial(post, built, options, True), attrgetter("response_stream"), server)


def _rehearse(http: object, params: JsonObject) -> tuple[Any, ...]:
    """What the SDK would hand to its HTTP layer."""
    try:
        next(Models(_Recorder(http))._generate_content_stream(**params))  # type: ignore[arg-type]
    except _Recorded as recorded:
        return recorded.args
    raise AssertionError("google-genai made no request")


class _Recorded(Exception):
    pass


class _Recorder:
    """Stands in for the HTTP layer."""

    def __init__(self, http: object) -> None:
        self._http = http

    def __getattr__(self, name: str) -> Any:
        return getattr(self._http, name)

    def request_streamed(self, *arguments: object) -> NoReturn:
        raise _Recorded(*arguments)
