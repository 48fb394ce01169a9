"""What `FakeBedrock` is told to answer, and what it notes of each request."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from eventcodec.message import Message
from eventcodec.testing.faults import Fault


@dataclass(frozen=True)
class Reply:
    """A message to stream with a fault, or with the other options of `encode_stream`."""

    message: Message | str
    fault: Fault | None = None
    seed: int = 0
    split_pairs: bool = False


@dataclass(frozen=True)
class HttpError:
    """An error status in place of a reply. `code` defaults to the API's name for the status."""

    status: int
    message: str = "The request failed."
    code: str | None = None


Scripted = Message | str | Reply | HttpError


@dataclass(frozen=True)
class RecordedRequest:
    """A request as it arrived. `headers` has lower-case names, and no credentials.

    `body` is the parsed JSON, or empty if it was no JSON object. `rejection` is the message of
    the 400 that the request earned, if it did.
    """

    api: str
    model: str
    streaming: bool
    path: str
    headers: dict[str, str]
    body: dict[str, Any]
    rejection: str | None = None
