"""The targets that read a stream: frames, headers, SSE and each API's events."""

import json
import re
from codecs import BOM_UTF8
from collections import defaultdict
from contextlib import suppress
from functools import partial

import eventcodec as ec
from eventcodec._apis.gemini.parts import in_wire_spelling
from eventcodec._apis.responses.items import read_item
from eventcodec._builder.block_draft import text_of
from eventcodec._framing.jsonarray import JsonArrayReader
from eventcodec._framing.sse import SseReader
from eventcodec._jsontext import copy_plain
from eventcodec.limits import DEPTH_CEILING
from fuzz import oracles, spellings, values
from fuzz.histories import check_history
from fuzz.oracles import APIS, attempt, check_same, drain
from tests import openai_wire, wire

# `add` takes these for the Anthropic SDK's own additions, and drops them.
_SDK_ECHOES = ("text", "thinking", "input_json", "citation", "signature", "compaction")
_GEMINI_ADDITIONS = {"parsed", "obfuscation", "sequence_number"}
_REPEATED = {
    *("id", "created", "model", "service_tier", "system_fingerprint", "provider"),
    *("modelVersion", "responseId"),
}
_FRAME_ERRORS = (ec.ServiceError, ec.LimitError)
_SDK_SNAPSHOTS = ("content_block_stop", "message_stop")


def frames(body, settings):
    limits = oracles.choose_limits(settings)
    decoder = partial(ec.FrameDecoder, limits.max_frame_size, limits.max_headers_size)
    api = settings.choice(("converse", "invoke"))
    return _check_frames(decoder, body, settings), _check_stream(api, body, limits, settings)


def headers(body, settings):
    outcome = _check_frames(ec.FrameDecoder, wire.raw_frame(body, b"{}"), settings)
    decoded, failed, _ = outcome
    assert decoded or failed.kind == "FramingError", f"sound checksums gave {failed}"
    return outcome


def _check_frames(make_decoder, body, settings):
    decoded, failed = oracles.decode_in_any_chunks(make_decoder, body, settings)
    # Encoding computes each checksum afresh, so this also finds one that was not verified.
    encoded = b"".join(ec.encode_frame(frame.headers, frame.payload) for frame in decoded)
    check_same(encoded, body[: len(encoded)] if failed else body, "encoding is not the inverse")
    return decoded, failed, [attempt(_FRAME_ERRORS, frame.raise_for_error) for frame in decoded]


def sse(body, settings):
    reader = SseReader(ec.Limits())
    found = []
    for chunk in oracles.chunks(body, settings):
        reader.push(chunk)
        while (data := reader.read()) is not None:
            found.append((reader.name(), data))
    check_same(found, list(_standard_events(body)), "the HTML standard reads other events")
    return found, _check_stream("anthropic", body, oracles.choose_limits(settings), settings)


def _standard_events(body):
    name, data = b"", []
    for line in re.split(rb"\r\n|\r|\n", body.removeprefix(BOM_UTF8))[:-1]:
        field, _, value = line.partition(b":")
        if not line:
            if data:
                yield name.decode(errors="replace") or "message", b"\n".join(data)
            name, data = b"", []
        elif field == b"data":
            data.append(value.removeprefix(b" "))
        elif field == b"event":
            name = value.removeprefix(b" ")


def array(body, settings):
    """A JSON array of objects that comes gradually."""
    inside = body.removeprefix(b"[")
    outcome = _array_objects([inside])
    check_same(outcome, _array_objects(oracles.chunks(inside, settings)), "chunking matters")
    objects, failed = outcome
    with suppress(ValueError, RecursionError):
        expected = json.loads("[" + inside.decode())
        if all(type(each) is dict for each in expected):
            assert not failed, f"a sound array gave {failed}"
            check_same(list(map(json.loads, objects)), expected, "`json` reads other objects")
        else:
            assert failed, "an item that is no object was passed over"
    return outcome, _check_stream("gemini", body, oracles.choose_limits(settings), settings)


def _array_objects(chunks):
    reader, objects = JsonArrayReader(ec.Limits()), []

    def read_all():
        for chunk in chunks:
            reader.push(chunk)
            objects.extend(iter(reader.read, None))
        reader.end()

    return objects, attempt(ec.StreamError, read_all)


def events(api, body, settings):
    """A list of events: through bytes or as an SDK gives them."""
    sequence = values.read(body)
    if type(sequence) is not list:
        return None
    limits = oracles.choose_limits(settings)
    if settings.random() < 0.5:
        return _check_stream(api, encode_events(api, sequence), limits, settings)
    sequence = values.read_as_python(body)
    builder = ec.MessageBuilder(api, settings.choice(oracles.MODELS), limits=limits)
    outcome = drain(builder, builder.add, sequence)
    check_same(sequence, values.read_as_python(body), "`add` changed an event")
    return outcome, _check_built(builder, *outcome, sequence, settings)


def reply(body, settings):
    """An API's name, and then its whole reply."""
    match values.read_as_python(body):
        case [str(api), response] if api in APIS:
            limits = oracles.choose_limits(settings)
        case _:
            return None
    if settings.random() < 0.5:
        response = values.write(values.read(body)[1])
    message = attempt(ec.StreamError, ec.parse_response, response, api, None, limits=limits)
    kept = message.partial if type(message) is oracles.Failure else message
    return message, kept and _check_message(kept, settings)


def encode_events(api, events):
    return b"".join([_encode_event(api, event) for event in events])


