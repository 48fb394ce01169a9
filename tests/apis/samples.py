"""One reply in each API's spelling. An API joins the conformance suite by a line in `SAMPLES`."""

from collections.abc import Callable
from typing import NamedTuple

from eventcodec._apis.anthropic.request_in import ENDINGS as CLAUDE_ENDINGS
from eventcodec._apis.converse.request_in import ENDINGS as CONVERSE_ENDINGS
from tests import wire
from tests.streaming.samples import CLAUDE_EVENTS, CONVERSE, events_of


class Sample(NamedTuple):
    """The reply has signed reasoning, redacted reasoning, the text "Hi 😀" and one call."""

    events: list
    response: dict
    encode: Callable
    """Events to a body, given a function that writes JSON."""
    ending_for: Callable
    """A stop reason to the events, ended for that reason."""
    endings: dict
    overload: bytes
    """An error inside a 200, which says "Slow down" and is worth another attempt."""
    unknown: Callable
    """A value to an event of a new kind that holds it."""
    piece_in: Callable
    """An event to the object that has its index, if it is a piece of text, reasoning or input."""
    spare: Callable = lambda body: []
    """A body to the lengths at which it may be cut and still be whole."""
    recordings: str = "*.bin"

    def body(self, events=None):
        return self.encode(self.events if events is None else events, wire.to_json)


CONVERSE_EVENTS = events_of(CONVERSE, "converse")
CONVERSE_CONTENT = [
    {"reasoningContent": {"reasoningText": {"text": "Plan é \n", "signature": "c2ln"}}},
    {"reasoningContent": {"redactedContent": b"\x00\xff"}},
    {"text": "Hi 😀"},
    {"toolUse": {"toolUseId": "a", "name": "lookup", "input": {"q": 1}}},
]
OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Slow down"}}


def frame(name, payload):
    return wire.frame({":event-type": name, ":message-type": "event"}, payload)


def converse_frames(events, write):
    pairs = [pair for event in events for pair in event.items()]
    return b"".join(frame(name, write({**body, "p": "abcd"})) for name, body in pairs)


def converse_piece(event):
    body = event.get("contentBlockDelta", {})
    delta = body.get("delta", {})
    is_input = delta.get("toolUse", {}).keys() == {"input"}
    return body if is_input or "text" in delta or "reasoningContent" in delta else None


def claude_piece(event):
    kinds = ("text_delta", "thinking_delta", "signature_delta", "input_json_delta")
    is_piece = event.get("type") == "content_block_delta" and event["delta"]["type"] in kinds
    return event if is_piece else None


ANTHROPIC = Sample(
    events=CLAUDE_EVENTS,
    response={
        **CLAUDE_EVENTS[0]["message"],
        "content": [
            {"type": "thinking", "thinking": "Plan é \n", "signature": "c2ln"},
            {"type": "redacted_thinking", "data": "RXhh"},
            {"type": "text", "text": "Hi 😀"},
            {"type": "tool_use", "id": "a", "name": "lookup", "input": {"q": 1}},
        ],
        "stop_reason": "tool_use",
        "usage": {"input_tokens": 12, "output_tokens": 34},
    },
    encode=lambda events, write: b"".join(
        b"event: %s\ndata: %s\n\n" % (event["type"].encode(), write(event)) for event in events
    ),
    ending_for=lambda reason: wire.claude_events(CLAUDE_EVENTS[1:-2], stop=reason),
    endings=CLAUDE_ENDINGS,
    overload=wire.sse(OVERLOADED),
    unknown=lambda value: {"type": "future", "k": value},
    piece_in=claude_piece,
    spare=lambda body: [len(body) - 2, len(body) - 1],  # Only the blank line is missing.
    recordings="*.sse",
)
SAMPLES = {
    "converse": Sample(
        events=CONVERSE_EVENTS,
        response={
            "output": {"message": {"role": "assistant", "content": CONVERSE_CONTENT}},
            "stopReason": "tool_use",
            "usage": {"inputTokens": 12, "outputTokens": 34, "totalTokens": 46},
            "metrics": {"latencyMs": 567},
        },
        encode=converse_frames,
        ending_for=lambda reason: [
            *CONVERSE_EVENTS[:-2],
            {"messageStop": {"stopReason": reason}},
            CONVERSE_EVENTS[-1],
        ],
        endings=CONVERSE_ENDINGS,
        overload=wire.exception("throttlingException", "Slow down"),
        unknown=lambda value: {"future": {"k": value}},
        piece_in=converse_piece,
        # Only the metadata is missing.
        spare=lambda body: [len(converse_frames(CONVERSE_EVENTS[:-1], wire.to_json))],
    ),
    "anthropic": ANTHROPIC,
    "invoke": ANTHROPIC._replace(
        encode=lambda events, write: b"".join(
            frame("chunk", write({"bytes": write(event), "p": "abcd"})) for event in events
        ),
        overload=wire.invoke(OVERLOADED),
        spare=lambda body: [],
        recordings="*.bin",
    ),
}
