"""Replies on Responses, Chat and Gemini, as their own and compatible servers spell them."""

from tests import gemini_wire as google
from tests import openai_wire as openai

FORGERY = '\n\nevent: error\ndata: {"error": {}}\r\n\r\ndata: [DONE]\n\n'
"""Text that would end a stream, were it ever written as it is."""

_BUSY = {"error": {"code": "server_error", "message": "Busy", "status": "UNAVAILABLE"}}
_PAGE = {"url": "https://example.com/a", "title": "Page", "start_index": 0, "end_index": 2}
_PNG = "data:image/png;base64,AP8="
_GOOGLE = {"google": {"thought_signature": "c2ln"}}
DONE = {"data": "[DONE]"}


def _detail(kind, **members):
    return {"reasoning_details": [{"type": f"reasoning.{kind}", "index": 0, **members}]}


_CHAT_DELTAS = [
    [{"content": "Hi \ud83d"}, {"content": "\ude00"}, {"content": FORGERY}],
    [{"reasoning_content": "Hm"}, {"reasoning": "m"}, {"content": "Hi"}, {"refusal": "No"}],
    [openai.call_piece(0, "a", "lookup", '{"q"'), openai.call_piece(0, arguments=":1}")],
    [openai.call_piece(None, None, "look", {"q": 1}), openai.call_piece(-1, "b", "up", "null")],
    [openai.call_piece(0, "a", "lookup", "{}", extra_content=_GOOGLE), {"extra_content": _GOOGLE}],
    [{"tool_calls": [{"index": 0, "id": "a", "custom": {"name": "run", "input": 'say "a"'}}]}],
    [{"function_call": {"name": "lookup"}}, {"function_call": {"arguments": "{}"}}],
    [_detail("text", text="H"), _detail("text", text="m"), _detail("text", signature="c2ln")],
    [_detail("summary", summary="Hm", format="x"), _detail("encrypted", data="RXhh", id="rs_1")],
    [
        {"thinking_blocks": [{"type": "thinking", "thinking": "Hm", "signature": "c2ln"}]},
        {"thinking_blocks": [{"type": "redacted_thinking", "data": "RXhh"}]},
        {"provider_specific_fields": {"reasoning_content": "Hm", "a": 1}},
    ],
    [
        {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}, "Hi"]},
        {"images": [{"type": "image_url", "image_url": {"url": _PNG}, "index": 0}]},
    ],
    [{"annotations": [{"type": "url_citation", "url_citation": _PAGE}]}, {"content": "Hi"}],
    [{"audio": {"id": "au", "transcript": "Hi", "data": "AP8="}}],
    [{"content": "<thought>Hm", "extra_content": {"google": {"thought": True}}}],
]
_CHAT_USAGE = {
    "prompt_tokens": 5,
    "completion_tokens": 2,
    "total_tokens": 9,
    "prompt_tokens_details": {"cached_tokens": 1, "audio_tokens": 1},
    "completion_tokens_details": {"reasoning_tokens": 1},
}


def _chunk(delta, finish=None, **members):
    """With none of the members that every chunk repeats, which would draw most mutations."""
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}], **members}


CHAT_STREAMS = [
    *([*map(_chunk, deltas), _chunk({}, "stop", usage=_CHAT_USAGE)] for deltas in _CHAT_DELTAS),
    [*openai.chat_chunks(_CHAT_DELTAS[2][0], finish="length"), DONE],
    [
        _chunk({"content": "<reasoning>Hm"}, model="openai.gpt-oss-120b-1:0", id="c"),
        _chunk({"content": "</reasoning>Hi"}, citations=[_PAGE["url"]]),
        _chunk({}, "tool_calls", x_groq={"usage": _CHAT_USAGE}),
        DONE,
    ],
    [openai.chunk({"content": "Other"}, index=1), {"future": 1}, _BUSY],
]
CHAT_REPLIES = [
    {"choices": [{"message": message, "finish_reason": "stop"}], "usage": _CHAT_USAGE}
    for deltas in _CHAT_DELTAS
    for message in [{name: value for delta in deltas[::-1] for name, value in delta.items()}]
]

