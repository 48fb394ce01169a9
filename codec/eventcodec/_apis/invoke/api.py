"""The registry entry for InvokeModel."""

from __future__ import annotations

from typing import TYPE_CHECKING

from eventcodec._apis.base import Api
from eventcodec._apis.invoke import request_in
from eventcodec._apis.invoke.stream_in import STREAM

if TYPE_CHECKING:
    from eventcodec._apis.request_format import RequestFormat


def _request_format(vendor: str | None) -> RequestFormat | None:
    from eventcodec._apis.invoke.request_out import FORMATS

    return FORMATS.get(vendor)


INVOKE = Api(
    name=request_in.API,
    stream=STREAM,
    read_messages=request_in.read_messages,
    read_ending=request_in.read_ending,
    is_request=request_in.is_request,
    read_request=request_in.read_request,
    request_format=_request_format,
    transport_fields=("anthropic_version", "schemaVersion", "contentType", "accept"),
    rank=2,
    wraps_others=True,
)
