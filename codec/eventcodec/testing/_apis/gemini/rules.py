"""What generateContent asks of a well-formed request. Other servers are held only to `RULES`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from eventcodec.testing._apis.gemini.state import generation, missing_signature
from eventcodec.testing._fields import JsonObject, Rejection, bracketed, subschemas

if TYPE_CHECKING:
    from eventcodec.testing._apis.gemini.prompt import GeminiPrompt, Part

_MOST_FUNCTIONS = 512
_FUNCTION_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.:-]{0,127}")
_NOT_IN_OPENAPI = ("$schema", "const", "additionalProperties")
_ENDS_WITH_MODEL = "Requests ending with a model turn are not supported."


def field_fault(path: str, reason: str) -> Rejection:
    return Rejection(f"* GenerateContentRequest.{bracketed(path)}: {reason}\n")


def unknown_name(name: str, path: str, reason: str = "Cannot find field") -> Rejection:
    unknown = f"""Unknown name "{name}" at '{bracketed(path)}'"""
    return Rejection(f"Invalid JSON payload received. {unknown}: {reason}.")


def _calls_and_responses_pair(prompt: GeminiPrompt) -> Iterator[str]:
    unequal = (
        "Please ensure that the number of function response parts is equal to the number of "
        "function call parts of the function call turn."
    )
    calls: list[Part] = []  # The SDK keeps a reply as one content for each chunk.
    has_user_turn = False
    for content in prompt.contents:
        made, responses = content.of_kind("functionCall"), content.of_kind("functionResponse")
        if made and not (has_user_turn and content.role == "model"):
            yield (
                "Please ensure that function call turn comes immediately after a user turn or "
                "after a function response turn."
            )
        if responses and not calls:
            yield (
                "Please ensure that function response turn comes immediately after a function "
                "call turn."
            )
        if content.role == "model" and not responses:
            calls += made
            continue
        if not _answers(responses, calls):
            yield unequal
        calls, has_user_turn = [], True
    if calls:
        yield unequal


def _answers(responses: list[Part], calls: list[Part]) -> bool:
    """Without ids, only name and position match a response to its call."""
    if all("id" in part.fields for part in responses + calls):
        return sorted(str(r.fields["id"]) for r in responses) == sorted(
            str(call.fields["id"]) for call in calls
        )
    return [response.name for response in responses] == [call.name for call in calls]


def _functions_are_named(prompt: GeminiPrompt) -> Iterator[Rejection]:
    is_vertex_v1 = prompt.is_for_vertex and prompt.body.get("apiVersion") == "v1"
    for part in prompt.parts:
        if part.kind not in ("functionCall", "functionResponse"):
            continue
        if not part.name:
            yield field_fault(f"{part.path}.name", "Name cannot be empty.")
        if is_vertex_v1 and "id" in part.fields:
            yield unknown_name("id", part.path)


def _responses_hold_what_the_model_reads(prompt: GeminiPrompt) -> Iterator[str]:
    is_old = (0, 0) < generation(prompt.model) < (3, 0)
    for part in prompt.parts:
        if part.kind != "functionResponse":
            continue
        media = part.fields.get("parts")
        if media and is_old:
            yield "Multimodal function responses are not supported for this model."
        names = {*_values_of(media, "displayName", "display_name")}
        for reference in _values_of(part.fields.get("response"), "$ref"):
            if reference not in names:
                yield (
                    f"The referenced name `{reference}` in function_response.response does not "
                    "match to a display_name in the function_response.parts."
                )


def _values_of(tree: object, *keys: str) -> Iterator[str]:
    pending = [tree]
    while pending:
        match pending.pop():
            case dict(fields):
                yield from [str(fields[key]) for key in keys if key in fields]
                pending += fields.values()
            case list(items):
                pending += items


def _text_is_where_it_belongs(prompt: GeminiPrompt) -> Iterator[str]:
    if any(part.kind != "text" for part in prompt.system):
        yield "Unable to submit request because the system instruction can only contain text."
    for part in prompt.parts if prompt.is_for_vertex else ():
        if part.kind == "text" and not part.fields["text"] and not part.signature:
            yield (
                "Unable to submit request because it has an empty text parameter. Add a value to "
                "the parameter and try again."
            )


def _the_user_speaks_last(prompt: GeminiPrompt) -> Iterator[str]:
    last, version = prompt.contents[-1], generation(prompt.model)
    first_to_refuse = (3, 5) if prompt.model.matches("flash-lite") else (3, 6)
    if last.role == "model" and version >= first_to_refuse:
        yield _ENDS_WITH_MODEL
    for part, following in pairwise(last.parts):
        if version >= (3, 0) and part.kind == "functionResponse" != following.kind:
            yield _ENDS_WITH_MODEL


def _the_current_turn_is_signed(prompt: GeminiPrompt) -> Iterator[str | Rejection]:
    if generation(prompt.model) < (3, 0):
        return
    numbered = list(enumerate(prompt.contents, 1))
    questions = [n for n, c in numbered if c.role == "user" and not c.of_kind("functionResponse")]
    start = max(questions, default=0)
    for position, content in numbered:
        if content.role != "model":
            continue
        for call in content.of_kind("functionCall")[:1]:
            if position > start and not call.signature:
                yield missing_signature(call.name, position)
        if not all(part.signature for part in content.of_kind("toolCall", "toolResponse")):
            yield f"Tool call part is missing thought_signature in content position {position}."
        is_unsigned = not all(part.signature for part in content.of_kind("inlineData"))
        if is_unsigned and prompt.model.matches("-image"):
            yield f"Image part is missing a thought_signature in content position {position}."


def _declarations_are_valid(prompt: GeminiPrompt) -> Iterator[str | Rejection]:
    if len(prompt.functions) > _MOST_FUNCTIONS:
        yield f"At most {_MOST_FUNCTIONS} function declarations can be specified."
    for path, function in prompt.functions:
        if not _FUNCTION_NAME.fullmatch(str(function.get("name", ""))):
            yield field_fault(
                f"{path}.name",
                "Invalid function name. Must start with a letter or an underscore. Must be "
                "alphameric (a-z, A-Z, 0-9), underscores (_), dots (.), colons (:), or dashes (-), "
                "with a maximum length of 128.",
            )
        for keys, schema in subschemas(function.get("parameters")):
            yield from _openapi_faults(schema, ".".join([path, "parameters", *keys]))


def _openapi_faults(schema: JsonObject, path: str) -> Iterator[Rejection]:
    yield from [unknown_name(name, path) for name in _NOT_IN_OPENAPI if name in schema]
    if str(schema.get("type")).lower() == "array" and schema.get("items") is None:
        yield field_fault(f"{path}.items", "missing field.")
    values = schema.get("enum")
    if isinstance(values, list) and not all(isinstance(value, str) for value in values):
        yield Rejection(f"Invalid value at '{bracketed(path)}.enum' (TYPE_STRING)")


RULES = (_functions_are_named, _calls_and_responses_pair)
GOOGLE_RULES = (
    _declarations_are_valid,
    _text_is_where_it_belongs,
    *RULES,
    _responses_hold_what_the_model_reads,
    _the_user_speaks_last,
    _the_current_turn_is_signed,
)
