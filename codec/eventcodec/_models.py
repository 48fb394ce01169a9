"""What a model id, inference profile or ARN says about its model."""

from __future__ import annotations

import re
from functools import lru_cache

from eventcodec.errors import ArgumentError, excerpt
from eventcodec.message import Origin

ROAMING_VENDOR = "anthropic"
"""Its signatures hold on every cloud and router, and one of unknown origin is taken for its."""

_TRANSPARENT_ARN = re.compile(r"arn:[^/]*:(?:foundation-model|inference-profile)/(.+)")
_GEOGRAPHIES = frozenset({"us", "us-gov", "eu", "apac", "jp", "au", "ca", "in", "global"})
_ALIASES = {
    "moonshotai": "moonshot",
    "z-ai": "zai",
    "zai-org": "zai",
    "x-ai": "xai",
    "meta-llama": "meta",
    "mistralai": "mistral",
    "deepseek-ai": "deepseek",
    "minimaxai": "minimax",
    "alibaba": "qwen",
}
_FAMILIES = {
    "claude-": "anthropic",
    "gpt-": "openai",
    "chatgpt-": "openai",
    "gemini-": "google",
    "grok-": "xai",
    "deepseek-": "deepseek",
    "kimi-": "moonshot",
    "minimax-": "minimax",
    "glm-": "zai",
    "qwen": "qwen",
    "gemma-": "google",
    **dict.fromkeys(("mistral-", "magistral-", "ministral-", "codestral-"), "mistral"),
    **dict.fromkeys(("devstral-", "pixtral-", "voxtral-"), "mistral"),
}
_VENDORS = frozenset({*_ALIASES.values(), *_FAMILIES.values(), "amazon", "cohere", "writer"})
# Before a slash, these may name only the protocol that a router speaks to some other model.
_PROTOCOLS = ("openai", "anthropic")
_O_SERIES = re.compile(r"o[1-9](-.*|:.*)?")
_PREFIX = re.compile(rf"^(?:ft:|(?:[a-z_-]+:|databricks-)(?={'|'.join(_FAMILIES)}))")
_QUALIFIED = re.compile(r"([a-z][a-z0-9]*)\.([a-z].*)")
_SNAPSHOT = re.compile(r"^models/|-(\d{4}-\d\d-\d\d|\d{8}|\d{3,4}|latest)$")
_LONGEST_ID = 2048


def split_model_id(model: str | None) -> tuple[str | None, str | None]:
    """The vendor, and the model's own name in lower case. Either is `None` if the id hides it."""
    if not isinstance(model, str | None):
        raise ArgumentError(f"a model id must be a string, not {excerpt(model)}")
    return (None, None) if model is None or len(model) > _LONGEST_ID else _split(model)


@lru_cache(maxsize=256)
def _split(model: str) -> tuple[str | None, str | None]:
    name = model.strip().lower()
    if "arn:aws" in name:
        match = _TRANSPARENT_ARN.search(name)
        if match is None:
            return None, None
        name = match[1]
    # Routers put a route or a vendor before a slash, and some a prefix before the name.
    *routes, name = name.split("/")
    name = _PREFIX.sub("", name)
    geography, _, rest = name.partition(".")
    if geography in _GEOGRAPHIES and rest:
        name = rest
    if qualified := _QUALIFIED.fullmatch(name):
        return canonical_vendor(qualified[1]), qualified[2]
    for family, vendor in _FAMILIES.items():
        if name.startswith(family):
            return vendor, name
    if _O_SERIES.fullmatch(name):
        return "openai", name
    named = [canonical_vendor(route) for route in routes if route not in _PROTOCOLS]
    return next((vendor for vendor in reversed(named) if vendor in _VENDORS), None), name


def is_same_model(one: Origin, other: Origin) -> bool:
    """A reply often names its model with the date or version that the request left out."""
    return _SNAPSHOT.sub("", one.model or "") == _SNAPSHOT.sub("", other.model or "")


def is_bedrock_id(model: str | None) -> bool:
    """Whether an id is Bedrock's, which shows who will serve the request."""
    name = (model or "")[:_LONGEST_ID].strip().lower()
    return name.startswith("arn:") or _QUALIFIED.fullmatch(name) is not None


def vendor_of(model: str | None) -> str | None:
    """The vendor that a model id names, such as "anthropic", or `None` if it names none."""
    return split_model_id(model)[0]


def canonical_vendor(vendor: str) -> str:
    """One spelling for each vendor. A family, such as "claude", stands for its vendor."""
    vendor = vendor.lower()
    return _ALIASES.get(vendor) or _FAMILIES.get(f"{vendor}-", vendor)


def resolve_vendor(model: str | None, vendor: str | None) -> str | None:
    """The vendor that the caller states, or else the one that the id names."""
    return canonical_vendor(vendor) if vendor else vendor_of(model)
