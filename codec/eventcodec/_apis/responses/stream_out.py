"""A reply as Responses spells it. Neighbouring texts are the parts of one message."""

from __future__ import annotations

import time
from collections.abc import Mapping
from itertools import count
from typing import Any, Final

from eventcodec._apis.chat.stream_out import OpenAiWriter, error_of
from eventcodec._apis.envelopes import SLOT, Introduced, Numbered, ServerSent, Template
from eventcodec._apis.members import if_kind
from eventcodec._apis.request_format import JsonObject
from eventcodec._apis.request_in import local_id
from eventcodec._apis.responses.items import API, CALL_INPUTS
from eventcodec._apis.responses.request_in import is_refusal
from eventcodec._apis.responses.request_out import FORMAT
from eventcodec._apis.stream_out import Failure, with_id
from eventcodec._repairs.turn import members_of
from eventcodec._repairs.untyped import own_fields
from eventcodec.message import Block, Ending, Message, Native, Origin, Reasoning, Text, ToolCall

_COMPLETED = "completed"
_STOP_REASONS: Final[Mapping[Ending, tuple[str, ...]]] = {
    "finished": (_COMPLETED,),
    "tool_calls": (_COMPLETED,),
    "length": ("max_output_tokens",),
    "refused": ("content_filter",),
}
_PREFIXES: dict[type, str] = {Text: "msg", Reasoning: "rs", ToolCall: "fc"}
_NUMBER = "sequence_number"
# A response repeats these from its request, which is not known here. Clients require them.
_ECHOED: JsonObject = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}


