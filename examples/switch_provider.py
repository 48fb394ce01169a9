"""Bedrock throttles in mid-loop, and Anthropic's API finishes it. Needs boto3 and anthropic.

The history belongs to neither API, so Claude's signed reasoning crosses over intact.
"""

import anthropic

import eventcodec as ec
from eventcodec.testing import FakeBedrock, HttpError

BEDROCK_MODEL = "us.anthropic.claude-opus-4-6-v1"
ANTHROPIC_MODEL = "claude-opus-4-6"
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}


def ask_bedrock(client, history):
    request = ec.replay(history, "converse", model=BEDROCK_MODEL)
    response = client.converse_stream(
        modelId=BEDROCK_MODEL,
        messages=request.messages,
        toolConfig={"tools": [{"toolSpec": {"name": "weather", "inputSchema": {"json": SCHEMA}}}]},
    )
    return ec.read_message(response, "converse", model=BEDROCK_MODEL)


def ask_anthropic(client, history):
    request = ec.replay(history, "anthropic", model=ANTHROPIC_MODEL)
    kinds = [block["type"] for block in request.messages[1]["content"]]
    print(f"Bedrock's reply goes to Anthropic as {kinds}, with {len(request.repairs)} repairs.")
    with client.messages.with_streaming_response.create(
        model=ANTHROPIC_MODEL,
        messages=request.messages,
        tools=[{"name": "weather", "input_schema": SCHEMA}],
        max_tokens=1024,
        stream=True,
    ) as response:
        return ec.read_message(response, "anthropic")


# One fake serves both APIs, and checks the signatures that it issued over either.
SCRIPT = [
    ec.Message.assistant(
        ec.Reasoning("I need the forecast."),
        ec.RedactedReasoning(b"c2VhbGVk"),
        ec.ToolCall("call_1", "weather", '{"city": "Oslo"}'),
    ),
    HttpError(429, "Too many requests"),
    "It is snowing in Oslo.",
]

with FakeBedrock(SCRIPT) as fake:
    bedrock = fake.boto3_client()
    direct = anthropic.DefaultHttpxClient(trust_env=False)  # No proxy may come between.
    claude = anthropic.Anthropic(base_url=fake.url, api_key="dummy", http_client=direct)

    history = [ec.Message.user("What is the weather in Oslo?")]
    while history[-1].role == "user":
        try:
            reply = ask_bedrock(bedrock, history)
        except bedrock.exceptions.ThrottlingException:
            print("Bedrock is throttling.")
            reply = ask_anthropic(claude, history)
        print(f"{reply.origin.api}: {reply.text or reply.tool_calls[0].name}")
        history.append(reply)
        if results := [ec.ToolResult(call.id, "snow") for call in reply.tool_calls]:
            history.append(ec.Message.user(*results))
