"""What Anthropic's service adds to a reply, and a gateway may not make up."""

from __future__ import annotations

from typing import Final

from eventcodec import Citation, Message
from eventcodec._apis.anthropic.request_in import CITATIONS
from eventcodec.testing._fields import JsonObject, present
from eventcodec.testing._signing import with_defaults

NAME: Final = "anthropic"


def identify(message: Message, model: str, number: int) -> Message:
    return with_defaults(message, NAME, id=f"msg_fake_{number}", model=model or "claude-fake")


def cite(citation: Citation) -> JsonObject:
    spelling, *names = CITATIONS.get(citation.kind or "", (citation.kind,))
    numbers = zip(names, (citation.index, citation.start, citation.end), strict=False)
    title = "title" if citation.kind in ("web", "search_result") else "document_title"
    source = "url" if citation.kind == "web" else "source"
    return present(
        type=spelling,
        cited_text=citation.quote,
        **{title: citation.title, source: citation.source},
        **{name: number for name, number in numbers if name},
    )
