"""Over generated histories: requests are valid, settled, and stable as the history grows."""

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import eventcodec as ec
from tests.history.support import BINDING, CLAUDE, GROK, LLAMA, MISTRAL, NOVA, assert_valid, user
from tests.history.test_replay_from_wire import boto_body

MODELS = [CLAUDE, BINDING, "us.anthropic.claude-opus-4-8", LLAMA, MISTRAL, NOVA, GROK]
# Each is an API, a model and a server.
CLAUDE_APIS = [("converse", model, None) for model in MODELS] + [
    ("anthropic", model, None) for model in ("claude-sonnet-4-5", "claude-opus-5-6", "kimi-k2")
]
SERVERS = [
    ("responses", "gpt-5", "openai"),
    ("responses", "gpt-5", "azure"),
    ("responses", "gpt-5", "chatgpt"),
    ("responses", "grok-4", "xai"),
    ("responses", "deepseek-v4-flash", "deepseek"),
    ("chat", "gpt-5", "openai"),
    ("chat", "o1-mini", "azure"),
    ("chat", "deepseek-v4-pro", "deepseek"),
    ("chat", "kimi-k2.5", "moonshot"),
    ("chat", "openai/gpt-oss-120b", "groq"),
    ("chat", "llama-3.3-70b-versatile", "groq"),
    ("chat", "magistral-medium-latest", "mistral"),
    ("chat", "Mixtral-8x7B", "vllm"),
    ("chat", "qwen3-4b", "llamacpp"),
    ("chat", "anthropic/claude-sonnet-4.5", "openrouter"),
    ("chat", "claude-opus-5-6", "litellm"),
    ("chat", "gemini-3-pro", "google"),
    ("gemini", "gemini-3.8-flash", "google"),
    ("gemini", "gemini-3-pro-image", "google"),
    ("gemini", "gemini-3-pro", "vertex"),
    ("gemini", "gemini-2.5-pro", "vertex"),
]
TARGETS = CLAUDE_APIS + SERVERS


def replayed(history, target, **options):
    api, model, server = target
    return ec.replay(history, api, model, server=server, **options)


one_of, pick = st.one_of, st.sampled_from
targets = pick(CLAUDE_APIS) | pick(SERVERS)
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


def as_read_from(api, block, place):
    """The block with what a reader of this API leaves on it."""
    kind = type(block)
    if api == "responses" and kind in ITEM_PREFIXES:
        return replace(block, extra={api: {"id": f"{ITEM_PREFIXES[kind]}_{place}"}})
    if api == "chat" and kind is ec.Reasoning:
        field = "reasoning_details" if block.signature else "reasoning"
        return replace(block, extra={api: {"field": field}})
    if api == "gemini" and kind is ec.Reasoning:
        return replace(block, signature=block.signature and "c2ln")
    is_signed = api == "gemini" and kind in (ec.Text, ec.ToolCall, ec.Media) and place % 2 == 0
    return replace(block, signature="c2ln") if is_signed else block


ITEM_PREFIXES = {ec.Text: "msg", ec.Reasoning: "rs", ec.ToolCall: "fc"}


@st.composite
def replies(draw, number, usual):
    api, model, server = draw(st.just(usual) | targets)
    blocks = draw(st.lists(one_of(texts, reasoning, reasoning, calls, calls, anything), max_size=4))
    blocks = [as_read_from(api, block, 10 * number + at) for at, block in enumerate(blocks)]
    if draw(st.integers(0, 5)) == 0:
        at = draw(st.integers(0, len(blocks)))
        blocks[at:at] = server_work(number, draw(st.booleans()))
    origin = ec.Origin(api, model, ec.vendor_of(model), server)
    reason = draw(pick(["end_turn"] * 9 + ["refusal"]))
    return ec.Message("assistant", blocks, origin, reason, complete=draw(st.integers(0, 5)) > 0)


