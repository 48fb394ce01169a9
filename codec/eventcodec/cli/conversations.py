"""The one place that reads a history: stored, in a store, or inside a request body."""

from __future__ import annotations

import json
import os
from argparse import Namespace
from typing import Any, NamedTuple

import eventcodec as ec
from eventcodec.apis.registry import APIS
from eventcodec.cli.captures import is_capture
from eventcodec.cli.files import read_input
from eventcodec.cli.status import InputError
from eventcodec.errors import excerpt
from eventcodec.jsontext import parse_json
from eventcodec.limits import DEFAULT_LIMITS

_SQLITE = b"SQLite format 3\0"
_MSGPACK_MAPS = (*range(0x80, 0x90), 0xDE, 0xDF)
_CBOR_MAPS = range(0xA0, 0xC0)
_SHOWN_IDS = 10


class Conversation(NamedTuple):
    entries: list[ec.Entry]
    origin: ec.Origin
    """What a body was written for, or who wrote a history's latest reply."""
    fields: dict[str, Any] | None = None
    """A request body's other fields. `None` for anything but a whole body."""
    first_message: int | None = None
    """The position in `entries` of a body's `messages[0]`."""

    def label(self, position: int) -> str:
        """An entry's place, as its owner would look it up in the input."""
        if self.first_message is None:
            return f"entry {position}"
        index = position - self.first_message
        return "system" if index < 0 else f"messages[{index}]"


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
    fields = dict(value) if isinstance(value, dict) else {"messages": value}
    messages, system = fields.pop("messages", None), fields.pop("system", None)
    if not isinstance(messages, list):
        raise InputError(
            'the JSON is neither a stored history, with "version" and "entries", '
            'nor a request body, with a list of "messages"'
        )
    api = options.source or _detect_api(messages, fields)
    named = fields.pop("modelId", None), fields.pop("model", None)
    model = options.from_model or named[0] or named[1] or None
    if not isinstance(model, str | None):
        raise InputError(f"the body's model must be a string, not {excerpt(model)}")
    vendor = ec.vendor_of(model) or ("anthropic" if api == "invoke" else None)
    spelling = APIS[api].replayed_as or api
    entries = ec.parse_messages(messages, spelling, model, vendor=vendor, system=system)
    return Conversation(
        list(entries),
        ec.Origin(api, model, vendor),
        fields if isinstance(value, dict) else None,
        len(entries) - len(messages),
    )


def _detect_api(messages: list[Any], fields: dict[str, Any]) -> str:
    """Anthropic's blocks have a `type`, and Converse's never do."""
    typed = set()
    for message in messages:
        match message:
            case {"content": str()}:
                typed.add(True)
            case {"content": list(blocks)}:
                typed.update(["type" in block for block in blocks if isinstance(block, dict)])
    if len(typed) > 1:
        raise InputError(
            "the messages mix Converse's blocks with Anthropic's, which have a type; "
            "pass --from with the API that they are meant for"
        )
    if "anthropic_version" in fields:
        return "invoke"
    is_anthropic = typed.pop() if typed else bool(fields.keys() & {"model", "max_tokens"})
    return "anthropic" if is_anthropic else "converse"
