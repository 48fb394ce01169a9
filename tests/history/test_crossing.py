"""One history on every API. Content crosses, and opaque state reaches only its issuer."""

import json
from base64 import b64encode

import pytest

import eventcodec as ec
from eventcodec.testing import check_request
from tests import gemini_wire, wire
from tests.history.support import (
    CLAUDE,
    GEMINI,
    GPT,
    PNG,
    ROUTED_CLAUDE,
    answers,
    assert_valid,
    asst,
    call,
    from_chat,
    from_gemini,
    from_responses,
    result,
    rules,
    sent,
    user,
)
from tests.openai_wire import call_item, call_piece, message_item, reasoning_item

GO = user("go")
IMAGE = {"inlineData": {"mimeType": "image/png", "data": "iVBORw=="}, "thoughtSignature": "c2ln"}


def claude_reply(state, model, server):
    blocks = wire.thinking(0, "hm", state), wire.text(1, "words"), wire.call(2, "a", '{"q":1}')
    return ec.read_message(wire.converse(*blocks), "converse", model)


def responses_reply(state, model, server):
    ids = [f"{prefix}_{state}" for prefix in ("rs", "msg", "fc")]
    items = reasoning_item(state, id=ids[0]), message_item("words", id=ids[1])
    return from_responses(*items, call_item("a", '{"q":1}', id=ids[2]), model=model, server=server)


def chat_reply(state, model, server):
    first, id, members = {}, "a", {}
    if server in ("google", "vertex"):
        members = {"extra_content": {"google": {"thought_signature": state}}}
    elif server == "litellm":
        id = f"a__thought__{state}"
        members = {"provider_specific_fields": {"thought_signature": state}}
    elif server == "openrouter":
        detail = {"type": "reasoning.text", "text": "hm", "signature": state, "index": 0}
        first = {"reasoning_details": [detail]}
    else:
        first = {"reasoning_content": state}
    calling = call_piece(0, id, "lookup", '{"q":1}', **members)
    return from_chat(first, {"content": "words"}, calling, model=model, server=server)


def gemini_reply(state, model, server):
    calling = gemini_wire.call("lookup", {"q": 1}, state)
    return from_gemini({"text": "words"}, calling, model=model, server=server)


REPLIES = {
    "converse": claude_reply,
    "responses": responses_reply,
    "chat": chat_reply,
    "gemini": gemini_reply,
}
# Each issuer, with the routes that reach it.
ISSUERS = {
    "claude": [("converse", CLAUDE, None), ("chat", ROUTED_CLAUDE, "openrouter")],
    "google": [("gemini", GEMINI, "google"), ("chat", GEMINI, "google")],
    "vertex": [("gemini", GEMINI, "vertex"), ("chat", f"google/{GEMINI}", "vertex")],
    "openai": [("responses", GPT, "openai")],
    "azure": [("responses", GPT, "azure")],
    "xai": [("responses", "grok-4", "xai")],
    "routed gpt": [("responses", f"openai/{GPT}", "openrouter")],
    "routed gemini": [("chat", f"google/{GEMINI}", "openrouter")],
    "proxied gemini": [("chat", f"gemini/{GEMINI}", "litellm")],
    "deepseek": [("chat", "deepseek-v4-pro", "deepseek")],
}
ROUTES = [(issuer, *route) for issuer, routes in ISSUERS.items() for route in routes]
READERS = [
    *ROUTES,
    ("claude", "anthropic", "claude-sonnet-4-5", None),
    ("claude", "chat", "claude-sonnet-4-5", "litellm"),
    (None, "chat", "claude-sonnet-4-5", "databricks"),
    (None, "chat", GPT, "openai"),
    (None, "chat", "mine", "mine"),
    (None, "responses", "mine", "mine"),
    (None, "converse", "us.openai.gpt-5.6", None),
]
STATES = [b64encode(b"state %3d" % number).decode() for number in range(len(ROUTES))]
each_reader = pytest.mark.parametrize(("issuer", "api", "model", "server"), READERS)


@pytest.fixture(scope="module")
def tour():
    """A round of a tool loop on each route in turn."""
    history = [user("go", PNG)]
    for state, (_, api, model, server) in zip(STATES, ROUTES, strict=True):
        reply = REPLIES[api](state, model, server)
        history += [reply, answers(reply, "found")]
    return history


