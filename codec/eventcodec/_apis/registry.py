"""The APIs, by name."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from importlib import import_module
from itertools import chain
from typing import TYPE_CHECKING, Literal, get_args

from eventcodec._apis.base import Api
from eventcodec._servers import is_filtered
from eventcodec.errors import ArgumentError, excerpt
from eventcodec.message import Ending, Message

if TYPE_CHECKING:
    from eventcodec._apis.request_format import RequestFormat

ApiName = Literal["converse", "anthropic", "invoke", "responses", "chat", "gemini"]
"""Each is a folder here, whose `api` module has its `Api` under that name in capitals."""

_NAMES: tuple[str, ...] = get_args(ApiName)
_LOADED: dict[str, Api] = {}


class _Apis(Mapping[str, Api]):
    """An API loads on first use, so that a program pays only for those that it speaks."""

    def __getitem__(self, name: str) -> Api:
        if name not in _LOADED and name in _NAMES:
            _LOADED[name] = getattr(import_module(f"eventcodec._apis.{name}.api"), name.upper())
        return _LOADED[name]

    def __iter__(self) -> Iterator[str]:
        return iter(_NAMES)

    def __len__(self) -> int:
        return len(_NAMES)


APIS = _Apis()


def find_api(name: str) -> Api:
    if name not in _NAMES:
        raise ArgumentError(f"unknown API {excerpt(name)}; use one of {', '.join(_NAMES)}")
    return _LOADED.get(name) or APIS[name]


@lru_cache(maxsize=64)
def format_of(api: str | None, vendor: str | None) -> RequestFormat | None:
    """How an API's requests to a vendor's models are written, if we know. It loads the rules."""
    if api is None or api not in APIS:
        return None
    module = import_module(f"eventcodec._apis.{api}.request_out")
    format: RequestFormat | None = (
        module.FORMATS.get(vendor) if APIS[api].wraps_others else module.FORMAT
    )
    return format


@cache
def disowned_reasons() -> frozenset[str]:
    """The stop reasons of replies that must not go back, to whichever API."""
    return frozenset().union(*[api.disowned_reasons for api in APIS.values()])


def ending_of(message: Message) -> Ending:
    """How a reply ended, in the same words for every API.

    A stop reason that no API here defines counts as "failed", since it may mean anything.
    """
    if type(message) is not Message:
        raise ArgumentError(f"ending_of takes a Message, not {excerpt(message)}")
    if not message.complete:
        return "cut"
    if any(map(is_filtered, message.extra.values())):
        return "refused"
    own = APIS.get(message.origin.api or "") if message.origin else None
    # Gateways pass on the reasons of the API behind them.
    endings = (api.read_ending(message) for api in chain([own], APIS.values()) if api is not None)
    ending = next(filter(None, endings), "failed" if message.stop_reason else "finished")
    if ending in ("finished", "tool_calls"):  # Servers give either reason with or without calls.
        return "tool_calls" if message.tool_calls else "finished"
    return ending
