"""Sources, endings and failures, and text that tries to leave its event."""

import asyncio
import io
import json

import httpx
import pytest

import eventcodec as ec
from eventcodec._streaming.encoder import write_error
from eventcodec._streaming.seals import keys_of, unsealed
from tests import wire
from tests.encoding.judges import JUDGES, SDK_ERRORS
from tests.encoding.support import FOREIGN, KEY, each_api, encoded, reply, reread

FRAMES = [wire.START, wire.delta(0, text="a") * 2, wire.delta(0, text="b"), wire.ending()]
SECRET = "arn:aws:iam::123456789012:role/secret"
FAILURES = {
    "overloaded": (ec.ServiceError("overloaded_error", SECRET, retryable=True), "overloaded"),
    "throttled": (ec.ServiceError("throttlingException", SECRET, retryable=True), "rate limit"),
    "quota": (ec.ServiceError("insufficient_quota", SECRET, status=429), "denied"),
    "overflow": (
        ec.ServiceError("x", f"{SECRET}: prompt is too long", status=400),
        "too long|exceeds",
    ),
    "invalid": (ec.ServiceError("validationException", SECRET), "not valid"),
    "cut": (ec.TruncatedStreamError(SECRET), "cut short"),
    "timeout": (httpx.ReadTimeout(SECRET), "took too long"),
    "bad request": (ec.ProtocolError(SECRET), "not valid"),
    "bug": (KeyError(SECRET), "could not be completed"),
}


def read(body, api):
    return ec.read_message(body, api, None)


@each_api
def test_there_is_one_chunk_out_for_each_that_has_content(api):
    with ec.transcode(FRAMES, "converse", api, wire.CLAUDE) as out:
        builder, texts = ec.MessageBuilder(api, None), []
        for chunk in out:
            builder.feed(chunk)
            texts.append(builder.snapshot().text)
    assert texts == ["aa", "aab", "aab"]
    assert (out.message.text, out.error, out.losses) == ("aab", None, [])
    assert builder.finish().usage == out.message.usage
    assert ("event-stream" in out.media_type) == chunk.endswith(b"\n\n")


def test_a_stream_of_ours_is_a_source_and_is_closed():
    file = io.BytesIO(b"".join(FRAMES))
    with ec.transcode(ec.stream(file, "converse", wire.CLAUDE), "converse", "anthropic") as out:
        assert read(b"".join(out), "anthropic").origin.model == wire.CLAUDE
    assert file.closed


def test_closing_ends_the_bytes_and_keeps_the_snapshot():
    with ec.transcode(FRAMES, "converse", "anthropic", None) as out:
        next(out)
    assert (list(out), out.snapshot().text) == ([], "aa")
    with pytest.raises(ec.TruncatedStreamError):
        _ = out.message


@pytest.mark.parametrize("is_ours", [False, True])
def test_an_asynchronous_source(is_ours):
    closed = []

    async def frames():
        try:
            for frame in FRAMES:
                yield frame
        finally:
            closed.append(True)

    async def main():
        source = ec.astream(frames(), "converse", None) if is_ours else frames()
        async with ec.atranscode(source, "converse", "anthropic", "m") as out:
            first = await anext(out)
        assert closed
        assert list(ec.MessageBuilder("anthropic").feed(first))[-2:] == [ec.TextDelta(0, "a")] * 2
        async with ec.atranscode(FRAMES[:2], "converse", "anthropic", "m") as out:
            assert b"api_error" in [chunk async for chunk in out][-1]
        async with ec.atranscode(FRAMES, "converse", "anthropic", "m") as out:
            return b"".join([chunk async for chunk in out])

    assert read(asyncio.run(main()), "anthropic").text == "aab"


def test_misuse_is_refused():
    with pytest.raises(ec.ArgumentError, match="goes to transcode"):
        ec.atranscode(ec.stream(FRAMES, "converse", None), "converse", "anthropic")
    with pytest.raises(ec.ArgumentError, match="not 'invoke'"):
        ec.transcode(ec.stream(FRAMES, "converse", None), "invoke", "anthropic")
    next(begun := ec.stream(FRAMES, "converse", None))
    with pytest.raises(ec.ArgumentError, match="already been taken"):
        ec.transcode(begun, "converse", "anthropic")
    encoder = ec.StreamEncoder("anthropic", "m")
    with pytest.raises(ec.ArgumentError, match="takes a delta"):
        encoder.encode("Hi")
    encoder.finish(reply("Hi"))
    with pytest.raises(ec.ArgumentError, match="already ended"):
        encoder.encode(ec.TextDelta(0, "Hi"))


@each_api
@pytest.mark.parametrize(
    "last", [b"", wire.ending()[:20], wire.exception("throttlingException", SECRET)]
)
def test_a_source_that_is_cut_or_fails_ends_as_an_error(api, last):
    out = ec.transcode([*FRAMES[:3], last], "converse", api, None)
    body = b"".join(out)
    with pytest.raises(SDK_ERRORS):
        JUDGES[api].stream(body)
    with pytest.raises(ec.ServiceError) as seen:
        read(body, api)
    assert seen.value.retryable and seen.value.partial.text == out.snapshot().text == "aab"
    with pytest.raises(ec.StreamError) as cause:
        _ = out.message
    assert cause.value is out.error


