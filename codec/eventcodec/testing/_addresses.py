"""What a request's address and headers tell the fake service, with the credentials left out."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import unquote

from eventcodec.errors import ArgumentError, excerpt

_SERVER_NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]*"
# The mark tells a server's name from the `/openai` or `/v1` with which a real path may begin.
_PATH = re.compile(rf"(?:/@({_SERVER_NAME}))?(.*)", re.DOTALL)
_SECRET_PARAMETERS = ("key", "api-key", "access_token")
_SECRET_HEADERS = (
    "authorization",
    "proxy-authorization",
    "api-key",
    "x-api-key",
    "x-goog-api-key",
    "x-amz-security-token",
)


class Address(NamedTuple):
    server: str | None
    path: str
    """What follows the server's name, without the query."""
    shown: str
    """The whole address, as it is recorded."""


def server_name(server: str) -> str:
    if not isinstance(server, str) or not re.fullmatch(_SERVER_NAME, server):
        raise ArgumentError(f"server must be a name such as 'groq', not {excerpt(server)}")
    return server.lower()


def server_segment(server: str) -> str:
    return f"/@{server_name(server)}"


def read_address(target: str) -> Address:
    path, _, query = target.partition("?")
    query = "&".join(
        pair
        for pair in query.split("&")
        if unquote(pair.partition("=")[0]).lower() not in _SECRET_PARAMETERS
    )
    server, rest = _PATH.findall(path)[0]
    return Address(server.lower() or None, rest, f"{path}?{query}" if query else path)


def without_credentials(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers if name.lower() not in _SECRET_HEADERS}
