"""The request that `replay` writes and `check` reports on."""

from __future__ import annotations

from argparse import Namespace
from functools import partial
from inspect import signature
from typing import Any, NamedTuple

import eventcodec as ec
from eventcodec._apis.registry import APIS, format_of
from eventcodec._history.request import find_format
from eventcodec._models import resolve_vendor
from eventcodec.cli._conversations import Conversation, read_conversation
from eventcodec.cli._status import InputError
from eventcodec.cli._terminal import count, one_line


class Outcome(NamedTuple):
    body: bytes
    repairs: list[str]
    """One line for each."""
    summary: str
    lacking: list[str]
    """What the user must add before the body can be sent."""


def make_request(options: Namespace) -> Outcome:
    if options.max_tokens is not None and options.max_tokens < 1:
        raise ec.ArgumentError("--max-tokens must be 1 or more")
    conversation = read_conversation(options)
    api, target = _choose_target(conversation, options)
    parsed = conversation.request
    settings = dict(parsed.options) if parsed else {}
    if parsed and conversation.origin.api == api:  # What is in both goes on as it came.
        settings = {name: value for name, value in settings.items() if name not in parsed.rest}
        settings |= {"tool_choice": parsed.options.get("tool_choice")}
    if options.max_tokens:
        settings["max_tokens"] = options.max_tokens
    if options.tools is False:
        settings.update(tools=[], tool_choice=None)
    elif not settings.get("tools") and (options.tools or not conversation.is_whole):
        settings["tools"] = None  # The user will add them.
    facts_on = partial(ec.facts_for, target.model, vendor=target.vendor, server=target.server)
    if parsed and facts_on(api).sampling == "none":
        # A body has room for settings that only the API's SDK lacks.
        source = APIS[str(conversation.origin.api)].name
        settings["facts"] = {"sampling": facts_on(source).sampling}

    resets: list[ec.Entry] = [ec.ResetReasoning()] if options.reset_reasoning else []
    resets += [ec.ResetMedia()] if options.reset_media else []
    request = ec.replay(
        [*conversation.entries, *resets],
        api,
        target.model,
        vendor=target.vendor,
        server=target.server,
        cache=options.cache or False,
        keep_unknown=options.keep_unknown,
        unsigned_reasoning=options.unsigned_reasoning,
        **settings,
    )
    fields, lost = _further_fields(parsed, conversation.origin, request) if parsed else ({}, [])
    for name in fields.keys() & signature(request.json).parameters.keys() - {"fields"}:
        raise InputError(f"no API takes a body with a field named {name!r}")

    repairs = [
        f"{conversation.label(repair.position)}: {repair.rule}: {repair.reason}"
        for repair in request.repairs
    ]
    repairs += [f"{name}: left out: it cannot cross to this API and model" for name in lost]
    lacking = []
    try:
        request.params(**fields)
    except ec.ArgumentError:
        lacking.append("max_tokens (--max-tokens)")
    if settings.get("tools", ()) is None and _calls_tools(conversation):
        lacking.append("the tool definitions (or pass --no-tools)")
    summary = f"{count(len(repairs), 'repair')} for {target.model} over {api}"
    lines = [one_line(line) for line in repairs]
    return Outcome(request.json(**fields), lines, one_line(summary), lacking)


def _further_fields(
    parsed: ec.ParsedRequest, source: ec.Origin, request: ec.Request
) -> tuple[dict[str, Any], list[str]]:
    """The members of a body that have no common form: those that can go on, and the others."""
    rest = dict(parsed.rest)
    ours = find_format(request.api, request.vendor)
    theirs = format_of(source.api, source.vendor) or ours
    is_gone = "tool_choice" in parsed.options or "tools" not in request.settings
    if theirs.name == ours.name and is_gone and "tool_choice" not in request.settings:
        rest.pop("tool_choice", None)  # Its further members mean nothing without the choice.
    is_same_vendor = None in (source.vendor, request.vendor) or source.vendor == request.vendor
    if source.api == request.api and is_same_vendor:
        return rest, []
    model_fields = theirs.take_model_fields(rest)
    kept = ours.place_model_fields(model_fields) if is_same_vendor else {}
    if source.api != request.api or theirs.name != ours.name:
        taken = parsed.options.keys() - {"tool_choice"}
        for name in (*APIS[str(source.api)].transport_fields, *taken):
            rest.pop(name, None)
    if theirs.name == ours.name:
        kept, rest = kept | rest, {}
    return kept, [name for name, value in (model_fields | rest).items() if value not in (None, {})]


def _choose_target(conversation: Conversation, options: Namespace) -> tuple[ec.ApiName, ec.Origin]:
    source = conversation.origin
    api = options.api or source.api
    if api is None or api not in APIS:
        raise ec.ArgumentError("the history does not name an API; pass --api and --model")
    model, vendor = options.model, options.vendor
    if not model:
        if not source.model:
            raise ec.ArgumentError("repairs depend on the model, and none is named; pass --model")
        if api != source.api:
            raise ec.ArgumentError(f"models have other ids on {api}; pass --model")
        model = source.model
    vendor = resolve_vendor(model, vendor or (source.vendor if model == source.model else None))
    # A body goes back where it went. For a history, replay knows who served each model.
    goes_back = conversation.request is not None and api == source.api
    server = options.server or (source.server if goes_back else None)
    return APIS[api].name, ec.Origin(api, model, vendor, server)


def _calls_tools(conversation: Conversation) -> bool:
    return any(isinstance(e, ec.Message) and e.tool_calls for e in conversation.entries)
