"""The targets for agent frameworks' histories, which begin as the JSON that a framework saves."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import eventcodec as ec
from fuzz import values
from fuzz.histories import check_history
from fuzz.oracles import Failure, attempt


class Adapter(NamedTuple):
    load: Callable
    """The framework's own reader of saved JSON."""
    save: Callable
    read: Callable
    """Ours, from its messages to a history."""
    write: Callable


@cache
def langchain():
    from langchain_core.messages import messages_from_dict, messages_to_dict

    from eventcodec.integrations.langchain import from_langchain, to_langchain

    return Adapter(
        lambda body: messages_from_dict(values.read(body)),
        lambda messages: values.write(messages_to_dict(messages)),
        from_langchain,
        to_langchain,
    )


@cache
def pydantic_ai():
    from pydantic_ai.messages import ModelMessagesTypeAdapter as Saved

    from eventcodec.integrations.pydantic_ai import from_pydantic_ai, to_pydantic_ai

    return Adapter(Saved.validate_json, Saved.dump_json, from_pydantic_ai, to_pydantic_ai)


def saved(adapter, histories):
    """Each of the histories that the framework has a form for."""
    bodies = []
    for history in histories():
        with suppress(ec.ReplayError):
            bodies.append(adapter().save(adapter().write(history)))
    return list(dict.fromkeys(bodies))


def messages(adapter, body, settings):
    load, _, read, write = adapter()
    with warnings.catch_warnings(action="ignore"):
        try:
            given = load(body)
        except Exception:  # The framework's own refusal.
            return None
        history = attempt(ec.StreamError, read, given)
        if type(history) is Failure:
            return history
        written = attempt(ec.ReplayError, write, history)
        if type(written) is not Failure:
            read(written)
    check_history(history, settings)
    # The rest may hold the times and the random ids that a framework fills in.
    return [(each.role, each.origin, each.text, len(each.content)) for each in history]
