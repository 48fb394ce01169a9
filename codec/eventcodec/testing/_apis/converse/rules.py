"""What Converse asks of a well-formed request, before it hands that to the model."""

from __future__ import annotations

import re
from collections.abc import Iterator

from eventcodec.testing._prompt import (
    CallPart,
    MediaPart,
    Prompt,
    ResultPart,
    Rule,
    StrayResult,
)

FROM_MODEL = "The model returned the following errors: "
NO_REASONING = (
    "User messages cannot contain reasoning content. "
    "Please remove the reasoning content and try again."
)

# The documentation rules out underscores, but recorded requests pass with them.
_DOCUMENT_NAME = re.compile(r"(?!.*  )[-\w()\[\] ]{1,200}")
_TEXT_FORMATS = ("txt", "md", "csv", "html")

_MAY_SPEAK_FIRST = r"qwen|kimi|glm|mistral-large-3|ministral|magistral|devstral"
_NEED_RESULTS_ALONE = r"llama|pixtral|writer|palmyra"
_TAKE_IMAGES_IN_RESULTS = r"nova|llama-?4"
_TAKE_NO_DOCUMENTS = r"gpt-\d"
_TAKE_NO_DOCUMENTS_IN_RESULTS = r"kimi|qwen"
_TAKE_NO_SAMPLING = r"gpt-\d|grok"
_TAKE_NO_STOP_SEQUENCES = (
    r"gpt|grok|kimi|qwen|glm|minimax|gemma|nemotron|deepseek\.v3\.2|palmyra-vision"
    r"|mistral-large-3|ministral-3|magistral|devstral|voxtral"
)


def unsupported(name: str) -> str:
    return f"This model doesn't support the {name} field. Remove {name} and try again."


def malformed(path: str, key: str) -> str:
    """Nova's answer to anything that its own schema lacks."""
    return (
        f"{FROM_MODEL}Malformed input request: #/{path.replace('.', '/')}: "
        f"extraneous key [{key}] is not permitted, please reformat your input and try again."
    )


def _settings_suit_the_model(prompt: Prompt) -> Iterator[str]:
    model, settings = prompt.model, prompt.settings
    for name, value in (("temperature", settings.temperature), ("topP", settings.top_p)):
        if value is not None and model.matches(_TAKE_NO_SAMPLING):
            yield unsupported(name)
    if settings.stop and model.matches(_TAKE_NO_STOP_SEQUENCES):
        yield unsupported("stopSequences")
    if settings.forces_call and model.family == "llama":
        yield unsupported(f"toolConfig.toolChoice.{'tool' if settings.forced_tool else 'any'}")


def _tools_are_defined_once(prompt: Prompt) -> Iterator[str]:
    for tool in prompt.repeated_tools():
        yield f"The tool {tool.name} is already defined at {tool.path}."
    if (name := prompt.settings.forced_tool) and not prompt.has_tool(name):
        yield f"The provided toolChoice {name} is not found in toolConfig.tools."
    if not prompt.tools and any([*prompt.find(CallPart), *prompt.find(ResultPart)]):
        yield (
            "The toolConfig field must be defined when using toolUse and toolResult content blocks."
        )


def _documents_are_named_and_introduced(prompt: Prompt) -> Iterator[str]:
    names = [media.name for media in prompt.find(MediaPart) if media.kind == "document"]
    if not all(map(_DOCUMENT_NAME.fullmatch, names)):
        yield (
            "The document file name can only contain alphanumeric characters, whitespace "
            "characters, hyphens, parentheses, and square brackets. The name can't contain "
            "more than one consecutive whitespace character."
        )
    if len(set(names)) < len(names):
        yield (
            "Messages can't contain duplicate document names. "
            "Rename the document and retry your request."
        )
    if any(turn.of_kind("document") and not turn.of_kind("text") for turn in prompt.turns):
        yield (
            "A text block must be included when using documents. "
            "Add a text block and retry your request."
        )


def _media_suits_the_model(prompt: Prompt) -> Iterator[str]:
    model = prompt.model
    for media in prompt.find(MediaPart):
        if model.is_claude and media.kind == "video":
            yield "This model doesn't support the video content block that you provided."
        if model.is_claude and media.source == "s3":
            yield unsupported("s3Uri")
        if media.kind == "document" and model.matches(_TAKE_NO_DOCUMENTS):
            yield _not_from_users(media)
        if media.actual_format != media.format and not model.is_claude:  # Claude has own words.
            yield (
                f"{FROM_MODEL}The detected file MIME type image/{media.actual_format} does not "
                f"match the expected type image/{media.format}. Reformat your input and try again."
            )


