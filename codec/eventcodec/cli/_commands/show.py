"""`eventcodec show`."""

from __future__ import annotations

from argparse import Namespace

from eventcodec.cli._conversations import read_conversation
from eventcodec.cli._files import Output
from eventcodec.cli._render import render_entry
from eventcodec.cli._status import Status


def run(options: Namespace) -> Status:
    conversation = read_conversation(options)
    prompt = conversation.system_prompt()
    sections = [
        f"{conversation.label(position)}: {render_entry(entry)}"
        for position, entry in enumerate([*prompt, *conversation.entries], -len(prompt))
    ]
    Output(options.output, options.force).text("\n".join(sections))
    return Status.OK
