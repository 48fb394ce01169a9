"""What OpenAI's Responses and the servers that imitate it hold a request to."""

from __future__ import annotations

import string
from collections.abc import Iterable
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any

from msgspec.structs import replace

from eventcodec._apis.anthropic.rules import claude_facts
from eventcodec._apis.chat.rules import COMMON, IMAGE_FORMATS, REASONERS
from eventcodec._apis.members import if_kind, without
from eventcodec._apis.responses.items import API
from eventcodec._apis.responses.request_in import IMPORTED, MESSAGE_NUMBER, OUTPUTS, STORED_CALL
from eventcodec._mediatypes import mime_type_of, type_of_name
from eventcodec._models import split_model_id
from eventcodec._repairs import (
    citations,
    media,
    replies,
    selection,
    sequence,
    signatures,
    tool_blocks,
    untyped,
)
from eventcodec._repairs.echoes import ResultEchoes
from eventcodec._repairs.facts import ModelFacts, Row, matching_rows
from eventcodec._repairs.pairing import Pairing
from eventcodec._repairs.rule import Rule, Seen, TurnRule
from eventcodec._repairs.surrogates import Surrogates
from eventcodec._repairs.target import NativeInfo, Target
from eventcodec._repairs.turn import (
    EXTRA,
    NATIVE,
    REASONING,
    RESULT,
    Turn,
    is_empty,
    is_reasoning,
    members_of,
    with_members,
)
from eventcodec.message import (
    NO_EXTRA,
    Json,
    Media,
    Native,
    Origin,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
)

_OPENAIS_OWN = ("openai", "azure", "chatgpt")
_OPENAIS = (*_OPENAIS_OWN, "copilot")  # That one puts ids of its own in place of OpenAI's.


def rules_for(target: Target) -> list[Rule]:
    server = target.model.server
    carries = partial(carries_media, any_document=server in _OPENAIS)
    return [
        # What goes back.
        *selection.which_replies(target),
        *selection.which_blocks(target, carries, lambda block, _: type(block) is Reasoning),
        signatures.Resets(target),
        # In what form.
        untyped.MessageFields(target, partial(_is_sent, server)),
        untyped.BlockFields(target, partial(_for_request, target.facts)),
        Surrogates(target),
        citations.BareDocuments(target),
        tool_blocks.Calls(target, blank_keys=True),
        tool_blocks.JsonValues(target, objects_only=False),
        tool_blocks.Results(target, need_content=True),
        sequence.Gaps(target, lambda text: _id_of(text) is not None),
        WholeReplies(target),
        replies.CallsLast(target),
        # In what order.
        Pairing(target, string.punctuation, _may_wait, merges=False, has_call_elsewhere=_is_stored),
        ResultEchoes(target, echo),
        media.ResultMedia(target),
        TypedOutputs(target),
        sequence.Sequence(target),
        # ChatGPT's endpoint takes a system prompt only as instructions.
        *([] if server == "chatgpt" else [sequence.PromptMessages(target, keeps_option=True)]),
    ]


# Servers and models

_COMMON: dict[str, Any] = COMMON | {
    "media": ("image", "document"),
    "result_media": ("image", "document"),
    "lowest_max_tokens": 16,
    "stop_sequences": False,
}
_BY_VENDOR: tuple[Row, ...] = (
    *REASONERS,
    # Without its encrypted content, reasoning is looked up by its id, and may not have been stored.
    ("openai", "^(?!gpt-oss)", {"own_reasoning": False}),
    ("openai", "^gpt-oss", {"media": ()}),
    ("anthropic", "", {"tool_ids": "plain", "highest_temperature": 1, "undeclared_calls": False}),
)
_BY_SERVER: tuple[Row, ...] = (
    ("|".join(_OPENAIS), "^(?!gpt-oss)", {"own_reasoning": False}),
    (f"(?!({'|'.join(_OPENAIS)})$).*", "", {"result_media": ()}),
    ("deepseek", "", {"media": (), "text_after_calls": False}),
)


@lru_cache(maxsize=256)
def facts_of(model: Origin) -> ModelFacts:
    name = split_model_id(model.model)[1]
    facts = (
        _COMMON | claude_facts(model.vendor, name) | matching_rows(_BY_VENDOR, model.vendor, name)
    )
    return ModelFacts(**facts | matching_rows(_BY_SERVER, model.server, name))


