"""Seeded, wire-true inputs. Nothing here uses the library, so no contender shapes its own input."""

import base64
import json
import random
from functools import lru_cache

from tests import gemini_wire, openai_wire, wire

CHUNK_SIZE = 16 * 1024

_SENTENCE = (
    "the of and to in is that it for on with as this by we can now first then check file result "
    "value table query order customer total because however therefore function returns error "
    "should would need look at each row column index date amount compare before after"
)
_CJK_SENTENCE = "我们 首先 检查 文件 结果 因为 所以 函数 返回 错误 比较 日付 金額 確認 します 、 。"
_ENGLISH, _CJK = _SENTENCE.split(), _CJK_SENTENCE.split()
_ACCENTED = ["café", "naïve", "größer", "—", "→", "€12", "日本語", "✓"]


def words(rng, count, script="latin"):
    if script == "cjk":
        return "".join(rng.choices(_CJK, k=count))
    picked = [rng.choice(_ACCENTED if rng.random() < 0.03 else _ENGLISH) for _ in range(count)]
    return " " + " ".join(picked) + ("\n" if rng.random() < 0.05 else "")


def signature(rng, size=300):
    return base64.b64encode(rng.randbytes(size)).decode()


def _reply(count, script, shape, seed):
    """The deltas of a reply that has about `count` events: reasoning, text, then tool input."""
    rng = random.Random(seed)
    deltas = max(count - 8, 3)
    shares = {"mixed": (0.4, 0.4), "tool": (0, 0)}[shape]
    thinking, text = (int(deltas * share) for share in shares)
    pieces = [words(rng, rng.randint(1, 5), script) for _ in range(deltas)]
    body = [json.dumps(piece, ensure_ascii=False)[1:-1] for piece in pieces[thinking + text :]]
    body[0] = '{"path": "notes.md", "content": "' + body[0]
    body[-1] += '"}'
    return pieces[:thinking], signature(rng), pieces[thinking : thinking + text], body


@lru_cache(maxsize=2)
def converse_frames(count, script="latin", shape="mixed", seed=1):
    thinking, signed, text, arguments = _reply(count, script, shape, seed)
    frames = [wire.START]
    if thinking:
        frames += [wire.delta(0, reasoningContent={"text": piece}) for piece in thinking]
        frames += [wire.delta(0, reasoningContent={"signature": signed}), wire.block_stop(0)]
        frames += [*(wire.delta(1, text=piece) for piece in text), wire.block_stop(1)]
    index = 2 if thinking else 0
    call = {"name": "write_file", "toolUseId": "tooluse_kZJMlvQmRJ6eAyJE5GIl7Q"}
    frames.append(wire.block_start(index, toolUse=call))
    frames += [wire.delta(index, toolUse={"input": piece}) for piece in arguments]
    usage = {"inputTokens": 812, "outputTokens": 3 * count, "totalTokens": 812 + 3 * count}
    return [
        *frames,
        wire.block_stop(index),
        wire.event("messageStop", {"stopReason": "tool_use"}),
        wire.event("metadata", {"metrics": {"latencyMs": 5120}, "usage": usage}),
    ]


def redacted_body(count, size):
    rng = random.Random(2)
    blocks = [wire.redacted(index, signature(rng, size).encode()) for index in range(count)]
    return wire.converse(*blocks)


def claude_events(count, script="latin", shape="mixed", seed=1):
    thinking, signed, text, arguments = _reply(count, script, shape, seed)
    blocks = []
    if thinking:
        blocks.append(
            wire.claude_block(
                0,
                {"type": "thinking", "thinking": "", "signature": ""},
                *({"type": "thinking_delta", "thinking": piece} for piece in thinking),
                {"type": "signature_delta", "signature": signed},
            )
        )
        deltas = ({"type": "text_delta", "text": piece} for piece in text)
        blocks.append(wire.claude_block(1, {"type": "text", "text": ""}, *deltas))
    call = {"type": "tool_use", "id": "toolu_01T1x1fJ34qAmk2tNTrN7Up6", "name": "write_file"}
    deltas = ({"type": "input_json_delta", "partial_json": piece} for piece in arguments)
    blocks.append(wire.claude_block(len(blocks), {**call, "input": {}}, *deltas))
    events = wire.claude_events(*blocks, stop="tool_use")
    events[-2]["usage"]["input_tokens"] = 12  # The service repeats it at the end.
    return events


