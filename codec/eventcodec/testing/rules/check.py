"""The rules that both APIs have: roles, blanks, pairing, ids and cache markers."""

from __future__ import annotations

import json
import re
from itertools import pairwise
from typing import Any

from eventcodec.errors import ArgumentError, excerpt
from eventcodec.testing.rules.anthropic import read_anthropic
from eventcodec.testing.rules.conversation import (
    REASONING,
    Conversation,
    Part,
    Rejection,
    Turn,
    expect,
)
from eventcodec.testing.rules.converse import read_converse
from eventcodec.testing.rules.models import Model

_SURROGATE = re.compile("[\ud800-\udfff]")
_CLAUDE_ID = "^[a-zA-Z0-9_-]+$"
_MOST_CACHE_MARKERS = 4


def check_request(body: dict[str, Any], api: str, model: str | None) -> str | None:
    """The message with which the service would reject a request, or `None` if it would not.

    `body` is the parsed HTTP body, so binary values are base64 text. Whether a signature is
    genuine is known only to the service that issued it; `FakeBedrock` checks that as well.
    """
    try:
        accept_request(body, api, model)
    except Rejection as rejection:
        return str(rejection)
    return None


def accept_request(body: dict[str, Any], api: str, model: str | None) -> Conversation:
    """The conversation in a request. Raises `Rejection` for the first rule that it breaks."""
    if api not in ("converse", "anthropic", "invoke"):
        raise ArgumentError(f"api must be 'converse', 'anthropic' or 'invoke', not {excerpt(api)}")
    _check_encoding(expect(body, dict, "body"))
    traits = Model(model)
    is_converse = api == "converse" or (api == "invoke" and traits.family == "nova")
    conversation = (read_converse if is_converse else read_anthropic)(body, traits)
    _check_roles(conversation)
    _check_blanks(conversation)
    _check_ids(conversation)
    _check_pairing(conversation)
    _check_thinking(conversation)
    _check_prefill(conversation)
    _check_cache_markers(conversation)
    return conversation


def _check_encoding(body: dict[str, Any]) -> None:
    try:
        text = json.dumps(body, ensure_ascii=False, allow_nan=False)
    except TypeError as error:
        raise ArgumentError(f"body must be parsed JSON, with binary as base64: {error}") from None
    except (ValueError, RecursionError) as error:
        raise Rejection(f"The request body is not valid JSON: {error}") from None
    if half := _SURROGATE.search(text):
        missing = "low" if half[0] < "\udc00" else "high"
        raise Rejection(f"The request body is not valid JSON: no {missing} surrogate in string")


def _check_roles(conversation: Conversation) -> None:
    turns, model = conversation.turns, conversation.model
    needs_user = conversation.is_converse and model.needs_user_first
    if not turns or (needs_user and turns[0].role == "assistant"):
        raise conversation.rejection(
            converse="A conversation must start with a user message. "
            "Try again with a conversation that starts with a user message.",
            anthropic="messages: at least one message is required",
        )
    for position, turn in enumerate(turns):
        for call in turn.of_kind("call", "server_call"):
            if turn.role != "assistant":
                raise conversation.rejection(
                    converse="User messages cannot contain tool uses. "
                    "Please remove the tool uses and try again.",
                    anthropic=f"{call.path}: `tool_use` blocks can only be in `assistant` messages",
                )
        if turn.role != "system":
            continue
        if model.rejects_system_role:
            raise conversation.model_rejection(
                f"{turn.path}: role 'system' is not supported on this model"
            )
        before, after = turns[position - 1], turns[position + 1 : position + 2]
        follows = position > 0 and (before.role == "user" or _last_kind(before) == "server_result")
        if not follows or (after and after[0].role != "assistant"):
            raise conversation.model_rejection(
                f"{turn.path}: role 'system' must follow a 'user' message or an 'assistant' "
                "message ending in a server tool result, and precede an 'assistant' message or "
                "end the array"
            )


def _check_blanks(conversation: Conversation) -> None:
    for parts in (conversation.system, *[turn.parts for turn in conversation.turns]):
        for position, part in enumerate(parts):
            if part.kind != "text" or part.text.strip():
                continue
            section = part.path.partition(".")[0]
            if not part.text:
                raise conversation.rejection(
                    converse=f"The text field in the ContentBlock object at {part.path} is blank. "
                    "Add text to the text field, and try again.",
                    anthropic=f"{section}: text content blocks must be non-empty",
                )
            if conversation.model.is_claude and not _parts_reasoning(parts, position):
                raise conversation.model_rejection(
                    f"{section}: text content blocks must contain non-whitespace text"
                )


