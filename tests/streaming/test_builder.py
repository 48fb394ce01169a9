import copy

import pytest

import eventcodec as ec
from tests import wire
from tests.streaming.samples import CONVERSE


def test_deltas():
    call = ec.ToolCall("a", "lookup", runnable=False)
    assert list(ec.MessageBuilder("converse", None).feed(CONVERSE)) == [
        ec.BlockStart(0, ec.Reasoning("")),
        ec.ReasoningDelta(0, "Plan é \n"),
        ec.BlockEnd(0, ec.Reasoning("Plan é \n", "c2ln")),
        ec.BlockStart(1, ec.RedactedReasoning(b"")),
        ec.BlockEnd(1, ec.RedactedReasoning(b"\x00\xff")),
        ec.BlockStart(2, ec.Text("")),
        ec.TextDelta(2, "Hi "),
        ec.TextDelta(2, "😀"),
        ec.BlockEnd(2, ec.Text("Hi 😀")),
        ec.BlockStart(3, call),
        ec.ToolInputDelta(3, '{"q":'),
        ec.ToolInputDelta(3, "1}"),
        ec.BlockEnd(3, ec.ToolCall("a", "lookup", '{"q":1}', False)),
    ]


@pytest.mark.parametrize(
    ("pieces", "text"),
    [
        (["\ud83d", "\ude00"], "😀"),
        (["\ud83d", "", "\ude00"], "😀"),
        (["\ud83d", "\ud83d", "\ude00x"], "\ud83d😀x"),
        (["a\ud83d"], "a\ud83d"),
        (["\ude00", "a"], "\ude00a"),
    ],
    ids=ascii,
)
def test_surrogates_with_a_snapshot_after_each(pieces, text):
    builder, deltas = ec.MessageBuilder("converse", None), []
    builder.feed(wire.START)
    for piece in pieces:
        deltas += builder.feed(wire.delta(0, text=piece))
        builder.snapshot()
    deltas += builder.feed(wire.ending())
    assert builder.finish().text == text
    assert "".join(delta.text for delta in deltas if type(delta) is ec.TextDelta) == text


def test_a_snapshot_does_not_change_afterwards():
    builder = ec.MessageBuilder("converse", None)
    builder.feed(wire.START + wire.delta(0, text="a") + wire.event("future", {}))
    snapshot = builder.snapshot()
    saved = copy.deepcopy(snapshot)
    builder.feed(wire.delta(0, text="b") + wire.event("future", {}) + wire.ending())
    assert (snapshot, snapshot.text, snapshot.complete) == (saved, "a", False)
    assert builder.finish().text == "ab"


def test_deltas_before_a_fault_come_first_and_the_builder_stays_failed():
    builder = ec.MessageBuilder("converse", None)
    deltas = iter(builder.feed(wire.delta(0, text="Hi") + wire.exception("xException", "no")))
    assert [next(deltas), next(deltas)][1] == ec.TextDelta(0, "Hi")
    for attempt in (lambda: next(deltas), lambda: builder.feed(wire.ending()), builder.finish):
        with pytest.raises(ec.ServiceError):
            attempt()


def test_an_interrupted_builder_never_completes():
    class Interrupting:
        def to_dict(self, **options):
            raise KeyboardInterrupt

    builder = ec.MessageBuilder("converse", None)
    builder.feed(wire.delta(0, text="Hi"))
    with pytest.raises(KeyboardInterrupt):
        builder.add(Interrupting())
    with pytest.raises(ec.StreamError, match="interrupted") as caught:
        builder.feed(wire.ending())
    assert caught.value.partial.text == "Hi"


def test_misuse():
    with pytest.raises(ec.ArgumentError, match="converse, anthropic, invoke"):
        ec.EventDecoder("openai")
    builder = ec.MessageBuilder("converse", None)
    with pytest.raises(ec.ArgumentError, match="expected bytes"):
        builder.feed("text")
    builder.feed(CONVERSE)
    assert builder.finish() == builder.finish()
    with pytest.raises(ec.ArgumentError, match="already ended"):
        builder.feed(b"")


def test_kinds_that_take_turns_at_one_index_are_never_fused_or_reordered():
    def reasoning(**members):
        return wire.delta(0, reasoningContent=members)

    frames = [
        reasoning(redactedContent=b"\0"),
        wire.delta(0, text="T"),
        reasoning(text="x") + reasoning(signature="s"),
        reasoning(redactedContent=b"\xff"),
        wire.delta(0, text="U"),
        wire.call(0, "a", "{}"),
    ]
    assert ec.read_message(wire.converse(*frames), "converse", None).content == (
        ec.RedactedReasoning(b"\0"),
        ec.Text("T"),
        ec.Reasoning("x", "s"),
        ec.RedactedReasoning(b"\xff"),
        ec.Text("U"),
        ec.ToolCall("a", "lookup", "{}"),
    )


class Words(str):
    pass


class Count(int):
    pass


class Members(dict):
    pass


def subclassed(value):
    if isinstance(value, dict):
        return Members({Words(key): subclassed(item) for key, item in value.items()})
    if isinstance(value, list):
        return tuple(map(subclassed, value))
    return {str: Words, int: Count, bytes: bytearray}.get(type(value), lambda same: same)(value)


def test_a_plain_event_may_hold_a_kind_of_string():
    builder = ec.MessageBuilder("converse", None)
    body = {"contentBlockIndex": 0, "delta": {"text": Words("Hi")}}
    _, delta = builder.add({"contentBlockDelta": body})
    assert type(delta.text) is type(builder.snapshot().content[0].text) is str
    assert body == {"contentBlockIndex": 0, "delta": {"text": "Hi"}}


CLAUDE_EVENTS = wire.claude_events(
    wire.claude_block(0, {"type": "text", "text": ""}, {"type": "text_delta", "text": "Hi"}),
    [{"type": "citation", "k": 1}, {"type": "future", "chunk": 1}],
)


@pytest.mark.parametrize(
    ("api", "body"),
    [
        ("converse", wire.converse(wire.redacted(0, b"r"), wire.text(1, "Hi"), wire.call(2, "a"))),
        ("anthropic", wire.sse(*CLAUDE_EVENTS)),
        ("invoke", wire.invoke(*CLAUDE_EVENTS)),
    ],
    ids=["converse", "anthropic", "invoke"],
)
def test_events_made_of_subclasses_give_the_same_message_as_bytes(api, body):
    events = list(ec.EventDecoder(api).feed(body))
    message = ec.read_message(body, api, None)
    assert ec.read_message(map(subclassed, events), api, None) == message
    if api == "invoke":
        chunks = [subclassed({"chunk": {"bytes": wire.to_json(event)}}) for event in events]
        assert ec.read_message(chunks, api, None) == message


def test_a_delta_that_lacks_only_its_blank_line_is_delivered_before_the_cut():
    seen = []
    with pytest.raises(ec.TruncatedStreamError):
        seen.extend(ec.stream(wire.sse(*CLAUDE_EVENTS[:3])[:-1], "anthropic"))
    assert seen[-1] == ec.TextDelta(0, "Hi")


def test_limits_of_the_wrong_type_are_named():
    for use in (
        ec.EventDecoder,
        ec.MessageBuilder,
        lambda api, **options: ec.parse_messages([], api, **options),
    ):
        with pytest.raises(ec.ArgumentError, match="must be a Limits"):
            use("anthropic", limits={"max_depth": 1})
