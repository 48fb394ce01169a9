"""Whether the same request may succeed, and when, whoever raised the error."""

from __future__ import annotations

import errno

from eventcodec._streaming.failures import service_error_in
from eventcodec.errors import ArgumentError, EventCodecError, StreamError, excerpt

# Classes go by name, so that no library is imported and its forks and vendored copies count too.
_TRANSIENT = frozenset(
    {
        # The standard library. botocore, urllib3 and requests use some of these names too.
        *("ConnectionError", "TimeoutError", "SSLError", "gaierror"),
        *("IncompleteRead", "IncompleteReadError", "BadStatusLine"),
        *("TimeoutException", "NetworkError", "ProtocolError", "ProxyError"),  # httpx, urllib3
        *("ClientConnectionError", "ClientPayloadError"),  # aiohttp
        *("HTTPClientError", "ChecksumMismatch"),  # botocore
        *("APIConnectionError", "RetryableError"),  # The model vendors' SDKs
    }
)
_NO_ROUTE = (errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTUNREACH)
# Faults of the caller's own setup, which libraries report as a failure to connect.
_LASTING = frozenset(
    {
        "SSLCertVerificationError",
        "ServerFingerprintMismatch",
        "LocalProtocolError",
        "UnsupportedProtocol",
    }
)


def is_retryable(error: BaseException) -> bool:
    """Whether the request that raised `error` may succeed if it is sent again unchanged.

    `error` is this library's, an SDK's or an HTTP library's, or one raised from any of those.
    """
    if not isinstance(error, BaseException):
        raise ArgumentError(f"is_retryable takes an exception, not {excerpt(error)}")
    chain = _chain(error)
    for each in chain:
        known = service_error_in(each) or each
        if isinstance(known, EventCodecError) or not isinstance(known, Exception):
            return isinstance(known, StreamError) and known.retryable
        if _is_named(each, _TRANSIENT) or (isinstance(each, OSError) and each.errno in _NO_ROUTE):
            return not any(_is_named(cause, _LASTING) for cause in chain)
    return False


def retry_after(error: BaseException) -> float | None:
    """The seconds that the service asked to wait, for any error that `is_retryable` takes."""
    if not isinstance(error, BaseException):
        raise ArgumentError(f"retry_after takes an exception, not {excerpt(error)}")
    said = next(filter(None, map(service_error_in, _chain(error))), None)
    return None if said is None else said.retry_after


def _chain(error: BaseException) -> list[BaseException]:
    """The error and those that it wraps, outermost first.

    `__context__` is left out: an error raised while another is handled need not be due to it.
    """
    chain = [error]
    for each in chain:
        held = vars(each)
        by_botocore = held["kwargs"].values() if isinstance(held.get("kwargs"), dict) else ()
        for inner in (each.__cause__, held.get("reason"), *each.args, *by_botocore):
            if isinstance(inner, BaseException) and not any(inner is seen for seen in chain):
                chain.append(inner)
    return chain


def _is_named(error: BaseException, names: frozenset[str]) -> bool:
    return any(kind.__name__ in names for kind in type(error).__mro__)
