"""`dumps` and `loads`: one schema in JSON, MessagePack and CBOR."""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, Literal, NamedTuple

import msgspec

from eventcodec._framing.decoder import BytesLike, as_bytes
from eventcodec._storage.document import schema
from eventcodec._storage.document.cbor_subset import check_subset
from eventcodec._storage.document.nesting import check_nesting
from eventcodec.errors import ArgumentError, StorageError, excerpt
from eventcodec.message import Entry

Format = Literal["json", "msgpack", "cbor"]

UNREADABLE = (msgspec.DecodeError, ValueError, TypeError, RecursionError)


class _Versioned(msgspec.Struct):
    """All that every version of the document has in common."""

    version: int


class _Codec(NamedTuple):
    encode: Callable[[object], bytes]
    decode: Callable[[bytes], schema.Document]
    decode_version: Callable[[bytes], _Versioned]


@cache
def _msgspec_codec(format: str) -> _Codec:
    protocol = getattr(msgspec, format)
    return _Codec(
        protocol.Encoder(enc_hook=str.__str__).encode,
        protocol.Decoder(schema.Document, dec_hook=schema.unpack_field).decode,
        protocol.Decoder(_Versioned).decode,
    )


@cache
def _cbor_codec() -> _Codec:
    import cbor2

    def encode(value: object) -> bytes:
        return cbor2.dumps(schema.to_plain(value))

    def decode(data: bytes, kind: type) -> Any:
        check_subset(data)
        try:
            plain = cbor2.loads(data)
        except cbor2.CBORError as error:
            raise ValueError(str(error.__cause__ or error)) from None
        return schema.convert(plain, kind)

    return _Codec(
        encode, lambda data: decode(data, schema.Document), lambda data: decode(data, _Versioned)
    )


def _codec(format: str) -> _Codec:
    if format in ("json", "msgpack"):
        return _msgspec_codec(format)
    if format == "cbor":
        return _cbor_codec()
    raise ArgumentError(f"unknown format {excerpt(format)}; use 'json', 'msgpack' or 'cbor'")


def dumps(history: Entry | Iterable[Entry], format: Format = "json") -> bytes:
    """A history, or one entry, as bytes that `loads` gives back as a list.

    Raises `StorageError` for what cannot be stored.
    """
    encode = _codec(format).encode
    document = schema.to_document(history if isinstance(history, (list, Iterable)) else [history])
    try:
        return encode(document)
    except UnicodeEncodeError:  # A lone surrogate.
        pass
    for position, entry in enumerate(document.entries):
        try:
            encode(entry)
        except UnicodeEncodeError:
            document.entries[position] = schema.escape(entry)
    return encode(document)


def loads(data: BytesLike | str, format: Format = "json") -> list[Entry]:
    """The history that `dumps` wrote. Raises `StorageError` for anything else."""
    codec = _codec(format)
    raw = data.encode("utf-8", "surrogatepass") if isinstance(data, str) else as_bytes(data)
    if format == "json":
        raw = raw.removeprefix(BOM_UTF8)
    try:
        check_nesting(raw, format)
    except ValueError as error:
        raise StorageError(f"not a history in {format}: {error}") from None
    try:
        return schema.from_document(codec.decode(raw))
    except UNREADABLE as error:
        cause = str(error)
    try:
        # A newer schema fails to decode, and its version is the better explanation.
        schema.check_version(codec.decode_version(raw).version)
    except UNREADABLE:
        raise StorageError(
            f"not a history in {format}: {excerpt(cause)}; the data begins {excerpt(raw[:40])}"
        ) from None
    raise StorageError(f"the stored history is damaged: {excerpt(cause)}")
