"""Requests over Responses. A reply goes back whole, or without both its reasoning and its ids."""

import json

import pytest

import eventcodec as ec
from tests.history.support import (
    GPT,
    PNG,
    PNG_URL,
    answers,
    assert_valid,
    asst,
    call,
    from_responses,
    result,
    rules,
    sent,
    user,
)
from tests.openai_wire import call_item, message_item, reasoning_item

GO = user("go")
THOUGHT = reasoning_item("e")
CALL = call_item("a", "{}")
BARE_CALL = {"type": "function_call", "call_id": "a", "name": "lookup", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "a", "output": "ok"}
COMPACTION = {"id": "cmp_1", "type": "compaction", "encrypted_content": "summary"}
CUSTOM = {"id": "ctc_1", "type": "custom_tool_call", "call_id": "a", "name": "sh", "input": "ls"}


def to_gpt(*history, model=GPT, **options):
    return sent([GO, *history], "responses", model, **options)


def built_in(kind, **members):
    return {"id": "b_1", "type": kind, "call_id": "a", "status": "completed", **members}


def test_reasoning_and_its_call_go_back_with_their_ids_and_no_status():
    reply = from_responses(THOUGHT | {"status": "completed"}, CALL)
    request = to_gpt(reply, answers(reply))
    assert request.messages[1:] == [THOUGHT, BARE_CALL | {"id": "fc_1"}, OUTPUT]
    assert request.repairs == []


def test_a_summary_in_parts_goes_back_as_one_item():
    thought = reasoning_item("e", "a\n\nb", "", "c")
    assert to_gpt(from_responses(thought, message_item("x")), GO).messages[1] == thought


def test_reasoning_that_nothing_follows_is_withheld():
    request = to_gpt(from_responses(THOUGHT, reason="max_output_tokens"), GO)
    assert [item["role"] for item in request.messages] == ["user", "user"]
    assert rules(request) == [("trailing-reasoning", 1), ("empty-message", 1)]


def test_an_empty_message_goes_back_since_its_reasoning_needs_it():
    reply = from_responses(THOUGHT, message_item(""), CALL)
    request = to_gpt(reply, answers(reply))
    assert [item.get("id") for item in request.messages[1:4]] == ["rs_1", "msg_1", "fc_1"]
    assert to_gpt(reply, answers(reply), ec.ResetReasoning()).messages[1:] == [BARE_CALL, OUTPUT]


def test_a_reset_keeps_phases_and_sends_no_ids():
    first = message_item("x", phase="commentary")
    reply = from_responses(THOUGHT, first, message_item("y", id="msg_2", phase="final_answer"))
    assert to_gpt(reply, ec.ResetReasoning(), GO).messages[1:-1] == [
        {"role": "assistant", "content": "x", "phase": "commentary"},
        {"role": "assistant", "content": "y", "phase": "final_answer"},
    ]


def test_two_messages_stay_apart_without_their_ids():
    reply = from_responses(message_item("x", "y"), message_item("z", id="msg_2"))
    items = to_gpt(reply, ec.ResetReasoning()).messages
    assert [item["content"] for item in items] == ["go", "xy", "z"]
    assert ec.write_messages(ec.parse_messages(items, "responses", GPT), "responses") == items


def test_reasoning_that_is_only_an_id_is_withheld_with_the_ids_after_it():
    reply = from_responses(reasoning_item(None), CALL)
    assert to_gpt(reply, answers(reply)).messages[1:] == [BARE_CALL, OUTPUT]


def test_the_text_of_reasoning_is_a_summary_for_gpt_and_content_for_deepseek():
    thought = THOUGHT | {"content": [{"type": "reasoning_text", "text": "x"}]}
    items = [thought, message_item("y")]
    for_gpt = to_gpt(*ec.parse_messages(items, "responses", GPT), GO)
    assert for_gpt.messages[1] == reasoning_item("e", "x")
    model = "deepseek-v4-flash"
    assert to_gpt(*ec.parse_messages(items, "responses", model), model=model).messages[1] == thought


def test_an_id_in_another_form_is_left_out():
    history = ec.parse_messages([BARE_CALL | {"id": "toolu_1"}, OUTPUT], "responses", GPT)
    assert to_gpt(*history).messages[1:] == [BARE_CALL, OUTPUT]


