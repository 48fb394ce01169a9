"""The registry entry for Converse."""

from __future__ import annotations

from eventcodec._apis.base import Api
from eventcodec._apis.converse import request_in
from eventcodec._apis.converse.errors import WORDINGS
from eventcodec._apis.converse.stream_in import STREAM
from eventcodec._apis.request_in import one_by_one

CONVERSE = Api(
    name=request_in.API,
    stream=STREAM,
    read_messages=one_by_one(request_in.read_message),
    read_ending=request_in.read_ending,
    is_request=request_in.is_request,
    read_request=request_in.read_request,
    names_model=False,
    wordings=WORDINGS,
)
