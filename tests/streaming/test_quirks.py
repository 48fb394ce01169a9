"""Streams as gateways and compatible servers send them: harmless quirks, and real losses."""

import pytest

import eventcodec as ec
from tests import wire
from tests.corpus import recordings
from tests.streaming.samples import (
    CLAUDE_EVENTS,
    CONVERSE,
    TEXT,
    THINKING,
    TOOL,
    arguments,
    assert_survives_storage,
    chunked,
    events_of,
    read,
    words,
)
from tests.wire import claude_block as block

START, *_, DELTA, STOP = wire.claude_events()
HI = wire.claude_events(block(0, TEXT, words("Hi")))
FALLBACK = {"type": "fallback", "to": {"model": "claude-b"}}


def thought(text):
    return {"type": "thinking_delta", "thinking": text}


def signed(signature):
    return {"type": "signature_delta", "signature": signature}


def begin(index, start):
    return block(index, start)[0]


def grow(index, delta, **members):
    return {"type": "content_block_delta", "index": index, "delta": delta, **members}


def end(index, **members):
    return block(index, None, **members)[-1]


SIGNED = grow(0, signed("s"))


def reply(*events, stop="end_turn"):
    """The message, which must be the same from SSE, from InvokeModel and from an SDK's events."""
    events = wire.claude_events(events, stop=stop)
    message = read(wire.sse(*events), "anthropic")
    assert read(events, "anthropic") == message
    assert read(wire.invoke(*events), "invoke").content == message.content
    assert_survives_storage(message)
    return message


def deltas_of(*events):
    return list(ec.stream(wire.sse(*wire.claude_events(events)), "anthropic"))


# Events that carry no content


def carries_nothing(event):
    match event:
        case {"type": "ping" | "message_stop"} | {"messageStart": _} | {"contentBlockStop": _}:
            return True
        case {"type": "content_block_stop"} | {"messageStop": _}:
            return True
        case {"type": "message_start", "message": {"content": []}}:
            return True
        case {"type": "content_block_start", "content_block": start}:
            return start in (TEXT, THINKING)
        case {"type": "content_block_delta", "delta": delta}:
            return delta in (words(""), thought(""), arguments(""), signed(""))
        case {"contentBlockDelta": {"delta": delta}}:
            return delta in ({"text": ""}, {"toolUse": {"input": ""}})
    return False


def says_nothing_new_when_repeated(event):
    kind = event.get("type")
    return kind in ("content_block_start", "message_start") or "contentBlockStart" in event


def converse_index(event):
    body = event.get("contentBlockDelta") or event.get("contentBlockStart")
    return (body or event.get("contentBlockStop") or {}).get("contentBlockIndex")


def disturbed(events, reach):
    """Each list in which one such event is dropped, or is repeated or moved within `reach`."""
    for position, event in enumerate(events):
        others = events[:position] + events[position + 1 :]
        places = range(max(position - reach, 0), min(position + reach, len(events)) + 1)
        # Converse sends an empty text block as one event, which then carries that block.
        index = converse_index(event)
        is_alone = index is not None and index not in map(converse_index, others)
        if carries_nothing(event) and not is_alone:
            yield others
            yield from ([*others[:at], event, *others[at:]] for at in places)
            yield from ([*events[:at], event, *events[at:]] for at in places)
        elif carries_nothing(event) or says_nothing_new_when_repeated(event):
            yield from ([*events[:at], event, *events[at:]] for at in places if at > position)


def check_never_another_message(events, api, encode, reach):
    expected = read(events, api)
    survivors = 0
    for changed in disturbed(events, reach):
        try:
            message = read(encode(changed), api)
        except (ec.ProtocolError, ec.TruncatedStreamError):
            continue
        assert message == expected, changed
        survivors += 1
    return survivors


def frames(events):
    return b"".join(wire.event(name, body) for event in events for name, body in event.items())


