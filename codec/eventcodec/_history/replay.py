"""A history as the next request."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec

from eventcodec._apis.registry import ApiName, find_api, format_of
from eventcodec._apis.request_format import RequestFormat
from eventcodec._history.request import Request, find_format
from eventcodec._history.window import Placed, Window, entries_of, window_of
from eventcodec._models import resolve_vendor
from eventcodec._repairs.facts import ModelFacts
from eventcodec._repairs.rule import Pass, Repair
from eventcodec._repairs.settings import SettingsFit
from eventcodec._repairs.target import CacheOption, Outline, Spans, Target
from eventcodec._repairs.turn import NATIVE, OUTSIDE_HISTORY, Turn
from eventcodec._streaming.origin import UNSTATED, Model, make_origin
from eventcodec._tools import Settings, ToolChoice, Tools, as_tools
from eventcodec.errors import ArgumentError, ReplayError, StreamError, excerpt
from eventcodec.message import Block, Entry, Message, Origin

Facts = ModelFacts | Mapping[str, Any] | None

_UNKNOWN_ORIGIN = Origin()


def replay(
    history: Iterable[Entry],
    api: ApiName,
    model: Model = UNSTATED,
    vendor: str | None = None,
    has_tools: bool = True,
    *,
    system: str | Block | Iterable[str | Block] | None = None,
    tools: Tools | None = None,
    tool_choice: ToolChoice | None = None,
    max_tokens: int | None = None,
    temperature: float | None = None,
    top_p: float | None = None,
    stop: str | Iterable[str] | None = None,
    cache: CacheOption = False,
    keep_unknown: bool = False,
    unsigned_reasoning: bool = False,
    facts: Facts = None,
) -> Request:
    """A request that `model` accepts over `api`, with each repair reported. `history` is unchanged.

    - `vendor`: the model's vendor, where its id hides that.
    - `has_tools`: false for a request that defines no tools, so that calls and results become text.
    - `system`: a prompt that precedes the history's own.
    - `tools`: `Tool`s, a server's own tools as `Native`s, or dicts as `api` spells them. Giving
      them settles `has_tools`.
    - `cache`: place prompt-cache points, with this lifetime, instead of any that are stored.
    - `keep_unknown`: send Converse what boto3 would refuse. Use it with `Request.json`.
    - `unsigned_reasoning`: send unsigned reasoning back to vendors that take their own.
    - `facts`: overrides for the model's `ModelFacts`, by name, or the whole of them.

    Raises `ArgumentError` for an option that no API takes, and `ReplayError` if the history
    cannot become a request.
    """
    find_api(api)
    if cache not in (False, True, "5m", "1h"):
        raise ArgumentError(f"cache must be a boolean, '5m' or '1h', not {excerpt(cache)}")
    window = window_of(entries_of(history))
    reader = target_of(window, api, model, vendor)
    format = find_format(api, reader.vendor)
    model_facts = resolve_facts(reader, api, facts)
    given = Settings(
        tools=None if tools is None else as_tools(tools, format.name),
        tool_choice=tool_choice,
        max_tokens=max_tokens,
        temperature=temperature,
        top_p=top_p,
        stop=tuple(stop)
        if isinstance(stop, Iterable) and not isinstance(stop, str)
        else _one(stop),
    )
    fit = SettingsFit(given, format.name, model_facts, format.longest_tool_name)
    offered = fit.settings.tools
    if offered is not None:
        has_tools = bool(offered)
    turns = _turns([*window.carried, *window.kept])
    target = Target(
        api=format.name,
        model=reader,
        facts=model_facts,
        outline=_outline(window, turns, model_facts.binds_prefix and not has_tools),
        spelling_of=format_of,
        has_tools=has_tools,
        cache=cache if isinstance(cache, str) else bool(cache),
        keep_unknown=keep_unknown,
        unsigned_reasoning=unsigned_reasoning,
    )
    repairs = fit.repairs
    turns = _from_compaction(turns, target, repairs)
    rules = Pass(format.rules(target))
    sent = rules.run(_leading_turns(window, system, offered) + turns, final=True)
    repairs = sorted(repairs + rules.repairs(), key=attrgetter("position"))
    request = Request(api, reader.model, [], [], repairs, {}, reader.vendor)
    _write(request, sent, fit.settings, format)
    return request


def _one(value: Any) -> tuple[Any, ...]:
    return () if value is None else (value,)


def _turns(placed: Iterable[Placed]) -> list[Turn]:
    return [
        Turn(position, message, _writer_of(message.origin), "message")
        for position, message in placed
    ]


@lru_cache(maxsize=256)
def _writer_of(origin: Origin | None) -> Origin:
    """An origin that was made by hand may leave the vendor to its model's id."""
    if origin is None:
        return _UNKNOWN_ORIGIN
    return Origin(origin.api, origin.model, resolve_vendor(origin.model, origin.vendor))


