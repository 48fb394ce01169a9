"""Whole Gemini requests and contents, as typed ones, in the wire's spelling or the SDK's."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from eventcodec._apis.gemini.parts import API, in_wire_spelling, read_part
from eventcodec._apis.members import (
    as_object,
    if_kind,
    leftovers,
    take_optional,
    without,
    wrong_member,
)
from eventcodec._apis.request_in import RequestParts, as_tool, made_up_id, take_options, tool_named
from eventcodec._tools import Tool
from eventcodec.message import (
    Block,
    Ending,
    Message,
    Native,
    Origin,
    Role,
    Text,
    ToolCall,
    ToolResult,
)

DISOWNED = frozenset(
    {
        *("SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII"),
        *("MODEL_ARMOR", "ESCALATION", "PUP_LIMITED_DISABLED"),
        *("IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION"),
    }
)
_FAILED = (
    *("MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL", "OTHER"),
    *("TOO_MANY_TOOL_CALLS", "MISSING_THOUGHT_SIGNATURE", "NO_IMAGE", "IMAGE_OTHER"),
)
ENDINGS: dict[str, Ending] = {
    "STOP": "finished",
    "MAX_TOKENS": "length",
    "CONTINUATION": "paused",
    **dict.fromkeys(sorted(DISOWNED), "refused"),
    **dict.fromkeys(_FAILED, "failed"),
}
MODES = {"auto": "AUTO", "required": "ANY", "none": "NONE"}
BESIDE_GENERATION = (
    *("systemInstruction", "tools", "toolConfig", "safetySettings", "cachedContent", "labels"),
    *("modelArmorConfig", "serviceTier", "store"),
)
"""The members of the SDK's `config` that a body has beside its `generationConfig`."""

_OPTIONS = {
    "maxOutputTokens": "max_tokens",
    "temperature": "temperature",
    "topP": "top_p",
    "stopSequences": "stop",
}
_ROLES: dict[object, Role] = {"model": "assistant", "system": "system"}
_ROLES |= dict.fromkeys(("user", "function", "tool", None, ""), "user")


def is_request(body: dict[str, Any]) -> bool:
    """Whether a body has what only this API's have."""
    return "contents" in body


def read_request(body: dict[str, Any]) -> RequestParts:
    spelled = in_wire_spelling(body)
    body.clear()
    body.update(spelled)
    config = take_optional(body, "config", dict) or {}  # These are the SDK's arguments.
    body.update({name: config.pop(name) for name in BESIDE_GENERATION if name in config})
    generation = take_optional(body, "generationConfig", dict) or {}
    generation |= without(config, ("httpOptions", "automaticFunctionCalling"))
    options = take_options(generation, _OPTIONS)
    if generation:
        body["generationConfig"] = generation
    tools = [tool for group in _listed(body.pop("tools", [])) for tool in _read_tools(group)]
    if tools or not body.get("cachedContent"):  # That may define tools which are not listed.
        options["tools"] = tools
    if choice := _take_choice(body, tools):
        options["tool_choice"] = choice
    contents = _listed(body.pop("contents", None))
    if contents and not any(type(each) is dict and "parts" in each for each in contents):
        contents = [{"parts": contents}]  # The SDK takes a user's parts alone.
    system = body.pop("systemInstruction", None)
    return RequestParts(contents, system, take_optional(body, "model", str), options)


def _listed(value: object) -> list[Any]:
    """A list of one may be given as that one."""
    if type(value) not in (list, dict, str):
        raise wrong_member("contents, parts or tools", "a list", value)
    return value if type(value) is list else [value]


def _read_tools(value: object) -> Iterator[Tool | Native]:
    group = as_object(value, "a tool")
    for each in _listed(group.pop("functionDeclarations", [])):
        members = dict(as_object(each, "a function declaration"))
        schema = members.pop("parametersJsonSchema", None) or _as_json_schema(
            members.pop("parameters", {})
        )
        yield as_tool(API, members, schema) or Native(API, {"functionDeclarations": [each]})
    if group:
        yield Native(API, group)


