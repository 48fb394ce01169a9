"""What OpenAI's Chat Completions and the servers that imitate it hold a request to."""

from __future__ import annotations

import string
from functools import lru_cache, partial
from typing import Any

from msgspec.structs import replace

from eventcodec._apis.anthropic.rules import claude_facts
from eventcodec._apis.chat.blocks import (
    API,
    DETAILS,
    THINKING_BLOCKS,
    THINKING_PARTS,
    USUAL_FIELD,
)
from eventcodec._apis.gemini.parts import STAND_IN
from eventcodec._apis.members import without
from eventcodec._mediatypes import as_text
from eventcodec._models import split_model_id
from eventcodec._repairs import (
    alternation,
    cache,
    citations,
    media,
    selection,
    sequence,
    signatures,
    tool_blocks,
    untyped,
)
from eventcodec._repairs.facts import ModelFacts, Row, matching_rows
from eventcodec._repairs.pairing import Pairing
from eventcodec._repairs.rule import BlockRule, Rule
from eventcodec._repairs.surrogates import Surrogates
from eventcodec._repairs.target import NativeInfo, Target
from eventcodec._repairs.turn import (
    CITED,
    EXTRA,
    REASONING,
    Place,
    Turn,
    is_reasoning,
    is_signed,
    members_of,
    with_members,
)
from eventcodec.message import Media, Native, Origin, RedactedReasoning, Text, ToolCall, ToolResult

OPENAIS = ("openai", "azure")
IMAGE_FORMATS = ("png", "jpeg", "gif", "webp")


def rules_for(target: Target) -> list[Rule]:
    facts, server = target.facts, target.model.server
    is_claude = target.model.vendor == "anthropic"
    return [
        # What goes back.
        *selection.which_replies(target),
        *selection.which_blocks(target, carries_media, partial(_carries_state, target.model)),
        signatures.BoundPrefix(target),
        signatures.Resets(target),
        # In what form.
        untyped.MessageFields(target, partial(_is_sent, server)),
        untyped.BlockFields(target),
        Surrogates(target),
        citations.BareDocuments(target),
        tool_blocks.Calls(target, blank_keys=True),
        tool_blocks.JsonValues(target, objects_only=False),
        tool_blocks.Results(target, need_content=True),
        alternation.Blanks(target) if is_claude or facts.alternates else sequence.Gaps(target),
        ServerFields(target),
        signatures.RequiredReasoning(target, blank=" "),
        signatures.SignedCalls(target, STAND_IN),
        ReasoningFields(target),
        # In what order.
        Pairing(
            target,
            string.punctuation,
            longest=40 if server in OPENAIS else 64,
            merges=facts.alternates,
            trusts_issuer=server not in (*OPENAIS, "mistral"),
        ),
        media.ResultMedia(target),
        alternation.Alternation(target, documents_need_text=False)
        if facts.alternates
        else sequence.Sequence(target, is_prefill=_is_prefill),
        *([cache.NewPoints(target, CacheControl(API))] if facts.cache_points else []),
        sequence.PromptMessages(target),
    ]


# Servers and models

