"""The whole job: a stream becomes a message, is stored, and goes back exactly as it came."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import eventcodec as ec

MODEL = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
wire = Path(__file__).with_name("reply.bin").read_bytes()

print(f"eventcodec {ec.__version__}, {'compiled' if ec.COMPILED else 'pure Python'} build")

reply = ec.read_message(wire, "converse", model=MODEL)
print(f"\n1. Read {len(wire)} bytes of ConverseStream into {len(reply.content)} blocks:")
for block in reply.content:
    print("  ", block)

question = ec.Message.user("Where is my order?")
results = ec.Message.user(*[ec.ToolResult(call.id, "shipped") for call in reply.tool_calls])
with TemporaryDirectory() as folder:
    with ec.Store(Path(folder, "chat.db")) as store:
        store.append("chat-1", [question, reply, results])
    with ec.Store(Path(folder, "chat.db")) as store:
        history = store.load("chat-1")
print(f"\n2. Stored {len(history)} messages in SQLite, reopened it and loaded them.")

request = ec.replay(history, "converse", model=MODEL)
messages = json.loads(request.json())["messages"]
print(f"\n3. The next request, with {len(request.repairs)} repairs:")
for message in messages:
    for position, block in enumerate(message["content"]):
        role = "" if position else message["role"]
        print(f"   {role:<9}", json.dumps(block, separators=(",", ":")))

# Compare the HTTP body with the raw frames, so that neither side passes through a Message.
payloads = [json.loads(frame.payload) for frame in ec.FrameDecoder().feed(wire)]
arrived = [payload.get("delta", {}).get("reasoningContent", {}) for payload in payloads]
returned = [block.get("reasoningContent", {}) for block in messages[1]["content"]]


def seals(parts):
    """Each signature and each run of redacted bytes, in order."""
    parts = [part.get("reasoningText", part) for part in parts]
    return [(key, part[key]) for part in parts for key in part if key != "text"]


if not seals(arrived) or seals(returned) != seals(arrived):
    sys.exit(f"The wire had {seals(arrived)}, but the request has {seals(returned)}.")
print(f"\n4. All {len(seals(arrived))} signatures and redacted values are identical to the wire's.")
