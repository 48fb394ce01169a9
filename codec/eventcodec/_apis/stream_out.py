"""What an API provides so that its replies can be written: the spelling, and nothing else.

    begin ──> open, the template's deltas, close ──> ... ──> end, or error

A writer is given only what it has a form for, with its blocks numbered from 0 and any opaque state
ready to send. Each API's `stream_out` module has a `writer_for(model)` that gives a new one.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any, ClassVar, Literal, NamedTuple

from msgspec.structs import replace

from eventcodec._apis.envelopes import Template
from eventcodec._apis.members import without
from eventcodec._apis.registry import find_api, format_of
from eventcodec._apis.request_format import JsonObject, those_set
from eventcodec._repairs.citations import has_form
from eventcodec._repairs.turn import is_reasoning
from eventcodec.limits import DEPTH_CEILING
from eventcodec.message import (
    UNMAPPED,
    Block,
    Citation,
    Ending,
    Message,
    Origin,
    ToolCall,
    is_json_object,
)

FailureKind = Literal[
    # The same request may succeed later.
    "overloaded",
    "rate_limit",
    "timeout",
    "cut",
    "bad_reply",
    "unavailable",
    # It will fail again.
    "overflow",
    "too_large",
    "denied",
    "not_found",
    "invalid_request",
    "failed",
]


class Failure(NamedTuple):
    """An error as a client is told it."""

    code: str
    sentence: str
    status: int
    retryable: bool


class ReplyWriter(ABC):
    """Writes one reply into `events`, with an item for each event."""

    spelling: ClassVar[str]
    """The key of its fields in `extra`, and the `api` of its `Native` blocks."""

    stop_reasons: ClassVar[Mapping[Ending, Sequence[str]]]
    """The reasons for each ending that it can state. The first is the usual one."""

    error_codes: ClassVar[Mapping[FailureKind, tuple[str, int]]]
    """The code and HTTP status of each kind of failure."""

    overflow_sentence: ClassVar[str]
    """Its clients look for these words to know that they must compact."""

    holds_calls: ClassVar[bool] = False
    """Whether clients run any call that they see. One is then written only once it may run."""

    has_server_calls: ClassVar[bool] = True
    """Whether it can mark a call as one that the service runs."""

    signs_with_text: ClassVar[bool] = False
    """Whether a signature goes in one event with its text. Reasoning then opens with it."""

    corrects_text: ClassVar[bool] = False
    """Whether a block's last event has its whole text, which overrules the pieces."""

    cites_at_end: ClassVar[bool] = False
    """Whether its citations are in the message's own fields, and so are never too late."""

    retracts: ClassVar[bool] = False
    """Whether it has `retract`."""

    def __init__(self, model: str | None) -> None:
        self.model = model
        self.events: list[bytes] = []

    # What it has a form for.

    @abstractmethod
    def shares_state_with(self, origin: Origin) -> bool:
        """Whether opaque state from another API, or an unknown one, is valid here as it is."""

    @abstractmethod
    def writes(self, block: Block) -> bool:
        """Whether a reply can hold a block other than text, readable reasoning or a call."""

    def signs(self, block: Block) -> bool:
        """Whether a block has a place for its issuer's signature. Reasoning has one for a seal."""
        return is_reasoning(block)

    def cites(self, citation: Citation) -> bool:
        spelling = format_of(self.spelling, None)
        return spelling is not None and has_form(citation, spelling)

    def passes_on(self, event: JsonObject) -> bool:
        """Whether `pass_on` writes this untyped event of its own."""
        return True

    def passes_on_delta(self, delta: JsonObject, block: Block) -> bool:
        """Whether `close` writes this untyped delta of its own. It must not read as content."""
        return False

    def can_run(self, call: ToolCall) -> bool:
        return call.runnable and is_json_object(call.arguments, DEPTH_CEILING)

    def keeps_layout(self, blocks: Sequence[Block]) -> bool:
        """Whether a client sends another API's blocks back as their issuer needs them."""
        return True

    def as_opened(self, block: Block, opened: Block) -> Block:
        """A block that is about to close, with those fields that cannot change once it is open."""
        return block

    def needs_back(self, fields: Mapping[str, Any]) -> bool:
        """Whether its service would miss these untyped fields of one of its blocks."""
        return bool(fields)

    def untyped_events(self, message: Message) -> list[JsonObject]:
        return list(filter(self.passes_on, unmapped(message, self.spelling)))

    def untyped_deltas(self, block: Block) -> list[JsonObject]:
        kept = unmapped_deltas(block, self.spelling)
        return [delta for delta in kept if self.passes_on_delta(delta, block)]

    # The spelling.

    def spells_as(self, origin: Origin | None) -> bool:
        """Whether a reply from there is already in this spelling."""
        source = None if origin is None else format_of(origin.api, origin.vendor)
        return source is not None and source.name == self.spelling

    @abstractmethod
    def begin(self, message: Message) -> None:
        """Open the reply. `message` has what is known so far, and its content is not for here."""

    @abstractmethod
    def open(self, index: int, block: Block) -> Template | None:
        """Begin a block. For text, reasoning or a call, give the event for a piece of its text.

        With no template no piece is written, and the text is left for `close`.
        """

    @abstractmethod
    def close(self, index: int, block: Block, is_cut: bool) -> None:
        """End a block, which now has all its text. A call that `is_cut` must not look whole."""

    def retract(self, index: int) -> None:
        """Take back the last block, which is still open. The next one has its index."""
        raise NotImplementedError

    def pass_on(self, message: Message) -> None:  # noqa: B027 (an API may have none)
        """Write the events of its own that the message holds untyped."""

    @abstractmethod
    def end(self, message: Message, stop_reason: str) -> None:
        """End the reply. The message's content is the blocks as they were closed."""

    @abstractmethod
    def error(self, failure: Failure) -> None:
        """End the reply as a failure. It may not have begun."""

    @abstractmethod
    def response(self, message: Message, stop_reason: str) -> JsonObject:
        """The body of a reply that is not streamed."""

    @abstractmethod
    def error_response(self, failure: Failure) -> tuple[dict[str, str], JsonObject]:
        """The headers of its own, and the body, of an HTTP error."""


def find_writer(api: str, model: str | None) -> ReplyWriter:
    module = import_module(f"eventcodec._apis.{find_api(api).name}.stream_out")
    writer: ReplyWriter = module.writer_for(model)
    return writer


def with_id(block: Block, api: str, id: str | None) -> Block:
    """The block with this `id` among its untyped fields, or with none."""
    fields = without(block.extra.get(api, {}), ("id",)) | those_set(id=id)
    return replace(block, extra=without(block.extra, (api,)) | those_set(**{api: fields}))


def reasons_by_ending(endings: Mapping[str, Ending]) -> dict[Ending, list[str]]:
    return {ending: [r for r in endings if endings[r] == ending] for ending in endings.values()}


def own_object(message: Message, api: str, name: str) -> JsonObject:
    """The members that `api` sent in an object of this name, and that have no type."""
    members = message.extra.get(api, {}).get(name)
    return members if isinstance(members, dict) else {}


def unmapped(owner: Block | Message, api: str) -> list[JsonObject]:
    """The events, or parts of events, that `api` sent and that have no type."""
    parts = owner.extra.get(api, {}).get(UNMAPPED)
    return [part for part in parts if isinstance(part, dict)] if isinstance(parts, list) else []


def unmapped_deltas(block: Block, api: str) -> list[JsonObject]:
    """Those of them that came under the name `delta`: whole deltas, and stray members."""
    return [part["delta"] for part in unmapped(block, api) if isinstance(part.get("delta"), dict)]
