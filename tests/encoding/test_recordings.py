"""Every recording, to every API, as that vendor's SDK reads it."""

import json
from functools import cache

import pytest
from msgspec.structs import replace

import eventcodec as ec
from tests.apis.test_sdks import without_nulls
from tests.corpus import ROOT, model_of, recordings, server_of, tags_of
from tests.encoding.judges import JUDGES, SDK_ERRORS
from tests.encoding.support import APIS, KEY, each_api, reread
from tests.streaming.samples import chunked


def replies(*patterns):
    found = [each for pattern in patterns for each in recordings(pattern)]
    return [each for each in found if not each.id.endswith((".next.json", ".request.json"))]


STREAMS = replies(*[f"{api}/**/*.*" for api in APIS])
WHOLE = replies("whole/**/*.json")


tags_of = cache(tags_of)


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
    if ec.ending_of(message) == "tool_calls" and message.stop_reason != "end_turn":
        calls = message.tool_calls
        if api == "responses":  # Its other kinds of call are no functions.
            calls = [call for call in calls if "type" not in call.extra.get(api, ())]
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
    again = ec.parse_messages(reading.turn, api, message.origin.model, seal_key=KEY)
    assert [state for each in again for state in state_of(each)] == state_of(message)


def content_of(message):
    """Less made-up ids, and the place of Chat's reasoning, which the SDK needs to be otherwise."""

    def unplaced(block):
        if type(block) is ec.ToolCall and "_local_" in block.id:
            return replace(block, id="")
        fields = block.extra.get("chat", {})
        if "field" not in fields:
            return block
        kept = {name: fields[name] for name in fields.keys() - {"index", "mirror"}}
        return replace(block, extra={"chat": kept} if kept.get("field") != "content" else {})

    return list(map(unplaced, message.content))


def as_whole(message):
    """A whole response has no cut call, and may respace input. Chat's has its calls last."""

    def compact(call):
        return replace(call, arguments=json.dumps(json.loads(call.arguments or "{}")))

    calls = [b for b in message.content if type(b) is ec.ToolCall]
    shown = [b for b in message.content if b not in calls or b.runnable or b.server]
    if message.origin.api == "chat":
        shown.sort(key=calls.__contains__)
    return replace(message, content=[compact(b) if b in calls else b for b in shown])


def check_unchanged(again, message):
    assert content_of(again) == content_of(message)
    assert again.stop_reason == (message.stop_reason or again.stop_reason)
    assert (again.usage or ec.Usage()) == (message.usage or ec.Usage())


def is_for_an_sdk(path, api):
    """Numbers for enums stay on their own API, and only a client that asked for them reads them."""
    return not (api == "gemini" and "numeric-enums" in tags_of(path))


def test_every_api_has_a_judge():
    assert set(JUDGES) == set(APIS)


@each_api
@pytest.mark.parametrize("path", STREAMS)
def test_a_stream_is_read_by_the_targets_sdk(path, api):
    source, options, message = source_of(path)
    with ec.transcode(chunked(path.read_bytes(), 300), source, api, seal_key=KEY, **options) as out:
        body = b"".join(out)
    if isinstance(message, Exception):
        assert type(out.error) is type(message)
        with pytest.raises(SDK_ERRORS):
            JUDGES[api].stream(body)
        with pytest.raises(ec.ServiceError):
            ec.read_message(body, api, None)
        return
    assert out.message == message and "error" not in tags_of(path)
    again, losses = ec.read_message(body, api, **options), {loss.kind for loss in out.losses}
    if api == source:
        check_unchanged(reread(body, api) if "ids-differ" in tags_of(path) else again, message)
        assert not losses
    elif "stop_reason" not in losses:
        assert ec.ending_of(again) == ec.ending_of(message)
    if is_for_an_sdk(path, api):
        reading = JUDGES[api].stream(body)
        check_reading(reading, message, api)
        assert ("text" in losses) == (reading.text != message.text)
        if "text" not in losses:
            check_return(reading, message, api)


@each_api
@pytest.mark.parametrize("path", STREAMS + WHOLE)
def test_a_whole_response_is_read_by_the_targets_sdk(path, api):
    source, options, message = source_of(path)
    if isinstance(message, Exception) or (ec.ending_of(message) == "failed" and api != source):
        with pytest.raises(ec.StreamError):
            ec.write_response(getattr(message, "partial", message), api)
        return
    body = ec.write_response(message, api, seal_key=KEY)
    if api == source:
        check_unchanged(as_whole(ec.parse_response(body, api, **options)), as_whole(message))
    if is_for_an_sdk(path, api):
        reading = JUDGES[api].response(body)
        assert reading.text == message.text
        check_reading(reading, message, api)
        check_return(reading, as_whole(message) if api == source else message, api)
