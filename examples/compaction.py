"""A chat outgrows its budget, and a summary makes room. Nothing is deleted. Needs boto3."""

import eventcodec as ec
from eventcodec.testing import FakeBedrock

MODEL = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"

# Tiny, to fill quickly. For a real model: ec.Budget.from_limits(200_000, 64_000)
BUDGET = ec.Budget(context=1_500, max_output=500)


def send(client, request):
    response = client.converse_stream(
        modelId=MODEL, messages=request.messages, inferenceConfig={"maxTokens": BUDGET.max_output}
    )
    return ec.read_message(response, "converse", model=MODEL)


with FakeBedrock() as fake, ec.Store(":memory:") as store:
    client = fake.boto3_client()
    for day in range(1, 8):
        store.append("trip", ec.Message.user(f"Plan day {day} of my trip."))

        if BUDGET.exceeded(history := store.load("trip")):
            plan = ec.plan_compaction(history, BUDGET)
            fake.queue("The user is planning a trip, and the first days are settled.")
            summary = send(client, plan.request("converse", model=MODEL))
            store.append("trip", plan.checkpoint(summary))
            print(f"A summary now stands for the first {plan.covers} entries.")

        history = store.load("trip")
        request = ec.replay(history, "converse", model=MODEL)
        print(f"Day {day}: {len(history)} entries stored, {len(request.messages)} sent.")
        fake.queue("Walk, eat, and see a museum. " * 25)
        store.append("trip", send(client, request))
