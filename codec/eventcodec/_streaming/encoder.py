"""Deltas and messages to the bytes of any API's reply, with no I/O."""

from __future__ import annotations

import math
from typing import Any, NoReturn

from msgspec.structs import replace

from eventcodec._apis.envelopes import json_bytes
from eventcodec._apis.registry import ApiName, ending_of, find_api
from eventcodec._apis.stream_out import find_writer
from eventcodec._builder.deltas import Delta
from eventcodec._models import resolve_vendor
from eventcodec._streaming.carriage import Carriage, Delivery, Loss
from eventcodec._streaming.failures import service_error_in
from eventcodec._streaming.ordering import Lane, Ordering
from eventcodec._streaming.outcomes import failure_for, stop_reason_for
from eventcodec._streaming.seals import SealKey, keys_of
from eventcodec.errors import (
    ArgumentError,
    ProtocolError,
    StreamError,
    ToolInputError,
    TruncatedStreamError,
    excerpt,
    refuse_copy,
)
from eventcodec.limits import DEPTH_CEILING
from eventcodec.message import (
    Message,
    Origin,
    Text,
    ToolCall,
    is_json_object,
    parse_arguments,
)


class EncoderCore:
    """Its public methods give as bytes what the others leave in the writer's `events`."""

    def __init__(
        self, api: ApiName, model: str | None, seal_key: SealKey | None, seal_all: bool
    ) -> None:
        if not isinstance(model, str | None):
            raise ArgumentError(f"model must be a string or None, not {excerpt(model)}")
        if seal_all and seal_key is None:
            raise ArgumentError("seal_all needs a seal_key, or no seal could be opened")
        self.media_type = find_api(api).stream.framing.media_type
        self.losses: list[Loss] = []
        self.error: BaseException | None = None
        self._api = api
        self._keys = keys_of(seal_key)
        self._seal_all = seal_all
        self._writer = find_writer(api, model)
        self._events = self._writer.events
        self._carriage: Any = None
        self._ordering: Any = None  # From the reply's start to its end.
        self._has_ended = False

    def __reduce__(self) -> NoReturn:
        refuse_copy(self)

    def start(self, snapshot: Message) -> bytes:
        """Open the reply with what the source has said so far: its origin, id and usage.

        It is optional. Without it, the origin is judged by `model` until `finish` tells.
        """
        _check_message(snapshot)
        if self._ordering is not None:
            raise ArgumentError("the reply has already begun")
        self._begin(snapshot)
        return self._drain()

    def encode(self, delta: Delta) -> bytes:
        """The bytes for a delta. There are none while its block must wait for another."""
        self._take(delta)
        return self._drain()

    def finish(self, message: Message) -> bytes:
        """All of the message that no delta showed, and its ending.

        For a message that was cut or has failed, that is an error event, and `error` is set.
        """
        try:
            shown, reason = self._conclude(message)  # It may choose another writer.
            self._writer.end(shown, reason)
        except StreamError as error:
            error.partial = message
            self._end_with(error)
        return self._drain()

    def fail(self, error: BaseException) -> bytes:
        """End the reply with an error event, which tells only the error's kind."""
        self._check_not_ended()
        self._end_with(error)
        return self._drain()

    def _check_not_ended(self) -> None:
        if self._has_ended:
            raise ArgumentError("the reply has already ended")

    def _begin(self, snapshot: Message) -> None:
        self._check_not_ended()
        origin = self._origin_of(snapshot)
        if self._writer.model is None and origin.model is not None:
            self._writer = find_writer(self._api, origin.model)
            self._events = self._writer.events
        self._carriage = Carriage(self._api, self._writer, origin, self._keys, self._seal_all)
        self._ordering = Ordering(self._writer, self._carriage)
        self._writer.begin(snapshot)

    def _origin_of(self, message: Message) -> Origin:
        origin = message.origin or Origin(None, self._writer.model)
        return replace(origin, vendor=resolve_vendor(origin.model, origin.vendor))

    def _take(self, delta: Delta) -> None:
        if self._ordering is None:
            self._begin(Message("assistant"))
        self._ordering.take(delta)

    def _drain(self) -> bytes:
        data = b"".join(self._events)
        del self._events[:]
        return data

    def _conclude(self, message: Message) -> tuple[Message, str]:
        """Write the last of the content, and give the message as shown and its stop reason.

        Raises the `StreamError` to end with, where no stop reason would be true.
        """
        _check_message(message)
        if self._ordering is None:
            self._begin(message)
        ordering, writer = self._ordering, self._writer
        self._ordering, self._has_ended = None, True
        lanes = ordering.finish(message.content)
        writer.pass_on(message)
        deliveries = [Delivery(lane.block, lane.returned) for lane in lanes]
        self.losses += self._carriage.losses(message, deliveries)
        if "".join([block.text for block in ordering.shown if type(block) is Text]) != message.text:
            self.losses.append(Loss("text", "the source changed text that was already sent"))
        reason = self._stop_reason(message, ordering.lanes)
        is_in_order = ordering.shown_lanes == [lane for lane in lanes if lane.returned is not None]
        seal = self._carriage.last_seal(self._origin_of(message), deliveries, is_in_order)
        if seal is not None:
            ordering.append(seal)
        return replace(message, content=tuple(ordering.shown)), reason

    def _stop_reason(self, message: Message, lanes: list[Lane]) -> str:
        writer = self._writer
        calls = [lane for lane in lanes if lane.is_client_call()]
        if not all(map(_is_as_sent, calls)):
            raise ProtocolError("the source changed a call that was already sent", retryable=True)
        if ending_of(message) == "length" and any(map(_passes_for_whole, calls)):
            raise TruncatedStreamError("the reply ran out of tokens inside a call")
        has_bad_call = not all(map(writer.can_run, message.tool_calls))
        reason = stop_reason_for(message, self._api, writer, has_bad_call)
        if reason != message.stop_reason and ending_of(message) not in writer.stop_reasons:
            said = f"{excerpt(message.stop_reason)} is sent as {reason!r}"
            self.losses.append(Loss("stop_reason", said))
        return reason

    def _end_with(self, error: BaseException) -> None:
        self._writer.error(failure_for(error, self._writer))
        self.error = error
        self._ordering, self._has_ended = None, True

    def _respond(self, message: Message) -> bytes:
        shown, reason = self._conclude(message)
        # A whole response has no way to show that a call is unfinished.
        whole = [b for b in shown.content if type(b) is not ToolCall or self._is_whole(b)]
        return json_bytes(self._writer.response(replace(shown, content=tuple(whole)), reason))

    def _is_whole(self, call: ToolCall) -> bool:
        if call.server:
            return is_json_object(call.arguments, DEPTH_CEILING)
        return self._writer.can_run(call)


