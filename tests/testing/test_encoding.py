import base64
import itertools
import json

import pytest
from botocore.eventstream import EventStreamBuffer
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import eventcodec as ec
from eventcodec.testing import (
    BadChecksum,
    Cut,
    MidStreamError,
    encode_events,
    encode_response,
    encode_stream,
    split_chunks,
)
from tests.corpus import model_of, recordings

CLAUDE, NOVA = "claude-sonnet-4-5", "amazon.nova-2-lite-v1:0"
FORMS = [("converse", CLAUDE), ("anthropic", CLAUDE), ("invoke", CLAUDE), ("invoke", NOVA)]
OTHERS = [
    ("responses", "gpt-5"),
    ("chat", "deepseek-chat"),
    ("gemini", "gemini-3-pro"),
    ("invoke", "openai.gpt-oss-120b-1:0"),
]
PROSE = "A reply that is long enough to need a fair number of deltas. " * 3

texts = st.text(max_size=40) | st.sampled_from(["", "a😀b😀", "cut \ud83d", "\ude00", "\u2028\r\n"])
counts = st.integers(0, 10**6)
values = st.dictionaries(st.text(max_size=5), st.integers() | texts, max_size=3)
citations = st.builds(
    ec.Citation,
    kind=st.sampled_from(["char", "page", "chunk", "search_result"]),
    quote=texts,
    title=st.none() | texts,
    index=counts,
    start=counts,
    end=counts,
) | st.builds(ec.Citation, kind=st.just("web"), title=texts, source=texts)


def replies(spelling):
    label = {spelling: {"type": "server_tool_use"}}
    arguments = values.map(json.dumps) | st.just("")
    blocks = [
        st.builds(ec.Text, texts, st.lists(citations, max_size=2)),
        st.builds(ec.Reasoning, texts, st.none() | st.text(min_size=1)),
        st.builds(ec.ToolCall, texts, texts, arguments),
        st.builds(lambda text: ec.ToolCall("s", "search", text, False, True, label), arguments),
    ]
    if spelling == "converse":
        content = st.lists(texts | st.builds(ec.Json, values), max_size=2)
        blocks += [
            st.builds(ec.RedactedReasoning, st.binary()),
            st.builds(ec.ToolResult, texts, content, st.booleans()),
            st.binary(min_size=1).map(lambda data: ec.Media("image", "png", data)),
            st.just(ec.Media("image", "png", reference="s3://bucket/key")),
            values.map(lambda value: ec.Native(spelling, {"future": value})),
        ]
    else:
        blocks += [
            st.text().map(lambda text: ec.RedactedReasoning(text.encode())),
            values.map(lambda v: ec.Native(spelling, {"type": "web_search_tool_result", "k": v})),
            texts.map(lambda text: ec.Native(spelling, {"type": "compaction", "content": text})),
        ]
    return st.builds(
        ec.Message,
        st.just("assistant"),
        st.lists(st.one_of(blocks), max_size=5),
        stop_reason=st.sampled_from(["end_turn", "tool_use", "pause_turn"]),
        usage=st.builds(ec.Usage, counts, counts, counts, counts),
    )


def as_scripted(message):
    """Less what only the wire adds: ids, metrics and each citation's own spelling."""
    content = [
        replace(block, citations=[replace(citation, extra={}) for citation in block.citations])
        if type(block) is ec.Text
        else block
        for block in message.content
    ]
    return ec.Message(message.role, content, None, message.stop_reason, message.usage)


@pytest.mark.parametrize(("api", "model"), FORMS)
@given(data=st.data(), seed=st.integers(0, 999), split_pairs=st.booleans())
def test_message_to_wire_to_message_is_an_identity(api, model, data, seed, split_pairs):
    message = data.draw(replies("converse" if api == "converse" or model == NOVA else "anthropic"))
    wire = encode_stream(message, api, model=model, seed=seed, split_pairs=split_pairs)
    read = ec.read_message(split_chunks(wire, seed=seed), api, model=model)
    assert as_scripted(read) == message
    assert ec.read_message(encode_stream(read, api), api, model=model) == read

    whole = ec.parse_response(encode_response(message, api, model=model), api, model=model)
    assert (whole.text, whole.reasoning, whole.usage) == (read.text, read.reasoning, read.usage)
    assert [call.input for call in whole.tool_calls] == [call.input for call in read.tool_calls]
    assert list(map(type, whole.content)) == list(map(type, read.content))


