"""A history as the next request."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from eventcodec._apis.registry import ApiName, find_api, format_of
from eventcodec._apis.request_format import RequestFormat
from eventcodec._history.request import Request, find_format
from eventcodec._history.transcript import Terms, Transcript, writer_of
from eventcodec._history.window import Log, Logged, log_of
from eventcodec._models import is_same_model
from eventcodec._repairs.facts import ModelFacts
from eventcodec._repairs.settings import SettingsFit
from eventcodec._repairs.target import CacheOption
from eventcodec._repairs.turn import Turn
from eventcodec._servers import home_server
from eventcodec._streaming.origin import UNSTATED, Model, make_origin
from eventcodec._tools import Settings, ToolChoice, Tools, as_tools
from eventcodec.errors import ArgumentError, ReplayError, StreamError, excerpt
from eventcodec.message import Block, Entry, Message, Origin

Facts = ModelFacts | Mapping[str, Any] | None

_MOST_TARGETS = 4  # For which a conversation keeps its work. The one used longest ago goes.


def replay(
    history: Iterable[Entry],
    api: ApiName,
    model: Model = UNSTATED,
    vendor: str | None = None,
    has_tools: bool = True,
    *,
    server: str | None = None,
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
    - `server`: who answers. By default, whoever last did for this model, or else its vendor.
    - `has_tools`: false for a request that defines no tools, to send calls and results as text.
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
    log = log_of(history)
    window = log.window()
    reader = target_of(log, api, model, vendor, server)
    format = find_format(api, reader.vendor)
    model_facts = resolve_facts(reader, api, facts)
    given = Settings(
        tools=None if tools is None else as_tools(tools, format.name),
        tool_choice=tool_choice,
        max_tokens=max_tokens,
        temperature=temperature,
        top_p=top_p,
        stop=_as_tuple(stop),
    )
    fit = SettingsFit(given, has_tools, format, model_facts, format_of)
    terms = Terms(
        format,
        reader,
        model_facts,
        fit.has_tools,
        fit.keeps_calls,
        cache if isinstance(cache, str) else bool(cache),
        keep_unknown,
        unsigned_reasoning,
        fit.settings.tools or (),
        _as_blocks(system) if system else (),
    )
    # It is out of the log while it changes, so that a failure leaves none that is half done.
    transcript = log.transcripts.pop(reader, None)
    if transcript is None or not transcript.can_resume(terms, window):
        transcript = Transcript(terms, window)
    transcript.take(window)
    outcome = transcript.end(may_resume=isinstance(history, Logged))
    if not outcome.messages:
        raise ReplayError("the history has no user or assistant content that can be sent")
    log.transcripts[reader] = transcript
    if len(log.transcripts) > _MOST_TARGETS:
        del log.transcripts[next(iter(log.transcripts))]
    prompt, settings = _write_leading(outcome.leading, fit.settings, format, reader)
    repairs = fit.repairs + outcome.repairs
    return Request(
        api, reader.model, outcome.messages, prompt, repairs, settings, reader.vendor, reader.server
    )


def _as_blocks(system: Any) -> tuple[Block, ...]:
    try:
        return Message("system", system).content
    except ArgumentError:
        raise ArgumentError(f"system must be text or blocks, not {excerpt(system)}") from None


def _as_tuple(value: Any) -> tuple[Any, ...]:
    if value is None:
        return ()
    if isinstance(value, set | frozenset):  # Its order differs between processes.
        return tuple(sorted(value, key=str))
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def _write_leading(
    turns: list[Turn], settings: Settings, format: RequestFormat, model: Origin
) -> tuple[list[Any], dict[str, Any]]:
    """The system prompt, and the tools with the settings."""
    prompt: list[Any] = []
    tools = []
    for turn in turns:
        if turn.place == "tools":
            tools = turn.blocks
            continue
        try:
            prompt += map(format.write_block, turn.blocks)
        except (ReplayError, StreamError) as error:
            raise ReplayError(f"entry {turn.position}: {error}") from None
    return prompt, format.write_settings(settings, tools, model)


def target_of(log: Log, api: str, model: Model, vendor: str | None, server: str | None) -> Origin:
    """The model that the caller names or, where streams name theirs, the last one to reply."""
    found = find_api(api)
    if model is UNSTATED and found.names_model:
        for origin in map(writer_of, log.origins()):
            spelling = format_of(origin.api, origin.vendor)
            if spelling is not None and api in (origin.api, spelling.name):
                model, vendor = origin.model, vendor or origin.vendor
                break
    target = make_origin(found, model, vendor, server)
    if not found.has_servers or (target.server and target.vendor):
        return target
    writers = map(writer_of, log.origins())
    own = (each for each in writers if each.api == api and is_same_model(each, target))
    latest = next(own, target)  # A deployment's name hides its vendor, and its replies do not.
    server = target.server or latest.server or home_server(target.model)
    return make_origin(found, model, target.vendor or latest.vendor, server)


def facts_for(
    model: str | None, api: ApiName, vendor: str | None = None, *, server: str | None = None
) -> ModelFacts:
    """What we know of a model behind an API. `replay(..., facts=)` overrides it."""
    origin = target_of(Log(()), api, model, vendor, server)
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
