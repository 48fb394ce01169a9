"""Peak memory, start-up, and the loopback timings. `python -m benchmarks.resources` prints JSON."""

import gc
import json
import pickle
import resource
import subprocess
import sys
import tracemalloc
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import eventcodec as ec
from benchmarks import loopback, peers, workloads

_BY_HAND = """
import json, sys
from botocore.eventstream import EventStreamBuffer
buffer, pieces = EventStreamBuffer(), []
with open(sys.argv[1], "rb") as file:
    while chunk := file.read(16384):
        buffer.add_data(chunk)
        pieces += [json.loads(frame.payload).get("delta", {}).get("text", "") for frame in buffer]
print("".join(pieces))
"""


def traced(function, *arguments):
    """The bytes that the result holds, and the most that were held on the way to it."""
    function(*arguments)  # So that caches are full.
    gc.collect()
    tracemalloc.start()
    result = function(*arguments)
    gc.collect()
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del result
    return kept, peak


def memory():
    for count, shape, name in (
        (5_000, "mixed", "5,000 events"),
        (50_000, "mixed", "50,000 events"),
        (50_000, "tool", "50,000 events, all one tool call"),
    ):
        chunks = workloads.chunked(workloads.converse_frames(count, shape=shape))
        peak = traced(ec.read_message, chunks, "converse", None)[1]
        # A copy, since a string that has been parsed also holds its UTF-8 form.
        kept = traced(pickle.loads, pickle.dumps(ec.read_message(chunks, "converse", None)))[0]
        theirs = traced(peers.hand_written_message, chunks)[1]
        yield {"workload": name, "message": kept, "peak": peak, "peer_peak": theirs}


def process_cpu(*commands, rounds=15):
    """The median CPU seconds of each Python command line. They take turns."""
    times = [[] for _ in commands]
    for _ in range(rounds):
        for taken, command in zip(times, commands, strict=True):
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            subprocess.run([sys.executable, *command], check=True, stdout=subprocess.DEVNULL)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            taken.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return [median(taken) for taken in times]


def processes():
    ours, theirs = process_cpu(["-c", "import eventcodec"], ["-c", "import msgspec"])
    yield {"job": "`import eventcodec`", "ours": ours, "peer": "`import msgspec`", "theirs": theirs}
    with TemporaryDirectory() as folder:
        capture = Path(folder) / "capture.bin"
        for count in (20, 50_000):
            capture.write_bytes(b"".join(workloads.converse_frames(count)))
            commands = ["-m", "eventcodec.cli", "build", capture], ["-c", _BY_HAND, capture]
            ours, theirs = process_cpu(*commands, rounds=7)
            job = f"`eventcodec build`, {count:,} events"
            yield {"job": job, "ours": ours, "peer": "a botocore script", "theirs": theirs}


if __name__ == "__main__":
    results = {
        "memory": [*memory()],
        "processes": [*processes()],
        "loopback": loopback.measure_all(),
    }
    json.dump(results, sys.stdout)
