"""The replies that the fake service has issued, and whether a request returns them intact."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import groupby, product, starmap, takewhile

from msgspec import to_builtins
from msgspec.structs import replace

from eventcodec import (
    Block,
    EventCodecError,
    Json,
    Media,
    Message,
    Native,
    Reasoning,
    RedactedReasoning,
    Text,
    ToolCall,
    ToolInputError,
    ToolResult,
    ending_of,
)
from eventcodec.limits import DEPTH_CEILING
from eventcodec.message import NO_EXTRA, parse_arguments
from eventcodec.testing._fields import Rejection
from eventcodec.testing._models import Model
from eventcodec.testing._prompt import (
    REASONING,
    BasePrompt,
    Exchange,
    Kind,
    Prompt,
    ReasoningFlaw,
    TextPart,
)

Seal = str | bytes
"""A signature, or redacted bytes."""


@dataclass(frozen=True)
class _Mark:
    """A block as the service remembers it, whichever API spelled it."""

    kind: Kind
    says: bytes
    seal: Seal | None = None
    is_blank: bool = False
    """Whether a request may have to leave it out, as with whitespace or unsigned reasoning."""


_Layout = Sequence[_Mark]


@dataclass(frozen=True)
class _Issued:
    says: bytes
    model: Model
    layouts: list[_Layout]  # The messages in which the block may come back.
    prefix: bytes
    previous: Seal | None
    follows_directly: bool


class _Prefix:
    """All that precedes a block: a digest of the content, and the chain of reasoning."""

    def __init__(self, prompt: Prompt) -> None:
        system = [part.text for part in prompt.system if isinstance(part, TextPart)]
        self._start = sha256(_canonical([system, [tool.meaning for tool in prompt.tools]]))
        self.digest = self._start.copy()
        self.previous: Seal | None = None
        self.after_seal = False

    def add(self, role: str, mark: _Mark) -> None:
        self.after_seal = mark.seal is not None
        if mark.seal is not None:
            self.previous = mark.seal
        elif mark.kind == "compaction":
            self.digest, self.previous = self._start.copy(), None
        elif mark.kind not in ("cache", "reasoning"):
            self.digest.update(role.encode() + mark.says)


class Ledger:
    def __init__(self) -> None:
        self._reasoning = _SignedReasoning()
        self._exchanges: dict[str | None, list[Exchange]] = {}

    def judge(self, prompt: BasePrompt) -> None:
        """Raise `Rejection` if a request breaks a rule, or has state that is not as issued."""
        if isinstance(prompt, Prompt):
            self._reasoning.judge(prompt)
        else:
            prompt.check()
        for fault in prompt.state_faults(self._exchanges.get(prompt.model.server, ())):
            raise fault

    def record(self, prompt: BasePrompt, reply: Message) -> None:
        self._exchanges.setdefault(prompt.model.server, []).append(Exchange(prompt, reply))
        if isinstance(prompt, Prompt):
            self._reasoning.record(prompt, reply)


class _SignedReasoning:
    """Reasoning that belongs to a vendor, not to a server, and so may come back by any route."""

    def __init__(self) -> None:
        self._issued: dict[Seal, list[_Issued]] = {}
        self._paused: list[_Layout] = []

    def judge(self, prompt: Prompt) -> None:
        try:
            history = prompt.history()
        except EventCodecError as error:
            raise Rejection(str(error)) from None
        prompt.resumes = prompt.resumes or self._ends_in_pause(prompt, history)
        prompt.check()
        self._verify(prompt, history)

    def record(self, prompt: Prompt, reply: Message) -> None:
        history, prefix = prompt.history(), _Prefix(prompt)
        for message in history:
            for mark in _marks(message, prompt):
                prefix.add(message.role, mark)
        marks = _marks(reply, prompt)
        if ending_of(reply) == "paused" and _substance(marks):
            self._paused.append(_substance(marks))
        layouts: list[_Layout] = [marks]
        if history and history[-1].role == "assistant":  # The reply continues that message.
            layouts.append(_marks(history[-1], prompt) + marks)
        for position, mark in enumerate(marks):
            if mark.kind == "fallback":
                layouts.append(marks[position:])
            if mark.seal is not None:
                link = prefix.digest.digest(), prefix.previous, prefix.after_seal
                issued = _Issued(mark.says, prompt.model, layouts, *link)
                self._issued.setdefault(mark.seal, []).append(issued)
            prefix.add("assistant", mark)

    def _ends_in_pause(self, prompt: Prompt, history: list[Message]) -> bool:
        """Whether `history` ends with a reply that was issued as paused."""
        if not history or history[-1].role != "assistant":
            return False
        last = _substance(_latest_reply(history, prompt))
        return any(last[-len(paused) :] == paused for paused in self._paused)

    def _verify(self, prompt: Prompt, history: list[Message]) -> None:
        """Raise `Rejection` unless all reasoning is as it was issued."""
        prefix = _Prefix(prompt)
        is_bound = prompt.model.binds_prefix and not prompt.settings.drops_unbound_reasoning
        latest = max((n for n, m in enumerate(history) if m.role == "assistant"), default=None)
        for number, message in enumerate(history):
            marks = _marks(message, prompt)
            layouts: list[_Layout] = []
            if number == latest:
                layouts = [marks, _latest_reply(history[: number + 1], prompt)]
            for position, mark in enumerate(marks):
                if flaw := self._flaw(mark, prompt, layouts, prefix if is_bound else None):
                    raise Rejection(prompt.explain(flaw, number, position))
                prefix.add(message.role, mark)

    def _flaw(
        self, mark: _Mark, prompt: Prompt, layouts: list[_Layout], prefix: _Prefix | None
    ) -> ReasoningFlaw | None:
        """`layouts` is empty for all but the latest reply, as only its order is checked."""
        if mark.seal is None:
            return None
        model = prompt.model
        invalid: ReasoningFlaw = "bad_signature" if mark.kind == "reasoning" else "bad_data"
        # A script may use one signature many times, so each test narrows the candidates.
        found = [issued for issued in self._issued.get(mark.seal, ()) if model.reads(issued.model)]
        if not found:
            return "other_model" if model.family == "gpt" else invalid
        found = [issued for issued in found if issued.says == mark.says]
        if not found:
            return "modified" if layouts else invalid
        if layouts and not model.is_other_vendor:
            keeps = _keeps if prompt.keeps_order else _keeps_reasoning
            found = [one for one in found if any(starmap(keeps, product(layouts, one.layouts)))]
            if not found:
                return "modified"
        if prefix is not None and not any(_is_bound(issued, prefix) for issued in found):
            return "unbound"
        return None


def _is_bound(issued: _Issued, prefix: _Prefix) -> bool:
    if not issued.model.binds_prefix:
        return True
    # The oldest reasoning may be removed, but not part of a run or of the middle.
    starts_chain = prefix.previous is None and not issued.follows_directly
    is_chained = starts_chain or prefix.previous == issued.previous
    return is_chained and prefix.digest.digest() == issued.prefix


def _keeps(returned: _Layout, sent: _Layout) -> bool:
    """Whether a message has the reasoning that was sent, in the same runs and the same places."""
    answered = list(sent)
    while answered and (answered[-1].kind in REASONING or answered[-1].is_blank):
        answered.pop()  # A request cannot end in reasoning, so that may be left out.
    if _runs(returned) not in (_runs(sent), _runs(answered)):
        return False
    places = _places(returned)
    return all(counts & places[says] for says, counts in _places(sent).items() if says in places)


def _keeps_reasoning(returned: _Layout, sent: _Layout) -> bool:
    """Whether a message has the reasoning that was sent, in order, wherever that stood."""
    return [m.seal for m in returned if m.seal] == [m.seal for m in sent if m.seal]


def _runs(layout: _Layout) -> list[list[Seal | None]]:
    grouped = groupby([mark.seal for mark in layout], key=lambda seal: seal is not None)
    return [list(run) for is_sealed, run in grouped if is_sealed]


def _places(layout: _Layout) -> dict[bytes, set[int]]:
    """For each other block, how many blocks of reasoning precede it."""
    places: dict[bytes, set[int]] = {}
    count = 0
    for mark in _substance(layout):
        if mark.seal is not None:
            count += 1
        else:
            places.setdefault(mark.says, set()).add(count)
    return places


def _substance(layout: _Layout) -> _Layout:
    return [mark for mark in layout if not mark.is_blank]


def _latest_reply(history: list[Message], prompt: Prompt) -> _Layout:
    """The assistant messages at the end of `history`, which count as one reply."""
    pieces = list(takewhile(lambda message: message.role == "assistant", reversed(history)))
    return [mark for message in reversed(pieces) for mark in _marks(message, prompt)]


def _marks(message: Message, prompt: Prompt) -> list[_Mark]:
    return [_mark(block, prompt) for block in message.content]


def _mark(block: Block, prompt: Prompt) -> _Mark:
    match block:
        case Text(text):
            return _Mark("text", _canonical(text), is_blank=not text.strip())
        case Reasoning(text, signature):
            return _Mark("reasoning", _canonical(text), signature or None, is_blank=not signature)
        case RedactedReasoning(data):
            return _Mark("redacted", b"", data)
        case ToolCall(id, name, arguments):
            try:
                return _Mark(
                    "call", _canonical([id, name, parse_arguments(arguments, DEPTH_CEILING)])
                )
            except ToolInputError:
                return _Mark("call", _canonical([id, name, arguments]))
        case ToolResult(call_id, content, is_error):
            items = [_mark(item, prompt).says for item in content]
            return _Mark("result", _canonical([call_id, is_error, items]))
        case Json(value):
            return _Mark("other", _canonical({"json": value}))
        case Media():
            return _Mark("other", _canonical(replace(block, extra=NO_EXTRA)))
        case Native(_, fields):
            kind, meaning = prompt.read_native(dict(fields))
            return _Mark(kind, _canonical(meaning), is_blank=kind == "cache")


def _canonical(value: object) -> bytes:
    return json.dumps(value, sort_keys=True, default=to_builtins).encode()
