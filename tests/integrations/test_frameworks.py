"""Real frameworks, which must not be able to tell an accelerated client from a stock one."""

import asyncio
import importlib
import json
import os

import pytest
from botocore.exceptions import ParamValidationError

import eventcodec as ec
from eventcodec.integrations.boto import accelerate
from tests import wire
from tests.wire import CLAUDE

CALLING = wire.converse(
    wire.thinking(0, "Hmm", "c2ln"),
    wire.redacted(1, b"opaque"),
    wire.call(2, "tooluse_1", '{"city":', '"Oslo"}'),
    stop="tool_use",
)
ANSWER = wire.converse(wire.text(0, "It is ", "sunny."))


def require(name):
    if os.environ.get("EVENTCODEC_REQUIRE_FRAMEWORKS") == "1":
        return importlib.import_module(name)
    return pytest.importorskip(name)


def lookup(city: str) -> str:
    """The weather in a city."""
    return f"sunny in {city}"


def with_strands(server, prepare):
    strands = require("strands")
    model = require("strands.models").BedrockModel(model_id=CLAUDE, endpoint_url=server.url)
    prepare(model.client)
    agent = strands.Agent(model=model, tools=[strands.tool(lookup)], callback_handler=None)
    return str(agent("Weather?")).strip()


def with_langchain(server, prepare):
    client = prepare(server.boto())
    model = require("langchain_aws").ChatBedrockConverse(
        model=CLAUDE, client=client, bedrock_client=client, disable_streaming=False
    )
    history = [("user", "Weather?")]
    while True:
        first, *rest = model.bind_tools([lookup]).stream(history)
        reply = sum(rest, first)
        if not reply.tool_calls:
            return str(reply.text)
        [asked] = reply.tool_calls
        result = {"role": "tool", "tool_call_id": asked["id"], "content": lookup(**asked["args"])}
        history += [reply, result]


def with_pydantic_ai(server, prepare):
    provider = require("pydantic_ai.providers.bedrock").BedrockProvider(
        bedrock_client=prepare(server.boto())
    )
    model = require("pydantic_ai.models.bedrock").BedrockConverseModel(CLAUDE, provider=provider)

    async def main():
        async with (
            require("pydantic_ai").Agent(model, tools=[lookup]).run_stream("Weather?") as run
        ):
            return await run.get_output()

    return asyncio.run(main())


each_framework = pytest.mark.parametrize("run", [with_strands, with_langchain, with_pydantic_ai])


@each_framework
def test_a_tool_loop_sends_the_same_requests(server, run):
    sent = []
    for prepare in (lambda client: client, accelerate):
        server.requests = []
        server.play_in_turn(CALLING, ANSWER)
        assert run(server, prepare) == "It is sunny."
        sent.append(server.requests)
    for expected, body in zip(*sent, strict=True):
        assert json.loads(body) == json.loads(expected)
        assert len(body) < len(expected), "botocore wrote this body, with its spaces"
    assert b"sunny in Oslo" in sent[1][1]
    assert b"c2ln" in sent[1][1]


@each_framework
def test_a_bad_parameter_is_handled_in_the_same_way(server, run):
    def spoil(params, **_):
        params["messages"] = [{"role": "user", "content": [{"txet": "Weather?"}]}]

    def spoiled(client):
        client.meta.events.register("before-parameter-build.bedrock-runtime", spoil)
        return client

    expected = failure_of(run, server, spoiled)
    error = failure_of(run, server, lambda client: spoiled(accelerate(client)))
    assert (type(error), str(error)) == (type(expected), str(expected))
    assert any(isinstance(cause, ParamValidationError) for cause in causes(error))


def failure_of(run, server, prepare):
    try:
        run(server, prepare)
    except Exception as error:
        return error
    pytest.fail("the framework raised nothing")


def causes(error):
    return [error, *causes(error.__cause__)] if error else []


@each_framework
def test_a_service_error_is_handled_in_the_same_way(server, run):
    server.play(wire.START, wire.exception("validationException", "Bad input"))
    expected = failure_of(run, server, lambda client: client)
    error = failure_of(run, server, accelerate)
    assert isinstance(error, type(expected))
    assert str(error) == str(expected)
    assert any(isinstance(cause, ec.ServiceError) for cause in causes(error))


@each_framework
def test_a_cut_stream_is_an_error(server, run):
    server.play(ANSWER[:-5])
    error = failure_of(run, server, accelerate)
    assert any(isinstance(cause, ec.TruncatedStreamError) for cause in causes(error))
