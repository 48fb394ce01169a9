"""OpenAI's Responses API."""

from functools import partial

from eventcodec.testing._apis import openai_style
from eventcodec.testing._apis.base import SSE_HEADERS, FakeApi
from eventcodec.testing._apis.responses import prompt, state
from eventcodec.testing._signing import sign_reasoning

API = FakeApi(
    name=state.NAME,
    root=openai_style.ROOT,
    route=partial(openai_style.route, "/responses"),
    stream_headers=SSE_HEADERS,
    error_response=openai_style.error_response,
    unwrap=openai_style.unwrap,
    read_prompt=prompt.ResponsesPrompt,
    sign=sign_reasoning,
    identify=state.identify,
)
