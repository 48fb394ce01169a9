"""What each server of Chat Completions asks of a well-formed request."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from eventcodec import Reasoning
from eventcodec.testing._apis.anthropic.rules import explain_flaw
from eventcodec.testing._apis.gemini.state import generation, missing_signature
from eventcodec.testing._apis.openai_style import (
    call_id_faults,
    empty_array,
    fault,
    function_faults,
    name_faults,
)
from eventcodec.testing._fields import Rejection, bracketed
from eventcodec.testing._models import Model

if TYPE_CHECKING:
    from eventcodec.testing._apis.chat.prompt import Call, ChatPrompt, Entry

_Faults = Iterator[str | Rejection]
_Rule = Callable[["ChatPrompt"], _Faults]

_OPENAI_PARTS = ("text", "refusal", "image_url", "input_audio", "file")
_OTHERS_STATE = ("reasoning_content", "reasoning_details", "thinking_blocks", "extra_content")


def _calls(prompt: ChatPrompt) -> list[Call]:
    return [call for entry in prompt.entries for call in entry.calls]


def _replies(prompt: ChatPrompt) -> list[tuple[int, Entry]]:
    return [(n, entry) for n, entry in enumerate(prompt.entries) if entry.role == "assistant"]


def _media(prompt: ChatPrompt) -> list[tuple[Entry, str]]:
    """The type of each part that is not text, after its message."""
    return [(e, p["type"]) for e in prompt.entries for _, p in e.parts if p["type"] != "text"]


def _thinks(prompt: ChatPrompt) -> bool:
    match prompt.body:
        case {"thinking": {"type": mode}}:
            return bool(mode != "disabled")
    return not prompt.model.thinks_only_if_asked


def _results_follow_their_calls(prompt: ChatPrompt) -> _Faults:
    def worded(message: str, path: str) -> Rejection:
        if prompt.model.server == "mistral":
            return Rejection("Not the same number of function calls and responses", "3230")
        return Rejection(message, param=f"{bracketed(path)}.role")

    def unanswered(path: str) -> Rejection:
        return worded(
            "An assistant message with 'tool_calls' must be followed by tool messages responding "
            "to each 'tool_call_id'. The following tool_call_ids did not have response messages: "
            + ", ".join(+waiting),
            path,
        )

    waiting: Counter[str] = Counter()  # Some servers give every call the same blank id.
    for entry in prompt.entries:
        if entry.role != "tool":
            if +waiting:
                yield unanswered(entry.path)
            waiting = Counter(call.id for call in entry.calls)
        elif waiting[entry.fields["tool_call_id"]]:
            waiting[entry.fields["tool_call_id"]] -= 1
        else:
            yield worded(
                "Invalid parameter: messages with role 'tool' must be a response to a preceding "
                "message with 'tool_calls'.",
                entry.path,
            )
    if +waiting:
        yield unanswered(prompt.entries[-1].path)


def _claudes_reasoning_is_signed(prompt: ChatPrompt) -> _Faults:
    for number, entry in _replies(prompt) if prompt.model.is_claude else ():
        for position, block in enumerate(entry.reasoning):
            if type(block) is Reasoning and block.signature == "":
                yield explain_flaw("bad_signature", number, position)


def _lists_are_not_empty(prompt: ChatPrompt) -> _Faults:
    for entry in prompt.entries:
        for name in ("content", "tool_calls"):
            if entry.fields.get(name) == []:
                yield empty_array(f"{entry.path}.{name}")


def _replies_say_something(prompt: ChatPrompt) -> _Faults:
    for _, entry in _replies(prompt):
        others = [entry.fields.get(name) for name in ("audio", "refusal", "function_call")]
        if not (entry.parts or entry.calls or any(others)):
            message = "Invalid value for 'content': expected a string, got null."
            yield fault(f"{entry.path}.content", None, message)


def _calls_are_well_named(prompt: ChatPrompt) -> _Faults:
    for path, function in prompt.functions:
        yield from function_faults(function, path)
    for call in _calls(prompt):
        yield from call_id_faults(call.id, f"{call.path}.id")
        yield from name_faults(call.name, f"{call.path}.function")


def _early_o1_has_no_system(prompt: ChatPrompt) -> _Faults:
    for entry in prompt.entries:
        if entry.is_system and prompt.model.matches("^o1-(mini|preview)"):
            message = f"Unsupported value: '{{}}' does not support '{entry.role}' with this model."
            yield fault(f"{entry.path}.role", "unsupported_value", message)


def _media_is_the_users(prompt: ChatPrompt) -> _Faults:
    for entry, kind in _media(prompt):
        is_ignored = entry.role == "tool" and prompt.model.matches("gpt-[5-9]")
        if kind == "image_url" and entry.role != "user" and not is_ignored:
            yield fault(
                entry.path,
                "invalid_value",
                "Invalid '{}'. Image URLs are only allowed for messages with role 'user', but this "
                f"message with role '{entry.role}' contains an image URL.",
            )
        is_heard = kind != "input_audio" or not prompt.model.matches("^gpt-(?!.*audio)")
        is_placed = entry.role == "user" or kind in ("refusal", "image_url")
        if not (kind in _OPENAI_PARTS and is_heard and is_placed):
            yield fault(
                entry.path,
                "invalid_value",
                "Invalid '{}'. Content blocks are expected to be either text or image_url type.",
            )


def _files_are_pdfs(prompt: ChatPrompt) -> _Faults:
    for path, part in [placed for entry in prompt.entries for placed in entry.parts]:
        match part:
            case {"file": {"file_data": str(url)}} if not url.startswith("data:application/pdf;"):
                yield fault(
                    f"{path}.file.file_data",
                    "invalid_value",
                    "Invalid file data: '{}'. Expected a base64-encoded data URL with an "
                    "application/pdf MIME type.",
                )


def _deepseek_reads_only_text(prompt: ChatPrompt) -> _Faults:
    for entry, kind in _media(prompt):
        yield (
            f"Failed to deserialize the JSON body into the target type: {bracketed(entry.path)}: "
            f"unknown variant `{kind}`, expected `text`"
        )


def _deepseek_gets_its_reasoning(prompt: ChatPrompt) -> _Faults:
    for _, entry in _replies(prompt) if prompt.body.get("tools") and _thinks(prompt) else ():
        if entry.fields.get("reasoning_content") is None:
            yield "The `reasoning_content` in the thinking mode must be passed back to the API."


def _kimi_gets_its_reasoning(prompt: ChatPrompt) -> _Faults:
    for number, entry in _replies(prompt) if prompt.model.family == "kimi" else ():
        if entry.calls and _thinks(prompt) and not entry.fields.get("reasoning_content"):
            yield (
                "thinking is enabled but reasoning_content is missing in assistant tool call "
                f"message at index {number}"
            )


def _reasoning_is_in_its_own_field(prompt: ChatPrompt) -> _Faults:
    for _, entry in _replies(prompt):
        for name in _OTHERS_STATE:
            if name in entry.fields and prompt.model.server == "groq":
                yield (
                    f"'{entry.path}' : for 'role:assistant' the following must be satisfied"
                    f"[('{entry.path}' : property '{name}' is unsupported)]"
                )
            elif name in entry.fields:
                path = f"{entry.path}.assistant.{name}"
                yield Rejection(f"{path}: property '{path}' is unsupported", "wrong_api_format")
        if entry.fields.get("reasoning") and prompt.model.matches("^llama|^kimi-k2-instruct"):
            yield f"{bracketed(entry.path)}: reasoning is not supported with this model"


def _compound_reads_only_text(prompt: ChatPrompt) -> _Faults:
    for entry, _ in _media(prompt) if prompt.model.matches("^compound") else ():
        yield fault(f"{entry.path}.content", None, "{} must be a string")


def _voxtral_is_blind(prompt: ChatPrompt) -> _Faults:
    if prompt.model.matches("voxtral") and any(kind == "image_url" for _, kind in _media(prompt)):
        yield Rejection("Image input is not enabled for this model", "3051")


def _hosted_deepseek_reads_only_text(prompt: ChatPrompt) -> _Faults:
    if prompt.model.family == "deepseek" and _media(prompt):
        yield "This model does not support multimodal (image/video/audio) inputs."


def _llamacpp_knows_the_parts(prompt: ChatPrompt) -> _Faults:
    if any(kind not in ("image_url", "input_audio") for _, kind in _media(prompt)):
        yield "unsupported content[].type"


def _mistral_ids_have_nine_characters(prompt: ChatPrompt) -> _Faults:
    for call in _calls(prompt):
        if not re.fullmatch("[a-zA-Z0-9]{9}", call.id):
            message = f"Tool call id was {call.id} but must be a-z, A-Z, 0-9, with a length of 9."
            yield Rejection(message, "3280")


def _the_template_takes_the_roles(prompt: ChatPrompt) -> _Faults:
    """An open model's own chat template, which a plain server applies as it is."""
    for before, entry in pairwise(prompt.entries):
        if entry.is_system and prompt.model.family in ("qwen", "gemma"):
            yield "System message must be at the beginning."
        if (before.role, entry.role) == ("tool", "user") and prompt.model.matches("tral"):
            yield "Unexpected role 'user' after role 'tool'"