def _media_in_results_suits_the_model(prompt: Prompt) -> Iterator[str]:
    model = prompt.model
    takes_images = not model.is_other_vendor or model.matches(_TAKE_IMAGES_IN_RESULTS)
    for result in prompt.find(ResultPart):
        for media in result.content:
            match media:
                case MediaPart(kind="image") if not takes_images:
                    yield _not_from_users(media)
                case MediaPart(kind="document") if model.matches(_TAKE_NO_DOCUMENTS_IN_RESULTS):
                    yield _not_from_users(media)
                case MediaPart(kind="document" | "video", source="s3") if model.matches("nova-2"):
                    yield malformed(result.path, "toolResult")
                case MediaPart(format="pdf" | "docx") if model.is_nova:
                    yield malformed(result.path, "toolResult")


def _not_from_users(media: MediaPart) -> str:
    return (
        f"This model doesn't support the {media.kind} field for user messages. "
        f"Remove {media.kind} and try again."
    )


def _cited_documents_can_be_cited(prompt: Prompt) -> Iterator[str]:
    for media in prompt.find(MediaPart):
        if not media.is_cited:
            continue
        if prompt.model.is_other_vendor:
            yield "This model doesn't support citations."
        if media.source == "s3":
            yield f"Citations are not supported for the S3 document at {media.path}."
        if media.source == "bytes" and media.format in _TEXT_FORMATS:
            yield (
                f"DocumentSource object at {media.path}.document.source must set one of the "
                "following keys: text, content."
            )


def _the_user_speaks_first(prompt: Prompt) -> Iterator[str]:
    is_strict = prompt.model.is_other_vendor and not prompt.model.matches(_MAY_SPEAK_FIRST)
    if not prompt.turns or (is_strict and prompt.turns[0].role == "assistant"):
        yield (
            "A conversation must start with a user message. "
            "Try again with a conversation that starts with a user message."
        )


def _no_text_is_empty(prompt: Prompt) -> Iterator[str]:
    for part in prompt.empty_texts():
        yield (
            f"The text field in the ContentBlock object at {part.path} is blank. "
            "Add text to the text field, and try again."
        )


def _calls_are_well_made(prompt: Prompt) -> Iterator[str]:
    if any(prompt.misplaced_calls()):
        yield "User messages cannot contain tool uses. Please remove the tool uses and try again."
    for call in prompt.find(CallPart):
        if prompt.model.matches("mistral") and not re.fullmatch("[a-zA-Z0-9]{9}", call.id):
            yield (
                f"{FROM_MODEL}Tool call id was {call.id} but must be a-z, A-Z, 0-9, "
                "with a length of 9."
            )


def _calls_and_results_pair(prompt: Prompt) -> Iterator[str]:
    for fault in prompt.pairing_faults():
        if isinstance(fault, StrayResult):
            yield (
                f"The number of toolResult blocks at {fault.turn.path}.content exceeds the "
                "number of toolUse blocks of previous turn."
            )
        else:
            yield (
                f"Expected toolResult blocks at {fault.next_turn.path}.content "
                f"for the following Ids: {fault.ids}"
            )


def _results_stand_alone(prompt: Prompt) -> Iterator[str]:
    for turn in prompt.turns:
        is_mixed = turn.of_kind("result") and turn.of_kind("result", "cache") != turn.parts
        if is_mixed and prompt.model.matches(_NEED_RESULTS_ALONE):
            yield (
                f"{turn.path}.content: Conversation blocks and tool result blocks cannot be "
                "provided in the same turn."
            )


RULES: tuple[Rule, ...] = (
    _settings_suit_the_model,
    _tools_are_defined_once,
    _documents_are_named_and_introduced,
    _media_suits_the_model,
    _media_in_results_suits_the_model,
    _cited_documents_can_be_cited,
    _results_stand_alone,
    _the_user_speaks_first,
    _no_text_is_empty,
    _calls_are_well_made,
    _calls_and_results_pair,
)
