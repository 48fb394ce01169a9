"""Chat's and Responses' streams as OpenAI sends them, written without the library."""

import string
import zlib

from tests.wire import to_json

GPT = "gpt-5-2025-08-07"
DONE = b"data: [DONE]\n\n"


def _padding(value):
    return string.ascii_letters[: 1 + zlib.crc32(to_json(value)) % 15]


def data(*events):
    return b"".join(b"data: %s\n\n" % to_json(event) for event in events)


# Chat


def chunk(delta=None, finish=None, index=0, model=GPT, **members):
    choice = {"index": index, "delta": delta or {}, "logprobs": None, "finish_reason": finish}
    return {
        "id": "chatcmpl-Dkt14Ba9lhru74ZWR5vtSIdUrQAjr",
        "object": "chat.completion.chunk",
        "created": 1780066942,
        "model": model,
        "service_tier": "default",
        "system_fingerprint": "fp_f116be6bc4",
        "choices": [choice],
        "usage": None,
        "obfuscation": _padding(delta),
        **members,
    }


def usage_chunk(prompt=12, completion=34, model=GPT, **members):
    counts = {"prompt_tokens": prompt, "completion_tokens": completion}
    usage = {**counts, "total_tokens": prompt + completion, **members}
    return chunk(model=model, choices=[], usage=usage)


def call_piece(index=None, id=None, name=None, arguments=None, **members):
    """A delta with a piece of one call. What is `None` is left out."""
    function = {"name": name, "arguments": arguments}
    piece = {"index": index, "id": id, "type": name and "function", **members}
    piece["function"] = {key: value for key, value in function.items() if value is not None}
    return {"tool_calls": [{key: value for key, value in piece.items() if value is not None}]}


def chat_chunks(*deltas, finish="stop", model=GPT):
    pieces = [
        chunk(delta, model=model) for delta in ({"role": "assistant", "content": ""}, *deltas)
    ]
    return [*pieces, chunk(finish=finish, model=model), usage_chunk(model=model)]


def chat(*deltas, **options):
    return data(*chat_chunks(*deltas, **options)) + DONE


# Responses


def response(output=(), status="completed", model=GPT, **members):
    usage = {
        "input_tokens": 12,
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens": 34,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": 46,
    }
    return {
        "id": "resp_0296f1f2e1228770016",
        "object": "response",
        "created_at": 1780066942,
        "status": status,
        "error": None,
        "incomplete_details": None,
        "instructions": "Be brief.",
        "model": model,
        "output": list(output),
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": None if status == "in_progress" else usage,
        **members,
    }


def reasoning_item(encrypted, *summaries, id="rs_1"):
    parts = [{"type": "summary_text", "text": text} for text in summaries]
    return {"id": id, "type": "reasoning", "encrypted_content": encrypted, "summary": parts}


def message_item(*texts, id="msg_1", **members):
    parts = [{"type": "output_text", "annotations": [], "logprobs": [], "text": t} for t in texts]
    head = {"id": id, "type": "message", "status": "completed", "role": "assistant"}
    return {**head, "content": parts, **members}


def call_item(call_id, arguments, name="lookup", id="fc_1", **members):
    head = {"id": id, "type": "function_call", "status": "completed", "arguments": arguments}
    return {**head, "call_id": call_id, "name": name, **members}


def item_event(stage, index, item):
    return {"type": f"response.output_item.{stage}", "output_index": index, "item": item}


def piece(kind, index, text, id="item", **members):
    members |= {"delta": text, "item_id": id, "obfuscation": _padding(text), "output_index": index}
    return {"type": f"response.{kind}.delta", **dict(sorted(members.items()))}


def item_events(index, item, *pieces):
    """An item from `added` to `done`. `pieces` are the deltas of its one part, if not all of it."""
    kind, place = item["type"], {"item_id": item.get("id"), "output_index": index}
    start, middle = dict(item), []
    if kind == "function_call":
        start |= {"arguments": "", "status": "in_progress"}
        texts = pieces or [item["arguments"]]
        middle = [piece("function_call_arguments", index, text, item["id"]) for text in texts]
        middle.append(
            {
                "type": "response.function_call_arguments.done",
                **place,
                "arguments": item["arguments"],
            }
        )
    elif kind in ("message", "reasoning"):
        member, number, part_event, text_event = {
            "message": ("content", "content_index", "content_part", "output_text"),
            "reasoning": (
                "summary",
                "summary_index",
                "reasoning_summary_part",
                "reasoning_summary_text",
            ),
        }[kind]
        start[member] = []
        for position, part in enumerate(item[member]):
            at = {number: position} | ({"logprobs": []} if kind == "message" else {})
            middle += [
                {
                    "type": f"response.{part_event}.added",
                    **place,
                    number: position,
                    "part": {**part, "text": ""},
                },
                *(
                    piece(text_event, index, text, item["id"], **at)
                    for text in pieces or [part["text"]]
                ),
                {"type": f"response.{text_event}.done", **place, **at, "text": part["text"]},
                {"type": f"response.{part_event}.done", **place, number: position, "part": part},
            ]
    return [item_event("added", index, start), *middle, item_event("done", index, item)]


def terminal(output=(), reason=None, **members):
    status = "incomplete" if reason else "completed"
    details = {"incomplete_details": reason and {"reason": reason}}
    return {"type": f"response.{status}", "response": response(output, status, **details | members)}


CREATED = {"type": "response.created", "response": response(status="in_progress")}


def responses_events(*runs, reason=None):
    """A whole reply, from each item's events."""
    events = [event for run in runs for event in run]
    output = [event["item"] for event in events if event["type"] == "response.output_item.done"]
    return [CREATED, *events, terminal(output, reason)]


def named(*events):
    return b"".join(
        b"event: %s\ndata: %s\n\n"
        % (event["type"].encode(), to_json({**event, "sequence_number": n}))
        for n, event in enumerate(events)
    )


def responses(*items, reason=None):
    runs = [item_events(index, item) for index, item in enumerate(items)]
    return named(*responses_events(*runs, reason=reason))
