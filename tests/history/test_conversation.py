"""A `Conversation` gives what `replay` gives, and does only what is new."""

import copy
import gc
import json
import pickle
import random
import tracemalloc
from importlib import import_module

import pytest

import eventcodec as ec
from eventcodec._history import transcript
from tests.history.samples import sample
from tests.history.support import asst, call, result, user

CLAUDE = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
BINDS = "claude-opus-5-5"
TARGETS = [
    ("converse", CLAUDE),
    ("anthropic", BINDS),
    ("invoke", CLAUDE),
    ("responses", "gpt-5"),
    ("chat", "deepseek-v4-pro"),
    ("gemini", "gemini-3-pro"),
]
COMPACTION = ec.Native(
    "anthropic", {"type": "compaction", "content": "So far", "signature": "c2ln"}
)
OPTIONS = [
    {"system": "Be brief."},
    {"system": "Be kind."},
    {"tools": [ec.Tool("f")]},
    {"tools": [ec.Tool("f", schema={"default": 1})]},
    {"tools": [ec.Tool("f", schema={"default": True})]},
    {"tools": []},
    {"cache": True},
    {"cache": False},
    {"max_tokens": 9},
    {"has_tools": False},
]


def tool_round(number):
    id = f"call_{number}"
    reply = asst(ec.Reasoning("Hm " * 100, "c2ln"), call(id), usage=ec.Usage(number + 1, 1))
    return [reply, user(result(id, "word " * 200))]


def tool_loop(rounds):
    return [user("Go."), *[message for number in range(rounds) for message in tool_round(number)]]


def outcome(ask):
    try:
        request = ask()
    except ec.EventCodecError as error:
        return type(error)
    return request.json(), request.repairs, request.messages, request.json()


def further_entry(rng, length):
    return rng.choice(
        [
            ec.Checkpoint("So far", rng.randint(0, length)),
            ec.ResetReasoning(rng.randint(0, length)),
            ec.ResetMedia(rng.randint(0, length)),
            ec.Message.system("And be calm."),
            asst("First,", COMPACTION, api="anthropic"),
            asst("Counted.", usage=ec.Usage(50, 5)),
        ]
    )


@pytest.mark.parametrize("seeds", [range(start, start + 100) for start in range(0, 400, 100)])
def test_after_any_changes_a_request_and_a_size_equal_those_of_the_list(seeds):
    budget = ec.Budget(100_000, 1_000)
    for seed in seeds:
        rng = random.Random(seed)
        first, api, model, options = sample(seed)
        chat, entries = ec.Conversation(), []
        for entry in [*first, *sample(seed + 1000)[0]]:
            if type(entry) is ec.Checkpoint and entry.covers > len(entries):
                continue
            batch = [entry, further_entry(rng, len(entries))][: 1 + (rng.random() < 0.1)]
            chat.append(batch)
            entries += batch
            if rng.random() < 0.1:
                api, model = rng.choice([*TARGETS, sample(seed)[1:3]])
            if rng.random() < 0.1:
                options = options | rng.choice(OPTIONS)
            if rng.random() < 0.8:
                ours = outcome(lambda: chat.request(api, model, **options))  # noqa: B023
                assert ours == outcome(lambda: ec.replay(entries, api, model, **options))  # noqa: B023
                assert budget.size(chat) == budget.size(entries)


@pytest.mark.parametrize("options", [{}, {"cache": True}])
def test_a_long_history_gives_one_body_however_it_is_divided(options):
    entries = tool_loop(400)
    chat = ec.Conversation()
    for entry in entries:
        chat.append(entry)
        body = chat.request("converse", CLAUDE, **options).json()
    whole = ec.replay(entries, "converse", CLAUDE, **options)
    assert body == whole.json()
    assert json.loads(body)["messages"] == whole.messages


def test_an_earlier_request_stays_as_it_was():
    chat, requests = ec.Conversation(user("Go.")), []
    for number in range(30):
        requests.append((len(chat), chat.request("converse", CLAUDE)))
        chat.append(tool_round(number))
    for length, request in random.Random(1).sample(requests, len(requests)):
        assert request.json() == ec.replay(chat[:length], "converse", CLAUDE).json()


