"""What a client is told of how its reply ended: a stop reason, or a failure.

A failure is told by its kind alone, since its cause may quote ARNs, URLs or the conversation.
The exception is a refusal of the client's own request.
"""

from __future__ import annotations

import re

from eventcodec._apis.registry import ending_of, find_api
from eventcodec._apis.rejections import kind_worded
from eventcodec._apis.stream_out import Failure, FailureKind, ReplyWriter
from eventcodec._streaming.failures import service_error_in
from eventcodec._streaming.retries import is_retryable
from eventcodec.errors import (
    LimitError,
    ProtocolError,
    ReplayError,
    ServiceError,
    StreamError,
    TruncatedStreamError,
    blames_request,
    excerpt,
)
from eventcodec.message import Ending, Message

_SENTENCES: dict[FailureKind, str] = {
    "overloaded": "The model is overloaded.",
    "rate_limit": "The rate limit was reached.",
    "timeout": "The model took too long.",
    "cut": "The model's reply was cut short.",
    "bad_reply": "The model's reply was malformed.",
    "unavailable": "The model's service failed.",
    "too_large": "The request exceeds the maximum size.",
    "denied": "Access to the model was denied.",
    "not_found": "The model was not found.",
    "invalid_request": "The request is not valid.",
    "failed": "The request could not be completed.",
}
# What shows each kind in a service's status and code, for errors that pass and those that last.
_PASSING: dict[FailureKind, str] = {
    "overloaded": r"^(503|529) |overloaded|unavailable",
    "rate_limit": r"^429 |throttl|rate.?limit|too.?many|exhausted",
    "timeout": r"^(408|504) |timeout|deadline",
}
_LASTING: dict[FailureKind, str] = {
    "too_large": r"^413 |too.?large",
    "denied": r"^(401|402|403|429) |denied|permission|authenticat|quota|billing|rate.?limit",
    "not_found": r"^404 |not.?found",
    "invalid_request": r"^(400|422) |validation|invalid",
}
_INVITES_CALLS: tuple[Ending, ...] = ("tool_calls", "finished", "paused")


def stop_reason_for(message: Message, api: str, writer: ReplyWriter, has_bad_call: bool) -> str:
    """The target's word for a message's ending. Raises the failure to send where it has none.

    `has_bad_call` says that the message has a call which must not run.
    """
    ending, own = ending_of(message), message.stop_reason
    reasons = writer.stop_reasons
    if message.complete and own and _stands(message, api, writer):
        if not has_bad_call:
            return own
        if find_api(writer.spelling).read_ending(message) not in (None, *_INVITES_CALLS):
            return own
    if ending == "cut":
        raise TruncatedStreamError("the reply was cut short")
    if ending == "failed":
        raise ProtocolError(f"the reply failed, with the reason {excerpt(own)}", retryable=True)
    if has_bad_call and ending in _INVITES_CALLS:
        raise ProtocolError("the reply has a call that must not run", retryable=True)
    # A pause that the target cannot state is at least known to be unfinished.
    return (reasons.get(ending) or reasons["length"])[0]


def _stands(message: Message, api: str, writer: ReplyWriter) -> bool:
    """Whether the target takes a stop reason as it is."""
    source, ending = message.origin and message.origin.api, ending_of(message)
    is_listed = any(message.stop_reason in each for each in writer.stop_reasons.values())
    if source is None:  # It is taken for the target's, unless it is another API's word.
        return is_listed or ending == "failed"
    if source == api:  # An API may have several forms, each with its own words.
        return is_listed or writer.spells_as(message.origin)
    return message.stop_reason in writer.stop_reasons.get(ending, ())


def failure_for(error: BaseException, writer: ReplyWriter) -> Failure:
    retryable = is_retryable(error)
    kind = _passing_kind(error) if retryable else _lasting_kind(error)
    code, status = writer.error_codes[kind]
    sentence = writer.overflow_sentence if kind == "overflow" else _SENTENCES[kind]
    if blames_request(error):
        sentence = f"{sentence.removesuffix('.')}: {error}"
    return Failure(code, sentence, status, retryable)


def _passing_kind(error: BaseException) -> FailureKind:
    if (said := service_error_in(error)) is not None:
        return _kind_in(said, _PASSING) or "unavailable"
    if isinstance(error, StreamError):
        return "cut" if isinstance(error, TruncatedStreamError) else "bad_reply"
    if any("Timeout" in kind.__name__ for kind in type(error).__mro__):
        return "timeout"
    return "cut" if isinstance(getattr(error, "partial", None), Message) else "unavailable"


def _lasting_kind(error: BaseException) -> FailureKind:
    if (said := service_error_in(error)) is not None:
        if kind_worded([said.code, said.message]) == "context_overflow":
            return "overflow"
        return _kind_in(said, _LASTING) or "failed"
    if getattr(error, "partial", None) is not None:  # It came from a reply, and not the request.
        return "failed"
    if isinstance(error, LimitError):
        return "too_large"
    is_clients = blames_request(error) or isinstance(error, ProtocolError | ReplayError)
    return "invalid_request" if is_clients else "failed"


def _kind_in(error: ServiceError, signs: dict[FailureKind, str]) -> FailureKind | None:
    label = f"{error.status} {error.code}".lower()
    return next((kind for kind, sign in signs.items() if re.search(sign, label)), None)
