"""A long tool loop through real boto3, against a service that checks every request."""

import pytest

import eventcodec as ec
from eventcodec.testing import FakeBedrock
from tests.history.support import BINDING, CLAUDE, NOVA, call, result, think, user

TOOLS = {"tools": [{"toolSpec": {"name": "lookup", "inputSchema": {"json": {"type": "object"}}}}]}
SUMMARISER = "us.anthropic.claude-haiku-4-5-20251001-v1:0"
BUDGET = ec.Budget(4_000, 1_000)


def ask(client, request, **fields):
    response = client.converse_stream(modelId=request.model, messages=request.messages, **fields)
    return ec.read_message(response["stream"], "converse", model=request.model)


def test_500_turns_with_restarts_compaction_and_changes_of_model(tmp_path):
    path = tmp_path / "chat.db"
    with ec.Store(path) as store:
        store.append("chat", [user("Work through the queue.")])
    with FakeBedrock() as fake:
        client = fake.boto3_client()
        for turn in range(500):
            model = (CLAUDE, BINDING, NOVA, BINDING, CLAUDE)[turn // 100]
            with ec.Store(path) as store:  # Nothing outlives a turn but the file.
                history = store.load("chat")
                while BUDGET.exceeded(history):
                    plan = ec.plan_compaction(history, BUDGET)
                    fake.queue(f"Done up to item {turn}.")
                    history.append(
                        plan.checkpoint(ask(client, plan.request("converse", SUMMARISER)))
                    )
                    store.append("chat", history[-1:])
                thoughts = [think(f"Item {turn} is next.")]
                if turn % 7 == 0 and model != NOVA:
                    thoughts.append(ec.RedactedReasoning(b"sealed %d" % turn))
                fake.queue(
                    ec.Message.assistant(*thoughts, call(f"call_{turn}", f'{{"item":{turn}}}'))
                )
                reply = ask(client, ec.replay(history, "converse", model), toolConfig=TOOLS)
                store.append("chat", [reply, user(result(f"call_{turn}", "row " * 200))])

    assert {request.rejection for request in fake.requests} == {None}
    with ec.Store(path) as store:
        history = store.load("chat")
    assert sum(type(entry) is ec.Checkpoint for entry in history) == len(fake.requests) - 500 > 20
    assert sum(bool(entry.reasoning) for entry in history if type(entry) is ec.Message) == 500
    signed = [request.model for request in fake.requests if "signature" in str(request.body)]
    assert signed.count(BINDING) > 150 and signed.count(CLAUDE) > 190 and NOVA not in signed


def test_a_changed_system_prompt_is_diagnosed_and_a_reset_gets_past_it():
    with FakeBedrock([ec.Message.assistant(think("x"), "y"), "fine"]) as fake:
        client = fake.boto3_client()
        history = [user("go")]
        first = ec.replay(history, "converse", BINDING)
        history += [ask(client, first, system=[{"text": "old"}]), user("more")]
        with pytest.raises(client.exceptions.ValidationException) as caught:
            ask(client, ec.replay(history, "converse", BINDING), system=[{"text": "new"}])
        assert "ResetReasoning" in ec.diagnose(caught.value).advice
        reset = ec.replay([*history, ec.ResetReasoning()], "converse", BINDING)
        assert ask(client, reset, system=[{"text": "new"}]).text == "fine"
