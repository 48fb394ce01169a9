"""Who can read the opaque state in a reply.

State is its vendor's. On an API with many servers it is also its server's, because OpenAI's is
bound to an organisation and Google's to one of its two services. Only Claude's holds by any route.
"""

from __future__ import annotations

from functools import lru_cache

from eventcodec._apis.registry import APIS, format_of
from eventcodec._models import ROAMING_VENDOR, is_same_model
from eventcodec._servers import home_server
from eventcodec.message import Origin


@lru_cache(maxsize=256)
def is_other_issuer(writer: Origin, reader: Origin) -> bool:
    if writer.vendor and reader.vendor and writer.vendor != reader.vendor:
        return True
    # What was made by hand names no API, and so has no server to compare.
    if writer.api is None or not (_has_servers(writer) or _has_servers(reader)):
        return False
    if _roams(writer) and _roams(reader):
        return False
    server = writer.server or home_server(writer.model)
    if writer.api != reader.api:
        is_relayed = writer.vendor and _relays_state(writer) and _relays_state(reader)
        return not (is_relayed and _has_servers(writer) and server and server == reader.server)
    if server is not None:
        return server != reader.server or _are_routed_apart(writer, reader)
    # The writer's server is unknown, so only the model's id can show that it is the reader's.
    if reader.server and writer.model:
        return not is_same_model(writer, reader)
    return _are_routed_apart(writer, reader)


def has_route(writer: Origin, api: str) -> bool:
    """Whether a request over `api` could take a reply's opaque state back to its issuer."""
    if writer.api == api:
        return True
    server = (writer.server or home_server(writer.model)) if APIS[api].has_servers else None
    return not is_other_issuer(writer, Origin(api, writer.model, writer.vendor, server))


def _has_servers(origin: Origin) -> bool:
    return origin.api is not None and origin.api in APIS and APIS[origin.api].has_servers


def _relays_state(origin: Origin) -> bool:
    format = format_of(origin.api, origin.vendor)
    return format is not None and format.relays_state(origin)


def _roams(origin: Origin) -> bool:
    """On an API with one server, a model whose id hides its vendor is taken for Claude."""
    vendor = origin.vendor or (None if _has_servers(origin) else ROAMING_VENDOR)
    return vendor == ROAMING_VENDOR and _relays_state(origin)


def _are_routed_apart(writer: Origin, reader: Origin) -> bool:
    """A router's ids name their vendors, so one that we do not know is not the other's."""
    are_routed = "/" in (writer.model or "") and "/" in (reader.model or "")
    return (
        are_routed and not (writer.vendor and reader.vendor) and not is_same_model(writer, reader)
    )
