"""The two examples that are servers, as their users' clients meet them."""

import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import anthropic
import httpx
import openai
import pytest
import uvicorn

import eventcodec as ec
from eventcodec.testing import Cut, Drop, FakeBedrock, FakeService, HttpError, Reply
from examples import chat_service, gateway
from tests.encoding.support import KEY

ROOT = Path(__file__).parents[1]
STORY = "Once upon a time. " * 200


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running(port, *arguments):
    """A server process, and a client for it once it listens."""
    process = subprocess.Popen([sys.executable, *arguments], cwd=ROOT, stderr=subprocess.DEVNULL)
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as http:
            while True:
                assert process.poll() is None
                try:
                    http.get("/openapi.json")
                    break
                except httpx.ConnectError:
                    time.sleep(0.05)
            yield process, http
    finally:
        process.kill()
        process.wait()


def service(database, model_url):
    port = free_port()
    program = (
        "import asyncio, eventcodec, sys; from examples import chat_service as service\n"
        "service.BUDGET = eventcodec.Budget(3_000, 500)\n"
        "asyncio.run(service.serve(sys.argv[1], int(sys.argv[2]), sys.argv[3]))"
    )
    return running(port, "-c", program, database, str(port), model_url)


def events(http, id, **body):
    with http.stream("POST", f"/chats/{id}", json=body) as response:
        for line in filter(None, response.iter_lines()):
            yield json.loads(line.removeprefix("data: "))


def stored(http, id):
    return [ec.from_dict(each) for each in http.get(f"/chats/{id}").json()]


def text_in(shown):
    return "".join(each["text"] for each in shown if each["type"] == "text_delta")


@pytest.fixture(scope="module")
def chat(tmp_path_factory):
    database = tmp_path_factory.mktemp("chat") / "chats.db"
    with FakeService() as fake, service(database, fake.url) as (_, http):
        yield fake, http


def test_chat_service(tmp_path):
    port = free_port()
    with running(port, "examples/chat_service.py", tmp_path / "chats.db", str(port)) as (_, http):
        assert text_in(events(http, "1", text="Weather?")) == "It is snowing."
        assert stored(http, "1")[2].content[0].content == (ec.Text("Snow in Oslo"),)
        assert list(events(http, "1")) == []


def test_the_stop_button_keeps_what_was_shown_and_the_chat_goes_on(chat):
    fake, http = chat
    fake.queue(Reply(STORY, delay=0.02), "Sure.")
    shown = []
    for event in events(http, "stop", text="A story?"):
        shown.append(event)
        if len(shown) == 3:
            http.post("/chats/stop/stop")
    kept = stored(http, "stop")[-1]
    assert not kept.complete and kept.text == text_in(shown) != STORY
    assert text_in(events(http, "stop", text="Shorter?")) == "Sure."


@pytest.mark.parametrize("fault", [Drop(), Cut()])
def test_a_broken_reply_is_asked_for_again_and_stored_once(chat, fault):
    fake, http = chat
    fake.queue(Reply("The first attempt.", fault), "The second.")
    id = type(fault).__name__
    shown = list(events(http, id, text="Hi"))
    assert text_in(shown[shown.index({"type": "retry"}) :]) == "The second."
    assert [entry.text for entry in stored(http, id)] == ["Hi", "The second."]


def test_a_rejection_is_mended_by_its_diagnosis(chat):
    fake, http = chat
    fake.queue(HttpError(400, "Invalid `signature` in `thinking` block"), "Mended.")
    assert text_in(events(http, "mend", text="Hi")) == "Mended."
    assert stored(http, "mend")[1] == ec.ResetReasoning()


def test_a_long_chat_is_compacted(chat):
    fake, http = chat
    fake.answer_with(lambda request: STORY if request.body.get("tools") else "Stories were told.")
    for _ in range(5):
        assert text_in(events(http, "long", text="Another story?")) == STORY
    assert ec.Checkpoint in map(type, stored(http, "long"))
    assert "Stories were told." in json.dumps(fake.requests[-1].body)


def test_a_turn_resumes_after_a_kill_with_its_signatures(tmp_path):
    script = [chat_service.fake_model, Reply(STORY, delay=0.05), "It is snowing."]
    with FakeService(script) as fake:
        with service(tmp_path / "chats.db", fake.url) as (process, http):
            shown = events(http, "1", text="Weather?")
            next(each for each in shown if each["type"] == "text_delta")
            process.kill()
        with service(tmp_path / "chats.db", fake.url) as (_, http):
            assert text_in(events(http, "1")) == "It is snowing."
            assert [entry.role for entry in stored(http, "1")] == ["user", "assistant"] * 2
        assert fake.requests[-1].body["messages"][1]["content"][0]["signature"]
        assert not any(request.rejection for request in fake.requests)


# The gateway

CALLS = ec.Message.assistant(
    ec.Reasoning("I need the forecast."),
    "Let me look.",
    ec.ToolCall("call_1", "weather", '{"city": "Oslo"}'),
)
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}


