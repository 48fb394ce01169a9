"""Tool loops of the real OpenAI and Google clients, with the state that the fake gives them."""

import pytest
from google.genai import errors as google_errors
from openai import BadRequestError

import eventcodec as ec
from eventcodec.testing import MidStreamError, Reply
from eventcodec.testing.pytest_plugin import fake_service  # noqa: F401
from tests.testing.test_fake_service import LONG, genai_client, openai_client

# ruff: noqa: F811

CALL = ec.ToolCall("call_1", "weather", '{"city":"Oslo"}')
SCRIPT = [ec.Message.assistant(ec.Reasoning("I need the forecast."), CALL), "It snows."]
ASKED = {"role": "user", "content": "Weather?"}
either_way = pytest.mark.parametrize("streaming", [False, True])


@either_way
def test_responses_state_comes_back_whole_or_is_rejected(fake_service, streaming):
    def respond(*items):
        ask = {"model": "gpt-5", "input": [ASKED, *items], "store": False}
        if not streaming:
            return client.responses.create(**ask)
        with client.responses.stream(**ask) as stream:
            return stream.get_final_response()

    fake_service.queue(*SCRIPT)
    output = {"type": "function_call_output", "call_id": CALL.id, "output": "snow"}
    with openai_client(fake_service.url) as client:
        unsent = {"status", "parsed_arguments"}
        thought, call = [i.model_dump(exclude=unsent, exclude_none=True) for i in respond().output]
        assert (call["call_id"], call["arguments"]) == (CALL.id, CALL.arguments)
        with pytest.raises(BadRequestError, match="without its required 'reasoning' item"):
            respond(call, output)
        with pytest.raises(BadRequestError, match="could not be verified"):
            respond({**thought, "encrypted_content": "Zm9yZ2Vk"}, call, output)
        assert respond(thought, call, output).output_text == "It snows."


def chat_with(client, model, streaming, *messages):
    tools = [{"type": "function", "function": {"name": "weather"}}]
    ask = {"model": model, "messages": [ASKED, *messages], "tools": tools}
    if not streaming:
        return client.chat.completions.create(**ask).choices[0].message.to_dict()
    with client.chat.completions.stream(**ask) as stream:
        return stream.get_final_completion().choices[0].message.to_dict()


RESULT = {"role": "tool", "tool_call_id": CALL.id, "content": "snow"}


@either_way
def test_deepseek_needs_its_reasoning_back(fake_service, streaming):
    fake_service.queue(*SCRIPT)
    with openai_client(fake_service.url) as client:
        where = client, "deepseek-reasoner", streaming
        reply = chat_with(*where)
        assert reply["reasoning_content"] == "I need the forecast."
        with pytest.raises(BadRequestError, match="reasoning_content"):
            chat_with(*where, {**reply, "reasoning_content": None}, RESULT)
        assert chat_with(*where, reply, RESULT)["content"] == "It snows."


@either_way
def test_a_routers_signature_comes_back_whole_or_is_rejected(fake_service, streaming):
    fake_service.queue(*SCRIPT)
    with openai_client(fake_service.url_for("openrouter")) as client:
        where = client, "anthropic/claude-sonnet-4.5", streaming
        reply = chat_with(*where)
        (detail,) = reply["reasoning_details"]
        altered = {**detail, "signature": detail["signature"][4:]}
        with pytest.raises(BadRequestError, match="Provider returned error"):
            chat_with(*where, {**reply, "reasoning_details": [altered]}, RESULT)
        assert "Invalid `signature`" in fake_service.requests[-1].rejection
        assert chat_with(*where, reply, RESULT)["content"] == "It snows."


@either_way
@pytest.mark.parametrize("server", ["google", "vertex"])
def test_geminis_signature_comes_back_whole_or_is_rejected(fake_service, server, streaming):
    def generate(*turns):
        ask = {"model": "gemini-3-pro", "contents": ["Weather?", *turns]}
        if not streaming:
            return client.models.generate_content(**ask).parts
        chunks = client.models.generate_content_stream(**ask)
        return [part for chunk in chunks for part in chunk.parts or ()]

    def answer(parts):
        result = {"function_response": {"name": "weather", "response": {"output": "snow"}}}
        return generate({"role": "model", "parts": parts}, {"role": "user", "parts": [result]})

    fake_service.queue(*SCRIPT)
    with genai_client(fake_service, server) as client:
        *thoughts, call = generate()
        assert call.function_call.args == {"city": "Oslo"}
        for signature, fragment in [(None, "missing a thought_sig"), (b"x", "hought signature")]:
            with pytest.raises(google_errors.ClientError, match=fragment):
                answer([*thoughts, call.model_copy(update={"thought_signature": signature})])
        assert "".join([part.text for part in answer([*thoughts, call])]) == "It snows."


def test_gemini_raises_an_error_that_comes_in_mid_stream(fake_service):
    fake_service.queue(Reply(LONG, MidStreamError(3)))
    texts = []
    with genai_client(fake_service, "google") as client:
        stream = client.models.generate_content_stream(model="gemini-3-pro", contents="q")
        with pytest.raises(google_errors.ClientError, match="RESOURCE_EXHAUSTED"):
            texts.extend(chunk.text or "" for chunk in stream)
    assert len(texts) == 3 and LONG.startswith("".join(texts))
