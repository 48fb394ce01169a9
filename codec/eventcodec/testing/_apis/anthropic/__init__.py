"""Anthropic's Messages API."""

from eventcodec._apis.envelopes import ServerSent
from eventcodec.testing._apis.anthropic import prompt, routes, state
from eventcodec.testing._apis.base import SSE_HEADERS, FakeApi

API = FakeApi(
    name=state.NAME,
    root="",
    route=routes.route,
    stream_headers=SSE_HEADERS,
    error_response=routes.error_response,
    unwrap=routes.unwrap,
    read_prompt=prompt.AnthropicPrompt,
    identify=state.identify,
    cite=state.cite,
    keep_alives=(ServerSent("ping").around({"type": "ping"}),),
    usual_failure="overloaded",
)
