"""Each fault that fuzzing has found, in its smallest form."""

import json
import tracemalloc

import pytest

import eventcodec as ec
from fuzz import frameworks
from tests import gemini_wire, openai_wire, wire
from tests.integrations.test_frameworks import require

QUESTION = ec.Message.user("Hi")


def test_a_system_message_sent_as_user_text_stays_so_when_split_from_results():
    history = [QUESTION, ec.Message.assistant(ec.ToolCall("a", "lookup")), ec.Message.system("Go")]
    request = ec.replay(history, "converse", "meta.llama3-3-70b-instruct-v1:0")
    assert request.messages[-1] == {"role": "user", "content": [{"text": "Go"}]}


def test_an_integer_too_long_for_json_is_refused_from_an_sdk_as_it_is_from_bytes():
    def request(number):
        return [{"role": "user", "content": [{"type": "future", "n": number}]}]

    with pytest.raises(ec.LimitError, match=r"messages.0.: a number's digits"):
        ec.parse_messages(request(10**4300), "anthropic")
    history = ec.parse_messages(request(10**4299), "anthropic")
    assert b"1" + b"0" * 4299 + b"}" in ec.replay(history, "anthropic").json()


@pytest.mark.parametrize(
    "fields",
    [{"n": float("nan")}, {"n": 10**4300}, {"n": {1: 2}}, {None: 1}],
    ids=["nan", "long integer", "inner key", "outer key"],
)
def test_untyped_fields_with_no_json_form_are_a_replay_error(fields):
    extra = {"anthropic": fields}
    for entry in ec.Message("system", "Go", extra=extra), ec.Message.user(ec.Text("Go", (), extra)):
        with pytest.raises(ec.ReplayError, match="entry 2: "):
            ec.replay(
                [QUESTION, ec.Message.assistant("Yes"), entry], "anthropic", "claude-opus-5-5"
            )


def test_a_lone_surrogate_in_the_model_that_a_stream_named():
    reply = ec.read_message(wire.sse(*wire.claude_events(model="claude\ud83d")), "anthropic")
    assert json.loads(ec.replay([QUESTION, reply], "anthropic").json())["model"] == "claude\ufffd"


def test_unknown_event_types_are_not_held_for_ever():
    decoder = ec.EventDecoder("converse")
    tracemalloc.start()
    try:
        for number in range(200):
            name = f"{number:010000}"
            assert list(decoder.feed(wire.frame({":event-type": name}, b"{}"))) == [{name: {}}]
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 200_000


def test_an_unedited_result_keeps_an_id_that_its_flat_form_cannot_hold():
    message = ec.Message.user(ec.ToolResult("a\ude00", [ec.Json({"n": 1})]))
    assert ec.from_flat(json.loads(json.dumps(ec.to_flat(message)))) == message


def test_data_that_is_no_event_is_kept_however_deep_it_looks():
    body = wire.sse(*wire.claude_events()).replace(b"\n\n", b"\n\ndata: " + b"[" * 300 + b"\n\n", 1)
    events = ec.EventDecoder("anthropic").feed(body)
    assert ec.read_message(body, "anthropic") == ec.read_message(events, "anthropic")


def test_an_error_event_is_an_error_whatever_its_data_looks_like():
    body = wire.sse(*wire.claude_events(wire.claude_block(0, {"type": "text", "text": "Hi"})))
    with pytest.raises(ec.ServiceError):
        ec.read_message(body.replace(b"event: content_block_stop", b"event: error"), "anthropic")


def test_a_payload_with_no_type_is_read_by_its_events_name():
    piece = {"type": "text_delta", "text": "A piece that is long enough for a delta"}
    body = wire.sse(*wire.claude_events(wire.claude_block(0, {"type": "text", "text": ""}, piece)))
    body = body.replace(b'"type":"content_block_delta",', b"")
    assert ec.read_message(body, "anthropic").text == piece["text"]
    body = body.replace(b"content_block_delta", b"other")
    events = ec.EventDecoder("anthropic").feed(body)
    assert ec.read_message(body, "anthropic") == ec.read_message(events, "anthropic")


