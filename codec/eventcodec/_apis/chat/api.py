"""The registry entry for OpenAI's Chat Completions, and the servers that imitate it."""

from __future__ import annotations

from eventcodec._apis.base import Api
from eventcodec._apis.chat import request_in
from eventcodec._apis.chat.blocks import API
from eventcodec._apis.chat.errors import WORDINGS, read_error
from eventcodec._apis.chat.stream_in import STREAM

CHAT = Api(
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
    may_be_request=request_in.may_be_request,
    transport_fields=("stream", "stream_options"),
    read_error=read_error,
)
