"""Events as bytes. A delta's event is written once, as a template that each text then fills."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping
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


class Doubled(Template):
    """An event that has `SLOT` twice."""

    def __init__(self, envelope: Envelope, event: Mapping[str, Any]) -> None:
        Template.__init__(self, envelope, event)
        self._before, _, self._between = self._before.rpartition(_ENCODED_SLOT)

    def fill(self, text: str) -> bytes:
        value = json_bytes(text)
        both = b"".join((value, self._between, value))
        return self._envelope.wrap(self._before, both, self._after)


class Numbered(Template):
    """An event whose last member, `name`, is the next of `numbers`."""

    def __init__(
        self, envelope: Envelope, event: Mapping[str, Any], name: str, numbers: Iterator[int]
    ) -> None:
        Template.__init__(self, envelope, {**event, name: 0})
        self._after = self._after.removesuffix(b"0}")
        self._numbers = numbers

    def fill(self, text: str) -> bytes:
        after = b"".join((self._after, encode_json(next(self._numbers)), b"}"))
        return self._envelope.wrap(self._before, json_bytes(text), after)


class Introduced(Template):
    """For a block whose first piece needs more than the rest do, and which may have none."""

    def __init__(self, first: Callable[[str], bytes], rest: Template) -> None:
        self._first: Callable[[str], bytes] | None = first
        self._rest = rest

    def fill(self, text: str) -> bytes:
        if self._first is None:
            return self._rest.fill(text)
        first, self._first = self._first, None
        return first(text)
