"""Anthropic's Messages API."""

from eventcodec.testing._apis.anthropic import prompt, replies, routes
from eventcodec.testing._apis.base import SSE_HEADERS, FakeApi

API = FakeApi(
    name=replies.NAME,
    root="",
    route=routes.route,
    stream_headers=SSE_HEADERS,
    error_response=routes.error_response,
    unwrap=routes.unwrap,
    read_prompt=prompt.AnthropicPrompt,
    identify=replies.identify,
    encode_events=replies.encode_events,
    encode_response=replies.encode_response,
    encode_error=replies.encode_error,
)
