import copy
import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import eventcodec as ec
from tests import wire
from tests.apis.samples import SAMPLES
from tests.streaming import samples
from tests.streaming.samples import STREAMS, assert_survives_storage, events_of, read

RESPONSES = {api: sample.response for api, sample in SAMPLES.items()}
CITED = {"type": "char_location", "cited_text": "x", "document_index": 0}
CLAUDE_EVENTS = wire.claude_events(
    samples.CLAUDE_EVENTS[1:-2],
    wire.claude_block(4, samples.TEXT, {"type": "citations_delta", "citation": CITED}),
    wire.claude_block(5, {"type": "compaction"}, {"type": "compaction_delta", "content": "x"}),
    wire.claude_block(6, samples.THINKING, incomplete=True),
    wire.claude_block(6, {"type": "fallback", "to": {"model": "b"}}),
)
CONVERSE_EVENTS = events_of(
    wire.converse(
        STREAMS["converse"].removeprefix(wire.START).removesuffix(wire.ending("tool_use")),
        wire.delta(4, citation={"location": {"web": {"url": "u"}}, "sourceContent": []}),
        wire.block_start(5, image={"format": "png", "source": {}}),
        wire.delta(5, image={"source": {"bytes": b"x"}}),
        wire.block_start(6, toolResult={"toolUseId": "a"}),
        wire.delta(6, toolResult=[{"json": {}}]),
    ),
    "converse",
)


def places(value):
    """Every (container, key) within a value."""
    for key in list(value) if type(value) is dict else range(len(value)):
        yield value, key
        if type(value[key]) in (dict, list):
            yield from places(value[key])


KNOWN = [CLAUDE_EVENTS, CONVERSE_EVENTS, RESPONSES]
NAMES = sorted({key for _, key in places(KNOWN) if type(key) is str} | {"$unmapped", "s3Location"})
ODD = [None, True, -1, 2**31, 2**70, 1.5, "", "\ud83d", "\x1b" * 5000, [], [None], {}]
PARTS = st.sampled_from(ODD) | st.sampled_from([owner[key] for owner, key in places(KNOWN)])


@st.composite
def mutated(draw, original):
    value = copy.deepcopy(original)
    for _ in range(draw(st.integers(1, 3))):
        spots = list(places(value))
        owner, key = spots[draw(st.integers(0, len(spots) - 1))]
        action = draw(st.sampled_from(["replace", "add", "remove"]))
        if action == "remove" and len(spots) > 1 and (owner is not value or len(value) > 1):
            del owner[key]
        elif action == "replace":
            owner[key] = copy.deepcopy(draw(PARTS))
        elif type(owner) is list:
            owner.insert(key, copy.deepcopy(draw(st.sampled_from(owner))))
        else:
            owner[draw(st.sampled_from(NAMES))] = copy.deepcopy(draw(PARTS))
    return value


def encode(events, api):
    if api == "invoke":
        return wire.invoke(*events)
    if api == "anthropic":
        return b"".join(b"data: %s\n\n" % wire.to_json(event) for event in events)
    pairs = [pair for event in events if type(event) is dict for pair in event.items()]
    return b"".join(wire.frame({":event-type": name}, wire.to_json(body)) for name, body in pairs)


def check_result(attempt):
    """Either a sound message or one of our errors, with a short and printable description."""
    try:
        message = attempt()
    except ec.StreamError as error:
        assert len(str(error)) < 2200
        assert str(error).isprintable()
        message = pickle.loads(pickle.dumps(error)).partial
        if message is None:
            return
        assert not message.complete
        assert not any(call.runnable for call in message.tool_calls)
    assert all(type(call.input) is dict for call in message.tool_calls if call.runnable)
    assert_survives_storage(message)


@pytest.mark.parametrize("api", ["converse", "invoke"])
@given(data=st.data())
def test_a_flipped_bit_never_gives_a_message(api, data):
    body = bytearray(STREAMS[api])
    body[data.draw(st.integers(0, len(body) - 1))] ^= 1 << data.draw(st.integers(0, 7))
    with pytest.raises(ec.FramingError) as caught:
        read(body, api)
    assert not caught.value.partial.complete


@pytest.mark.parametrize(
    ("api", "events"),
    [("converse", CONVERSE_EVENTS), ("anthropic", CLAUDE_EVENTS), ("invoke", CLAUDE_EVENTS)],
    ids=list(STREAMS),
)
@given(data=st.data())
def test_mutated_events_raise_only_our_errors(api, events, data):
    events = data.draw(mutated(events))
    check_result(lambda: read(encode(events, api), api))
    check_result(lambda: read([event for event in events if type(event) is dict], api))


@pytest.mark.parametrize("api", STREAMS)
@given(data=st.data())
def test_mutated_responses_and_histories_raise_only_our_errors(api, data):
    response = RESPONSES[api]
    changed = data.draw(mutated(response))
    check_result(lambda: ec.parse_response(wire.to_json(changed), api, None))
    message = data.draw(mutated(response["output"]["message"] if api == "converse" else response))
    check_result(lambda: ec.parse_messages([message], api, None)[0])


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@given(JSON, st.integers(1, 9))
def test_tool_input_is_what_the_standard_library_reads(value, size):
    text = json.dumps({"v": value})
    [call] = read(wire.converse(wire.call(0, "a", *samples.chunked(text, size)))).tool_calls
    assert repr(call.input) == repr(json.loads(text))
