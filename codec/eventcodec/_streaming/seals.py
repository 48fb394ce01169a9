"""Opaque state that has travelled through a client of another API.

A seal stands where the client expects a signature, and names the state's issuer. There are two:

- A *reasoning seal* signs one reasoning block, and holds that block as its issuer wrote it.
- A *layout seal* follows a reply that has other state, and lists the reply's blocks. It holds those
  that the client was not shown. For the rest it has only what the client would not send back.

A seal is signed, and opens only with its key. So what it holds is a reply's own, and is trusted.
"""

from __future__ import annotations

import hmac
from base64 import b64decode, b64encode
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from zlib_ng.zlib_ng import crc32

from eventcodec._apis.request_in import MADE_UP, is_local_id
from eventcodec._apis.stream_out import with_id
from eventcodec._jsontext import parse_json, write_json
from eventcodec.errors import ArgumentError, ProtocolError
from eventcodec.limits import Limits
from eventcodec.message import (
    NO_EXTRA,
    Block,
    Citation,
    Fields,
    Media,
    Message,
    Native,
    Origin,
    Reasoning,
    RedactedReasoning,
    Text,
    ToolCall,
)

SealKey = str | bytes | Sequence[str | bytes]
"""A secret, or several of which the first signs and any opens."""
Keys = tuple[bytes, ...]

# It is at both ends, so that a seal is known for one even when it is damaged at either.
_MARK = "ecSeal01"
_MARK_BYTES = _MARK.encode()
_MAC_SIZE = 32
_UNSIGNED = bytes(_MAC_SIZE)
_SHORTEST_KEY = 16
_OWN_DEPTH = 12  # The levels that a seal wraps around a kept value.
_REASONING = (Reasoning, RedactedReasoning)