def test_an_abandoned_result_may_hold_media_that_no_request_could():
    image = {"type": "image", "source": {"type": "text", "media_type": "text/plain", "data": "a"}}
    result = {"type": "tool_result", "tool_use_id": "a", "content": [image]}
    start = {"type": "content_block_start", "index": 0, "content_block": result}
    stop = {"type": "content_block_stop", "index": 0, "incomplete": True}
    message = ec.read_message(wire.sse(*wire.claude_events([start, stop])), "anthropic")
    (kept,) = message.extra["anthropic"]["$unmapped"]
    assert (message.content, kept["incomplete"]["content"]) == ((), [{"type": "image"}])


SMALL = ec.Limits(max_message_size=200_000)


def test_the_ids_of_items_without_content_count_against_the_limit():
    items = [openai_wire.message_item(id=f"{n}" * 10_000) for n in range(40)]
    body = openai_wire.named(*(openai_wire.item_event("done", *each) for each in enumerate(items)))
    with pytest.raises(ec.LimitError, match="max_message_size"):
        ec.read_message(body, "responses", limits=SMALL)


def test_an_items_members_are_not_copied_to_its_parts_without_bound():
    item = openai_wire.message_item(*"a" * 2000, **{f"m{n}": 1 for n in range(2000)})
    with pytest.raises(ec.LimitError, match="too large to keep with its 2000 parts"):
        ec.parse_response(openai_wire.response([item]), "responses")


def test_the_objects_that_a_json_path_makes_count_against_the_limit():
    entries = [{"jsonPath": f"$.n{n}" + ".a" * 100, "boolValue": True} for n in range(50)]
    opening = gemini_wire.chunk(gemini_wire.call("lookup", willContinue=True, partialArgs=entries))
    with pytest.raises(ec.LimitError, match="max_message_size"):
        ec.read_message(gemini_wire.sse(opening), "gemini", limits=SMALL)


def test_a_quote_counts_against_the_limit_for_each_source_that_supports_it():
    grounding = {
        "groundingChunks": [{"web": {"uri": "https://example.com"}}],
        "groundingSupports": [
            {"segment": {"text": "a" * 10_000}, "groundingChunkIndices": [0] * 50}
        ],
    }
    reply = gemini_wire.chunk({"text": "Hi"}, finish="STOP", groundingMetadata=grounding)
    with pytest.raises(ec.LimitError, match="max_message_size"):
        ec.read_message(gemini_wire.sse(reply), "gemini", limits=SMALL)


def test_a_part_with_both_text_and_an_unfinished_call_is_text_that_keeps_the_call():
    call = gemini_wire.call("lookup", willContinue=True)
    [text] = ec.read_message(gemini_wire.gemini({"text": "Hi", **call}), "gemini").content
    assert text == ec.Text("Hi", extra={"gemini": call})


def test_a_finish_reason_with_no_json_form_is_refused_from_an_sdk():
    with pytest.raises(ec.LimitError, match="digits"):
        ec.parse_response(gemini_wire.chunk(finish=10**5000), "gemini")


def test_an_unknown_event_with_a_delta_does_not_become_text_by_transcoding():
    source = openai_wire.data({"delta": {"content": "!"}}) + openai_wire.chat({"content": "Hi"})
    assert ec.read_message(b"".join(ec.transcode(source, "chat", "chat")), "chat").text == "Hi"


def test_an_empty_reply_that_names_its_model_is_transcoded_to_its_end():
    written = b"".join(ec.transcode(openai_wire.responses(), "responses", "converse"))
    assert ec.read_message(written, "converse", None).complete


def test_a_call_that_a_token_limit_cut_does_not_become_runnable_by_transcoding():
    call = openai_wire.call_piece(0, "a", "lookup")
    source = openai_wire.chat(call, {"content": "So"}, finish="length")
    with pytest.raises(ec.StreamError):
        ec.read_message(b"".join(ec.transcode(source, "chat", "anthropic")), "anthropic")


