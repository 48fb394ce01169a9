"""What a model's id tells the fake service.

This is apart from replay's facts on purpose, so that one can find a mistake in the other. A model
that its id hides is held only to the rules of the whole API.
"""

from __future__ import annotations

import re

from eventcodec._servers import home_server

_FAMILIES = re.compile(
    r"claude|nova|llama|pixtral|mistral|deepseek|gpt|grok|kimi|minimax|qwen|gemma"
    r"|palmyra|writer|titan|command|jamba|glm|gemini|^o\d"
)
_OPAQUE_ARN = re.compile(r"arn:(?!.*:(foundation-model|inference-profile)/)")
_CLAUDE_LINE = re.compile(r"opus|sonnet|haiku|fable|mythos")
_CLAUDE_VERSION = re.compile(r"claude-(?:[a-z]+-)?v?(\d{1,2})(?:[-.](\d{1,2})(?!\d))?")

Version = tuple[int, int]


class Model:
    """The model that an id names, as its vendor, Bedrock, Vertex or a router spells it.

    `server` is who answers for it. That is the vendor's own, unless given.
    """

    def __init__(self, id: str | None, server: str | None = None) -> None:
        self.id = id
        self.server = server or home_server(id)
        lowered = (id or "").lower()
        self._name = "" if _OPAQUE_ARN.search(lowered) else lowered.rpartition("/")[2]
        family = _FAMILIES.search(self._name)
        self.family = family[0] if family else None
        self.is_claude = self.family == "claude"
        self.is_nova = self.family == "nova"
        self.is_gpt = self.matches(r"^(\w+\.)?openai\.")  # As Bedrock names it.
        self.is_other_vendor = family is not None and not self.is_claude
        line, version = _CLAUDE_LINE.search(self._name), _CLAUDE_VERSION.search(self._name)
        self._line = line[0] if line else ""
        self._version = (int(version[1]), int(version[2] or 0)) if version else (0, 0)

    def matches(self, pattern: str) -> bool:
        return re.search(pattern, self._name) is not None

    def is_claude_from(self, first: Version, **first_by_line: Version) -> bool:
        """Whether this is Claude of at least that version. A line, such as `opus`, may differ."""
        return self.is_claude and self._version >= first_by_line.get(self._line, first)

    @property
    def binds_prefix(self) -> bool:
        return self.is_claude_from((5, 5), fable=(5, 1), mythos=(5, 2))

    @property
    def thinks_only_if_asked(self) -> bool:
        """Of the DeepSeek and Kimi models, the others think unless they are told not to."""
        return self.matches(r"deepseek-(chat|v3)|kimi-k2($|-\d|-turbo|-instruct)")

    def reads(self, author: Model) -> bool:
        """Whether this model can read the signatures and redacted reasoning of another."""
        if self.family is None or author.family is None:
            return True
        if self.family == author.family == "gpt":
            return self._name.partition("gpt")[2] == author._name.partition("gpt")[2]
        return self.family == author.family
