"""InvokeModel over HTTP."""

from __future__ import annotations

import re
from urllib.parse import unquote

from eventcodec.testing._apis.base import Route
from eventcodec.testing._apis.converse import routes as bedrock
from eventcodec.testing._fields import JsonObject, Rejection, member
from eventcodec.testing._models import Model
from eventcodec.testing._script import RecordedRequest

STREAM_HEADERS = {**bedrock.STREAM_HEADERS, "X-Amzn-Bedrock-Content-Type": "application/json"}

_PATH = re.compile(r"/model/(.+)/invoke(-with-response-stream)?")


def route(path: str, body: JsonObject) -> Route | None:
    match = _PATH.fullmatch(path)
    return Route(unquote(match[1]), bool(match[2])) if match else None


def unwrap(request: RecordedRequest) -> JsonObject:
    model = Model(request.model)
    if not (model.is_nova or model.is_gpt):
        member(request.body, "max_tokens", int)
        member(request.body, "anthropic_version", str)
        for name in ("model", "stream"):
            if name in request.body:
                raise Rejection(f"{name}: Extra inputs are not permitted")
    return request.body
