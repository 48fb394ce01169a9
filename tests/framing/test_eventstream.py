import base64
import json
import pickle
import struct
import uuid
import zlib

import pytest
from botocore.eventstream import EventStreamBuffer
from hypothesis import given
from hypothesis import strategies as st

import eventcodec as ec
from tests import wire
from tests.corpus import recordings
from tests.streaming.samples import chunked

FRAMES = [wire.START, wire.delta(0, text="é"), wire.block_stop(0)]
BODY = b"".join(FRAMES)
INTEGERS = {2: ec.Int8, 3: ec.Int16, 4: ec.Int32, 5: ec.Int64, 8: ec.Timestamp}


def decode(*chunks, **limits):
    decoder = ec.FrameDecoder(**limits)
    frames = [frame for chunk in chunks for frame in decoder.feed(chunk)]
    decoder.close()
    return frames


def prelude(size, headers_size):
    lengths = struct.pack(">II", size, headers_size)
    return lengths + struct.pack(">I", zlib.crc32(lengths))


def stated_result(path):
    return (path.parents[2] / "decoded" / path.parent.name / path.name).read_text()


def stated_value(header):
    code, value = header["type"], header["value"]
    if code in (0, 1):
        return value
    if code in INTEGERS:
        return INTEGERS[code](value)
    data = base64.b64decode(value)
    return data if code == 6 else data.decode() if code == 7 else uuid.UUID(bytes=data)


@pytest.mark.parametrize("path", recordings("vectors/encoded/positive/*"))
def test_positive_vector(path):
    stated = json.loads(stated_result(path))
    [frame] = decode(path.read_bytes())
    expected = {header["name"]: stated_value(header) for header in stated["headers"] or ()}
    assert repr(dict(frame.headers)) == repr(expected)
    assert frame.payload == base64.b64decode(stated["payload"] or "")
    assert ec.encode_frame(frame.headers, frame.payload) == path.read_bytes()


@pytest.mark.parametrize("path", recordings("vectors/encoded/negative/*"))
def test_negative_vector(path):
    with pytest.raises(ec.FramingError, match=stated_result(path).strip().lower()):
        decode(path.read_bytes())


def test_split_at_every_offset():
    whole = decode(BODY)
    assert [ec.encode_frame(frame.headers, frame.payload) for frame in whole] == FRAMES
    for offset in range(len(BODY) + 1):
        assert decode(BODY[:offset], b"", BODY[offset:]) == whole
    assert decode(*chunked(BODY, 1)) == whole


def test_last_byte_missing():
    size = len(FRAMES[2])
    with pytest.raises(ec.TruncatedStreamError, match=f"{size - 1} of {size} bytes"):
        decode(BODY[:-1])


@pytest.mark.parametrize("body", [b'{"message":"bad ARN"}', b"<html><body>502", b"Denied"])
def test_not_a_stream(body):
    with pytest.raises(ec.FramingError, match="not an AWS event stream") as caught:
        decode(body)
    assert repr(body) in str(caught.value)
    assert not caught.value.retryable


def test_a_20_mib_frame_in_small_chunks():
    # Copying all that is held for each chunk would move 800 GiB.
    payload = bytes(range(256)) * (80 * 1024)
    [frame] = decode(*chunked(wire.raw_frame(b"", payload), 256))
    assert frame.payload == payload


def test_many_frames_in_one_chunk():
    # Slicing off each frame would move 750 GiB.
    assert len(decode(FRAMES[1] * 100_000)) == 100_000


def test_size_is_refused_from_the_prelude():
    with pytest.raises(ec.LimitError, match=r"4294967295.*max_frame_size"):
        ec.FrameDecoder().feed(prelude(0xFFFFFFFF, 0))
    assert list(ec.FrameDecoder(2**32).feed(prelude(0xFFFFFFFF, 0))) == []


def test_limits_are_exact_and_hold_for_a_frame_that_another_decoder_accepted():
    size, headers_size = struct.unpack_from(">II", wire.START)
    assert len(decode(wire.START, max_frame_size=size, max_headers_size=headers_size)) == 1
    with pytest.raises(ec.LimitError, match="max_frame_size"):
        decode(wire.START, max_frame_size=size - 1)
    with pytest.raises(ec.LimitError, match="max_headers_size"):
        decode(wire.START, max_headers_size=headers_size - 1)


@pytest.mark.parametrize(("size", "headers_size"), [(0, 0), (15, 0), (20, 5), (20, 0xFFFFFFFF)])
def test_impossible_lengths(size, headers_size):
    with pytest.raises(ec.FramingError, match="cannot hold"):
        ec.FrameDecoder().feed(prelude(size, headers_size))


