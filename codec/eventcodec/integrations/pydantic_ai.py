"""pydantic-ai's messages, in and out, by way of the JSON that it saves.

Each part of a request is one message here, so that it keeps its own fields.
"""

from __future__ import annotations

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, cast

from msgspec.structs import replace
from pydantic_ai.messages import ModelMessage, ModelMessagesTypeAdapter, ModelRequest, ModelResponse

from eventcodec._apis.chat.blocks import PLAIN_FIELDS, USUAL_FIELD
from eventcodec._apis.members import without
from eventcodec._jsontext import parse_json, write_json
from eventcodec._mediatypes import as_text
from eventcodec._repairs.turn import is_signed, members_of
from eventcodec._streaming.seals import without_local_ids
from eventcodec.errors import ProtocolError, ReplayError, excerpt
from eventcodec.integrations._frameworks import (
    BOOKKEEPING,
    RESPONSES,
    Framework,
    bytes_of,
    entries_of,
    media_of,
    numbered,
    reading,
    those_given,
    with_summaries_joined,
    with_summaries_split,
    writing,
)
from eventcodec.limits import DEFAULT_LIMITS
from eventcodec.message import (
    Block,
    Entry,
    Json,
    Media,
    Message,
    Native,
    Origin,
    Reasoning,
    RedactedReasoning,
    ResultBlock,
    Text,
    ToolCall,
    ToolResult,
    format_arguments,
    is_json_object,
)

__all__ = ["from_pydantic_ai", "to_pydantic_ai"]

_PYDANTIC_AI = Framework(
    "pydantic_ai",
    {
        "bedrock": Origin("converse"),
        "anthropic": Origin("anthropic", vendor="anthropic"),
        "openai": Origin("chat", vendor="openai", server="openai"),
        "azure": Origin("chat", vendor="openai", server="azure"),
        "google": Origin("gemini", vendor="google", server="google"),
        "google-cloud": Origin("gemini", vendor="google", server="vertex"),
    },
)
_MAX_DEPTH = DEFAULT_LIMITS.max_depth
_URL_KINDS = ("image-url", "document-url", "audio-url", "video-url")


def from_pydantic_ai(messages: Iterable[ModelMessage]) -> list[Message]:
    """`result.all_messages()` as a history. Raises `ProtocolError` for a malformed one."""
    history: list[Message] = []
    for position, message in numbered(messages):
        with reading(position):
            if not isinstance(message, ModelRequest | ModelResponse):
                raise ProtocolError(f"expected a ModelMessage, not {excerpt(message)}")
            [fields] = parse_json(ModelMessagesTypeAdapter.dump_json([message]), _MAX_DEPTH)
            if isinstance(message, ModelResponse):
                history.append(without_local_ids(_read_response(fields)))
            else:
                history += _read_request(fields)
    return history


def to_pydantic_ai(history: Iterable[Entry]) -> list[ModelMessage]:
    """A history for `message_history=`. What has no form raises `ReplayError`."""
    messages: list[ModelMessage] = []
    tool_names: dict[str, str] = {}
    for position, message in entries_of(history):
        with writing(position):
            _PYDANTIC_AI.check_message(message)
            for block in message.content:
                _PYDANTIC_AI.check_block(block)
            if message.role == "assistant":
                tool_names |= {call.id: call.name for call in message.tool_calls}
                messages.append(_validated(_write_response(message)))
                continue
            record = _PYDANTIC_AI.fields(message).get(BOOKKEEPING, {})
            parts = list(_write_request_parts(message, record.get("part", {}), tool_names))
            request = _validated({"kind": "request", **record.get("request", {}), "parts": parts})
            if "request" not in record and messages and isinstance(messages[-1], ModelRequest):
                messages[-1].parts = [*messages[-1].parts, *request.parts]
            else:
                messages.append(request)
    return messages


def _validated(fields: dict[str, Any]) -> Any:
    return ModelMessagesTypeAdapter.validate_json(write_json([fields]))[0]


def _read_request(request: dict[str, Any]) -> Iterator[Message]:
    record = {"request": those_given(without(request, ("parts",)))}
    for part in request["parts"]:
        role, content, rest = _read_request_part(part)
        kept = {BOOKKEEPING: {**record, "part": those_given(rest)}}
        yield Message(role, content, extra=_PYDANTIC_AI.extra(kept))
        record = {}


