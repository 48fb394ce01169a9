"""Histories and whole requests in an API's spelling, in and out, with no repairs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from eventcodec._apis.base import Api
from eventcodec._apis.issuers import has_route
from eventcodec._apis.members import as_object
from eventcodec._apis.registry import APIS, ApiName, find_api, format_of
from eventcodec._apis.request_format import RequestFormat
from eventcodec._framing.decoder import as_bytes
from eventcodec._history.request import find_format
from eventcodec._history.transcript import writer_of
from eventcodec._history.trust import Trust, check_no_seals, check_parts
from eventcodec._history.window import log_of
from eventcodec._jsontext import copy_json, parse_json
from eventcodec._repairs.citations import has_form
from eventcodec._repairs.echoes import Echoes, echo_calls
from eventcodec._repairs.turn import is_reasoning, is_signed
from eventcodec._repairs.untyped import foreign_fields, is_decoded, own_fields
from eventcodec._streaming.origin import UNSTATED, Model, make_origin
from eventcodec._streaming.seals import Keys, SealKey, keys_of, unsealed
from eventcodec._tools import Settings
from eventcodec.errors import (
    ArgumentError,
    LimitError,
    ProtocolError,
    ReplayError,
    StreamError,
    ToolInputError,
    blaming_request,
    excerpt,
)
from eventcodec.limits import DEFAULT_LIMITS, Limits, check_limits
from eventcodec.message import UNMAPPED, Entry, Message, Native, Origin, Text, ToolResult


class ParsedRequest(Struct, frozen=True):
    """`replay(history, api, model, **options)` writes it again, for any API.

    `options` has the system prompt, tools and settings. `rest` has the body's other members, which
    mean something only to the API that it was for: give them to `Request.json`.
    """

    history: list[Message]
    model: str | None
    options: dict[str, Any]
    rest: dict[str, Any]


def parse_request(
    body: bytes | str | Mapping[str, Any],
    api: ApiName,
    model: Model = UNSTATED,
    *,
    vendor: str | None = None,
    server: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
    seal_key: SealKey | None = None,
    trust: Trust = False,
) -> ParsedRequest:
    """A whole request, from its HTTP body or the SDK's arguments.

    `model` wrote the assistant messages, and defaults to the one that the body names. `seal_key`
    opens the seals that it signed. Media by reference and `Native` blocks and tools could reach
    into the sender's account, so they need `trust`: `True`, or a function that judges each.

    Raises `ProtocolError` for those, for a malformed body, and for one that is for another API.
    """
    found, keys = find_api(api), keys_of(seal_key)
    check_limits(limits)
    if not (type(trust) is bool or callable(trust)):
        raise ArgumentError(f"trust must be a boolean or a function, not {excerpt(trust)}")
    try:
        asked = _read_body(body, found, model, vendor, server, limits)
        if trust is not True:
            _check_request(asked, trust, keys)
        return replace(asked, history=_opened(asked.history, limits, keys))
    except (ProtocolError, LimitError) as error:
        blaming_request(error)
        raise


def _check_request(asked: ParsedRequest, trust: Trust, keys: Keys) -> None:
    """It comes before seals are opened, since what they hold is not the client's."""
    for name in ("system", "tools"):
        check_parts(asked.options.get(name, ()), trust)
    for message in asked.history:
        check_parts(message.content, trust)
        if not keys:
            check_no_seals(message)


def _opened(history: list[Message], limits: Limits, keys: Keys) -> list[Message]:
    opened: list[Message] = []
    try:
        for message in history:
            opened.append(unsealed(message, limits, keys))
    except StreamError as error:
        raise type(error)(f"message {len(opened)} of the history: {error}") from None
    return opened


def _read_body(
    body: bytes | str | Mapping[str, Any],
    found: Api,
    model: Model,
    vendor: str | None,
    server: str | None,
    limits: Limits,
) -> ParsedRequest:
    if isinstance(body, Mapping):
        rest = copy_json(body, limits.max_depth)
    else:
        text = str.__str__(body) if isinstance(body, str) else as_bytes(body)
        rest = as_object(parse_json(text, limits.max_depth, limits.max_message_size), "a request")
    claims = apis_of_request(rest)
    _check_api(rest, found, claims)
    # A body that mixes two spellings passes that check, and fails only where it is read.
    others = [] if found.wraps_others else [each.name for each in claims]
    try:
        return _read_request(rest, found, model, vendor, server, limits)
    except ProtocolError as error:
        for other in others:
            if other != found.name:
                raise ProtocolError(f"{error}; part of it is spelled as for {other!r}") from None
        raise


def _read_request(
    rest: dict[str, Any],
    api: Api,
    model: Model,
    vendor: str | None,
    server: str | None,
    limits: Limits,
) -> ParsedRequest:
    try:
        parts = api.read_request(rest)
        Settings(**{name: _as_setting(value) for name, value in parts.options.items()})
    except ArgumentError as error:
        raise ProtocolError(f"the request is malformed: {error}") from None
    named = parts.model if model is UNSTATED else model
    origin = make_origin(api, named, vendor, server)
    history = _read_messages(parts.messages, parts.system, api, origin, limits)
    system = {"system": list(history.pop(0).content)} if parts.system else {}
    return ParsedRequest(history, named, system | parts.options, rest)


def _as_setting(value: Any) -> Any:
    return tuple(value) if type(value) is list else value