def test_a_reply_that_comes_twice_sends_its_ids_once():
    reply = from_responses(THOUGHT, message_item("x"))
    assert to_gpt(reply, GO, reply, GO).messages[4] == {"role": "assistant", "content": "x"}


def test_a_compaction_replaces_the_history_only_for_its_issuer():
    grok = {"model": "grok-4", "server": "xai"}
    history = [from_responses(THOUGHT, message_item("x"), COMPACTION, **grok), user("more")]
    assert [item["content"] for item in to_gpt(*history).messages] == ["go", "x", "more"]
    history += [from_responses(message_item("y", id="msg_2")), user("again")]
    ids = [item.get("id") for item in to_gpt(*history, **grok).messages]
    assert ids == ["rs_1", "msg_1", "cmp_1", None, None, None]


def test_what_an_imported_request_has_before_its_compaction_stays():
    items = [{"role": "user", "content": "kept"}, COMPACTION, {"role": "user", "content": "more"}]
    assert sent(ec.parse_messages(items, "responses", GPT), "responses", GPT).messages == items


def test_claudes_reply_gets_no_invented_ids():
    request = to_gpt(asst("x", call("toolu_1")), user(result("toolu_1")))
    assert request.messages[1:3] == [
        {"role": "assistant", "content": "x"},
        BARE_CALL | {"call_id": "toolu_1"},
    ]


def test_long_and_repeated_call_ids_become_distinct_and_stay_paired():
    ids = ["x" * 69 + "a", "x" * 69 + "b", "call_0", "call_0"]
    items = to_gpt(*[each for id in ids for each in (asst(call(id)), user(result(id)))]).messages
    calls, outputs = ([item["call_id"] for item in items[start::2]] for start in (1, 2))
    assert calls == outputs and len(set(calls)) == 4 and max(map(len, calls)) <= 64


@pytest.mark.parametrize("server", ["openai", "azure"])
def test_a_namespace_returns_even_without_the_id(server):
    reply = from_responses(CALL | {"namespace": "crm"})
    assert to_gpt(reply, answers(reply), server=server).messages[1]["namespace"] == "crm"


def test_an_async_call_may_be_answered_turns_later():
    history = [from_responses(CALL | {"async": True}), GO, asst("wait"), user(result("a"))]
    request = to_gpt(*history)
    assert (request.messages[-1], request.repairs) == (OUTPUT, [])


def test_deepseek_gets_no_message_between_a_call_and_its_output():
    request = to_gpt(asst(call("a"), "x"), user(result("a")), model="deepseek-v4-flash")
    assert request.messages[2:] == [BARE_CALL, OUTPUT]


def test_a_free_text_call_is_answered_in_its_own_form():
    reply = from_responses(CUSTOM)
    assert reply.tool_calls[0].input == {"input": "ls"}
    output = OUTPUT | {"type": "custom_tool_call_output"}
    assert to_gpt(reply, answers(reply)).messages[1:] == [CUSTOM, output]
    elsewhere = to_gpt(reply, answers(reply), model="grok-4").messages
    assert (elsewhere[1]["arguments"], elsewhere[2]) == ('{"input":"ls"}', OUTPUT)


SHELL = built_in("shell_call", action={"commands": ["ls"]})
PATCH = built_in("apply_patch_call", operation={"type": "delete_file", "path": "a"})
SEARCH = built_in("tool_search_call", execution="client", arguments={"query": "a"})
COMPUTER = built_in("computer_call", action={"type": "screenshot"})
RAN = [{"stdout": "ok", "stderr": "", "outcome": {"type": "exit", "exit_code": 0}}]


@pytest.mark.parametrize(
    ("item", "content", "members"),
    [
        (SHELL, "ok", {"output": RAN}),
        (SHELL, ec.Json(RAN), {"output": RAN}),
        (PATCH, "ok", {"status": "completed", "output": "ok"}),
        (SEARCH, ec.Json([{"name": "f"}]), {"tools": [{"name": "f"}]}),
        (COMPUTER, PNG, {"output": {"type": "computer_screenshot", "image_url": PNG_URL}}),
    ],
)
def test_a_built_in_tools_call_is_answered_in_its_own_form(item, content, members):
    request = to_gpt(from_responses(item), user(result("a", content)))
    _, called, output = request.messages
    assert (called, request.repairs) == (item, []) and members.items() <= output.items()