@pytest.mark.parametrize("members", [{"\ude00": 1}, {"content": [{"type": "\x07" * 600}]}])
def test_a_malformed_flat_record_gives_a_short_storage_error(members):
    with pytest.raises(ec.StorageError) as raised:
        ec.from_flat({"role": "user", **members})
    assert len(str(raised.value)) < 500


def test_an_unknown_event_that_is_no_object_does_not_become_a_frame():
    stop = {"messageStop": {"stopReason": "end_turn"}}
    source = wire.invoke({"messageStart": {"role": "assistant"}, "future": 1}, stop)
    written = b"".join(ec.transcode(source, "invoke", "converse", None))
    assert ec.read_message(written, "converse", None).complete


def test_a_signature_that_is_not_base64_is_not_sent_to_gemini():
    source = gemini_wire.gemini({"text": "Hi", "thoughtSignature": "a.b:"})
    request = ec.replay([QUESTION, ec.read_message(source, "gemini"), QUESTION], "gemini")
    assert request.messages[1]["parts"] == [{"text": "Hi"}]


def test_a_stray_member_of_a_delta_is_not_written_as_a_delta():
    piece = {"type": "text_delta", "text": "Hi", "future": 1}
    source = wire.sse(
        *wire.claude_events(wire.claude_block(0, {"type": "text", "text": ""}, piece))
    )
    written = b"".join(ec.transcode(source, "anthropic", "anthropic"))
    assert ec.read_message(written, "anthropic").text == "Hi"


def test_another_familys_event_is_not_passed_on_inside_invoke():
    stray = {
        "contentBlockDelta": {"contentBlockIndex": 1, "delta": {"toolResult": [{"text": "a"}]}}
    }
    first, *rest = wire.claude_events()
    source = wire.invoke(first, stray, *rest)
    written = b"".join(ec.transcode(source, "invoke", "invoke", "amazon.nova-pro-v1:0"))
    assert ec.read_message(written, "invoke").complete


def test_an_unknown_event_does_not_become_an_error_inside_invoke():
    stop = wire.event("messageStop", {"stopReason": "end_turn"})
    source = wire.START + wire.event("error", {"message": "Busy"}) + stop
    out = ec.transcode(source, "converse", "invoke", "amazon.nova-pro-v1:0")
    assert ec.read_message(b"".join(out), "invoke").complete
    assert [loss.kind for loss in out.losses] == ["unknown"]


def test_a_cut_call_does_not_pass_for_whole_when_an_earlier_block_is_sent_after_it():
    call = {"contentBlockIndex": 1, "start": {"toolUse": {"toolUseId": "a", "name": "lookup"}}}
    source = [
        wire.START,
        wire.delta(0, future={"a": 1}),
        wire.delta(0, reasoningContent={"signature": "c2ln"}),
        wire.event("contentBlockStart", call),
        wire.event("contentBlockStop", {"contentBlockIndex": 1}),
        wire.event("messageStop", {"stopReason": "max_tokens"}),
    ]
    out = ec.transcode(source, "converse", "chat", wire.CLAUDE)
    with pytest.raises(ec.ServiceError, match="cut short"):
        ec.read_message(b"".join(out), "chat")


def test_a_cut_call_does_not_pass_for_whole_before_an_empty_block():
    call = {"contentBlockIndex": 0, "start": {"toolUse": {"toolUseId": "a", "name": "lookup"}}}
    source = [
        wire.START,
        wire.event("contentBlockStart", call),
        wire.event("contentBlockStop", {"contentBlockIndex": 0}),
        wire.event("contentBlockStop", {"contentBlockIndex": 1}),
        wire.event("messageStop", {"stopReason": "max_tokens"}),
    ]
    with pytest.raises(ec.ServiceError, match="cut short"):
        ec.read_message(b"".join(ec.transcode(source, "converse", "chat", wire.CLAUDE)), "chat")


def test_a_huge_number_in_an_unknown_event_raises_our_own_error():
    with pytest.raises(ec.StreamError):
        ec.read_message([{"object": 10**5000}], "chat")


