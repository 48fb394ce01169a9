"""What each vendor's SDK makes of a reply. An API joins the tests with one line in `JUDGES`."""

import json
from functools import cache
from typing import NamedTuple

import anthropic
import httpx
import httpx2
import openai
from botocore.exceptions import ClientError
from botocore.parsers import RestJSONParser
from google import genai

from tests import wire
from tests.apis.test_sdks import REQUEST, SERVICE, boto_events, sdk

SDK_ERRORS = (anthropic.APIStatusError, ClientError, openai.APIError, genai.errors.APIError)
LOOPBACK = "http://127.0.0.1"
HI = [{"role": "user", "content": "Hi"}]


class Reading(NamedTuple):
    text: str
    calls: list
    """The id, name and input of each call that the client would run."""
    counts: tuple
    """The tokens of fresh input, and of output."""
    turn: list
    """The messages that the client sends back."""


class Judge(NamedTuple):
    stream: object
    response: object


def claude_reading(message):
    blocks = message["content"]
    calls = [(b["id"], b["name"], b["input"]) for b in blocks if b["type"] == "tool_use"]
    return Reading(
        "".join(block["text"] for block in blocks if block["type"] == "text"),
        calls if message["stop_reason"] == "tool_use" else [],
        (message["usage"]["input_tokens"], message["usage"]["output_tokens"]),
        [{"role": "assistant", "content": blocks}],
    )


def claude_stream(body):
    with sdk(body).beta.messages.stream(**REQUEST) as stream:
        return claude_reading(stream.get_final_message().to_dict(mode="json", warnings=False))


def claude_response(body):
    message = sdk(body, "application/json").beta.messages.create(**REQUEST)
    return claude_reading(message.to_dict(mode="json", warnings=False))


def converse_reading(blocks, stop_reason, usage):
    uses = [block["toolUse"] for block in blocks if "toolUse" in block]
    calls = [
        (u["toolUseId"], u["name"], u["input"]) for u in uses if "server" not in u.get("type", "")
    ]
    texts = [text for b in blocks for text in b.get("citationsContent", {}).get("content", [b])]
    return Reading(
        "".join(text.get("text", "") for text in texts),
        calls if stop_reason == "tool_use" else [],
        (usage["inputTokens"], usage["outputTokens"]),
        [{"role": "assistant", "content": blocks}],
    )


def converse_events(events):
    """botocore has no accumulator. Like the frameworks', this one holds one block at a time."""
    blocks, start, deltas = [], {}, []
    members = {name: body for event in events for name, body in event.items()}
    assert next(iter(members)) == "messageStart"
    for event in events:
        name, body = next(iter(event.items()))
        if name.startswith("contentBlock"):
            assert body["contentBlockIndex"] == len(blocks)
        if name == "contentBlockStart":
            start = body["start"]
        elif name == "contentBlockDelta":
            deltas.append(body["delta"])
        elif name == "contentBlockStop":
            blocks.append(converse_block(start, deltas))
            start, deltas = {}, []
    stop_reason = members["messageStop"]["stopReason"]
    return converse_reading(blocks, stop_reason, members["metadata"]["usage"])


def converse_block(start, deltas):
    def joined(kind, member):
        return "".join(delta.get(kind, {}).get(member, "") for delta in deltas)

    if "toolUse" in start:
        value = json.loads(joined("toolUse", "input") or "{}")
        return {"toolUse": {**start["toolUse"], "input": value}}
    if "toolResult" in start:
        return {"toolResult": {**start["toolResult"], "content": deltas[0]["toolResult"]}}
    if "image" in start:
        return {"image": start["image"] | deltas[0]["image"]}
    if "redactedContent" in deltas[0].get("reasoningContent", {}):
        return deltas[0]
    if "reasoningContent" in deltas[0]:
        readable = {name: joined("reasoningContent", name) for name in ("text", "signature")}
        return {"reasoningContent": {"reasoningText": readable}}
    text = {"text": "".join(delta.get("text", "") for delta in deltas)}
    citations = [delta["citation"] for delta in deltas if "citation" in delta]
    return {"citationsContent": {"content": [text], "citations": citations}} if citations else text


def converse_stream(body):
    return converse_events(boto_events(body, "ConverseStream", "stream"))


def converse_response(body):
    http = {"body": body, "headers": {}, "status_code": 200}
    reply = RestJSONParser().parse(http, SERVICE.operation_model("Converse").output_shape)
    blocks = reply["output"]["message"]["content"]
    return converse_reading(blocks, reply["stopReason"], reply["usage"])


class Replies:
    """Answers each request with the last body that it was given. Clients are slow to make."""

    body = b""

    @classmethod
    def transport(cls, library):
        def respond(request):
            kind = "application/json" if cls.body.startswith(b"{") else "text/event-stream"
            return library.Response(200, content=cls.body, headers={"content-type": kind})

        return library.Client(transport=library.MockTransport(respond))


