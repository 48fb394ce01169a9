"""What Responses asks of a well-formed request. Compatible servers are held only to `RULES`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from eventcodec.testing._apis.openai_style import (
    call_id_faults,
    fault,
    function_faults,
    invalid_value,
    name_faults,
)
from eventcodec.testing._fields import Rejection

if TYPE_CHECKING:
    from eventcodec.testing._apis.responses.prompt import Item, ResponsesPrompt

ID_PREFIXES = {
    "message": "msg",
    "reasoning": "rs",
    "function_call": "fc",
    "custom_tool_call": "ctc",
}

_CLIENT_CALLS = {"function_call": "function call", "custom_tool_call": "custom tool call"}
_ASSISTANT_PARTS = ("output_text", "refusal")
_INPUT_PARTS = ("input_text", "input_image", "input_file", "input_audio", "computer_screenshot")
_DATA_URL = re.compile(r"data:([^;,]*)[^,]*;base64,")
_SOUND_OR_FILM = re.compile(r"\.(mp3|wav|flac|ogg|m4a|mp4|mov|webm)$", re.IGNORECASE)


def input_fault(message: str, status: int = 400) -> Rejection:
    return Rejection(message, param="input", status=status)


def no_output(call_id: str | None, kind: str = "function call") -> Rejection:
    return input_fault(f"No tool output found for {kind} {call_id}.")


def no_call(output: Item) -> Rejection:
    kind = _CLIENT_CALLS[output.type.removesuffix("_output")]
    return input_fault(f"No tool call found for {kind} output with call_id {output.call_id}.")


def not_found(item_id: str | None, is_stored: bool) -> Rejection:
    advice = (
        " Items are not persisted when `store` is set to false. Try again with `store` set to "
        "true, or remove this item from your input."
    )
    return input_fault(f"Item with id '{item_id}' not found.{'' if is_stored else advice}", 404)


def without_following_item(reasoning: Item) -> Rejection:
    return input_fault(
        f"Item '{reasoning.id}' of type 'reasoning' was provided without its required following "
        "item."
    )


def is_lookup(item: Item) -> bool:
    """Whether the service must find an item's content by its id."""
    is_bare = item.type == "reasoning" and item.id is not None and not item.encrypted
    return is_bare or item.type == "item_reference"


def stray_outputs(prompt: ResponsesPrompt) -> Iterator[Item]:
    """The outputs whose call is not before them in this request."""
    called = set()
    for item in prompt.items:
        if item.type in _CLIENT_CALLS:
            called.add(item.call_id)
        elif item.type.removesuffix("_output") in _CLIENT_CALLS and item.call_id not in called:
            yield item


def _calls_and_outputs_pair(prompt: ResponsesPrompt) -> Iterator[Rejection]:
    if not prompt.continues and all(item.type != "item_reference" for item in prompt.items):
        yield from map(no_call, stray_outputs(prompt))
    is_deepseek = prompt.model.server == "deepseek"
    waiting: dict[str | None, Item] = {}
    for item in prompt.items:
        if item.type in _CLIENT_CALLS and not item.fields.get("async"):
            waiting[item.call_id] = item
        elif item.is_output:
            waiting.pop(item.call_id, None)
        elif item.type == "message" and waiting and is_deepseek:
            break
    for call in waiting.values():
        yield no_output(call.call_id, "tool call" if is_deepseek else _CLIENT_CALLS[call.type])


def _parts_fit_their_role(prompt: ResponsesPrompt) -> Iterator[Rejection]:
    for item in prompt.items:
        allowed = _ASSISTANT_PARTS if item.role == "assistant" else _INPUT_PARTS
        for path, part in item.parts if item.type != "reasoning" else ():
            if part["type"] not in allowed:
                yield invalid_value(path, part["type"], allowed)


def _files_are_documents(prompt: ResponsesPrompt) -> Iterator[Rejection]:
    expected = (
        "Invalid file data: '{}'. Expected a base64-encoded data URL with a valid file MIME type "
        "(e.g. 'data:text/plain;base64,SGVsbG8sIFdvcmxkIQ=='), but got "
    )
    for path, part in [placed for item in prompt.items for placed in item.parts]:
        if _SOUND_OR_FILM.search(str(part.get("file_url"))):
            message = "The file type you uploaded is not supported. Please try again with a pdf"
            yield Rejection(message, "unsupported_file", "input")
        if part.get("file_data") is None:
            continue
        if (url := _DATA_URL.match(str(part["file_data"]))) is None:
            got = "a value without the 'data:' prefix."
        elif url[1].startswith(("audio/", "video/")):
            got = (
                f"unsupported MIME type '{url[1]}'. Please see https://platform.openai.com/docs/"
                "assistants/tools/file-search#supported-files for supported file types."
            )
        else:
            continue
        yield fault(f"{path}.file_data", "invalid_value", expected + got)


def _ids_are_its_own(prompt: ResponsesPrompt) -> Iterator[Rejection]:
    seen = set()
    for item in prompt.items:
        if item.id is None:
            continue
        if not item.id.startswith(prefix := ID_PREFIXES.get(item.type, "")):
            message = f"Invalid '{{}}': '{item.id}'. Expected an ID that begins with '{prefix}'."
            yield fault(f"{item.path}.id", "invalid_value", message)
        if item.id in seen:
            yield input_fault(
                f"Duplicate item found with id {item.id}. Remove duplicate items from your input "
                "and try again."
            )
        seen.add(item.id)


def _calls_are_well_named(prompt: ResponsesPrompt) -> Iterator[Rejection]:
    for path, function in prompt.functions:
        yield from function_faults(function, path)
    answered = set()
    for item in prompt.items:
        yield from call_id_faults(item.call_id or "", f"{item.path}.call_id")
        if item.type == "function_call":
            yield from name_faults(item.fields["name"], item.path)
        elif item.type == "function_call_output":
            if item.call_id in answered:
                yield input_fault(f"Duplicate function_call_output for call_id '{item.call_id}'.")
            answered.add(item.call_id)


def _reasoning_is_opaque(prompt: ResponsesPrompt) -> Iterator[Rejection]:
    for item in prompt.items:
        if item.type == "reasoning" and "status" in item.fields:
            yield fault(f"{item.path}.status", "unknown_parameter", "Unknown parameter: '{}'.")
        if item.type == "reasoning" and item.parts and not prompt.model.matches("gpt-oss"):
            yield fault(
                f"{item.path}.content",
                "array_above_max_length",
                "Invalid '{}': array too long. Expected an array with maximum length 0, but got "
                f"an array with length {len(item.parts)} instead.",
            )
        if is_lookup(item) and not prompt.is_stored:
            yield not_found(item.id, is_stored=False)


def _reasoning_leads_to_an_item(prompt: ResponsesPrompt) -> Iterator[Rejection]:
    for item, following in pairwise([*prompt.items, None]):
        if item is None or item.type != "reasoning" or item.id is None:
            continue
        if following is None or following.id is None or not following.is_from_model:
            yield without_following_item(item)


RULES = (_calls_and_outputs_pair,)
OPENAI_RULES = (
    _parts_fit_their_role,
    _files_are_documents,
    _ids_are_its_own,
    _calls_are_well_named,
    _reasoning_is_opaque,
    _reasoning_leads_to_an_item,
    *RULES,
)
