"""Citations, from the metadata that comes at the end of a reply and points back into its text."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from eventcodec._apis.gemini.parts import API
from eventcodec._apis.members import if_kind, leftovers
from eventcodec.message import Block, Citation, Text

METADATA = ("groundingMetadata", "citationMetadata")
_LEEWAY = 4096  # How far from its stated offsets a quote is looked for.


def merge_metadata(known: dict[str, Any], later: dict[str, Any]) -> None:
    """A later chunk may repeat a list with more in it, or hold only what is new."""
    for name, value in later.items():
        earlier = known.get(name)
        if type(value) is list and type(earlier) is list and value[: len(earlier)] != earlier:
            earlier += value
        else:
            known[name] = value


def citations_in(
    metadata: dict[str, dict[str, Any]], blocks: tuple[Block, ...]
) -> Iterator[tuple[int, Citation]]:
    """Each citation, with the position of the text in which its passage ends."""
    texts = {
        at: b.text.encode(errors="replace")
        for at, b in enumerate(blocks)
        if type(b) is Text and b.text
    }
    positions, whole = list(texts), b"".join(texts.values())  # Offsets count bytes of UTF-8.
    ends = list(accumulate(map(len, texts.values())))
    for segment, source in _sources(metadata) if texts else ():
        start, end = (if_kind(segment.get(name), int) or 0 for name in ("startIndex", "endIndex"))
        quote = if_kind(segment.get("text"), str)
        if quote and not whole.startswith(stated := quote.encode(errors="replace"), start):
            found = whole.find(stated, max(start - _LEEWAY, 0), start + len(stated) + _LEEWAY)
            start, end = (start, end) if found < 0 else (found, found + len(stated))
        elif not quote and end - start <= _LEEWAY:
            quote = whole[start:end].decode(errors="ignore") or None
        address, title = if_kind(source.get("uri"), str), if_kind(source.get("title"), str)
        offsets = leftovers(API, {"startIndex": start, "endIndex": end})
        position = positions[min(bisect_left(ends, end), len(ends) - 1)]
        yield position, Citation("web" if address else None, quote, title, address, extra=offsets)


def _sources(
    metadata: dict[str, dict[str, Any]],
) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    grounding, recitation = (metadata.get(name, {}) for name in METADATA)
    # A chunk has one member, which is named for its kind: web, maps or a file.
    chunks = [
        _objects([*chunk.values()] if type(chunk) is dict else None)[:1]
        for chunk in if_kind(grounding.get("groundingChunks"), list) or ()
    ]
    for support in _objects(grounding.get("groundingSupports")):
        for index in if_kind(support.get("groundingChunkIndices"), list) or ():
            for source in chunks[index] if type(index) is int and 0 <= index < len(chunks) else ():
                yield if_kind(support.get("segment"), dict) or {}, source
    for source in _objects(recitation.get("citations") or recitation.get("citationSources")):
        yield source, source


def _objects(value: object) -> list[dict[str, Any]]:
    return [each for each in if_kind(value, list) or () if type(each) is dict]
