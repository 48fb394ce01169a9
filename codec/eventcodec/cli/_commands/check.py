"""`eventcodec check`."""

from __future__ import annotations

from argparse import Namespace

from eventcodec.cli._requests import make_request
from eventcodec.cli._status import Status
from eventcodec.cli._terminal import show, tell


def run(options: Namespace) -> Status:
    outcome = make_request(options)
    show("".join([f"{repair}\n" for repair in outcome.repairs]))
    tell(outcome.summary)
    return Status.NEEDS_REPAIRS if outcome.repairs else Status.OK
