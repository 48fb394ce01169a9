"""The service's verdict on a request, without a server."""

from __future__ import annotations

from eventcodec.testing._addresses import server_name
from eventcodec.testing._apis.registry import find_api
from eventcodec.testing._fields import JsonObject, Rejection
from eventcodec.testing._models import Model


def check_request(
    body: JsonObject, api: str, model: str | None, *, server: str | None = None
) -> str | None:
    """The message with which the service would reject a request, or `None` if it would not.

    `body` is the parsed HTTP body, so binary values are base64 text. `server` is who answers, by
    default the model's own vendor. Whether a signature is genuine is known only to the service that
    issued it; `FakeService` checks that as well.
    """
    if server is not None:
        server = server_name(server)
    try:
        find_api(api).read_prompt(body, Model(model, server)).check()
    except Rejection as rejection:
        return str(rejection)
    return None
