"""A reply goes to each API's real SDK, and what that sends back goes to the reply's issuer."""

import json

import pytest
from msgspec.structs import replace

import eventcodec as ec
from tests import wire
from tests.encoding.judges import JUDGES
from tests.encoding.support import APIS, KEY, each_api, encoded, reply, returned

CALL = ec.ToolCall("call_1", "f", '{"x":1}')
THOUGHT = ec.Reasoning("Let me\nsee.", "+/+/c2ln")
CLAUDES = (THOUGHT, ec.RedactedReasoning(b"c2VjcmV0"), "One\n\nmoment.", CALL)
GEMINI = ec.Origin("gemini", "gemini-3-pro-preview", "google", "vertex")
GPT = ec.Origin("responses", "gpt-5", "openai", "azure")
ROUTED = ec.Origin("chat", "anthropic/claude-sonnet-4.5", "anthropic", "openrouter")
DETAIL = {"field": "reasoning_details", "format": "anthropic-claude-v1"}


def item(block, id):
    return replace(block, extra={"responses": {"id": id}})


def claude(api, *content, model=wire.CLAUDE):
    return reply(*content, origin=ec.Origin(api, model, "anthropic"))


REPLIES = {
    "converse": claude("converse", *CLAUDES),
    "anthropic": claude("anthropic", *CLAUDES, model="claude-sonnet-4-5"),
    "invoke": claude("invoke", *CLAUDES),
    "interleaved": claude("converse", THOUGHT, "A", ec.Reasoning("hm", "bW9yZQ=="), "B", CALL),
    "stateless": claude("converse", "One\n\nmoment.", CALL),
    "responses": reply(
        item(THOUGHT, "rs_1"), item(ec.Text("Wait."), "msg_1"), item(CALL, "fc_1"), origin=GPT
    ),
    "item id alone": reply(item(ec.Text("Done."), "msg_1"), origin=GPT),
    "chat": reply(
        replace(THOUGHT, extra={"chat": DETAIL | {"index": 0}}),
        ec.RedactedReasoning(b"c2VjcmV0", {"chat": DETAIL | {"index": 1}}),
        "Wait.",
        CALL,
        origin=ROUTED,
    ),
    "unsigned": reply(
        ec.Reasoning("hm"), CALL, origin=ec.Origin("chat", "deepseek-chat", "deepseek", "deepseek")
    ),
    "signed call": reply(
        ec.ToolCall("call_local_1", "f", '{"x":1}', signature="+/+/Y2FsbA=="),
        ec.ToolCall("call_local_2", "f", '{"x":2}'),
        origin=GEMINI,
    ),
    "signed ending": reply("Done.", ec.Text("", signature="+/+/ZW5k"), origin=GEMINI),
}
STOP_REASONS = {"responses": "completed", "chat": "stop", "gemini": "STOP"}
ASKED = {
    "converse": ("messages", {"role": "user", "content": [{"text": "Hi"}]}),
    "responses": ("input", {"role": "user", "content": "Hi"}),
    "gemini": ("contents", {"role": "user", "parts": [{"text": "Hi"}]}),
}


def in_pieces(message):
    """The reply as its own API streams it, two characters at a time."""
    kinds = {ec.Text: ec.TextDelta, ec.Reasoning: ec.ReasoningDelta}
    deltas = []
    for index, block in enumerate(message.content):
        if type(block) in kinds:
            starts = range(0, len(block.text), 2)
            deltas.append(ec.BlockStart(index, replace(block, text="")))
            deltas += [kinds[type(block)](index, block.text[at : at + 2]) for at in starts]
        deltas.append(ec.BlockEnd(index, block))
    reason = STOP_REASONS.get(message.origin.api, "tool_use")
    return encoded(replace(message, stop_reason=reason), message.origin.api, deltas)[1]


def next_request(history, origin):
    results = [ec.ToolResult(call.id, "ok") for call in history[-1].tool_calls]
    history = [*history, ec.Message.user(*results or ["More"])]
    tools = [ec.Tool("f", "", {"type": "object"})]
    return ec.replay(history, origin.api, origin.model, server=origin.server, tools=tools)


def sent_reply(request):
    """Its messages, less a copy of reasoning for display, and with a text's pieces joined."""
    messages = json.loads(json.dumps(request.messages, default=bytes.hex))
    for message in messages:
        if "reasoning_details" in message:
            message.pop("reasoning_content", None)
        parts = message.get("parts", [])
        while len(parts) > 1 and parts[0].keys() == parts[1].keys() == {"text"}:
            parts[:2] = [{"text": parts[0]["text"] + parts[1]["text"]}]
    return messages


