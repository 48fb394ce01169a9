"""What a user of Responses, Chat or Gemini would otherwise run, by its quickest ordinary route."""

import json
from functools import cache

import httpx
import httpx2
import openai
from google import genai
from openai.lib.streaming.chat import ChatCompletionStream
from openai.lib.streaming.responses import ResponseStream
from openai.types.chat import ChatCompletionChunk
from openai.types.responses import ResponseStreamEvent

from tests.gemini_wire import GEMINI

UNUSED_ENDPOINT = "http://127.0.0.1:1"  # The mock transports answer first.
SSE = {"content-type": "text/event-stream"}


def bare_loop(chunks):
    """The least that any hand-written reader does. It builds no message."""
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            if line.startswith(b"data: {"):
                json.loads(line[6:])


def openai_client(chunks):
    """It answers every request with `chunks()`."""
    transport = httpx2.MockTransport(
        lambda request: httpx2.Response(200, headers=SSE, content=iter(chunks()))
    )
    http = httpx2.Client(transport=transport, trust_env=False)
    return openai.OpenAI(base_url=UNUSED_ENDPOINT, api_key="dummy", http_client=http)


def genai_client(chunks):
    transport = httpx.MockTransport(
        lambda request: httpx.Response(200, headers=SSE, content=iter(chunks()))
    )
    http = httpx.Client(transport=transport, trust_env=False)
    options = {"base_url": UNUSED_ENDPOINT, "httpx_client": http}
    return genai.Client(api_key="dummy", http_options=options)


@cache
def _lender(make):
    """One client, and the list whose items it answers with."""
    chunks = []
    return make(lambda: chunks), chunks


def _arrived(chunks, kind):
    """The SDK's stream for a response that has arrived, so that no request is counted."""
    request = httpx2.Request("POST", UNUSED_ENDPOINT)
    response = httpx2.Response(200, headers=SSE, content=iter(chunks), request=request)
    return openai.Stream(cast_to=kind, response=response, client=_lender(openai_client)[0])


def final_completion(chunks):
    events = _arrived(chunks, ChatCompletionChunk)
    stream = ChatCompletionStream(
        raw_stream=events, response_format=openai.omit, input_tools=openai.omit
    )
    return stream.get_final_completion().choices[0].message.content or ""


def final_response(chunks):
    events = _arrived(chunks, ResponseStreamEvent)
    stream = ResponseStream(
        raw_stream=events, text_format=openai.omit, input_tools=openai.omit, starting_after=None
    )
    return stream.get_final_response().output_text


def genai_turn(client, contents):
    config = {"automatic_function_calling": {"disable": True}}
    chunks = client.models.generate_content_stream(model=GEMINI, contents=contents, config=config)
    contents = (chunk.candidates[0].content for chunk in chunks)
    parts = [part for content in contents for part in (content and content.parts) or ()]
    return "".join([part.text for part in parts if part.text and not part.thought])


def genai_text(chunks):
    client, answer = _lender(genai_client)
    answer[:] = chunks
    return genai_turn(client, "Hi")


@cache
def _lm15():
    import lm15
    from lm15.providers.gemini import GeminiLM
    from lm15.testing import FakeTransport

    request = lm15.Request(model=GEMINI, messages=(lm15.Message.user("Hi"),))
    return GeminiLM(api_key="dummy", base_url=UNUSED_ENDPOINT, transport=FakeTransport()), request


def lm15_text(chunks):
    from lm15.result import materialize_response
    from lm15.testing import FakeResponse

    model, request = _lm15()
    model.transport.responses.append(FakeResponse(200, b"", list(SSE.items()), chunks=chunks))
    model.transport.requests.clear()
    parts = materialize_response(model.stream(request), request).message.parts
    return "".join([part.text for part in parts if part.type == "text"])


def linguafranca_chat(chunks):
    """Anthropic's bytes to Chat's. It converts dicts, so msgspec does the rest."""
    import linguafranca
    import msgspec

    def events():
        rest = b""
        for chunk in chunks:
            *lines, rest = (rest + chunk).split(b"\n")
            yield from [msgspec.json.decode(line[6:]) for line in lines if line[:6] == b"data: "]

    converted = linguafranca.convert_response_stream_json(
        events(),
        source_format=linguafranca.FormatName.ANTHROPIC_MESSAGES,
        target_format=linguafranca.FormatName.OPENAI_CHAT_COMPLETIONS,
    )
    return [
        *(b"data: %b\n\n" % msgspec.json.encode(each) for each in converted),
        b"data: [DONE]\n\n",
    ]