_CITED = {"type": "output_text", "text": "Hi", "annotations": [{"type": "url_citation", **_PAGE}]}
_THOUGHT = {"type": "reasoning_text", "text": "Hm"}
_ITEMS = [
    openai.message_item("Hi", FORGERY, phase="final_answer"),
    openai.reasoning_item("c2ln", "Hm", "So"),
    openai.call_item("a", '{"q":1}'),
    openai.message_item() | {"content": [_CITED]},
    openai.reasoning_item(None) | {"content": [_THOUGHT]},
    {"id": "ws_1", "type": "web_search_call", "status": "completed"},
    {"id": "sh_1", "type": "shell_call", "call_id": "a", "action": {"commands": ["ls"]}},
    {"id": "cu_1", "type": "computer_call", "call_id": "a", "actions": [{"type": "wait"}]},
]
_FREE_TEXT = {"id": "ct_1", "type": "custom_tool_call", "call_id": "a", "name": "run", "input": "a"}
_REFUSAL = openai.message_item() | {"content": [{"type": "refusal", "refusal": "No"}]}


def _response(*output, status="completed", **members):
    usage = {"input_tokens": 5, "output_tokens": 2, "input_tokens_details": {"cached_tokens": 1}}
    return {"id": "r", "status": status, "output": list(output), "usage": usage, **members}


def _responses_stream(events, *output):
    opening = {"type": "response.created", "response": {"id": "r", "model": openai.GPT}}
    telling = [event for event in events if "_part." not in event["type"]]
    return [opening, *telling, {"type": "response.completed", "response": _response(*output)}]


RESPONSES_STREAMS = [
    *(_responses_stream(openai.item_events(0, item)) for item in _ITEMS),
    *(
        _responses_stream([openai.item_event("added", 0, item), openai.piece(kind, 0, text)], item)
        for item, kind, text in [
            (_FREE_TEXT, "custom_tool_call_input", "a"),
            (_REFUSAL, "refusal", "No"),
            (_ITEMS[4], "reasoning_text", "Hm"),
        ]
    ),
    _responses_stream(
        [
            openai.piece("output_text", 0, "Hi"),
            {"type": "response.output_text.annotation.added", "annotation": _PAGE},
        ]
    ),
    openai.responses_events(openai.item_events(0, _ITEMS[2]), reason="max_output_tokens"),
    [{"type": "keepalive"}, {"type": "response.failed", "response": _response(**_BUSY)}],
]
RESPONSES_REPLIES = [_response(item) for item in (*_ITEMS, _FREE_TEXT, _REFUSAL)]


def _partial(*entries, **members):
    return {"functionCall": {"partialArgs": list(entries), "willContinue": True, **members}}


_GEMINI_PARTS = [
    [{"text": "Hi \ud83d"}, {"text": "\ude00"}, {"text": FORGERY}],
    [{"text": "Hm", "thought": True}, {"text": "Hi"}, {"text": "", "thoughtSignature": "c2ln"}],
    [google.call("lookup", {"q": 1}, "c2ln", id="a"), google.call("lookup")],
    [{"inlineData": {"mimeType": "image/png", "data": "AP8="}}, {"fileData": {"fileUri": "a.pdf"}}],
    [{"executableCode": {"code": "1"}}, {"functionResponse": {"response": {"output": "1"}}}],
    [
        _partial(name="lookup", args={"n": [0]}),
        _partial({"jsonPath": "$.a[0].b", "stringValue": "H", "willContinue": True}),
        _partial({"jsonPath": "$.a[0].b", "stringValue": "i"}, {"jsonPath": "$.c", "nullValue": 0}),
        _partial(
            {"jsonPath": "$['d e']", "numberValue": 1.0}, {"jsonPath": "$.n[1]", "boolValue": True}
        ),
        {"functionCall": {}},
    ],
]
_SEGMENT = {"startIndex": 0, "endIndex": 2, "text": "Hi"}
_GROUNDING = {
    "groundingMetadata": {
        "groundingChunks": [{"web": {"uri": _PAGE["url"], "title": "Page"}}],
        "groundingSupports": [{"segment": _SEGMENT, "groundingChunkIndices": [0]}],
    },
    "citationMetadata": {"citationSources": [{"startIndex": 1, "endIndex": 3, "uri": "a"}]},
}


def _candidate(part):
    return {"candidates": [{"content": {"parts": [part]}}]}


GEMINI_STREAMS = [
    *([*map(_candidate, parts), google.chunk(finish="STOP")] for parts in _GEMINI_PARTS),
    [google.chunk({"text": "Hi"}, **_GROUNDING), google.chunk({"text": "!"}, finish=2)],
    [{"promptFeedback": {"blockReason": "SAFETY"}}],
    [{"usage_metadata": {"prompt_token_count": 1}, "model_version": None}, {"future": 1}, _BUSY],
]
GEMINI_REPLIES = [
    *(google.chunk(*parts, finish="STOP") for parts in _GEMINI_PARTS),
    google.chunk({"text": "Hi"}, finish="MAX_TOKENS", **_GROUNDING),
]
