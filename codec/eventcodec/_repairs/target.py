"""All that the rules may know of a request. None of it changes while they run."""

from __future__ import annotations

import sys
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Literal, Protocol

from msgspec import Struct

from eventcodec._repairs.facts import ModelFacts
from eventcodec._repairs.turn import Place, Turn
from eventcodec.message import Block, Message, Native, Origin

CacheOption = bool | Literal["5m", "1h"]
NativeRole = Literal[
    "content",
    "cache_point",
    "tool_change",  # It adds or removes a tool.
    "takeover",  # Another model wrote what follows it.
    "attempt",  # Like reasoning, it is left out before a takeover.
    "compaction",  # It opens the conversation, in place of all that precedes it.
    "fragment",  # It is no whole block, such as a delta that a client saved.
]


class NativeInfo(Struct, frozen=True, kw_only=True):
    """What an API knows of one of its own untyped blocks."""

    role: NativeRole = "content"
    places: tuple[Place, ...] = ()
    text: str | None = None
    """Its words, for a target that cannot take the block."""
    answers: str | None = None
    """The id of the server call that it answers."""
    sources: tuple[str, ...] = ()
    """The addresses by which citations point into it."""
    is_counted: bool = False
    """Whether citations point to it by its number in the request."""
    is_signed: bool = False
    """Whether it holds state that only its issuer can read, which a reset withholds."""
    spares_its_reply: bool = False
    """Of a compaction: whether what precedes it in its own reply is still sent."""
    sdk_takes_it: bool = True


class Spelling(Protocol):
    """What the rules need to know of any API whose blocks a history may hold."""

    @property
    def name(self) -> str: ...

    @property
    def implied_fields(self) -> frozenset[str]:
        """Keys of `extra` that typed fields already convey, so leaving them out loses nothing."""

    @property
    def implied_message_fields(self) -> frozenset[str]: ...

    @property
    def makes_media(self) -> bool: ...

    @property
    def chooses_server_tools(self) -> bool: ...

    @property
    def cites_documents(self) -> bool: ...

    def tool_name(self, name: str) -> str: ...

    def describe(self, native: Native) -> NativeInfo: ...

    def retype(self, native: Native) -> Block:
        """The typed block that a `Native` stands for, or itself."""

    def facts(self, model: Origin) -> ModelFacts: ...


class Spans:
    """What a history's resets cover. Each span ends at the position of its entry."""

    def __init__(self, spans: Sequence[tuple[int, int]]) -> None:
        self.spans = spans

    @cached_property
    def _ends(self) -> list[int]:
        return [end for _, end in self.spans]

    @cached_property
    def _earliest(self) -> list[int]:
        starts = [start for start, _ in reversed(self.spans)]
        return [*accumulate(starts, min, initial=sys.maxsize)][::-1]

    def reach(self, position: int) -> int:
        """The first position that any entry from `position` on covers."""
        return self._earliest[bisect_left(self._ends, position)]

    def covers(self, position: int) -> bool:
        return bool(self.spans) and self.reach(position) <= position

    def first_to_cover(self, position: int) -> int:
        """The position of the earliest entry that covers a covered one."""
        return next(end for start, end in self.spans if start <= position <= end)


class Outline(Struct, frozen=True, kw_only=True):
    """What a history's later entries say about its earlier ones. If it changes, a pass restarts."""

    checkpoint_position: int
    covered: Iterable[tuple[int, Message]]
    """The messages that the checkpoint stands for."""
    reasoning_resets: Spans
    media_resets: Spans
    lost_tools: bool
    """Whether it has calls, made since reasoning was last reset, to tools that are now gone."""


SpellingOf = Callable[[str | None, str | None], Spelling | None]
"""For an API's name, and a vendor where that API carries several spellings."""

_NOT_NATIVE = NativeInfo()


def describe(block: object, spelling_of: SpellingOf) -> NativeInfo:
    """What its own API knows of a `Native`. Of any other block there is nothing to know."""
    if type(block) is not Native or (spelling := spelling_of(block.api, None)) is None:
        return _NOT_NATIVE
    return spelling.describe(block)


class Target(Struct, frozen=True, kw_only=True):
    api: str
    """The API in whose spelling the request is written."""
    spelling: Spelling
    model: Origin
    facts: ModelFacts
    outline: Outline
    spelling_of: SpellingOf
    disowned_reasons: frozenset[str]
    is_other_issuer: Callable[[Origin, Origin], bool]
    has_servers: bool
    has_tools: bool
    keeps_calls: bool
    """Whether past calls and results stay what they are, and do not become text."""
    cache: CacheOption
    keep_unknown: bool
    unsigned_reasoning: bool

    def describe(self, block: object) -> NativeInfo:
        return describe(block, self.spelling_of)

    def is_foreign(self, turn: Turn) -> bool:
        """Whether a turn's opaque state is not the target's to read."""
        return self.is_other_issuer(turn.origin, self.model)

    def takes_state(self, turn: Turn) -> bool:
        """Whether a reply is the target's own, whole, and not reset."""
        is_reset = self.outline.reasoning_resets.covers(turn.position)
        return turn.message.complete and not is_reset and not self.is_foreign(turn)
