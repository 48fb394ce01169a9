"""What an API provides in order to be read."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from eventcodec._apis.request_in import RequestParts
from eventcodec._apis.stream_in import Event, StreamFormat
from eventcodec.message import Block, Ending, Message, Origin

if TYPE_CHECKING:
    from eventcodec._apis.registry import ApiName
    from eventcodec._apis.rejections import Wordings
    from eventcodec.errors import ServiceError


class Api(NamedTuple):
    """One line of the registry."""

    name: ApiName
    stream: StreamFormat
    read_messages: Callable[[Iterable[Event], Origin], Iterable[Message]]
    """A request's messages, which it may take apart. A system prompt comes first, as `content`."""
    read_ending: Callable[[Message], Ending | None]
    """What a whole reply's stop reason means, if it is one of the API's."""
    is_request: Callable[[Event], bool]
    """Whether a body has what only this API's requests have."""
    read_request: Callable[[Event], RequestParts]
    """Takes out of a body all that has a common form."""
    messages_key: str = "messages"
    may_be_request: Callable[[Event], bool] = lambda body: False
    """Whether a body that `is_request` does not claim is still sound for this API."""
    hides_reference: Callable[[Block], bool] = lambda block: False
    """Whether a typed block that has this API's fields carries a stored file or a hosted tool."""
    rank: int = 0
    """Where several APIs claim a body, those of the highest rank have the surest signs."""
    transport_fields: tuple[str, ...] = ()
    """The members of a body that say only how it travels, and so belong to no other API's."""
    names_model: bool = True
    has_servers: bool = False
    """Whether it matters who answers. Opaque state is then bound to the server that issued it."""
    wraps_others: bool = False
    """Whether its bodies are another API's, by vendor. Its `request_out` then has `FORMATS`."""
    disowned_reasons: frozenset[str] = frozenset()
    """The stop reasons of replies that must not go back."""
    read_error: Callable[[Event, int | None], ServiceError | None] | None = None
    """The error in a body with this HTTP status, where the API has a form other than AWS's."""
    wordings: Wordings | None = None
    """How its services word each kind of rejection."""
