import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import get_args, get_type_hints

import anthropic
import boto3
import botocore.exceptions
import httpx
import pytest

import eventcodec as ec
from eventcodec._apis.registry import APIS
from eventcodec.testing import check_request
from tests import wire
from tests.corpus import recordings
from tests.testing import test_server_rules as server_rules

BOUND = (
    "messages.1.content.0: Invalid `signature` in `thinking` block. "
    "The block is bound to a different conversation."
)
MESSAGES = {
    "outdated_botocore": [
        'Unknown parameter in messages[1].content[0]: "reasoningContent", must be one of: text',
        'Unknown parameter in system[1].cachePoint: "ttl", must be one of: type',
        'Missing required parameter in messages[0].content[0].document: "format"',
    ],
    "failed_tool_call": [
        "Tool choice is required, but model did not call a tool",
        "Failed to call a function. Please adjust your prompt.",
        "Tool call validation failed: attempted to call tool 'f' which was not in request.tools",
    ],
    "context_overflow": [
        "prompt is too long: 201000 tokens > 200000 maximum",
        "input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000",
        "Input is too long for requested model.",
        "too many total text bytes",
        "Input Tokens Exceeded",
        "This model's maximum context length is 8192 tokens",
        "exceed model maximum",
        "context_length_exceeded",
        "The input token count exceeds the maximum number of tokens allowed",
        "Your input exceeds the context window of this model",
        "Too many input tokens. Max input tokens: 8192",
        "Your request exceeded model token limit: 262144",
        "input and output tokens exceed your context limit",
        "prompt too long; exceeded max context length by 12 tokens",
        "The total length of all messages is too long.",
    ],
    "too_much_media": [
        "Too much media: 101 images",
        "too many images and documents",
        "pdf.source.base64.data: A maximum of 100 PDF pages may be provided.",
        "A maximum of 1,000 PDF pages may be provided.",
        "You can't include more than 5 documents in a request.",
    ],
    "invalid_media": [
        "At least one of the image dimensions exceed max allowed size: 8000 pixels",
        "image exceeds 10 MB maximum: 11814736 bytes > 10485760 bytes",
        "Could not process image",
        "The PDF specified is password protected.",
        "media_processing_failed",
        "file_expired",
    ],
    "unsupported_media": [
        "This model doesn't support the video content block that you provided.",
        "This model doesn't support the s3Uri field.",
        "URL sources are not supported",
        "messages[0]: unknown variant `video_url`, expected `text`",
    ],
    "empty_reasoning": ["each thinking block must contain thinking"],
    "missing_reasoning": [
        "thinking is enabled but reasoning_content is missing in message 2",
        "Function call is missing a thought_signature in functionCall parts.",
        "content block is missing a `thought_signature`",
    ],
    "invalid_tool_definition": [
        "Missing required parameter: 'tools[0].name'.",
        "Invalid schema for function 'f': In context=(), 'additionalProperties' is required",
    ],
    "invalid_item_id": [
        "Invalid 'input[1].id': 'toolu_1'. Expected an ID that begins with 'fc'.",
        "Item 'fc_1' of type 'function_call' was provided without its required 'reasoning' item",
        "Item with id 'rs_1' not found. Items are not persisted when `store` is set to false.",
    ],
    "invalid_tool_reference": ["Tool reference 'lookup' not found in available tools"],
    "invalid_tool_name": ["messages.1.content.0.tool_use.name: String should match pattern"],
    "mixed_citations": ["Citations must be either enabled or disabled on all `document` blocks"],
    "invalid_role": ["Please use a valid role: user, model."],
    "misplaced_block": ["`tool_use` blocks can only be in `assistant` messages"],
    "unsupported_caching": [
        "You invoked an unsupported model or your request did not allow prompt caching.",
        "#/messages/2/content/1: extraneous key [cachePoint] is not permitted",
        "Extended TTL prompt caching is only supported for Anthropic models",
    ],
    "invalid_resumption": ["resumption_token_unusable"],
    "missing_state": ["previous_response_not_found"],
    "invalid_document_name": ["The document file name can only contain alphanumeric characters"],
    "document_without_text": ["A text block must be included when using documents."],
    "request_too_large": ["request_too_large"],
    "bound_signature": [BOUND],
    "invalid_signature": [
        "Invalid `signature` in `thinking` block",
        "Invalid `data` in `redacted_thinking` block",
        "Invalid 'data' in 'redacted_thinking' block",
    ],
    "modified_reasoning": ["blocks in the latest assistant message cannot be modified"],
    "unsigned_reasoning": [
        "messages.1.content.0.thinking.signature: Field required",
        "Image part is missing a thought_signature",
        "Tool call part is missing thought_signature",
    ],
    "trailing_reasoning": ["The final block in an assistant message cannot be `thinking`."],
    "foreign_reasoning": ["encrypted reasoning was created for a different account or model"],
    "unsupported_reasoning": [
        "This model doesn't support the reasoningContent.reasoningText.signature field",
        "This model doesn’t support the reasoningContent.reasoningText.text field",
        "User messages cannot contain reasoning content",
    ],
    "missing_tool_result": [
        "Expected toolResult blocks at messages.2.content",
        "`tool_use` ids were found without `tool_result` blocks immediately after",
        "`web_search` tool use with id `a` was found without a corresponding result block",
    ],
    "orphan_tool_result": [
        "exceeds the number of toolUse blocks of previous turn",
        "unexpected `tool_use_id` found in `tool_result` blocks",
    ],
    "mixed_tool_results": [
        "Conversation blocks and tool result blocks cannot be provided in the same turn"
    ],
    "tools_not_defined": ["The toolConfig field must be defined when using toolUse"],
    "invalid_tool_input": [
        "messages.1.content.0.toolUse.input is invalid. Provide a json object for the field",
        "tool_use.input: Input should be an object",
        "tool_use.input: Input should be a valid dictionary",
    ],
    "invalid_tool_id": ["tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'"],
    "duplicate_tool_id": ["tool_use ids must be unique", "`tool_use` ids must be unique"],
    "invalid_json_result": ["content.0.json is invalid. Provide a json object for the field"],
    "empty_error_result": ["content cannot be empty if `is_error` is true"],
    "unsupported_result_status": ["This model doesn't support the status field"],
    "stale_citation": [
        "messages.1.content.0.citations.0: Could not find search result for citation index."
    ],
    "unsupported_result_content": ["extraneous key [toolResult] is not permitted"],
    "first_message_not_user": ["A conversation must start with a user message"],
    "roles_not_alternating": ["must alternate between user and assistant roles"],
    "prefill_unsupported": ["This model does not support assistant message prefill"],
    "system_role_unsupported": ["role 'system' is not supported on this model"],
    "blank_text": [
        "messages.1.content.0 is blank. Add text to the text field",
        "text content blocks must be non-empty",
        "text content blocks must contain non-whitespace text",
    ],
    "empty_message": ["messages.1 is empty. Add a ContentBlock object"],
    "misplaced_cache_point": [
        "There is nothing available to cache",
        "Cache point cannot be inserted after reasoning block",
    ],
    "misplaced_compaction": ["compaction_block_misplaced"],
    "modified_compaction": ["compaction_signature_invalid"],
    "duplicate_document_name": ["Messages can't contain duplicate document names"],
    "lone_surrogate": ["The request body is not valid JSON: no low surrogate in string"],
    "missing_field": ["Member must not be null"],
    "unknown_field": ["text.parsed_output: Extra inputs are not permitted"],
}


