import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import eventcodec as ec
from eventcodec import Message, Reasoning, Text, ToolCall, ToolResult
from tests import wire
from tests.corpus import model_of, recordings

THINK = Reasoning("hm", "sig")
CALL = ToolCall("a", "lookup", '{"q": 1}')
FLAT_CALL = {"id": "a", "type": "function", "function": {"name": "lookup", "arguments": '{"q": 1}'}}
PLAIN = {
    "role": "assistant",
    "content": "Hi",
    "reasoning_content": "hm",
    "thinking_signature": "sig",
    "tool_calls": [FLAT_CALL],
}
KIMI = ec.Origin("anthropic", "kimi-k2", "moonshot")
PICTURE = ec.Media("image", "png", b"\x00\xff")
SEALED = ec.RedactedReasoning(b"r")
RESULTS = [ToolResult("a", "1"), ToolResult("b", "2")]
INTERLEAVED = Message.assistant(THINK, CALL, Reasoning("more", "sig2"), "Hi")


def saved(message):
    """The record after a trip through strict JSON, in a database that sorts keys."""
    record = ec.to_flat(message)
    text = json.dumps(record, ensure_ascii=False, allow_nan=False, sort_keys=True)
    assert json.loads(text.encode()) == record
    return json.loads(text)


def reply(*blocks, stop="tool_use"):
    return ec.read_message(wire.converse(*blocks, stop=stop), "converse", model=wire.CLAUDE)


def test_a_plain_claude_reply_needs_no_state():
    message = reply(
        wire.thinking(0, "hm", "sig"), wire.text(1, "Hi"), wire.call(2, "a", '{"q": 1}')
    )
    assert saved(message) == PLAIN
    assert ec.from_flat(PLAIN) == Message.assistant(THINK, "Hi", CALL)


def test_a_signature_alone_is_empty_reasoning():
    record = saved(reply(wire.thinking(0, "", "sig")))
    assert "provider_state" not in record
    for reasoning in ("", None):
        message = ec.from_flat({**record, "reasoning_content": reasoning})
        assert message.content == (Reasoning("", "sig"),)


def test_a_call_without_input_has_arguments_that_parse():
    message = reply(wire.call(0, "a"))
    record = saved(message)
    assert record["tool_calls"][0]["function"]["arguments"] == "{}"
    assert "provider_state" not in record
    assert ec.from_flat(record).content == message.content


@pytest.mark.parametrize(
    ("message", "record"),
    [
        (Message.user("hi"), {"role": "user", "content": "hi"}),
        (Message.system("hi"), {"role": "system", "content": "hi"}),
        (Message.assistant(), {"role": "assistant", "content": ""}),
        (
            Message.user(ToolResult("a", "42")),
            {"role": "tool", "tool_call_id": "a", "content": "42"},
        ),
    ],
)
def test_plain_records_of_each_role(message, record):
    assert saved(message) == record
    assert ec.from_flat(record) == message


@pytest.mark.parametrize(
    "message",
    [
        INTERLEAVED,
        Message.assistant(ec.RedactedReasoning(b"\x00\xff"), CALL),
        Message.assistant(CALL, "after"),
        Message.assistant("one", "two"),
        Message.assistant(Text("x", (ec.Citation("web", source="https://example.com"),))),
        Message.assistant(ToolCall("a", "f", "{}", runnable=False)),
        Message.assistant(ToolCall("a", "f", "", runnable=False)),
        Message.assistant(ToolCall("a", "f", "{}", False, server=True)),
        Message.assistant(Text("x", extra={"anthropic": {"k": b"\xff", "n": 2**20000}})),
        Message.assistant(ec.Native("anthropic", {"type": "future", "z": 1, "a": 2})),
        Message("assistant", [THINK], KIMI),
        Message.user("see", ec.Media("image", "png", b"\x00\xff")),
        Message.user("half \ud83d"),
        Message.user(ToolResult("a", "no", is_error=True)),
        Message.user(ToolResult("a", [ec.Json({"n": 2**20000})])),
        Message.user(ToolResult("a", "1"), ToolResult("b", "2"), "go"),
        Message("system", "x", extra={"anthropic": {"clear_at": "next_user_message"}}),
    ],
)
def test_state_keeps_what_flat_fields_would_lose(message):
    record = saved(message)
    assert record["provider_state"]["eventcodec"]["version"] == 1
    assert ec.from_flat(record) == message