def _read_request_part(part: dict[str, Any]) -> tuple[Any, list[Any], dict[str, Any]]:
    match part:
        case {"part_kind": "system-prompt", "content": str(text), **rest}:
            return "system", [text], rest
        case {"part_kind": "user-prompt", "content": content, **rest}:
            items = content if isinstance(content, list) else [content]
            return "user", [_read_item(each) or _native(each) for each in items], rest
        case {"part_kind": "tool-return", "tool_call_id": call_id, "content": content, **rest}:
            is_error = rest.get("outcome") in ("failed", "retried")
            return "user", [ToolResult(call_id, _read_returned(content), is_error)], rest
    return "user", [_native(part)], {}


def _read_returned(content: object) -> list[ResultBlock]:
    items = content if isinstance(content, list) else [content]
    blocks: list[ResultBlock] = [_read_item(each) or Json(each) for each in items]
    is_data = isinstance(content, list) and not any(type(block) is Media for block in blocks)
    return [Json(content)] if is_data else blocks


def _read_item(item: Any) -> Text | Media | None:
    match item:
        case str():
            return Text(item)
        case {"kind": "text-content", "content": str(text), **rest}:
            return Text(text, extra=_PYDANTIC_AI.extra(rest))
        case {"kind": "binary", "data": str(data), "media_type": str(mime_type), **rest}:
            source: dict[str, Any] = {"data": urlsafe_b64decode(data)}
        case {"kind": str(kind), "url": str(url), "media_type": mime_type, **rest} if (
            kind in _URL_KINDS
        ):
            source = {"kind": kind.removesuffix("-url"), "reference": url}
            rest["force_download"] = rest.get("force_download") or None
        case _:
            return None
    name = rest.pop("identifier", None)
    return media_of(mime_type, name=name, extra=_PYDANTIC_AI.extra(rest), **source)


def _native(fields: dict[str, Any]) -> Native:
    return Native(_PYDANTIC_AI.name, fields)


def _read_response(response: dict[str, Any]) -> Message:
    provider, parts = response["provider_name"], response.pop("parts")
    ids = [response["provider_response_id"], *[part.get("id") for part in parts]]
    origin = _PYDANTIC_AI.origin(provider, response.pop("model_name"), ids)
    complete = response.get("state") not in ("incomplete", "interrupted")
    blocks = [_read_part(part, provider, origin, complete) for part in parts]
    content = with_summaries_joined(blocks, origin)
    extra = _PYDANTIC_AI.extra({BOOKKEEPING: those_given(response)})
    return Message("assistant", content, origin, complete=complete, extra=extra)


def _read_part(part: dict[str, Any], provider: str | None, origin: Origin, complete: bool) -> Block:
    kind = part["part_kind"]
    is_own = provider is None or part.get("provider_name") in (provider, None)
    if kind not in ("text", "thinking", "tool-call", "file") or not is_own:
        return _native(part)
    rest = without(part, ("part_kind", "provider_name") if provider else ("part_kind",))
    if kind == "thinking" and rest["id"] in ("redacted_content", "redacted_thinking"):
        data = (rest["signature"] or "").encode()
        return RedactedReasoning(
            data, _PYDANTIC_AI.extra(without(rest, ("id", "content", "signature")))
        )
    details = rest.get("provider_details") or {}
    signature = rest.pop("signature", None) or details.pop("thought_signature", None)
    by_api = {}
    if origin.api == RESPONSES:
        raw = [{"text": text} for text in details.pop("raw_content", ())]
        phase = details.pop("phase", None)
        by_api[RESPONSES] = {"id": rest.pop("id", None), "phase": phase, "content": raw}
    elif origin.api == "chat" and kind == "thinking" and rest["id"] in PLAIN_FIELDS:
        field = rest.pop("id")
        by_api["chat"] = {} if field == USUAL_FIELD else {"field": field}
    block: Any
    if kind == "tool-call":
        call_id, name, given = rest.pop("tool_call_id"), rest.pop("tool_name"), rest.pop("args")
        arguments = given if isinstance(given, str) else format_arguments(given or {})
        block = ToolCall(
            call_id, name, arguments, complete and is_json_object(arguments, _MAX_DEPTH)
        )
    elif kind == "file":
        block = _read_item(rest.pop("content"))
        rest |= {"content": _PYDANTIC_AI.fields(block)}
    else:
        block = (Text if kind == "text" else Reasoning)(rest.pop("content"))
    extra = _PYDANTIC_AI.extra(rest, **by_api)
    return cast(Block, replace(block, signature=signature, extra=extra))


def _write_request_parts(
    message: Message, record: dict[str, Any], tool_names: dict[str, str]
) -> Iterator[dict[str, Any]]:
    for is_prompt, run in groupby(message.content, _is_prompt):
        if not is_prompt:
            yield from (_write_whole_part(block, record, tool_names) for block in run)
            continue
        items = [_write_item(block) for block in run]
        if message.role == "system":
            yield from ({**record, "part_kind": "system-prompt", "content": each} for each in items)
        else:
            content = items[0] if len(items) == 1 and isinstance(items[0], str) else items
            yield {**record, "part_kind": "user-prompt", "content": content}


