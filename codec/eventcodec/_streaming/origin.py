"""Who wrote a message, from what the caller says."""

from __future__ import annotations

from enum import Enum
from functools import lru_cache

from eventcodec._apis.base import Api
from eventcodec._models import resolve_vendor
from eventcodec.errors import ArgumentError
from eventcodec.message import Origin


class Unstated(Enum):
    """The default for `model`, which differs from `None`: that states that it is unknown."""

    UNSTATED = "unstated"

    def __repr__(self) -> str:
        return "..."


UNSTATED = Unstated.UNSTATED
Model = str | None | Unstated


def make_origin(api: Api, model: Model, vendor: str | None, server: str | None) -> Origin:
    if model is UNSTATED:
        if not api.names_model:
            raise ArgumentError(
                f"{api.name} replies do not name their model, and replay depends on it: "
                "pass model=, or model=None if it is unknown"
            )
        model = None
    for name in (model, vendor, server):
        if name is not None and not isinstance(name, str):
            raise ArgumentError("model, vendor and server must be strings or None")
    return _origin(api.name, model, vendor, server if api.has_servers else None)


@lru_cache(maxsize=64)
def _origin(api: str, model: str | None, vendor: str | None, server: str | None) -> Origin:
    return Origin(api, model, resolve_vendor(model, vendor), server.lower() if server else None)
