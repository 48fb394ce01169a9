"""Responses' streams, as OpenAI and the compatible servers send them."""

import pytest

import eventcodec as ec
from tests.openai_wire import (
    CREATED,
    DONE,
    call_item,
    data,
    item_event,
    item_events,
    message_item,
    named,
    piece,
    reasoning_item,
    response,
    responses,
    responses_events,
    terminal,
)
from tests.streaming.samples import chunked

HI = item_events(0, message_item("Hi"))
CALL = call_item("a", '{"p":"a"}')


def read(*events):
    """As OpenAI names its events, as OpenRouter does not, and as a WebSocket gives them."""
    message = ec.read_message(chunked(named(*events), 7), "responses")
    assert ec.read_message(data(*events) + DONE, "responses") == message
    assert ec.read_message(events, "responses") == message
    return message


def failure(kind, *events):
    with pytest.raises(kind) as caught:
        ec.read_message(named(*events), "responses")
    return caught.value


def test_the_done_item_has_the_encrypted_content_that_goes_back():
    added, done, last = (reasoning_item(each) for each in ("e1", "e2", "e3"))
    events = [CREATED, item_event("added", 0, added), item_event("done", 0, done), terminal([last])]
    assert [block.signature for block in read(*events).content] == ["e2"]
    assert failure(ec.TruncatedStreamError, *events[:2]).partial.content[0].signature is None


def test_an_empty_last_output_loses_nothing():
    message = read(CREATED, *HI, *item_events(1, CALL), terminal())
    assert (message.text, message.tool_calls[0].input) == ("Hi", {"p": "a"})


def test_the_parts_of_a_summary_are_one_block_with_a_blank_line_between():
    reply = ec.stream(responses(reasoning_item("e", "a", "b")), "responses")
    assert "".join(each.text for each in reply if type(each) is ec.ReasoningDelta) == "a\n\nb"
    assert [(block.text, block.signature) for block in reply.message.content] == [("a\n\nb", "e")]


def test_items_are_known_by_their_place_and_not_their_ids():
    events = [
        item_event("added", 0, message_item(id="one")),
        *(piece("output_text", 0, text, id) for text, id in (("H", "two"), ("i", "three"))),
        item_event("done", 0, message_item("Hi", id="four")),
    ]
    [text] = read(CREATED, *events, terminal([message_item("Hi", id="five")])).content
    assert (text.text, text.extra) == ("Hi", {"responses": {"id": "four"}})


def test_a_done_item_overrules_its_deltas():
    events = item_events(0, CALL, '{"p":', '"wrong"}')
    events[0]["item"]["call_id"] = "early"
    [call] = read(*responses_events(events)).content
    assert (call.id, call.input) == ("a", {"p": "a"})


def test_each_part_of_a_message_is_a_block_and_keeps_its_place():
    body = responses(message_item("a", "b"), CALL, message_item("c", id="msg_2"))
    message = ec.read_message(body, "responses")
    assert [getattr(block, "text", None) for block in message.content] == ["a", "b", None, "c"]
    whole = response([message_item("a", "b"), CALL, message_item("c", id="msg_2")])
    assert ec.parse_response(whole, "responses") == message


def test_overlapping_items_keep_their_order():
    thought, text = item_events(0, reasoning_item("e", "a")), item_events(1, message_item("x"))
    message = read(CREATED, thought[0], *text, *thought[1:], terminal())
    assert [block.text for block in message.content] == ["a", "x"]


def test_the_last_output_fills_in_items_that_were_never_done():
    tools = {"id": "mcpl_1", "type": "mcp_list_tools", "tools": [{"name": "t"}]}
    events = [item_event("added", 0, {**tools, "tools": []}), *item_events(2, CALL)]
    message = read(CREATED, *events, terminal([tools, message_item("Hi"), CALL]))
    assert (message.content[0].data, message.content[1].text, len(message.content)) == (
        tools,
        "Hi",
        3,
    )


def test_a_last_output_with_its_items_elsewhere_repeats_none():
    message = read(CREATED, *item_events(0, CALL), terminal([reasoning_item("e"), CALL]))
    assert sorted(type(block).__name__ for block in message.content) == ["Reasoning", "ToolCall"]


def test_an_item_that_is_nowhere_is_an_error():
    assert "missing" in str(failure(ec.ProtocolError, CREATED, *item_events(1, CALL), terminal()))


def test_a_call_that_had_only_its_start_does_not_run():
    [call] = read(CREATED, item_events(0, CALL)[0], terminal()).tool_calls
    assert not call.runnable


@pytest.mark.parametrize(
    ("event", "code", "retryable"),
    [
        (
            {
                "type": "response.failed",
                "response": response(
                    status="failed", error={"code": "server_error", "message": "m"}
                ),
            },
            "server_error",
            True,
        ),
        (
            {"type": "error", "error": {"code": "insufficient_quota", "message": "m"}},
            "insufficient_quota",
            False,
        ),
        (
            {"type": "error", "code": "rate_limit_exceeded", "message": "m"},
            "rate_limit_exceeded",
            True,
        ),
    ],
)
def test_failures_keep_their_code(event, code, retryable):
    error = failure(ec.ServiceError, CREATED, *HI[:3], event)
    assert (error.code, error.message, error.retryable, error.partial.text) == (
        code,
        "m",
        retryable,
        "Hi",
    )


@pytest.mark.parametrize("arguments", ['{"p":"a', "{}"])
def test_an_incomplete_call_is_kept_raw_and_does_not_run(arguments):
    cut = call_item("a", arguments, status="incomplete")
    message = read(*responses_events(item_events(0, cut), reason="max_output_tokens"))
    assert (message.complete, message.stop_reason) == (True, "max_output_tokens")
    assert [(call.arguments, call.runnable) for call in message.tool_calls] == [(arguments, False)]


