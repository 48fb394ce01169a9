"""What `replay` gives."""

from __future__ import annotations

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from eventcodec._apis.registry import ApiName, find_api, format_of
from eventcodec._apis.request_format import RequestFormat, encode_body
from eventcodec._repairs.rule import Repair
from eventcodec._repairs.surrogates import well_formed
from eventcodec.errors import ArgumentError, excerpt


class Request(Struct, frozen=True):
    """A whole request, as one API takes it.

    `messages` and `system` go straight to its SDK. `settings` has its tools and other members.
    """

    api: ApiName
    model: str | None
    messages: list[Any]
    system: list[Any]
    repairs: list[Repair]
    settings: dict[str, Any] = {}
    vendor: str | None = None

    def params(self, /, **fields: Any) -> dict[str, Any]:
        """Every keyword argument for the API's own SDK call, with any further ones.

        Dicts merge at every depth. A value that `replay` has also set raises `ArgumentError`.
        """
        return find_format(self.api, self.vendor).params(self._sendable(), well_formed(fields))

    def json(self, /, *, invoke: bool = False, **fields: Any) -> bytes:
        """The same request as an HTTP body, with any further fields in the wire's spelling.

        With `invoke`, it is the body that Bedrock's InvokeModel takes for Claude.
        """
        format = find_format(self.api, self.vendor)
        write = format.wrapped_body if invoke else format.body
        return encode_body(write(self._sendable(), well_formed(fields)))

    def _sendable(self) -> Request:
        return replace(self, model=well_formed(self.model))  # It may be one that a stream named.


def find_format(api: str, vendor: str | None) -> RequestFormat:
    format = format_of(find_api(api).name, vendor)
    if format is None:
        raise ArgumentError(f"requests to {excerpt(vendor)} models cannot be written for {api!r}")
    return format
