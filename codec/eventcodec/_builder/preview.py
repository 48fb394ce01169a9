"""A live preview of a call's input, for user interfaces.

Each character is read once. All that is read is append-only, and only the last value of an open
container can still grow, so a snapshot is one length for each open level and copies nothing.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from json.decoder import scanstring  # type: ignore[attr-defined]
from typing import Any, Literal, NoReturn, Self

from msgspec import Struct

from eventcodec._jsonscan import WIDEST_CHARACTER
from eventcodec._jsontext import is_well_formed, mend_surrogates, parse_json
from eventcodec.errors import ArgumentError, StreamError, excerpt, refuse_copy
from eventcodec.limits import DEFAULT_LIMITS, Limits, check_limits
from eventcodec.message import Portable

_match_scalar: Any = re.compile(r"[-+.0-9a-zA-Z]*").match
_match_whole_characters: Any = re.compile(
    r'[^"\\\x00-\x1f]*(?:\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})[^"\\\x00-\x1f]*)*'
).match
_is_unfinished_escape: Any = re.compile(r"\\(?:u[0-9a-fA-F]{0,3})?").fullmatch

# What the parser expects next. From _IN_KEY on, it is inside a token.
_ROOT = 0
_FIRST_KEY = 1
_KEY = 2
_COLON = 3
_FIRST_VALUE = 4
_VALUE = 5
_SEPARATOR = 6
_NOTHING = 7
_IN_KEY = 8
_IN_STRING = 9
_IN_SCALAR = 10

# Roughly the memory for a value and its change, and for each step of its path.
_VALUE_SIZE = 256
_STEP_SIZE = 8
_TOO_LARGE = "the input is too large to preview (max_message_size)"


class PreviewChange(Struct, Portable, frozen=True, gc=False, tag="preview_change"):
    """One step in drawing the input. `path` has the keys and indexes that lead to the value.

    "append" adds `value` to the string at `path`. Every other kind puts something new there: an
    empty "object" or "array", a "string" that begins with `value`, or a finished "scalar".
    """

    kind: Literal["object", "array", "string", "append", "scalar"]
    path: tuple[str | int, ...]
    value: str | int | float | bool | None = None


class _Container:
    """An object or an array. A repeated key adds a value, as snapshots still show the old one."""

    __slots__ = ("parent", "path", "positions", "replaced", "values")

    def __init__(self, parent: _Container | None, path: tuple[Any, ...], is_array: bool) -> None:
        self.parent = parent
        self.path = path
        self.values: list[Any] = []
        self.positions: dict[str, int] | None = None if is_array else {}
        self.replaced: dict[int, int] | None = None  # From a repeated key's position to its last.


class _StringSoFar:
    """The first `length` characters of a string that was still arriving."""

    __slots__ = ("length", "pieces")

    def __init__(self, pieces: list[str], length: int) -> None:
        self.pieces = pieces
        self.length = length

    def read(self) -> str:
        count = len(self.pieces)
        text = "".join(self.pieces[:count])
        self.pieces[:count] = [text]  # The next reader joins only what is new.
        return text[: self.length]


class PartialInput(Portable):
    """A read-only view of an object or array as it stood at one moment. Only for display.

    It is no `Mapping` and has no `keys`, so `tool(**view)` and `json.dumps(view)` fail. Iterating
    gives an object's keys or an array's values. Nested objects and arrays are views too.
    """

    __slots__ = ("_container", "_count", "_growing")

    def __init__(self, container: _Container, growing: object) -> None:
        self._container = container
        self._count = len(self._container.values)
        self._growing = growing  # Stands for the last value, if that was unfinished.

    @property
    def is_array(self) -> bool:
        return self._container.positions is None

    def get(self, key: str | int, default: Any = None) -> Any:
        """The value at a key or index, or `default` if it had not begun."""
        position = self._find(key)
        return default if position < 0 else self._value(position)

    def items(self) -> list[tuple[Any, Any]]:
        """Each key or index, with its value."""
        return [(key, self[key]) for key in self._keys()]

    def __getitem__(self, key: str | int) -> Any:
        position = self._find(key)
        if position < 0:
            raise IndexError(key) if self.is_array else KeyError(key)
        return self._value(position)

    def __contains__(self, item: Any) -> bool:
        return item in list(self) if self.is_array else self._find(item) >= 0

    def __iter__(self) -> Iterator[Any]:
        return map(self.get, self._keys()) if self.is_array else iter(self._keys())

    def __len__(self) -> int:
        if self._container.replaced is None:
            return self._count
        return len(self._keys())

    def __repr__(self) -> str:
        return f"PartialInput({list(self) if self.is_array else dict(self.items())!r})"

    def __reduce__(self) -> NoReturn:
        raise ArgumentError("a PartialInput is a view of its preview, and cannot be pickled")

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def _keys(self) -> Any:
        positions = self._container.positions
        if positions is None:
            return range(self._count)
        return [key for key in list(positions) if self._find(key) >= 0]

    def _find(self, key: Any) -> int:
        container = self._container
        if container.positions is None:
            if isinstance(key, int) and -self._count <= key < self._count:
                return key % self._count
            return -1
        position = container.positions.get(key, -1)
        while position >= self._count:
            position = container.replaced.get(position, -1) if container.replaced else -1
        return position

    def _value(self, position: int) -> Any:
        value = self._container.values[position]
        if position == self._count - 1 and self._growing is not None:
            value = self._growing
        if type(value) is _StringSoFar:
            return value.read()
        return PartialInput(value, None) if type(value) is _Container else value


class PreviewCore:
    def __init__(self, limits: Limits) -> None:
        check_limits(limits)
        self._error: str | None = None
        self._max_depth = limits.max_depth
        self._room = limits.max_message_size  # For values.
        self._characters_left = limits.max_message_size // WIDEST_CHARACTER
        self._state = _ROOT
        self._open = _Container(None, (), False)
        self._key = ""
        self._path: tuple[Any, ...] = ()  # Of the latest value.
        self._pieces: list[str] = []  # Of the token that is being read.
        self._length = 0
        self._half_pair = ""
        self._unread = ""  # The start of an escape.
        self._offset = 0
        self._changes: list[PreviewChange] = []

    def __reduce__(self) -> NoReturn:
        refuse_copy(self)

    @property
    def error(self) -> str | None:
        """Why the preview has stopped, and where, if it has."""
        return self._error

    @property
    def finished(self) -> bool:
        """Whether the JSON has closed. That does not make the call runnable."""
        return self._state == _NOTHING and self._error is None

    def feed(self, text: str) -> list[PreviewChange]:
        """Read more of the JSON, and give what it changes."""
        if not isinstance(text, str):
            raise ArgumentError(f"feed takes the text of a ToolInputDelta, not {excerpt(text)}")
        self._changes = []
        if self._error is None:
            is_too_long = len(text) > self._characters_left
            self._read(self._unread + (text[: self._characters_left] if is_too_long else text))
            self._characters_left -= len(text)
            if is_too_long and self._error is None:
                self._stop(_TOO_LARGE, len(self._unread))
        return self._changes

    def snapshot(self) -> PartialInput:
        """The input so far. It copies nothing, and later text does not change it."""
        growing = _StringSoFar(self._pieces, self._length) if self._state == _IN_STRING else None
        container = self._open
        view = PartialInput(container, growing)
        while container.parent is not None:
            container = container.parent
            view = PartialInput(container, view)
        return view

    def _read(self, text: str) -> None:
        self._unread = ""
        position = len(text)
        while position and text[position - 1] == "\\":
            position -= 1
        if (len(text) - position) % 2 == 0:
            self._scan(text)
            return
        # Deltas often end on an escape's backslash, and an error from scanstring is slow.
        self._scan(text[:-1])
        if self._state in (_IN_KEY, _IN_STRING) and not self._unread:
            self._unread = "\\"
        else:
            text, self._unread = self._unread + "\\", ""
            self._scan(text)

    def _scan(self, text: str) -> None:
        position = 0
        end = len(text)
        text += '"'  # This lets scanstring read a string that has not ended yet.
        while position < end and self._error is None:
            if self._state == _IN_SCALAR:
                position = self._read_scalar(text, position, end)
            elif self._state >= _IN_KEY:
                position = self._read_string(text, position, end, False)
            else:
                position = self._read_mark(text, position, end)
        self._offset += end - len(self._unread)

    def _read_mark(self, text: str, position: int, end: int) -> int:
        mark = text[position]
        state = self._state
        in_array = self._open.positions is None
        if mark in " \t\r\n":
            pass
        elif state == _ROOT:
            if mark == "{":
                self._state = _FIRST_KEY
            else:
                self._stop("the input is not a JSON object", position)
        elif mark == '"' and state in (_FIRST_KEY, _KEY):
            self._begin_token(_IN_KEY)
        elif mark == ":" and state == _COLON:
            self._state = _VALUE
        elif mark == "," and state == _SEPARATOR:
            self._state = _VALUE if in_array else _KEY
        elif (mark == "]" and in_array and state in (_FIRST_VALUE, _SEPARATOR)) or (
            mark == "}" and not in_array and state in (_FIRST_KEY, _SEPARATOR)
        ):
            self._close_container()
        elif state not in (_FIRST_VALUE, _VALUE) or mark not in '"{[-0123456789tfn':
            self._stop(f"unexpected {excerpt(mark)}", position)
        elif self._room < 0:
            self._stop(_TOO_LARGE, position)
        elif mark == '"':
            self._begin_token(_IN_STRING)
            self._add("")
            return self._read_string(text, position + 1, end, True)
        elif mark in "{[":
            self._open_container(mark == "[", position)
        else:
            self._begin_token(_IN_SCALAR)
            return position
        return position + 1

    def _read_string(self, text: str, start: int, end: int, is_new: bool) -> int:
        after: int
        try:
            piece, after = scanstring(text, start)
        except ValueError:
            stop = _match_whole_characters(text, start, end).end()
            piece, after = scanstring(text[start:stop] + '"', 0)[0], end + 1
            if _is_unfinished_escape(text, stop, end):
                self._unread = text[stop:end]
            else:
                self._stop("a string has a bad escape or a control character", stop)
        is_closed = after <= end
        if self._half_pair or not is_well_formed(piece):
            piece = self._join_pairs(piece, is_closed)
        if piece:
            self._pieces.append(piece)
            self._length += len(piece)
        if self._state == _IN_KEY:
            if is_closed:
                self._key = "".join(self._pieces)
                self._state = _COLON
            return after
        if piece or is_new:
            self._changes.append(PreviewChange("string" if is_new else "append", self._path, piece))
        if is_closed:
            self._open.values[-1] = "".join(self._pieces)
            self._state = _SEPARATOR
        return after

    def _join_pairs(self, piece: str, is_closed: bool) -> str:
        """The part that can be shown: half a surrogate pair waits for the other."""
        piece = mend_surrogates(self._half_pair + piece, "surrogatepass")
        waits = not is_closed and 0xD800 <= ord(piece[-1]) <= 0xDBFF
        self._half_pair = piece[-1:] if waits else ""
        return piece[:-1] if waits else piece

    def _read_scalar(self, text: str, start: int, end: int) -> int:
        stop: int = _match_scalar(text, start).end()
        self._pieces.append(text[start:stop])
        if stop < end:  # Until something follows it, a number may still grow.
            token = "".join(self._pieces)
            try:
                value = parse_json(token, self._max_depth)
            except StreamError as error:
                self._stop(str(error), stop - len(token))
            else:
                self._add(value)
                self._changes.append(PreviewChange("scalar", self._path, value))
                self._state = _SEPARATOR
        return stop

    def _begin_token(self, state: int) -> None:
        self._state = state
        self._pieces = []
        self._length = 0

    def _open_container(self, is_array: bool, position: int) -> None:
        if len(self._open.path) + 1 >= self._max_depth:
            self._stop(f"a value is nested more than {self._max_depth} deep (max_depth)", position)
            return
        container = _Container(self._open, (), is_array)
        self._add(container)
        container.path = self._path
        self._changes.append(PreviewChange("array" if is_array else "object", self._path))
        self._open = container
        self._state = _FIRST_VALUE if is_array else _FIRST_KEY

    def _close_container(self) -> None:
        container = self._open
        if container.parent is None:
            self._state = _NOTHING
        else:
            self._open = container.parent
            self._state = _SEPARATOR
            container.parent = None  # A finished preview then holds no reference cycle.

    def _add(self, value: object) -> None:
        container = self._open
        self._room -= _VALUE_SIZE + len(container.path) * _STEP_SIZE
        position = len(container.values)
        if container.positions is None:
            self._path = container.path + (position,)  # noqa: RUF005 (unpacking is slower)
        else:
            if self._key in container.positions:
                if container.replaced is None:
                    container.replaced = {}
                container.replaced[position] = container.positions[self._key]
            container.positions[self._key] = position
            self._path = container.path + (self._key,)  # noqa: RUF005
        container.values.append(value)

    def _stop(self, reason: str, position: int) -> None:
        self._error = f"{reason}, at character {self._offset + position}"


class ToolInputPreview(PreviewCore):
    """Reads one call's JSON as it arrives. Feed it the `text` of each `ToolInputDelta`.

    Text that cannot be a call's input raises nothing. The preview keeps what came before the
    fault, ignores the rest, and gives the reason in `error`.
    """

    def __init__(self, *, limits: Limits = DEFAULT_LIMITS) -> None:
        PreviewCore.__init__(self, limits)
