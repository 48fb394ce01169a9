"""Chat's streams, as OpenAI and the compatible servers send them."""

import pytest

import eventcodec as ec
from tests import wire
from tests.openai_wire import DONE, GPT, call_piece, chat, chat_chunks, chunk, data, usage_chunk
from tests.streaming.samples import chunked, events_of

HI = chunk({"content": "Hi"})


def read(body, model=None, **options):
    """Bytes take the fast path where they can, and events never do."""
    message = ec.read_message(chunked(body, 7), "chat", model, **options)
    assert ec.read_message(events_of(body, "chat"), "chat", model, **options) == message
    return message


def failure(kind, body):
    with pytest.raises(kind) as caught:
        ec.read_message(body, "chat")
    assert not any(call.runnable for call in caught.value.partial.tool_calls)
    return caught.value


def calls(*pieces, finish="tool_calls"):
    message = read(chat(*[call_piece(*each) for each in pieces], finish=finish))
    return [(call.id, call.name, call.arguments, call.runnable) for call in message.tool_calls]


def shown(message):
    return [
        (type(b).__name__, getattr(b, "text", None), getattr(b, "signature", None))
        for b in message.content
    ]


def detail(kind, index=0, **members):
    return {"reasoning_details": [{"type": f"reasoning.{kind}", "index": index, **members}]}


# Endings


def test_blank_openings_and_choices_without_a_delta_are_passed_over():
    filtered = chunk(
        choices=[{"index": 0, "content_filter_results": {"hate": {"filtered": False}}}]
    )
    opening = {"id": "", "model": "", "choices": []}
    message = read(data(opening, HI, chunk(finish="stop"), filtered) + DONE)
    assert (message.text, message.origin.model, message.stop_reason) == ("Hi", GPT, "stop")
    assert message.extra["chat"]["id"] == HI["id"]


def test_an_error_after_the_finish_reason_fails_the_reply():
    error = {"error": {"code": 502, "message": "m"}, "choices": []}
    raised = failure(ec.ServiceError, data(HI, chunk(finish="length"), error) + DONE)
    assert (raised.code, raised.retryable, raised.partial.text) == ("502", True, "Hi")


@pytest.mark.parametrize(
    ("members", "code"),
    [
        ({"finish_reason": "insufficient_system_resource"}, "insufficient_system_resource"),
        ({"finish_reason": "stop", "native_finish_reason": "network_error"}, "network_error"),
        ({"finish_reason": "error", "error": {"code": 503, "message": "m"}}, "503"),
    ],
)
def test_a_finish_reason_that_is_a_failure_raises(members, code):
    raised = failure(ec.ServiceError, data(HI, chunk(choices=[{"index": 0, **members}])) + DONE)
    assert (raised.code, raised.retryable) == (code, True)


def test_either_a_finish_reason_or_done_completes_a_reply():
    assert failure(ec.TruncatedStreamError, data(HI)).partial.text == "Hi"
    assert read(data(HI, chunk(finish="stop"))).stop_reason == "stop"
    message = read(data(HI) + DONE)
    assert (message.complete, message.stop_reason) == (True, None)


def test_done_alone_is_no_reply():
    failure(ec.TruncatedStreamError, DONE)


def test_text_after_the_finish_reason_is_kept_and_after_done_refused():
    assert read(data(HI, chunk(finish="stop"), HI) + DONE).text == "HiHi"
    failure(ec.ProtocolError, data(HI) + DONE + data(HI))


def test_a_later_success_does_not_hide_a_filter():
    events = [chunk(call_piece(0, "a", "f", "{}"), "content_filter"), chunk(finish="stop")]
    message = read(data(*events) + DONE)
    assert (ec.ending_of(message), message.tool_calls[0].runnable) == ("refused", False)


def test_a_call_under_an_unknown_finish_reason_does_not_run():
    assert calls((0, "a", "f", "{}"), finish="guardrail") == [("a", "f", "{}", False)]


def test_a_refusal_is_text_that_ends_the_reply_as_refused():
    message = read(chat({"refusal": "No"}, {"refusal": "."}))
    assert (message.text, ec.ending_of(message)) == ("No.", "refused")


