"""What the fake service asks of an API."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from eventcodec import Citation, Message
from eventcodec._apis.stream_out import FailureKind
from eventcodec.testing._fields import JsonObject
from eventcodec.testing._models import Model
from eventcodec.testing._prompt import BasePrompt
from eventcodec.testing._script import RecordedRequest
from eventcodec.testing._signing import Signer, sign_for_claude

JSON_HEADERS = {"Content-Type": "application/json"}
SSE_HEADERS = {"Content-Type": "text/event-stream; charset=utf-8"}


class Route(NamedTuple):
    model: str
    streaming: bool
    server: str | None = None
    """The server that the path shows, if it shows one."""


class Failure(NamedTuple):
    """An error status, for an API to spell as `server` would."""

    status: int
    message: str
    code: str | None = None
    param: str | None = None
    server: str | None = None
    is_rejection: bool = False
    """Whether the request broke a rule. A router passes such errors on from its provider."""


class Response(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes | list[bytes]
    """A list is streamed, each item in a chunk of its own."""
    delay: float = 0
    is_dropped: bool = False


@dataclass(frozen=True, kw_only=True)
class FakeApi:
    name: str

    root: str
    """How its paths begin. An unknown path is refused in the style of the nearest root."""
    route: Callable[[str, JsonObject], Route | None]
    """What a path and its body ask for, or `None` if the path is not this API's."""
    stream_headers: dict[str, str]
    error_response: Callable[[Failure], Response]

    unwrap: Callable[[RecordedRequest], JsonObject] = lambda request: request.body
    """The body to judge. It rejects the lack of a field that `check_request` does not ask for."""
    read_prompt: Callable[[JsonObject, Model], BasePrompt]

    sign: Callable[[Message, Signer], Message] = sign_for_claude
    """A reply with the signatures that the service would give it."""
    identify: Callable[[Message, str, int], Message] = lambda message, model, number: message
    """A reply with the ids, time and model that it lacks. They are the same in every run."""
    cite: Callable[[Citation], JsonObject | None] = lambda citation: None
    """A scripted citation in full. The library's writer sends only what clients may return."""
    keep_alives: tuple[bytes, ...] = ()
    """The idle events that follow the start of the first block."""
    usual_failure: FailureKind = "rate_limit"
    """What a `MidStreamError` with no code is."""
    reframe: Callable[[RecordedRequest, Response, bool], Response] = (
        lambda request, stream, is_cut: stream
    )
    """A stream in the framing that the request asked for, where an API has more than one."""
