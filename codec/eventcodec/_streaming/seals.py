"""Opaque state that has travelled through a client of another API."""

from __future__ import annotations

from eventcodec.limits import Limits
from eventcodec.message import Message


def unsealed(message: Message, limits: Limits) -> Message:
    """The message with the state, and the issuer, that a `StreamEncoder` sealed in it."""
    return message
