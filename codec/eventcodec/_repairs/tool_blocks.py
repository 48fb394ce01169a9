"""Single tool calls and results, in a form that the target takes."""

from __future__ import annotations

import json
import math
import re
from base64 import b64encode
from typing import Any

from msgspec.structs import replace

from eventcodec._jsontext import write_json
from eventcodec._repairs import placeholders
from eventcodec._repairs.rule import BlockRule, TurnRule
from eventcodec._repairs.surrogates import well_formed
from eventcodec._repairs.target import Target
from eventcodec._repairs.turn import (
    CALL,
    GAP,
    JSON,
    RESULT,
    SERVER,
    Place,
    Turn,
    is_blank,
    is_empty,
)
from eventcodec._repairs.untyped import own_fields
from eventcodec.errors import ReplayError, ToolInputError, excerpt
from eventcodec.limits import DEPTH_CEILING
from eventcodec.message import (
    Block,
    Json,
    Media,
    Native,
    Text,
    ToolCall,
    ToolResult,
    parse_arguments,
)

_find_illegal = re.compile(r"[^A-Za-z0-9_-]").search
_replace_illegal = re.compile(r"[^A-Za-z0-9_-]").sub
_LONGEST_INT = 14_000  # Bits. Python writes no more than 4,300 digits by default.

SIGNED_ID = "__thought__"
"""In a call's id, what parts it from a signature that a gateway has appended."""


def bare_id(id: str) -> str:
    return id.partition(SIGNED_ID)[0]


def legal_name(name: str, longest: int) -> str:
    """The same for a tool and for its calls. An empty name stays empty."""
    if len(name) <= longest and not _find_illegal(name):
        return name
    return _replace_illegal("_", name[:longest])


class Calls(BlockRule):
    """A call has a legal name, and input that is an object. `blank_keys` allows those in it."""

    kinds = CALL

    def __init__(self, target: Target, blank_keys: bool) -> None:
        super().__init__(target)
        self._blank_keys = blank_keys
        self._legal_names: set[str] = set()

    def fit(self, block: Any, place: Place, turn: Turn) -> Any:
        if turn.role != "assistant":
            self.report("misplaced-block", turn, f"a {turn.role} message cannot make a tool call")
        elif not self.target.keeps_calls:
            self.report("no-tools", turn, f"the call {excerpt(block.id)} is sent as text")
        else:
            call = self._fit_input(block, turn)
            is_fit = call.name in self._legal_names or call.server
            return call if is_fit else self._fit_name(call, turn)
        arguments = block.arguments or "{}"
        id = bare_id(block.id)
        return Text(placeholders.CALL_AS_TEXT.format(id=id, name=block.name, arguments=arguments))

    def _fit_name(self, call: ToolCall, turn: Turn) -> ToolCall:
        legal = self.target.spelling.tool_name(call.name) or placeholders.TOOL_NAME
        self._legal_names.add(legal)
        if legal == call.name:
            return call
        self.report("tool-name", turn, f"{excerpt(call.name)} is sent as {excerpt(legal)}")
        return replace(call, name=legal)

    def _fit_input(self, call: ToolCall, turn: Turn) -> ToolCall:
        """Anything but an object goes inside one as raw text, never closed or fixed."""
        arguments = call.arguments
        try:
            value = parse_arguments(arguments, DEPTH_CEILING)
        except ToolInputError:
            problem = "is not a JSON object"
        else:
            if self._blank_keys or _is_plain(value, False, 0):
                mended = well_formed(value) if "\\" in arguments else value
                if mended is value:
                    return call
                self.report("lone-surrogate", turn, "it is sent as U+FFFD")
                return replace(call, arguments=write_json(mended))
            problem = "has a blank key"
        self.report("tool-input", turn, f"the input of {excerpt(call.id)} {problem}")
        return replace(call, arguments=write_json({placeholders.RAW_INPUT_KEY: arguments}))


class JsonValues(BlockRule):
    """A value stays one only inside a result. `objects_only` also rules out blank keys."""

    kinds = JSON

    def __init__(self, target: Target, objects_only: bool) -> None:
        super().__init__(target)
        self._objects_only = objects_only

    def fit(self, block: Any, place: Place, turn: Turn) -> Any:
        value, is_free = block.value, not self._objects_only
        has_place = place == "result" and (is_free or isinstance(value, dict))
        if has_place and _is_plain(value, is_free, 0):
            return block
        self.report("json-as-text", turn, "the target takes this value only as text")
        return Text(json_text(value))


