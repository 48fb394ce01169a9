"""Converse over HTTP, with what all of Bedrock's runtime shares: errors and the boto3 client."""

from __future__ import annotations

import re
from typing import Any
from urllib.parse import unquote

from eventcodec._apis.envelopes import json_bytes
from eventcodec.testing._apis.base import JSON_HEADERS, Failure, Response, Route
from eventcodec.testing._fields import JsonObject

ROOT = "/model/"
STREAM_HEADERS = {"Content-Type": "application/vnd.amazon.eventstream"}

_PATH = re.compile(r"/model/(.+)/converse(-stream)?")
_ERROR_CODES = {
    401: "UnrecognizedClientException",
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    408: "ModelTimeoutException",
    424: "ModelErrorException",
    429: "ThrottlingException",
    503: "ServiceUnavailableException",
    529: "ServiceUnavailableException",
}


def route(path: str, body: JsonObject) -> Route | None:
    match = _PATH.fullmatch(path)
    return Route(unquote(match[1]), bool(match[2])) if match else None


def error_response(error: Failure) -> Response:
    usual = "ValidationException" if error.status < 500 else "InternalServerException"
    code = error.code or _ERROR_CODES.get(error.status, usual)
    headers = {**JSON_HEADERS, "x-amzn-ErrorType": code}
    return Response(error.status, headers, json_bytes({"message": error.message}))


def boto3_client(url: str) -> Any:
    import boto3
    from botocore.config import Config

    # Stating the signature and defaults keeps botocore from using a bearer token that it finds
    # in the environment, or asking a metadata service where it runs.
    config = Config(
        retries={"total_max_attempts": 1},
        proxies={},
        signature_version="v4",
        defaults_mode="legacy",
    )
    session = boto3.Session("dummy", "dummy", region_name="us-east-1")
    return session.client("bedrock-runtime", endpoint_url=url, config=config)
