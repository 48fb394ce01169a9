"""Requests over Chat Completions, in each server's spelling."""

import json
import re

import pytest

import eventcodec as ec
from tests.history.support import (
    GEMINI,
    GPT,
    PNG,
    PNG_URL,
    ROUTED_CLAUDE,
    answers,
    asst,
    call,
    from_chat,
    result,
    rules,
    sent,
    think,
    user,
)
from tests.openai_wire import call_piece

GO = user("go")
CALL = call_piece(0, "a", "lookup", "{}")
DEEPSEEK = "deepseek-v4-pro"
CLAUDES = {"format": "anthropic-claude-v1", "index": 0}


def to(model, *history, **options):
    return sent([GO, *history], "chat", model, **options)


def there_and_back(*deltas, model, server):
    reply = from_chat(*deltas, model=model, server=server)
    request = to(model, reply, answers(reply))
    assert request.repairs == []
    return request.messages[1]


def detail(kind, **members):
    return {"reasoning_details": [{"type": f"reasoning.{kind}", **members}]}


def test_mirrored_reasoning_goes_back_as_one_entry():
    deltas = [detail("text", text=text, **CLAUDES) | {"reasoning": text} for text in "ab"]
    deltas += [detail("text", signature="s", **CLAUDES), {"content": "y"}]
    assert there_and_back(*deltas, model=ROUTED_CLAUDE, server="openrouter") == {
        "role": "assistant",
        "content": "y",
        **detail("text", text="ab", signature="s", **CLAUDES),
    }


def test_entries_that_share_an_index_go_back_apart_and_in_order():
    members = {"format": "google-gemini-v1", "index": 0}
    deltas = [detail("text", text="a", **members), detail("encrypted", data="e", **members)]
    message = there_and_back(*deltas, CALL, model=f"google/{GEMINI}", server="openrouter")
    assert message["reasoning_details"] == [each["reasoning_details"][0] for each in deltas]


def test_thinking_blocks_go_back_merged():
    redacted = {"type": "redacted_thinking", "data": "r"}
    pieces = [
        {"thinking": "a"},
        {"signature": "s1"},
        redacted,
        {"thinking": "b"},
        {"signature": "s2"},
    ]
    deltas = [{"thinking_blocks": [{"type": "thinking", **piece}]} for piece in pieces]
    message = there_and_back(*deltas, CALL, model="claude-sonnet-4-5", server="litellm")
    assert message["thinking_blocks"] == [
        {"type": "thinking", "thinking": "a", "signature": "s1"},
        redacted,
        {"type": "thinking", "thinking": "b", "signature": "s2"},
    ]


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_a_plain_server_gets_its_reasoning_where_it_put_it(field):
    message = there_and_back({field: "x"}, {"content": "y"}, model="mine", server="mine")
    assert message == {"role": "assistant", "content": "y", field: "x"}


def test_mistral_gets_its_reasoning_as_content():
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "x"}]}
    deltas = [{"content": [thinking]}, {"content": "y"}]
    message = there_and_back(*deltas, model="magistral-medium-latest", server="mistral")
    assert message["content"] == [thinking, {"type": "text", "text": "y"}]


def test_bedrocks_tagged_reasoning_is_left_out():
    model = "openai.gpt-oss-120b-1:0"
    reply = from_chat(
        {"content": "<reasoning>a</reasoning>"}, {"content": "y"}, model=model, server="bedrock"
    )
    assert to(model, reply, GO).messages[1] == {"role": "assistant", "content": "y"}


def test_deepseek_gets_reasoning_in_every_reply_and_groq_in_none():
    reply = from_chat({"reasoning_content": "x"}, CALL, model=DEEPSEEK)
    history = [reply, answers(reply), asst("y"), GO]
    assert [each["reasoning_content"] for each in to(DEEPSEEK, *history).messages[1::2]] == [
        "x",
        " ",
    ]
    assert b"reasoning" not in to("openai/gpt-oss-120b", *history, server="groq").json()


