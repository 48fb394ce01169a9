"""`eventcodec build`."""

from __future__ import annotations

from argparse import Namespace

import eventcodec as ec
from eventcodec.cli._captures import find_capture
from eventcodec.cli._files import Output, read_input
from eventcodec.cli._render import render_message
from eventcodec.cli._saved.unwrap import unwrap
from eventcodec.cli._status import Status


def run(options: Namespace) -> Status:
    capture = find_capture(unwrap(read_input(options.file)), options.pick, options.api)
    try:
        message = capture.message(options.model, options.vendor, options.server)
    except ec.StreamError as error:
        if error.partial is not None and error.partial.content:
            _write(error.partial, options)
        error.add_note("The message is incomplete. 'eventcodec inspect' shows where it breaks.")
        raise
    _write(message, options)
    return Status.OK


def _write(message: ec.Message, options: Namespace) -> None:
    output = Output(options.output, options.force)
    format = output.format()
    if options.json:
        output.history([message], "json")
    elif format:
        output.history([message], format)
    else:
        output.text(render_message(message))
