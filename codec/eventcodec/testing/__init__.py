"""Test code against real bytes and a strict service, with no network."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from eventcodec.testing._checking import check_request
    from eventcodec.testing._encoding import (
        encode_events,
        encode_response,
        encode_stream,
        split_chunks,
    )
    from eventcodec.testing._script import (
        BadChecksum,
        Cut,
        Drop,
        HttpError,
        MidStreamError,
        RecordedRequest,
        Reply,
    )
    from eventcodec.testing._server import FakeBedrock, FakeService
else:
    # Pytest imports this package for its plugin in every run, so names load on first use.
    _LAZY = {
        "_checking": ("check_request",),
        "_encoding": ("encode_events", "encode_response", "encode_stream", "split_chunks"),
        "_script": (
            "BadChecksum",
            "Cut",
            "Drop",
            "HttpError",
            "MidStreamError",
            "RecordedRequest",
            "Reply",
        ),
        "_server": ("FakeBedrock", "FakeService"),
    }

    def __getattr__(name: str) -> object:
        for module, names in _LAZY.items():
            if name in names:
                return getattr(_import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "BadChecksum",
    "Cut",
    "Drop",
    "FakeBedrock",
    "FakeService",
    "HttpError",
    "MidStreamError",
    "RecordedRequest",
    "Reply",
    "check_request",
    "encode_events",
    "encode_response",
    "encode_stream",
    "split_chunks",
]
