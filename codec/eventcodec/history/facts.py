"""What differs between models, in one table."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, Literal

from msgspec import Struct

from eventcodec.apis.dialect import Dialect
from eventcodec.apis.registry import find_api
from eventcodec.apis.vendors import resolve_vendor, split_model_id
from eventcodec.errors import ArgumentError


class ModelFacts(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What a model takes in a request. The defaults describe a model that we know nothing of."""

    signed_reasoning: bool = True
    redacted_reasoning: Literal["vendor", "model", "none"] = "vendor"
    """Whose redacted reasoning it takes: any of its vendor's models', only its own, or none."""
    unsigned_reasoning: bool = False
    """Whether it takes its vendor's unsigned reasoning back, where the caller opts in."""
    binds_prefix: bool = False
    """Whether a signature holds only while all that came before it is unchanged."""
    prefill: bool = True
    """Whether a request may end with an assistant message."""
    system_messages: bool = False
    """Whether system messages may stand in mid-conversation."""
    result_status: bool = True
    beside_results: Literal["anything", "text", "nothing"] = "text"
    """What may share a turn with tool results on Converse. "text" includes images."""
    result_references: bool = True
    """Whether media in a tool result may be given by a reference."""
    tool_ids: Literal["api", "plain", "nine"] = "plain"
    """Whatever the API allows; letters, digits, `_` and `-`; or nine letters and digits."""
    cache_points: bool = True
    caches_any_document: bool = False
    """Whether a cache point may follow a document that is no PDF and has no citations."""
    media: tuple[str, ...] = ("image", "document", "audio", "video")


_NOT_CLAUDE = {
    "signed_reasoning": False,
    "result_status": False,
    "beside_results": "anything",
    "tool_ids": "api",
    "cache_points": False,
    "caches_any_document": True,
}
_NO_REDACTED = {"redacted_reasoning": "none"}
_UNSIGNED = {"unsigned_reasoning": True}

# Vendor, a pattern searched for in the model's name, and facts. Later rows win.
_TABLE: tuple[tuple[str, str, dict[str, Any]], ...] = (
    (r"(?!anthropic$).+", "", _NOT_CLAUDE),
    ("anthropic", "", {"media": ("image", "document")}),
    ("anthropic", r"claude-(v\d|instant|3-[a-z]|3-5-sonnet-202406)", {"cache_points": False}),
    ("amazon|deepseek|meta|mistral|writer|google|qwen|cohere|ai21", "", _NO_REDACTED),
    ("amazon", "nova", {"result_status": True, "cache_points": True}),
    ("amazon", "nova-2", _UNSIGNED | {"result_references": False}),
    ("openai", "", {"redacted_reasoning": "model"}),
    ("openai", "gpt-oss", _UNSIGNED | _NO_REDACTED),
    ("moonshot|minimax", "", _UNSIGNED),
    ("moonshot", "", {"result_status": True}),
    ("qwen", "^(?!.*(235b|coder))", _UNSIGNED),
    ("meta", "", {"beside_results": "nothing"}),
    ("mistral", "", {"tool_ids": "nine"}),
    ("mistral", "pixtral", {"beside_results": "nothing"}),
)

# The first version of each Claude family to have a fact. "" stands for any other family.
_CLAUDE_SINCE: tuple[tuple[dict[str, Any], dict[str, tuple[int, int]]], ...] = (
    ({"prefill": False}, {"": (4, 6)}),
    ({"system_messages": True}, {"opus": (4, 8), "fable": (0, 0), "mythos": (5, 0), "": (5, 5)}),
    ({"binds_prefix": True}, {"fable": (5, 1), "mythos": (5, 1), "": (5, 5)}),
)
_CLAUDE_VERSION = re.compile(r"claude-([a-z]+)-(\d\d?)(?:[-.](\d\d?)(?!\d))?")
_UNIFORM = {
    "signed_reasoning": True,
    "result_status": True,
    "beside_results": "anything",
    "cache_points": True,
    "caches_any_document": True,
}


def find_dialect(api: str) -> Dialect:
    found = find_api(api)
    if found.dialect is None:
        raise ArgumentError(
            f"{api!r} is not a target of replay: replay to {found.replayed_as!r} and call "
            "json(invoke=True), or to 'converse' for a model that is not Claude"
        )
    return found.dialect


def facts_for(model: str | None, api: str, vendor: str | None = None) -> ModelFacts:
    """What the table says of a model behind an API. `replay(..., facts=)` overrides it."""
    name = split_model_id(model)[1] or ""
    return _look_up(resolve_vendor(model, vendor) or "", name, find_dialect(api).uniform)


@lru_cache(maxsize=256)
def _look_up(vendor: str, name: str, uniform: bool) -> ModelFacts:
    facts: dict[str, Any] = {}
    for vendors, pattern, row in _TABLE:
        if re.fullmatch(vendors, vendor) and re.search(pattern, name):
            facts |= row
    if vendor == "anthropic" and (claude := _CLAUDE_VERSION.match(name)):
        version = (int(claude[2]), int(claude[3] or 0))
        for row, since in _CLAUDE_SINCE:
            if version >= since.get(claude[1], since[""]):
                facts |= row
    if uniform:
        facts |= _UNIFORM
        if facts.get("redacted_reasoning") == "none":
            del facts["redacted_reasoning"]
    return ModelFacts(**facts)
