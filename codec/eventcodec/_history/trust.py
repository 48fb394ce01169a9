"""What a client's request may hold, given that a gateway sends it on with its own credentials.

A service fetches a file, an address or a stored item for whoever sends the request. A block or a
tool with no type here may name any of those, so it is refused unread.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable

from eventcodec._apis.registry import APIS, format_of
from eventcodec._streaming.seals import seal_on
from eventcodec._tools import Tool
from eventcodec.errors import ArgumentError, ProtocolError, excerpt
from eventcodec.message import Block, Media, Message, Native, ToolResult

Trust = bool | Callable[[Block], bool]


def check_parts(parts: Iterable[Block | Tool], trust: Trust) -> None:
    """Refuse a block or a tool that could reach into the gateway's account, unless trusted."""
    for part in parts:
        if isinstance(part, Tool):
            continue
        if _is_reference(part) and _has_attachment(part):  # A function would judge only the first.
            raise ProtocolError("a medium names a second file or address beside its own")
        if (suspect := _suspect(part)) and not _allows(trust, part):
            raise ProtocolError(
                f"{suspect} is refused, as it could reach what the gateway's account holds; "
                "parse_request's trust option can allow it"
            )
        if type(part) is ToolResult:
            check_parts(part.content, trust)


def check_no_seals(message: Message) -> None:
    """For a gateway that has no key. To pass over a seal would lose its reasoning."""
    if any(map(seal_on, message.content)):
        raise ProtocolError(
            "a sealed signature cannot be opened; the gateway must give one seal_key to both its "
            "encoder and parse_request"
        )


def _allows(trust: Trust, block: Block) -> bool:
    verdict: object = trust(block) if callable(trust) else trust
    if isinstance(verdict, Awaitable):  # It is true, whatever it would have answered.
        raise ArgumentError("trust cannot be an async function, since nothing awaits its answer")
    return bool(verdict)


def _suspect(block: Block) -> str | None:
    if type(block) is Media and _is_reference(block):
        return f"the {block.kind} at {excerpt(block.reference)}"
    if type(block) is Native and not _is_cache_point(block):
        return f"the block or tool {excerpt(block.data.get('type', next(iter(block.data), '')))}"
    return f"what is attached to a {type(block).__name__}" if _has_attachment(block) else None


def _is_reference(block: Block) -> bool:
    reference = block.reference if type(block) is Media else None
    return bool(reference and not reference.startswith("data:"))


def _has_attachment(block: Block) -> bool:
    return any(APIS[api].hides_reference(block) for api in block.extra if api in APIS)


def _is_cache_point(block: Native) -> bool:
    spelling = format_of(block.api, None)
    is_bare = len(block.data) == 1
    return is_bare and spelling is not None and spelling.describe(block).role == "cache_point"