def test_choices_never_mix():
    events = [
        chunk({"content": text}, index=index)
        for text, index in ("a0", "b1", "c0")
        for index in [int(index)]
    ]
    message = read(data(*events, chunk(finish="length", index=1), chunk(finish="stop")) + DONE)
    assert (message.text, message.stop_reason) == ("ac", "stop")
    assert message.extra["chat"]["$unmapped"][0]["choice"]["delta"] == {"content": "b"}


# Usage


@pytest.mark.parametrize(
    ("event", "usage"),
    [
        (
            chunk(choices=[{"index": 0, "usage": usage_chunk(100, 5, cached_tokens=80)["usage"]}]),
            ec.Usage(20, 5, 80),
        ),
        (
            usage_chunk(
                12, 2, total_tokens=354, completion_tokens_details={"reasoning_tokens": 340}
            ),
            ec.Usage(12, 342, reasoning_tokens=340),
        ),
        (
            usage_chunk(
                100, 5, prompt_tokens_details={"cached_tokens": 60, "cache_write_tokens": 30}
            ),
            ec.Usage(10, 5, 60, 30),
        ),
        (usage_chunk(10, 5, prompt_cache_hit_tokens=80), ec.Usage(0, 5, 80)),
        (chunk(x_groq={"usage": usage_chunk(7, 5)["usage"]}), ec.Usage(7, 5)),
        (usage_chunk(7, 5, total_tokens="many", prompt_tokens_details=[]), ec.Usage(7, 5)),
    ],
    ids=["in a choice", "reasoning apart", "cached", "cached past the prompt", "Groq's", "odd"],
)
def test_usage_in_each_spelling(event, usage):
    assert read(data(HI, event, chunk(finish="stop")) + DONE).usage == usage


def test_running_usage_is_never_added_and_a_cut_reply_has_it():
    events = [HI | {"usage": usage_chunk(12, count)["usage"]} for count in (1, 2, 3)]
    assert read(data(*events) + DONE).usage == ec.Usage(12, 3)
    assert failure(ec.TruncatedStreamError, data(*events)).partial.usage == ec.Usage(12, 3)


def test_members_on_every_chunk_are_paid_for_once():
    events = [HI | {"citations": ["https://example.com/" + "x" * 2_000]}] * 200
    message = read(data(*events) + DONE, limits=ec.Limits(max_message_size=50_000))
    assert [each.kind for each in message.content[0].citations] == ["web"]


# Calls


def test_a_new_id_with_a_name_begins_a_call_at_the_same_index():
    assert calls((0, "a", "f", "{}"), (0, "b", "f", "{}")) == [
        ("a", "f", "{}", True),
        ("b", "f", "{}", True),
    ]


def test_pieces_without_an_index_join_the_last_call():
    pieces = [(None, "a", "f", "{"), (None, None, None, "}"), (None, "b", "g", "{}")]
    assert calls(*pieces, finish="stop") == [("a", "f", "{}", True), ("b", "g", "{}", True)]


@pytest.mark.parametrize("later", [("a", "f"), ("", ""), ("z", ""), (None, "f")])
def test_a_repeated_blank_or_changed_id_continues_the_call(later):
    assert calls((0, "a", "f", "{"), (0, *later, "}")) == [("a", "f", "{}", True)]


def test_arguments_are_concatenated_and_never_guessed_at():
    assert calls((0, "a", "f", "{}"), (0, None, None, "{}")) == [("a", "f", "{}{}", False)]


def test_parallel_calls_may_interleave():
    pieces = [
        (1, "a", "f", '{"x":'),
        (2, "b", "g", '{"y":'),
        (1, None, None, "1}"),
        (2, None, None, "2}"),
    ]
    assert calls(*pieces) == [("a", "f", '{"x":1}', True), ("b", "g", '{"y":2}', True)]


