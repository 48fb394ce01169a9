"""A scripted message, played through the library's own writers as if its API had issued it.

A gateway's encoder seals foreign state and holds back bad calls. A script is sent as it stands.
"""

from __future__ import annotations

from collections.abc import Iterator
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
        origin = Origin(api.name, author)
        self._api = api
        self._writer = find_writer(api.name, author)
        self._writer.model = model  # Without one, the name that the message came with stands.
        self._carriage = Carriage(api.name, self._writer, origin)
        message = api.identify(message, author or "", 0)
        content = tuple(map(self._fitted, message.content))
        self._message = replace(message, origin=origin, content=content)

    def events(self, split: Splitter) -> list[bytes]:
        for _ in self._steps(split):
            pass
        return self._writer.events

    def error_events(self, split: Splitter, after: int, fault: MidStreamError) -> list[bytes]:
        """The events of an error. They may be numbered, and may tell of what preceded them."""
        writer, steps = self._writer, self._steps(split)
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
            return json_bytes(self._writer.response(self._message, self._stop_reason()))

    def _steps(self, split: Splitter) -> Iterator[None]:
        """Write the stream, and pause wherever it could fail."""
        writer, message = self._writer, self._message
        with _refusing_bad_calls(f"{writer.spelling} replies have no form for this ToolCall"):
            writer.begin(message)
            yield
            for index, block in enumerate(message.content):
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
            writer.pass_on(message)
            yield
            if message.complete:
                writer.end(message, self._stop_reason())
                yield

    def _stop_reason(self) -> str:
        return stop_reason_for(self._message, self._api.name, self._writer, has_bad_call=False)

    def _fitted(self, block: Block) -> Block:
        spelling = self._writer.spelling
        if type(block) is Native and block.api != spelling:
            raise self._no_form(f"Native block from {block.api}")
        if type(block) not in (Text, Reasoning, ToolCall) and not self._writer.writes(block):
            raise self._no_form(type(block).__name__)
        if type(block) is Text:
            block = replace(block, citations=tuple(map(self._issued, block.citations)))
        return self._carriage.closing(block, text_of(block))[0]

    def _issued(self, citation: Citation) -> Citation:
        spelling = self._writer.spelling
        if (
            spelling not in citation.extra
            and (fields := find_api(spelling).cite(citation)) is not None
        ):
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
