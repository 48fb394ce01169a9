"""Standard output and standard error.

Text is escaped even for a pipe or a file, since `tee`, `less -R` and `cat` lead on to a terminal.
"""

from __future__ import annotations

import codecs
import os
import re
import sys
from contextlib import suppress

from eventcodec.cli._status import FileError
from eventcodec.errors import ArgumentError

_OUT, _ERROR = 1, 2

# Controls but tab and line feed, bidi controls, line separators, invisible tags and surrogates.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069"
    "\ud800-\udfff\U000e0000-\U000e007f]"
)
_NOT_ASCII = re.compile("[^\x00-\x7e]")


def _as_escape(match: re.Match[str]) -> str:
    units = match[0].encode("utf-16-be", "surrogatepass").hex(" ", 2)
    return "\\u" + units.replace(" ", "\\u")


def escape(text: str) -> str:
    """Text that cannot command a terminal. The escapes are JSON's, so JSON keeps its value."""
    return _UNSAFE.sub(_as_escape, text)


def one_line(text: str) -> str:
    """Text that cannot pass itself off as further lines of a report."""
    return text.replace("\n", "\\n")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + "s" * (number != 1)


def is_terminal() -> bool:
    return os.isatty(_OUT)


def show(text: str) -> None:
    """Write text or JSON to standard output."""
    _write_out(_encode(text, sys.stdout))


def show_binary(data: bytes) -> None:
    if is_terminal():
        raise ArgumentError("binary output would garble the terminal; use -o FILE, or redirect it")
    _write_out(data)


def tell(message: str) -> None:
    """Write a line to standard error. If that fails, there is nowhere left to say so."""
    with suppress(OSError):
        _write(_ERROR, _encode(message + "\n", sys.stderr))


def _encode(text: str, stream: object) -> bytes:
    # In any other encoding, the bytes of a UTF-8 character may be controls.
    if codecs.lookup(getattr(stream, "encoding", None) or "ascii").name != "utf-8":
        text = _NOT_ASCII.sub(_as_escape, text)
    return escape(text).encode()


def _write_out(data: bytes) -> None:
    try:
        _write(_OUT, data)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise FileError(f"cannot write to standard output: {error.strerror}") from None


def _write(descriptor: int, data: bytes) -> None:
    # What `sys.stdout` fails to write stays in its buffer, and fails again noisily at exit.
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]
