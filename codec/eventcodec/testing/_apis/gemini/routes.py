"""generateContent over HTTP."""

from __future__ import annotations

import re
from urllib.parse import parse_qs, unquote

from eventcodec._apis.envelopes import json_bytes
from eventcodec.testing._addresses import read_address
from eventcodec.testing._apis.base import JSON_HEADERS, Failure, Response, Route
from eventcodec.testing._fields import JsonObject
from eventcodec.testing._script import RecordedRequest

_PATH = re.compile(r".*/(?:models|tunedModels|endpoints)/([^/]+):(g|streamG)enerateContent")
_VERTEX = re.compile("/(projects|publishers)/")
_STATUSES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    408: "DEADLINE_EXCEEDED",
    429: "RESOURCE_EXHAUSTED",
    499: "CANCELLED",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}


def route(path: str, body: JsonObject) -> Route | None:
    if (match := _PATH.fullmatch(path)) is None:
        return None
    return Route(unquote(match[1]), match[2] != "g", "vertex" if _VERTEX.search(path) else "google")


def unwrap(request: RecordedRequest) -> JsonObject:
    return {**request.body, "apiVersion": read_address(request.path).path.split("/")[1]}


def error_response(error: Failure) -> Response:
    return Response(error.status, JSON_HEADERS, error_body(error))


def error_body(error: Failure) -> bytes:
    usual = "INVALID_ARGUMENT" if error.status < 500 else "INTERNAL"
    status = error.code or _STATUSES.get(error.status, usual)
    detail = {"code": error.status, "message": error.message, "status": status}
    return json_bytes({"error": detail})


def reframe(request: RecordedRequest, stream: Response, is_cut: bool) -> Response:
    """Without `alt=sse`, the events are the elements of one JSON array."""
    query = parse_qs(request.path.partition("?")[2])
    if "sse" in query.get("alt", []) + query.get("$alt", []) or isinstance(stream.body, bytes):
        return stream
    chunks = [
        (b",\r\n" if number else b"[") + event.removeprefix(b"data:").strip()
        for number, event in enumerate(stream.body)
    ]
    return stream._replace(headers=JSON_HEADERS, body=chunks if is_cut else [*chunks, b"]"])
