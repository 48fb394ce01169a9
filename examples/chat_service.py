"""A chat service that streams, runs tools, stops, retries, compacts, and resumes after a kill.

    python examples/chat_service.py chats.db 8000
    curl -N localhost:8000/chats/1 --json '{"text": "What is the weather in Oslo?"}'

A POST with `{}` resumes an unfinished turn. A POST to /chats/1/stop is the stop button.
Needs fastapi, uvicorn and anthropic. A fake model answers, so it runs offline.
"""

import asyncio
import json
import sys
from collections.abc import AsyncIterator
from typing import Annotated

import uvicorn
from anthropic import AsyncAnthropic
from fastapi import Body, FastAPI
from fastapi.responses import StreamingResponse

import eventcodec as ec
from eventcodec.testing import FakeService, RecordedRequest

MODEL = "claude-sonnet-4-5"
BUDGET = ec.Budget(context=200_000, max_output=4_096)
WEATHER = ec.Tool("weather", "Today's weather", {"properties": {"city": {"type": "string"}}})
ATTEMPTS = 3

Event = ec.Delta | ec.Entry


def run_tool(call: ec.ToolCall) -> ec.ToolResult:
    try:
        return ec.ToolResult(call.id, f"Snow in {call.input['city']}")
    except (ec.ToolInputError, KeyError) as error:
        return ec.ToolResult(call.id, f"Bad input: {error}", is_error=True)


def make_app(client: AsyncAnthropic, store: ec.AsyncStore) -> FastAPI:
    app = FastAPI()
    stopped: set[str] = set()

    async def compact(chat: ec.AsyncStoredConversation) -> None:
        plan = ec.plan_compaction(chat, BUDGET)
        request = plan.request("anthropic", MODEL, max_tokens=BUDGET.max_output)
        async with ec.asend(client, request) as summary:
            await chat.append(plan.checkpoint(await summary.finish()))

    async def ask(chat: ec.AsyncStoredConversation) -> AsyncIterator[Event]:
        while BUDGET.exceeded(chat):
            await compact(chat)
        request = chat.request("anthropic", MODEL, tools=[WEATHER], max_tokens=BUDGET.max_output)
        async with ec.asend(client, request) as reply:
            async for delta in reply:
                yield delta
                if chat.id in stopped:
                    break
        await chat.append(reply.snapshot())  # A stopped reply is safe to keep: its calls never run.
        yield chat[-1]

    async def take_turn(chat: ec.AsyncStoredConversation) -> AsyncIterator[Event | str]:
        """Each step is stored before the next, so what is left to do follows from the history."""
        failures = 0
        while chat.id not in stopped and chat.awaits_reply:
            if chat.open_calls:
                await chat.append(ec.Message.user(*map(run_tool, chat.open_calls)))
            try:
                async for event in ask(chat):
                    yield event
            except Exception as error:
                failures += 1
                found = ec.diagnose(error)
                if failures == ATTEMPTS or not (found.action if found else ec.is_retryable(error)):
                    yield "error"
                    raise
                yield "retry"  # The browser drops what it has shown of this reply.
                if found is None:
                    await asyncio.sleep(ec.retry_after(error) or 0.1 * 2**failures)
                elif found.action == "compact":
                    await compact(chat)
                else:
                    is_media = found.action == "reset_media"
                    await chat.append(ec.ResetMedia() if is_media else ec.ResetReasoning())

    @app.post("/chats/{id}")
    async def say(id: str, text: Annotated[str, Body(embed=True)] = "") -> StreamingResponse:
        chat = await store.open(id)
        stopped.discard(id)
        if text:
            await chat.append(ec.Message.user(text))
        data = ({"type": e} if isinstance(e, str) else ec.to_dict(e) async for e in take_turn(chat))
        lines = (f"data: {json.dumps(each)}\n\n" async for each in data)
        return StreamingResponse(lines, media_type="text/event-stream")

    @app.post("/chats/{id}/stop")
    async def stop(id: str) -> None:
        stopped.add(id)

    @app.get("/chats/{id}")
    async def history(id: str) -> list[ec.Entry]:
        return await store.load(id)

    return app


def fake_model(request: RecordedRequest) -> ec.Message | str:
    if request.body["messages"][-1]["content"][-1]["type"] == "tool_result":
        return "It is snowing."
    call = ec.ToolCall(f"call_{len(request.body['messages'])}", "weather", '{"city": "Oslo"}')
    return ec.Message.assistant(ec.Reasoning("I need the forecast."), call)


async def serve(database: str, port: int, model_url: str) -> None:
    client = AsyncAnthropic(base_url=model_url, api_key="dummy")  # Or AsyncAnthropic().
    async with client, ec.AsyncStore(database) as store:
        await uvicorn.Server(uvicorn.Config(make_app(client, store), "127.0.0.1", port)).serve()


if __name__ == "__main__":
    with FakeService(fake_model) as fake:
        asyncio.run(serve(sys.argv[1], int(sys.argv[2]), fake.url))
