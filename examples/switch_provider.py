"""Bedrock throttles in mid-loop, and Anthropic's API finishes it. Needs boto3 and anthropic.

The history, the system prompt and the tools belong to neither API. So the photo, the PDF and
Claude's signed reasoning all cross over intact.
"""

import anthropic

import eventcodec as ec
from eventcodec.testing import FakeBedrock, HttpError

BEDROCK_MODEL = "us.anthropic.claude-opus-4-6-v1"
ANTHROPIC_MODEL = "claude-opus-4-6"
WEATHER = ec.Tool("weather", "Today's weather", {"properties": {"city": {"type": "string"}}})
OPTIONS = {"system": "Be brief.", "tools": [WEATHER], "max_tokens": 1024}


def ask_bedrock(client, history):
    request = ec.replay(history, "converse", BEDROCK_MODEL, **OPTIONS)
    return ec.read_message(client.converse_stream(**request.params()), "converse", BEDROCK_MODEL)


def ask_anthropic(client, history):
    request = ec.replay(history, "anthropic", ANTHROPIC_MODEL, **OPTIONS)
    print(f"The history goes to Anthropic with {len(request.repairs)} repairs.")
    return ec.read_message(client.messages.create(**request.params(), stream=True), "anthropic")


# One fake serves both APIs, and checks the signatures that it issued over either.
SCRIPT = [
    ec.Message.assistant(
        ec.Reasoning("The ticket says Oslo."),
        ec.RedactedReasoning(b"c2VhbGVk"),
        ec.ToolCall("call_1", "weather", '{"city": "Oslo"}'),
    ),
    HttpError(429, "Too many requests"),
    "It is snowing in Oslo, so take the coat.",
]
PHOTO = ec.Media.from_bytes(b"\x89PNG\r\n\x1a\n...")  # Or Path("coat.png").read_bytes().
TICKET = ec.Media.from_bytes(b"%PDF-1.7\n...", "ticket")

with FakeBedrock(SCRIPT) as fake:
    bedrock = fake.boto3_client()
    direct = anthropic.DefaultHttpxClient(trust_env=False)  # No proxy may come between.
    claude = anthropic.Anthropic(base_url=fake.url, api_key="dummy", http_client=direct)

    history = [ec.Message.user(PHOTO, TICKET, "Will I need this coat on my trip?")]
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
