"""What the adapters for agent frameworks share: issuers, leftover fields, media and refusals."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import groupby
from typing import Any, NamedTuple

from msgspec.structs import replace

from eventcodec._apis.members import without
from eventcodec._apis.registry import format_of
from eventcodec._apis.responses.items import read_item
from eventcodec._apis.responses.request_out import FORMAT
from eventcodec._history.window import log_of
from eventcodec._mediatypes import (
    MediaKind,
    mime_type_of,
    type_of_label,
    type_of_mime,
    type_of_name,
)
from eventcodec._models import vendor_of
from eventcodec._repairs.media import described
from eventcodec._repairs.turn import is_signed, members_of
from eventcodec._repairs.untyped import foreign_fields, is_decoded
from eventcodec._servers import home_server
from eventcodec.errors import (
    LimitError,
    ProtocolError,
    ReplayError,
    ToolInputError,
    excerpt,
)
from eventcodec.frozen import private_copy
from eventcodec.limits import DEPTH_CEILING
from eventcodec.message import (
    NO_EXTRA,
    UNMAPPED,
    Block,
    Entry,
    Fields,
    Media,
    Message,
    Native,
    Origin,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
    is_json_object,
)

RESPONSES = "responses"
BOOKKEEPING = "bookkeeping"
"""The key in a message's `extra[framework]` for ids, times and the like, which no model sees."""
_MALFORMED = (AttributeError, LookupError, TypeError, ValueError, RecursionError)


class Framework(NamedTuple):
    name: str
    """Its key in `extra`, and the `api` of its `Native` blocks."""
    providers: Mapping[str, Origin]
    """What each of its providers' names says about a reply."""

    def origin(self, provider: str | None, model: str | None, ids: Iterable[object] = ()) -> Origin:
        """A provider that we do not know stands for the vendor, so its state goes to no other."""
        known = self.providers.get(provider or "", Origin(vendor=provider))
        # One provider speaks both of OpenAI's APIs. The ids of a reply and its parts show which.
        has_items = any(str(each).startswith(("resp_", "rs_", "msg_", "fc_")) for each in ids)
        api = RESPONSES if known.api == "chat" and has_items else known.api
        return Origin(api, model, vendor_of(model) or known.vendor, known.server)

    def provider(self, message: Message) -> str | None:
        """Its name for who wrote a reply. Without one it would not send opaque state back."""
        origin = message.origin or Origin()
        api = {RESPONSES: "chat"}.get(origin.api or "", origin.api)
        for name, known in self.providers.items():
            server = known.server or home_server(origin.model)
            if known.api == api and origin.server in (server, None):
                return name
        if any(map(is_signed, message.content)):
            raise self.no_form("opaque state whose issuer it has no name for")
        return None

    def extra(self, fields: Mapping[Any, Any], **by_api: Mapping[str, Any]) -> Fields:
        """The `extra` for leftover fields, and for those that are an API's own."""
        groups = {self.name: fields, **by_api}
        return those_given({name: those_given(each) for name, each in groups.items()}) or NO_EXTRA

    def fields(self, owner: Message | Block) -> dict[str, Any]:
        """A copy of the leftover fields that `extra` kept."""
        fields: dict[str, Any] = private_copy(dict(owner.extra.get(self.name, NO_EXTRA)))
        return fields

    def check_message(self, message: Message) -> None:
        """Refuse a message with what neither this framework nor its `extra` could hold."""
        if not is_decoded(message):
            content = {
                api: without(fields, (BOOKKEEPING,)) for api, fields in message.extra.items()
            }
            self._check_fields(content)
        for call in message.tool_calls if message.complete else ():
            if not call.runnable and is_json_object(call.arguments, DEPTH_CEILING):
                raise self.no_form(f"a call to {excerpt(call.name)} that must not run")

    def check_block(self, block: Block) -> None:
        """The same for a block, in a framework that does not use an API's spelling."""
        self._check_fields(block.extra)
        if any(UNMAPPED in fields for fields in block.extra.values()):
            raise self.no_form(f"the unknown parts of a {type(block).__name__}")
        if type(block) is Native and block.api != self.name:
            raise self.no_form(f"a block of the {block.api} API, {excerpt(str(block.data))}")
        if type(block) is Text and block.citations:
            raise self.no_form("the citations of an API")
        if type(block) is ToolCall and block.server:
            raise self.no_form(f"the server's own call to {excerpt(block.name)}")
        if type(block) is Media and (block.context or block.citable or type(block.text) is tuple):
            raise self.no_form(f"the context, chunks or citations of {described(block)}")
        for item in block.content if type(block) is ToolResult else ():
            self.check_block(item)

    def _check_fields(self, extra: Fields) -> None:
        if names := foreign_fields(extra, self.name, format_of):
            raise self.no_form(f"the fields {names}")

    def no_form(self, what: str) -> ReplayError:
        return ReplayError(f"{self.name} has no form for {what}")

    def mime_type(self, media: Media) -> str | None:
        if media.format and "/" in media.format:
            return media.format
        label = media.format or ("txt" if media.text is not None else "")
        found = type_of_label(label) or type_of_name(media.reference or "")
        mime_type = mime_type_of(media.kind, found[1]) if found else None
        if mime_type is None and (media.format or media.reference is None):
            raise self.no_form(f"{described(media)}, whose MIME type is unknown")
        return mime_type


