"""The kinds of rejection. Each API's folder has its services' wordings of them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Literal, get_args

from eventcodec._apis.registry import APIS

# Where a message fits two of these, the earlier one wins.
RejectionKind = Literal[
    "outdated_botocore",
    "failed_tool_call",
    "context_overflow",
    "too_much_media",
    "request_too_large",
    "invalid_media",
    "unsupported_media",
    "bound_signature",
    "invalid_signature",
    "modified_reasoning",
    "unsigned_reasoning",
    "empty_reasoning",
    "trailing_reasoning",
    "foreign_reasoning",
    "unsupported_reasoning",
    "missing_reasoning",
    "missing_tool_result",
    "orphan_tool_result",
    "mixed_tool_results",
    "tools_not_defined",
    "invalid_tool_definition",
    "invalid_tool_reference",
    "invalid_tool_input",
    "invalid_tool_id",
    "invalid_tool_name",
    "duplicate_tool_id",
    "invalid_item_id",
    "invalid_json_result",
    "empty_error_result",
    "unsupported_result_status",
    "unsupported_result_content",
    "stale_citation",
    "mixed_citations",
    "first_message_not_user",
    "roles_not_alternating",
    "prefill_unsupported",
    "system_role_unsupported",
    "invalid_role",
    "misplaced_block",
    "blank_text",
    "empty_message",
    "unsupported_caching",
    "misplaced_cache_point",
    "misplaced_compaction",
    "modified_compaction",
    "invalid_resumption",
    "missing_state",
    "duplicate_document_name",
    "invalid_document_name",
    "document_without_text",
    "lone_surrogate",
    "missing_field",
    "unknown_field",
]

Wordings = Mapping[RejectionKind, tuple[str, ...]]
"""Error codes, and parts of messages. Case, quotes, spacing and the values of numbers are free.

None may fit a rate limit's message, which rules out "too many tokens".
"""

# Services differ in how they quote a name, and a logged error has its quotes escaped.
_NO_QUOTES = str.maketrans("", "", "`'\"‘’“”\\")
_NUMBER = re.compile(r"\d[\d,.]*")


def kind_worded(clues: Iterable[str]) -> RejectionKind | None:
    """The kind that an error's codes and messages show."""
    kinds, plain = _kinds_by_wording(), [_plain(clue) for clue in clues]
    for clue in plain:
        if clue.isidentifier() and clue in kinds:  # A code outlasts any wording.
            return kinds[clue]
    text = "\n".join(plain)
    return next((kind for wording, kind in kinds.items() if wording in text), None)


def _plain(text: str) -> str:
    return " ".join(_NUMBER.sub("0", text).lower().translate(_NO_QUOTES).split())


@cache
def _kinds_by_wording() -> dict[str, RejectionKind]:
    tables = [api.wordings for api in APIS.values() if api.wordings]
    return {
        _plain(wording): kind
        for kind in get_args(RejectionKind)
        for table in tables
        for wording in table.get(kind, ())
    }