class Results(TurnRule):
    """A result has no blanks, and a status that the model takes.

    With `need_content`, it needs at least one block, which may be empty text.
    """

    kinds = RESULT | SERVER

    def __init__(self, target: Target, need_content: bool) -> None:
        super().__init__(target)
        self._need_content = need_content
        self._server_calls: set[str] = set()

    def fit_turn(self, turn: Turn) -> None:
        blocks = turn.blocks
        for position in range(len(blocks)):
            block = blocks[position]
            if type(block) is ToolCall and block.server:
                self._server_calls.add(block.id)
            elif type(block) is ToolResult:
                result = blocks[position] = self._fit_result(block, turn)
                is_servers = turn.role == "assistant" and result.call_id in self._server_calls
                if turn.role != "user" and not is_servers:
                    reason = f"a {turn.role} message cannot hold a tool result"
                    self.report("misplaced-block", turn, reason)
                    blocks[position] = result_as_blocks(result, self.target)[0]

    def _fit_result(self, result: ToolResult, turn: Turn) -> ToolResult:
        content: list[Any] = []
        for block in result.content:
            if not is_blank(block):
                content.append(block)
            elif block is GAP:
                continue
            elif is_empty(block) and self._need_content and not result.is_error:
                content.append(block)
            else:
                self.report("blank-text", turn, f"in the result of {excerpt(result.call_id)}")
        is_whole = len(content) == len(result.content)
        if not content and (self._need_content or result.is_error):
            self.report("empty-result", turn, f"{excerpt(result.call_id)} has no content")
            content.append(Text(placeholders.FAILED if result.is_error else placeholders.NO_OUTPUT))
            is_whole = False
        if not is_whole:
            result = replace(result, content=tuple(content))
        return result if self.target.facts.result_status else self._without_status(result, turn)

    def _without_status(self, result: ToolResult, turn: Turn) -> ToolResult:
        fields = own_fields(result.extra, self.target.api)
        if fields.pop("status", None) is None and not result.is_error:
            return result
        self.report(
            "result-status", turn, "the model takes no status, so a failure is put in words"
        )
        content = result.content
        if result.is_error and content != (Text(placeholders.FAILED),):
            content = (Text(placeholders.FAILED), *content)
        return ToolResult(result.call_id, content, False, {self.target.api: fields})


def result_as_blocks(result: ToolResult, target: Target) -> list[Block]:
    """A result as ordinary content: one text, then its media."""
    heading = placeholders.ERROR_AS_TEXT if result.is_error else placeholders.RESULT_AS_TEXT
    lines = [heading.format(id=bare_id(result.call_id))]
    media = []
    for block in result.content:
        if type(block) is Media:
            media.append(block)
        elif type(block) is Native:
            lines.append(target.describe(block).text or json_text(block.data))
        elif type(block) is Json:
            lines.append(json_text(block.value))
        elif type(block) is Text:
            lines.append(block.text)
    return [Text("\n".join(lines)), *media]


def json_text(value: object) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_as_base64)
    except (TypeError, ValueError) as error:
        raise ReplayError(f"a Json block has no JSON form: {error}") from None


def _as_base64(value: Any) -> str:
    if not isinstance(value, bytes | bytearray):
        raise TypeError(f"it holds {excerpt(value)}")
    return b64encode(value).decode()


def _is_plain(value: Any, blank_keys: bool, depth: int) -> bool:
    if value is None or isinstance(value, str):
        return True
    if depth >= DEPTH_CEILING and isinstance(value, (dict, list, tuple)):
        return False
    if isinstance(value, dict):
        for key, item in value.items():
            if not isinstance(key, str) or not (blank_keys or (key and not key.isspace())):
                return False
            if not _is_plain(item, blank_keys, depth + 1):
                return False
        return True
    if isinstance(value, (list, tuple)):
        for item in value:  # noqa: SIM110 - Cython cannot compile a closure here.
            if not _is_plain(item, blank_keys, depth + 1):
                return False
        return True
    if isinstance(value, int):
        return value.bit_length() < _LONGEST_INT
    return isinstance(value, float) and math.isfinite(value)
