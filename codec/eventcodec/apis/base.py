"""What an API provides in order to be read."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from eventcodec.apis.lookalikes import other_api_error, resemblance
from eventcodec.apis.members import as_count, as_object
from eventcodec.apis.request_in import RequestParts
from eventcodec.builder.reply import Reply
from eventcodec.jsontext import copy_plain, parse_json
from eventcodec.limits import Limits
from eventcodec.message import Ending, Message, Origin
from eventcodec.models import vendor_of

if TYPE_CHECKING:
    from eventcodec.apis.registry import ApiName
    from eventcodec.apis.rejections import Wordings
    from eventcodec.apis.request_format import RequestFormat
    from eventcodec.errors import ServiceError

Event = dict[str, Any]


class Wire:
    """Bytes to events. With `shaped`, a delta that fits its API's shape comes in that shape."""

    def __init__(self, limits: Limits, shaped: bool) -> None:
        self._max_depth = limits.max_depth
        self._max_size = limits.max_message_size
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
        """Take a whole, non-streaming reply: its text, or what an SDK made of it."""
        if isinstance(response, (bytes, str)):
            limits = self.reply.limits
            text = response if isinstance(response, bytes) else str.__str__(response)
            fields = parse_json(text, limits.max_depth, limits.max_message_size)
        else:
            fields = self.plain_event(response)
        self.apply_response(as_object(fields, "an event or response"))

    def apply_response(self, response: Event) -> None:
        raise NotImplementedError

    def index_in(self, event: Event, name: str) -> int:
        """Remove and give an event's block index."""
        index = event.pop(name, None)
        return self.blocks.sole_index() if index is None else as_count(index, name)

    def note_unknown(self, event: Event) -> None:
        """Look at an event of no known kind, in case the whole stream is of another API."""
        if not self.reply.started and self.reply.resembles is None:
            self.reply.resembles = resemblance(event)

    def check_own(self, response: Event) -> None:
        """Look at a response that lacks its content, and raise if it is of another API."""
        resembles = resemblance(response)
        if resembles is not None:
            raise other_api_error(resembles)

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

    name: ApiName
    wire: Callable[[Limits, bool], Wire]
    mapping: Callable[[Reply], Mapping]
    read_message: Callable[[Event, Origin], Message]
    """One message of a request, which it may take apart, as a `Message`."""
    read_ending: Callable[[Message], Ending | None]
    """What a whole reply's stop reason means, if it is one of the API's."""
    is_request: Callable[[Event], bool]
    """Whether a body has what only this API's requests have."""
    read_request: Callable[[Event], RequestParts]
    """Takes out of a body all that has a common form."""
    request_format: Callable[[str | None], RequestFormat | None]
    """How requests to a vendor's models are written, if they can be. It loads the rules."""
    transport_fields: tuple[str, ...] = ()
    """The members of a body that say only how it travels, and so belong to no other API's."""
    names_model: bool = True
    wraps_others: bool = False
    """Whether its bodies are spelled as another API's are."""
    disowned_reasons: frozenset[str] = frozenset()
    """The stop reasons of replies that must not go back."""
    read_error: Callable[[Event, int | None], ServiceError | None] | None = None
    """The error in a body with this HTTP status, where the API has a form other than AWS's."""
    wordings: Wordings | None = None
    """How its services word each kind of rejection."""
