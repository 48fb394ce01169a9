"""The one place that reads a reply: as a stream's bytes, an SDK's events or a whole response."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import eventcodec as ec
from eventcodec._apis.base import Api
from eventcodec._apis.registry import APIS
from eventcodec._framing.eventstream import EVENT_STREAM
from eventcodec._framing.sse import SSE
from eventcodec._streaming.failures import ErrorResponse
from eventcodec._streaming.sources import items_of
from eventcodec.cli._files import SQLITE
from eventcodec.cli._recognition import (
    api_of_frames,
    api_of_sse,
    apis_of_events,
    begins_stream,
    error_in,
)
from eventcodec.cli._saved.body import Body, Exchange
from eventcodec.cli._saved.routes import Route, likeliest, route_of
from eventcodec.cli._saved.sdk_values import as_on_the_wire
from eventcodec.cli._saved.unwrap import choose, one_per_value
from eventcodec.cli._status import InputError
from eventcodec.errors import excerpt

_SHORTEST_STREAM = len(b"retry:")  # Anything shorter may be one that was cut.


class NoReplyError(InputError):
    """The input is neither a reply nor an error in a form that we know."""


class Capture(NamedTuple):
    body: Body
    api: Api | None
    """`None` for an event stream of some other AWS service."""
    route: Route
    events: list[Any] | None = None
    """Where it was saved as JSON, and not as a stream's bytes."""
    is_whole: bool = False
    """Whether its one event is a reply that was not streamed."""

    def message(
        self, model: str | None = None, vendor: str | None = None, server: str | None = None
    ) -> ec.Message:
        """Raises as `read_message` does. What the caller leaves out comes from the URL."""
        if self.api is None:
            raise InputError(
                "no frame holds a model's event; 'eventcodec inspect' lists the frames"
            )
        read = ec.parse_response if self.is_whole else ec.read_message
        source = self.events[0] if self.events and self.is_whole else self._arrivals()
        model, server = model or self.route.model, server or self.route.server
        return read(source, self.api.name, model, vendor=vendor, server=server)

    def _arrivals(self) -> Iterator[Any]:
        """Fails as a connection would, so that a cut after the API's last event loses nothing."""
        yield from items_of(self.body.data) if self.events is None else self.events
        if self.body.fault:
            raise self.body.fault


def find_capture(exchanges: list[Exchange], pick: int | None, named: str | None) -> Capture:
    """The chosen reply. Raises `ServiceError` if it is a refusal."""
    if len(exchanges) > 1 or exchanges[0].url:
        return _open(choose(exchanges, pick), named)
    capture = _open(exchanges[0], named)
    if _holds_several_replies(capture):
        return _open(choose(one_per_value(capture.body), pick), named)
    choose(exchanges, pick)
    return capture


def _open(exchange: Exchange, named: str | None) -> Capture:
    if exchange.is_refused:
        raise _refusal(exchange)
    body, route = exchange.reply(), route_of(exchange.url)
    stated = APIS[named] if named else None
    if body.data.startswith(SQLITE):
        raise InputError("the input is a database; 'eventcodec show' reads a store")
    if body.fault and len(body.data) < _SHORTEST_STREAM:
        raise body.fault
    if body.values is not None:
        return _of_json(body, stated, route)
    if SSE.opens(body.data):
        return Capture(body, stated or api_of_sse(body.data, route), route)
    if body.data[:1] < b"\t" or EVENT_STREAM.opens(body.data):
        return Capture(body, stated or api_of_frames(body.data), route)
    if stated and len(body.data) < _SHORTEST_STREAM:
        return Capture(body, stated, route)
    raise _unknown_form(body, exchange.headers.get("content-encoding"))


def _refusal(exchange: Exchange) -> ec.ServiceError:
    response = ErrorResponse(exchange.status or 0, exchange.headers)
    with suppress(InputError, ec.LimitError):  # The status says enough without its body.
        response.take(exchange.reply().data)
    return response.error()


def _unknown_form(body: Body, encoding: str | None) -> NoReplyError:
    # Only a word is quoted, since what follows may be a header's value.
    first_word = re.split(rb"[\s:=]", body.data[:16].lstrip())[0]
    error = NoReplyError(
        f"the input is neither an AWS event stream, SSE nor JSON. It begins {excerpt(first_word)}"
    )
    if encoding not in (None, "gzip", "identity"):
        error.add_note(f"Its encoding is {excerpt(encoding)}; record it expanded, or as gzip.")
    return error


def _of_json(body: Body, stated: Api | None, route: Route) -> Capture:
    events = [as_on_the_wire(value) for value in body.parsed()]
    claims = apis_of_events(events)
    if not claims:
        if events and (error := error_in(events[0])):
            raise error
        if isinstance(body.fault, ec.ProtocolError):  # Such as a log's line: [ERROR] ...
            raise NoReplyError(str(body.fault))
        if body.fault:
            raise body.fault
        if route.api is None:
            raise NoReplyError(
                "the JSON is no reply, and holds no events of one; "
                "'eventcodec show' reads a request or a history"
            )
    api = stated or likeliest(claims, route)[0]
    is_whole = len(events) == 1 and not begins_stream(events[0], api)
    if is_whole and isinstance(body.fault, ec.ProtocolError):
        raise body.fault
    return Capture(body, api, route, events, is_whole)


def _holds_several_replies(capture: Capture) -> bool:
    api, events = capture.api, capture.events or []
    if api is None or not events or len(events) + bool(capture.body.fault) < 2:
        return False
    with suppress(ec.StreamError):
        for event in events:
            if begins_stream(event, api) or not ec.parse_response(event, api.name, None).content:
                return False
        # Where a stream is itself an array of replies, each of them may have a stop reason.
        return not api.stream.other_framings
    return False
