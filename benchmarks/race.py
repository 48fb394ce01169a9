"""One job on one workload, with everything that is timed on it."""

from collections.abc import Callable
from typing import NamedTuple

OURS = "eventcodec"
BARE = "bare loop"  # It only parses, so it has no answer to compare.


class Heat(NamedTuple):
    count: int
    """How many units one call handles."""
    runners: dict[str, Callable]
    """By name, `OURS` first. If one has a `prepare`, that runs untimed before each call."""
    answer: Callable = lambda result: result
    """Reduces a runner's result to what all of them must agree on."""


class Race(NamedTuple):
    job: str
    workload: str
    unit: str
    prepare: Callable[[], Heat | None]
    """Gives `None` where the workload is not to be had."""


# The job, the workload, the peer, and a name for the README and the chart.
HEADLINES = (
    ("Whole turn through boto3", "201 messages", "boto3", "Whole turn, with `send`"),
    (
        "Whole turn through the Anthropic SDK",
        "201 messages",
        "Anthropic SDK",
        "Whole turn, with `send`",
    ),
    (
        "Whole turn of an unchanged boto3 program",
        "201 messages",
        "boto3",
        "Whole turn, with `accelerate` alone",
    ),
    ("Bytes to frames", "5,000 events", "botocore", "Bytes to frames"),
    ("Bytes to events", "5,000 events", "botocore", "Bytes to events"),
    ("Converse bytes to message", "5,000 events", "botocore + json", "Converse bytes to message"),
    ("SSE bytes to message", "5,000 events", "Anthropic SDK", "SSE bytes to message"),
    ("Invoke bytes to message", "5,000 events", "AnthropicBedrock", "Invoke bytes to message"),
    ("Replay to a Converse body", "400 messages", "botocore", "History to HTTP body"),
    ("JSON round trip", "400 messages", "json + base64", "JSON round trip"),
    ("MessagePack round trip", "400 messages", "msgpack", "MessagePack round trip"),
)
