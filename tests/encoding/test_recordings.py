"""Every recording, to every API, as that vendor's SDK reads it."""

from functools import cache

import pytest
from msgspec.structs import replace

import eventcodec as ec
from tests.apis.test_sdks import without_nulls
from tests.corpus import ROOT, model_of, recordings, server_of, tags_of
from tests.encoding.judges import JUDGES, SDK_ERRORS
from tests.encoding.support import APIS, each_api
from tests.streaming.samples import chunked


def replies(*patterns):
    found = [each for pattern in patterns for each in recordings(pattern)]
    return [each for each in found if not each.id.endswith((".next.json", ".request.json"))]


STREAMS = replies(*[f"{api}/**/*.*" for api in APIS])
WHOLE = replies("whole/**/*.json")


@cache
def source_of(path):
    """A recording's API, the options to read it with, and its message or its error."""
    folders = path.relative_to(ROOT).parts
    api = folders[folders[0] == "whole"].partition("-")[0]
    options = {"model": model_of(path), "server": server_of(path).strip("-") or None}
    read = ec.parse_response if folders[0] == "whole" else ec.read_message
    try:
        return api, options, read(path.read_bytes(), api, **options)
    except ec.StreamError as error:
        return api, options, error


def check_reading(reading, message, api):
    assert reading.text == message.text
    if ec.ending_of(message) == "tool_calls" and message.stop_reason != "end_turn":
        # The judges run only functions, and Gemini's clients need no made-up id.
        calls = [
            call
            for call in message.tool_calls
            if "type" not in call.extra.get(api, ()) or api != "responses"
        ]
        ids = [None if api == "gemini" and "_local_" in call.id else call.id for call in calls]
        assert reading.calls == [(id, c.name, c.input) for id, c in zip(ids, calls, strict=True)]
    usage = message.usage or ec.Usage()
    written = usage.cache_write_tokens if api == "gemini" else 0  # It has no count of those.
    assert reading.counts == (usage.input_tokens + written, usage.output_tokens)


def state_of(message):
    """What a service checks when it comes back, less the nulls that an SDK adds."""
    states = []
    for block in message.content:
        if type(block) is ec.Native:
            states.append(without_nulls(block.data))
        elif type(block) is ec.ToolCall and block.signature:
            states.append((block.name, block.input, block.signature))
        elif type(block) is ec.Text and block.signature:
            states.append(block.signature)
        elif type(block) is ec.RedactedReasoning or getattr(block, "signature", None):
            states.append(replace(block, extra={}))
        states.append(block.extra.get("responses", {}).get("id"))
    return list(filter(None, states))


def check_return(reading, message, api):
    (again,) = ec.parse_messages(reading.turn, api, message.origin.model)
    assert state_of(again) == state_of(message)


def content_of(message):
    """Less where Chat's reasoning stood and was shown, which the SDK needs to be otherwise."""

    def unplaced(block):
        fields = block.extra["chat"]
        kept = {name: fields[name] for name in fields.keys() - {"index", "mirror"}}
        return replace(block, extra={"chat": kept} if kept.get("field") != "content" else {})

    return [unplaced(b) if "field" in b.extra.get("chat", ()) else b for b in message.content]


def check_unchanged(again, message):
    assert content_of(again) == content_of(message)
    assert again.stop_reason == (message.stop_reason or again.stop_reason)
    assert (again.usage or ec.Usage()) == (message.usage or ec.Usage())


def test_every_api_has_a_judge():
    assert set(JUDGES) == set(APIS)


@each_api
@pytest.mark.parametrize("path", STREAMS)
def test_a_stream_is_read_by_the_targets_sdk(path, api):
    source, options, message = source_of(path)
    with ec.transcode(chunked(path.read_bytes(), 300), source, api, **options) as out:
        body = b"".join(out)
    if isinstance(message, Exception):
        assert type(out.error) is type(message)
        with pytest.raises(SDK_ERRORS):
            JUDGES[api].stream(body)
        with pytest.raises(ec.ServiceError):
            ec.read_message(body, api, None)
        return
    assert out.message == message and "error" not in tags_of(path)
    reading = JUDGES[api].stream(body)
    check_reading(reading, message, api)
    check_return(reading, message, api)
    again = ec.read_message(body, api, **options)
    if api == source:
        check_unchanged(again, message)
        assert out.losses == []
    elif "stop_reason" not in [loss.kind for loss in out.losses]:
        assert ec.ending_of(again) == ec.ending_of(message)


@each_api
@pytest.mark.parametrize("path", STREAMS + WHOLE)
def test_a_whole_response_is_read_by_the_targets_sdk(path, api):
    source, options, message = source_of(path)
    if isinstance(message, Exception) or (ec.ending_of(message) == "failed" and api != source):
        with pytest.raises(ec.StreamError):
            ec.write_response(getattr(message, "partial", message), api)
        return
    body = ec.write_response(message, api)
    reading = JUDGES[api].response(body)
    check_reading(reading, message, api)
    check_return(reading, message, api)
    if api == source:
        check_unchanged(ec.parse_response(body, api, **options), message)
