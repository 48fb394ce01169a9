"""How each block gets to a client: as it is, inside a seal, or not at all."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from eventcodec._apis.registry import APIS
from eventcodec._apis.stream_out import ReplyWriter, find_writer, unmapped, unmapped_deltas
from eventcodec._builder.block_draft import text_of
from eventcodec._repairs.turn import is_reasoning, is_signed
from eventcodec._repairs.untyped import own_fields
from eventcodec._streaming.seals import Echo, Held, Keys, echo_of, seal_layout, seal_reasoning
from eventcodec.errors import excerpt
from eventcodec.message import (
    NO_EXTRA,
    UNMAPPED,
    Block,
    Media,
    Message,
    Native,
    Origin,
    Reasoning,
    RedactedReasoning,
    Text,
    ToolCall,
)


class Loss(Struct, frozen=True, gc=False):
    """Something of a message that its client is not shown. `position` is its block's, if any."""

    kind: Literal["block", "citation", "unknown", "text", "stop_reason"]
    reason: str
    position: int | None = None


class Delivery(NamedTuple):
    """A block of the final message, and what a client will send back for it, if anything."""

    block: Any
    returned: Any


class Carriage:
    """`origin` is the reply's issuer, as far as it is known when the reply begins."""

    def __init__(
        self, api: str, writer: ReplyWriter, origin: Origin, keys: Keys = (), seal_all: bool = False
    ) -> None:
        self.origin = origin
        self._api = api
        self._writer = writer
        self._keys = keys
        self._seal_all = seal_all
        self.is_unsealed = self._is_valid_as_it_is(origin)
        self.is_own_spelling = writer.spells_as(origin)

    def shows(self, block: Block) -> bool:
        if is_reasoning(block):
            return True
        if type(block) is Text:
            return bool(block.text or block.citations) or self.is_unsealed
        if type(block) is ToolCall and not block.server:
            return True
        # Any other is the work of one service, which another API's client would take for its own.
        spellings = {block.api} if type(block) is Native else block.extra.keys()
        is_foreign = type(block) is not Media and spellings - {self._writer.spelling}
        writer = self._writer
        has_form = writer.has_server_calls if type(block) is ToolCall else writer.writes(block)
        return has_form and not is_foreign

    def awaits_signature(self, reasoning: Reasoning) -> bool:
        """Whether a signature that came later would have to be sent on this very block."""
        writer = self._writer
        return self.is_unsealed and writer.signs(reasoning) and not writer.signs_with_text

    def opening(self, block: Any) -> Any:
        """A block as the client first sees it."""
        if type(block) is ToolCall:
            return replace(self._fitted(block), arguments="")
        if type(block) is Text:
            return replace(self._fitted(block), text="", citations=())
        if is_reasoning(block) and self._is_sealed(block, text_of(block)):
            return Reasoning("")
        if type(block) is Reasoning:
            signature = block.signature if self._writer.signs_with_text else None
            return replace(self._fitted(block), text="", signature=signature)
        return self._fitted(block)

    def closing(self, block: Any, opened: Block, shown_text: str) -> tuple[Block, Block]:
        """A block as the client last sees it, and as `unsealed` will give it back."""
        if self._writer.corrects_text and type(block) is not ToolCall:
            shown_text = text_of(block)
        if is_reasoning(block) and self._is_sealed(block, shown_text):
            return Reasoning(shown_text, seal_reasoning(self.origin, block, self._keys)), block
        fitted: Any = self._writer.as_opened(self._fitted(block), opened)
        if type(block) is Text:
            fitted = replace(fitted, text=shown_text)
        elif type(block) is ToolCall:
            fitted = replace(fitted, arguments=shown_text)
        return fitted, fitted

    def last_seal(
        self, origin: Origin, deliveries: Sequence[Delivery], is_in_order: bool
    ) -> Reasoning | None:
        """A block to end the reply with, if its state would not come back whole without one."""
        blocks = [each.block for each in deliveries]
        layout: list[Held | Echo] = []
        is_needed = False
        for block, returned in deliveries:
            if self._comes_back(block, returned):
                layout.append(echo_of(_with_id_of(returned, block)))
                is_needed |= self._lacks_signature(block, returned, origin)
                is_needed |= _lacks_fields(block, returned)
            elif _is_held(block):
                layout.append(Held(block))
                is_needed |= is_signed(block) or not self._is_plain(block, origin)
        is_needed |= not is_in_order and any(map(is_signed, blocks))
        if layout and not self._is_valid_as_it_is(origin):
            is_needed |= not self._writer.keeps_layout(blocks)
            if not any(map(is_reasoning, blocks)):  # Whose seal would name the issuer.
                is_needed |= any(self._has_own_state(each.returned) for each in deliveries)
        return Reasoning("", seal_layout(origin, layout, self._keys)) if is_needed else None

    def losses(self, message: Message, deliveries: Sequence[Delivery]) -> Iterator[Loss]:
        for position, (block, returned) in enumerate(deliveries):
            if returned is None and type(block) is not Text:
                yield Loss("block", f"{_described(block)} has no form here", position)
                continue
            if type(block) is Text:
                missing = len(block.citations) - self._citations_sent(block, returned)
                if missing > 0:
                    yield Loss(
                        "citation", f"{missing} of a text's citations are left out", position
                    )
            deltas = unmapped_deltas(block, self._writer.spelling)
            if self._has_foreign_parts(block) or deltas != self._writer.untyped_deltas(block):
                yield Loss("unknown", "a block's unknown parts have no form here", position)
        events = unmapped(message, self._writer.spelling)
        if self._has_foreign_parts(message) or not all(map(self._writer.passes_on, events)):
            yield Loss("unknown", "the source's unknown events have no form here")

    def _citations_sent(self, block: Text, returned: Text | None) -> int:
        if self._writer.cites_at_end:
            return sum(map(self._writer.cites, block.citations))
        return len(returned.citations) if returned else 0

    def _is_valid_as_it_is(self, origin: Origin) -> bool:
        is_unknown = origin.api is None and origin.vendor is None
        is_own = origin.api == self._api or self._writer.shares_state_with(origin)
        return is_unknown or (is_own and not self._seal_all)

    def _has_own_state(self, returned: Block | None) -> bool:
        """Whether it has untyped state in the client's own spelling, such as an item's id."""
        if returned is None:
            return False
        fields = own_fields(returned.extra, self._writer.spelling)
        return type(returned) is Native or self._writer.needs_back(fields)

    def _is_sealed(self, block: Block, shown_text: str) -> bool:
        if not self.is_unsealed:
            return True
        if type(block) is RedactedReasoning:
            return not self._writer.writes(block)
        return is_signed(block) and (shown_text != text_of(block) or not self._writer.signs(block))

    def _fitted(self, block: Any) -> Any:
        """The block less all that the target has no place for."""
        writer = self._writer
        changes: dict[str, Any] = {}
        if block.extra.keys() - {writer.spelling}:
            own = block.extra.get(writer.spelling)
            changes["extra"] = {writer.spelling: own} if own else NO_EXTRA
        is_kept = is_reasoning(block) or (self.is_unsealed and writer.signs(block))
        if is_signed(block) and not is_kept:
            changes["signature"] = None
        if type(block) is Text and block.citations:
            changes["citations"] = tuple(filter(writer.cites, block.citations))
        return replace(block, **changes) if changes else block

    def _comes_back(self, block: Block, returned: Any) -> bool:
        if not is_reasoning(block):
            return returned is not None or type(block) is Text
        if returned is None or (self.is_unsealed and not is_signed(block)):
            return False  # Beside a seal, reasoning with no signature is taken for a display.
        return bool(replace(returned, extra=block.extra) == block)

    def _is_plain(self, block: Block, origin: Origin) -> bool:
        """Whether it is unsigned reasoning that needs no seal to name its issuer."""
        return type(block) is Reasoning and self.is_unsealed and self._is_valid_as_it_is(origin)

    def _lacks_signature(self, block: Any, returned: Any, origin: Origin) -> bool:
        """Whether its signature would not come back, or would as that of another issuer."""
        if getattr(block, "signature", None) != getattr(returned, "signature", None):
            return is_signed(block)
        is_named = self._is_valid_as_it_is(origin) if self.is_unsealed else origin == self.origin
        return not is_named and (is_signed(block) or is_reasoning(block))

    def _has_foreign_parts(self, owner: Block | Message) -> bool:
        own = (self._writer.spelling, self._api)
        return any(UNMAPPED in fields for api, fields in owner.extra.items() if api not in own)


def _is_held(block: Block) -> bool:
    """Whether a seal returns it unseen. A call would go unanswered, and media is large."""
    if type(block) is ToolCall:
        return block.server
    return type(block) is not Media or is_signed(block)


def _lacks_fields(block: Block, returned: Any) -> bool:
    """Whether it has untyped fields that would not come back, and that their service needs."""
    kept = NO_EXTRA if returned is None else returned.extra
    return any(
        (fields := own_fields(block.extra, api)) != own_fields(kept, api)
        and (api not in APIS or find_writer(api, None).needs_back(fields))
        for api in block.extra
    )


def _with_id_of(returned: Any, block: Block) -> Block:
    """A service may change a call's id after its start, and the client has the first."""
    return replace(block, id=returned.id) if type(block) is ToolCall else block


def _described(block: Block) -> str:
    match block:
        case Native(_, data):
            return f"a {excerpt(data.get('type', next(iter(data), '')))} block"
        case ToolCall(server=server):
            return f"the {'server' if server else 'unrunnable'} call to {excerpt(block.name)}"
    return f"a {type(block).__name__} block"
