"""One stored conversation, through each vendor's real SDK in turn and back again."""

import json
from contextlib import ExitStack

import anthropic
import openai
from google import genai

import eventcodec as ec
from eventcodec.testing import FakeBedrock, FakeService

WEATHER = ec.Tool("weather", "Today's weather", {"properties": {"city": {"type": "string"}}})
PICTURE = ec.Media.from_bytes(b"\x89PNG\r\n\x1a\n" + bytes(40))


def targets(fake, stack):
    claude = anthropic.Anthropic(base_url=fake.url, api_key="dummy")
    gpt = openai.OpenAI(base_url=f"{fake.url}/v1", api_key="dummy")
    deepseek = openai.OpenAI(base_url=fake.url_for("deepseek"), api_key="dummy")
    gemini = genai.Client(api_key="dummy", http_options={"base_url": fake.url})
    return [
        (stack.enter_context(claude), "anthropic", "claude-sonnet-4-5"),
        (stack.enter_context(gpt), "responses", "gpt-5"),
        (stack.enter_context(gemini), "gemini", "gemini-3-pro-preview"),
        (stack.enter_context(deepseek), "chat", "deepseek-v4-flash"),
    ]


def state_in(message):
    return [block.signature for block in message.content if block.signature]


def test_each_model_gets_all_its_own_state_and_none_of_the_others(tmp_path):
    with FakeService() as fake, ExitStack() as stack:
        route = targets(fake, stack)
        for number, (client, api, model) in enumerate(route + route[::-1]):
            calls = [ec.ToolCall(f"call_{number}{n}", "weather", '{"city": "Oslo"}') for n in "ab"]
            thought = ec.Reasoning(f"Thought {number} of {model}.")
            fake.queue(
                ec.Message.assistant(thought, *calls), ec.Message.assistant(thought, "Snow.")
            )
            content = ["What is the weather?", PICTURE]
            while content:
                with ec.Store(
                    tmp_path / "chats.db"
                ) as store:  # Nothing is kept but what is stored.
                    chat = store.open("chat")
                    chat.append(ec.Message.user(*content))
                    request = chat.request(api, model, tools=[WEATHER], max_tokens=999)
                    earlier = [entry for entry in chat if entry.role == "assistant"]
                    chat.append(ec.send(client, request).finish())
                    content = [ec.ToolResult(call.id, "Snow") for call in chat.open_calls]
                sent = json.dumps(fake.requests[-1].body)
                for reply in earlier:
                    is_own = reply.origin.model == model
                    assert all(
                        (each in sent) == is_own for each in [reply.reasoning, *state_in(reply)]
                    )
                    assert state_in(reply) or reply.origin.api == "chat"
        assert [request.rejection for request in fake.requests] == [None] * 16


def test_gpt_oss_finishes_a_tool_loop_over_invoke():
    call = ec.Message.assistant(ec.ToolCall("call_1", "weather", '{"city": "Oslo"}'))
    chat = ec.Conversation(ec.Message.user("What is the weather?"))
    with FakeBedrock([call, "Snow."]) as fake:
        while chat.awaits_reply:
            chat.append([ec.Message.user(ec.ToolResult(c.id, "Snow")) for c in chat.open_calls])
            request = chat.request("invoke", "openai.gpt-oss-20b-1:0", tools=[WEATHER])
            chat.append(ec.send(fake.boto3_client(), request).finish())
    assert (len(chat), chat[-1].text, request.repairs) == (4, "Snow.", [])
    assert fake.requests[-1].body["messages"][-1]["role"] == "tool"
