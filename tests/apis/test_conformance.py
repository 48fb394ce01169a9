"""What the reading of every API must do."""

import base64
import copy
import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import eventcodec as ec
from eventcodec._apis.registry import _LOADED, APIS
from tests import wire
from tests.apis.samples import SAMPLES
from tests.corpus import ROOT, recordings, server_of, tags_of
from tests.streaming.samples import assert_survives_storage, chunked, events_of, read

each_api = pytest.mark.parametrize("api", APIS)


def failure(kind, source, api, match=None, **options):
    with pytest.raises(kind, match=match) as caught:
        read(source, api, **options)
    assert not caught.value.partial.complete
    assert not any(call.runnable for call in caught.value.partial.tool_calls)
    return caught.value


@each_api
def test_bytes_events_and_the_whole_reply_give_one_message(api):
    sample = SAMPLES[api]
    message = read(sample.body(), api)
    reasoning, opaque, text, call = message.content
    assert (type(reasoning), type(opaque), type(text)) == (ec.Reasoning, sample.opaque, ec.Text)
    assert (reasoning.text, text.text) == ("Plan é \n", "Hi 😀")
    assert [b.signature for b in (reasoning, text, call) if b.signature is not None] == ["c2ln"]
    assert (call.id, call.name, call.arguments, call.runnable) == ("a", "lookup", '{"q":1}', True)
    assert (message.usage, ec.ending_of(message)) == (ec.Usage(12, 34), "tool_calls")
    assert events_of(sample.body(), api) == sample.events
    assert read(sample.events, api) == message
    body = wire.to_json(sample.response)
    for response in (sample.response, body, body.decode()):
        assert ec.parse_response(response, api, None) == message
    assert_survives_storage(message)


@each_api
def test_the_deltas_add_up_to_the_message(api):
    reply = ec.stream(chunked(SAMPLES[api].body(), 1), api, None)
    deltas, message = list(reply), reply.message

    def shown(kind):
        return "".join(delta.text for delta in deltas if type(delta) is kind)

    assert (shown(ec.TextDelta), shown(ec.ReasoningDelta)) == (message.text, message.reasoning)
    assert shown(ec.ToolInputDelta) == message.tool_calls[0].arguments
    ends = [delta.block for delta in deltas if type(delta) is ec.BlockEnd]
    assert ends == [*message.content[:-1], replace(message.content[-1], runnable=False)]


def outcome(decoder, chunks):
    """All that a caller can see of a run."""
    seen = []
    try:
        for chunk in chunks:
            seen.extend(decoder.feed(chunk))
        seen.extend(decoder.close())
    except ec.StreamError as error:
        return seen, type(error), str(error).partition("the body begins")[0], error.partial
    return seen, decoder.finish() if type(decoder) is ec.MessageBuilder else None


@each_api
@given(data=st.data())
def test_any_chunking_gives_the_same_outcome(api, data):
    body = sound = SAMPLES[api].body()
    offsets = st.integers(0, len(body))
    if data.draw(st.booleans()):
        start, length = data.draw(offsets), data.draw(st.sampled_from([0, 1, 20, len(body)]))
        body = body[:start] + data.draw(st.binary(max_size=3)) + body[start + length :]
    cuts = [0, *sorted(data.draw(st.lists(offsets, max_size=20))), len(body) + len(sound)]
    chunks = [body[start:end] for start, end in itertools.pairwise(cuts)]
    for make in (lambda: ec.EventDecoder(api), lambda: ec.MessageBuilder(api, None)):
        assert outcome(make(), chunks) == outcome(make(), [body])


