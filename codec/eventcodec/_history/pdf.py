"""How many pages a PDF has, found by a scan that needs none of its cross-references."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator
from itertools import islice

# These bound the work, whatever the file holds.
_MOST_SCANNED = 64 * 1024 * 1024
_MOST_INFLATED = 32 * 1024 * 1024
_MOST_STREAMS = 10_000
_MOST_MARKS = 100_000
_BEST_RATIO = 1032  # No deflate stream grows by more.

# A page, or the count in a node of the page tree. "/Count 5 0 R" is a reference, not a count.
_MARK = re.compile(rb"/(?:Type\s{0,9}/Page\b|Count\s{1,9}(\d{1,9})\b(?!\s{1,9}\d))")
_STREAM_START = re.compile(rb"stream\r?\n")


def count_pages(data: bytes) -> int | None:
    """`None` for bytes that are no PDF, or that hide their pages by encryption or damage."""
    if b"%PDF-" not in data[:1024]:
        return None
    data = data[:_MOST_SCANNED]
    marks = (mark for part in _with_object_streams(data) for mark in _MARK.finditer(part))
    pages = largest_count = 0
    for mark in islice(marks, _MOST_MARKS):
        if mark[1] is None:
            pages += 1
        else:
            largest_count = max(largest_count, int(mark[1]))
    # Each can be too high: an edited file repeats pages, and bookmarks have counts too.
    return min(pages, largest_count or pages) or None


def _with_object_streams(data: bytes) -> Iterator[bytes]:
    """The file, and then each of the compressed streams in which it may keep its objects."""
    yield data
    end, allowance = 0, _MOST_INFLATED
    for _ in range(_MOST_STREAMS):
        header = data.find(b"/ObjStm", end)
        start = _STREAM_START.search(data, header) if header >= 0 else None
        if start is None or allowance <= 0:
            return
        end = data.find(b"endstream", start.end())
        end = len(data) if end < 0 else end
        try:
            objects = zlib.decompressobj().decompress(data[start.end() : end], allowance)
        except zlib.error:  # It may have inflated this much before it failed.
            allowance -= (end - start.end()) * _BEST_RATIO
        else:
            allowance -= len(objects)
            yield objects
