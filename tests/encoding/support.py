from typing import get_args

import pytest

import eventcodec as ec
from eventcodec._streaming.seals import keys_of, unsealed
from tests import wire
from tests.encoding.judges import JUDGES

KEY = "a key for the tests alone"
APIS = get_args(ec.ApiName)
each_api = pytest.mark.parametrize("api", APIS)
CLAUDES_APIS = ("converse", "anthropic", "invoke")
each_of_claudes_apis = pytest.mark.parametrize("api", CLAUDES_APIS)
CLAUDE = ec.Origin("converse", wire.CLAUDE, "anthropic")
FOREIGN = ec.Origin("elsewhere", "gemini-3-pro", "google", "vertex")


def reply(*content, origin=CLAUDE, stop="end_turn"):
    return ec.Message("assistant", content, origin, stop, ec.Usage(12, 34))


def encoded(message, api, deltas=()):
    """The encoder and all its bytes, for a message of which these deltas were shown."""
    encoder = ec.StreamEncoder(api, message.origin.model, seal_key=KEY)
    pieces = [encoder.start(message), *map(encoder.encode, deltas), encoder.finish(message)]
    return encoder, b"".join(pieces)


def reread(body, api):
    """The message that our own reader makes of a stream, with its seals opened."""
    return unsealed(ec.read_message(body, api, None), ec.Limits(), keys_of(KEY))


def returned(body, api, model="m"):
    """The message that the API's SDK sends back after this stream."""
    (message,) = ec.parse_messages(JUDGES[api].stream(body).turn, api, model, seal_key=KEY)
    return message
