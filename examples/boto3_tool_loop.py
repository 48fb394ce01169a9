"""A boto3 tool loop that is saved after every step. Needs boto3.

    python boto3_tool_loop.py chat.db

Each run takes one turn and exits, as if it had crashed. Run it again, and it carries on.
"""

import sys

import eventcodec as ec
from eventcodec.integrations.boto import accelerate
from eventcodec.testing import FakeBedrock

MODEL = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
TOOLS = {"tools": [{"toolSpec": {"name": "weather", "inputSchema": {"json": {"type": "object"}}}}]}
FORECASTS = {"Oslo": "-3 C", "Lisbon": "16 C"}


def take_turn(client, store):
    """Answer any open tool calls, ask the model, and store its reply."""
    history = store.load("chat-1")
    if not history:
        store.append("chat-1", ec.Message.user("Which is warmer, Oslo or Lisbon?"))
    elif calls := history[-1].tool_calls:
        results = [ec.ToolResult(call.id, FORECASTS[call.input["city"]]) for call in calls]
        store.append("chat-1", ec.Message.user(*results))
    elif history[-1].role == "assistant":
        return history[-1]

    history = store.load("chat-1")
    request = ec.replay(history, "converse", model=MODEL)
    response = client.converse_stream(modelId=MODEL, messages=request.messages, toolConfig=TOOLS)
    reply = ec.read_message(response, "converse", model=MODEL)
    store.append("chat-1", reply, expected_length=len(history))
    return reply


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
            earlier = ec.replay(history[:position], "converse", model=MODEL)
            client.converse(modelId=MODEL, messages=earlier.messages, toolConfig=TOOLS)


if len(sys.argv) != 2:
    sys.exit(__doc__)
with FakeBedrock(SCRIPT) as fake, ec.Store(sys.argv[1]) as store:
    client = accelerate(fake.boto3_client())
    catch_up(client, store.load("chat-1"))

    print(f"Starting with {store.length('chat-1')} stored messages.")
    reply = take_turn(client, store)
    for call in reply.tool_calls:
        print(f"The model calls {call.name}({call.input}). Run this again to carry on.")
    if not reply.tool_calls:
        print(reply.text)
