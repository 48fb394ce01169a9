"""The fake service without its socket: an HTTP request in, an HTTP response out."""

from __future__ import annotations

from base64 import b64encode
from collections import deque
from collections.abc import Iterable
from dataclasses import replace as replace_fields
from hashlib import sha384
from threading import Lock

from msgspec.structs import replace

from eventcodec import ArgumentError, Block, EventCodecError, Message, Reasoning, StreamError, Usage
from eventcodec._jsontext import parse_json
from eventcodec.limits import DEFAULT_LIMITS
from eventcodec.testing._apis.base import JSON_HEADERS, FakeApi, Response
from eventcodec.testing._apis.registry import APIS, nearest_api
from eventcodec.testing._encoding import encode_events, encode_response
from eventcodec.testing._fields import JsonObject, Rejection, expect
from eventcodec.testing._ledger import Ledger
from eventcodec.testing._models import Model
from eventcodec.testing._prompt import Prompt
from eventcodec.testing._script import HttpError, RecordedRequest, Reply, Scripted, as_message

_CREDENTIALS = ("authorization", "proxy-authorization", "x-api-key", "x-amz-security-token")
_BYTES_PER_TOKEN = 4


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
        body, complaint = _parse(content)
        for api in APIS:
            if route := api.route(path.partition("?")[0], body):
                break
        else:
            unknown = HttpError(404, f"FakeBedrock does not serve {path}")
            return nearest_api(path).error_response(unknown)
        headers = {name: value for name, value in headers.items() if name not in _CREDENTIALS}
        request = RecordedRequest(api.name, route.model, route.streaming, path, headers, body)
        with self._lock:
            try:
                if complaint is not None:
                    raise Rejection(complaint)
                response = self._answer(api, request, len(content))
            except Rejection as rejection:
                request = replace_fields(request, rejection=str(rejection))
                response = api.error_response(HttpError(400, str(rejection)))
            except EventCodecError as error:
                # A 400, as clients would retry a 500 and so hide the mistake in the script.
                mistake = HttpError(400, f"FakeBedrock cannot play its script: {error}")
                response = api.error_response(mistake)
            self.requests.append(request)
        return response

    def _answer(self, api: FakeApi, request: RecordedRequest, size: int) -> Response:
        judged = self._judge(api, request) if self._strict else None
        number = len(self.requests) + 1
        if not self._script:
            raise ArgumentError(f"no reply is left for request {number}")
        reply = self._script.popleft()
        if isinstance(reply, HttpError):
            return api.error_response(reply)
        message = _finish(as_message(reply.message), Model(request.model), number, size)
        response = _encode(api, request, reply, api.identify(message, request.model, number))
        if judged is not None:
            self._ledger.record(*judged, message)
        return response

    def _judge(self, api: FakeApi, request: RecordedRequest) -> tuple[Prompt, list[Message]]:
        prompt = api.read_prompt(api.unwrap(request), Model(request.model))
        try:
            history = prompt.history()
        except StreamError as error:
            raise Rejection(str(error)) from None
        prompt.resumes = prompt.resumes or self._ledger.ends_in_pause(prompt, history)
        prompt.check()
        self._ledger.verify(prompt, history)
        return prompt, history


def _parse(content: bytes) -> tuple[JsonObject, str | None]:
    """The body, or an empty one and what is wrong with it."""
    try:
        return expect(parse_json(content, DEFAULT_LIMITS.max_depth), dict, "body"), None
    except StreamError as error:
        return {}, f"The request body is not valid JSON: {error}"
    except Rejection as rejection:
        return {}, str(rejection)


def _finish(message: Message, model: Model, number: int, size: int) -> Message:
    """Add what the script left to the service: signatures and token counts."""
    content = message.content
    if message.complete and model.is_claude:
        content = tuple([_signed(block, f"{number}.{n}") for n, block in enumerate(content)])
    written = [message.text, message.reasoning, *[call.arguments for call in message.tool_calls]]
    estimate = Usage(size // _BYTES_PER_TOKEN, sum(map(len, written)) // _BYTES_PER_TOKEN + 1)
    return replace(message, content=content, usage=message.usage or estimate)


def _signed(block: Block, place: str) -> Block:
    if type(block) is not Reasoning or block.signature:
        return block
    return replace(block, signature=b64encode(sha384(place.encode()).digest()).decode())


def _encode(api: FakeApi, request: RecordedRequest, reply: Reply, message: Message) -> Response:
    if not request.streaming:
        if reply.fault is not None:
            raise ArgumentError("a fault needs a streaming request")
        return Response(200, JSON_HEADERS, encode_response(message, api.name, model=request.model))
    events = encode_events(
        message,
        api.name,
        model=request.model,
        seed=reply.seed,
        fault=reply.fault,
        split_pairs=reply.split_pairs,
    )
    return Response(200, api.stream_headers, events)