def anthropic_body(message, **fields):
    error = {"type": "invalid_request_error", "message": message, **fields}
    return {"type": "error", "error": error}


@pytest.fixture
def rejecting():
    """Gives the address of a loopback server that answers one request with this 400."""
    started = []

    def start(body):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                self.rfile.read(int(self.headers["content-length"]))
                self.send_response(400)
                self.send_header("x-amzn-errortype", "ValidationException")
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

        server = HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.handle_request, daemon=True).start()
        started.append(server)
        return f"http://127.0.0.1:{server.server_port}"

    yield start
    for server in started:
        server.server_close()


@pytest.mark.parametrize(("kind", "text"), [(k, t) for k in MESSAGES for t in MESSAGES[k]])
def test_each_rejection_in_each_form(kind, text):
    bedrock = {"message": f"The model returned the following errors: {text}"}
    body = anthropic_body(text)
    for form in (
        text,
        text.upper(),
        text.replace(" ", "\n  "),
        bedrock,
        {"validationException": bedrock},
        {"message": json.dumps(body)},
        {"error": {"message": "Provider returned error", "metadata": {"raw": json.dumps(body)}}},
        body,
        [body],
        json.dumps(body).replace("'", "\\u0027").encode("utf-8-sig"),
        f"Error code: 400 - {anthropic_body(text + chr(34))}",
        ec.ServiceError("ValidationException", "x" * 600 + text),
    ):
        assert ec.diagnose(form).kind == kind