def _arguments_are_json(message: str) -> _Rule:
    """`message` may have `{}` in place of the parser's complaint."""

    def rule(prompt: ChatPrompt) -> _Faults:
        for call in _calls(prompt):
            try:
                json.loads(call.arguments or "{}")
            except (ValueError, RecursionError) as error:
                yield message.format(error)

    return rule


def _the_current_turn_is_signed(prompt: ChatPrompt) -> _Faults:
    start = max((n for n, entry in enumerate(prompt.entries) if entry.role == "user"), default=0)
    for number, entry in _replies(prompt) if generation(prompt.model) >= (3, 0) else ():
        if number > start and entry.calls and not entry.calls[0].signature:
            yield missing_signature(entry.calls[0].name, number + 1)


_OPENAI = (
    _lists_are_not_empty,
    _replies_say_something,
    _calls_are_well_named,
    _early_o1_has_no_system,
    _media_is_the_users,
    _files_are_pdfs,
)
_BY_SERVER: dict[str | None, tuple[_Rule, ...]] = {
    "openai": _OPENAI,
    "azure": _OPENAI,
    "google": (_the_current_turn_is_signed,),
    "vertex": (_the_current_turn_is_signed,),
    "deepseek": (_lists_are_not_empty, _deepseek_reads_only_text, _deepseek_gets_its_reasoning),
    "moonshot": (_kimi_gets_its_reasoning,),
    "groq": (_reasoning_is_in_its_own_field, _compound_reads_only_text),
    "cerebras": (_reasoning_is_in_its_own_field,),
    "mistral": (_mistral_ids_have_nine_characters, _voxtral_is_blind),
    "baseten": (_hosted_deepseek_reads_only_text,),
    "ollama": (_arguments_are_json("invalid tool call arguments"),),
    "vllm": (_arguments_are_json("{}"), _the_template_takes_the_roles),
    "llamacpp": (
        _arguments_are_json("Failed to parse tool call arguments as JSON: {}"),
        _llamacpp_knows_the_parts,
        _the_template_takes_the_roles,
    ),
    "lmstudio": (_the_template_takes_the_roles,),
}


def rules_of(model: Model) -> tuple[_Rule, ...]:
    own = _BY_SERVER.get(model.server, ())
    return (*own, _results_follow_their_calls, _claudes_reasoning_is_signed)