@cache
def clients():
    options = {"base_url": LOOPBACK, "httpx_client": Replies.transport(httpx)}
    return (
        openai.OpenAI(api_key="dummy", base_url=LOOPBACK, http_client=Replies.transport(httpx2)),
        genai.Client(api_key="dummy", vertexai=False, http_options=options),
    )


def openai_sdk(body):
    Replies.body = body
    return clients()[0]


def gemini_chat(body):
    Replies.body = body
    return clients()[1].chats.create(model="m")


def dumped(value):
    return value.to_dict(mode="json", warnings=False)


def responses_reading(response):
    usage, cached = response.usage, response.usage.input_tokens_details
    calls = [item for item in response.output if item.type == "function_call"]
    parts = [part for item in response.output if item.type == "message" for part in item.content]
    fresh = usage.input_tokens - cached.cached_tokens - cached.cache_write_tokens
    return Reading(
        "".join(part.refusal if part.type == "refusal" else part.text for part in parts),
        [
            (c.call_id, c.name, json.loads(c.arguments or "{}"))
            for c in calls
            if c.status == "completed"
        ],
        (fresh, usage.output_tokens),
        [dumped(item) for item in response.output],
    )


def responses_stream(body):
    with openai_sdk(body).responses.stream(model="m", input=HI) as stream:
        events = list(stream)
        assert [event.sequence_number for event in events] == list(range(len(events)))
        is_whole = events[-1].type != "response.incomplete"
        return responses_reading(stream.get_final_response() if is_whole else events[-1].response)


def responses_response(body):
    return responses_reading(openai_sdk(body).responses.create(model="m", input=HI))


def chat_reading(completion):
    choice, usage, counts = completion.choices[0], completion.usage, (0, 0)
    is_whole = choice.finish_reason in ("stop", "tool_calls")
    calls = [call for call in choice.message.tool_calls or () if is_whole]
    if usage is not None:
        cached = usage.prompt_tokens_details
        fresh = usage.prompt_tokens - cached.cached_tokens - cached.cache_write_tokens
        counts = (fresh, usage.completion_tokens)
    return Reading(
        (choice.message.content or "") + (choice.message.refusal or ""),
        [(c.id, c.function.name, json.loads(c.function.arguments or "{}")) for c in calls],
        counts,
        [dumped(choice.message)],
    )


def chat_stream(body):
    with openai_sdk(body).chat.completions.stream(model="m", messages=HI) as stream:
        try:
            return chat_reading(stream.get_final_completion())
        except (openai.LengthFinishReasonError, openai.ContentFilterFinishReasonError):
            return chat_reading(stream.current_completion_snapshot)


def chat_response(body):
    return chat_reading(openai_sdk(body).chat.completions.create(model="m", messages=HI))


def gemini_reading(chat, usage):
    """A chat sends back its curated history, which lacks any reply that it finds invalid."""
    _, *contents = chat.get_history(curated=True)
    parts = [part for content in contents for part in content.parts]
    calls = [part.function_call for part in parts if part.function_call]
    read = usage.prompt_token_count + (usage.tool_use_prompt_token_count or 0)
    output = usage.candidates_token_count + (usage.thoughts_token_count or 0)
    return Reading(
        "".join(part.text or "" for part in parts if not part.thought),
        [(call.id, call.name, call.args) for call in calls],
        (read - (usage.cached_content_token_count or 0), output),
        [content.model_dump(mode="json") for content in contents],
    )


def gemini_stream(body):
    chat = gemini_chat(body)
    *_, last = chat.send_message_stream("Hi")
    return gemini_reading(chat, last.usage_metadata)


def gemini_response(body):
    chat = gemini_chat(body)
    return gemini_reading(chat, chat.send_message("Hi").usage_metadata)


def invoke_stream(body):
    chunks = boto_events(body, "InvokeModelWithResponseStream", "body")
    events = [json.loads(chunk["chunk"]["bytes"]) for chunk in chunks]
    assert "amazon-bedrock-invocationMetrics" in events[-1]
    if "choices" in events[0]:
        return chat_stream(b"".join(b"data: %s\n\n" % json.dumps(e).encode() for e in events))
    return claude_stream(wire.sse(*events)) if "type" in events[0] else converse_events(events)


def invoke_response(body):
    if "choices" in json.loads(body):
        return chat_response(body)
    return (converse_response if "output" in json.loads(body) else claude_response)(body)


JUDGES = {
    "anthropic": Judge(claude_stream, claude_response),
    "converse": Judge(converse_stream, converse_response),
    "invoke": Judge(invoke_stream, invoke_response),
    "responses": Judge(responses_stream, responses_response),
    "chat": Judge(chat_stream, chat_response),
    "gemini": Judge(gemini_stream, gemini_response),
}
