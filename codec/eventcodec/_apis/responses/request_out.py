"""A request as Responses spells it: a flat list of items."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import accumulate, groupby
from typing import Any

from eventcodec._apis.chat.request_out import address_of, free_text_of, write_file, write_function
from eventcodec._apis.members import if_kind, without, without_nulls
from eventcodec._apis.request_format import (
    JsonObject,
    RequestFormat,
    Written,
    beside_messages,
    body_with_messages,
    copy,
    those_set,
    with_messages,
    with_model,
)
from eventcodec._apis.responses import rules
from eventcodec._apis.responses.items import API, BETWEEN_PARTS, CALL_INPUTS, REASONING_PARTS
from eventcodec._apis.responses.request_in import IMPORTED, MESSAGE_NUMBER, STORED_CALL
from eventcodec._jsontext import write_json
from eventcodec._repairs import placeholders
from eventcodec._repairs.media import described, source_of
from eventcodec._repairs.turn import members_of
from eventcodec._tools import Settings, Tool
from eventcodec.errors import ReplayError
from eventcodec.limits import DEPTH_CEILING
from eventcodec.message import (
    Fields,
    Json,
    Media,
    Native,
    Origin,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
    parse_arguments,
)

_ITEM_FIELDS = ("id", "phase")  # Of a reply's text, those that belong to its message.
_FAILURES = (placeholders.FAILED, placeholders.UNKNOWN_OUTCOME)
# A computer's output must be a picture, so a result that has none gets one blank pixel.
_NO_SCREEN = (
    "data:image/png;base64,"
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="
)


class ResponsesRequests(RequestFormat):
    name = API
    implied_fields = frozenset(
        {
            *_ITEM_FIELDS,
            *REASONING_PARTS,
            "type",
            "refusal",
            "format",
            IMPORTED,
            MESSAGE_NUMBER,
            STORED_CALL,
        }
    )
    implied_message_fields = frozenset({"role"})

    facts = staticmethod(rules.facts_of)
    describe = staticmethod(rules.describe)
    rules_for = staticmethod(rules.rules_for)
    echo = staticmethod(rules.echo)

    def relays_state(self, model: Origin) -> bool:
        return False  # A router puts an envelope of its own in `encrypted_content`.

    def body(self, request: Written, fields: JsonObject) -> bytes:
        return body_with_messages(
            request, those_set(model=request.model) | _beside(request, fields)
        )

    def params(self, request: Written, fields: JsonObject) -> JsonObject:
        return with_messages(request, with_model("model", request.model, _beside(request, fields)))

    def write_settings(
        self, settings: Settings, tools: list[Tool | Native], model: Origin
    ) -> JsonObject:
        choice: Any = settings.tool_choice
        return those_set(
            max_output_tokens=settings.max_tokens,
            temperature=settings.temperature,
            top_p=settings.top_p,
            tools=self.write_tools(tools),
            tool_choice={"type": "function", "name": choice.name}
            if type(choice) is Tool
            else choice,
        )

    def write_tool(self, tool: Tool) -> JsonObject:
        # Left out, `strict` acts as true, which makes every optional argument required.
        function = {"type": "function", **write_function(tool), "strict": False}
        return without_nulls(function | self.fields_of(tool))

    def write_turn(self, role: str, blocks: Iterable[Any], members: Fields | None) -> list[Any]:
        items: list[JsonObject] = []
        for message, run in groupby(blocks, _message_of):
            if message is None:
                items += map(self.write_item, run)
            elif role == "assistant":
                items.append(self.write_reply(list(run)))
            else:
                content = _content([self.write_block(block) for block in run])
                items.append({"role": role, "content": content, **copy(members or {})})
        return items or [{"role": role, "content": ""}]

    def write_reply(self, blocks: list[Any]) -> JsonObject:
        """The parts of one message in a reply."""
        own = self.fields_of(blocks[0])
        fields = {name: own[name] for name in _ITEM_FIELDS if name in own}
        parts = [self._write_output(block) for block in blocks]
        message = {"type": "message", "role": "assistant", "content": parts, **fields}
        if "id" in fields:
            return message | {"status": "completed"}
        if all(
            map(_is_plain_output, parts)
        ):  # Without an id, the SDK's types allow only this form.
            return {"role": "assistant", "content": "".join([p["text"] for p in parts]), **fields}
        return message

    def _write_output(self, block: Any) -> JsonObject:
        if type(block) is not Text:
            part = self.write_block(block)
            return part | {"type": "output_text"} if part["type"] == "input_text" else part
        members = without(self.fields_of(block), (*_ITEM_FIELDS, MESSAGE_NUMBER))
        if members.pop("refusal", None):
            return {"type": "refusal", "refusal": block.text}
        annotations = [copy(each.extra[API]) for each in block.citations]
        typed = {"type": "output_text", "text": block.text, "annotations": annotations}
        return _filled(typed, members)

    def write_item(self, block: Any) -> JsonObject:
        """A block that is an item by itself."""
        kind = type(block)
        if kind is Native:
            return dict(copy(block.data))
        if kind is ToolCall:
            return _write_call(block, self.fields_of(block))
        if kind is ToolResult:
            return self._write_result(block)
        if kind is Reasoning:
            return _write_reasoning(block, self.fields_of(block))
        raise ReplayError(f"the {API} API has no form for redacted reasoning")

    def _write_result(self, result: ToolResult) -> JsonObject:
        members = without(self.fields_of(result), (STORED_CALL,))
        written = {"type": "function_call_output", "call_id": result.call_id, **members}
        kind = written["type"]
        parts = [self.write_block(block) for block in result.content]
        text = "\n".join([part["text"] for part in parts if part["type"] == "input_text"])
        has_failed = result.is_error or text.startswith(_FAILURES)
        values = [copy(block.value) for block in result.content if type(block) is Json]
        listed = if_kind(values[0], list) if len(values) == len(parts) == 1 else None
        if kind == "shell_call_output":
            outcome = {"type": "exit", "exit_code": int(has_failed)}
            return written | {
                "output": listed or [{"stdout": text, "stderr": "", "outcome": outcome}]
            }
        if kind == "apply_patch_call_output":
            return written | {"status": "failed" if has_failed else "completed", "output": text}
        if kind == "tool_search_output":
            return written | {"execution": "client", "tools": listed or []}
        if kind == "computer_call_output":
            images = [part for part in parts if part["type"] == "input_image"]
            screen = images[-1] if images else {"image_url": _NO_SCREEN}
            screen.pop("detail", None)
            return written | {"output": screen | {"type": "computer_screenshot"}}
        is_text = kind == "local_shell_call_output" or all(map(_is_plain_text, parts))
        return written | {"output": text if is_text else parts}

    def write_block(self, block: Any) -> JsonObject:
        """A part of a user's message, a system prompt or a result."""
        kind = type(block)
        if kind is Text:
            return _filled({"type": "input_text", "text": block.text}, self.fields_of(block))
        if kind is Json:
            return {"type": "input_text", "text": write_json(block.value)}
        if kind is Media:
            return _write_media(block) | self.fields_of(block)
        return dict(copy(block.data.get("part", block.data)))


