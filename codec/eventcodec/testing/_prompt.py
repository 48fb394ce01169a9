"""A request as the rules see it, whichever API spelled it.

An API's subclass of `BasePrompt` reads a body, and rejects one of the wrong shape. Its rules then
judge what the body says. For each fault that it finds, a rule yields the service's message, or a
`Rejection` where the service says more than that.
"""

from __future__ import annotations

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple, TypeVar

from eventcodec import ArgumentError, Message
from eventcodec.testing._fields import JsonObject, Rejection, expect
from eventcodec.testing._models import Model

Kind = Literal[
    "text", "reasoning", "redacted", "call", "result", "server_call", "server_result", "cache",
    "image", "document", "video", "audio", "compaction", "fallback", "tool_reference", "other",
]  # fmt: skip
REASONING: tuple[Kind, ...] = ("reasoning", "redacted")
ROLES = ("user", "assistant", "system")

ReasoningFlaw = Literal["bad_signature", "bad_data", "other_model", "modified", "unbound"]

_SURROGATE = re.compile("[\ud800-\udfff]")
_IMAGE_MAGIC = {
    "png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "jpeg": re.compile(rb"\xff\xd8\xff"),
    "gif": re.compile(rb"GIF8[79]a"),
    "webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
}


@dataclass
class Part:
    """One content block. `path` is its place in the body."""

    kind: Kind
    path: str


@dataclass
class TextPart(Part):
    text: str


@dataclass
class ReasoningPart(Part):
    signature: str


@dataclass
class CallPart(Part):
    id: str
    name: str
    toolset: str | None = None
    caller: str | None = None
    """The id of the server call whose code made this one."""


@dataclass
class ResultPart(Part):
    call_id: str
    content: list[Part] = field(default_factory=list)
    is_error: bool = False
    is_running: bool = False
    toolset: str | None = None


@dataclass
class MediaPart(Part):
    format: str
    source: Literal["bytes", "text", "s3", "url", "file"]
    data: bytes = b""
    name: str = ""
    is_cited: bool | None = None
    """`None` where citations cannot be turned on."""
    is_inlined: bool = False
    """Whether the service hands this document to the model as plain text."""

    @property
    def actual_format(self) -> str:
        """The format that an image's bytes plainly have, or else the stated one."""
        found = [name for name, magic in _IMAGE_MAGIC.items() if magic.match(self.data)]
        return found[0] if found and self.kind == "image" else self.format


@dataclass
class ReferencePart(Part):
    """A block that adds, removes or points at a tool by its name."""

    name: str


_P = TypeVar("_P", bound=Part)


@dataclass(eq=False)
class Turn:
    """A run of messages with one role, which the services merge."""

    role: str
    path: str
    parts: list[Part]

    def of_kind(self, *kinds: Kind) -> list[Part]:
        return [part for part in self.parts if part.kind in kinds]

    def find(self, type_: type[_P]) -> list[_P]:
        return [part for part in self.parts if isinstance(part, type_)]

    @property
    def last_kind(self) -> Kind | None:
        return next((part.kind for part in reversed(self.parts) if part.kind != "cache"), None)


class ToolEntry(NamedTuple):
    """One entry in the list of tools. A set of tools has no name."""

    path: str
    name: str | None
    meaning: JsonObject
    """What a signature binds of it, which is the same in every API."""


@dataclass
class Settings:
    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None
    stop: list[str] = field(default_factory=list)
    forces_call: bool = False
    forced_tool: str | None = None
    reasoning: Literal["off", "budgeted", "adaptive"] | None = None
    drops_unbound_reasoning: bool = False


class StrayResult(NamedTuple):
    turn: Turn
    result: ResultPart


class UnansweredCalls(NamedTuple):
    turn: Turn
    next_turn: Turn
    ids: str


class Exchange(NamedTuple):
    """A reply as it was issued, with the request that it answered."""

    prompt: BasePrompt
    reply: Message


class BasePrompt(ABC):
    def __init__(self, body: JsonObject, model: Model) -> None:
        _check_encoding(expect(body, dict, "body"))
        self.body = body
        self.model = model

    @abstractmethod
    def check(self) -> None:
        """Raise `Rejection` for the first rule that the request breaks."""

    def state_faults(self, earlier: Sequence[Exchange]) -> Iterable[Rejection]:
        """What is wrong with the state that only its own server reads, given what that issued."""
        return ()