def _is_prompt(block: Block) -> bool:
    return "part_kind" not in block.data if type(block) is Native else type(block) is not ToolResult


def _write_whole_part(block: Any, record: dict[str, Any], tool_names: dict[str, str]) -> Any:
    if type(block) is Native:
        return block.data
    name = tool_names.get(block.call_id, record.get("tool_name"))
    if name is None:
        raise ReplayError(f"the result for {excerpt(block.call_id)} has no call to name its tool")
    items = [each.value if type(each) is Json else _write_item(each) for each in block.content]
    return {
        "outcome": "failed" if block.is_error else "success",
        **record,
        "part_kind": "tool-return",
        "tool_name": name,
        "tool_call_id": block.call_id,
        "content": items[0] if len(items) == 1 else items,
    }


def _write_item(block: Block) -> Any:
    fields = _PYDANTIC_AI.fields(block)
    if type(block) is Native:
        return block.data
    if type(block) is Text and not block.signature:
        return {"kind": "text-content", "content": block.text, **fields} if fields else block.text
    if type(block) is Media and not block.signature:
        return _write_media(block, fields)
    raise _PYDANTIC_AI.no_form(f"this {type(block).__name__} in a request")


def _write_media(media: Media, fields: dict[str, Any]) -> dict[str, Any]:
    data = bytes_of(media)
    if data is not None:
        source = {"kind": "binary", "data": urlsafe_b64encode(data).decode()}
    elif media.reference is not None and ":" in media.reference:
        source = {"kind": f"{media.kind}-url", "url": media.reference}
    else:
        raise _PYDANTIC_AI.no_form("a file id that names no provider")
    labels = {"media_type": _PYDANTIC_AI.mime_type(media), "identifier": media.name}
    return fields | source | those_given(labels)


def _write_response(message: Message) -> dict[str, Any]:
    origin = message.origin or Origin()
    record = _PYDANTIC_AI.fields(message).get(BOOKKEEPING)
    if record is None:
        record = {"kind": "response", "provider_name": _PYDANTIC_AI.provider(message)}
    if not message.complete and record.get("state") != "incomplete":
        record["state"] = "interrupted"
    provider = record.get("provider_name")
    parts = [_write_part(block, provider, origin) for block in with_summaries_split(message)]
    return {**record, "model_name": origin.model, "parts": parts}


def _add_api_fields(part: dict[str, Any], block: Block, origin: Origin) -> None:
    item = members_of(block, RESPONSES)
    part |= those_given({"id": item.get("id")})
    raw = [each["text"] for each in item.get("content", ())]
    if details := those_given({"phase": item.get("phase"), "raw_content": raw}):
        part["provider_details"] = part.get("provider_details", {}) | details
    field = members_of(block, "chat").get("field", USUAL_FIELD)
    if origin.api == "chat" and type(block) is Reasoning and field in PLAIN_FIELDS:
        part.setdefault("id", field)  # Without it, the text would go back in <think> tags.


def _write_part(block: Any, provider: str | None, origin: Origin) -> Any:
    if type(block) is Native:
        return block.data
    part = _PYDANTIC_AI.fields(block)
    if provider is not None:  # It takes no API's fields from a provider that has no name.
        _add_api_fields(part, block, origin)
    if part or is_signed(block):
        part.setdefault("provider_name", provider)
    if type(block) is RedactedReasoning:
        if (data := as_text(block.data)) is None:
            raise _PYDANTIC_AI.no_form("redacted reasoning that is not UTF-8")
        label = "redacted_content" if origin.api == "converse" else "redacted_thinking"
        return {**part, "part_kind": "thinking", "id": label, "content": "", "signature": data}
    if type(block) is Reasoning and origin.api != "gemini":
        part["signature"] = block.signature
    elif is_signed(block):
        part.setdefault("provider_details", {})["thought_signature"] = block.signature
    if type(block) is Text or type(block) is Reasoning:
        kind = "text" if type(block) is Text else "thinking"
        return {**part, "part_kind": kind, "content": block.text}
    if type(block) is ToolCall:
        call = {"tool_call_id": block.id, "tool_name": block.name, "args": block.arguments or None}
        return {**part, "part_kind": "tool-call", **call}
    if type(block) is Media:
        return {
            **part,
            "part_kind": "file",
            "content": _write_media(block, part.get("content", {})),
        }
    raise _PYDANTIC_AI.no_form(f"a {type(block).__name__} in a response")
