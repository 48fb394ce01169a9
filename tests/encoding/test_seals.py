"""Opaque state through a client of another API, and seals that a client has tampered with."""

import base64
import hmac
import json

import pytest

import eventcodec as ec
from eventcodec._models import vendor_of
from tests import wire
from tests.encoding.judges import JUDGES
from tests.encoding.support import (
    CLAUDES_APIS,
    FOREIGN,
    KEY,
    each_api,
    each_of_claudes_apis,
    encoded,
    reply,
    returned,
)

ITEM = {"elsewhere": {"id": "item_1"}}
THOUGHT = ec.Reasoning("hm", "c2ln")
STATEFUL = (
    ec.Reasoning("hm \ud83d", "+/+/", ITEM),
    ec.RedactedReasoning(b"\xff\x00"),
    ec.Text("Hello, ", extra=ITEM),
    ec.ToolCall("s", "search", '{"q": 1}', False, True, ITEM),
    ec.Native("elsewhere", {"type": "result", "big": 2**70}),
    ec.Text("world", (ec.Citation("web", source="https://example.com"),), signature="dGV4dA=="),
    ec.Media("audio", "wav", b"RIFF", signature="bWVkaWE="),
    ec.ToolCall("a", "f", '{"x":1}', extra=ITEM, signature="Y2FsbA=="),
    ec.Text("", signature="ZW5k"),
)


def sent_back(*content, key=KEY):
    """The blocks that an Anthropic client holds after a foreign reply."""
    body = ec.write_response(reply(*content, origin=FOREIGN), "anthropic", seal_key=key)
    return json.loads(body)["content"]


def parsed(blocks, role="assistant", key=KEY, **options):
    body = json.dumps({"messages": [{"role": role, "content": blocks}]}).encode()
    return ec.parse_request(body, "anthropic", seal_key=key, **options).history[0]


def thinking(signature):
    return {"type": "thinking", "thinking": "", "signature": signature}


def rewritten(block, old, new, key=None):
    """A seal with other content. It keeps its MAC, or is signed again with `key`."""
    signed = base64.b64decode(block["signature"][8:-8])
    assert old in signed
    data = signed[32:].replace(old, new)
    mac = signed[:32] if key is None else hmac.digest(key, b"ecSeal01" + data, "sha256")
    return thinking(f"ecSeal01{base64.b64encode(mac + data).decode()}ecSeal01")


@each_api
def test_all_state_and_its_issuer_are_restored(api):
    message = reply(*STATEFUL, origin=FOREIGN, stop="tool_use")
    encoder, body = encoded(message, api)
    again = returned(body, api)
    assert (again.content, again.origin) == (STATEFUL, FOREIGN)
    losses = [(loss.kind, loss.position) for loss in encoder.losses]
    sound = [] if api == "gemini" else [("block", 6)]
    assert losses == [("block", 3), ("block", 4), ("citation", 5), *sound]


@pytest.mark.parametrize("api", [*CLAUDES_APIS, "responses"])
def test_signed_reasoning_alone_needs_no_further_block(api):
    message = reply(ec.Reasoning("hm", "c2ln"), "Hi", origin=FOREIGN)
    _, body = encoded(message, api)
    thought, _ = ec.read_message(body, api, None).content
    assert thought.text == "hm" and thought.signature != "c2ln"
    assert returned(body, api).content == message.content


@each_api
def test_the_issuer_is_restored_where_only_the_final_message_names_it(api):
    message = reply(ec.Reasoning("hm", "c2ln"), "Hi", origin=FOREIGN)
    for model in ("claude-sonnet-4-5", "gpt-5", None):
        encoder = ec.StreamEncoder(api, model, seal_key=KEY)
        body = encoder.encode(ec.BlockEnd(0, message.content[0])) + encoder.finish(message)
        again = returned(body, api, model)
        assert (again.content, again.origin) == (message.content, FOREIGN)


@each_of_claudes_apis
def test_claudes_reasoning_is_unchanged(api):
    message = reply(ec.Reasoning("hm", "c2ln"), ec.RedactedReasoning(b"abc"), "Hi")
    assert ec.read_message(encoded(message, api)[1], api, None).content == message.content


