"""What the fake adds to a scripted reply, and whether it knows that again in a later request."""

from base64 import b64decode, b64encode, urlsafe_b64encode

import pytest

from eventcodec import Media, Message, Native, Reasoning, RedactedReasoning, Text, ToolCall
from eventcodec.testing._apis.registry import find_api
from eventcodec.testing._fields import Rejection
from eventcodec.testing._ledger import Ledger
from eventcodec.testing._models import Model
from eventcodec.testing._signing import Signer
from tests.testing.bodies import assert_verdict
from tests.testing.test_server_rules import (
    ASK,
    CALL,
    OUTPUT,
    SAID,
    TOOL,
    Q,
    answer,
    call,
    calling,
    model,
    user,
)

CALLS = Message.assistant(Reasoning("Plan."), ToolCall("a", "f"), ToolCall("b", "g"))
ONE_CALL = Message.assistant(Reasoning("Plan."), ToolCall("a", "f"))
WORDS = Message.assistant(Reasoning("Plan."), "x")
OPENINGS = {
    "responses": {"input": "q"},
    "chat": {"messages": [Q]},
    "anthropic": {"messages": [Q]},
    "gemini": {"contents": [ASK]},
}


class Desk:
    def __init__(self):
        self.ledger, self.number = Ledger(), 0

    def issue(self, reply, api, model_id, server=None, **fields):
        self.number += 1
        fake, author, body = find_api(api), Model(model_id, server), OPENINGS[api] | fields
        signed = fake.sign(reply, Signer(author, body, self.number))
        finished = fake.identify(signed, model_id, self.number)
        self.ledger.record(fake.read_prompt(body, author), finished)
        return finished

    def verdict(self, api, model_id, server=None, **body):
        try:
            self.ledger.judge(find_api(api).read_prompt(body, Model(model_id, server)))
        except Rejection as rejection:
            return str(rejection)
        return None


@pytest.fixture
def desk():
    return Desk()


def item_id(owner):
    return owner.extra["responses"]["id"]


def test_responses_items_get_ids_and_keep_what_the_script_gave(desk):
    given = Reasoning("", "mine", {"responses": {"id": "rs_mine"}})
    reply = desk.issue(Message.assistant(given, "x", *ONE_CALL.content), "responses", "gpt-5")
    assert reply.content[0] == given and reply.content[2].signature
    ids = [item_id(owner) for owner in (reply, *reply.content)]
    assert [id.partition("_")[0] for id in ids] == ["resp", "rs", "msg", "rs", "fc"]
    assert len(set(ids)) == len(ids)


@pytest.mark.parametrize(
    ("server", "in_reasoning", "in_call", "fragment"),
    [
        ("openai", {}, {}, None),
        ("openai", {"id": None}, {"id": None}, None),
        ("openai", None, {"id": None}, None),
        ("openai", {"encrypted_content": None}, {}, None),
        ("openai", {"encrypted_content": None, "id": "rs_other"}, {}, "not found"),
        ("openai", {"encrypted_content": "forged"}, {}, "could not be decrypted"),
        ("openai", {"id": "rs_other"}, {}, "item_id did not match"),
        ("openai", {}, {"id": "fc_other"}, "without its required following item"),
        ("openai", None, {}, "without its required 'reasoning' item"),
        ("azure", {}, {}, "could not be verified"),
        ("xai", {}, {}, "Could not decrypt the provided encrypted_content"),
        ("mine", {}, {}, None),
    ],
)
def test_encrypted_reasoning_returns_with_its_ids(desk, server, in_reasoning, in_call, fragment):
    thought, made = desk.issue(ONE_CALL, "responses", "gpt-5").content
    reasoning = {"type": "reasoning", "summary": [], "id": item_id(thought)}
    reasoning["encrypted_content"] = thought.signature
    items = [] if in_reasoning is None else [reasoning | in_reasoning]
    items += [{**CALL, "id": item_id(made), **in_call}, OUTPUT]
    assert_verdict(desk.verdict("responses", "gpt-5", server, input=[Q, *items]), fragment)


