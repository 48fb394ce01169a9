"""Gemini's streams, over SSE and as a JSON array."""

import json

import pytest
from google.genai.types import GenerateContentResponse

import eventcodec as ec
from tests.gemini_wire import array, call, chunk, chunks, gemini, sse
from tests.streaming.samples import chunked

HI = chunk({"text": "Hi"})
BUSY = {"error": {"code": 503, "status": "UNAVAILABLE", "message": "busy"}}


def read(*events):
    message = ec.read_message(chunked(sse(*events), 7), "gemini")
    assert ec.read_message(chunked(array(*events), 7), "gemini") == message
    assert ec.read_message(events, "gemini") == message
    return message


def failure(kind, body, **options):
    with pytest.raises(kind) as caught:
        ec.read_message(body, "gemini", **options)
    assert not any(each.runnable for each in caught.value.partial.tool_calls)
    return caught.value


def signed(text, signature="c2ln"):
    return {"text": text, "thoughtSignature": signature}


def more(*entries, **members):
    return {"functionCall": {"partialArgs": list(entries), "willContinue": True} | members}


# Endings


@pytest.mark.parametrize("frame", [sse, array])
def test_a_stream_with_no_finish_reason_is_cut(frame):
    partial = failure(ec.TruncatedStreamError, frame(HI, HI)).partial
    assert (partial.text, partial.usage) == ("HiHi", ec.Usage(12, 34))


def test_a_finish_reason_between_rounds_ends_nothing():
    code, result = {"executableCode": {"code": "6*7"}}, {"codeExecutionResult": {"output": "42"}}
    events = [chunk(code, finish="STOP"), chunk(result), chunk({"text": "42"})]
    failure(ec.TruncatedStreamError, sse(*events))
    message = read(*events, chunk(finish="STOP"))
    assert message.content == (
        ec.Native("gemini", code),
        ec.Native("gemini", result),
        ec.Text("42"),
    )


@pytest.mark.parametrize(
    "body",
    [sse(HI) + json.dumps(BUSY, indent=2).encode(), sse(HI, BUSY), array(HI, BUSY)],
    ids=["bare", "event", "element"],
)
def test_an_error_inside_a_200_is_no_cut(body):
    error = failure(ec.ServiceError, body)
    assert (error.code, error.retryable, error.partial.text) == ("UNAVAILABLE", True, "Hi")


def test_a_blocked_prompt_is_an_error_that_lasts():
    error = failure(ec.ServiceError, sse({"promptFeedback": {"blockReason": "SAFETY"}}))
    assert (error.code, error.retryable) == ("SAFETY", False)


