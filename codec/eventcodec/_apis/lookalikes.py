"""Telling which API a reply comes from, for a caller who named another."""

from __future__ import annotations

from eventcodec._apis.base import Api
from eventcodec._apis.registry import APIS
from eventcodec._apis.stream_in import Event


def identify(event: Event) -> str | None:
    """The API that an event or a whole response looks like, as words for an error."""
    for api in APIS.values():
        if api.stream.recognises(event):
            return f"{api.stream.title}; read it with the API {api.name!r}"
    return None


def reframed_as(api: Api, media_type: str) -> Api | None:
    """The other API whose framing a response declares, where both have the same events.

    An SDK that serves both may turn one framing into the other for its middleware.
    """
    if media_type == api.stream.framing.media_type:
        return None
    for other in APIS.values():
        shares_events = other.name in api.stream.carries or api.name in other.stream.carries
        if shares_events and other.stream.framing.media_type == media_type:
            return other
    return None
