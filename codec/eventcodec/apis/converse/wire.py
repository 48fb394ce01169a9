"""ConverseStream frames to events, in the shape that boto3 gives them."""

from __future__ import annotations

from typing import Any

from eventcodec.apis.base import Event, Wire
from eventcodec.apis.converse.deltas import BlockDelta
from eventcodec.apis.lookalikes import CONVERSE_EVENTS
from eventcodec.apis.members import as_blob, as_object
from eventcodec.apis.shapes import Fitter
from eventcodec.errors import ProtocolError, excerpt
from eventcodec.framing.aws_errors import frame_error
from eventcodec.framing.eventstream import FrameReader
from eventcodec.jsontext import parse_json
from eventcodec.limits import Limits

_MODELLED_EVENTS = frozenset(CONVERSE_EVENTS)
# An interned name compares quickly, but Python 3.12 never frees one, so the set is closed.
_INTERNED = {name: name for name in (*_MODELLED_EVENTS, "chunk")}
_STRUCTURES = frozenset(
    {"reasoningContent", "citation", "toolUse", "toolResult", "image"}
    | {"usage", "metrics", "trace", "performanceConfig", "serviceTier"}
)
_DOCUMENTS = ("json", "input")
_BLOCK_DELTA = Fitter(BlockDelta)


class BedrockWire(Wire):
    """The framing that Bedrock's APIs share: a type in the headers, and a flat, padded payload."""

    def __init__(self, limits: Limits, shaped: bool) -> None:
        Wire.__init__(self, limits, shaped)
        self._frames = FrameReader(limits)
        self._headers: Any = None
        self._event_type = ""

    def push(self, chunk: bytes) -> None:
        self._frames.push(chunk)

    def end(self) -> Any:
        self._frames.end()
        return None

    def _read_payload(self) -> bytes | None:
        """The next event's payload, with its type in `_event_type`."""
        payload = self._frames.read()
        while payload is not None and self._frames.headers is not self._headers:
            headers = self._frames.headers
            error = frame_error(headers, payload)
            if error is not None:
                raise error
            event_type = headers.get(":event-type")
            if type(event_type) is str:
                self._headers = headers
                self._event_type = _INTERNED.get(event_type, event_type)
            elif payload:
                raise ProtocolError(f"a frame has no :event-type; it holds {excerpt(payload)}")
            else:  # It only keeps the connection alive.
                payload = self._frames.read()
        return payload

    def _nest(self, payload: bytes) -> Event:
        name = self._event_type
        body = as_object(parse_json(payload or b"{}", self._max_depth, self._max_size), "a payload")
        body.pop("p", None)
        # A flat event of a new kind may well have a member of its own name, beside others.
        if (
            name in body
            and type(body[name]) is dict
            and (len(body) == 1 or name in _MODELLED_EVENTS)
        ):
            body[name].pop("p", None)
            return body
        return {name: body}


class ConverseWire(BedrockWire):
    def read(self) -> Any:
        payload = self._read_payload()
        if payload is None:
            return None
        is_delta = self._event_type == "contentBlockDelta"
        if is_delta and self._shaped:
            shaped = _BLOCK_DELTA.decode(payload, self._max_depth, self._max_size)
            if shaped is not None:
                return shaped
        event = self._nest(payload)
        body = event[self._event_type]
        if is_delta:
            delta = body.get("delta")
            if type(delta) is dict and not _is_one_string(delta):
                _settle_delta(delta)
        elif self._event_type in _MODELLED_EVENTS:
            _settle_members(body)
        return event


def _is_one_string(delta: dict[str, Any]) -> bool:
    """Whether a delta is just a piece of text, as most are, and so has nothing to settle."""
    if len(delta) == 1:
        for member in delta.values():
            if type(member) is not dict:
                return type(member) is str
            if len(member) == 1:
                for name, value in member.items():
                    return type(value) is str and name != "redactedContent"
    return False


def _settle_delta(delta: dict[str, Any]) -> None:
    _settle_members(delta)
    _decode_blob(delta.get("reasoningContent"), "redactedContent")
    if type(delta.get("image")) is dict:
        _decode_blob(delta["image"].get("source"), "bytes")


def _decode_blob(owner: Any, name: str) -> None:
    if type(owner) is dict and name in owner:
        owner[name] = as_blob(owner[name], name)


def _settle_members(members: dict[str, Any]) -> None:
    """To boto3, a null member is an absent one. Inside an unknown member, it may be data."""
    has_null = False
    for name, value in members.items():
        if value is None:
            has_null = True
        elif name in _STRUCTURES:
            _drop_nulls(value)
        elif type(value) is dict and name == "start":
            _settle_members(value)
    if has_null:
        _remove_null_members(members)


def _remove_null_members(members: dict[str, Any]) -> None:
    for name in [name for name, value in members.items() if value is None]:
        del members[name]


def _drop_nulls(value: Any) -> None:
    if type(value) is list:
        for item in value:
            _drop_nulls(item)
    elif type(value) is dict:
        has_null = False
        for name, member in value.items():
            if member is None:
                has_null = True
            elif type(member) in (dict, list) and name not in _DOCUMENTS:
                _drop_nulls(member)
        if has_null:
            _remove_null_members(value)