@pytest.mark.parametrize("reason", ["MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "NEW", 9])
def test_a_call_from_a_failed_reply_does_not_run(reason):
    message = read(chunk(call("f", {}), finish=reason))
    assert (message.stop_reason, message.tool_calls[0].runnable) == (str(reason), False)


def test_numbered_reasons_have_their_names():
    assert read(chunk({"text": "a"}, finish=2)).stop_reason == "MAX_TOKENS"


def test_other_candidates_are_kept_apart():
    message = read(HI, chunk({"text": "b"}, index=1), chunk({"text": "!"}, finish="STOP"))
    assert message.text == "Hi!" and len(message.extra["gemini"]["$unmapped"]) == 1


# The JSON array

ARRAY = array(*chunks({"text": 'a],"}\\'}, {"text": "b"}))


def test_an_array_may_be_split_at_any_byte():
    expected = ec.read_message(gemini({"text": 'a],"}\\'}, {"text": "b"}), "gemini")
    body = b"\xef\xbb\xbf\n" + ARRAY
    for cut in range(len(body)):
        assert ec.read_message([body[:cut], body[cut:]], "gemini") == expected


def test_an_array_that_is_cut_at_any_byte_raises():
    for cut in range(len(ARRAY)):
        failure(ec.TruncatedStreamError, ARRAY[:cut])


def test_an_array_of_anything_but_objects_is_refused():
    assert failure(ec.FramingError, b'[{}, "x"]').offset == 4


def test_an_element_is_held_to_the_event_limit():
    body = chunked(b'[{"k": "' + b"x" * 5_000, 100)
    failure(ec.LimitError, body, limits=ec.Limits(max_event_size=1_000))


# Parts


def test_a_signed_part_is_a_block_of_its_own_even_if_empty():
    message = read(*chunks({"text": "a"}, {"text": ""}, {"text": "b"}, signed("")))
    assert message.content == (ec.Text("ab"), ec.Text("", signature="c2ln"))
    message = read(*chunks({"text": "x", "thought": True}, signed("a"), {"text": "b"}))
    assert message.content == (ec.Reasoning("x"), ec.Text("a", signature="c2ln"), ec.Text("b"))


def test_an_image_keeps_its_signature_and_a_draft_is_no_media():
    image = {"inlineData": {"mimeType": "image/png", "data": "AAEC"}, "thoughtSignature": "c2ln"}
    draft, final = read(*chunks(image | {"thought": True}, image)).content
    assert draft == ec.Native("gemini", image | {"thought": True})
    assert final == ec.Media("image", "png", b"\0\1\2", signature="c2ln")


def test_a_type_with_parameters_is_kept_whole():
    [sound] = read(
        *chunks({"inlineData": {"mimeType": "audio/L16;rate=24000", "data": "AAEC"}})
    ).content
    assert (sound.kind, sound.format) == ("audio", "audio/L16;rate=24000")


def test_the_services_own_calls_are_not_to_be_answered():
    own = [{name: {"id": "t"}, "thoughtSignature": "c2ln"} for name in ("toolCall", "toolResponse")]
    message = read(*chunks(*own, call("f", {}, "c2ln")))
    assert [each.name for each in message.tool_calls] == ["f"]
    assert [each.data for each in message.content[:2]] == own


@pytest.mark.parametrize(
    "convert",
    [
        lambda event: event,
        lambda event: event.model_dump(),
        lambda event: event.to_json_dict(),
        lambda event: json.loads(event.model_dump_json(by_alias=True)),
    ],
    ids=["object", "dump", "JSON dump", "by alias"],
)
def test_the_sdks_forms_give_the_same_message(convert):
    image = {"inlineData": {"mimeType": "image/png", "data": "+/8="}}
    events = chunks(signed("a", "+/8="), image, call("f", {"snake_case": None}, "+/8="))
    events[0]["createTime"] = "2026-05-19T14:59:42.780296Z"
    objects = [GenerateContentResponse.model_validate(each) for each in events]
    assert ec.read_message([convert(each) for each in objects], "gemini") == read(*events)


# Calls


def test_calls_without_ids_get_distinct_and_repeatable_ones():
    events = chunks(call("f", {"q": 1}, "c2ln"), call("f"), call("f"))
    made = read(*events).tool_calls
    assert [(each.input, each.signature) for each in made] == [
        ({"q": 1}, "c2ln"),
        ({}, None),
        ({}, None),
    ]
    later = read(*[each | {"responseId": "other"} for each in events]).tool_calls
    assert len({each.id for each in (*made, *later)}) == 6


OPEN = call("f", None, "c2ln", willContinue=True)


def test_streamed_arguments_are_put_at_their_paths():
    parts = [
        OPEN,
        more({"jsonPath": "$.r[0].c", "stringValue": "N", "willContinue": True}),
        more({"jsonPath": "$.r[0].c", "stringValue": "O", "willContinue": True}),
        more(
            {"jsonPath": "$.r[0].c", "stringValue": ""}, {"jsonPath": "$['a.b']", "nullValue": None}
        ),
        more({"jsonPath": "$.r[1]", "boolValue": False}),
        more({"jsonPath": "$.r[0].n", "numberValue": 2.0}, willContinue=False),
    ]
    [made] = read(*chunks(*parts)).tool_calls
    assert (made.arguments, made.signature) == ('{"r":[{"c":"NO","n":2},false],"a.b":null}', "c2ln")
    assert made.runnable


@pytest.mark.parametrize("path", ["$.a[3]", "$.n.deeper", "$.n", "$", "$..", None])
def test_a_call_with_a_path_that_does_not_fit_does_not_run(path):
    entries = [{"jsonPath": "$.n", "numberValue": 1}, {"jsonPath": path, "stringValue": "kept"}]
    [made] = ec.read_message(gemini(OPEN, more(*entries, willContinue=False)), "gemini").tool_calls
    assert not made.runnable and "kept" in repr(made.extra)


def test_a_call_that_is_left_open_does_not_run():
    message = read(*chunks(OPEN, more({"jsonPath": "$.n", "numberValue": 1}), call("g", {})))
    assert [(each.arguments, each.runnable) for each in message.tool_calls] == [
        ('{"n":1}', False),
        ("", True),
    ]


def test_a_path_is_held_to_the_depth_limit():
    failure(ec.LimitError, gemini(OPEN, more({"jsonPath": "$" + ".a" * 5_000, "numberValue": 1})))


# Usage and citations


def test_usage_is_the_last_running_total():
    counts = {"promptTokenCount": 100, "cachedContentTokenCount": 80, "thoughtsTokenCount": 30}
    events = [
        each | {"usageMetadata": counts | {"candidatesTokenCount": count}}
        for each, count in zip(chunks({"text": "a"}, {"text": "b"}), (2, 9), strict=True)
    ]
    trailer = {"usageMetadata": {"trafficType": "ON_DEMAND"}}
    assert read(*events, trailer).usage == ec.Usage(20, 39, 80, reasoning_tokens=30)


def test_what_the_services_tools_read_is_input_but_no_context():
    counts = {"toolUsePromptTokenCount": 500, "candidatesTokenCount": 5, "totalTokenCount": 515}
    usage = read(chunk(finish="STOP") | {"usageMetadata": counts}).usage
    assert (usage.input_tokens, usage.context_tokens) == (510, 15)


@pytest.mark.parametrize(
    "segment",
    [{"startIndex": 7, "endIndex": 12}, {"startIndex": 0, "endIndex": 5, "text": "Open."}],
    ids=["by its bytes", "by its text where the offsets are off"],
)
def test_a_citation_joins_the_text_that_it_quotes(segment):
    grounding = {
        "groundingChunks": [{"web": {"uri": "https://example.com", "title": "T"}}],
        "groundingSupports": [{"segment": segment, "groundingChunkIndices": [0, 7]}],
    }
    events = [
        chunk(signed("Café. ")),
        chunk({"text": "Open."}, finish="STOP", groundingMetadata=grounding),
    ]
    message = read(*events)
    first, [citation] = (block.citations for block in message.content)
    assert (first, citation.quote, citation.source) == ((), "Open.", "https://example.com")
    assert message.extra["gemini"]["groundingMetadata"] == grounding


@pytest.mark.parametrize("reason", ["SAFETY", "MALFORMED_FUNCTION_CALL"])
def test_a_later_stop_does_not_hide_a_failure(reason):
    message = read(chunk(call("lookup", {}), finish=reason), chunk({"text": ""}, finish="STOP"))
    assert (message.stop_reason, message.tool_calls[0].runnable) == (reason, False)
