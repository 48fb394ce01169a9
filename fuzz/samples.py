"""Blocks, events and requests as the APIs spell them."""

from tests import wire

_S3 = {"s3Location": {"uri": "s3://bucket/key", "bucketOwner": "1"}}
_IMAGE = {"image": {"format": "png", "source": {"bytes": "AP8="}}}
_CITATION = {
    "title": "Notes",
    "sourceContent": [{"text": "quote"}],
    "location": {"documentChar": {"documentIndex": 0, "start": 1, "end": 2}},
}
_CALL = {"toolUse": {"toolUseId": "a", "name": "lookup", "input": {"q": [1]}}}
_RESULT = {
    "toolResult": {
        "toolUseId": "a",
        "status": "error",
        "content": [{"text": "No"}, {"json": {"n": 1}}, _IMAGE],
    }
}
_SEARCH = {"source": "web", "title": "Page", "content": [{"text": "Found"}]}

CONVERSE_BLOCKS = [
    {"reasoningContent": {"reasoningText": {"text": "Hm", "signature": "c2ln"}}},
    {"reasoningContent": {"redactedContent": "AP8="}},
    {"citationsContent": {"content": [{"text": "Cited"}], "citations": [_CITATION]}},
    {"toolUse": {"toolUseId": "s", "name": "search", "type": "server_tool_use", "input": {}}},
    {"toolResult": {"toolUseId": "s", "type": "search_result", "content": [{"text": "Found"}]}},
    {
        "document": {
            "format": "txt",
            "name": "Notes",
            "source": {"bytes": "SGk="},
            "context": "Mine",
        }
    },
    {
        "document": {
            "name": "Notes",
            "source": {"content": [{"text": "a"}]},
            "citations": {"enabled": True},
        }
    },
    {"video": {"format": "mp4", "source": _S3}},
    {"guardContent": _IMAGE},
    {"guardContent": {"text": {"text": "Check", "qualifiers": ["query"]}}},
    {"searchResult": _SEARCH},
    {"cachePoint": {"type": "default", "ttl": "1h"}},
    {"toolAddition": {"tool": {"name": "lookup"}}},
    _IMAGE,
    _CALL,
]
CONVERSE_METADATA = {
    "usage": {"inputTokens": 1, "outputTokens": 2, "cacheReadInputTokens": 3},
    "trace": {"promptRouter": {"invokedModelId": wire.CLAUDE}},
}


def _converse_block(index, start, *deltas):
    place = {"contentBlockIndex": index}
    opening = [{"contentBlockStart": {**place, "start": start}}] if start else []
    changes = [{"contentBlockDelta": {**place, "delta": delta}} for delta in deltas]
    return [*opening, *changes, {"contentBlockStop": place}]


def _converse_stream(*blocks, stop="end_turn"):
    return [
        {"messageStart": {"role": "assistant"}},
        *(event for index, block in enumerate(blocks) for event in _converse_block(index, *block)),
        {"messageStop": {"stopReason": stop}},
        {"metadata": CONVERSE_METADATA},
    ]


CONVERSE_STREAMS = [
    _converse_stream([None, {"text": "Hi \ud83d"}, {"text": "\ude00"}, {"citation": _CITATION}]),
    _converse_stream(
        [None, {"reasoningContent": {"text": "Hm"}}, {"reasoningContent": {"signature": "c2ln"}}],
        [None, {"reasoningContent": {"redactedContent": "AP8="}}],
        [{"toolUse": {"toolUseId": "a", "name": "lookup"}}, {"toolUse": {"input": '{"q":1}'}}],
        stop="max_tokens",
    ),
    _converse_stream(
        [CONVERSE_BLOCKS[3]],
        [{"toolResult": {"toolUseId": "s"}}, {"toolResult": _RESULT["toolResult"]["content"]}],
        stop="guardrail_intervened",
    ),
    _converse_stream(
        [{"image": {"format": "png"}}, {"image": {"source": {"bytes": "AP8="}}}],
        [{"image": {"format": "png"}}, {"image": {"source": _S3}}],
        [None, {"future": {"a": 1}}],
    ),
    [
        *_converse_stream([None, {"text": "Hi"}])[:2],
        {"futureEvent": {"a": None}},
        {"modelErrorException": {"message": "Oops", "originalStatusCode": 500}},
    ],
]