@st.composite
def cases(draw):
    """A history and a target, which wrote about half of its replies."""
    target = draw(targets)
    history = draw(st.lists(st.builds(ec.Message.system, texts | natives), max_size=1))
    for number in range(draw(st.integers(0, 7))):
        kind = draw(pick(["user"] * 4 + ["reply"] * 4 + ["system", "marker"]))
        if kind == "reply":
            history.append(draw(replies(number, target)))
        elif kind == "marker":
            checkpoint = ec.Checkpoint("so far", draw(st.integers(0, len(history))))
            history.append(draw(pick([ec.ResetReasoning(), ec.ResetMedia(), checkpoint])))
        else:
            blocks = st.lists(one_of(texts, results, results, anything), max_size=4)
            history.append(ec.Message(kind, draw(blocks)))
    history.insert(draw(st.integers(0, len(history))), user("go"))
    return history, target


thorough = settings(max_examples=6 * settings().max_examples)


@thorough
@given(cases(), st.booleans(), pick([False, False, True, "1h"]))
def test_every_request_is_valid(case, has_tools, cache):
    history, target = case
    request = replayed(history, target, has_tools=has_tools, cache=cache)
    assert_valid(request, has_tools)
    if request.api == "converse":
        assert len(boto_body(request)["messages"]) == len(request.messages)


@thorough
@given(cases(), st.booleans())
def test_repairing_a_request_again_changes_nothing(case, has_tools):
    history, target = case
    request = replayed(history, target, has_tools=has_tools)
    api, model, server = target
    parsed = ec.parse_messages(request.messages, api, model, server=server, system=request.system)
    again = replayed(parsed, target, has_tools=has_tools)
    assert (blocks_of(again), again.system, again.repairs) == (
        blocks_of(request),
        request.system,
        [],
    )
    # Chat's keys follow the order of the blocks, and a run of Gemini's replies is read as one.
    assert api in ("chat", "gemini") or again.json() == request.json()


def has_open_server_call(entry):
    blocks = getattr(entry, "content", ())
    answers = sum(type(block) is ec.Native and "tool_use_id" in block.data for block in blocks)
    return sum(type(block) is ec.ToolCall and block.server for block in blocks) > answers


def blocks_of(request):
    history = ec.parse_messages(request.messages, request.api, None)
    return [(message.role, block) for message in history for block in message.content]


@thorough
@given(cases(), st.booleans())
def test_the_request_behind_each_reply_stays_a_prefix(case, has_tools):
    history, target = case
    final = replayed(history, target, has_tools=has_tools)
    for position in range(len(history) - 1, -1, -1):
        entry = history[position]
        if not isinstance(entry, ec.Message):
            break  # A checkpoint or a reset starts afresh.
        if entry.tool_calls and not has_tools:
            break  # No request without tools is behind this reply.
        if entry.role == "assistant" and any(map(has_open_server_call, history[:position])):
            continue  # The service's reply to a paused turn would have answered it.
        if entry.role == "assistant" and user("go") in history[:position]:
            earlier = replayed(history[:position], target, has_tools=has_tools)
            assert earlier.system == final.system
            assert earlier.messages[:-1] == final.messages[: len(earlier.messages) - 1]
            assert blocks_of(earlier) == blocks_of(final)[: len(blocks_of(earlier))]


@thorough
@given(cases(), st.booleans())
def test_a_conversation_that_grows_gives_the_requests_of_its_list(case, has_tools):
    history, (api, model, server) = case
    start = history.index(user("go")) + 1
    chat = ec.Conversation(history[:start])
    for entry in history[start:]:
        chat.request(api, model, has_tools=has_tools, server=server).json()
        chat.append(entry)
    ours = chat.request(api, model, has_tools=has_tools, server=server)
    assert ours.json() == replayed(history, case[1], has_tools=has_tools).json()
    assert ours == replayed(history, case[1], has_tools=has_tools)