def test_restored_state_is_withheld_from_another_vendor():
    history = [ec.Message.user("Hi"), parsed(sent_back(ec.Reasoning("hm", "c2ln"), "Hello"))]
    request = ec.replay([*history, ec.Message.user("More")], "anthropic", "claude-sonnet-4-5")
    assert request.messages[1]["content"] == [{"type": "text", "text": "Hello"}]


def test_a_seal_survives_a_client_that_recodes_it_and_joins_and_reorders_blocks():
    blocks = sent_back(*STATEFUL)
    seals = [base64.b64decode(b["signature"], validate=True) for b in blocks if "signature" in b]
    recoded = [thinking(base64.urlsafe_b64encode(seal).decode()) for seal in seals]
    display = {"type": "thinking", "thinking": "hm"}
    text = {"type": "text", "text": "Hello, world"}
    calls = [block for block in blocks if block["type"] == "tool_use"]
    assert parsed([display, *recoded, text, *calls]).content == STATEFUL


def test_what_the_client_changed_stays_as_it_has_it():
    text, _, seal = sent_back(ec.Text("Hi", signature="c2ln"), STATEFUL[7])
    other = {"type": "tool_use", "id": "z", "name": "f", "input": {}}
    message = parsed([text | {"text": "Ho"}, other, seal])
    assert message.content == (ec.Text("Ho"), ec.ToolCall("z", "f"))


@pytest.mark.parametrize(
    "damage",
    [
        lambda seal: seal[:-12],
        lambda seal: seal[4:],
        lambda seal: seal[:8],
        lambda seal: seal[:30] + seal[30:34].swapcase() + seal[34:],
        lambda seal: seal[:30] + "é" + seal[31:],
    ],
    ids=["end cut", "start cut", "only the mark", "changed", "not base64"],
)
def test_a_damaged_seal_is_an_error(damage):
    (block,) = sent_back(ec.Reasoning("hm", "c2ln"))
    with pytest.raises(
        ec.ProtocolError, match=r"^message \d of the history: a sealed signature is damaged"
    ):
        parsed([thinking(damage(block["signature"]))])


def test_only_the_key_can_put_a_reference_in_a_seal():
    search = ec.Native("responses", {"type": "web_search_call", "id": "ws_1"})
    (seal,) = sent_back(search)
    change = (seal, b"web_search_call", b"item_reference")
    for key in (None, b"", b"a guess at the gateway's key"):
        with pytest.raises(ec.ProtocolError, match="another seal_key"):
            parsed([rewritten(*change, key)])
    assert parsed([seal]).content == (search,)
    assert parsed([rewritten(*change, KEY.encode())]).content[0].data["type"] == "item_reference"


@pytest.mark.parametrize(("writers", "readers"), [(None, None), (None, KEY), (KEY, None)])
def test_a_missing_key_is_named_and_loses_no_reasoning_in_silence(writers, readers):
    with pytest.raises(ec.ProtocolError, match=r"gateway.* seal_key"):
        parsed(sent_back(THOUGHT, key=writers), key=readers)


def test_the_first_key_signs_and_any_opens():
    new = b"the key that replaces it"
    assert parsed(sent_back(THOUGHT), key=[new, KEY]).content == (THOUGHT,)
    blocks = sent_back(THOUGHT, key=[new, KEY])
    assert parsed(blocks, key=new).content == (THOUGHT,)
    with pytest.raises(ec.ProtocolError, match="another seal_key"):
        parsed(blocks)


@pytest.mark.parametrize("key", ["", "hunter2", [], [KEY, "hunter2"], 7, [None]])
def test_a_weak_key_is_refused_and_not_quoted(key):
    for use in (
        lambda: ec.transcode(b"", "chat", "chat", seal_key=key),
        lambda: parsed([], key=key),
    ):
        with pytest.raises(ec.ArgumentError, match="16 bytes") as caught:
            use()
        assert "hunter2" not in str(caught.value)


def test_sealing_all_needs_a_key():
    with pytest.raises(ec.ArgumentError, match="needs a seal_key"):
        ec.StreamEncoder("chat", None, seal_all=True)


def test_a_client_with_no_key_keeps_its_seals_and_sends_them_back():
    blocks = sent_back(*STATEFUL)
    (own,) = ec.parse_messages([{"role": "assistant", "content": blocks}], "anthropic")
    assert own == parsed(blocks, key=None, trust=True)
    assert parsed(ec.write_messages([own], "anthropic")[0]["content"]).content == STATEFUL


