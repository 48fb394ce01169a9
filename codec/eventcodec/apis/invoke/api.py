"""The registry entry for InvokeModel."""

from __future__ import annotations

from typing import TYPE_CHECKING

from eventcodec.apis.base import Api
from eventcodec.apis.invoke import reader
from eventcodec.apis.invoke.stream_in import STREAM

if TYPE_CHECKING:
    from eventcodec.apis.request_format import RequestFormat


def _request_format(vendor: str | None) -> RequestFormat | None:
    from eventcodec.apis.invoke.request_out import FORMATS

    return FORMATS.get(vendor)


INVOKE = Api(
    name=reader.API,
    stream=STREAM,
    read_message=reader.read_message,
    read_ending=reader.read_ending,
    is_request=reader.is_request,
    read_request=reader.read_request,
    request_format=_request_format,
    transport_fields=("anthropic_version", "schemaVersion", "contentType", "accept"),
    wraps_others=True,
)