texts = st.lists(st.sampled_from(["a", " ", "😀", "\ud83d", "\ude00", "\0"]), max_size=2).map(
    "".join
)
blocks = st.one_of(
    st.builds(Text, texts),
    st.builds(Reasoning, texts, st.none() | texts),
    st.builds(ec.RedactedReasoning, st.binary(max_size=2)),
    st.builds(ToolCall, texts, texts, st.sampled_from(["", "{}", "[1]", '{"a']), st.booleans()),
    st.builds(ToolResult, texts, st.lists(texts, max_size=2), st.booleans()),
)


@given(st.sampled_from(["user", "assistant", "system"]), st.lists(blocks, max_size=3))
def test_every_complete_message_keeps_its_blocks(role, content):
    restored = ec.from_flat(saved(Message(role, content)))
    assert (restored.role, restored.content, restored.complete) == (role, tuple(content), True)


@pytest.mark.parametrize("path", recordings("converse/*.bin") + recordings("anthropic/*.sse"))
def test_recorded_replies_keep_their_blocks(path):
    try:
        message = ec.read_message(path.read_bytes(), path.parent.name, model=model_of(path))
    except ec.StreamError as error:
        assert not ec.from_flat(saved(error.partial)).complete
    else:
        assert ec.from_flat(saved(message)).content == message.content


def test_a_json_result_is_readable_without_its_state():
    assert saved(Message.user(ToolResult("a", [ec.Json({"n": 1})])))["content"] == '{"n":1}'


def test_joined_reasoning_has_no_signature_as_none_would_fit_it():
    record = saved(INTERLEAVED)
    assert record["reasoning_content"] == "hmmore"
    assert "thinking_signature" not in record


@pytest.mark.parametrize(
    ("edit", "content"),
    [
        ({"content": "Bye"}, [THINK, CALL, "Bye"]),
        ({"reasoning_content": "other"}, [Reasoning("other", "sig"), CALL, "Hi"]),
        ({"thinking_signature": None}, [Reasoning("hm"), CALL, "Hi"]),
        ({"tool_calls": []}, [THINK, "Hi"]),
        (
            {"tool_calls": [{**FLAT_CALL, "id": "b"}]},
            [THINK, ToolCall("b", "lookup", '{"q": 1}'), "Hi"],
        ),
    ],
)
def test_an_edit_wins_and_the_author_stays_known(edit, content):
    record = saved(Message("assistant", [THINK, CALL, "Hi"], KIMI))
    assert ec.from_flat({**record, **edit}) == Message("assistant", content, KIMI)