class Prompt(BasePrompt):
    """A request that can reach Claude, whose reasoning the ledger follows from API to API."""

    keeps_order = True
    """Whether a message can say where its reasoning stood among its other blocks."""

    def __init__(self, body: JsonObject, model: Model) -> None:
        super().__init__(body, model)
        self.system: list[Part] = []
        self.tools: list[ToolEntry] = []
        self.added_tools: list[ToolEntry] = []
        self.turns: list[Turn] = []
        self.settings = Settings()
        self.cache_lifetimes: list[object] = []
        self.resumes = False
        """Whether the last message is known to be a reply that the service paused."""

    @abstractmethod
    def history(self) -> list[Message]:
        """The request's messages, to compare with the replies that were issued."""

    @abstractmethod
    def read_native(self, fields: JsonObject) -> tuple[Kind, JsonObject]:
        """The kind of a block that has no type of its own, and what a signature binds of it."""

    @abstractmethod
    def explain(self, flaw: ReasoningFlaw, message: int, block: int) -> str:
        """The service's message for reasoning that is not as it was issued."""

    def add_message(self, role: str, path: str, parts: list[Part]) -> None:
        if self.turns and self.turns[-1].role == role:
            self.turns[-1].parts += parts
        else:
            self.turns.append(Turn(role, path, parts))

    def find(self, type_: type[_P]) -> Iterator[_P]:
        """The parts of one type, in order: the system prompt's, the turns' and their results'."""
        for parts in (self.system, *[turn.parts for turn in self.turns]):
            for part in parts:
                inner = part.content if isinstance(part, ResultPart) else []
                yield from [found for found in (part, *inner) if isinstance(found, type_)]

    def has_tool(self, name: str) -> bool:
        """A set of tools does not list its members, so it may hold any name."""
        return any(tool.name in (name, None) for tool in self.tools + self.added_tools)

    def repeated_tools(self) -> Iterator[ToolEntry]:
        """The first entry for each name that is defined again."""
        first: dict[str, ToolEntry] = {}
        for tool in self.tools:
            if tool.name is not None and first.setdefault(tool.name, tool) is not tool:
                yield first[tool.name]

    def empty_texts(self) -> Iterator[Part]:
        for parts in (self.system, *[turn.parts for turn in self.turns]):
            yield from [part for part in parts if isinstance(part, TextPart) and not part.text]

    def misplaced_calls(self) -> Iterator[CallPart]:
        for turn in self.turns:
            if turn.role != "assistant":
                yield from turn.find(CallPart)

    def pairing_faults(self) -> Iterator[StrayResult | UnansweredCalls]:
        """Each call is answered at the start of the next turn, and once, unless it still runs."""
        edge = Turn("", f"messages.{len(self.turns)}", [])
        server_calls: set[str] = set()
        running: set[str] = set()
        for before, turn in pairwise([edge, *self.turns, edge]):
            waiting = dict.fromkeys(c.id for c in before.find(CallPart) if c.kind == "call")
            expected = set(waiting)
            is_leading = turn.role == "user"
            for part in turn.parts:
                if isinstance(part, ResultPart) and part.kind == "result":
                    if part.call_id not in expected and part.call_id not in running:
                        yield StrayResult(turn, part)
                    expected.discard(part.call_id)
                    (running.add if part.is_running else running.discard)(part.call_id)
                    if is_leading:
                        waiting.pop(part.call_id, None)
                    continue
                is_leading = is_leading and part.kind == "cache"
                if isinstance(part, CallPart) and part.kind == "server_call":
                    server_calls.add(part.id)
                elif isinstance(part, ResultPart) and part.call_id not in server_calls:
                    yield StrayResult(turn, part)
            if waiting:
                yield UnansweredCalls(before, turn, ", ".join(waiting))


Rule = Callable[[Prompt], Iterator[str]]


_Judged = TypeVar("_Judged", bound=BasePrompt)


def enforce(
    rules: Iterable[Callable[[_Judged], Iterable[str | Rejection]]],
    prompt: _Judged,
    heading: str = "",
) -> None:
    for rule in rules:
        for fault in rule(prompt):
            raise Rejection(heading + fault) if isinstance(fault, str) else fault


def _check_encoding(body: JsonObject) -> None:
    try:
        text = json.dumps(body, ensure_ascii=False, allow_nan=False)
    except TypeError as error:
        raise ArgumentError(f"body must be parsed JSON, with binary as base64: {error}") from None
    except (ValueError, RecursionError) as error:
        raise Rejection(f"The request body is not valid JSON: {error}") from None
    if half := _SURROGATE.search(text):
        missing = "low" if half[0] < "\udc00" else "high"
        raise Rejection(f"The request body is not valid JSON: no {missing} surrogate in string")
