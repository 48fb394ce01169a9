import copy
import pickle

import pytest

import eventcodec as ec
from tests import wire
from tests.streaming.samples import read

HOSTILE = "\x1b[2J\n\u202e" + "x" * 100_000


@pytest.mark.parametrize(
    "error",
    [
        ec.FramingError("bad", 7, retryable=True),
        ec.ServiceError("code", "text", retryable=True, status=429, details={"k": 1}),
        *[kind("bad") for kind in (ec.TruncatedStreamError, ec.ProtocolError, ec.LimitError)],
        *[kind("bad") for kind in (ec.ArgumentError, ec.ToolInputError, ec.ConflictError)],
    ],
    ids=lambda error: type(error).__name__,
)
def test_errors_pickle_and_copy(error):
    error.partial = ec.Message("assistant", "Hi", complete=False)
    assert isinstance(error, ec.EventCodecError)
    for twin in (pickle.loads(pickle.dumps(error)), copy.copy(error)):
        assert (type(twin), str(twin), vars(twin)) == (type(error), str(error), vars(error))


@pytest.mark.parametrize(
    ("api", "body"),
    [
        ("converse", HOSTILE.encode()),
        ("converse", wire.block_stop(HOSTILE)),
        ("converse", wire.frame({":event-type": "x"}, HOSTILE.encode())),
        ("converse", wire.exception(HOSTILE[:1000], HOSTILE)),
        ("anthropic", HOSTILE.encode()),
        ("anthropic", wire.sse({"type": "error", "error": {"type": HOSTILE, "message": HOSTILE}})),
        ("invoke", wire.invoke({HOSTILE: 1})),
    ],
    ids=lambda value: value if type(value) is str else "",
)
def test_input_is_quoted_short_and_escaped(api, body):
    with pytest.raises(ec.StreamError) as caught:
        read(body, api)
    description = str(caught.value)
    assert "\\x1b[2J" in description
    assert description.isprintable()
    assert len(description) < 700


def test_the_services_own_message_is_not_cut():
    with pytest.raises(ec.ServiceError) as caught:
        read(wire.exception("validationException", HOSTILE))
    assert caught.value.message == HOSTILE