# The one field in which each server takes state. Any other gets it back where it came.
_FIELDS: dict[str | None, str] = {
    **dict.fromkeys(("deepseek", "moonshot", "zai"), USUAL_FIELD),
    **dict.fromkeys(("groq", "cerebras"), "reasoning"),
    "mistral": THINKING_PARTS,
}
# Where each gateway takes Claude's signatures.
_GATEWAYS: dict[str | None, str] = {
    **dict.fromkeys(("openrouter", "vercel-gateway", "snowflake"), DETAILS),
    "litellm": THINKING_BLOCKS,
}
COMMON: dict[str, Any] = {
    "own_reasoning": True,
    "system_messages": True,
    "result_status": False,
    "beside_results": "anything",
    "tool_ids": "api",
    "undeclared_calls": True,
    "references": ("url", "file"),
    "result_media": (),
    "citations": False,
    "cache_points": False,
    "highest_temperature": 2,
}
_MISTRALS = {
    "tool_ids": "nine",
    "prefill": False,
    "system_messages": False,
    "alternates": True,
    "beside_results": "nothing",
}
# GPT's and Grok's rows are the same over Responses.
REASONERS: tuple[Row, ...] = (
    ("openai", r"^(o\d|gpt-5(?![.\d]|-chat)|gpt-5\.5|codex)|-pro\b|-codex", {"sampling": "none"}),
    ("openai", r"^(o\d|gpt-[5-9](?!-chat))", {"stop_sequences": False}),
    ("xai", "^grok-(3-mini|[4-9]|code)(?!.*non-reasoning)", {"stop_sequences": False}),
)
_BY_VENDOR: tuple[Row, ...] = (
    *REASONERS,
    ("openai", "^(?!gpt-oss)", {"media": ("image", "document")}),
    ("openai", "audio", {"media": ("audio",)}),
    ("openai", "^(gpt-oss|gpt-3|o1-mini|o3-mini)", {"media": ()}),
    ("openai", "^o1-(mini|preview)", {"system_prompt": "none", "system_messages": False}),
    ("anthropic", "", {"tool_ids": "plain", "cache_points": True, "highest_temperature": 1}),
    ("anthropic", "", {"caches_any_document": True, "own_reasoning": False}),
    ("anthropic", "", {"undeclared_calls": False}),  # A gateway may pass the request to Converse.
    ("moonshot", "^kimi-k2", {"tool_ids": "numbered"}),
    ("google", "^gemini-([3-9]|flash|pro)", {"signed_calls": True}),
    (".*", "^(qwen|gemma)", {"system_prompt": "one", "system_messages": False}),
    ("mistral", "", _MISTRALS),
    ("", "mi[sx]tral", _MISTRALS),  # As local servers name them.
)
_BY_SERVER: tuple[Row, ...] = (
    ("openai|azure", r"^(gpt-(?!oss)|o\d|chatgpt)", {"own_reasoning": False}),
    ("openai|azure|groq|cerebras", "", {"most_stop_sequences": 4}),
    ("google|vertex|bedrock", "", {"own_reasoning": False}),
    (
        "deepseek",
        "",
        {"media": (), "reasoning_beside_calls": True, "reasoning_in_every_reply": True},
    ),
    ("moonshot", "", {"media": ("image", "video"), "reasoning_beside_calls": True}),
    ("moonshot|zai", "", {"highest_temperature": 1}),
    ("groq|cerebras|xai|ollama", "^(?!gpt-oss)", {"media": ("image",)}),
    ("groq|cerebras", "^(llama|kimi-k2-instruct)", {"own_reasoning": False}),
    ("groq", "^compound", {"media": ()}),
    ("baseten", "^deepseek", {"media": ()}),
    ("llamacpp", "^(?!gpt-oss)", {"media": ("image", "audio")}),
    ("mistral", "", {"media": ("image",), "tool_ids": "nine", "prefill": False}),
    ("mistral", "", {"alternates": False, "highest_temperature": 1.5}),
    ("mistral", "^voxtral", {"media": ("audio",)}),
    ("perplexity", "", {"alternates": True, "prefill": False, "system_messages": False}),
)


@lru_cache(maxsize=256)
def facts_of(model: Origin) -> ModelFacts:
    name = split_model_id(model.model)[1]
    facts = (
        COMMON | claude_facts(model.vendor, name) | matching_rows(_BY_VENDOR, model.vendor, name)
    )
    facts |= matching_rows(_BY_SERVER, model.server, name)
    if model.server not in ("google", "vertex"):  # A router sees to that itself.
        facts.pop("signed_calls", None)
    return ModelFacts(**facts)


# Blocks


def carries_media(medium: Media) -> bool:
    if medium.reference is not None:
        if medium.kind == "document":
            return media.is_file_id(medium, foreign="file_01")
        return medium.kind != "audio" and media.source_of(medium) == "url"
    formats = {"image": IMAGE_FORMATS, "document": ("pdf",), "audio": ("wav", "mp3")}
    return bool(medium.data and medium.format) and medium.format in formats.get(
        medium.kind, [medium.format]
    )