@each_api
def test_a_cut_at_any_byte_raises_with_all_that_had_arrived(api):
    body, follower, whole = SAMPLES[api].body(), ec.MessageBuilder(api, None), []
    for end in range(len(body)):
        try:
            read(body[:end], api)
            whole.append(end)
        except ec.TruncatedStreamError as error:
            # The end of input also completes an event that lacks only its blank line.
            if not body[:end].rstrip().endswith(b"}"):
                assert error.partial.text == follower.snapshot().text
                assert error.partial.reasoning == follower.snapshot().reasoning
                assert len(error.partial.content) == len(follower.snapshot().content)
            assert error.retryable and not error.partial.complete
            assert not any(call.runnable for call in error.partial.tool_calls)
        follower.feed(body[end : end + 1])
    assert whole == SAMPLES[api].spare(body)


@each_api
def test_no_bytes_are_a_cut(api):
    assert failure(ec.TruncatedStreamError, b"", api).partial.content == ()


@pytest.mark.parametrize("api", [api for api in APIS if SAMPLES[api].has_start])
def test_a_stream_that_lost_its_start_is_not_whole(api):
    sample = SAMPLES[api]
    error = failure(ec.ProtocolError, sample.body(sample.events[1:]), api, "(?i)message_?start")
    assert error.partial.text == "Hi 😀"


@each_api
@pytest.mark.parametrize("missing", [2, 0], ids=["before the stop", "after the stop"])
def test_an_error_inside_a_200_fails_the_reply(api, missing):
    sample = SAMPLES[api]
    body = sample.body(sample.events[: len(sample.events) - missing]) + sample.overload
    error = failure(ec.ServiceError, body, api)
    assert (error.message, error.retryable, error.partial.text) == ("Slow down", True, "Hi 😀")


@pytest.mark.parametrize(
    ("api", "reason"), [(api, reason) for api in APIS for reason in SAMPLES[api].endings]
)
def test_the_ending_decides_whether_a_whole_call_may_run(api, reason):
    sample = SAMPLES[api]
    message = read(sample.body(sample.ending_for(reason)), api)
    ending = sample.endings[reason]
    assert (message.complete, message.stop_reason) == (True, reason)
    assert ec.ending_of(message) == ("tool_calls" if ending == "finished" else ending)
    assert message.tool_calls[0].runnable is (ending not in ("refused", "failed"))


@each_api
def test_max_blocks(api):
    body = SAMPLES[api].body()
    assert read(body, api, limits=ec.Limits(max_blocks=4)).complete
    error = failure(ec.LimitError, body, api, "max_blocks", limits=ec.Limits(max_blocks=3))
    assert len(error.partial.content) == 3


@each_api
def test_unknown_events_are_kept_within_the_limits(api):
    sample = SAMPLES[api]
    first, *rest = sample.events
    event = sample.unknown([["x" * 50_000]])
    events = [first, event, event, *rest]
    for source in (sample.body(events), events):
        [kept] = read(source, api).extra.values()
        assert kept["$unmapped"] == [event, event]
    tight = ec.Limits(max_message_size=100_000)
    assert read([first, event, *rest], api, limits=tight).complete
    deep = [first, sample.unknown(json.loads("[" * 20 + "]" * 20)), *rest]
    for form in (sample.body, list):
        failure(ec.LimitError, form(events), api, "max_message_size", limits=tight)
        failure(ec.LimitError, form(deep), api, "max_depth", limits=ec.Limits(max_depth=10))


@each_api
def test_events_are_neither_changed_nor_shared(api):
    sample, value = SAMPLES[api], [1]
    events = [*copy.deepcopy(sample.events), sample.unknown(value)]
    saved = copy.deepcopy(events)
    message = read(events, api)
    assert events == saved
    value.append(2)
    assert message == read(saved, api)


@each_api
@pytest.mark.parametrize("value", [object(), float("nan"), {1: 2}], ids=type)
def test_an_event_that_is_not_json(api, value):
    sample = SAMPLES[api]
    failure(ec.ProtocolError, [sample.events[0], sample.unknown(value)], api)


@each_api
def test_tool_input_that_is_not_json_is_not_changed_into_some(api):
    text = wire.to_json(SAMPLES[api].response).replace(b'":1}', b'":NaN}')
    if b'{"q":NaN}' in text:
        with pytest.raises(ec.ProtocolError, match="JSON"):
            ec.parse_response(json.loads(text), api, None)
    else:  # The API has it as text.
        [call] = ec.parse_response(json.loads(text), api, None).tool_calls
        assert (call.arguments, call.runnable) == ('{"q":NaN}', False)


