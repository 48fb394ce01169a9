"""What an API provides in order to be a target of replay."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from eventcodec._jsontext import copy_json, encode_json
from eventcodec._repairs.facts import ModelFacts
from eventcodec._repairs.rule import Rule
from eventcodec._repairs.target import NativeInfo, Target
from eventcodec._repairs.tool_blocks import legal_name
from eventcodec._repairs.untyped import own_fields
from eventcodec._tools import Settings, Tool
from eventcodec.errors import ArgumentError, excerpt
from eventcodec.limits import DEPTH_CEILING
from eventcodec.message import Block, Fields, Native, Origin, ToolCall

JsonObject = dict[str, Any]


class Written(NamedTuple):
    """A request whose parts are in its API's spelling. Its messages cost time to make."""

    model: str | None
    system: list[Any]
    settings: JsonObject
    messages: Callable[[], list[Any]]
    chunks: Callable[[], list[bytes]]
    """The messages as JSON, in pieces for commas to join."""
    key: str
    """The name of the messages in a body."""


class RequestFormat(ABC):
    """One API's requests: what its models take, the rules that see to it, and the spelling.

    All that is written is as the API's SDK takes it, and shares nothing with the history.
    """

    name: str
    """The key of its fields in `extra`, and the `api` of its `Native` blocks."""

    implied_fields: frozenset[str]
    """Keys of `extra` that typed fields already convey, so that leaving them out loses nothing."""

    implied_message_fields: frozenset[str] = frozenset()
    """The same, of a message."""

    makes_media = False
    """Whether its replies can hold media."""

    chooses_server_tools = True
    """Whether a request with only the server's own tools may have a tool choice."""

    cites_documents = False
    """Whether it has a form for a citation of one of the request's documents."""

    longest_tool_name = 64

    def tool_name(self, name: str) -> str:
        """A legal name, which is the same for a tool and for its calls."""
        return legal_name(name, self.longest_tool_name)

    def relays_state(self, model: Origin) -> bool:
        """Whether it carries a model's opaque state as issued, so that this can change API."""
        return True

    def signs(self, block: Block) -> bool:
        """Whether it has a place for a signature on this block, which is not reasoning."""
        return False

    def echo(self, call: ToolCall) -> JsonObject:
        """The members that a result must repeat from its call."""
        return {}

    @abstractmethod
    def facts(self, model: Origin) -> ModelFacts: ...

    @abstractmethod
    def describe(self, native: Native) -> NativeInfo: ...

    def retype(self, native: Native) -> Block:
        """The typed block that one of its `Native` blocks stands for, or else itself."""
        return native

    @abstractmethod
    def rules_for(self, target: Target) -> list[Rule]:
        """The rules that make a history a request, in the order in which they run."""

    @abstractmethod
    def write_block(self, block: Any) -> JsonObject:
        """Raises `ReplayError` for a block that has no form, which the rules never leave."""

    @abstractmethod
    def write_tool(self, tool: Tool) -> JsonObject: ...

    def write_tools(self, tools: list[Tool | Native]) -> list[JsonObject]:
        """A `Native` is in this API's spelling already."""
        return [
            copy(tool.data) if isinstance(tool, Native) else self.write_tool(tool) for tool in tools
        ]

    @abstractmethod
    def write_settings(
        self, settings: Settings, tools: list[Tool | Native], model: Origin
    ) -> JsonObject:
        """The request's members beside its model, messages and system prompt."""

    def body(self, request: Written, fields: JsonObject) -> bytes:
        """The HTTP body, with the caller's further fields."""
        members = those_set(model=request.model) | beside_messages(request, fields)
        return body_with_messages(request, members)

    @abstractmethod
    def params(self, request: Written, fields: JsonObject) -> JsonObject:
        """The keyword arguments for the SDK's call, with the caller's further fields."""

    def wrapped_body(self, request: Written, fields: JsonObject) -> bytes:
        """The body for a cloud that passes it on to the model."""
        raise ArgumentError(f"no cloud wraps a request for the {self.name} API")

    def take_model_fields(self, fields: JsonObject) -> JsonObject:
        """Remove from a body the fields that are the model's own, whatever the API."""
        return {}

    def place_model_fields(self, model_fields: JsonObject) -> JsonObject:
        """Remove those of the model's own fields that a body can hold, and give them in place."""
        return {}

    def write_turn(self, role: str, blocks: Iterable[Any], members: Fields | None) -> list[Any]:
        write_block = self.write_block
        message = {"role": role, "content": [write_block(block) for block in blocks]}
        return [copy(members) | message if members else message]

    def fields_of(self, owner: Any) -> JsonObject:
        """A copy of the untyped fields that this API sent."""
        fields = own_fields(owner.extra, self.name)
        copied: JsonObject = copy(fields) if fields else fields
        return copied


def beside_messages(
    request: Written, fields: JsonObject, prompt: JsonObject | None = None
) -> JsonObject:
    """The settings and the caller's fields, then the system prompt, which `prompt` may spell."""
    own = (prompt or {"system": request.system}) if request.system else {}
    for name in {request.key, *own} & fields.keys():
        raise ArgumentError(f"{name} comes from the history, so it cannot be passed as well")
    if fields:
        check_finite(fields)
    return merged(request.settings, fields) | own


def check_finite(fields: JsonObject) -> None:
    """msgspec would write NaN and infinity as null."""
    try:
        json.dumps(fields, allow_nan=False, skipkeys=True, default=id)
    except (ValueError, RecursionError) as error:
        raise ArgumentError(f"a field has no JSON form: {error}") from None


def with_messages(request: Written, members: JsonObject) -> JsonObject:
    return members | {request.key: request.messages()}


def body_with_messages(request: Written, members: JsonObject) -> bytes:
    """The same as JSON. A long history is copied once."""
    parts = [encode_body(members | {request.key: []})[:-2]]
    for chunk in request.chunks():
        parts += (chunk, b",")
    parts[-1] = b"]}"
    return b"".join(parts)


def with_model(name: str, model: str | None, params: JsonObject) -> JsonObject:
    if model is None and name not in params:
        raise ArgumentError(f"the request has no model; give replay one, or pass {name}=")
    return params if model is None else merged({name: model}, params)


def merged(ours: Mapping[str, Any], theirs: Mapping[str, Any], path: str = "") -> JsonObject:
    """Both, with dicts merged at every depth. No value may be set twice."""
    both = dict(ours)
    for name, value in theirs.items():
        if name not in both:
            both[name] = value
        elif isinstance(both[name], Mapping) and isinstance(value, Mapping):
            both[name] = merged(both[name], value, f"{path}{name}.")
        else:
            raise ArgumentError(f"{excerpt(path + name)} is set twice: by replay, and as a field")
    return both


def those_set(**members: Any) -> JsonObject:
    return {name: value for name, value in members.items() if value not in (None, "", [], {})}


def encode_body(body: object) -> bytes:
    try:
        return encode_json(body)
    except (TypeError, ValueError, RecursionError) as error:
        raise ArgumentError(f"the request has no JSON form: {error}") from None


def copy(value: object) -> Any:
    """A deep copy of a free-form value, for a request."""
    return copy_json(value, DEPTH_CEILING)