def _as_json_schema(schema: Any) -> Any:
    """`parameters` is OpenAPI's dialect, with its types in capitals."""
    if type(schema) is list:
        return [_as_json_schema(each) for each in schema]
    if type(schema) is not dict:
        return schema
    # The SDK's dumps have every member, and only `properties` has the application's names.
    converted = {
        in_wire_spelling({name: 0}).popitem()[0]: v for name, v in schema.items() if v is not None
    }
    for name in converted.keys() & {"items", "anyOf"}:
        converted[name] = _as_json_schema(converted[name])
    if properties := if_kind(converted.get("properties"), dict):
        converted["properties"] = {name: _as_json_schema(v) for name, v in properties.items()}
    if kind := if_kind(converted.get("type"), str):
        converted["type"] = (
            [kind.lower(), "null"] if converted.pop("nullable", None) else kind.lower()
        )
    return converted


def _take_choice(body: dict[str, Any], tools: list[Tool | Native]) -> object:
    config = if_kind(body.get("toolConfig"), dict) or {}
    choice: object = None
    match config.get("functionCallingConfig"):
        case {"mode": "ANY", "allowedFunctionNames": [name], **rest}:
            choice = tool_named(name, tools)
        case {"mode": mode, **rest} if "allowedFunctionNames" not in rest:
            choice = next((word for word in MODES if MODES[word] == mode), None)
    if choice is None or not tools:
        return None
    config["functionCallingConfig"] = rest
    if not rest:
        del config["functionCallingConfig"]
    if not config:
        del body["toolConfig"]
    return choice


def hides_reference(block: Block) -> bool:
    """A part has no type, so a file may stand beside its text, at any depth."""
    return "'fileUri':" in repr(block.extra[API])


def read_ending(message: Message) -> Ending | None:
    return ENDINGS.get(message.stop_reason or "")


def read_messages(contents: Iterable[dict[str, Any]], origin: Origin) -> list[Message]:
    """The SDK's chats keep a content for each chunk of a reply, so a run of them is one."""
    turns: list[tuple[Role, list[Block], dict[str, Any]]] = []
    unanswered: dict[object, deque[str]] = {}  # The ids of the last reply's calls, by name.
    replies = 0
    for fields in contents:
        content = in_wire_spelling(fields)
        role = _take_role(content)
        if role != "assistant" or not turns or turns[-1][0] != role:
            turns.append((role, [], content))
            if role == "assistant":
                unanswered, replies = {}, replies + 1
        blocks = turns[-1][1]
        for part in _take_parts(content):
            block = Text(part) if type(part) is str else read_part(part)
            blocks.append(_identified(block, (replies, len(blocks)), unanswered))
    return [
        Message(role, blocks, origin if role == "assistant" else None, extra=leftovers(API, rest))
        for role, blocks, rest in turns
    ]


def _take_role(content: dict[str, Any]) -> Role:
    role = content.pop("role", None)
    if not isinstance(role, str | None) or role not in _ROLES:
        raise wrong_member("role", "user or model", role)
    if "content" in content and role != "system":
        raise wrong_member("parts", "a list", None)
    return _ROLES[role]


def _take_parts(content: dict[str, Any]) -> list[Any]:
    prompt = content.pop("content", content)  # A system prompt is a content, or parts, or text.
    if type(prompt) is dict and (prompt is content or "parts" in prompt):
        return _listed(prompt.pop("parts", []))
    return _listed(prompt)


def _identified(block: Block, place: object, unanswered: dict[object, deque[str]]) -> Block:
    """Without ids, a result answers the first call of its name that has none yet."""
    if type(block) is ToolCall:
        block = block if block.id else replace(block, id=made_up_id(place, block.name))
        unanswered.setdefault(block.name, deque()).append(block.id)
    elif type(block) is ToolResult:
        name = block.extra.get(API, {}).get("name")
        ids = unanswered.get(name)
        first = ids.popleft() if ids else made_up_id(place, name, "stray")
        block = block if block.call_id else replace(block, call_id=first)
    return block
