"""What the APIs share in reading a whole request."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from eventcodec._apis.members import if_kind, leftovers
from eventcodec._tools import Tool, name_of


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
    is_object = type(schema) is dict and schema.get("type", "object") == "object"
    if not (is_object and if_kind(name, str) and type(description) is str):
        return None
    rest = {key: value for key, value in members.items() if key not in ("name", "description")}
    return Tool(name, description, schema, leftovers(api, rest))  # type: ignore[arg-type]


def tool_named(name: object, tools: list[Any]) -> Tool | None:
    """The choice of a tool. One that has no common form is chosen by its name alone."""
    for tool in tools:
        if type(name) is str and name_of(tool) == name:
            return tool if type(tool) is Tool else Tool(name)
    return None


def contents_of(body: dict[str, Any]) -> Iterator[object]:
    """The content of each message, as a string or a block at a time, for telling APIs apart."""
    messages = [each for each in if_kind(body.get("messages"), list) or () if type(each) is dict]
    for content in (body.get("system"), *[message.get("content") for message in messages]):
        if content is not None:
            yield from content if type(content) is list else (content,)


def unsupported_request(body: dict[str, Any]) -> str | None:
    """The API that a body is for, if it is one that we cannot read."""
    if "contents" in body:
        return "Gemini"
    if "input" in body and "messages" not in body:
        return "OpenAI's Responses"
    parts = [
        *(if_kind(body.get("messages"), list) or ()),
        *(if_kind(body.get("tools"), list) or ()),
    ]
    for part in (body, *parts, *contents_of(body)):
        match part:
            case (
                {"role": "tool" | "developer"}
                | {"role": _, "tool_calls": [{"function": _}, *_]}
                | {"type": "function" | "image_url"}
                | {"max_completion_tokens": _}
                | {"response_format": _}
            ):
                return "OpenAI's Chat Completions"
    return None