class _Sealed(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Held(_Sealed, frozen=True, tag="held"):
    """A block that the client does not have."""

    block: Block


class Echo(_Sealed, frozen=True, tag="echo"):
    """A block that the client sends back, where `key` finds it, and what it will then lack."""

    key: str
    length: int | None = None  # Of a text, since clients join and split those.
    signature: str | None = None
    citations: tuple[Citation, ...] = ()
    extra: Fields = NO_EXTRA

    def __post_init__(self) -> None:
        Text("", self.citations, self.extra)  # It checks them, as msgspec does not.


class _Seal(_Sealed, frozen=True):
    origin: Origin
    reasoning: Reasoning | RedactedReasoning | None = None
    layout: tuple[Held | Echo, ...] = ()


def keys_of(seal_key: SealKey | None) -> Keys:
    """Its errors never quote a key."""
    if seal_key is None:
        return ()
    given = seal_key if isinstance(seal_key, list | tuple) else [seal_key]
    keys = [key.encode(errors="surrogatepass") if isinstance(key, str) else key for key in given]
    if not keys or not all(isinstance(key, bytes) and len(key) >= _SHORTEST_KEY for key in keys):
        raise ArgumentError(
            f"seal_key must be a secret of {_SHORTEST_KEY} bytes or more, or a list of such; "
            "secrets.token_urlsafe() makes one"
        )
    return tuple(keys)  # type: ignore[arg-type]


def seal_reasoning(origin: Origin, block: Reasoning | RedactedReasoning, keys: Keys) -> str:
    return _write(_Seal(origin, block), keys)


def seal_layout(origin: Origin, layout: Iterable[Held | Echo], keys: Keys) -> str:
    return _write(_Seal(origin, None, tuple(layout)), keys)


def echo_of(block: Block) -> Echo:
    if type(block) is Text:
        return Echo(_key(block), len(block.text), block.signature, block.citations, block.extra)
    if type(block) is ToolCall or type(block) is Media:
        return Echo(_key(block), None, block.signature, (), block.extra)
    return Echo(_key(block), extra=block.extra)


def unsealed(message: Message, limits: Limits, keys: Keys) -> Message:
    """The message with the state, and the issuer, that a `StreamEncoder` sealed in it.

    With no keys, a seal stays the signature that it is to a client.
    """
    message = without_local_ids(message)
    texts = [seal_on(block) for block in message.content]
    if not (keys and any(texts)):
        return message
    if message.role != "assistant":
        raise ProtocolError(f"a {message.role} message cannot hold a sealed signature")
    seals = {text: _read(text, limits, keys) for text in texts if text}
    content: list[Block] = []
    for block, text in zip(message.content, texts, strict=True):
        if text is not None:
            content += _opened(block, seals[text])
        elif type(block) is not Reasoning or block.signature:  # Otherwise a seal has its text.
            content.append(block)
    layouts = [seal for seal in seals.values() if seal.layout]
    if layouts:
        content = _laid_out(content, [part for seal in layouts for part in seal.layout])
    issuer = (layouts or list(seals.values()))[-1].origin
    if len({replace(seal.origin, model=None) for seal in layouts or seals.values()}) > 1:
        raise ProtocolError("a message holds the sealed state of several issuers")
    return replace(message, content=tuple(content), origin=issuer)


def without_local_ids(message: Message) -> Message:
    """The message less the ids that a gateway made up for its client."""
    if not any(map(_has_local_id, message.content)):
        return message
    return replace(message, content=tuple(map(_without_local_id, message.content)))


def _has_local_id(block: Block) -> bool:
    owners = [block.data] if type(block) is Native else block.extra.values()
    return bool(owners) and any(is_local_id(fields.get("id")) for fields in owners)


def _without_local_id(block: Block) -> Block:
    """No service may be sent an id that was made up for a client, as if it had issued it."""
    if type(block) is Native and _has_local_id(block):
        raise ProtocolError("an item is given by an id that no service has; send the whole item")
    for api, fields in block.extra.items():
        if is_local_id(fields.get("id")):
            block = with_id(block, api, None)
    return block


def _write(seal: _Seal, keys: Keys) -> str:
    data = write_json(msgspec.to_builtins(seal)).encode()
    data += b" " * (-(_MAC_SIZE + len(data)) % 3)  # So that base64 needs no padding.
    mac = _mac(keys[0], data) if keys else _UNSIGNED
    return _MARK + b64encode(mac + data).decode() + _MARK


def _mac(key: bytes, data: bytes) -> bytes:
    return hmac.digest(key, _MARK_BYTES + data, "sha256")  # The key may sign other things too.


def _read(text: str, limits: Limits, keys: Keys) -> _Seal:
    try:
        # A client may have decoded it, and encoded it again with the URL-safe alphabet.
        signed = b64decode(text[len(_MARK) : -len(_MARK)], b"-_", validate=True)
        mac, data = signed[:_MAC_SIZE], signed[_MAC_SIZE:]
        if any(hmac.compare_digest(mac, _mac(key, data)) for key in keys):
            fields = parse_json(data, limits.max_depth + _OWN_DEPTH, limits.max_message_size)
            return msgspec.convert(fields, _Seal)
    except (ValueError, msgspec.ValidationError, ProtocolError):
        raise ProtocolError("a sealed signature is damaged; send it back as it came") from None
    if mac == _UNSIGNED:
        raise ProtocolError("a sealed signature is unsigned; the gateway's encoder needs seal_key")
    raise ProtocolError("a sealed signature is damaged, or was signed with another seal_key")


def seal_on(block: Any) -> str | None:
    if type(block) is RedactedReasoning:
        is_seal = block.data.startswith(_MARK_BYTES) or block.data.endswith(_MARK_BYTES)
        return block.data.decode("latin-1") if is_seal else None
    signature: str | None = getattr(block, "signature", None)
    is_seal = signature is not None and (signature.startswith(_MARK) or signature.endswith(_MARK))
    return signature if is_seal else None


def _opened(bearer: Any, seal: _Seal) -> list[Block]:
    """What stands in place of the block that bore a seal."""
    blocks: list[Block] = [] if seal.reasoning is None else [seal.reasoning]
    if type(bearer) not in _REASONING and (type(bearer) is not Text or bearer.text):
        blocks.append(replace(bearer, signature=None))
    return blocks


def _key(block: Block) -> str:
    match block:
        case Text(text):
            return _checksum(text)
        case Reasoning(text, signature):
            return _checksum(f"{text}\0{signature or ''}")
        case RedactedReasoning(data):
            return _checksum(data.hex())
        case ToolCall(id, name):  # A client that is given no id sends none back.
            return f"{name}\0{'' if id.startswith(MADE_UP) else id}"
    return type(block).__name__


def _checksum(text: str) -> str:
    return f"{crc32(text.encode(errors='surrogatepass')):08x}"


def _laid_out(returned: list[Block], layout: list[Held | Echo]) -> list[Block]:
    """The issuer's blocks. What the client changed or added stays as the client has it."""
    texts = _texts(returned, [p for p in layout if type(p) is Echo and p.length is not None])
    others: defaultdict[str, deque[Block]] = defaultdict(deque)
    for block in returned:
        if type(block) is not Text:
            others[_key(block)].append(block)
    content: list[Block] = []
    for part in layout:
        if isinstance(part, Held):
            content.append(part.block)
        elif part.length is not None:
            content += texts.popleft()
        elif others[part.key]:
            content.append(_with_state(others[part.key].popleft(), part))
    added = [block for each in (*texts, *others.values()) for block in each]
    return content + [block for block in added if type(block) not in _REASONING]


def _texts(returned: list[Block], echoes: list[Echo]) -> deque[list[Block]]:
    """The blocks for each echo of a text, and then any that have no echo."""
    own = [block for block in returned if type(block) is Text]
    whole = "".join([block.text for block in own])
    restored: deque[list[Block]] = deque()
    start = 0
    for echo in echoes:
        end = start + (echo.length or 0)
        text = Text(whole[start:end], echo.citations, echo.extra, echo.signature)
        if _key(text) != echo.key:
            break
        restored.append([text])
        start = end
    if len(restored) == len(echoes) and start == len(whole):
        return restored
    return deque([[*own], *([] for _ in echoes)])


def _with_state(block: Any, echo: Echo) -> Block:
    is_signable = type(block) is ToolCall or type(block) is Media
    signed = {"signature": echo.signature} if is_signable else {}
    restored: Block = replace(block, extra=echo.extra, **signed)
    return restored
