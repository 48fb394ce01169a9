"""Whole Chat requests and messages, as typed ones. A delta is spelled as a message is.

Each function takes apart the private copy that it is given. What is left becomes `extra`.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Final

from msgspec.structs import replace

from eventcodec._apis.chat.blocks import (
    API,
    names_media,
    read_call,
    take_content,
    take_reasoning,
    take_signature,
    with_citations,
)
from eventcodec._apis.gemini.request_in import ENDINGS as GEMINI_ENDINGS
from eventcodec._apis.members import (
    as_object,
    if_kind,
    leftovers,
    take,
    take_optional,
    without,
    without_blanks,
    without_nulls,
    wrong_member,
)
from eventcodec._apis.request_in import (
    RequestParts,
    are_results,
    as_tool,
    by_stop_reason,
    contents_of,
    joined,
    made_up_id,
    marked_as_refusal,
    take_options,
    tool_named,
)
from eventcodec._servers import home_server
from eventcodec._tools import Tool
from eventcodec.message import (
    Block,
    Ending,
    Message,
    Native,
    Origin,
    ResultBlock,
    Role,
    Text,
    ToolResult,
)

ENDINGS: dict[str, Ending] = {
    "stop": "finished",
    "tool_calls": "tool_calls",
    "function_call": "tool_calls",
    "length": "length",
    "content_filter": "refused",
    # The words of compatible servers, and of the APIs behind gateways.
    **dict.fromkeys(("eos", "eos_token", "end_turn", "stop_sequence"), "finished"),
    **dict.fromkeys(("model_length", "max_tokens", "max_output_tokens"), "length"),
    "model_context_window_exceeded": "length",
    "tool_use": "tool_calls",
    "abort": "cut",
    **dict.fromkeys(("sensitive", "refusal"), "refused"),
    **{reason: ending for reason, ending in GEMINI_ENDINGS.items() if ending != "failed"},
}
FAILURES = (
    *("error", "network_error", "insufficient_system_resource"),
    *(reason for reason, ending in GEMINI_ENDINGS.items() if ending == "failed"),
)
"""The reasons that are raised as errors, and so end no message."""
DISOWNED = frozenset({"content_filter", "sensitive"})
ROLES: Final[dict[str, Role]] = {
    "user": "user",
    "assistant": "assistant",
    "system": "system",
    "developer": "system",
    "tool": "user",
    "function": "user",
}
_OPTIONS = {
    "max_tokens": "max_tokens",
    "max_completion_tokens": "max_tokens",
    "temperature": "temperature",
    "top_p": "top_p",
    "stop": "stop",
}
_OWN_FIELDS = ("max_completion_tokens", "response_format", "stream_options", "reasoning_effort")
_OWN_PARTS = ("function", "image_url", "input_audio", "file")
_FOREIGN_PARTS = (None, "tool_use", "tool_result", "image", "document", "redacted_thinking")


def is_request(body: dict[str, Any]) -> bool:
    """Whether a body has what only this API's have."""
    messages = if_kind(body.get("messages"), list)
    if messages is None:
        return False
    for part in (*messages, *(if_kind(body.get("tools"), list) or ()), *contents_of(body)):
        match part:
            case {"role": "tool" | "developer"} | {"role": _, "tool_calls": [{"function": _}, *_]}:
                return True
            case {"type": kind} if kind in _OWN_PARTS:
                return True
    is_openais = home_server(if_kind(body.get("model"), str)) == "openai" and may_be_request(body)
    return is_openais or not body.keys().isdisjoint(_OWN_FIELDS)


def may_be_request(body: dict[str, Any]) -> bool:
    """A body of plain text suits Anthropic's API too."""
    parts = [each for each in contents_of(body) if type(each) is dict]
    tools = [each for each in if_kind(body.get("tools"), list) or () if type(each) is dict]
    is_foreign = any(each.get("type") in _FOREIGN_PARTS for each in (*parts, *tools))
    return "messages" in body and "system" not in body and not is_foreign


def read_request(body: dict[str, Any]) -> RequestParts:
    for name in [name for name in _OPTIONS if body.get(name, 0) is None]:
        del body[name]
    options = take_options(body, _OPTIONS)
    tools = options["tools"] = [
        _read_tool(each) for each in take_optional(body, "tools", list) or ()
    ]
    match body.get("tool_choice"):
        case {"type": "function", "function": {"name": name}}:
            choice: object = tool_named(name, tools)
        case "any":  # Mistral's word.
            choice = "required"
        case word:
            choice = word if word in ("auto", "required", "none") else None
    if choice and tools:
        options["tool_choice"] = choice
        del body["tool_choice"]
    if body.get("functions"):  # The older spelling defines tools that are not listed.
        del options["tools"]
    messages, model = take(body, "messages", list), take_optional(body, "model", str)
    return RequestParts(messages, None, model, options)


def _read_tool(value: object) -> Tool | Native:
    spelled = as_object(value, "a tool")
    match spelled:
        case {"type": "function", "function": dict(function), **rest} if not rest:
            members = without_nulls(without(function, ("parameters",)))
            if tool := as_tool(API, members, function.get("parameters") or {}):
                return tool
    return Native(API, spelled)


def hides_reference(block: Block) -> bool:
    return names_media(block.extra[API])


is_refusal = marked_as_refusal(API)
read_ending = by_stop_reason(ENDINGS, is_refusal)


def read_messages(messages: Iterable[dict[str, Any]], origin: Origin) -> list[Message]:
    return joined((read_message(each, origin) for each in messages), are_results)


def read_message(message: dict[str, Any], origin: Origin | None) -> Message:
    role = message.pop("role", None)
    if type(role) is not str or role not in ROLES:
        raise wrong_member("role", f"one of {', '.join(ROLES)}", role)
    if role in ("tool", "function"):
        return Message("user", (_read_result(message, is_legacy=role == "function"),))
    if role == "developer":
        message["role"] = role
    blocks = _take_reply(message) if role == "assistant" else take_content(message)
    extra = leftovers(API, without_blanks(message))
    return Message(ROLES[role], tuple(blocks), origin if role == "assistant" else None, extra=extra)


def _take_reply(message: dict[str, Any]) -> list[Block]:
    message.pop("parsed", None)  # The SDK's helpers add it.
    blocks = take_reasoning(message)
    blocks += [each for each in take_content(message) if each != Text("")]
    blocks = with_citations(blocks, take_optional(message, "annotations", list) or [])
    if signature := take_signature(message):
        last = blocks.pop() if blocks and type(blocks[-1]) is Text else Text("")
        blocks.append(replace(last, signature=signature))
    blocks += map(read_call, take_optional(message, "tool_calls", list) or ())
    legacy = take_optional(message, "function_call", dict)
    if legacy and legacy.get("name"):
        blocks.append(read_call({"id": made_up_id(legacy["name"]), "function": legacy}))
    return blocks


def _read_result(message: dict[str, Any], is_legacy: bool) -> ToolResult:
    if is_legacy:
        call_id = made_up_id(take(message, "name", str))
    else:
        call_id = take(message, "tool_call_id", str)
    blocks = take_content(message)
    content = [block for block in blocks if isinstance(block, ResultBlock)]
    if len(content) < len(blocks):
        raise wrong_member("a tool's content", "text or media", "thinking")
    return ToolResult(call_id, content, False, leftovers(API, without_blanks(message)))
