"""Replies as people save them."""

import base64
import json
import random
import sys
import zlib
from urllib.parse import quote

import pytest

import eventcodec as ec
from eventcodec._apis.registry import APIS
from eventcodec.cli._saved import unwrap, wrappers
from eventcodec.cli._saved.routes import route_of
from tests import corpus, wire
from tests.cli.saving import (
    KEY,
    as_yaml,
    cassette,
    chunked,
    curl,
    har,
    har_entry,
    lines,
    log_record,
    zipped,
)

TEXT = "Héllo 😀 b'x' HTTP/1.1 200 OK\r\n"
CONVERSE = wire.converse(wire.redacted(0, b"\xff'\"\\\n"), wire.text(1, TEXT, "b'y'"))
EVENTS = wire.claude_events(
    wire.claude_block(0, {"type": "text", "text": ""}, {"type": "text_delta", "text": TEXT})
)
SSE = wire.sse(*EVENTS)
CAPTURES = {"converse": CONVERSE, "anthropic": SSE, "invoke": wire.invoke(*EVENTS)}
WHOLE = {"type": "message", "role": "assistant", "content": [{"type": "text", "text": "Hi"}]}
WHOLE["stop_reason"] = "end_turn"
BEDROCK = "https://bedrock-runtime.us-east-1.amazonaws.com"
ON_THE_WAY = (
    curl(b"", status="HTTP/1.1 200 Connection established")
    + b"HTTP/1.1 100 Continue\r\n\r\n"
    + curl(b"Moved\n", "Content-Length: 6", status="HTTP/1.1 307 Temporary Redirect")
)
ENCODINGS = {
    "gzip": zipped,
    "gzip in two members": lambda data: zipped(data[:50]) + zipped(data[50:]),
    "base64": base64.b64encode,
    "wrapped base64": lambda data: base64.encodebytes(data).replace(b"\n", b"\r\n"),
    "unpadded URL-safe base64": lambda data: base64.urlsafe_b64encode(data).rstrip(b"="),
    "base64 by chunks": lambda data: base64.encodebytes(data[:50]) + base64.encodebytes(data[50:]),
    "base64 in UTF-16": lambda data: base64.b64encode(data).decode().encode("utf-16"),
    "chunks": chunked,
    "curl": lambda data: curl(data, f"Content-Length: {len(data)}"),
    "curl, which undid the chunks": lambda data: curl(data, "Transfer-Encoding: chunked"),
    "curl --raw": lambda data: curl(chunked(zipped(data)), "Content-Encoding: gzip"),
    "curl over HTTP/2": lambda data: ON_THE_WAY + curl(data, status="HTTP/2 200 "),
    "nested": lambda data: base64.b64encode(zipped(curl(chunked(data)))),
}
ARCHIVES = {
    "HAR": lambda data: har(har_entry(b"<html>", method="GET"), har_entry(data)),
    "HAR, downloaded": lambda data: curl(zipped(har(har_entry(data)))),
    "cassette": lambda data: as_yaml(cassette(data)),
    "cassette with a gzipped body": lambda data: zipped(as_yaml(cassette(zipped(data)))),
}
WRAPPERS = ENCODINGS | ARCHIVES


def built(cli, data, *options):
    result = cli("build", "--json", *options, given=data)
    assert result.status == 0, result.messages
    (message,) = ec.loads(result.data)
    return message


@pytest.mark.parametrize("api", CAPTURES)
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_wrapped_stream_reads_as_the_raw_one(cli, api, wrapper):
    for command in ("inspect", "build"):
        raw = cli(command, given=CAPTURES[api])
        assert raw.status == 0 and cli(command, given=WRAPPERS[wrapper](CAPTURES[api])) == raw


@pytest.mark.parametrize("api", CAPTURES)
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_cut_stream_in_a_whole_wrapper_is_cut(cli, api, wrapper):
    data = WRAPPERS[wrapper](CAPTURES[api][:400])
    assert cli("inspect", given=data).status == cli("build", given=data).status == 4


