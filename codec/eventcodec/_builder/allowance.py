"""The memory that a message may still take. All that a draft keeps is paid for here."""

from __future__ import annotations

from msgspec import Struct
from msgspec.structs import astuple

from eventcodec._jsontext import measure_object, weigh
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

    def spend_on_member(self, name: str, value: object) -> None:
        self.spend(weigh(name, self._max_depth) + weigh(value, self._max_depth, 1))

    def spend_on_block(self, block: Struct) -> None:
        """Pay for a block or a citation, with all that it holds."""
        self.spend(_BLOCK_SIZE)
        # A citation's fields share their text with its `extra`, which has it as it arrived.
        self._spend_on_fields(
            (block.extra,) if type(block) is Citation and block.extra else astuple(block)
        )

    def spend_on_input(self, arguments: str) -> bool:
        """Whether a call's input is an object. Its values count, as its user will parse them."""
        size = self.size_of_input(arguments) if arguments else 0
        if size > 0:
            self.spend(size)
        return size >= 0

    def size_of_input(self, arguments: str) -> int:
        """The memory for the values in a call's input, or -1 if it is not a whole object."""
        return measure_object(arguments, self._max_depth, self._left)

    def _spend_on_fields(self, fields: tuple[object, ...]) -> None:
        for field in fields:
            if not field:
                continue
            if type(field) is tuple:
                self._spend_on_fields(field)
            elif type(field) is not str and isinstance(field, Struct):
                self.spend_on_block(field)
            else:
                self.spend(weigh(field, self._max_depth + _WRAPPING))
