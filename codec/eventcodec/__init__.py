"""Exact, fast decoding, storage and replay of LLM event streams.

bytes -> frames -> events -> Message -> storage -> Message -> next request
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from eventcodec.apis.registry import ApiName, ending_of
from eventcodec.builder.deltas import (
    BlockEnd,
    BlockStart,
    Delta,
    ReasoningDelta,
    TextDelta,
    ToolInputDelta,
)
from eventcodec.errors import (
    ArgumentError,
    ConflictError,
    EventCodecError,
    FramingError,
    LimitError,
    ProtocolError,
    ReplayError,
    ServiceError,
    StorageError,
    StreamError,
    ToolInputError,
    TruncatedStreamError,
)
from eventcodec.framing import eventstream as _eventstream
from eventcodec.framing.eventstream import Frame, FrameDecoder, encode_frame
from eventcodec.framing.headers import Int8, Int16, Int32, Int64, Timestamp
from eventcodec.limits import Limits
from eventcodec.message import (
    Block,
    Checkpoint,
    Citation,
    Ending,
    Entry,
    Json,
    Media,
    Message,
    Native,
    Origin,
    Reasoning,
    RedactedReasoning,
    ResetMedia,
    ResetReasoning,
    Text,
    ToolCall,
    ToolResult,
    Usage,
)
from eventcodec.models import vendor_of
from eventcodec.streaming.decoders import EventDecoder, MessageBuilder, parse_response
from eventcodec.streaming.stream import (
    AsyncMessageStream,
    MessageStream,
    aread_message,
    astream,
    read_message,
    stream,
)
from eventcodec.tools import Tool

if TYPE_CHECKING:
    from eventcodec.builder.preview import PartialInput, PreviewChange, ToolInputPreview
    from eventcodec.history.budget import Budget
    from eventcodec.history.compaction import CompactionPlan, plan_compaction
    from eventcodec.history.diagnosis import Diagnosis, diagnose
    from eventcodec.history.exchange import (
        ParsedRequest,
        parse_messages,
        parse_request,
        write_messages,
    )
    from eventcodec.history.flat import from_flat, to_flat
    from eventcodec.history.replay import facts_for, replay
    from eventcodec.history.request import Request
    from eventcodec.repairs.facts import ModelFacts
    from eventcodec.repairs.rule import Repair
    from eventcodec.serialization.formats import dumps, loads
    from eventcodec.storage.async_store import AsyncStore
    from eventcodec.storage.store import Store
    from eventcodec.streaming.retries import is_retryable
else:
    # These load on first use, so that an SDK which only decodes pays for nothing else.
    _LAZY = {
        "builder.preview": ("PartialInput", "PreviewChange", "ToolInputPreview"),
        "history.budget": ("Budget",),
        "history.compaction": ("CompactionPlan", "plan_compaction"),
        "history.diagnosis": ("Diagnosis", "diagnose"),
        "history.exchange": ("ParsedRequest", "parse_messages", "parse_request", "write_messages"),
        "history.flat": ("from_flat", "to_flat"),
        "history.replay": ("facts_for", "replay"),
        "history.request": ("Request",),
        "repairs.facts": ("ModelFacts",),
        "repairs.rule": ("Repair",),
        "storage.async_store": ("AsyncStore",),
        "serialization.formats": ("dumps", "loads"),
        "storage.store": ("Store",),
        "streaming.retries": ("is_retryable",),
    }

    def __getattr__(name: str) -> object:
        for module, names in _LAZY.items():
            if name in names:
                globals()[name] = getattr(_import_module(f"eventcodec.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'eventcodec' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__version__ = "0.1.0"

COMPILED = not _eventstream.__file__.endswith((".py", ".pyc"))
"""Whether the compiled build is loaded. Both builds come from the same source."""

__all__ = [
    "COMPILED",
    "ApiName",
    "ArgumentError",
    "AsyncMessageStream",
    "AsyncStore",
    "Block",
    "BlockEnd",
    "BlockStart",
    "Budget",
    "Checkpoint",
    "Citation",
    "CompactionPlan",
    "ConflictError",
    "Delta",
    "Diagnosis",
    "Ending",
    "Entry",
    "EventCodecError",
    "EventDecoder",
    "Frame",
    "FrameDecoder",
    "FramingError",
    "Int8",
    "Int16",
    "Int32",
    "Int64",
    "Json",
    "LimitError",
    "Limits",
    "Media",
    "Message",
    "MessageBuilder",
    "MessageStream",
    "ModelFacts",
    "Native",
    "Origin",
    "ParsedRequest",
    "PartialInput",
    "PreviewChange",
    "ProtocolError",
    "Reasoning",
    "ReasoningDelta",
    "RedactedReasoning",
    "Repair",
    "ReplayError",
    "Request",
    "ResetMedia",
    "ResetReasoning",
    "ServiceError",
    "StorageError",
    "Store",
    "StreamError",
    "Text",
    "TextDelta",
    "Timestamp",
    "Tool",
    "ToolCall",
    "ToolInputDelta",
    "ToolInputError",
    "ToolInputPreview",
    "ToolResult",
    "TruncatedStreamError",
    "Usage",
    "aread_message",
    "astream",
    "diagnose",
    "dumps",
    "encode_frame",
    "ending_of",
    "facts_for",
    "from_flat",
    "is_retryable",
    "loads",
    "parse_messages",
    "parse_request",
    "parse_response",
    "plan_compaction",
    "read_message",
    "replay",
    "stream",
    "to_flat",
    "vendor_of",
    "write_messages",
]
