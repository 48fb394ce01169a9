"""Messages to the bytes that a service would send."""

from __future__ import annotations

from random import Random

from eventcodec import ArgumentError, Message
from eventcodec.errors import excerpt
from eventcodec.testing._apis.base import FakeApi
from eventcodec.testing._apis.registry import find_api
from eventcodec.testing._models import Model
from eventcodec.testing._replies import Splitter, json_bytes, spans
from eventcodec.testing._script import BadChecksum, Cut, Fault, MidStreamError, as_message


def encode_stream(
    message: Message | str,
    api: str,
    *,
    model: str | None = None,
    seed: int = 0,
    fault: Fault | None = None,
    split_pairs: bool = False,
) -> bytes:
    """The body of a streamed reply. Raises `ArgumentError` for a block that `api` cannot send.

    `model` defaults to the message's own; on "invoke" it chooses between Claude's form and Nova's.
    `seed` decides the deltas and the padding. `split_pairs` puts the halves of each surrogate pair
    in separate deltas. An incomplete message gives a stream that never stops.
    """
    return b"".join(
        encode_events(message, api, model=model, seed=seed, fault=fault, split_pairs=split_pairs)
    )


def encode_events(
    message: Message | str,
    api: str,
    *,
    model: str | None = None,
    seed: int = 0,
    fault: Fault | None = None,
    split_pairs: bool = False,
) -> list[bytes]:
    """What `encode_stream` gives, with one item for each frame or server-sent event."""
    fake, reply = find_api(api), as_message(message)
    events = fake.encode_events(reply, _author(reply, model), Splitter(Random(seed), split_pairs))
    return events if fault is None else _spoil(events, fault, fake)


def encode_response(message: Message | str, api: str, *, model: str | None = None) -> bytes:
    """The body of a reply that is not streamed. Raises as `encode_stream` does."""
    fake, reply = find_api(api), as_message(message)
    if not reply.complete:
        raise ArgumentError("only a stream can carry an incomplete message")
    return json_bytes(fake.encode_response(reply, _author(reply, model)))


def split_chunks(data: bytes, *, seed: int = 0, longest: int = 64) -> list[bytes]:
    """`data` in chunks of 1 to `longest` bytes, the same ones for the same seed."""
    if longest < 1:
        raise ArgumentError(f"longest must be at least 1, not {longest}")
    return [data[span] for span in spans(len(data), longest, Random(seed))]


def _author(reply: Message, model: str | None) -> Model:
    return Model(model or (reply.origin.model if reply.origin else None))


def _spoil(events: list[bytes], fault: Fault, api: FakeApi) -> list[bytes]:
    if not isinstance(fault, Fault):
        raise ArgumentError(f"fault must be Cut, BadChecksum or MidStreamError: {excerpt(fault)}")
    after = len(events) // 2 if fault.after is None else fault.after
    if not -len(events) <= after < len(events):
        raise ArgumentError(f"a fault cannot follow {after} events of a stream of {len(events)}")
    intact, (victim, *rest) = events[:after], events[after:]
    match fault:
        case Cut(mid_event=mid_event):
            return [*intact, victim[: len(victim) // 2]] if mid_event else intact
        case BadChecksum():
            if not api.has_checksums:
                raise ArgumentError("server-sent events have no checksum to spoil")
            return [*intact, victim[:-1] + bytes([victim[-1] ^ 0xFF]), *rest]
        case MidStreamError():
            return [*intact, api.encode_error(fault)]
