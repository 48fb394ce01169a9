"""`eventcodec diagnose`."""

from __future__ import annotations

from argparse import Namespace

import eventcodec as ec
from eventcodec.cli._captures import NoReplyError, find_capture
from eventcodec.cli._files import read_input
from eventcodec.cli._saved.unwrap import choose, unwrap
from eventcodec.cli._status import Status, status_of
from eventcodec.cli._terminal import one_line, show, tell

_COMMANDS = {
    "reset_reasoning": "eventcodec replay --reset-reasoning FILE",
    "reset_media": "eventcodec replay --reset-media FILE",
}


def run(options: Namespace) -> Status:
    if options.text is not None and options.file is not None:
        raise ec.ArgumentError("pass --text or a file, not both")
    rejection = _find_rejection(options) if options.text is None else options.text
    if rejection is None:
        tell("eventcodec: the reply is whole, and holds no rejection")
        return Status.UNEXPLAINED
    if isinstance(rejection, ec.StreamError) and not isinstance(rejection, ec.ServiceError):
        _show(_facts(rejection))
        return status_of(rejection)
    diagnosis = ec.diagnose(rejection)
    lines = _facts(rejection) if isinstance(rejection, ec.ServiceError) else {}
    if diagnosis is not None:
        lines |= {"kind": diagnosis.kind, "advice": diagnosis.advice, "action": diagnosis.action}
        lines["command"] = _COMMANDS.get(diagnosis.action or "")
    _show(lines)
    if diagnosis is None:
        tell("eventcodec: this is no known rejection of a history")
        return Status.UNEXPLAINED
    return Status.OK


def _find_rejection(options: Namespace) -> ec.StreamError | bytes | None:
    """The service's error, a fault that may pass, or the text of an input that is no reply."""
    exchanges = unwrap(read_input(options.file))
    refused = [exchange for exchange in exchanges if exchange.is_refused]
    if options.pick is None and len(refused) == 1:
        exchanges = refused
    try:
        find_capture(exchanges, options.pick, options.api).message()
    except ec.StreamError as error:
        if not (error.retryable or isinstance(error, ec.ServiceError)):
            raise
        return error
    except NoReplyError:
        return choose(exchanges, options.pick).reply().data
    return None


def _facts(error: ec.StreamError) -> dict[str, str | None]:
    seconds = ec.retry_after(error)
    wait = f" after {seconds:g} s" if seconds else ""
    retry = f"the same request may succeed{wait}" if error.retryable else None
    return {"error": str(error), "retry": retry}


def _show(lines: dict[str, str | None]) -> None:
    show("".join([f"{name}: {one_line(text)}\n" for name, text in lines.items() if text]))