@each_api
def test_its_events_and_responses_are_recognised(api):
    stream, sample = APIS[api].stream, SAMPLES[api]
    own = [APIS[name].stream for name in stream.carries] or [stream]
    for value in (sample.events[0], sample.response):
        assert [other.stream for other in APIS.values() if other.stream.recognises(value)] == own
    assert stream.framing.opens(sample.body())
    assert len(list(stream.framing.spans(sample.body()))) == len(sample.events)


def slow_pieces(body, api):
    """The pieces of content that were parsed as dicts, and the message."""
    found, parsed = APIS[api], []

    class Counting(found.stream.event_reader):
        def parse(self, payload):
            event = super().parse(payload)
            parsed.append(copy.deepcopy(event))
            return event

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(
            _LOADED, api, found._replace(stream=found.stream._replace(event_reader=Counting))
        )
        message = read(body, api)
    assert parsed
    return [event for event in parsed if SAMPLES[api].piece_in(event)], message


def without_surrogates(value):
    """Half a pair is rare, and does leave the fast path."""
    if type(value) is list:
        return [without_surrogates(item) for item in value]
    if type(value) is dict:
        return {name: without_surrogates(member) for name, member in value.items()}
    return value.encode(errors="replace").decode() if type(value) is str else copy.deepcopy(value)


def plain_events(api, place=None, **members):
    """The sample's events, with more members on each piece."""
    sample = SAMPLES[api]
    events = [without_surrogates(event) for event in sample.events]
    for event in filter(sample.piece_in, events):
        (place or sample.piece_in)(event).update(members)
    return events


def backwards(value):
    if type(value) is not dict:
        return value
    return {name: backwards(value[name]) for name in reversed(value)}


def spaced(value):
    text = json.dumps(value, default=lambda blob: base64.b64encode(blob).decode())
    return b"{ " + text[1:].encode()


@each_api
@pytest.mark.parametrize(
    "write",
    [wire.to_json, spaced, lambda value: wire.to_json(backwards(value))],
    ids=["compact", "spaced", "reordered"],
)
@pytest.mark.parametrize(
    "members", [{}, {"obfuscation": "xK3", "sequence_number": 7}], ids=["bare", "transport"]
)
def test_no_delta_leaves_the_fast_path(api, write, members):
    sample = SAMPLES[api]
    events = plain_events(api, sample.transport_in, **members)
    slow, message = slow_pieces(sample.encode(events, write), api)
    assert len(slow) <= sample.opens_blocks * len(message.content)
    assert message == read(events, api) == read(plain_events(api), api)


@each_api
def test_a_delta_with_an_unknown_member_leaves_it_and_keeps_the_member(api):
    sample, events = SAMPLES[api], plain_events(api, future=1)
    slow, message = slow_pieces(sample.body(events), api)
    assert slow == list(filter(sample.piece_in, events))
    assert repr(message).count("'future': 1") == len(slow) >= 5


@pytest.mark.parametrize(
    "path", [path for api in APIS for path in recordings(f"{api}/{SAMPLES[api].recordings}")]
)
def test_no_recorded_delta_leaves_the_fast_path(path):
    body, api = path.read_bytes(), path.relative_to(ROOT).parts[0]
    if (
        tags_of(path) & {"error", "no-content", "logprobs", "content-parts"}
        or server_of(path) == "perplexity"
    ):
        pytest.skip("it fails, or each delta has more than its piece")
    if not APIS[api].stream.opens_message(events_of(body, api)[0]):
        pytest.skip("this model family gives events, and no message")
    slow, message = slow_pieces(body, api)
    # A piece may also end a block, or have its citations.
    assert len(slow) <= 2 * SAMPLES[api].opens_blocks * len(message.content)
