"""A reply while it is arriving: its blocks, and all that is known about them."""

from __future__ import annotations

from typing import Any

from msgspec.structs import force_setattr

from eventcodec.builder.blocks import Blocks
from eventcodec.errors import ProtocolError, excerpt
from eventcodec.frozen import unshared
from eventcodec.limits import Limits, check_limits
from eventcodec.message import (
    UNMAPPED,
    Block,
    Message,
    Native,
    Origin,
    Role,
    Text,
    ToolCall,
    Usage,
)


class Reply:
    """The calls that an API's mapping makes for the message as a whole."""

    def __init__(self, origin: Origin, limits: Limits) -> None:
        check_limits(limits)
        self.blocks = Blocks(limits)
        self.origin = origin
        self.role: Role = "assistant"
        self.stop_reason: str | None = None
        self.usage: Usage | None = None
        self.started = False
        self.stopped = False
        self.has_last_event = False  # Whether all that follows the stop has come as well.
        self.filtered = False  # A filter stepped in, whatever the stop reason says.
        self.limits = limits
        self.takeover: object = None  # The data of a block after which another model wrote.
        self.resembles: str | None = None  # The other API whose events have come, if any.
        self._id: object = None
        self._unfinished: list[Block] = []
        self._extra: dict[str, dict[str, Any]] = {}
        self._merged: dict[tuple[str, str], dict[str, Any]] = {}
        self._unmapped: dict[str, list[Any]] = {}
        self._final_content: tuple[Block, ...] = ()

    def start(self, message_id: object) -> bool:
        """Whether this start is the first. A gateway may send the same message's twice."""
        if not self.started:
            self.started = True
            self._id = message_id
            return True
        if message_id != self._id:
            raise ProtocolError("a second message started in the same stream", retryable=True)
        self.blocks.doubt()
        return False

    def annotate(self, api: str, fields: dict[str, Any]) -> None:
        """Keep admitted fields in `extra`. A later value replaces an earlier one."""
        for name, value in fields.items():
            if name == UNMAPPED:
                self.keep(api, {name: value})
            elif value is not None:
                self._extra.setdefault(api, {})[name] = value

    def merge(self, api: str, name: str, members: dict[str, Any]) -> None:
        """Add admitted members to an object in `extra` that arrives in parts."""
        if members:
            self._merged.setdefault((api, name), {}).update(members)

    def keep(self, api: str, event: object) -> None:
        """Keep an admitted event that has no other place."""
        self._unmapped.setdefault(api, []).append(event)

    def keep_at(self, index: int, api: str, part: object) -> None:
        """Keep part of a block's event with the block, or with the message if none is open."""
        if not self.blocks.keep(index, api, part):
            self.keep(api, {"index": index, "event": part})

    def stop(self, reason: str | None, trusted: bool, out_of_tokens: bool, whole: bool) -> None:
        """Complete the message, and decide which of its calls may run.

        `whole` says that the reply was not streamed. The service has then closed the JSON of a
        call that ran out of tokens, so that only its position gives it away.

        A later call may give a reason that the first one lacked.
        """
        if not self.stopped:
            self._unfinished = self.blocks.seal()
        elif reason is None or reason == self.stop_reason:
            return
        elif self.stop_reason is not None:
            reasons = f"{excerpt(self.stop_reason)} and {excerpt(reason)}"
            raise ProtocolError(f"the message stopped twice, for the reasons {reasons}")
        self.stop_reason = reason
        unfinished = set(map(id, self._unfinished)) if out_of_tokens else ()
        content = list(self.blocks.content())
        if self.blocks.shares_indexes():
            _check_repeated_calls(content)
        is_last = True
        for position in range(len(content) - 1, -1, -1):
            call = content[position]
            if not trusted or (type(call) is Native and call.data == self.takeover):
                break
            was_last, is_last = is_last, is_last and type(call) is Text and not call.text.strip()
            if type(call) is not ToolCall or call.server:
                continue
            if whole:
                is_cut = out_of_tokens and was_last
            else:
                is_cut = (
                    out_of_tokens and not call.arguments and (was_last or id(call) in unfinished)
                )
            if not is_cut and self.blocks.admit_input(call.arguments):
                content[position] = ToolCall(
                    call.id, call.name, call.arguments, True, False, call.extra
                )
        self._final_content = tuple(content)
        self.stopped = True

    def message(self, failed: bool) -> Message:
        """The message so far. It is complete only if it has stopped and nothing has failed."""
        complete = self.stopped and not failed
        content = self._final_content if complete and not self.filtered else self.blocks.content()
        extra = {api: dict(fields) for api, fields in self._extra.items()}
        for (api, name), members in self._merged.items():
            extra.setdefault(api, {})[name] = dict(members)
        for api, events in self._unmapped.items():
            extra.setdefault(api, {})[UNMAPPED] = list(events)
        message = Message(
            self.role, (), self.origin, self.stop_reason, self.usage, complete, unshared(extra)
        )
        force_setattr(message, "content", content)  # Checking each block would slow snapshots.
        return message


def _check_repeated_calls(content: list[Any]) -> None:
    """A call's start that came again, at an index in use, would run the tool with no input."""
    has_input: dict[tuple[str, str], bool] = {}
    for call in content:
        if type(call) is ToolCall:
            key = call.id, call.name
            if key in has_input and not (has_input[key] and call.arguments):
                raise ProtocolError(f"the call {excerpt(call.id)} started twice")
            has_input[key] = bool(call.arguments)
