"""Opaque state through a client of another API, and seals that a client has tampered with."""

import base64
import json
import zlib

import pytest

import eventcodec as ec
from tests.encoding.support import (
    CLAUDES_APIS,
    FOREIGN,
    each_api,
    each_of_claudes_apis,
    encoded,
    reply,
    returned,
)

ITEM = {"elsewhere": {"id": "item_1"}}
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


def sent_back(*content):
    """The blocks that an Anthropic client holds after a foreign reply."""
    return json.loads(ec.write_response(reply(*content, origin=FOREIGN), "anthropic"))["content"]


def parsed(blocks, role="assistant", **options):
    return ec.parse_messages([{"role": role, "content": blocks}], "anthropic", **options)[0]


def thinking(signature):
    return {"type": "thinking", "thinking": "", "signature": signature}


def forged(**members):
    data = json.dumps({"origin": {}, **members}).encode()
    text = base64.b64encode(zlib.crc32(data).to_bytes(4) + data).decode()
    return thinking(f"ecSeal01{text}ecSeal01")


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
        encoder = ec.StreamEncoder(api, model)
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


@pytest.mark.parametrize(
    "block",
    [
        {"type": "text", "text": "unseen"},
        {"type": "tool_call", "id": "a", "name": "f"},
        {"type": "tool_result", "call_id": "a"},
        {"type": "media", "kind": "image", "reference": "s3://bucket/key"},
        {"type": "native", "api": "elsewhere", "data": {"role": "system"}},
        {"type": "native", "api": "converse", "data": {"cachePoint": {"type": "default"}}},
        {"type": "native", "api": "anthropic", "data": {"type": "tool_addition"}},
        {"type": "native", "api": "anthropic", "data": {"type": "tool_result", "tool_use_id": "a"}},
    ],
    ids=json.dumps,
)
def test_a_seal_adds_nothing_but_an_assistants_own_blocks(block):
    with pytest.raises(ec.ProtocolError, match="not an assistant's own"):
        parsed([forged(layout=[{"type": "held", "block": block}])])


def test_a_seal_is_refused_outside_an_assistants_message():
    with pytest.raises(ec.ProtocolError, match="user message cannot hold"):
        parsed(sent_back(ec.Reasoning("hm", "c2ln")), role="user")


def test_a_seal_is_held_to_the_limits():
    deep = json.loads("[" * 200 + "]" * 200)
    native = {"type": "native", "api": "elsewhere", "data": {"deep": deep}}
    with pytest.raises(ec.LimitError, match="max_depth"):
        parsed([forged(layout=[{"type": "held", "block": native}])])
    with pytest.raises(ec.LimitError, match="max_message_size"):
        parsed(sent_back(ec.Reasoning("hm" * 999, "c2ln")), limits=ec.Limits(max_message_size=999))
    with pytest.raises(ec.LimitError, match="max_blocks"):
        parsed(sent_back(*STATEFUL), limits=ec.Limits(max_blocks=5))


def test_a_response_that_only_a_gateway_named_cannot_be_continued():
    given = ec.parse_response(
        ec.write_response(ec.Message.assistant("Hi"), "responses"), "responses"
    )
    body = {"input": "More", "previous_response_id": given.extra["responses"]["id"]}
    with pytest.raises(ec.ProtocolError, match="send the whole input"):
        ec.parse_request(body, "responses", None)