@pytest.mark.parametrize(
    ("message", "edit", "content"),
    [
        (Message.user(PICTURE, "see"), {"content": "look"}, [PICTURE, "look"]),
        (Message.user("a", PICTURE, "b"), {"content": ""}, [PICTURE]),
        (Message.user("a", PICTURE), {"content": ["b", "c"]}, ["b", "c", PICTURE]),
        (Message.user(*RESULTS), {"content": "go"}, [*RESULTS, "go"]),
        (Message.user(*RESULTS), {"role": "tool", "tool_call_id": "c"}, [ToolResult("c", "")]),
        (
            Message.user(ToolResult("a", ["long", ec.Json(1), PICTURE])),
            {"content": "short"},
            [ToolResult("a", ["short", PICTURE])],
        ),
        (
            Message.user(ToolResult("a", [ec.Json(1)])),
            {"tool_call_id": "b"},
            [ToolResult("b", [ec.Json(1)])],
        ),
        (INTERLEAVED, {"content": "Bye"}, [*INTERLEAVED.content[:3], "Bye"]),
        (INTERLEAVED, {"reasoning_content": None}, [CALL, "Hi"]),
        (Message.assistant(SEALED, CALL), {"content": "Hi"}, [SEALED, "Hi", CALL]),
        (
            Message.assistant(THINK, SEALED, "Hi"),
            {"reasoning_content": ""},
            ["Hi"],
        ),
        (Message.assistant(PICTURE), PLAIN, [THINK, PICTURE, "Hi", CALL]),
    ],
)
def test_an_edit_changes_only_the_blocks_that_its_field_shows(message, edit, content):
    assert ec.from_flat({**saved(message), **edit}) == Message(message.role, content)


def test_another_spelling_of_the_same_fields_is_no_edit():
    parts = [{"type": "text", "text": "H"}, {"type": "text", "text": "i"}]
    record = {**saved(INTERLEAVED), "content": parts, "thinking_signature": None, "row_id": 7}
    assert ec.from_flat(record) == INTERLEAVED


def test_editing_the_text_does_not_free_a_refused_call():
    record = saved(reply(wire.call(0, "a", '{"q": 1}'), stop="guardrail_intervened"))
    record["tool_calls"][0]["function"]["arguments"] = '{"q":1}'
    edited = ec.from_flat({**record, "content": "edited"})
    assert (edited.text, edited.tool_calls[0].runnable) == ("edited", False)


@pytest.mark.parametrize(
    "state",
    [
        None,
        "text",
        [1],
        {"anthropic": {"blocks": []}},
        {"eventcodec": None},
        {"eventcodec": {"version": 2, "entries": []}},
        {"eventcodec": {"version": 1, "entries": []}},
        {"eventcodec": {"version": 1, "entries": [{"type": "reset_reasoning"}]}},
        {"eventcodec": {"version": 1, "entries": [{"type": "message", "role": 5}]}},
        ec.to_flat(Message.user("another", "message"))["provider_state"],
    ],
)
def test_state_that_adds_nothing_to_the_flat_fields_is_ignored(state):
    assert ec.from_flat({**PLAIN, "provider_state": state}) == ec.from_flat(PLAIN)


NEEDING_STATE = [
    Message.user(ToolResult("a", "1"), ToolResult("b", "2")),
    Message.user("see", PICTURE),
    Message.user(ToolResult("a", "no", is_error=True)),
    Message.assistant(ToolCall("a", "f", "{}", runnable=False)),
    INTERLEAVED,
]


@pytest.mark.parametrize("message", NEEDING_STATE)
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda state: {**state, "version": 99}, "upgrade eventcodec"),
        (lambda state: {**state, "entries": [{**state["entries"][0], "new": 1}]}, "unknown field"),
        (lambda state: {**state, "entries": state["entries"] * 2}, "not one message"),
        (lambda state: {"version": 1, "messages": state["entries"]}, "unknown field"),
        (lambda state: {**state, "version": Decimal(1)}, "Expected `int`"),
        (lambda state: json.dumps(state)[:40], "not a history"),
    ],
)
def test_state_that_cannot_be_read_is_an_error(message, spoil, cause):
    record = saved(message)
    state = {"eventcodec": spoil(record["provider_state"]["eventcodec"])}
    with pytest.raises(ec.StorageError, match=f"provider_state.*{cause}"):
        ec.from_flat({**record, "provider_state": state})


@pytest.mark.parametrize("message", NEEDING_STATE)
def test_state_from_a_text_column_is_read_unless_it_was_cut(message):
    record = saved(message)
    text = json.dumps(record["provider_state"])
    assert ec.from_flat({**record, "provider_state": text}) == message
    with pytest.raises(ec.StorageError, match="provider_state"):
        ec.from_flat({**record, "provider_state": text[:50]})


