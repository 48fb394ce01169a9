"""Bedrock's Converse and ConverseStream."""

from eventcodec.testing._apis.base import FakeApi
from eventcodec.testing._apis.converse import prompt, routes, state

API = FakeApi(
    name=state.NAME,
    root=routes.ROOT,
    route=routes.route,
    stream_headers=routes.STREAM_HEADERS,
    error_response=routes.error_response,
    read_prompt=prompt.ConversePrompt,
    cite=state.cite,
)
