"""A request body's fields beside its messages, carried from one API to another."""

from __future__ import annotations

from typing import Any

import eventcodec as ec
from eventcodec.apis.members import as_object, take_optional, without

Fields = dict[str, Any]

_MODEL_FIELDS = "additionalModelRequestFields"
_INFERENCE = {
    "max_tokens": "maxTokens",
    "temperature": "temperature",
    "top_p": "topP",
    "stop_sequences": "stopSequences",
}
_CLAUDE_FIELDS = ("thinking", "top_k", "output_config", "context_management", "anthropic_beta")
_TOOL_FIELDS = ("name", "description", "strict")


def carry(fields: Fields, source: ec.Origin, target: ec.Origin) -> tuple[Fields, list[str]]:
    """The fields as `target` takes them, and the names of those that it has no place for.

    This takes `fields` apart.
    """
    lost: list[str] = []
    if source.api == "invoke" and target.api != "invoke":
        fields.pop("anthropic_version", None)
    if source.api != "converse" and target.api == "converse":
        fields = _to_converse(fields, target.vendor == "anthropic", lost)
    elif source.api == "converse" and target.api != "converse":
        fields = _from_converse(fields, source.vendor in ("anthropic", None), lost)
    elif source.vendor and target.vendor and source.vendor != target.vendor:
        lost += _names(f"{_MODEL_FIELDS}.", take_optional(fields, _MODEL_FIELDS, dict) or {})
    if target.api == "anthropic" and source.api != "anthropic" and fields.pop("anthropic_beta", 0):
        lost.append("anthropic_beta")  # That API takes it as a header.
    return fields, lost


def defines_tools(fields: Fields) -> bool:
    config = fields.get("toolConfig")
    return bool((config if isinstance(config, dict) else fields).get("tools"))


def remove_tools(fields: Fields) -> None:
    for name in ("toolConfig", "tools", "tool_choice"):
        fields.pop(name, None)


def set_max_tokens(fields: Fields, api: str, limit: int) -> None:
    if api == "converse":
        inference = take_optional(fields, "inferenceConfig", dict) or {}
        fields["inferenceConfig"] = inference | {"maxTokens": limit}
    else:
        fields["max_tokens"] = limit


def _names(prefix: str, fields: Fields) -> list[str]:
    return [prefix + name for name, value in fields.items() if value not in (None, {}, [])]


def _move(fields: Fields, names: dict[str, str] | tuple[str, ...]) -> Fields:
    """Remove these fields, and give them under their new names."""
    renamed = names if isinstance(names, dict) else {name: name for name in names}
    moved = {new: fields.pop(old, None) for old, new in renamed.items()}
    return {name: value for name, value in moved.items() if value is not None}


def _to_converse(fields: Fields, to_claude: bool, lost: list[str]) -> Fields:
    fields.pop("stream", None)  # The URL says that.
    carried = {
        "inferenceConfig": _move(fields, _INFERENCE),
        "toolConfig": _tools_to_converse(fields, lost),
        _MODEL_FIELDS: _move(fields, _CLAUDE_FIELDS) if to_claude else {},
    }
    lost += _names("", fields)
    return {name: value for name, value in carried.items() if value}


def _tools_to_converse(fields: Fields, lost: list[str]) -> Fields:
    tools = []
    for index, value in enumerate(take_optional(fields, "tools", list) or ()):
        tool = as_object(value, f"tools[{index}]")
        if tool.pop("type", None) not in (None, "custom") or "input_schema" not in tool:
            lost.append(f"tools[{index}]")  # One of Anthropic's own.
            continue
        spec = {name: value for name, value in _move(tool, _TOOL_FIELDS).items() if value != ""}
        tools.append({"toolSpec": spec | {"inputSchema": {"json": tool.pop("input_schema")}}})
        lost += _names(f"tools[{index}].", tool)
    if not tools:
        return {}
    config: Fields = {"tools": tools}
    names = [tool["toolSpec"].get("name") for tool in tools]
    match fields.get("tool_choice"):
        case {"type": "auto" | "any" as kind, **rest}:
            config["toolChoice"] = {kind: {}}
        case {"type": "tool", "name": name, **rest} if name in names:
            config["toolChoice"] = {"tool": {"name": name}}
        case _:
            return config
    del fields["tool_choice"]
    lost += [f"tool_choice.{name}" for name, value in rest.items() if value]
    return config


def _from_converse(fields: Fields, from_claude: bool, lost: list[str]) -> Fields:
    groups = {
        name: take_optional(fields, name, dict) or {}
        for name in ("inferenceConfig", "toolConfig", _MODEL_FIELDS)
    }
    carried = _move(groups["inferenceConfig"], {new: old for old, new in _INFERENCE.items()})
    carried |= _tools_from_converse(groups["toolConfig"], lost)
    if from_claude:
        carried |= _move(groups[_MODEL_FIELDS], {"reasoning_config": "thinking"})
        carried |= _move(groups[_MODEL_FIELDS], _CLAUDE_FIELDS)
    for name, rest in groups.items():
        lost += _names(f"{name}.", rest)
    lost += _names("", fields)
    return carried


def _tools_from_converse(config: Fields, lost: list[str]) -> Fields:
    tools = []
    for index, tool in enumerate(take_optional(config, "tools", list) or ()):
        match tool:
            case {"toolSpec": {"inputSchema": {"json": schema}} as members}:
                spec = without(as_object(members, "toolSpec"), ("inputSchema",))
                tools.append(_move(spec, _TOOL_FIELDS) | {"input_schema": schema})
                lost += _names(f"toolConfig.tools[{index}].toolSpec.", spec)
            case _:
                lost.append(f"toolConfig.tools[{index}]")
    if not tools:
        return {}
    match config.get("toolChoice"):
        case {"auto": _} | {"any": _}:
            choice = {"type": "auto" if "auto" in config["toolChoice"] else "any"}
        case {"tool": {"name": name}} if name in [tool.get("name") for tool in tools]:
            choice = {"type": "tool", "name": name}
        case _:
            return {"tools": tools}
    del config["toolChoice"]
    return {"tools": tools, "tool_choice": choice}
