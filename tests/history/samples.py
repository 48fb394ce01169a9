"""A wide, seeded set of histories and targets. It uses only what release 0.1.0 has."""

from random import Random

import eventcodec as ec

TARGETS = [
    *[
        ("converse", model)
        for model in (
            "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
            "us.anthropic.claude-opus-4-8",
            "us.anthropic.claude-opus-5-6",
            "us.amazon.nova-2-lite-v1:0",
            "us.meta.llama3-3-70b-instruct-v1:0",
            "mistral.mistral-large-2407-v1:0",
            "moonshot.kimi-k2-thinking",
            "openai.gpt-oss-120b-1:0",
            "us.openai.gpt-5.6",
            "us.xai.grok-4-3",
            "arn:aws:bedrock:us-east-1:111122223333:application-inference-profile/a1b2c3",
        )
    ],
    *[("anthropic", model) for model in ("claude-sonnet-4-5", "claude-opus-5-6", "minimax-m2")],
]
_CACHED = {"anthropic": {"cache_control": {"type": "ephemeral"}}}
_PLAIN_MARKS = [{}] * 6 + [_CACHED, {"converse": {"novel": 1}}]
_MEDIA = [
    ec.Media("image", "png", b"\x89PNG"),
    ec.Media("image", "JPG", b"\xff\xd8\xff"),
    ec.Media("image", reference="https://example.com/a"),
    ec.Media("document", "pdf", b"%PDF", "report"),
    ec.Media("document", "csv", b"a,b", "table.csv"),
    ec.Media("document", "txt", name="a.txt", text="notes"),
    ec.Media("document", "pdf", name="stored", reference="s3://bucket/a.pdf"),
    ec.Media("video", "mp4", b"mp4"),
    ec.Media("audio", "mp3", b"mp3"),
]
_NATIVES = [
    ec.Native("converse", {"cachePoint": {"type": "default"}}),
    ec.Native("converse", {"cachePoint": {"type": "default", "ttl": "1h"}}),
    ec.Native("converse", {"future": {"k": 1}}),
    ec.Native("converse", {"guardContent": {"text": {"text": "guarded"}}}),
    ec.Native("anthropic", {"type": "future", "k": 1}),
    ec.Native("anthropic", {"type": "search_result", "title": "t", "source": "s", "content": []}),
    ec.Native("anthropic", {"type": "fallback", "to": {"model": "claude-b"}}),
    ec.Native("anthropic", {"type": "compaction", "content": "so far", "signature": "c"}),
]
_CITATIONS = [()] * 5 + [(ec.Citation("char", "q", "t", None, 0, 0, 1),)]


class _Maker:
    def __init__(self, seed):
        self.random = Random(seed)
        self.pick = self.random.choice
        self.mess = self.pick([0, 0.1, 0.3])  # How often something is out of the ordinary.
        self.count = 0

    def is_odd(self):
        return self.random.random() < self.mess

    def words(self):
        self.count += 1
        odd = ["", " ", "\n", "tail ", "é\ud83d"]
        return self.pick(odd) if self.is_odd() else f"w{self.count}w"

    def text(self):
        if self.is_odd():
            return ec.Text(self.words(), self.pick(_CITATIONS), self.pick(_PLAIN_MARKS))
        return ec.Text(self.words())

    def reasoning(self):
        if self.is_odd():
            redacted = [ec.RedactedReasoning(data) for data in (b"RXhh", b"\xff", b"")]
            return self.pick([*redacted, ec.Reasoning(self.words())])
        return ec.Reasoning(self.words(), f"s{self.count}s")

    def call(self):
        self.count += 1
        if not self.is_odd():
            return ec.ToolCall(f"call{self.count:05}", "lookup", self.pick(["", '{"q":1}']))
        return ec.ToolCall(
            self.pick(["a", "fn.ls:0", "", "x" * 70]),
            self.pick(["lookup", "web.open", ""]),
            self.pick(['{"q":', "[1]", '{"":1}', '{"q":"\\ud83d"}']),
            extra=self.pick(_PLAIN_MARKS),
        )

    def result(self, call_id):
        values = [ec.Json(value) for value in ({"a": 1}, [1], {"": 1}, {"k": "\udc00"})]
        content = [self.pick([self.text(), self.text(), self.pick(values)])]
        if self.is_odd():
            content = self.pick([[], [*content, self.pick(_MEDIA)], [self.pick(_NATIVES[2:6])]])
        return ec.ToolResult(call_id, content, self.is_odd())

    def sprinkled(self, blocks):
        while self.is_odd():
            odd = [self.text(), self.reasoning(), self.call(), self.result("a"), ec.Json([1])]
            odd += [self.pick(_MEDIA), self.pick(_NATIVES), self.pick(_NATIVES)]
            blocks.insert(self.random.randint(0, len(blocks)), self.pick(odd))
        return blocks

    def server_work(self):
        self.count += 1
        fields = {"anthropic": {"type": "server_tool_use"}}
        call = ec.ToolCall(f"srv{self.count}", "web_search", '{"query":"x"}', False, True, fields)
        found = {"type": "web_search_tool_result", "tool_use_id": call.id, "content": []}
        return [call, ec.Native("anthropic", found)][: self.pick([1, 2, 2])]

    def reply(self, target):
        api, model = self.pick([target, target, self.pick(TARGETS)])
        blocks = [self.reasoning() for _ in range(self.pick([0, 1, 1, 2]))]
        blocks += self.server_work() if self.is_odd() else []
        blocks += [self.text(), *[self.call() for _ in range(self.pick([0, 1, 2]))]]
        origin = ec.Origin(api, model, ec.vendor_of(model))
        reason = self.pick(["end_turn", None])
        return ec.Message(
            "assistant", self.sprinkled(blocks), origin, reason, complete=not self.is_odd()
        )

    def history(self, target):
        entries = [ec.Message.system(*self.sprinkled([self.text()]))][: self.pick([0, 1])]
        calls = ()
        for _ in range(self.random.randint(1, 4)):
            blocks = [self.result(call.id) for call in calls if not self.is_odd()] or [self.text()]
            blocks += [self.pick(_MEDIA)] if self.random.random() < 0.1 else []
            if len(entries) < 2 or not self.is_odd():
                entries.append(ec.Message.user(*self.sprinkled(blocks)))
            if self.is_odd():
                covers = self.random.randint(0, len(entries))
                markers = [ec.ResetReasoning(), ec.Checkpoint("so far", covers)]
                others = [ec.Message.system(self.text()), ec.Message.user(self.text())]
                entries.append(self.pick(markers + others))
            entries.append(self.reply(target))
            calls = entries[-1].tool_calls
        last = [self.result(call.id) for call in calls] or ["go"]
        return entries if self.is_odd() else [*entries, ec.Message.user(*last)]


def sample(seed):
    """A history, and the API, model and options to replay it with."""
    maker = _Maker(seed)
    target = maker.pick(TARGETS)
    options = maker.pick(
        [{}] * 5
        + [{"has_tools": False}, {"cache": True}, {"cache": "1h"}]
        + [{"keep_unknown": True}, {"unsigned_reasoning": True}]
    )
    return maker.history(target), *target, options
