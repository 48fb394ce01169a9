"""An SDK's dicts as `json.dumps` left them, put back as they are on the wire."""

from __future__ import annotations

import re
from base64 import b64encode
from codecs import decode
from contextlib import suppress
from typing import Any

# Only these members are looked at, since a model's text or a tool's data may look like anything.
_BINARY = ("bytes", "redactedContent", "thought_signature")
_FREE_FORM = ("input", "json", "args", "response", "inputSchema", "input_schema")
_HTTP_DETAILS = re.compile(r"(?i).*headers|ResponseMetadata|sdk_?http_?response")
_BYTES_REPR = re.compile(r"""b(['"])((?:[ -\[\]-~]|\\[\\'tnr]|\\x[0-9a-f]{2})*+)""")


def as_on_the_wire(value: Any) -> Any:
    """An event, a message or a request, with binary as base64 and without an SDK's headers."""
    if type(value) is not dict:
        return value
    return _with_base64({k: v for k, v in value.items() if not _HTTP_DETAILS.fullmatch(k)})


def _with_base64(value: Any) -> Any:
    if type(value) is list:
        return [_with_base64(item) for item in value]
    if type(value) is not dict:
        return value
    return {name: _member(name, member) for name, member in value.items()}


def _member(name: str, value: Any) -> Any:
    if name in _BINARY and (data := _saved_bytes(value)) is not None:
        return b64encode(data).decode()
    if name in _BINARY and type(value) is dict and value.get("__bytes_encoded__"):
        return value.get("data")  # As strands saves a session.
    return value if name in _FREE_FORM else _with_base64(value)


def _saved_bytes(value: Any) -> bytes | None:
    with suppress(ValueError, TypeError):
        match value:
            case str() if (shown := _BYTES_REPR.fullmatch(value)) and value[-1] == shown[1]:
                return decode(shown[2][:-1], "unicode_escape").encode("latin-1")  # default=str
            case str() if value.startswith("{"):  # default=bytes.decode, on a chunk of JSON
                return value.encode()
            case list(numbers) | {"type": "Buffer", "data": list(numbers)}:  # default=list; Node
                return bytes(numbers)
            case {"0": int()}:  # JavaScript's Uint8Array
                return bytes(value.values())
    return None
