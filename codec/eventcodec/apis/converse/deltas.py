"""The shape of a `contentBlockDelta` that carries text, reasoning or tool input."""

from msgspec import field

from eventcodec.apis.shapes import Index, Shape


class ReasoningPart(Shape):
    text: str | None = None
    signature: str | None = None
    redacted: bytes | None = field(default=None, name="redactedContent")


class ToolUsePart(Shape):
    input: str | None = None


class Parts(Shape):
    text: str | None = None
    reasoning: ReasoningPart | None = field(default=None, name="reasoningContent")
    tool_use: ToolUsePart | None = field(default=None, name="toolUse")


class BlockDelta(Shape):
    index: Index = field(name="contentBlockIndex")
    delta: Parts
    padding: str | None = field(default=None, name="p")
