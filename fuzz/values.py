"""Awkward values to put into documents, and the documents' own spelling as bytes."""

import hmac
import json
import re
from base64 import b64encode
from copy import deepcopy
from decimal import Decimal
from functools import cache
from pathlib import Path
from types import MappingProxyType

from tests import wire

SEAL_MARK = "ecSeal01"
SEAL_KEY = b"a key for the fuzzers alone"
MAC_SIZE = 32

_APIS_SOURCE = Path(__file__).parents[1] / "codec/eventcodec/_apis"
_PYTHON = "$python"
_PYTHON_VALUES = {
    "bytes": lambda: b"\x00\xff",
    "bytearray": lambda: bytearray(b"ab"),
    "tuple": lambda: ({"text": "a"},),
    "set": lambda: {1},
    "number key": lambda: {1: "a"},
    "decimal": lambda: Decimal("1.5"),
    "mapping": lambda: MappingProxyType({"text": "a"}),
    "huge integer": lambda: 10**5000,
    "complex": lambda: 1j,
}

_SCALARS = [
    *(None, True, False, 0, 1, 2, 3, -1, 2**31, 2**53 - 1, 2**53, 2**63, 2**64, -(2**63) - 1),
    *(10**400, 0.0, 1.0, 1.5, 1e308, float("inf"), float("nan")),
]
TEXTS = [
    *("", " ", "\n", "\0", "\x1b[2J", "\ud83d", "\ude00", "é😀", "\u2028", "=", "AP8=", "p"),
    *("{", "{}", "[]", "null", '{"":1}', '{"a":1e999}', '{"a":"\\ud83d"}', "a" * 70, "\x07" * 600),
    *("$unmapped", "$bytes", "$str", "$int", "$float", "$tuple", "$map", "SDK_UNKNOWN_MEMBER"),
    *("user", "assistant", "system", "tool", "message", "error", "tool_use", "end_turn", "x-y"),
    *(
        "converse",
        "anthropic",
        "invoke",
        "responses",
        "chat",
        "gemini",
        "s3://a/b",
        "https://example.com/a",
    ),
]
_CONTAINERS = [
    [],
    {},
    [None],
    [[]],
    [{}],
    {"": None},
    *({_PYTHON: name} for name in _PYTHON_VALUES),
]
_ESCAPES = [  # As storage spells what JSON lacks.
    *({"$bytes": "AP8="}, {"$str": "7aC9"}, {"$int": "f" * 3600}, {"$float": "nan"}),
    *({"$tuple": [1]}, {"$map": [None, 1]}, {"$map": ["$int", "1"]}),
    {"$map": [{"$tuple": []}, 1]},
]
DEPTHS = (3, 120, 124, 126, 128, 250, 254, 256, 270)
"""Around the default `max_depth`, and around the deepest value that is ever kept."""


def awkward(random):
    return deepcopy(random.choice(random.choice((_SCALARS, TEXTS, _CONTAINERS + _ESCAPES))))


@cache
def words():
    """The names and values that the APIs' code looks for, which no blind change would hit on."""
    source = "".join(path.read_text("utf-8") for path in _APIS_SOURCE.rglob("*.py"))
    return sorted(set(re.findall(r'"([\w.:/$-]{2,48})"', source)))


def sealed(content):
    content += b" " * (-(MAC_SIZE + len(content)) % 3)
    mac = hmac.digest(SEAL_KEY, SEAL_MARK.encode() + content, "sha256")
    return SEAL_MARK + b64encode(mac + content).decode() + SEAL_MARK


def write(document):
    return wire.to_json(document)


def read(body):
    """The document as plain JSON data, or `None`."""
    return _parse(body, None)


def read_as_python(body):
    """The document with values that JSON lacks, which a caller can still pass, or `None`."""
    return _parse(body, _python_value if _PYTHON.encode() in body else None)


def _parse(body, hook):
    try:
        return json.loads(body, object_hook=hook)
    except (ValueError, RecursionError):
        return None


def _python_value(members):
    name = members.get(_PYTHON)
    return _PYTHON_VALUES[name]() if type(name) is str and name in _PYTHON_VALUES else members