def test_editing_a_request_changes_that_request_alone():
    options = {"system": "Be brief.", "tools": [ec.Tool("f")], "max_tokens": 9}
    chat = ec.Conversation([user(""), *tool_loop(5)])
    request = chat.request("anthropic", BINDS, **options)
    body, repairs = request.json(), list(request.repairs)
    request.messages[1]["content"][1]["input"]["edited"] = True
    request.system[0]["text"] = "edited"
    request.settings["tools"][0]["input_schema"]["edited"] = True
    request.repairs.clear()
    assert request.json().count(b"edited") == 3
    again = chat.request("anthropic", BINDS, **options)
    assert (again.json(), again.repairs) == (body, repairs) and repairs


@pytest.mark.parametrize("description", ["Finds", "Half a pair: \ud83d"])
@pytest.mark.parametrize(("api", "model"), TARGETS)
def test_an_edit_to_an_option_between_requests_is_seen(api, model, description):
    tool = ec.Tool("f", description, {"default": 1})
    note = ec.Text("Be brief.", extra={"anthropic": {"note": 1}})
    chat = ec.Conversation(tool_loop(5))

    def check(tool):
        options = {"tools": [tool], "system": note, "cache": True}
        body = ec.replay(chat[:], api, model, **options).json()
        assert chat.request(api, model, **options).json() == body

    check(tool)
    tool.schema["default"] = 2
    check(tool)
    note.extra["anthropic"]["note"] = 2
    check(tool)
    twin = copy.deepcopy(tool)
    tool.schema["default"] = 2.0
    check(twin)


@pytest.fixture
def repaired(monkeypatch):
    """A list that gains an item for each message that goes to the rules."""
    seen, writer_of = [], transcript.writer_of
    monkeypatch.setattr(transcript, "writer_of", lambda each: seen.append(1) or writer_of(each))
    return seen


def test_a_further_request_repairs_and_writes_only_what_is_new(repaired, monkeypatch):
    chat = ec.Conversation(tool_loop(200))
    tools = [{"name": "f", "input_schema": {"type": "object"}}]
    first = chat.request("anthropic", BINDS, system="Hi", tools=tools, max_tokens=1, cache=True)
    first.json()
    chat.request("converse", CLAUDE).json()
    format, written = type(first._messages._sent.format), []
    write_turn = format.write_turn
    monkeypatch.setattr(format, "write_turn", lambda *all: written.append(1) or write_turn(*all))
    repaired.clear()
    chat.append(tool_round(200))
    chat.request("anthropic", BINDS, system="Hi", tools=tools, max_tokens=2, cache=True).json()
    assert len(repaired) == 2 and 2 <= len(written) <= 10


@pytest.mark.parametrize(
    ("api", "model"), [("responses", "gpt-5"), ("chat", "kimi-k2.5"), ("gemini", "gemini-3-pro")]
)
def test_finding_the_server_does_not_read_the_history_again(api, model, repaired, monkeypatch):
    chat, compared = ec.Conversation(tool_loop(200)), []
    chat.request(api, model).json()
    monkeypatch.setattr(
        import_module("eventcodec._history.replay"),
        "writer_of",
        lambda each: compared.append(1) or each,
    )
    repaired.clear()
    chat.append(tool_round(200))
    chat.request(api, model).json()
    assert (len(repaired), len(compared)) == (2, 1)


def test_what_a_checkpoint_covers_is_not_repaired_again(repaired):
    chat = ec.Conversation(tool_loop(200))
    chat.append([ec.Checkpoint("So far", len(chat)), user("And?")])
    chat.request("converse", CLAUDE)
    assert len(repaired) == 2


def test_a_budget_counts_only_what_is_new():
    texts = []
    budget = ec.Budget(100_000, 1_000, counter=lambda text: texts.append(text) or 1)
    chat = ec.Conversation([user("Hi"), asst("Hello")] * 100)
    before = budget.size(chat)
    texts.clear()
    chat.append(user("New"))
    assert not budget.exceeded(chat) and budget.size(chat) > before
    assert texts == ["New"]


@pytest.mark.parametrize("usage", [None, ec.Usage()])
def test_a_reply_with_no_count_does_not_make_a_budget_start_again(usage):
    texts = []
    budget = ec.Budget(100_000, 1_000, counter=lambda text: texts.append(text) or 1)
    chat = ec.Conversation([user("Old"), asst("Old")] * 100)
    budget.size(chat)
    texts.clear()
    found = ec.Native("anthropic", {"type": "web_search_tool_result", "content": []})
    chat.append([user("New"), asst(found, usage=usage)])
    size = budget.size(chat)
    assert "Old" not in texts and size == budget.size(chat[:])


