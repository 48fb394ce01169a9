import pytest

import eventcodec as ec
from tests import wire
from tests.streaming.samples import CLAUDE_EVENTS, STREAMS, events_of, read

METRICS = {"amazon-bedrock-invocationMetrics": {"inputTokenCount": 7, "outputTokenCount": 8}}
INTERVENED = {"amazon-bedrock-guardrailAction": "INTERVENED"}
NOVA = [
    {"messageStart": {"role": "assistant"}},
    {"contentBlockDelta": {"delta": {"text": "Hi"}, "contentBlockIndex": 0}},
    {
        "contentBlockStart": {
            "start": {"toolUse": {"toolUseId": "a", "name": "f"}},
            "contentBlockIndex": 1,
        }
    },
    {"messageStop": {"stopReason": "tool_use"}},
    {"metadata": {"usage": {"inputTokens": 1, "outputTokens": 2, "cacheReadInputTokenCount": 3}}},
]


def ending_with(events, members):
    return wire.invoke(*events[:-1], events[-1] | members)


def test_claude_gives_what_it_gives_over_sse_with_the_metrics():
    message = read(ending_with(CLAUDE_EVENTS, METRICS), "invoke")
    direct = read(STREAMS["anthropic"], "anthropic")
    assert (message.content, message.usage) == (direct.content, direct.usage)
    assert message.extra == {**direct.extra, "invoke": METRICS}


def test_nova():
    message = read(ending_with(NOVA, METRICS), "invoke")
    assert message.content == (ec.Text("Hi"), ec.ToolCall("a", "f"))
    assert (message.usage, message.extra) == (ec.Usage(1, 2, 3), {"invoke": METRICS})


def test_metrics_stand_in_for_missing_usage():
    assert read(ending_with(NOVA[:-1], METRICS), "invoke").usage == ec.Usage(7, 8)


@pytest.mark.parametrize("events", [CLAUDE_EVENTS, NOVA], ids=["claude", "nova"])
def test_metrics_in_a_chunk_of_their_own(events):
    assert read(wire.invoke(*events, METRICS), "invoke").extra["invoke"] == METRICS


@pytest.mark.parametrize("events", [CLAUDE_EVENTS, NOVA], ids=["claude", "nova"])
def test_no_call_runs_after_a_guardrail_intervened(events):
    message = read(ending_with(events, INTERVENED), "invoke")
    assert message.complete
    assert not message.tool_calls[0].runnable


def test_another_family_gives_events_but_no_message():
    events = [{"generation": "Hi", "stop_reason": None}, {"generation": "", **METRICS}]
    assert events_of(wire.invoke(*events), "invoke") == events
    with pytest.raises(ec.ProtocolError, match=r"generation.*EventDecoder"):
        read(wire.invoke(*events), "invoke")


@pytest.mark.parametrize("chunk", [{}, {"bytes": "!"}, {"bytes": b"[]"}, {"bytes": b"{"}])
def test_a_chunk_without_an_event(chunk):
    with pytest.raises(ec.ProtocolError):
        events_of(wire.event("chunk", chunk), "invoke")
