"""Mutators that keep enough structure for an input to get past the first check."""

import json
import struct
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from random import Random
from typing import NamedTuple
from zlib import crc32

import cbor2
import msgpack

import eventcodec as ec
from fuzz import values
from tests import wire

_LENGTHS = (0, 1, 15, 16, 17, 2**16, 2**20 + 1, 2**26 + 1, 2**31, 2**32 - 1)
_SSE_TOKENS = (
    *(b"\n", b"\r", b"\r\n", b"\n\n", b"\xef\xbb\xbf", b":", b" ", b"\xff"),
    *(b"data", b"data:", b"\ndata: ", b"event", b"event: error\n", b"id: 1\n", b"data: [DONE]"),
)
_JSON_TOKENS = (
    *(b"{", b"}", b"[", b"]", b'"', b",", b":", b" ", b"\\", b"\\u", b"\\ud83d", b"\\ude00"),
    *(b"\xed\xa0\xbd", b"\xed\xb8\x80", b"-", b"e999", b"NaN", b"true", b'"a":', b"[" * 130),
    b"9" * 4400,
)
# Tags, extensions, endless items and huge lengths, in MessagePack and CBOR.
_BINARY_TOKENS = (
    *(b"\xd6\xff\0\0\0\0", b"\xd4\x01\0", b"\xdd\xff\xff\xff\xff", b"\xdf\xff\xff\xff\xff"),
    *(b"\xc2\x41\x01", b"\xd8\x1c", b"\xd9\xd9\xf7", b"\x9f", b"\xbf", b"\x7f", b"\xff", b"\xf7"),
    *(b"\x9b" + b"\xff" * 8, b"\x5a\xff\xff\xff\xff", b"\x81" * 1100, b"\x91" * 1100),
)
_CONTAINERS = frozenset({dict, list})
_STORED_FORMS = {
    "json": (json.loads, wire.to_json),
    "msgpack": (msgpack.unpackb, msgpack.packb),
    "cbor": (cbor2.loads, cbor2.dumps),
}


class Mutation(NamedTuple):
    random: Random
    mutate_bytes: Callable
    donors: list
    """Bodies to borrow parts from."""

    def bytes(self, data, tokens=()):
        if tokens and self.chance(0.4):
            at = self.random.randint(0, len(data))
            return data[:at] + self.random.choice(tokens) + data[at + self.random.randrange(2) :]
        return self.mutate_bytes(data, self.random)

    def chance(self, probability):
        return self.random.random() < probability

    def donor(self):
        return self.random.choice(self.donors)


def blind_bytes(data, random):
    """Stands in for libFuzzer's byte mutations where there is no libFuzzer."""
    start = random.randint(0, len(data))
    end = start + random.choice((0, 1, 1, 4, len(data)))
    return data[:start] + random.choice((b"", random.randbytes(1), data[:8])) + data[end:]


def headers(body, mutation):
    """Any two header blocks make another, so joining gives new orders and repeated names."""
    return body + mutation.donor() if mutation.chance(0.1) else mutation.bytes(body)


def json_text(body, mutation):
    return document(body, mutation) if mutation.chance(0.3) else mutation.bytes(body, _JSON_TOKENS)


def saved(body, mutation):
    """A file may be JSON, a stream or neither."""
    is_json = mutation.chance(0.7) and values.read(body)
    return document(body, mutation) if is_json else sse(body, mutation)


def sse(body, mutation):
    if mutation.chance(0.7):
        return mutation.bytes(body, _SSE_TOKENS if mutation.chance(0.7) else _JSON_TOKENS)
    lines = body.splitlines(keepends=True)
    _rearrange(lines, mutation.donor().splitlines(keepends=True), mutation.random)
    return b"".join(lines)


def frames(body, mutation):
    """Mostly changes headers or a payload and recomputes the checksums; at times breaks them."""
    random = mutation.random
    parts = _split_frames(body) or _split_frames(mutation.donor())
    position = random.randrange(len(parts))
    block, payload = parts[position]
    roll = random.random()
    if roll < 0.15:
        return mutation.bytes(body)
    if roll < 0.25:
        lengths = [16 + len(block) + len(payload), len(block)]
        lengths[random.randrange(2)] = random.choice((*_LENGTHS, lengths[0] - 1, lengths[0] + 1))
        prelude = struct.pack(">II", *lengths)
        frame = prelude + struct.pack(">I", crc32(prelude)) + block + payload
        return _join_frames(parts[:position]) + frame + struct.pack(">I", crc32(frame))
    if roll < 0.4:
        _rearrange(parts, _split_frames(mutation.donor()), random)
    elif roll < 0.55:
        parts[position] = mutation.bytes(block), payload
    elif roll < 0.6:
        parts[position] = random.choice(_split_frames(mutation.donor()))[0], payload
    else:
        payloads = [each for _, each in _split_frames(mutation.donor())]
        parts[position] = block, json_text(payload, mutation._replace(donors=payloads))
    return _join_frames(parts)


def _split_frames(body):
    parts = []
    while len(body) >= 16:
        size, headers_size = struct.unpack_from(">II", body)
        frame, body = body[: max(size, 16) - 4], body[max(size, 16) :]
        parts.append((frame[12 : 12 + headers_size], frame[12 + headers_size :]))
    return parts


