"""The registry entry for Gemini's generateContent, on the Gemini API and on Vertex."""

from __future__ import annotations

from eventcodec._apis.base import Api
from eventcodec._apis.gemini import request_in
from eventcodec._apis.gemini.errors import WORDINGS, read_error
from eventcodec._apis.gemini.parts import API
from eventcodec._apis.gemini.stream_in import STREAM

GEMINI = Api(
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
    messages_key="contents",
    read_error=read_error,
)
