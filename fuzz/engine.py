"""Runs each target under atheris, in a process of its own."""

import ctypes
import gc
import multiprocessing
import os
import re
import sys
import time
from base64 import b64encode
from contextlib import redirect_stderr, suppress
from hashlib import sha1
from importlib import import_module
from io import StringIO
from multiprocessing.connection import wait
from pathlib import Path
from random import Random
from typing import NamedTuple

import atheris
from atheris.import_hook import HookManager

SOURCE = Path(__file__).parents[1] / "codec"

# Instrumenting is slow, so it is spent on the modules that read a target's input.
_GUIDING = (
    *("_apis/**/*", "_builder/*", "_framing/*", "_history/*", "_repairs/*", "_streaming/*"),
    *("_storage/document/*", "_storage/flat*", "cli/_saved/*", "integrations/strands"),
    *("integrations/_frameworks", "integrations/langchain", "integrations/pydantic_ai"),
)
_LONGEST_INPUT = 16_384
_SECONDS_PER_INPUT = 20
_MEGABYTES = 1024


class Bounds(NamedTuple):
    seconds: float | None
    """Of CPU time."""
    runs: int | None
    seed: int


class Run(NamedTuple):
    name: str
    executions: int
    cpu: float
    branches: int
    failed: bool
    report: str
    """The log, less its lines of progress."""

    @property
    def rate(self):
        return self.executions / self.cpu if self.cpu else 0


class _Tally(ctypes.Structure):
    """Shared with the worker, as libFuzzer prints no count after an exception."""

    _fields_ = (
        ("executions", ctypes.c_int64),
        ("cpu", ctypes.c_double),
        ("branches", ctypes.c_int64),
    )


class _Coverage:
    """Tells libFuzzer of a branch only once, as a call into it costs more than most branches do."""

    def __init__(self):
        self.reached = set()
        self._reported = set()
        self._report = None

    def listen(self):
        if self._report is None:  # Atheris puts its own function there as fuzzing begins.
            self._report, atheris._trace_branch = atheris._trace_branch, self.reached.add

    def report(self):
        if len(self.reached) > len(self._reported):
            for branch in self.reached - self._reported:
                self._report(branch)
            self._reported |= self.reached


def instrumented_targets():
    """`TARGETS` and `SKIPPED`, on the pure source: compiled code gives no coverage."""
    sys.path.insert(0, str(SOURCE))
    # `instrument_imports` would also trace each comparison. `values.words` does that job for less.
    hook = HookManager({"eventcodec"}, set(), enable_loader_override=True, trace_dataflow=False)
    with redirect_stderr(StringIO()), hook:  # Atheris announces each module on stderr.
        for pattern in _GUIDING:
            for path in sorted(SOURCE.glob(f"eventcodec/{pattern}.py")):
                name = ".".join(path.relative_to(SOURCE).with_suffix("").parts)
                with suppress(ModuleNotFoundError):  # Its framework's target is then skipped.
                    import_module(name.removesuffix(".__init__"))
    if import_module("eventcodec").COMPILED:
        sys.exit(f"{SOURCE} holds compiled modules, which hide the source; remove them")
    from fuzz.targets import SKIPPED, TARGETS

    return TARGETS, SKIPPED


def run_all(targets, work, bounds, workers):
    """Fuzz each target until a finding or a bound, and give each `Run` as it ends.

    A target's folder in `work` gets its corpus, its log and any failing input.
    """
    # libFuzzer ends its process, and a fork saves instrumenting the library again.
    context = multiprocessing.get_context("fork")
    waiting, running = list(targets), {}
    while waiting or running:
        while waiting and len(running) < workers:
            name, tally = waiting.pop(0), context.RawValue(_Tally)
            (work / name / "corpus").mkdir(parents=True, exist_ok=True)
            arguments = targets[name], work / name, bounds, tally
            process = context.Process(target=_fuzz, args=arguments, name=name)
            process.start()
            running[process.sentinel] = process, tally
        for sentinel in wait(running):
            yield _result(*running.pop(sentinel), work)


def _result(process, tally, work):
    process.join()
    log = (work / process.name / "log").read_text(errors="replace")
    report = re.sub(r"(?m)^(#\d|INFO:|WARNING: Failed to find).*\n", "", log)
    failed = process.exitcode != 0
    return Run(process.name, tally.executions, tally.cpu, tally.branches, failed, report)


def _arguments(folder, bounds):
    flags = {
        "runs": -1 if bounds.runs is None else bounds.runs,
        "seed": bounds.seed,
        "max_len": _LONGEST_INPUT,
        "timeout": _SECONDS_PER_INPUT,
        "rss_limit_mb": _MEGABYTES,
        "artifact_prefix": f"{folder}{os.sep}",
        "reload": 0,  # No other process adds to the corpus.
    }
    return ["fuzz", str(folder / "corpus"), *(f"-{name}={value}" for name, value in flags.items())]


def _fuzz(target, folder, bounds, tally):
    with (folder / "log").open("wb") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    for position, data in enumerate(target.inputs()):
        (folder / "corpus" / f"start-{position}").write_bytes(data)
    coverage, random = _Coverage(), Random(bounds.seed or None)

    def mutate(data, max_size, seed):
        mutated = target.mutate(data, random, _libfuzzer_bytes)
        return mutated if len(mutated) <= max_size else data

    def check(data):
        coverage.listen()
        tally.executions += 1
        try:
            target.check(data)
        except BaseException:
            # libFuzzer would save the input at exit, but a forked process runs no exit handlers.
            path = folder / f"crash-{sha1(data).hexdigest()}"
            path.write_bytes(data)
            print(f"The input is {path}\nBase64: {b64encode(data).decode()}", flush=True)
            raise
        coverage.report()
        tally.cpu, tally.branches = time.process_time(), len(coverage.reached)
        if bounds.seconds is not None and tally.cpu >= bounds.seconds:
            os._exit(0)  # libFuzzer's own bound is on the wall clock.

    gc.freeze()  # Or each full collection would walk the whole library.
    atheris.Setup(_arguments(folder, bounds), check, custom_mutator=mutate)
    atheris.Fuzz()


def _libfuzzer_bytes(data, random):
    return atheris.Mutate(data or b"\0", len(data) + 64)
