"""The registry entry for OpenAI's Responses."""

from __future__ import annotations

from eventcodec._apis.base import Api
from eventcodec._apis.responses import request_in
from eventcodec._apis.responses.errors import WORDINGS
from eventcodec._apis.responses.items import API
from eventcodec._apis.responses.stream_in import STREAM

RESPONSES = Api(
    name=API,
    stream=STREAM,
    read_messages=request_in.read_messages,
    read_ending=request_in.read_ending,
    is_request=request_in.is_request,
    read_request=request_in.read_request,
    rank=1,
    has_servers=True,
    hides_reference=request_in.hides_reference,
    disowned_reasons=request_in.DISOWNED,
    wordings=WORDINGS,
    messages_key="input",
    transport_fields=("stream", "stream_options", "store", "include"),
)
