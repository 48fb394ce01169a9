"""Bytes to exactly the events that botocore gives, with a check that the stream is whole."""

from __future__ import annotations

from typing import Any

import msgspec

from eventcodec.apis.base import Event
from eventcodec.errors import ProtocolError, StreamError, TruncatedStreamError, excerpt
from eventcodec.framing.aws_errors import error_fields, frame_error
from eventcodec.framing.eventstream import FrameReader
from eventcodec.integrations.boto.errors import for_botocore, service_error
from eventcodec.integrations.boto.shapes import Irregular, Shape, conform
from eventcodec.jsonscan import check_cost
from eventcodec.limits import DEFAULT_LIMITS, DEPTH_CEILING

_decode_json = msgspec.json.Decoder().decode
_FOR_BOTOCORE = (Irregular, ValueError, RecursionError, msgspec.DecodeError)
_FAILURES = ("error", "exception")
_METRICS = b'"amazon-bedrock-invocationMetrics":'  # Bedrock adds it to every model's last chunk.
_MAX_DEPTH = DEPTH_CEILING
_MAX_SIZE = DEFAULT_LIMITS.max_message_size


class StockEvents:
    """Once it has raised an error, it raises the same one again."""

    def __init__(self, operation: str, shapes: dict[str, Shape], output: Any, parser: Any) -> None:
        self._frames = FrameReader(DEFAULT_LIMITS)
        self._operation = operation
        self._shapes = shapes
        self._output = output
        self._parser = parser
        self._decode_blob = parser._blob_parser
        self._headers: Any = None
        self._shape: Shape | None = None  # For `_headers`, unless botocore must read such frames.
        self._error: StreamError | None = None
        self._is_invoke = "chunk" in shapes
        self._stop_name: bytes | None = None  # Of the invoked model, once a chunk has shown it.
        self._may_end = False
        self.is_over = False  # Whether the last event has come, so that the connection may fail.

    def push(self, chunk: bytes) -> None:
        self._frames.push(chunk)

    def read(self) -> Event | None:
        if self._error is not None:
            raise self._error
        try:
            while (payload := self._frames.read()) is not None:
                event = self._event(payload)
                if event:
                    if not self._may_end:
                        self._may_end = self._allows_end(event)
                    if self._may_end and not self.is_over:
                        self.is_over = self._is_last(event)
                    return event
        except StreamError as error:
            self._error = for_botocore(error, self._operation)
            raise self._error from error.__cause__
        return None

    def end(self) -> Event | None:
        if self.is_over:
            return None
        try:
            self._frames.end()
            if not self._may_end:
                raise TruncatedStreamError("the stream ended before its stop event")
        except StreamError as error:
            self._error = for_botocore(error, self._operation)
            raise self._error from None
        return None

    def _event(self, payload: bytes) -> Event:
        check_cost(payload, _MAX_DEPTH, _MAX_SIZE)
        headers = self._frames.headers
        if headers is not self._headers:
            self._headers = headers
            failed = headers.get(":message-type") in _FAILURES
            self._shape = None if failed else self._shapes.get(headers.get(":event-type"))
        shape = self._shape
        if shape is not None:
            try:
                return {shape.name: conform(shape, _decode_json(payload), self._decode_blob)}
            except _FOR_BOTOCORE:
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

    def _allows_end(self, event: Event) -> bool:
        if not self._is_invoke:
            return "messageStop" in event
        data = event["chunk"].get("bytes") if "chunk" in event else None
        if data is None:
            return False
        if type(data) is not bytes:  # The session has a blob parser of its own.
            return True
        if self._stop_name is None:
            self._stop_name = _stop_name_for(error_fields(data))
        if self._stop_name is None:
            return True
        if self._stop_name not in data:
            return False
        inner = error_fields(data)
        return inner.get("type") == "message_stop" or "messageStop" in inner

    def _is_last(self, event: Event) -> bool:
        if not self._is_invoke:
            return "metadata" in event
        if self._stop_name == b"message_stop":
            return True
        data = event["chunk"].get("bytes") if "chunk" in event else None
        if type(data) is not bytes:
            return False
        return _METRICS in data or (self._stop_name is not None and b'"metadata"' in data)


def _stop_name_for(first: Event) -> bytes | None:
    """The stop event of the model family that opens with `first`, where we know one."""
    if first.get("type") in ("message_start", "ping"):
        return b"message_stop"
    return b"messageStop" if "messageStart" in first else None
