"""Blocks and fields that have no type here. They go only to the API that spelled them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from eventcodec._repairs.rule import BlockRule, RuleName, TurnRule
from eventcodec._repairs.surrogates import well_formed
from eventcodec._repairs.target import NativeInfo, SpellingOf, Target
from eventcodec._repairs.turn import CITED, EXTRA, GAP, NATIVE, Place, Turn
from eventcodec.errors import excerpt
from eventcodec.message import NO_EXTRA, UNMAPPED, Block, Fields, Message, Native, ResultBlock, Text

# A client that saves a whole response as a message saves these too.
_BOOKKEEPING = frozenset(
    {"id", "type", "model", "usage", "stop_reason", "stop_sequence", "bookkeeping"}
)


class Retyping(BlockRule):
    """A `Native` that spells a block which has a type here obeys that type's rules."""

    kinds = NATIVE

    def fit_turn(self, turn: Turn) -> None:
        super().fit_turn(turn)
        turn.restart(turn.blocks)

    def fit(self, block: Any, place: Place, turn: Turn) -> Any:
        spelling = self.target.spelling_of(block.api, None)
        typed = block if spelling is None else spelling.retype(block)
        return typed if place != "result" or isinstance(typed, ResultBlock) else block


class Natives(BlockRule):
    """The block goes if it came from the target's API and may stand here. Else its words do."""

    kinds = NATIVE

    def fit(self, block: Any, place: Place, turn: Turn) -> Any:
        info = self.target.describe(block)
        found = self._problem(block, info, place, turn)
        if found is None:
            return block
        rule, problem = found
        kind = excerpt(block.data.get("type", next(iter(block.data), "")))
        if info.text:
            self.report(rule, turn, f"a {kind} block {problem}, so its text is sent")
            return Text(info.text)
        self.report(rule, turn, f"a {kind} block {problem}", info.role != "cache_point")
        return GAP

    def _problem(
        self, block: Native, info: NativeInfo, place: Place, turn: Turn
    ) -> tuple[RuleName, str] | None:
        target = self.target
        if block.api != target.api:
            return "foreign-content", f"has no form in the {target.api} API"
        if target.is_foreign(turn) and info.role != "cache_point":
            return "foreign-content", "comes from another vendor or server"
        if place not in info.places:
            return "misplaced-block", "cannot stand here"
        if info.role == "tool_change" and not target.has_tools:
            return "no-tools", "refers to tools that the request does not define"
        was_cut = not turn.message.complete and block is turn.message.content[-1]
        if info.role == "fragment" or _has_deltas(block) or (was_cut and info.answers is None):
            return "unknown-content", "is unfinished, or has unknown deltas"
        if not info.sdk_takes_it and not target.keep_unknown:
            return "unknown-content", "would be refused by the SDK"
        return None


class BlockFields(BlockRule):
    """A block keeps only the untyped fields that the target's API sent, and its SDK accepts.

    `for_request` removes the fields that only a response has, and `for_sdk` those that the API's
    SDK would refuse. Each gives the block itself if there are none.
    """

    kinds = EXTRA | CITED

    def __init__(
        self,
        target: Target,
        for_request: Callable[[Any], Block] = lambda block: block,
        for_sdk: Callable[[Any], Block] | None = None,
    ) -> None:
        super().__init__(target)
        self._for_request = for_request
        self._for_sdk = None if target.keep_unknown else for_sdk

    def fit(self, block: Any, place: Place, turn: Turn) -> Any:
        own_api = None if type(block) is Native else self.target.api
        if _has_deltas(block) or (_has_unmapped(block.extra) and not is_decoded(turn.message)):
            self.report("unknown-content", turn, "a block is sent without its unknown parts", True)
        if names := foreign_fields(block.extra, own_api, self.target.spelling_of):
            self.report("foreign-content", turn, f"the fields {names} have no form here")
        own = own_fields(block.extra, own_api)
        block = self._for_request(replace(block, extra={own_api: own} if own else NO_EXTRA))
        known = block if self._for_sdk is None else self._for_sdk(block)
        if known is not block:
            self.report("unknown-content", turn, "the SDK would refuse some of a block's fields")
        return known


def on_instructions(turn: Turn, name: str) -> bool:
    return turn.place == "instruction"


class MessageFields(TurnRule):
    """Beside its role and content, a message sends only the API's own fields that `is_sent`."""

    def __init__(self, target: Target, is_sent: Callable[[Turn, str], bool] | None) -> None:
        super().__init__(target)
        self._is_sent = is_sent

    def fit_turn(self, turn: Turn) -> None:
        message = turn.message
        if message.extra is NO_EXTRA or is_decoded(message):
            return
        members, names = {}, set()
        for api, fields in message.extra.items():
            spelling = self.target.spelling_of(api, None)
            implied = spelling.implied_message_fields if spelling else ()
            for name, value in fields.items():
                if api == self.target.api and self._is_sent and self._is_sent(turn, name):
                    members[name] = value
                elif value is not None and name not in _BOOKKEEPING and name not in implied:
                    names.add(name)
        members.pop(UNMAPPED, None)
        turn.members = well_formed(members)
        if names:
            self.report("message-fields", turn, f"{_listed(names)} cannot be sent", True)


def is_decoded(message: Message) -> bool:
    """Whether a message is a service's reply, whose `extra` is a record and not content."""
    is_reply = message.usage is not None or message.stop_reason is not None or not message.complete
    return is_reply and message.role == "assistant"


def own_fields(extra: Fields, api: str | None) -> dict[str, Any]:
    fields = extra.get(api or "", NO_EXTRA)
    return {name: value for name, value in fields.items() if name != UNMAPPED}


def foreign_fields(extra: Fields, own_api: str | None, spelling_of: SpellingOf) -> str | None:
    """The names, for a message, of the fields that other APIs sent and that mean something."""
    names: set[str] = set()
    for api, fields in extra.items():
        if api != own_api:
            spelling = spelling_of(api, None)
            names |= fields.keys() - {UNMAPPED, *(spelling.implied_fields if spelling else ())}
    return _listed(names) if names else None


def _listed(names: set[str]) -> str:
    return excerpt(", ".join(sorted(map(str, names))))


def _has_unmapped(extra: Fields) -> bool:
    return any(UNMAPPED in fields for fields in extra.values())


def _has_deltas(block: Block) -> bool:
    kept = [fields.get(UNMAPPED) for fields in block.extra.values()]
    parts = [part for each in kept if isinstance(each, list) for part in each]
    return any(isinstance(part, dict) and "delta" in part for part in parts)