# Blocks

_ID_PREFIXES = {Text: "msg", Reasoning: "rs", ToolCall: "fc", "custom_tool_call": "ctc"}
_KEPT_WITHOUT_ID = ("phase", "refusal", "namespace", "async")
_CALLS_WITHOUT_ID = ("custom_tool_call", "shell_call", "apply_patch_call", "tool_search_call")


def carries_media(medium: Media, any_document: bool = True) -> bool:
    if medium.kind not in ("image", "document"):
        return False
    if medium.reference is not None:
        named, _ = type_of_name(medium.reference) or (None, None)
        if medium.kind == "document" and named in ("audio", "video"):
            return False
        return media.source_of(medium) == "url" or media.is_file_id(medium, foreign="file_01")
    if medium.kind == "image":
        return bool(medium.data) and medium.format in IMAGE_FORMATS
    is_known = "/" not in (medium.format or "") and mime_type_of(medium.kind, medium.format)
    return bool(medium.data and (medium.format == "pdf" or (any_document and is_known)))


def describe(native: Native) -> NativeInfo:
    data = native.data
    if "part" in data:
        return NativeInfo(places=("system", "instruction", "message", "result"))
    is_compaction = data.get("type") == "compaction"
    return NativeInfo(
        role="compaction"
        if is_compaction and IMPORTED not in native.extra.get(API, ())
        else "content",
        places=("message",),
        is_signed=is_compaction or "encrypted_content" in data,
        spares_its_reply=True,
    )


def echo(call: ToolCall) -> dict[str, Any]:
    members = members_of(call, API)
    kind = OUTPUTS.get(if_kind(members.get("type"), str))
    return {
        name: value for name, value in (("type", kind), ("caller", members.get("caller"))) if value
    }


def _may_wait(block: ToolCall | ToolResult) -> bool:
    return type(block) is ToolCall and members_of(block, API).get("async") is True


def _is_stored(result: ToolResult) -> bool:
    return members_of(result, API).get(STORED_CALL) is True


def _is_sent(server: str | None, turn: Turn, name: str) -> bool:
    """Of a message's own fields: the developer's role, which DeepSeek does not know."""
    return name == "role" and turn.role == "system" and server != "deepseek"


def _for_request(facts: ModelFacts, block: Any) -> Any:
    members = members_of(block, API)
    if type(block) is Reasoning and "content" in members and not facts.own_reasoning:
        # GPT takes the text of its reasoning only as a summary.
        return with_members(block, API, without(members, ("content", "summary")))
    unwanted: tuple[str, ...] = ("logprobs", "created_by")
    if type(block) is ToolResult:  # Its kind and caller follow from its call as that is sent.
        unwanted = ("id",) if _is_stored(block) else ("id", "type", "caller")
    if type(block) is Native or members.keys().isdisjoint(unwanted):
        return block
    return with_members(block, API, without(members, unwanted))


