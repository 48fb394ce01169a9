"""The command on OpenAI's and Google's replies and requests, whose API it finds by itself."""

import pytest

import eventcodec as ec
from tests import gemini_wire, openai_wire

CAPTURES = {
    "responses": (openai_wire.GPT, openai_wire.responses(openai_wire.message_item("Héllo"))),
    "chat": (openai_wire.GPT, openai_wire.chat({"content": "Hé"}, {"content": "llo"})),
    "gemini": (gemini_wire.GEMINI, gemini_wire.gemini({"text": "Hé"}, {"text": "llo"})),
}
each_api = pytest.mark.parametrize("api", CAPTURES)


@each_api
def test_a_stream_and_a_whole_reply_are_built(cli, api):
    model, body = CAPTURES[api]
    for given in (body, ec.write_response(ec.read_message(body, api, model), api)):
        result = cli("build", given=given)
        assert result.status == 0
        assert f"assistant, {api}," in result.text and "Héllo" in result.text


@each_api
def test_a_cut_stream_is_reported(cli, api):
    _, body = CAPTURES[api]
    result = cli("build", given=body[: body.index(b"llo")])
    assert result.status == 4 and "The message is incomplete" in result.messages


@each_api
def test_a_requests_body_is_shown(cli, api):
    model, body = CAPTURES[api]
    history = [ec.Message.user("Hi"), ec.read_message(body, api, model), ec.Message.user("Go on")]
    result = cli("show", given=ec.replay(history, api, model).json())
    assert result.status == 0 and "Héllo" in result.text and "Go on" in result.text
