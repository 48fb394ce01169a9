"""The fake service without its socket: an HTTP request in, an HTTP response out."""

from __future__ import annotations

import re
from base64 import b64encode
from collections import deque
from collections.abc import Iterable
from dataclasses import replace as replace_fields
from hashlib import sha384
from threading import Lock
from typing import Any, NamedTuple
from urllib.parse import unquote

from msgspec.structs import replace

from eventcodec.apis.registry import ApiName
from eventcodec.errors import ArgumentError, EventCodecError, StreamError
from eventcodec.history.exchange import parse_messages
from eventcodec.jsontext import parse_json, write_json
from eventcodec.limits import DEFAULT_LIMITS
from eventcodec.message import Block, Message, Reasoning, Usage
from eventcodec.testing.encoding import as_message, encode_events, encode_response
from eventcodec.testing.ledger import Ledger
from eventcodec.testing.rules.check import accept_request
from eventcodec.testing.rules.conversation import Conversation, Rejection, expect
from eventcodec.testing.rules.models import Model
from eventcodec.testing.script import HttpError, RecordedRequest, Reply, Scripted

_BEDROCK_PATH = re.compile(
    r"/model/(.+)/(converse|converse-stream|invoke|invoke-with-response-stream)"
)
_ANTHROPIC_PATHS = ("/v1/messages", "/anthropic/v1/messages")
_CREDENTIALS = ("authorization", "proxy-authorization", "x-api-key", "x-amz-security-token")
_ERROR_CODES = {
    400: ("ValidationException", "invalid_request_error"),
    401: ("UnrecognizedClientException", "authentication_error"),
    403: ("AccessDeniedException", "permission_error"),
    404: ("ResourceNotFoundException", "not_found_error"),
    408: ("ModelTimeoutException", "timeout_error"),
    413: ("ValidationException", "request_too_large"),
    424: ("ModelErrorException", "api_error"),
    429: ("ThrottlingException", "rate_limit_error"),
    500: ("InternalServerException", "api_error"),
    503: ("ServiceUnavailableException", "api_error"),
    529: ("ServiceUnavailableException", "overloaded_error"),
}
_BYTES_PER_TOKEN = 4


