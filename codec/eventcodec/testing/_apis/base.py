"""What the fake service asks of an API."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from eventcodec import Message
from eventcodec.testing._fields import JsonObject
from eventcodec.testing._models import Model
from eventcodec.testing._prompt import Prompt
from eventcodec.testing._replies import Splitter
from eventcodec.testing._script import HttpError, MidStreamError, RecordedRequest

JSON_HEADERS = {"Content-Type": "application/json"}


class Route(NamedTuple):
    model: str
    streaming: bool


class Response(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes | list[bytes]
    """A list is streamed, each item in a chunk of its own."""


@dataclass(frozen=True, kw_only=True)
class FakeApi:
    name: str

    root: str
    """How its paths begin. An unknown path is refused in the style of the nearest root."""
    route: Callable[[str, JsonObject], Route | None]
    """What a path and its body ask for, or `None` if the path is not this API's."""
    stream_headers: dict[str, str]
    error_response: Callable[[HttpError], Response]

    unwrap: Callable[[RecordedRequest], JsonObject] = lambda request: request.body
    """The body to judge. It rejects the lack of a field that `check_request` does not ask for."""
    read_prompt: Callable[[JsonObject, Model], Prompt]

    identify: Callable[[Message, str, int], Message] = lambda message, model, number: message
    """A reply with its model and an id made from its number, where the API reports those."""
    encode_events: Callable[[Message, Model, Splitter], list[bytes]]
    encode_response: Callable[[Message, Model], JsonObject]
    encode_error: Callable[[MidStreamError], bytes]
    has_checksums: bool
