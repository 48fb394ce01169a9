import pytest

import eventcodec as ec
from tests import wire
from tests.streaming.samples import CONVERSE, assert_survives_storage, events_of, read

HI = wire.START + wire.delta(0, text="Hi")


def content(*blocks, **options):
    message = read(wire.converse(*blocks, **options))
    assert_survives_storage(message)
    return message.content


def test_reasoning_with_a_tool_call():
    assert ec.read_message(CONVERSE, "converse", wire.CLAUDE) == ec.Message(
        "assistant",
        [
            ec.Reasoning("Plan é \n", "c2ln"),
            ec.RedactedReasoning(b"\x00\xff"),
            ec.Text("Hi 😀"),
            ec.ToolCall("a", "lookup", '{"q":1}'),
        ],
        ec.Origin("converse", wire.CLAUDE, "anthropic"),
        "tool_use",
        ec.Usage(12, 34),
        extra={"converse": {"metrics": {"latencyMs": 567}, "usage": {"totalTokens": 46}}},
    )


def test_the_model_must_be_stated():
    with pytest.raises(ec.ArgumentError, match="model="):
        ec.MessageBuilder("converse")


@pytest.mark.parametrize("api", ["converse", "invoke"])
@pytest.mark.parametrize(
    ("name", "retryable"),
    [
        ("internalServerException", True),
        ("throttlingException", True),
        ("serviceUnavailableException", True),
        ("modelStreamErrorException", True),
        ("modelTimeoutException", True),
        ("validationException", False),
        ("futureException", False),
    ],
)
def test_retryable(api, name, retryable):
    for source in (wire.exception(name, "no"), [{name: {"message": "no"}}]):
        with pytest.raises(ec.ServiceError, match=f"{name}: no") as caught:
            read(source, api)
        assert (caught.value.code, caught.value.retryable) == (name, retryable)


def test_an_exception_whose_body_is_not_json():
    headers = {":message-type": "exception", ":exception-type": "internalServerException"}
    with pytest.raises(ec.ServiceError, match="upstream reset"):
        read(wire.frame(headers, b"upstream reset"))


def test_cut_inside_tool_input():
    call = wire.call(0, "a", '{"path":"a').removesuffix(wire.block_stop(0))
    with pytest.raises(ec.TruncatedStreamError) as caught:
        read(wire.START + call)
    assert caught.value.partial.content == (ec.ToolCall("a", "lookup", '{"path":"a', False),)


def test_signatures_stay_with_their_text():
    blocks = wire.thinking(0, "x", "s1"), wire.thinking(1, "", "s2"), wire.thinking(2, "y", "")
    assert content(*blocks) == (ec.Reasoning("x", "s1"), ec.Reasoning("", "s2"), ec.Reasoning("y"))


def test_one_index_with_several_kinds_of_reasoning():
    deltas = [
        *({"text": "a"}, {"signature": "s"}, {"signature": "1"}),
        *({"redactedContent": b"\x00"}, {"redactedContent": b"\xff"}),
        *({"text": "b"}, {"signature": "s2"}),
    ]
    assert content(*[wire.delta(0, reasoningContent=delta) for delta in deltas]) == (
        ec.Reasoning("a", "s1"),
        ec.RedactedReasoning(b"\x00\xff"),
        ec.Reasoning("b", "s2"),
    )


def test_interleaved_calls_come_out_in_index_order():
    calls = content(
        wire.block_start(2, toolUse={"toolUseId": "b", "name": "f"}),
        wire.block_start(1, toolUse={"toolUseId": "a", "name": "f"}),
        *[wire.delta(index, toolUse={"input": '{"q":'}) for index in (1, 2)],
        *[wire.delta(index, toolUse={"input": f"{index}}}"}) for index in (1, 2)],
    )
    assert [(call.id, call.input) for call in calls] == [("a", {"q": 1}), ("b", {"q": 2})]


def test_an_empty_text_block_is_kept():
    assert content(wire.block_stop(0), wire.text(1, "")) == (ec.Text(""), ec.Text(""))


def test_a_citation_joins_its_text():
    place = {"documentChar": {"documentIndex": 0, "start": 1, "end": 5}}
    cited = {"title": "Doc", "sourceContent": [{"text": "quote"}], "location": place}
    citation = ec.Citation("char", "quote", "Doc", None, 0, 1, 5, {"converse": cited})
    assert content(wire.delta(0, citation=cited), wire.text(0, "x")) == (ec.Text("x", [citation]),)