@each_reader
def test_each_model_gets_all_the_content_and_only_its_own_state(tour, issuer, api, model, server):
    request = sent(tour, api, model, server=server)
    body = request.json().decode()
    own = [state for state, route in zip(STATES, ROUTES, strict=True) if route[0] == issuer]
    assert [state for state in STATES if state in body] == own
    history = ec.parse_messages(request.messages, api, model)
    replies = [each for each in history if each.role == "assistant"]
    assert [(each.text, each.tool_calls[0].input) for each in replies] == [
        ("words", {"q": 1})
    ] * len(ROUTES)
    assert body.count("found") == len(ROUTES) and ("iVBORw" in body or server == "deepseek")


@each_reader
def test_a_reset_withholds_all_state(tour, issuer, api, model, server):
    body = sent([*tour, ec.ResetReasoning()], api, model, server=server).json().decode()
    assert [state for state in STATES if state in body] == []


@each_reader
def test_calls_that_become_text_take_no_state_along(tour, issuer, api, model, server):
    body = sent(tour, api, model, server=server, has_tools=False).json().decode()
    foreign = [state for state, route in zip(STATES, ROUTES, strict=True) if route[0] != issuer]
    assert [state for state in foreign if state in body] == []


@pytest.mark.parametrize(
    ("route", "apis"),
    [
        (ISSUERS["claude"][1], {"converse", "anthropic", "chat"}),
        (ISSUERS["google"][0], {"gemini", "chat"}),
        (ISSUERS["openai"][0], {"responses"}),
        (ISSUERS["routed gemini"][0], {"chat"}),
    ],
)
@pytest.mark.parametrize("api", ["converse", "anthropic", "responses", "chat", "gemini"])
def test_a_signature_is_written_only_for_an_api_that_leads_to_its_issuer(route, apis, api):
    history = [REPLIES[route[0]]("c2ln", *route[1:])]
    if api in apis:
        assert "c2ln" in str(ec.write_messages(history, api))
    else:
        with pytest.raises(ec.ReplayError, match="signature"):
            ec.write_messages(history, api)


def test_state_from_an_unknown_server_goes_only_to_the_same_model():
    history = [GO, responses_reply("c2ln", f"openai/{GPT}", None), user(result("a"))]
    assert b"c2ln" in sent(history, "responses", f"openai/{GPT}", server="openrouter").json()
    assert b"c2ln" not in sent(history, "responses", GPT).json()


def test_the_server_is_the_models_latest_or_else_its_vendors():
    history = [GO, from_chat({"content": "x"}, server="azure"), GO]
    assert [sent(history, api, GPT).server for api in ("chat", "responses")] == ["azure", "openai"]
    assert sent(history, "chat", "gpt-4.1").server == "openai"


def test_chat_has_a_place_for_one_of_geminis_signatures_on_text():
    reply = from_gemini(*[{"text": "x", "thoughtSignature": each} for each in ("czE=", "czI=")])
    request = sent([GO, reply, GO], "chat", GEMINI)
    assert b"czI=" in request.json() and rules(request) == [("foreign-reasoning", 1)]


@pytest.mark.parametrize(
    ("api", "model", "server"),
    [
        ("converse", CLAUDE, None),
        ("anthropic", "claude-opus-5", None),
        ("responses", GPT, None),
        ("chat", GPT, None),
        ("gemini", "gemini-3-pro-image", "vertex"),
    ],
)
def test_an_image_that_gemini_made_follows_its_reply(api, model, server):
    reply = from_gemini(IMAGE, gemini_wire.call("lookup"))
    request = sent([GO, reply, answers(reply)], api, model, server=server)
    history = ec.parse_messages(request.messages, api, model)
    assert (history[-1].role, history[-1].content[-1]) == ("user", PNG)
    assert ("moved-media", 1) in rules(request) and b"c2ln" not in request.json()


def test_such_an_image_is_withheld_from_a_blind_model_and_after_a_reset():
    history = [GO, from_gemini({"text": "Here"}, IMAGE), GO]
    assert len(sent(history, "chat", "deepseek-v4-pro").messages) == 3
    for api, model in (("chat", GPT), ("gemini", GEMINI)):
        assert b"iVBORw" not in sent([*history, ec.ResetMedia()], api, model).json()


