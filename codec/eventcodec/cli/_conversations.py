"""The one place that reads a history: stored, in a store, or inside a request body."""

from __future__ import annotations

import os
from argparse import Namespace
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import eventcodec as ec
from eventcodec._apis.registry import APIS
from eventcodec._jsontext import write_json
from eventcodec._storage.document.schema import FORMAT_VERSION
from eventcodec.cli._files import SQLITE, read_input
from eventcodec.cli._recognition import apis_of_events
from eventcodec.cli._request_bodies import is_request, read_request
from eventcodec.cli._saved.body import Body
from eventcodec.cli._saved.routes import Route, route_of
from eventcodec.cli._saved.sdk_values import as_on_the_wire
from eventcodec.cli._saved.unwrap import choose, one_per_value, unwrap
from eventcodec.cli._saved.wrappers import is_stream
from eventcodec.cli._status import InputError
from eventcodec.errors import excerpt

if TYPE_CHECKING:
    from eventcodec._storage.document.formats import Format

_MSGPACK_MAPS = (*range(0x80, 0x90), 0xDE, 0xDF)
_CBOR_MAPS = range(0xA0, 0xC0)
_SHOWN_IDS = 10
_IS_A_REPLY = "the input is a reply; 'eventcodec build --json' makes a history of it"


class Conversation(NamedTuple):
    entries: list[ec.Entry]
    origin: ec.Origin
    """What a body was written for, or who wrote a history's latest reply."""
    request: ec.ParsedRequest | None = None
    """The body that the entries came in, if any."""
    is_whole: bool = False
    """Whether that was a whole body, and not only its messages."""

    def label(self, position: int) -> str:
        """An entry's place, as its owner would look it up in the input."""
        if position < 0:
            return "request"
        if self.request is None:
            return f"entry {position}"
        return f"{APIS[str(self.origin.api)].messages_key}[{position}]"

    def system_prompt(self) -> list[ec.Message]:
        """A body's own, which is none of its entries."""
        settings = self.request.options if self.request else {}
        return [ec.Message("system", settings["system"])] if "system" in settings else []


def read_conversation(options: Namespace) -> Conversation:
    if options.file and _is_store(options.file):
        if options.pick is not None:
            raise ec.ArgumentError("a store's conversations are chosen with --conversation")
        return _stored(_load_from_store(options.file, options.conversation), options)
    data = read_input(options.file)
    if data.startswith(SQLITE):
        raise ec.ArgumentError("a store cannot be piped in; name its file")
    if options.conversation is not None:
        raise ec.ArgumentError("--conversation needs a store, and the input is not one")
    body, route = _choose_body(data, options.pick)
    if is_stream(body.data):
        raise InputError(_IS_A_REPLY)
    if body.fault:  # Half a history is no history, so this is not the status of a cut stream.
        raise InputError(str(body.fault))
    if options.source not in APIS and (entries := _entries_in(body, options.source)) is not None:
        return _stored(entries, options)
    return _from_request(body, route, options)


def _choose_body(data: bytes, pick: int | None) -> tuple[Body, Route]:
    exchanges = unwrap(data)
    if len(exchanges) == 1 and not exchanges[0].url:
        body = exchanges[0].request()
        values = body.parsed()
        if values and body.sole_object() is None and all(map(is_request, values)):
            exchanges = one_per_value(body)
        elif pick is None:
            return body, Route()
    exchange = choose(exchanges, pick)
    return exchange.request(), route_of(exchange.url)


def _entries_in(body: Body, format: Format | None) -> list[ec.Entry] | None:
    """A stored history: one document, several that were appended, or bare entries."""
    first = body.data[0] if body.data else None
    if format == "msgpack" or (not format and first in _MSGPACK_MAPS):
        return ec.loads(body.data, "msgpack")
    if format == "cbor" or (not format and first in _CBOR_MAPS):
        return ec.loads(body.data, "cbor")
    values = body.parsed()
    if body.values and all(map(_is_document, values)):
        documents = (body.data[start : start + size] for start, size, _ in body.values)
        return [entry for document in documents for entry in ec.loads(document)]
    # An API's messages may have a `type` too, but none reads as an entry.
    if all(type(each) is dict and "type" in each for each in values) and any(
        map(_is_entry, values)
    ):
        return _load_entries(values)
    if format:
        raise InputError("the input is no stored history in JSON, and no list of its entries")
    return None


def _is_document(value: Any) -> bool:
    return type(value) is dict and "version" in value and not is_request(value)


def _load_entries(values: list[Any]) -> list[ec.Entry]:
    return ec.loads(write_json({"version": FORMAT_VERSION, "entries": values}))


def _is_entry(value: Any) -> bool:
    with suppress(ec.StorageError):
        return bool(_load_entries([value]))
    return False


def _is_store(location: str) -> bool:
    if not os.path.isfile(location):  # Peeking into a pipe would use up its first bytes.
        return "://" in location
    try:
        with open(location, "rb") as file:
            return file.read(len(SQLITE)) == SQLITE
    except OSError:
        return False  # Reading it as a file then gives the cause.


def _load_from_store(location: str, wanted: str | None) -> list[ec.Entry]:
    with ec.Store(location, create=False) as store:
        if wanted is not None and (entries := store.load(wanted)):
            return entries
        ids = store.conversations()
        if wanted is None and len(ids) == 1:
            return store.load(ids[0])
    if not ids:
        raise InputError("the store has no conversations")
    shown = ", ".join(map(excerpt, ids[:_SHOWN_IDS])) + ", ..." * (len(ids) > _SHOWN_IDS)
    problem = "pass --conversation" if wanted is None else f"there is no {excerpt(wanted)}"
    raise ec.ArgumentError(f"{problem}; the store's conversations are {shown}")


def _stored(entries: list[ec.Entry], options: Namespace) -> Conversation:
    if options.from_model or options.from_server:
        raise ec.ArgumentError(
            "--from-model and --from-server are for a request body; a history records its own"
        )
    origins = (entry.origin for entry in reversed(entries) if isinstance(entry, ec.Message))
    return Conversation(entries, next(filter(None, origins), ec.Origin()))


def _from_request(body: Body, route: Route, options: Namespace) -> Conversation:
    if body.values is None:
        raise InputError("the input is no history or request body: it is not JSON")
    values = [as_on_the_wire(value) for value in body.parsed()]
    is_whole = body.sole_object() is not None and is_request(values[0])
    if not is_whole and apis_of_events(values[:1]):
        raise InputError(_IS_A_REPLY)
    route = route._replace(
        model=options.from_model or route.model, server=options.from_server or route.server
    )
    api, request = read_request(values[0] if is_whole else values, options.source, route)
    server = route.server if api.has_servers else None
    origin = ec.Origin(api.name, request.model, ec.vendor_of(request.model), server)
    return Conversation(list(request.history), origin, request, is_whole)
