"""A call whose arguments arrive one value at a time, each with its JSON path."""

from __future__ import annotations

import re
from typing import Any

from eventcodec._apis.members import as_object
from eventcodec._builder.message_draft import MessageDraft
from eventcodec._jsonscan import too_deep
from eventcodec._jsontext import mend_surrogates, parse_json
from eventcodec.errors import ProtocolError

# RFC 9535: a name after a dot, an index, or a name in either kind of quotes.
_STEP = re.compile(
    r"""\.([^.\[]+)|\[(\d{1,9})\]|\['((?:[^'\\]|\\.)*+)'\]|\[("(?:[^"\\]|\\.)*+")\]"""
)


class _Pieces(list[str]):
    """A string that may go on."""


class PartialArguments:
    def __init__(self, known: dict[str, Any], draft: MessageDraft) -> None:
        self.misplaced: list[Any] = []  # The entries whose path contradicts the others.
        self._root = known
        self._pay_for = draft.pay_for
        self._max_depth = draft.limits.max_depth
        self._continuing: dict[str, _Pieces] = {}

    def add(self, value: object) -> None:
        entry = as_object(value, "a partial argument")
        path, text = entry.get("jsonPath"), entry.get("stringValue")
        try:
            if type(path) is not str:
                raise LookupError
            pieces = self._continuing.pop(path, None)
            if type(text) is str and pieces is None:
                pieces = _Pieces()
                self._put(self._steps(path), pieces)
            if type(text) is str and pieces is not None:
                pieces.append(text)
            elif not entry.keys() <= {"jsonPath", "willContinue"}:
                self._put(self._steps(path), _scalar(entry))
            if entry.get("willContinue") and pieces is not None:
                self._continuing[path] = pieces
        except (LookupError, ProtocolError):
            self.misplaced.append(entry)

    def value(self) -> dict[str, Any]:
        value: dict[str, Any] = _joined(self._root)
        return value

    def _steps(self, path: str) -> list[str | int]:
        steps: list[str | int] = []
        position = 1 if path.startswith("$") else 0
        while position < len(path):
            if (step := _STEP.match(path, position)) is None:
                raise LookupError
            if len(steps) == self._max_depth:
                raise too_deep(self._max_depth)
            name, index, single, double = step.groups()
            if single is not None:
                double = '"' + single.replace("\\'", "'").replace('"', '\\"') + '"'
            steps.append(name or (int(index) if index else parse_json(double, 1)))
            position = step.end()
        return steps

    def _put(self, steps: list[str | int], value: object) -> None:
        """Raises `LookupError` where that would replace a value, or leave a gap in a list."""
        owner: Any = self._root
        for step, following in zip(steps, [*steps[1:], None], strict=False):
            if type(owner) is not (list if type(step) is int else dict):
                raise LookupError
            made = value if following is None else [] if type(following) is int else {}
            if type(owner) is list and step == len(owner):
                self._pay_for([None])  # A step takes far more memory than its two characters.
                owner.append(made)
            elif type(owner) is dict and step not in owner:
                self._pay_for({step: None})
                owner[step] = made
            elif following is None:
                raise LookupError
            owner = owner[step]
        if not steps:
            raise LookupError


def _scalar(entry: dict[str, Any]) -> object:
    number = entry.get("numberValue")
    if type(number) is float and number.is_integer() and abs(number) <= 2**53:
        return int(number)  # The SDK makes every number a float.
    if type(number) in (int, float):
        return number
    if type(entry.get("boolValue")) is bool:
        return entry["boolValue"]
    if "nullValue" in entry:
        return None
    raise LookupError


def _joined(value: Any) -> Any:
    if type(value) is _Pieces:
        return mend_surrogates("".join(value), "surrogatepass")
    if type(value) is dict:
        return {name: _joined(member) for name, member in value.items()}
    return [_joined(item) for item in value] if type(value) is list else value
