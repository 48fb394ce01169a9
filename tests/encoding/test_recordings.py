"""Every recording, to every API, as that vendor's SDK reads it."""

import pytest
from msgspec.structs import replace

import eventcodec as ec
from tests.apis.test_sdks import without_nulls
from tests.corpus import model_of, recordings
from tests.encoding.judges import JUDGES
from tests.encoding.support import APIS, each_api, returned
from tests.streaming.samples import chunked

STREAMS = [each for api in APIS for each in recordings(f"{api}/*.[bs][is][ne]")]
each_recording = pytest.mark.parametrize("path", STREAMS)


def transcoded(path, api):
    source = chunked(path.read_bytes(), 300)
    with ec.transcode(source, path.parent.name, api, model_of(path)) as out:
        return out, b"".join(out)


def check_reading(reading, message):
    assert reading.text == message.text
    if ec.ending_of(message) == "tool_calls" and message.stop_reason != "end_turn":
        assert reading.calls == [(call.id, call.name, call.input) for call in message.tool_calls]
    usage = message.usage or ec.Usage()
    assert reading.counts == (usage.input_tokens, usage.output_tokens)


def state_of(message):
    """The blocks that a service checks when they come back, less the nulls that an SDK adds."""
    return [
        without_nulls(block.data) if type(block) is ec.Native else replace(block, extra={})
        for block in message.content
        if type(block) in (ec.Native, ec.RedactedReasoning) or getattr(block, "signature", None)
    ]


def test_every_api_has_a_judge():
    assert set(JUDGES) == set(APIS)


@each_api
@each_recording
def test_a_recording_is_read_by_the_targets_sdk(path, api):
    out, body = transcoded(path, api)
    try:
        message = ec.read_message(path.read_bytes(), path.parent.name, model_of(path))
    except ec.StreamError as error:
        assert type(out.error) is type(error)
        with pytest.raises(ec.ServiceError):
            ec.read_message(body, api, None)
        return
    assert out.message == message
    check_reading(JUDGES[api].stream(body), message)
    check_reading(JUDGES[api].response(ec.write_response(message, api)), message)
    assert state_of(returned(body, api)) == state_of(message)
    again = ec.read_message(body, api, model_of(path))
    if api == path.parent.name:
        assert (again.content, again.stop_reason) == (message.content, message.stop_reason)
        assert (again.usage, out.losses) == (message.usage or ec.Usage(), [])
    elif "stop_reason" not in [loss.kind for loss in out.losses]:
        assert ec.ending_of(again) == ec.ending_of(message)
