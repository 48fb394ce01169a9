"""Bytes to events."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from eventcodec.apis.base import Event
from eventcodec.apis.registry import find_api
from eventcodec.framing.decoder import BytesLike, Decoder, as_bytes
from eventcodec.limits import DEFAULT_LIMITS, Limits, check_limits


class EventDecoderCore(Decoder):
    def __init__(self, api: str, limits: Limits) -> None:
        Decoder.__init__(self)
        check_limits(limits)
        self._wire = find_api(api).wire(limits, False)

    def feed(self, chunk: BytesLike) -> Iterable[Event]:
        """Give the events that `chunk` completes. A fault is raised after those before it."""
        return self._feed(as_bytes(chunk))

    def close(self) -> list[Event]:
        """Mark the end of input, and give any event that this completes."""
        return self._close([])

    def _consume(self, item: Any, out: list[Any]) -> None:
        wire = self._wire
        wire.push(item)
        while (event := wire.read()) is not None:
            out.append(event)

    def _conclude(self, out: list[Any]) -> None:
        event = self._wire.end()
        if event is not None:
            out.append(event)


class EventDecoder(EventDecoderCore):
    """Turns the bytes of one API's stream, however they are chunked, into its events as dicts.

    It does not follow the message, so it cannot tell that a stream ended between two events but
    too early. `MessageBuilder` can.
    """

    def __init__(self, api: str, *, limits: Limits = DEFAULT_LIMITS) -> None:
        EventDecoderCore.__init__(self, api, limits)