def _carries_state(model: Origin, block: Any, turn: Turn) -> bool:
    if not is_reasoning(block):
        return _may_be_gemini(model, turn.origin) and _has_place_for_signature(block, turn)
    if type(block) is RedactedReasoning and as_text(block.data) is None:
        return False
    if model.vendor == "anthropic" and model.server in _GATEWAYS:
        return True
    field = members_of(block, API).get("field")
    is_own = turn.origin.server in (None, model.server)
    return is_own and field is not None and field == _FIELDS.get(model.server, field)


def _may_be_gemini(model: Origin, writer: Origin) -> bool:
    """Only Gemini signs text and calls, but a proxy may give it another vendor's model's name."""
    if model.server in _FIELDS or model.vendor == "anthropic":
        return False
    return model.vendor in ("google", None, writer.vendor)


def _has_place_for_signature(block: Any, turn: Turn) -> bool:
    """Each call has one, and the message one for all its text."""
    if type(block) is not Text:
        return type(block) is ToolCall
    signed = (each for each in reversed(turn.blocks) if type(each) is Text and each.signature)
    return block is next(signed)


_PREFILL_MARKS = ("prefix", "partial")  # Mistral's and DeepSeek's; Kimi's and Qwen's.


def _is_sent(server: str | None, turn: Turn, name: str) -> bool:
    """Of a message's own fields. Only OpenAI's servers surely know the developer's role."""
    if name == "role":
        return server in OPENAIS and turn.role == "system"
    return name in ("name", "cache_control", *_PREFILL_MARKS)


def _is_prefill(turn: Turn) -> bool:
    return any(map((turn.members or {}).get, _PREFILL_MARKS))


def describe(native: Native) -> NativeInfo:
    return NativeInfo(places=("system", "instruction", "message"), is_signed=DETAILS in native.data)


class ServerFields(BlockRule):
    """A reply's untyped fields are its server's, and may hold state such as a signature."""

    kinds = EXTRA | CITED

    def fit(self, block: Any, place: Place, turn: Turn) -> Any:
        if type(block) is Native or is_reasoning(block):
            return block
        if type(block) is Text and block.citations:
            block = replace(block, citations=())  # Only a response has annotations.
        target, members = self.target, dict(members_of(block, API))
        is_openai = target.model.server in OPENAIS
        if not is_openai:
            members.pop("refusal", None)
        # The caller who asks for new cache points needs no report of the old.
        if (target.cache or is_openai) and members.pop("cache_control", None) and not target.cache:
            self.report("cache-point", turn, "the server places its own")
        if turn.role == "assistant" and not target.takes_state(turn):
            if not is_openai and target.is_foreign(turn):
                members.pop("type", None)  # A free-text call goes as a function's.
            if private := tuple(members.keys() - {"type", "refusal", "cache_control"}):
                self.report(
                    "foreign-content", turn, "a block goes without its server's fields", True
                )
                members = without(members, private)
        return with_members(block, API, members)


class ReasoningFields(BlockRule):
    """Notes the field in which this server takes reasoning, which no report needs to mention."""

    kinds = REASONING

    def fit(self, block: Any, place: Place, turn: Turn) -> Any:
        field = (_GATEWAYS if is_signed(block) else _FIELDS).get(self.target.model.server)
        if field is None or field == members_of(block, API).get("field", USUAL_FIELD):
            return block
        format = {"format": "anthropic-claude-v1"} if field == DETAILS else {}
        return with_members(block, API, {"field": field, **format})


class CacheControl(cache.CacheControl):
    """For Claude behind a gateway, which takes a point only on a part of a message's content."""

    def with_point(self, block: Any, ttl: str | None) -> list[Any] | None:
        if type(block) is ToolResult and block.content:
            marked = self.with_point(block.content[-1], ttl)
            return marked and [replace(block, content=(*block.content[:-1], *marked))]
        return super().with_point(block, ttl) if type(block) in (Text, Media) else None
