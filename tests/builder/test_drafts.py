"""What a draft offers that no released API uses, through an API that calls it directly."""

import pytest

import eventcodec as ec
from eventcodec._apis import registry
from eventcodec._apis.stream_in import Assembler
from tests import wire

BLOCKS = {
    "text": ec.Text,
    "reasoning": ec.Reasoning,
    "call": ec.ToolCall,
    "media": ec.Media,
}


class Direct(Assembler):
    """Each event names a call. There is no stop event: a reason, and then the end of input."""

    def take_event(self, event):
        if not self.draft.started:
            self.draft.start(None)
        match event["type"], *event["with"]:
            case "start" | "replace" as name, index, kind, fields:
                getattr(self.blocks, name)(index, BLOCKS[kind](**fields))
            case "sign", index, kind, signature:
                self.blocks.sign(index, BLOCKS[kind], signature)
            case "reason", reason:
                self.draft.stop_reason = reason
            case name, *arguments:
                getattr(self.blocks, name)(*arguments)

    def take_end(self):
        if self.draft.stop_reason is not None:
            self.draft.stop(self.draft.stop_reason, "finished")


@pytest.fixture(autouse=True)
def direct_api(monkeypatch):
    over_sse = registry.APIS["anthropic"]
    direct = over_sse._replace(name="direct", stream=over_sse.stream._replace(assembler=Direct))
    monkeypatch.setattr(registry, "_NAMES", (*registry._NAMES, "direct"))
    monkeypatch.setitem(registry._LOADED, "direct", direct)


def body(*calls):
    return wire.sse(*[{"type": name, "with": arguments} for name, *arguments in calls])


def run(*calls, **options):
    reply = ec.stream(body(*calls, ("reason", "done")), "direct", **options)
    return list(reply), reply.message.content


CALL = {"id": "a", "name": "f"}


def test_any_block_may_be_signed():
    _, content = run(
        ("text", 0, "Hi"),
        ("sign", 0, "text", "s0"),
        ("start", 1, "call", CALL),
        ("sign", 1, "call", "s1"),
        ("tool_input", 1, "{}"),
        ("start", 2, "media", {"kind": "image", "reference": "https://a"}),
        ("sign", 2, "media", "s2"),
        ("sign", 3, "text", "s3"),
    )
    assert content == (
        ec.Text("Hi", signature="s0"),
        ec.ToolCall("a", "f", "{}", signature="s1"),
        ec.Media("image", reference="https://a", signature="s2"),
        ec.Text("", signature="s3"),
    )


def test_a_signature_in_a_start_is_kept():
    _, content = run(
        ("start", 0, "text", {"text": "Hi", "signature": "s0"}),
        ("start", 1, "call", CALL | {"signature": "s1"}),
    )
    assert content == (ec.Text("Hi", signature="s0"), ec.ToolCall("a", "f", signature="s1"))


def test_text_never_joins_what_was_signed():
    _, content = run(("text", 0, "a"), ("sign", 0, "text", "s"), ("text", 0, "b"))
    assert content == (ec.Text("a", signature="s"), ec.Text("b"))


def test_a_final_form_overrules_the_pieces_and_shows_only_what_it_adds():
    final = {"id": "b", "name": "f", "arguments": '{"q":1}'}
    deltas, content = run(
        ("start", 0, "call", CALL), ("tool_input", 0, '{"q"'), ("replace", 0, "call", final)
    )
    assert content == (ec.ToolCall(**final),)
    assert deltas[1:] == [
        ec.ToolInputDelta(0, '{"q"'),
        ec.ToolInputDelta(0, ":1}"),
        ec.BlockEnd(0, ec.ToolCall(**final, runnable=False)),
    ]


def test_a_final_form_that_differs_is_shown_only_by_its_end():
    final = {"text": "other", "signature": "whole"}
    deltas, content = run(
        ("reasoning", 0, "first"),
        ("sign", 0, "reasoning", "partial"),
        ("replace", 0, "reasoning", final),
    )
    assert content == (ec.Reasoning(**final),)
    assert deltas[1:] == [ec.ReasoningDelta(0, "first"), ec.BlockEnd(0, content[0])]


@pytest.mark.parametrize(
    ("kind", "final", "text"),
    [("text", {"text": "Hi"}, "Hi"), ("call", CALL | {"arguments": "{}"}, "{}")],
)
def test_a_final_form_needs_no_start_and_may_come_twice(kind, final, text):
    deltas, content = run(*[("replace", 0, kind, final)] * 2)
    assert content == (BLOCKS[kind](**final),)
    assert (len(deltas), deltas[1].text) == (3, text)


def test_a_final_form_after_the_stop_resumes_its_block():
    deltas, content = run(("text", 0, "a"), ("stop", 0), ("replace", 0, "text", {"text": "ab"}))
    assert content == (ec.Text("ab"),)
    assert deltas[3:] == [
        ec.BlockStart(0, ec.Text(""), resumed=True),
        ec.TextDelta(0, "b"),
        ec.BlockEnd(0, ec.Text("ab")),
    ]


def test_a_final_form_counts_against_the_limits_in_place_of_its_pieces():
    limits, text = ec.Limits(max_message_size=10_000), "x" * 6000
    run(("text", 0, text), ("replace", 0, "text", {"text": text}), limits=limits)
    with pytest.raises(ec.LimitError, match="max_message_size"):
        run(("text", 0, text), ("replace", 0, "text", {"text": text * 2}), limits=limits)


def test_a_signature_counts_against_the_limits():
    with pytest.raises(ec.LimitError, match="max_message_size"):
        run(("sign", 0, "text", "s" * 2000), limits=ec.Limits(max_message_size=1000))


def test_the_end_of_input_may_be_what_completes_a_message():
    builder = ec.MessageBuilder("direct")
    builder.feed(body(("text", 0, "Hi"), ("reason", "done")))
    assert not builder.snapshot().complete
    assert builder.close() == [ec.BlockEnd(0, ec.Text("Hi"))]
    assert (builder.finish().complete, builder.finish().stop_reason) == (True, "done")
    with pytest.raises(ec.TruncatedStreamError):
        ec.read_message(body(("text", 0, "Hi")), "direct")


def test_a_connection_that_fails_is_not_the_end_of_input():
    def source():
        yield body(("start", 0, "call", CALL), ("reason", "done"))
        raise ConnectionResetError

    with pytest.raises(ConnectionResetError) as caught:
        ec.read_message(source(), "direct")
    assert not caught.value.partial.complete
    assert not caught.value.partial.tool_calls[0].runnable
