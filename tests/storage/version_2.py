"""What the histories in fixtures/v2 hold: all that version 1 lacks. Neither may change."""

from pathlib import Path

import eventcodec as ec

FOLDER = Path(__file__).parent / "fixtures" / "v2"

HISTORY = [
    ec.Message.assistant(ec.Text("", signature="dGV4dA==")),
    ec.Message.assistant(ec.ToolCall("a", "f", signature="Y2FsbA==")),
    ec.Message.user(ec.ToolResult("a", [ec.Media("image", "png", b"\xff", signature="aW1n")])),
    ec.Checkpoint("So far", 3, 2),
    ec.ResetMedia(1),
]

REPLIES = [
    ec.Message("assistant", "Hi", ec.Origin("chat", "deepseek-chat", "deepseek", "openrouter")),
    ec.Message("assistant", "Hi", usage=ec.Usage(1, 9, reasoning_tokens=7)),
]
