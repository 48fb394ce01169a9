"""Exact, fast decoding, storage and replay of LLM event streams.

bytes -> frames -> events -> Message -> storage -> Message -> next request
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from eventcodec._apis.registry import ApiName, ending_of
from eventcodec._builder.deltas import (
    BlockEnd,
    BlockStart,
    Delta,
    ReasoningDelta,
    TextDelta,
    ToolInputDelta,
)
from eventcodec._framing import eventstream as _eventstream
from eventcodec._framing.eventstream import Frame, FrameDecoder, encode_frame
from eventcodec._framing.headers import Int8, Int16, Int32, Int64, Timestamp
from eventcodec._models import vendor_of
from eventcodec._streaming.decoders import EventDecoder, MessageBuilder, parse_response
from eventcodec._streaming.stream import (
    AsyncMessageStream,
    MessageStream,
    aread_message,
    astream,
    read_message,
    stream,
)
from eventcodec._tools import Tool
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

if TYPE_CHECKING:
    from eventcodec._builder.preview import PartialInput, PreviewChange, ToolInputPreview
    from eventcodec._history.budget import Budget
    from eventcodec._history.compaction import CompactionPlan, plan_compaction
    from eventcodec._history.conversation import Conversation
    from eventcodec._history.diagnosis import Diagnosis, diagnose
    from eventcodec._history.exchange import (
        ParsedRequest,
        parse_messages,
        parse_request,
        write_messages,
    )
    from eventcodec._history.replay import facts_for, replay
    from eventcodec._history.request import Request
    from eventcodec._repairs.facts import ModelFacts
    from eventcodec._repairs.rule import Repair
    from eventcodec._storage.async_store import AsyncStore
    from eventcodec._storage.document.dicts import from_dict, to_dict
    from eventcodec._storage.document.formats import dumps, loads
    from eventcodec._storage.flat import from_flat, to_flat
    from eventcodec._storage.store import Store
    from eventcodec._storage.stored import AsyncStoredConversation, StoredConversation
    from eventcodec._streaming.carriage import Loss
    from eventcodec._streaming.encoder import StreamEncoder, write_error, write_response
    from eventcodec._streaming.retries import is_retryable, retry_after
    from eventcodec._streaming.transcoding import (
        AsyncTranscoding,
        Transcoding,
        atranscode,
        transcode,
    )
    from eventcodec.integrations._send import asend, send
else:
    # These load on first use, so that an SDK which only decodes pays for nothing else.
    _LAZY = {
        "_builder.preview": ("PartialInput", "PreviewChange", "ToolInputPreview"),
        "_history.budget": ("Budget",),
        "_history.compaction": ("CompactionPlan", "plan_compaction"),
        "_history.conversation": ("Conversation",),
        "_history.diagnosis": ("Diagnosis", "diagnose"),
        "_history.exchange": ("ParsedRequest", "parse_messages", "parse_request", "write_messages"),
        "_storage.flat": ("from_flat", "to_flat"),
        "_history.replay": ("facts_for", "replay"),
        "_history.request": ("Request",),
        "_repairs.facts": ("ModelFacts",),
        "_repairs.rule": ("Repair",),
        "_storage.async_store": ("AsyncStore",),
        "_storage.document.dicts": ("from_dict", "to_dict"),
        "_storage.document.formats": ("dumps", "loads"),
        "_storage.stored": ("AsyncStoredConversation", "StoredConversation"),
        "_storage.store": ("Store",),
        "_streaming.carriage": ("Loss",),
        "_streaming.encoder": ("StreamEncoder", "write_error", "write_response"),
        "_streaming.retries": ("is_retryable", "retry_after"),
        "_streaming.transcoding": ("AsyncTranscoding", "Transcoding", "atranscode", "transcode"),
        "integrations._send": ("asend", "send"),
    }

    def __getattr__(name: str) -> object:
        for module, names in _LAZY.items():
            if name in names:
                globals()[name] = getattr(_import_module(f"eventcodec.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'eventcodec' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__version__ = "0.2.0"

COMPILED = not _eventstream.__file__.endswith((".py", ".pyc"))
"""Whether the compiled build is loaded. Both builds come from the same source."""

__all__ = [
    "COMPILED",
    "ApiName",
    "ArgumentError",
    "AsyncMessageStream",
    "AsyncStore",
    "AsyncStoredConversation",
    "AsyncTranscoding",
    "Block",
    "BlockEnd",
    "BlockStart",
    "Budget",
    "Checkpoint",
    "Citation",
    "CompactionPlan",
    "ConflictError",
    "Conversation",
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
    "Loss",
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
    "StoredConversation",
    "StreamEncoder",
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
    "Transcoding",
    "TruncatedStreamError",
    "Usage",
    "aread_message",
    "asend",
    "astream",
    "atranscode",
    "diagnose",
    "dumps",
    "encode_frame",
    "ending_of",
    "facts_for",
    "from_dict",
    "from_flat",
    "is_retryable",
    "loads",
    "parse_messages",
    "parse_request",
    "parse_response",
    "plan_compaction",
    "read_message",
    "replay",
    "retry_after",
    "send",
    "stream",
    "to_dict",
    "to_flat",
    "transcode",
    "vendor_of",
    "write_error",
    "write_messages",
    "write_response",
]