@pytest.fixture(scope="module")
def relay():
    with FakeBedrock() as fake, socket.create_server(("127.0.0.1", 0)) as listener:
        app = gateway.make_app(gateway.providers_at(fake), KEY)
        server = uvicorn.Server(uvicorn.Config(app, log_level="error"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield fake, f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


def responses_loop(url, model, streams):
    client = openai.OpenAI(base_url=f"{url}/v1", api_key="dummy", max_retries=0)
    items = [{"role": "user", "content": "Weather?"}]
    asked = {
        "model": model,
        "tools": [{"type": "function", "name": "weather", "parameters": SCHEMA}],
    }
    while True:
        if streams:
            with client.responses.stream(input=items, **asked) as stream:
                response = stream.get_final_response()
        else:
            response = client.responses.create(input=items, **asked)
        calls = [item for item in response.output if item.type == "function_call"]
        if not calls:
            return response.output_text
        items += response.output
        items += [
            {"type": "function_call_output", "call_id": c.call_id, "output": "Snow"} for c in calls
        ]


def chat_loop(url, model, streams):
    client = openai.OpenAI(base_url=f"{url}/v1", api_key="dummy", max_retries=0)
    messages = [{"role": "user", "content": "Weather?"}]
    function = {"name": "weather", "parameters": SCHEMA, "strict": True}
    asked = {"model": model, "tools": [{"type": "function", "function": function}]}
    while True:
        if streams:
            with client.chat.completions.stream(messages=messages, **asked) as stream:
                reply = stream.get_final_completion().choices[0].message
        else:
            reply = client.chat.completions.create(messages=messages, **asked).choices[0].message
        if not reply.tool_calls:
            return reply.content
        messages.append(reply)
        messages += [
            {"role": "tool", "tool_call_id": c.id, "content": "Snow"} for c in reply.tool_calls
        ]


def anthropic_loop(url, model, streams):
    client = anthropic.Anthropic(base_url=url, api_key="dummy", max_retries=0)
    messages = [{"role": "user", "content": "Weather?"}]
    asked = {
        "model": model,
        "max_tokens": 99,
        "tools": [{"name": "weather", "input_schema": SCHEMA}],
    }
    while True:
        if streams:
            with client.messages.stream(messages=messages, **asked) as stream:
                reply = stream.get_final_message()
        else:
            reply = client.messages.create(messages=messages, **asked)
        calls = [block for block in reply.content if block.type == "tool_use"]
        if not calls:
            return "".join(block.text for block in reply.content if block.type == "text")
        results = [{"type": "tool_result", "tool_use_id": c.id, "content": "Snow"} for c in calls]
        messages += [
            {"role": "assistant", "content": reply.content},
            {"role": "user", "content": results},
        ]


LOOPS = [responses_loop, chat_loop, anthropic_loop]


@pytest.mark.parametrize("loop", LOOPS)
@pytest.mark.parametrize("model", ["claude", "gemini"])
@pytest.mark.parametrize("streams", [True, False])
def test_a_real_client_finishes_a_tool_loop_with_every_signature(relay, loop, model, streams):
    fake, url = relay
    fake.queue(CALLS, "It is snowing.")
    assert loop(url, model, streams) == "It is snowing."
    last = fake.requests[-1]
    assert last.rejection is None
    reply = ec.parse_request(last.body, last.api, last.model).history[1]
    signatures = [block.signature for block in reply.content if block.signature]
    assert len(signatures) == 1 and "c2tpcF90aG91Z2h0" not in signatures[0]  # No stand-in.
    assert (reply.reasoning, reply.text) == ("I need the forecast.", "Let me look.")


@pytest.mark.parametrize("loop", LOOPS)
def test_a_failure_reaches_the_client_as_one(relay, loop):
    fake, url = relay
    fake.queue(HttpError(429, "arn:aws:secret"), Reply(CALLS, Cut()))
    with pytest.raises((openai.RateLimitError, anthropic.RateLimitError)) as caught:
        loop(url, "claude", True)
    assert "secret" not in str(caught.value)
    with pytest.raises((openai.APIError, anthropic.APIError), match="cut short"):
        loop(url, "claude", True)
    with pytest.raises((openai.NotFoundError, anthropic.NotFoundError)):
        loop(url, "unknown", True)


def test_a_client_is_told_why_it_cannot_name_the_gateways_files(relay):
    fake, url = relay
    client = openai.OpenAI(base_url=f"{url}/v1", api_key="dummy", max_retries=0)
    image = {"type": "image_url", "image_url": {"url": "s3://bucket/a.png"}}
    sent = len(fake.requests)
    with pytest.raises(openai.BadRequestError, match=r"s3://bucket/a\.png.* is refused"):
        client.chat.completions.create(
            model="claude", messages=[{"role": "user", "content": [image]}]
        )
    assert len(fake.requests) == sent


def test_gateway(monkeypatch):
    monkeypatch.setenv("SEAL_KEY", KEY)
    port = free_port()
    with running(port, "examples/gateway.py", str(port)):
        assert chat_loop(f"http://127.0.0.1:{port}", "gemini", True) == "I am gemini-3-pro-preview."
