"""A reply while it is arriving: its blocks, and all that is known about them."""

from __future__ import annotations

from typing import Any

from msgspec.structs import force_setattr

from eventcodec._builder.allowance import Allowance
from eventcodec._builder.block_list import BlockList
from eventcodec._builder.blocks import IndexedBlocks
from eventcodec._builder.deltas import Delta
from eventcodec._jsontext import text_size
from eventcodec._servers import GUARDRAIL, is_filtered
from eventcodec.errors import ProtocolError, excerpt
from eventcodec.frozen import unshared
from eventcodec.limits import Limits, check_limits
from eventcodec.message import (
    UNMAPPED,
    Block,
    Ending,
    Message,
    Native,
    Origin,
    Role,
    Text,
    ToolCall,
    Usage,
)


class MessageDraft:
    """All that an API may do to a message. Whatever is kept counts against the limits."""

    def __init__(self, origin: Origin, limits: Limits, shows_deltas: bool) -> None:
        check_limits(limits)
        self._allowance = Allowance(limits)
        self._list = BlockList(self._allowance, limits.max_blocks, shows_deltas)
        self.blocks = IndexedBlocks(self._list, self._allowance)
        self.limits = limits
        self.shows_deltas = shows_deltas
        self.origin = origin
        self.role: Role = "assistant"
        self.stop_reason: str | None = None
        self.usage: Usage | None = None
        self.is_streamed = True
        self.has_sdk_data = False  # Whether any of it came as objects, and not as JSON text.
        self.started = False
        self.stopped = False
        self.has_last_event = False  # Whether all that follows the stop has come as well.
        self._is_filtered = False
        self._id: object = None
        self._takeover: object = None
        self._forbidden: list[str] = []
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
        """Keep fields in `extra`. A later value replaces an earlier, but an intervention stands."""
        known = self._extra.get(api)
        if fields and not (known and fields.items() <= known.items()):  # Some come on every event.
            self._allowance.spend_on_data(fields)
        for name, value in fields.items():
            if name == UNMAPPED:
                self.keep(api, {name: value})
            elif value is not None and not (self._is_filtered and name == GUARDRAIL):
                self._extra.setdefault(api, {})[name] = value
        if GUARDRAIL in fields and is_filtered(fields):
            self._is_filtered = True

    def merge(self, api: str, name: str, members: dict[str, Any]) -> None:
        """Add members to an object in `extra` that arrives in parts."""
        if members:
            self._allowance.spend_on_data(members)
            self._merged.setdefault((api, name), {}).update(members)

    def keep(self, api: str, event: object) -> None:
        """Keep an event that has no other place."""
        self._allowance.spend_on_data(event)
        self._unmapped.setdefault(api, []).append(event)

    def keep_at(self, index: int, api: str, part: object) -> None:
        """Keep part of a block's event with the block, or with the message if none is open."""
        if not self.blocks.keep(index, api, part):
            self._allowance.spend_on_data(part)
            self._unmapped.setdefault(api, []).append({"index": index, "event": part})

    def pay_for(self, value: object) -> None:
        """Count data that an API holds until it can become part of a block."""
        self._allowance.spend_on_data(value)

    def forbid(self, call_id: str) -> None:
        """This call must not run, though its input may look whole."""
        self._forbidden.append(call_id)

    def note_takeover(self, block: Native) -> None:
        """Another model wrote what follows this block, so no call before it may run."""
        self._takeover = block.data

    def stop(self, reason: str | None, ending: Ending | None) -> None:
        """Complete the message. `ending` is what the reason means, and decides which calls may run.

        A later call may give a reason that the first one lacked.
        """
        if not self.stopped:
            self._unfinished = self.blocks.seal()
        elif reason is None or reason == self.stop_reason:
            return
        elif self.stop_reason is not None:
            reasons = f"{excerpt(self.stop_reason)} and {excerpt(reason)}"
            raise ProtocolError(f"the message stopped twice, for the reasons {reasons}")
        self._allowance.spend(text_size(reason or ""))
        self.stop_reason = reason
        content = list(self._list.freeze())
        if self.blocks.shares_indexes():
            _check_repeated_calls(content)
        if ending not in ("refused", "failed"):
            self._release_calls(content, out_of_tokens=ending in ("length", "cut"))
        self._final_content = tuple(content)
        self.stopped = True

    def take_deltas(self) -> list[Delta]:
        """What has changed since the last call."""
        return self._list.take_deltas()

    def message(self) -> Message:
        """The message so far, which is complete if it has stopped."""
        return self._freeze(complete=self.stopped)

    def partial(self) -> Message:
        """The message so far, after a failure."""
        return self._freeze(complete=False)

    def _release_calls(self, content: list[Any], out_of_tokens: bool) -> None:
        """Make the calls runnable whose input is whole."""
        unfinished = set(map(id, self._unfinished)) if out_of_tokens else ()
        forbidden = set(self._forbidden) if self._forbidden else ()
        is_last = True
        for position in range(len(content) - 1, -1, -1):
            call = content[position]
            if type(call) is Native and call.data == self._takeover:
                break
            was_last, is_last = is_last, is_last and type(call) is Text and not call.text.strip()
            if type(call) is not ToolCall or call.server or call.id in forbidden:
                continue
            if not out_of_tokens:
                is_cut = False
            elif self.is_streamed:
                is_cut = not call.arguments and (was_last or id(call) in unfinished)
            else:  # The service has closed the JSON, so only the call's position gives it away.
                is_cut = was_last
            if not is_cut and self._allowance.spend_on_input(call.arguments):
                content[position] = ToolCall(
                    call.id, call.name, call.arguments, True, False, call.extra, call.signature
                )

    def _freeze(self, complete: bool) -> Message:
        content = self._final_content if complete and not self._is_filtered else self._list.freeze()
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