def test_padding_is_dropped():
    assert events_of(wire.START, "converse") == [{"messageStart": {"role": "assistant"}}]
    assert "'p'" not in repr(read(CONVERSE))


def test_a_server_tool_and_its_result():
    use = {"toolUseId": "a", "name": "search", "type": "server_tool_use"}
    body = wire.converse(
        wire.block_start(0, toolUse=use),
        wire.block_start(1, toolResult={"toolUseId": "a", "status": "error"}),
        wire.delta(1, toolResult=[{"text": "x"}, {"json": {"k": None}}]),
    )
    message = read(body)
    assert (message.tool_calls, message.content[0].runnable) == ((), False)
    assert message.content[1] == ec.ToolResult("a", ["x", ec.Json({"k": None})], True)


def test_an_image_in_pieces():
    pieces = [wire.delta(0, image={"source": {"bytes": data}}) for data in (b"\x00", b"\xff")]
    start = wire.block_start(0, image={"format": "png"})
    assert content(start, *pieces) == (ec.Media("image", "png", b"\x00\xff"),)


def test_an_image_keeps_all_that_came_before_and_after_its_location():
    first, second = ({"source": {"s3Location": {"uri": uri}}} for uri in ("s3://a", "s3://b"))
    start = wire.block_start(0, image={"format": "png", "k": 1})
    [image] = content(start, wire.delta(0, image=first), wire.delta(0, image=second))
    assert (image.format, image.reference) == ("png", "s3://a")
    assert image.extra == {"converse": {"k": 1, "$unmapped": [{"delta": {"image": second}}]}}


def test_image_bytes_for_a_text_document_are_kept_beside_it():
    start = wire.block_start(0, document={"source": {"text": "x"}})
    [document] = content(start, wire.delta(0, image={"source": {"bytes": b"y"}}))
    assert (document.text, len(document.extra["converse"]["$unmapped"])) == ("x", 1)


def test_unknown_blocks_keep_their_place_and_their_nulls():
    blocks = (
        wire.block_start(0, future={"k": None}),
        wire.text(1, "a"),
        wire.delta(2, new=[{"k": None}]),
    )
    assert content(*blocks) == (
        ec.Native("converse", {"future": {"k": None}}),
        ec.Text("a"),
        ec.Native("converse", {"new": [{"k": None}]}),
    )


def test_an_unknown_event_with_a_member_of_its_own_name_is_still_flat():
    body = {"contentBlockIndex": 0, "hint": {"k": 1}}
    message = read(wire.converse(wire.event("hint", body)))
    assert message.extra["converse"]["$unmapped"] == [{"hint": body}]


def test_a_nested_payload_passes_through():
    nested = {"messageStop": {"stopReason": "end_turn"}}
    assert events_of(wire.event("messageStop", nested), "converse") == [nested]


def test_a_prompt_router_names_the_model():
    trace = wire.event("metadata", {"trace": {"promptRouter": {"invokedModelId": wire.CLAUDE}}})
    message = ec.read_message(CONVERSE + trace, "converse", "arn:aws:bedrock:::prompt-router/x")
    assert message.origin == ec.Origin("converse", wire.CLAUDE, "anthropic")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (wire.delta(-1, text="x"), "contentBlockIndex"),
        (wire.delta(True, text="x"), "contentBlockIndex"),
        (wire.delta(0, text=1), "delta.text"),
        (wire.delta(1, toolUse={"input": "{}"}), "no open ToolCall"),
        (wire.delta(1, reasoningContent={"redactedContent": "!"}), "base64"),
        (wire.ending() + wire.delta(0, text="x"), "after the message stopped"),
        (wire.ending() + wire.ending("max_tokens"), "stopped twice"),
        (wire.frame({":event-type": "metadata"}, b'{"a":"\xff"}'), "not UTF-8"),
        (wire.frame({":event-type": "metadata"}, b'{"a":NaN}'), "invalid JSON"),
        (wire.frame({":event-type": "metadata"}, b"[]"), "an object"),
        (wire.frame({}, b"{}"), ":event-type"),
    ],
    ids=lambda value: value if type(value) is str else "",
)
def test_impossible_events(body, cause):
    with pytest.raises(ec.ProtocolError, match=cause) as caught:
        read(HI + body)
    assert caught.value.partial.text == "Hi"


def test_an_invoke_stream_is_named_as_such():
    with pytest.raises(ec.ProtocolError, match="'invoke'"):
        read(wire.invoke(*wire.claude_events()))
