"""What a gateway lets a client's request reach, and what it tells the client of a refusal."""

import json
from collections import OrderedDict

import httpx
import pytest

import eventcodec as ec
from tests.encoding.support import KEY, each_api

HI = {"role": "user", "content": "Hi"}
NOVA, CLAUDE = "us.amazon.nova-pro-v1:0", "claude-sonnet-4-5"
MODELS = {"responses": "gpt-5", "anthropic": CLAUDE, "converse": NOVA, "gemini": "gemini-3-pro"}
MODELS["chat"] = "gpt-5"
STORE = {"type": "file_search", "vector_store_ids": ["private"]}
SEARCH = {"call_id": "c", "execution": "client"}
DOCUMENT = {"type": "document", "source": {"type": "file", "file_id": "private"}}
S3_IMAGE = {"image": {"format": "png", "source": {"s3Location": {"uri": "s3://b/private"}}}}


def user(*content):
    return {"role": "user", "content": content}


def image_at(url):
    return {"messages": [user({"type": "image_url", "image_url": {"url": url}})]}


def searched(*tools):
    call = {"type": "tool_search_call", "arguments": {}, **SEARCH}
    found = {"type": "tool_search_output", "tools": tools, **SEARCH}
    return {"input": [HI, call, found], "tools": [{"type": "function", "name": "f"}]}


def parsed(body, api, model=None, **options):
    return ec.parse_request(json.dumps(body).encode(), api, model, **options)


REFERENCES = {
    "a stored item": ("responses", "responses", {"input": [HI, {"id": "private"}, HI]}),
    "a hosted tool": ("responses", "responses", {"input": [HI], "tools": [STORE]}),
    "one that a search found": ("responses", "responses", searched(STORE)),
    "one in a namespace": (
        "responses",
        "responses",
        searched({"type": "namespace", "tools": [STORE]}),
    ),
    "a file id beside a text": (
        "responses",
        "responses",
        {"input": [user({"type": "input_text", "text": "Hi", "file_id": "private"})]},
    ),
    "an address beside a text": (
        "chat",
        "chat",
        {"messages": [user({"type": "text", "text": "Hi", "image_url": {"url": "s3://private"}})]},
    ),
    "a file beside a text": (
        "gemini",
        "gemini",
        {"contents": [{"text": "Hi", "file_data": {"file_uri": "gs://b/private"}}]},
    ),
    "a file": ("anthropic", "anthropic", {"messages": [user(DOCUMENT)]}),
    "a file in a result": (
        "anthropic",
        "anthropic",
        {"messages": [user({"type": "tool_result", "tool_use_id": "a", "content": [DOCUMENT]})]},
    ),
    "a file across APIs": ("anthropic", "responses", {"messages": [user(DOCUMENT)]}),
    "a bucket": ("converse", "converse", {"messages": [user(S3_IMAGE)]}),
    "a bucket across APIs": ("chat", "converse", image_at("s3://b/private.png")),
}


@pytest.mark.parametrize("name", REFERENCES)
def test_a_reference_goes_upstream_only_if_trusted(name):
    api, target, body = REFERENCES[name]
    with pytest.raises(ec.ProtocolError, match=r"is refused.*trust"):
        parsed(body, api, MODELS[target], seal_key=KEY)
    asked = parsed(body, api, MODELS[target], trust=True)
    request = ec.replay(asked.history, target, MODELS[target], max_tokens=9, **asked.options)
    assert b"private" in request.json()


def test_the_system_prompt_is_checked_too():
    with pytest.raises(ec.ProtocolError, match="is refused"):
        parsed({"system": [DOCUMENT], "messages": [HI]}, "anthropic")