def test_groq_gets_its_reasoning_back_only_for_a_model_that_reasons():
    reply = from_chat(
        {"reasoning": "x"}, {"content": "y"}, model="openai/gpt-oss-120b", server="groq"
    )
    assert to("openai/gpt-oss-120b", reply, GO).messages[1]["reasoning"] == "x"
    assert b"reasoning" not in to("llama-3.3-70b-versatile", reply, GO, server="groq").json()


def test_kimi_gets_reasoning_only_beside_calls():
    messages = to("kimi-k2.5", asst(call("a")), user(result("a")), asst("y"), GO).messages
    assert [each.get("reasoning_content") for each in messages[1::2]] == [" ", None]


def test_geminis_signature_stays_on_its_call_and_is_withheld_from_gpt():
    signed = {"google": {"thought_signature": "c2ln"}}
    first = call_piece(0, "a", "lookup", "{}", extra_content=signed)
    reply = from_chat(first, call_piece(1, "b", "lookup", "{}"), model=GEMINI, server="google")
    calls = to(GEMINI, reply, answers(reply)).messages[1]["tool_calls"]
    assert [each.get("extra_content") for each in calls] == [signed, None]
    assert b"extra_content" not in to(GPT, reply, answers(reply)).json()


def signed_by_gemini(**origin):
    signed = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
    return from_chat(
        {"content": "x", **signed}, call_piece(0, "a", "lookup", "{}", **signed), **origin
    )


@pytest.mark.parametrize(
    ("model", "server"),
    [("openai/gpt-oss-120b", "groq"), ("gemma2-9b-it", "groq"), ("qwen3", "ollama"), (GPT, None)],
)
def test_a_signature_of_unknown_origin_is_withheld_from_what_is_not_gemini(model, server):
    reply = signed_by_gemini(model=None)
    request = to(model, reply, answers(reply), server=server)
    assert b"c2ln" not in request.json()
    assert rules(request) == [("foreign-reasoning", 1)] * 2


@pytest.mark.parametrize(
    ("writer", "model", "server"),
    [(None, GEMINI, "google"), (None, "my-alias", "mine"), (GPT, GPT, "mine")],
)
def test_a_signature_goes_back_to_what_may_be_gemini(writer, model, server):
    reply = signed_by_gemini(model=writer, server=writer and server)
    assert to(model, reply, answers(reply), server=server).json().count(b"c2ln") == 2


def test_an_image_in_a_result_follows_the_last_tool_message():
    messages = to(GPT, asst(call("a"), call("b")), user(result("a", PNG), result("b"))).messages
    assert [each.get("tool_call_id") for each in messages[2:]] == ["a", "b", None]
    image = {"type": "image_url", "image_url": {"url": PNG_URL}}
    assert messages[-1] == {"role": "user", "content": [image]}


def test_cut_arguments_are_wrapped_in_an_object():
    reply = from_chat(call_piece(0, "a", "lookup", '{"p":"a'), finish="length")
    message = to("qwen3", reply, answers(reply), server="ollama").messages[1]
    assert json.loads(message["tool_calls"][0]["function"]["arguments"]) == {"raw_input": '{"p":"a'}
    assert "content" not in message


@pytest.mark.parametrize(
    ("model", "id", "pattern"),
    [
        ("kimi-k2-0905", "functions.ls:0", r"functions\.ls:0"),
        ("kimi-k2-0905", "toolu_1", r"functions\.ls:0"),
        ("mistral-large-latest", "functions.ls:0", "[a-zA-Z0-9]{9}"),
        (GPT, "x" * 41, r"\w{1,40}"),
    ],
)
def test_a_call_id_takes_the_form_that_the_model_needs(model, id, pattern):
    _, reply, answer = to(model, asst(call(id, name="ls")), user(result(id))).messages
    assert reply["tool_calls"][0]["id"] == answer["tool_call_id"]
    assert re.fullmatch(pattern, answer["tool_call_id"])


@pytest.mark.parametrize("model", ["qwen3-32b", "gemma3:27b"])
def test_a_template_gets_one_system_message_first(model):
    system = ec.Message.system
    history = [system("a"), system("b"), GO, asst("x"), system("c"), GO]
    messages = sent(history, "chat", model, server="vllm").messages
    assert messages[0] == {"role": "system", "content": "a\n\nb"}
    assert messages[3] == {"role": "user", "content": "c"}


