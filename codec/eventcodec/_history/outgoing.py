"""What the next request will hold, as far as its size goes.

Replay needs a target and reads the whole window. A budget has no target, and must stop once it
knows enough. So this follows only what removes much: resets, withheld replies, and the service's
own compaction. It takes the next request to go where the latest reply came from.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, takewhile
from typing import Any

from msgspec.structs import replace

from eventcodec._apis.issuers import is_other_issuer
from eventcodec._apis.registry import disowned_reasons, format_of
from eventcodec._history.window import Placed, Window
from eventcodec._repairs import placeholders
from eventcodec._repairs.target import Spans, describe
from eventcodec._repairs.turn import is_reasoning
from eventcodec._servers import home_server
from eventcodec.message import Block, Media, Message, Native, Origin, Text, ToolResult


class Outgoing:
    """A window's messages in the form that is sent. Only those that are visited cost anything."""

    def __init__(self, window: Window) -> None:
        self._window = window
        self._reasoning_resets = Spans(window.resets)
        self._media_resets = Spans(window.media_resets)

    def __iter__(self) -> Iterator[Placed]:
        """The messages that a summary could replace, from the first."""
        # A plan covers the service's compaction, so one before the latest checkpoint is gone.
        openings = (
            at for at, each in self._since_checkpoint() if self._opening(at, each) is not None
        )
        for position, message in self._window.kept.starting_at(next(openings, 0)):
            if not is_withheld(message):
                yield position, self._as_sent(position, message)

    def newest_first(self) -> Iterator[Placed]:
        """All that the request sends, from its end."""
        for position, message in chain(reversed(self._window.kept), reversed(self._window.carried)):
            if not is_withheld(message):
                yield position, self._as_sent(position, message)
                if self._opening(position, message) is not None:
                    break
        yield from reversed(self._window.system)

    def unanswered(self) -> list[Placed]:
        """The user messages, tool results included, that no whole reply has followed."""
        waiting = []
        for position, message in reversed(self._window.kept):
            if message.role == "user":
                waiting.append((position, self._as_sent(position, message)))
            elif message.role == "assistant" and message.complete and not is_withheld(message):
                break
        return waiting[::-1]

    def last_counted(self) -> tuple[int, int] | None:
        """The position of the latest reply whose usage still holds, and the tokens it counted."""
        for position, message in self._since_checkpoint():
            opening = self._opening(position, message)
            if opening is not None and (
                opening == len(message.content) - 1 or _spares_its_reply(message, opening)
            ):
                break  # Its usage may count what the compaction replaced.
            if tokens := _tokens_after(message):
                return None if self._has_lost_media(position) else (position, tokens)
            if opening is not None:
                break
        return None

    def only_grew_since(self, length: int) -> bool:
        """Whether each entry after the first `length` adds its own estimate, and does no more."""
        window = self._window
        added = [message for _, message in window.kept.starting_at(length)]
        if len(added) != window.kept.positions.stop - length:
            return False
        earlier = (each.origin for at, each in reversed(window.kept) if at < length)
        origins = {message.origin for message in added} - {None}
        if origins and origins != {next(filter(None, earlier), None)}:
            return False  # The conversation may have left the service that compacted it.
        return not any(
            _tokens_after(message) or is_withheld(message) or _has_compaction(message)
            for message in added
        )

    def _since_checkpoint(self) -> Iterator[Placed]:
        window = self._window
        return takewhile(lambda each: each[0] > window.checkpoint_position, reversed(window.kept))

    def _has_lost_media(self, reply_position: int) -> bool:
        """Whether a reset has since removed media that a reply's usage counted."""
        covered = self._window.kept.starting_at(self._media_resets.reach(reply_position))
        counted = takewhile(lambda each: each[0] <= reply_position, covered)
        return any(_without_media(each.content) != each.content for _, each in counted)

    def _as_sent(self, position: int, message: Message) -> Message:
        blocks = message.content
        if (opening := self._opening(position, message)) and not _spares_its_reply(
            message, opening
        ):
            blocks = blocks[opening:]
        if self._window.resets and self._reasoning_resets.covers(position):
            blocks = tuple([block for block in blocks if not is_reasoning(block)])
        if self._window.media_resets and self._media_resets.covers(position):
            blocks = _without_media(blocks)
        return message if blocks is message.content else replace(message, content=blocks)

    def _opening(self, position: int, message: Message) -> int | None:
        """The index of the block that is sent in place of all before it, if the message has one."""
        for index, block in enumerate(message.content):
            if type(block) is Native and _opens_conversation(block) and message.complete:
                if self._reasoning_resets.covers(position) and describe(block, format_of).is_signed:
                    return None
                return index if self._returns_to(block.api, message.origin or Origin()) else None
        return None

    def _returns_to(self, api: str, issuer: Origin) -> bool:
        """Whether the conversation is still with the API and the vendor that compacted it."""
        origins = (message.origin for _, message in reversed(self._window.kept))
        latest = next(filter(None, origins), issuer)
        if (format := format_of(latest.api, latest.vendor)) is not None and format.name != api:
            return False
        return not is_other_issuer(
            issuer, replace(latest, server=latest.server or home_server(latest.model))
        )


def _opens_conversation(block: Native) -> bool:
    return describe(block, format_of).role == "compaction"


def _spares_its_reply(message: Message, opening: int) -> bool:
    return describe(message.content[opening], format_of).spares_its_reply


def _has_compaction(message: Message) -> bool:
    return any(type(block) is Native and _opens_conversation(block) for block in message.content)


def is_withheld(message: Message) -> bool:
    return message.stop_reason in disowned_reasons() or not message.content


def _tokens_after(reply: Message) -> int:
    """The size of the conversation up to and with a reply, by its usage. Zero means unknown."""
    usage = reply.usage
    if usage is None or not reply.complete:
        return 0
    if reply.stop_reason not in disowned_reasons():
        return usage.context_tokens
    # Its prompt is still sent. After several passes, the last one's output is not known.
    return usage.context_tokens - usage.output_tokens if usage.last_pass_tokens is None else 0


def _without_media(blocks: tuple[Block, ...]) -> tuple[Any, ...]:
    return tuple(map(_as_note, blocks))


def _as_note(block: Block) -> Block:
    if type(block) is ToolResult:
        return replace(block, content=_without_media(block.content))
    if type(block) is Media:
        return Text(placeholders.OMITTED_MEDIA.format(kind=block.kind))
    return block
