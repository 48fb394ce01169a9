import json

import pytest

import eventcodec as ec
from tests import corpus, wire
from tests.cli.saving import KEY, curl, har, har_entry, lines, zipped
from tests.cli.test_captures import HOSTILE

TEXT = "messages.1.content.0: Invalid `signature` in `thinking` block"
BODY = json.dumps({"type": "error", "error": {"type": "invalid_request_error", "message": TEXT}})


def fields(result):
    return dict(line.split(": ", 1) for line in result.text.splitlines())


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        f"[ERROR] x-api-key: {KEY}\nTraceback: {TEXT}".encode("utf-16"),
        BODY.encode(),
        {"Error": {"Code": "ValidationException", "Message": TEXT}},
        curl(zipped(BODY.encode()), status="HTTP/2 400"),
        har(har_entry(wire.converse()), har_entry(BODY.encode(), status=400)),
        wire.START + wire.exception("validationException", TEXT),
        f"event: error\ndata: {BODY}\n\n".encode(),
        lines([{"messageStart": {}}, {"validationException": {"message": TEXT}}]),
    ],
    ids=range(9),
)
def test_a_rejection_is_explained_wherever_it_is(cli, data):
    result = cli("diagnose", given=data)
    found = fields(result)
    assert result.status == 0 and KEY not in result.text
    assert (found["kind"], found["advice"]) == ("invalid_signature", ec.diagnose(TEXT).advice)
    assert "--reset-reasoning" in found["command"]


def test_text_can_be_given_as_an_option(cli):
    assert fields(cli("diagnose", "--text", "prompt is too long"))["action"] == "compact"
    assert cli("diagnose", "--text", TEXT, "error.json").status == 2


def test_a_lone_code_is_not_taken_for_base64(cli):
    assert fields(cli("diagnose", given=b"media_processing_failed\n"))["kind"] == "invalid_media"


def test_a_reply_that_quotes_a_rejection_holds_none(cli):
    result = cli("diagnose", given=wire.converse(wire.text(0, TEXT)))
    assert result[:2] == (1, b"") and "no rejection" in result.messages


@pytest.mark.parametrize("end", [None, -5], ids=["between frames", "inside one"])
def test_a_cut_reply_may_be_asked_for_again(cli, end):
    result = cli("diagnose", given=(wire.START + wire.text(0, TEXT))[:end])
    assert result.status == 4 and list(fields(result)) == ["error", "retry"]
    assert fields(result)["retry"] == "the same request may succeed"


def test_another_error_says_whether_to_try_again(cli):
    result = cli("diagnose", given=curl(b"Slow down", "Retry-After: 7", status="HTTP/2 429"))
    assert result.status == 1 and "after 7 s" in fields(result)["retry"]


def test_an_errors_text_forges_no_line(cli):
    result = cli("diagnose", given={"message": f"{HOSTILE}\nkind: forged"})
    assert list(fields(result)) == ["error"] and result.text.rstrip().isprintable()


@pytest.mark.parametrize("path", corpus.recordings("rejections/**/*.json"))
def test_recorded_rejections_get_the_librarys_diagnosis(cli, path):
    expected = ec.diagnose(json.loads(path.read_bytes())["body"])
    assert fields(cli("diagnose", str(path))).get("kind") == (expected and expected.kind)
