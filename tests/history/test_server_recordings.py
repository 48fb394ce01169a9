"""Requests over Responses, Chat Completions and Gemini, beside those that servers really judged."""

import json
import re

import pytest

import eventcodec as ec
from eventcodec._apis.gemini.parts import in_wire_spelling
from eventcodec.testing import check_request
from tests.corpus import model_of, recordings, server_of, tags_of
from tests.history.support import CLAUDE, GEMINI, GPT, answers, sent, user

KEYS = {"responses": "input", "chat": "messages", "gemini": "contents"}


def files(*patterns):
    return [path for api in KEYS for each in patterns for path in recordings(each.format(api))]


NEXT = files("{}/*/*.next.json", "whole/{}/*.next.json")


def target_of(path, body):
    api = next(part for part in reversed(path.parts) if part in KEYS)
    return api, body.get("model") or model_of(path), server_of(path)


def read_reply(path, api, model, server):
    stem = path.name.partition(".")[0]
    (source,) = [each for end in (".sse", ".json") if (each := path.with_name(stem + end)).exists()]
    read = ec.parse_response if path.parent.parent.name == "whole" else ec.read_message
    return read(source.read_bytes(), api, model, server=server)


def written_again(body, api, model, server):
    parsed = ec.parse_request(body, api, model, server=server, trust=True)
    request = ec.replay(parsed.history, api, model, server=server, **parsed.options)
    return parsed, request, json.loads(request.json(**parsed.rest))


ALIASES = {"max_completion_tokens": "max_tokens", "parametersJsonSchema": "parameters"}
BLANK = (None, "", " ", [], {})


def meaning(value, key=None):
    """Without blanks, statuses, and the choices that an API leaves in spelling one thing."""
    match value:
        case str() if key == "input":
            return meaning([{"role": "user", "content": value}])
        case str() if key == "thoughtSignature":
            return value.translate(str.maketrans("-_", "+/"))
        case str() if key == "type":
            return None if value == "message" else value.lower()
        case "any" if key == "tool_choice":
            return "required"
        case [{"type": "text" | "input_text" | "output_text"}, *_] if all(
            meaning(part).keys() <= {"type", "text"} for part in value
        ):
            return meaning("".join(part["text"] for part in value))
        case [{"parts": _}, *_]:
            return [(each.get("role"), part) for each in value for part in meaning(each["parts"])]
        case str():
            return value.replace("\n", "")
        case list():
            return [item for item in map(meaning, value) if item not in BLANK]
        case {"type": _, **rest} if ALIASES.get(key, key) == "parameters" and not meaning(rest):
            return None
        case dict():
            unsaid = {"status", "role" if key == "systemInstruction" else None}
            unsaid |= (
                {"reasoning"}
                if value.keys() & {"reasoning_content", "reasoning_details"}
                else set()
            )
            unsaid |= {"thought"} if value.get("thought") is False else set()
            members = {
                ALIASES.get(k, k): meaning(v, k) for k, v in value.items() if k not in unsaid
            }
            return {name: member for name, member in members.items() if member not in BLANK}
    return value


def assert_it_keeps_its_meaning(body, api, model, server):
    parsed, request, written = written_again(body, api, model, server)
    assert request.repairs == []
    assert check_request(written, api, model, server=server) is None
    body = in_wire_spelling(body) if api == "gemini" else body
    assert meaning(written | {"model": model}) == meaning(body | {"model": model})
    exact = ec.write_messages(parsed.history, api)
    assert meaning(exact) == meaning(body[KEYS[api]], KEYS[api])


@pytest.mark.parametrize("path", [*files("{}/*/*.request.json"), *NEXT])
def test_an_accepted_request_keeps_its_meaning_with_no_repair(path):
    body = json.loads(path.read_bytes())
    assert_it_keeps_its_meaning(body, *target_of(path, body))


@pytest.mark.parametrize("path", files("crossed/*-to-{}-*"))
def test_so_does_one_whose_history_came_from_elsewhere(path):
    case = json.loads(path.read_bytes())
    assert_it_keeps_its_meaning(case["request"], case["api"], case["model"], case["server"])


@pytest.mark.parametrize("path", recordings("crossed/*"))
def test_the_replies_behind_a_crossed_request_cross_without_their_state(path):
    case = json.loads(path.read_bytes())
    history = [user("go")]
    for origin in case["origins"]:
        read = ec.read_message if isinstance(origin["response"], str) else ec.parse_response
        body = origin["response"].encode() if read is ec.read_message else origin["response"]
        reply = read(body, origin["api"], origin["model"], server=origin["server"])
        history += [reply, answers(reply)]
    request = sent(history, case["api"], case["model"], server=case["server"])
    assert not [each for each in signatures_in(history) if each in request.json().decode()]


def signatures_in(history):
    return [b.signature for m in history for b in m.content if getattr(b, "signature", None)]


