"""What the fake service knows about models.

This is apart from replay's facts on purpose, so that one can find a mistake in the other. A model
that its id hides is held only to the rules of the whole API.
"""

from __future__ import annotations

import re

_FAMILIES = re.compile(
    r"claude|nova|llama|pixtral|mistral|deepseek|gpt|grok|kimi|minimax|qwen|gemma"
    r"|palmyra|writer|titan|command|jamba|glm|gemini"
)
_OPAQUE_ARN = re.compile(r"arn:(?!.*:(foundation-model|inference-profile)/)")
_CLAUDE = re.compile(r"claude-(?:([a-z]+)-)?v?(\d{1,2})(?:[-.](\d{1,2})(?!\d))?")


class Model:
    """The traits of the model that an id names."""

    def __init__(self, identifier: str | None) -> None:
        name = (identifier or "").lower()
        self.name = "" if _OPAQUE_ARN.match(name) else name.rpartition("/")[2]
        family = _FAMILIES.search(self.name)
        self.family = family[0] if family else None
        self.is_claude = self.family == "claude"
        self.is_other_vendor = family is not None and not self.is_claude

        claude = _CLAUDE.search(self.name)
        line = claude[1] if claude else None
        version = (int(claude[2]), int(claude[3] or 0)) if claude else (0, 0)
        self.rejects_prefill = version >= (4, 6)
        self.binds_prefix = version >= {"fable": (5, 1), "mythos": (5, 2)}.get(line or "", (5, 5))
        first_with_system = {"opus": (4, 8), "fable": (0, 0), "mythos": (5, 0)}
        self.rejects_system_role = self.is_other_vendor or (
            self.is_claude and version < first_with_system.get(line or "", (5, 5))
        )

        self.needs_user_first = self.is_other_vendor and not self._matches(
            r"qwen|mistral-large-3|ministral|magistral|devstral"
        )
        self.needs_results_alone = self._matches(r"llama|pixtral")
        self.needs_short_ids = self._matches(r"mistral")
        self.rejects_status = self._matches(r"writer|palmyra")
        self.rejects_stored_files_in_results = self._matches(r"nova-2")
        self.rejects_cache_points = self.is_other_vendor and not self._matches(r"nova|gpt-\d")
        self.rejects_reasoning = self._matches(
            r"nova-(micro|lite|pro|premier)|deepseek[.-]r1|qwen3-(235b|coder)"
        )
        self.rejects_reasoning_text = self._matches(
            r"gpt-\d|grok|llama|gemma|mistral-large|writer|palmyra"
        )
        self.rejects_redacted = self._matches(r"nova|gpt-oss|kimi|minimax")

    def reads(self, author: Model) -> bool:
        """Whether this model can read the signatures and redacted reasoning of another."""
        if self.family is None or author.family is None:
            return True
        if self.family == author.family == "gpt":
            return self.name.partition("gpt")[2] == author.name.partition("gpt")[2]
        return self.family == author.family

    def _matches(self, pattern: str) -> bool:
        return re.search(pattern, self.name) is not None
