"""OpenAI's Chat Completions, and the servers that are compatible with it."""

from functools import partial

from eventcodec.testing._apis import openai_style
from eventcodec.testing._apis.base import JSON_HEADERS, SSE_HEADERS, Failure, FakeApi, Response
from eventcodec.testing._apis.chat import prompt, state
from eventcodec.testing._apis.gemini import routes as gemini


def _error_response(error: Failure) -> Response:
    if error.server not in state.GOOGLE:
        return openai_style.error_response(error)
    return Response(error.status, JSON_HEADERS, b"[%b]" % gemini.error_body(error))


API = FakeApi(
    name=state.NAME,
    root=openai_style.ROOT,
    route=partial(openai_style.route, "/chat/completions"),
    stream_headers=SSE_HEADERS,
    error_response=_error_response,
    unwrap=openai_style.unwrap,
    read_prompt=prompt.ChatPrompt,
    sign=state.sign,
    identify=state.identify,
)