def _check_message(message: object) -> None:
    if type(message) is not Message:
        raise ArgumentError(f"expected a Message, not {excerpt(message)}")


def _is_as_sent(lane: Lane) -> bool:
    """Whether a call, if the client has it, means what it does in the final message."""
    sent, call = lane.returned, lane.block
    if sent is None:
        return True
    if lane.is_abandoned or sent.name != call.name:
        return False
    try:
        return sent.arguments == call.arguments or _input_of(sent) == _input_of(call)
    except ToolInputError:
        return False


def _passes_for_whole(lane: Lane) -> bool:
    """Whether a client that is told of a token limit would run a call which it cut."""
    sent = lane.returned
    if sent is None or lane.block.runnable:
        return False
    if sent.arguments:
        return is_json_object(sent.arguments, DEPTH_CEILING)
    return not lane.is_cut


def _input_of(call: ToolCall) -> bytes:
    """Its input without its spacing. Parsed values would not do, as 1 equals True."""
    return json_bytes(parse_arguments(call.arguments, DEPTH_CEILING))


class StreamEncoder(EncoderCore):
    """Writes one streamed reply in an API's form, and does no I/O.

    `model` is the name that the reply gives. `losses` lists, after `finish`, what had no form.
    `seal_key` is the secret that signs opaque state, which `parse_request` needs to restore it.
    `seal_all` seals even the state that is valid in this API, so that it always names its issuer.
    """

    def __init__(
        self,
        api: ApiName,
        model: str | None,
        *,
        seal_key: SealKey | None = None,
        seal_all: bool = False,
    ) -> None:
        EncoderCore.__init__(self, api, model, seal_key, seal_all)


def write_response(
    message: Message,
    api: ApiName,
    model: str | None = None,
    *,
    seal_key: SealKey | None = None,
    seal_all: bool = False,
) -> bytes:
    """The JSON body of a reply that is not streamed. `model` defaults to the message's own.

    Raises `StreamError` where a stream of the message would end with an error event.
    """
    try:
        return EncoderCore(api, model, seal_key, seal_all)._respond(message)
    except StreamError as error:
        error.partial = message
        raise


def write_error(error: BaseException, api: ApiName) -> tuple[int, dict[str, str], bytes]:
    """The status, headers and body of the HTTP response for a failure.

    It names the cause of a refusal by `parse_request`. Of any other failure it tells only the kind.
    """
    writer = find_writer(api, None)
    failure = failure_for(error, writer)
    headers, body = writer.error_response(failure)
    headers["content-type"] = "application/json"
    headers["x-should-retry"] = "true" if failure.retryable else "false"
    said = service_error_in(error)
    if said is not None and said.retry_after is not None:
        headers["retry-after"] = str(math.ceil(said.retry_after))
    return failure.status, headers, json_bytes(body)
