"""A path or a URL to its database. A driver is imported only when it is needed."""

from __future__ import annotations

import os
import re

from eventcodec._storage.database import Database
from eventcodec.errors import ArgumentError, StorageError, excerpt

Location = str | os.PathLike[str]

_MEMORY = ":memory:"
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
    text = _text(location, "a store needs a path or a URL")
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
    from eventcodec._storage.sqlite import SQLite

    return SQLite(None if text == _MEMORY else _resolved(text))


def backup_file_at(location: Location) -> str:
    """The full path for a backup. Raises `ArgumentError` as `database_at` does."""
    text = _text(location, "a backup needs a path")
    if text == _MEMORY or URL_LIKE.search(text):
        raise ArgumentError(f"a backup needs the path of a file, not a URL or {_MEMORY!r}")
    return _resolved(text)


def _text(location: Location, need: str) -> str:
    if not isinstance(location, str | os.PathLike):
        raise ArgumentError(f"{need}, not {type(location).__name__}")
    text = os.fsdecode(location)
    if not text.strip():
        raise ArgumentError(f"{need}, not an empty string")
    return text


def _resolved(path: str) -> str:
    # Resolved now, so that a later change of directory cannot move the file.
    try:
        return os.path.realpath(os.path.expanduser(path))
    except ValueError:
        raise ArgumentError(f"{excerpt(path)} cannot be the name of a file") from None


def _postgres(url: str, timeout: float) -> Database:
    try:
        from eventcodec._storage.postgres import Postgres
    except ImportError as error:
        raise StorageError(
            "a PostgreSQL store needs psycopg; install eventcodec's 'postgres' extra, "
            "or run: pip install 'psycopg[binary]'"
        ) from error
    return Postgres(url, timeout)