def test_half_a_surrogate_pair_in_a_texts_signature_leaves_a_request_that_can_be_sent():
    origin = ec.Origin("chat", "gemini-3-pro-preview", "google", "google")
    reply = ec.Message("assistant", [ec.Text("Hi", signature="c2ln\ude00")], origin)
    assert b"Hi" in ec.replay([QUESTION, reply, QUESTION], "chat", origin.model).json()


def test_empty_reasoning_does_not_count_where_a_server_needs_some():
    origin = ec.Origin("responses", "kimi-k2-thinking", "moonshot", "moonshot")
    empty = ec.Reasoning("", None, {"responses": {"id": "rs_1"}})
    reply = ec.Message("assistant", [empty, ec.ToolCall("a", "lookup", "{}")], origin)
    history = [QUESTION, reply, ec.Message.user(ec.ToolResult("a", "Done"))]
    request = ec.replay(history, "chat", origin.model, tools=[ec.Tool("lookup")])
    assert request.messages[1]["reasoning_content"] == " "


def test_from_dict_refuses_an_integer_too_long_for_json():
    data = ec.to_dict(ec.TextDelta(0, "Hi"))
    with pytest.raises(ec.StorageError, match="digits"):
        ec.from_dict(data | {"index": 10**4300})


def test_geminis_reasons_overrule_a_gateways_success():
    def read(native):
        last = openai_wire.chunk(openai_wire.call_piece(0, "a", "lookup", "{}"), "tool_calls")
        last["choices"][0]["native_finish_reason"] = native
        return ec.read_message(openai_wire.data(last), "chat")

    assert not read("RECITATION").tool_calls[0].runnable
    with pytest.raises(ec.ServiceError, match="TOO_MANY_TOOL_CALLS"):
        read("TOO_MANY_TOOL_CALLS")


def test_a_stop_reason_is_respelled_for_another_family_on_invoke():
    reply = ec.Message("assistant", "No", ec.Origin("invoke", wire.CLAUDE, "anthropic"), "refusal")
    body = ec.write_response(reply, "invoke", "amazon.nova-pro-v1:0")
    assert json.loads(body)["stopReason"] == "content_filtered"


@pytest.mark.parametrize("reason", ["length", "future"])
def test_a_bad_call_never_comes_with_a_reason_that_the_target_does_not_define(reason):
    source = wire.invoke(openai_wire.chunk(openai_wire.call_piece(0, "a", "lookup"), reason))
    written = b"".join(ec.transcode(source, "invoke", "invoke", "amazon.nova-pro-v1:0"))
    try:
        shown = ec.read_message(written, "invoke")
    except ec.ServiceError as error:
        shown = error.partial
    assert [call.runnable for call in shown.tool_calls] == [False]


def transcoded(source, api):
    """The message that a client of the source's own API reads."""
    return ec.read_message(b"".join(ec.transcode(source, api, api, None)), api, None)


def converse_with_stray(delta):
    stop = wire.event("contentBlockStop", {"contentBlockIndex": 0, "delta": delta})
    end = wire.event("messageStop", {"stopReason": "end_turn"})
    return wire.START + wire.delta(0, text="Hi") + stop + end


@pytest.mark.parametrize("delta", [{"text": "!"}, {"image": {}}, {"toolUse": {"input": "{}"}}])
def test_a_stray_member_of_a_converse_stop_does_not_become_content(delta):
    assert transcoded(converse_with_stray(delta), "converse").content == (ec.Text("Hi"),)


def test_a_stray_member_of_an_anthropic_stop_does_not_become_content():
    *events, stop = wire.claude_block(0, {"type": "text", "text": "Hi"})
    stop["delta"] = {"type": "text_delta", "text": "!"}
    assert transcoded(wire.sse(*wire.claude_events([*events, stop])), "anthropic").text == "Hi"


def test_a_stray_member_of_a_chunk_does_not_become_a_candidates_content():
    stray = {"content": {"parts": [gemini_wire.call("lookup")]}}
    source = gemini_wire.sse(gemini_wire.chunk({"text": "Hi"}, finish="STOP") | stray)
    assert transcoded(source, "gemini").content == (ec.Text("Hi"),)


