"""The one place that reads a history: stored, in a store, or inside a request body."""

from __future__ import annotations

import json
import os
from argparse import Namespace
from typing import Any, NamedTuple

import eventcodec as ec
from eventcodec._apis.registry import ApiName
from eventcodec._history.exchange import apis_of_request
from eventcodec._jsontext import parse_json
from eventcodec.cli._captures import is_capture
from eventcodec.cli._files import read_input
from eventcodec.cli._status import InputError
from eventcodec.errors import excerpt
from eventcodec.limits import DEFAULT_LIMITS

_SQLITE = b"SQLite format 3\0"
_MSGPACK_MAPS = (*range(0x80, 0x90), 0xDE, 0xDF)
_CBOR_MAPS = range(0xA0, 0xC0)
_SHOWN_IDS = 10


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
        return f"entry {position}" if self.request is None else f"messages[{position}]"


def read_conversation(options: Namespace) -> Conversation:
    if options.file and _is_store(options.file):
        return _stored(_load_from_store(options.file, options.conversation), options)
    data = read_input(options.file)
    if data.startswith(_SQLITE):
        raise ec.ArgumentError("a store cannot be piped in; name its file")
    if options.conversation is not None:
        raise ec.ArgumentError("--conversation needs a store, and the input is not one")
    if is_capture(data):
        raise InputError("the input is a stream; 'eventcodec build --json' makes a history of it")
    if options.source == "msgpack" or (not options.source and data[0] in _MSGPACK_MAPS):
        return _stored(ec.loads(data, "msgpack"), options)
    if options.source == "cbor" or (not options.source and data[0] in _CBOR_MAPS):
        return _stored(ec.loads(data, "cbor"), options)
    text, value = _parse(data)
    is_history = isinstance(value, dict) and "messages" not in value and "version" in value
    if options.source == "json" or (not options.source and is_history):
        return _stored(ec.loads(text), options)
    return _from_body(value, options)


def _is_store(location: str) -> bool:
    if not os.path.isfile(location):  # Peeking into a pipe would use up its first bytes.
        return "://" in location
    try:
        with open(location, "rb") as file:
            return file.read(len(_SQLITE)) == _SQLITE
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


def _parse(data: bytes) -> tuple[str, Any]:
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise InputError(
            f"the input is no history or request body: byte {error.start} is not "
            f"{error.encoding.upper()}. If it is JSON, save it as UTF-8"
        ) from None
    return text, parse_json(text, DEFAULT_LIMITS.max_depth)


def _stored(entries: list[ec.Entry], options: Namespace) -> Conversation:
    if options.from_model:
        raise ec.ArgumentError("--from-model is for a request body; a history records its models")
    origins = (entry.origin for entry in reversed(entries) if isinstance(entry, ec.Message))
    return Conversation(entries, next(filter(None, origins), ec.Origin()))


def _from_body(value: Any, options: Namespace) -> Conversation:
    body = value if isinstance(value, dict) else {"messages": value}
    if not isinstance(body.get("messages"), list):
        raise InputError(
            'the JSON is neither a stored history, with "version" and "entries", '
            'nor a request body, with a list of "messages"'
        )
    api = options.source or _detect_api(body)
    request = ec.parse_request(body, api, *filter(None, [options.from_model]))
    origin = ec.Origin(api, request.model, ec.vendor_of(request.model))
    return Conversation(list(request.history), origin, request, isinstance(value, dict))


def _detect_api(body: dict[str, Any]) -> ApiName:
    # The messages' own spelling says more than a member beside them, which may be a stray.
    claims = apis_of_request(body)
    if len(claims) > 1:
        claims = apis_of_request({"messages": body["messages"]})
    if len(claims) != 1:
        raise InputError(
            "the messages mix the blocks of two APIs, or do not show their own; "
            "pass --from with the API that they are meant for"
        )
    return claims[0].name