def test_a_compaction_returns_only_to_its_issuer(desk):
    item = {"type": "compaction", "id": "cmp_1", "encrypted_content": "e"}
    desk.issue(Message.assistant(Native("responses", item)), "responses", "grok-4")
    assert desk.verdict("responses", "grok-4", input=[item, Q]) is None
    assert "could not be verified" in desk.verdict("responses", "gpt-5", input=[item, Q])


@pytest.mark.parametrize(
    ("store", "items", "fragment"),
    [
        (True, [OUTPUT], None),
        (False, [OUTPUT], "Previous response with id"),
        (True, [Q], "No tool output found"),
        (True, [OUTPUT, {**OUTPUT, "call_id": "z"}], "No tool call found"),
    ],
)
def test_a_stored_response_can_be_continued(desk, store, items, fragment):
    previous = item_id(desk.issue(ONE_CALL, "responses", "gpt-5", store=store))
    verdict = desk.verdict("responses", "gpt-5", input=items, previous_response_id=previous)
    assert_verdict(verdict, fragment)


@pytest.mark.parametrize(
    ("model_id", "reply", "fields", "signed"),
    [
        ("gemini-3-pro", CALLS, {}, [False, True, False]),
        ("gemini-3-pro", WORDS, {}, [False, False, True]),
        ("gemini-3-pro", Message.assistant(Text("x", signature="c2ln")), {}, [True]),
        ("gemini-3-pro", Message("assistant", "x", complete=False), {}, [False]),
        ("gemini-3-pro-image", Message.assistant(Media("image", "png", b"x")), {}, [True]),
        ("gemini-2.5-pro", WORDS, {}, [False, False]),
        ("gemini-2.5-pro", WORDS, {"tools": [{}]}, [False, True]),
        ("gemini-2.0-flash", CALLS, {"tools": [{}]}, [False] * 3),
    ],
)
def test_gemini_signs_the_parts_that_the_service_does(desk, model_id, reply, fields, signed):
    issued = desk.issue(reply, "gemini", model_id, **fields)
    assert [block.signature is not None for block in issued.content] == signed
    assert issued.text == reply.text and issued.extra["gemini"]["responseId"]


SKIP = "skip_thought_signature_validator"
OTHER_STAND_IN = b64encode(b"context_engineering_is_the_way_to_go").decode()


@pytest.mark.parametrize(
    ("server", "name", "respell", "fragment"),
    [
        ("google", "f", str, None),
        ("google", "f", lambda s: urlsafe_b64encode(b64decode(s)).decode(), None),
        ("google", "f", lambda s: b64encode(s.encode()).decode(), "Corrupted thought signature"),
        ("google", "g", str, "Corrupted thought signature"),
        ("vertex", "f", str, "Thought signature is not valid"),
        ("vertex", "f", lambda _: b64encode(SKIP.encode()).decode(), None),
        ("google", "f", lambda _: SKIP, None),
        ("google", "f", lambda _: OTHER_STAND_IN, None),
        ("vertex", "f", lambda _: OTHER_STAND_IN, "Thought signature is not valid"),
    ],
)
def test_a_thought_signature_returns_on_its_part_to_its_server(
    desk, server, name, respell, fragment
):
    desk.issue(Message.assistant(ToolCall("a", "f", signature="+/8=")), "gemini", "gemini-3-pro")
    contents = [ASK, model(call(name, respell("+/8="))), user(answer(name))]
    assert_verdict(desk.verdict("gemini", "gemini-3-flash", server, contents=contents), fragment)


def test_a_server_tools_part_is_signed_and_known_again(desk):
    part = Native("gemini", {"toolCall": {"id": "1"}})
    issued = desk.issue(Message.assistant(part), "gemini", "gemini-3-pro").content[0].data
    moved = {"text": "x", "thoughtSignature": issued["thoughtSignature"]}
    assert desk.verdict("gemini", "gemini-3-pro", contents=[ASK, model(issued), ASK]) is None
    assert "Corrupted" in desk.verdict("gemini", "gemini-3-pro", contents=[ASK, model(moved), ASK])


