"""Services reject half a surrogate pair anywhere in a request."""

from __future__ import annotations

from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from eventcodec.errors import ReplayError
from eventcodec.jsontext import is_well_formed, mend_surrogates
from eventcodec.limits import DEPTH_CEILING, STORED_DEPTH_CEILING
from eventcodec.message import NO_EXTRA, Text, ToolResult
from eventcodec.repairs.rule import BlockRule
from eventcodec.repairs.turn import Place, Turn

_MAX_DEPTH = STORED_DEPTH_CEILING


class Surrogates(BlockRule):
    def fit(self, block: Any, place: Place, turn: Turn) -> Any:
        kind = type(block)
        if block.extra is NO_EXTRA and (
            (kind is Text and not block.citations and is_well_formed(block.text))
            or (kind is ToolResult and is_well_formed(block.call_id))
        ):
            return block
        mended = well_formed(block)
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
        for position in range(len(value)):
            new_item = well_formed(value[position], depth)
            if new_item is not value[position]:
                items = items or list(value)
                items[position] = new_item
        if items:
            return tuple(items) if isinstance(value, tuple) else items
    elif isinstance(value, dict):
        changed = False
        mended = {}
        for key, item in value.items():
            new_key, new_item = well_formed(key, depth), well_formed(item, depth)
            changed = changed or new_key is not key or new_item is not item
            mended[new_key] = new_item
        if changed:
            return mended
    elif isinstance(value, Struct):
        members = astuple(value)
        mended_members = well_formed(members, depth - 1)
        if mended_members is not members:
            return type(value)(*mended_members)
    return value
