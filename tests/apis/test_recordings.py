"""Recordings of Responses, Chat and Gemini, beside a plain reading of their JSON and their SDKs."""

import json
import re

import pytest

import eventcodec as ec
from benchmarks import workloads
from tests.corpus import ROOT, model_of, recordings, server_of, tags_of
from tests.streaming.samples import assert_survives_storage, chunked, events_of

APIS = ("responses", "chat", "gemini")


def replies(pattern):
    found = [each for api in APIS for each in recordings(pattern.format(api))]
    return [each for each in found if not re.search(r"\.(next|request)\.", each.id)]


def api_of(path):
    return next(part for part in path.relative_to(ROOT).parts if part in APIS)


def read(path, source=None):
    reader = ec.parse_response if "whole" in path.relative_to(ROOT).parts else ec.read_message
    body = path.read_bytes() if source is None else source
    return reader(body, api_of(path), model_of(path), server=server_of(path))


def fails(path):
    return any(tag == "error" or tag.startswith("blocked") for tag in tags_of(path))


def values_in(path):
    text = path.read_text("utf-8")
    if path.suffix == ".sse":
        return [json.loads(line[5:]) for line in text.splitlines() if line.startswith("data: {")]
    whole = json.loads(text)
    return whole if type(whole) is list else [whole]


def said_by_responses(events):
    done = {
        e["output_index"]: e["item"] for e in events if e.get("type") == "response.output_item.done"
    }
    items = [done[index] for index in sorted(done)] or events[-1]["output"]
    parts = [part for item in items if item["type"] == "message" for part in item["content"]]
    calls = [(i["name"], json.loads(i["arguments"])) for i in items if i["type"] == "function_call"]
    state = [item.get("encrypted_content") for item in items]
    return "".join(part.get("text") or part.get("refusal") or "" for part in parts), calls, state


def said_by_chat(events):
    choices = [choice for event in events for choice in event["choices"] if choice["index"] == 0]
    text, calls, state = "", {}, []
    is_whole = len(events) == 1
    for delta in (choice["message" if is_whole else "delta"] for choice in choices):
        content = delta.get("content") or delta.get("refusal") or ""
        text += content if type(content) is str else "".join(p.get("text", "") for p in content)
        for position, piece in enumerate(delta.get("tool_calls") or ()):
            call = calls.setdefault(
                piece.get("index", position), [piece["function"].get("name"), ""]
            )
            call[1] += piece["function"].get("arguments") or ""
        state += [d.get("data") or d.get("signature") for d in delta.get("reasoning_details") or ()]
        state.append(delta.get("thought_signature"))
    return (
        text,
        [(name, json.loads(arguments or "{}")) for name, arguments in calls.values()],
        state,
    )


def said_by_gemini(events):
    contents = [
        candidate.get("content", {})
        for event in events
        for candidate in event.get("candidates", ())
    ]
    parts = [part for content in contents for part in content.get("parts", ())]
    text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
    calls = [part["functionCall"] for part in parts if "functionCall" in part]
    whole = [
        (each["name"], each.get("args", {}))
        for each in calls
        if each.keys() <= {"name", "args", "id"} and each
    ]
    return text, whole, [part.get("thoughtSignature") for part in parts]


@pytest.mark.parametrize("path", replies("{}/*/*") + replies("whole/{}/*"))
def test_a_recording_keeps_its_text_calls_and_state_or_raises(path):
    if fails(path):
        with pytest.raises(ec.ServiceError) as caught:
            read(path)
        assert_survives_storage(caught.value.partial)
        return
    message = read(path)
    reader = {"responses": said_by_responses, "chat": said_by_chat, "gemini": said_by_gemini}
    text, calls, state = reader[api_of(path)](values_in(path))
    assert message.text == text
    ours = [(call.name, json.loads(call.arguments or "{}")) for call in message.tool_calls]
    others = {"partial-args", "custom-tool-call", "apply-patch-call", "local-shell-call"}
    assert ours == calls or (tags_of(path) & others and len(ours) == 1)
    assert all(call.runnable for call in message.tool_calls) == (
        "stop-unexpected-tool-call" not in tags_of(path)
    )
    stored = ec.dumps([message]).decode() + str([getattr(b, "data", "") for b in message.content])
    for value in filter(None, state):  # A scrubbed signature is no longer base64.
        assert value in stored or "scrubbed" in tags_of(path)
    assert message.origin.server == server_of(path)
    assert_survives_storage(message)


@pytest.mark.parametrize("path", replies("{}/*/*"))
def test_chunks_events_and_deltas_agree_on_a_recording(path):
    if fails(path):
        pytest.skip("it raises")
    body, api, message = path.read_bytes(), api_of(path), read(path)
    assert read(path, chunked(body, 61)) == read(path, events_of(body, api)) == message
    ends = {}
    for delta in ec.stream(body, api, model_of(path), server=server_of(path)):
        if type(delta) is ec.BlockEnd:
            ends[delta.index] = getattr(delta.block, "text", None)
    assert [ends[index] for index in sorted(ends)] == [
        getattr(b, "text", None) for b in message.content
    ]


@pytest.mark.parametrize("api", APIS)
def test_a_stored_reply_is_little_more_than_its_content(api):
    message = ec.read_message(getattr(workloads, f"{api}_frames")(5_000), api)
    members = [
        getattr(b, name, None) or ""
        for b in message.content
        for name in ("text", "arguments", "signature")
    ]
    assert len(ec.dumps([message])) <= 1.2 * len("".join(members).encode()) + 2048
