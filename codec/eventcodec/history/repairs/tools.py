"""Single tool calls and results, in a form that the target takes."""

from __future__ import annotations

import json
import math
import re
from base64 import b64encode
from typing import Any

from msgspec.structs import replace

from eventcodec.errors import ReplayError, ToolInputError, excerpt
from eventcodec.history import placeholders
from eventcodec.history.repairs.context import GAP, Context, Turn, is_blank
from eventcodec.history.surrogates import well_formed
from eventcodec.jsontext import write_json
from eventcodec.limits import DEPTH_CEILING
from eventcodec.message import (
    NO_EXTRA,
    Block,
    Json,
    Media,
    Native,
    Text,
    ToolCall,
    ToolResult,
    parse_arguments,
)

_is_legal_name = re.compile(r"[A-Za-z0-9_-]{1,64}").fullmatch
_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9_-]")
_LONGEST_INT = 14_000  # Bits. Python writes no more than 4,300 digits by default.


def legal_name(name: str) -> str:
    return _NOT_IN_NAMES.sub("_", name[:64])


def fit_surrogates(value: Any, turn: Turn, context: Context) -> Any:
    mended = well_formed(value)
    if mended is not value:
        context.report("lone-surrogate", turn, "it is sent as U+FFFD")
    return mended


def fit_name(call: ToolCall, turn: Turn, context: Context) -> ToolCall:
    if _is_legal_name(call.name):
        return call
    name = legal_name(call.name) or placeholders.TOOL_NAME
    context.report("tool-name", turn, f"{excerpt(call.name)} is sent as {excerpt(name)}")
    return replace(call, name=name)


def fit_input(call: ToolCall, turn: Turn, context: Context) -> ToolCall:
    """Input must be an object. Anything else goes inside one as raw text, never closed or fixed."""
    try:
        value = parse_arguments(call.arguments, DEPTH_CEILING)
    except ToolInputError:
        problem = "is not a JSON object"
    else:
        if not context.dialect.needs_plain_objects or _is_plain(value, False):
            mended = fit_surrogates(value, turn, context) if "\\" in call.arguments else value
            return call if mended is value else replace(call, arguments=write_json(mended))
        problem = "has a blank key"
    context.report("tool-input", turn, f"the input of {excerpt(call.id)} {problem}")
    return replace(call, arguments=write_json({placeholders.RAW_INPUT_KEY: call.arguments}))


def fit_json(block: Json, in_result: bool, turn: Turn, context: Context) -> Block:
    strict = context.dialect.needs_plain_objects
    value = block.value
    if in_result and (not strict or isinstance(value, dict)) and _is_plain(value, not strict):
        return block
    context.report("json-as-text", turn, "the target takes this value only as text")
    return Text(json_text(value))


def _is_plain(value: Any, blank_keys: bool) -> bool:
    if value is None or isinstance(value, str):
        return True
    if isinstance(value, dict):
        for key, item in value.items():
            if not isinstance(key, str) or not (blank_keys or (key and not key.isspace())):
                return False
            if not _is_plain(item, blank_keys):
                return False
        return True
    if isinstance(value, (list, tuple)):
        for item in value:  # noqa: SIM110 - Cython cannot compile a closure here.
            if not _is_plain(item, blank_keys):
                return False
        return True
    if isinstance(value, int):
        return value.bit_length() < _LONGEST_INT
    return isinstance(value, float) and math.isfinite(value)


def json_text(value: object) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_as_base64)
    except (TypeError, ValueError) as error:
        raise ReplayError(f"a Json block has no JSON form: {error}") from None


def _as_base64(value: Any) -> str:
    if not isinstance(value, bytes | bytearray):
        raise TypeError(f"it holds {excerpt(value)}")
    return b64encode(value).decode()


def fit_result(result: ToolResult, fitted: list[Any], turn: Turn, context: Context) -> ToolResult:
    """The result with its already fitted content, no blanks, and a status that the model takes."""
    needs_content = context.dialect.needs_result_content
    content = []
    for block in fitted:
        if block is GAP:
            continue
        if not is_blank(block) or (not block.text and needs_content and not result.is_error):
            content.append(block)
        else:
            context.report("blank-text", turn, f"in the result of {excerpt(result.call_id)}")
    if not content and (needs_content or result.is_error):
        context.report("empty-result", turn, f"{excerpt(result.call_id)} has no content")
        content.append(Text(placeholders.FAILED if result.is_error else placeholders.NO_OUTPUT))
    if not context.facts.result_status:
        result = _without_status(result, content, turn, context)
    if len(content) == len(result.content):
        for position in range(len(content)):
            if content[position] is not result.content[position]:
                break
        else:
            return result
    return ToolResult(result.call_id, tuple(content), result.is_error, result.extra)


def _without_status(
    result: ToolResult, content: list[Any], turn: Turn, context: Context
) -> ToolResult:
    fields = dict(result.extra.get(context.dialect.name, NO_EXTRA))
    if fields.pop("status", None) is None and not result.is_error:
        return result
    context.report("result-status", turn, "the model takes no status, so a failure is put in words")
    if result.is_error and content != [Text(placeholders.FAILED)]:
        content.insert(0, Text(placeholders.FAILED))
    return replace(result, is_error=False, extra={context.dialect.name: fields})


def call_as_text(call: ToolCall) -> Text:
    arguments = call.arguments or "{}"
    return Text(placeholders.CALL_AS_TEXT.format(id=call.id, name=call.name, arguments=arguments))


def result_as_blocks(result: ToolResult, context: Context) -> list[Block]:
    """A fitted result as ordinary content: one text, then its media."""
    heading = placeholders.ERROR_AS_TEXT if result.is_error else placeholders.RESULT_AS_TEXT
    lines = [heading.format(id=result.call_id)]
    media = []
    for block in result.content:
        if type(block) is Media:
            media.append(block)
        elif type(block) is Native:
            lines.append(context.dialect.plain_text(block) or json_text(block.data))
        elif type(block) is Json:
            lines.append(json_text(block.value))
        elif type(block) is Text:
            lines.append(block.text)
    return [Text("\n".join(lines)), *media]