def test_a_stray_member_of_a_choice_does_not_become_an_error():
    chunk = openai_wire.chunk({"content": "Hi"}, "stop")
    chunk["choices"][0]["type"] = "error"
    assert transcoded(openai_wire.data(chunk), "chat").text == "Hi"


def test_a_stray_role_in_a_message_delta_does_not_become_the_replys():
    *events, last_delta, stop = wire.claude_events()
    last_delta["delta"]["role"] = "future"
    reply = ec.read_message(wire.sse(*events, last_delta, stop), "anthropic")
    assert json.loads(ec.write_response(reply, "anthropic"))["role"] == "assistant"


def test_a_kept_delta_that_is_not_passed_on_is_a_loss():
    out = ec.transcode(converse_with_stray({"text": "!"}), "converse", "converse", None)
    b"".join(out)
    assert [(loss.kind, loss.position) for loss in out.losses] == [("unknown", 0)]


@pytest.fixture
def langchain():
    require("langchain_core")
    return frameworks.langchain()


def saved_reply(*content, **members):
    data = {"content": content, "response_metadata": {"output_version": "v1"}, **members}
    return json.dumps([{"type": "ai", "data": data}]).encode()


@pytest.mark.parametrize(
    "block",
    [{"type": "tool_call", "id": "a", "name": "lookup", "args": {}, "future": 1}, {"future": 1}],
    ids=["a call", "no type"],
)
def test_a_langchain_block_with_an_unknown_member_goes_back(langchain, block):
    [reply] = langchain.write(langchain.read(langchain.load(saved_reply(block))))
    assert reply.content == [block]


def test_langchains_own_fields_count_against_the_depth_limit(langchain):
    deep = json.loads("[" * 200 + "]" * 200)
    with pytest.raises(ec.LimitError, match="max_depth"):
        langchain.read(langchain.load(saved_reply(additional_kwargs={"future": deep})))


@pytest.mark.parametrize("fields", [{"name": [1]}, {"bookkeeping": 1}])
def test_fields_that_a_framework_refuses_give_a_printable_replay_error(langchain, fields):
    with pytest.raises(ec.ReplayError, match="entry 0 is malformed") as raised:
        langchain.write([ec.Message("user", "Hi", extra={"langchain": fields})])
    assert str(raised.value).isprintable()


@pytest.mark.parametrize(
    "stray",
    [
        {"type": "content_block_start"},
        {"messageStart": {"a": 1}},
        {"throttlingException": {"a": 1}},
    ],
)
def test_a_stray_member_of_a_chat_chunk_has_no_meaning_on_invoke(stray):
    source = openai_wire.data(openai_wire.chunk({"content": "Hi"}, "stop") | stray)
    written = b"".join(ec.transcode(source, "chat", "invoke", "openai.gpt-oss-120b-1:0"))
    assert ec.read_message(written, "invoke").text == "Hi"


@pytest.mark.parametrize("stray", [{"text": "Bye"}, {"annotations": 1}])
def test_a_stray_member_of_an_item_does_not_overrule_its_parts(stray):
    source = openai_wire.responses(openai_wire.message_item("Hi") | stray)
    assert transcoded(source, "responses").text == "Hi"
    request = ec.replay([QUESTION, ec.read_message(source, "responses"), QUESTION], "responses")
    assert request.messages[1]["content"] == [
        {"type": "output_text", "text": "Hi", "annotations": []}
    ]


def test_an_unknown_event_does_not_become_a_guardrails_verdict():
    call = openai_wire.call_piece(0, "a", "lookup", "{}")
    verdict = {"amazon-bedrock-guardrailAction": "INTERVENED"}
    source = openai_wire.data(verdict, openai_wire.chunk(call, "tool_calls"))
    out = ec.transcode(source, "chat", "invoke", "openai.gpt-oss-120b-1:0")
    assert ec.read_message(b"".join(out), "invoke").tool_calls[0].runnable
    assert [loss.kind for loss in out.losses] == ["unknown"]


