"""Whatever a history holds is either sent or named by a repair, and the rules can resume."""

import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import eventcodec as ec
from tests.history.support import user
from tests.history.test_replay_properties import TARGETS, cases, replayed, thorough


def labelled(history):
    """The history with a mark of its own in every piece of content, and the marks by position."""
    marks = []

    def mark(position):
        marks.append((position, f"M{len(marks):04}m"))
        return marks[-1][1]

    def label(block, position):
        match block:
            case ec.Text(text) if text.strip():
                signature = mark(position) if text == "x" and position % 3 == 0 else None
                return replace(block, text=mark(position) + text, signature=signature)
            case ec.Reasoning(text, signature):
                signature = signature and mark(position)
                return replace(block, text=mark(position) + text, signature=signature)
            case ec.RedactedReasoning(data) if data:
                return ec.RedactedReasoning(mark(position).encode() + data)
            case ec.ToolCall(arguments='{"q":1}' | '{"q":'):
                return replace(block, arguments=block.arguments.replace("q", mark(position)))
            case ec.ToolResult(content=content):
                return replace(block, content=[label(item, position) for item in content])
            case ec.Json({"a": 1}):
                return ec.Json({"a": mark(position)})
            case ec.Media(data=bytes(data)):
                return replace(block, data=data + mark(position).encode())
            case ec.Media(text=str()):
                return replace(block, text=mark(position))
            case ec.Media(reference=str(reference)):
                return replace(block, reference=f"{reference}/{mark(position)}")
        return block

    entries = list(history)
    for position, entry in enumerate(entries):
        if isinstance(entry, ec.Message):
            content = [label(block, position) for block in entry.content]
            is_imported = entry.role != "assistant" and position % 4 == 0
            extra = {"anthropic": {"tracking_id": mark(position)}} if is_imported else {}
            entries[position] = replace(entry, content=content, extra=extra)
    return entries, marks


def replace(value, **changes):
    fields = {name: getattr(value, name) for name in value.__struct_fields__}
    return type(value)(**fields | changes)


def all_that_is_in(value):
    """Its text, with base64 undone."""
    if isinstance(value, dict):
        return " ".join([*value, *map(all_that_is_in, value.values())])
    if isinstance(value, list):
        return " ".join(map(all_that_is_in, value))
    try:
        return f"{value} {base64.b64decode(value.rpartition('base64,')[2], validate=True)}"
    except (AttributeError, ValueError):
        return str(value)


@thorough
@given(cases(), st.booleans())
def test_each_piece_is_sent_or_named_by_a_lossy_repair(case, has_tools):
    history, target = case
    history, marks = labelled(history)
    request = replayed(history, target, has_tools=has_tools)
    sent = all_that_is_in(json.loads(request.json()))
    checkpoints = [entry for entry in history if isinstance(entry, ec.Checkpoint)]
    covers = checkpoints[-1].covers if checkpoints else 0
    for position, entry in enumerate(history):
        if position < covers and getattr(entry, "role", None) != "system":
            continue
        missing = [mark for at, mark in marks if at == position and mark not in sent]
        named = [repair for repair in request.repairs if repair.position == position]
        assert not missing or any(repair.lossy for repair in named), (missing, named)
        # One repair may cover a whole message, or a call or result with all that is in it.
        wholesale = {"failed-reply", "server-tool", "misplaced-block", "superseded-attempt"}
        if not wholesale & {repair.rule for repair in named}:
            assert len(missing) <= 2 * sum(repair.lossy for repair in named), (missing, named)


def test_that_property_fails_for_a_replay_that_ignores_its_input(monkeypatch):
    replay = ec.replay
    monkeypatch.setattr(ec, "replay", lambda _, *target, **options: replay([user("go")], *target))
    with pytest.raises(AssertionError):
        test_each_piece_is_sent_or_named_by_a_lossy_repair.hypothesis.inner_test(
            ([user("words")], TARGETS[0]), True
        )
