"""The rules that open every API's list. They choose what goes back, and the rest give it a form."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from eventcodec._repairs import (
    alternation,
    citations,
    media,
    replies,
    server_tools,
    signatures,
    untyped,
)
from eventcodec._repairs.rule import Rule
from eventcodec._repairs.target import Target
from eventcodec._repairs.turn import Turn
from eventcodec.message import Media


def which_replies(target: Target, has_server_calls: bool = False) -> list[Rule]:
    """With `has_server_calls`, the API has a server tool's call and its result as two blocks."""
    return [
        replies.FailedReplies(target),
        replies.ReplyPieces(target),
        untyped.Retyping(target),
        replies.Takeovers(target),
        *([server_tools.OpenServerCalls(target)] if has_server_calls else []),
        alternation.Instructions(target),
        media.ReplyMedia(target),
    ]


def which_blocks(
    target: Target,
    carries_media: Callable[[Media], bool],
    carries_state: Callable[[Any, Turn], bool],
) -> list[Rule]:
    """The functions say whether the API has a place for a medium, and for a block's signature."""
    return [
        untyped.Natives(target),
        server_tools.ServerWork(target),
        media.MediaForms(target, carries_media),
        citations.Citations(target),
        signatures.Issuers(target, carries_state),
    ]