@pytest.mark.parametrize(
    "path",
    recordings("converse/*.bin")
    + recordings("anthropic/*.sse")
    + recordings("invoke/claude-[3hso]*.bin")
    + recordings("invoke/nova*.bin"),
)
def test_a_recorded_message_reads_back_equal(path):
    api, model = path.parent.name, model_of(path)
    message = ec.read_message(path.read_bytes(), api, model=model)
    assert ec.read_message(encode_stream(message, api), api, model=model) == message


@pytest.mark.parametrize("path", recordings("whole/*[0-9].json"))
def test_a_recorded_whole_response_reads_back_equal(path):
    api, model = path.name.partition("-")[0], model_of(path)
    message = ec.parse_response(path.read_bytes(), api, model=model)
    assert ec.parse_response(encode_response(message, api), api, model=model) == message


def botocore_frames(wire):
    buffer = EventStreamBuffer()
    buffer.add_data(wire)
    return [(frame.headers[":event-type"], json.loads(frame.payload)) for frame in buffer]


def test_converse_is_flat_and_padded_and_text_has_no_start():
    frames = botocore_frames(encode_stream("H", "converse"))
    assert all(payload.pop("p").startswith("a") for _, payload in frames)
    assert frames[:-1] == [
        ("messageStart", {"role": "assistant"}),
        ("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": "H"}}),
        ("contentBlockStop", {"contentBlockIndex": 0}),
        ("messageStop", {"stopReason": "end_turn"}),
    ]
    assert frames[-1][0] == "metadata"


@pytest.mark.parametrize(("model", "key"), [(CLAUDE, "type"), (NOVA, "metadata")])
def test_the_last_invoke_chunk_has_the_metrics(model, key):
    message = ec.Message("assistant", "Hi", usage=ec.Usage(5, 7))
    name, payload = botocore_frames(encode_stream(message, "invoke", model=model))[-1]
    last = json.loads(base64.b64decode(payload["bytes"]))
    assert (name, list(last)) == ("chunk", [key, "amazon-bedrock-invocationMetrics"])
    assert last["amazon-bedrock-invocationMetrics"]["outputTokenCount"] == 7


def test_pairs_are_split_only_on_request():
    assert b'"\\ud83d"' in encode_stream("😀", "anthropic", split_pairs=True)
    assert "😀".encode() in encode_stream("😀", "anthropic")


def test_unknown_events_and_deltas_are_sent_again():
    block = ec.Text("x", extra={"anthropic": {"$unmapped": [{"delta": {"type": "new_delta"}}]}})
    message = ec.Message("assistant", block, extra={"anthropic": {"$unmapped": [{"type": "new"}]}})
    read = ec.read_message(encode_stream(message, "anthropic"), "anthropic")
    assert read.content == (block,)
    assert read.extra["anthropic"]["$unmapped"] == [{"type": "new"}]


@pytest.mark.parametrize(("api", "model"), FORMS + OTHERS)
def test_the_seed_alone_decides_the_bytes(api, model, monkeypatch):
    monkeypatch.setattr("time.time", itertools.count().__next__)
    first, again, other = [encode_stream(PROSE, api, model=model, seed=seed) for seed in (1, 1, 2)]
    assert first == again != other
    assert split_chunks(first, seed=1) == split_chunks(first, seed=1) != split_chunks(first)
    assert {len(chunk) for chunk in split_chunks(first, longest=3)} == {1, 2, 3}


@pytest.mark.parametrize(("api", "model"), FORMS + OTHERS)
@pytest.mark.parametrize(
    ("fault", "error"),
    [
        (Cut(), ec.TruncatedStreamError),
        (Cut(7, mid_event=True), ec.TruncatedStreamError),
        (Cut(-4), ec.TruncatedStreamError),
        (BadChecksum(), ec.FramingError),
        (MidStreamError(), ec.ServiceError),
    ],
)
def test_a_fault_fails_the_stream_after_some_text(api, model, fault, error):
    if api not in ("converse", "invoke") and fault == BadChecksum():
        with pytest.raises(ec.ArgumentError, match="no checksum"):
            encode_stream(PROSE, api, fault=fault)
        return
    with pytest.raises(error) as raised:
        ec.read_message(encode_stream(PROSE, api, model=model, fault=fault), api, model=model)
    assert raised.value.partial.text and PROSE.startswith(raised.value.partial.text)


