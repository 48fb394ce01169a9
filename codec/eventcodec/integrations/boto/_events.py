"""Bytes to exactly the events that botocore gives, with a check that the stream is whole.

Only regular values are handled here. For any other, such as an unknown union member or a value of
the wrong type, the client's own parser has the last word.
"""

from __future__ import annotations

from typing import Any

import msgspec

from eventcodec._apis.converse import stream_in as converse
from eventcodec._apis.invoke.stream_in import METRICS, ModelFamily, family_of
from eventcodec._apis.stream_in import Event
from eventcodec._framing.aws_errors import error_fields, frame_error
from eventcodec._framing.eventstream import FrameReader
from eventcodec._jsonscan import check_cost
from eventcodec.errors import ProtocolError, StreamError, TruncatedStreamError, excerpt
from eventcodec.integrations.boto._errors import for_botocore, service_error
from eventcodec.limits import DEFAULT_LIMITS, DEPTH_CEILING

_decode_json = msgspec.json.Decoder().decode
_FAILURES = ("error", "exception")
_METRICS = f'"{METRICS}":'.encode()
_MAX_DEPTH = DEPTH_CEILING
_MAX_SIZE = DEFAULT_LIMITS.max_message_size

_PLAIN = 0
_STRUCTURE = 1
_UNION = 2
_LIST = 3
_BLOB = 4
_OTHER = 5

_PLAIN_TYPES = ("string", "integer", "long", "float", "double", "boolean")
_RELOCATIONS = ("name", "eventheader", "eventpayload")


class _Irregular(Exception):
    """The value needs botocore's parser."""


class ServiceShape:
    """Part of a client's service model, boiled down to what decides which members it shows."""

    def __init__(self, name: str, model: Any, ancestors: tuple[str, ...] = ()) -> None:
        self.name = name
        self.kind = _OTHER if model.name in ancestors else _kind_of(model)
        inner = {}
        if self.kind == _LIST:
            inner = {"": model.member}
        elif self.kind in (_STRUCTURE, _UNION):
            inner = model.members
        self.members = [ServiceShape(key, inner[key], (*ancestors, model.name)) for key in inner]


def _kind_of(model: Any) -> int:
    if model.type_name != "structure":
        if model.type_name in _PLAIN_TYPES:
            return _PLAIN
        return {"list": _LIST, "blob": _BLOB}.get(model.type_name, _OTHER)
    if model.is_document_type:
        return _PLAIN
    for member in model.members.values():
        for key in _RELOCATIONS:
            if key in member.serialization:
                return _OTHER
    return _UNION if model.is_tagged_union else _STRUCTURE


def event_shapes(output: Any) -> dict[str, ServiceShape]:
    """The shapes of an operation's events, by event type."""
    return {
        name: ServiceShape(name, model)
        for name, model in output.members.items()
        if model.serialization.get("event")
    }


def _conform(shape: ServiceShape, value: Any, decode_blob: Any) -> Any:
    """Parsed JSON as botocore gives it: known members that are not null, in the model's order."""
    kind = shape.kind
    if kind == _STRUCTURE and type(value) is dict:
        fields = value
        known = {}
        for member in shape.members:
            item = fields.get(member.name)
            if item is not None:
                plain = member.kind == _PLAIN
                known[member.name] = item if plain else _conform(member, item, decode_blob)
        return known
    if kind == _UNION and type(value) is dict and len(value) == 1:
        fields = value
        for member in shape.members:
            item = fields.get(member.name)
            if item is not None:
                if member.kind != _PLAIN:
                    fields[member.name] = _conform(member, item, decode_blob)
                return fields
    elif kind == _BLOB and type(value) is str:
        return decode_blob(value)
    elif kind == _LIST and type(value) is list:
        return [_conform(shape.members[0], item, decode_blob) for item in value]
    elif kind == _PLAIN:
        return value
    raise _Irregular


