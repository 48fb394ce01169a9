"""Each example runs as a user would run it."""

import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import eventcodec as ec
from tests import test_services

EXAMPLES = Path(__file__).parent.parent / "examples"


def run(name, *arguments):
    done = subprocess.run(
        [sys.executable, EXAMPLES / name, *arguments], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_every_example_has_a_test():
    for example in EXAMPLES.glob("*.py"):
        assert f"test_{example.stem}" in {*globals(), *vars(test_services)}


def test_main_job():
    lines = run("main_job.py")
    assert ("compiled" in lines[0]) == ec.COMPILED
    assert sum("9007199254740993" in line for line in lines) == 2
    assert lines[-1] == "4. All 3 signatures and redacted values are identical to the wire's."
    assert len(lines) <= 24


def test_main_job_fails_if_a_signature_changes(monkeypatch):
    write = ec.Request.json
    monkeypatch.setattr(ec.Request, "json", lambda self: write(self).replace(b"U28g", b"U28h"))
    with pytest.raises(SystemExit, match="but the request has"):
        runpy.run_path(str(EXAMPLES / "main_job.py"))


def test_make_reply(tmp_path):
    run(shutil.copy(EXAMPLES / "make_reply.py", tmp_path))
    assert (tmp_path / "reply.bin").read_bytes() == (EXAMPLES / "reply.bin").read_bytes()


def test_boto3_tool_loop(tmp_path):
    runs = [run("boto3_tool_loop.py", tmp_path / "chat.db") for _ in range(4)]
    assert [lines[0] for lines in runs] == [
        f"Starting with {length} stored messages." for length in (0, 2, 4, 6)
    ]
    assert "Oslo" in runs[0][1] and "Lisbon" in runs[1][1]
    assert runs[2][1] == runs[3][1] == "Lisbon is warmer, by 19 degrees."


def test_asyncio_bedrock():
    lines = run("asyncio_bedrock.py")
    answer = "Air scatters blue light the most."
    for name in "AB":
        deltas = [line[5:-1] for line in lines if line.startswith(f"{name} + ")]
        assert len(deltas) > 1 and "".join(deltas) == answer
    assert lines[-2:] == [f"end_turn: {answer}"] * 2


def test_switch_provider():
    assert run("switch_provider.py") == [
        "converse: weather",
        "Bedrock is throttling.",
        "The history goes to Anthropic with 0 repairs.",
        "anthropic: It is snowing in Oslo, so take the coat.",
    ]
    *_, last = runpy.run_path(str(EXAMPLES / "switch_provider.py"))["fake"].requests
    kinds = [[block["type"] for block in turn["content"]] for turn in last.body["messages"]]
    assert kinds[:2] == [
        ["image", "document", "text"],
        ["thinking", "redacted_thinking", "tool_use"],
    ]
    assert (last.body["system"][0]["text"], last.body["tools"][0]["name"]) == (
        "Be brief.",
        "weather",
    )


def test_compaction():
    assert run("compaction.py")[-4:] == [
        "Day 5: 9 entries stored, 9 sent.",
        "A summary now stands for the first 8 entries.",
        "Day 6: 12 entries stored, 3 sent.",
        "Day 7: 14 entries stored, 5 sent.",
    ]


def test_embed_in_sdk():
    failed, *rest = run("embed_in_sdk.py")
    assert "throttlingException" in failed and "can retry: True" in failed
    assert rest == ["Hello -> Hello! How can I help you today?", "Bye -> Goodbye."]
