"""Replies that are already whole."""

from __future__ import annotations

from eventcodec.apis.registry import find_api
from eventcodec.builder.reply import Reply
from eventcodec.errors import StreamError
from eventcodec.framing.decoder import as_bytes
from eventcodec.limits import DEFAULT_LIMITS, Limits
from eventcodec.message import Message
from eventcodec.streaming.origin import UNSTATED, Model, make_origin


def parse_response(
    response: object,
    api: str,
    model: Model = UNSTATED,
    *,
    vendor: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Message:
    """The message in a non-streaming reply: what an SDK returns, or the HTTP body."""
    found = find_api(api)
    reply = Reply(make_origin(found, model, vendor), limits)
    if isinstance(response, bytes | bytearray | memoryview):
        response = as_bytes(response)
    try:
        found.mapping(reply).add_response(response)
    except StreamError as error:
        error.partial = reply.message(True)
        raise
    return reply.message(False)