def _join_frames(parts):
    return b"".join(wire.raw_frame(block, payload) for block, payload in parts)


def document(body, mutation):
    """Changes a JSON document: the order of its items, or a member's name, type or value."""
    tree = values.read(body) or values.read(mutation.donor())
    return values.write(_mutate_tree(tree, _donated(values.read, mutation), mutation))


def stored(format, body, mutation):
    """The schema refuses most changes, so at times this looks for one that still loads."""
    for _ in range(mutation.random.choice((1, 6))):
        mutated = _mutate_stored(format, body, mutation)
        with suppress(Exception):  # The target judges the error, should it get this input.
            ec.loads(mutated, format)
            break
    return mutated


def _mutate_stored(format, body, mutation):
    decode, encode = _STORED_FORMS[format]
    if mutation.chance(0.75):
        # The body may be damaged already, and a binary format cannot write every value.
        with suppress(ValueError, TypeError, OverflowError, RecursionError, cbor2.CBORError):
            return encode(_mutate_tree(decode(body), _donated(decode, mutation), mutation))
    return mutation.bytes(body, _JSON_TOKENS if format == "json" else _BINARY_TOKENS)


def _donated(decode, mutation):
    return _places_in(decode, mutation.donor())


@lru_cache(maxsize=1024)
def _places_in(decode, body):
    """These are shared between mutations, so a tree that borrows one is written and not changed."""
    return _places([decode(body)])


def _mutate_tree(tree, donated, mutation):
    random = mutation.random
    [donor], _ = donated[0]
    if type(tree) is list and type(donor) is list and mutation.chance(0.25):
        _rearrange(tree, donor, random)
        return tree
    root = [tree]
    places = _places(root)
    if mutation.chance(0.25):
        # Arguments and stored free-form values are JSON text, and so documents of their own.
        texts = [(owner, key) for owner, key in places if _may_be_json(owner[key])]
        owner, key = random.choice(texts or places)
        if texts and (inner := values.read(owner[key])):
            inner = _mutate_tree(inner, _places_in(values.read, owner[key]), mutation)
            owner[key] = values.write(inner).decode()
            return root[0]
    owner, key = random.choice(places)
    namesakes = [place for place in donated if place[1] == key]
    other, other_key = random.choice(namesakes if namesakes and mutation.chance(0.6) else donated)
    value, borrowed = owner[key], other[other_key]
    roll = random.random()
    if roll < 0.12 and owner is not root:
        del owner[key]
    elif roll < 0.3:
        owner[key] = borrowed
    elif roll < 0.45 and type(owner) is dict:
        other, other_key = random.choice(donated)
        is_borrowed = type(other_key) is str and mutation.chance(0.6)
        name = other_key if is_borrowed else _word(mutation)
        owner[name] = random.choice((other[other_key], other[other_key], value, None))
    elif roll < 0.65:
        owner[key] = values.awkward(random)
    elif roll < 0.67:
        for _ in range(random.choice(values.DEPTHS) if len(_places([value])) < 20 else 1):
            owner[key] = [owner[key]]
    else:
        owner[key] = _vary(value, borrowed, mutation)
    return root[0]


def _may_be_json(value):
    return type(value) is str and value.startswith(("{", "["))


def _word(mutation):
    return mutation.random.choice(values.words() if mutation.chance(0.7) else values.TEXTS)


def _vary(value, borrowed, mutation):
    """Another value of the same type."""
    random = mutation.random
    if type(value) is bool:
        return not value
    if type(value) is int:
        return value + random.choice((-2, -1, 1, 2, 1000))
    if type(value) is bytes:
        return mutation.bytes(value)
    if type(value) is str:
        return _vary_text(value, mutation)
    if type(value) is list:
        _rearrange(value, borrowed if type(borrowed) is list else [borrowed], random)
        return value
    if type(value) is dict:
        return value | (borrowed if type(borrowed) is dict else {random.choice(values.TEXTS): 1})
    return borrowed


def _vary_text(text, mutation):
    if mutation.chance(0.25):
        return _word(mutation)
    if mutation.chance(0.5):
        affix = mutation.random.choice(values.TEXTS)
        return mutation.random.choice((affix, text + affix, affix + text))
    return mutation.bytes(text.encode("utf-8", "surrogatepass")).decode(errors="replace")


def _places(root):
    """Each container under `root`, with each of its keys."""
    places = []
    owners = [root]
    for owner in owners:
        for key, value in owner.items() if type(owner) is dict else enumerate(owner):
            places.append((owner, key))
            if type(value) in _CONTAINERS and len(places) < 2000:
                owners.append(value)
    return places


def _rearrange(items, donated, random):
    """Drop, repeat or move a run of items, or borrow one."""
    start = random.randint(0, len(items))
    run = slice(start, start + random.choice((1, 1, 1, 2, 3)))
    action = random.choice(("drop", "repeat", "move", "borrow", "borrow"))
    moving = items[run]
    if action == "borrow":
        start = random.randint(0, len(donated))
        moving = donated[start : start + random.randint(1, 4)]
    if action in ("drop", "move"):
        del items[run]
    if action != "drop":
        at = random.randint(0, len(items))
        items[at:at] = moving
