"""Gemini's streams as Google sends them, written without the library."""

import json

from tests.wire import to_json

GEMINI = "gemini-3-pro-preview"


def chunk(*parts, finish=None, output=34, model=GEMINI, **candidate):
    content = {"content": {"parts": list(parts), "role": "model"}} if parts else {}
    return {
        "candidates": [
            {**content, **({"finishReason": finish} if finish else {}), "index": 0, **candidate}
        ],
        "usageMetadata": {
            "promptTokenCount": 12,
            "candidatesTokenCount": output,
            "totalTokenCount": 12 + output,
            "promptTokensDetails": [{"modality": "TEXT", "tokenCount": 12}],
        },
        "modelVersion": model,
        "responseId": "wt6FacKuBcWnkdUP39X94Ag",
    }


def chunks(*parts, finish="STOP"):
    """A chunk for each part, with a running count. The last has the finish reason."""
    earlier = [chunk(part, output=count) for count, part in enumerate(parts[:-1], 1)]
    return [*earlier, chunk(*parts[-1:], finish=finish)]


def sse(*events):
    return b"".join(b"data: %s\r\n\r\n" % _spaced(event) for event in events)


def _spaced(value):
    text = json.dumps(json.loads(to_json(value)), ensure_ascii=False, separators=(",", ": "))
    return text.encode("utf-8", "backslashreplace")


def array(*events):
    return b"[" + b"\n,\r\n".join(json.dumps(each, indent=2).encode() for each in events) + b"\n]"


def gemini(*parts, finish="STOP"):
    return sse(*chunks(*parts, finish=finish))


def call(name, args=None, signature=None, **members):
    part = {"functionCall": {"name": name, **({} if args is None else {"args": args}), **members}}
    return part | ({"thoughtSignature": signature} if signature else {})