def test_a_whole_call_is_shown_as_ended_when_the_next_begins():
    body = chat(call_piece(0, "a", "f", "{}"), call_piece(1, "b", "g", "{}"))
    kinds = [(type(delta), delta.index) for delta in ec.stream(body, "chat")]
    assert kinds.index((ec.BlockEnd, 0)) < kinds.index((ec.BlockStart, 1))


def test_a_routers_native_reason_shows_that_a_call_was_cut():
    ending = {"index": 0, "finish_reason": "tool_calls", "native_finish_reason": "length"}
    message = read(data(chunk(call_piece(0, "a", "f", "")), chunk(choices=[ending])) + DONE)
    assert (ec.ending_of(message), message.tool_calls[0].runnable) == ("length", False)


def test_calls_without_ids_get_distinct_and_repeatable_ones():
    pieces = [(0, None, "f", "{}"), (1, "", "f", "{}")]
    first, second = calls(*pieces)
    assert first[0] != second[0] and calls(*pieces) == [first, second]


@pytest.mark.parametrize(("sent", "kept"), [("null", ""), ("", ""), ({"q": 1}, '{"q":1}')])
def test_arguments_that_are_no_json_text(sent, kept):
    assert calls((0, "a", "f", sent)) == [("a", "f", kept, True)]


def test_a_name_may_come_late_and_a_call_with_none_does_not_run():
    assert calls((0, "a", None, ""), (0, None, "f", "{}")) == [("a", "f", "{}", True)]
    assert calls((0, "a", None, "{}")) == [("a", "", "{}", False)]


@pytest.mark.parametrize(("finish", "runs"), [("tool_calls", True), ("length", False)])
def test_free_text_input_runs_only_if_it_is_whole(finish, runs):
    start = {
        "index": 0,
        "id": "a",
        "type": "custom",
        "custom": {"name": "sql", "input": 'SELECT "'},
    }
    more = {"index": 0, "custom": {"input": 'a"\n'}}
    [call] = read(chat({"tool_calls": [start]}, {"tool_calls": [more]}, finish=finish)).tool_calls
    assert call.runnable is runs
    assert not runs or call.input == {"input": 'SELECT "a"\n'}


# Reasoning


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_one_delta_may_hold_reasoning_and_text(field):
    message = read(chat({field: "a"}, {field: "b", "content": "x"}, {"content": "y"}))
    assert shown(message) == [("Reasoning", "ab", None), ("Text", "xy", None)]


def test_mirrored_reasoning_is_read_once_and_signed_last():
    pieces = [{"reasoning": text} | detail("text", text=text, signature="") for text in "ab"]
    message = read(chat(*pieces, detail("text", signature="s"), detail("text", signature="s")))
    assert shown(message) == [("Reasoning", "ab", "s")]


def test_details_of_two_types_may_share_an_index():
    message = read(chat(detail("text", text="a"), detail("encrypted", data="e")))
    assert (message.content[0].text, message.content[1].data) == ("a", b"e")


def test_a_signature_may_follow_the_text():
    message = read(chat(detail("text", text="a"), {"content": "x"}, detail("text", signature="s")))
    assert shown(message) == [("Reasoning", "a", "s"), ("Text", "x", None)]


def test_each_signature_ends_its_thinking_block():
    pieces = [
        {"type": "thinking", "thinking": "a"},
        {"type": "thinking", "signature": "s1"},
        {"type": "redacted_thinking", "data": "e"},
        {"type": "thinking", "thinking": "b"},
        {"type": "thinking", "thinking": "", "signature": "s2"},
    ]
    deltas = [
        {"thinking_blocks": [each], "reasoning_content": each.get("thinking")} for each in pieces
    ]
    assert shown(read(chat(*deltas))) == [
        ("Reasoning", "a", "s1"),
        ("RedactedReasoning", None, None),
        ("Reasoning", "b", "s2"),
    ]


def test_thinking_may_be_a_part_of_the_content():
    parts = [
        {"type": "thinking", "thinking": [{"type": "text", "text": t}], "closed": True}
        for t in "ab"
    ]
    body = chat({"content": parts[:1]}, {"content": [parts[1], {"type": "text", "text": "x"}]})
    assert shown(read(body)) == [("Reasoning", "ab", None), ("Text", "x", None)]