class ResponsesWriter(OpenAiWriter):
    spelling = API
    stop_reasons = _STOP_REASONS
    overflow_sentence = "Your input exceeds the context window of this model."
    corrects_text = True

    def __init__(self, model: str | None) -> None:
        super().__init__(model)
        self._numbers = count()
        self._head: JsonObject = {}
        self._output: list[JsonObject] = []  # The items that have ended.
        self._cut_calls: set[int] = set()  # Their positions there.
        self._message_ids: set[str] = set()
        self._id = ""  # Of the open item.
        self._added: JsonObject = {}  # That item, as it began.
        self._texts: list[Text] = []  # Its parts that have ended, if it is a message.

    def shares_state_with(self, origin: Origin) -> bool:
        return origin.api is None and origin.vendor == "openai"

    def writes(self, block: Block) -> bool:
        return type(block) is Native and "part" not in block.data

    def passes_on(self, event: JsonObject) -> bool:
        """What has no type may be only the rest of an event, which alone could mean anything."""
        return type(event.get("type")) is str

    def as_opened(self, block: Block, opened: Block) -> Block:
        """Clients know an item by its id, which some servers change on the way."""
        return with_id(block, API, _id_of(opened)) if _id_of(block) != _id_of(opened) else block

    def begin(self, message: Message) -> None:
        super().begin(message)
        own = own_fields(message.extra, API)
        self._head = {
            "id": own.get("id") or local_id("resp"),
            "object": "response",
            "created_at": own.get("created_at", int(time.time())),
            "model": self.model or "unknown",
        }
        for name in ("created", "in_progress"):
            self._emit(name, response=self._response("in_progress"))

    def open(self, index: int, block: Block) -> Template | None:
        if not (self._texts and type(block) is Text and _share_a_message(self._texts[0], block)):
            self._end_message()
            self._add_item(block)
        if type(block) is Text:
            self._emit("content_part.added", **self._in_part(), part=_part(block))
            if is_refusal(block):
                return self._template("refusal", self._in_part())
            return self._template("output_text", {**self._in_part(), "logprobs": []})
        if type(block) is Reasoning:
            return self._open_summary()
        is_function = type(block) is ToolCall and _is_function(block)
        return self._template("function_call_arguments", self._in_item()) if is_function else None

    def _add_item(self, block: Any) -> None:
        if type(block) is Native:
            self._added = FORMAT.write_item(block)
        else:
            own = _id_of(block)
            is_new = own not in self._message_ids  # A text may go on after another item.
            self._id = own if own and is_new else local_id(_PREFIXES[type(block)])
            self._added = self._item([block]) | _when_added(block)
        self._emit("output_item.added", output_index=len(self._output), item=self._added)

    def _open_summary(self) -> Template:
        place = {**self._in_item(), "summary_index": 0}
        pieces = self._template("reasoning_summary_text", place)

        def first(text: str) -> bytes:
            self._emit("reasoning_summary_part.added", **place, part=_summary(""))
            return pieces.fill(text)

        return Introduced(first, pieces)

    def close(self, index: int, block: Block, is_cut: bool) -> None:
        if type(block) is Text:
            self._close_part(block)
        elif type(block) is ToolCall:
            self._close_call(block, is_cut)
        elif type(block) is Reasoning:
            if block.text:
                place = {**self._in_item(), "summary_index": 0}
                self._emit("reasoning_summary_text.done", **place, text=block.text)
                self._emit("reasoning_summary_part.done", **place, part=_summary(block.text))
            self._end_item(self._item([block]))
        else:
            self._end_item(FORMAT.write_item(block))

    def _close_part(self, block: Text) -> None:
        place, part = self._in_part(), _part(block)
        for number, each in enumerate(part.get("annotations", ())):
            name = "output_text.annotation.added"
            self._emit(name, **place, annotation_index=number, annotation=each)
        if is_refusal(block):
            self._emit("refusal.done", **place, refusal=block.text)
        else:
            self._emit("output_text.done", **place, text=block.text, logprobs=[])
        self._emit("content_part.done", **place, part=part)
        self._texts.append(block)

    def _close_call(self, call: ToolCall, is_cut: bool) -> None:
        so_far = {"arguments": call.arguments} if _is_function(call) else {}
        if is_cut:  # Some clients run any call that is done, whatever its status.
            self._cut_calls.add(len(self._output))
            self._output.append(self._added | so_far | {"status": "incomplete"})
            return
        place, item = self._in_item(), self._item([call]) | {"status": _COMPLETED}
        if _is_function(call):
            if text := self.missing_input(call):
                self._emit("function_call_arguments.delta", **place, delta=text)
            arguments = item["arguments"] = call.arguments + text
            self._emit("function_call_arguments.done", **place, name=call.name, arguments=arguments)
        elif item["type"] == "custom_tool_call":
            self._emit("custom_tool_call_input.delta", **place, delta=item["input"])
            self._emit("custom_tool_call_input.done", **place, input=item["input"])
        self._end_item(item)

    def _end_message(self, status: str = _COMPLETED) -> None:
        if self._texts:
            self._end_item(self._item(self._texts) | {"status": status})
            self._message_ids.add(self._id)
            self._texts = []

    def _end_item(self, item: JsonObject) -> None:
        self._emit("output_item.done", output_index=len(self._output), item=item)
        self._output.append(item)

    def pass_on(self, message: Message) -> None:
        for event in self.untyped_events(message):
            self._emit_event(event)

    def end(self, message: Message, stop_reason: str) -> None:
        response = self._ended(message, stop_reason)
        self._emit(response["status"], response=response)

    def error(self, failure: Failure) -> None:
        """Some clients heed only the first of these events, and some only the second."""
        if not self._head:
            self.begin(Message("assistant"))
        said = {"code": failure.code, "message": failure.sentence}
        self._emit_event({"type": "error", **said, "param": None, "error": error_of(failure)})
        self._emit("failed", response=self._response("failed") | {"error": said})

    def response(self, message: Message, stop_reason: str) -> JsonObject:
        response = self._ended(message, stop_reason)
        whole = [item for at, item in enumerate(self._output) if at not in self._cut_calls]
        return response | {"output": whole}

    def _ended(self, message: Message, stop_reason: str) -> JsonObject:
        status = _COMPLETED if stop_reason == _COMPLETED else "incomplete"
        self._end_message(status)
        return {
            **own_fields(message.extra, API),
            **self._response(status),
            "incomplete_details": None if stop_reason == status else {"reason": stop_reason},
            "usage": self.usage(message, "input_tokens", "output_tokens"),
        }

    def _response(self, status: str) -> JsonObject:
        unknown = dict.fromkeys(("error", "incomplete_details", "usage"))
        return {**self._head, "status": status, "output": self._output, **_ECHOED, **unknown}

    def _item(self, blocks: list[Any]) -> JsonObject:
        first = with_id(blocks[0], API, self._id)
        if type(first) is Text:
            return FORMAT.write_reply([first, *blocks[1:]])
        return FORMAT.write_item(first)

    def _in_item(self) -> JsonObject:
        return {"item_id": self._id, "output_index": len(self._output)}

    def _in_part(self) -> JsonObject:
        return {**self._in_item(), "content_index": len(self._texts)}

    def _template(self, subject: str, place: JsonObject) -> Template:
        name = f"response.{subject}.delta"
        event = {"type": name, **place, "delta": SLOT}
        return Numbered(ServerSent(name), event, _NUMBER, self._numbers)

    def _emit(self, name: str, /, **members: object) -> None:
        self._emit_event({"type": f"response.{name}", **members})

    def _emit_event(self, event: JsonObject) -> None:
        numbered = {**event, _NUMBER: next(self._numbers)}
        self.events.append(ServerSent(event.get("type")).around(numbered))


def _id_of(block: Block) -> str | None:
    id: str | None = if_kind(members_of(block, API).get("id"), str)
    return id


def _share_a_message(first: Text, later: Text) -> bool:
    one, other = members_of(first, API), members_of(later, API)
    return all(one.get(name) == other.get(name) for name in ("id", "phase"))


def _is_function(call: ToolCall) -> bool:
    return if_kind(members_of(call, API).get("type"), str) not in CALL_INPUTS


def _when_added(block: Block) -> JsonObject:
    """How an item that has just begun differs from a whole one with no text."""
    if type(block) is ToolCall:
        return {"status": "in_progress"} | ({"arguments": ""} if _is_function(block) else {})
    return {"status": "in_progress", "content": []} if type(block) is Text else {}


def _part(text: Text) -> JsonObject:
    """Only a message that has an id is written in parts."""
    part: JsonObject = FORMAT.write_reply([with_id(text, API, "msg")])["content"][0]
    return part


def _summary(text: str) -> JsonObject:
    return {"type": "summary_text", "text": text}


writer_for = ResponsesWriter
