"""Histories that are already whole."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from eventcodec.apis.members import as_object
from eventcodec.apis.registry import find_api
from eventcodec.errors import ProtocolError, StreamError, excerpt
from eventcodec.jsontext import copy_plain, weigh
from eventcodec.limits import DEFAULT_LIMITS, Limits, check_limits
from eventcodec.message import Message
from eventcodec.streaming.origin import UNSTATED, Model, make_origin


def parse_messages(
    messages: Iterable[Any],
    api: str,
    model: Model = UNSTATED,
    *,
    vendor: str | None = None,
    system: object = None,
    limits: Limits = DEFAULT_LIMITS,
) -> list[Message]:
    """An existing history, as the API's SDK takes it or as its HTTP body has it.

    `model` is the model that wrote the assistant messages. `system`, the request's top-level
    system prompt, becomes a leading system message. Raises `ProtocolError` for a malformed one.
    """
    found = find_api(api)
    origin = make_origin(found, model, vendor)
    check_limits(limits)
    if not isinstance(messages, Iterable) or isinstance(messages, str | bytes | dict):
        raise ProtocolError(f"messages must be a list, not {excerpt(messages)}")
    labelled = [(f"messages[{position}]", value) for position, value in enumerate(messages)]
    if system:
        labelled.insert(0, ("system", {"role": "system", "content": system}))
    history = []
    for label, value in labelled:
        try:
            if isinstance(value, Message):
                raise ProtocolError("it is a Message already, not one as the API spells it")
            fields = as_object(copy_plain(value, limits.max_depth), "a message")
            weigh(fields, limits.max_depth)
            history.append(found.read_message(fields, origin))
        except StreamError as error:
            raise type(error)(f"{label}: {error}") from None
    return history