@pytest.mark.parametrize(("api", "model"), FORMS + OTHERS)
@pytest.mark.parametrize("code", ["modelTimeoutException", "of_my_own"])
def test_an_error_has_the_code_and_message_asked_for(api, model, code):
    wire = encode_stream(PROSE, api, model=model, fault=MidStreamError(0, code, "Try later"))
    with pytest.raises(ec.ServiceError) as raised:
        ec.read_message(wire, api, model=model)
    assert (raised.value.code, raised.value.message) == (code, "Try later")


@pytest.mark.parametrize(("api", "model"), FORMS)
def test_a_malformed_call_is_streamed_as_scripted(api, model):
    message = ec.Message.assistant(ec.ToolCall("a", "f", '{"pa'))
    read = ec.read_message(encode_stream(message, api, model=model), api, model=model)
    assert [(call.arguments, call.runnable) for call in read.tool_calls] == [('{"pa', False)]
    assert read.stop_reason == "tool_use"
    with pytest.raises(ec.ArgumentError, match="only a stream can carry this tool call"):
        encode_response(message, api, model=model)


@pytest.mark.parametrize(("api", "model"), FORMS)
def test_state_from_another_api_is_not_sealed(api, model):
    content = (ec.Reasoning("Plan.", "c2ln"), ec.Text("Hi"))
    message = ec.Message("assistant", content, ec.Origin("responses", "gpt-5", "openai"))
    assert ec.read_message(encode_stream(message, api, model=model), api, model).content == content


@pytest.mark.parametrize(("api", "model"), OTHERS)
def test_every_api_sends_scripted_state_as_its_own(api, model):
    call = ec.ToolCall("call_1", "f", '{"a":"😀"}')
    usage = ec.Usage(5, 7, 3)
    message = ec.Message("assistant", [ec.Reasoning(PROSE, "c2ln"), PROSE, call], usage=usage)
    wire = encode_stream(message, api, model=model, split_pairs=True)
    whole = encode_response(message, api, model=model)
    for read in (ec.read_message(wire, api, model), ec.parse_response(whole, api, model)):
        assert tuple(replace(block, extra={}) for block in read.content) == message.content
        assert (ec.ending_of(read), read.usage) == ("tool_calls", usage)


def test_anthropic_pings_and_begins_a_call_with_an_empty_delta():
    events = encode_events(ec.Message.assistant(ec.ToolCall("a", "f")), "anthropic")
    assert events[3] == b'event: ping\ndata: {"type":"ping"}\n\n'
    assert b'"partial_json":""' in events[2]


def test_a_fault_follows_exactly_the_events_asked_for():
    events = encode_events(PROSE, "converse")
    assert encode_events(PROSE, "converse", fault=Cut(4)) == events[:4]
    with pytest.raises(ec.ArgumentError, match="cannot follow"):
        encode_stream(PROSE, "converse", fault=Cut(len(events)))


@pytest.mark.parametrize(("api", "model"), FORMS)
def test_an_incomplete_message_never_stops(api, model):
    message = ec.Message("assistant", ec.ToolCall("a", "f", '{"pa', False), complete=False)
    with pytest.raises(ec.TruncatedStreamError) as raised:
        ec.read_message(encode_stream(message, api, model=model), api, model=model)
    assert raised.value.partial.content == message.content


@pytest.mark.parametrize(
    ("api", "block"),
    [
        ("converse", ec.Json({})),
        ("converse", ec.Media("image", "png", b"")),
        ("converse", ec.Media("document", "pdf", b"x")),
        ("converse", ec.Native("anthropic", {"type": "future"})),
        ("converse", ec.ToolResult("a", ec.Native("anthropic", {"type": "future"}))),
        ("anthropic", ec.Native("converse", {"future": {}})),
        ("anthropic", ec.ToolResult("a", "42")),
        ("anthropic", ec.Media("image", "png", b"x")),
        ("responses", ec.Media("image", "png", b"x")),
        ("chat", ec.ToolCall("a", "f", server=True)),
        ("gemini", ec.ToolCall("a", "f", '{"pa')),
        ("invoke", ec.RedactedReasoning(b"\x00\xff")),
    ],
)
def test_a_block_with_no_form_is_a_typed_error(api, block):
    with pytest.raises(ec.ArgumentError, match=f"no form for this {type(block).__name__}"):
        encode_stream(ec.Message.assistant(block), api)
