"""Runs a target under atheris, in a process of its own."""

import multiprocessing
import os
import re
import sys
import time
from base64 import b64encode
from contextlib import redirect_stderr
from hashlib import sha1
from io import StringIO
from pathlib import Path
from random import Random
from typing import NamedTuple

import atheris

SOURCE = Path(__file__).parents[1] / "codec"

_LONGEST_INPUT = 16_384
_SECONDS_PER_INPUT = 20
_MEGABYTES = 1024


class Run(NamedTuple):
    executions: int
    wall: float
    cpu: float
    failed: bool
    report: str
    """The log, less its lines of progress."""


def instrumented_targets():
    """The targets, on the pure source whatever is installed: compiled code gives no coverage."""
    sys.path.insert(0, str(SOURCE))
    # Atheris announces each module on stderr.
    with redirect_stderr(StringIO()), atheris.instrument_imports(include=["eventcodec"]):
        import eventcodec

        for name in eventcodec.__all__:  # Some load on first use.
            getattr(eventcodec, name)
    if eventcodec.COMPILED:
        sys.exit(f"{SOURCE} holds compiled modules, which hide the source; remove them")
    from fuzz.targets import TARGETS

    return TARGETS


def run(target, folder, seconds, runs, seed):
    """Fuzz until a finding or a bound. `folder` gets the corpus, the log and any failing input."""
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for position, data in enumerate(target.inputs()):
        (corpus / f"start-{position}").write_bytes(data)
    flags = {
        "max_total_time": seconds or 0,
        "runs": -1 if runs is None else runs,
        "seed": seed,
        "max_len": _LONGEST_INPUT,
        "timeout": _SECONDS_PER_INPUT,
        "rss_limit_mb": _MEGABYTES,
        "artifact_prefix": f"{folder}{os.sep}",
        "reload": 0,  # No other process adds to the corpus.
    }
    arguments = ["fuzz", str(corpus), *(f"-{name}={value}" for name, value in flags.items())]
    started, cpu_before = time.monotonic(), _children_cpu()
    # libFuzzer ends its process, and a fork saves instrumenting the library again.
    context = multiprocessing.get_context("fork")
    executions = context.RawValue("q")  # libFuzzer prints no count after an exception.
    process = context.Process(target=_fuzz, args=(target, arguments, folder, executions))
    process.start()
    process.join()
    log = (folder / "log").read_text(errors="replace")
    return Run(
        executions.value,
        time.monotonic() - started,
        _children_cpu() - cpu_before,
        process.exitcode != 0,
        re.sub(r"(?m)^(#\d|INFO:|WARNING: Failed to find).*\n", "", log),
    )


def _children_cpu():
    times = os.times()
    return times.children_user + times.children_system


def _fuzz(target, arguments, folder, executions):
    with (folder / "log").open("wb") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)

    def mutate(data, max_size, seed):
        mutated = target.mutate(data, Random(seed), _guided_bytes)
        return mutated if len(mutated) <= max_size else data

    def check(data):
        executions.value += 1
        try:
            target.check(data)
        except BaseException:
            # libFuzzer would save the input at exit, but a forked process runs no exit handlers.
            path = folder / f"crash-{sha1(data).hexdigest()}"
            path.write_bytes(data)
            print(f"The input is {path}\nBase64: {b64encode(data).decode()}", flush=True)
            raise

    atheris.Setup(arguments, check, custom_mutator=mutate)
    atheris.Fuzz()


def _guided_bytes(data, random):
    """libFuzzer's own mutations, which draw on the comparisons that it has seen."""
    return atheris.Mutate(data or b"\0", len(data) + 64)
