"""The commands, their options and their help."""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction, RawDescriptionHelpFormatter
from functools import partial
from typing import Any, NoReturn

from eventcodec._apis.registry import APIS
from eventcodec.cli._terminal import show
from eventcodec.errors import ArgumentError

FORMATS = ("json", "msgpack", "cbor")

_OVERVIEW = """\
examples:
  eventcodec demo
  eventcodec inspect reply.bin
  eventcodec build traffic.har --pick 2
  eventcodec diagnose error.json
  eventcodec build reply.bin --json | eventcodec convert -o reply.cbor
  eventcodec check request.json || eventcodec replay request.json -o fixed.json

exit status:
  0  success                    4  the stream was cut
  1  check found repairs, or    5  the stream carries the service's error
     diagnose has no answer     6  a file could not be read or written
  2  wrong or missing option
  3  bad input"""


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        error = ArgumentError(message)
        error.add_note(f"See '{self.prog} --help'.")
        raise error

    def print_help(self, file: object = None) -> None:
        show(self.format_help())


def make_parser() -> ArgumentParser:
    parser = _Parser(
        prog="eventcodec",
        description="Look into LLM event streams, and repair conversations that are stuck.",
        epilog=_OVERVIEW,
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="store_true", help="show the version and the build")
    command = partial(_add_command, parser.add_subparsers(dest="command", metavar="COMMAND"))

    inspect = command(
        "inspect",
        "list a capture's events with their offsets, up to the first bad byte",
        "reply.bin",
        "reply.bin --frames | head",
        "reply.sse --quiet",
    )
    _add_capture(inspect)
    inspect.add_argument("--frames", action="store_true", help="list raw frames, with headers")
    inspect.add_argument("-q", "--quiet", action="store_true", help="give only the verdict")

    build = command(
        "build",
        "build the message in a capture, or as much of it as arrived",
        "reply.sse",
        "reply.bin --model us.anthropic.claude-sonnet-4-5-20250929-v1:0 -o reply.json",
    )
    _add_capture(build)
    build.add_argument("--json", action="store_true", help="write a stored history of one message")
    _add_model(build, "the model that replied, which Converse never says")
    _add_output(build)

    display = command(
        "show",
        "print a conversation for people to read",
        "history.json",
        "chat.db --conversation chat-1",
        "invocations.json.gz --pick -1",
    )
    _add_history(display)
    _add_output(display)

    convert = command(
        "convert",
        "write a history in another storage format",
        "history.msgpack",
        "chat.json -o chat.cbor",
        "chat.db --conversation chat-1 --to msgpack > chat.bin",
    )
    _add_history(convert)
    convert.add_argument("--to", choices=FORMATS, help="default: the extension of -o, or json")
    _add_output(convert)

    replay = command(
        "replay",
        "turn a history or a request body into a request that the model accepts",
        "request.json -o fixed.json",
        "request.json --reset-reasoning",
        "chat.db --conversation chat-1 --api anthropic --model claude-opus-4-6 --max-tokens 4096",
    )
    _add_history(replay)
    _add_target(replay)
    _add_output(replay)

    check = command(
        "check",
        "list the repairs that replay would make, and exit with 1 if there are any",
        "request.json",
        "chat.json --api converse --model amazon.nova-pro-v1:0",
    )
    _add_history(check)
    _add_target(check)

    diagnose = command(
        "diagnose",
        "explain why a service rejected a request, and the way out",
        "error.json",
        "--text 'prompt is too long'",
    )
    _add_capture(diagnose, "an error's text or body, or a capture that holds one")
    diagnose.add_argument("--text", help="the error's text, in place of FILE")

    command("demo", "run a tool loop against a fake Bedrock, with no network or keys", "")
    return parser


def _add_command(commands: Any, name: str, purpose: str, *examples: str) -> ArgumentParser:
    lines = [f"  eventcodec {name} {example}".rstrip() for example in examples]
    parser: ArgumentParser = commands.add_parser(
        name,
        help=purpose,
        description=f"{purpose[0].upper()}{purpose[1:]}.",
        epilog="\n".join(["examples:", *lines]),
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    return parser


def _add_input(parser: ArgumentParser, meaning: str) -> None:
    add = parser.add_argument
    add("file", nargs="?", metavar="FILE", help=f"{meaning} (default: standard input)")
    add("--pick", type=int, metavar="N", help="which of several calls in FILE; -1 is the last")


def _add_capture(parser: ArgumentParser, meaning: str = "a reply, however it was saved") -> None:
    _add_input(parser, meaning)
    add = parser.add_argument
    add("--api", choices=APIS, help="the API that sent it (default: worked out from the bytes)")


def _add_history(parser: ArgumentParser) -> None:
    _add_input(parser, "a history or a request, however it was saved, or a store's file or URL")
    add = parser.add_argument
    add("-c", "--conversation", metavar="ID", help="which of a store's conversations to read")
    add(
        "--from",
        dest="source",
        choices=(*FORMATS, *APIS),
        metavar="KIND",
        help="a history's format or a body's API: %(choices)s (default: worked out)",
    )
    add("--from-model", metavar="ID", help="the model that wrote a request body's replies")
    add("--from-server", metavar="NAME", help="the server that gave them")


def _add_model(parser: ArgumentParser, meaning: str) -> None:
    parser.add_argument("-m", "--model", metavar="ID", help=meaning)
    parser.add_argument("--vendor", metavar="NAME", help="its vendor, where an ARN hides that")
    parser.add_argument("--server", metavar="NAME", help="who answers, where an API has many")


def _add_target(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--api", choices=APIS, help="the API to write for (default: the input's)")
    _add_model(parser, "the model to write for (default: the one that the input names)")
    add("--max-tokens", type=int, metavar="N", help="set the limit on the reply")
    add(
        "--tools",
        action=BooleanOptionalAction,
        help="whether the request will define tools (default: as a body does; yes for a history)",
    )
    flag = partial(add, action="store_true")
    flag("--reset-reasoning", help="withhold all reasoning, after a rejected signature")
    flag("--reset-media", help="send notes in place of all media, after a rejected image")
    flag("--keep-unknown", help="send Converse content that boto3 would refuse")
    flag("--unsigned-reasoning", help="send unsigned reasoning to vendors that take their own")
    add("--cache", choices=("5m", "1h"), help="place prompt-cache points with this lifetime")


def _add_output(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    parser.add_argument("-f", "--force", action="store_true", help="replace FILE if it exists")