_TEXT = {"type": "text", "text": ""}
_CLAUDE_CITATION = {
    "type": "char_location",
    "cited_text": "quote",
    "document_title": "Notes",
    "document_index": 0,
    "start_char_index": 1,
    "end_char_index": 2,
}
_CLAUDE_IMAGE = {
    "type": "image",
    "source": {"type": "base64", "media_type": "image/png", "data": "AP8="},
}
_CLAUDE_CALL = {"type": "tool_use", "id": "a", "name": "lookup", "input": {}}
_CLAUDE_RESULT = {
    "type": "tool_result",
    "tool_use_id": "a",
    "is_error": True,
    "content": [_TEXT, _CLAUDE_IMAGE],
}
_THINKING = {"type": "thinking", "thinking": "Hm", "signature": "c2ln"}
_SERVER_CALL = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"q": "a"}}
_SERVER_RESULT = {"type": "web_search_tool_result", "tool_use_id": "s", "content": []}
_FALLBACK = {"type": "fallback", "to": {"model": "claude-opus-4-8"}}
_COMPACTION = {"type": "compaction", "content": "So far", "signature": "c2ln"}

CLAUDE_BLOCKS = [
    _THINKING,
    {"type": "redacted_thinking", "data": "RXhh"},
    {"type": "text", "text": "Cited", "citations": [_CLAUDE_CITATION]},
    _SERVER_CALL,
    _SERVER_RESULT,
    {"type": "document", "title": "Notes", "source": {"type": "content", "content": [_TEXT]}},
    {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "Hi"}},
    {
        "type": "document",
        "source": {"type": "file", "file_id": "f"},
        "citations": {"enabled": True},
    },
    {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}},
    {"type": "search_result", **_SEARCH},
    {"type": "text", "text": "Keep", "cache_control": {"type": "ephemeral", "ttl": "1h"}},
    {"type": "connector_text", "text": "Then"},
    _FALLBACK,
    _COMPACTION,
    _CLAUDE_CALL,
]


def _claude_stream(*blocks, stop="end_turn"):
    indexed = [wire.claude_block(index, *block) for index, block in enumerate(blocks)]
    return wire.claude_events(*indexed, stop=stop)


def _delta(kind, **members):
    return {"type": f"{kind}_delta", **members}


CLAUDE_STREAMS = [
    _claude_stream([_TEXT, _delta("text", text="Hi \ud83d"), _delta("text", text="\ude00")]),
    _claude_stream(
        [_THINKING, _delta("thinking", thinking="m"), _delta("signature", signature="bmV3")],
        [_CLAUDE_CALL, _delta("input_json", partial_json='{"q":1}')],
        stop="max_tokens",
    ),
    _claude_stream(
        [_SERVER_CALL],
        [_SERVER_RESULT],
        [_TEXT, _delta("citations", citation=_CLAUDE_CITATION)],
        stop="pause_turn",
    ),
    _claude_stream(
        [_CLAUDE_CALL],
        [_FALLBACK],
        [_COMPACTION, _delta("compaction", content="More")],
        stop="refusal",
    ),
    *(
        wire.claude_events(wire.claude_block(0, block, incomplete=True))
        for block in (_CLAUDE_CALL, _CLAUDE_RESULT, CLAUDE_BLOCKS[1], CLAUDE_BLOCKS[5])
    ),
    [
        {"type": "ping"},
        wire.claude_events()[0],
        {
            "type": "message_delta",
            "usage": {"iterations": [{"type": "message", "input_tokens": 1}]},
        },
        {"type": "future_event", "a": None},
        {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}},
    ],
]

BEDROCK_ADDITIONS = {
    "amazon-bedrock-invocationMetrics": {"inputTokenCount": 1, "outputTokenCount": 2},
    "amazon-bedrock-guardrailAction": "INTERVENED",
}
INVOKE_STREAMS = [
    *([*stream[:-1], stream[-1] | BEDROCK_ADDITIONS] for stream in CLAUDE_STREAMS[:4]),
    *([*stream[:-1], BEDROCK_ADDITIONS] for stream in CONVERSE_STREAMS[:2]),
    [{"chunk": {"bytes": wire.to_json(event)}} for event in CLAUDE_STREAMS[0]],
    CLAUDE_STREAMS[-1],
    CONVERSE_STREAMS[-1],
]


def _requests(api, text, blocks, result):
    """Conversations that put a few of `blocks` each in every role."""

    def turn(role, *content):
        return {"role": role, "content": list(content)}

    ask, call = turn("user", text("Hi")), blocks[-1]
    for start in range(0, len(blocks), 3):
        some = blocks[start : start + 3]
        yield [api, None, ask, turn("assistant", *some, call), turn("user", result)]
        yield [api, [text("Be brief")], turn("user", *some), turn("assistant", text("Yes ")), ask]
        yield [api, some[:1], ask, turn("system", *some), turn("assistant", call, call)]
    yield [api, None, ask, turn("assistant", call), turn("user", result, text("Long " * 300)), ask]


REQUESTS = [
    *_requests("converse", lambda text: {"text": text}, CONVERSE_BLOCKS, _RESULT),
    *_requests("anthropic", lambda text: _TEXT | {"text": text}, CLAUDE_BLOCKS, _CLAUDE_RESULT),
]
