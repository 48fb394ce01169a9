"""Ways for a reply to go wrong.

`after` is the number of events that arrive intact. A negative one counts from the end, and the
default is half of them.
"""

from __future__ import annotations

from dataclasses import dataclass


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

    `code` is `throttlingException` on Bedrock and `overloaded_error` on Anthropic, unless given.
    """

    after: int | None = None
    code: str | None = None
    message: str = "Too many requests, please wait before trying again."


Fault = Cut | BadChecksum | MidStreamError
