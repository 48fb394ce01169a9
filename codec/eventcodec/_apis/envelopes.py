"""Events as bytes. A delta's event is written once, as a template that each text then fills."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from msgspec import to_builtins

from eventcodec._framing.eventstream import FrameWriter
from eventcodec._jsontext import encode_json

SLOT = "\0text\0"
"""Stands for the text in a template's event."""

_ENCODED_SLOT = encode_json(SLOT)
_PLAIN_NAME = re.compile(r"[\w.:-]{1,200}", re.ASCII)


def json_bytes(value: object) -> bytes:
    """JSON that no reader takes for several lines. Half a surrogate pair is an escape."""
    try:
        data: bytes = encode_json(value)
    except UnicodeEncodeError:
        return json.dumps(to_builtins(value), separators=(",", ":")).encode()
    if type(value) is str and not ("\x85" in value or "\u2028" in value or "\u2029" in value):
        return data
    # JSON allows these three raw, but `str.splitlines` breaks at them, and so does httpx.
    data = data.replace(b"\xc2\x85", b"\\u0085")
    return data.replace(b"\xe2\x80\xa8", b"\\u2028").replace(b"\xe2\x80\xa9", b"\\u2029")


def is_plain_name(name: object) -> bool:
    """Whether a name that a service chose is safe to give to an event."""
    return type(name) is str and _PLAIN_NAME.fullmatch(name) is not None


class Envelope:
    """What surrounds the JSON of one kind of event."""

    def wrap(self, before: bytes, value: bytes, after: bytes) -> bytes:
        """The event whose JSON is these three, joined."""
        raise NotImplementedError

    def around(self, event: object) -> bytes:
        return self.wrap(b"", json_bytes(event), b"")


class ServerSent(Envelope):
    def __init__(self, name: str | None) -> None:
        self._head = f"event: {name}\ndata: ".encode() if is_plain_name(name) else b"data: "

    def wrap(self, before: bytes, value: bytes, after: bytes) -> bytes:
        return b"".join((self._head, before, value, after, b"\n\n"))


class Framed(Envelope):
    """An AWS event or exception."""

    def __init__(self, name: str, kind: str = "event") -> None:
        self._frames = FrameWriter(
            {f":{kind}-type": name, ":content-type": "application/json", ":message-type": kind}
        )

    def wrap(self, before: bytes, value: bytes, after: bytes) -> bytes:
        return self._frames.write(b"".join((before, value, after)))


class FramedBlob(Framed):
    """An AWS event whose one member, `bytes`, holds the JSON as base64."""

    def wrap(self, before: bytes, value: bytes, after: bytes) -> bytes:
        blob = encode_json(b"".join((before, value, after)))
        return self._frames.write(b"".join((b'{"bytes":', blob, b"}")))


class Template:
    """An event that has `SLOT` in it, after any string that came from outside."""

    def __init__(self, envelope: Envelope, event: Mapping[str, Any]) -> None:
        self._envelope = envelope
        self._before, _, self._after = json_bytes(event).rpartition(_ENCODED_SLOT)

    def fill(self, text: str) -> bytes:
        return self._envelope.wrap(self._before, json_bytes(text), self._after)
