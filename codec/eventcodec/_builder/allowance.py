"""The memory that a message may still take. All that a draft keeps is paid for here."""

from __future__ import annotations

from msgspec import Struct
from msgspec.structs import astuple

from eventcodec._jsontext import measure_object, text_size, weigh
from eventcodec.errors import LimitError
from eventcodec.limits import Limits
from eventcodec.message import Citation

_BLOCK_SIZE = 512
_WRAPPING = 3  # The levels that `extra` puts around a value, which its sender did not nest.


class Allowance:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._max_depth = limits.max_depth
        self._left = limits.max_message_size

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            limit = self._limits.max_message_size
            raise LimitError(f"the message is larger than {limit} (max_message_size)")

    def spend_on_data(self, value: object) -> None:
        """Pay for free-form data. Raises where it is too deep, or has no JSON form."""
        self.spend(weigh(value, self._max_depth))

    def spend_on_block(self, block: Struct) -> None:
        """Pay for a block, with all that it holds."""
        self.spend(_BLOCK_SIZE + _size_of(astuple(block), self._max_depth + _WRAPPING))

    def spend_on_citation(self, citation: Citation) -> None:
        self.spend(_size_of((citation,), self._max_depth + _WRAPPING))

    def spend_on_input(self, arguments: str) -> bool:
        """Whether a call's input is an object. Its values count, as its user will parse them."""
        size = self.size_of_input(arguments) if arguments else 0
        if size > 0:
            self.spend(size)
        return size >= 0

    def size_of_input(self, arguments: str) -> int:
        """The memory for the values in a call's input, or -1 if it is not a whole object."""
        return measure_object(arguments, self._max_depth, self._left)


def _size_of(fields: tuple[object, ...], max_depth: int) -> int:
    size = 0
    for field in fields:
        if not field:
            continue
        if type(field) is str:
            size += text_size(field)
        elif type(field) is tuple:
            size += _size_of(field, max_depth)
        elif type(field) is Citation and field.extra:  # Its other fields share their text with it.
            size += weigh(field.extra, max_depth)
        elif isinstance(field, Struct):
            size += _BLOCK_SIZE + _size_of(astuple(field), max_depth)
        else:
            size += weigh(field, max_depth)
    return size