@pytest.mark.parametrize(
    ("kind", "remedy"),
    [
        ("bound_signature", "ResetReasoning()"),
        ("invalid_signature", "ResetReasoning()"),
        ("context_overflow", "plan_compaction"),
        ("tools_not_defined", "has_tools=False"),
        ("unsupported_reasoning", "vendor="),
        ("unsupported_result_status", "facts="),
        ("missing_tool_result", "replay()"),
    ],
)
def test_advice_names_the_remedy(kind, remedy):
    assert remedy in ec.diagnose(MESSAGES[kind][0]).advice


def test_the_manual_and_the_type_list_every_kind_with_its_action():
    manual = (Path(__file__).parents[2] / "docs" / "diagnose.md").read_text()
    listed = dict(re.findall(r"^\| `(\w+)` \|[^|]+\| (?:`(\w+)` )?\|", manual, re.MULTILINE))
    assert listed == {kind: ec.diagnose(MESSAGES[kind][0]).action or "" for kind in MESSAGES}
    assert set(get_args(get_type_hints(ec.Diagnosis)["kind"])) == set(MESSAGES)


def test_no_wording_is_hidden_by_that_of_another_kind():
    for api in APIS.values():
        for kind, wordings in (api.wordings or {}).items():
            assert {ec.diagnose(wording).kind for wording in wordings} == {kind}


# By the first part that a recording's name holds.
RECORDED = {
    "context-length": "context_overflow",
    "content-kind": "unsupported_media",
    "nova-2-lite-tool-pairing": "unsupported_result_content",  # Its results hold S3 media.
    "claude-haiku-4-5-tool-pairing": "orphan_tool_result",
    "tool-pairing": "missing_tool_result",
    "reasoning-item": "trailing_reasoning",
    "missing-state": "missing_state",
    "o1-mini-role": "system_role_unsupported",
    "role": "invalid_role",
    "tool-use-failed": "failed_tool_call",
}


@pytest.mark.parametrize("path", recordings("rejections/**/*.json"))
def test_recorded_rejections(path):
    expected = next(kind for part, kind in RECORDED.items() if part in path.name)
    assert ec.diagnose(json.loads(path.read_bytes())["body"]).kind == expected


def bodies_that_the_fake_rejects():
    for server, items, fields, rejection in server_rules.RESPONSES:
        yield "responses", "gpt-5", server, {"input": items, **fields}, rejection
    for model, server, messages, rejection in server_rules.CHAT:
        body = {"messages": messages, "tools": [server_rules.FUNCTION]}
        yield "chat", model, server, body, rejection
    for version, server, contents, rejection in server_rules.GEMINI:
        yield "gemini", f"gemini-{version}", server, {"contents": contents}, rejection


@pytest.mark.parametrize(
    ("api", "model", "server", "body"),
    [pytest.param(*case, id=why) for *case, why in bodies_that_the_fake_rejects() if why],
)
def test_what_a_server_rejects_is_diagnosed(api, model, server, body):
    rejection = check_request(body, api, model, server=server)
    assert ec.diagnose(rejection) is not None, rejection


def test_a_botocore_exception(rejecting):
    client = boto3.client("bedrock-runtime", endpoint_url=rejecting({"message": BOUND}))
    with pytest.raises(botocore.exceptions.ClientError) as caught:
        client.converse(modelId=wire.CLAUDE, messages=[])
    assert ec.diagnose(caught.value).kind == "bound_signature"
    wrapper = RuntimeError("the model call failed")
    wrapper.__cause__ = caught.value
    assert ec.diagnose(wrapper).kind == "bound_signature"