BUSY_CLAUDE = wire.claude_events(
    block(0, THINKING, thought(""), thought("a"), thought("b"), signed("old"), signed("s")),
    [{"type": "ping"}],
    block(1, TEXT, words("")),
    block(2, THINKING, signed("t")),
    block(3, {"type": "redacted_thinking", "data": "RXhh"}),
    block(4, TEXT, words("c"), {"type": "citations_delta", "citation": {"k": 1}}, words("d")),
    block(5, {"type": "compaction"}, {"type": "compaction_delta", "content": "x"}),
    block(6, TEXT, words("given"), words(" up"), incomplete=True),
    block(6, FALLBACK),
    block(7, TOOL, arguments(""), arguments('{"q"'), arguments(":1}")),
    block(8, {**TOOL, "id": "b"}, arguments("")),
    stop="tool_use",
)
BUSY_CONVERSE = events_of(
    wire.converse(
        wire.delta(0, reasoningContent={"text": "a"}),
        wire.delta(0, reasoningContent={"text": "b"}),
        wire.delta(0, reasoningContent={"signature": "s"}),
        wire.thinking(0, "", "1"),
        wire.text(1, ""),
        wire.delta(2, reasoningContent={"redactedContent": b"\0"}),
        wire.redacted(2, b"\xff"),
        wire.text(3, "", "c", "d"),
        wire.delta(4, future={"k": 1}) + wire.delta(4, future={"k": 2}) + wire.block_stop(4),
        wire.block_start(6, toolUse={"toolUseId": "b", "name": "f"}),
        wire.call(5, "a", "", '{"q"', ":1}"),
        wire.block_stop(6),
        stop="tool_use",
    ),
    "converse",
)


@pytest.mark.parametrize(
    ("api", "events", "encode"),
    [
        ("anthropic", BUSY_CLAUDE, lambda events: wire.sse(*events)),
        ("invoke", CLAUDE_EVENTS, lambda events: wire.invoke(*events)),
        ("converse", BUSY_CONVERSE, frames),
        ("invoke", events_of(CONVERSE, "converse"), lambda events: wire.invoke(*events)),
    ],
    ids=["anthropic", "claude over invoke", "converse", "nova over invoke"],
)
def test_an_event_without_content_never_makes_another_message(api, events, encode):
    survivors = check_never_another_message(events, api, encode, len(events))
    assert survivors > sum(1 for _ in disturbed(events, len(events))) / 2


@pytest.mark.parametrize("path", [*recordings("*/*.bin"), *recordings("anthropic/*.sse")])
def test_nor_does_one_in_a_recording(path):
    api = path.parent.name
    events = events_of(path.read_bytes(), api)
    # Long runs of deltas add only time.
    events = [
        event
        for at, event in enumerate(events)
        if not all(map(is_delta, events[max(at - 2, 0) : at + 2]))
    ]
    try:
        read(events, api)
    except ec.ProtocolError:
        assert api == "invoke", "only another model family has no message"
        return
    assert check_never_another_message(events, api, list, 2)


def is_delta(event):
    return event.get("type") == "content_block_delta" or "contentBlockDelta" in event


@pytest.mark.parametrize("position", range(len(HI)))
def test_any_event_but_a_piece_of_content_may_come_twice(position):
    events = [*HI[: position + 1], *HI[position:]]
    message = read(wire.sse(*events), "anthropic")
    assert message.text == ("HiHi" if HI[position]["type"] == "content_block_delta" else "Hi")
    assert (message.usage, message.stop_reason) == (ec.Usage(12, 34), "end_turn")


def test_converse_takes_its_start_and_its_ending_twice():
    assert read(wire.START + CONVERSE + wire.ending("tool_use")) == read(CONVERSE)


def test_a_gateways_filler_is_not_part_of_the_message():
    body = b"data:\n\n" + wire.sse(*HI[:-1]) + b"event: message_stop\ndata: [DONE]\n\n"
    assert read(body + b"data: [DONE]\n\n", "anthropic") == read(HI, "anthropic")
    assert read(wire.frame({}, b"") + CONVERSE) == read(CONVERSE)


# Starts


def test_a_start_with_another_id_is_another_message():
    other = {**START, "message": {**START["message"], "id": "msg_02"}}
    with pytest.raises(ec.ProtocolError, match="second message") as caught:
        read(wire.sse(*HI[:3], other, *HI[1:]), "anthropic")
    assert (caught.value.retryable, caught.value.partial.text) == (True, "Hi")


@pytest.mark.parametrize(
    ("api", "body"),
    [
        ("anthropic", wire.sse(*HI[:3], *HI)),
        ("converse", wire.START + wire.delta(0, text="Hi") + wire.converse(wire.text(0, "Hi"))),
    ],
    ids=["anthropic", "converse"],
)
def test_a_reply_that_begins_again_is_not_joined_to_its_first_attempt(api, body):
    with pytest.raises(ec.ProtocolError, match="started again") as caught:
        read(body, api)
    assert (caught.value.retryable, caught.value.partial.text) == (True, "Hi")


