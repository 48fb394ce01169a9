"""The frameworks' own models for OpenAI and Google, whose state comes in and goes back."""

import asyncio
import json

import openai
import pytest
from google import genai

import eventcodec as ec
from eventcodec.testing import FakeService
from tests.encoding.support import KEY
from tests.integrations import test_framework_histories as histories
from tests.integrations.test_framework_histories import FRAMEWORKS, TOOL, each_mode
from tests.integrations.test_frameworks import require

MODELS = {"responses": "gpt-5.4", "chat": "openai/gpt-oss-120b", "gemini": "gemini-3-pro-preview"}
CALL = ec.ToolCall("call_1", "chart", '{"city":"Oslo"}')
CALLING = {
    "responses": [
        ec.Reasoning("One\n\nTwo", None, {"responses": {"summary": [3, 3]}}),
        ec.Text("Wait.", extra={"responses": {"phase": "commentary"}}),
    ],
    "chat": [ec.Reasoning("One", None, {"chat": {"field": "reasoning"}}), "Wait."],
    "gemini": ["Wait."],
}


def chart(city: str):
    """Draws a chart."""
    return "Drawn"


class PydanticAi(histories.PydanticAi):
    def agent(self):
        if self.api == "gemini":
            kind = require("pydantic_ai.models.google").GoogleModel
            provider, url = require("pydantic_ai.providers.google").GoogleProvider, self.fake.url
        else:
            models = require("pydantic_ai.models.openai")
            kind = models.OpenAIChatModel if self.api == "chat" else models.OpenAIResponsesModel
            provider = require("pydantic_ai.providers.openai").OpenAIProvider
            url = f"{self.fake.url}/v1"
        model = kind(MODELS[self.api], provider=provider(api_key="dummy", base_url=url))
        return self.package.Agent(model, tools=[chart])

    def run(self, streaming):
        async def watch(context, events):
            async for _ in events:
                pass

        running = self.agent().run("Hi", event_stream_handler=watch if streaming else None)
        return asyncio.run(running).all_messages()


class LangChain(histories.LangChain):
    def model(self):
        options = {"model": MODELS[self.api], "api_key": "dummy", "base_url": self.fake.url}
        if self.api == "gemini":
            model = require("langchain_google_genai").ChatGoogleGenerativeAI(**options)
        else:
            options |= {"base_url": f"{self.fake.url}/v1", "use_responses_api": True}
            model = require("langchain_openai").ChatOpenAI(**options)
        return model.bind_tools([chart])

    def run(self, streaming):
        kinds, model = require("langchain_core.messages"), self.model()
        history = [kinds.HumanMessage("Hi")]
        first, *rest = model.stream(history) if streaming else [model.invoke(history)]
        history += [sum(rest, first), kinds.ToolMessage("Drawn", tool_call_id=CALL.id)]
        return [*history, model.invoke(history)]


@pytest.fixture(
    params=[
        *[(PydanticAi, api) for api in MODELS],
        (LangChain, "responses"),
        (LangChain, "gemini"),
    ],
    ids=lambda pair: f"{pair[0].name}-{pair[1]}",
)
def framework(request):
    kind, api = request.param
    with FakeService([ec.Message.assistant(*CALLING[api], CALL), "Snow.", "Sun.", "Sun."]) as fake:
        made = kind(fake)
        made.api = api
        yield made


def ask(framework, history):
    url = framework.fake.url
    if framework.api == "gemini":
        client = genai.Client(api_key="dummy", http_options={"base_url": url})
    else:
        client = openai.OpenAI(api_key="dummy", base_url=f"{url}/v1")
    request = ec.replay(history, framework.api, MODELS[framework.api], tools=[TOOL])
    assert not request.repairs
    with client, ec.send(client, request) as reply:
        list(reply)
    return reply.message


def state_sent(framework, number):
    """All that the first reply held beside its call's id and input, as a request had it."""
    request = framework.fake.requests[number]
    reply = ec.parse_request(request.body, request.api, request.model).history[1]
    return [(getattr(each, "text", None), each.signature, each.extra) for each in reply.content]


@each_mode
def test_a_history_is_replayed_and_handed_back_with_all_its_state(framework, streaming):
    history = ec.loads(ec.dumps(framework.read(framework.run(streaming))))
    ask(framework, [*history, ec.Message.user("And tomorrow?")])
    framework.go_on(framework.write(history))
    assert state_sent(framework, 1) == state_sent(framework, 2) == state_sent(framework, 3)


def test_our_own_replies_are_handed_over_with_all_their_state(framework):
    history = [ec.Message.user("Hi")]
    history += [ask(framework, history), ec.Message.user(ec.ToolResult(CALL.id, "Drawn"))]
    framework.go_on(framework.write([*history, ask(framework, history)]))
    assert state_sent(framework, 1) == state_sent(framework, 2)


@pytest.mark.parametrize("kind", FRAMEWORKS)
@pytest.mark.parametrize("parts", [{"summary": [3, 3]}, {"summary": [3], "content": [3]}])
def test_the_parts_of_a_reasoning_item_cross(kind, parts):
    thought = ec.Reasoning("One\n\nTwo", "c2ln", {"responses": {"id": "rs_1", **parts}})
    reply = ec.Message("assistant", thought, ec.Origin("responses", "gpt-5", "openai"))
    assert kind().read(kind().write([reply]))[0].content == reply.content


@pytest.mark.parametrize("kind", FRAMEWORKS)
def test_a_gateways_seals_go_back_to_it(kind):
    content = [ec.Text("Hi", signature="c2ln"), ec.Text("", signature="ZW5k"), CALL]
    reply = ec.Message("assistant", content, ec.Origin("gemini", "gemini-3-pro", "google"), "STOP")
    body = json.loads(ec.write_response(reply, "converse", seal_key=KEY))
    shown = ec.parse_response(body, "converse", histories.CLAUDE)
    sent = ec.replay(
        [ec.Message.user("Hi"), *kind().read(kind().write([shown]))],
        "converse",
        histories.CLAUDE,
        tools=None,
    )
    again = ec.parse_request(sent.json(), "converse", None, seal_key=KEY).history[1]
    assert (again.content, again.origin) == (reply.content, reply.origin)
