"""A scripted message, played through the library's own writers as if its API had issued it.

A gateway's encoder seals foreign state and holds back bad calls. A script is sent as it stands.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from eventcodec import (
    ArgumentError,
    Block,
    Citation,
    Message,
    Native,
    Origin,
    Reasoning,
    Text,
    ToolCall,
    ToolInputError,
)
from eventcodec._apis.envelopes import json_bytes
from eventcodec._apis.stream_out import Failure, find_writer
from eventcodec._builder.block_draft import text_of
from eventcodec._models import vendor_of
from eventcodec._streaming.carriage import Carriage
from eventcodec._streaming.outcomes import stop_reason_for
from eventcodec.errors import excerpt
from eventcodec.testing._apis.base import FakeApi
from eventcodec.testing._apis.registry import find_api
from eventcodec.testing._script import MidStreamError
from eventcodec.testing._splitting import Splitter


class Playback:
    """Plays one message, once."""

    def __init__(self, message: Message, api: FakeApi, model: str | None) -> None:
        author = model or (message.origin.model if message.origin else None)
        origin = Origin(api.name, author, vendor_of(author))
        self._api = api
        self._writer = writer = find_writer(api.name, author)
        self._speaker = find_api(writer.spelling)
        self._carriage = Carriage(api.name, writer, origin)
        message = self._speaker.identify(message, author or "", 0)
        # A cloud's id for a model is not the name that the model gives itself.
        writer.model = model or message.extra.get(writer.spelling, {}).get("model") or author
        content = tuple(map(self._fitted, message.content))
        self._message = replace(message, origin=origin, content=content)

    def events(self, split: Splitter) -> list[bytes]:
        deque(self._stream(split), maxlen=0)
        return self._writer.events

    def error_events(self, split: Splitter, after: int, fault: MidStreamError) -> list[bytes]:
        """The events of an error. They may be numbered, and may tell of what preceded them."""
        writer, steps = self._writer, self._stream(split)
        while len(writer.events) < after:
            next(steps)
        writer.events.clear()
        code, status = writer.error_codes[self._api.usual_failure]
        status = dict(writer.error_codes.values()).get(fault.code or "", status)
        writer.error(Failure(fault.code or code, fault.message, status, retryable=True))
        return writer.events

    def response(self) -> bytes:
        if not self._message.complete:
            raise ArgumentError("only a stream can carry an incomplete message")
        with _refusing_bad_calls("only a stream can carry this tool call"):
            deque(self._content(lambda text: [text]), maxlen=0)  # A writer may gather as it goes.
            return json_bytes(self._writer.response(self._message, self._stop_reason()))

    def _stream(self, split: Splitter) -> Iterator[None]:
        """Write the stream, and pause wherever it could fail."""
        with _refusing_bad_calls(f"{self._writer.spelling} replies have no form for this ToolCall"):
            yield from self._content(split)
        if self._message.complete:
            self._writer.end(self._message, self._stop_reason())
            yield

    def _content(self, split: Callable[[str], list[str]]) -> Iterator[None]:
        writer = self._writer
        writer.begin(self._message)
        yield
        for index, block in enumerate(self._message.content):
            template = writer.open(index, self._carriage.opening(block))
            if index == 0:
                writer.events += self._api.keep_alives
            yield
            if template is not None:
                for piece in split(text_of(block)):
                    writer.events.append(template.fill(piece))
                    yield
            writer.close(index, block, False)
            yield
        writer.pass_on(self._message)
        yield

    def _stop_reason(self) -> str:
        return stop_reason_for(self._message, self._api.name, self._writer, has_bad_call=False)

    def _fitted(self, block: Block) -> Block:
        writer = self._writer
        match block:
            case Text(citations=citations):
                block = replace(block, citations=tuple(map(self._issued, citations)))
            case Reasoning() if not writer.signs(block):
                block = replace(block, signature=None)
            case ToolCall(server=True) if not writer.has_server_calls:
                raise self._no_form("ToolCall, which its server runs")
            case Reasoning() | ToolCall():
                pass
            case Native(api) if api != writer.spelling:
                raise self._no_form(f"Native block from {api}")
            case _ if not writer.writes(block):
                raise self._no_form(type(block).__name__)
        return self._carriage.closing(block, block, text_of(block))[0]

    def _issued(self, citation: Citation) -> Citation:
        spelling = self._writer.spelling
        if spelling not in citation.extra and (fields := self._speaker.cite(citation)) is not None:
            return replace(citation, extra={spelling: fields})
        if not self._writer.cites(citation):
            raise self._no_form(f"Citation of the kind {excerpt(citation.kind)}")
        return citation

    def _no_form(self, what: str) -> ArgumentError:
        return ArgumentError(f"{self._writer.spelling} replies have no form for this {what}")


@contextmanager
def _refusing_bad_calls(reason: str) -> Iterator[None]:
    """Where an API sends a call's input as an object, it cannot be malformed."""
    try:
        yield
    except ToolInputError as error:
        raise ArgumentError(f"{reason}: {error}") from None