TAGGED = [
    {"content": text} for text in ("<reasoning>a</reasoning>", "<reasoning> b</reasoning>", "y")
]


def test_tags_are_reasoning_only_on_bedrock():
    assert shown(read(chat(*TAGGED), server="bedrock")) == [
        ("Reasoning", "a b", None),
        ("Text", "y", None),
    ]
    assert read(chat(*TAGGED), server="openai").reasoning == ""


def test_chunks_inside_invoke_frames_have_the_same_mapping():
    model = "openai.gpt-oss-20b-1:0"
    details = {"completion_tokens_details": {"reasoning_tokens": 3}}
    events = [*chat_chunks(*TAGGED, model=model)[:-1], usage_chunk(model=model, **details)]
    message = ec.read_message(wire.invoke(*events), "invoke")
    assert message.content == read(data(*events)).content
    assert (message.reasoning, message.usage, message.origin.api) == (
        "a b",
        ec.Usage(12, 34),
        "invoke",
    )
    assert ec.dumps([message]).startswith(b'{"version":1')
    with pytest.raises(ec.TruncatedStreamError):
        ec.read_message(wire.invoke(*events[:-2]), "invoke")


def test_geminis_thoughts_stand_in_a_tag_that_its_text_closes():
    flag = {"extra_content": {"google": {"thought": True}}}
    body = chat(
        {"content": "<thought>a", **flag}, {"content": "b", **flag}, {"content": "</thought>x"}
    )
    assert shown(read(body)) == [("Reasoning", "ab", None), ("Text", "x", None)]


def test_geminis_signature_stays_on_its_own_call():
    signed = call_piece(None, "a", "f", "{}", extra_content={"google": {"thought_signature": "s"}})
    message = read(chat(signed, call_piece(None, "b", "f", "{}")))
    assert [(call.signature, call.extra) for call in message.content] == [("s", {}), (None, {})]


# Other content


def test_citations_may_come_before_their_text():
    cited = {"type": "url_citation", "url_citation": {"url": "https://example.com", "title": "T"}}
    message = read(chat({"annotations": [cited]}, {"reasoning": "a"}, {"content": "x"}))
    [citation] = message.content[1].citations
    assert (citation.kind, citation.source, citation.title) == ("web", "https://example.com", "T")


def test_audio_and_its_transcript_are_both_kept():
    pieces = [{"audio": {"id": "au", "transcript": text, "data": "AAEC"}} for text in "ab"]
    message = read(chat(*pieces))
    assert (message.text, message.content[1].data) == ("ab", b"\0\1\2" * 2)
    assert message.extra["chat"]["audio"] == {"id": "au"}


def with_native(native):
    last = chunk({}, "tool_calls")
    last["choices"][0]["native_finish_reason"] = native
    return data(chunk(call_piece(0, "a", "lookup", "{}")), last) + DONE


@pytest.mark.parametrize("native", ["SAFETY", "refusal"])
def test_a_refusal_behind_a_gateways_success_stops_the_calls(native):
    message = read(with_native(native))
    assert (ec.ending_of(message), message.tool_calls[0].runnable) == ("refused", False)


def test_a_failure_behind_a_gateways_success_is_raised():
    with pytest.raises(ec.ServiceError, match="MALFORMED_FUNCTION_CALL"):
        ec.read_message(with_native("MALFORMED_FUNCTION_CALL"), "chat")


def test_a_reasoning_tag_in_the_middle_of_a_text_stays_text():
    pieces = ["Use ", "<reasoning>", " tags."]
    message = read(chat(*[{"content": each} for each in pieces]), server="bedrock")
    assert message.content == (ec.Text("".join(pieces)),)


def test_two_names_with_one_index_and_no_id_do_not_run_as_one_call():
    pieces = call_piece(0, "", "now", ""), call_piece(0, "", "lookup", '{"q":1}')
    assert not read(chat(*pieces, finish="tool_calls")).tool_calls[0].runnable