def apis_of_request(body: dict[str, Any]) -> list[Api]:
    """The APIs that a body is most surely for."""
    claims = [api for api in APIS.values() if api.is_request(body)]
    highest = max([api.rank for api in claims], default=0)
    return [api for api in claims if api.rank == highest]


def _check_api(body: dict[str, Any], api: Api, claims: list[Api]) -> None:
    if not claims or api in claims:
        return
    other = claims[0]
    if api.wraps_others:
        is_sound = other.messages_key == api.messages_key
    elif other.rank > api.rank and not other.wraps_others:
        is_sound = False
    else:
        is_sound = api.is_request(body) or api.may_be_request(body)
    if not is_sound:
        raise ProtocolError(
            f"this is no request for {api.name!r}: it looks like one for the API {other.name!r}"
        )


def parse_messages(
    messages: Iterable[Any],
    api: ApiName,
    model: Model = UNSTATED,
    *,
    vendor: str | None = None,
    server: str | None = None,
    system: object = None,
    limits: Limits = DEFAULT_LIMITS,
    seal_key: SealKey | None = None,
) -> list[Message]:
    """An existing history, as the API's SDK takes it or as its HTTP body has it.

    `model` is the model that wrote the assistant messages. `system`, the request's top-level
    system prompt, becomes a leading system message. Raises `ProtocolError` for a malformed one.
    Without `seal_key`, seals stay closed. All else is trusted, as it is not by `parse_request`.
    """
    found = find_api(api)
    origin = make_origin(found, model, vendor, server)
    keys = keys_of(seal_key)
    check_limits(limits)
    return _opened(_read_messages(messages, system, found, origin, limits), limits, keys)


def _read_messages(
    messages: Iterable[Any], system: object, api: Api, origin: Origin, limits: Limits
) -> list[Message]:
    if not isinstance(messages, Iterable) or isinstance(messages, str | bytes | dict):
        raise ProtocolError(f"messages must be a list, not {excerpt(messages)}")
    label = "system"

    def checked() -> Iterator[dict[str, Any]]:
        nonlocal label
        if system:
            yield _as_fields({"role": "system", "content": system}, limits)
        for position, value in enumerate(messages):
            label = f"{api.messages_key}[{position}]"
            yield _as_fields(value, limits)

    try:
        return list(api.read_messages(checked(), origin))
    except StreamError as error:
        raise type(error)(f"{label}: {error}") from None


def _as_fields(value: object, limits: Limits) -> dict[str, Any]:
    if isinstance(value, Message):
        raise ProtocolError("it is a Message already, not one as the API spells it")
    return as_object(copy_json(value, limits.max_depth), "a message")


def write_messages(
    history: Iterable[Entry], api: ApiName, *, vendor: str | None = None
) -> list[Any]:
    """The inverse of `parse_messages`: each message as it is, as the API's SDK takes it.

    Nothing is repaired, so the service may refuse them. What has no form raises `ReplayError`.
    Where an API spells each vendor's messages differently, `vendor` defaults to the last to reply.
    """
    entries = log_of(history).entries
    origins = [entry.origin for entry in entries if type(entry) is Message and entry.origin]
    writers = [origin.vendor for origin in origins if origin.api == api]
    format = find_format(api, vendor or (writers[-1] if writers else None))
    messages: list[Any] = []
    echoes: Echoes = {}
    for position, entry in enumerate(entries):
        try:
            if type(entry) is not Message:
                raise ReplayError(f"{excerpt(entry)} is no message; replay() applies such entries")
            members = {} if is_decoded(entry) else _exact_fields(entry, format)
            for block in entry.content:
                _check_form(block, format)
            _check_route(entry, api)
            blocks = list(entry.content)
            echo_calls(blocks, echoes, format.name, format.echo)
            messages += format.write_turn(entry.role, blocks, members)
        except (ReplayError, StreamError, ToolInputError) as error:
            raise ReplayError(f"entry {position}: {error}") from None
    return messages


def _check_route(message: Message, api: str) -> None:
    writer = writer_of(message.origin)
    if any(map(is_signed, message.content)) and not has_route(writer, api):
        raise ReplayError(
            f"the {api} API cannot take a signature back to {excerpt(writer.model)} on the "
            f"{writer.api} API; replay() withholds it"
        )


def _exact_fields(owner: Any, format: RequestFormat) -> dict[str, Any]:
    if names := foreign_fields(owner.extra, format.name, format_of):
        raise ReplayError(f"the fields {names} have no form in the {format.name} API")
    return own_fields(owner.extra, format.name)


def _check_form(block: Any, format: RequestFormat) -> None:
    _exact_fields(block, format)
    lacking = None
    if type(block) is Native and block.api != format.name:
        lacking = f"a block of the {block.api} API, {excerpt(str(dict(block.data)))}"
    elif is_signed(block) and not is_reasoning(block) and not format.signs(block):
        lacking = f"a signature on a {type(block).__name__}"
    elif any(UNMAPPED in fields for fields in block.extra.values()):
        lacking = f"the unknown parts of a {type(block).__name__}"
    elif type(block) is Text and not all(has_form(each, format) for each in block.citations):
        lacking = "a citation of another API"
    if lacking is not None:
        raise ReplayError(f"the {format.name} API has no form for {lacking}")
    for item in block.content if type(block) is ToolResult else ():
        _check_form(item, format)