@each_api
@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_is_told_by_its_kind_alone(api, name):
    error, words = FAILURES[name]
    status, headers, body = write_error(error, api)
    del headers["x-should-retry"]  # The status and the code must say the same.
    response = httpx.Response(status, headers=headers, content=body)
    for source in (ec.StreamEncoder(api, "m").fail(error), response):
        with pytest.raises(ec.ServiceError, match=words) as seen:
            read(source, api)
        assert seen.value.retryable == ec.is_retryable(error)
        assert SECRET not in repr(seen.value.details)
        if name == "overflow":
            assert ec.diagnose(seen.value).action == "compact"


@each_api
def test_an_http_error_is_known_at_the_first_chunk_and_keeps_its_wait(api):
    response = httpx.Response(429, headers={"retry-after": "7"}, json={"message": SECRET})
    out = ec.transcode(response, "converse", api, None)
    next(out)
    status, headers, _ = write_error(out.error, api)
    assert (status, headers["retry-after"]) == (429, "7")


@pytest.mark.parametrize(
    ("source", "reason", "api", "expected"),
    [
        ("converse", "guardrail_intervened", "anthropic", "refusal"),
        ("converse", "stop_sequence", "anthropic", "stop_sequence"),
        ("converse", "malformed_tool_use", "converse", "malformed_tool_use"),
        ("converse", "brand_new", "converse", "brand_new"),
        ("anthropic", "refusal", "converse", "content_filtered"),
        ("anthropic", "end_turn", "chat", "stop"),
        ("chat", "length", "responses", "max_output_tokens"),
        ("responses", "content_filter", "gemini", "SAFETY"),
        (None, "end_turn", "responses", "completed"),
        ("anthropic", "pause_turn", "invoke", "pause_turn"),
        ("anthropic", "pause_turn", "converse", "max_tokens"),
    ],
)
def test_a_stop_reason_takes_the_targets_spelling(source, reason, api, expected):
    encoder, body = encoded(reply("Hi", origin=ec.Origin(source), stop=reason), api)
    assert read(body, api).stop_reason == expected
    assert [loss.kind for loss in encoder.losses] == ["stop_reason"] * (expected == "max_tokens")


@each_api
def test_a_reply_that_failed_or_is_incomplete_is_no_success(api):
    cut = ec.Message("assistant", "Hi", FOREIGN, complete=False)
    for message in (cut, reply("Hi", origin=FOREIGN, stop="brand_new")):
        encoder, body = encoded(message, api)
        with pytest.raises(ec.ServiceError):
            read(body, api)
        with pytest.raises(type(encoder.error)):
            ec.write_response(message, api)


@pytest.mark.parametrize(
    "model", [wire.CLAUDE, "us.amazon.nova-pro-v1:0", "openai.gpt-oss-20b-1:0"]
)
def test_invoke_has_the_form_of_the_model(model):
    message = ec.Message("assistant", "Hi", usage=ec.Usage(1, 2, 3, 4))
    body = ec.StreamEncoder("invoke", model).finish(message)
    assert JUDGES["invoke"].stream(body).text == "Hi"
    assert read(body, "invoke").usage == message.usage
    assert ("output" in json.loads(ec.write_response(message, "invoke", model))) == (
        "nova" in model
    )


@each_api
def test_unknown_events_stay_on_their_own_api_and_are_a_loss_elsewhere(api):
    source = wire.converse(wire.delta(0, text="Hi", glow=1), wire.event("novelty", {"k": 1}))
    out = ec.transcode(source, "converse", api, None)
    seen = read(b"".join(out), api)
    if api == "converse":
        assert (seen.content, seen.extra) == (out.message.content, out.message.extra)
    assert [loss.kind for loss in out.losses] == ["unknown"] * (0 if api == "converse" else 2)


@each_api
@pytest.mark.parametrize(
    "text",
    [
        '"}}\n\nevent: message_stop\r\ndata: {}\n\n',
        "\u2028\u2029data: [DONE]\x85\x1b[2J",
        "\0text\0",
        "half \ud83d é",
        wire.ending().decode("latin-1"),
    ],
    ids=["event", "separators", "slot", "surrogate", "frame"],
)
def test_text_stays_text(api, text):
    message = reply(
        ec.Reasoning(text, "c2ln"), text, ec.ToolCall(text, text, '{"k":1}'), stop="tool_use"
    )
    _, body = encoded(message, api, [ec.ReasoningDelta(0, text[:3])])
    whole = ec.parse_response(ec.write_response(message, api, seal_key=KEY), api, None)
    opened = unsealed(whole, ec.Limits(), keys_of(KEY))
    assert reread(body, api).content == opened.content == message.content
    if body.endswith(b"\n\n"):
        assert len(body.decode().splitlines()) == body.count(b"\n")


def test_an_unknown_events_name_cannot_forge_another():
    event = {"type": "x\ndata: {}\n\nevent: error"}
    message = ec.Message("assistant", "Hi", extra={"anthropic": {"$unmapped": [event]}})
    body = ec.StreamEncoder("anthropic", "m").finish(message)
    assert read(body, "anthropic").extra["anthropic"]["$unmapped"] == [event]


def test_geminis_further_candidates_are_a_loss():
    candidates = [
        {"index": index, "content": {"parts": [{"text": text}]}, "finishReason": "STOP"}
        for index, text in enumerate("ab")
    ]
    source = f"data: {json.dumps({'candidates': candidates})}\n\n".encode()
    out = ec.transcode(source, "gemini", "gemini", None)
    assert read(b"".join(out), "gemini").text == "a"
    assert [loss.kind for loss in out.losses] == ["unknown"]
