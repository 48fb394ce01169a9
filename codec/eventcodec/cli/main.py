"""Runs a command, and turns whatever ends it into a message and an exit status."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module

import eventcodec as ec
from eventcodec.cli.arguments import make_parser
from eventcodec.cli.status import Status, status_of
from eventcodec.cli.terminal import one_line, show, tell


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        return int(_run(arguments))
    except ec.EventCodecError as error:
        tell(f"eventcodec: {one_line(str(error))}")
        for note in getattr(error, "__notes__", ()):
            tell(one_line(note))
        return status_of(error)
    except BrokenPipeError:
        return Status.CLOSED_PIPE
    except KeyboardInterrupt:
        return Status.INTERRUPTED
    except (OSError, MemoryError) as error:
        tell(f"eventcodec: {one_line(str(error)) or 'out of memory'}")
        return Status.SYSTEM
    except Exception:
        # Left to Python, this would exit with the status that means "needs repairs".
        from traceback import format_exc

        tell(f"{format_exc()}eventcodec: this is a bug in eventcodec; please report it")
        return Status.BUG


def _run(arguments: Sequence[str] | None) -> Status:
    parser = make_parser()
    options = parser.parse_args(arguments)
    if options.version:
        show(f"eventcodec {ec.__version__} ({'compiled' if ec.COMPILED else 'pure Python'})\n")
        return Status.OK
    if options.command is None:
        tell(parser.format_help().rstrip())
        return Status.USAGE
    status: Status = import_module(f"eventcodec.cli.commands.{options.command}").run(options)
    return status
