"""A path or a URL to its database. A driver is imported only when it is needed."""

from __future__ import annotations

import os
import re

from eventcodec.errors import ArgumentError, StorageError, excerpt
from eventcodec.storage.database import Database

Location = str | os.PathLike[str]

_URL = re.compile(r"([a-z][a-z0-9+.-]*)://(.*)", re.IGNORECASE | re.DOTALL)

# Taken for a path, one of these would put a password in a file's name or in an error.
URL_LIKE = re.compile(
    r"""
    ://
    | ^\W* (postgres[\w+]* (: | //) | file: | sqlite:)
    | ^[\w.-]{2,} : .* @                       # user:password@host, but not a drive letter
    | (^ | [\s;]) (host | dbname | password) \s* =
    """,
    re.IGNORECASE | re.VERBOSE,
)


def database_at(location: Location, timeout: float) -> Database:
    """Raises `ArgumentError`, without quoting it, for what is neither a path nor our URL."""
    if not isinstance(location, str | os.PathLike):
        raise ArgumentError(f"a store needs a path or a URL, not {type(location).__name__}")
    text = os.fsdecode(location)
    if not text.strip():
        raise ArgumentError("a store needs a path or a URL, not an empty string")
    if url := _URL.fullmatch(text.strip()):
        if url[1].lower() in ("postgresql", "postgres"):
            return _postgres(f"postgresql://{url[2]}", timeout)
        raise ArgumentError(
            f"unknown URL scheme {excerpt(url[1])}; use postgresql://, or a plain path for SQLite"
        )
    if URL_LIKE.search(text):
        raise ArgumentError(
            "the location looks like a mistyped URL or a connection string; "
            "use a str that starts with postgresql://, or a plain path for SQLite"
        )
    from eventcodec.storage.sqlite import SQLite

    return SQLite(text, timeout)


def _postgres(url: str, timeout: float) -> Database:
    try:
        from eventcodec.storage.postgres import Postgres
    except ImportError as error:
        raise StorageError(
            "a PostgreSQL store needs psycopg; install eventcodec's 'postgres' extra, "
            "or run: pip install 'psycopg[binary]'"
        ) from error
    return Postgres(url, timeout)
