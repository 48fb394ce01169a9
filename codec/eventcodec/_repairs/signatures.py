"""Opaque state goes back only to its issuer, on whatever block it sits, and only while it holds.

Withheld reasoning leaves the request. Any other block loses its signature and stays.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from eventcodec._jsontext import is_well_formed
from eventcodec._models import ROAMING_VENDOR, split_model_id
from eventcodec._repairs.facts import ModelFacts
from eventcodec._repairs.rule import RuleName, TurnRule
from eventcodec._repairs.target import Target
from eventcodec._repairs.turn import (
    CALL,
    GAP,
    MEDIA,
    NATIVE,
    OMITTED,
    REASONING,
    SIGNED,
    Turn,
    is_blank,
    is_reasoning,
    is_signed,
)
from eventcodec.message import (
    Json,
    Media,
    Native,
    Origin,
    Reasoning,
    RedactedReasoning,
    Text,
    ToolCall,
    ToolResult,
)

_MAY_BE_SIGNED = REASONING | SIGNED


def _unsigned(block: Any) -> Any:
    return OMITTED if is_reasoning(block) else replace(block, signature=None)


class Issuers(TurnRule):
    """`carries` says whether the API has a place for a signed block's state."""

    kinds = _MAY_BE_SIGNED

    def __init__(self, target: Target, carries: Callable[[Any, Turn], bool]) -> None:
        super().__init__(target)
        self._carries = carries

    def fit_turn(self, turn: Turn) -> None:
        blocks = turn.blocks
        for position in range(len(blocks)):
            block = blocks[position]
            if is_reasoning(block) or is_signed(block):
                found = self._problem(block, turn)
                if found is not None:
                    self.report(found[0], turn, found[1], True)
                    blocks[position] = _unsigned(block)
            elif type(block) is ToolResult and any(map(is_signed, block.content)):
                self.report("misplaced-block", turn, "a result cannot hold a signature", True)
                content = [_unsigned(each) if is_signed(each) else each for each in block.content]
                blocks[position] = replace(block, content=tuple(content))

    def _problem(self, block: Any, turn: Turn) -> tuple[RuleName, str] | None:
        if turn.role != "assistant":
            return "misplaced-block", f"a {turn.role} message cannot hold reasoning"
        if not turn.message.complete:
            return "incomplete-reasoning", "its stream did not finish"
        if not is_signed(block):
            is_taken = type(block) is Reasoning and self._takes_unsigned(block.text, turn)
            return None if is_taken else ("unsigned-reasoning", "it has no signature")
        if type(block) is Reasoning and not _is_sendable(block):
            return "lone-surrogate", "signed reasoning that holds one cannot be mended"
        refusal = self._refusal(block, turn)
        return None if refusal is None else ("foreign-reasoning", refusal)

    def _takes_unsigned(self, text: str, turn: Turn) -> bool:
        target, facts = self.target, self.target.facts
        if facts.own_reasoning and turn.origin.api is not None and not target.is_foreign(turn):
            return bool(text)
        if turn.origin.vendor != target.model.vendor and turn.origin.vendor is not None:
            return False
        if target.has_tools and _needs_reasoning(facts, bool(turn.message.tool_calls)):
            return True
        is_own = turn.origin.vendor == target.model.vendor
        return is_own and target.unsigned_reasoning and facts.unsigned_reasoning and bool(text)

    def _refusal(self, block: Any, turn: Turn) -> str | None:
        target, facts = self.target, self.target.facts
        if target.is_foreign(turn):
            is_vendors = turn.origin.vendor in (None, target.model.vendor)
            return f"it comes from another {'server or API' if is_vendors else 'vendor'}"
        if is_reasoning(block) and _is_stray(turn.origin, target):
            return "its origin is unknown"
        if type(block) is not RedactedReasoning:
            if not facts.signed_reasoning:
                return "the model rejects signatures"
        elif facts.redacted_reasoning == "none":
            return "the model rejects redacted reasoning"
        elif facts.redacted_reasoning == "model" and _name(turn.origin) != _name(target.model):
            return "the model takes only its own redacted reasoning"
        return None if self._carries(block, turn) else f"the {target.api} API has no place for it"


def _is_stray(writer: Origin, target: Target) -> bool:
    """A signature that names no issuer is taken for Claude's, so another server gets none."""
    is_unknown = writer.api is None and writer.vendor is None
    return is_unknown and target.has_servers and target.model.vendor != ROAMING_VENDOR


def _needs_reasoning(facts: ModelFacts, has_calls: bool) -> bool:
    return facts.reasoning_beside_calls and (has_calls or facts.reasoning_in_every_reply)


def _is_sendable(reasoning: Any) -> bool:
    return is_well_formed(reasoning.text) and is_well_formed(reasoning.signature)


def _name(origin: Origin) -> str | None:
    return split_model_id(origin.model)[1] or origin.model