def test_a_seal_is_refused_outside_an_assistants_message():
    with pytest.raises(ec.ProtocolError, match="user message cannot hold"):
        parsed(sent_back(ec.Reasoning("hm", "c2ln")), role="user")


def test_a_seal_is_held_to_the_limits():
    deep = json.loads("[" * 50 + "]" * 50)
    with pytest.raises(ec.LimitError, match="max_depth"):
        parsed(sent_back(ec.Native("elsewhere", {"deep": deep})), limits=ec.Limits(max_depth=20))


def test_a_seal_with_malformed_fields_is_damaged():
    _, seal = sent_back(ec.Text("Hi", extra=ITEM))
    with pytest.raises(ec.ProtocolError, match="damaged; send"):
        parsed([rewritten(seal, b'{"elsewhere":{"id":"item_1"}}', b"[]", KEY.encode())])


def test_a_response_that_only_a_gateway_named_cannot_be_continued():
    given = ec.parse_response(
        ec.write_response(ec.Message.assistant("Hi"), "responses"), "responses"
    )
    body = {"input": "More", "previous_response_id": given.extra["responses"]["id"]}
    with pytest.raises(ec.ProtocolError, match="send the whole input"):
        ec.parse_request(body, "responses", None)


OWN_STATE = {
    "converse": (wire.CLAUDE, [ec.Reasoning("hm", "c2ln"), ec.Text("Hi")]),
    "anthropic": ("claude-opus-5", [ec.Reasoning("hm", "c2ln"), ec.RedactedReasoning(b"c2ln")]),
    "invoke": (wire.CLAUDE, [ec.Reasoning("hm", "c2ln"), ec.Text("Hi")]),
    "responses": ("gpt-5", [ec.Reasoning("hm", "c2ln", {"responses": {"id": "rs_c2ln"}})]),
    "chat": ("gemini-3-pro", [ec.Reasoning("hm"), ec.ToolCall("a", "f", "{}", signature="c2ln")]),
    "gemini": ("gemini-3-pro", [ec.Text("Hi", signature="c2ln")]),
}


@pytest.mark.parametrize(
    ("api", "model", "content"),
    [
        *[(api, *state) for api, state in OWN_STATE.items()],
        ("responses", "gpt-5", [ec.Text("Hi", extra={"responses": {"id": "msg_c2ln"}})]),
    ],
)
def test_a_clients_own_state_names_its_issuer_when_it_switches_model(api, model, content):
    origin = ec.Origin(api, model, vendor_of(model))
    stop = ec.parse_response(ec.write_response(ec.Message.assistant("Hi"), api), api, None)
    message = reply(*content, origin=origin, stop=stop.stop_reason)
    streamed = ec.StreamEncoder(api, model, seal_key=KEY, seal_all=True).finish(message)
    whole = ec.write_response(message, api, seal_key=KEY, seal_all=True)
    for reading in (JUDGES[api].stream(streamed), JUDGES[api].response(whole)):
        (again,) = ec.parse_messages(reading.turn, api, "grok-4", seal_key=KEY)
        assert (again.content, again.origin) == (message.content, origin)
        history = [ec.Message.user("Hi"), again, ec.Message.user("More")]
        body = ec.replay(history, "responses", "grok-4", server="xai").json()
        assert b"c2ln" not in body and b"ecSeal" not in body


def test_transcode_seals_all_only_if_asked():
    _, source = encoded(reply(ec.Reasoning("hm", "c2ln")), "converse")
    for seal_all in (False, True):
        out = ec.transcode(
            source, "converse", "anthropic", wire.CLAUDE, seal_key=KEY, seal_all=seal_all
        )
        assert (b"ecSeal" in b"".join(out)) == seal_all


def test_the_seals_of_two_servers_cannot_share_a_message():
    blocks = []
    for server in ("openai", "azure"):
        message = reply(THOUGHT, origin=ec.Origin("responses", server=server), stop="completed")
        blocks += json.loads(ec.write_response(message, "anthropic", seal_key=KEY))["content"]
    with pytest.raises(ec.ProtocolError, match="several issuers"):
        parsed(blocks)
