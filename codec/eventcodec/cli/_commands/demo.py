"""`eventcodec demo`: a tool loop that needs nothing beyond a bare install."""

from __future__ import annotations

from argparse import Namespace
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote, urlsplit

import eventcodec as ec
from eventcodec._apis.registry import APIS
from eventcodec.cli._render import render_message
from eventcodec.cli._status import Status
from eventcodec.cli._terminal import count, show, tell
from eventcodec.testing import FakeBedrock

_API = next(iter(APIS.values()))  # Bedrock's own.
_MODEL = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
_QUESTION = "Which is warmer today, Oslo or Lisbon?"
_FORECASTS = {"Oslo": "-3 C, snow", "Lisbon": "16 C, sun"}
_TOOLS = [ec.Tool("weather", "Today's weather", {"properties": {"city": {"type": "string"}}})]
_SCRIPT = (
    ec.Message.assistant(
        ec.Reasoning("I need two forecasts."),
        ec.RedactedReasoning(b"\x00\xff\xfe not UTF-8"),
        ec.Text("I will start with Oslo."),
        ec.Reasoning("Lisbon can wait a turn."),
        ec.ToolCall("call_1", "weather", '{"city": "Oslo"}'),
    ),
    ec.Message.assistant(
        ec.Reasoning("Now Lisbon."), ec.ToolCall("call_2", "weather", '{"city": "Lisbon"}')
    ),
    ec.Message.assistant("Lisbon is warmer, by 19 degrees."),
)


def run(options: Namespace) -> Status:
    with TemporaryDirectory(prefix="eventcodec-") as folder, FakeBedrock(_SCRIPT) as fake:
        database = Path(folder, "demo.db")
        show(f"FakeBedrock is on {fake.url}, and checks requests as Bedrock does.\n")
        show(f"\nuser: {_QUESTION}\n")
        sent = ec.Message.user(_QUESTION)
        while sent.content:
            with ec.Store(database) as store:  # Opened anew: only SQLite links the turns.
                store.append("demo", sent)
                history = store.load("demo")
                reply = _ask(fake.url, history)
                store.append("demo", reply)
            show(f"\nAccepted: {count(len(history), 'message')} from SQLite.\n")
            show(render_message(reply))
            sent = ec.Message.user(*map(_run_tool, reply.tool_calls))

        show("\nThe second request again, with its reasoning flattened into one block:\n")
        question, first_reply, results = history[:3]
        assert isinstance(first_reply, ec.Message)
        fake.queue("This reply must never be sent.")
        try:
            _ask(fake.url, [question, _flattened(first_reply), results])
        except ec.ServiceError as error:
            show(f"Rejected: {error}\n")
            return Status.OK
    tell("eventcodec: FakeBedrock accepted a request that it should have rejected")
    return Status.BUG


def _ask(url: str, history: list[ec.Entry]) -> ec.Message:
    body = ec.replay(history, _API.name, _MODEL, tools=_TOOLS).json()
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=30)) as connection:
        path = _API.stream.path.format(model=quote(_MODEL))
        connection.request("POST", path, body, {"Content-Type": "application/json"})
        return ec.read_message(connection.getresponse(), _API.name, _MODEL)


def _run_tool(call: ec.ToolCall) -> ec.ToolResult:
    forecast = _FORECASTS[call.input["city"]]
    show(f"tool: {forecast}\n")
    return ec.ToolResult(call.id, forecast)


def _flattened(reply: ec.Message) -> ec.Message:
    """What a record with one reasoning text and one signature keeps of a reply."""
    signatures = [block.signature for block in reply.content if isinstance(block, ec.Reasoning)]
    reasoning = ec.Reasoning(reply.reasoning, signatures[-1])
    return ec.Message("assistant", [reasoning, reply.text, *reply.tool_calls], reply.origin)
