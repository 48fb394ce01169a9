"""What an API provides in order to be read."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from eventcodec.apis.dialect import Dialect
from eventcodec.apis.stream_in import Event, StreamFormat
from eventcodec.message import Ending, Message, Origin


class Api(NamedTuple):
    """One line of the registry."""

    name: str
    stream: StreamFormat
    read_message: Callable[[Event, Origin], Message]
    """One message of a request, which it may take apart, as a `Message`."""
    read_ending: Callable[[Message], Ending | None]
    """What a whole reply's stop reason means, if it is one of the API's."""
    dialect: Dialect | None
    """How requests are written, where the API is a target of replay."""
    names_model: bool = True
    replayed_as: str | None = None
    """The API whose requests this one carries, where it has no dialect of its own."""
