"""The compiled build and the pure source give the same results for the fuzzers' inputs."""

import os
import pickle
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

import eventcodec as ec
from fuzz.oracles import printed
from fuzz.targets import TARGETS

ROOT = Path(__file__).parents[1]
MUTANTS = 300

pytestmark = pytest.mark.skipif(not ec.COMPILED, reason="needs the compiled build to compare")


def inputs_for(target):
    random = Random(1)
    inputs = target.inputs()
    for _ in range(MUTANTS):
        inputs.append(target.mutate(random.choice(inputs), random))
    return inputs


def results_for(target, inputs):
    """As text, which unlike `==` tells 1 from True and 1.0, and has a dict's order."""
    return [printed(target.check(data)) for data in inputs]


@pytest.fixture(scope="module")
def inputs():
    return {name: inputs_for(target) for name, target in TARGETS.items()}


@pytest.fixture(scope="module")
def pure_results(inputs):
    finished = subprocess.run(
        [sys.executable, __file__],
        input=pickle.dumps(inputs),
        stdout=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": os.pathsep.join([str(ROOT / "codec"), str(ROOT)])},
        check=True,
    )
    return pickle.loads(finished.stdout)


@pytest.mark.parametrize("name", TARGETS)
def test_both_builds_give_the_same_results(name, inputs, pure_results):
    compiled_results = results_for(TARGETS[name], inputs[name])
    assert len(set(compiled_results)) > 20, "the inputs hardly differ"
    for data, compiled, pure in zip(
        inputs[name], compiled_results, pure_results[name], strict=True
    ):
        assert compiled == pure, data


if __name__ == "__main__":
    assert not ec.COMPILED, "the compiled build hides the source"
    given = pickle.load(sys.stdin.buffer)
    pickle.dump(
        {name: results_for(TARGETS[name], given[name]) for name in given}, sys.stdout.buffer
    )
