"""The APIs, by name."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, Literal

from eventcodec._apis.anthropic.api import ANTHROPIC
from eventcodec._apis.base import Api
from eventcodec._apis.converse.api import CONVERSE
from eventcodec._apis.invoke.api import INVOKE
from eventcodec.errors import ArgumentError, excerpt
from eventcodec.message import Ending, Message

if TYPE_CHECKING:
    from eventcodec._apis.request_format import RequestFormat

ApiName = Literal["converse", "anthropic", "invoke"]
APIS: dict[str, Api] = {api.name: api for api in (CONVERSE, ANTHROPIC, INVOKE)}


def find_api(name: str) -> Api:
    api = APIS.get(name) if isinstance(name, str) else None
    if api is None:
        raise ArgumentError(f"unknown API {excerpt(name)}; use one of {', '.join(APIS)}")
    return api


@lru_cache(maxsize=64)
def format_of(api: str | None, vendor: str | None) -> RequestFormat | None:
    """How an API's requests to a vendor's models are written, if we know."""
    return APIS[api].request_format(vendor) if api in APIS else None


def ending_of(message: Message) -> Ending:
    """How a reply ended, in the same words for every API.

    A stop reason that no API here defines counts as "failed", since it may mean anything.
    """
    if type(message) is not Message:
        raise ArgumentError(f"ending_of takes a Message, not {excerpt(message)}")
    if not message.complete:
        return "cut"
    own = APIS.get(message.origin.api or "") if message.origin else None
    # Gateways pass on the reasons of the API behind them.
    endings = (api.read_ending(message) for api in (own, *APIS.values()) if api is not None)
    ending = next(filter(None, endings), "failed" if message.stop_reason else "finished")
    if ending in ("finished", "tool_calls"):  # Servers give either reason with or without calls.
        return "tool_calls" if message.tool_calls else "finished"
    return ending
