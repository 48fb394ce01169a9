"""A service's error, from an HTTP response or from the exception that an SDK made of it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from eventcodec.apis.anthropic.errors import anthropic_error
from eventcodec.errors import ServiceError
from eventcodec.framing.aws_errors import aws_error, error_fields

_LONGEST_BODY = 1024 * 1024


class Refusal:
    """Gathers the body of a response that has an error status."""

    def __init__(self, status: int, headers: Mapping[str, str]) -> None:
        self._status = status
        self._headers = headers
        self._body = bytearray()

    def take(self, chunk: bytes) -> None:
        """Add to the body. Raises the error once there is more than enough to explain it."""
        self._body += chunk
        if len(self._body) > _LONGEST_BODY:
            raise self.error()

    def error(self) -> ServiceError:
        fields = error_fields(bytes(self._body[:_LONGEST_BODY]))
        return _from_fields(fields, self._status, self._headers)


def as_service_error(error: BaseException) -> ServiceError | None:
    """The service's own error, where an SDK has already raised it in its way."""
    response = getattr(error, "response", None)
    if isinstance(response, dict) and isinstance(fields := response.get("Error"), dict):
        status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        members = {name: response[name] for name in response if name[:1].islower()}
        return aws_error(str(fields.get("Code") or "error"), {**members, **fields}, status)
    body = getattr(error, "body", None)
    status = getattr(error, "status_code", None)
    if isinstance(status, int) and status >= 300 and hasattr(error, "body"):
        fields = body if isinstance(body, dict) else {"message": body}
        return _from_fields(fields, status, getattr(response, "headers", {}))
    if isinstance(body, dict) and "error" in body:
        return _from_fields(body, None, {})
    return None


def _from_fields(
    fields: dict[str, Any], status: int | None, headers: Mapping[str, str]
) -> ServiceError:
    if "error" in fields:
        return anthropic_error(fields, status)
    # AWS puts a namespace before the name, or an address after it.
    name = str(headers.get("x-amzn-errortype") or fields.get("__type") or f"HTTP {status}")
    return aws_error(name.partition(":")[0].rpartition("#")[2], fields, status)
