"""The registry entry for Converse."""

from __future__ import annotations

from typing import TYPE_CHECKING

from eventcodec.apis.base import Api
from eventcodec.apis.converse import reader
from eventcodec.apis.converse.errors import WORDINGS
from eventcodec.apis.converse.stream_in import STREAM

if TYPE_CHECKING:
    from eventcodec.apis.request_format import RequestFormat


def _request_format(vendor: str | None) -> RequestFormat | None:
    from eventcodec.apis.converse.request_out import FORMAT

    return FORMAT


CONVERSE = Api(
    name=reader.API,
    stream=STREAM,
    read_message=reader.read_message,
    read_ending=reader.read_ending,
    is_request=reader.is_request,
    read_request=reader.read_request,
    request_format=_request_format,
    names_model=False,
    wordings=WORDINGS,
)
