"""What the files in fixtures/v1 hold. Every release must read them, so neither may change."""

from pathlib import Path

import eventcodec as ec

FOLDER = Path(__file__).parent / "fixtures" / "v1"

EXTRA = {"converse": {"zz": 1, "a": [None, True, 1.5]}}
ESCAPES = {
    "bytes": b"\x00\xff",
    "str": "half \ud83d",
    "int": -(2**2000),
    "float": [float("inf"), float("-inf")],
    "tuple": (1, (2,)),
    "map": {1: "one", b"\xff": None},
    "map with a tag for a key": {"$bytes": "not base64"},
    "plain": [2**64, -(2**63) - 1, -0.0, "a\0b", "é😀"],
}

HISTORY = [
    ec.Message.system("Be brief."),
    ec.Message.user(
        "What is in these?",
        ec.Media("image", "png", data=b"\x00\xff", extra=EXTRA),
        ec.Media("document", "txt", name="notes", text=("a", "b"), context="mine", citable=True),
        ec.Media("document", text="whole", citable=False),
        ec.Media("audio", "wav", data=b""),
        ec.Media("video", "mp4", reference="s3://bucket/clip.mp4"),
    ),
    ec.Message(
        "assistant",
        [
            ec.Reasoning("Let me look.", "c2lnbmVk", EXTRA),
            ec.Reasoning("", "b25seQ=="),
            ec.Reasoning("unsigned"),
            ec.RedactedReasoning(b"\x80\x00\xfe", EXTRA),
            ec.Text(""),
            ec.Text("cited", [ec.Citation("char", "a", "notes", "mine", 0, 1, 2, EXTRA)], EXTRA),
            ec.ToolCall("s1", "web_search", server=True),
            ec.Native("anthropic", {"type": "future", "blob": b"\x01"}, EXTRA),
            ec.ToolCall("t1", "lookup", '{"zz": 18446744073709551616, "a": 2}', extra=EXTRA),
        ],
        ec.Origin("converse", "anthropic.claude-sonnet-4-5-20250929-v1:0", "anthropic"),
        "tool_use",
        ec.Usage(1, 2, 3, 4, 5),
        extra=EXTRA,
    ),
    ec.Message.user(ec.ToolResult("t1", ["a\0b", ec.Json(ESCAPES, EXTRA)], True, EXTRA)),
    ec.Checkpoint("They asked about some files.", 2),
    ec.ResetReasoning(),
    ec.ResetReasoning(3),
    ec.Message("assistant", ec.ToolCall("t2", "lookup", '{"a', runnable=False), complete=False),
    ec.Message.user("an escaped entry \ud83d", ec.Media("image", data=b"\xff"), ec.Json(ESCAPES)),
    ec.Message("assistant"),
]

CONVERSATIONS = {"chat": HISTORY, "fork \0 \ud83d": HISTORY[:3]}
