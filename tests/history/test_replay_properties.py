"""Over generated histories: requests are valid, settled, and stable as the history grows."""

from hypothesis import given, settings
from hypothesis import strategies as st

import eventcodec as ec
from tests.history.support import BINDING, CLAUDE, GROK, LLAMA, MISTRAL, NOVA, assert_valid, user
from tests.history.test_replay_from_wire import boto_body

MODELS = [CLAUDE, BINDING, "us.anthropic.claude-opus-4-8", LLAMA, MISTRAL, NOVA, GROK]
TARGETS = [("converse", model) for model in MODELS] + [
    ("anthropic", model) for model in ("claude-sonnet-4-5", "claude-opus-5-6", "kimi-k2")
]

one_of, pick = st.one_of, st.sampled_from
words = pick(["x", "y z", "tail ", "", " ", "\n", "é\ud83d"])
ids = pick(["a", "b", "fn.ls:0", "", "x" * 70, "abcdefghi"])
marks = pick(
    [
        {},
        {},
        {},
        {"anthropic": {"cache_control": {"type": "ephemeral"}}},
        {"converse": {"novel": 1}},
    ]
)
citations = pick([(), (), (), (ec.Citation("char", "q", "t", None, 0, 0, 1),)])
texts = st.builds(ec.Text, words, citations, marks)
media = pick(
    [
        ec.Media("image", "png", b"\x89PNG"),
        ec.Media("image", reference="https://example.com/a.png"),
        ec.Media("document", "pdf", b"%PDF", "report"),
        ec.Media("document", "txt", name="a.txt", text="notes"),
        ec.Media("document", "txt", b"cited", "b", citable=True),
        ec.Media("image", "image/jpeg", b"\x89PNG"),
        ec.Media("video", "mp4", b"mp4"),
        ec.Media("audio", "mp3", b"mp3"),
        ec.Media("document", "pdf", name="stored", reference="s3://bucket/a.pdf"),
    ]
)
values = st.builds(ec.Json, pick([{"a": 1}, [1], {"": 1}, "s", {"k": "\udc00"}]))
natives = pick(
    [
        ec.Native("converse", {"cachePoint": {"type": "default"}}),
        ec.Native("converse", {"cachePoint": {"type": "default", "ttl": "1h"}}),
        ec.Native("converse", {"future": {"k": 1}}),
        ec.Native("converse", {"guardContent": {"text": {"text": "guarded"}}}),
    ]
)
reasoning = one_of(
    st.builds(ec.Reasoning, words, pick(["s", "s", "s", "", None]), marks),
    st.builds(ec.RedactedReasoning, pick([b"RXhh", b"\xff", b""])),
)
calls = st.builds(
    ec.ToolCall,
    ids,
    pick(["lookup", "web.open", ""]),
    pick(["", '{"q":1}', '{"q":', "[1]", '{"":1}', '{"q":"\\ud83d"}']),
    extra=marks,
)
results = st.builds(
    ec.ToolResult, ids, st.lists(texts | media | values, max_size=2), st.booleans(), marks
)
anything = one_of(texts, media, values, natives, reasoning, calls, results)


def server_work(number, answered):
    fields = {"anthropic": {"type": "server_tool_use"}}
    search = ec.ToolCall(f"srvtoolu_{number}", "web_search", '{"query":"x"}', False, True, fields)
    found = {"type": "web_search_tool_result", "tool_use_id": search.id, "content": []}
    return [search, ec.Native("anthropic", found)][: 1 + answered]


@st.composite
def replies(draw, number):
    api, model = draw(pick(TARGETS))
    blocks = draw(st.lists(one_of(texts, reasoning, reasoning, calls, calls, anything), max_size=4))
    if draw(st.integers(0, 5)) == 0:
        at = draw(st.integers(0, len(blocks)))
        blocks[at:at] = server_work(number, draw(st.booleans()))
    origin = ec.Origin(api, model, ec.vendor_of(model))
    reason = draw(pick(["end_turn"] * 9 + ["refusal"]))
    return ec.Message("assistant", blocks, origin, reason, complete=draw(st.integers(0, 5)) > 0)


@st.composite
def histories(draw):
    history = draw(st.lists(st.builds(ec.Message.system, texts | natives), max_size=1))
    for number in range(draw(st.integers(0, 7))):
        kind = draw(pick(["user"] * 4 + ["reply"] * 4 + ["system", "marker"]))
        if kind == "reply":
            history.append(draw(replies(number)))
        elif kind == "marker":
            checkpoint = ec.Checkpoint("so far", draw(st.integers(0, len(history))))
            history.append(draw(pick([ec.ResetReasoning(), ec.ResetMedia(), checkpoint])))
        else:
            blocks = st.lists(one_of(texts, results, results, anything), max_size=4)
            history.append(ec.Message(kind, draw(blocks)))
    history.insert(draw(st.integers(0, len(history))), user("go"))
    return history


thorough = settings(max_examples=4 * settings().max_examples)


@thorough
@given(histories(), pick(TARGETS), st.booleans(), pick([False, False, True, "1h"]))
def test_every_request_is_valid(history, target, has_tools, cache):
    request = ec.replay(history, *target, has_tools=has_tools, cache=cache)
    assert_valid(request, has_tools)
    if request.api == "converse":
        assert len(boto_body(request)["messages"]) == len(request.messages)


@thorough
@given(histories(), pick(TARGETS), st.booleans())
def test_repairing_a_request_again_changes_nothing(history, target, has_tools):
    request = ec.replay(history, *target, has_tools=has_tools)
    parsed = ec.parse_messages(request.messages, *target, system=request.system)
    again = ec.replay(parsed, *target, has_tools=has_tools)
    assert (again.json(), again.repairs) == (request.json(), [])


def has_open_server_call(entry):
    blocks = getattr(entry, "content", ())
    answers = sum(type(block) is ec.Native and "tool_use_id" in block.data for block in blocks)
    return sum(type(block) is ec.ToolCall and block.server for block in blocks) > answers


def blocks_of(request):
    return [(turn["role"], block) for turn in request.messages for block in turn["content"]]


@thorough
@given(histories(), pick(TARGETS), st.booleans())
def test_the_request_behind_each_reply_stays_a_prefix(history, target, has_tools):
    final = ec.replay(history, *target, has_tools=has_tools)
    for position in range(len(history) - 1, -1, -1):
        entry = history[position]
        if not isinstance(entry, ec.Message):
            break  # A checkpoint or a reset starts afresh.
        if entry.tool_calls and not has_tools:
            break  # No request without tools is behind this reply.
        if entry.role == "assistant" and any(map(has_open_server_call, history[:position])):
            continue  # The service's reply to a paused turn would have answered it.
        if entry.role == "assistant" and user("go") in history[:position]:
            earlier = ec.replay(history[:position], *target, has_tools=has_tools)
            assert earlier.system == final.system
            assert earlier.messages[:-1] == final.messages[: len(earlier.messages) - 1]
            assert blocks_of(earlier) == blocks_of(final)[: len(blocks_of(earlier))]
