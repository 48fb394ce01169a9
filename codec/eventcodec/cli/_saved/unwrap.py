"""From the bytes of a file to the one exchange that is wanted."""

from __future__ import annotations

from typing import Any

from eventcodec._apis.registry import APIS
from eventcodec.cli._files import MAX_INPUT_SIZE
from eventcodec.cli._saved import archives, http
from eventcodec.cli._saved.body import Body, Exchange, Value
from eventcodec.cli._saved.cassette_yaml import is_cassette, load_cassette
from eventcodec.cli._saved.routes import route_of
from eventcodec.cli._saved.wrappers import MAX_WRAPPERS, is_stream, peel
from eventcodec.cli._status import InputError
from eventcodec.cli._terminal import count
from eventcodec.errors import ArgumentError


def unwrap(data: bytes) -> list[Exchange]:
    """The calls to a model that a file holds: at least one. Raises only `EventCodecError`."""
    exchanges = _Opener().open(Body(data), 0)
    if not exchanges:
        raise InputError("the file records no call to a model")
    return exchanges


class _Opener:
    """Opens a file and the archives in it, which share one limit."""

    def __init__(self) -> None:
        self._expansion = 0

    def open(self, saved: Body, depth: int) -> list[Exchange]:
        if depth > MAX_WRAPPERS:
            raise InputError(f"the input is nested in more than {MAX_WRAPPERS} wrappers")
        body = peel(saved)
        self._expansion += max(len(body.data) - len(saved.data), 0)
        if self._expansion > MAX_INPUT_SIZE:
            raise InputError("the input expands past the limit of 1 GiB")
        if body.values is not None:
            return self._open_values(body, body.parsed(), depth)
        if is_stream(body.data):
            return [Exchange.of(body)]
        if http.has_head(body.data):
            return self._open_http(body, depth)
        if (records := archives.without_log_prefixes(body.data)) is not None:
            return self.open(Body(records, body.fault), depth + 1)
        if is_cassette(body.data):
            return self._open_values(body, [load_cassette(body.data)], depth)
        return [Exchange.of(body)]

    def _open_http(self, body: Body, depth: int) -> list[Exchange]:
        first, *others = http.split(body)
        if others or first.exchange().is_refused:
            return [response.exchange() for response in (first, *others)]
        held = self.open(first.body, depth + 1)  # It may be an archive that was downloaded.
        return [each if each.url else each._replace(headers=first.headers) for each in held]

    def _open_values(self, body: Body, values: list[Any], depth: int) -> list[Exchange]:
        found = [each for value in values if (each := self._calls_in(value, depth)) is not None]
        if not found:
            return [Exchange.of(body)]
        return [exchange for calls in found for exchange in calls] + _lost_part(body)

    def _calls_in(self, value: Any, depth: int) -> list[Exchange] | None:
        messages = archives.log_messages_in(value)
        if messages is None:
            recorded = archives.exchanges_in(value)
            return recorded and (list(filter(_calls_a_model, recorded)) or recorded)
        # A log also has lines that are no records, such as Bedrock's test of its permissions.
        records = [each for each in messages if each and not _is_prose(each)]
        opened = (self.open(Body(archives.as_data(each)), depth + 1) for each in records)
        return [exchange for calls in opened for exchange in calls]


def _is_prose(message: object) -> bool:
    return isinstance(message, str) and " " in message and not message.lstrip().startswith("{")


def _calls_a_model(exchange: Exchange) -> bool:
    media_types = tuple(api.stream.framing.media_type for api in APIS.values())
    route = route_of(exchange.url)
    is_streamed = exchange.headers.get("content-type", "").startswith(media_types)
    return is_streamed or route.api is not None or route.model is not None


def one_per_value(body: Body) -> list[Exchange]:
    """For JSON Lines or an array in which each value is a whole request or a whole reply."""
    parts = []
    for offset, size, parsed in body.values or ():
        part = Body(body.data[offset : offset + size], values=[Value(0, size, parsed)])
        parts.append(Exchange.of(part, f"{count(size, 'byte')} at byte {offset}"))
    return parts + _lost_part(body)


def _lost_part(body: Body) -> list[Exchange]:
    """What a fault has lost stays in the list, or an earlier call would pass for the last."""
    return [Exchange.of(Body(b"", body.fault), str(body.fault))] if body.fault else []


def choose(exchanges: list[Exchange], number: int | None) -> Exchange:
    """The one with this number, from 1 or back from -1. With no number, there must be only one."""
    if number is None and len(exchanges) == 1:
        return exchanges[0]
    if number and abs(number) <= len(exchanges):
        return exchanges[number - (number > 0)]
    problem = "choose one with --pick N" if number is None else f"there is no number {number}"
    error = ArgumentError(f"the input holds {count(len(exchanges), 'call')}; {problem}")
    for position, exchange in enumerate(exchanges, 1):
        error.add_note(f"{position:>4}  {_summary(exchange)}")
    raise error


def _summary(exchange: Exchange) -> str:
    status = f"HTTP {exchange.status}" if exchange.status else ""
    details = [exchange.label, route_of(exchange.url).address, status]
    return "  ".join(filter(None, details))
