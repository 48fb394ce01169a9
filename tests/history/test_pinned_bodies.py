"""Prompt caches and bound signatures cover a request's every word, which makes it a format.

pinned_bodies.txt has a line for each sample: the digest of the body that release 0.1.0 wrote.
Where a rule has been mended since, as the changelog lists, today's digest follows it.
"""

from hashlib import sha256
from pathlib import Path

import eventcodec as ec
from tests.history.samples import sample

PINS = [
    line.split() for line in Path(__file__).with_name("pinned_bodies.txt").read_text().split("\n")
]


def digest(seed):
    history, api, model, options = sample(seed)
    try:
        return sha256(ec.replay(history, api, model, **options).json()).hexdigest()[:10]
    except ec.ReplayError:
        return "-"


def test_bodies_stay_as_they_were():
    changed = [seed for seed, pins in enumerate(PINS) if pins and digest(seed) != pins[-1]]
    assert changed == []
    assert len({pins[-1] for pins in PINS if len(pins) == 1}) > 1500
