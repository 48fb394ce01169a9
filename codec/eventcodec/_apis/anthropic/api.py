"""The registry entry for Anthropic Messages."""

from __future__ import annotations

from eventcodec._apis.anthropic import request_in
from eventcodec._apis.anthropic.errors import WORDINGS, read_error
from eventcodec._apis.anthropic.stream_in import STREAM
from eventcodec._apis.base import Api
from eventcodec._apis.request_in import one_by_one

ANTHROPIC = Api(
    name=request_in.API,
    stream=STREAM,
    read_messages=one_by_one(request_in.read_message),
    read_ending=request_in.read_ending,
    is_request=request_in.is_request,
    read_request=request_in.read_request,
    transport_fields=("stream", "anthropic_version"),
    disowned_reasons=request_in.DISOWNED,
    read_error=read_error,
    wordings=WORDINGS,
)
