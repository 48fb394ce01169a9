"""Requests to Gemini. A signature stays on its part, and one content answers a step's calls."""

import json
from base64 import b64encode

import pytest

import eventcodec as ec
from tests import gemini_wire as wire
from tests.history.support import (
    GEMINI,
    PNG,
    answers,
    asst,
    call,
    from_gemini,
    result,
    rules,
    sent,
    think,
    user,
)

GO = user("go")
STAND_IN = b64encode(b"skip_thought_signature_validator").decode()
IMAGE = {"inlineData": {"mimeType": "image/png", "data": "iVBORw=="}}


def to_gemini(*history, model=GEMINI, **options):
    return sent([GO, *history], "gemini", model, **options)


def parts_of(request):
    return [content["parts"] for content in request.messages[1:]]


def signed(part, signature="c2ln"):
    return {**part, "thoughtSignature": signature}


def response_to(*content, **fields):
    request = to_gemini(asst(call("a")), user(result("a", content, **fields)))
    return request.messages[2]["parts"][0]["functionResponse"]


def test_a_signed_empty_text_stays_a_part():
    reply = from_gemini({"text": "a"}, {"text": "b"}, signed({"text": ""}))
    assert parts_of(to_gemini(reply, GO))[0] == [{"text": "ab"}, signed({"text": ""})]


@pytest.mark.parametrize(
    "parts",
    [
        [{"text": "x", "thought": True}, signed({"text": "a"}), {"text": "b"}],
        [signed({"text": "Here"}, "czE="), signed(IMAGE, "czI=")],
        [
            signed({"toolCall": {"id": "t", "toolType": "FILE_SEARCH"}}, "czE="),
            signed({"toolResponse": {"id": "t", "toolType": "FILE_SEARCH"}}, "czI="),
            wire.call("f", {}, "czM="),
        ],
    ],
)
def test_each_part_goes_back_with_its_own_signature(parts):
    reply = from_gemini(*parts)
    request = to_gemini(reply, answers(reply), model="gemini-3-pro-image")
    assert (parts_of(request)[0], len(parts_of(request)[1]), request.repairs) == (parts, 1, [])


@pytest.mark.parametrize("signature", ["+/8=", b"\xfb\xff", "-_8="])
def test_a_signature_is_encoded_once_however_it_came(signature):
    content = {"role": "model", "parts": [{"text": "a", "thought_signature": signature}]}
    history = ec.parse_messages([content], "gemini", GEMINI)
    assert b'"thoughtSignature":"+/8="' in to_gemini(*history, GO).json()


def test_a_part_that_is_only_a_signature_is_withheld():
    reply = from_gemini(signed({}), {"text": "a"}, server="vertex")
    assert parts_of(to_gemini(reply, GO))[0] == [{"text": "a"}]


def test_only_the_first_of_claudes_calls_gets_the_stand_in():
    reply = asst(think("x", "s"), call("a"), call("b"))
    parts = parts_of(to_gemini(reply, answers(reply)))[0]
    assert [part.get("thoughtSignature") for part in parts] == [STAND_IN, None]
    assert STAND_IN not in str(to_gemini(reply, answers(reply), model="gemini-2.5-pro").messages)


def test_vertexs_signature_goes_only_to_vertex():
    reply = from_gemini(wire.call("f", {}, "c2ln"), server="vertex")
    crossed = to_gemini(reply, answers(reply), server="google")
    assert parts_of(crossed)[0][0]["thoughtSignature"] == STAND_IN
    assert rules(crossed) == [("foreign-reasoning", 1), ("missing-reasoning", 1)]
    back = to_gemini(reply, answers(reply))
    assert (back.server, parts_of(back)[0]) == ("vertex", [wire.call("f", {}, "c2ln")])


def test_calls_that_had_no_ids_go_back_without():
    reply = from_gemini(wire.call("f", {"q": 1}, "c2ln"), wire.call("f"))
    response = {"functionResponse": {"name": "f", "response": {"output": "ok"}}}
    assert parts_of(to_gemini(reply, answers(reply))) == [
        [wire.call("f", {"q": 1}, "c2ln"), wire.call("f", {})],
        [response, response],
    ]


def test_results_go_in_one_content_in_their_calls_order():
    reply = asst(call("a", name="f"), call("b", name="g"))
    _, results = parts_of(to_gemini(reply, user(result("b")), user(result("a"))))
    assert [part["functionResponse"]["name"] for part in results] == ["f", "g"]


