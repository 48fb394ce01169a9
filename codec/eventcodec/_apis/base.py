"""What an API provides in order to be read."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from eventcodec._apis.request_in import RequestParts
from eventcodec._apis.stream_in import Event, StreamFormat
from eventcodec.message import Ending, Message, Origin

if TYPE_CHECKING:
    from eventcodec._apis.registry import ApiName
    from eventcodec._apis.rejections import Wordings
    from eventcodec._apis.request_format import RequestFormat
    from eventcodec.errors import ServiceError


class Api(NamedTuple):
    """One line of the registry."""

    name: ApiName
    stream: StreamFormat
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
    has_servers: bool = False
    """Whether it matters who answers. Opaque state is then bound to the server that issued it."""
    wraps_others: bool = False
    """Whether its bodies are spelled as another API's are."""
    disowned_reasons: frozenset[str] = frozenset()
    """The stop reasons of replies that must not go back."""
    read_error: Callable[[Event, int | None], ServiceError | None] | None = None
    """The error in a body with this HTTP status, where the API has a form other than AWS's."""
    wordings: Wordings | None = None
    """How its services word each kind of rejection."""
