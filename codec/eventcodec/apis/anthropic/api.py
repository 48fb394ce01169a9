"""The registry entry for Anthropic Messages."""

from __future__ import annotations

from typing import TYPE_CHECKING

from eventcodec.apis.anthropic import reader
from eventcodec.apis.anthropic.errors import WORDINGS, read_error
from eventcodec.apis.anthropic.stream_in import STREAM
from eventcodec.apis.base import Api

if TYPE_CHECKING:
    from eventcodec.apis.request_format import RequestFormat


def _request_format(vendor: str | None) -> RequestFormat | None:
    from eventcodec.apis.anthropic.request_out import FORMAT

    return FORMAT


ANTHROPIC = Api(
    name=reader.API,
    stream=STREAM,
    read_message=reader.read_message,
    read_ending=reader.read_ending,
    is_request=reader.is_request,
    read_request=reader.read_request,
    request_format=_request_format,
    transport_fields=("stream", "anthropic_version"),
    disowned_reasons=reader.DISOWNED,
    read_error=read_error,
    wordings=WORDINGS,
)
