"""The Messages API over HTTP."""

from __future__ import annotations

from eventcodec._apis.envelopes import json_bytes
from eventcodec.testing._apis.base import JSON_HEADERS, Failure, Response, Route
from eventcodec.testing._fields import JsonObject, member
from eventcodec.testing._script import RecordedRequest

_PATHS = ("/v1/messages", "/anthropic/v1/messages")
_ERROR_CODES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    408: "timeout_error",
    413: "request_too_large",
    424: "api_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def route(path: str, body: JsonObject) -> Route | None:
    return Route(str(body.get("model", "")), body.get("stream") is True) if path in _PATHS else None


def unwrap(request: RecordedRequest) -> JsonObject:
    member(request.body, "max_tokens", int)
    member(request.body, "model", str)
    return {**request.body, "anthropic_version": request.headers.get("anthropic-version")}


def error_response(error: Failure) -> Response:
    usual = "invalid_request_error" if error.status < 500 else "api_error"
    detail = {"type": error.code or _ERROR_CODES.get(error.status, usual), "message": error.message}
    body = {"type": "error", "error": detail, "request_id": "req_fake"}
    return Response(error.status, JSON_HEADERS, json_bytes(body))
