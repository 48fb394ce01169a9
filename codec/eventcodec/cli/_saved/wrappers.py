"""The encodings around one body. Each gives what it holds, or `None` for what is not its own.

One that is cut gives what arrived, so that the stream inside is read as far as it goes.
"""

from __future__ import annotations

import binascii
import codecs
import gzip
import json
import re
import zlib
from contextlib import suppress
from io import BytesIO
from typing import Any

from eventcodec._apis.registry import APIS
from eventcodec.cli._files import MAX_INPUT_SIZE
from eventcodec.cli._saved.body import Body
from eventcodec.cli._saved.json_values import is_json, with_values
from eventcodec.cli._status import InputError
from eventcodec.errors import TruncatedStreamError

MAX_WRAPPERS = 8

_READ_SIZE = 2**20
_KNOWN_OPENING = re.compile(
    rb"""[\s -~]{12} | [\[{] | \w+\r\n             # Text, JSON or a chunk's size
    | \xef\xbb\xbf | \xff\xfe | \xfe\xff         # A byte-order mark
    | \0 | \x1f\x8b | ..version                  # A frame, gzip or a binary history
    """,
    re.VERBOSE | re.DOTALL,
)
_URL_SAFE = bytes.maketrans(b"-_", b"+/")


def is_stream(data: bytes) -> bool:
    return any(api.stream.framing.opens(data) for api in APIS.values())


def peel(body: Body) -> Body:
    """The body inside all its wrappers, with its values if it is JSON."""
    for _ in range(MAX_WRAPPERS + 1):
        if is_stream(body.data):
            return body
        attempts = (undo(body.data) for undo in (_gzip, _chunks, _unicode, _fence, _base64))
        inner = next(filter(None, attempts), None)
        if inner is None:
            return with_values(body) if is_json(body.data) else body
        body = Body(inner.data, body.fault or inner.fault)
    raise InputError(f"the input is nested in more than {MAX_WRAPPERS} wrappers")


def _gzip(data: bytes) -> Body | None:
    if not data.startswith(b"\x1f\x8b"):
        return None
    expanded = BytesIO()
    try:
        with gzip.open(BytesIO(data)) as file:
            while expanded.write(file.read1(_READ_SIZE)):
                if expanded.tell() > MAX_INPUT_SIZE:
                    raise InputError("the input expands past the limit of 1 GiB")
    except EOFError:
        return Body(expanded.getvalue(), TruncatedStreamError("the gzip data is cut short"))
    except (gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"the gzip data is damaged: {error}") from None
    return Body(expanded.getvalue())


class _Connection(BytesIO):
    """Saved bytes, as the socket that `http.client` wants. It can be read after that closes it."""

    def makefile(self, mode: str) -> BytesIO:
        return self

    def close(self) -> None:
        pass


def _chunks(data: bytes) -> Body | None:
    # Only the body can say: curl shows Transfer-Encoding even where it has undone the chunks.
    if not re.match(rb"[0-9a-fA-F]{1,8}(;[^\r\n]*)?\r\n", data):
        return None
    from http.client import HTTPException, HTTPResponse

    connection: Any = _Connection(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + data)
    response = HTTPResponse(connection)
    response.begin()
    joined = BytesIO()
    fault = None
    try:
        while joined.write(response.read1(_READ_SIZE)):
            pass
    except (HTTPException, OverflowError):
        fault = TruncatedStreamError("the HTTP body ends before its last chunk")
    if connection.read().strip():
        raise InputError("the HTTP chunks do not have the sizes that they state")
    return Body(joined.getvalue(), fault)


def _unicode(data: bytes) -> Body | None:
    encoding = json.detect_encoding(data)
    # The length of a damaged or cut frame has zeros where wide characters would.
    if encoding == "utf-8" or data[:2] < b"\0\t":
        return None
    with suppress(UnicodeError):
        return Body(codecs.getincrementaldecoder(encoding)().decode(data).encode())
    return None


def _fence(data: bytes) -> Body | None:
    """A Markdown code block, as one is copied from a bug report."""
    opening = re.match(rb"\s*+```\w*\r?\n", data)
    return Body(data[opening.end() :].rstrip().removesuffix(b"```")) if opening else None


def _base64(data: bytes) -> Body | None:
    if not re.fullmatch(rb"\s*+[\w+/-]{16}[\w+/=\r\n-]*+\s*+", data):
        return None
    decoded = decode_base64(data)
    # A long word, such as an error's code, is base64 too, but of nothing that we read.
    return Body(decoded) if _KNOWN_OPENING.match(decoded) else None


def decode_base64(data: bytes) -> bytes:
    """Either alphabet, padded or not, cut or whole, and in one piece or as one for each chunk."""
    runs = data.translate(_URL_SAFE, b" \t\r\n").split(b"=")
    whole = (run[:-1] if len(run) % 4 == 1 else run for run in runs if run)
    try:
        return b"".join([binascii.a2b_base64(run + b"==") for run in whole])
    except binascii.Error as error:
        raise InputError(f"the base64 is damaged: {error}") from None
