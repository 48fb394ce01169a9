"""HTTP responses with their heads, as `curl -i` saves them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from typing import NamedTuple

from eventcodec.cli._saved.body import Body, Exchange
from eventcodec.cli._saved.wrappers import peel
from eventcodec.cli._status import InputError
from eventcodec.errors import TruncatedStreamError

_STATUS_LINE = re.compile(rb'HTTP/\d(?:\.\d)? (\d{3})(?: [^"\r\n]{0,80})?\r?\n')
# A model's text cannot pass for one: its line ends in a quote, or else a chunk's size follows.
_NEXT_HEAD = re.compile(_STATUS_LINE.pattern + rb"(?=[\w-]{1,80}:|\r?\n)")


class Response(NamedTuple):
    status: int
    headers: dict[str, str]
    body: Body

    def exchange(self) -> Exchange:
        load = partial(peel, self.body)
        return Exchange(load, load, status=self.status, headers=self.headers)


def has_head(data: bytes) -> bool:
    return bool(_STATUS_LINE.match(data))


def split(saved: Body) -> Iterator[Response]:
    """Each response, but for those on the way to one: a 100, a redirect or a proxy's answer."""
    from http.client import HTTPException, parse_headers

    file = BytesIO(saved.data)
    line = _STATUS_LINE.match(saved.data)
    while line:
        status = int(line[1])
        file.seek(line.end())
        try:
            headers = {name.lower(): str(value) for name, value in parse_headers(file).items()}
        except HTTPException as error:
            raise InputError(f"the HTTP headers cannot be read: {error}") from None
        line = _NEXT_HEAD.search(saved.data, file.tell())
        data = saved.data[file.tell() : line.start() if line else None]
        if line is None or (data.strip() and not 300 <= status < 400):
            fault = _shortfall(data, headers) or (None if line else saved.fault)
            yield Response(status, headers, Body(data, fault))


def _shortfall(data: bytes, headers: dict[str, str]) -> TruncatedStreamError | None:
    if not data:
        return TruncatedStreamError("the HTTP response ends before its body")
    stated = headers.get("content-length", "").strip()
    # The length of an encoded body says nothing once curl has expanded it.
    if "content-encoding" in headers or not re.fullmatch("[0-9]{1,18}", stated):
        return None
    if len(data) >= int(stated):
        return None
    return TruncatedStreamError(f"the HTTP body has {len(data)} of its {stated} bytes")
