"""One block while it is still arriving."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from eventcodec.jsontext import mend_surrogates
from eventcodec.message import (
    UNMAPPED,
    Block,
    Media,
    Native,
    Reasoning,
    RedactedReasoning,
    Text,
    ToolCall,
    ToolResult,
)

# A short string costs several times its text, so pieces are folded into runs as they come.
_PIECES_PER_RUN = 32


class Draft:
    """Collects the deltas that follow `seed`, the block as it started."""

    def __init__(self, index: int, position: int, seed: Block) -> None:
        self.index = index
        self.position = position
        self.seed: Any = seed
        self.kind: type = type(seed)
        self.changed = False
        self.overtaken = False  # Whether a block of another kind has since begun at its index.
        self.signature: list[str] = []
        self.data = bytearray()
        self.items: list[Any] = []  # Citations, a result's content, or changes to a Native.
        self.unmapped: dict[str, list[Any]] = {}
        self.half_pair = ""
        self._pieces: list[str] = []
        self._runs: list[str] = []

    def append(self, text: str) -> str:
        """Add text, and give the part that can be shown: half a surrogate pair waits."""
        if self.half_pair:
            text = mend_surrogates(self.half_pair + text, "surrogatepass")
            self.half_pair = ""
        if text and 0xD800 <= ord(text[-1]) <= 0xDBFF:
            self.half_pair = text[-1:]
            text = text[:-1]
        if text:
            pieces = self._pieces
            pieces.append(text)
            if len(pieces) == _PIECES_PER_RUN:
                self._runs.append("".join(pieces))
                self._pieces = []
        return text

    def has_text(self) -> bool:
        return bool(self._pieces or self._runs or self.half_pair)

    def freeze(self) -> Block:
        """The block so far."""
        seed = self.seed
        kind = self.kind
        extra = seed.extra
        for api, parts in self.unmapped.items():
            fields = extra.get(api, {})
            extra = {**extra, api: {**fields, UNMAPPED: [*fields.get(UNMAPPED, ()), *parts]}}
        if kind is Text:
            return Text(self._text(), seed.citations + tuple(self.items), extra)
        if kind is Reasoning:
            return Reasoning(self._text(), "".join(self.signature) or seed.signature, extra)
        if kind is ToolCall:
            arguments = self._text() or seed.arguments
            return ToolCall(seed.id, seed.name, arguments, False, seed.server, extra)
        if kind is RedactedReasoning:
            return RedactedReasoning(seed.data + self.data, extra)
        if kind is ToolResult:
            return ToolResult(seed.call_id, seed.content + tuple(self.items), seed.is_error, extra)
        if kind is Media and self.data:
            seed = replace(seed, data=(seed.data or b"") + self.data)
        if kind is Native and self.items:
            data = dict(seed.data)
            for members in self.items:
                data.update(members)
            seed = replace(seed, data=data)
        block: Block = replace(seed, extra=extra)
        return block

    def _text(self) -> str:
        text = "".join(self._runs + self._pieces)
        if text:  # The block and the draft share one copy, and no piece is joined twice.
            self._runs, self._pieces = [text], []
        return text + self.half_pair
