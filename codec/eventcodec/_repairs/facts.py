"""What a model takes in a request. Each API's folder has the rows for its models."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from msgspec import Struct

Row = tuple[str, str, Mapping[str, Any]]
"""A pattern for the vendor or the server, a pattern to find in the model's name, and facts."""


class ModelFacts(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What a model takes in a request. The defaults describe a model that we know nothing of."""

    # Reasoning
    signed_reasoning: bool = True
    redacted_reasoning: Literal["vendor", "model", "none"] = "vendor"
    """Whose redacted reasoning it takes: any of its vendor's models', only its own, or none."""
    unsigned_reasoning: bool = False
    """Whether it takes its vendor's unsigned reasoning back, where the caller opts in."""
    own_reasoning: bool = False
    """Whether unsigned reasoning goes back to its issuer with no opt-in."""
    reasoning_in_every_reply: bool = False
    """Whether, in a request with tools, `reasoning_beside_calls` holds for every reply."""
    reasoning_beside_calls: bool = False
    """Whether a reply with calls must come back with reasoning, unsigned or empty if need be."""
    signed_calls: bool = False
    """Whether the first call of each reply needs a signature, or else a stand-in for one."""
    binds_prefix: bool = False
    """Whether a signature holds only while all that came before it is unchanged."""

    # Turns
    prefill: bool = True
    """Whether a request may end with an assistant message."""
    system_messages: bool = False
    """Whether system messages may stand in mid-conversation."""
    system_prompt: Literal["many", "one", "none"] = "many"
    """How many system messages may open a request, where the API sends them as messages."""
    text_after_calls: bool = True
    alternates: bool = False
    """Whether the server wants turns to alternate, though its API does not."""

    # Tools
    result_status: bool = True
    beside_results: Literal["anything", "text", "nothing"] = "text"
    """What may share a turn with tool results. "text" includes images."""
    tool_ids: Literal["api", "plain", "nine", "numbered"] = "plain"
    """Any that the API allows; `[\\w-]+`; nine letters and digits; or `functions.{name}:{n}`."""
    undeclared_calls: bool = False
    """Whether it takes past calls and results in a request that defines no tools."""
    tool_choices: tuple[str, ...] = ("auto", "required", "none", "tool")
    strict_tools: bool = True

    # Media
    media: tuple[str, ...] = ("image", "document", "audio", "video")
    reply_media: Literal["any", "signed", "none"] = "none"
    """Which media may stand in a reply. What a model made otherwise follows its reply."""
    references: tuple[str, ...] = ("s3", "url", "file")
    """The places other than the request that media may come from."""
    result_media: tuple[str, ...] = ("image", "document", "video")
    """The kinds that may stand inside a result. "text" is a plain document alone."""
    result_references: bool = True
    """Whether a document or a video inside a result may be given by a reference."""
    error_result_media: bool = True
    citations: bool = True

    # Caching
    cache_points: bool = True
    caches_any_document: bool = False
    """Whether a cache point may follow a document that is no PDF and has no citations."""
    caches_only_text: bool = False
    """Whether a cache point must follow text, which rules out results, media and tools."""
    cache_ttl: bool = True

    # Settings
    sampling: Literal["both", "either", "none"] = "both"
    """Which of `temperature` and `top_p` it takes."""
    stop_sequences: bool = True
    blank_stop_sequences: bool = True
    """Whether a stop sequence may be only whitespace."""
    most_stop_sequences: int | None = None
    highest_temperature: float = 1
    lowest_max_tokens: int = 1
    """Where it is 0, that only fills the prompt cache."""


def matching_rows(rows: Iterable[Row], vendor: str | None, name: str | None) -> dict[str, Any]:
    """The facts of all the rows that match a model. Later rows win."""
    facts: dict[str, Any] = {}
    for vendors, pattern, row in rows:
        if re.fullmatch(vendors, vendor or "") and re.search(pattern, name or ""):
            facts |= row
    return facts
