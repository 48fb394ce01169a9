"""Input to events, deltas and a message, with no I/O."""

from __future__ import annotations

from collections.abc import Iterable

from eventcodec._apis.base import Api
from eventcodec._apis.lookalikes import identify
from eventcodec._apis.registry import ApiName, find_api
from eventcodec._apis.stream_in import Event
from eventcodec._builder.deltas import Delta
from eventcodec._builder.message_draft import MessageDraft
from eventcodec._framing.decoder import BytesLike, Decoder, as_bytes
from eventcodec._streaming.origin import UNSTATED, Model, make_origin
from eventcodec.errors import StreamError, TruncatedStreamError
from eventcodec.limits import DEFAULT_LIMITS, Limits, check_limits
from eventcodec.message import Message, Origin


class EventDecoderCore(Decoder):
    def __init__(self, api: ApiName, limits: Limits) -> None:
        Decoder.__init__(self)
        check_limits(limits)
        self._reader = find_api(api).stream.event_reader(limits)
        self._events: list[Event] = []

    def feed(self, chunk: BytesLike) -> Iterable[Event]:
        """Give the events that `chunk` completes. A fault is raised after those before it."""
        return self._feed(as_bytes(chunk))

    def close(self) -> list[Event]:
        """Mark the end of input, and give any event that this completes."""
        self._close()
        return self._take_decoded()

    def _consume(self, item: bytes) -> None:
        reader = self._reader
        reader.push(item)
        while (payload := reader.read()) is not None:
            self._events.append(reader.parse(payload))

    def _conclude(self) -> None:
        event = self._reader.end()
        if event is not None:
            self._events.append(event)

    def _take_decoded(self) -> list[Event]:
        events, self._events = self._events, []
        return events


class EventDecoder(EventDecoderCore):
    """Turns the bytes of one API's stream, however they are chunked, into its events as dicts.

    It does not follow the message, so it cannot tell that a stream ended between two events but
    too early. `MessageBuilder` can.
    """

    def __init__(self, api: ApiName, *, limits: Limits = DEFAULT_LIMITS) -> None:
        EventDecoderCore.__init__(self, api, limits)


class BuilderCore(Decoder):
    def __init__(self, api: Api, origin: Origin, limits: Limits, deltas: bool) -> None:
        Decoder.__init__(self)
        self._draft = MessageDraft(origin, limits, deltas)
        self._reader = api.stream.event_reader(limits)
        self._assembler = api.stream.assembler(self._draft, identify)

    def feed(self, chunk: BytesLike) -> Iterable[Delta]:
        """Take bytes, and give the deltas in them. A fault is raised after those before it."""
        return self._feed(as_bytes(chunk))

    def add(self, event: object) -> Iterable[Delta]:
        """Take one event as the API's SDK gives it, and give its deltas."""
        return self._feed(event)

    def close(self) -> list[Delta]:
        """Mark the end of input, and give any last deltas. Raises as `finish` does."""
        self._close()
        return self._take_decoded()

    def finish(self) -> Message:
        """The whole message. Raises `TruncatedStreamError` if its stop event never came."""
        self._close()
        self._take_decoded()
        return self._draft.message()

    def snapshot(self) -> Message:
        """The message so far. It is `complete` once its stop event has come and nothing failed."""
        self._assembler.settle()
        return self._draft.message() if self._error is None else self._draft.partial()

    def fail(self, error: StreamError) -> None:
        """Record a fault that the source found, and set its `partial`."""
        self._fail(error)

    def _consume(self, item: object) -> None:
        assembler = self._assembler
        if type(item) is not bytes:
            assembler.add(item)
            return
        reader = self._reader
        reader.push(item)
        while (payload := reader.read()) is not None:
            if reader.may_be_delta and assembler.take_delta(payload):
                continue
            if not (reader.may_be_stop and assembler.take_stop(payload)):
                assembler.take_event(reader.parse(payload))

    def _conclude(self) -> None:
        try:
            event = self._reader.end()
        except TruncatedStreamError:
            if self._is_over():
                return
            raise
        if event is not None:
            self._assembler.take_event(event)
        self._assembler.close()

    def _take_decoded(self) -> list[Delta]:
        return self._draft.take_deltas() if self._draft.shows_deltas else []

    def _is_over(self) -> bool:
        """Whether the API's last event has come, so that the rest of the input may be missing."""
        return self._error is None and self._draft.stopped and self._draft.has_last_event

    def _fail(self, error: StreamError) -> None:
        self._error = error
        self._assembler.settle()
        error.partial = self._draft.partial()


class MessageBuilder(BuilderCore):
    """Builds one reply from bytes or from an SDK's events, and does no I/O.

    Every `StreamError` that it raises has the message so far in `partial`. With `deltas=False`
    it makes no deltas, which is quicker where only the message is wanted.
    """

    def __init__(
        self,
        api: ApiName,
        model: Model = UNSTATED,
        *,
        vendor: str | None = None,
        server: str | None = None,
        limits: Limits = DEFAULT_LIMITS,
        deltas: bool = True,
    ) -> None:
        found = find_api(api)
        BuilderCore.__init__(self, found, make_origin(found, model, vendor, server), limits, deltas)


def parse_response(
    response: object,
    api: ApiName,
    model: Model = UNSTATED,
    *,
    vendor: str | None = None,
    server: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Message:
    """The message in a non-streaming reply: what an SDK returns, or the HTTP body."""
    found = find_api(api)
    draft = MessageDraft(make_origin(found, model, vendor, server), limits, shows_deltas=False)
    if isinstance(response, bytes | bytearray | memoryview):
        response = as_bytes(response)
    try:
        found.stream.assembler(draft, identify).add_response(response)
    except StreamError as error:
        error.partial = draft.partial()
        raise
    return draft.message()