def test_what_reaches_nothing_needs_no_trust():
    point = {"cachePoint": {"type": "default"}}
    cached = {"type": "text", "text": "Hi", "cache_control": {"type": "ephemeral"}}
    for api, body in [
        ("converse", {"messages": [user({"text": "Hi"}, point)], "toolConfig": {"tools": [point]}}),
        ("anthropic", {"messages": [user(cached)]}),
        ("chat", image_at("data:image/png;base64,iVBORw0KGgo=")),
        ("chat", image_at("data:text/plain,Hi")),
        (
            "responses",
            searched({"type": "namespace", "tools": [{"type": "function", "name": "g"}]}),
        ),
    ]:
        assert parsed(body, api) == parsed(body, api, trust=True)


def test_a_function_judges_each_reference():
    def is_public(block):
        return block.reference.startswith("https://example.com/")

    url = "https://example.com/a.png"
    assert parsed(image_at(url), "chat", trust=is_public).history[0].content[0].reference == url
    with pytest.raises(ec.ProtocolError, match="s3://b/a"):
        parsed(image_at("s3://b/a"), "chat", trust=is_public)
    with pytest.raises(ec.ArgumentError, match="trust must be"):
        parsed(image_at(url), "chat", trust="no")


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
def test_an_async_function_allows_nothing():
    async def is_public(block):
        return False

    with pytest.raises(ec.ArgumentError, match="async function"):
        parsed(image_at("s3://b/private"), "chat", trust=is_public)


def test_an_allowed_address_brings_no_second_one_with_it():
    url = "https://example.com/a.png"
    image = {"type": "image_url", "image_url": {"url": url}, "file_id": "private"}
    with pytest.raises(ec.ProtocolError, match="a second file"):
        parsed({"messages": [user(image)]}, "chat", trust=lambda block: block.reference == url)
    named = {"contents": [{"fileData": {"fileUri": url, "displayName": "A"}}]}
    assert parsed(named, "gemini", trust=lambda block: block.reference == url).history


@each_api
@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"messages": [{"role": "robot\\n\\ud83d"}]}', r"messages\[0\].*robot"),
        (b'{"messages": [], "max_tokens": -1}', "max_tokens must be"),
        (b"{\xff", "UTF-8"),
        (b"[" * 5000, "max_depth"),
    ],
    ids=["role", "setting", "bytes", "depth"],
)
def test_a_client_is_told_its_own_mistake(api, body, cause):
    with pytest.raises(ec.StreamError) as refusal:
        ec.parse_request(body, "chat", "arn:aws:private", seal_key=KEY)
    code, headers, content = ec.write_error(refusal.value, api)
    with pytest.raises(ec.ServiceError, match=cause) as seen:
        ec.read_message(httpx.Response(code, headers=headers, content=content), api, None)
    assert code in ((400, 413) if type(refusal.value) is ec.LimitError else (400,))
    assert not seen.value.retryable and b"private" not in content


def test_a_client_is_not_told_what_is_wrong_with_the_gateways_own_history():
    with pytest.raises(ec.ProtocolError, match="private") as refusal:
        ec.parse_messages([{"role": "private"}], "chat")
    assert b"private" not in ec.write_error(refusal.value, "chat")[2]


def test_an_errors_body_may_be_any_kind_of_dict():
    error = Exception()
    error.status_code, error.body = 429, OrderedDict(message="Slow down")
    assert ec.write_error(error, "chat")[0] == 429


def test_a_gateways_bad_key_is_not_blamed_on_its_client():
    with pytest.raises(ec.ArgumentError) as refusal:
        ec.parse_request({"messages": []}, "chat", seal_key="short")
    status, _, content = ec.write_error(refusal.value, "chat")
    assert status == 424 and b"seal_key" not in content


def test_a_client_is_told_that_its_tools_would_share_a_name():
    tools = [{"type": "function", "function": {"name": name}} for name in ("a.twin", "a_twin")]
    asked = ec.parse_request(
        {"messages": [{"role": "user", "content": "Hi"}], "tools": tools}, "chat"
    )
    with pytest.raises(ec.ArgumentError) as refusal:
        ec.replay(asked.history, "responses", "gpt-5", **asked.options)
    status, _, content = ec.write_error(refusal.value, "chat")
    assert status == 400 and b"twin" in content