def _beside(request: Written, fields: JsonObject) -> JsonObject:
    instructions = "\n\n".join([part.get("text", "") for part in request.system])
    return beside_messages(request, fields, {"instructions": instructions})


def _filled(typed: JsonObject, members: JsonObject) -> JsonObject:
    """A part has its item's untyped members too, and their names may be those of its own."""
    return typed | members | typed


def _message_of(block: Any) -> tuple[object, ...] | None:
    """What a block has in common with the other parts of its message, if it is such a part."""
    kind = type(block)
    if kind is Text:
        members = members_of(block, API)
        return members.get("id"), members.get("phase"), members.get(MESSAGE_NUMBER)
    is_part = kind is Json or kind is Media or (kind is Native and "part" in block.data)
    return (None, None, None) if is_part else None


def _is_plain_text(part: JsonObject) -> bool:
    return part["type"] == "input_text" and len(part) == 2


def _is_plain_output(part: JsonObject) -> bool:
    return part == {"type": "output_text", "text": part.get("text"), "annotations": []}


def _content(parts: list[JsonObject]) -> Any:
    return parts[0]["text"] if len(parts) == 1 and _is_plain_text(parts[0]) else parts


def _write_reasoning(reasoning: Reasoning, members: JsonObject) -> JsonObject:
    text = reasoning.text
    lengths = {name: if_kind(members.pop(name, None), list) or [] for name in REASONING_PARTS}
    sizes = [
        size + len(BETWEEN_PARTS) for each in lengths.values() for size in each if type(size) is int
    ]
    if sum(sizes) != len(text) + len(BETWEEN_PARTS):  # It is one part, or it has been edited.
        sizes = [len(text) + len(BETWEEN_PARTS)]
        lengths = {"content" if lengths["content"] else "summary": sizes if text else []}
    texts = (
        text[end - size : end - len(BETWEEN_PARTS)]
        for size, end in zip(sizes, accumulate(sizes), strict=True)
    )
    parts = {
        name: [{"type": REASONING_PARTS[name], "text": next(texts, "")} for _ in each]
        for name, each in lengths.items()
        if each
    }
    signature = those_set(encrypted_content=reasoning.signature)
    return {"type": "reasoning", "summary": [], **members, **parts, **signature}


def _write_call(call: ToolCall, members: JsonObject) -> JsonObject:
    kind = members.pop("type", None)
    written = {"type": kind, **members, "call_id": call.id}
    if kind == "custom_tool_call":
        text = free_text_of(call)
        return written | {"name": call.name, "input": call.arguments if text is None else text}
    if type(kind) is not str or kind not in CALL_INPUTS:
        arguments = call.arguments or "{}"
        return written | {"type": "function_call", "name": call.name, "arguments": arguments}
    value, member = parse_arguments(call.arguments, DEPTH_CEILING), CALL_INPUTS[kind]
    return written | {"status": "completed"} | ({member: value} if member else value)


def _write_media(media: Media) -> JsonObject:
    if not rules.carries_media(media):
        raise ReplayError(f"the {API} API has no form for {described(media)}")
    source = source_of(media)
    if media.kind == "image":
        name = "file_id" if source == "file" else "image_url"
        return {"type": "input_image", name: address_of(media), "detail": "auto"}
    file = {"file_url": media.reference} if source == "url" else write_file(media)
    return {"type": "input_file", **file}


FORMAT = ResponsesRequests()
