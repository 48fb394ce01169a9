"""The fake service without its socket: an HTTP request in, an HTTP response out."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from dataclasses import replace as replace_fields
from threading import Lock

from msgspec.structs import replace

from eventcodec import ArgumentError, EventCodecError, Message, StreamError, Usage
from eventcodec._jsontext import parse_json
from eventcodec.limits import DEFAULT_LIMITS
from eventcodec.testing._addresses import Address
from eventcodec.testing._apis.base import JSON_HEADERS, Failure, FakeApi, Response
from eventcodec.testing._apis.registry import nearest_api
from eventcodec.testing._encoding import encode_events, encode_response
from eventcodec.testing._fields import JsonObject, Rejection, expect
from eventcodec.testing._ledger import Ledger
from eventcodec.testing._models import Model
from eventcodec.testing._prompt import BasePrompt
from eventcodec.testing._script import (
    Answer,
    Cut,
    Drop,
    HttpError,
    RecordedRequest,
    Reply,
    Responder,
    Scripted,
    as_message,
)
from eventcodec.testing._signing import Signer

_BYTES_PER_TOKEN = 4


class Service:
    def __init__(self, name: str, strict: bool) -> None:
        self.requests: list[RecordedRequest] = []
        self.responder: Responder | None = None
        self._name = name
        self._strict = strict
        self._script: deque[Reply | HttpError | Responder] = deque()
        self._ledger = Ledger()
        self._lock = Lock()

    def queue(self, replies: Iterable[Scripted]) -> None:
        self._script.extend([item if callable(item) else _as_reply(item) for item in replies])

    def refuse(self, address: Address, status: int, reason: str) -> Response:
        """An error of the fake's own."""
        failure = Failure(status, f"{self._name} {reason}", server=address.server)
        return nearest_api(address.path).error_response(failure)

    def respond(self, address: Address, headers: dict[str, str], content: bytes) -> Response:
        body, complaint = _parse(content)
        api = nearest_api(address.path)
        if (route := api.route(address.path, body)) is None:
            return self.refuse(address, 404, f"does not serve {address.shown}")
        model = Model(route.model, address.server or route.server)
        request = RecordedRequest(
            api.name, route.model, route.streaming, address.shown, headers, body, None, model.server
        )
        with self._lock:
            try:
                if complaint is not None:
                    raise Rejection(complaint)
                prompt = self._judge(api, request, model) if self._strict else None
            except Rejection as fault:
                self.requests.append(replace_fields(request, rejection=str(fault)))
                details = fault.status, str(fault), fault.code, fault.param, model.server
                return api.error_response(Failure(*details, is_rejection=True))
            self.requests.append(request)
            signer = Signer(model, body, len(self.requests))
            scripted = self._script.popleft() if self._script else self.responder
        try:
            if scripted is None:
                raise ArgumentError(f"no reply is left for request {signer.number}")
            # Outside the lock, since a function may wait for another request.
            reply = _compute(scripted, request) if callable(scripted) else scripted
            if isinstance(reply, HttpError):
                failure = Failure(reply.status, reply.message, reply.code, server=model.server)
                return api.error_response(failure)
            message = _finish(api, as_message(reply.message), signer, len(content))
            response = _encode(api, request, reply, message)
            if prompt is not None:
                with self._lock:
                    self._ledger.record(prompt, message)
        except EventCodecError as error:
            # A 400, as clients would retry a 500 and so hide the mistake in the script.
            return self.refuse(address, 400, f"cannot play its script: {error}")
        return response._replace(delay=reply.delay, is_dropped=isinstance(reply.fault, Drop))

    def _judge(self, api: FakeApi, request: RecordedRequest, model: Model) -> BasePrompt:
        prompt = api.read_prompt(api.unwrap(request), model)
        self._ledger.judge(prompt)
        return prompt


def _parse(content: bytes) -> tuple[JsonObject, str | None]:
    """The body, or an empty one and what is wrong with it."""
    try:
        return expect(parse_json(content, DEFAULT_LIMITS.max_depth), dict, "body"), None
    except StreamError as error:
        return {}, f"The request body is not valid JSON: {error}"
    except Rejection as rejection:
        return {}, str(rejection)


def _as_reply(answer: Answer) -> Reply | HttpError:
    return answer if isinstance(answer, Reply | HttpError) else Reply(as_message(answer))


def _compute(responder: Responder, request: RecordedRequest) -> Reply | HttpError:
    try:
        answer = responder(request)
    except Exception as error:
        raise ArgumentError(f"its function raised {error!r}") from error
    return _as_reply(answer)


def _finish(api: FakeApi, message: Message, signer: Signer, size: int) -> Message:
    """Add what the script left to the service: signatures, ids and token counts."""
    written = [message.text, message.reasoning, *[call.arguments for call in message.tool_calls]]
    estimate = Usage(size // _BYTES_PER_TOKEN, sum(map(len, written)) // _BYTES_PER_TOKEN + 1)
    message = api.sign(replace(message, usage=message.usage or estimate), signer)
    return api.identify(message, signer.model.id or "", signer.number)


def _encode(api: FakeApi, request: RecordedRequest, reply: Reply, message: Message) -> Response:
    fault = reply.fault
    if not request.streaming:
        if not isinstance(fault, Drop | None):
            raise ArgumentError("a fault needs a streaming request")
        return Response(200, JSON_HEADERS, encode_response(message, api.name, model=request.model))
    if isinstance(fault, Drop):
        fault = Cut(fault.after, fault.mid_event)
    events = encode_events(
        message,
        api.name,
        model=request.model,
        seed=reply.seed,
        fault=fault,
        split_pairs=reply.split_pairs,
    )
    is_cut = isinstance(fault, Cut) or not message.complete
    return api.reframe(request, Response(200, api.stream_headers, events), is_cut)
