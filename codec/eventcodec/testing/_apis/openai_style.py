"""What OpenAI's two APIs have in common: their paths, their errors and their way with words."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from urllib.parse import unquote

from eventcodec._apis.envelopes import json_bytes
from eventcodec.testing._apis.base import JSON_HEADERS, Failure, Response, Route
from eventcodec.testing._fields import (
    JsonObject,
    Rejection,
    WrongType,
    bracketed,
    member,
    present,
    subschemas,
)
from eventcodec.testing._script import RecordedRequest

ROOT = "/openai/"

_AZURE = re.compile(r"/openai(?:/deployments/([^/]+))?")
_TOOL_NAME = "^[a-zA-Z0-9_-]+$"
_LONGEST_CALL_ID = 64
_TYPE_NAMES: dict[type, str] = {
    str: "a string",
    list: "an array",
    dict: "an object",
    bool: "a boolean",
    int: "an integer",
    float: "a decimal",
}
_ERROR_CODES = {401: "invalid_api_key", 429: "rate_limit_exceeded"}
_STATUS_PHRASES = {status.value: status.phrase for status in HTTPStatus}


def route(endpoint: str, path: str, body: JsonObject) -> Route | None:
    """Each server puts a prefix of its own before an endpoint, so any prefix passes."""
    if not path.endswith(endpoint):
        return None
    prefix = path.removesuffix(endpoint)
    model, streaming = str(body.get("model", "")), body.get("stream") is True
    if azure := _AZURE.fullmatch(prefix):
        return Route(unquote(azure[1] or "") or model, streaming, "azure")
    return Route(model, streaming, "vertex" if prefix.endswith("/endpoints/openapi") else None)


def unwrap(request: RecordedRequest) -> JsonObject:
    if not request.model:
        raise missing("model")
    return request.body


def error_response(error: Failure) -> Response:
    return Response(error.status, JSON_HEADERS, json_bytes(_error_body(error)))


def _error_body(error: Failure) -> JsonObject:
    kind = "invalid_request_error" if error.status < 500 else "server_error"
    code = error.code or _ERROR_CODES.get(error.status)
    detail = {"message": error.message, "type": kind, "param": error.param, "code": code}
    numbered = {"message": error.message, "code": error.status}
    match error.server:
        case "deepseek":
            return {"error": {**detail, "param": None, "code": kind}}
        case "groq":
            return {"error": present(**detail)}
        case "cerebras":
            return detail
        case "mistral":
            kind = "invalid_request_invalid_args" if code == "3051" else kind
            return {"object": "error", **detail, "type": kind}
        case "baseten":
            return {"error": {**numbered, "type": _STATUS_PHRASES.get(error.status, kind)}}
        case "llamacpp" | "perplexity":
            return {"error": {**numbered, "type": error.code or kind}}
        case "openrouter" if error.is_rejection:
            metadata = {"raw": json_bytes({"error": detail}).decode()}
            return {
                "error": {**numbered, "message": "Provider returned error", "metadata": metadata}
            }
        case "openrouter":
            return {"error": numbered}
    return {"error": detail}


def fault(path: str, code: str | None, message: str) -> Rejection:
    """A rejection of the field at `path`, which takes the place of the first `{}` in `message`."""
    param = bracketed(path)
    return Rejection(message.replace("{}", param, 1), code, param)


def missing(path: str) -> Rejection:
    return fault(path, "missing_required_parameter", "Missing required parameter: '{}'.")


def empty_array(path: str) -> Rejection:
    return fault(
        path,
        "empty_array",
        "Invalid '{}': empty array. Expected an array with minimum length 1, but got an empty "
        "array instead.",
    )


def invalid_value(path: str, value: str, allowed: Collection[str]) -> Rejection:
    *others, last = map(repr, allowed)
    choices = f"{', '.join(others)}{',' * (len(others) > 1)} and {last}"
    message = f"Invalid value: '{value}'. Supported values are: {choices}."
    return Rejection(message, "invalid_value", bracketed(path))


def choice(owner: JsonObject, name: str, allowed: Collection[str], path: str) -> str:
    value = member(owner, name, str, path)
    if value not in allowed:
        raise invalid_value(f"{path}.{name}", value, allowed)
    return value


@contextmanager
def own_words() -> Iterator[None]:
    try:
        yield
    except WrongType as wrong:
        if wrong.value is None:
            raise missing(wrong.path) from None
        expected, got = _TYPE_NAMES[wrong.kind], _TYPE_NAMES.get(type(wrong.value), "another type")
        message = f"Invalid type for '{{}}': expected {expected}, but got {got} instead."
        raise fault(wrong.path, "invalid_type", message) from None


def call_id_faults(call_id: str, path: str) -> Iterator[Rejection]:
    if len(call_id) > _LONGEST_CALL_ID:
        yield fault(
            path,
            "string_above_max_length",
            "Invalid '{}': string too long. Expected a string with maximum length "
            f"{_LONGEST_CALL_ID}, but got a string with length {len(call_id)} instead.",
        )


def name_faults(name: str, path: str) -> Iterator[Rejection]:
    if not re.fullmatch(_TOOL_NAME, name):
        yield fault(
            f"{path}.name",
            "invalid_value",
            "Invalid '{}': string does not match pattern. Expected a string that matches the "
            f"pattern '{_TOOL_NAME}'.",
        )


def function_faults(function: JsonObject, path: str) -> Iterator[Rejection]:
    yield from name_faults(function["name"], path)
    if function.get("strict") is not True:
        return
    for keys, schema in subschemas(function.get("parameters")):
        if reason := _why_not_strict(schema):
            yield Rejection(
                f"Invalid schema for function '{function['name']}': In context={keys}, {reason}",
                "invalid_function_parameters",
                bracketed(f"{path}.parameters"),
            )


def _why_not_strict(schema: JsonObject) -> str | None:
    if schema.get("type") != "object":
        return None
    if schema.get("additionalProperties") is not False:
        return "'additionalProperties' is required to be supplied and to be false."
    properties, required = schema.get("properties"), schema.get("required")
    listed = set(map(str, required)) if isinstance(required, list) else set()
    for name in properties if isinstance(properties, dict) else ():
        if name not in listed:
            return (
                "'required' is required to be supplied and to be an array including every key in "
                f"properties. Missing '{name}'."
            )
    return None
