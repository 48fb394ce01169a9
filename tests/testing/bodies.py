"""Short ways to write request bodies, to send them, and to ask for the verdict on them."""

import json
from http.client import HTTPConnection

from eventcodec.testing import check_request

CLAUDE = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
NEW_CLAUDE = "eu.anthropic.claude-opus-5-5"
NOVA = "amazon.nova-lite-v1:0"
LLAMA = "us.meta.llama3-3-70b-instruct-v1:0"
MISTRAL = "mistral.mistral-large-2407-v1:0"
OPAQUE = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/llama"
CACHE = {"cachePoint": {"type": "default"}}
HOUR_CACHE = {"cachePoint": {"type": "default", "ttl": "1h"}}
IMAGE = {"image": {"format": "png", "source": {"bytes": "AP8="}}}
REDACTED = {"reasoningContent": {"redactedContent": "AP8="}}


def said(role):
    return lambda *blocks: {"role": role, "content": list(blocks)}


user, asst, system = said("user"), said("assistant"), said("system")


def call(id="a", name="f", input=None, **more):
    return {"toolUse": {"toolUseId": id, "name": name, "input": input or {}, **more}}


def result(id="a", content=({"text": "42"},), **more):
    return {"toolResult": {"toolUseId": id, "content": list(content), **more}}


def think(**signature):
    return {"reasoningContent": {"reasoningText": {"text": "x", **signature}}}


def document(name="report", format="pdf", source=None, cited=None):
    fields = {"name": name, "format": format, "source": source or {"bytes": "AP8="}}
    return {"document": fields if cited is None else {**fields, "citations": {"enabled": cited}}}


def verdict(api, model, messages, **fields):
    def spell(block):
        if not isinstance(block, str):
            return block
        return (
            {"text": block}
            if api == "converse" or model == NOVA
            else {"type": "text", "text": block}
        )

    messages = [{**m, "content": [spell(block) for block in m["content"]]} for m in messages]
    return check_request({"messages": messages, **fields}, api, model)


def connect(fake):
    return HTTPConnection(fake.url.removeprefix("http://"), timeout=10)


def post(fake, path, body):
    connection = connect(fake)
    connection.request("POST", path, body if isinstance(body, bytes) else json.dumps(body))
    response = connection.getresponse()
    status, content = response.status, json.loads(response.read())
    connection.close()
    return status, content


def places(value):
    children = value.items() if isinstance(value, dict) else enumerate(value)
    for key, child in children:
        yield value, key
        if isinstance(child, dict | list):
            yield from places(child)


def assert_verdict(actual, fragment):
    assert actual is None if fragment is None else fragment in (actual or "accepted")


Q, SIGNED = user("q"), think(signature="s")
USE = {"type": "tool_use", "id": "a", "name": "f", "input": {}}
ANSWER = {"type": "tool_result", "tool_use_id": "a"}
THINKING = {"type": "thinking", "thinking": "x", "signature": "s"}
