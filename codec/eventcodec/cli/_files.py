"""Reading the input, and writing a result whole or not at all."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import TYPE_CHECKING

import msgspec

import eventcodec as ec
from eventcodec.cli import _terminal as terminal
from eventcodec.cli._status import FileError, InputError

if TYPE_CHECKING:
    from eventcodec._storage.document.formats import Format

MAX_INPUT_SIZE = 2**30
SQLITE = b"SQLite format 3\0"
_CHUNK_SIZE = 2**22
_EXTENSIONS: dict[str, Format] = {
    ".json": "json",
    ".msgpack": "msgpack",
    ".mpk": "msgpack",
    ".cbor": "cbor",
}


def read_input(path: str | None) -> bytes:
    """All of a file, or of standard input."""
    if path is None and os.isatty(0):
        raise ec.ArgumentError("name a file, or pipe one in; use - to type or paste the input")
    source = 0 if path is None or path == "-" else path
    name = "standard input" if source == 0 else repr(path)
    chunks = []
    try:
        with open(source, "rb", buffering=0, closefd=source != 0) as file:
            stated, size = os.fstat(file.fileno()).st_size, 0
            while max(stated, size) <= MAX_INPUT_SIZE:
                chunks.append(os.read(file.fileno(), max(stated - size, _CHUNK_SIZE)))
                if not chunks[-1]:
                    break
                size += len(chunks[-1])
            else:
                raise InputError(f"{name} is larger than the limit of 1 GiB")
    except OSError as error:
        raise FileError(f"cannot read {name}: {error.strerror}") from None
    if not size:
        raise InputError(f"{name} is empty")
    return b"".join(chunks[:-1])


class Output:
    """Standard output, or the file that `-o` names."""

    def __init__(self, path: str | None, force: bool) -> None:
        self.path = None if path == "-" else path
        self._force = force

    def format(self) -> Format | None:
        """The storage format that the file's extension names."""
        return _EXTENSIONS.get(os.path.splitext(self.path or "")[1].lower())

    def history(self, entries: list[ec.Entry], format: Format) -> None:
        write = self.json if format == "json" else self.binary
        write(ec.dumps(entries, format))

    def text(self, text: str) -> None:
        if self.path is None:
            terminal.show(text)
        else:
            self.binary(terminal.escape(text).encode())

    def json(self, data: bytes) -> None:
        if self.path is None and terminal.is_terminal():
            data = msgspec.json.format(data)
        self.text(data.decode() + "\n")

    def binary(self, data: bytes) -> None:
        if self.path is None:
            terminal.show_binary(data)
            return
        try:
            _write_whole(self.path, data, self._force)
        except FileExistsError:
            raise FileError(f"{self.path!r} exists; pass --force to replace it") from None
        except OSError as error:
            raise FileError(f"cannot write {self.path!r}: {error.strerror}") from None


def _write_whole(path: str, data: bytes, force: bool) -> None:
    from tempfile import mkstemp

    if os.path.exists(path) and not os.path.isfile(path):
        raise FileError(f"{path!r} is not a regular file; name one, or redirect the output")
    if force:
        path = os.path.realpath(path)  # A link keeps pointing at the file.
    descriptor, draft = mkstemp(prefix=".eventcodec-", dir=os.path.dirname(path) or ".")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        (os.replace if force else _move_to_new_name)(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


def _move_to_new_name(draft: str, path: str) -> None:
    try:
        os.link(draft, path)
    except FileExistsError:
        raise
    except OSError:  # FAT and many network mounts have no links, so claim the name first.
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
        os.replace(draft, path)
