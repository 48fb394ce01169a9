"""The messages of a request, which are written only in the form that is asked for."""

from __future__ import annotations

from itertools import chain, islice
from typing import Any

from eventcodec._apis.request_format import RequestFormat, encode_body
from eventcodec._repairs.turn import CITED, EXTRA, NATIVE, Turn
from eventcodec.errors import ReplayError, StreamError
from eventcodec.message import Message

_FREE_FORM = NATIVE | EXTRA | CITED
_BATCH = 64  # Turns whose dicts are alive at once. More would keep the garbage collector busy.
_SMALL_CHUNK = 16 * 1024


class Sent:
    """The settled turns for one target. They only ever grow, so its requests can share them."""

    def __init__(self, format: RequestFormat) -> None:
        self.format = format
        self.turns: list[Message | Turn] = []
        # The JSON of the turns that have been asked for, each chunk with the count at its end.
        self._chunks: tuple[tuple[int, bytes], ...] = ()

    def compact(self, turn: Turn) -> Message | Turn:
        """The least that must be kept of a turn. Raises `ReplayError` if it cannot be written."""
        if turn.members or turn.kinds & _FREE_FORM:
            self.write([turn])
        return turn.message if turn.is_unchanged() else turn

    def write(self, turns: list[Any]) -> list[Any]:
        messages: list[Any] = []
        write_turn = self.format.write_turn
        for turn in turns:
            try:
                if type(turn) is Turn:
                    messages += write_turn(turn.role, turn.blocks, turn.members)
                else:
                    messages += write_turn(turn.role, turn.content, None)
            except (ReplayError, StreamError) as error:
                place = f"entry {turn.position}" if type(turn) is Turn else "a message"
                raise ReplayError(f"{place}: {error}") from None
        return messages

    def encode(self, turns: list[Any]) -> bytes:
        return encode_body(self.write(turns))[1:-1]

    def chunks(self, count: int) -> list[bytes]:
        """The JSON of the first `count` turns, in pieces for commas to join."""
        known = self._chunks
        chunks = [chunk for chunk in known if chunk[0] <= count]
        start = chunks[-1][0] if chunks else 0
        while start < count:
            end = min(start + _BATCH, count)
            data = self.encode(self.turns[start:end])
            if chunks and len(chunks[-1][1]) + len(data) < _SMALL_CHUNK:
                data = chunks.pop()[1] + b"," + data
            chunks.append((end, data))
            start = end
        if not known or known[-1][0] < count:
            self._chunks = tuple(chunks)  # Replaced whole, as requests may be in other threads.
        return [data for _, data in chunks]


class SentMessages:
    """One request's: some settled turns, and then those that may yet change."""

    def __init__(self, sent: Sent, ending: list[Message | Turn]) -> None:
        self._sent = sent
        self._count = len(sent.turns)
        self._ending = ending

    def __bool__(self) -> bool:
        """Whether there is more than a system prompt."""
        for turn in chain(islice(self._sent.turns, self._count), self._ending):
            if turn.role != "system":
                return True
        return False

    def as_list(self) -> list[Any]:
        return self._sent.write(self._sent.turns[: self._count] + self._ending)

    def chunks(self) -> list[bytes]:
        chunks = self._sent.chunks(self._count)
        return [*chunks, self._sent.encode(self._ending)] if self._ending else chunks
