"""Messages to the bytes that a service would send."""

from __future__ import annotations

from random import Random
from string import ascii_letters, digits

from eventcodec import ArgumentError, FrameDecoder, Message, encode_frame
from eventcodec._apis.registry import APIS
from eventcodec._framing.eventstream import EVENT_STREAM
from eventcodec.errors import excerpt
from eventcodec.testing._apis.registry import find_api
from eventcodec.testing._playback import Playback
from eventcodec.testing._script import BadChecksum, Cut, Fault, MidStreamError, as_message
from eventcodec.testing._splitting import Splitter, spans

_PADDING = (ascii_letters + digits).encode()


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
    fake, reply, random = find_api(api), as_message(message), Random(seed)
    events = Playback(reply, fake, model).events(Splitter(random, split_pairs))
    is_framed = APIS[api].stream.framing is EVENT_STREAM
    if is_framed:
        events = [_padded(frame, random) for frame in events]
    if fault is None:
        return events
    after = _count_intact(len(events), fault)
    intact, (victim, *rest) = events[:after], events[after:]
    match fault:
        case Cut(mid_event=mid_event):
            return [*intact, victim[: len(victim) // 2]] if mid_event else intact
        case BadChecksum():
            if not is_framed:
                raise ArgumentError("server-sent events have no checksum to spoil")
            return [*intact, victim[:-1] + bytes([victim[-1] ^ 0xFF]), *rest]
        case MidStreamError():
            split = Splitter(Random(seed), split_pairs)
            return intact + Playback(reply, fake, model).error_events(split, after, fault)


def encode_response(message: Message | str, api: str, *, model: str | None = None) -> bytes:
    """The body of a reply that is not streamed. Raises as `encode_stream` does."""
    return Playback(as_message(message), find_api(api), model).response()


def split_chunks(data: bytes, *, seed: int = 0, longest: int = 64) -> list[bytes]:
    """`data` in chunks of 1 to `longest` bytes, the same ones for the same seed."""
    if longest < 1:
        raise ArgumentError(f"longest must be at least 1, not {longest}")
    return [data[span] for span in spans(len(data), longest, Random(seed))]


def _padded(data: bytes, random: Random) -> bytes:
    """Bedrock hides the length of each event with one more member, `p`."""
    (frame,) = FrameDecoder().feed(data)
    if not frame.payload.startswith(b"{"):  # An unknown event may be any JSON.
        return data
    members = frame.payload[1:-1]
    padding = b'"p":"%b"' % _PADDING[: random.randint(1, len(_PADDING))]
    return encode_frame(frame.headers, b"{%b}" % b",".join(filter(None, [members, padding])))


def _count_intact(length: int, fault: Fault) -> int:
    if not isinstance(fault, Fault):
        raise ArgumentError(f"fault must be Cut, BadChecksum or MidStreamError: {excerpt(fault)}")
    after = length // 2 if fault.after is None else fault.after
    if not -length <= after < length:
        raise ArgumentError(f"a fault cannot follow {after} events of a stream of {length}")
    return after % length