@pytest.mark.parametrize("wrapper", [*ENCODINGS, "HAR"])
def test_a_cut_wrapper_is_cut(cli, wrapper):
    data = WRAPPERS[wrapper](SSE)
    for length in range(len(data) // 3, len(data) * 4 // 5, 17):
        assert cli("build", given=data[:length]).status == 4, data[:length]


def test_a_cut_wrapper_gives_what_arrived(cli):
    packer = zlib.compressobj(wbits=31)
    data = packer.compress(wire.sse(*EVENTS[:3])) + packer.flush(zlib.Z_SYNC_FLUSH)
    result = cli("build", given=data)
    assert result.status == 4 and "Héllo" in result.text and "gzip" in result.messages


def test_a_cut_wrapper_matters_only_before_the_last_event(cli):
    stopped = (
        wire.START + wire.text(0, "Hi") + wire.event("messageStop", {"stopReason": "end_turn"})
    )
    for command in ("inspect", "build"):
        assert cli(command, given=chunked(stopped)).status == 0
        assert cli(command, given=chunked(stopped)[:-5]).status == 4
        assert cli(command, given=chunked(CONVERSE)[:-5]).status == 0


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize(
    "data",
    [SSE, curl(SSE).replace(b"\r\n", b"\n"), lines(EVENTS, ensure_ascii=False)],
    ids=range(3),
)
def test_text_as_windows_saves_it(cli, data, encoding):
    saved = data.decode().replace("\n", "\r\n").encode(encoding)
    assert built(cli, saved) == ec.read_message(SSE, "anthropic")


@pytest.mark.parametrize("data", [SSE, lines(EVENTS)], ids=["SSE", "lines"])
def test_a_markdown_code_block_is_read(cli, data):
    assert built(cli, b"```text\n" + data + b"```\n") == ec.read_message(SSE, "anthropic")


BYTES_AS = {
    "base64": lambda data: base64.b64encode(data).decode(),
    "str": str,
    "list": list,
    "Buffer": lambda data: {"type": "Buffer", "data": list(data)},
    "Uint8Array": lambda data: dict(enumerate(data)),
    "strands": lambda data: {"__bytes_encoded__": True, "data": base64.b64encode(data).decode()},
}
CHUNKS = [{"chunk": {"bytes": json.dumps(event, ensure_ascii=False).encode()}} for event in EVENTS]
SDK_EVENTS = {
    "converse": list(ec.EventDecoder("converse").feed(CONVERSE)),
    "anthropic": EVENTS,
    "invoke": CHUNKS,
}


@pytest.mark.parametrize("api", SDK_EVENTS)
@pytest.mark.parametrize("form", BYTES_AS)
def test_saved_sdk_events_read_as_the_raw_stream(cli, api, form):
    events, default = SDK_EVENTS[api], BYTES_AS[form]
    for data in (lines(events, default=default), json.dumps(events, default=default).encode()):
        assert built(cli, data) == ec.read_message(CAPTURES[api], api, None)
        assert cli("inspect", "-q", given=data).status == 0


def test_chunks_that_were_saved_as_text_are_read(cli):
    assert built(cli, lines(CHUNKS, default=bytes.decode)).text == TEXT


@pytest.mark.parametrize("api", SDK_EVENTS)
def test_saved_events_that_stop_early_are_cut(cli, api):
    events = SDK_EVENTS[api][:-2]
    array = json.dumps(events, default=str, ensure_ascii=False).encode()
    cuts = [array[:length] for length in range(1, len(array), 23)]
    for data in (*cuts, array, lines(events, default=str), lines(events[:1], default=str)):
        assert cli("build", given=data).status == 4, data


def test_inspect_places_saved_events_and_their_faults(cli):
    data = lines(EVENTS, ensure_ascii=False)
    rows = [line.split(None, 2) for line in cli("inspect", given=data).text.splitlines()]
    assert [json.loads(data[int(at) : int(at) + int(size)]) for at, size, _ in rows] == EVENTS
    damaged = cli("inspect", given=data.replace(b'"text_delta"', b"oops"))
    assert damaged.status == 3 and "line 3" in damaged.messages and damaged.text.count("\n") == 2


def test_a_whole_response_is_read_without_its_headers(cli):
    assert built(cli, zipped(curl(lines([WHOLE])))) == ec.parse_response(WHOLE, "anthropic")
    reply = {"output": {"message": {"role": "assistant", "content": [{"text": "Hi"}]}}}
    reply |= {"stopReason": "end_turn", "ResponseMetadata": {"HTTPHeaders": {"cookie": KEY}}}
    assert built(cli, reply).text == "Hi"
    result = cli("inspect", given=reply)
    assert result.status == 0 and "Hi" in result.text and KEY not in result.text
    assert cli("build", given=WHOLE | {"content": 7}).status == 3


@pytest.mark.parametrize(
    "response",
    [
        {"status": {"code": 200}, "body": {"string": SSE.decode()}},
        {"status_code": 200, "content": SSE.decode()},
        {"code": 200, "body": SSE.decode()},
        {"body": {"base64_string": base64.encodebytes(SSE).decode()}},
        {"parsed_body": EVENTS},
    ],
    ids=range(5),
)
def test_each_recorders_cassette_is_read(cli, response):
    saved = {"http_interactions": [{"request": {"method": "post"}, "response": response}]}
    assert built(cli, saved) == built(cli, as_yaml(saved)) == ec.read_message(SSE, "anthropic")


def test_a_cassettes_tags_run_nothing(cli, tmp_path):
    tagged = as_yaml(cassette(SSE)) + b"note: !!python/object/apply:os.mkdir [made]\n"
    assert built(cli, tagged).text == TEXT and not (tmp_path / "made").exists()


def test_a_cassette_says_which_extra_it_needs(cli, monkeypatch):
    data = as_yaml(cassette(SSE))
    monkeypatch.setitem(sys.modules, "yaml", None)
    result = cli("build", given=data)
    assert result.status == 3 and "eventcodec[yaml]" in result.messages


@pytest.mark.parametrize(
    "data",
    [
        har(
            har_entry(b"ok", url="https://example.com/telemetry"),
            har_entry(CONVERSE, url=f"{BEDROCK}/model/m/converse-stream"),
            har_entry(lines([WHOLE]), url=f"https://me:{KEY}@example.com/v1/messages"),
        ),
        curl(CONVERSE) + curl(lines([WHOLE])),
        lines([WHOLE | {"content": [{"type": "text", "text": TEXT}]}, WHOLE]),
    ],
    ids=["HAR", "curl", "lines"],
)
def test_several_calls_are_listed_and_one_is_chosen(cli, data):
    for choice in ([], ["--pick", "0"], ["--pick", "3"]):
        result = cli("build", *choice, given=data)
        assert [line.split()[0] for line in result.messages.splitlines()[1:]] == ["1", "2"]
        assert result.status == 2 and KEY not in result.messages
    assert built(cli, data, "--pick", "1").text.startswith(TEXT)
    assert built(cli, data, "--pick", "-1").text == "Hi"
    assert '"Hi"' in cli("inspect", "--pick", "2", given=data).text


def test_the_url_names_the_model(cli):
    arn = f"arn:aws:bedrock:us-east-1:1:inference-profile/{wire.CLAUDE}"
    data = har(har_entry(CONVERSE, url=f"{BEDROCK}/model/{quote(arn, safe='')}/converse-stream"))
    assert built(cli, data).origin == ec.Origin("converse", arn, "anthropic")
    assert built(cli, data, "-m", "other").origin.model == "other"


@pytest.mark.parametrize("api", APIS)
def test_each_apis_own_path_is_known(api):
    path = APIS[api].stream.path
    route = route_of("https://api.groq.com/proxy" + path.format(model="m-1%3A0"))
    assert (route.api.name, route.server) == (api, "groq")
    assert route.model == ("m-1:0" if "{model}" in path else None)


def test_a_log_holds_the_reply(cli):
    streamed = log_record("InvokeModelWithResponseStream", wire.CLAUDE, {}, EVENTS)
    assert built(cli, streamed) == ec.read_message(CAPTURES["invoke"], "invoke", wire.CLAUDE)
    whole = log_record("InvokeModel", wire.CLAUDE, {}, WHOLE)
    assert built(cli, whole) == ec.parse_response(WHOLE, "invoke", wire.CLAUDE)
    assert cli("build", "--pick", "-1", given=lines([whole, whole])[:-9]).status == 4
    failed = cli("build", given=whole | {"output": {}, "errorCode": "ThrottlingException"})
    assert failed.status == 5 and "ThrottlingException" in failed.messages


@pytest.mark.parametrize(
    "data",
    [
        curl(b'{"message": "Access denied"}', status="HTTP/2 403"),
        curl(b"<html>Access denied", status="HTTP/1.1 502 Bad Gateway"),
        har(har_entry(b"Access denied", status=403)),
        b'{"message": "Access denied"}',
        b'[{"error": {"message": "Access denied"}}]',
    ],
    ids=range(5),
)
def test_a_refusal_is_the_services_error(cli, data):
    result = cli("build", given=data)
    assert result.status == 5 and "Access denied" in result.messages


def nested(wrap, times):
    return wrap(nested(wrap, times - 1)) if times else SSE


LAUGHS = "interactions: []\na0: &a0 [x]\n" + "".join(
    f"a{level + 1}: &a{level + 1} [{f'*a{level}, ' * 9}]\n" for level in range(12)
)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (nested(zipped, 9), "wrappers"),
        (nested(lambda data: curl(base64.b64encode(data)), 10), "wrappers"),
        (zipped(SSE)[:-8] + bytes(8), "gzip data is damaged"),
        (chunked(SSE).replace(b"\r\n64\r\n", b"\r\nzz\r\n", 1), "sizes"),
        (curl(b"\x8b\x05\x80 and more", "Content-Encoding: br"), "'br'"),
        (LAUGHS.encode(), "expands past"),
        (b"interactions: &a [*a]", "expands past"),
        (b"interactions: " + b"[" * 300, "nested"),
        (f"interactions:\n- key: {KEY}: x".encode(), "line 2"),
        (f"x-api-key: {KEY}\r\n\r\n".encode(), "neither"),
        (f'{{"Authorization": "{KEY}" oops}}'.encode(), "invalid JSON"),
        (har(har_entry()), "not saved"),
        (har(har_entry(SSE, method="GET")), "no call"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_unwrapped_gets_its_cause_and_shows_no_key(cli, data, cause):
    for options in ([], ["--api", "anthropic"]):
        result = cli("inspect", *options, given=data)
        assert result.status == 3 and cause in result.messages
        assert KEY not in result.text + result.messages


def test_the_limit_holds_after_expansion(cli, monkeypatch):
    for module in (wrappers, unwrap):
        monkeypatch.setattr(module, "MAX_INPUT_SIZE", 10_000)
    event = {"message": base64.b64encode(zipped(bytes(6000))).decode()}
    large = zipped(SSE + b"\n" * 10_000)
    for data in (large, har(har_entry(large)), {"logEvents": [event, event]}):
        result = cli("build", given=data)
        assert result.status == 3 and "expands past" in result.messages


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_damage_to_a_wrapper_never_crashes(cli, wrapper):
    noise = random.Random(wrapper)
    statuses = set()
    for _ in range(25):
        data = bytearray(WRAPPERS[wrapper](CONVERSE))
        data[noise.randrange(len(data))] = noise.choice(b'\0\n "-0:[{\xff')
        statuses.add(cli("build", given=bytes(data)).status)
    assert 3 in statuses and statuses <= {0, 2, 3, 4, 5}


@pytest.mark.parametrize("path", corpus.recordings("anthropic/*.sse"))
def test_recordings_saved_as_events_read_as_the_raw_stream(cli, path):
    raw = path.read_bytes()
    events = lines(ec.EventDecoder("anthropic").feed(raw + b"\n\n"))
    assert built(cli, events) == ec.read_message(raw, "anthropic")