def test_an_unknown_event_beside_claudes_does_not_become_a_chat_chunk():
    start, *rest = wire.claude_events(wire.claude_block(0, {"type": "text", "text": "Hi"}))
    source = wire.invoke(start, {"choices": [{"finish_reason": "length"}]}, *rest)
    written = b"".join(ec.transcode(source, "invoke", "invoke", "openai.gpt-oss-120b-1:0"))
    assert ec.ending_of(ec.read_message(written, "invoke")) == "finished"


def test_a_flat_record_with_an_integer_too_long_to_print_is_malformed():
    with pytest.raises(ec.StorageError, match="malformed"):
        ec.from_flat({"role": "assistant", "incomplete": 10**5000})


def test_a_value_at_the_depth_limit_needs_more_depth_where_the_target_nests_it_further():
    item = {"type": "future", "value": json.loads("[" * 126 + "]" * 126)}
    events = openai_wire.CREATED, openai_wire.item_event("done", 0, item), openai_wire.terminal()
    written = b"".join(ec.transcode(openai_wire.named(*events), "responses", "responses", None))
    with pytest.raises(ec.LimitError, match="max_depth"):
        ec.read_message(written, "responses")
    reply = ec.read_message(written, "responses", limits=ec.Limits(max_depth=130))
    assert reply.content == (ec.Native("responses", item),)


@pytest.mark.parametrize(
    "target", ["converse", "anthropic", "invoke", "responses", "chat", "gemini"]
)
def test_a_guardrails_verdict_among_anthropics_events_stops_the_calls(target):
    call = wire.claude_block(0, {"type": "tool_use", "id": "a", "name": "lookup", "input": {}})
    *events, stop = wire.claude_events(call, stop="tool_use")
    source = wire.sse(*events, stop | {"amazon-bedrock-guardrailAction": "INTERVENED"})
    written = b"".join(ec.transcode(source, "anthropic", target, wire.CLAUDE))
    for reply in (ec.read_message(source, "anthropic"), ec.read_message(written, target, None)):
        assert ec.ending_of(reply) == "refused"
        assert not any(each.runnable for each in reply.tool_calls)


@pytest.mark.parametrize("api", ["converse", "anthropic", "responses", "chat", "gemini"])
@pytest.mark.parametrize(("depth", "is_text"), [(256, False), (257, True)])
def test_a_result_too_deep_to_copy_is_sent_as_text(api, depth, is_text):
    value = json.loads('{"n":' * depth + "1" + "}" * depth)
    call, result = ec.ToolCall("a", "lookup"), ec.ToolResult("a", [ec.Json(value)])
    history = [QUESTION, ec.Message.assistant(call), ec.Message.user(result)]
    request = ec.replay(history, api, wire.CLAUDE, has_tools=True)
    assert json.loads(request.json(max_tokens=16))
    assert any("only as text" in repair.reason for repair in request.repairs) == is_text


def test_the_rest_of_a_responses_delta_does_not_become_an_event():
    events = openai_wire.responses_events(
        openai_wire.item_events(0, openai_wire.message_item("Hi"))
    )
    for event in events:
        if event["type"] == "response.output_text.delta":
            event["error"] = {"message": "Busy"}
    out = ec.transcode(openai_wire.named(*events), "responses", "responses")
    assert ec.read_message(b"".join(out), "responses").text == "Hi"
    assert [loss.kind for loss in out.losses] == ["unknown"]


def test_a_built_in_call_is_named_by_its_type_and_keeps_a_stray_name():
    item = {"type": "shell_call", "call_id": "a", "name": "lookup", "action": {"commands": ["ls"]}}
    source = openai_wire.named(openai_wire.terminal([item | {"status": "completed"}]))
    given = ec.read_message(source, "responses")
    written = b"".join(ec.transcode(source, "responses", "responses"))
    assert ec.read_message(written, "responses").tool_calls[0].name == "shell"
    assert given.tool_calls[0].name == "shell"
    assert ec.write_messages([given], "responses")[0]["name"] == "lookup"


