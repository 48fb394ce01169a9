"""Entries to database rows and back. A row is a MessagePack history of one entry."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import msgspec
from zlib_ng.zlib_ng import crc32

from eventcodec._storage.document.formats import UNREADABLE, dumps, loads
from eventcodec._storage.document.schema import Document, from_document, unpack_field
from eventcodec.errors import StorageError
from eventcodec.message import Checkpoint, Entry

_decode = msgspec.msgpack.Decoder(Document, dec_hook=unpack_field).decode
_BAD_ROW = (StorageError, *UNREADABLE)


class Damage(Exception):
    """A conversation cannot be read. Whoever knows its name makes a `StorageError` of this."""


def encode_entries(entries: list[Entry]) -> list[bytes]:
    """Each entry's data. This is done before a transaction starts, to keep that short."""
    return [dumps([entry], "msgpack") for entry in entries]


def to_rows(
    key: bytes, generation: int, start: int, entries: list[Entry], encoded: list[bytes]
) -> list[tuple[bytes, int, int, int, bytes]]:
    """The rows that put entries at `start` and after."""
    rows = []
    for position, (entry, data) in enumerate(zip(entries, encoded, strict=True), start):
        # Replay would refuse this, and nothing can be taken out of a conversation again.
        if type(entry) is Checkpoint:
            covers = entry.covers if entry.messages is None else entry.messages
            if covers > position:
                raise StorageError(
                    f"a checkpoint covers {covers} entries, but only {position} come before it"
                )
        rows.append((key, position, generation, crc32(data, position), data))
    return rows


def from_rows(rows: Iterable[Any], generation: int, start: int, stop: int) -> list[Entry]:
    """The entries from `start` to `stop`, given just their (generation, checksum, data) rows."""
    entries: list[Entry] = []
    position = start
    for owner, checksum, data in rows:
        # The position seeds the checksum, so the row after a gap fails too.
        if type(data) is not bytes or crc32(data, position) != checksum:
            raise _fault(position, data, "it is missing or was changed (wrong checksum)")
        if owner != generation:
            raise _fault(position, None, "its row is not one of this conversation's")
        try:
            (entry,) = from_document(_decode(data))
        except _BAD_ROW:
            raise _fault(position, data, "its row does not hold exactly one entry") from None
        entries.append(entry)
        position += 1
    if position < stop:
        raise _fault(position, None, "it is missing")
    return entries


def _fault(position: int, data: object, cause: str) -> Damage:
    if type(data) is bytes:
        try:
            loads(data, "msgpack")
        except StorageError as error:  # It knows better, such as that the version is newer.
            cause = str(error)
    return Damage(f"entry {position} cannot be read: {cause}")
