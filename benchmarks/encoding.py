"""Races from one API's bytes to another's."""

from functools import partial
from itertools import permutations

import eventcodec as ec
from benchmarks import openai_google, openai_google_peers, workloads
from benchmarks.race import FLOOR, OURS, Heat, Race
from tests import wire

KEY = "a key for the benchmarks alone"
FRAMES = {
    "converse": workloads.converse_frames,
    "anthropic": workloads.sse_frames,
    "invoke": workloads.invoke_frames,
    **openai_google.FRAMES,
}


def transcoded(source, target, chunks):
    with ec.transcode(chunks, source, target, wire.CLAUDE, seal_key=KEY) as out:
        return list(out)


def decoded(source, chunks):
    with ec.stream(chunks, source, wire.CLAUDE) as reply:
        for _ in reply:
            pass


def beside_decoding(source, target, count):
    frames = FRAMES[source](count)
    chunks = workloads.chunked(frames)
    runners = {
        OURS: partial(transcoded, source, target, chunks),
        FLOOR: partial(decoded, source, chunks),
    }
    return Heat(len(frames), runners, lambda _: None)


def anthropic_to_chat(count, chunk):
    frames = workloads.sse_frames(count)
    runners = {
        OURS: partial(transcoded, "anthropic", "chat", chunk(frames)),
        "linguafranca": partial(openai_google_peers.linguafranca_chat, chunk(frames)),
    }
    return Heat(len(frames), runners, lambda sent: ec.read_message(sent, "chat").text)


def races():
    for count, chunk, note in (
        (50, workloads.chunked, ""),
        (5_000, workloads.chunked, ""),
        (50_000, workloads.chunked, ""),
        (5_000, list, ", a frame per chunk"),
    ):
        prepare = partial(anthropic_to_chat, count, chunk)
        yield Race("Anthropic bytes to Chat bytes", f"{count:,} events{note}", "event", prepare)
    directions = [(*pair, 5_000) for pair in permutations(FRAMES, 2)]
    directions += [("anthropic", target, 50_000) for target in FRAMES if target != "anthropic"]
    for source, target, count in directions:
        workload, prepare = (
            f"{source} to {target}, {count:,} events",
            partial(beside_decoding, source, target, count),
        )
        yield Race("`transcode`, beside decoding alone", workload, "event", prepare)
