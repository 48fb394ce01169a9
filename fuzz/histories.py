"""What must hold for any history that was built or loaded."""

import json
import re
from functools import partial
from hashlib import sha1
from random import Random

from msgspec.structs import replace

import eventcodec as ec
from eventcodec.testing import check_request
from fuzz.oracles import Failure, attempt, check_same, check_text, choose_destination, printed
from tests import wire

FORMATS = ("json", "msgpack", "cbor")
_DRAWS = 4
_MOST_PASSED = 10_000
_passed = {}
_TOOLS = [ec.Tool("lookup", "Finds it", {"type": "object"})]


def check_history(history, settings):
    """Whatever was built or loaded can be stored, flattened and replayed. Gives the results.

    Many inputs give the same history. Each history has a few draws of the options, of which the
    settings choose one, and a draw that has passed is not checked again.
    """
    draw = sha1(f"{settings.randrange(_DRAWS)}{printed(history)}".encode()).digest()
    if draw not in _passed:
        if len(_passed) == _MOST_PASSED:
            _passed.clear()
        _passed[draw] = _check_history(history, Random(draw))
    return _passed[draw]


def _check_history(history, settings):
    format = settings.choice(FORMATS)
    stored = ec.dumps(history, format)
    results = [stored, _check_replay(history, settings)]
    messages = [entry for entry in history if type(entry) is ec.Message]
    if messages:
        results.append(_check_flat(settings.choice(messages)))
    if len(messages) > 1:
        results.append(_check_compaction(history, settings))
    # Last, so that it also notices a history that one of those has changed.
    check_same(ec.loads(stored, format), history, f"{format} changed a history")
    return results


def _check_flat(message):
    record = ec.to_flat(message)
    text = json.dumps(record, ensure_ascii=False, allow_nan=False).encode()
    restored = ec.from_flat(json.loads(text))
    assert restored.complete == message.complete, "a flat record changed `complete`"
    if message.complete:
        check_same(restored.content, message.content, "a flat record changed the blocks")
    return record


def _send(write, settings, **options):
    api, model, server = choose_destination(settings)
    if settings.random() < 0.1:  # The model is then the one that the history names.
        return attempt(ec.ReplayError, write, "anthropic", **options)
    return attempt(ec.ReplayError, write, api, model, server=server, **options)


def _check_replay(history, settings):
    options = {
        "has_tools": settings.random() < 0.8,
        "cache": settings.choice((False, False, True, "1h")),
        "keep_unknown": settings.random() < 0.3,
        "unsigned_reasoning": settings.random() < 0.3,
    }
    if len(history) == 1:  # A reply alone would never reach the rules for a finished exchange.
        history = _exchange(history[0])
    request = _send(partial(ec.replay, history), settings, **options)
    if settings.random() < 0.5:
        _check_accepted(history, options, settings)
    return _check_request(request, len(history))


def _check_accepted(history, options, settings):
    """The fake service takes the request, once all that replay passes on unread is left out."""
    typed = [_typed_part(entry) if type(entry) is ec.Message else entry for entry in history]
    api, model, server = choose_destination(settings)
    model = model or wire.CLAUDE
    options = options | {"tools": _TOOLS if options["has_tools"] else None, "max_tokens": 16}
    request = attempt(ec.ReplayError, ec.replay, typed, api, model, server=server, **options)
    if type(request) is not Failure:
        body = request.json()
        # A stored message may name any server, where the fake takes only plain names.
        server = request.server and re.sub(r"[^a-z0-9-]|^-", "x", request.server)
        rejection = check_request(json.loads(body), api, model, server=server)
        assert rejection is None, f"{model} on {api} would reject a request: {rejection}\n{body}"


def _typed_part(owner):
    changes = {"extra": {}}
    if type(owner) is ec.Text:
        changes["citations"] = ()
    elif type(owner) in (ec.Message, ec.ToolResult):
        changes["content"] = [
            _typed_part(block)
            for block in owner.content
            if type(block) is not ec.Native and not getattr(block, "server", False)
        ]
    return replace(owner, **changes)


def _exchange(entry):
    answers = [ec.ToolResult(call.id, "Done") for call in getattr(entry, "tool_calls", ())]
    return [ec.Message.user("Hi"), entry, ec.Message.user(*answers, "Go on")]


def _check_request(request, entries):
    if type(request) is Failure:
        return request
    body = request.json(max_tokens=16)
    members = json.loads(body.decode())
    assert any(map(members.get, ("messages", "input", "contents"))), "a request has no messages"
    for repair in request.repairs:
        check_text(repair.reason)
        assert 0 <= repair.position < entries, f"{repair} is outside the history"
    return body, request.repairs


def _check_compaction(history, settings):
    budget = ec.Budget(settings.choice((150, 400, 4000)), 20)
    plan = attempt(ec.ReplayError, ec.plan_compaction, history, budget)
    if type(plan) is Failure:
        return plan
    assert 0 < plan.covers <= len(history), f"a plan covers {plan.covers} of {len(history)} entries"
    request = _send(plan.request, settings)
    compacted = [*history, plan.checkpoint("They talked.")]
    # The request for a summary adds an instruction, and may add a reset.
    asked = _check_request(request, len(history) + 2)
    return plan.covers, asked, budget.size(compacted), _check_replay(compacted, settings)