class Response(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes | list[bytes]
    """A list is streamed, each item in a chunk of its own."""


class Service:
    def __init__(self, strict: bool) -> None:
        self.requests: list[RecordedRequest] = []
        self._strict = strict
        self._script: deque[Reply | HttpError] = deque()
        self._ledger = Ledger()
        self._lock = Lock()

    def queue(self, replies: Iterable[Scripted]) -> None:
        self._script.extend(
            [r if isinstance(r, Reply | HttpError) else Reply(as_message(r)) for r in replies]
        )

    def respond(self, path: str, headers: dict[str, str], content: bytes) -> Response:
        request = _route(path, {k: v for k, v in headers.items() if k not in _CREDENTIALS})
        if request is None:
            return error_response(HttpError(404, f"FakeBedrock does not serve {path}"), path)
        with self._lock:
            try:
                request = _with_body(request, content)
                outcome = self._answer(request, len(content))
            except Rejection as rejection:
                request = replace_fields(request, rejection=str(rejection))
                outcome = HttpError(400, str(rejection))
            except EventCodecError as error:
                # A 400, as clients would retry a 500 and so hide the mistake in the script.
                outcome = HttpError(400, f"FakeBedrock cannot play its script: {error}")
            self.requests.append(request)
        return error_response(outcome, path) if isinstance(outcome, HttpError) else outcome

    def _answer(self, request: RecordedRequest, size: int) -> Response | HttpError:
        judged = self._judge(request) if self._strict else None
        if not self._script:
            raise ArgumentError(f"no reply is left for request {len(self.requests) + 1}")
        reply = self._script.popleft()
        if isinstance(reply, HttpError):
            return reply
        message = self._finish(as_message(reply.message), request, size)
        response = _encode(reply, message, request)
        if judged is not None:
            self._ledger.record(*judged, message)
        return response

    def _judge(self, request: RecordedRequest) -> tuple[Conversation, list[Message]]:
        body = request.body
        if request.api == "anthropic":
            body = {**body, "anthropic_version": request.headers.get("anthropic-version")}
        conversation = accept_request(body, request.api, request.model)
        if not conversation.is_converse:
            _check_envelope(request)
        spelling: ApiName = "converse" if conversation.is_converse else "anthropic"
        try:
            history = parse_messages(body["messages"], spelling, None)
        except StreamError as error:
            raise Rejection(str(error)) from None
        bound = conversation.model.binds_prefix and not _drops_unbound_blocks(body)
        self._ledger.verify(conversation, history, bound)
        return conversation, history

    def _finish(self, message: Message, request: RecordedRequest, size: int) -> Message:
        """Add what the script left to the service: signatures, an id and token counts."""
        number = len(self.requests) + 1
        content = message.content
        if message.complete and Model(request.model).is_claude:
            content = tuple([_signed(block, f"{number}.{n}") for n, block in enumerate(content)])
        written = [message.text, message.reasoning, *[c.arguments for c in message.tool_calls]]
        estimate = Usage(size // _BYTES_PER_TOKEN, sum(map(len, written)) // _BYTES_PER_TOKEN + 1)
        named = {"id": f"msg_fake_{number}", **message.extra.get("anthropic", {})}
        extra = {**message.extra, "anthropic": {**named, "model": request.model}}
        return replace(message, content=content, usage=message.usage or estimate, extra=extra)


def error_response(error: HttpError, path: str) -> Response:
    """An error in the shape of the API at `path`."""
    fallback = _ERROR_CODES[400 if error.status < 500 else 500]
    bedrock_code, anthropic_code = _ERROR_CODES.get(error.status, fallback)
    headers = {"Content-Type": "application/json"}
    body: dict[str, Any] = {"message": error.message}
    if path.startswith("/model/"):
        headers["x-amzn-ErrorType"] = error.code or bedrock_code
    else:
        detail = {"type": error.code or anthropic_code, **body}
        body = {"type": "error", "error": detail, "request_id": "req_fake"}
    return Response(error.status, headers, write_json(body).encode())


def _route(path: str, headers: dict[str, str]) -> RecordedRequest | None:
    route = path.partition("?")[0]
    if route in _ANTHROPIC_PATHS:
        return RecordedRequest("anthropic", "", False, path, headers, {})
    if match := _BEDROCK_PATH.fullmatch(route):
        api, _, streams = match[2].partition("-")
        return RecordedRequest(api, unquote(match[1]), bool(streams), path, headers, {})
    return None


def _with_body(request: RecordedRequest, content: bytes) -> RecordedRequest:
    try:
        body = expect(parse_json(content, DEFAULT_LIMITS.max_depth), dict, "body")
    except StreamError as error:
        raise Rejection(f"The request body is not valid JSON: {error}") from None
    if request.api != "anthropic":
        return replace_fields(request, body=body)
    model, streaming = str(body.get("model", "")), body.get("stream") is True
    return replace_fields(request, body=body, model=model, streaming=streaming)


def _check_envelope(request: RecordedRequest) -> None:
    is_invoke = request.api == "invoke"
    for name in ("max_tokens", "anthropic_version" if is_invoke else "model"):
        if name not in request.body:
            raise Rejection(f"{name}: Field required")
    for name in ("model", "stream"):
        if is_invoke and name in request.body:
            raise Rejection(f"{name}: Extra inputs are not permitted")


def _drops_unbound_blocks(body: dict[str, Any]) -> bool:
    match body.get("additionalModelRequestFields", body):
        case {"thinking": {"block_binding": {"prefix_mismatch_behavior": "drop_block"}}}:
            return True
    return False


def _signed(block: Block, place: str) -> Block:
    if type(block) is not Reasoning or block.signature:
        return block
    return replace(block, signature=b64encode(sha384(place.encode()).digest()).decode())


def _encode(reply: Reply, message: Message, request: RecordedRequest) -> Response:
    api, model = request.api, request.model
    if not request.streaming:
        if reply.fault is not None:
            raise ArgumentError("a fault needs a streaming request")
        body = encode_response(message, api, model=model)
        return Response(200, {"Content-Type": "application/json"}, body)
    events = encode_events(
        message, api, model=model, seed=reply.seed, fault=reply.fault, split_pairs=reply.split_pairs
    )
    if api == "anthropic":
        return Response(200, {"Content-Type": "text/event-stream; charset=utf-8"}, events)
    headers = {"Content-Type": "application/vnd.amazon.eventstream"}
    if api == "invoke":
        headers["X-Amzn-Bedrock-Content-Type"] = "application/json"
    return Response(200, headers, events)