def media_of(mime_type: str | None, kind: MediaKind | None = None, **fields: Any) -> Media:
    """Its format is a name such as "png" where that stands for this very MIME type."""
    stated, format = type_of_mime(mime_type or "")
    return Media(kind or stated, format or None, **fields)


def bytes_of(media: Media) -> bytes | None:
    return media.text.encode() if isinstance(media.text, str) else media.data


def read_reasoning_item(members: Mapping[str, Any]) -> Any:
    return read_item({**members, "type": "reasoning"})[0]


def write_reasoning_item(block: Reasoning) -> dict[str, Any]:
    return without(FORMAT.write_item(block), ("type",))


def with_summaries_joined(blocks: list[Block], origin: Origin) -> list[Block]:
    """Frameworks make a block of each part of a Responses summary, and sign only one of them."""
    if origin.api != RESPONSES:
        return blocks
    joined: list[Block] = []
    for _, run in groupby(blocks, _reasoning_item_of):
        parts: list[Any] = list(run)
        joined += [_joined(parts)] if type(parts[0]) is Reasoning else parts
    return joined


def _reasoning_item_of(block: Block) -> object:
    return type(block) is Reasoning and (members_of(block, RESPONSES).get("id") or object())


def _joined(parts: list[Reasoning]) -> Block:
    summary = [{"text": part.text} for part in parts if part.text]
    signature = next((part.signature for part in parts if part.signature), None)
    whole = read_reasoning_item(
        {**members_of(parts[0], RESPONSES), "summary": summary, "encrypted_content": signature}
    )
    joined: Block = replace(whole, extra=without(parts[0].extra, (RESPONSES,)) | dict(whole.extra))
    return joined


def with_summaries_split(message: Message) -> Iterator[Block]:
    """The inverse, in which raw reasoning is the `content` among the first part's members."""
    is_responses = message.origin is not None and message.origin.api == RESPONSES
    for block in message.content:
        if type(block) is not Reasoning or not is_responses:
            yield block
            continue
        item = write_reasoning_item(block)
        first, *rest = [part["text"] for part in item.pop("summary")] or [""]
        yield Reasoning(
            first, item.pop("encrypted_content", None), {**block.extra, RESPONSES: item}
        )
        later = {RESPONSES: those_given({"id": item.get("id")})}
        yield from (Reasoning(text, None, later) for text in rest)


def those_given(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in (None, {}, [])}


def numbered(messages: Iterable[Any]) -> Iterator[tuple[int, Any]]:
    if not isinstance(messages, Iterable) or isinstance(messages, str | bytes | Mapping):
        raise ProtocolError(f"messages must be a list, not {excerpt(messages)}")
    return enumerate(messages)


def entries_of(history: Iterable[Entry]) -> Iterator[tuple[int, Message]]:
    for position, entry in enumerate(log_of(history).entries):
        if type(entry) is not Message:
            raise ReplayError(
                f"entry {position}: {excerpt(entry)} is no message; replay() applies such entries"
            )
        yield position, entry


@contextmanager
def reading(position: int) -> Iterator[None]:
    """Frameworks check little of what a message holds, so a malformed one can fail anywhere."""
    try:
        yield
    except (ProtocolError, LimitError) as error:
        cause = str(error).removeprefix("messages[0]: ")
        raise type(error)(f"messages[{position}]: {cause}") from None
    except _MALFORMED as error:
        raise ProtocolError(f"messages[{position}] is malformed: {excerpt(repr(error))}") from error


@contextmanager
def writing(position: int) -> Iterator[None]:
    try:
        yield
    except (ReplayError, ToolInputError, ProtocolError) as error:
        raise ReplayError(f"entry {position}: {str(error).removeprefix('entry 0: ')}") from None
    except _MALFORMED as error:  # Its `extra` goes to the framework unread.
        raise ReplayError(f"entry {position} is malformed: {excerpt(repr(error))}") from error