def facets(reply):
    """What a client could change in a reply. Recorders rewrite punctuation and spacing."""
    state = [b.data for b in reply.content if type(b) is ec.RedactedReasoning]
    members = [
        b.data if type(b) is ec.Native else b.extra.get("responses", {}) for b in reply.content
    ]
    return {
        "text": re.sub(r"\W", "", reply.text),
        "reasoning": re.sub(r"\W", "", reply.reasoning),
        "state": state + signatures_in([reply]),
        "calls": [(call.name, json.loads(call.arguments or "{}")) for call in reply.tool_calls],
        "call ids": [call.id for call in reply.tool_calls if not call.id.startswith("call_local_")],
        "item ids": [each["id"] for each in members if "id" in each],
        "phases": [each["phase"] for each in members if "phase" in each],
        "hosted work": [b.data.get("type") for b in reply.content if type(b) is ec.Native],
    }


# The recordings whose client dropped, added or changed each facet, by a part of their names.
CLIENT_EDITS = {
    "item ids": (
        "gpt-4-1-citations-web-search-call",
        "gpt-4-1-compaction",
        "gpt-4o-mini-parallel-tools-tool",
        "gpt-5-4-tool-search-call",
        "gpt-5-nano-encrypted",
        "grok-4-3-encrypted",
        "azure/gpt-5-mini-encrypted-with-tool",
        "deepseek/deepseek-v4-flash-reasoning-text",
        "responses/deepseek-deepseek-v4-flash-encrypted",
    ),
    "call ids": (
        "bedrock/gpt-5-6-luna",
        "chat/google-gemini-2-5-pro-preview-05-06",
        "google-gemini-3-flash-preview-signature-on-call-tool",
        "stop-unexpected-tool-call",
        "google/gemini-2-0-flash-tool",
        "google/gemini-2-5-flash-signature-on-call-thought",
        "google/gemini-2-5-pro-signature-on-call",
    ),
    "reasoning": (
        "azure/gpt-5-mini-encrypted-with-tool",
        "signature-on-call-thought",
        "vercel-gateway/gemini-3-pro-preview",
    ),
    "state": (
        "azure/gpt-5-mini-encrypted-with-tool",
        "chat/google-gemini-2-5-pro-preview-05-06",
        "gemini/vertex-gemini-2-5-flash-signature-on-call-parallel",  # It copied a signature.
        "openrouter/grok-4-1-fast",
        "responses/deepseek-deepseek-v4-flash-encrypted",
    ),
    "phases": ("copilot/gpt-5-3-codex", "responses/deepseek-deepseek-v4-flash-encrypted"),
    "text": ("groq-deepseek-r1-distill",),  # It cut the think tags out.
    "hosted work": ("gpt-5-4-tool-search-call",),
}


@pytest.mark.parametrize("path", NEXT)
def test_our_replay_of_a_reply_matches_the_one_that_was_accepted(path):
    body = json.loads(path.read_bytes())
    api, model, server = target_of(path, body)
    if "error" in tags_of(path):
        with pytest.raises(ec.ServiceError):
            read_reply(path, api, model, server)
        return
    reply = read_reply(path, api, model, server)
    request = sent([user("go"), reply, answers(reply)], api, model)
    ours, theirs = (
        facets(
            [each for each in ec.parse_messages(messages, api, model) if each.role == "assistant"][
                -1
            ]
        )
        for messages in (request.messages, body[KEYS[api]])
    )
    name = f"{path.parent.name}/{path.name}"
    edits = {facet for facet, parts in CLIENT_EDITS.items() if any(each in name for each in parts)}
    assert {facet for facet in ours if ours[facet] != theirs[facet]} <= edits
    expected = {"server-compaction"} if "compaction" in tags_of(path) else set()
    if "reasoning-id-only" in tags_of(path):
        expected = {"unsigned-reasoning", "item-id"}
    assert {repair.rule for repair in request.repairs} == expected


@pytest.mark.parametrize("path", files("{}/*/*.sse"))
def test_every_reply_can_go_to_every_api(path):
    api, model, server = target_of(path, {})
    try:
        reply = read_reply(path, api, model, server)
    except ec.StreamError as error:
        reply = error.partial
    history = [user("go"), *([reply, answers(reply)] if reply else [])]
    sent(history, api, model)
    for other, name in [
        ("converse", CLAUDE),
        ("responses", GPT),
        ("chat", GPT),
        ("gemini", GEMINI),
    ]:
        body = sent(history, other, name, server="mine").json().decode()
        is_claudes = other == "converse" and "claude" in model
        assert is_claudes or not [each for each in signatures_in(history) if each in body]


# These are mended by the diagnosed action or by no change to the history.
UNREPAIRED = ("context-length", "missing-state", "tool-use-failed")


@pytest.mark.parametrize("path", recordings("rejections/*/*.json"))
def test_a_rejected_request_is_repaired_or_else_diagnosed(path):
    case = json.loads(path.read_bytes())
    body = case["request"]
    if body is None or any(part in path.name for part in UNREPAIRED):
        assert ec.diagnose(case["body"]) is not None
    elif ec.diagnose(case["body"]).kind == "invalid_role":
        with pytest.raises(ec.ProtocolError, match="role"):
            written_again(body, *target_of(path, body))
    else:
        api, model, server = target_of(path, body)
        _, request, written = written_again(body, api, model, server)
        assert request.repairs and check_request(written, api, model, server=server) is None
