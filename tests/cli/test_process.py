"""The command as a process: pipes, terminals, signals, locales and files."""

import errno
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import eventcodec as ec
from eventcodec.cli import _files as files
from eventcodec.cli._arguments import make_parser
from tests import wire

pty = pytest.importorskip("pty")

COMMAND = [sys.executable, "-m", "eventcodec.cli"]
STREAM = wire.converse(wire.text(0, "Héllo 😀"))
HISTORY = ec.dumps([ec.Message.user("Hi")])


def run(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run([*COMMAND, *arguments], timeout=60, **options)


def loaded_by(*arguments, given=b""):
    program = "import sys; from eventcodec.cli._main import main; status = main(sys.argv[1:]);"
    program += "print(*sys.modules, file=sys.stderr); sys.exit(status)"
    done = subprocess.run(
        [sys.executable, "-c", program, *arguments], input=given, capture_output=True, check=True
    )
    return done.stdout.decode(), set(done.stderr.decode().split())


def test_demo_needs_no_optional_package():
    text, modules = loaded_by("demo")
    assert text.count("Accepted") == 3 and "Rejected: ValidationException" in text
    assert not modules & {"boto3", "botocore", "httpx", "anthropic", "psycopg"}


def test_a_command_loads_only_what_it_uses():
    text, modules = loaded_by("build", given=STREAM)
    assert "[0] text" in text
    assert not modules & {"sqlite3", "cbor2", "eventcodec.testing", "eventcodec._history"}
    assert not modules & {"yaml", "http.client", "email"}


def test_a_pipeline():
    built = run("build", "--json", input=STREAM).stdout
    packed = run("convert", "-", "--to", "cbor", input=built).stdout
    assert ec.loads(packed, "cbor")[0].text == "Héllo 😀"


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        done = run("inspect", input=STREAM, stdout=pipe)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("argument", ["build", "--help"])
def test_a_full_disk_is_one_line(argument):
    with open("/dev/full", "wb") as full:
        done = run(argument, input=STREAM, stdout=full)
    assert done.returncode == 6 and done.stderr.count(b"\n") == 1 and b"space" in done.stderr


def test_ctrl_c_ends_quietly():
    with subprocess.Popen(
        [*COMMAND, "build"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(bytes(2**21))  # More than a pipe holds, so it has begun to read.
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1] == b"" and process.returncode == 130


def test_another_encoding_gets_ascii_of_the_same_value():
    environment = {**os.environ, "PYTHONIOENCODING": "latin-1"}
    done = run("build", "--json", input=STREAM, env=environment)
    assert done.stdout.isascii() and ec.loads(done.stdout)[0].text == "Héllo 😀"
    done = run("build", b"\xff\xc3\xa9.bin", env=environment)
    assert done.returncode == 6 and done.stderr.isascii()


def test_a_terminal_gets_no_binary_and_is_not_waited_on():
    outer, inner = pty.openpty()
    with open(outer, "rb", buffering=0) as screen, open(inner, "wb") as terminal:
        refused = run("convert", "--to", "msgpack", input=HISTORY, stdout=terminal)
        assert refused.returncode == 2 and b"terminal" in refused.stderr
        assert run("convert", input=HISTORY, stdout=terminal).returncode == 0
        assert screen.read(1) == b"{"
        assert run("build", stdin=terminal).returncode == 2


@pytest.mark.parametrize("has_links", [True, False])
def test_output_is_private_and_replaced_only_by_force(cli, monkeypatch, has_links):
    def no_link(*paths):
        raise OSError(errno.EPERM, "Operation not permitted")

    if not has_links:
        monkeypatch.setattr(os, "link", no_link)
    out = Path("out.json")
    assert cli("convert", "-o", "out.json", given=HISTORY).status == 0
    assert out.stat().st_mode & 0o777 == 0o600

    refused = cli("build", "-o", "out.json", given=STREAM)
    assert refused.status == 6 and "--force" in refused.messages
    assert out.read_bytes() == HISTORY + b"\n"

    assert cli("build", "-o", "out.json", "--force", given=STREAM).status == 0
    assert ec.loads(out.read_bytes())[0].text == "Héllo 😀"
    assert sorted(os.listdir()) == ["input", "out.json"]


@pytest.mark.parametrize(
    ("failure", "status"), [(OSError(errno.ENOSPC, "No space"), 6), (KeyboardInterrupt(), 130)]
)
def test_a_failed_write_leaves_the_old_file(cli, monkeypatch, failure, status):
    def fail(descriptor):
        raise failure

    monkeypatch.setattr(os, "fsync", fail)
    Path("out.json").write_text("old")
    assert cli("convert", "-fo", "out.json", given=HISTORY).status == status
    assert Path("out.json").read_text() == "old" and sorted(os.listdir()) == ["input", "out.json"]


def test_only_regular_files_are_replaced(cli):
    os.mkfifo("pipe.json")
    assert cli("convert", "-fo", "pipe.json", given=HISTORY).status == 6
    assert Path("pipe.json").is_fifo()
    os.symlink("target.json", "link.json")
    assert cli("convert", "-o", "link.json", given=HISTORY).status == 6
    assert cli("convert", "-fo", "link.json", given=HISTORY).status == 0
    assert Path("link.json").is_symlink() and Path("target.json").exists()


def test_an_oversized_file_is_refused_unread(cli):
    with open("huge", "wb") as file:
        file.truncate(files.MAX_INPUT_SIZE + 1)
    result = cli("inspect", "huge")
    assert result.status == 3 and "1 GiB" in result.messages


def test_usage(cli):
    assert cli("--version").text.startswith(f"eventcodec {ec.__version__} (")
    assert cli().status == 2
    wrong = cli("build", "--\x1b[2J")
    assert wrong.status == 2 and "\x1b" not in wrong.messages and "--help" in wrong.messages


@pytest.mark.parametrize(
    "command", ["inspect", "build", "show", "convert", "replay", "check", "diagnose", "demo"]
)
def test_the_examples_in_help_parse(command):
    examples = run(command, "--help").stdout.decode().partition("examples:\n")[2].splitlines()
    assert examples
    for example in examples:
        words = shlex.split(example.partition("|")[0].partition(">")[0])
        assert make_parser().parse_args(words[1:]).command == command
