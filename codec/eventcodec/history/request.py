"""What `replay` gives."""

from __future__ import annotations

from typing import Any

import msgspec

from eventcodec.errors import ArgumentError
from eventcodec.history.facts import find_dialect
from eventcodec.history.surrogates import well_formed

_encode = msgspec.json.Encoder(enc_hook=str.__str__).encode  # The hook takes subclasses of str.


class Repair(msgspec.Struct, frozen=True, gc=False):
    """One way in which a request differs from the history entry at `position`."""

    rule: str
    position: int
    reason: str


class Request(msgspec.Struct, frozen=True):
    """A history as one API takes it. `messages` and `system` go straight to its SDK."""

    api: str
    model: str | None
    messages: list[dict[str, Any]]
    system: list[dict[str, Any]]
    repairs: list[Repair]

    def json(self, *, invoke: bool = False, **fields: Any) -> bytes:
        """The HTTP body, with any further fields, such as `max_tokens` or `toolConfig`.

        With `invoke`, it is the body that Bedrock's InvokeModel takes for Claude.
        """
        own = {"system": self.system} if self.system else {}
        own["messages"] = self.messages
        for name in own.keys() & fields.keys():
            raise ArgumentError(f"{name} comes from the history, so it cannot be passed as well")
        model = well_formed(self.model)  # It may be the one that a stream named.
        body = find_dialect(self.api).write_body(well_formed(fields) | own, model, invoke)
        try:
            return _encode(body)
        except (TypeError, ValueError, RecursionError) as error:
            raise ArgumentError(f"the request has no JSON form: {error}") from None
