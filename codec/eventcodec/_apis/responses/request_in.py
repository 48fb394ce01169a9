"""Whole Responses requests, as typed ones. A run of output items is one reply."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from eventcodec._apis.chat.blocks import names_media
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
    is_local_id,
    joined,
    marked_as_refusal,
    take_options,
    tool_named,
)
from eventcodec._apis.responses.items import (
    API,
    CALL_INPUTS,
    is_hosted,
    kind_of,
    read_item,
    read_part,
    take_parts,
)
from eventcodec._tools import Tool
from eventcodec.errors import ProtocolError
from eventcodec.limits import DEFAULT_LIMITS
from eventcodec.message import (
    Block,
    Ending,
    Json,
    Message,
    Native,
    Origin,
    ResultBlock,
    ToolCall,
    ToolResult,
    is_json_object,
)

# A response has no stop reason. Ours is its status, or else the reason that it is incomplete.
ENDINGS: dict[str, Ending] = {
    "completed": "finished",
    "max_output_tokens": "length",
    "max_messages": "length",
    "max_tool_calls": "length",
    "reasoning_deadline_exceeded": "length",
    "steered": "cut",
    "incomplete": "cut",
    "content_filter": "refused",
}
DISOWNED = frozenset({"content_filter"})
OUTPUTS = {kind: f"{kind}_output" for kind in ("function_call", *CALL_INPUTS)}
OUTPUTS["tool_search_call"] = "tool_search_output"
IMPORTED = "imported"
"""Marks a compaction in a request. What precedes it there is what the service chose to keep."""
STORED_CALL = "stored_call"
"""Marks a result whose call the server holds, so that the request need not."""
MESSAGE_NUMBER = "message_number"
"""Keeps apart the messages of one reply where they have no ids. The first needs none."""

_OPTIONS = {"max_output_tokens": "max_tokens", "temperature": "temperature", "top_p": "top_p"}
_USERS_ITEMS = ("mcp_approval_response", "additional_tools", "compaction_trigger")


def is_request(body: dict[str, Any]) -> bool:
    """Whether a body has what only this API's have."""
    return "messages" not in body and isinstance(body.get("input"), list | str)


def read_request(body: dict[str, Any]) -> RequestParts:
    options = take_options(body, _OPTIONS)
    tools = [_read_tool(each) for each in take_optional(body, "tools", list) or ()]
    if tools or not body.get("prompt"):  # A stored prompt defines tools that are not listed.
        options["tools"] = tools
    match body.get("tool_choice"):
        case {"type": "function", "name": name}:
            choice: object = tool_named(name, tools)
        case word:
            choice = word if word in ("auto", "required", "none") else None
    if choice and tools:
        options["tool_choice"] = choice
        del body["tool_choice"]
    if type(body.get("input")) is str:
        body["input"] = [{"role": "user", "content": body["input"]}]
    system = take_optional(body, "instructions", str)
    items = take(body, "input", list)
    if is_local_id(body.get("previous_response_id")):
        raise ProtocolError("no service has stored the previous response; send the whole input")
    continues = bool(body.get("previous_response_id") or body.get("conversation"))
    _mark_stored_calls([item for item in items if type(item) is dict], continues)
    return RequestParts(items, system, take_optional(body, "model", str), options)


def _mark_stored_calls(items: list[dict[str, Any]], continues: bool) -> None:
    """A call may be in the response or conversation that a request continues, or be referred to."""
    calls = set()
    for item in items:
        call_id = if_kind(item.get("call_id"), str)
        match item:
            case {"type": kind} if kind in OUTPUTS.values():
                if continues and call_id not in calls and not is_hosted(item):
                    item[STORED_CALL] = True
            case {"call_id": _}:
                calls.add(call_id)
            case {"id": _, **rest} if not rest or rest.get("type") == "item_reference":
                continues = True


def _read_tool(value: object) -> Tool | Native:
    tool = as_object(value, "a tool")
    members = without_nulls(without(tool, ("type", "parameters")))
    # Here a missing `strict` acts as true wherever the schema allows, so that is kept as `None`.
    if members.setdefault("strict", None) is False:
        del members["strict"]
    typed = as_tool(API, members, tool.get("parameters") or {})
    return typed if typed and tool.get("type") == "function" else Native(API, tool)


def hides_reference(block: Block) -> bool:
    """A file may stand beside a text. A tool search's result defines tools, hosted ones too."""
    fields = block.extra[API]
    match block:
        case ToolResult(content=[Json(tools)]) if fields.get("type") == "tool_search_output":
            return not all(map(_is_function, if_kind(tools, list) or ()))
    return names_media(fields)


def _is_function(tool: object) -> bool:
    match tool:
        case {"type": "namespace", "tools": list(tools)}:
            return all(map(_is_function, tools))
        case {"type": "function" | "custom"}:
            return True
    return False


is_refusal = marked_as_refusal(API)
read_ending = by_stop_reason(ENDINGS, is_refusal)


def read_messages(items: Iterable[dict[str, Any]], origin: Origin) -> list[Message]:
    return joined(
        _read_items(items, origin),
        lambda last, item: last.role == item.role == "assistant" or are_results(last, item),
    )


def _read_items(items: Iterable[dict[str, Any]], origin: Origin) -> Iterator[Message]:
    hosted_calls = set()
    neighbours = 0  # The assistant messages directly before an item.
    for item in items:
        kind, role = kind_of(item), item.get("role")
        call_id = if_kind(item.get("call_id"), str)
        is_said = kind == "message" and role == "assistant"
        if is_said and neighbours and not item.get("id"):
            item[MESSAGE_NUMBER] = neighbours
        neighbours = neighbours + 1 if is_said else 0
        if kind in CALL_INPUTS and is_hosted(item):
            hosted_calls.add(call_id)
        if kind in OUTPUTS.values() and call_id not in hosted_calls and not is_hosted(item):
            yield Message("user", (_read_result(kind, item),))
        elif kind in _USERS_ITEMS:
            yield Message("user", read_item(item))
        elif kind != "message" or role == "assistant":
            yield Message("assistant", [_as_stored(block) for block in read_item(item)], origin)
        elif role in ("user", "system", "developer"):
            blocks = read_item(item)
            extra = leftovers(API, {"role": role} if role == "developer" else {})
            yield Message("user" if role == "user" else "system", blocks, extra=extra)
        else:
            raise wrong_member("role", "user, assistant, system or developer", role)


def _as_stored(block: Block) -> Block:
    if type(block) is ToolCall:
        return replace(block, runnable=is_json_object(block.arguments, DEFAULT_LIMITS.max_depth))
    if type(block) is Native and block.data.get("type") == "compaction":
        return replace(block, extra={API: {IMPORTED: True}})
    return block


def _read_result(kind: str, item: dict[str, Any]) -> ToolResult:
    call_id = take_optional(item, "call_id", str) or take(item, "id", str)
    member = "tools" if kind == "tool_search_output" else "output"
    content: list[ResultBlock]
    if kind in ("shell_call_output", "tool_search_output"):
        content = [Json(item.pop(member, None))]
    elif kind == "computer_call_output":
        content = [read_part({**take(item, member, dict), "type": "input_image"}, {})]
    else:
        content = [read_part(part, {}) for part in take_parts(item, member)]
    is_error = item.get("status") == "failed"
    members = without_blanks(without(item, ("type", "status", "execution")))
    if kind != "function_call_output":
        members["type"] = kind
    return ToolResult(call_id, tuple(content), is_error, leftovers(API, members))