def test_a_transcript_after_a_refusal_joins_chats_content():
    source = openai_wire.chat({"content": "A"}, {"refusal": "No"}, {"audio": {"transcript": "B"}})
    shown = ec.read_message(b"".join(ec.transcode(source, "chat", "chat")), "chat")
    assert [block.text for block in shown.content] == ["AB", "No"]


def test_an_unknown_event_beside_claudes_does_not_end_chats_stream():
    start, *rest = wire.claude_events(wire.claude_block(0, {"type": "text", "text": "Hi"}))
    source = wire.invoke(start, {"data": "[DONE]"}, *rest)
    written = b"".join(ec.transcode(source, "invoke", "invoke", "openai.gpt-oss-120b-1:0"))
    assert {"data": "[DONE]"} not in list(ec.EventDecoder("invoke").feed(written))


def test_a_call_with_no_input_may_be_given_up_and_then_come_whole():
    call = wire.claude_block(0, {"type": "tool_use", "id": "a", "name": "lookup", "input": {}})
    given_up = [*call[:-1], call[-1] | {"incomplete": True}]
    again = ec.read_message(wire.sse(*wire.claude_events(given_up, call)), "anthropic")
    assert again.content == (ec.ToolCall("a", "lookup"),)
    only_its_start = wire.sse(*wire.claude_events(given_up, call[:1]))
    assert ec.read_message(only_its_start, "anthropic").content == ()


def test_a_block_may_have_a_member_with_the_name_of_the_kept_parts():
    call = {"name": "lookup", "partialArgs": [{"jsonPath": "?", "stringValue": "a"}]}
    source = gemini_wire.gemini({"functionCall": call, "$unmapped": 1})
    (block,) = ec.read_message(source, "gemini").content
    assert block.extra["gemini"]["$unmapped"] == [
        {"$unmapped": 1},
        {"partialArgs": call["partialArgs"]},
    ]


VERDICT = "amazon-bedrock-guardrailAction"


@pytest.mark.parametrize("position", range(5))
def test_a_guardrails_verdict_on_any_event_stands_and_is_sent_as_a_refusal(position):
    start = {"type": "tool_use", "id": "a", "name": "lookup", "input": {}}
    events = wire.claude_events(wire.claude_block(0, start), stop="tool_use")
    events[-1] |= {VERDICT: "NONE"}
    events[position] |= {VERDICT: "INTERVENED"}
    reply = ec.read_message(wire.sse(*events), "anthropic")
    assert ec.ending_of(reply) == "refused" and not reply.tool_calls[0].runnable
    written = b"".join(ec.transcode(wire.sse(*events), "anthropic", "anthropic"))
    assert ec.read_message(written, "anthropic").stop_reason == "refusal"
    assert json.loads(ec.write_response(reply, "anthropic"))["stop_reason"] == "refusal"


@pytest.mark.parametrize("target", ["chat", "invoke"])
def test_a_guardrails_verdict_on_a_chat_chunk_stops_its_call(target):
    call = openai_wire.call_piece(0, "a", "lookup", "{}")
    members = {VERDICT: "INTERVENED", "service_tier": "flex"}
    source = openai_wire.data(openai_wire.chunk(call, "tool_calls") | members)
    assert not ec.read_message(source, "chat").tool_calls[0].runnable
    written = b"".join(ec.transcode(source, "chat", target, "openai.gpt-oss-120b-1:0"))
    shown = ec.read_message(written, target)
    assert (shown.stop_reason, shown.extra["chat"]["service_tier"]) == ("content_filter", "flex")


@pytest.mark.parametrize("value", [{"type": "text"}, {"type": "text", "text": "Hidden"}])
def test_langchains_wrapped_block_does_not_come_back_as_text(value):
    require("langchain_core")
    from langchain_core.messages import AIMessage

    from eventcodec.integrations.langchain import from_langchain, to_langchain

    history = from_langchain([AIMessage([{"type": "non_standard", "value": value}])])
    assert from_langchain(to_langchain(history))[0].content == history[0].content
    assert history[0].text == ""