def _parts_reasoning(parts: list[Part], position: int) -> bool:
    """Whether a block lies between two of reasoning, where a space is reported to pass."""
    return 0 < position < len(parts) - 1 and all(
        parts[position + step].kind in REASONING for step in (-1, 1)
    )


def _check_ids(conversation: Conversation) -> None:
    model = conversation.model
    seen: set[str] = set()
    for turn in conversation.turns:
        if conversation.is_converse and not model.is_claude:
            seen.clear()
        for call in turn.of_kind("call", "server_call"):
            if model.is_claude and not re.fullmatch(_CLAUDE_ID, call.token):
                raise conversation.model_rejection(
                    f"{call.path}.tool_use.id: String should match pattern '{_CLAUDE_ID}'"
                )
            is_short = re.fullmatch("[a-zA-Z0-9]{9}", call.token)
            if conversation.is_converse and model.needs_short_ids and not is_short:
                raise conversation.model_rejection(
                    f"Tool call id was {call.token} but must be a-z, A-Z, 0-9, with a length of 9."
                )
            if call.token in seen:
                raise conversation.model_rejection(f"{call.path}: tool_use ids must be unique")
            seen.add(call.token)


def _check_pairing(conversation: Conversation) -> None:
    edge = Turn("", f"messages.{len(conversation.turns)}", [])
    server_calls: set[str] = set()
    for before, turn in pairwise([edge, *conversation.turns, edge]):
        waiting = dict.fromkeys(call.token for call in before.of_kind("call"))
        expected = set(waiting)
        is_leading = turn.role == "user"
        for part in turn.parts:
            if part.kind == "server_call":
                server_calls.add(part.token)
            elif part.kind == "server_result" and part.token not in server_calls:
                raise _stray_result(conversation, turn, part)
            elif part.kind == "result":
                if part.token not in expected:
                    raise _stray_result(conversation, turn, part)
                expected.remove(part.token)
                if is_leading:
                    del waiting[part.token]
            elif part.kind != "cache":
                is_leading = False
        if waiting:
            ids = ", ".join(waiting)
            raise conversation.rejection(
                converse=f"Expected toolResult blocks at {turn.path}.content "
                f"for the following Ids: {ids}",
                anthropic=f"{before.path}: `tool_use` ids were found without `tool_result` blocks "
                f"immediately after: {ids}. Each `tool_use` block must have a corresponding "
                "`tool_result` block in the next message.",
            )


def _stray_result(conversation: Conversation, turn: Turn, result: Part) -> Rejection:
    # Anthropic counts positions after it has merged neighbours.
    place = f"messages.{conversation.turns.index(turn)}.content.{turn.parts.index(result)}"
    return conversation.rejection(
        converse=f"The number of toolResult blocks at {turn.path}.content exceeds the number of "
        "toolUse blocks of previous turn.",
        anthropic=f"{place}: unexpected `tool_use_id` found in `tool_result` blocks: "
        f"{result.token}. Each `tool_result` block must have a corresponding `tool_use` block in "
        "the previous message.",
    )


def _check_thinking(conversation: Conversation) -> None:
    if not conversation.model.is_claude:
        return
    for turn in conversation.turns:
        for part in turn.of_kind("thinking"):
            if not part.token:
                raise conversation.model_rejection(
                    f"{part.path}.thinking.signature: Field required"
                )
    last = conversation.turns[-1]
    if _last_kind(last) in REASONING:
        raise conversation.model_rejection(
            f"{last.path}: The final block in an assistant message cannot be `thinking`."
        )


def _check_prefill(conversation: Conversation) -> None:
    last = conversation.turns[-1]
    if last.role != "assistant" or _last_kind(last) in ("server_call", "server_result"):
        return  # A paused turn is sent again as it is.
    is_compacted = last.parts and last.parts[-1].block.get("type") == "compaction"
    if conversation.model.rejects_prefill and not is_compacted:
        raise conversation.model_rejection(
            "This model does not support assistant message prefill. "
            "The conversation must end with a user message."
        )


def _check_cache_markers(conversation: Conversation) -> None:
    lifetimes = conversation.cache_lifetimes
    if len(lifetimes) > _MOST_CACHE_MARKERS:
        raise conversation.model_rejection(
            f"A maximum of {_MOST_CACHE_MARKERS} blocks with cache_control may be provided. "
            f"Found {len(lifetimes)}."
        )
    if any(lifetime not in ("5m", "1h") for lifetime in lifetimes):
        raise conversation.model_rejection("cache_control.ttl: Input should be '5m' or '1h'")
    if ("5m", "1h") in pairwise(lifetimes):
        raise conversation.model_rejection(
            "a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block"
        )


def _last_kind(turn: Turn) -> str | None:
    return next((part.kind for part in reversed(turn.parts) if part.kind != "cache"), None)
