"""Reading a request body, or a bare list of messages, in whichever API's spelling it has."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, NamedTuple

import eventcodec as ec
from eventcodec._apis.base import Api
from eventcodec._apis.registry import APIS
from eventcodec._history.exchange import apis_of_request
from eventcodec._servers import home_server
from eventcodec._streaming.origin import UNSTATED
from eventcodec.cli._saved.routes import Route, likeliest
from eventcodec.cli._status import InputError

Saved = dict[str, Any] | list[Any]


class ApiRequest(NamedTuple):
    api: Api
    request: ec.ParsedRequest


def is_request(value: Any) -> bool:
    return type(value) is dict and any(
        isinstance(value.get(api.messages_key), list | str)
        # A call's input and a role stand side by side in a message, and never in a request.
        and value.keys().isdisjoint(("type", "role"))
        for api in APIS.values()
    )


def read_request(saved: Saved, named: str | None, route: Route) -> ApiRequest:
    """Where several APIs may have it, it goes to the one that leaves the least of it unread."""
    candidates = [APIS[named]] if named else likeliest(_claims(saved), route)
    if len(candidates) == 1 and (named or route.api or isinstance(saved, dict)):
        return _parse(saved, candidates[0], route)
    readings, faults = [], {}
    for api in candidates:
        try:
            readings.append(_parse(saved, api, route))
        except ec.ProtocolError as error:
            faults[api.name] = error
    best = min(filter(_has_typed_block, readings), key=_rank, default=None)
    if best and not any(_reads_a_message_better(APIS[name], best.api, saved) for name in faults):
        return best
    refusal = InputError(
        "the JSON is neither a stored history nor one API's request or messages. If they are "
        "malformed or mix two spellings, pass --from with the API that they are meant for"
    )
    for name, fault in faults.items():
        refusal.add_note(f"As {name!r}: {fault}")
    raise refusal


def _body_for(saved: Saved, api: Api) -> dict[str, Any]:
    return saved if isinstance(saved, dict) else {api.messages_key: saved}


def _claims(saved: Saved) -> list[Api]:
    if isinstance(saved, dict):
        return apis_of_request(saved)
    return [api for api in APIS.values() if api.is_request(_body_for(saved, api))]


def _parse(saved: Saved, api: Api, route: Route) -> ApiRequest:
    model = route.model or UNSTATED
    body = _body_for(saved, api)
    request = ec.parse_request(body, api.name, model, server=route.server, trust=True)
    return ApiRequest(api, request)


def _blocks(history: list[ec.Message]) -> list[ec.Block]:
    return [block for message in history for block in message.content]


def _has_typed_block(reading: ApiRequest) -> bool:
    """Any JSON at all can be kept as `Native` blocks, which shows nothing about its API."""
    return any(not isinstance(block, ec.Native) for block in _blocks(reading.request.history))


def _unread(history: list[ec.Message]) -> tuple[int, int]:
    """How many blocks have no type, and how many blocks or messages have unknown members."""
    blocks = _blocks(history)
    extras = [block.extra for block in blocks] + [message.extra for message in history]
    return sum(isinstance(block, ec.Native) for block in blocks), sum(map(bool, extras))


def _rank(reading: ApiRequest) -> tuple[tuple[int, int], bool]:
    # Plain text is spelled alike in several APIs, and then only the model's id says more.
    api, request = reading
    return _unread(request.history), api.has_servers != bool(home_server(request.model))


def _reads_a_message_better(rival: Api, api: Api, saved: Saved) -> bool:
    """If an API that cannot read them all does so, the messages mix two spellings."""
    messages = _body_for(saved, api).get(api.messages_key)
    for message in messages if type(messages) is list else ():
        with suppress(ec.ProtocolError):
            theirs, ours = (ec.parse_messages([message], each.name, None) for each in (rival, api))
            if _blocks(theirs) and _unread(theirs) < _unread(ours):
                return True
    return False
