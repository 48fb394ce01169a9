"""Times every race with pytest-benchmark. `python -m benchmarks` runs this and reports on it."""

import gc
import os
import time
from functools import lru_cache

import pytest

import eventcodec as ec
from benchmarks import decoding, encoding, histories, openai_google, turns
from benchmarks.race import BARE, HEADLINES, OURS

RACES = [
    *turns.races(),
    *decoding.races(),
    *openai_google.races(),
    *encoding.races(),
    *histories.races(),
]
if os.environ.get("EVENTCODEC_RACES") == "headline":
    RACES = [race for race in RACES if any(race[:2] == each[:2] for each in HEADLINES)]
MOST_RUNNERS = 4
SECONDS_PER_RUNNER = 0.4
SHORTEST_ROUND = 0.002


@lru_cache(maxsize=1)
def prepared(race):
    gc.unfreeze()
    heat = race.prepare()
    if heat:
        getattr(heat.runners[OURS], "prepare", lambda: None)()
    answer = heat and heat.answer(heat.runners[OURS]())
    gc.collect()
    gc.freeze()  # The collector stays on, but nobody pays for walking the workload.
    return heat, answer


@pytest.mark.benchmark(timer=time.process_time)
@pytest.mark.parametrize("lane", range(MOST_RUNNERS))
@pytest.mark.parametrize("race", RACES, ids=lambda race: f"{race.job}: {race.workload}")
def test_speed(benchmark, race, lane):
    heat, answer = prepared(race)
    if heat is None:
        pytest.skip("no recordings; set EVENTCODEC_CORPUS to their folder")
    if lane >= len(heat.runners):
        pytest.skip("no further peer")
    name, run = list(heat.runners.items())[lane]
    setup = getattr(run, "prepare", None)
    started = time.perf_counter()
    if setup:
        setup()
    result = run()
    once = time.perf_counter() - started
    assert name == BARE or heat.answer(result) == answer
    del result
    iterations = 1 if setup else max(1, int(SHORTEST_ROUND / once))
    rounds = max(
        1 if once > 2 else 15 if race.unit == "turn" else 3,
        int(SECONDS_PER_RUNNER / (once * iterations)),
    )
    benchmark.group = f"{race.job}: {race.workload}"
    benchmark.extra_info.update(
        job=race.job,
        workload=race.workload,
        unit=race.unit,
        count=heat.count,
        runner=name,
        compiled=ec.COMPILED,
    )
    benchmark.pedantic(run, setup=setup, rounds=rounds, iterations=iterations)
