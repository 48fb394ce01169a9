"""The chunks that only add to a block that is open. They are nearly all of a stream.

The members that nothing reads are transport, or repeat what the first chunk said.
"""

from __future__ import annotations

from eventcodec._apis.schemas import DeltaSchema, Schema

Count = int | float | None


class Function(Schema):
    name: str | None = None
    arguments: str | None = None


class CallPiece(Schema):
    index: int | None = None
    id: str | None = None
    type: str | None = None
    function: Function | None = None


class DetailPiece(Schema):
    type: str
    index: int | None = None
    format: str | None = None
    id: str | None = None
    text: str | None = None
    summary: str | None = None
    signature: str | None = None


class Delta(Schema):
    content: str | None = None
    role: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: tuple[CallPiece, ...] | None = None
    reasoning_details: tuple[DetailPiece, ...] | None = None
    refusal: str | None = None
    channel: str | None = None
    token_id: int | None = None


class NoLogprobs(Schema):
    content: None = None
    refusal: None = None


class Choice(Schema, kw_only=True):
    index: int = 0
    delta: Delta
    logprobs: NoLogprobs | None = None
    finish_reason: str | None = None
    native_finish_reason: None = None
    content_filter_results: dict[str, dict[str, bool | str]] | None = None
    stop_reason: None = None
    token_ids: None = None
    text: str | None = None


class Chunk(DeltaSchema, kw_only=True):
    id: str | None = None
    object: str | None = None
    created: Count = None
    model: str | None = None
    service_tier: str | None = None
    system_fingerprint: str | None = None
    choices: tuple[Choice]
    usage: dict[str, Count | str | bool | dict[str, Count]] | None = None
    provider: str | None = None
    p: str | None = None
