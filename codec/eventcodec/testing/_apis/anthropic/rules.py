"""What the Messages API asks of a well-formed request.

`MODEL_RULES` hold on Converse too, which passes their messages on. Converse has its own words for
the rest.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile, pairwise

from eventcodec.testing._prompt import (
    REASONING,
    CallPart,
    MediaPart,
    Part,
    Prompt,
    ReasoningFlaw,
    ReasoningPart,
    ReferencePart,
    ResultPart,
    Rule,
    StrayResult,
    TextPart,
    Turn,
)

_CLAUDE_ID = "^[a-zA-Z0-9_-]+$"
_MOST_CACHE_MARKERS = 4
_FLAWS: dict[ReasoningFlaw, str] = {
    "bad_signature": "Invalid `signature` in `thinking` block",
    "bad_data": "Invalid `data` in `redacted_thinking` block",
    "other_model": "encrypted reasoning was created for a different account or model",
    "modified": "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot "
    "be modified. These blocks must remain as they were in the original response.",
    "unbound": "Invalid `signature` in `thinking` block. "
    "The block is bound to a different conversation.",
}


def explain_flaw(flaw: ReasoningFlaw, message: int, block: int) -> str:
    return f"messages.{message}.content.{block}: {_FLAWS[flaw]}"


def _tools_are_defined_once(prompt: Prompt) -> Iterator[str]:
    if any(prompt.repeated_tools()):
        yield "tools: Tool names must be unique."
    if (name := prompt.settings.forced_tool) is not None and not prompt.has_tool(name):
        yield f"Tool '{name}' not found in provided tools"
    if prompt.settings.forces_call and not prompt.tools + prompt.added_tools:
        yield "tool_choice.any may only be specified while providing tools"


def _there_is_something_to_read(prompt: Prompt) -> Iterator[str]:
    if not prompt.turns:
        yield "messages: at least one message is required"
    for part in prompt.empty_texts():
        yield f"{_section(part)}: text content blocks must be non-empty"


def _calls_and_results_pair(prompt: Prompt) -> Iterator[str]:
    for call in prompt.misplaced_calls():
        yield f"{call.path}: `tool_use` blocks can only be in `assistant` messages"
    for fault in prompt.pairing_faults():
        if not isinstance(fault, StrayResult):
            yield _unanswered(fault.turn, fault.ids)
            continue
        # Positions are counted after neighbours have been merged.
        message, block = prompt.turns.index(fault.turn), fault.turn.parts.index(fault.result)
        yield (
            f"messages.{message}.content.{block}: unexpected `tool_use_id` found in `tool_result` "
            f"blocks: {fault.result.call_id}. Each `tool_result` block must have a corresponding "
            "`tool_use` block in the previous message."
        )


def _results_fit_their_calls(prompt: Prompt) -> Iterator[str]:
    calls = {call.id: call for call in prompt.find(CallPart)}
    types = [str(tool.meaning.get("type")) for tool in prompt.tools + prompt.added_tools]
    can_wait = any(type_.startswith("wait_") for type_ in types)
    for result in prompt.find(ResultPart):
        if result.kind != "result" or (call := calls.get(result.call_id)) is None:
            continue
        if call.toolset is not None and result.toolset != call.toolset:
            carried = repr(result.toolset) if result.toolset else "no toolset_name"
            yield (
                f"{result.path}: a tool_result answering a member tool_use must carry the paired "
                f"tool_use's toolset_name ({call.toolset!r}); this one carries {carried}"
            )
        if not result.is_running:
            continue
        if call.caller or call.toolset or not prompt.has_tool(call.name):
            yield (
                f"{result.path}: `running` works only for a direct call to a custom tool that "
                "the request defines"
            )
        if not can_wait:
            yield f"{result.path}: a `running` result requires the `wait_20261101` tool"


def _server_calls_are_whole(prompt: Prompt) -> Iterator[str]:
    seen: set[str] = set()
    for call in prompt.find(CallPart):
        if call.caller is not None and call.caller not in seen:
            yield f"source tool `{call.caller}` not found for tool use block `{call.id}`"
        seen.add(call.id)
    answered = {result.call_id for result in prompt.find(ResultPart)}
    for turn, following in pairwise(prompt.turns):
        # A server call may wait for the results of client calls, but not for anything else.
        if following.role == "user" and not following.of_kind("result"):
            for call in turn.find(CallPart):
                if call.id not in answered:
                    yield (
                        f"{turn.path}: `{call.name}` tool use with id `{call.id}` was found "
                        f"without a corresponding `{call.name}_tool_result` block"
                    )


def _calls_come_with_their_thinking(prompt: Prompt) -> Iterator[str]:
    model, mode = prompt.model, prompt.settings.reasoning
    if mode == "off" or (mode is None and model.thinks_only_if_asked):
        return
    for position, turn in enumerate(prompt.turns):
        if not turn.of_kind("call") or turn.of_kind("reasoning"):
            continue
        if model.family == "kimi":
            yield (
                "thinking is enabled but reasoning_content is missing in assistant tool call "
                f"message at index {position}"
            )
        if model.family == "deepseek":
            yield "The `content[].thinking` in the thinking mode must be passed back to the API."


def _settings_suit_claude(prompt: Prompt) -> Iterator[str]:
    model, settings = prompt.model, prompt.settings
    takes_only_one = model.is_claude_from((4, 5), opus=(4, 1))
    if model.is_claude_from((4, 7)):
        sampling = {
            "temperature": settings.temperature not in (None, 1),
            "top_p": settings.top_p is not None and settings.top_p < 0.99,
            "top_k": settings.top_k is not None,
        }
        for name, is_changed in sampling.items():
            if is_changed:
                yield f"`{name}` is deprecated for this model."
    elif takes_only_one and None not in (settings.temperature, settings.top_p):
        yield (
            "`temperature` and `top_p` cannot both be specified for this model. "
            "Please use only one."
        )
    if model.is_claude and any(not sequence.strip() for sequence in settings.stop):
        yield "stop_sequences: each stop sequence must contain non-whitespace"
    if not settings.forces_call:
        return
    if model.is_claude_from((5, 5), fable=(5, 1), mythos=(5, 1)) and not model.matches("haiku"):
        yield 'tool_choice: type "tool" and "any" are not supported for this model.'
    if model.is_claude and settings.reasoning == "budgeted":
        yield "Thinking may not be enabled when tool_choice forces tool use."


def _system_messages_follow_input(prompt: Prompt) -> Iterator[str]:
    model, turns = prompt.model, prompt.turns
    takes_them = model.is_claude_from((5, 5), opus=(4, 8), fable=(0, 0), mythos=(5, 0))
    for position, turn in enumerate(turns):
        if turn.role != "system":
            continue
        if model.family is not None and not takes_them:
            yield f"{turn.path}: role 'system' is not supported on this model"
        before, after = turns[position - 1], turns[position + 1 : position + 2]
        follows = position > 0 and (before.role == "user" or before.last_kind == "server_result")
        if not follows or (after and after[0].role != "assistant"):
            yield (
                f"{turn.path}: role 'system' must follow a 'user' message or an 'assistant' "
                "message ending in a server tool result, and precede an 'assistant' message or "
                "end the array"
            )


def _text_is_more_than_whitespace(prompt: Prompt) -> Iterator[str]:
    if not prompt.model.is_claude:
        return
    for parts in (prompt.system, *[turn.parts for turn in prompt.turns]):
        for before, part, after in zip([None, *parts], parts, [*parts[1:], None], strict=False):
            if not isinstance(part, TextPart) or part.text.strip():
                continue
            parts_reasoning = all(side and side.kind in REASONING for side in (before, after))
            ends_document = isinstance(before, MediaPart) and before.is_inlined
            if not parts_reasoning and not ends_document:
                yield f"{_section(part)}: text content blocks must contain non-whitespace text"


def _claude_is_as_strict_through_any_api(prompt: Prompt) -> Iterator[str]:
    if prompt.model.is_claude:
        yield from _ids_never_repeat(prompt)
        yield from _errors_are_text(prompt)


def _call_ids_are_usable(prompt: Prompt) -> Iterator[str]:
    for call in prompt.find(CallPart):
        if prompt.model.is_claude and not re.fullmatch(_CLAUDE_ID, call.id):
            yield f"{call.path}.tool_use.id: String should match pattern '{_CLAUDE_ID}'"
    for turn in prompt.turns:
        yield from _repeated_ids(turn.find(CallPart))


def _ids_never_repeat(prompt: Prompt) -> Iterator[str]:
    return _repeated_ids(prompt.find(CallPart))


def _repeated_ids(calls: Iterable[CallPart]) -> Iterator[str]:
    seen: set[str] = set()
    for call in calls:
        if call.id in seen:
            yield f"{call.path}: tool_use ids must be unique"
        seen.add(call.id)


def _no_text_follows_the_calls(prompt: Prompt) -> Iterator[str]:
    """Reasoning after a call must come back where it was, and so must the text around it."""
    if not prompt.model.is_claude_from((5, 0), opus=(4, 8)):
        return
    for turn in prompt.turns:
        calls = [call.id for call in turn.find(CallPart) if call.kind == "call"]
        kinds = dropwhile(lambda kind: kind != "call", (part.kind for part in turn.parts))
        is_pinned = any(kind in REASONING for kind in kinds)
        if calls and not is_pinned and turn.of_kind("call", "text")[-1].kind == "text":
            yield _unanswered(turn, ", ".join(calls))


def _errors_are_text(prompt: Prompt) -> Iterator[str]:
    for result in prompt.find(ResultPart):
        if not result.is_error:
            continue
        if all(isinstance(part, TextPart) and not part.text for part in result.content):
            yield f"{result.path}.tool_result: content cannot be empty if `is_error` is true"
        has_media = any(isinstance(part, MediaPart) for part in result.content)
        if has_media and not prompt.model.is_other_vendor:
            yield (
                f"{result.path}.tool_result: all content must be type `text` if `is_error` is true"
            )


def _references_name_a_tool(prompt: Prompt) -> Iterator[str]:
    for reference in prompt.find(ReferencePart):
        if not prompt.has_tool(reference.name):
            yield f"Tool reference '{reference.name}' not found in available tools"


def _media_is_consistent(prompt: Prompt) -> Iterator[str]:
    if prompt.model.is_other_vendor:
        return
    # Claude 3.5 is recorded taking a JPEG that was labelled PNG.
    reads_magic = not prompt.model.is_claude or prompt.model.is_claude_from((4, 0))
    cited: set[bool] = set()
    for media in prompt.find(MediaPart):
        if reads_magic and media.actual_format != media.format:
            yield (
                f"{media.path}.image.source.base64: The image was specified using the "
                f"image/{media.format} media type, but the image appears to be a "
                f"image/{media.actual_format} image"
            )
        if media.is_cited is not None:
            cited.add(media.is_cited)
        if len(cited) > 1:
            yield (
                f"{media.path.rpartition('.')[0]}: Citations must be either enabled or disabled "
                "on all `document` blocks. A mixture of enabling and disabling is not supported "
                "at this time."
            )


def _thinking_is_signed(prompt: Prompt) -> Iterator[str]:
    for part in prompt.find(ReasoningPart):
        if prompt.model.is_claude and not part.signature:
            yield f"{part.path}.thinking.signature: Field required"


def _the_last_message_can_be_continued(prompt: Prompt) -> Iterator[str]:
    model, last = prompt.model, prompt.turns[-1]
    # A body does not say that a reply was paused, but these are the blocks that pause one.
    may_be_paused = prompt.resumes or last.of_kind("server_call", "server_result", "compaction")
    if last.role != "assistant" or may_be_paused:
        return
    if model.is_claude and last.last_kind in REASONING:
        yield f"{last.path}: The final block in an assistant message cannot be `thinking`."
    if model.is_claude_from((4, 6), mythos=(0, 0)):
        yield (
            "This model does not support assistant message prefill. "
            "The conversation must end with a user message."
        )


def _cache_markers_are_few_and_ordered(prompt: Prompt) -> Iterator[str]:
    lifetimes = prompt.cache_lifetimes
    if len(lifetimes) > _MOST_CACHE_MARKERS:
        yield (
            f"A maximum of {_MOST_CACHE_MARKERS} blocks with cache_control may be provided. "
            f"Found {len(lifetimes)}."
        )
    if any(lifetime not in ("5m", "1h") for lifetime in lifetimes):
        yield "cache_control.ttl: Input should be '5m' or '1h'"
    if ("5m", "1h") in pairwise(lifetimes):
        yield "a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block"


def _unanswered(turn: Turn, ids: str) -> str:
    return (
        f"{turn.path}: `tool_use` ids were found without `tool_result` blocks immediately after: "
        f"{ids}. Each `tool_use` block must have a corresponding `tool_result` block in the next "
        "message."
    )


def _section(part: Part) -> str:
    return part.path.partition(".")[0]


RULES: tuple[Rule, ...] = (
    _tools_are_defined_once,
    _there_is_something_to_read,
    _ids_never_repeat,
    _calls_and_results_pair,
    _results_fit_their_calls,
    _errors_are_text,
    _server_calls_are_whole,
    _calls_come_with_their_thinking,
)
MODEL_RULES: tuple[Rule, ...] = (
    _settings_suit_claude,
    _system_messages_follow_input,
    _text_is_more_than_whitespace,
    _call_ids_are_usable,
    _no_text_follows_the_calls,
    _claude_is_as_strict_through_any_api,
    _references_name_a_tool,
    _media_is_consistent,
    _thinking_is_signed,
    _the_last_message_can_be_continued,
    _cache_markers_are_few_and_ordered,
)
