"""What a file comes to once its wrappers are off."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from eventcodec.errors import StreamError


class Value(NamedTuple):
    """One JSON value, with its place in a body."""

    offset: int
    size: int
    parsed: Any


class Body(NamedTuple):
    data: bytes
    fault: StreamError | None = None
    """Why it ends early, where a wrapper or its own JSON shows that it does."""
    values: list[Value] | None = None
    """If it is JSON: the items of an array, or each of the values that follow one another."""
    is_array: bool = False

    def parsed(self) -> list[Any]:
        return [value.parsed for value in self.values or ()]

    def sole_object(self) -> dict[str, Any] | None:
        match self.values:
            case [Value(parsed=dict() as members)] if not self.is_array:
                return members
        return None


Load = Callable[[], Body]
"""An archive may hold many bodies, so only the one that is wanted is expanded."""


class Exchange(NamedTuple):
    """A request and its reply. A file that is only a body may be either, so it stands as both."""

    request: Load
    reply: Load
    url: str = ""
    status: int | None = None
    headers: Mapping[str, str] = {}
    """The reply's, with names in lower case. A request's are never kept."""
    label: str = ""
    """What else tells it from the others in a list, such as its time."""

    @classmethod
    def of(cls, body: Body, label: str = "") -> Exchange:
        return cls(lambda: body, lambda: body, label=label)

    @property
    def is_refused(self) -> bool:
        return self.status is not None and self.status >= 300