def _encode_event(api, event):
    members = event if type(event) is dict else {}
    if api in ("chat", "gemini"):
        return openai_wire.DONE if event == spellings.DONE else openai_wire.data(event)
    if api in ("anthropic", "responses"):
        return b"event: %s\ndata: %s\n\n" % (_name(members.get("type")), values.write(event))
    if api == "invoke":
        return wire.invoke(event)
    return b"".join(_converse_frame(_name(name).decode(), body) for name, body in members.items())


def _name(value):
    return str(value).encode("unicode_escape")[:100]


def _converse_frame(name, body):
    if type(body) is not dict:
        return wire.frame({":event-type": name}, values.write(body))
    if name.endswith("Exception"):
        return wire.frame({":exception-type": name}, values.write(body))
    return wire.event(name, body)


def _check_stream(api, body, limits, settings):
    make_builder = partial(ec.MessageBuilder, api, settings.choice(oracles.MODELS), limits=limits)
    builder, watched = make_builder(), make_builder()
    outcome = drain(builder, builder.feed, [body])

    def feed_and_look(chunk):
        watched.snapshot()
        return watched.feed(chunk)

    in_pieces = drain(watched, feed_and_look, oracles.chunks(body, settings))
    check_same(outcome, in_pieces, "chunking or a snapshot changed the deltas or the error")
    check_same(builder.snapshot(), watched.snapshot(), "chunking or a snapshot changed the message")

    decoder = ec.EventDecoder(api, limits=limits)
    decoded, failed = drain(decoder, decoder.feed, oracles.chunks(body, settings))
    # Only a builder knows that a cut came after the API's last event.
    is_cut = failed and failed.kind == "TruncatedStreamError"
    assert outcome[1] or not failed or is_cut, f"a builder passed over {failed}"
    if not failed and _is_read_alike(api, decoded):
        quiet = make_builder(deltas=False)
        drain(quiet, quiet.add, decoded)
        check_same(builder.snapshot(), quiet.snapshot(), "bytes and their events disagree")
    return outcome, decoded, _check_built(builder, *outcome, decoded, settings)


def _is_read_alike(api, events):
    """Whether `add` must make of these events what `feed` makes of their bytes."""
    if any(_looks_added_by_sdk(api, event) for event in events):
        return False
    # In bytes, a chunk that only adds text is taken to repeat the members of the first.
    chunks = [event for event in events if "choices" in event or "candidates" in event]
    return all(
        chunk[name] == chunks[0].get(name) for chunk in chunks for name in _REPEATED & chunk.keys()
    )


def _looks_added_by_sdk(api, event):
    kind = event.get("type")
    if api == "gemini":
        return in_wire_spelling(event) != event or not _GEMINI_ADDITIONS.isdisjoint(event)
    if api == "chat":
        return str(kind).endswith(("chunk", ".delta", ".done"))
    has_snapshot = kind in _SDK_SNAPSHOTS and ("content_block" in event or "message" in event)
    return has_snapshot or kind in _SDK_ECHOES or "chunk" in event


def _check_built(builder, deltas, failed, events, settings):
    message = builder.snapshot()
    assert message.complete == (not failed), f"complete is {message.complete} after {failed}"
    check_same(failed.partial if failed else builder.finish(), message, "the snapshot differs")
    if not failed:
        _check_deltas(deltas, message, events)
    return message, _check_message(message, settings)


def _check_deltas(deltas, message, events):
    """What was shown as it arrived is what the message holds."""
    ends = [delta for delta in deltas if type(delta) is ec.BlockEnd]
    starts = [delta for delta in deltas if type(delta) is ec.BlockStart]
    assert len(starts) == len(ends), "a block did not end"
    resumed = [start for start in starts if start.resumed]  # Each replaces an earlier end.
    kept = sum(not end.abandoned for end in ends) - len(resumed)
    assert kept == len(message.content), "a block went missing"
    shown, held = defaultdict(str), defaultdict(str)
    for delta in deltas:
        if type(delta) in (ec.TextDelta, ec.ReasoningDelta, ec.ToolInputDelta):
            shown[delta.index, type(delta)] += delta.text
    for end in ends:
        match end.block:
            case ec.Text(text) if text:
                held[end.index, ec.TextDelta] += text
            case ec.Reasoning(text) if text:
                held[end.index, ec.ReasoningDelta] += text
            case ec.ToolCall(arguments=text) if text:
                held[end.index, ec.ToolInputDelta] += text
    for key in shown.keys() | held.keys():
        if shown[key] != held[key] and all(start.index != key[0] for start in resumed):
            is_overruled = message.origin.api == "responses" and held[key] in _final_texts(events)
            assert is_overruled, f"deltas gave {shown[key]!r} for a block with {held[key]!r}"


def _final_texts(events):
    """On Responses, an item that is done overrules its deltas, and may leave a part out."""
    for event in events:
        match event:
            case {"type": "response.output_item.done", "item": item}:
                items = [item]
            case {"response": {"output": list(items)}}:
                pass
            case _:
                continue
        for item in items:
            with suppress(ec.StreamError, AttributeError):
                yield from ["", *map(text_of, read_item(copy_plain(item, DEPTH_CEILING)))]


def _check_message(message, settings):
    for call in message.tool_calls:
        assert message.complete or not call.runnable, "a cut message has a runnable call"
        parsed = attempt(ec.ToolInputError, getattr, call, "input")
        assert (type(parsed) is dict) == call.runnable, f"{call} gave {parsed}"
    return check_history([message], settings)
