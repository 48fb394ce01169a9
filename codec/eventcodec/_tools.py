"""What a request offers the model, and how it may answer: tools and settings, for any API."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import force_setattr

from eventcodec._jsontext import copy_json
from eventcodec.errors import ArgumentError, StreamError, excerpt
from eventcodec.limits import DEPTH_CEILING
from eventcodec.message import NO_EXTRA, Fields, Native, settle_extra


class Tool(Struct, frozen=True, repr_omit_defaults=True):
    """A function that the model may call. `schema` is the JSON Schema of its input, an object.

    `extra` has further members under an API's name, such as `{"anthropic": {"strict": True}}`.
    """

    name: str
    description: str = ""
    schema: Mapping[str, Any] = {}
    extra: Fields = NO_EXTRA

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise ArgumentError(f"a Tool needs a name, not {excerpt(self.name)}")
        owner = f"the tool {excerpt(self.name)}"
        if not isinstance(self.description, str):
            raise ArgumentError(f"{owner} needs its description as a string")
        schema = _json_object(self.schema, f"the schema of {owner}")
        if schema.setdefault("type", "object") != "object":
            raise ArgumentError(f"the schema of {owner} must have the type 'object'")
        force_setattr(self, "schema", schema)
        settle_extra(self)
        _json_object(self.extra, f"the extra of {owner}")


ToolChoice = Literal["auto", "required", "none"] | Tool
Tools = Iterable[Tool | Native | Mapping[str, Any]]


class Settings(Struct, frozen=True, kw_only=True):
    """The checked options of `replay` that stand beside the messages. `None` is not set."""

    tools: tuple[Tool | Native, ...] | None = None
    tool_choice: ToolChoice | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    stop: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        limit = self.max_tokens
        if limit is not None and (type(limit) is not int or limit < 0):
            raise ArgumentError(f"max_tokens must be 0 or more, not {excerpt(limit)}")
        for name, value, most in (("temperature", self.temperature, 2), ("top_p", self.top_p, 1)):
            is_number = isinstance(value, int | float) and type(value) is not bool
            if value is not None and not (is_number and 0 <= value <= most):
                raise ArgumentError(f"{name} must be from 0 to {most}, not {excerpt(value)}")
            if value is not None and type(value) not in (int, float):  # Such as NumPy's.
                force_setattr(self, name, float(value))
        if not isinstance(self.stop, tuple | str):
            raise ArgumentError(f"stop must be a string or a list, not {excerpt(self.stop)}")
        for sequence in self.stop:
            if not isinstance(sequence, str) or not sequence:
                raise ArgumentError(f"stop takes strings that are not empty: {excerpt(sequence)}")
        self._check_tools()

    def _check_tools(self) -> None:
        names: set[str] = set()
        for tool in self.tools or ():
            if type(tool) is Tool:
                if tool.name in names:
                    raise ArgumentError(f"two tools have the name {excerpt(tool.name)}")
                names.add(tool.name)
        choice = self.tool_choice
        if type(choice) is Tool:
            if self.tools is not None and all(choice.name not in names_of(t) for t in self.tools):
                raise ArgumentError(f"tool_choice is {excerpt(choice.name)}, which is not in tools")
        elif choice not in (None, "auto", "required", "none"):
            raise ArgumentError(
                f"tool_choice must be 'auto', 'required', 'none' or a Tool, not {excerpt(choice)}"
            )
        elif choice == "required" and self.tools == ():
            raise ArgumentError("tool_choice is 'required', but there are no tools")


def names_of(tool: Tool | Native) -> list[str]:
    """An API spells a name as a member of the tool, or of each function that the tool wraps."""
    if isinstance(tool, Tool):
        return [tool.name]
    wrapped = [value for key, value in tool.data.items() if key != "type"]
    owners = [tool.data]
    if len(wrapped) == 1 and "name" not in tool.data:
        owners = wrapped[0] if isinstance(wrapped[0], list) else wrapped
    names = [owner.get("name") for owner in owners if isinstance(owner, Mapping)]
    return [name for name in names if isinstance(name, str) and name]


def as_tools(tools: Tools, api: str) -> tuple[Tool | Native, ...]:
    """The tools, where a dict is one that `api` spells."""
    if not isinstance(tools, Iterable) or isinstance(tools, str | bytes | Mapping):
        raise ArgumentError(f"tools must be a list, not {excerpt(tools)}")
    checked: list[Tool | Native] = []
    for position, tool in enumerate(tools):
        if isinstance(tool, Tool):
            checked.append(tool)
        elif isinstance(tool, Native):
            checked.append(Native(tool.api, _json_object(tool.data, f"tools[{position}]")))
        elif isinstance(tool, Mapping):
            checked.append(Native(api, _json_object(tool, f"tools[{position}]")))
        else:
            raise ArgumentError(
                f"tools[{position}] must be a Tool, a Native or a dict, not {excerpt(tool)}"
            )
    return tuple(checked)


def _json_object(value: object, name: str) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise ArgumentError(f"{name} must be a dict, not {excerpt(value)}")
    try:
        plain: dict[str, Any] = copy_json(value, DEPTH_CEILING)
    except StreamError as error:
        raise ArgumentError(f"{name} is not JSON: {error}") from None
    return plain
