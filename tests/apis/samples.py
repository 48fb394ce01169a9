"""One reply in each API's spelling. An API joins the conformance suite by a line in `SAMPLES`."""

import re
from collections.abc import Callable
from typing import NamedTuple

import eventcodec as ec
from eventcodec._apis.anthropic.request_in import ENDINGS as CLAUDE_ENDINGS
from eventcodec._apis.chat.request_in import ENDINGS as CHAT_ENDINGS
from eventcodec._apis.converse.request_in import ENDINGS as CONVERSE_ENDINGS
from eventcodec._apis.gemini.request_in import ENDINGS as GEMINI_ENDINGS
from eventcodec._apis.responses.request_in import ENDINGS as RESPONSES_ENDINGS
from tests import gemini_wire, openai_wire, wire
from tests.streaming.samples import CLAUDE_EVENTS, CONVERSE, events_of


class Sample(NamedTuple):
    """The reply has reasoning, an opaque block, the text "Hi 😀" and one call."""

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
    opaque: type = ec.RedactedReasoning
    has_start: bool = True
    """Whether nothing else can make up for its first event."""
    opens_blocks: bool = False
    """Whether a piece also begins its block, for which it is parsed whole."""
    transport_in: Callable | None = None
    """An event to the object that has its transport members, if that is not its piece."""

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
PLAN, GREETING, INPUT = [*"Plan é \n"], [*"Hi ", "😀"], [*'{"q":1}']
BUSY = {"error": {"code": "server_error", "message": "Slow down", "param": None}}


def event_ends(body, first, ending):
    """The lengths at which the events from number `first` on are whole, with or without blanks."""
    ends = [match.start() for match in re.finditer(re.escape(ending), body)][first:]
    return [end + more for end in ends for more in range(len(ending) + 1) if end + more < len(body)]


RESPONSES_ITEMS = [
    (openai_wire.reasoning_item("c2ln", "".join(PLAN)), PLAN),
    ({"id": "ws_1", "type": "web_search_call", "status": "completed"}, ()),
    (openai_wire.message_item("".join(GREETING)), GREETING),
    (openai_wire.call_item("a", "".join(INPUT)), INPUT),
]
RESPONSES_RUNS = [
    openai_wire.item_events(index, item, *pieces)
    for index, (item, pieces) in enumerate(RESPONSES_ITEMS)
]
RESPONSES = Sample(
    events=openai_wire.responses_events(*RESPONSES_RUNS),
    response=openai_wire.response([item for item, _ in RESPONSES_ITEMS]),
    encode=lambda events, write: ANTHROPIC.encode(events, write),
    ending_for=lambda reason: openai_wire.responses_events(
        *RESPONSES_RUNS, reason=None if reason == "completed" else reason
    ),
    endings=RESPONSES_ENDINGS,
    overload=wire.sse({"type": "error", **BUSY}),
    unknown=ANTHROPIC.unknown,
    piece_in=lambda event: (
        event
        if event.get("type", "").endswith(("text.delta", "function_call_arguments.delta"))
        else None
    ),
    spare=ANTHROPIC.spare,
    recordings="*/*.sse",
    opaque=ec.Native,
    has_start=False,
)


def detail(kind, **members):
    return {"type": f"reasoning.{kind}", **members, "format": "anthropic-claude-v1", "index": 0}


def chat_events(reason="tool_calls"):
    details = [*(detail("text", text=text) for text in PLAN), detail("text", signature="c2ln")]
    chunks = openai_wire.chat_chunks(
        *({"reasoning_details": [each]} for each in (*details, detail("encrypted", data="RXhh"))),
        *({"content": text} for text in GREETING),
        openai_wire.call_piece(0, "a", "lookup", ""),
        *(openai_wire.call_piece(0, arguments=text) for text in INPUT),
        finish=reason,
    )
    return [*chunks, {"data": "[DONE]"}]


def chat_piece(event):
    """Usage, errors and a finish reason may come beside a piece, and are not on the fast path."""
    [choice] = event.get("choices") or [{}] if len(event.get("choices", ())) < 2 else [{}]
    delta = choice.get("delta") or {}
    has_text = any(delta.get(name) for name in ("content", "reasoning", "reasoning_content"))
    has_text = has_text or any("text" in each for each in delta.get("reasoning_details") or ())
    is_piece = has_text or delta.get("tool_calls")
    return delta if is_piece and not choice.get("finish_reason") and not choice["index"] else None


CHAT_MESSAGE = {
    "role": "assistant",
    "content": "Hi 😀",
    "reasoning_details": [
        detail("text", text="".join(PLAN), signature="c2ln"),
        detail("encrypted", data="RXhh"),
    ],
    **openai_wire.call_piece(None, "a", "lookup", "".join(INPUT)),
}
CHAT = Sample(
    events=chat_events(),
    response=openai_wire.usage_chunk()
    | {"choices": [{"index": 0, "message": CHAT_MESSAGE, "finish_reason": "tool_calls"}]},
    encode=lambda events, write: b"".join(
        openai_wire.DONE if "data" in event else b"data: %s\n\n" % write(event) for event in events
    ),
    ending_for=chat_events,
    endings=CHAT_ENDINGS,
    overload=openai_wire.data(BUSY),
    unknown=lambda value: {"future": {"k": value}},
    piece_in=chat_piece,
    # Not every server sends usage or `[DONE]` after its finish reason.
    spare=lambda body: event_ends(body, -3, b"\n\n"),
    recordings="*/*.sse",
    has_start=False,
    opens_blocks=True,
    transport_in=lambda event: event,
)


def gemini_events(reason="STOP"):
    parts = [
        *({"text": text, "thought": True} for text in PLAN),
        {"executableCode": {"language": "PYTHON", "code": "1"}, "thoughtSignature": "RXhh"},
        *({"text": text} for text in GREETING),
        gemini_wire.call("lookup", {"q": 1}, "c2ln", id="a"),
    ]
    return [*gemini_wire.chunks(*parts, finish=None), gemini_wire.chunk(finish=reason)]


def gemini_piece(event):
    [candidate] = event.get("candidates") or [{}]
    [part, *others] = candidate.get("content", {}).get("parts") or [{}]
    is_plain = part.get("text") and "thoughtSignature" not in part and not others
    return part if is_plain and candidate.keys() <= {"content", "index"} else None


GEMINI_PARTS = [
    part
    for event in gemini_events()
    for part in event["candidates"][0].get("content", {}).get("parts", ())
]
GEMINI = Sample(
    events=gemini_events(),
    response=gemini_wire.chunk(*GEMINI_PARTS, finish="STOP"),
    encode=lambda events, write: b"".join(b"data: %s\r\n\r\n" % write(event) for event in events),
    ending_for=gemini_events,
    endings=GEMINI_ENDINGS,
    overload=gemini_wire.sse(
        {"error": {"code": 503, "status": "UNAVAILABLE", "message": "Slow down"}}
    ),
    unknown=CHAT.unknown,
    piece_in=gemini_piece,
    spare=lambda body: event_ends(body, -1, b"\r\n\r\n"),
    recordings="*/*.sse",
    opaque=ec.Native,
    has_start=False,
    opens_blocks=True,
    transport_in=lambda event: event,
)
SAMPLES = {
    "responses": RESPONSES,
    "chat": CHAT,
    "gemini": GEMINI,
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