def test_a_botocore_that_does_not_know_reasoning_is_told_to_upgrade():
    client = boto3.client("bedrock-runtime", endpoint_url="http://127.0.0.1:9")
    request = client.meta.service_model.operation_model("Converse").input_shape
    del request.members["messages"].member.members["content"].member.members["reasoningContent"]
    history = [ec.Message.user("a"), ec.Message.assistant(ec.Reasoning("hm", "c2ln"), "b")]
    messages = ec.replay([*history, ec.Message.user("c")], "converse", wire.CLAUDE).messages
    with pytest.raises(botocore.exceptions.ParamValidationError) as caught:
        client.converse(modelId=wire.CLAUDE, messages=messages)
    assert "upgrade botocore" in ec.diagnose(caught.value).advice
    with pytest.raises(botocore.exceptions.ParamValidationError) as caught:
        client.converse(modelId=wire.CLAUDE, mesages=[])
    assert ec.diagnose(caught.value) is None


@pytest.mark.parametrize(
    ("details", "kind"),
    [
        (None, "bound_signature"),
        ({"error_code": "a_future_code"}, "bound_signature"),
        ({"error_code": "compaction_content_mismatch"}, "modified_compaction"),
    ],
)
def test_an_anthropic_exception_and_its_error_code(rejecting, details, kind):
    url = rejecting(anthropic_body(BOUND, details=details))
    with anthropic.Anthropic(base_url=url) as client, pytest.raises(anthropic.APIError) as caught:
        client.messages.create(model="claude", max_tokens=1, messages=[])
    assert ec.diagnose(caught.value).kind == kind


def test_an_httpx_exception_whose_body_is_read_or_not(rejecting):
    with httpx.stream("POST", rejecting(anthropic_body(BOUND)), content=b"{}") as response:
        with pytest.raises(httpx.HTTPStatusError) as caught:
            response.raise_for_status()
        assert ec.diagnose(caught.value) is None
        response.read()
    assert ec.diagnose(caught.value).kind == "bound_signature"


def test_errors_inside_a_stream():
    coded = anthropic_body("new wording", details={"error_code": "compaction_block_ambiguous"})
    refused = {"error": {"code": "tool_use_failed", "message": "new wording"}}
    for api, body, kind in (
        ("chat", f"event: error\ndata: {json.dumps(refused)}\n\n".encode(), "failed_tool_call"),
        ("converse", wire.exception("validationException", BOUND), "bound_signature"),
        ("anthropic", wire.sse(coded), "misplaced_compaction"),
    ):
        with pytest.raises(ec.ServiceError) as caught:
            ec.read_message(body, api, model=None)
        assert ec.diagnose(caught.value).kind == kind


def test_other_errors_have_no_diagnosis():
    loop = {}
    loop["error"] = loop
    for error in (
        "",
        b"\xff<html>Bad Gateway",
        "[" * 100_000,
        TimeoutError(),
        ec.ServiceError("throttlingException", "Too many tokens, please wait"),
        "This request would exceed the rate limit of 30,000 input tokens per minute",
        "This model doesn't support the temperature field.",
        {"message": "Access denied", "request": {"message": "why is my prompt is too long?"}},
        {"error": {"code": 400, "message": None}},
        loop,
    ):
        assert ec.diagnose(error) is None


def test_a_value_that_is_no_error_is_refused():
    with pytest.raises(ec.ArgumentError, match="not 400"):
        ec.diagnose(400)


def test_the_advice_for_a_bound_signature_takes_it_out_of_the_request():
    model = "us.anthropic.claude-opus-5-5"
    body = wire.converse(wire.thinking(0, "x", "stale"), wire.text(1, "Hi"))
    reply = ec.read_message(body, "converse", model=model)
    history = [ec.Message.user("a"), reply, ec.Message.user("b")]
    assert b"stale" in ec.replay(history, "converse", model=model).json()
    assert "ResetReasoning()" in ec.diagnose(BOUND).advice
    history.append(ec.ResetReasoning())
    assert b"stale" not in ec.replay(history, "converse", model=model).json()
