"""Writes reply.bin, the ConverseStream body that main_job.py reads."""

from pathlib import Path

import eventcodec as ec
from eventcodec.testing import encode_stream

REPLY = ec.Message.assistant(
    ec.Reasoning("I need the order and its parcel.", "RXZlcnkgYnl0ZSBjb3VudHMu"),
    ec.RedactedReasoning(b"\x00\xff\xfe\x80sealed\xc3\x28"),
    ec.Text("Let me look that up."),
    ec.ToolCall("call_1", "find_order", '{"id": 9007199254740993}'),
    ec.Reasoning("The parcel has its own record.", "U28gZG9lcyB0aGUgb3JkZXIu"),
    ec.ToolCall("call_2", "track_parcel", '{"code": "NO-4711"}'),
)

if __name__ == "__main__":
    Path(__file__).with_name("reply.bin").write_bytes(encode_stream(REPLY, "converse"))
