"""Messages to the bytes that a service would send."""

from __future__ import annotations

from base64 import b64encode
from random import Random
from string import ascii_letters, digits

from msgspec.structs import replace

from eventcodec.apis.registry import find_api
from eventcodec.errors import ArgumentError, excerpt
from eventcodec.framing.eventstream import encode_frame
from eventcodec.jsontext import write_json
from eventcodec.message import Message, Usage
from eventcodec.testing.faults import BadChecksum, Cut, Fault, MidStreamError
from eventcodec.testing.replies import anthropic, converse
from eventcodec.testing.replies.common import Event, Splitter, extra_fields, spans, unmapped
from eventcodec.testing.rules.models import Model

_PADDING = ascii_letters + digits
_METRICS = "amazon-bedrock-invocationMetrics"
_UNNAMED_MODEL = "claude-fake"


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
    reply, name, speaks_converse = _prepare(message, api, model)
    random = Random(seed)
    split = Splitter(random, split_pairs)
    if speaks_converse:
        events = list(converse.events(reply, split, is_nova=api == "invoke"))
    else:
        events = list(anthropic.events(reply, split, name, pings=api == "anthropic"))
    if api == "anthropic":
        encoded = [_server_sent(event) for event in events]
    elif api == "converse":
        encoded = [_event_frame(*item, random) for event in events for item in event.items()]
    else:
        events[-1:-1] = unmapped(reply, api)
        if reply.complete:
            events[-1] = {**events[-1], **_bedrock_additions(reply)}
        chunks = [{"bytes": b64encode(_json(event)).decode()} for event in events]
        encoded = [_event_frame("chunk", chunk, random) for chunk in chunks]
    return encoded if fault is None else _spoil(encoded, fault, api)


def encode_response(message: Message | str, api: str, *, model: str | None = None) -> bytes:
    """The body of a reply that is not streamed. Raises as `encode_stream` does."""
    reply, name, speaks_converse = _prepare(message, api, model)
    if not reply.complete:
        raise ArgumentError("only a stream can carry an incomplete message")
    if speaks_converse:
        return _json(converse.response(reply, is_nova=api == "invoke"))
    return _json(anthropic.response(reply, name))


def split_chunks(data: bytes, *, seed: int = 0, longest: int = 64) -> list[bytes]:
    """`data` in chunks of 1 to `longest` bytes, the same ones for the same seed."""
    if longest < 1:
        raise ArgumentError(f"longest must be at least 1, not {longest}")
    return [data[span] for span in spans(len(data), longest, Random(seed))]


def as_message(message: Message | str) -> Message:
    if isinstance(message, str):
        return Message.assistant(message)
    if not isinstance(message, Message):
        raise ArgumentError(f"a reply must be a Message or a string, not {excerpt(message)}")
    return message


def _prepare(message: Message | str, api: str, model: str | None) -> tuple[Message, str, bool]:
    """The reply with its stop reason, its model's name, and whether its events are Converse's."""
    find_api(api)
    reply = as_message(message)
    if reply.stop_reason is None:
        reply = replace(reply, stop_reason="tool_use" if reply.tool_calls else "end_turn")
    model = model or (reply.origin and reply.origin.model) or None
    is_nova = Model(model).family == "nova"
    return reply, model or _UNNAMED_MODEL, api == "converse" or (api == "invoke" and is_nova)


def _bedrock_additions(reply: Message) -> Event:
    usage = reply.usage or Usage()
    metrics = {
        "inputTokenCount": usage.input_tokens,
        "outputTokenCount": usage.output_tokens,
        "invocationLatency": 1,
        "firstByteLatency": 1,
        "cacheReadInputTokenCount": usage.cache_read_tokens,
        "cacheWriteInputTokenCount": usage.cache_write_tokens,
    }
    return {_METRICS: metrics, **extra_fields(reply, "invoke")}


def _json(value: Event) -> bytes:
    return write_json(value).encode()


def _server_sent(event: Event) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (event["type"].encode(), _json(event))


def _event_frame(name: str, payload: Event, random: Random) -> bytes:
    return _frame("event", name, {**payload, "p": _PADDING[: random.randint(1, len(_PADDING))]})


def _frame(kind: str, name: str, payload: Event) -> bytes:
    headers = {f":{kind}-type": name, ":content-type": "application/json", ":message-type": kind}
    return encode_frame(headers, _json(payload))


def _spoil(events: list[bytes], fault: Fault, api: str) -> list[bytes]:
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
            if api == "anthropic":
                raise ArgumentError("server-sent events have no checksum to spoil")
            return [*intact, victim[:-1] + bytes([victim[-1] ^ 0xFF]), *rest]
        case MidStreamError(code=code, message=text):
            if api == "anthropic":
                error = {"type": code or "overloaded_error", "message": text}
                return [*intact, _server_sent({"type": "error", "error": error})]
            return [*intact, _frame("exception", code or "throttlingException", {"message": text})]
