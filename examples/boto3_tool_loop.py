"""A boto3 tool loop that is saved after every step. Needs boto3.

    python boto3_tool_loop.py chat.db

Each run takes one turn and exits, as if it had crashed. Run it again, and it carries on.
"""

import sys

import eventcodec as ec
from eventcodec.testing import FakeBedrock

MODEL = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
TOOLS = [ec.Tool("weather", "Today's weather", {"properties": {"city": {"type": "string"}}})]
FORECASTS = {"Oslo": "-3 C", "Lisbon": "16 C"}


def take_turn(client, chat):
    """Answer any open tool calls, ask the model, and store its reply."""
    if not chat:
        chat.append(ec.Message.user("Which is warmer, Oslo or Lisbon?"))
    elif calls := chat.open_calls:
        results = [ec.ToolResult(call.id, FORECASTS[call.input["city"]]) for call in calls]
        chat.append(ec.Message.user(*results))
    elif chat[-1].role == "assistant":
        return chat[-1]

    with ec.send(client, chat.request("converse", MODEL, tools=TOOLS)) as reply:
        for _ in reply:  # The deltas, to show as they arrive.
            pass
    chat.append(reply.message)
    return reply.message


# The rest stands in for Bedrock. With real credentials, use boto3.client("bedrock-runtime").
SCRIPT = [
    ec.Message.assistant(
        ec.Reasoning("I need two forecasts."),
        ec.RedactedReasoning(b"\x00\xff\xfe"),
        ec.Text("I will start with Oslo."),
        ec.Reasoning("Lisbon can wait a turn."),
        ec.ToolCall("call_1", "weather", '{"city": "Oslo"}'),
    ),
    ec.Message.assistant(
        ec.Reasoning("Now Lisbon."), ec.ToolCall("call_2", "weather", '{"city": "Lisbon"}')
    ),
    ec.Message.assistant("Lisbon is warmer, by 19 degrees."),
]


def catch_up(client, history):
    """A new fake has issued no signatures, so let it play the earlier turns once more."""
    for position, message in enumerate(history):
        if message.role == "assistant":
            earlier = ec.replay(history[:position], "converse", MODEL, tools=TOOLS)
            client.converse(**earlier.params())


if len(sys.argv) != 2:
    sys.exit(__doc__)
with FakeBedrock(SCRIPT) as fake, ec.Store(sys.argv[1]) as store:
    client = fake.boto3_client()
    chat = store.open("chat-1")
    catch_up(client, chat)

    print(f"Starting with {len(chat)} stored messages.")
    reply = take_turn(client, chat)
    for call in reply.tool_calls:
        print(f"The model calls {call.name}({call.input}). Run this again to carry on.")
    if not reply.tool_calls:
        print(reply.text)