@pytest.mark.parametrize("api", ["gemini", "chat"])
@pytest.mark.parametrize(("server", "fragment"), [("google", None), ("vertex", "is not valid")])
def test_google_takes_its_signature_in_extra_content(desk, api, server, fragment):
    reply = calling()
    signature = desk.issue(ONE_CALL, api, "gemini-3-pro").tool_calls[0].signature
    reply["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": signature}}
    assert_verdict(
        desk.verdict("chat", "gemini-3-pro", server, messages=[Q, reply, TOOL]), fragment
    )


DETAILS = {"field": "reasoning_details"}


@pytest.mark.parametrize(
    ("model_id", "server", "thoughts"),
    [
        ("gpt-5", None, []),
        ("mine", "azure", []),
        ("deepseek-v4-pro", None, [(False, {"field": "reasoning_content"})]),
        ("claude-opus-5", None, [(False, {"field": "reasoning_content"})]),
        ("qwen3", "groq", [(False, {"field": "reasoning"})]),
        (
            "anthropic/claude-opus-5",
            "openrouter",
            [(True, {**DETAILS, "format": "anthropic-claude-v1"})],
        ),
        ("openai/gpt-5", "openrouter", [(True, {**DETAILS, "format": "openai-responses-v1"})]),
        ("qwen/qwen3", "openrouter", [(False, {**DETAILS, "format": "unknown"})]),
    ],
)
def test_chat_reasoning_takes_its_servers_form(desk, model_id, server, thoughts):
    reply = desk.issue(WORDS, "chat", model_id, server)
    assert [(bool(b.signature), b.extra.get("chat")) for b in reply.content[:-1]] == thoughts
    assert reply.text == "x" and reply.extra["chat"]["id"]


CLAUDE = "anthropic/claude-opus-5-5"


@pytest.mark.parametrize(
    "first", [("anthropic", "claude-opus-5-5"), ("chat", CLAUDE, "openrouter")]
)
@pytest.mark.parametrize(
    ("question", "text", "fragment"),
    [("q", "Plan.", None), ("q", "Edited.", "cannot be modified"), ("?", "Plan.", "is bound to")],
)
def test_claudes_signature_is_the_same_by_any_route(desk, first, question, text, fragment):
    signature = desk.issue(WORDS, *first).content[0].signature
    asked = {**Q, "content": question}
    detail = {"type": "reasoning.text", "text": text, "signature": signature}
    messages = [asked, {**SAID, "reasoning_details": [detail]}, Q]
    assert_verdict(desk.verdict("chat", CLAUDE, "openrouter", messages=messages), fragment)
    block = {"type": "thinking", "thinking": text, "signature": signature}
    messages[1] = {**SAID, "content": [block, {"type": "text", "text": "x"}]}
    assert_verdict(desk.verdict("anthropic", "claude-opus-5-5", messages=messages), fragment)
    messages[1] = {**SAID, "thinking_blocks": [block]}
    assert_verdict(desk.verdict("chat", CLAUDE, "litellm", messages=messages), fragment)


@pytest.mark.parametrize(
    ("order", "fragment"), [("ab", None), ("ba", "modified"), ("a", "modified")]
)
def test_chat_keeps_the_order_of_reasoning_but_not_its_place(desk, order, fragment):
    reply = Message.assistant(Reasoning("", "a"), "x", RedactedReasoning(b"b"), "y")
    desk.issue(reply, "anthropic", "claude-sonnet-4-5")
    details = [{"a": {"signature": "a"}, "b": {"data": "b"}}[name] for name in order]
    messages = [Q, {**SAID, "content": "xy", "reasoning_details": details}, Q]
    assert_verdict(desk.verdict("chat", "claude-sonnet-4-5", messages=messages), fragment)


@pytest.mark.parametrize(
    ("reader", "fragment"),
    [("openai/gpt-5", None), ("google/gemini-3-pro", "Corrupted"), (CLAUDE, "Invalid `data`")],
)
def test_a_routers_encrypted_entry_returns_only_to_its_vendor(desk, reader, fragment):
    signature = desk.issue(WORDS, "chat", "openai/gpt-5", "openrouter").content[0].signature
    reply = {**SAID, "reasoning_details": [{"type": "reasoning.encrypted", "data": signature}]}
    assert_verdict(desk.verdict("chat", reader, "openrouter", messages=[Q, reply, Q]), fragment)
