"""A history as the next request."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import chain
from operator import attrgetter
from typing import Any, Literal

import msgspec

from eventcodec.apis.registry import APIS, find_api
from eventcodec.errors import ArgumentError, excerpt
from eventcodec.history.facts import ModelFacts, facts_for, find_dialect
from eventcodec.history.repairs.context import Context
from eventcodec.history.repairs.pipeline import repair, write_blocks, write_messages
from eventcodec.history.request import Request
from eventcodec.history.window import Window, entries_of, window_of
from eventcodec.message import Entry, Origin
from eventcodec.streaming.origin import UNSTATED, Model, make_origin

Facts = ModelFacts | Mapping[str, Any] | None


def replay(
    history: Iterable[Entry],
    api: str,
    model: Model = UNSTATED,
    vendor: str | None = None,
    has_tools: bool = True,
    *,
    cache: bool | Literal["5m", "1h"] = False,
    keep_unknown: bool = False,
    unsigned_reasoning: bool = False,
    facts: Facts = None,
) -> Request:
    """A request that `model` accepts over `api`, with each repair reported. `history` is unchanged.

    - `vendor`: the model's vendor, where its id hides that.
    - `has_tools`: false for a request that defines no tools, so that calls and results become text.
    - `cache`: place prompt-cache points, with this lifetime, instead of any that are stored.
    - `keep_unknown`: send Converse what boto3 would refuse. Use it with `Request.json`.
    - `unsigned_reasoning`: send unsigned reasoning back to vendors that take their own.
    - `facts`: overrides for the model's `ModelFacts`, by name, or the whole of them.

    Raises `ReplayError` if the history cannot become a request.
    """
    dialect = find_dialect(api)
    if cache not in (False, True, "5m", "1h"):
        raise ArgumentError(f"cache must be a boolean, '5m' or '1h', not {excerpt(cache)}")
    window = window_of(entries_of(history))
    target = target_of(window, api, model, vendor)
    model_facts = resolve_facts(target, api, facts)
    context = Context(dialect, target, model_facts, has_tools, keep_unknown, unsigned_reasoning)
    system, turns = repair(window, context, cache if isinstance(cache, str) else bool(cache))
    return Request(
        api,
        target.model,
        write_messages(turns, context),
        [block for turn in system for block in write_blocks(turn, context)],
        sorted(context.repairs, key=attrgetter("position")),
    )


def target_of(window: Window, api: str, model: Model, vendor: str | None) -> Origin:
    """The model that the caller names or, where streams name theirs, the last one to reply."""
    found = find_api(api)
    if model is UNSTATED and found.names_model:
        for _, message in chain(reversed(window.kept), reversed(window.covered)):
            origin = message.origin
            if origin and origin.api in APIS and api in (origin.api, APIS[origin.api].replayed_as):
                return make_origin(found, origin.model, vendor or origin.vendor)
    return make_origin(found, model, vendor)


def resolve_facts(target: Origin, api: str, facts: Facts) -> ModelFacts:
    if isinstance(facts, ModelFacts):
        return facts
    known = facts_for(target.model, api, target.vendor)
    if facts is None:
        return known
    try:
        return msgspec.convert({**msgspec.structs.asdict(known), **facts}, ModelFacts)
    except (msgspec.ValidationError, TypeError) as error:
        raise ArgumentError(f"facts are not ModelFacts: {error}") from None
