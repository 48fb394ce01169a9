"""An accelerated boto3 client beside a stock one, on the same bytes."""

import pickle

import boto3
import botocore.eventstream
import botocore.exceptions
import botocore.session
import pytest
import urllib3
from botocore.stub import Stubber
from hypothesis import given
from hypothesis import strategies as st

import eventcodec as ec
from eventcodec.integrations.boto import _streams as streams
from eventcodec.integrations.boto import accelerate
from tests import wire
from tests.corpus import recordings
from tests.integrations.loopback import DROP, call, stream_in
from tests.wire import CLAUDE, START, delta, event

HI = delta(0, text="Hi")
REST = delta(0, text=" there") + wire.block_stop(0) + wire.ending()
UNKNOWN = event("futureEvent", {"k": 1})
CLAUDE_EVENTS = wire.claude_events(
    wire.claude_block(
        0, {"type": "text", "text": ""}, {"type": "text_delta", "text": "message_stop"}
    )
)
NOVA_EVENTS = [
    {"messageStart": {"role": "assistant"}},
    {"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"text": "messageStop"}}},
    {"messageStop": {"stopReason": "end_turn"}},
]


def outcome(client, api="converse"):
    """The events, as text so that key order and types count, and the error if any."""
    events = []
    stream = stream_in(call(client, api))
    try:
        for each in stream:
            events.append(repr(each))
    except Exception as error:
        stream.close()
        return events, error
    return events, None


def with_payload(name, payload):
    return wire.frame({":event-type": name, ":message-type": "event"}, payload)


def flip(data, position):
    damaged = bytearray(data)
    damaged[position] ^= 1
    return bytes(damaged)


@pytest.mark.parametrize("path", [*recordings("converse/*.bin"), *recordings("invoke/*.bin")])
def test_recordings_give_stock_events(server, stock, fast, path):
    body = path.read_bytes()
    server.play(*(body[start : start + 999] for start in range(0, len(body), 999)))
    events, error = outcome(stock, path.parent.name)
    assert events
    assert error is None
    assert outcome(fast, path.parent.name) == (events, None)


ODD_FRAMES = {
    "unknown event": UNKNOWN,
    "unknown field": event("contentBlockStop", {"contentBlockIndex": 0, "future": [1]}),
    "unknown nested field": delta(0, toolUse={"future": 1, "input": "{"}),
    "unknown union member": delta(0, future={"k": 1}),
    "unknown inner union member": delta(0, reasoningContent={"future": "x"}),
    "unknown union member after a null": delta(0, text=None, future=1),
    "union with a null": delta(0, toolUse=None, text="x"),
    "union with a type": delta(0, __type="Delta", text="x"),
    "null field": event("contentBlockDelta", {"contentBlockIndex": None, "delta": None}),
    "null in a list": delta(0, toolResult=[None, {"text": "x"}, {"json": {"a": None}}]),
    "blob": delta(0, reasoningContent={"redactedContent": b"\x00\xff"}),
    "blob with a line break": delta(0, reasoningContent={"redactedContent": "AP\n8="}),
    "document": event("messageStop", {"additionalModelResponseFields": {"p": None, "n": 2**70}}),
    "map": event("metadata", {"trace": {"guardrail": {"inputAssessment": {"id": {"x": 1}}}}}),
    "wrong scalar type": delta("0", text=5),
    "lone surrogate": delta(0, text="\ud83d"),
    "nested payload": event("contentBlockStop", {"contentBlockStop": {"contentBlockIndex": 0}}),
    "empty payload": with_payload("contentBlockStop", b""),
    "payload that is not JSON": with_payload("contentBlockStop", b"oops"),
    "NaN": with_payload("contentBlockStop", b'{"contentBlockIndex":NaN}'),
    "no event type": wire.frame({":message-type": "event"}, b"{}"),
    "exception sent as an event": event("throttlingException", {"message": "slow"}),
}


@pytest.mark.parametrize("name", ODD_FRAMES)
def test_odd_frames_give_stock_events(server, stock, fast, name):
    server.play(START, ODD_FRAMES[name], HI + REST)
    events, error = outcome(stock)
    assert error is None
    assert outcome(fast) == (events, None)


NAMES = st.sampled_from(
    [
        "text",
        "toolUse",
        "input",
        "reasoningContent",
        "redactedContent",
        "toolResult",
        "json",
        "citation",
        "future",
    ]
)
VALUES = st.recursive(
    st.sampled_from([None, "", "AP8=", "é", 0, 1.5, True]),
    lambda inner: st.dictionaries(NAMES, inner, max_size=2) | st.lists(inner, max_size=2),
    max_leaves=4,
)


@given(st.dictionaries(NAMES, VALUES, min_size=1, max_size=2))
def test_any_delta_gives_stock_events_or_fails_where_stock_does(server, stock, fast, members):
    server.play(START + delta(0, **members) + wire.ending())
    expected, stock_error = outcome(stock)
    events, error = outcome(fast)
    assert events == expected
    assert isinstance(error, ec.ProtocolError if stock_error else type(None))


def client_of(session, server):
    return session.create_client("bedrock-runtime", endpoint_url=server.url)


def test_the_clients_own_model_decides_what_is_hidden(server):
    session = botocore.session.get_session()
    shapes = session.get_service_data("bedrock-runtime")["shapes"]
    shapes["ContentBlockStopEvent"]["members"]["future"] = {"shape": "String"}
    del shapes["ContentBlockDelta"]["members"]["text"]
    server.play(START, HI, event("contentBlockStop", {"future": "x"}), wire.ending())
    events, _ = outcome(accelerate(client_of(session, server)))
    assert "SDK_UNKNOWN_MEMBER" in events[1]
    assert events[2] == repr({"contentBlockStop": {"future": "x"}})
    assert events == outcome(client_of(session, server))[0]


def test_the_sessions_blob_parser_is_used(server):
    session = botocore.session.get_session()
    session.get_component("response_parser_factory").set_parser_defaults(blob_parser=str)
    server.play(wire.invoke(*CLAUDE_EVENTS))
    expected = outcome(client_of(session, server), "invoke")
    assert outcome(accelerate(client_of(session, server)), "invoke") == expected


ERROR_FRAMES = {
    "throttlingException": (wire.exception("throttlingException", "Slow down"), True),
    "validationException": (wire.exception("validationException", "Slow down"), False),
    "futureException": (wire.exception("futureException", "Slow down"), False),
    "InternalError": (
        wire.frame(
            {
                ":message-type": "error",
                ":error-code": "InternalError",
                ":error-message": "Slow down",
            },
            b"",
        ),
        True,
    ),
}


@pytest.mark.parametrize("api", ["converse", "invoke"])
@pytest.mark.parametrize("code", ERROR_FRAMES)
def test_error_frames_raise_botocores_error_and_ours(server, stock, fast, code, api):
    frame, retryable = ERROR_FRAMES[code]
    server.play((START + HI if api == "converse" else wire.invoke(*CLAUDE_EVENTS[:2])) + frame)
    expected, stock_error = outcome(stock, api)
    events, raised = outcome(fast, api)
    assert len(events) == 2
    assert events == expected
    for error in (raised, pickle.loads(pickle.dumps(raised))):
        assert isinstance(error, type(stock_error))
        assert str(error) == str(stock_error)
        assert error.response == stock_error.response
        assert error.operation_name == stock_error.operation_name
        assert isinstance(error, ec.ServiceError)
        assert (error.code, error.message, error.retryable) == (code, "Slow down", retryable)


BAD_FRAMES = {
    "message checksum": (flip(HI, -8), ec.FramingError),
    "prelude checksum": (flip(HI, 3), ec.FramingError),
    "duplicate header": (wire.raw_frame(b"\x01a\x00" * 2, b""), ec.FramingError),
    "huge headers": (wire.raw_frame(bytes(2**20 + 1), b""), ec.LimitError),
    "two union members": (delta(0, text="x", toolUse={"input": ""}), ec.ProtocolError),
}


@pytest.mark.parametrize("name", BAD_FRAMES)
def test_bad_frames_raise_botocores_error_and_ours(server, stock, fast, name):
    frame, ours = BAD_FRAMES[name]
    server.play(START + HI + frame + REST)
    expected, stock_error = outcome(stock)
    events, error = outcome(fast)
    assert len(events) == 2
    assert events == expected
    assert isinstance(error, type(stock_error))
    assert isinstance(error, ours)


def test_a_body_that_is_no_stream_is_shown(server, fast):
    server.play(b'{"message":"bad ARN"}')
    with pytest.raises(botocore.eventstream.ChecksumMismatch, match="bad ARN"):
        list(call(fast)["stream"])


CUT_STREAMS = {
    "f2 inside the last frame": ("converse", (START + HI + REST)[:-1]),
    "c1 before the stop event": ("converse", START + HI),
    "c3 no bytes": ("converse", b""),
    "claude before the stop event": ("invoke", wire.invoke(*CLAUDE_EVENTS[:-1])),
    "nova before the stop event": ("invoke", wire.invoke(*NOVA_EVENTS[:-1])),
    "llama inside a frame": ("invoke", wire.invoke({"generation": "a"}, {"generation": "b"})[:-1]),
    "invoke with no bytes": ("invoke", b""),
}


@pytest.mark.parametrize("name", CUT_STREAMS)
def test_a_cut_stream_raises_where_stock_ends_quietly(server, stock, fast, name):
    api, body = CUT_STREAMS[name]
    server.play(body)
    events, error = outcome(fast, api)
    assert outcome(stock, api) == (events, None)
    assert isinstance(error, ec.TruncatedStreamError)
    assert isinstance(error, botocore.exceptions.EventStreamError)
    assert error.retryable
    assert error.response["Error"]["Code"] == "TruncatedStreamError"


@pytest.mark.parametrize(
    "body",
    [
        wire.invoke(*CLAUDE_EVENTS),
        wire.invoke(*NOVA_EVENTS),
        wire.invoke({"generation": "a"}, {"generation": "b", "stop_reason": "stop"}),
        wire.invoke({"type": "completion", "completion": "a"}),
        event("chunk", {"bytes": b"\xff not JSON"}),
    ],
    ids=["claude", "nova", "llama", "completions", "binary"],
)
def test_every_invoke_family_ends_normally(server, stock, fast, body):
    server.play(body)
    assert outcome(fast, "invoke") == (outcome(stock, "invoke")[0], None)


def test_a_failed_stream_stays_failed(server, fast):
    server.play(START, wire.exception("throttlingException", "Slow down"), HI + REST)
    stream = call(fast)["stream"]
    for _ in range(2):
        with pytest.raises(ec.ServiceError):
            list(stream)


@pytest.mark.parametrize(
    ("chunked", "kind"),
    [(True, urllib3.exceptions.ProtocolError), (False, ec.TruncatedStreamError)],
)
def test_a_dropped_connection_raises_and_a_short_body_is_a_cut(server, fast, chunked, kind):
    server.play(START, HI, DROP, REST, chunked=chunked)
    events, error = outcome(fast)
    assert len(events) == 2
    assert isinstance(error, kind)
    with pytest.raises(kind) as caught:
        ec.read_message(call(fast), "converse", CLAUDE)
    assert caught.value.partial.text == "Hi"


@pytest.mark.parametrize("chunked", [True, False])
@pytest.mark.parametrize(
    ("api", "body"),
    [
        ("converse", START + HI + REST),
        ("invoke", wire.invoke(*CLAUDE_EVENTS)),
        ("invoke", wire.invoke(*NOVA_EVENTS, {"metadata": {}})),
    ],
    ids=["converse", "claude", "nova"],
)
def test_a_connection_may_drop_after_the_last_event(server, fast, chunked, api, body):
    server.play(body)
    expected = outcome(fast, api)
    server.play(body, HI[:9], DROP, b"never sent", chunked=chunked)
    assert outcome(fast, api) == expected
    assert ec.read_message(call(fast, api), api, CLAUDE).complete


@pytest.mark.parametrize("chunked", [True, False])
def test_events_come_as_they_arrive_and_a_second_loop_resumes(server, stock, fast, gate, chunked):
    server.play(START + HI, gate, REST, chunked=chunked)
    stream = call(fast)["stream"]
    events = [next(iter(stream)), next(iter(stream))]
    gate.set()
    assert [*events, *stream] == list(call(stock)["stream"])
    assert list(stream) == []


@pytest.mark.parametrize("chunked", [True, False])
def test_connections_return_to_the_pool(server, chunked):
    client = accelerate(server.boto())
    server.play(START, HI, REST, chunked=chunked)
    before = server.connections
    for _ in range(2):
        stream = call(client)["stream"]
        assert len(list(stream)) == 6
        stream.close()
        assert ec.read_message(call(client), "converse", CLAUDE).complete
    assert server.connections == before + 1


def test_close_drops_the_connection_and_ends_iteration(server, fast, gate):
    server.play(START, gate, REST)
    stream = call(fast)["stream"]
    events = iter(stream)
    next(events)
    stream.close()
    assert vars(stream)["_raw_stream"].closed
    assert list(events) == []
    with pytest.raises(ec.TruncatedStreamError):
        ec.read_message(stream, "converse", CLAUDE)


def test_accelerate_is_idempotent_and_touches_one_client(server):
    client = server.boto()
    assert accelerate(accelerate(client)) is client
    server.play(START + HI + REST)
    stream = call(client)["stream"]
    assert isinstance(stream, streams.AcceleratedStream)
    assert isinstance(stream, botocore.eventstream.EventStream)
    assert len(list(stream)) == 6
    assert type(call(server.boto())["stream"]) is botocore.eventstream.EventStream


def test_an_earlier_hook_sees_the_accelerated_stream(server):
    client, seen = server.boto(), []
    name = "after-call.bedrock-runtime.ConverseStream"
    client.meta.events.register(name, lambda parsed, **_: seen.append(type(parsed["stream"])))
    server.play(START + HI + REST)
    call(accelerate(client))
    assert seen == [streams.AcceleratedStream]


def test_http_errors_and_stubs_are_left_alone(server, fast):
    headers = {"x-amzn-ErrorType": "ThrottlingException"}
    server.play(b'{"message":"Slow down"}', status=429, headers=headers)
    with pytest.raises(fast.exceptions.ThrottlingException, match="Slow down"):
        call(fast)
    with Stubber(fast) as stubber:
        stubbed = {"stream": {"messageStart": {"role": "assistant"}}}
        stubber.add_response("converse_stream", stubbed)
        assert call(fast) == stubbed


def test_only_bedrock_runtime_clients_are_taken(server):
    with pytest.raises(ec.ArgumentError, match="not one for 'sts'"):
        accelerate(boto3.client("sts", endpoint_url=server.url))
    with pytest.raises(ec.ArgumentError, match="type Session"):
        accelerate(boto3.Session())


@pytest.mark.parametrize("taken", [0, 1, 3, 99])
def test_the_direct_path_keeps_everything_even_after_events_were_taken(server, fast, taken):
    body = START + HI + UNKNOWN + delta(0, future=1) + REST
    server.play(*(body[start : start + 200] for start in range(0, len(body), 200)))
    expected = ec.read_message(body, "converse", CLAUDE)
    assert "futureEvent" in repr(expected)
    response = call(fast)
    list(zip(range(taken), response["stream"], strict=False))
    source = response if taken % 2 else response["stream"]
    assert ec.read_message(source, "converse", CLAUDE) == expected


def test_the_direct_path_refuses_a_stream_whose_start_is_gone(server, fast, monkeypatch):
    monkeypatch.setattr(streams, "KEPT_SIZE", len(START))
    server.play(START, HI, REST)
    stream = call(fast)["stream"]
    list(zip(range(2), stream, strict=False))
    with pytest.raises(ec.ArgumentError, match="start is gone"):
        ec.read_message(stream, "converse", CLAUDE)
    assert len(list(stream)) == 4


@pytest.mark.parametrize(("taken", "left"), [(2, 4), (99, 0)])
def test_a_stock_stream_whose_start_is_gone_is_refused(server, stock, taken, left):
    server.play(START, HI, REST)
    stream = call(stock)["stream"]
    list(zip(range(taken), stream, strict=False))
    with pytest.raises(ec.ArgumentError, match="already been taken"):
        ec.read_message(stream, "converse", CLAUDE)
    assert len(list(stream)) == left


def test_a_stream_has_one_reader(server, fast):
    server.play(START, HI, REST)
    response = call(fast)
    reply = ec.stream(response, "converse", CLAUDE)
    with pytest.raises(ec.ArgumentError, match="already"):
        list(response["stream"])
    with pytest.raises(ec.ArgumentError, match="already"):
        ec.read_message(response, "converse", CLAUDE)
    list(reply)
    assert reply.message.text == "Hi there"


@pytest.mark.parametrize("client", ["stock", "fast"])
def test_responses_are_sources(server, request, client):
    client = request.getfixturevalue(client)
    for api, body in [("converse", START + HI + REST), ("invoke", wire.invoke(*CLAUDE_EVENTS))]:
        server.play(body)
        assert ec.read_message(call(client, api), api, CLAUDE) == ec.read_message(body, api, CLAUDE)


@pytest.mark.parametrize("client", ["stock", "fast"])
def test_an_error_in_a_response_has_the_partial_message(server, request, client, gate):
    server.play(START, HI, wire.exception("throttlingException", "Slow down"), gate)
    response = call(request.getfixturevalue(client))
    with pytest.raises(ec.ServiceError) as caught:
        ec.read_message(response, "converse", CLAUDE)
    error = caught.value
    assert (error.code, error.message, error.retryable) == (
        "throttlingException",
        "Slow down",
        True,
    )
    assert error.partial.text == "Hi"
    assert isinstance(error.__cause__, botocore.exceptions.EventStreamError) == (client == "stock")
    assert response["stream"]._raw_stream.closed


def test_an_http_error_raised_inside_a_source_keeps_its_status(server, stock):
    def events():
        yield from call(stock)["stream"]

    headers = {"x-amzn-ErrorType": "ModelErrorException"}
    server.play(b'{"message":"Oops","originalStatusCode":503}', status=424, headers=headers)
    with pytest.raises(ec.ServiceError, match="ModelErrorException: Oops") as caught:
        ec.read_message(events(), "converse", CLAUDE)
    assert (caught.value.status, caught.value.retryable) == (424, True)
