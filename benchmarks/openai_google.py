"""Races on Responses, Chat and Gemini: bytes to a message, and the whole turn."""

from functools import partial

import eventcodec as ec
from benchmarks import bare, decoding, turns, workloads
from benchmarks import openai_google_peers as peers
from benchmarks.race import BARE, OURS, Heat, Race
from tests import corpus
from tests.gemini_wire import GEMINI
from tests.openai_wire import GPT

FRAMES = {
    "responses": workloads.responses_frames,
    "chat": workloads.chat_frames,
    "gemini": workloads.gemini_frames,
}
TITLES = {"responses": "Responses", "chat": "Chat", "gemini": "Gemini"}
SDKS = {
    "responses": {"OpenAI SDK": peers.final_response},
    "chat": {"OpenAI SDK": peers.final_completion},
    "gemini": {"google-genai": peers.genai_text, "lm15": peers.lm15_text},
}
_SHAPES = (
    *("50 events", "5,000 events", "50,000 events", "5,000 events, a frame per chunk"),
    *("5,000 events, CJK", "1,000 replies of 20 events"),
)


def text(api, chunks):
    return ec.read_message(chunks, api).text


def recorded(api):
    """Those that every contender reads to the same text."""
    streams = []
    for path in sorted(corpus.ROOT.glob(f"{api}/*/*.sse")):
        events = decoding.split_events(path.read_bytes())
        try:
            if all(read(events) == text(api, events) for read in SDKS[api].values()):
                streams.append(events)
        except Exception:  # Each SDK has its own ways to refuse one.
            continue
    return streams, list


def responses_turn(client, items):
    with client.responses.stream(model=GPT, input=items) as stream:
        return stream.get_final_response().output_text


def chat_turn(client, messages):
    options = {"stream_options": {"include_usage": True}}
    with client.chat.completions.stream(model=GPT, messages=messages, **options) as stream:
        return stream.get_final_completion().choices[0].message.content


def own_history(api, model, count):
    """The usual history, as if this model had written it."""
    entries, _ = turns.history(count)
    kept = (ec.Text, ec.ToolCall, ec.ToolResult) + ((ec.Reasoning,) if api != "chat" else ())
    origin = ec.Origin(api, model)
    return [
        ec.Message(each.role, [b for b in each.content if type(b) in kept], each.origin and origin)
        for each in entries
    ]


def whole_turn(api, count):
    chunks = workloads.chunked(FRAMES[api](turns.EVENTS))
    model, make_client, their_turn = {
        "responses": (GPT, peers.openai_client, responses_turn),
        "chat": (GPT, peers.openai_client, chat_turn),
        "gemini": (GEMINI, peers.genai_client, peers.genai_turn),
    }[api]
    entries = own_history(api, model, count)
    dicts = ec.replay(entries, api, model).messages
    ours, theirs = (make_client(lambda: chunks) for _ in range(2))
    runners = {
        OURS: turns.NextRound(entries, turns.sending(ours), api, model),
        next(iter(SDKS[api])): partial(their_turn, theirs, dicts),
    }
    return Heat(1, runners)


def races():
    for api, title in TITLES.items():
        for count in turns.SIZES:
            prepare = partial(whole_turn, api, count)
            yield Race(f"Whole turn on {title}", f"{count:,} messages", "turn", prepare)
    for api, title in TITLES.items():
        runners = {OURS: partial(text, api), **SDKS[api], BARE: bare.over_sse}
        shapes = decoding.shapes(FRAMES[api], "", None)
        chosen = {name: shapes[name] for name in _SHAPES}
        for name, workload in (
            chosen | {"recordings, a frame per chunk": partial(recorded, api)}
        ).items():
            yield Race(
                f"{title} bytes to message",
                name,
                "event",
                partial(decoding.heat, workload, runners),
            )
