"""What an API provides in order to be a target of replay.

The repairs are written once for all APIs. They ask a dialect what its service can take, and hand
it only blocks that it can write.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, Literal

from eventcodec.jsontext import copy_plain, weigh
from eventcodec.limits import DEPTH_CEILING
from eventcodec.message import NO_EXTRA, UNMAPPED, Block, Citation, Fields, Media, Message, Native

Place = Literal["system", "instruction", "message", "result"]
"""Where a block stands. An instruction is a system message in mid-conversation."""

PORTABLE_CITATIONS = ("char", "page", "chunk")
"""The kinds that point into the request's own documents, and so mean the same to every API."""


class Dialect(ABC):
    """One API's request format, and the rules that its service holds requests to."""

    name: str

    implied_fields: frozenset[str]
    """Keys of `extra` that typed fields already convey, so that leaving them out loses nothing."""

    tool_id_punctuation: str
    """What a tool id may hold besides ASCII letters and digits."""

    uniform: bool = False
    """Whether every model behind the API takes signatures, an error status and cache points."""

    needs_plain_objects: bool = False
    """Whether tool input and JSON results must be objects without blank keys."""

    needs_result_content: bool = False
    """Whether a result needs at least one block. Such an API takes empty text there."""

    strict_documents: bool = False
    """Whether documents need unique, plain names, text beside them, and no results beside them."""

    cache_points_are_blocks: bool = False
    """Whether a cache point is a block of its own, rather than a member of another."""

    @abstractmethod
    def write_block(self, block: Any) -> dict[str, Any]:
        """A block as the API's SDK takes it, sharing nothing mutable with the history."""

    @abstractmethod
    def write_body(self, fields: dict[str, Any], model: str | None, invoke: bool) -> dict[str, Any]:
        """The HTTP body, given `messages`, `system` and the caller's further fields."""

    @abstractmethod
    def carries_media(self, media: Media, place: Place) -> bool:
        """Whether the API has a form for this media in `place`."""

    @abstractmethod
    def carries_native(self, native: Native, place: Place) -> bool:
        """Whether one of the API's own blocks may stand in `place`."""

    @abstractmethod
    def plain_text(self, native: Native) -> str | None:
        """The words in one of the API's own blocks, for a target that cannot take the block."""

    @abstractmethod
    def cache_ttl(self, block: Block) -> str | None:
        """The lifetime of the cache point that the block is or has, if any."""

    @abstractmethod
    def with_cache_point(self, block: Block, ttl: str | None) -> list[Block]:
        """The blocks that stand for `block` and a cache point after it."""

    @abstractmethod
    def without_cache_point(self, block: Block) -> list[Block]:
        """What is left of a block for which `cache_ttl` gave a lifetime."""

    def carries_redacted(self, data: bytes) -> bool:
        return True

    def carries_citation(self, citation: Citation) -> bool:
        located = None not in (citation.index, citation.start, citation.end)
        return self.name in citation.extra or (citation.kind in PORTABLE_CITATIONS and located)

    def known_part(self, block: Block) -> Block | None:
        """The block less whatever the API's SDK would refuse: itself if that is nothing."""
        return block

    def sources(self, native: Native) -> list[str]:
        """The addresses by which citations can point into one of the API's own blocks."""
        return []

    def is_counted_source(self, native: Native) -> bool:
        """Whether citations point to the block by its number in the request."""
        return False

    def supersedes_attempt(self, native: Native) -> bool:
        """Whether the block marks the point where another model took the reply over."""
        return False

    def is_part_of_attempt(self, native: Native) -> bool:
        """Whether the block, like reasoning, must be left out if it precedes such a point."""
        return False

    def opens_conversation(self, native: Native) -> bool:
        """Whether the block must come first, in place of all that precedes it."""
        return False

    def answered_call(self, native: Native) -> str | None:
        """The id of the server call that the block answers."""
        return None

    def is_paused(self, message: Message) -> bool:
        """Whether the service expects this reply back as it is, in order to continue it."""
        return False

    def own_fields(self, extra: Fields) -> dict[str, Any]:
        """A copy of the untyped fields that this API sent, less the stream's bookkeeping."""
        if extra is NO_EXTRA or self.name not in extra:
            return {}
        fields = {name: value for name, value in extra[self.name].items() if name != UNMAPPED}
        copied: dict[str, Any] = copy(fields) if fields else fields
        return copied


def copy(value: object) -> Any:
    """A deep copy of a free-form value, for a request."""
    plain = copy_plain(value, DEPTH_CEILING)
    weigh(plain, DEPTH_CEILING)  # This refuses what has no JSON form.
    return plain
