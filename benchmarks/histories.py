"""Races on whole histories: storage formats, the store, replay and compaction."""

import json
from binascii import a2b_base64, b2a_base64
from functools import cache, partial
from itertools import count as counting
from pathlib import Path
from tempfile import TemporaryDirectory

import cbor2
import msgpack
import orjson
import ormsgpack
from msgspec.structs import replace

import eventcodec as ec
from benchmarks import peers, workloads
from benchmarks.race import OURS, Heat, Race
from tests import wire

_USAGE = {"inputTokens": 4812, "outputTokens": 334, "totalTokens": 5146}
_METADATA = {"stopReason": "tool_use", "usage": _USAGE, "metrics": {"latencyMs": 5120}}
_ORIGIN = {"api": "converse", "modelId": wire.CLAUDE, "vendor": "anthropic"}


def both_forms(count, metadata=False):
    """The same history as our messages and as boto3's dicts."""
    dicts = workloads.agent_history(count)
    if not metadata:
        return [
            replace(each, origin=None) for each in ec.parse_messages(dicts, "converse", None)
        ], dicts
    ours, theirs = [], []
    for each in dicts:
        if each["role"] == "assistant":
            response = {"output": {"message": each}, **_METADATA}
            ours.append(ec.parse_response(response, "converse", wire.CLAUDE))
            theirs.append({**each, **_ORIGIN, **_METADATA})
        else:
            ours += ec.parse_messages([each], "converse", None)
            theirs.append(each)
    return ours, theirs


def _to_base64(blob):
    return b2a_base64(blob, newline=False).decode()


def orjson_round_trip(dicts):
    """orjson has no hook for reading, so this looks in the one place that holds bytes."""
    messages = orjson.loads(orjson.dumps(dicts, default=_to_base64))
    for message in messages:
        for block in message["content"]:
            if "reasoningContent" in block:
                reasoning = block["reasoningContent"]
                if "redactedContent" in reasoning:
                    reasoning["redactedContent"] = a2b_base64(reasoning["redactedContent"])
    return messages


def round_trip(format, count, metadata):
    ours, dicts = both_forms(count, metadata)
    others = {
        "msgpack": {
            "ormsgpack": lambda: ormsgpack.unpackb(ormsgpack.packb(dicts)),
            "msgpack": lambda: msgpack.unpackb(msgpack.packb(dicts)),
        },
        "json": {
            "orjson + base64": lambda: orjson_round_trip(dicts),
            "json + base64": lambda: peers.json_loads(peers.json_dumps(dicts)),
        },
        "cbor": {"cbor2": lambda: cbor2.loads(cbor2.dumps(dicts))},
    }[format]
    runners = {OURS: lambda: ec.loads(ec.dumps(ours, format), format), **others}
    assert runners[OURS]() == ours
    assert all(run() == dicts for run in others.values())
    if format == "json" and not metadata:
        runners["pydantic-ai"] = partial(
            peers.pydantic_ai_round_trip, peers.pydantic_ai_history(dicts)
        )
    return Heat(count, runners, len)


@cache
def _folder():
    return TemporaryDirectory()


_numbers = counting()


def stores(count, metadata):
    ours, dicts = both_forms(count, metadata)
    stem = Path(_folder().name) / str(next(_numbers))
    pairs = {
        OURS: (ec.Store(f"{stem}.ours"), ours),
        "sqlite3 + JSON": (peers.JsonRows(f"{stem}.theirs"), dicts),
    }
    for store, history in pairs.values():
        store.append("other", history[:2] * 2_000)  # So that the log has reached its full size.
        store.append("chat", history)
    return pairs


def loading(count, metadata):
    pairs = stores(count, metadata)
    return Heat(
        count, {name: partial(store.load, "chat") for name, (store, _) in pairs.items()}, len
    )


def appending(count):
    def append_ten(store, history):
        for message in history[:10]:
            store.append("chat", [message])

    return Heat(
        10, {name: partial(append_ten, *pair) for name, pair in stores(count, True).items()}
    )


def replaying(count):
    ours, _ = both_forms(count, True)
    ours, dicts = ours[:-1], workloads.agent_history(count)[:-1]
    runners = {
        OURS: lambda: ec.replay(ours, "converse", wire.CLAUDE).json(),
        "botocore": partial(peers.botocore_body, dicts, wire.CLAUDE, True),
        "botocore, validation off": partial(peers.botocore_body, dicts, wire.CLAUDE, False),
    }
    return Heat(count, runners, json.loads)


def crossing(count):
    ours = both_forms(count, True)[0][:-1]
    return Heat(count, {OURS: lambda: ec.replay(ours, "anthropic", "claude-opus-5").json()})


def planning(count):
    ours = both_forms(count, True)[0]
    budget = ec.Budget(2_000 + 200 * count, 1_000)
    return Heat(count, {OURS: partial(ec.plan_compaction, ours, budget)})


def races():
    def sized(job, prepare, counts, note=""):
        for count in counts:
            yield Race(job, f"{count:,} messages{note}", "message", partial(prepare, count))

    detailed, bare = ", with usage and metrics", ", content alone"
    for format, name in (("msgpack", "MessagePack"), ("json", "JSON"), ("cbor", "CBOR")):
        job = f"{name} round trip"
        yield from sized(job, partial(round_trip, format, metadata=True), (4, 400, 4_000))
        yield from sized(job, partial(round_trip, format, metadata=False), (400,), bare)
    yield from sized("`Store.load`", partial(loading, metadata=False), (10, 1_000))
    yield from sized("`Store.load`", partial(loading, metadata=True), (1_000,), detailed)
    yield from sized("`Store.append`", appending, (100, 10_000), " stored")
    yield from sized("Replay to a Converse body", replaying, (4, 400, 4_000))
    yield from sized("Replay to an Anthropic body", crossing, (400, 4_000))
    yield from sized("`plan_compaction`", planning, (400, 4_000))
