"""`eventcodec check`."""

from __future__ import annotations

from argparse import Namespace

from eventcodec.cli.requests import make_request
from eventcodec.cli.status import Status
from eventcodec.cli.terminal import show, tell


def run(options: Namespace) -> Status:
    outcome = make_request(options)
    show("".join([f"{repair}\n" for repair in outcome.repairs]))
    tell(outcome.summary)
    return Status.NEEDS_REPAIRS if outcome.repairs else Status.OK
