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
    if not (_has_servers(writer) or _has_servers(reader)):
        return False
    if writer.api is None:  # It was made by hand, so there is no server to compare.
        return False
    if writer.api != reader.api and not (_relays_state(writer) and _relays_state(reader)):
        return True
    if _roams(writer, reader):
        return False
    if writer.api != reader.api and not (writer.vendor and _has_servers(writer)):
        return True
    server = writer.server or home_server(writer.model)
    if server is None:
        return writer.api != reader.api or _are_routed_apart(writer, reader)
    return server != reader.server or _are_routed_apart(writer, reader)


def _has_servers(origin: Origin) -> bool:
    return origin.api is not None and origin.api in APIS and APIS[origin.api].has_servers


def _relays_state(origin: Origin) -> bool:
    format = format_of(origin.api, origin.vendor)
    return format is not None and format.relays_state


def _roams(writer: Origin, reader: Origin) -> bool:
    """On an API with one server, a model whose id hides its vendor is taken for Claude."""
    return _relays_state(writer) and all(
        (each.vendor or (None if _has_servers(each) else ROAMING_VENDOR)) == ROAMING_VENDOR
        for each in (writer, reader)
    )


def _are_routed_apart(writer: Origin, reader: Origin) -> bool:
    """A router's ids name their vendors, so one that we do not know is not the other's."""
    are_routed = "/" in (writer.model or "") and "/" in (reader.model or "")
    return (
        are_routed and not (writer.vendor and reader.vendor) and not is_same_model(writer, reader)
    )