def test_a_resumed_stream_gives_the_same_message():
    events = responses_events(HI, item_events(1, CALL))
    events.insert(2, {"type": "keepalive"})
    builder = ec.MessageBuilder("responses")
    builder.feed(named(*events[:4]))
    assert builder.snapshot().extra["responses"]["id"] == CREATED["response"]["id"]
    builder.feed(named(*events[4:]))
    assert builder.finish() == read(*responses_events(HI, item_events(1, CALL)))


def test_a_second_response_in_one_stream_is_an_error():
    other = {**CREATED, "response": response(status="in_progress", id="resp_2")}
    assert failure(ec.ProtocolError, CREATED, *HI, other, *HI, terminal()).retryable


def test_free_text_input_streams_as_json():
    item = {
        "type": "custom_tool_call",
        "id": "ctc_1",
        "call_id": "a",
        "name": "sql",
        "input": 'a "b"',
    }
    events = [
        item_event("added", 0, {**item, "input": ""}),
        *(piece("custom_tool_call_input", 0, text) for text in ("a ", '"b"')),
        item_event("done", 0, item),
    ]
    reply = ec.stream(named(*responses_events(events)), "responses")
    shown = "".join(each.text for each in reply if type(each) is ec.ToolInputDelta)
    [call] = reply.message.tool_calls
    assert (call.input, call.arguments) == ({"input": 'a "b"'}, shown)


def test_a_shell_call_is_the_applications_unless_it_runs_in_a_container():
    item = {"type": "shell_call", "id": "sh_1", "call_id": "a", "action": {"commands": ["ls"]}}
    [call] = ec.read_message(responses(item), "responses").tool_calls
    assert (call.name, call.input) == ("shell", {"commands": ["ls"]})
    hosted = item | {"environment": {"type": "container_reference"}}
    assert ec.read_message(responses(hosted), "responses").content == (
        ec.Native("responses", hosted),
    )


def test_a_refusal_ends_the_reply_as_refused():
    item = message_item(content=[{"type": "refusal", "refusal": "No"}])
    events = [
        item_event("added", 0, message_item()),
        piece("refusal", 0, "No"),
        item_event("done", 0, item),
    ]
    message = read(*responses_events(events, item_events(1, CALL)))
    assert (message.text, ec.ending_of(message), message.tool_calls[0].runnable) == (
        "No",
        "refused",
        False,
    )


def test_annotations_are_citations():
    item = message_item("Hi")
    cited = {
        "type": "url_citation",
        "url": "https://example.com",
        "title": "T",
        "start_index": 0,
        "end_index": 2,
    }
    item["content"][0]["annotations"] = [cited]
    [citation] = ec.read_message(responses(item), "responses").content[0].citations
    assert citation == ec.Citation(
        "web", None, "T", "https://example.com", extra={"responses": cited}
    )


def test_the_request_that_a_response_repeats_is_not_kept():
    kept = read(CREATED, terminal(tools=[{"name": "t"}], input_transformations=[{"k": 1}])).extra
    assert kept["responses"].keys() == {"id", "created_at", "input_transformations"}


def test_usage_leaves_cached_tokens_out_of_the_input():
    usage = {
        "input_tokens": 100,
        "input_tokens_details": {"cached_tokens": 80},
        "output_tokens": 30,
        "output_tokens_details": {"reasoning_tokens": 25},
    }
    assert read(CREATED, terminal(usage=usage)).usage == ec.Usage(20, 30, 80, reasoning_tokens=25)


@pytest.mark.parametrize(
    ("members", "kind"),
    [
        ({"status": "queued"}, ec.TruncatedStreamError),
        ({"status": "cancelled"}, ec.ServiceError),
        ({"status": "failed", "error": {"code": "server_error", "message": "m"}}, ec.ServiceError),
        ({"object": "response.compaction"}, ec.ProtocolError),
    ],
)
def test_a_whole_response_that_is_no_finished_reply_raises(members, kind):
    with pytest.raises(kind):
        ec.parse_response(response() | members, "responses")


@pytest.mark.parametrize("is_done", [False, True])
def test_free_text_that_a_token_limit_cut_does_not_run(is_done):
    item = {
        "type": "custom_tool_call",
        "id": "ctc_1",
        "call_id": "a",
        "name": "sh",
        "input": "rm /",
    }
    events = [
        item_event("added", 0, item | {"input": ""}),
        *[item_event("done", 0, item)] * is_done,
    ]
    cut = named(CREATED, *events, terminal([item], "max_output_tokens"))
    assert not ec.read_message(cut, "responses").tool_calls[0].runnable
    assert (
        ec.read_message(named(CREATED, *events, terminal([item])), "responses")
        .tool_calls[0]
        .runnable
    )


@pytest.mark.parametrize("status", ["failed", "cancelled"])
def test_a_completed_event_does_not_hide_its_responses_status(status):
    last = {"type": "response.completed", "response": response([call_item("a", "{}")], status)}
    with pytest.raises(ec.ServiceError, match=status):
        ec.read_message(named(CREATED, last), "responses")


def test_a_refusal_that_is_never_done_still_stops_the_calls():
    refusal = {"type": "response.refusal.delta", "output_index": 0, "delta": "No"}
    message = ec.read_message(
        named(CREATED, refusal, terminal([call_item("a", "{}")])), "responses"
    )
    assert not message.tool_calls[0].runnable
