"""Google's generateContent, on the Gemini API and on Vertex."""

from eventcodec.testing._apis.base import SSE_HEADERS, FakeApi
from eventcodec.testing._apis.gemini import prompt, routes, state

API = FakeApi(
    name=state.NAME,
    root="/v1beta",
    route=routes.route,
    stream_headers=SSE_HEADERS,
    error_response=routes.error_response,
    unwrap=routes.unwrap,
    read_prompt=prompt.GeminiPrompt,
    sign=state.sign,
    identify=state.identify,
    reframe=routes.reframe,
)
