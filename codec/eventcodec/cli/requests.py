"""The request that `replay` writes and `check` reports on."""

from __future__ import annotations

from argparse import Namespace
from typing import NamedTuple

import eventcodec as ec
from eventcodec.apis.registry import APIS
from eventcodec.apis.vendors import resolve_vendor
from eventcodec.cli import fields as body_fields
from eventcodec.cli.conversations import Conversation, read_conversation
from eventcodec.cli.status import InputError
from eventcodec.cli.terminal import count, one_line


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

    fields, lost = body_fields.carry(conversation.fields or {}, conversation.origin, target)
    if options.max_tokens:
        body_fields.set_max_tokens(fields, api, options.max_tokens)
    if options.tools is False:
        body_fields.remove_tools(fields)
    defines_tools = body_fields.defines_tools(fields)
    has_tools = options.tools
    if has_tools is None:
        has_tools = defines_tools or conversation.fields is None

    request = ec.replay(
        conversation.entries + [ec.ResetReasoning()] * options.reset_reasoning,
        APIS[api].replayed_as or api,
        target.model,
        vendor=target.vendor,
        has_tools=has_tools,
        cache=options.cache or False,
        keep_unknown=options.keep_unknown,
        unsigned_reasoning=options.unsigned_reasoning,
    )
    for name in fields.keys() & {"self", "invoke"}:  # They would be taken for `json`'s own.
        raise InputError(f"no API takes a body with a field named {name!r}")
    body = request.json(invoke=api == "invoke", **fields)

    repairs = [f"{conversation.label(r.position)}: {r.rule}: {r.reason}" for r in request.repairs]
    repairs += [f"{name}: left out: it cannot cross to this API and model" for name in lost]
    lacking = []
    if api != "converse" and "max_tokens" not in fields:
        lacking.append("max_tokens (--max-tokens)")
    if has_tools and not defines_tools and _calls_tools(conversation):
        lacking.append("the tool definitions (or pass --no-tools)")
    summary = f"{count(len(repairs), 'repair')} for {target.model} over {api}"
    return Outcome(body, [one_line(line) for line in repairs], one_line(summary), lacking)


def _choose_target(conversation: Conversation, options: Namespace) -> tuple[str, ec.Origin]:
    source = conversation.origin
    api = options.api or source.api
    if api not in APIS:
        raise ec.ArgumentError("the history does not name an API; pass --api and --model")
    model, vendor = options.model, options.vendor
    if not model:
        if not source.model:
            raise ec.ArgumentError("repairs depend on the model, and none is named; pass --model")
        if api != source.api:
            raise ec.ArgumentError(f"models have other ids on {api}; pass --model")
        model = source.model
    vendor = resolve_vendor(model, vendor or (source.vendor if model == source.model else None))
    if api == "invoke" and vendor not in ("anthropic", None):
        raise ec.ArgumentError("InvokeModel bodies are written for Claude only; use --api converse")
    return api, ec.Origin(api, model, vendor)


def _calls_tools(conversation: Conversation) -> bool:
    return any(isinstance(e, ec.Message) and e.tool_calls for e in conversation.entries)