def test_a_cut_message_keeps_the_blocks_that_no_flat_field_shows():
    record = saved(Message("assistant", [THINK, SEALED, PICTURE, CALL], complete=False))
    cut = [Reasoning("hm"), PICTURE, ToolCall("a", "lookup", '{"q": 1}', runnable=False)]
    for mark in (True, None):
        message = ec.from_flat({**record, "incomplete": mark})
        assert message == Message("assistant", cut, complete=False)


def test_a_cut_message_is_never_whole_again():
    body = wire.START + wire.thinking(0, "hm", "sig") + wire.call(1, "a", "{}") + wire.text(2, "Hi")
    with pytest.raises(ec.TruncatedStreamError) as caught:
        ec.read_message(body, "converse", model=wire.CLAUDE)
    record = saved(caught.value.partial)
    assert record["incomplete"] is True
    assert not {"thinking_signature", "provider_state"} & record.keys()
    cut = [Reasoning("hm"), "Hi", ToolCall("a", "lookup", "{}", runnable=False)]
    assert ec.from_flat(record) == Message("assistant", cut, complete=False)
    assert saved(ec.from_flat(record)) == record


def test_the_cut_mark_outranks_a_signature_and_state():
    record = saved(Message("assistant", [THINK, CALL], KIMI))
    message = ec.from_flat({**record, "incomplete": 1})
    assert not message.complete
    assert (message.content[0].signature, message.tool_calls[0].runnable) == (None, False)


def test_records_as_other_programs_write_them():
    calls = [
        {"id": "a", "function": {"name": "f", "arguments": arguments}}
        for arguments in ({"q": 1}, None, '{"q":', "[1]")
    ]
    message = ec.from_flat({"role": "assistant", "content": None, "tool_calls": calls})
    assert [(call.arguments, call.runnable) for call in message.content] == [
        ('{"q":1}', True),
        ("", True),
        ('{"q":', False),
        ("[1]", False),
    ]
    parts = [{"type": "text", "text": "a"}, "b"]
    assert ec.from_flat({"role": "developer", "content": parts}) == Message.system("a", "b")
    assert ec.from_flat({"role": "tool", "tool_call_id": "a"}) == Message.user(ToolResult("a"))


def test_model_and_vendor_fill_in_only_what_the_record_does_not_say():
    assert ec.from_flat(PLAIN, model=wire.CLAUDE).origin == ec.Origin(
        None, wire.CLAUDE, "anthropic"
    )
    assert ec.from_flat(PLAIN, vendor="MoonshotAI").origin == ec.Origin(vendor="moonshot")
    assert ec.from_flat(saved(Message("assistant", THINK, KIMI)), model=wire.CLAUDE).origin == KIMI
    assert ec.from_flat({"role": "user", "content": "hi"}, model=wire.CLAUDE).origin is None


@pytest.mark.parametrize(
    ("record", "named"),
    [
        ("text", "Expected `object`"),
        ({}, "role"),
        ({"role": ["user"]}, "role"),
        ({"role": "tool", "content": "x"}, "tool_call_id"),
        ({**PLAIN, "content": 5}, "content"),
        ({**PLAIN, "content": [{"type": "image_url"}]}, "image_url"),
        ({**PLAIN, "content": [{"type": "text"}]}, "content[0]"),
        ({**PLAIN, "reasoning_content": []}, "reasoning_content"),
        ({**PLAIN, "thinking_signature": b"sig"}, "thinking_signature"),
        ({**PLAIN, "incomplete": "no"}, "incomplete"),
        ({**PLAIN, "tool_calls": "[]"}, "tool_calls"),
        ({**PLAIN, "tool_calls": [None]}, "tool_calls[0]"),
        ({**PLAIN, "tool_calls": [{"id": "a"}]}, "`function` - at `$.tool_calls[0]`"),
        ({**PLAIN, "tool_calls": [{**FLAT_CALL, "id": 1}]}, "tool_calls[0].id"),
        (
            {**PLAIN, "tool_calls": [{"id": "a", "function": {}}]},
            "`name` - at `$.tool_calls[0].function`",
        ),
    ],
)
def test_a_malformed_record_is_refused_by_name(record, named):
    with pytest.raises(ec.StorageError) as caught:
        ec.from_flat(record)
    assert named in str(caught.value)


