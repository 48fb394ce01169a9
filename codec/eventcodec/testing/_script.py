"""What the fake service is told to answer, and what it notes of each request.

In a fault, `after` is the number of events that arrive intact. A negative one counts from the end,
and the default is half of them.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from threading import TIMEOUT_MAX

from eventcodec import ArgumentError, Message
from eventcodec.errors import excerpt
from eventcodec.testing._fields import JsonObject


@dataclass(frozen=True)
class Cut:
    """The body ends early: between two events or, with `mid_event`, inside the next one."""

    after: int | None = None
    mid_event: bool = False


@dataclass(frozen=True)
class BadChecksum:
    """One frame's message checksum is wrong. Server-sent events have no checksum."""

    after: int | None = None


@dataclass(frozen=True)
class MidStreamError:
    """The service ends the stream with an error.

    Unless given, `code` is `overloaded_error` on Anthropic, and elsewhere that of a rate limit.
    """

    after: int | None = None
    code: str | None = None
    message: str = "Too many requests, please wait before trying again."


Fault = Cut | BadChecksum | MidStreamError


@dataclass(frozen=True)
class Drop:
    """The connection closes in mid-body, so the HTTP client fails. After a `Cut` it sees no fault.

    A reply that is not streamed loses the second half of its body.
    """

    after: int | None = None
    mid_event: bool = False


@dataclass(frozen=True)
class Reply:
    """A message with a fault, a pace, or the other options of `encode_stream`.

    `delay` is the seconds between two events, or before a reply that is not streamed.
    """

    message: Message | str
    fault: Fault | Drop | None = None
    seed: int = 0
    split_pairs: bool = False
    delay: float = 0

    def __post_init__(self) -> None:
        if not isinstance(self.delay, int | float) or not 0 <= self.delay <= TIMEOUT_MAX:
            raise ArgumentError(f"delay must be a number of seconds, not {excerpt(self.delay)}")


@dataclass(frozen=True)
class HttpError:
    """An error status in place of a reply. `code` defaults to the API's name for the status."""

    status: int
    message: str = "The request failed."
    code: str | None = None


def as_message(message: Message | str) -> Message:
    if isinstance(message, str):
        return Message.assistant(message)
    if not isinstance(message, Message):
        raise ArgumentError(f"a reply must be a Message or a string, not {excerpt(message)}")
    return message


@dataclass(frozen=True)
class RecordedRequest:
    """A request as it arrived. `headers` has lower-case names. Credentials are left out.

    `body` is the parsed JSON, or empty if it was no JSON object. `rejection` is the message of
    the refusal that the request earned, if it did. `server` is whom the fake took it to be for.
    """

    api: str
    model: str
    streaming: bool
    path: str
    headers: dict[str, str]
    body: JsonObject
    rejection: str | None = None
    server: str | None = None


Answer = Message | str | Reply | HttpError
Responder = Callable[[RecordedRequest], Answer]
Scripted = Answer | Responder
