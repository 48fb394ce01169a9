"""Files that record calls: HAR files, VCR cassettes and Bedrock's invocation logs."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import partial
from typing import Any
from urllib.parse import quote

from eventcodec._framing.aws_errors import aws_error
from eventcodec._jsontext import write_json
from eventcodec.cli._saved.body import Body, Exchange
from eventcodec.cli._saved.wrappers import decode_base64, peel
from eventcodec.cli._status import InputError
from eventcodec.errors import excerpt

_LOG_SCHEMA = "ModelInvocationLog"


def exchanges_in(value: Any) -> list[Exchange] | None:
    """The calls that a JSON or YAML value records, or `None` if it is no archive."""
    match value:
        case {"log": {"entries": list(entries)}}:
            return [_from_har(entry) for entry in _posts(entries)]
        case {"interactions": list(entries)} | {"http_interactions": list(entries)}:
            return [_from_cassette(entry) for entry in _posts(entries)]
        case {"schemaType": schema} if schema == _LOG_SCHEMA:
            return [_from_log(value)]
        case {"status": status, "body": body} if _status(status):
            request = partial(_load, value.get("request"), "request")
            return [Exchange(request, partial(_load, body, "reply"), status=status)]
    return None


def log_messages_in(value: Any) -> list[Any] | None:
    """What CloudWatch has wrapped, as its API, a subscription or a query's export gives it."""
    match value:
        case {"logEvents": list(events)} | {
            "events": [{"message": _, "timestamp": _}, *_] as events
        }:
            return [_at(event, "message") for event in events]
        case {"results": [[{"field": _}, *_], *_] as rows}:
            cells = [cell for row in rows if type(row) is list for cell in row]
            return [_at(cell, "value") for cell in cells if _at(cell, "field") == "@message"]
        case {"@message": message} | {"awslogs": {"data": message}}:
            return [message]
        case {"message": str(message), "timestamp": _} if _LOG_SCHEMA in message:
            return [message]
    return None


def without_log_prefixes(data: bytes) -> bytes | None:
    """The records of a log whose lines begin with a time, as CloudWatch's exports do."""
    if not re.match(rb"\d{4}-\d\d-\d\dT", data) or _LOG_SCHEMA.encode() not in data:
        return None
    return re.sub(rb"(?m)^\d{4}-\d\d-\d\dT[^{\n]*", b"", data)


def as_data(saved: Any) -> bytes:
    """A body that an archive holds as bytes, as text or already parsed."""
    if isinstance(saved, bytes):
        return saved
    return (saved if isinstance(saved, str) else write_json(saved)).encode(errors="surrogatepass")


def _at(value: Any, *names: str) -> Any:
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _posts(entries: list[Any]) -> list[Any]:
    """Every model is called by POST. The rest is a browser's pages and preflights."""
    return [each for each in entries if _text(_at(each, "request", "method")).upper() == "POST"]


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _status(*candidates: Any) -> int | None:
    return next((each for each in candidates if type(each) is int and 100 <= each < 600), None)


def _headers(pairs: Iterable[tuple[Any, Any]]) -> dict[str, str]:
    return {
        _text(name).lower(): _text(value[0] if type(value) is list and value else value)
        for name, value in pairs
    }


def _load(saved: Any, side: str, is_base64: bool = False) -> Body:
    if not saved:
        raise InputError(f"the body of the {side} was not saved")
    return peel(Body(decode_base64(as_data(saved)) if is_base64 else as_data(saved)))


def _from_har(entry: dict[str, Any]) -> Exchange:
    def load(content: Any, side: str) -> Body:
        return _load(_at(content, "text"), side, _at(content, "encoding") == "base64")

    listed = _at(entry, "response", "headers")
    headers = listed if type(listed) is list else []
    return Exchange(
        partial(load, _at(entry, "request", "postData"), "request"),
        partial(load, _at(entry, "response", "content"), "reply"),
        _text(_at(entry, "request", "url")),
        _status(_at(entry, "response", "status")),
        _headers((_at(each, "name"), _at(each, "value")) for each in headers),
        _text(entry.get("startedDateTime")),
    )


def _from_cassette(entry: dict[str, Any]) -> Exchange:
    request, response = entry["request"], entry.get("response")
    headers = _at(response, "headers")
    return Exchange(
        partial(_cassette_body, request, "request"),
        partial(_cassette_body, response, "reply"),
        _text(request.get("uri") or request.get("url")),
        _status(
            _at(response, "status", "code"), _at(response, "status_code"), _at(response, "code")
        ),
        _headers(headers.items() if type(headers) is dict else ()),
        _text(entry.get("recorded_at")),
    )


def _cassette_body(message: Any, side: str) -> Body:
    """Python's, Ruby's and Go's recorders each have their own place for it."""
    match message:
        case {"body": {"base64_string": saved}}:
            return _load(saved, side, is_base64=True)
        case (
            {"parsed_body": saved}
            | {"body": {"string": saved} | {"state": [saved, *_]}}
            | {"body": saved}
            | {"content": saved}
        ):
            return _load(saved, side)
    return _load(None, side)


def _from_log(record: dict[str, Any]) -> Exchange:
    def load(part: str, side: str) -> Body:
        saved = _at(record, part, f"{part}BodyJson")
        if not saved and (path := _at(record, part, f"{part}BodyS3Path")):
            raise InputError(f"the log keeps the {side} apart; download and read {excerpt(path)}")
        if not saved and part == "output" and (code := _text(record.get("errorCode"))):
            raise aws_error(code, {"message": "the log does not keep the error's text"})
        return _load(saved, side)

    model = quote(as_data(_text(record.get("modelId"))), safe=":")
    return Exchange(
        partial(load, "input", "request"),
        partial(load, "output", "reply"),
        f"/model/{model}/{_text(record.get('operation'))}",
        label=_text(record.get("timestamp")),
    )
