"""Runs a command, and turns whatever ends it into a message and an exit status."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from importlib import import_module

import eventcodec as ec
from eventcodec._storage.location import URL_LIKE
from eventcodec.cli._arguments import make_parser
from eventcodec.cli._status import Status, status_of
from eventcodec.cli._terminal import one_line, show, tell
from eventcodec.errors import excerpt

_OPTION_NAME = re.compile(r"^(--[\w-]+=|-\w=?)")


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        return int(_run(arguments))
    except BrokenPipeError:
        return Status.CLOSED_PIPE
    except KeyboardInterrupt:
        return Status.INTERRUPTED
    except ec.EventCodecError as error:
        lines = [f"eventcodec: {error}", *getattr(error, "__notes__", ())]
        status = status_of(error)
    except (OSError, MemoryError) as error:
        lines = [f"eventcodec: {str(error) or 'out of memory'}"]
        status = Status.SYSTEM
    except Exception:
        # Left to Python, this would exit with the status that means "needs repairs".
        from traceback import format_exc

        lines = format_exc().splitlines()
        lines.append("eventcodec: this is a bug in eventcodec; please report it")
        status = Status.BUG
    for line in lines:
        tell(one_line(_without_urls(line, arguments)))
    return status


def _without_urls(message: str, arguments: Sequence[str]) -> str:
    """A URL in the wrong place is quoted as any other argument is, but may hold a password."""
    for argument in sorted(arguments, key=len, reverse=True):  # One may begin with another.
        value = _OPTION_NAME.sub("", argument)
        if URL_LIKE.search(value):
            for quoted in (repr(value), excerpt(value), value):
                message = message.replace(quoted, "<URL>")
    return message


def _run(arguments: Sequence[str]) -> Status:
    parser = make_parser()
    options = parser.parse_args(arguments)
    if options.version:
        show(f"eventcodec {ec.__version__} ({'compiled' if ec.COMPILED else 'pure Python'})\n")
        return Status.OK
    if options.command is None:
        tell(parser.format_help().rstrip())
        return Status.USAGE
    status: Status = import_module(f"eventcodec.cli._commands.{options.command}").run(options)
    return status