def test_wrong_arguments_are_refused():
    with pytest.raises(ec.ArgumentError, match="Message"):
        ec.to_flat(ec.ResetReasoning())
    with pytest.raises(ec.ArgumentError, match="model"):
        ec.from_flat(PLAIN, model=5)


def replayed(record, api, model=wire.CLAUDE):
    """The blocks sent for a reply's record, and the repairs to its conversation."""
    answers = [
        {"role": "tool", "tool_call_id": call["id"], "content": "42"}
        for call in record.get("tool_calls", ())
    ]
    records = [{"role": "user", "content": "go"}, record, *answers]
    records += [] if answers else [{"role": "user", "content": "more"}]
    request = ec.replay([ec.from_flat(each) for each in records], api, model=model)
    return request.messages[1]["content"], request.repairs


@pytest.mark.parametrize("state", [None, {"another_program": {"signature": "theirs"}}])
@pytest.mark.parametrize("words", ["hm", "", None])
def test_a_record_without_our_state_replays_signed_to_both_apis(words, state):
    record = {**PLAIN, "reasoning_content": words, "provider_state": state}
    content, repairs = replayed(record, "converse")
    assert not repairs
    assert content == [
        {"reasoningContent": {"reasoningText": {"text": words or "", "signature": "sig"}}},
        {"text": "Hi"},
        {"toolUse": {"toolUseId": "a", "name": "lookup", "input": {"q": 1}}},
    ]
    content, repairs = replayed(record, "anthropic", "claude-sonnet-4-5")
    assert not repairs
    assert content == [
        {"type": "thinking", "thinking": words or "", "signature": "sig"},
        {"type": "text", "text": "Hi"},
        {"type": "tool_use", "id": "a", "name": "lookup", "input": {"q": 1}},
    ]


@pytest.mark.parametrize("text", ["Hi", "edited"])
def test_another_vendors_signature_goes_to_that_vendor_alone(text):
    record = {**saved(Message("assistant", [THINK, "Hi"], KIMI)), "content": text}
    assert replayed(record, "anthropic")[0] == [{"type": "text", "text": text}]
    assert replayed(record, "anthropic", "kimi-k2")[0][0]["signature"] == "sig"


def test_a_cut_record_replays_without_its_reasoning():
    record = saved(Message("assistant", [THINK, "Hi"], complete=False))
    assert replayed(record, "converse")[0] == [{"text": "Hi"}]


def test_respacing_arguments_is_no_edit():
    message = ec.Message.assistant(ec.RedactedReasoning(b"r"), ec.ToolCall("a", "f", '{"a": 1}'))
    record = ec.to_flat(message)
    record["tool_calls"][0]["function"]["arguments"] = '{"a":1}'
    assert ec.from_flat(record) == message


def test_an_edited_result_is_still_an_error():
    record = ec.to_flat(ec.Message.user(ec.ToolResult("a", "a long trace", is_error=True)))
    edited = ec.from_flat({**record, "content": "trace"})
    assert edited.content == (ec.ToolResult("a", "trace", is_error=True),)


def test_a_signature_from_a_model_of_no_known_vendor_is_not_taken_for_claudes():
    origin = ec.Origin("responses", "my-deployment", None, "azure")
    reply = ec.Message("assistant", [ec.Reasoning("Plan", "c2ln"), ec.Text("Hi")], origin)
    assert ec.from_flat(ec.to_flat(reply)).origin == origin