class WholeReplies(TurnRule):
    """A reasoning item and the ids after it need each other. So both go back, or neither does."""

    kinds = REASONING | EXTRA | NATIVE

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._needs_pairs = not target.facts.own_reasoning
        self._sent_ids = Seen()
        self._has_withheld_ids = target.outline.checkpoint_position >= 0

    def fit_turn(self, turn: Turn) -> None:
        if turn.role != "assistant":
            turn.blocks = [block for block in turn.blocks if not self._is_orphan(block, turn)]
            return
        if problem := self._problem(turn):
            self._withhold_ids(turn, problem)
        else:
            self._drop_trailing_reasoning(turn)
        sent = _ids_in(turn.blocks)
        for id in sent:
            self._sent_ids.add(id)
        self._has_withheld_ids |= sent != _ids_in(turn.message.content)

    def _is_orphan(self, block: Any, turn: Turn) -> bool:
        """While no id is withheld, a request that is not here is one that the server holds."""
        request = if_kind(members_of(block, API).get("approval_request_id"), str)
        if request is None or self._sent_ids.has(request) or not self._has_withheld_ids:
            return False
        self.report("item-id", turn, "it answers an approval request that is withheld", True)
        return True

    def _problem(self, turn: Turn) -> str | None:
        stored, sent = turn.message.content, turn.blocks
        if not self.target.takes_state(turn):
            return "it is another issuer's, cut or reset"
        if sum(map(is_reasoning, stored)) != sum(map(is_reasoning, sent)):
            return "some of its reasoning is withheld"
        ids = _ids_in(sent)
        if any(map(self._sent_ids.has, ids)):
            return "an earlier reply has the same ids"
        if self.target.model.server in _OPENAIS_OWN and any(map(_has_strange_id, sent)):
            return "an id is not in the server's form"
        followers = [
            after for each, after in pairwise(stored) if is_reasoning(each) and _id_of(each)
        ]
        if self._needs_pairs and not ids.issuperset(map(_id_of, followers)):
            return "what followed its reasoning has lost its id"
        return None

    def _drop_trailing_reasoning(self, turn: Turn) -> None:
        blocks = turn.blocks
        if self._needs_pairs or all(map(is_reasoning, blocks)):
            while blocks and is_reasoning(blocks[-1]):
                self.report("trailing-reasoning", turn, "nothing that can be sent follows it", True)
                blocks.pop()

    def _withhold_ids(self, turn: Turn, problem: str) -> None:
        if _ids_in(turn.blocks):
            self.report("item-id", turn, f"{problem}, so its items go without their ids")
        knows_fields = self.target.model.server in _OPENAIS or not self.target.is_foreign(turn)
        kept = []
        numbers: dict[object, int] = {}
        for block in turn.blocks:
            if _needs_its_id(block):
                self.report("item-id", turn, "an item that needs its id is withheld", True)
            elif type(block) is Native:
                kept.append(block)
            elif not is_empty(block):
                members = _beside_id(block) if knows_fields else {}
                if type(block) is Text:
                    message = _id_of(block) or str(members_of(block, API).get(MESSAGE_NUMBER))
                    members[MESSAGE_NUMBER] = numbers.setdefault(message, len(numbers))
                kept.append(with_members(block, API, members))
        turn.blocks = kept


def _id_of(block: Any) -> str | None:
    id = members_of(block, API).get("id")
    return id if type(id) is str else None


def _ids_in(blocks: Iterable[Any]) -> set[str]:
    return set(filter(None, map(_id_of, blocks)))


def _has_strange_id(block: Any) -> bool:
    kind = if_kind(members_of(block, API).get("type"), str) or type(block)
    id = _id_of(block)
    return id is not None and not id.startswith(_ID_PREFIXES.get(kind, ""))


def _needs_its_id(block: Any) -> bool:
    if type(block) is Native:  # A compaction stands alone.
        return "id" in block.data and block.data.get("type") != "compaction"
    return is_reasoning(block)


def _beside_id(block: Any) -> dict[str, Any]:
    """What an item keeps without its id. A call that loses its `type` goes as a function's."""
    members = members_of(block, API)
    if type(block) is ToolCall and block.runnable and members.get("type") in _CALLS_WITHOUT_ID:
        return without(members, ("id", "caller"))
    return {name: members[name] for name in _KEPT_WITHOUT_ID if name in members}


class TypedOutputs(TurnRule):
    """The output of a built-in tool has a fixed form. What does not fit follows the results."""

    kinds = RESULT

    def fit_turn(self, turn: Turn) -> None:
        for position, result in enumerate(turn.blocks.copy()):
            if type(result) is not ToolResult or result.extra is NO_EXTRA:
                continue
            kept, moved = _split_output(members_of(result, API).get("type"), list(result.content))
            if moved:
                self.report(
                    "misplaced-block", turn, "this tool's output cannot hold all its result"
                )
                turn.blocks[position] = replace(result, content=tuple(kept))
                turn.blocks += tool_blocks.result_as_blocks(
                    replace(result, content=tuple(moved)), self.target
                )


def _split_output(kind: object, content: list[Any]) -> tuple[list[Any], list[Any]]:
    """The blocks that an output of this kind can hold, and the others."""
    places = list(enumerate(content))
    match kind:
        case "computer_call_output":
            held = [at for at, each in places if type(each) is Media and each.kind == "image"][-1:]
        case "tool_search_output":
            held = [at for at, b in places if type(b) is Json and isinstance(b.value, list)][:1]
        case "shell_call_output" | "local_shell_call_output" | "apply_patch_call_output":
            held = [at for at, each in places if type(each) in (Text, Json)]
        case _:
            return content, []
    staying = set(held)
    return [content[at] for at in held], [each for at, each in places if at not in staying]
