"""One job on one workload, with everything that is timed on it."""

from collections.abc import Callable
from typing import NamedTuple

OURS = "eventcodec"


class Heat(NamedTuple):
    count: int
    """How many units one call handles."""
    runners: dict[str, Callable]
    """By name, `OURS` first."""
    answer: Callable = lambda result: result
    """Reduces a runner's result to what all of them must agree on."""


class Race(NamedTuple):
    job: str
    workload: str
    unit: str
    prepare: Callable[[], Heat | None]
    """Gives `None` where the workload is not to be had."""
