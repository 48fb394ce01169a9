"""What the APIs share in reading a whole request."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from eventcodec._apis.members import if_kind, leftovers
from eventcodec._tools import Tool, names_of
from eventcodec.message import Block, Ending, Message, Origin, Text, ToolResult

MADE_UP = "call_local_"
"""How the ids begin that no service issued."""
_LOCAL_ID = re.compile(r"[a-z]+_local_[0-9a-f]{24}")


class RequestParts(NamedTuple):
    """What an API has taken out of a body. All that is left there has no common form."""

    messages: list[Any]
    system: object
    model: str | None
    options: dict[str, Any]
    """For `replay`, its system prompt apart."""


def take_options(fields: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    """Remove the members that `names` maps to options of `replay`, and give those that are set."""
    taken = {option: fields.pop(name) for name, option in names.items() if name in fields}
    return {option: value for option, value in taken.items() if value not in (None, [])}


def as_tool(api: str, members: dict[str, Any], schema: object) -> Tool | None:
    """The function that `members` and its schema define, or `None` if they define another tool."""
    name, description = members.get("name"), members.get("description") or ""
    if type(schema) is not dict or schema.get("type", "object") != "object":
        return None
    if not (name and type(name) is str and type(description) is str):
        return None
    rest = {key: value for key, value in members.items() if key not in ("name", "description")}
    return Tool(name, description, schema, leftovers(api, rest))


def tool_named(name: object, tools: list[Any]) -> Tool | None:
    """The choice of a tool. One that has no common form is chosen by its name alone."""
    for tool in tools:
        if type(name) is str and name in names_of(tool):
            return tool if type(tool) is Tool else Tool(name)
    return None


def contents_of(body: dict[str, Any]) -> Iterator[object]:
    """The content of each message, as a string or a block at a time, for telling APIs apart."""
    messages = [each for each in if_kind(body.get("messages"), list) or () if type(each) is dict]
    for content in (body.get("system"), *[message.get("content") for message in messages]):
        if content is not None:
            yield from content if type(content) is list else (content,)


def one_by_one(
    read_message: Callable[[dict[str, Any], Origin], Message],
) -> Callable[[Iterable[dict[str, Any]], Origin], Iterable[Message]]:
    """For an API whose every message is one of ours."""
    return lambda messages, origin: [read_message(each, origin) for each in messages]


def marked_as_refusal(api: str) -> Callable[[Block], bool]:
    """For an API that sends a refusal as a kind of text."""
    return lambda block: type(block) is Text and "refusal" in block.extra.get(api, ())


def by_stop_reason(
    endings: dict[str, Ending], is_refusal: Callable[[Block], bool]
) -> Callable[[Message], Ending | None]:
    """Reads how a reply ended. One that holds a refusal may have the usual stop reason."""

    def read_ending(message: Message) -> Ending | None:
        ending = endings.get(message.stop_reason or "")
        is_refused = ending == "finished" and any(map(is_refusal, message.content))
        return "refused" if is_refused else ending

    return read_ending


def joined(
    messages: Iterable[Message], belongs: Callable[[Message, Message], bool]
) -> list[Message]:
    """For an API that spells one turn as several. `belongs` compares a piece with the last."""
    runs: list[list[Message]] = []
    for message in messages:
        if runs and belongs(runs[-1][-1], message):
            runs[-1].append(message)
        else:
            runs.append([message])
    return [
        replace(run[0], content=tuple([block for piece in run for block in piece.content]))
        if len(run) > 1
        else run[0]
        for run in runs
    ]


def made_up_id(*identity: object) -> str:
    """An id for a call that has none. It is repeatable, and legal for nearly every service."""
    from hashlib import sha256  # Slow to import.

    return MADE_UP + sha256(ascii(identity).encode()).hexdigest()[:20]


def local_id(prefix: str) -> str:
    """An id that a client needs and no service issued. `unsealed` removes it when it comes back."""
    return f"{prefix}_local_{os.urandom(12).hex()}"


def is_local_id(id: object) -> bool:
    return type(id) is str and _LOCAL_ID.fullmatch(id) is not None


def are_results(*messages: Message) -> bool:
    return all(each.content and type(each.content[-1]) is ToolResult for each in messages)
