"""Short ways to write histories, and to judge the requests that they become."""

import json

import eventcodec as ec
from eventcodec.testing import check_request
from tests import gemini_wire, openai_wire

CLAUDE = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
BINDING = "us.anthropic.claude-opus-5-6"
LLAMA = "us.meta.llama3-3-70b-instruct-v1:0"
MISTRAL = "mistral.mistral-large-2407-v1:0"
NOVA = "us.amazon.nova-2-lite-v1:0"
GROK = "us.xai.grok-4-3"
OPAQUE = "arn:aws:bedrock:us-east-1:111122223333:application-inference-profile/a1b2c3"
GPT = "gpt-5"
GEMINI = "gemini-3-pro-preview"
ROUTED_CLAUDE = "anthropic/claude-sonnet-4.5"

PNG = ec.Media("image", "png", b"\x89PNG")
PNG_URL = "data:image/png;base64,iVBORw=="

_SCHEMA = {"type": "object"}
_TOOLS = {
    "converse": {
        "toolConfig": {
            "tools": [{"toolSpec": {"name": "lookup", "inputSchema": {"json": _SCHEMA}}}]
        }
    },
    "anthropic": {"tools": [{"name": "lookup", "input_schema": _SCHEMA}]},
    "responses": {"tools": [{"type": "function", "name": "lookup"}]},
    "chat": {"tools": [{"type": "function", "function": {"name": "lookup"}}]},
    "gemini": {"tools": [{"functionDeclarations": [{"name": "lookup"}]}]},
}

user = ec.Message.user
think = ec.Reasoning


def asst(*blocks, model=CLAUDE, api="converse", server=None, **fields):
    origin = ec.Origin(api, model, ec.vendor_of(model), server)
    return ec.Message("assistant", blocks, origin, **fields)


def from_responses(*items, model=GPT, server="openai", **options):
    body = openai_wire.responses(*items, **options)
    return ec.read_message(body, "responses", model, server=server)


def from_chat(*deltas, model=GPT, server=None, **options):
    body = openai_wire.chat(*deltas, model=model, **options)
    return ec.read_message(body, "chat", model, server=server)


def from_gemini(*parts, model=GEMINI, server="google", **options):
    return ec.read_message(gemini_wire.gemini(*parts, **options), "gemini", model, server=server)


def answers(reply, *content):
    """The user's turn after a reply."""
    return user(*[result(each.id, content or "ok") for each in reply.tool_calls] or ["more"])


def call(call_id, arguments="{}", name="lookup", **fields):
    return ec.ToolCall(call_id, name, arguments, **fields)


def result(call_id, content="ok", **fields):
    return ec.ToolResult(call_id, content, **fields)


def body_of(request, has_tools=True):
    fields = dict(_TOOLS[request.api]) if has_tools else {}
    if request.api == "anthropic":
        fields["max_tokens"] = 1024
    return json.loads(request.json(**fields))


def assert_valid(request, has_tools=True):
    body = body_of(request, has_tools and "tools" not in request.settings)
    rejection = check_request(body, request.api, request.model, server=request.server)
    assert rejection is None, rejection


def sent(history, api="converse", model=CLAUDE, **options):
    """The request for a history that has been through storage. The service's rules must hold."""
    request = ec.replay(ec.loads(ec.dumps(history, "msgpack"), "msgpack"), api, model, **options)
    assert_valid(request, options.get("has_tools", True))
    return request


def rules(request):
    return [(repair.rule, repair.position) for repair in request.repairs]


def sketch(request):
    """Each turn as a tuple of its role and its blocks in brief."""
    messages = ec.parse_messages(request.messages, request.api, None)
    return [(message.role, *map(_brief, message.content)) for message in messages]


def _brief(block):
    match block:
        case ec.Text(text):
            return text
        case ec.Reasoning(text, signature):
            return f"think({text},{signature})"
        case ec.RedactedReasoning(data):
            return data
        case ec.ToolCall(call_id):
            return f"call({call_id})"
        case ec.ToolResult(call_id, _, is_error):
            return f"error({call_id})" if is_error else f"result({call_id})"
        case ec.Media(kind, name=name):
            return f"{kind}({name or ''})"
    return block.data.get("type") or next(iter(block.data))


def signatures(request):
    messages = ec.parse_messages(request.messages, request.api, None)
    return [b.signature for m in messages for b in m.content if isinstance(b, ec.Reasoning)]