def test_a_repeated_start_may_bring_the_counts():
    blank = {**START, "message": {**START["message"], "usage": {"input_tokens": 0}}}
    assert read(wire.sse(blank, *HI), "anthropic") == read(HI, "anthropic")


@pytest.mark.parametrize("role", ["model", "", None])
def test_a_reply_with_an_odd_role_is_the_assistants(role):
    start = {**START, "message": {**START["message"], "role": role}}
    assert read(wire.sse(start, *HI[1:]), "anthropic").role == "assistant"
    assert read(wire.event("messageStart", {"role": role}) + wire.ending()).role == "assistant"


# Blocks


@pytest.mark.parametrize("second", [0, 1])
def test_text_at_an_open_calls_index_leaves_both_calls_runnable(second):
    message = reply(
        *(begin(0, TOOL), grow(0, arguments('{"q":1}')), grow(0, words("\n"))),
        *block(second, {**TOOL, "id": "b"}, arguments('{"q":2}')),
        stop="tool_use",
    )
    assert [(call.id, call.input) for call in message.tool_calls] == [
        ("a", {"q": 1}),
        ("b", {"q": 2}),
    ]
    assert message.text == "\n"


def test_thinking_may_start_where_text_never_stopped():
    events = begin(0, TEXT), grow(0, words("a")), *block(0, THINKING, thought("b"), signed("s"))
    assert reply(*events).content == (ec.Text("a"), ec.Reasoning("b", "s"))


def test_a_late_signature_signs_its_thinking():
    events = *block(0, THINKING, thought("a")), *block(1, TEXT, words("b")), grow(0, signed("s"))
    expected = (ec.Reasoning("a", "s"), ec.Text("b"))
    assert reply(*events).content == expected
    late = wire.thinking(0, "a", ""), wire.text(1, "b"), wire.thinking(0, "", "s")
    assert read(wire.converse(*late)).content == expected


def test_a_server_may_put_every_block_at_one_index():
    events = [
        *block(0, THINKING, thought("a"), signed("s")),
        *block(0, THINKING, signed("t")),
        *block(0, TEXT, words("b")),
        *block(0, TEXT, words("c")),
        *block(0, TOOL, arguments('{"q":1}')),
        *block(0, TOOL, arguments('{"q":2}')),
    ]
    calls = [ec.ToolCall("a", "lookup", f'{{"q":{number}}}') for number in (1, 2)]
    expected = (ec.Reasoning("a", "s"), ec.Reasoning("", "t"), ec.Text("b"), ec.Text("c"), *calls)
    assert reply(*events).content == expected
    for event in events:
        del event["index"]
    assert reply(*events).content == expected


def test_converse_may_leave_out_an_index_of_zero():
    body = wire.event("contentBlockDelta", {"delta": {"text": "a"}})
    body += wire.event("contentBlockStop", {}) + wire.text(1, "b")
    assert read(wire.converse(body)).content == (ec.Text("a"), ec.Text("b"))


def test_converse_may_name_a_call_in_its_deltas():
    pieces = [{"toolUseId": "a", "name": "f", "input": text} for text in ('{"q"', ":1}")]
    body = wire.converse(*[wire.delta(0, toolUse=piece) for piece in pieces])
    assert read(body).content == (ec.ToolCall("a", "f", '{"q":1}'),)


def test_a_call_that_starts_again_before_its_input_is_one_call():
    events = *block(0, TOOL), *block(0, TOOL, arguments('{"q":1}'))
    assert reply(*events).content == (ec.ToolCall("a", "lookup", '{"q":1}'),)


def test_thinking_that_starts_again_after_text_is_another_block():
    events = begin(0, THINKING), grow(0, thought("a")), begin(0, TEXT), grow(0, words("b"))
    expected = (ec.Reasoning("a"), ec.Text("b"), ec.Reasoning("c", "s"))
    assert reply(*events, *block(0, THINKING, thought("c"), signed("s"))).content == expected


