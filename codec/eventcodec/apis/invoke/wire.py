"""InvokeModelWithResponseStream frames to the model's own events."""

from __future__ import annotations

from typing import Any

import msgspec

from eventcodec.apis.anthropic.errors import anthropic_error, is_error
from eventcodec.apis.anthropic.wire import decode_delta
from eventcodec.apis.base import Event
from eventcodec.apis.converse.wire import BedrockWire
from eventcodec.apis.members import as_blob, as_object
from eventcodec.jsontext import parse_json

# msgspec undoes base64 while it parses, at a fraction of binascii's cost.
_Chunk = msgspec.defstruct(
    "_Chunk", [("bytes", bytes), ("p", str, "")], gc=False, forbid_unknown_fields=True
)
_decode_chunk: Any = msgspec.json.Decoder(_Chunk).decode


class InvokeWire(BedrockWire):
    def read(self) -> Any:
        payload = self._read_payload()
        if payload is None:
            return None
        if self._event_type != "chunk":
            return self._nest(payload)
        try:
            data = _decode_chunk(payload).bytes
        except (ValueError, msgspec.DecodeError):
            event = unwrap_chunk(self._nest(payload), self._max_depth, self._max_size)
        else:
            if self._shaped:
                shaped = decode_delta(data, self._max_depth, self._max_size)
                if shaped is not None:
                    return shaped
            event = _model_event(data, self._max_depth, self._max_size)
        if is_error(event):
            raise anthropic_error(event)
        return event


def unwrap_chunk(event: Event, max_depth: int, max_size: int) -> Event:
    """The model's event inside `{"chunk": {"bytes": ...}}`, with any members beside it."""
    chunk = dict(as_object(event["chunk"], "chunk"))
    inner = _model_event(as_blob(chunk.pop("bytes", None), "chunk.bytes"), max_depth, max_size)
    chunk.pop("p", None)
    return {**chunk, **inner} if chunk else inner


def _model_event(data: bytes, max_depth: int, max_size: int) -> Event:
    return as_object(parse_json(data, max_depth, max_size), "the event in a chunk")