def sse_frames(*args, **kwargs):
    return [wire.sse(event) for event in claude_events(*args, **kwargs)]


def invoke_frames(*args, **kwargs):
    return [wire.invoke(event) for event in claude_events(*args, **kwargs)]


CALL_ID = "call_ylSv4Nh5Sjuh7WtTbFOBDPKc"


def chat_frames(count, script="latin", shape="mixed", seed=1):
    """OpenAI shows no reasoning here, so that share is text too."""
    thinking, _, text, arguments = _reply(count + 4, script, shape, seed)
    deltas = [{"content": piece} for piece in thinking + text]
    deltas.append(openai_wire.call_piece(0, CALL_ID, "write_file", ""))
    deltas += [openai_wire.call_piece(0, arguments=piece) for piece in arguments]
    chunks = openai_wire.chat_chunks(*deltas, finish="tool_calls")
    return [*map(openai_wire.data, chunks), openai_wire.DONE]


def responses_frames(count, script="latin", shape="mixed", seed=1):
    thinking, signed, text, arguments = _reply(count - 9, script, shape, seed)
    suffix = "060b1ce986da3b1c016a3c11b3a1d48193a4f6a0c6b1c2d3e4"
    call = openai_wire.call_item(CALL_ID, "".join(arguments), "write_file", f"fc_{suffix}")
    items = [
        (openai_wire.reasoning_item(signed, "".join(thinking), id=f"rs_{suffix}"), thinking),
        (openai_wire.message_item("".join(text), id=f"msg_{suffix}"), text),
        (call, arguments),
    ]
    items = [each for each in items if each[1]]
    runs = [openai_wire.item_events(n, item, *pieces) for n, (item, pieces) in enumerate(items)]
    events = openai_wire.named(*openai_wire.responses_events(*runs))
    return [event + b"\n\n" for event in events.split(b"\n\n")[:-1]]


def gemini_frames(count, script="latin", shape="mixed", seed=1):
    """A call comes whole, so the text has its share of the events."""
    thinking, signed, text, arguments = _reply(count + 7, script, shape, seed)
    parts = [{"text": piece, "thought": True} for piece in thinking]
    parts += [{"text": piece} for piece in text + text[: len(arguments)]]
    parts.append(gemini_wire.call("write_file", json.loads("".join(arguments)), signed))
    return [gemini_wire.sse(chunk) for chunk in gemini_wire.chunks(*parts)]


def chunked(frames, size=CHUNK_SIZE):
    body = b"".join(frames)
    return [body[start : start + size] for start in range(0, len(body), size)]


def agent_history(count, seed=3):
    """A tool loop as boto3 takes it: signed and redacted reasoning, calls, results and answers."""
    rng = random.Random(seed)
    messages = []
    call_ids = []
    while len(messages) < count:
        if call_ids:
            content = [_result(rng, call_id) for call_id in call_ids]
        else:
            content = [{"text": words(rng, rng.randint(8, 60))}]
        messages.append({"role": "user", "content": content})
        readable = {"text": words(rng, rng.randint(20, 150)), "signature": signature(rng)}
        content = [{"reasoningContent": {"reasoningText": readable}}]
        if rng.random() < 0.1:
            content.append({"reasoningContent": {"redactedContent": signature(rng, 600).encode()}})
        content.append({"text": words(rng, rng.randint(5, 80))})
        call_ids = [
            f"tooluse_{rng.randbytes(11).hex()}" for _ in range(rng.choice((0, 1, 1, 1, 2)))
        ]
        if len(messages) + 1 >= count:
            call_ids = []
        for call_id in call_ids:
            query = {"query": words(rng, 6), "limit": rng.randint(1, 50), "fields": ["id", "total"]}
            content.append({"toolUse": {"toolUseId": call_id, "name": "search", "input": query}})
        messages.append({"role": "assistant", "content": content})
    return messages


def _result(rng, call_id):
    if rng.random() < 0.25:
        rows = [{"id": rng.randint(1, 10**6), "title": words(rng, 4)} for _ in range(5)]
        content = {"json": {"rows": rows, "more": False}}
    else:
        content = {"text": words(rng, rng.randint(20, 250))}
    return {"toolResult": {"toolUseId": call_id, "content": [content]}}