class BoundPrefix(TurnRule):
    """For a model whose signatures cover all that came before: none may follow a change to it."""

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._has_sent_any = False
        self._withheld_vendors: set[str | None] = set()  # Of reasoning missing from the chain.
        self._depends_on_api = False  # Whether another API would show the prefix differently.
        self._media_changed_until = -1

    def run(self, turns: list[Turn], final: bool) -> list[Turn]:
        return super().run(turns, final) if self.target.facts.binds_prefix else turns

    def fit_turn(self, turn: Turn) -> None:
        outline = self.target.outline
        is_reset = outline.reasoning_resets.covers(turn.position)
        stale = self._changed_prefix(turn)
        is_edited = False
        for position, stored in enumerate(turn.message.content):
            block = turn.blocks[position]
            if self.target.describe(stored).role == "takeover":
                is_edited = False  # The service expects what preceded it to be left out.
            elif block is not OMITTED and is_blank(block):
                is_edited = True
            self._depends_on_api = self._depends_on_api or self._is_shown_differently(stored)
            if block is GAP or not is_signed(stored):
                continue
            stale = stale or self._broken_chain(turn.origin)
            if is_edited:
                stale = stale or "what precedes it in its reply cannot be sent"
            if not is_signed(block):
                self._note_withheld(stored, turn)
            elif stale and not is_reset:
                self.report("stale-reasoning", turn, stale, True)
                turn.blocks[position] = _unsigned(block)
                self._note_withheld(stored, turn)
            elif not is_reset:
                self._has_sent_any = True
        if turn.kinds & MEDIA and outline.media_resets.covers(turn.position):
            reset = outline.media_resets.first_to_cover(turn.position)
            self._media_changed_until = max(self._media_changed_until, reset)

    def _note_withheld(self, stored: Any, turn: Turn) -> None:
        # A chain may lose its oldest blocks, and those that no request could ever hold.
        was_sendable = type(stored) is not Reasoning or _is_sendable(stored)
        if (
            self._has_sent_any
            and was_sendable
            and turn.role == "assistant"
            and turn.message.complete
        ):
            self._withheld_vendors.add(turn.origin.vendor)

    def _changed_prefix(self, turn: Turn) -> str | None:
        outline = self.target.outline
        if turn.position < outline.checkpoint_position:
            return "it is bound to a compacted prefix"
        if turn.position < self._media_changed_until:
            return "it is bound to media that has been reset"
        return "it is bound to tools that are gone" if outline.lost_tools else None

    def _broken_chain(self, writer: Origin) -> str | None:
        """Why a reply's writer was sent something other than what this request holds so far."""
        spelling = self.target.spelling_of(writer.api, writer.vendor)
        if spelling is None:
            return None
        binds = spelling.facts(writer).binds_prefix
        if spelling.name == self.target.api:
            if binds or writer.model == self.target.model.model:
                return None  # Its own request left out the same things.
        elif self._depends_on_api and (binds or split_model_id(writer.model)[1] is None):
            return "it is bound to another API's form of the prefix"
        vendors = self._withheld_vendors
        if vendors and (writer.vendor is None or None in vendors or writer.vendor in vendors):
            return "it is bound to reasoning that is withheld"
        return None

    def _is_shown_differently(self, block: Any) -> bool:
        if type(block) is ToolResult:
            content = block.content
            return not content or any(is_blank(b) or self._is_shown_differently(b) for b in content)
        if type(block) is Native:
            is_known = self.target.spelling_of(block.api, None) is not None
            return is_known and self.target.describe(block).role != "cache_point"
        if type(block) is Media:
            return block.kind != "image" or block.data is None
        if type(block) is ToolCall:
            return block.server or '"":' in block.arguments
        return type(block) is Json or (type(block) is Text and bool(block.citations))


class Resets(TurnRule):
    """Withholds what a `ResetReasoning` covers, and clears all withheld reasoning away."""

    kinds = _MAY_BE_SIGNED | NATIVE

    def fit_turn(self, turn: Turn) -> None:
        resets = self.target.outline.reasoning_resets
        is_reset = bool(resets.spans) and resets.covers(turn.position)
        kept = []
        for block in turn.blocks:
            if is_reset and (is_reasoning(block) or is_signed(block)):
                self.report("reset-reasoning", turn, "a later ResetReasoning covers it", True)
                block = _unsigned(block)
            elif is_reset and self.target.describe(block).is_signed:
                block = self.withhold("reset-reasoning", turn, "a later ResetReasoning covers it")
            if block is not OMITTED:
                kept.append(block)
        turn.blocks = kept


class SignedCalls(TurnRule):
    """Every reply gets the stand-in, and not only those that are checked, so the prefix holds."""

    kinds = CALL

    def __init__(self, target: Target, stand_in: str) -> None:
        super().__init__(target)
        self._stand_in = stand_in

    def run(self, turns: list[Turn], final: bool) -> list[Turn]:
        return super().run(turns, final) if self.target.facts.signed_calls else turns

    def fit_turn(self, turn: Turn) -> None:
        for position, block in enumerate(turn.blocks):
            if type(block) is ToolCall:
                if not block.signature:
                    self.report(
                        "missing-reasoning", turn, "its first call gets a stand-in signature"
                    )
                    turn.blocks[position] = replace(block, signature=self._stand_in)
                return


class RequiredReasoning(TurnRule):
    """Some models refuse a reply unless it has reasoning, but take `blank` as its text."""

    def __init__(self, target: Target, blank: str = "") -> None:
        super().__init__(target)
        self._blank = blank

    def run(self, turns: list[Turn], final: bool) -> list[Turn]:
        return super().run(turns, final) if self.target.facts.reasoning_beside_calls else turns

    def fit_turn(self, turn: Turn) -> None:
        target, kinds = self.target, set(map(type, turn.blocks))
        if turn.role != "assistant" or not kinds or not target.has_tools:
            return
        if _needs_reasoning(target.facts, ToolCall in kinds) and not self._has_reasoning(turn):
            turn.blocks.insert(0, Reasoning(self._blank))
            # A reply that the model gave without reasoning is sound as it is.
            is_own = target.facts.own_reasoning and turn.origin.api and not target.is_foreign(turn)
            if not is_own or turn.kinds & REASONING:
                self.report("missing-reasoning", turn, "the model needs reasoning in this reply")

    def _has_reasoning(self, turn: Turn) -> bool:
        """A server that needs a blank takes an empty text for none."""
        found = [block for block in turn.blocks if type(block) is Reasoning]
        return any(block.text or block.signature or not self._blank for block in found)
