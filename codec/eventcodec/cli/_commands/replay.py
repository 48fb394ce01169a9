"""`eventcodec replay`."""

from __future__ import annotations

from argparse import Namespace

from eventcodec.cli._files import Output
from eventcodec.cli._requests import make_request
from eventcodec.cli._status import Status
from eventcodec.cli._terminal import tell


def run(options: Namespace) -> Status:
    outcome = make_request(options)
    Output(options.output, options.force).json(outcome.body)
    lacking = [f"before sending it, add {what}" for what in outcome.lacking]
    tell("\n".join([*outcome.repairs, outcome.summary, *lacking]))
    return Status.OK
