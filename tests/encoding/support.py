from typing import get_args

import pytest

import eventcodec as ec
from tests import wire
from tests.encoding.judges import JUDGES

APIS = get_args(ec.ApiName)
each_api = pytest.mark.parametrize("api", APIS)
CLAUDE = ec.Origin("converse", wire.CLAUDE, "anthropic")
FOREIGN = ec.Origin("elsewhere", "gemini-3-pro", "google", "vertex")


def reply(*content, origin=CLAUDE, stop="end_turn"):
    return ec.Message("assistant", content, origin, stop, ec.Usage(12, 34))


def encoded(message, api, deltas=()):
    """The encoder and all its bytes, for a message of which these deltas were shown."""
    encoder = ec.StreamEncoder(api, message.origin.model)
    pieces = [encoder.start(message), *map(encoder.encode, deltas), encoder.finish(message)]
    return encoder, b"".join(pieces)


def returned(body, api, model="m"):
    """The message that the API's SDK sends back after this stream."""
    (message,) = ec.parse_messages(JUDGES[api].stream(body).turn, api, model)
    return message
