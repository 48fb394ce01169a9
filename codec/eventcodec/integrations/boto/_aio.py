"""The stream in an accelerated aiobotocore response, over aiohttp or httpx."""

from __future__ import annotations

from collections.abc import AsyncIterator
from typing import Any

from aiobotocore.eventstream import AioEventStream

from eventcodec._apis.stream_in import Event
from eventcodec._streaming.sources import aclose, async_items_of
from eventcodec.errors import StreamError
from eventcodec.integrations.boto._events import StockEvents
from eventcodec.integrations.boto._streams import Accelerated, already_read

# mypy: allow-subclassing-any


class AsyncAcceleratedStream(Accelerated, AioEventStream):
    """aiobotocore's `AioEventStream`, decoded by this library."""

    def __init__(self, stock: Any, events: StockEvents) -> None:
        super().__init__(stock, events)
        self._chunks = self._read_body()

    async def __anext__(self) -> AsyncIterator[Event]:
        # In aiobotocore this is a generator, which `__aiter__` returns.
        read = self._events.read
        try:
            while True:
                while (event := read()) is not None:
                    yield event
                if self._handed_over:
                    raise already_read()
                if self._closed or not self._take(await anext(self._chunks, None)):
                    return
        except StreamError:
            await self.aclose()
            raise

    async def aclose(self) -> None:
        """`close`, in the form that an httpx session needs."""
        self._closed = True
        await aclose(self._raw_stream)

    def async_wire_chunks(self) -> AsyncIterator[bytes]:
        """The whole body from its first byte. `astream` and `aread_message` look for this."""
        return self._rest_after(self._hand_over())

    async def _rest_after(self, kept: list[bytes]) -> AsyncIterator[bytes]:
        for chunk in kept:
            yield chunk
        if not self._closed:
            async for chunk in self._chunks:
                yield chunk

    async def _read_body(self) -> AsyncIterator[bytes]:
        with self._reading_body():
            async for chunk in async_items_of(self._raw_stream):
                yield chunk