@pytest.mark.parametrize(
    ("item", "content", "needle"),
    [(SHELL, ["ok", PNG], PNG_URL), (SEARCH, "none", "none"), (COMPUTER, [PNG, "hung"], "hung")],
)
def test_what_such_an_output_cannot_hold_follows_it(item, content, needle):
    request = to_gpt(from_responses(item), user(result("a", content)))
    assert request.messages[-1]["role"] == "user" and needle in str(request.messages[-1])
    assert rules(request) == [("misplaced-block", 2)]


def test_an_approval_goes_only_with_its_request():
    asked = from_responses({"id": "mcpr_1", "type": "mcp_approval_request"})
    approval = {"type": "mcp_approval_response", "approval_request_id": "mcpr_1", "approve": True}
    history = [asked, user(ec.Native("responses", approval), "go")]
    assert approval in to_gpt(*history).messages
    for marker in (ec.ResetReasoning(), ec.Checkpoint("so far", 2)):
        assert approval not in to_gpt(*history, marker).messages


@pytest.mark.parametrize(
    ("fields", "before"),
    [
        ({"previous_response_id": "resp_1"}, []),
        ({"conversation": "conv_1"}, []),
        ({}, [{"type": "item_reference", "id": "fc_1"}]),
    ],
)
@pytest.mark.parametrize("output", [OUTPUT, OUTPUT | {"type": "custom_tool_call_output"}])
def test_a_result_whose_call_the_server_holds_stays_a_result(fields, before, output):
    body = {"model": GPT, "input": [*before, output], **fields}
    parsed = ec.parse_request(body, "responses", trust=True)
    request = ec.replay(ec.loads(ec.dumps(parsed.history)), "responses", GPT, **parsed.options)
    assert (json.loads(request.json(**parsed.rest)), request.repairs) == (body, [])
    assert ec.write_messages(parsed.history, "responses") == body["input"]
    assert "Result of tool call a" in str(sent(parsed.history, "chat", GPT).messages)


def test_any_other_stray_result_is_text():
    parsed = ec.parse_request({"model": GPT, "input": [OUTPUT]}, "responses")
    assert rules(sent(parsed.history, "responses", GPT)) == [("orphan-result", 0)]


def test_media_in_a_result_and_in_a_message():
    pdf = ec.Media("document", "pdf", b"%PDF", "a.pdf")
    song = ec.Media("document", reference="https://example.com/a.mp3")
    items = to_gpt(asst(call("a")), user(result("a", PNG), pdf, song)).messages
    assert items[2]["output"] == [{"type": "input_image", "image_url": PNG_URL, "detail": "auto"}]
    assert items[3]["content"] == [
        {
            "type": "input_file",
            "filename": "a.pdf",
            "file_data": "data:application/pdf;base64,JVBERg==",
        },
        {"type": "input_text", "text": "(audio omitted)"},
    ]


def test_the_system_option_is_the_instructions_and_tools_are_flat_and_not_strict():
    history = [ec.Message.system("b"), GO]
    request = ec.replay(history, "responses", GPT, system="a", tools=[ec.Tool("f")], max_tokens=99)
    assert_valid(request)
    schema = {"type": "object", "properties": {}}
    assert request.params(store=False) == {
        "model": GPT,
        "instructions": "a",
        "input": [{"role": "system", "content": "b"}, {"role": "user", "content": "go"}],
        "tools": [{"type": "function", "name": "f", "parameters": schema, "strict": False}],
        "max_output_tokens": 99,
        "store": False,
    }
    codex = ec.replay(history, "responses", GPT, system="a", server="chatgpt")
    assert codex.params()["instructions"] == "a\n\nb"


def test_writing_messages_is_the_inverse_of_parsing_them():
    point = {"type": "input_text", "text": "s", "prompt_cache_breakpoint": {"mode": "explicit"}}
    refusal = {"type": "refusal", "refusal": "No."}
    items = [
        {"role": "developer", "content": [point]},
        {"type": "message", "role": "assistant", "content": [refusal]},
        *(THOUGHT, CUSTOM, OUTPUT | {"type": "custom_tool_call_output"}),
    ]
    history = ec.parse_messages(items, "responses", GPT)
    assert ec.write_messages(history, "responses") == items
    assert sent(history, "responses", GPT).messages == items