def test_nothing_follows_results_in_their_content():
    _, results, words = parts_of(to_gemini(asst(call("a")), user(result("a"), "go")))
    assert (len(results), words) == (1, [{"text": "go"}])


@pytest.mark.parametrize(
    ("content", "fields", "response"),
    [
        (ec.Json([1, 2]), {}, {"output": [1, 2]}),
        (ec.Json({"x": 1}), {}, {"x": 1}),
        (ec.Json({"x": {"$ref": "#/y"}}), {}, {"output": '{"x":{"$ref":"#/y"}}'}),
        ("no", {"is_error": True}, {"error": "no"}),
    ],
)
def test_a_response_is_an_object(content, fields, response):
    assert response_to(content, **fields)["response"] == response


def test_an_image_is_in_its_result_from_gemini_3_and_after_it_before():
    assert response_to(PNG)["parts"] == [IMAGE]
    older = to_gemini(asst(call("a")), user(result("a", PNG)), model="gemini-2.5-pro")
    assert parts_of(older)[2] == [IMAGE]


def test_an_empty_reply_leaves_no_content():
    assert parts_of(to_gemini(asst(""), user("b"), server="vertex")) == [[{"text": "b"}]]


def test_the_user_opens_and_closes_a_request():
    history = [asst(call("a")), user(result("a")), asst("ok")]
    contents = sent(history, "gemini", "gemini-3.8-flash").messages
    assert contents[0] == contents[-1] == {"role": "user", "parts": [{"text": "(continue)"}]}
    assert sent(history, "gemini", GEMINI).messages[-1]["role"] == "model"


def test_vertex_gets_only_the_ids_that_it_issued():
    assert b'"id"' not in to_gemini(asst(call("a")), user(result("a")), server="vertex").json()
    reply = from_gemini(wire.call("f", {}, "c2ln", id="own"), server="vertex")
    assert to_gemini(reply, answers(reply)).json().count(b'"id":"own"') == 2


def test_grounding_is_not_sent():
    grounding = {
        "groundingChunks": [{"web": {"uri": "https://example.com", "title": "t"}}],
        "groundingSupports": [
            {
                "segment": {"startIndex": 7, "endIndex": 12, "text": "Open."},
                "groundingChunkIndices": [0],
            }
        ],
    }
    last = wire.chunk({"text": "Open."}, finish="STOP", groundingMetadata=grounding)
    reply = ec.read_message(wire.sse(wire.chunk({"text": "Café. "}), last), "gemini")
    assert any(block.citations for block in reply.content)
    request = to_gemini(reply, GO)
    assert "".join(part.pop("text") for part in parts_of(request)[0]) == "Café. Open."
    assert not any(parts_of(request)[0]) and request.repairs == []


def test_the_whole_request_as_a_body_and_for_the_sdk():
    options = {"system": "s", "tools": [ec.Tool("1st.tool")], "tool_choice": "required"}
    request = to_gemini(max_tokens=9, **options)
    declared = {"name": "_1st.tool", "parametersJsonSchema": {"type": "object"}}
    assert json.loads(request.json(generationConfig={"seed": 1})) == {
        "systemInstruction": {"parts": [{"text": "s"}]},
        "contents": [{"role": "user", "parts": [{"text": "go"}]}],
        "tools": [{"functionDeclarations": [declared]}],
        "toolConfig": {"functionCallingConfig": {"mode": "ANY"}},
        "generationConfig": {"maxOutputTokens": 9, "seed": 1},
    }
    params = request.params(config={"seed": 1})
    assert params.keys() == {"model", "contents", "config"}
    assert (params["config"]["max_output_tokens"], params["config"]["seed"]) == (9, 1)
    with pytest.raises(ec.ArgumentError, match="set twice"):
        request.params(config={"maxOutputTokens": 1})


def test_made_up_ids_do_not_depend_on_the_system_prompt():
    reply = from_gemini(wire.call("f", {}, "c2ln"))
    parsed = ec.parse_request(to_gemini(reply, answers(reply), system="s").json(), "gemini", GEMINI)
    contents = ec.write_messages(parsed.history, "gemini")
    assert ec.parse_messages(contents, "gemini", GEMINI) == parsed.history
