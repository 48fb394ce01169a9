"""The untyped parts of a request that boto3 accepts. It refuses any key that is not listed."""

from __future__ import annotations

from typing import Any

from eventcodec.message import Media, ToolCall, ToolResult

_TEXTS = [{"text": str}]
_SPAN = {"documentIndex": int, "start": int, "end": int}
_TOOL_CHANGE = {"tool": {"type": str, "name": str, "serverName": str}}

NATIVE_BLOCK = {
    "cachePoint": {"type": str, "ttl": str},
    "guardContent": {
        "text": {"text": str, "qualifiers": [str]},
        "image": {"format": str, "source": {"bytes": bytes}},
    },
    "searchResult": {
        "source": str,
        "title": str,
        "content": _TEXTS,
        "citations": {"enabled": bool},
    },
    "toolAddition": _TOOL_CHANGE,
    "toolRemoval": _TOOL_CHANGE,
}

CITATION = {
    "title": str,
    "source": str,
    "sourceContent": _TEXTS,
    "location": {
        "web": {"url": str, "domain": str},
        "documentChar": _SPAN,
        "documentPage": _SPAN,
        "documentChunk": _SPAN,
        "searchResultLocation": {"searchResultIndex": int, "start": int, "end": int},
    },
}

EXTRA_FIELDS: dict[type, dict[str, Any]] = {
    ToolCall: {"type": str},
    ToolResult: {"type": str, "status": str},
    Media: {"s3Location": {"bucketOwner": str}},
}

FORMATS = {
    "image": ("png", "jpeg", "gif", "webp"),
    "document": ("pdf", "csv", "doc", "docx", "xls", "xlsx", "html", "txt", "md", None),
    "video": ("mkv", "mov", "mp4", "webm", "flv", "mpeg", "mpg", "wmv", "three_gp"),
    "audio": (
        *("mp3", "opus", "wav", "aac", "flac", "mp4", "ogg", "mkv", "mka", "x-aac", "m4a"),
        *("mpeg", "mpga", "pcm", "webm"),
    ),
}


def prune(value: Any, shape: Any) -> Any:
    """The part of `value` that fits `shape`, or `None` if there is none."""
    if type(shape) is dict:
        if not isinstance(value, dict):
            return None
        members = {name: prune(value[name], shape[name]) for name in value if name in shape}
        return {name: member for name, member in members.items() if member is not None} or None
    if type(shape) is list:
        if not isinstance(value, list):
            return None
        return [kept for item in value if (kept := prune(item, shape[0])) is not None]
    return value if isinstance(value, shape) else None
