"""What an API provides so that its replies can be read.

    bytes ── EventReader ──> payloads ── Assembler ──> calls on a MessageDraft

Nearly every payload is a delta, which the assembler decodes straight into its schema. Any other is
parsed into an event: a dict, as the API's SDK would give it. So one assembler serves bytes, an
SDK's events and whole responses.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from eventcodec._apis.members import as_count, as_object
from eventcodec._builder.message_draft import MessageDraft
from eventcodec._framing.decoder import Framing
from eventcodec._jsontext import copy_plain, parse_json, weigh
from eventcodec._models import vendor_of
from eventcodec.errors import ProtocolError, TruncatedStreamError
from eventcodec.limits import Limits
from eventcodec.message import Origin

Event = dict[str, Any]
Identify = Callable[[Event], str | None]
"""Gives the API that an event or a response looks like, as words for an error."""


class EventReader:
    """Takes an API's framing off its events, and raises the errors that come among them."""

    def __init__(self, limits: Limits) -> None:
        self.may_be_delta = True  # Of the payload last read, as far as its framing tells.
        self.may_be_stop = False  # The same, for the end of a block.
        self.max_depth = limits.max_depth
        self.max_size = limits.max_message_size

    def push(self, chunk: bytes) -> None:
        """Take more input. Call `read` until it gives `None` before pushing again."""
        raise NotImplementedError

    def read(self) -> bytes | None:
        """The next event's payload, or `None` until more input arrives."""
        raise NotImplementedError

    def parse(self, payload: bytes) -> Event:
        """The event for the payload last read."""
        raise NotImplementedError

    def end(self) -> Event | None:
        """Mark the end of input, and give the event that this completes, if any."""
        raise NotImplementedError


class Assembler:
    """Puts what an API's events say into a draft. A subclass provides the `take_` methods."""

    def __init__(self, draft: MessageDraft, identify: Identify) -> None:
        self.draft = draft
        self.blocks = draft.blocks
        self.identify = identify
        self.max_depth = draft.limits.max_depth
        self.max_size = draft.limits.max_message_size
        self._resembles: str | None = None  # The other API whose events have come, if any.

    def take_delta(self, payload: bytes) -> bool:
        """Take a payload if it fits the schema of a delta. Any other comes back as an event."""
        return False

    def take_stop(self, payload: bytes) -> bool:
        """`take_delta`, for the end of a block."""
        return False

    def take_event(self, event: Event) -> None:
        """Take an event, which may be taken apart."""
        raise NotImplementedError

    def take_response(self, response: Event) -> None:
        """Take a reply that was not streamed, which may be taken apart."""
        raise NotImplementedError

    def take_end(self) -> None:
        """Hear that no event follows. An API that has no stop event stops its message here."""

    def settle(self) -> None:
        """Bring the draft up to date, for an API that puts off what every event repeats."""

    def add(self, event: object) -> None:
        """Take one event as an SDK gives it."""
        self.take_event(self.copy_of(event))

    def add_response(self, response: object) -> None:
        """Take a whole reply: its text, or what an SDK made of it."""
        if isinstance(response, (bytes, str)):
            text = response if isinstance(response, bytes) else str.__str__(response)
            fields = parse_json(text, self.max_depth, self.max_size)
        else:
            fields = self.copy_of(response)
        self.draft.is_streamed = False
        self.take_response(as_object(fields, "an event or response"))

    def close(self) -> None:
        """Mark the end of input, and raise unless the message is complete."""
        self.take_end()
        if not self.draft.started and self._resembles is not None:
            raise _other_api_error(self._resembles)
        if not self.draft.stopped:
            raise TruncatedStreamError("the stream ended before its stop event")

    def copy_of(self, event: object) -> Event:
        """An SDK's event or response, as a plain dict that nothing else holds."""
        self.draft.has_sdk_data = True
        # An SDK nests the payload under its type, which is a level that the wire does not have.
        return as_object(copy_plain(event, self.max_depth, -1), "an event or response")

    def as_json(self, block: object) -> object:
        """A whole block, if it has a JSON form. An SDK's may hold NaN, which text would lose."""
        if self.draft.has_sdk_data:
            weigh(block, self.max_depth)
        return block

    def index_in(self, event: Event, name: str) -> int:
        """Remove and give an event's block index."""
        index = event.pop(name, None)
        return self.blocks.sole_index() if index is None else as_count(index, name)

    def name_model(self, model: str) -> None:
        """Note the model that the stream names. The caller's own name for it stands."""
        origin = self.draft.origin
        if origin.model is None or not origin.vendor:
            name = model if origin.model is None else origin.model
            self.draft.origin = _origin_of(origin, name, model)

    def switch_model(self, model: str) -> None:
        """Note that this model answers, and not the one that was asked."""
        self.draft.origin = _origin_of(self.draft.origin, model, model)

    def note_unknown(self, event: Event) -> None:
        """Look at an event of no known kind, in case the whole stream is of another API."""
        if not self.draft.started and self._resembles is None:
            self._resembles = self.identify(event)

    def check_own(self, response: Event) -> None:
        """Look at a response that lacks its content, and raise if it is of another API."""
        resembles = self.identify(response)
        if resembles is not None:
            raise _other_api_error(resembles)


def _origin_of(stated: Origin, name: str, model: str) -> Origin:
    return Origin(stated.api, name, stated.vendor or vendor_of(model), stated.server)


def _other_api_error(resembles: str) -> ProtocolError:
    return ProtocolError(f"this is not the API that was named: it looks like {resembles}")


class StreamFormat(NamedTuple):
    """How an API's replies are recognised and read."""

    title: str
    path: str
    """Where a streamed reply is asked for, with `{model}` in place of the model's id."""
    framing: Framing
    event_reader: Callable[[Limits], EventReader]
    assembler: Callable[[MessageDraft, Identify], Assembler]
    recognises: Callable[[Event], bool]
    """Whether an event or a whole response has what only this API's have."""
    other_framings: tuple[Framing, ...] = ()
    """The further framings that its reader tells apart by itself."""
    opens_message: Callable[[Event], bool] = lambda first: True
    """Whether a stream with this first event is one that can become a message."""
    carries: tuple[str, ...] = ()
    """The other APIs whose events it may hold, in its own framing."""
