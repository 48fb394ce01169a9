"""`send` for boto3 and aiobotocore.

For Converse, botocore checks and serializes a call that has the caller's fields and no messages.
A hook then puts the whole body in its place, before it is signed.
"""

from __future__ import annotations

import json
from functools import partial
from threading import Lock
from typing import Any
from weakref import WeakSet

from botocore.eventstream import EventStream

from eventcodec._apis.request_format import JsonObject, merged
from eventcodec._history.request import Request
from eventcodec._streaming.sources import unwrap
from eventcodec.errors import ArgumentError, excerpt
from eventcodec.integrations._call import Call, check_api, model_for
from eventcodec.integrations.boto._streams import chunks_of

_SERVICE = "bedrock-runtime"
# The request travels with its own call, as an argument and then in the call's context. So threads,
# tasks and calls that are made from within a hook cannot take one another's.
_REQUEST = "eventcodec_request"

_hooked: WeakSet[Any] = WeakSet()
_hooking = Lock()


def prepare(client: Any, request: Request, fields: JsonObject) -> Call:
    service = client.meta.service_model.service_name
    if service != _SERVICE:
        raise ArgumentError(f"the client must be for {_SERVICE}, not for {excerpt(service)}")
    check_api(request, "converse", "invoke")
    model = model_for(request, fields, "modelId")
    if request.api == "invoke":
        operation, arguments = client.invoke_model_with_response_stream, request.params(**fields)
    else:
        _add_hooks(client)
        # A field may be valid only with the rest of its structure, as `toolChoice` needs `tools`.
        shared = {name: value for name, value in request.settings.items() if name in fields}
        operation = client.converse_stream
        arguments = {"messages": [], **merged(shared, fields), "modelId": model, _REQUEST: request}
    return Call(model, partial(operation, **arguments), _source_in)


def _add_hooks(client: Any) -> None:
    if client in _hooked:
        return
    with _hooking:
        for event, hook in (("provide-client-params", _take_request), ("before-call", _put_body)):
            # With wildcards, because botocore runs such hooks ahead of those for one operation.
            client.meta.events.register_first(f"{event}.*.*", hook, f"eventcodec-send-{event}")
        _hooked.add(client)


def _take_request(params: JsonObject, context: JsonObject, **_: object) -> None:
    if _REQUEST in params:
        context[_REQUEST] = params.pop(_REQUEST)


def _put_body(params: JsonObject, context: JsonObject, **_: object) -> None:
    request: Request | None = context.pop(_REQUEST, None)
    if request is None:
        return
    # These are the fields in the wire's spelling, with any that the caller's hooks have added.
    members = json.loads(params["body"])
    if not members.get("messages"):
        members.pop("messages", None)
    params["body"] = request.json(**_beyond(request.settings, members))


def _beyond(settings: JsonObject, members: JsonObject) -> JsonObject:
    """The members, less what the settings already say."""
    rest = {}
    for name, value in members.items():
        if isinstance(value, dict) and isinstance(settings.get(name), dict):
            rest[name] = _beyond(settings[name], value)
        elif name not in settings or settings[name] != value:
            rest[name] = value
    return rest


def _source_in(response: JsonObject) -> object:
    events = unwrap(response)
    if type(events) is EventStream:
        return _Body(events._raw_stream)
    if type(events).__module__ == "aiobotocore.eventstream":
        return events._raw_stream
    return events  # An accelerated stream gives its bytes, and a hook's own is not bypassed.


class _Body:
    """urllib3's response, as a source of bytes."""

    def __init__(self, raw: Any) -> None:
        self._raw_stream = raw

    def wire_chunks(self) -> Any:
        return chunks_of(self._raw_stream)

    def close(self) -> None:
        self._raw_stream.close()
