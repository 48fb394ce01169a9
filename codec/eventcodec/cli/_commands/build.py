"""`eventcodec build`."""

from __future__ import annotations

from argparse import Namespace
from io import BytesIO

import eventcodec as ec
from eventcodec.cli._captures import detect_api
from eventcodec.cli._files import Output, read_input
from eventcodec.cli._render import render_message
from eventcodec.cli._status import InputError, Status


def run(options: Namespace) -> Status:
    data = read_input(options.file)
    api = options.api or detect_api(data)
    if api is None:
        raise InputError("no frame holds a model's event; 'eventcodec inspect' lists the frames")
    try:
        message = ec.read_message(BytesIO(data), api, options.model, vendor=options.vendor)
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