def test_a_signed_image_loses_its_signature_in_a_result():
    image = from_gemini(IMAGE).content[0]
    request = sent(
        [GO, asst(call("a")), user(result("a", image))], "gemini", GEMINI, server="vertex"
    )
    assert b"iVBORw" in request.json() and b"c2ln" not in request.json()


# Long conversations


@each_reader
def test_any_model_can_summarise_and_go_on(tour, issuer, api, model, server):
    history, budget = [*tour, asst("done"), GO], ec.Budget(4_000, 1_000)
    plan = ec.plan_compaction(history, budget)
    request = plan.request(api, model, server=server)
    assert_valid(request, has_tools=False)
    assert b"Summarise" in request.json() and b"found" in request.json()
    after = sent([*history, plan.checkpoint("so far")], api, model, server=server)
    assert b"so far" in after.json() and b"iVBORw" not in after.json()


def test_a_summariser_that_gets_no_reasoning_gets_no_ids():
    reply = from_responses(reasoning_item("e" * 40_000), message_item("x"))
    history = [reply, GO, asst("y"), GO]
    plan = ec.plan_compaction(history, ec.Budget(4_000, 1_000))
    assert plan.shortened == [0] and b"msg_1" not in plan.request("responses", GPT).json()


def test_a_summariser_gets_no_signature_as_text():
    code = {"executableCode": {"code": "x" * 40_000}, "thoughtSignature": "c2ln"}
    plan = ec.plan_compaction([from_gemini(code), GO, asst("y"), GO], ec.Budget(4_000, 1_000))
    assert plan.shortened == [0] and b"c2ln" not in plan.request("chat", GPT).json()


@pytest.mark.parametrize("order", [1, -1])
def test_a_budget_and_a_plan_start_at_responses_own_compaction(order):
    compaction = {"id": "cmp_1", "type": "compaction", "encrypted_content": "summary"}
    reply = from_responses(*[message_item("word " * 800), compaction][::order])
    history, budget = [user("old " * 40_000), reply, GO], ec.Budget(8_000, 1_000)
    assert 1_000 < budget.size(history) < 1_200
    assert budget.size([*history, ec.ResetReasoning()]) != budget.size(history)
    history += [from_responses(message_item("y", id="msg_2")), GO]
    body = ec.plan_compaction(history, budget).request("responses", GPT).json()
    assert b"cmp_1" in body and b"word" in body and b"old " not in body


# Ways out of a rejection


@pytest.mark.parametrize(
    ("route", "rejection"),
    [
        (ISSUERS["openai"][0], "The encrypted content for item rs_1 could not be verified."),
        (ISSUERS["openai"][0], "was provided without its required 'reasoning' item: 'rs_1'."),
        (ISSUERS["openai"][0], "Items are not persisted when `store` is set to false."),
        (ISSUERS["xai"][0], "Could not decrypt the provided encrypted_content."),
        (ISSUERS["google"][0], "Corrupted thought signature."),
        (ISSUERS["vertex"][1], "Thought signature is not valid."),
        (ISSUERS["claude"][1], "Invalid `signature` in `thinking` block"),
        (("chat", "mine", "mine"), "property 'reasoning_content' is unsupported"),
    ],
)
def test_a_rejection_of_state_ends_with_the_diagnosed_reset(route, rejection):
    api, model, server = route
    history = [GO, REPLIES[api]("c2ln", model, server), user(result("a"))]
    assert b"c2ln" in ec.replay(history, api, model).json()
    assert ec.diagnose(rejection).action == "reset_reasoning"
    assert b"c2ln" not in sent([*history, ec.ResetReasoning()], api, model).json()


def test_unsigned_parts_stop_being_rejected_after_the_diagnosed_reset():
    model = "gemini-3-pro-image"
    history = [GO, from_gemini({"toolCall": {"id": "t"}}, IMAGE, model=model), GO]
    body = json.loads(ec.replay(history, "gemini", model).json())
    assert ec.diagnose(check_request(body, "gemini", model)).action == "reset_reasoning"
    assert b"iVBORw" in sent([*history, ec.ResetReasoning()], "gemini", model).json()


@each_reader
def test_a_media_reset_leaves_no_media(issuer, api, model, server):
    history = [user(PNG), asst(call("a")), user(result("a", PNG)), ec.ResetMedia()]
    body = sent(history, api, model, server=server).json()
    assert body.count(b"(image omitted)") == 2 and b"iVBORw" not in body
