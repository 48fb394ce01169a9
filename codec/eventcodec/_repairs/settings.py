"""Tools and settings as the target takes them. What it lacks is left out and reported."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from eventcodec._repairs.facts import ModelFacts
from eventcodec._repairs.rule import Repair, RuleName
from eventcodec._repairs.surrogates import well_formed
from eventcodec._repairs.target import Spelling, SpellingOf, describe
from eventcodec._repairs.turn import OUTSIDE_HISTORY
from eventcodec._tools import Settings, Tool, names_of
from eventcodec.errors import ArgumentError, blaming_request, excerpt
from eventcodec.message import Native


class SettingsFit:
    """`settings` is what the target takes, and `repairs` how that differs from what was given."""

    def __init__(
        self,
        given: Settings,
        has_tools: bool,
        spelling: Spelling,
        facts: ModelFacts,
        spelling_of: SpellingOf,
    ) -> None:
        self._spelling_of = spelling_of
        self._api = spelling.name
        self._chooses_server_tools = spelling.chooses_server_tools
        self._facts = facts
        self._legal_name = spelling.tool_name
        self.repairs: list[Repair] = []
        self._sent_names: dict[str, str] = {}  # From the name that each tool was given.
        tools = None if given.tools is None else self._fit_tools(given.tools)
        self.has_tools = has_tools if tools is None else bool(tools)
        self.keeps_calls = self.has_tools or (has_tools and facts.undeclared_calls)
        temperature, top_p = self._fit_sampling(given.temperature, given.top_p)
        stop = self._fit_stop(given.stop)
        self.settings = Settings(
            tools=tools,
            tool_choice=self._fit_choice(given.tool_choice, tools),
            max_tokens=self._fit_max_tokens(given.max_tokens),
            temperature=temperature,
            top_p=top_p,
            stop=stop,
        )

    def _report(self, rule: RuleName, reason: str, lossy: bool = False) -> None:
        self.repairs.append(Repair(rule, OUTSIDE_HISTORY, reason, lossy))

    def _fit_tools(self, tools: tuple[Tool | Native, ...]) -> tuple[Tool | Native, ...]:
        fitted: list[Tool | Native] = []
        names: dict[str, str] = {}
        for position, tool in enumerate(tools):
            if isinstance(tool, Native) and tool.api != self._api:
                reason = f"tools[{position}] belongs to the {tool.api} API"
                self._report("tool-definition", reason, not self._is_cache_point(tool))
                continue
            fitted.append(self._fit_tool(tool) if isinstance(tool, Tool) else tool)
            for given, sent in zip(names_of(tool), names_of(fitted[-1]), strict=True):
                if given in self._sent_names:
                    clash = ArgumentError(f"two tools have the name {excerpt(given)}")
                    raise blaming_request(clash)
                if names.setdefault(sent, given) != given:
                    both = f"{excerpt(names[sent])} and {excerpt(given)}"
                    clash = ArgumentError(f"the tools {both} would both be {excerpt(sent)}")
                    raise blaming_request(clash)
                self._sent_names[given] = sent
        return () if all(map(self._is_cache_point, fitted)) else tuple(fitted)

    def _is_cache_point(self, tool: Tool | Native) -> bool:
        return describe(tool, self._spelling_of).role == "cache_point"

    def _fit_tool(self, tool: Tool) -> Tool:
        name = self._legal_name(tool.name)
        if name != tool.name:
            self._report("tool-name", f"{excerpt(tool.name)} is sent as {excerpt(name)}")
        if name == tool.name and tool.extra.keys() <= {self._api}:
            return tool
        own: dict[str, Any] = {}
        for api, fields in tool.extra.items():
            for field, value in fields.items():
                if api == self._api:
                    own[field] = value
                elif field == "strict" and value is not None and self._facts.strict_tools:
                    own.setdefault(field, value)
                elif value not in (None, False):
                    reason = f"the {excerpt(field)} of {excerpt(tool.name)} has no form here"
                    self._report("tool-definition", reason)
        return replace(tool, name=name, extra={self._api: own} if own else {})

    def _fit_choice(self, choice: Any, tools: tuple[Tool | Native, ...] | None) -> Any:
        if choice is None:
            return None
        if tools and type(choice) is Tool and choice.name not in self._sent_names:
            self._report("setting", f"the chosen tool, {excerpt(choice.name)}, is not sent")
            return None
        has_choice = self._chooses_server_tools or not tools or self._sent_names
        taken = self._facts.tool_choices if self.has_tools and has_choice else ()
        kind = "tool" if type(choice) is Tool else choice
        if kind in taken:
            if kind == "tool":
                name = self._sent_names.get(choice.name)
                return Tool(well_formed(name) or self._legal_name(choice.name))
            return choice
        if kind == "tool" and "required" in taken:
            self._report("setting", "the model can be made to call a tool, but not a given one")
            return "required"
        if self.has_tools or kind in ("tool", "required"):
            self._report("setting", f"the request cannot take the tool choice {kind!r}")
        return None

    def _fit_max_tokens(self, limit: int | None) -> int | None:
        lowest = self._facts.lowest_max_tokens
        if limit is None or limit >= lowest:
            return limit
        self._report("setting", f"the lowest max_tokens is {lowest}")
        return lowest

    def _fit_stop(self, stop: tuple[str, ...]) -> tuple[str, ...]:
        if stop and not self._facts.stop_sequences:
            self._report("setting", "the model takes no stop sequences")
            return ()
        if not self._facts.blank_stop_sequences and any(map(str.isspace, stop)):
            self._report("setting", "the model takes no stop sequence that is only whitespace")
            stop = tuple([sequence for sequence in stop if not sequence.isspace()])
        most = self._facts.most_stop_sequences
        if most is not None and len(stop) > most:
            self._report("setting", f"the model takes only the first {most} stop sequences")
            stop = stop[:most]
        mended: tuple[str, ...] = well_formed(stop)
        return mended

    def _fit_sampling(self, temperature: Any, top_p: Any) -> tuple[Any, Any]:
        sampling = self._facts.sampling
        if temperature is not None and sampling == "none":
            self._report("setting", "the target takes no temperature")
            temperature = None
        if top_p is not None and (
            sampling == "none" or (sampling == "either" and temperature is not None)
        ):
            self._report("setting", "the target takes no top_p" + " as well" * (sampling != "none"))
            top_p = None
        highest = self._facts.highest_temperature
        if temperature is not None and temperature > highest:
            self._report("setting", f"the highest temperature is {highest}")
            temperature = highest
        return temperature, top_p
