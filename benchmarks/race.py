"""One job on one workload, with everything that is timed on it."""

from collections.abc import Callable
from typing import NamedTuple

OURS = "eventcodec"
FLOOR = "floor"  # No peer, but a part of our own work.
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


LONG, RECORDED = "5,000 events", "recordings, a frame per chunk"

# For each table of the README: a row's name, its job and its peer.
TURNS = (
    ("Bedrock", "Whole turn through boto3", "boto3"),
    ("Anthropic", "Whole turn through the Anthropic SDK", "Anthropic SDK"),
    ("Responses", "Whole turn on Responses", "OpenAI SDK"),
    ("Chat", "Whole turn on Chat", "OpenAI SDK"),
    ("Gemini", "Whole turn on Gemini", "google-genai"),
)
STREAMS = (
    ("Converse", "Converse bytes to message", "botocore + json"),
    ("Anthropic", "SSE bytes to message", "Anthropic SDK"),
    ("InvokeModel", "Invoke bytes to message", "AnthropicBedrock"),
    ("Responses", "Responses bytes to message", "OpenAI SDK"),
    ("Chat", "Chat bytes to message", "OpenAI SDK"),
    ("Gemini", "Gemini bytes to message", "google-genai"),
)
FORMATS = (
    ("JSON", "JSON round trip", "orjson + base64"),
    ("MessagePack", "MessagePack round trip", "ormsgpack"),
    ("CBOR", "CBOR round trip", "cbor2"),
)

# The job, the workload, the peer, and a name for the chart.
HEADLINES = (
    *((job, "201 messages", peer, f"Whole turn: {name}") for name, job, peer in TURNS),
    *((job, LONG, peer, f"Long stream: {name}") for name, job, peer in STREAMS),
    ("Bytes to frames", LONG, "botocore", "Bytes to frames"),
    ("Anthropic bytes to Chat bytes", LONG, "linguafranca", "Anthropic to Chat"),
    *((job, "400 messages", peer, f"{name} round trip") for name, job, peer in FORMATS),
)
