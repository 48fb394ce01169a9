"""What `replay` gives."""

from __future__ import annotations

from functools import cached_property
from operator import attrgetter
from typing import Any

from eventcodec._apis.registry import ApiName, find_api, format_of
from eventcodec._apis.request_format import RequestFormat, Written, encode_body
from eventcodec._history.sent import SentMessages
from eventcodec._repairs.rule import Repair
from eventcodec._repairs.surrogates import well_formed
from eventcodec.errors import ArgumentError, excerpt


class Request:
    """A whole request, as one API takes it. It shares nothing that can change with any other."""

    def __init__(
        self,
        api: ApiName,
        model: str | None,
        messages: list[Any] | SentMessages,
        system: list[Any],
        repairs: list[Repair],
        settings: dict[str, Any] | None = None,
        vendor: str | None = None,
        server: str | None = None,
    ) -> None:
        self.api = api
        self.model = model
        self.vendor = vendor
        self.server = server
        self.system = system
        self.settings = settings or {}
        self._messages = messages
        self._repairs = repairs

    @property
    def messages(self) -> list[Any]:
        """As the API's SDK takes them. They are made on first use, and `json` needs none."""
        if not isinstance(self._messages, list):
            self._messages = self._messages.as_list()
        return self._messages

    @cached_property
    def repairs(self) -> list[Repair]:
        return sorted(self._repairs, key=attrgetter("position"))

    def params(self, /, **fields: Any) -> dict[str, Any]:
        """Every keyword argument for the API's own SDK call, with any further ones.

        Dicts merge at every depth. A value that `replay` has also set raises `ArgumentError`.
        """
        return find_format(self.api, self.vendor).params(self._written(), well_formed(fields))

    def json(self, /, *, invoke: bool = False, **fields: Any) -> bytes:
        """The same request as an HTTP body, with any further fields in the wire's spelling.

        With `invoke`, it is the body that Bedrock's InvokeModel takes for Claude.
        """
        format = find_format(self.api, self.vendor)
        write = format.wrapped_body if invoke else format.body
        return write(self._written(), well_formed(fields))

    def _written(self) -> Written:
        model = well_formed(self.model)  # It may be one that a stream named.
        key = find_api(self.api).messages_key
        return Written(model, self.system, self.settings, lambda: self.messages, self._chunks, key)

    def _chunks(self) -> list[bytes]:
        if isinstance(self._messages, list):  # The caller has seen them, and may have edited them.
            return [encode_body(self._messages)[1:-1]]
        return self._messages.chunks()

    def _members(self) -> tuple[Any, ...]:
        own = (self.messages, self.system, self.repairs, self.settings)
        return (self.api, self.model, *own, self.vendor, self.server)

    def __eq__(self, other: object) -> bool:
        return self._members() == other._members() if type(other) is Request else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        return Request, self._members()

    def __repr__(self) -> str:
        return f"<Request for {self.model!r} over {self.api}, with {len(self.repairs)} repairs>"


def find_format(api: str, vendor: str | None) -> RequestFormat:
    format = format_of(find_api(api).name, vendor)
    if format is None:
        raise ArgumentError(f"requests to {excerpt(vendor)} models cannot be written for {api!r}")
    return format
