"""The registry entry for InvokeModel."""

from __future__ import annotations

from eventcodec._apis.base import Api
from eventcodec._apis.invoke import request_in
from eventcodec._apis.invoke.stream_in import STREAM

INVOKE = Api(
    name=request_in.API,
    stream=STREAM,
    read_messages=request_in.read_messages,
    read_ending=request_in.read_ending,
    is_request=request_in.is_request,
    read_request=request_in.read_request,
    transport_fields=("anthropic_version", "schemaVersion", "contentType", "accept"),
    rank=2,
    wraps_others=True,
)
