"""`eventcodec convert`."""

from __future__ import annotations

from argparse import Namespace

import eventcodec as ec
from eventcodec.cli._conversations import read_conversation
from eventcodec.cli._files import Output
from eventcodec.cli._status import Status
from eventcodec.cli._terminal import one_line, tell


def run(options: Namespace) -> Status:
    output = Output(options.output, options.force)
    format = options.to or ("json" if output.path is None else output.format())
    if format is None:
        raise ec.ArgumentError(f"the extension of {output.path!r} names no format; pass --to")
    conversation = read_conversation(options)
    request = conversation.request
    settings = {} if request is None else request.options | request.rest
    settings.pop("system", None)
    output.history([*conversation.system_prompt(), *conversation.entries], format)
    if names := [name for name, value in settings.items() if value != []]:
        tell(one_line(f"a history has no place for {', '.join(names)}"))
    return Status.OK