def test_the_replies_come_from_every_api():
    assert {message.origin.api for message in REPLIES.values()} == set(APIS)


@each_api
@pytest.mark.parametrize("is_streamed", [True, False], ids=["streamed", "whole"])
@pytest.mark.parametrize("name", REPLIES)
def test_a_reply_returns_to_its_issuer_with_no_repairs(name, is_streamed, api):
    origin = REPLIES[name].origin
    source = in_pieces(REPLIES[name])
    out = ec.transcode(source, origin.api, api, origin.model, server=origin.server, seal_key=KEY)
    reading = JUDGES[api].stream(b"".join(out))
    if not is_streamed:
        reading = JUDGES[api].response(ec.write_response(out.message, api, seal_key=KEY))
    key, question = ASKED.get(api, ("messages", {"role": "user", "content": "Hi"}))
    server = origin.server if api == origin.api else None
    body = {key: [question, *reading.turn]}
    asked = ec.parse_request(body, api, origin.model, server=server, seal_key=KEY, trust=True)

    request = next_request(asked.history, origin)
    assert list(request.repairs) == []
    direct = next_request([ec.Message.user("Hi"), out.message], origin)
    assert sent_reply(request) == sent_reply(direct)
    if origin.api != api and origin.vendor != "anthropic":
        assert asked.history[-1].origin == origin


def test_ids_made_up_for_a_client_are_never_sent_upstream():
    _, body = encoded(ec.Message("assistant", (ec.Reasoning("hm"), "Hi", CALL), GPT), "responses")
    turn = JUDGES["responses"].stream(body).turn
    assert [each["id"].partition("_")[0] for each in turn] == ["rs", "msg", "fc"]
    request = next_request([ec.Message.user("Hi"), returned(body, "responses", "gpt-5")], GPT)
    assert not any("id" in each for each in request.messages)
    with pytest.raises(ec.ProtocolError, match="send the whole item"):
        ec.parse_messages([{"type": "item_reference", "id": turn[1]["id"]}], "responses")


def test_a_chat_client_may_drop_the_text_of_reasoning_but_not_its_details():
    message = claude("converse", *CLAUDES)
    (turn,) = JUDGES["chat"].stream(encoded(message, "chat")[1]).turn
    assert turn["reasoning_content"] == THOUGHT.text

    def sent_without(name):
        return ec.parse_messages([{**turn, name: None}], "chat", wire.CLAUDE, seal_key=KEY)[0]

    assert sent_without("reasoning_content").content == message.content
    request = next_request(
        [ec.Message.user("Hi"), sent_without("reasoning_details")], message.origin
    )
    assert [repair.rule for repair in request.repairs] == ["unsigned-reasoning"]


@pytest.mark.parametrize("api", ["responses", "chat"])
def test_a_call_with_no_input_has_arguments_that_parse(api):
    _, body = encoded(reply(ec.ToolCall("a", "f")), api)
    assert returned(body, api).tool_calls[0].arguments == "{}"


@pytest.mark.parametrize("api", ["responses", "chat", "gemini"])
def test_a_servers_call_is_not_given_to_the_client_to_run(api):
    message = reply(ec.ToolCall("s", "search", "{}", False, True), "Hi")
    _, body = encoded(message, api)
    assert JUDGES[api].stream(body).calls == []
    assert returned(body, api).content == message.content


def test_chat_says_that_it_is_done_only_after_a_success():
    assert encoded(reply("Hi"), "chat")[1].endswith(b"data: [DONE]\n\n")
    assert b"[DONE]" not in encoded(replace(reply("Hi"), complete=False), "chat")[1]


def test_responses_has_each_event_of_an_item_and_of_a_failure():
    def names(message):
        lines = encoded(message, "responses")[1].decode().splitlines()
        return [line.split(" ")[1].removeprefix("response.") for line in lines[::3]]

    assert names(reply(THOUGHT, "Hi", CALL)) == [
        *("created", "in_progress", "output_item.added", "reasoning_summary_part.added"),
        *("reasoning_summary_text.delta", "reasoning_summary_text.done"),
        *("reasoning_summary_part.done", "output_item.done"),
        *("output_item.added", "content_part.added", "output_text.delta", "output_text.done"),
        *("content_part.done", "output_item.done", "output_item.added"),
        *("function_call_arguments.delta", "function_call_arguments.done", "output_item.done"),
        "completed",
    ]
    cut = reply(ec.ToolCall("a", "f", "{", False), stop="max_tokens")
    assert names(cut)[-2:] == ["function_call_arguments.delta", "incomplete"]
    assert names(replace(cut, complete=False))[-2:] == ["error", "failed"]