def kept_by(work):
    gc.collect()
    tracemalloc.start()
    work()
    gc.collect()
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return kept


def test_it_keeps_little_more_than_the_body_for_each_of_four_targets():
    chat = ec.Conversation(tool_loop(500))
    size = len(ec.replay(chat[:], "converse", CLAUDE).json())
    assert size < kept_by(lambda: chat.request("converse", CLAUDE).json()) < 1.5 * size

    def many():
        for number in range(20):
            chat.request("converse", f"{CLAUDE}{number}").json()

    assert kept_by(many) < 4 * 1.5 * size


def test_a_request_that_fails_spoils_no_later_one():
    chat = ec.Conversation(tool_loop(3))
    chat.request("anthropic", BINDS)
    chat.append([asst(ec.Native("anthropic", {"type": "odd", "value": float("nan")})), user("Hm")])
    for _ in range(2):
        with pytest.raises(ec.ReplayError, match="entry 7"):
            chat.request("anthropic", BINDS)
    chat.append([ec.Checkpoint("So far", len(chat)), user("Go on.")])
    assert chat.request("anthropic", BINDS) == ec.replay(chat[:], "anthropic", BINDS)


@pytest.mark.parametrize(
    ("entries", "ids"),
    [
        ([], ""),
        ([asst(call("a"), call("b"))], "ab"),
        ([asst(call("a"), call("b")), user(result("b")), ec.ResetMedia()], "a"),
        ([asst(call("a")), user(result("a"))], ""),
        ([asst(call("a"), call("a")), user(result("a"))], "a"),
        ([asst(call("a")), asst(call("b"))], "ab"),
        ([asst(call("a")), asst(call("b"), usage=ec.Usage(1, 1))], "b"),
        ([asst(call("a")), user("Never mind."), asst("Fine.")], ""),
        ([asst(ec.ToolCall("a", "web_search", server=True))], ""),
        ([asst(call("a"), stop_reason="refusal")], ""),
    ],
)
def test_open_calls_are_the_latest_replys_that_have_no_result(entries, ids):
    assert [each.id for each in ec.Conversation([user("Go."), *entries]).open_calls] == list(ids)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("Hello", "an entry or a list"),
        ({"role": "user", "content": "Hello"}, "an entry or a list"),
        ([user("Fine."), None], "item 1 is None"),
        ([user("Fine."), ec.Checkpoint("So far", 3)], "past its own position"),
        (ec.Checkpoint("So far", 1, 2), "past its own position"),
    ],
)
def test_what_could_never_be_sent_is_not_appended(given, cause):
    chat = ec.Conversation(user("Go."))
    with pytest.raises(ec.ArgumentError, match=cause):
        chat.append(given)
    assert chat == [user("Go.")] and chat.request("converse", CLAUDE).repairs == []


def test_it_is_a_sequence_of_its_own():
    entries = tool_loop(2)
    chat = ec.Conversation(entries)
    entries.pop()
    chat[:].clear()
    assert (len(chat), chat[-1], list(reversed(chat))[-1]) == (5, tool_round(1)[1], entries[0])
    assert ec.loads(ec.dumps(chat)) == chat
    for twin in (copy.copy(chat), pickle.loads(pickle.dumps(chat))):
        assert twin == chat
        twin.append(user("More."))
        assert len(chat) == 5


def test_a_request_can_be_pickled():
    request = ec.Conversation(tool_loop(2)).request("converse", CLAUDE, system="Hi", max_tokens=9)
    assert pickle.loads(pickle.dumps(request)).json() == request.json()


@pytest.mark.parametrize(
    ("entries", "awaits"),
    [
        ([], False),
        ([ec.Message.system("Be brief.")], False),
        ([user("Go."), ec.ResetMedia(), ec.Message.system("Be brief.")], True),
        ([user("Go."), ec.Message.assistant("Done.")], False),
        ([user("Go."), ec.Message.assistant(ec.ToolCall("a", "ls"))], True),
        ([user("Go."), ec.Message("assistant", "So far", stop_reason="pause_turn")], True),
        ([user("Go."), ec.Message("assistant", ec.ToolCall("a", "ls"), complete=False)], False),
    ],
)
def test_it_is_the_models_turn_after_a_user_a_call_or_a_pause(entries, awaits):
    assert ec.Conversation(entries).awaits_reply is awaits
