"""What a user's strict type checker makes of our names."""

import re
import shutil
from pathlib import Path

import pytest

import eventcodec as ec
from tests.test_docs import GUIDES, ROOT, python_blocks

mypy = pytest.importorskip("mypy.api", reason="needs the lint group")

PROGRAM = """
from anthropic import Anthropic
from types_boto3_bedrock_runtime import BedrockRuntimeClient

import eventcodec as ec


def turn(claude: Anthropic, bedrock: BedrockRuntimeClient, history: list[ec.Entry]) -> str:
    tools = [ec.Tool("weather", "Today's weather", {"type": "object"})]
    request = ec.replay(history, "anthropic", "claude-opus-5", tools=tools, max_tokens=9)
    reply = ec.read_message(claude.messages.create(**request.params(), stream=True), "anthropic")
    claude.messages.create(model="claude-opus-5", max_tokens=9, messages=request.messages)
    request = ec.replay([*history, reply], "converse", None, tools=tools, tool_choice=tools[0])
    reply = ec.read_message(bedrock.converse_stream(**request.params()), "converse", None)
    assert ec.ending_of(reply) == "finished" and request.repairs[0].rule == "blank-text"
    return reply.text


def slips(error: Exception, reply: ec.Message, repair: ec.Repair, found: ec.Diagnosis) -> None:
    ec.replay([], "antropic")  # wrong
    ec.read_message(b"", "antropic")  # wrong
    ec.replay([], "anthropic", tool_choice="any")  # wrong
    print(ec.ending_of(reply) == "end_turn")  # wrong
    print(repair.rule == "blank_text")  # wrong
    print(found.kind == "overflow")  # wrong
    print(found.action == "reset")  # wrong
"""


def test_sdk_calls_and_the_docs_pass_and_misspelt_names_fail(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if not ec.COMPILED:
        monkeypatch.setenv("MYPYPATH", str(Path(ec.__file__).parents[1]))
    Path("program.py").write_text(PROGRAM)
    for page in (ROOT / "README.md", ROOT / "docs" / "store.md", *GUIDES):
        Path(f"page_{page.stem.replace('-', '_')}.py").write_text("\n".join(python_blocks(page)))
    for name in ("chat_service.py", "gateway.py"):
        shutil.copy(ROOT / "examples" / name, name)
    report, errors, _ = mypy.run(["--strict", "--follow-imports=silent", "."])
    refused = set(re.findall(r"(\w+).py:(\d+): error", report))
    lines = enumerate(PROGRAM.split("\n"), 1)
    marked = {("program", str(at)) for at, line in lines if line.endswith("# wrong")}
    assert refused == marked, report + errors
