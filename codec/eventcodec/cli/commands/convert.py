"""`eventcodec convert`."""

from __future__ import annotations

import os
from argparse import Namespace

import eventcodec as ec
from eventcodec.cli.conversations import read_conversation
from eventcodec.cli.files import Output
from eventcodec.cli.status import Status
from eventcodec.cli.terminal import one_line, tell
from eventcodec.serialization.formats import Format

_EXTENSIONS: dict[str, Format] = {
    ".json": "json",
    ".msgpack": "msgpack",
    ".mpk": "msgpack",
    ".cbor": "cbor",
}


def run(options: Namespace) -> Status:
    format = options.to or _format_of(options.output)
    conversation = read_conversation(options)
    output = Output(options.output, options.force)
    write = output.json if format == "json" else output.binary
    write(ec.dumps(conversation.entries, format))
    if conversation.fields:
        tell(one_line(f"a history has no place for {', '.join(conversation.fields)}"))
    return Status.OK


def _format_of(path: str | None) -> Format:
    if path is None or path == "-":
        return "json"
    format = _EXTENSIONS.get(os.path.splitext(path)[1].lower())
    if format is None:
        raise ec.ArgumentError(f"the extension of {path!r} names no format; pass --to")
    return format