def _leading_turns(window: Window, system: Any, tools: tuple[Any, ...] | None) -> list[Turn]:
    prompts = [(OUTSIDE_HISTORY, Message("system", system))] if system else []
    turns = [Turn(at, each, _UNKNOWN_ORIGIN, "system") for at, each in prompts + window.system]
    if tools:
        # They pass the rules as a turn, since they share the request's cache points.
        turns.insert(0, Turn(OUTSIDE_HISTORY, Message("system"), _UNKNOWN_ORIGIN, "tools"))
        turns[0].blocks = list(tools)
    return turns


def _outline(window: Window, turns: list[Turn], may_lose_tools: bool) -> Outline:
    # Calls show that there were tools. Only a later reset shows when they went.
    restart = max([end for start, end in window.resets if start == 0], default=-1)
    return Outline(
        checkpoint_position=window.checkpoint_position,
        covered=window.covered,
        reasoning_resets=Spans(window.resets),
        media_resets=Spans(window.media_resets),
        lost_tools=may_lose_tools
        and any(turn.message.tool_calls for turn in turns if turn.position > restart),
    )


def _from_compaction(turns: list[Turn], target: Target, repairs: list[Repair]) -> list[Turn]:
    """The turns from the last block that must open the conversation."""
    for index in range(len(turns) - 1, -1, -1):
        turn = turns[index]
        if not turn.kinds & NATIVE or not turn.message.complete or target.is_other_vendor(turn):
            continue
        for position, block in enumerate(turn.blocks):
            if target.describe(block).role == "compaction" and block.api == target.api:
                if index or position:
                    reason = "it replaces all that precedes it"
                    repairs.append(Repair("server-compaction", turn.position, reason))
                turn.restart(turn.blocks[position:])
                return turns[index:]
    return turns


def _write(request: Request, turns: list[Turn], settings: Settings, format: RequestFormat) -> None:
    tools = []
    for turn in turns:
        try:
            if turn.place == "tools":
                tools = turn.blocks
            elif turn.place == "system":
                request.system.extend(map(format.write_block, turn.blocks))
            else:
                request.messages.extend(format.write_turn(turn.role, turn.blocks, turn.members))
        except (ReplayError, StreamError) as error:
            raise ReplayError(f"entry {turn.position}: {error}") from None
    if not request.messages:
        raise ReplayError("the history has no user or assistant content that can be sent")
    request.settings.update(format.write_settings(settings, tools))


def target_of(window: Window, api: str, model: Model, vendor: str | None) -> Origin:
    """The model that the caller names or, where streams name theirs, the last one to reply."""
    found = find_api(api)
    if model is UNSTATED and found.names_model:
        for _, message in chain(reversed(window.kept), reversed(window.covered)):
            origin = _writer_of(message.origin)
            spelling = format_of(origin.api, origin.vendor)
            if spelling is not None and api in (origin.api, spelling.name):
                return make_origin(found, origin.model, vendor or origin.vendor)
    return make_origin(found, model, vendor)


def facts_for(model: str | None, api: ApiName, vendor: str | None = None) -> ModelFacts:
    """What we know of a model behind an API. `replay(..., facts=)` overrides it."""
    origin = make_origin(find_api(api), model, vendor)
    return find_format(api, origin.vendor).facts(origin)


def resolve_facts(model: Origin, api: str, facts: Facts) -> ModelFacts:
    if isinstance(facts, ModelFacts):
        return facts
    known = find_format(api, model.vendor).facts(model)
    if facts is None:
        return known
    try:
        return msgspec.convert({**msgspec.structs.asdict(known), **facts}, ModelFacts)
    except (msgspec.ValidationError, TypeError) as error:
        raise ArgumentError(f"facts are not ModelFacts: {error}") from None
