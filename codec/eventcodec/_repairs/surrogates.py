"""Services reject half a surrogate pair anywhere in a request."""

from __future__ import annotations

from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from eventcodec._jsontext import is_well_formed, mend_surrogates
from eventcodec._repairs.rule import BlockRule
from eventcodec._repairs.turn import Place, Turn
from eventcodec.errors import ReplayError
from eventcodec.limits import DEPTH_CEILING, STORED_DEPTH_CEILING
from eventcodec.message import NO_EXTRA, Reasoning, Text, ToolResult

_MAX_DEPTH = STORED_DEPTH_CEILING


class Surrogates(BlockRule):
    def fit(self, block: Any, place: Place, turn: Turn) -> Any:
        kind = type(block)
        if block.extra is NO_EXTRA and (
            (
                kind is Text
                and not (block.citations or block.signature)
                and is_well_formed(block.text)
            )
            or (kind is ToolResult and is_well_formed(block.call_id))
            or (kind is Reasoning and block.signature)  # `Issuers` has seen to it.
        ):
            return block
        mended = _with_mended_members(block, 0)
        if mended is not block:
            self.report("lone-surrogate", turn, "it is sent as U+FFFD")
        return mended


def well_formed(value: Any, depth: int = 0) -> Any:
    """A block or value with U+FFFD for each lone surrogate: the same object if it has none."""
    if isinstance(value, str):
        return value if is_well_formed(value) else mend_surrogates(value, "replace")
    if value is None or value is NO_EXTRA or isinstance(value, int):
        return value
    depth += 1
    if depth > _MAX_DEPTH:
        raise ReplayError(f"a value is nested more than {DEPTH_CEILING} deep, or contains itself")
    if isinstance(value, (list, tuple)):
        items = None
        for position, item in enumerate(value):
            new_item = well_formed(item, depth)
            if new_item is not item:
                items = items or list(value)
                items[position] = new_item
        if items:
            return tuple(items) if isinstance(value, tuple) else items
    elif isinstance(value, dict):
        members = [*value, *value.values()]
        mended = well_formed(members, depth - 1)
        if mended is not members:
            return dict(zip(mended[: len(value)], mended[len(value) :], strict=True))
    elif isinstance(value, Struct):
        return _with_mended_members(value, depth - 1)
    return value


def _with_mended_members(value: Any, depth: int) -> Any:
    members = astuple(value)
    mended = well_formed(members, depth)
    return value if mended is members else type(value)(*mended)
