from itertools import cycle

import pytest

import eventcodec as ec
from tests import wire
from tests.streaming.samples import (
    STREAMS,
    TEXT,
    chunked,
    events_of,
    read,
    read_claude,
    words,
)

BODY = STREAMS["anthropic"]


def test_only_cr_and_lf_end_a_line():
    text = "a\u2028b\u2029c\x85d"
    assert read_claude(wire.claude_block(0, TEXT, words(text))).text == text


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
def test_no_space_and_any_split(ending):
    body = b"\xef\xbb\xbf" + BODY.replace(b"data: ", b"data:").replace(b"\n", ending)
    expected = read(BODY, "anthropic")
    assert read(chunked(body, 1), "anthropic") == expected
    for offset in range(0, len(body), 3):
        assert read([body[:offset], b"", body[offset:]], "anthropic") == expected


def test_line_endings_may_be_mixed_in_one_chunk():
    lines = zip(BODY.split(b"\n"), cycle([b"\r\n", b"\n", b"\r\n", b"\r"]))
    assert read([b"".join(map(b"".join, lines))], "anthropic") == read(BODY, "anthropic")


@pytest.mark.parametrize("body", [b'{"status":"denied"}', b"<html>\n\n<p>502</p>\n"])
def test_not_a_stream(body):
    with pytest.raises(ec.FramingError, match="not a stream") as caught:
        read(body, "anthropic")
    assert repr(body) in str(caught.value)


@pytest.mark.parametrize("api", ["anthropic", "responses", "chat", "gemini"])
def test_a_body_that_is_only_an_error_is_that_error(api):
    with pytest.raises(ec.ServiceError, match="denied"):
        read(b'{\n  "error": {"message": "denied"}\n}', api)


def test_the_verdict_on_a_long_blank_opening_does_not_depend_on_chunks():
    body = b" " * 150 + b"<html>"
    for size in (1, 100, 200):
        with pytest.raises(ec.TruncatedStreamError):
            read(chunked(body, size), "anthropic")


def test_fields_comments_and_lines_of_data():
    body = (
        b": keep-alive\n\nid: 1\nretry: 5\nother: x\nevent: lost\n\n"
        b'data: {"a":\ndata\ndata:  1}\n\n'
        b"event: first\nevent: note\ndata: x\ndata:  y\n\n"
    )
    assert events_of(body, "anthropic") == [
        {"a": 1, "type": "message"},
        {"data": "x\n y", "type": "note"},
    ]


@pytest.mark.parametrize("missing", [1, 2])
def test_a_capture_without_its_final_blank_line_is_whole(missing):
    assert read(BODY[:-missing], "anthropic") == read(BODY, "anthropic")


def test_a_gateway_may_end_with_done():
    assert read(BODY + b"data: [DONE]", "anthropic").complete


@pytest.mark.parametrize("body", [b"data: " + b"x" * 99, b":" * 101, b"data: x\n" * 20])
@pytest.mark.parametrize("size", [1, 1000])
def test_event_size_limit(body, size):
    with pytest.raises(ec.LimitError, match="max_event_size"):
        read(chunked(body, size), "anthropic", limits=ec.Limits(max_event_size=100))


def test_the_size_limit_is_for_each_event():
    limits = ec.Limits(max_event_size=max(map(len, BODY.splitlines())))
    assert read(BODY, "anthropic", limits=limits).complete


def test_a_16_mib_line_in_small_chunks():
    text = "x" * 2**24
    body = wire.sse(*wire.claude_events(wire.claude_block(0, TEXT, words(text))))
    assert read(chunked(body, 256), "anthropic").text == text