@pytest.mark.parametrize(
    "block",
    [
        b"\x00\x00",
        b"\x01a",
        b"\x01a\x0a",
        b"\x01a\x00\x01a\x01",
        b"\x01\xff\x00",
        b"\x01a\x07\0\2x",
    ],
)
def test_malformed_headers(block):
    with pytest.raises(ec.FramingError, match="malformed headers"):
        decode(wire.raw_frame(block, b""))


def test_every_flipped_bit_is_detected_in_its_own_frame():
    decode(BODY)  # Known headers must not excuse a frame from its checks.
    for bit in range(len(BODY) * 8):
        damaged = bytearray(BODY)
        damaged[bit // 8] ^= 1 << bit % 8
        with pytest.raises(ec.FramingError) as caught:
            decode(damaged)
        starts = (0, len(FRAMES[0]), len(FRAMES[0] + FRAMES[1]))
        assert caught.value.offset == max(start for start in starts if start <= bit // 8)


def test_frames_before_a_fault_come_first_and_the_decoder_stays_failed():
    decoder = ec.FrameDecoder()
    frames = iter(decoder.feed(wire.START + bytes(12)))
    assert next(frames).headers[":event-type"] == "messageStart"
    for attempt in (lambda: next(frames), lambda: decoder.feed(wire.START), decoder.close):
        with pytest.raises(ec.FramingError):
            attempt()


def test_the_caller_may_reuse_its_buffer():
    decoder, buffer, results = ec.FrameDecoder(), bytearray(50), []
    for chunk in chunked(BODY, 50):
        buffer[: len(chunk)] = chunk
        results.append(decoder.feed(memoryview(buffer)[: len(chunk)]))
    assert [frame for frames in results for frame in frames] == decode(BODY)


def test_frames_are_read_only_and_pickle():
    [frame] = decode(wire.raw_frame(b"\x01a\x02\x05", b"x"))
    with pytest.raises(TypeError):
        frame.headers["a"] = 1
    assert repr(pickle.loads(pickle.dumps(frame))) == repr(frame)


def test_raise_for_error():
    headers = {":message-type": "error", ":error-code": "InternalError", ":error-message": "oops"}
    event, error = decode(wire.START + wire.frame(headers, b""))
    event.raise_for_error()
    with pytest.raises(ec.ServiceError, match="InternalError: oops") as caught:
        error.raise_for_error()
    assert caught.value.retryable


@pytest.mark.parametrize(
    "headers",
    [{"": 1}, {"a" * 256: 1}, {"a": "x" * 65536}, {"a": 2**63}, {"a": 1.5}, {"a": "\ud83d"}],
)
def test_headers_that_have_no_encoding(headers):
    with pytest.raises(ec.ArgumentError):
        ec.encode_frame(headers)


def sized(kind):
    bound = 1 << 8 * kind.width - 1
    return st.integers(-bound, bound - 1).map(kind)


VALUES = st.one_of(
    st.booleans(), st.binary(), st.text(), st.uuids(), *map(sized, INTEGERS.values())
)


@given(st.dictionaries(st.text(min_size=1, max_size=40), VALUES, max_size=6), st.binary())
def test_botocore_reads_what_we_write_and_so_do_we(headers, payload):
    body = ec.encode_frame(headers, payload)
    assert repr(decode(body)[0].headers) == repr(headers)
    buffer = EventStreamBuffer()
    buffer.add_data(body)
    [theirs] = buffer
    plain = {name: v.bytes if type(v) is uuid.UUID else v for name, v in headers.items()}
    assert (theirs.headers, theirs.payload) == (plain, payload)


@given(st.lists(st.tuples(st.integers(0, 9), st.binary(min_size=16, max_size=16))), st.binary())
def test_we_read_what_botocore_reads(values, payload):
    block = b""
    for position, (code, data) in enumerate(values[:26]):
        value = data[: (0, 0, 1, 2, 4, 8, 16, 16, 8, 16)[code]]
        if code in (6, 7):
            value = b"\x00\x20" + value.hex().encode()
        block += bytes([1, ord("a") + position, code]) + value
    body = wire.raw_frame(block, payload)
    buffer = EventStreamBuffer()
    buffer.add_data(body)
    [theirs], [ours] = buffer, decode(body)
    plain = {name: v.bytes if type(v) is uuid.UUID else v for name, v in ours.headers.items()}
    assert (plain, ours.payload) == (theirs.headers, theirs.payload)
    assert ec.encode_frame(ours.headers, ours.payload) == body


@given(st.binary(max_size=30))
def test_any_header_block_decodes_exactly_or_is_refused(block):
    body = wire.raw_frame(block, b"x")
    try:
        [frame] = decode(body)
    except ec.FramingError as error:
        assert "malformed headers" in str(error)
    else:
        assert ec.encode_frame(frame.headers, frame.payload) == body
