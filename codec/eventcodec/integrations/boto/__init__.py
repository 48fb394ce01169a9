"""Makes a boto3 or aiobotocore client write requests and decode streams with this library."""

from __future__ import annotations

from typing import Any, TypeVar

from botocore.client import BaseClient
from botocore.eventstream import EventStream
from botocore.parsers import EventStreamJSONParser

from eventcodec.errors import ArgumentError, excerpt
from eventcodec.integrations.boto._events import ServiceShape, StockEvents, event_shapes
from eventcodec.integrations.boto._serializer import accelerate_requests
from eventcodec.integrations.boto._streams import AcceleratedStream

__all__ = ["accelerate"]

Client = TypeVar("Client")

_SERVICE = "bedrock-runtime"
_STREAM_MEMBERS = {"ConverseStream": "stream", "InvokeModelWithResponseStream": "body"}


def accelerate(client: Client) -> Client:
    """Speed up a Bedrock client's Converse requests and its streams, and give the client back.

    `converse` and `converse_stream` send the JSON that botocore would, or raise its error. The
    events of `converse_stream` and `invoke_model_with_response_stream` are the ones that botocore
    gives, and its `except` clauses catch the errors. Unlike botocore's, a stream that is cut off
    raises. Calling this twice is harmless.
    """
    if not isinstance(client, BaseClient):
        raise ArgumentError(
            "accelerate takes a boto3 client, or an aiobotocore client inside its `async with`, "
            f"not {excerpt(client)}"
        )
    service = client.meta.service_model.service_name
    if service != _SERVICE:
        raise ArgumentError(f"accelerate takes a {_SERVICE} client, not one for {excerpt(service)}")
    accelerate_requests(client)
    for operation, member in _STREAM_MEMBERS.items():
        # First, so that a hook which wraps the stream wraps ours.
        client.meta.events.register_first(
            f"after-call.{_SERVICE}.{operation}", _Swap(member), f"eventcodec-{operation}"
        )
    return client


class _Swap:
    """The event hook that swaps botocore's stream for ours."""

    def __init__(self, member: str) -> None:
        self._member = member
        self._shapes: dict[str, ServiceShape] | None = None

    def __call__(self, parsed: dict[str, Any], model: Any, **_: object) -> None:
        stock: Any = parsed.get(self._member)
        replacement = _replacement_for(type(stock))
        if replacement is None:  # An HTTP error, a stubbed reply, or another hook's own stream.
            return
        output = model.get_event_stream_output()
        if self._shapes is None:
            self._shapes = event_shapes(output)
        # aiobotocore's parser has to be awaited, so take only the session's settings from it.
        parser = EventStreamJSONParser(stock._parser._timestamp_parser, stock._parser._blob_parser)
        events = StockEvents(model.name, self._shapes, output, parser)
        parsed[self._member] = replacement(stock, events)


def _replacement_for(stock: type) -> Any:
    if stock is EventStream:
        return AcceleratedStream
    if stock.__module__ == "aiobotocore.eventstream":
        from eventcodec.integrations.boto._aio import AsyncAcceleratedStream

        return AsyncAcceleratedStream
    return None