@pytest.mark.parametrize(
    ("model", "server", "role"),
    [(GPT, None, "developer"), ("mine", "mine", "system"), ("o1-mini", None, "user")],
)
def test_the_developers_role_goes_only_where_it_is_known(model, server, role):
    history = ec.parse_messages([{"role": "developer", "content": "a"}], "chat", None)
    assert to(model, *history, GO, server=server).messages[1] == {"role": role, "content": "a"}


def test_a_reply_of_reasoning_alone_leaves_no_message():
    assert [each["role"] for each in to(GPT, asst(think("x")), GO).messages] == ["user", "user"]


def test_mistrals_template_gets_a_reply_between_results_and_the_user():
    history = [asst(call("a")), user(result("a"), "go")]
    roles = [each["role"] for each in to("Mixtral-8x7B", *history, server="vllm").messages]
    assert roles[2:] == ["tool", "assistant", "user"]
    assert len(to("mistral-large-latest", *history).messages) == 4


def test_an_empty_reply_with_a_name_is_left_out_where_turns_alternate():
    history = ec.parse_messages([{"role": "assistant", "content": "", "name": "n"}], "chat", None)
    assert ("empty-message", 1) in rules(to("sonar", *history, GO, server="perplexity"))


def test_a_reply_that_is_marked_as_a_prefix_stays_last():
    prefix = {"role": "assistant", "content": "Once", "prefix": True}
    history = ec.parse_messages([prefix], "chat", None)
    assert to("mistral-large-latest", *history).messages[-1] == prefix


def test_a_free_text_call_is_a_function_elsewhere():
    custom = {"id": "a", "type": "custom", "custom": {"name": "sh", "input": "ls"}}
    reply = from_chat({"tool_calls": [{"index": 0, **custom}]})
    assert to(GPT, reply, answers(reply)).messages[1]["tool_calls"] == [custom]
    function = {"name": "sh", "arguments": '{"input":"ls"}'}
    assert to("grok-4", reply, answers(reply)).messages[1]["tool_calls"] == [
        {"id": "a", "type": "function", "function": function}
    ]


def test_claude_behind_a_gateway_gets_cache_points():
    request = to(ROUTED_CLAUDE, asst(call("a")), user(result("a")), system="s", cache=True)
    assert ["cache_control" in str(each) for each in request.messages] == [True, True, False, True]


@pytest.mark.parametrize(
    ("model", "limit"), [("gpt-4.1", "max_completion_tokens"), (DEEPSEEK, "max_tokens")]
)
def test_the_whole_request(model, limit):
    tool = ec.Tool("f")
    request = to(model, system="s", tools=[tool], tool_choice=tool, max_tokens=9, stop="END")
    function = {"name": "f", "parameters": {"type": "object", "properties": {}}}
    assert request.params() == {
        "model": model,
        "messages": [{"role": "system", "content": "s"}, {"role": "user", "content": "go"}],
        "tools": [{"type": "function", "function": function}],
        "tool_choice": {"type": "function", "function": {"name": "f"}},
        limit: 9,
        "stop": ["END"],
    }


def test_annotations_are_written_back_but_never_sent():
    cited = [{"type": "url_citation", "url_citation": {"url": "https://example.com"}}]
    message = {"role": "assistant", "content": "x"}
    history = ec.parse_messages([message | {"annotations": cited}], "chat", GPT)
    assert ec.write_messages(history, "chat") == [message | {"annotations": cited}]
    assert to(GPT, *history).messages[1] == message


def test_what_the_sdks_helpers_parsed_is_not_sent_back():
    function = {"name": "lookup", "arguments": '{"q": 1}'}
    plain = {"id": "a", "type": "function", "function": function}
    helped = plain | {"function": function | {"parsed_arguments": {"q": 1}}}
    reply = {"role": "assistant", "content": '{"k": 2}', "tool_calls": [plain]}
    with_additions = reply | {"parsed": {"k": 2}, "tool_calls": [helped]}
    assert ec.parse_messages([with_additions], "chat", GPT) == ec.parse_messages(
        [reply], "chat", GPT
    )
