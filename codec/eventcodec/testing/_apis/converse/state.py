"""What Converse adds to a reply, and a gateway may not make up."""

from __future__ import annotations

from typing import Final

from eventcodec import Citation
from eventcodec._apis.converse.request_in import LOCATIONS
from eventcodec.testing._fields import JsonObject, present

NAME: Final = "converse"


def cite(citation: Citation) -> JsonObject:
    is_web = citation.kind == "web"
    index = "searchResultIndex" if citation.kind == "search_result" else "documentIndex"
    span = {index: citation.index, "start": citation.start, "end": citation.end}
    place = present(url=citation.source) if is_web else present(**span)
    return present(
        title=citation.title,
        source=None if is_web else citation.source,
        sourceContent=None if citation.quote is None else [{"text": citation.quote}],
        location={name: place for name, kind in LOCATIONS.items() if kind == citation.kind} or None,
    )