def test_a_converse_delta_must_have_its_delta():
    for body in ({"toolUse": {"input": '{"q":1}'}}, {}):
        loose = wire.event("contentBlockDelta", {"contentBlockIndex": 0, **body})
        with pytest.raises(ec.ProtocolError, match="malformed"):
            read(wire.converse(wire.call(0, "a"), loose))


def test_a_stop_without_its_reason_is_not_the_last_event():
    with pytest.raises(ec.TruncatedStreamError):
        read(wire.sse(START, *block(0, TOOL), STOP, DELTA)[:-9], "anthropic")


def test_nulls_stand_for_no_content():
    nothing = [{}, words(None), signed(None), {"type": "citations_delta", "citation": None}]
    events = [
        *block(0, {"type": "text"}, words("a"), *nothing),
        *block(1, {**TOOL, "input": None}, arguments(None)),
    ]
    assert reply(*events).content == (ec.Text("a"), ec.ToolCall("a", "lookup"))


def test_a_block_that_goes_on_after_its_stop_is_resumed_once():
    assert deltas_of(*block(0, TEXT, words("a")), *[grow(0, words("b")), end(0)] * 2) == [
        *(ec.BlockStart(0, ec.Text("")), ec.TextDelta(0, "a"), ec.BlockEnd(0, ec.Text("a"))),
        ec.BlockStart(0, ec.Text(""), resumed=True),
        *(ec.TextDelta(0, "b"), ec.TextDelta(0, "b"), ec.BlockEnd(0, ec.Text("abb"))),
    ]


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        ([end(0)], "stopped before it started"),
        ([grow(0, arguments("{}"))], "no open ToolCall"),
        ([grow(0, arguments(""))], "no open ToolCall"),
        ([grow(0, {"type": "future_delta"})], "not open"),
        ([begin(0, TEXT), grow(0, {"text": "a"})], "no type"),
        ([begin(0, TEXT), grow(0, {"type": "text_delta", "thinking": "a"})], "malformed"),
        ([begin(0, TOOL), begin(0, {**TOOL, "id": "b"})], "started again"),
        ([begin(0, {**TEXT, "text": "a"})] * 2, "started again"),
        ([begin(0, TEXT), begin(1, TEXT), grow(None, words("a"))], "no block index"),
        ([*block(0, THINKING, signed("s")), grow(0, signed("t"))], "other reasoning"),
        ([*block(0, THINKING, signed("s")), grow(0, thought("a"))], "signed and stopped"),
        ([*block(0, {**THINKING, "signature": "s"}), grow(0, signed("t"))], "other reasoning"),
        ([*block(0, {**THINKING, "signature": "s"}), grow(0, thought("a"))], "signed and stopped"),
        ([*block(0, THINKING, thought("a")), grow(0, thought("b")), SIGNED], "other reasoning"),
        ([begin(0, THINKING), grow(0, thought("a"))] * 2 + [SIGNED], "other reasoning"),
        ([*block(0, TEXT, words("a")), SIGNED], "other reasoning"),
        ([begin(0, TOOL), grow(0, None, partial_json="{}")], "delta must be"),
        ([begin(0, TOOL), grow(0, {"type": "new", "partial_json": "{}"})], "no type"),
        ([begin(0, TOOL), grow(0, words('{"q":1}'))], "in place of a call's input"),
        ([*block(0, TOOL), *block(0, {**TOOL, "input": {"q": 1}})], "started twice"),
        ([begin(0, TOOL), START, *block(0, TEXT, words("a"))], "started again"),
        ([*block(0, {"type": "future"}), grow(0, words("a"))], "not open"),
        ([*block(0, TEXT, words("a"), incomplete=True), grow(0, words("b"))], "given up"),
        ([begin(0, TEXT), grow(0, words("a")), begin(0, FALLBACK)], "took over"),
        ([begin(0, TEXT), STOP, grow(0, words("a"))], "after the message stopped"),
        ([{**DELTA, "delta": {"stop_reason": "refusal"}}, STOP], "stopped twice"),
    ],
    ids=lambda value: value if type(value) is str else "",
)
def test_what_would_lose_or_mix_content_is_an_error(events, cause):
    with pytest.raises(ec.ProtocolError, match=cause):
        reply(*events)


def test_a_stop_reason_after_the_stop_still_decides_what_may_run():
    refusal = {**DELTA, "delta": {"stop_reason": "refusal"}}
    message = read(wire.sse(START, *block(0, TOOL), STOP, refusal), "anthropic")
    assert (message.stop_reason, message.tool_calls[0].runnable) == ("refusal", False)