class EndWatch:
    """Follows a ConverseStream's events, to know whether its body may end."""

    def __init__(self) -> None:
        self.may_end = False
        self.is_over = False  # Whether the last event has come, so that the connection may fail.

    def see(self, event: Event) -> None:
        if not self.may_end:
            self.may_end = converse.STOP_EVENT in event
        elif converse.LAST_EVENT in event:
            self.is_over = True


class InvokeEndWatch(EndWatch):
    """A model of a family that we do not know may end after any chunk."""

    def __init__(self) -> None:
        EndWatch.__init__(self)
        self._family: ModelFamily | None = None
        self._stop_name = b""

    def see(self, event: Event) -> None:
        data = event["chunk"].get("bytes") if "chunk" in event else None
        if type(data) is not bytes:  # The session may have a blob parser of its own.
            self.may_end = self.may_end or data is not None
            return
        if not self.may_end:
            self.may_end = self._allows_end(data)
        if self.may_end and not self.is_over:
            family = self._family
            self.is_over = _METRICS in data or (family is not None and _is(family.last_event, data))

    def _allows_end(self, data: bytes) -> bool:
        if self._family is None:
            self._family = family_of(error_fields(data))
            if self._family is None or self._family.stop_event is None:
                return True
            self._stop_name = self._family.stop_event.encode()
        return self._stop_name in data and _is(self._family.stop_event, data)


def _is(name: str | None, data: bytes) -> bool:
    """Whether a chunk holds the event of this name, as either family spells that."""
    event = error_fields(data)
    return name is not None and (event.get("type") == name or name in event)


class StockEvents:
    """Once it has raised an error, it raises the same one again."""

    def __init__(
        self, operation: str, shapes: dict[str, ServiceShape], output: Any, parser: Any
    ) -> None:
        self._frames = FrameReader(DEFAULT_LIMITS)
        self._operation = operation
        self._shapes = shapes
        self._output = output
        self._parser = parser
        self._decode_blob = parser._blob_parser
        self._headers: Any = None
        self._shape: ServiceShape | None = (
            None  # For `_headers`, unless botocore must read such frames.
        )
        self._error: StreamError | None = None
        self.watch = InvokeEndWatch() if "chunk" in shapes else EndWatch()

    def push(self, chunk: bytes) -> None:
        self._frames.push(chunk)

    def read(self) -> Event | None:
        if self._error is not None:
            raise self._error
        try:
            while (payload := self._frames.read()) is not None:
                event = self._event(payload)
                if event:
                    self.watch.see(event)
                    return event
        except StreamError as error:
            self._error = for_botocore(error, self._operation)
            raise self._error from error.__cause__
        return None

    def end(self) -> Event | None:
        if self.watch.is_over:
            return None
        try:
            self._frames.end()
            if not self.watch.may_end:
                raise TruncatedStreamError("the stream ended before its stop event")
        except StreamError as error:
            self._error = for_botocore(error, self._operation)
            raise self._error from None
        return None

    def _event(self, payload: bytes) -> Event:
        check_cost(payload, _MAX_DEPTH, _MAX_SIZE)
        headers = self._frames.head.headers
        if headers is not self._headers:
            self._headers = headers
            failed = headers.get(":message-type") in _FAILURES
            self._shape = None if failed else self._shapes.get(headers.get(":event-type"))
        shape = self._shape
        if shape is not None:
            try:
                return {shape.name: _conform(shape, _decode_json(payload), self._decode_blob)}
            except (_Irregular, ValueError, RecursionError, msgspec.DecodeError):
                pass
        return self._ask_botocore(payload)

    def _ask_botocore(self, payload: bytes) -> Event:
        headers = self._headers
        error = frame_error(headers, payload) if headers.get(":message-type") in _FAILURES else None
        response = {"status_code": 400 if error else 200, "headers": headers, "body": payload}
        try:
            parsed: Event = self._parser.parse(response, self._output)
        except Exception as fault:  # It checks no types, so it can raise almost anything.
            if error is None:
                raise ProtocolError(f"{fault} The payload is {excerpt(payload)}") from fault
            parsed = {"Error": {"Code": error.code, "Message": error.message}}
        if error is not None:
            raise service_error(error, parsed, self._operation)
        return parsed
