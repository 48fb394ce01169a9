"""Bedrock's Converse and ConverseStream."""

from eventcodec.testing._apis.base import FakeApi
from eventcodec.testing._apis.converse import prompt, replies, routes

API = FakeApi(
    name=replies.NAME,
    root=routes.ROOT,
    route=routes.route,
    stream_headers=routes.STREAM_HEADERS,
    error_response=routes.error_response,
    read_prompt=prompt.ConversePrompt,
    encode_events=replies.encode_events,
    encode_response=replies.encode_response,
    encode_error=replies.encode_error,
    has_checksums=True,
)