# What is shown


def test_input_from_a_start_event_is_shown_once():
    start, shown, _ = deltas_of(*block(0, {**TOOL, "input": {"q": 1}}))
    assert (start.block.arguments, shown) == ("", ec.ToolInputDelta(0, '{"q":1}'))


def test_replayed_deltas_are_kept_and_not_shown_again():
    marks = {"a": True, "b": False, "c": None}
    events = [begin(0, TEXT), *[grow(0, words(text), replayed=marks[text]) for text in marks]]
    assert reply(*events).content == (ec.Text("abc"),)
    for source in (wire.claude_events(events), wire.sse(*wire.claude_events(events))):
        shown = [d.text for d in ec.stream(source, "anthropic") if type(d) is ec.TextDelta]
        assert shown == ["b", "c"]


# Usage


def usage_of(first, last):
    start = {**START, "message": {**START["message"], "usage": first}}
    return read(wire.sse(start, {**DELTA, "usage": last}, STOP), "anthropic").usage


def test_a_negative_count_is_no_tokens():
    counts = {"input_tokens": -1, "cache_read_input_tokens": 33, "output_tokens": 5}
    whole = ec.parse_response({**START["message"], "usage": counts}, "anthropic")
    assert usage_of({"input_tokens": 32}, counts) == whole.usage == ec.Usage(0, 5, 33)
    assert whole.extra["anthropic"]["usage"] == {"input_tokens": -1}


def test_zeros_do_not_erase_what_was_counted():
    zeros = {"input_tokens": 0, "cache_read_input_tokens": 0, "output_tokens": 9}
    assert usage_of({"input_tokens": 190_000}, zeros) == ec.Usage(190_000, 9)
    cached = {**zeros, "cache_read_input_tokens": 190_000}
    assert usage_of({"input_tokens": 190_000}, cached) == ec.Usage(0, 9, 190_000)
    first = {"input_tokens": 190_000, "cache_read_input_tokens": 5}
    assert usage_of(first, {**zeros, "cache_read_input_tokens": 5}) == ec.Usage(190_000, 9, 5)
    blank = wire.event("metadata", {"usage": {"inputTokens": 0, "outputTokens": 0}})
    assert read(CONVERSE + blank).usage == ec.Usage(12, 34)


@pytest.mark.parametrize(
    ("odd", "count"), [("7", 7), (7.0, 7), ("many", 0), ("nan", 0), (10**400, 0), ([], 0), ({}, 0)]
)
def test_usage_never_fails_a_reply(odd, count):
    passes = [odd, {"type": "message", "input_tokens": odd}]
    assert usage_of(odd, {"input_tokens": odd, "iterations": passes}).context_tokens == count
    stop = wire.START + wire.event("messageStop", {"stopReason": "end_turn"})
    assert read(stop + wire.event("metadata", {"usage": odd})).complete
    metadata = wire.event("metadata", {"usage": {"inputTokens": odd}})
    assert read(stop + metadata).usage == ec.Usage(count)
    metrics = {"amazon-bedrock-invocationMetrics": {"inputTokenCount": odd}}
    nova = wire.invoke({"messageStart": {}}, {"messageStop": {}, **metrics})
    assert read(nova, "invoke").usage == ec.Usage(count)


# Lines that the standard passes over

CALL = wire.sse(*wire.claude_events(block(0, TOOL, *map(arguments, ('{"n":1', "0", "0}")))))
PIECE = b"data: " + wire.to_json(grow(0, arguments("0"))) + b"\n"
NAME = b"event: content_block_delta\n"


@pytest.mark.parametrize(
    "damaged",
    [
        NAME + b"12:00 " + PIECE,
        b"12:00 " + PIECE,
        b" " + PIECE,
        b"\xef\xbb\xbf" + PIECE,
        PIECE.removeprefix(b"data: "),
        PIECE[40:],
        b"data: 12:00 " + PIECE,
        PIECE.replace(b'"type":"content_block_delta",', b""),
        NAME,
        NAME + b": keep-alive" + PIECE,
        NAME.strip() + PIECE,
        b": ping" + PIECE,
        NAME + b"\ndata: \n",
        NAME + b"data: {}\n",
        b'data: {"data":%s}\n' % PIECE[6:-1],
    ],
    ids=lambda value: value[:34].decode(),
)
@pytest.mark.parametrize("size", [1, 10_000])
def test_a_piece_that_no_longer_reads_as_an_event_is_an_error(damaged, size):
    with pytest.raises(ec.ProtocolError) as caught:
        read(chunked(CALL.replace(NAME + PIECE, damaged), size), "anthropic")
    assert caught.value.partial.content == (ec.ToolCall("a", "lookup", '{"n":1', False),)


