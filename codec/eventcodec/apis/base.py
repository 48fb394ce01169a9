"""What an API provides in order to be read."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from eventcodec.apis.dialect import Dialect
from eventcodec.apis.members import as_object
from eventcodec.apis.vendors import vendor_of
from eventcodec.builder.reply import Reply
from eventcodec.jsontext import copy_plain
from eventcodec.limits import Limits
from eventcodec.message import Message, Origin

Event = dict[str, Any]


class Wire:
    """Bytes to events. With `shaped`, a delta that fits its API's shape comes in that shape."""

    def __init__(self, limits: Limits, shaped: bool) -> None:
        self._max_depth = limits.max_depth
        self._shaped = shaped

    def push(self, chunk: bytes) -> None:
        """Take more input. Call `read` until it gives `None` before pushing again."""
        raise NotImplementedError

    def read(self) -> Any:
        """The next event, or `None` until more input arrives."""
        raise NotImplementedError

    def end(self) -> Any:
        """Mark the end of input, and give the event that this completes, if any."""
        raise NotImplementedError


class Mapping:
    """Events to calls on a `Reply`. It takes them apart, so it works on a copy of an SDK's."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply
        self.blocks = reply.blocks

    def apply(self, event: Any) -> None:
        """Take one event as the API's `Wire` gives it."""
        raise NotImplementedError

    def add(self, event: Any) -> None:
        """Take one event as an SDK gives it."""
        self.apply(self.plain_event(event))

    def add_response(self, response: Any) -> None:
        """Take a whole, non-streaming reply."""
        raise NotImplementedError

    def plain_event(self, event: object) -> Event:
        """A copy of an SDK's event or response, as a plain dict."""
        # An SDK nests the payload under its type, which is a level that the wire does not have.
        return as_object(copy_plain(event, self.reply.limits.max_depth, -1), "an event or response")

    def name_model(self, model: str, replaces: bool) -> None:
        """Note the model that the stream names. The caller's own name for it otherwise stands."""
        origin = self.reply.origin
        name = model if replaces or origin.model is None else origin.model
        self.reply.origin = Origin(origin.api, name, origin.vendor or vendor_of(model))


class Api(NamedTuple):
    """One line of the registry."""

    name: str
    wire: Callable[[Limits, bool], Wire]
    mapping: Callable[[Reply], Mapping]
    read_message: Callable[[Event, Origin], Message]
    """One message of a request, which it may take apart, as a `Message`."""
    dialect: Dialect | None
    """How requests are written, where the API is a target of replay."""
    names_model: bool = True
    replayed_as: str | None = None
    """The API whose requests this one carries, where it has no dialect of its own."""
