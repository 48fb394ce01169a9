"""Token counts in OpenAI's manner, where the prompt's count includes the cached tokens."""

from __future__ import annotations

from typing import Any

from eventcodec._apis.members import if_kind, take_count
from eventcodec.message import Usage

_READ = ("prompt_cache_hit_tokens", "num_cached_tokens", "cached_tokens", "cache_read_input_tokens")


def take_usage(fields: dict[str, Any], prompt_name: str, output_name: str) -> Usage:
    """Remove the counts, and the details that are zero. No count ever fails a reply."""
    prompt = take_count(fields, prompt_name) or 0
    output = take_count(fields, output_name) or 0
    total = take_count(fields, "total_tokens") or 0
    read, written = _take_details(fields, prompt_name, ("cached_tokens", "cache_write_tokens"))
    (reasoning,) = _take_details(fields, output_name, ("reasoning_tokens",))
    for name in _READ:
        read = take_count(fields, name) or read
    written = take_count(fields, "cache_creation_input_tokens") or written
    reasoning = take_count(fields, "reasoning_tokens") or reasoning
    # xAI and Gemini count reasoning only in the total. Some others count their cache only there.
    hidden = total - prompt - output
    if prompt and hidden > 0 and hidden != read + written:
        output, reasoning = output + hidden, reasoning or hidden
    fresh = prompt if hidden > 0 and hidden == read + written else max(prompt - read - written, 0)
    return Usage(fresh, output, read, written, None, min(reasoning, output))


def _take_details(fields: dict[str, Any], count: str, names: tuple[str, ...]) -> list[int]:
    details = dict(if_kind(fields.pop(f"{count}_details", None), dict) or {})
    counts = [take_count(details, name) or 0 for name in names]
    if any(details.values()):
        fields[f"{count}_details"] = {name: value for name, value in details.items() if value}
    return counts