@pytest.mark.parametrize(
    "body",
    [
        CALL.replace(b"\n", b"\n\n"),
        CALL.replace(NAME, b"keep-alive\n" + NAME),
        CALL.replace(NAME, b': {"note":1}\nevent: ping\n\n' + NAME * 2),
        CALL + b'{"usage":{"cost":1}}\n',
    ],
    ids=["blank lines", "stray words", "comments and bare names", "a trailer"],
)
def test_lines_that_hold_nothing_are_passed_over(body):
    assert read(body, "anthropic") == read(CALL, "anthropic")


@pytest.mark.parametrize(
    "ending",
    [
        b'event: error\ndata: {"type":"overloaded_error","message":"Busy"}\n\n',
        b'event: error\ndata: {"code":"overloaded_error","message":"Busy"}\n\n',
        b'event: error\n\ndata: {"code":"overloaded_error","message":"Busy"}\n\n',
        b'data: {"type":"overloaded_error","message":"Busy"}\n\n',
        b'{"code":"overloaded_error","message":"Busy"}',
        b'{"type":"error","error":{"type":"overloaded_error","message":"Busy"}}',
        b'{\n  "error": {\n    "type": "overloaded_error",\n    "message": "Busy"\n  }\n}\n',
    ],
)
def test_an_error_in_a_gateways_form_is_the_services(ending):
    with pytest.raises(ec.ServiceError, match="overloaded_error: Busy") as caught:
        read(wire.sse(*HI[:3]) + ending, "anthropic")
    assert (caught.value.retryable, caught.value.partial.text) == (True, "Hi")


# Other APIs

OTHERS = {
    "Chat Completions": {"object": "chat.completion.chunk", "choices": []},
    "Responses": {"type": "response.created", "response": {}},
    "Gemini": {"candidates": []},
    "Converse": {"messageStart": {"role": "assistant"}},
}


@pytest.mark.parametrize("name", OTHERS)
def test_another_apis_stream_is_named(name):
    body = b"data: %s\n\ndata: [DONE]\n\n" % wire.to_json(OTHERS[name])
    for attempt in (
        lambda: read(body, "anthropic"),
        lambda: read([OTHERS[name]], "anthropic"),
        lambda: ec.parse_response(OTHERS[name], "anthropic"),
    ):
        with pytest.raises(ec.ProtocolError, match=f"looks like .*{name}") as caught:
            attempt()
        assert not caught.value.retryable


def test_anthropics_events_are_named_on_converse():
    with pytest.raises(ec.ProtocolError, match="'anthropic'"):
        read(HI, "converse")
    with pytest.raises(ec.ProtocolError, match="'anthropic'"):
        ec.parse_response(START["message"], "converse", None)


@pytest.mark.parametrize("path", recordings("*/*/*.sse"))
def test_a_recording_of_another_api_is_never_taken_for_a_cut_stream(path):
    with pytest.raises((ec.ProtocolError, ec.ServiceError), match=r"looks like|^\w+: "):
        read(path.read_bytes(), "anthropic")


@pytest.mark.parametrize("wrap", [lambda lost: lost, lambda lost: {"reasoningContent": lost}])
def test_content_that_botocore_did_not_know_asks_for_an_upgrade(wrap):
    content = wrap({"SDK_UNKNOWN_MEMBER": {"name": "signature"}})
    whole = {"output": {"message": {"content": [content]}}, "stopReason": "end_turn"}
    for attempt in (
        lambda: read([{"contentBlockDelta": {"contentBlockIndex": 0, "delta": content}}]),
        lambda: read([{"contentBlockStart": {"contentBlockIndex": 0, "start": content}}]),
        lambda: ec.parse_response(whole, "converse", None),
    ):
        with pytest.raises(ec.ProtocolError, match=r"'signature'.*upgrade botocore"):
            attempt()
